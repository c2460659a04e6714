(** Hoeffding's lemma and McDiarmid's inequality. *)

From BoxTheory Require Export Suprema Concentration.

Lemma exp_tangent a b : exp a * (1 + (b - a)) <= exp b.
Proof.
  replace (exp b) with (exp a * exp (b - a)) by (rewrite <- exp_plus; f_equal; ring).
  apply Rmult_le_compat_l; [apply Rlt_le, exp_pos | apply exp_ineq1_le].
Qed.

(** Hoeffding's lemma for a coin, from Pinsker's inequality at the tilted coin q. *)
Lemma coin_moment p u : 0 <= p <= 1 -> u < 0 -> 1 + (exp u - 1) * p <= exp (p * u + u ^ 2 / 8).
Proof.
  intros [[Hp | <-] Hp1] Hu; pose proof (pow2_ge_0 u);
    [destruct Hp1 as [Hp1 | ->] | pose proof (exp_ineq1_le (0 * u + u ^ 2 / 8)); lra].
  2: { pose proof (exp_le u (1 * u + u ^ 2 / 8)). lra. }
  pose proof (exp_pos u). pose proof (exp_increasing _ _ Hu) as He. rewrite exp_0 in He.
  set (Z := 1 + (exp u - 1) * p). assert (HZ : exp u < Z) by (unfold Z; nra).
  set (q := p * (exp u / Z)).
  assert (Hq : 0 <= q < p).
  { assert (exp u / Z * Z = exp u) by (field; lra). assert (0 <= exp u / Z < 1) by (split; nra).
    unfold q. split; nra. }
  pose proof (pinsker q p Hq Hp1) as HD. unfold divergence in HD.
  replace (q / p) with (exp u / Z) in HD by (unfold q; field; lra).
  replace ((1 - q) / (1 - p)) with (1 / Z) in HD by (unfold q, Z in *; field; lra).
  rewrite !ln_div, ln_exp, ln_1 in HD by lra. rewrite <- (exp_ln Z) by lra. apply exp_le.
  pose proof (pow2_ge_0 (p - q + u / 4)). lra.
Qed.

Section McDiarmid.
Context {T : Type} (P : list (R * T)) (HP : distribution P).

Lemma hoeffding_lemma f c t : 0 < c -> 0 < t -> (forall z z', f z - f z' <= c) ->
  expect P (fun z => exp (t * f z)) <= exp (t * expect P f + t ^ 2 * c ^ 2 / 8).
Proof.
  intros Hc Ht H. destruct (distribution_inhabited P HP) as [z0].
  assert (Hf : is_bounded f).
  { exists (Rabs (f z0) + c). intros z. generalize (H z z0), (H z0 z).
    pose proof (proj1 (abs_le (f z0) _) (Rle_refl _)). lra. }
  set (b := sup f). set (y z := b / c + - / c * f z). set (u := - (t * c)).
  assert (Hy : forall z, 0 <= y z <= 1).
  { intros z. replace (y z) with ((b - f z) / c) by (unfold y; field; lra).
    rewrite le_div, div_le by trivial. pose proof (le_sup f z Hf).
    enough (b <= f z + c) by (unfold b in *; lra).
    apply sup_le; [easy |]. intros z'. specialize (H z' z). lra. }
  apply Rle_trans with (exp (t * b) + exp (t * b) * (exp u - 1) * expect P y).
  - apply mean_le_affine; trivial. intros z.
    replace (t * f z) with (t * b + u * y z) by (unfold u, y; field; lra). rewrite exp_plus.
    assert (exp (u * y z) <= 1 + (exp u - 1) * y z); [| pose proof (exp_pos (t * b)); nra].
    generalize (exp_tangent (u * y z) 0), (exp_tangent (u * y z) u), (Hy z). rewrite exp_0. nra.
  - replace (t * expect P f + _) with (t * b + (expect P y * u + u ^ 2 / 8))
      by (unfold y, u; rewrite mean_affine by trivial; field; lra).
    rewrite exp_plus. pose proof (exp_pos (t * b)).
    pose proof (coin_moment _ u (mean_range P HP _ _ _ Hy) ltac:(unfold u; nra)). nra.
Qed.

