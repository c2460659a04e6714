(** Euclidean balls: the discretization lemma and the bound. *)

From BoxTheory Require Export ModelStatements Priors Boxes.

Lemma plane_triangle a b e u t r : Rabs (a - b) <= e -> 0 <= u -> 0 <= t -> 0 <= r ->
  sqrt u <= sqrt t + sqrt r -> sqrt (a ^ 2 + u) <= sqrt (b ^ 2 + t) + sqrt (e ^ 2 + r).
Proof.
  intros Hab%abs_le Hu Ht Hr H. pose proof (sqrt_cauchy b (sqrt t) (a - b) (sqrt r)) as Hcauchy.
  rewrite !Rsqr_sqrt, !Rsqr_pow2 in Hcauchy by trivial.
  apply Rle_trans with (sqrt (b ^ 2 + t) + sqrt ((a - b) ^ 2 + r));
    [| apply Rplus_le_compat_l, sqrt_le_1_alt; nra].
  apply Rsqr_incr_0_var; [| apply Rplus_le_le_0_compat; apply sqrt_pos].
  apply Rsqr_incr_1 in H; [| | apply Rplus_le_le_0_compat]; try apply sqrt_pos.
  pose proof (pow2_ge_0 a). pose proof (pow2_ge_0 b). pose proof (pow2_ge_0 (a - b)).
  rewrite Rsqr_plus, !Rsqr_sqrt in * by lra. lra.
Qed.

Definition squared (x c : list R) : R := sum (fun a => (fst a - snd a) ^ 2) (combine x c).

Lemma centre_moved e c c' : Forall2 (fun u t => Rabs (u - t) <= e) c c' -> forall x,
  Rabs (sqrt (squared x c) - sqrt (squared x c')) <= sqrt (INR (length c) * e ^ 2).
Proof.
  assert (Hsquared : forall x c, 0 <= squared x c)
    by (intros; apply sum_nonneg; intros; apply pow2_ge_0).
  induction 1 as [| u t c c' H _ IH]; intros [| a x];
    try (cbn [squared combine sum fold_right]; rewrite Rminus_diag_eq, Rabs_R0 by trivial;
      apply sqrt_pos).
  specialize (IH x). cbn [length].
  rewrite S_INR, Rmult_plus_distr_r, Rmult_1_l, (Rplus_comm _ (e ^ 2)).
  pose proof (Rmult_le_pos _ _ (pos_INR (length c)) (pow2_ge_0 e)) as Hr. rewrite abs_le in *.
  change (squared (a :: x) (?u :: ?c)) with ((a - u) ^ 2 + squared x c).
  pose proof (plane_triangle (a - u) (a - t) e _ _ _ ltac:(apply abs_le; lra) (Hsquared x c)
    (Hsquared x c') Hr).
  pose proof (plane_triangle (a - t) (a - u) e _ _ _ ltac:(apply abs_le; lra) (Hsquared x c')
    (Hsquared x c) Hr).
  lra.
Qed.

Lemma ball_moved n N b x : (1 <= n)%nat -> (1 <= N)%nat -> is_ball n b ->
  Rabs (ball_distance x b - ball_distance x (snap_ball n N b)) <= sqrt (INR n) / INR N.
Proof.
  destruct b as [c r]. intros Hn%lt_0_INR HN (Hlength & Hc & Hr). cbn [fst snd] in *.
  pose proof (sqrt_lt_R0 _ Hn) as Hroot.
  pose proof (centre_moved _ c _ (Forall2_image _ (snap N) c (Forall_impl _ (snap_near N HN) Hc)) x)
    as Hcentre.
  rewrite Hlength, sqrt_mult_alt, sqrt_pow2 in Hcentre
    by (try apply half_cell_nonneg; trivial; lra).
  pose proof (snap_near N HN (r / sqrt (INR n)) ltac:(split; [apply le_div | apply div_le]; lra))
    as Hradius.
  assert (Hscaled :
    Rabs (r - sqrt (INR n) * snap N (r / sqrt (INR n))) <= sqrt (INR n) * (/ INR N / 2)).
  { replace r with (sqrt (INR n) * (r / sqrt (INR n))) at 1 by (field; lra). rewrite abs_le in *.
    nra. }
  clear Hradius. unfold ball_distance, snap_ball, squared in *. cbn [fst snd]. rewrite abs_le in *.
  unfold Rmax. do 2 destruct Rle_dec; lra.
Qed.

Theorem ball_lemma_proof : ball_lemma.
Proof.
  intros n N Hn HN. split; [intros; now apply ball_moved |]. intros C h z Hh.
  apply (margin_moved _ _ _ _ _ _ _ Hh). intros b x Hb.
  pose proof (ball_moved n N b x Hn HN Hb). unfold ball_margin. lra.
Qed.

Theorem ball_weights_proof : ball_weights.
Proof.
  intros n C. apply (uniform_prior C _ (fun N => words (seq 0 N) (S n))); intros N.
  - apply in_words. intros i. rewrite in_seq. lia.
  - unfold grid_balls. now rewrite words_length, seq_length, Nat.add_1_r.
Qed.

Lemma ball_confidence n C P m delta : (1 <= n)%nat -> borel P -> 0 <= delta ->
  confident P m delta (ball_holds n C P m delta).
Proof.
  intros Hn HP Hdelta.
  apply (occam_snapped ball_distance (is_ball n) (is_grid_ball n)
           (fun N b => map (cell N) (snd b / sqrt (INR n) :: fst b))
           (fun N g => (map (midpoint N) (tl g), sqrt (INR n) * midpoint N (hd O g))));
             auto using random_ball.
  - apply ball_weights_proof.
  - intros N b HN [Hlength _]. split; [rewrite map_length; simpl; auto |].
    apply Forall_map, Forall_forall. intros. now apply cell_below.
  - intros N h z HN Hh. unfold map_regions. cbn [map hd tl].
    erewrite map_ext by (intros; now rewrite map_map).
    now apply (proj2 (ball_lemma_proof n N Hn HN) C).
Qed.

Theorem ball_bound_proof : ball_bound.
Proof.
  intros n C P m delta (Hn & _ & HP & _ & Hdelta).
  apply confident_most, ball_confidence; trivial. lra.
Qed.
