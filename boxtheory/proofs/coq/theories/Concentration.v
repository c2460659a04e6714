(** Chernoff's and Hoeffding's bounds on the binomial tail. *)

From BoxTheory Require Export OccamStatements BinomialTail.

Lemma tail_markov m p t : 0 <= p <= 1 -> 0 < t <= 1 ->
  forall k, binomial_tail m k p * t ^ k <= (1 - p + p * t) ^ m.
Proof.
  intros Hp Ht. induction m; intros k.
  - rewrite tail_no_rows. pose proof (pow_incr t 1 k ltac:(lra)) as H. rewrite pow1 in H. simpl.
    lra.
  - destruct k; [rewrite tail_no_errors, Rmult_1_r; apply pow_incr; nra |].
    rewrite tail_step. pose proof (IHm k). pose proof (IHm (S k)). cbn [pow] in *.
    assert (0 <= p * t) by nra. nra.
Qed.

Lemma pow_exp a k : 0 < a -> a ^ k = exp (INR k * ln a).
Proof. intros. now rewrite <- Rpower_pow. Qed.

Lemma divergence_at_0 p : p < 1 -> divergence 0 p = - ln (1 - p).
Proof. intros. unfold divergence. rewrite Rminus_0_r, (ln_div 1), ln_1; lra. Qed.

Lemma chernoff m k q p : 0 <= q < p -> p < 1 -> INR k <= q * INR m ->
  binomial_tail m k p <= exp (- INR m * divergence q p).
Proof.
  intros [[Hq | <-] Hqp] Hp Hk.
  - set (t := q / p / ((1 - q) / (1 - p))).
    assert (Hlow : 0 < q / p) by (apply Rdiv_lt_0_compat; lra).
    assert (Hhigh : 0 < (1 - q) / (1 - p)) by (apply Rdiv_lt_0_compat; lra).
    assert (Ht : 0 < t <= 1).
    { split; [now apply Rdiv_lt_0_compat |]. apply div_le; trivial.
      apply Rle_trans with 1; [apply div_le | rewrite Rmult_1_l; apply le_div]; lra. }
    pose proof (tail_markov m p t ltac:(lra) Ht k) as H.
    replace (1 - p + p * t) with (/ ((1 - q) / (1 - p))) in H by (unfold t; field; lra).
    rewrite !pow_exp, ln_Rinv in H by (try apply Rinv_0_lt_compat; tauto).
    apply (Rmult_le_reg_r (exp (INR k * ln t))); [apply exp_pos |].
    apply (Rle_trans _ _ _ H). rewrite <- exp_plus. apply exp_le.
    pose proof (ln_le t 1 ltac:(lra) ltac:(lra)) as Hln. rewrite ln_1 in Hln.
    unfold divergence. unfold t in Hln |- *. rewrite (ln_div (q / p)) in * by trivial. nra.
  - assert (k = O) as -> by (apply Nat.le_0_r, INR_le; simpl; lra).
    rewrite tail_no_errors, divergence_at_0, pow_exp by lra. apply exp_le. lra.
Qed.

