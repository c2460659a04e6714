(** Symmetrisation, and the Rademacher theorem. *)

From BoxTheory Require Export Contraction McDiarmid.

Section Rademacher.
Context {F T : Type} (P : list (R * T)) (HP : distribution P).
Context (g : F -> T -> R) (HF : inhabited F) (Hg : forall f z, 0 <= g f z <= 1).

Let loss_bounded z : is_bounded (fun f => g f z).
Proof. exists 1. intros f. specialize (Hg f z). lra. Qed.

Let mean_bounded : is_bounded (fun f => expect P (g f)).
Proof. exists 1. intros f. pose proof (mean_range P HP 0 1 (g f) (Hg f)). lra. Qed.

(** Half of m times the amount by which an expectation exceeds the sample's mean. *)
Definition excess f s : R := sum (fun z => / 2 * (expect P (g f) - g f z)) s.

Let excess_bounded s : is_bounded (fun f => excess f s).
Proof. unfold excess. bounded. Qed.

Lemma symmetrise_row u : is_bounded u ->
  expect P (fun z => sup (fun f => u f + / 2 * (expect P (g f) - g f z)))
  <= expect P (fun z => / 2 * (sup (fun f => u f + g f z) + sup (fun f => u f - g f z))).
Proof.
  intros Hu. rewrite mean_scale, mean_plus, Rmult_plus_distr_l. apply mean_le_affine; trivial.
  intros z. apply sup_le; trivial. intros f. below_sup (fun f => u f - g f z) f.
  enough (u f + 1 * expect P (g f) <= expect P (fun z => sup (fun f => u f + g f z))) by lra.
  apply affine_le_mean; trivial. intros z'. below_sup (fun f => u f + g f z') f. lra.
Qed.

Lemma symmetrise m : forall u, is_bounded u ->
  expect (samples P m) (fun s => sup (fun f => u f + excess f s))
  <= expect (samples P m) (shifted u g).
Proof.
  induction m; intros u Hu.
  { apply samples_mean_le; trivial. intros s ->%length_zero_iff_nil. rewrite shifted_nil.
    right. apply sup_ext. intros. apply Rplus_0_r. }
  rewrite !expect_samples. apply Rle_trans with (expect P (fun z => expect (samples P m) (fun s =>
    / 2 * (sup (fun f => u f + g f z + excess f s) + sup (fun f => u f - g f z + excess f s))))).
  - rewrite !(expect_swap P (samples P m)). apply samples_mean_le; trivial. intros s _.
    eapply Rle_trans; [| eapply Rle_trans; [apply (symmetrise_row (fun f => u f + excess f s)) |]];
      [| bounded |]; right; apply expect_ext; intros z; [| do 2 f_equal]; apply sup_ext; intros f;
      unfold excess; rewrite ?sum_cons; ring.
  - apply mean_le; trivial. intros z. rewrite (expect_ext _ _ _ (shifted_cons u g z)).
    rewrite !mean_scale, !mean_plus. apply Rmult_le_compat_l; [lra |].
    apply Rplus_le_compat; apply IHm; bounded.
Qed.

Definition worst s : R := sup (fun f => 0 + excess f s).

