(** The errors of boxes, balls and trees are events under every Borel distribution. *)

From BoxTheory Require Export Events Margins.

Section Random.
Context {T : Type} (P : space T).
Implicit Types f g : T -> R.

Definition random f : Prop := forall t, event P (fun z => f z <= t).

Lemma random_ext f g : random f -> (forall z, f z = g z) -> random g.
Proof. intros Hf H t. apply (event_ext P _ _ (Hf t)). intros z. now rewrite H. Qed.

Lemma random_const c : random (fun _ => c).
Proof. intros t. apply event_const. Qed.

Lemma random_below f t : random f -> event P (fun z => f z < t).
Proof.
  intros Hf. apply (event_ext P _ _ (event_exists P _ (fun k => Hf (t - / (INR k + 1))))). split.
  - intros [k H]. pose proof (fraction_pos k). lra.
  - intros [k H]%Rlt_Rminus%small_fraction. exists k. lra.
Qed.

Lemma random_opp f : random f -> random (fun z => - f z).
Proof.
  intros Hf t. apply (event_ext P _ _ (event_not P _ (random_below f (- t) Hf))). intros z. lra.
Qed.

Lemma rational_between a b : a < b -> exists i j k, a < (INR i - INR j) / (INR k + 1) < b.
Proof.
  intros [k Hk]%Rlt_Rminus%small_fraction. pose proof (pos_INR k) as Hpos.
  destruct (archimed (a * (INR k + 1))) as [Habove Hnear]. set (q := up _) in *.
  exists (Z.to_nat q), (Z.to_nat (- q)), k.
  replace (INR (Z.to_nat q) - INR (Z.to_nat (- q))) with (IZR q)
    by (rewrite !INR_IZR_INZ, <- minus_IZR; f_equal; lia).
  pose proof (Rinv_r (INR k + 1) ltac:(lra)) as Hone. pose proof (fraction_pos k).
  assert (a = a * (INR k + 1) * / (INR k + 1)) by (field; lra). unfold Rdiv. split; nra.
Qed.

(** f + g exceeds t when some rational lies between t - g and f. *)
Lemma random_plus f g : random f -> random g -> random (fun z => f z + g z).
Proof.
  intros Hf Hg t. apply (event_ext P (fun z => ~ exists i j k,
    let q := (INR i - INR j) / (INR k + 1) in ~ f z <= q /\ ~ g z <= t - q)).
  - apply event_not. do 3 (apply event_exists; intro). apply event_and; now apply event_not.
  - intros z. split; [| intros H (i & j & k & Hq); simpl in Hq; lra].
    intros Hnone. apply Rnot_lt_le. intros H. apply Hnone.
    destruct (rational_between (t - g z) (f z)) as (i & j & k & Hq); [lra |]. exists i, j, k.
    simpl. lra.
Qed.

Lemma random_minus f g : random f -> random g -> random (fun z => f z - g z).
Proof. intros Hf Hg. now apply (random_plus f (fun z => - g z)), random_opp. Qed.

Lemma random_max f g : random f -> random g -> random (fun z => Rmax (f z) (g z)).
Proof.
  intros Hf Hg t. apply (event_ext P _ _ (event_and P _ _ (Hf t) (Hg t))). intros z.
  unfold Rmax. destruct Rle_dec; lra.
Qed.

Lemma random_sqrt f : random f -> random (fun z => sqrt (f z)).
Proof.
  intros Hf t. apply (event_ext P _ _ (event_if P (0 <= t) _ (fun _ => Hf (t * t)))). intros z.
  pose proof (sqrt_pos (f z)). destruct (Rle_dec 0 (f z)) as [Hz%sqrt_sqrt | Hz].
  - split; [| split]; nra.
  - rewrite sqrt_neg_0 by lra. split; [| split]; nra.
Qed.

Lemma random_square f : random f -> random (fun z => f z ^ 2).
Proof.
  intros Hf t. pose proof (random_max _ _ Hf (random_opp _ Hf) (sqrt t)) as H.
  apply (event_ext P _ _ (event_if P (0 <= t) _ (fun _ => H))). intros z. pose proof (sqrt_pos t).
  pose proof (sqrt_sqrt t) as Ht. unfold Rmax.
  destruct (Rle_dec 0 t) as [Hpos%Ht |]; destruct Rle_dec; (split; [| split]); nra.
Qed.

Lemma measurable_if (B F G : T -> bool) : measurable P B -> measurable P F -> measurable P G ->
  measurable P (fun z => if B z then F z else G z).
Proof.
  rewrite <- !event_bool. intros HB HF HG. apply (event_ext P _ _
    (event_or P _ _ (event_and P _ _ HB HF) (event_and P _ _ (event_not P _ HB) HG))).
  intros z. destruct (B z); intuition congruence.
Qed.

Lemma random_iff f : random f <-> forall t, measurable P (fun z => is_le (f z) t).
Proof.
  setoid_rewrite <- event_bool.
  split; intros H t; apply (event_ext P _ _ (H t)); intros z; now rewrite is_le_true.
Qed.

