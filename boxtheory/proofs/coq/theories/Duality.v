(** Duality for the multi-class SVM. While there is a gap, a step of Frank and Wolfe gains. *)

From BoxTheory Require Export DualityStatements Kernels.

Lemma sum_at (f : nat -> R) y C : (y < C)%nat ->
  sum (fun l => if l =? y then f l else 0) (seq 0 C) = f y.
Proof.
  induction C; [lia |]. intros H. rewrite sum_last. destruct (Nat.eqb_spec C y) as [-> |].
  - rewrite (sum_ext _ (fun _ => 0)), sum_const; [ring |]. intros l Hl%in_seq.
    destruct (Nat.eqb_spec l y); [lia | trivial].
  - rewrite IHC by lia. ring.
Qed.

Fixpoint best (f : nat -> R) (first k : nat) : nat :=
  match k with O => first | S l => if Rle_dec (f l) (f (best f first l)) then best f first l
    else l end.

Lemma best_spec f first k : (best f first k = first \/ best f first k < k)%nat /\
  forall l, (l < k)%nat -> f l <= f (best f first k).
Proof.
  induction k as [| k [Hrange H]]; simpl; [split; [auto | lia] |].
  destruct Rle_dec; (split; [lia | intros l [Hl%H | ->]%le_S_n%Nat.lt_eq_cases; lra]).
Qed.

Section Duality.
Context {V : Type} (dot : V -> V -> R) (m C : nat) (c : R) (Phi : nat -> V) (y : nat -> nat).
Hypotheses (Hdot : is_semidefinite dot) (Hc : 0 <= c).
Hypothesis Hy : forall i, (i < m)%nat -> (y i < C)%nat.

Let score := row_score dot Phi.
Let weights := dual_weights m Phi.
Let feasible := dual_feasible m C c y.
Let dual := dual_value dot m C Phi y.
Let cross (alpha : nat -> nat -> R) W :=
  sum (fun i => sum (fun l => alpha i l * score (W l) i) (seq 0 C)) (seq 0 m).

Lemma weak_duality W xi alpha : primal_feasible dot m C Phi y W xi -> feasible alpha ->
  dual alpha <= primal_value dot m C c W xi.
Proof.
  intros Hprimal Hdual.
  assert (2 * cross alpha W <= squared_norm dot C W + squared_norm dot C (weights alpha))
    as Hsquare.
  { unfold cross, squared_norm. rewrite sum_swap, <- sum_scale, <- sum_plus. apply sum_le.
    intros l _. generalize (machine_square_bound dot 1 (W l) (weights alpha l) Hdot).
    unfold weights at 1, dual_weights at 1, score, row_score. rewrite sum_map. simpl. lra. }
  assert (sum (fun i => alpha i (y i) + - c * xi i) (seq 0 m) <= cross alpha W) as Hslack.
  { apply sum_le. intros i [_ Hi]%in_seq. destruct (Hprimal i Hi) as [Hxi Hlead].
    destruct (Hdual i Hi) as (Hzero & Hown & Hrivals). fold score in Hlead.
    apply Rle_trans with (sum (fun l => alpha i l * (score (W (y i)) i - 1 + xi i)
      + if l =? y i then alpha i l * (1 - xi i) else 0) (seq 0 C)).
    - rewrite sum_plus, sum_scale_right, Hzero, sum_at by auto. nra.
    - apply sum_le. intros l [_ Hl]%in_seq. destruct (Nat.eqb_spec l (y i)) as [-> | Hly]; [lra |].
      generalize (Hlead l Hl Hly), (Hrivals l Hl Hly). nra. }
  rewrite sum_plus, sum_scale in Hslack. unfold dual, dual_value, primal_value. fold weights. lra.
Qed.

Lemma feasible_range alpha i l : feasible alpha -> (i < m)%nat -> (l < C)%nat ->
  - c <= alpha i l <= c.
Proof.
  intros H Hi Hl. destruct (H i Hi) as (Hzero & Hown & Hrivals).
  assert (Hle : sum (alpha i) (seq 0 C) <= sum (fun k => (if k =? y i then alpha i k else 0)
    + if k =? l then (if l =? y i then 0 else alpha i l) else 0) (seq 0 C)).
  { apply sum_le. intros k [_ Hk]%in_seq. specialize (Hrivals k Hk).
    destruct (Nat.eqb_spec k (y i)), (Nat.eqb_spec k l), (Nat.eqb_spec l (y i)); try congruence;
      subst; try lra; intuition lra. }
  rewrite Hzero, sum_plus, !sum_at in Hle by auto.
  destruct (Nat.eqb_spec l (y i)) as [-> | Hly%Hrivals]; trivial; lra.
