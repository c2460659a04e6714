(** The conclusions that a checked certificate starts from are those of proved theorems. *)

From BoxTheory Require Export ConclusionStatements Sharp Compact Trees.

Lemma measurable_route (P : space row) t : borel P ->
  measurable P (fun z => negb (route t (fst z) =? snd z)).
Proof.
  intros HP. apply (measurable_not _ P (fun z => route t (fst z) =? snd z)).
  induction t as [k | i u missing l Hl r Hr].
  { apply event_bool, (event_label P HP (fun y => (k =? y) = true)). }
  assert (Hx : random P (fun z => nth i (fst z) 0)) by apply random_iff, HP.
  assert (Hsplit : forall B, measurable P B ->
    measurable P (fun z => (if B z then route l (fst z) else route r (fst z)) =? snd z)).
  { intros B HB. pose proof (measurable_if P _ _ _ HB Hl Hr) as H. rewrite <- event_bool in *.
    apply (event_ext P _ _ H). intros z. now destruct (B z). }
  apply Hsplit. destruct missing as [[value side] |]; [| apply HP].
  apply (measurable_if P (fun z => is_eq (nth i (fst z) 0) (Q2R value))); [| | apply HP];
    apply event_bool; [| apply event_const].
  apply (event_ext P _ _ (event_and P _ _ (Hx (Q2R value)) (event_not P _ (random_below P _
    (Q2R value) Hx)))).
  intros z. destruct (is_eq_spec (nth i (fst z) 0) (Q2R value)); split; try easy; lra.
Qed.

Theorem conclusions_are_likely_proof : conclusions_are_likely.
Proof.
  intros c P m delta Hset. pose proof Hset as (_ & _ & HP & _ & Hdelta). unfold conclusion.
  destruct (model c) as [[] mu h | [G |] t].
  - apply held_out_bound_proof; [now apply measurable_box_miss | trivial].
  - now apply sharp_bound_proof.
  - now apply sparse_bound_proof.
  - now apply on_grid_bound_proof.
  - now apply compact_bound_proof.
  - now apply tree_bound_proof.
  - apply held_out_bound_proof; [now apply measurable_route | trivial].
Qed.

Theorem shares_are_as_proved_proof : shares_are_as_proved.
Proof.
  intros c. split.
  { unfold mode_share, held_out_share, all_rows_share, Q2R.
    destruct (both_modes c), (is_held_out c); simpl; lra. }
  intros P m d s. unfold is_held_out, kind_of, conclusion, bound_share, Q2R.
  destruct (model c) as [[] mu h | [G |] t], (fitted c); try discriminate; simpl;
    unfold fitted_holds, certificate_holds, compact_share; intros _ Hshare H; try (exfalso; lra);
    replace (d * (1 * / 10)) with (d * (1 - 7 / 10) / 3) by lra;
    replace (d * (1 * / 3)) with (d / 3) by lra;
    rewrite ?Rinv_1, ?Rmult_1_r; apply H.
Qed.
