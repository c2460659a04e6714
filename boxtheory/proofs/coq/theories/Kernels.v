(** The complexity of kernel machines, and their margin bounds. *)

From BoxTheory Require Export KernelStatements ScoreMargins.

Lemma power_nonneg a p : 0 <= power a p.
Proof. unfold power. destruct is_le; [lra | apply Rlt_le, exp_pos]. Qed.

Lemma power_pos a p : 0 < a -> power a p = Rpower a p.
Proof. intros H. unfold power, is_le. destruct Rle_dec; [lra | trivial]. Qed.

Theorem group_norm_lemma_proof : group_norm_lemma.
Proof.
  intros V dot C p W l Hp Hl. unfold group_norm.
  pose proof (term_le_sum (fun l => power (sqrt (dot (W l) (W l))) p) (seq 0 C) l
    (fun _ => power_nonneg _ _) ltac:(apply in_seq; lia)) as H. cbv beta in H.
  set (a := sqrt _) in *. set (all := sum _ _) in *.
  destruct (Rle_dec a 0); [pose proof (power_nonneg all (1 / p)); lra |].
  rewrite power_pos in H by lra. assert (0 < Rpower a p) by apply exp_pos. rewrite power_pos by lra.
  rewrite <- (Rpower_1 a) at 1 by lra. replace 1 with (p * (1 / p)) at 1 by (field; lra).
  rewrite <- Rpower_mult. apply Rle_Rpower_l; [apply div_nonneg |]; lra.
Qed.

(** The square of tW - u is not negative. *)
Lemma square_bound {V} (dot : V -> V -> R) t W u : is_semidefinite dot ->
  2 * t * sum (fun a => fst a * dot W (snd a)) u <= t ^ 2 * dot W W + gram dot u u.
Proof.
  intros [Hsym H]. specialize (H ((- t, W) :: u)). unfold gram in *. rewrite sum_cons in H.
  rewrite (sum_ext _ (fun a => - t * (fst a * dot W (snd a))
    + fst a * sum (fun b => fst b * dot (snd a) (snd b)) u) u) in H
    by (intros; simpl; rewrite (Hsym W); ring).
  rewrite sum_plus, sum_scale, sum_cons in H. cbn [fst snd] in H. lra.
Qed.

Lemma gram_map {V X} (dot : V -> V -> R) (Phi : X -> V) u :
  let v := map (fun a => (fst a, Phi (snd a))) u in
  gram dot v v = gram (fun x x' => dot (Phi x) (Phi x')) u u.
Proof. unfold gram. rewrite sum_map. apply sum_ext. intros. now rewrite sum_map. Qed.

(** Scores that obey [square_bound], with weights of norm at most Lambda. *)
Lemma kernel_costs {F T} (g : F -> T -> R) K r Lambda s :
  inhabited F -> s <> [] -> 0 < r -> 0 < Lambda -> (forall z, K z z <= r ^ 2) ->
  (forall f t u, 2 * t * sum (fun a => fst a * g f (snd a)) u <= t ^ 2 * Lambda ^ 2 + gram K u u) ->
  costs s g (formula_kernel_complexity (INR (length s)) r Lambda * INR (length s)).
Proof.
  intros HF Hs Hr HLambda HK H. unfold formula_kernel_complexity.
  assert (Hm : 0 < INR (length s)) by (apply lt_0_INR; destruct s; [easy | simpl; lia]).
  pose proof (sqrt_lt_R0 _ Hm). pose proof (sqrt_sqrt _ (Rlt_le _ _ Hm)) as E.
  set (root := sqrt _) in *. set (t := r * root / Lambda).
  assert (Ht : 0 < t) by (apply Rdiv_lt_0_compat; nra). eapply costs_weaken.
  - apply (costs_by_square g K (t * Lambda ^ 2 / 2) (/ (2 * t))); trivial. intros f u.
    apply (Rmult_le_reg_l (2 * t)); [lra |]. apply (Rle_trans _ _ _ (H f t u)). right. field. lra.
  - eapply Rle_trans.
    + apply Rplus_le_compat_l, Rmult_le_compat_l; [apply Rlt_le, Rinv_0_lt_compat; lra |].
      apply sum_le. intros z _. apply HK.
    + rewrite sum_const, <- E. right. unfold t. field. lra.
Qed.

Lemma linear_costs {F V X} C dot (Phi : X -> V) p r Lambda (W : F -> nat -> V) s :
  inhabited F -> (1 <= C)%nat -> s <> [] -> feature_setting dot Phi p r Lambda ->
  (forall f, group_norm dot C p (W f) <= Lambda) ->
  costs s (class_scores C (fun f => linear_scores dot Phi (W f)))
    (formula_kernel_complexity (INR (length s)) r Lambda * INR (length s)).
Proof.
  intros [f0] HC Hs (Hdot & Hp & Hr & HLambda & HK) HW.
  apply (kernel_costs _ (fun z z' => dot (Phi (fst z)) (Phi (fst z')))); trivial.
  { exact (inhabits (f0, exist _ O HC)). }
  intros [f [l Hl]] t u.
  pose proof (square_bound dot t (W f l) (map (fun a => (fst a, Phi (fst (snd a)))) u) Hdot) as H.
  rewrite (gram_map dot (fun z : X * nat => Phi (fst z))), sum_map in H. apply (Rle_trans _ _ _ H).
  apply Rplus_le_compat_r, Rmult_le_compat_l; [apply pow2_ge_0 |].
  pose proof (Rle_trans _ _ _ (group_norm_lemma_proof V dot C p (W f) l Hp Hl) (HW f)).
  destruct (Rle_dec 0 (dot (W f l) (W f l))) as [Hpos |]; [| nra].
  pose proof (sqrt_sqrt _ Hpos). pose proof (sqrt_pos (dot (W f l) (W f l))). nra.