Qed.

(** The inner product of the weights that two sets of dual variables give. *)
Let inner (a b : nat -> nat -> R) := sum (fun l => sum (fun i => sum (fun j =>
  a i l * b j l * dot (Phi j) (Phi i)) (seq 0 m)) (seq 0 m)) (seq 0 C).

Lemma cross_inner a b : cross a (weights b) = inner a b.
Proof.
  unfold cross, inner, score, row_score, weights, dual_weights. rewrite sum_swap.
  do 2 (apply sum_ext; intros). rewrite sum_map, <- sum_scale. apply sum_ext. intros. simpl. ring.
Qed.

Lemma norm_inner a : squared_norm dot C (weights a) = inner a a.
Proof.
  apply sum_ext. intros. unfold gram, weights, dual_weights. rewrite sum_map. apply sum_ext. intros.
  rewrite sum_map, <- sum_scale. apply sum_ext. intros. simpl. rewrite (proj1 Hdot). ring.
Qed.

Lemma inner_symmetric a b : inner a b = inner b a.
Proof.
  apply sum_ext. intros. rewrite sum_swap. do 2 (apply sum_ext; intros). rewrite (proj1 Hdot). ring.
Qed.

Lemma inner_linear s t a b d :
  inner (fun i l => s * a i l + t * b i l) d = s * inner a d + t * inner b d.
Proof. unfold inner. do 3 (rewrite <- !sum_scale, <- sum_plus; apply sum_ext; intros). ring. Qed.

Lemma inner_bounded : exists K, forall a b, feasible a -> feasible b -> - K <= inner a b <= K.
Proof.
  assert (Hsum : forall (f g : nat -> R) k, (forall i, (i < k)%nat -> - g i <= f i <= g i) ->
    - sum g (seq 0 k) <= sum f (seq 0 k) <= sum g (seq 0 k)).
  { induction k; intros H; [simpl; lra |]. rewrite !sum_last.
    generalize (H k (le_n _)), (IHk ltac:(auto)). lra. }
  exists (sum (fun _ => sum (fun i => sum (fun j => c * c * Rabs (dot (Phi j) (Phi i))) (seq 0 m))
    (seq 0 m)) (seq 0 C)).
  intros a b Ha Hb. do 3 (apply Hsum; intros). apply abs_le. rewrite !Rabs_mult.
  apply Rmult_le_compat_r; [apply Rabs_pos |].
  apply Rmult_le_compat; try apply Rabs_pos; now apply abs_le, feasible_range.
Qed.

(** The least slacks for the weights of alpha, and the corner towards which the dual rises most. *)
Lemma steepest_corner alpha : exists xi corner,
  primal_feasible dot m C Phi y (weights alpha) xi /\ feasible corner /\
  sum (fun i => corner i (y i)) (seq 0 m) - inner corner alpha = c * sum xi (seq 0 m).
Proof.
  set (shortfall i l :=
    (if l =? y i then 0 else 1) + score (weights alpha l) i - score (weights alpha (y i)) i).
  set (worst i := best (shortfall i) (y i) C).
  assert (Hworst : forall i, (i < m)%nat -> (worst i < C)%nat).
  { intros i Hi%Hy. pose proof (proj1 (best_spec (shortfall i) (y i) C)). unfold worst. lia. }
  set (corner i l := (if l =? y i then c else 0) + -1 * if l =? worst i then c else 0).
  exists (fun i => shortfall i (worst i)), corner. split; [| split].
  - intros i Hi. pose proof (proj2 (best_spec (shortfall i) (y i) C)) as H. fold (worst i) in H.
    split.
    + eapply Rle_trans; [| apply (H (y i)); auto]. unfold shortfall. rewrite Nat.eqb_refl. lra.
    + intros l Hl%H Hly%Nat.eqb_neq. unfold shortfall at 1 in Hl. rewrite Hly in Hl. fold score.
      lra.
  - intros i Hi. unfold corner. rewrite sum_plus, sum_scale, !sum_at, Nat.eqb_refl by auto.
    repeat split; [ring | destruct (_ =? _); lra |]. intros l _ ->%Nat.eqb_neq.
    destruct (_ =? _); lra.
  - rewrite <- cross_inner, <- sum_scale. enough (sum (fun i => corner i (y i)) (seq 0 m)
      = sum (fun i => c * shortfall i (worst i)) (seq 0 m) + cross corner (weights alpha)) by lra.
    unfold cross. rewrite <- sum_plus. apply sum_ext. intros i [_ Hi]%in_seq.
    rewrite (sum_ext _ (fun l => (if l =? y i then c * score (weights alpha l) i else 0)
      + if l =? worst i then - c * score (weights alpha l) i else 0)), sum_plus, !sum_at; auto.
    + unfold corner, shortfall. rewrite Nat.eqb_refl, Nat.eqb_sym. destruct (_ =? _); ring.
    + intros l _. unfold corner. destruct (l =? y i), (l =? worst i); ring.