Lemma worst_differences m : differences m worst (fun _ => / 2).
Proof.
  intros front z z' back _. set (s' := front ++ z' :: back).
  enough (worst (front ++ z :: back) <= worst s' + / 2) by lra. apply sup_le; trivial. intros f.
  below_sup (fun f => 0 + excess f s') f. fold (worst s') in H. revert H. unfold excess, s'.
  rewrite !sum_app, !sum_cons. generalize (Hg f z), (Hg f z'). lra.
Qed.

Lemma shifted_le s : forall u t c, is_bounded t -> (forall f, u f <= t f + c) ->
  shifted u g s <= shifted t g s + c.
Proof.
  intros u t c Ht H. rewrite Rplus_comm, <- (Rmult_1_l (shifted t g s)).
  apply mean_le_affine; trivial. intros signs. apply sup_le; trivial. intros f.
  below_sup (fun f => t f + signed_sum signs (g f) s) f. specialize (H f). lra.
Qed.

Lemma total_differences z z' back front : forall u, is_bounded u ->
  shifted u g (front ++ z :: back) <= shifted u g (front ++ z' :: back) + 1.
Proof.
  induction front as [| a front IH]; intros u Hu; cbn [app]; rewrite !shifted_cons.
  - assert (H : forall f, -1 <= g f z - g f z' <= 1)
      by (intros f; generalize (Hg f z), (Hg f z'); lra).
    pose proof (shifted_le back (fun f => u f + g f z) (fun f => u f + g f z') 1 ltac:(bounded)
      ltac:(intros f; specialize (H f); lra)).
    pose proof (shifted_le back (fun f => u f - g f z) (fun f => u f - g f z') 1 ltac:(bounded)
      ltac:(intros f; specialize (H f); lra)). lra.
  - pose proof (IH (fun f => u f + g f a) ltac:(bounded)).
    pose proof (IH (fun f => u f - g f a) ltac:(bounded)). lra.
Qed.

Lemma below_worst f s c : (1 <= length s)%nat -> worst s <= c * INR (length s) / 2 ->
  expect P (g f) <= sample_mean (g f) s + c.
Proof.
  intros Hm%INR_ge_1 Hc. below_sup (fun f => 0 + excess f s) f. fold (worst s) in H.
  unfold excess in H. rewrite (sum_ext _ (fun z => / 2 * expect P (g f) + - / 2 * g f z)),
    sum_plus, sum_const, sum_scale in H by (intros; ring).
  enough (expect P (g f) - c <= sample_mean (g f) s) by lra. apply le_div; lra.
Qed.

Lemma worst_mean m : expect (samples P m) worst <= expect (samples P m) (total g).
Proof. apply symmetrise. bounded. Qed.
End Rademacher.

Lemma complexity_mean {F T} (P : list (R * T)) m (g : F -> T -> R) :
  complexity P m g = / INR m * expect (samples P m) (total g).
Proof.
  rewrite <- mean_scale. apply sum_ext. intros a Ha%samples_length. rewrite complexity_total, Ha.
  lra.
Qed.

Theorem rademacher_bound_proof : rademacher_bound.
Proof.
  intros F T P m delta g HP Hm Hdelta [HF Hg]. eapply confidence_weaken; trivial.
  - apply (equal_differences P m delta (worst P g) (/ 2)); trivial; [lra |].
    now apply worst_differences.
  - intros s <- H f. unfold formula_rademacher. rewrite Rplus_assoc. apply below_worst; trivial.
    pose proof (worst_mean P HP g HF Hg (length s)). apply INR_ge_1 in Hm. rewrite complexity_mean.
    apply (Rle_trans _ _ _ H). field_simplify; lra.
Qed.

Theorem rademacher_sample_bound_proof : rademacher_sample_bound.
Proof.
  intros F T P m delta g HP Hm Hdelta [HF Hg]. eapply confidence_weaken; trivial.
  - apply (equal_differences P m delta (fun s => worst P g s + -1 * total g s) (3 / 2)); trivial;
      [lra |].
    intros front z z' back E. generalize (worst_differences P HP g HF Hg m front z z' back E).
    generalize (total_differences g HF Hg z' z back front _ (bounded_const 0)). unfold total. lra.
  - intros s <- H f. cbv beta in H. rewrite mean_plus, mean_scale in H.
    pose proof (INR_ge_1 _ Hm). split.
    + rewrite Rplus_assoc. apply below_worst; trivial.
      pose proof (worst_mean P HP g HF Hg (length s)). rewrite complexity_total.
      field_simplify; lra.
    + apply Rplus_le_compat_l, Rmult_le_compat_l, sqrt_le_1_alt, Rmult_le_compat_r; [lra | |].
      * apply Rlt_le, Rinv_0_lt_compat. lra.
      * rewrite !(ln_div 1) by lra. pose proof (ln_le (delta / 2) delta). lra.
Qed.

Lemma ramp_range rho f : 0 <= ramp rho f <= 1.
Proof. unfold ramp, Rmin, Rmax. repeat destruct Rle_dec; lra. Qed.

Lemma ramp_error rho f : 0 < rho -> f <= 0 -> ramp rho f = 1.
Proof.
  intros Hrho Hf. assert (f / rho <= 0) by (apply div_le; lra).
  unfold ramp, Rmin, Rmax. repeat destruct Rle_dec; lra.
Qed.

Lemma ramp_lipschitz rho f f' : 0 < rho -> ramp rho f - ramp rho f' <= / rho * Rabs (f - f').
Proof.
  intros Hrho%Rinv_0_lt_compat. rewrite <- (Rabs_pos_eq (/ rho)), <- Rabs_mult by lra.
  pose proof (proj1 (abs_le (/ rho * (f - f')) _) (Rle_refl _)).
  unfold ramp, Rmin, Rmax. repeat destruct Rle_dec; lra.
Qed.

Theorem ramp_properties_proof : ramp_properties.
Proof.
  intros rho f f' Hrho. split; [apply ramp_range |]. split; [now apply ramp_error |].
  generalize (ramp_lipschitz rho f f' Hrho), (ramp_lipschitz rho f' f Hrho).
  rewrite abs_le, (Rabs_minus_sym f'). lra.
Qed.

(** The Rademacher theorem for losses that are 1 on the errors, and whose cost is known. *)
Lemma error_by_costs {F T} (P : list (R * T)) m delta (g : F -> T -> R) wrong cost R_m :
  distribution P -> (1 <= m)%nat -> 0 < delta < 1 -> (forall f z, 0 <= g f z <= 1) ->
  (forall f z, wrong f z = true -> g f z = 1) ->
  (inhabited F -> (forall s, length s = m -> costs s g (cost s)) /\
                  expect (samples P m) cost <= R_m * INR m) ->
  with_confidence P m delta (fun s => forall f,
    probability P (wrong f) <= formula_rademacher (INR m) (sample_mean (g f) s) R_m delta).
Proof.
  intros HP Hm Hdelta Hg Hwrong H. destruct (classic (inhabited F)) as [HF | Hempty].
  2: { eapply confidence_weaken; trivial;
         [now apply (equal_differences P m delta (fun _ => 0) 1); try (red; intros); try lra |].
       intros s _ _ f. now destruct Hempty. }
  destruct (H HF) as [Hcost Hmean]. eapply confidence_weaken; trivial.
  - now apply (rademacher_bound_proof F T P m delta g).
  - intros s _ Hs f. specialize (Hs f). unfold formula_rademacher in *.
    assert (probability P (wrong f) <= expectation P (g f)).
    { rewrite probability_expect. apply mean_le; trivial. intros z.
      generalize (Hwrong f z), (Hg f z). destruct (wrong f z); simpl; [intros -> |]; trivial; lra. }
    enough (complexity P m g <= R_m) by lra. apply INR_ge_1 in Hm.
    rewrite complexity_mean, Rmult_comm. apply div_le; [lra |].
    eapply Rle_trans; [| apply Hmean]. apply samples_mean_le; trivial. apply Hcost.
Qed.