Qed.

Lemma costs_each {F T} (g : F -> T -> R) s c :
  s <> [] -> costs s g (c * INR (length s)) -> sample_complexity g s <= c.
Proof.
  intros Hs H%costs_complexity. apply (Rle_trans _ _ _ H). right. field.
  apply not_0_INR. now destruct s.
Qed.

Theorem kernel_complexity_bound_proof : kernel_complexity_bound.
Proof.
  intros F V X C dot Phi p r Lambda W s **. apply costs_each; trivial.
  now apply (linear_costs C dot Phi p).
Qed.

(** The margin bound for the scorers in a set D, when every sample has a complexity of at most c. *)
Lemma uniform_margin_confidence {G X} (D : G -> Prop) C P m delta rho (h : G -> X -> nat -> R)
    factor c : score_setting C P m delta -> 0 < rho -> 4 * INR C <= factor ->
  (inhabited (sig D) -> forall s, s <> [] -> length s = m ->
     costs s (class_scores C (fun f : sig D => h (proj1_sig f))) (c * INR (length s))) ->
  with_confidence P m delta (fun s => forall f, D f -> score_error C P (h f) <=
    formula_margin factor (INR m) (ramp_loss C rho (h f) s) c rho delta).
Proof.
  intros Hset Hrho Hfactor H. pose proof Hset as (_ & HP & Hm & _).
  eapply confidence_weaken; trivial.
  - apply (margin_confidence C P m delta rho (fun f : sig D => h (proj1_sig f)) factor c); trivial.
    intros HF. assert (Hs : forall s : list (X * nat), length s = m -> s <> [])
      by (intros [| z s] E; [simpl in E; lia | easy]). split.
    + destruct (distribution_inhabited P HP) as [z].
      apply (H HF (repeat z m)); auto using repeat_length.
    + rewrite <- (expect_const _ (samples_distribution P HP m) c). apply samples_mean_le; trivial.
      intros s E. apply costs_each; auto.
  - intros s _ Hs f Hf. apply (Hs (exist _ f Hf)).
Qed.

Lemma kernel_confidence factor :
  (forall C, (2 <= C)%nat -> 4 * INR C <= factor (INR C)) -> kernel_bound_with factor.
Proof.
  intros Hfactor V X C P m delta rho dot Phi p r Lambda Hset Hrho H. pose proof (proj1 Hset).
  apply (uniform_margin_confidence (fun W => group_norm dot C p W <= Lambda)); auto.
  intros HF s Hs <-. apply (linear_costs C dot Phi p); trivial; [lia | now intros []].
Qed.

Theorem kernel_bound_proof : kernel_bound.
Proof. apply kernel_confidence, square_factor. Qed.

Theorem kernel_4c_bound_proof : kernel_4c_bound.
Proof. apply kernel_confidence. intros. lra. Qed.

Theorem dual_form_proof : dual_form.
Proof.
  intros n rows x b. cbv zeta. f_equal. unfold coordinate_product.
  erewrite sum_ext by (intros; symmetry; apply sum_scale_right). rewrite sum_swap.
  apply sum_ext. intros. rewrite <- sum_scale. apply sum_ext. intros. ring.
Qed.

Lemma gram_app {X} (K : X -> X -> R) u t : (forall a b, K a b = K b a) ->
  gram K (u ++ t) (u ++ t) = gram K u u + 2 * gram K t u + gram K t t.
Proof.
  intros Hsym. assert (E : gram K u t = gram K t u).
  { unfold gram. erewrite sum_ext by (intros; symmetry; apply sum_scale). rewrite sum_swap.
    apply sum_ext. intros. rewrite <- sum_scale. apply sum_ext. intros. rewrite Hsym. ring. }
  transitivity (gram K (u ++ t) u + gram K (u ++ t) t); [| unfold gram in *; rewrite !sum_app; lra].
  unfold gram. rewrite <- sum_plus. apply sum_ext. intros. rewrite sum_app. ring.
Qed.

(** [square_bound], for weights that are a combination of points. *)
Lemma machine_square_bound {X} (K : X -> X -> R) c W u : is_semidefinite K ->
  2 * c * sum (fun a => fst a * sum (fun b => fst b * K (snd b) (snd a)) W) u
  <= c ^ 2 * gram K W W + gram K u u.
Proof.
  intros [Hsym H]. set (W' := map (fun b => (- c * fst b, snd b)) W). specialize (H (W' ++ u)).
  assert (Hright : forall t, gram K t W' = - c * gram K t W).
  { intros t. unfold gram, W'. rewrite <- sum_scale. apply sum_ext. intros.
    rewrite sum_map, <- !sum_scale. apply sum_ext. intros. simpl. ring. }
  assert (Hleft : gram K W' W = - c * gram K W W).
  { unfold gram, W'. rewrite sum_map, <- sum_scale. apply sum_ext. intros. simpl. ring. }
  rewrite gram_app, !Hright, Hleft in H by trivial.
  replace (sum _ u) with (gram K u W); [lra |].
  apply sum_ext. intros. f_equal. apply sum_ext. intros. now rewrite Hsym.
Qed.
