(** The shipped kernels are semidefinite, and a certificate may choose among them. *)

From BoxTheory Require Export KernelChoiceStatements Kernels.

Section Semidefinite.
Context {X : Type}.
Implicit Types K : X -> X -> R.

Definition nonnegative K : Prop := forall u, 0 <= gram K u u.

Lemma gram_ext K K' u : (forall a b, K a b = K' a b) -> gram K u u = gram K' u u.
Proof. intros H. apply sum_ext. intros. f_equal. apply sum_ext. intros. now rewrite H. Qed.

Lemma nonnegative_ext K K' : nonnegative K' -> (forall a b, K a b = K' a b) -> nonnegative K.
Proof. intros H E u. now rewrite (gram_ext K K' u E). Qed.

Lemma nonnegative_const c : 0 <= c -> nonnegative (fun _ _ => c).
Proof. intros H u. unfold gram. rewrite !sum_scale_right. generalize (sum fst u). intros. nra. Qed.

Lemma gram_linear c K K' u :
  gram (fun a b => K a b + c * K' a b) u u = gram K u u + c * gram K' u u.
Proof.
  unfold gram. rewrite <- sum_scale, <- sum_plus. apply sum_ext. intros a _.
  rewrite (sum_ext _ (fun b => fst b * K (snd a) (snd b) + c * (fst b * K' (snd a) (snd b)))),
    sum_plus, sum_scale by (intros; ring). ring.
Qed.

Lemma nonnegative_plus c K K' :
  0 <= c -> nonnegative K -> nonnegative K' -> nonnegative (fun a b => K a b + c * K' a b).
Proof. intros Hc H H' u. rewrite gram_linear. generalize (H u), (H' u). nra. Qed.

Lemma nonnegative_scaled (f : X -> R) K :
  nonnegative K -> nonnegative (fun a b => f a * f b * K a b).
Proof.
  intros H u. apply (Rle_trans _ _ _ (H (map (fun a => (fst a * f (snd a), snd a)) u))). right.
  unfold gram. rewrite sum_map. apply sum_ext. intros. rewrite sum_map, <- !sum_scale.
  apply sum_ext. intros. simpl. ring.
Qed.

Variables (z : X -> nat -> R) (n : nat).
Let inner a b := coordinate_product n (z a) (z b).

Lemma nonnegative_times K : nonnegative K -> nonnegative (fun a b => inner a b * K a b).
Proof.
  intros H. unfold inner, coordinate_product. induction (seq 0 n) as [| i l IH].
  - apply (nonnegative_ext _ _ (nonnegative_const 0 (Rle_refl _))). intros. simpl. ring.
  - apply (nonnegative_ext _ _ (nonnegative_plus 1 _ _ Rle_0_1 IH
      (nonnegative_scaled (fun a => z a i) K H))). intros. simpl. ring.
Qed.

Lemma nonnegative_power c d : 0 <= c -> nonnegative (fun a b => (c + inner a b) ^ d).
Proof.
  intros Hc. induction d as [| d IH]; [apply (nonnegative_const 1); lra |].
  apply (nonnegative_ext _ _ (nonnegative_plus c _ _ Hc (nonnegative_times _ IH) IH)).
  intros. simpl. ring.
Qed.

Lemma constant_converges c : Un_cv (fun _ => c) c.
Proof. intros e He. exists O. intros. now rewrite R_dist_eq. Qed.

Lemma sum_converges {T} (c : T -> R) (f : nat -> T -> R) g l :
  (forall a, Un_cv (fun j => f j a) (g a)) ->
  Un_cv (fun j => sum (fun a => c a * f j a) l) (sum (fun a => c a * g a) l).
Proof. intros H. induction l; simpl; auto using CV_plus, CV_mult, constant_converges. Qed.

(** The exponential is the limit of its series, whose terms are semidefinite. *)
Lemma nonnegative_exp : nonnegative (fun a b => exp (inner a b)).
Proof.
  assert (H : forall j, nonnegative (fun a b => E1 (inner a b) j)).
  { induction j as [| j IH].
    - apply (nonnegative_ext _ _ (nonnegative_const 1 Rle_0_1)). intros. unfold E1. simpl. lra.
    - apply (nonnegative_ext _ _ (nonnegative_plus (/ INR (fact (S j))) _ _
        (Rlt_le _ _ (Rinv_0_lt_compat _ (INR_fact_lt_0 _))) IH
        (nonnegative_power 0 (S j) (Rle_refl _)))). intros. now rewrite Rplus_0_l. }
  intros u. apply (Rle_cv_lim (fun j => H j u) (constant_converges 0)).
  apply (sum_converges fst). intros a. apply (sum_converges fst). intros b. apply E1_cvg.
Qed.

Lemma nonnegative_gaussian :
  nonnegative (fun a b => exp (- half_square n (z a) (z b))).
Proof.
  apply (nonnegative_ext _ _ (nonnegative_scaled (fun a =>
    exp (- inner a a / 2)) _ nonnegative_exp)).
  intros a b. rewrite <- !exp_plus. f_equal. unfold half_square, inner, coordinate_product.
  induction (seq 0 n); rewrite ?sum_cons; [simpl |]; lra.
Qed.
End Semidefinite.

Theorem kernels_are_semidefinite_proof : kernels_are_semidefinite.
Proof.
  intros n [kind width]. unfold kernel_value. cbn [fst snd].
  set (z := centred width). split.
  - intros a b. unfold half_square.
    destruct kind; [f_equal | do 2 f_equal | do 3 f_equal]; apply sum_ext; intros; ring.
  - destruct kind as [| d |].
    + apply (nonnegative_ext _ _ (nonnegative_power z n 1 1 Rle_0_1)). intros. now rewrite pow_1.
    + apply (nonnegative_power z n 1 d Rle_0_1).
    + apply (nonnegative_gaussian z).
Qed.

Lemma kernel_shares : sums_to_at_most eq is_kernel kernel_share 1.
Proof.
  assert (Hkinds : sums_to_at_most eq (fun k => k <> Polynomial 0)
    (fun k => match k with Polynomial d => w d | _ => 1 end / 3) 1).
  { set (part i k := match k with Linear => 0 | Polynomial _ => 1 | Gaussian => 2 end%nat = i).
    eapply (weights_weaken eq _ _ _ _ 1 (sum (fun _ => / 3 * 1) [0; 1; 2]%nat));
      [| intros k Hk; split; [exact Hk | reflexivity] | simpl; lra].
    apply (weights_parts eq part); [intros k _; eexists; split; [| reflexivity]; destruct k; simpl;
      auto |].
    intros i Hi. destruct (Nat.eq_dec i 1) as [-> | Hne].
    - apply (weights_inject eq eq (fun k => match k with Polynomial d => d | _ => O end) _ _ _ _ _
        (weights_scale _ _ _ _ (/ 3) ltac:(lra) w_weights)).
      + intros [| [| d] |] [? ?]; try easy. split; [lia | lra].
      + intros [] [] [_ ?] [_ ?]; try easy. congruence.
    - unfold part. apply weights_single; [lra | intros [] [_ ?] | intros [] [] [_ ?] [_ ?]];
        try congruence; lra. }
  apply (weights_pair_eq _ _ _ _ Hkinds (fun _ _ => weights_pair_eq _ _ _ _ w_weights (fun _ _ =>
    w_weights))).
Qed.

Lemma kernel_share_range k i : is_kernel k -> (1 <= i)%nat -> 0 < kernel_share k * w i <= 1.
Proof.
  assert (Hw : forall j, (1 <= j)%nat -> 0 < w j <= 1).
  { intros j Hj. split; [now apply w_pos |]. apply INR_ge_1 in Hj. apply div_le; nra. }
  assert (Hmult : forall a b, 0 < a <= 1 -> 0 < b <= 1 -> 0 < a * b <= 1) by (intros; nra).
  intros (Hk & Hp & Hq) Hi. unfold kernel_share. do 2 (apply Hmult; auto).
  destruct (fst k) as [| [| d] |]; try easy; [| pose proof (Hw (S d) ltac:(lia)) |]; lra.
Qed.

Lemma score_error_scaled {X} C P (K : X -> X -> R) W norm : (2 <= C)%nat -> 0 < norm ->
  score_error C P (machine_scores K W 1) = score_error C P (machine_scores K W norm).
Proof.
  intros HC Hnorm%Rinv_0_lt_compat. apply probability_ext. intros [x y].
  destruct (le_lt_dec C y) as [Hy | Hy].
  { unfold score_margin. cbn [snd]. now rewrite (proj2 (Nat.ltb_ge y C) Hy). }
  destruct (score_margin_spec C (machine_scores K W 1) x y HC Hy) as (a & Ha & Hay & -> & H).
  destruct (score_margin_spec C (machine_scores K W norm) x y HC Hy) as (b & Hb & Hby & -> & H').
  apply eq_true_iff_eq. rewrite !is_le_true. generalize (H b Hb Hby), (H' a Ha Hay).
  unfold machine_scores, Rdiv. rewrite Rinv_1. split; nra.
Qed.

Theorem kernel_certificate_proof : kernel_certificate.
Proof.
  intros X point n C P m delta r rho K (HC & HP & Hm & Hdelta) Hrho Hr.
  assert (HK : forall k, is_semidefinite (K k)).
  { intros k. destruct (kernels_are_semidefinite_proof n k) as [Hsym H].
    split; [intros; apply Hsym | intros u; unfold K; now rewrite <- gram_map]. }
  set (D k (a : (nat -> list (R * X)) * R) :=
    0 < snd a /\ sum (fun l => gram (K k) (fst a l) (fst a l)) (seq 0 C) <= snd a ^ 2).
  eapply confidence_weaken; trivial.
  - eapply (confidence_union P HP eq _ _ m delta _ (Rlt_le _ _ (proj1 Hdelta))
      (weights_pair_eq _ _ _ _ kernel_shares (fun _ _ => w_weights))); [now intros i j s _ _ -> |].
    intros j [Hk Hi]. pose proof (kernel_share_range _ _ Hk Hi).
    destruct (Hr _ Hk) as [Hpos Hradius].
    apply (uniform_margin_confidence (D (fst j)) C P m _ (rho (fst j) (snd j))
      (fun a => machine_scores (K (fst j)) (fst a) (snd a)) (4 * INR C)
      (formula_kernel_complexity (INR m) (r (fst j)) 1)); trivial;
      [repeat split; try apply HP; trivial; nra | lra |].
    intros [f0] s Hs <-.
    apply (kernel_costs _ (fun z z' => K (fst j) (fst z) (fst z'))); auto with real.
    { exact (inhabits (f0, exist (fun l => l < C)%nat 1%nat HC)). }
    intros [[[W norm] [Hnorm HW]] [l Hl]] t u. unfold class_scores, machine_scores.
    cbn [fst snd proj1_sig] in *.
    pose proof (machine_square_bound _ (t / norm) (W l) (map (fun a => (fst a, fst (snd a))) u)
      (HK (fst j))) as Hsquare.
    rewrite (gram_map _ (@fst X nat)), sum_map in Hsquare. cbn [fst snd] in Hsquare.
    eapply Rle_trans; [| eapply Rle_trans; [apply Hsquare | apply Rplus_le_compat_r]].
    + right. rewrite <- !sum_scale. apply sum_ext. intros. field. lra.
    + replace (t ^ 2 * 1 ^ 2) with ((t / norm) ^ 2 * norm ^ 2) by (field; lra).
      apply Rmult_le_compat_l; [apply pow2_ge_0 |]. eapply Rle_trans; [| apply HW].
      apply (term_le_sum (fun l => gram _ (W l) (W l))); [intros; apply HK | apply in_seq; lia].
  - intros s _ H k i W norm Hk Hi Hnorm HW. rewrite (score_error_scaled C P _ W norm) by trivial.
    now apply (H (k, i) (conj Hk Hi) (W, norm)).
Qed.