Definition differences m (f : list T -> R) (c : nat -> R) : Prop :=
  forall front z z' back, length (front ++ z :: back) = m ->
  f (front ++ z :: back) - f (front ++ z' :: back) <= c (length front).

Lemma sample_moment t m : 0 < t -> forall f c, (forall i, 0 < c i) -> differences m f c ->
  expect (samples P m) (fun s => exp (t * f s))
  <= exp (t * expect (samples P m) f + t ^ 2 * sum (fun i => c i ^ 2) (seq 0 m) / 8).
Proof.
  intros Ht. induction m; intros f c Hc H.
  { unfold expect. simpl. rewrite !Rplus_0_r, !Rmult_1_l. apply exp_le. lra. }
  rewrite !expect_samples, sum_first. set (rest := sum _ (seq 0 m)).
  set (given z := expect (samples P m) (fun s => f (z :: s))).
  apply Rle_trans with (0 + exp (t ^ 2 * rest / 8) * expect P (fun z => exp (t * given z))).
  - apply mean_le_affine; trivial. intros z. rewrite Rplus_0_l, <- exp_plus, Rplus_comm.
    apply (IHm (fun s => f (z :: s)) (fun i => c (S i))); trivial.
    intros front a a' back E. apply (H (z :: front)). simpl. now rewrite E.
  - rewrite Rplus_0_l. eapply Rle_trans.
    + apply Rmult_le_compat_l; [apply Rlt_le, exp_pos |]. apply (hoeffding_lemma given (c O)); auto.
      intros z z'. enough (given z <= c O + 1 * given z') by lra. unfold given.
      rewrite <- mean_affine by now apply samples_distribution. apply samples_mean_le; trivial.
      intros s E. generalize (H [] z z' s (f_equal S E)). simpl. lra.
    + rewrite <- exp_plus. apply exp_le. lra.
Qed.
End McDiarmid.

Lemma ln_inverse_pos delta : 0 < delta < 1 -> 0 < ln (1 / delta).
Proof. intros [H0 H1]. apply ln_increasing in H1; trivial. rewrite ln_div; lra. Qed.

Theorem mcdiarmid_proof : mcdiarmid.
Proof.
  intros T P m delta f c HP Hm Hdelta Hc H. change @expectation with @expect.
  set (V := sum _ (seq 0 m)). set (mu := expect _ f). pose proof (ln_inverse_pos _ Hdelta) as HL.
  assert (HV : 0 < V).
  { destruct m; [lia |]. unfold V. rewrite sum_first.
    apply Rplus_lt_le_0_compat; [apply pow_lt, Hc | apply sum_nonneg; intros; apply pow2_ge_0]. }
  set (e := sqrt _). assert (He : 0 < e) by (apply sqrt_lt_R0; nra).
  assert (Hsquare : e * e = V * ln (1 / delta) / 2) by (apply sqrt_sqrt; nra).
  set (t := 4 * e / V). assert (Ht : 0 < t) by (apply Rdiv_lt_0_compat; lra).
  apply confidence_fails; trivial. unfold fails. rewrite probability_expect.
  apply Rle_trans with (0 + exp (- (t * (mu + e))) * expect (samples P m) (fun s => exp (t * f s))).
  - apply mean_le_affine; [now apply samples_distribution |]. intros s.
    rewrite Rplus_0_l, <- exp_plus. destruct (holds_spec (f s <= mu + e)); simpl.
    + apply Rlt_le, exp_pos.
    + rewrite <- exp_0. apply exp_le. nra.
  - rewrite Rplus_0_l. eapply Rle_trans.
    + apply Rmult_le_compat_l; [apply Rlt_le, exp_pos | now apply (sample_moment P HP t m Ht f c)].
    + rewrite <- exp_plus, <- (exp_ln delta) by lra. apply exp_le. fold V mu. right.
      transitivity (- 2 * (e * e) / V); [unfold t; field; lra |].
      rewrite Hsquare, ln_div, ln_1 by lra. field. lra.
Qed.

(** The form for a sum over m rows, each of which changes it by at most c. *)
Lemma equal_differences {T} (P : list (R * T)) m delta f c :
  distribution P -> (1 <= m)%nat -> 0 < delta < 1 -> 0 < c -> differences m f (fun _ => c) ->
  with_confidence P m delta (fun s =>
    f s <= expect (samples P m) f + c * INR m * deviation (INR m) delta).
Proof.
  intros HP Hm Hdelta Hc H. pose proof (INR_ge_1 m Hm).
  replace (c * INR m * _) with (sqrt (sum (fun _ => c ^ 2) (seq 0 m) * ln (1 / delta) / 2)).
  - now apply (mcdiarmid_proof T P m delta f (fun _ => c)).
  - unfold deviation. rewrite <- (sqrt_pow2 (c * INR m)), <- sqrt_mult_alt by nra.
    rewrite sum_const, seq_length. f_equal. field. lra.
Qed.
