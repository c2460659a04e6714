(** Expectation, the product measure and the union bound. *)

From BoxTheory Require Export Weights.

Definition expect {T} (P : list (R * T)) (f : T -> R) : R := sum (fun a => fst a * f (snd a)) P.
Definition indicator (b : bool) : R := if b then 1 else 0.

Section Weighted.
Context {T : Type} (P : list (R * T)).

Lemma probability_expect A : probability P A = expect P (fun z => indicator (A z)).
Proof. apply sum_ext. intros a _. destruct (A (snd a)); simpl; lra. Qed.

Lemma expect_ext f g : (forall z, f z = g z) -> expect P f = expect P g.
Proof. intros H. apply sum_ext. intros. now rewrite H. Qed.

Lemma probability_ext A B : (forall z, A z = B z) -> probability P A = probability P B.
Proof. intros H. apply sum_ext. intros. now rewrite H. Qed.

Lemma probability_false : probability P (fun _ => false) = 0.
Proof. unfold probability. rewrite sum_const. lra. Qed.
End Weighted.

Section Expectation.
Context {T : Type} (P : list (R * T)).

Lemma expect_swap {U} (Q : list (R * U)) f :
  expect P (fun a => expect Q (f a)) = expect Q (fun b => expect P (fun a => f a b)).
Proof.
  unfold expect. erewrite sum_ext by (intros; symmetry; apply sum_scale). rewrite sum_swap.
  apply sum_ext. intros. rewrite <- sum_scale. apply sum_ext. intros. ring.
Qed.

Lemma expect_samples m f :
  expect (samples P (S m)) f = expect P (fun z => expect (samples P m) (fun s => f (z :: s))).
Proof.
  unfold expect. simpl. rewrite sum_flat_map. apply sum_ext. intros.
  rewrite sum_map, <- sum_scale. apply sum_ext. intros. simpl. ring.
Qed.

Lemma probability_samples m G : probability (samples P (S m)) G
  = expect P (fun z => probability (samples P m) (fun s => G (z :: s))).
Proof.
  rewrite probability_expect, expect_samples. apply expect_ext. intros.
  now rewrite probability_expect.
Qed.

Lemma samples_length m : forall s, In s (samples P m) -> length (snd s) = m.
Proof.
  induction m; simpl; [now intros s [<- | []] |].
  intros s (a & _ & (t & <- & Ht)%in_map_iff)%in_flat_map. simpl. auto.
Qed.

Hypothesis HP : distribution P.

Lemma expect_le f g : (forall a, In a P -> f (snd a) <= g (snd a)) -> expect P f <= expect P g.
Proof.
  intros H. destruct HP as [Hpos _]. rewrite Forall_forall in Hpos.
  apply sum_le. intros. apply Rmult_le_compat_l; auto.
Qed.

Lemma expect_const c : expect P (fun _ => c) = c.
Proof. unfold expect. rewrite sum_scale_right, (proj2 HP). lra. Qed.

Lemma expect_if (A : T -> bool) a b :
  expect P (fun z => if A z then a else b) = probability P A * a + (1 - probability P A) * b.
Proof.
  rewrite <- (proj2 HP). unfold expect, probability. clear HP.
  induction P as [| z Q IH]; simpl; [lra |]. rewrite IH. destruct (A (snd z)); ring.
Qed.

Lemma probability_le (A B : T -> bool) :
  (forall a, In a P -> A (snd a) = true -> B (snd a) = true) -> probability P A <= probability P B.
Proof.
  intros H. rewrite !probability_expect. apply expect_le. intros a Ha. specialize (H a Ha).
  destruct (A _); [rewrite H by trivial | destruct (B _)]; simpl; lra.
Qed.

Lemma probability_not A : probability P (fun z => negb (A z)) = 1 - probability P A.
Proof.
  rewrite probability_expect, (expect_ext P _ (fun z => if A z then 0 else 1)), (expect_if A);
    [lra |].
  intros z. now destruct (A z).
Qed.

Lemma probability_range A : 0 <= probability P A <= 1.
Proof.
  assert (H : forall B, 0 <= probability P B)
    by (intros; rewrite <- (probability_false P); now apply probability_le).
  pose proof (H (fun z => negb (A z))) as Hnot. rewrite probability_not in Hnot.
  split; [apply H | lra].
Qed.

Lemma probability_union {J} (A : J -> T -> bool) l :
  probability P (fun z => existsb (fun j => A j z) l) <= sum (fun j => probability P (A j)) l.
Proof.
  induction l as [| j l IH]; simpl; [rewrite probability_false; lra |].
  eapply Rle_trans; [| apply Rplus_le_compat_l, IH]. unfold probability. rewrite <- sum_plus.
  apply sum_le. intros a Ha. pose proof (proj1 (Forall_forall _ _) (proj1 HP) a Ha) as Hpos.
  simpl in Hpos. destruct (A j _), (existsb _ l); simpl; lra.
Qed.

