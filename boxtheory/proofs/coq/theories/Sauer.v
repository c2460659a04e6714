(** Sauer's lemma and Massart's lemma. *)

From BoxTheory Require Export TreeCapacityStatements Rademacher Words.

Section Patterns.
Context {T : Type}.
Implicit Types family : (T -> bool) -> Prop.

(** The family labels the points in at most c ways. *)
Definition has_patterns family (points : list T) (c : R) : Prop :=
  exists all, INR (length all) <= c /\ forall f, family f -> In (map f points) all.

Lemma shattered_patterns family points c :
  shatters family points -> has_patterns family points c -> 2 ^ length points <= c.
Proof.
  intros H (all & Hc & Hall). eapply Rle_trans; [| apply Hc].
  change 2 with (INR (length [true; false])). rewrite <- words_length.
  apply le_INR, NoDup_incl_length.
  - apply NoDup_words. repeat constructor; simpl; intuition easy.
  - intros labels Hlabels.
    apply (in_words _ (fun _ => True)) in Hlabels; [| intros []; simpl; tauto].
    destruct (H labels (proj1 Hlabels)) as (f & Hf & <-). auto.
Qed.

(** Sauer's lemma, with the sum of binom(m, i) over i < d bounded by its generating function. *)
Lemma sauer t points : 0 < t <= 1 -> forall d family,
  (forall part, incl part points -> length part = d -> ~ shatters family part) ->
  has_patterns family points (t * (1 + t) ^ length points / t ^ d).
Proof.
  intros Ht. induction points as [| x points IH]; intros [| d] family H.
  1, 3: exists []; split;
    [apply div_nonneg; [apply Rmult_le_pos; [| apply pow_le] | simpl]; lra |];
    intros f Hf; apply (H [] (incl_nil_l _) eq_refl); intros [|] [=]; eauto.
  - exists [[]]. split; [| now left]. pose proof (pow_lt t d (proj1 Ht)).
    pose proof (pow_incr t 1 d ltac:(lra)) as Hle. rewrite pow1 in Hle. apply le_div; simpl; nra.
  - set (extends labels := exists f, family f /\ f x = true /\ map f points = labels).
    destruct (IH (S d) family) as (once & Honce & Hall); [auto with datatypes |].
    destruct (IH d (fun f => family f /\ f x = false /\ extends (map f points)))
      as (twice & Htwice & Hboth).
    { intros part Hpart Hd Hshatters. apply (H (x :: part)); [auto with datatypes | simpl; lia |].
      intros [| b labels] [= Hlength].
      destruct (Hshatters labels Hlength) as (f & (Hf & Hx & f' & Hf' & Hx' & E) & <-).
      destruct b; [exists f' | exists f]; (split; [trivial | simpl; f_equal; trivial]).
      apply map_ext_in. intros a Ha%Hpart. now apply (ext_in_map E). }
    exists (map (fun labels => holds (extends labels) :: labels) once ++ map (cons false) twice).
    split.
    + rewrite app_length, !map_length, plus_INR.
      apply (Rle_trans _ _ _ (Rplus_le_compat _ _ _ _ Honce Htwice)). right.
      pose proof (pow_lt t d (proj1 Ht)). simpl. field. lra.
    + intros f Hf. rewrite in_app_iff, !in_map_iff. simpl.
      destruct (classic (extends (map f points))) as [Hyes | Hno], (f x) eqn:Hx.
      * left. exists (map f points). now destruct (holds_spec (extends (map f points))); auto.
      * right. eauto 6.
      * destruct Hno. now exists f.
      * left. exists (map f points). now destruct (holds_spec (extends (map f points))); auto.
Qed.

Lemma few_patterns family points D : (1 <= D)%nat -> (1 <= length points)%nat ->
  (forall part, length part = S D -> ~ shatters family part) ->
  let m := INR (length points) in let d := Rmin (INR D) m in
  0 < d * (1 + ln (m / d)) /\ has_patterns family points (exp (d * (1 + ln (m / d)))).
Proof.
  intros HD%INR_ge_1 Hm%INR_ge_1 H m d. fold m in Hm.
  assert (Hd : 1 <= d <= m /\ (d = INR D \/ d = m)) by (unfold d, Rmin; destruct Rle_dec; lra).
  set (t := d / m). assert (Ht : 0 < t <= 1) by (split; [apply Rdiv_lt_0_compat | apply div_le];
    lra).
  assert (Hln : ln (m / d) = - ln t) by (unfold t; rewrite !ln_div; lra).
  pose proof (ln_le t 1 (proj1 Ht) (proj2 Ht)) as Hneg. rewrite ln_1 in Hneg. split; [nra |].
  destruct (sauer t points Ht (S D) family) as (all & Hall & Hin); [auto |]. exists all.
  split; trivial.
  apply (Rle_trans _ _ _ Hall). pose proof (pow_lt t D (proj1 Ht)).
  replace (_ / t ^ S D) with ((1 + t) ^ length points / t ^ D) by (simpl; field; lra).
  apply div_le; trivial. apply Rle_trans with (exp t ^ length points).
  - apply pow_incr. pose proof (exp_ineq1_le t). lra.
  - rewrite !pow_exp, ln_exp, <- exp_plus, Hln by (try apply exp_pos; lra). apply exp_le. fold m.
    replace (m * t) with d by (unfold t; field; lra). destruct Hd as [_ [<- | E]]; [lra |].
    replace t with 1 by (unfold t; rewrite E; field; lra). rewrite ln_1. lra.
Qed.
End Patterns.

Definition centred_loss (b : bool) : R := indicator b - 1 / 2.

Lemma signs_moment t labels : 0 < t ->
  over_signs (length labels) (fun signs => exp (t * signed_sum signs centred_loss labels))
  <= exp (t ^ 2 * INR (length labels) / 8).
Proof.
  intros Ht. induction labels as [| b labels IH].
  { unfold over_signs, expect, signed_sum. simpl. rewrite Rplus_0_r, Rmult_1_l. apply exp_le. lra. }
  cbn [length]. rewrite over_signs_step, S_INR.
  assert (Hcosh : / 2 * (exp (t / 2) + exp (- (t / 2))) <= exp (t ^ 2 / 8)).
  { replace (t ^ 2 / 8) with (t / 2 + (1 / 2 * - t + (- t) ^ 2 / 8)) by field.
    replace (- (t / 2)) with (t / 2 + - t) by lra. rewrite !(exp_plus (t / 2)).
    pose proof (coin_moment (1 / 2) (- t) ltac:(lra) ltac:(lra)). pose proof (exp_pos (t / 2)). nra.
    }
  eapply Rle_trans; [apply (mean_le_affine _ (signs_distribution _) 0 (exp (t ^ 2 / 8))
    (fun signs => exp (t * signed_sum signs centred_loss labels))) |].
  - intros signs. rewrite !signed_cons, !Rmult_plus_distr_l with (r1 := t), !exp_plus.
    pose proof (exp_pos (t * signed_sum signs centred_loss labels)).
    assert (exp (t * (1 * centred_loss b)) + exp (t * (-1 * centred_loss b))
            = exp (t / 2) + exp (- (t / 2))); [| nra].
    unfold centred_loss. destruct b; [| rewrite Rplus_comm]; simpl; do 2 f_equal; lra.
  - replace (t ^ 2 * (_ + 1) / 8) with (t ^ 2 / 8 + t ^ 2 * INR (length labels) / 8) by lra.
    rewrite exp_plus, Rplus_0_l. apply Rmult_le_compat_l; [apply Rlt_le, exp_pos | apply IH].
Qed.

Lemma signed_map {T U} (g : U -> R) (f : T -> U) s : forall signs,
  signed_sum signs g (map f s) = signed_sum signs (fun z => g (f z)) s.
Proof. induction s; intros [|]; trivial. cbn [map]. now rewrite !signed_cons, IHs. Qed.

(** Massart's lemma, for at most e^L patterns of errors. *)
Lemma massart {F T} (wrong : F -> T -> bool) s L : inhabited F -> (1 <= length s)%nat -> 0 < L ->
  has_patterns (fun g => exists f, g = wrong f) s (exp L) ->
  costs s (fun f z => indicator (wrong f z)) (sqrt (2 * L / INR (length s)) / 2 * INR (length s)).
Proof.
  intros HF Hm%INR_ge_1 HL (listed & Hsize & Hlisted). set (m := INR (length s)) in *.
  apply (costs_contract s _ (fun f z => centred_loss (wrong f z))).
  2: { intros. eapply Rle_trans; [| apply Rle_abs]. unfold centred_loss. lra. }
  split. { split; trivial. exists 1. intros f. unfold centred_loss.
  destruct (wrong f z); simpl; lra. }
  assert (Hpos : 0 < 2 * L / m) by (apply Rdiv_lt_0_compat; lra).
  pose proof (sqrt_lt_R0 _ Hpos) as Hr. pose proof (sqrt_sqrt _ (Rlt_le _ _ Hpos)) as Er.
  set (r := sqrt _) in *. set (t := 2 * r). set (a := L + t ^ 2 * m / 8).
  set (all := filter (fun labels => length labels =? length s) listed).
  set (moment signs := sum (fun labels => exp (t * signed_sum signs centred_loss labels)) all).
  assert (Hmoment : over_signs (length s) moment <= exp a).
  { apply Rle_trans with (sum (fun _ => exp (t ^ 2 * m / 8)) all).
    - unfold over_signs, expect, moment. erewrite sum_ext by (intros; symmetry; apply sum_scale).
      rewrite sum_swap. apply sum_le. intros labels [_ E%Nat.eqb_eq]%filter_In. unfold m.
      rewrite <- E. apply (signs_moment t). unfold t. lra.
    - unfold a. rewrite sum_const, exp_plus. apply Rmult_le_compat_r; [apply Rlt_le, exp_pos |].
      eapply Rle_trans; [apply le_INR, count_length | apply Hsize]. }
  pose proof (exp_pos a) as Ha.
  assert (Hb : 0 < / (t * exp a)) by (apply Rinv_0_lt_compat; unfold t; nra).
  apply Rle_trans with ((a - 1) / t + / (t * exp a) * over_signs (length s) moment).
  - apply mean_le_affine; trivial. intros signs. apply sup_le; trivial. intros f.
    rewrite <- (signed_map centred_loss). set (S := signed_sum _ _ _).
    assert (Hterm : exp (t * S) <= moment signs).
    { apply (term_le_sum (fun labels => exp (t * signed_sum signs centred_loss labels)));
        [intros; apply Rlt_le, exp_pos |].
      apply filter_In. rewrite map_length, Nat.eqb_refl. eauto. }
    pose proof (exp_tangent a (t * S)).
    apply Rle_trans with ((a - 1) / t + / (t * exp a) * (exp a * (1 + (t * S - a)))); [| nra].
    right. unfold t. field. lra.
  - apply Rle_trans with ((a - 1) / t + / (t * exp a) * exp a); [nra |]. right.
    transitivity (a / t); [unfold t; field; lra |]. unfold a, t.
    replace L with (r * r * m / 2) by (rewrite Er; field; lra). field. lra.
Qed.