Lemma random_if (B : T -> bool) f g :
  measurable P B -> random f -> random g -> random (fun z => if B z then f z else g z).
Proof.
  intros HB Hf Hg t. rewrite random_iff in Hf, Hg.
  apply (event_ext P _ _ (proj2 (event_bool P _) (measurable_if _ _ _ HB (Hf t) (Hg t)))).
  intros z. destruct (B z); apply is_le_true.
Qed.
End Random.

Lemma skipn_next (x : list R) : forall i,
  skipn i x = if i <? length x then nth i x 0 :: skipn (S i) x else [].
Proof. induction x as [| a x IH]; intros [| i]; trivial. apply IH. Qed.

Section Rows.
Variables (P : space row) (HP : borel P).

Lemma event_label (Q : nat -> Prop) : event P (fun z => Q (snd z)).
Proof.
  apply (event_ext P (fun z => exists y, Q y /\ (snd z =? y) = true)).
  - apply event_exists. intros y. apply event_if. intros _. apply event_bool, HP.
  - intros z. setoid_rewrite Nat.eqb_eq. split; [now intros (y & H & ->) | eauto].
Qed.

Lemma random_over_axes {U} (join : R -> R -> R) (term : R * U -> R) (b : list U) :
  (forall f g, random P f -> random P g -> random P (fun z => join (f z) (g z))) ->
  (forall f u, random P f -> random P (fun z => term (f z, u))) ->
  random P (fun z => fold_right join 0 (map term (combine (fst z) b))).
Proof.
  intros Hjoin Hterm.
  enough (H : forall i, random P (fun z =>
    fold_right join 0 (map term (combine (skipn i (fst z)) b))))
    by apply (H O).
  induction b as [| u b IH]; intros i.
  - apply (random_ext P _ _ (random_const P 0)). intros z. now rewrite combine_nil.
  - pose proof (Hterm _ u (proj2 (random_iff P _) (proj1 HP i))) as Hhere.
    apply (random_ext P _ _ (random_if P _ _ _ (proj1 (proj2 HP) i)
                               (Hjoin _ _ Hhere (IH (S i))) (random_const P 0))).
    intros z. rewrite (skipn_next (fst z) i). now destruct (_ <? _).
Qed.

Lemma random_box mu b : random P (fun z => box_distance mu (fst z) b).
Proof.
  apply random_over_axes; [destruct mu; [apply random_plus | apply random_max] |].
  intros f u Hf. unfold gap. cbn [fst snd].
  repeat apply random_max; try apply random_minus; auto using random_const.
Qed.

Lemma random_ball b : random P (fun z => ball_distance (fst z) b).
Proof.
  apply random_max, random_const. apply random_minus, random_const. apply random_sqrt.
  eapply random_ext; [apply (random_over_axes Rplus (fun a => (fst a - snd a) ^ 2) (fst b)) |].
  - apply random_plus.
  - intros f u Hf. cbn [fst snd]. now apply random_square, random_minus, random_const.
  - intros z. cbv beta. induction (combine _ _) as [| a l IH]; trivial.
    rewrite sum_cons, <- IH. reflexivity.
Qed.

Lemma measurable_loses {T} t (to_rival to_own : list R -> T -> R) h :
  (forall b, random P (fun z => to_rival (fst z) b)) ->
  (forall b, random P (fun z => to_own (fst z) b)) -> measurable P (loses t to_rival to_own h).
Proof.
  intros Hrival Hown. apply event_bool.
  apply (event_ext P (fun z => ~ exists a, In a h /\ fst a = snd z /\ ~ exists b, In b h /\
    fst b <> snd z /\ to_rival (fst z) (snd b) - to_own (fst z) (snd a) <= t)).
  - apply event_not, event_some. intros a _. apply event_and; [apply event_label |].
    apply event_not, event_some. intros b _.
    apply event_and; [apply (event_label (fun y => _ <> y)) |].
    now apply random_minus.
  - intros z. rewrite loses_spec. split.
    + intros H a Ha Hy. apply NNPP. intros Hno. apply H. eauto.
    + intros H (a & Ha & Hy & Hno). auto.
Qed.

Lemma measurable_box_miss mu h t : measurable P (misses (box_distance mu) h t).
Proof. apply (measurable_loses t (box_distance mu) (box_distance mu)); apply random_box. Qed.

Lemma measurable_ball_miss h t : measurable P (misses ball_distance h t).
Proof. apply (measurable_loses t ball_distance ball_distance); apply random_ball. Qed.

Lemma measurable_tree_miss G t : measurable P (tree_miss G t).
Proof.
  apply (measurable_not _ P (fun z => predict G t (fst z) =? snd z)).
  induction t as [k | i c l Hl r Hr];
    [apply event_bool, (event_label (fun y => (k =? y) = true)) |].
  apply event_bool.
  apply (event_ext P _ _
    (proj2 (event_bool P _) (measurable_if P _ _ _ (proj1 HP i (midpoint G c)) Hl Hr))).
  intros z. simpl. now destruct (is_le _ _).
Qed.
End Rows.