Lemma samples_distribution m : distribution (samples P m).
Proof.
  induction m as [| m [Hpos Hsum]]; [split; simpl; repeat apply Forall_cons; simpl; auto; lra |].
  split; simpl.
  - destruct HP as [H _]. rewrite Forall_forall in *.
    intros s (a & Ha & (t & <- & Ht)%in_map_iff)%in_flat_map. apply Rmult_le_pos; auto.
  - rewrite sum_flat_map, <- (proj2 HP). apply sum_ext. intros. rewrite sum_map. simpl.
    rewrite sum_scale, Hsum. lra.
Qed.
End Expectation.

Section Confidence.
Context {T : Type} (P : list (R * T)) (HP : distribution P).

Definition fails m (good : list T -> Prop) : R :=
  probability (samples P m) (fun s => negb (holds (good s))).

Lemma confidence_fails m delta good : with_confidence P m delta good <-> fails m good <= delta.
Proof.
  pose proof (samples_distribution P HP m) as HS. unfold fails. rewrite probability_not by trivial.
  split.
  - intros (G & HG & Hgood).
    enough (probability (samples P m) G <= probability (samples P m) (fun s => holds (good s)))
      by lra.
    apply probability_le; trivial. intros a _ Ha%Hgood. now destruct (holds_spec (good (snd a))).
  - intros H. exists (fun s => holds (good s)). split; [lra |].
    intros s. now destruct (holds_spec (good s)).
Qed.

Lemma confidence_weaken m delta (good better : list T -> Prop) :
  with_confidence P m delta better -> (forall s, length s = m -> better s -> good s) ->
  with_confidence P m delta good.
Proof.
  intros (G & HG & Hbetter) H. exists (fun s => G s && (length s =? m)). split.
  - eapply Rle_trans; [apply HG |]. apply probability_le; [now apply samples_distribution |].
    intros a ->%samples_length ->. apply Nat.eqb_refl.
  - intros s [Hs Hm%Nat.eqb_eq]%andb_prop. auto.
Qed.

(** The union bound. Samples are finitely many, so finitely many members explain all failures. *)
Lemma confidence_union {J} (same : J -> J -> Prop) (D : J -> Prop) pi m delta
    (good : J -> list T -> Prop) :
  0 <= delta -> sums_to_at_most same D pi 1 ->
  (forall i j s, D i -> D j -> same i j -> good j s -> good i s) ->
  (forall j, D j -> with_confidence P m (delta * pi j) (good j)) ->
  with_confidence P m delta (fun s => forall j, D j -> good j s).
Proof.
  intros Hdelta [_ Hpi] Hsame Hgood. pose proof (samples_distribution P HP m) as HS.
  assert (Hfinite : forall Q : list (R * list T), exists l, distinct same l /\ Forall D l /\
    forall a, In a Q -> (forall j, In j l -> good j (snd a)) -> forall j, D j -> good j (snd a)).
  { induction Q as [| a Q (l & Hl & HD & Hcover)]; [exists []; now repeat constructor |].
    destruct (classic (exists i, D i /\ ~ good i (snd a) /\ forall j, In j l -> good j (snd a)))
      as [(i & Hi & Hbad & Hrest) | Hnone].
    - exists (i :: l). repeat split; [constructor; trivial | auto |].
      + rewrite Forall_forall in *. intros j Hj E. eauto.
      + intros b [<- | Hb] H; [destruct Hbad |]; auto with datatypes.
    - exists l. repeat split; trivial. intros b [<- | Hb] H j Hj; [apply NNPP; eauto 6 | auto]. }
  destruct (Hfinite (samples P m)) as (l & Hl & HD & Hcover). apply confidence_fails.
  apply Rle_trans with (sum (fun j => fails m (good j)) l).
  - eapply Rle_trans; [| now apply probability_union]. apply probability_le; trivial.
    intros a Ha. destruct (holds_spec (forall j, D j -> good j (snd a))) as [| Hbad]; [easy |].
    intros _.
    apply NNPP. intros Hnone. apply Hbad, Hcover; trivial. intros j Hj.
    destruct (holds_spec (good j (snd a))) as [| Hno]; trivial. destruct Hnone.
    apply existsb_exists. exists j. now destruct (holds_spec (good j (snd a))).
  - apply Rle_trans with (sum (fun j => delta * pi j) l).
    + rewrite Forall_forall in HD. apply sum_le. intros. apply confidence_fails. auto.
    + rewrite sum_scale. specialize (Hpi l Hl HD). nra.
Qed.

Lemma confidence_thirds m delta (first second third : list T -> Prop) : 0 <= delta ->
  with_confidence P m (delta / 3) first -> with_confidence P m (delta / 3) second ->
  with_confidence P m (delta / 3) third ->
  with_confidence P m delta (fun s => first s /\ second s /\ third s).
Proof.
  intros Hdelta H0 H1 H2. eapply confidence_weaken.
  - apply (confidence_union eq (fun i => i < 3)%nat (fun _ => 1 / INR 3) m delta
             (fun i => nth i [first; second] third));
               [trivial | apply weights_uniform; auto | congruence |].
    replace (delta * (1 / INR 3)) with (delta / 3) by (simpl; field). now intros [| [| [|]]].
  - intros s _ H. repeat split; [apply (H 0%nat) | apply (H 1%nat) | apply (H 2%nat)]; lia.
Qed.
End Confidence.
