(** The size of [sharp], against that of Theorem 2.2. *)

From BoxTheory Require Export SavingStatements PaperBounds.

Lemma w_halves B : (1 <= B)%nat -> - ln (w B) <= (2 * INR B - 1) * ln 2.
Proof.
  intros HB. assert (H : 2 * (INR B * (INR B + 1)) <= 2 ^ (2 * B)).
  { rewrite pow_sqr. induction HB as [| B HB%INR_ge_1 IH]; [simpl; lra |].
    rewrite S_INR. cbn [pow]. nra. }
  apply INR_ge_1 in HB. apply ln_le in H; [| nra]. unfold w.
  rewrite ln_pow, ln_mult, mult_INR in H by nra. rewrite ln_div, ln_1 by nra. simpl in H. lra.
Qed.

Theorem sharp_saves_rows_proof : sharp_saves_rows.
Proof.
  intros n B C N m gamma delta epsilon HB HC HN Hm%INR_ge_1 Hgamma HU Hdelta Hepsilon Hpaper.
  set (U := 6 * INR n / gamma) in *. set (d := delta * _).
  set (bracket := 2 * INR n * INR B * (ln 2 + ln U) + 2 * INR B * ln (INR C)
                  + (ln U - ln (3 / 2) - ln delta)).
  pose proof (INR_ge_1 N HN) as HN1. pose proof (INR_ge_1 B HB) as HB1.
  pose proof (INR_ge_1 n (dimension_pos n gamma Hgamma)) as Hn.
  assert (HC2 : 2 <= INR C) by now apply (le_INR 2).
  pose proof ln_lt_2 as Hlow. pose proof ln_2_below as Hhigh.
  assert (Hneeds : 2 * bracket <= epsilon * ln 2 * INR m).
  { unfold formula_2_2, log2 in Hpaper.
    replace (12 * INR n / gamma) with (2 * U) in Hpaper by (unfold U; lra).
    replace (4 * INR n / (delta * gamma)) with (U / (3 / 2) / delta) in
      Hpaper by (unfold U; field; lra).
    rewrite ln_mult, (ln_div _ delta), (ln_div U) in Hpaper by lra.
    rewrite Rmult_assoc. apply div_le; [nra |]. eapply Rle_trans; [| apply Hpaper].
    right. unfold bracket. field. lra. }
  destruct (sharp_price n B C N gamma delta) as [Hd Hprice]; trivial; [lia | lra |].
  assert (- ln d + 1 <= 134 / 100 * bracket /\ 1 <= 134 / 100 * bracket) as [Hcost Hbracket].
  { fold U d in Hprice. unfold bracket. pose proof (w_halves B HB).
    pose proof (exp_ineq1_le (ln (3 / 2))) as Hthird. rewrite exp_ln in Hthird by lra.
    pose proof (ln_le delta 1 ltac:(lra) ltac:(lra)) as Hlnd. rewrite ln_1 in Hlnd.
    pose proof (ln_le 2 (INR C) ltac:(lra) HC2). pose proof (ln_nonneg U ltac:(lra)) as HlnU.
    pose proof (at_least_once _ _ HB1 HlnU). pose proof (at_least_once _ (ln 2) HB1).
    pose proof (at_least_once _ (INR B * ln U) Hn). pose proof (at_least_once _ (INR B * ln 2) Hn).
    pose proof (Rmult_le_compat_l (INR B) (ln 2) (ln (INR C))). lra. }
  clearbody bracket. clear Hprice Hpaper HU Hgamma Hn HB1 HN1 HC2.
  set (L := 134 / 100 * bracket - 1).
  destruct (floor_spec (L / epsilon)) as [Hbelow%le_div Habove%Rlt_le%div_le];
    [apply div_nonneg; unfold L; lra | | lra ..].
  exists (S (floor (L / epsilon))). split.
  - rewrite S_INR. apply (Rmult_lt_reg_r epsilon); [lra |]. unfold L at 2 in Hbelow.
    assert (0 < epsilon * INR m) by nra. nra.
  - intros rows p Hrows Hp. pose proof (le_INR _ _ Hrows) as Hsize. rewrite S_INR in Hsize.
    apply Rle_trans with (L / INR rows).
    + apply (bininv_no_errors p rows d); [apply Hp | lia | trivial | unfold L; lra |].
      exists p. split; [trivial | lra].
    + apply div_le; [apply lt_0_INR; lia | nra].
Qed.
