(** Talagrand's lemma, and rules that bound the complexity of a family from those of its parts. *)

From BoxTheory Require Export Suprema.

Lemma fair_distribution : distribution fair_sign.
Proof. split; [repeat apply Forall_cons | ]; simpl; auto; lra. Qed.

Definition over_signs m := expect (samples fair_sign m).

Lemma signs_distribution m : distribution (samples fair_sign m).
Proof. apply samples_distribution, fair_distribution. Qed.
#[export] Hint Resolve signs_distribution : core.

Lemma over_signs_step m f :
  over_signs (S m) f = over_signs m (fun signs => / 2 * (f (1 :: signs) + f (-1 :: signs))).
Proof.
  unfold over_signs. rewrite expect_samples, mean_scale, mean_plus. unfold expect at 1. simpl. lra.
Qed.

Lemma signed_cons {T} sign signs (g : T -> R) z s :
  signed_sum (sign :: signs) g (z :: s) = sign * g z + signed_sum signs g s.
Proof. reflexivity. Qed.

Lemma signed_linear {T} signs a b (g h k : T -> R) s : (forall z, k z = a * g z + b * h z) ->
  signed_sum signs k s = a * signed_sum signs g s + b * signed_sum signs h s.
Proof.
  intros H. unfold signed_sum. rewrite <- !sum_scale, <- sum_plus. apply sum_ext. intros.
  rewrite H. ring.
Qed.

(** m times the sample's complexity, with u added under the supremum. *)
Definition shifted {F T} (u : F -> R) (g : F -> T -> R) (s : list T) : R :=
  over_signs (length s) (fun signs => sup (fun f => u f + signed_sum signs (g f) s)).
Definition total {F T} (g : F -> T -> R) := shifted (fun _ => 0) g.

Lemma complexity_total {F T} (g : F -> T -> R) s :
  sample_complexity g s = total g s / INR (length s).
Proof.
  unfold sample_complexity. f_equal. apply expect_ext. intros. apply sup_ext. intros. ring.
Qed.

Lemma shifted_nil {F T} u (g : F -> T -> R) : shifted u g [] = sup u.
Proof.
  unfold shifted, over_signs, expect. simpl. rewrite (sup_ext _ u); [ring |].
  intros. apply Rplus_0_r.
Qed.

Lemma shifted_cons {F T} u (g : F -> T -> R) z s : shifted u g (z :: s)
  = / 2 * (shifted (fun f => u f + g f z) g s + shifted (fun f => u f - g f z) g s).
Proof.
  unfold shifted. cbn [length]. rewrite over_signs_step. unfold over_signs.
  rewrite mean_scale, mean_plus.
  do 2 f_equal; apply expect_ext; intros; apply sup_ext; intros; rewrite signed_cons; ring.
Qed.

Section Rules.
Context {F T : Type}.
Implicit Types g h k : F -> T -> R.

Lemma contraction g h s : is_family g -> is_family h ->
  (forall z f f', g f z - g f' z <= Rabs (h f z - h f' z)) ->
  forall u, is_bounded u -> shifted u g s <= shifted u h s.
Proof.
  intros [HF Hg] [_ Hh] H. induction s as [| z s IH]; intros u Hu; [rewrite !shifted_nil; lra |].
  rewrite !shifted_cons. apply Rmult_le_compat_l; [lra |].
  eapply Rle_trans; [apply Rplus_le_compat; apply IH; bounded |].
  unfold shifted, over_signs. rewrite <- !mean_plus. apply mean_le; trivial. intros signs.
  apply sup_plus_sup_le; trivial. intros f f'.
  below_sup (fun f => u f + h f z + signed_sum signs (h f) s) f.
  below_sup (fun f => u f + h f z + signed_sum signs (h f) s) f'.
  below_sup (fun f => u f - h f z + signed_sum signs (h f) s) f.
  below_sup (fun f => u f - h f z + signed_sum signs (h f) s) f'.
  generalize (H z f f'). unfold Rabs. destruct Rcase_abs; lra.
Qed.

(** The family g has a total complexity of at most c on the sample s. *)
Definition costs (s : list T) g c : Prop := is_family g /\ total g s <= c.

Lemma costs_weaken s g c c' : costs s g c -> c <= c' -> costs s g c'.
Proof. intros [Hg H] Hc. split; [trivial | lra]. Qed.

Lemma costs_linear s a b g h k c d : costs s g c -> costs s h d -> 0 <= a -> 0 <= b ->
  (forall f z, k f z = a * g f z + b * h f z) -> costs s k (a * c + b * d).
Proof.
  intros [[HF Hg] Hc] [[_ Hh] Hd] Ha Hb H. split; [split; trivial |].
  - intros z. assert (is_bounded (fun f => a * g f z + b * h f z)) as [M HM] by bounded.
    exists M. intros f. now rewrite H.
  - apply Rle_trans with (a * total g s + b * total h s); [| nra].
    unfold total, shifted, over_signs. rewrite <- !mean_scale, <- mean_plus.
    apply mean_le; trivial. intros signs. apply sup_le; trivial. intros f.
    rewrite (signed_linear signs a b (g f) (h f) (k f) s (H f)).
    below_sup (fun f => 0 + signed_sum signs (g f) s) f.
    below_sup (fun f => 0 + signed_sum signs (h f) s) f. nra.
Qed.

Lemma costs_plus s g h c d :
  costs s g c -> costs s h d -> costs s (fun f z => g f z + h f z) (c + d).
Proof.
  intros Hg Hh. eapply costs_weaken; [apply (costs_linear s 1 1 g h _ c d Hg Hh) |]; intros; lra.
Qed.

Lemma costs_lipschitz s L g h c : costs s h c -> 0 <= L ->
  (forall z f f', g f z - g f' z <= L * Rabs (h f z - h f' z)) -> costs s g (L * c).
Proof.
  intros Hh HL H.
  destruct (costs_linear s L 0 h h (fun f z => L * h f z) c c Hh Hh) as [HLh Hc]; try (intros; lra).
  assert (Hg : is_family g).
  { destruct Hh as [[[f0] Hh] _]. split; [easy |]. intros z. destruct (Hh z) as [M HM].
    exists (Rabs (g f0 z) + L * (2 * M)). intros f.
    assert (Hnear : forall f f', g f z - g f' z <= L * (2 * M)).
    { intros a b. apply (Rle_trans _ _ _ (H z a b)), Rmult_le_compat_l, abs_le; trivial.
      generalize (HM a), (HM b). lra. }
    generalize (Hnear f f0), (Hnear f0 f), (proj1 (abs_le (g f0 z) _) (Rle_refl _)). lra. }
  split; trivial. apply Rle_trans with (total (fun f z => L * h f z) s); [| lra].
  apply contraction; trivial; [| bounded]. intros z f f'.
  now rewrite <- Rmult_minus_distr_l, Rabs_mult, (Rabs_pos_eq L).
Qed.

Lemma costs_contract s g h c : costs s h c ->
  (forall z f f', g f z - g f' z <= Rabs (h f z - h f' z)) -> costs s g c.
Proof.
  intros Hh H. rewrite <- (Rmult_1_l c). apply (costs_lipschitz s 1 g h c Hh); [lra |].
  intros. now rewrite Rmult_1_l.
Qed.

Lemma costs_ext s g h c : costs s h c -> (forall f z, g f z = h f z) -> costs s g c.
Proof. intros Hh H. apply (costs_contract s g h c Hh). intros. rewrite !H. apply Rle_abs. Qed.

Lemma costs_minus s g h c d :
  costs s g c -> costs s h d -> costs s (fun f z => g f z - h f z) (c + d).
Proof.
  intros Hg Hh. apply (costs_plus s g (fun f z => - h f z)); trivial.
  apply (costs_contract s _ h d Hh). intros. unfold Rabs. destruct Rcase_abs; lra.
Qed.

Lemma costs_fixed s g : inhabited F -> (forall z f f', g f z = g f' z) -> costs s g 0.
Proof.
  intros HF H. apply (costs_contract s g (fun _ _ => 0)).
  - split; [split; [trivial | intros; bounded] |]. unfold total, shifted, over_signs.
    eapply Rle_trans; [apply mean_le with (g := fun _ => 0) | rewrite expect_const]; auto with real.
    intros signs. apply sup_le; trivial. intros _.
    rewrite (signed_linear signs 0 0 (fun _ => 0) (fun _ => 0)); intros; lra.
  - intros z f f'. rewrite (H z f f'), !Rminus_diag_eq by trivial. apply Rabs_pos.
Qed.

(** At each row, k is the smaller of g and h, or the larger, or g, or h. *)
Lemma costs_select s g h k c d : costs s g c -> costs s h d ->
  (forall z, (forall f, k f z = Rmin (g f z) (h f z)) \/ (forall f, k f z = Rmax (g f z) (h f z)) \/
             (forall f, k f z = g f z) \/ (forall f, k f z = h f z)) ->
  costs s k (c + d).
Proof.
  intros Hg Hh H. replace (c + d) with (/ 2 * (c + d) + / 2 * (c + d)) by lra.
  apply (costs_linear s _ _ (fun f z => g f z + h f z) (fun f z => 2 * k f z - g f z - h f z));
    try (intros; lra); [now apply costs_plus |].
  apply (costs_contract s _ _ _ (costs_minus s g h c d Hg Hh)). intros z f f'.
  pose proof (proj1 (abs_le (g f z - h f z - (g f' z - h f' z)) _) (Rle_refl _)).
  destruct (H z) as [E | [E | [E | E]]]; rewrite !E; unfold Rmin, Rmax; repeat destruct Rle_dec;
    lra.
Qed.
End Rules.

(** A part of a family costs no more than the whole. *)
Lemma costs_part {F G T} s (g : G -> T -> R) c (member : F -> G) :
  costs s g c -> inhabited F -> costs s (fun f => g (member f)) c.
Proof.
  intros [[_ Hg] Hc] HF. split; [split; trivial |].
  - intros z. destruct (Hg z) as [M HM]. now exists M.
  - eapply Rle_trans; [| apply Hc]. apply mean_le; trivial. intros signs. apply sup_le; trivial.
    intros f. now below_sup (fun f => 0 + signed_sum signs (g f) s) (member f).
Qed.

Lemma costs_total {F T} (g : F -> T -> R) s : is_family g -> costs s g (total g s).
Proof. split; [trivial | lra]. Qed.

Lemma total_nonneg {F T} (g : F -> T -> R) s : is_family g -> 0 <= total g s.
Proof.
  intros [[f] Hg]. enough (H : forall u, is_bounded u -> u f <= shifted u g s)
    by (apply (H (fun _ => 0)); bounded).
  induction s as [| z s IH]; intros u Hu; [rewrite shifted_nil; now apply le_sup |].
  rewrite shifted_cons. pose proof (IH (fun f => u f + g f z) ltac:(bounded)).
  pose proof (IH (fun f => u f - g f z) ltac:(bounded)). lra.
Qed.

Lemma costs_complexity {F T} (g : F -> T -> R) s c :
  costs s g c -> sample_complexity g s <= c / INR (length s).
Proof.
  intros [_ H]. rewrite complexity_total.
  pose proof (div_nonneg (c - total g s) _ ltac:(lra) (pos_INR (length s))). lra.
Qed.

Theorem talagrand_lemma_proof : talagrand_lemma.
Proof.
  intros F T g Phi L s Hg HL H. rewrite (complexity_total g). unfold Rdiv. rewrite <- Rmult_assoc.
  apply costs_complexity, (costs_lipschitz s L _ g); auto using costs_total.
  intros. eapply Rle_trans; [apply Rle_abs | apply H].
Qed.

(** The signs are independent, so the cross terms of a square vanish. *)
Lemma signed_gram {T} (K : T -> T -> R) s :
  over_signs (length s) (fun signs => gram K (combine signs s) (combine signs s))
  = sum (fun z => K z z) s.
Proof.
  induction s as [| z s IH]; [unfold over_signs, expect, gram; simpl; ring |].
  cbn [length]. rewrite over_signs_step, sum_cons, <- IH. unfold over_signs.
  rewrite <- (Rmult_1_l (expect _ (fun signs => gram _ _ _))), <- mean_affine by trivial.
  apply expect_ext. intros signs. cbn [combine]. generalize (combine signs s). intros u.
  assert (E : forall c, gram K ((c, z) :: u) ((c, z) :: u) = c * c * K z z + gram K u u
    + c * (sum (fun b => fst b * K z (snd b)) u + sum (fun a => fst a * K (snd a) z) u)).
  { intros c. unfold gram. rewrite sum_cons, (sum_ext _ (fun a => c * (fst a * K (snd a) z)
      + fst a * sum (fun b => fst b * K (snd a) (snd b)) u) u) by (intros; simpl; ring).
    rewrite sum_plus, sum_scale. simpl. ring. }
  rewrite !E. lra.
Qed.

(** A bound on every signed sum by a square gives a bound on the complexity by the trace. *)
Lemma costs_by_square {F T} (g : F -> T -> R) (K : T -> T -> R) a b s : inhabited F ->
  (forall f u, sum (fun e => fst e * g f (snd e)) u <= a + b * gram K u u) ->
  costs s g (a + b * sum (fun z => K z z) s).
Proof.
  intros HF H. split; [split; trivial |].
  - intros z. exists (a + b * K z z). intros f. generalize (H f [(1, z)]), (H f [(-1, z)]).
    unfold gram. simpl. lra.
  - rewrite <- signed_gram. apply mean_le_affine; trivial. intros signs. apply sup_le; trivial.
    intros f. rewrite Rplus_0_l. apply H.
Qed.