Qed.

Lemma gap_closes epsilon : 0 < epsilon -> exists W xi alpha,
  (primal_feasible dot m C Phi y W xi /\ feasible alpha) /\
  primal_value dot m C c W xi - dual alpha < epsilon.
Proof.
  intros Hepsilon. apply NNPP. intros Hgap. destruct inner_bounded as [K HK].
  assert (Hzero : feasible (fun _ _ => 0)) by (intros i _; rewrite sum_const; repeat split; intros;
    lra).
  assert (0 <= K) by (generalize (HK _ _ Hzero Hzero); lra).
  set (t := epsilon / (epsilon + 4 * K)).
  assert (Ht : 0 < t <= 1) by (split; [apply Rdiv_lt_0_compat | apply div_le]; lra).
  assert (Hsmall : t * (epsilon + 4 * K) = epsilon) by (unfold t; field; lra).
  assert (Hgain : forall k, exists alpha, feasible alpha /\
    dual (fun _ _ => 0) + INR k * (t * epsilon / 2) <= dual alpha).
  { induction k as [| k (a & Ha & Hk)]; [exists (fun _ _ => 0); simpl; split; [trivial | lra] |].
    destruct (steepest_corner a) as (xi & b & Hxi & Hb & Hslope).
    assert (Hwide : epsilon <= primal_value dot m C c (weights a) xi - dual a)
      by (apply Rnot_lt_le; intros Hlt; apply Hgap; now exists (weights a), xi, a).
    exists (fun i l => (1 - t) * a i l + t * b i l). split.
    - intros i Hi. destruct (Ha i Hi) as (Ea & Ha' & Hra), (Hb i Hi) as (Eb & Hb' & Hrb).
      rewrite sum_plus, !sum_scale, Ea, Eb. repeat split; [ring | nra |]. intros l Hl Hly.
      generalize (Hra l Hl Hly), (Hrb l Hl Hly). nra.
    - assert (Hstep : dual (fun i l => (1 - t) * a i l + t * b i l)
        = dual a + t * (primal_value dot m C c (weights a) xi - dual a)
          - t * t / 2 * (inner a a - 2 * inner b a + inner b b)).
      { unfold dual, dual_value, primal_value. fold weights.
        rewrite !norm_inner, inner_linear, !(inner_symmetric _ (fun i l => _ + _)), !inner_linear,
          (inner_symmetric a b), sum_plus, !sum_scale, <- Hslope. field. }
      assert (t * (inner a a - 2 * inner b a + inner b b) <= epsilon)
        by (generalize (HK a a Ha Ha), (HK b a Hb Ha), (HK b b Hb Hb); nra).
      rewrite Hstep, S_INR. nra. }
  destruct (steepest_corner (fun _ _ => 0)) as (xi & _ & Hxi & _).
  set (room := primal_value dot m C c (weights (fun _ _ => 0)) xi - dual (fun _ _ => 0)).
  destruct (Hgain (S (floor (room / (t * epsilon / 2))))) as (alpha & Halpha & Hhigh).
  apply (weak_duality _ _ _ Hxi) in Halpha, Hzero. rewrite S_INR in Hhigh.
  destruct (floor_spec (room / (t * epsilon / 2))) as [_ Hsteps];
    [apply div_nonneg; unfold room; nra |].
  apply (Rlt_not_le _ _ Hsteps), le_div; unfold room in *; nra.
Qed.
End Duality.

Theorem svm_duality_proof : svm_duality.
Proof.
  intros V dot m C c Phi y Hdot Hc Hy. cbv zeta. split; [| now apply gap_closes].
  intros W xi alpha [Hprimal Hdual].
  enough (dual_value dot m C Phi y alpha <= primal_value dot m C c W xi) by lra.
  now apply weak_duality.
Qed.