Lemma pinsker q p : 0 <= q < p -> p < 1 -> 2 * (p - q) ^ 2 <= divergence q p.
Proof.
  intros [Hq Hqp] Hp.
  set (f u := - q * ln u - (1 - q) * ln (1 - u) - 2 * ((u - q) * (u - q))).
  set (slope u := - q * / u - (1 - q) * (/ (1 - u) * (0 - 1))
                  - 2 * ((1 - 0) * (u - q) + (u - q) * (1 - 0))).
  destruct (MVT_cor2 f slope q p Hqp) as (u & Hmean & Hu).
  - intros u Hu. assert (Hshift : derivable_pt_lim (fun u => u - q) u (1 - 0)).
    { apply derivable_pt_lim_minus; [apply derivable_pt_lim_id | apply derivable_pt_lim_const]. }
    apply derivable_pt_lim_minus; [apply derivable_pt_lim_minus | apply derivable_pt_lim_scal].
    + destruct Hq as [Hq | <-]; [apply derivable_pt_lim_scal, derivable_pt_lim_ln; lra |].
      rewrite Ropp_0, Rmult_0_l. apply (derivable_pt_lim_ext (fun _ => 0)); [intros; ring |].
      apply derivable_pt_lim_const.
    + apply derivable_pt_lim_scal, (derivable_pt_lim_comp (fun u => 1 - u) ln).
      * apply derivable_pt_lim_minus; [apply derivable_pt_lim_const | apply derivable_pt_lim_id].
      * apply derivable_pt_lim_ln. lra.
    + now apply (derivable_pt_lim_mult (fun u => u - q) (fun u => u - q)).
  - assert (0 <= slope u).
    { replace (slope u) with ((u - q) * (1 - 2 * u) ^ 2 / (u * (1 - u)))
        by (unfold slope; field; lra).
      apply div_nonneg; apply Rmult_le_pos; try apply pow2_ge_0; lra. }
    assert (divergence q p - 2 * (p - q) ^ 2 = f p - f q); [| nra].
    unfold divergence, f. rewrite (ln_div (1 - q)) by lra.
    destruct Hq as [Hq | <-]; [rewrite ln_div by lra |]; ring.
Qed.

Theorem hoeffding_proof : hoeffding.
Proof.
  intros m k p Hm%INR_ge_1. set (q := INR k / INR m).
  assert (Hk : INR k = q * INR m) by (unfold q; field; lra).
  assert (Hq : 0 <= q) by (apply div_nonneg; apply pos_INR).
  intros [[Hqp | <-] Hp]; [destruct Hp as [Hp | ->] |].
  - eapply Rle_trans; [apply (chernoff m k q); lra |]. apply exp_le. pose proof (pinsker q p). nra.
  - rewrite tail_at_1; [apply Rlt_le, exp_pos | apply INR_lt; nra].
  - replace (-2 * INR m * (q - q) ^ 2) with 0 by ring. rewrite exp_0. now apply tail_range.
Qed.

Theorem chernoff_size_proof : chernoff_size.
Proof.
  intros m k E epsilon d HE Hepsilon Hd Hk Hm. pose proof (pinsker E epsilon HE Hepsilon).
  rewrite div_le, ln_div, ln_1 in Hm by nra.
  eapply Rle_trans; [now apply (chernoff m k E) |]. rewrite <- (exp_ln d) by trivial. apply exp_le.
  lra.
Qed.

(** * What the inverse tail gives in closed form, when ln(1/d) is at most L *)

Lemma bininv_no_errors e m d L : 0 <= e <= 1 -> (1 <= m)%nat -> 0 < d -> - ln d <= L ->
  below_bininv e m 0 d -> e <= L / INR m.
Proof.
  intros He Hm%INR_ge_1 Hd HL H. rewrite below_bininv_iff, tail_no_errors in H by trivial.
  assert (Hexp : d <= exp (- e) ^ m).
  { apply (Rle_trans _ _ _ H), pow_incr. pose proof (exp_ineq1_le (- e)). lra. }
  apply ln_le in Hexp; trivial. rewrite ln_pow, ln_exp in Hexp by apply exp_pos. apply le_div; lra.
Qed.

Lemma bininv_hoeffding e m k d L : 0 <= e <= 1 -> (1 <= m)%nat -> 0 < d -> - ln d <= L ->
  below_bininv e m k d -> e <= INR k / INR m + sqrt (L / (2 * INR m)).
Proof.
  intros He Hm Hd HL H. rewrite below_bininv_iff in H by trivial.
  destruct (Rle_dec (INR k / INR m) e) as [Hk | Hk];
    [| pose proof (sqrt_pos (L / (2 * INR m))); lra].
  pose proof (Rle_trans _ _ _ H (hoeffding_proof m k e Hm ltac:(lra))) as Hexp.
  apply ln_le in Hexp; trivial. rewrite ln_exp in Hexp. apply INR_ge_1 in Hm.
  enough (e - INR k / INR m <= sqrt (L / (2 * INR m))) by lra.
  rewrite <- (sqrt_pow2 (e - _)) by lra. apply sqrt_le_1_alt, le_div; lra.
Qed.
