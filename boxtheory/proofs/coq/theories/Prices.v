(** The checker's prices are at least 1/pi, for the weights of the proved statements. *)

From Coq Require Import QArith.
From BoxTheory Require Export CertificateStatements Estimates Multisets.
Local Open Scope R_scope.

(** x is at least 1/d, and d is positive. *)
Definition pays (x : estimate) (d : R) : Prop := 0 < d /\ above x (/ d).

Lemma pays_eq x d d' : pays x d -> d = d' -> pays x d'.
Proof. now intros H <-. Qed.

Lemma pays_times bits x y d d' : pays x d -> pays y d' -> pays (times_up bits x y) (d * d').
Proof. intros [Hd Hx] [Hd' Hy]. split; [nra | rewrite Rinv_mult; now apply above_times]. Qed.

Lemma pays_inverse x r : 0 < r -> above x r -> pays x (/ r).
Proof. intros Hr H. split; [now apply Rinv_0_lt_compat | now rewrite Rinv_inv]. Qed.

Lemma pays_ratio a b : (0 < a)%Z -> (0 < b)%Z -> pays (ratio a b) (IZR b / IZR a).
Proof.
  intros Ha Hb. split; [apply Rdiv_lt_0_compat; now apply IZR_lt |]. rewrite Rinv_div.
  apply above_ratio; lia.
Qed.

Lemma pays_one : pays (ratio 1 1) 1.
Proof. apply (pays_eq _ _ _ (pays_ratio 1 1 eq_refl eq_refl)). lra. Qed.

Lemma pays_whole j : (1 <= j)%nat -> pays (whole_number j) (/ INR j).
Proof. intros H. eapply pays_eq; [apply pays_ratio; lia | rewrite INR_IZR_INZ; lra]. Qed.

Lemma pays_cells N : pays (ratio (Zpos N) 1) (/ INR (Pos.to_nat N)).
Proof. rewrite <- positive_nat_Z. apply pays_whole. lia. Qed.

Lemma pays_index j : (1 <= j)%nat -> pays (index_price (Z.of_nat j)) (w j).
Proof.
  intros H. eapply pays_eq; [apply pays_ratio; lia |].
  now rewrite mult_IZR, plus_IZR, <- INR_IZR_INZ.
Qed.

Lemma pays_grid N : pays (index_price (Zpos N)) (w (Pos.to_nat N)).
Proof. rewrite <- positive_nat_Z. apply pays_index. lia. Qed.

Lemma pays_choose bits m k : (k <= m)%nat -> pays (choose_up bits m k) (/ choose (INR m) k).
Proof. intros H. apply pays_inverse; [now apply choose_pos | now apply above_choose]. Qed.

Lemma pays_power bits x r k : pays x (/ r) -> pays (power_up bits x k) (/ r ^ k).
Proof.
  intros [Hr%Rinv_0_lt_compat H]. rewrite Rinv_inv in *.
  apply pays_inverse; [now apply pow_lt | now apply above_power].
Qed.

Lemma multisets_pos r k : 0 < r -> 0 < choose (r + INR k - 1) k.
Proof.
  intros Hr. induction k; [simpl; lra |]. pose proof (pos_INR k).
  replace (r + INR (S k) - 1) with (r + INR k - 1 + 1) by (rewrite S_INR; ring).
  rewrite choose_absorb. apply Rdiv_lt_0_compat; nra.
Qed.

Ltac factors := repeat apply pays_times;
  try first [apply pays_grid | apply pays_index | apply pays_choose | apply pays_whole
            | apply pays_power, pays_cells].

Section Prices.
Variables (bits : positive) (n C : nat) (N : positive).
Hypotheses (Hn : (1 <= n)%nat) (HC : (1 <= C)%nat).
Let cells := Pos.to_nat N.

Lemma sharp_pays B : (1 <= B)%nat ->
  pays (sharp_price bits n C N B) (sharp_weight (grid_boxes n cells) C B cells).
Proof.
  intros HB. apply pays_times; [now factors |].
  assert (H : pays (times_up bits (power_up bits (ratio (Zpos N * (Zpos N + 1)) 2) n)
    (whole_number C))
    (/ grid_boxes n cells * / INR C)).
  { apply pays_times; [| now factors]. apply pays_power. rewrite Rinv_div. unfold cells.
    rewrite INR_IZR_INZ, positive_nat_Z, <- plus_IZR, <- mult_IZR. apply pays_ratio; lia. }
  destruct H as [Hpos%Rinv_0_lt_compat H]. rewrite <- Rinv_mult, Rinv_inv in *.
  apply pays_inverse; [now apply multisets_pos | now apply above_multisets].
Qed.

Definition natural_faces : list (option BinNums.N) -> list (option nat) :=
  map (option_map N.to_nat).

Lemma count_natural d : count active (natural_faces d) = count_active d.
Proof.
  unfold count_active. induction d as [| [i |] d IH]; trivial; cbn [natural_faces map];
    rewrite !count_cons; simpl; auto.
Qed.

Lemma natural_injective (a b : nat * list (option BinNums.N)) :
  (fst a, natural_faces (snd a)) = (fst b, natural_faces (snd b)) -> a = b.
Proof.
  destruct a as [l a], b as [l' b]. intros [= <- H]. f_equal. revert b H.
  induction a as [| [i |] a IH]; intros [| [j |] b] [=]; f_equal; auto. f_equal. lia.
Qed.

Lemma description_pays d : length d = (2 * n)%nat ->
  pays (description_price bits n C N (count_active d)) (description_weight n C cells
    (natural_faces d)).
Proof.
  intros Hd. unfold description_weight. rewrite count_natural.
  assert (Ha : (count_active d <= 2 * n)%nat) by (rewrite <- Hd; apply count_length).
  apply pays_times; [| rewrite !Rinv_mult; now factors].
  destruct (count_active d); [| apply pays_index; lia].
  eapply pays_eq; [apply pays_ratio; lia |]. now rewrite plus_IZR, mult_IZR, <- INR_IZR_INZ.
Qed.

Lemma descriptions_pay ds : Forall (fun d => length (snd d) = 2 * n)%nat ds ->
  pays (descriptions_price bits n C N ds) (INR (fact (length ds)) *
    term description_eq (fun d =>
      description_weight n C cells (snd d)) (map_regions natural_faces ds)).
Proof.
  induction 1 as [| d ds Hd _ IH]; [apply (pays_eq _ _ _ pays_one); simpl; lra |]. eapply pays_eq.
  - apply pays_times; [| apply IH]. apply pays_times; [apply pays_ratio; simpl; lia |].
    now apply description_pays.
  - cbn [map_regions map term length snd]. rewrite <- !INR_IZR_INZ, fact_simpl, mult_INR.
    rewrite (count_occ_map _ same_description description_eq natural_injective), (S_INR
      (count_occ _ _ _)).
    unfold map_regions, Rdiv. ring.
Qed.

Lemma sparse_pays h : (1 <= length h)%nat -> Forall (fun a => length (snd a) = n) h ->
  pays (sparse_price bits n C N h)
    (sparse_weight n C cells (map_regions natural_faces (map_regions (rational_description N) h))).
Proof.
  intros HB Hh. eapply pays_eq.
  - apply pays_times; [factors; apply HB | apply descriptions_pay]. apply Forall_map.
    eapply Forall_impl; [| apply Hh]. intros [l b] <-. simpl. clear. induction b; simpl; lia.
  - unfold sparse_weight. rewrite term_spec. unfold map_regions, Rdiv, cells. rewrite !map_length.
    ring.
Qed.

Lemma compact_pays B c A : (1 <= c <= C)%nat -> (c <= B)%nat -> (A <= 2 * n * B)%nat ->
  pays (compact_price bits n C N B c A) (compact_weight n C cells B c A).
Proof.
  intros Hc HB HA. apply pays_times.
  - apply pays_times; [| now factors]. eapply pays_eq.
    + apply pays_times; [apply pays_index | apply pays_ratio]; lia.
    + unfold class_weight. rewrite plus_IZR, <- INR_IZR_INZ. lra.
  - destruct (c =? 1)%nat; [apply pays_one | factors; lia].
Qed.

Lemma tree_pays s : pays (tree_price bits n C N s) (tree_weight n C cells s).
Proof.
  apply pays_times; [apply pays_grid |]. rewrite !Rinv_mult.
  repeat apply pays_times; apply pays_power.
  - apply (pays_eq _ _ _ (pays_ratio 2 1 eq_refl eq_refl)). lra.
  - rewrite Rinv_mult. apply pays_times; [now apply pays_whole | apply pays_cells].
  - now apply pays_whole.
Qed.
End Prices.

Lemma bound_passes_sound bits x d m counted stated e k : pays x d ->
  bound_passes bits x m counted stated = true -> (k <= counted)%nat ->
  below_bininv e m k d -> e <= Q2R (upper stated).
Proof.
  intros [Hd Hx]. unfold bound_passes. destruct stated as [errors [a b]].
  cbn [Checker.errors upper Qnum Qden].
  destruct (Nat.ltb_spec (N.to_nat errors) counted); [easy |].
  change (Q2R _) with (IZR a / IZR (Zpos b)). assert (Hb : 0 < IZR (Zpos b)) by now apply IZR_lt.
  destruct (Z.leb_spec (Zpos b) a) as [Hone%IZR_le | Hab].
  { intros _ _ (p & (Hp & _) & He). apply le_div; nra. }
  destruct (Nat.ltb_spec (N.to_nat errors) m) as [Hk |], (Z.ltb_spec 0 a) as [Ha |]; try easy.
  intros Hle Hcount He. apply (above_bininv e m _ d _ Hk).
  - apply Rdiv_lt_0_compat; trivial. now apply IZR_lt.
  - rewrite <- (Rmult_1_l d). apply div_le; trivial.
    apply (at_most_one_sound _ _ (above_times _ _ _ _ _ (above_tail bits m _ a _ Hk
      (conj Ha Hab)) Hx) Hle).
  - apply (below_bininv_weaken _ _ _ _ _ _ He); [lra | lia].
Qed.
