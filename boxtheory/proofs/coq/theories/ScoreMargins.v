(** The multi-class margin bound. *)

From BoxTheory Require Export MarginStatements Rademacher.

Lemma largest_spec d l : let top :=
  fold_right Rmax d l in In top (d :: l) /\ forall a, In a l -> a <= top.
Proof.
  induction l as [| b l [Hin Hle]]; simpl in *; [tauto |]. set (top := fold_right Rmax d l) in *.
  unfold Rmax. destruct Rle_dec; (split; [tauto | intros a [<- | Ha%Hle]; lra]).
Qed.

Lemma score_margin_spec {X} C (h : X -> nat -> R) x y : (2 <= C)%nat -> (y < C)%nat ->
  exists r, (r < C)%nat /\ r <> y /\ score_margin C h (x, y) = h x y - h x r /\
            forall l, (l < C)%nat -> l <> y -> h x l <= h x r.
Proof.
  intros HC Hy. unfold score_margin. cbn [fst snd]. rewrite (proj2 (Nat.ltb_lt y C) Hy).
  set (others := filter _ _). assert (Hin : forall l, In l others <-> (l < C)%nat /\ l <> y).
  { intros l. unfold others. rewrite filter_In, in_seq, negb_true_iff, Nat.eqb_neq. lia. }
  set (rivals := map _ _). destruct (largest_spec (hd 0 rivals) rivals) as [Htop Hle].
  assert (H : In (fold_right Rmax (hd 0 rivals) rivals) rivals).
  { destruct Htop as [<- |]; trivial. assert (H : In (1 - y)%nat others) by (apply Hin; lia).
    destruct others; [easy | now left]. }
  apply in_map_iff in H as (r & E & [Hr Hry]%Hin). exists r. rewrite E. repeat split; trivial.
  intros l Hl Hly. now apply Hle, in_map, Hin.
Qed.

(** The highest of the scores of classes 0 .. k. *)
Fixpoint highest (score : nat -> R) (k : nat) : R :=
  match k with O => score O | S i => Rmax (score k) (highest score i) end.

Lemma highest_spec score k : (exists l, (l <= k)%nat /\ highest score k = score l) /\
  forall l, (l <= k)%nat -> score l <= highest score k.
Proof.
  induction k as [| k [(l & Hl & E) H]]; simpl.
  - split; [eauto | intros l ->%Nat.le_0_r; lra].
  - unfold Rmax. destruct Rle_dec;
      (split; [eauto | intros j [Hj%H | ->]%Nat.le_succ_r; lra]).
Qed.

(** A handicap of rho on the own class lets the maximum run over all the classes. *)
Lemma ramp_handicap {X} k rho (h : X -> nat -> R) x y : (1 <= k)%nat -> (y <= k)%nat -> 0 < rho ->
  ramp rho (score_margin (S k) h (x, y))
  = ramp rho (h x y - highest (fun l => h x l - if l =? y then rho else 0) k).
Proof.
  intros Hk Hy Hrho. destruct (score_margin_spec (S k) h x y) as (r & Hr & Hry & -> & Hbest);
    try lia.
  destruct (highest_spec (fun l => h x l - if l =? y then rho else 0) k) as [(l & Hl & E) H].
  specialize (H r ltac:(lia)). rewrite E in *. rewrite (proj2 (Nat.eqb_neq r y) Hry) in H.
  destruct (Nat.eqb_spec l y) as [-> | Hly].
  - assert (Hzero : forall f, rho <= f -> ramp rho f = 0); [| rewrite !Hzero; lra].
    intros f Hf. assert (1 <= f / rho) by (apply le_div; lra).
    unfold ramp, Rmin, Rmax. repeat destruct Rle_dec; lra.
  - specialize (Hbest l ltac:(lia) Hly). f_equal. lra.
Qed.

Section Costs.
Context {F X : Type} (h : F -> X -> nat -> R) (s : list (X * nat)) (c rho : R).

Lemma handicap_costs k : (forall l, (l <= k)%nat -> costs s (fun f z => h f (fst z) l) c) ->
  costs s (fun f z => h f (fst z) (Nat.min (snd z) k)) (INR (S k) * c) /\
  costs s (fun f z => highest (fun l => h f (fst z) l - if l =? snd z then rho else 0) k)
    (INR (S k) * c).
Proof.
  assert (Hshift : forall l, costs s (fun f z => h f (fst z) l) c ->
    costs s (fun f z => h f (fst z) l - if l =? snd z then rho else 0) c).
  { intros l H. apply (costs_contract s _ _ c H). intros. eapply Rle_trans; [| apply Rle_abs]. lra.
    }
  induction k; intros H.
  - rewrite Rmult_1_l. split; [| now apply Hshift, H]. apply (costs_ext s _ _ c (H O (le_n _))).
    intros. now rewrite Nat.min_0_r.
  - destruct IHk as [Hown Hhighest]; [auto |]. specialize (H _ (le_n _)).
    replace (INR (S (S k)) * c) with (c + INR (S k) * c) by (rewrite (S_INR (S k)); ring). split.
    + apply (costs_select s _ _ _ _ _ H Hown). intros z. do 2 right.
      destruct (le_lt_dec (snd z) k); [right | left]; intros; f_equal; lia.
    + apply (costs_select s _ _ _ _ _ (Hshift _ H) Hhighest). auto.
Qed.

Lemma ramp_costs C : (2 <= C)%nat -> 0 < rho -> costs s (class_scores C h) c ->
  costs s (fun f z => ramp rho (score_margin C (h f) z)) (2 * INR C / rho * c).
Proof.
  intros HC Hrho H. destruct C as [| k]; [lia |]. destruct (handicap_costs k) as [Hown Hhighest].
  { intros l Hl%le_n_S. apply (costs_part s _ c (fun f => (f, exist _ l Hl)) H).
    now destruct H as [[[[f _]] _] _]. }
  pose proof (Rinv_0_lt_compat _ Hrho).
  replace (_ * c) with (/ rho * (INR (S k) * c + INR (S k) * c)) by lra.
  apply (costs_lipschitz s _ _ _ _ (costs_minus s _ _ _ _ Hown Hhighest)); [lra |].
  intros [x y] f f'. cbn [fst snd]. destruct (le_lt_dec y k) as [Hy | Hy].
  - rewrite Nat.min_l, !ramp_handicap by (trivial; lia). now apply ramp_lipschitz.
  - unfold score_margin. cbn [snd].
    rewrite (proj2 (Nat.ltb_ge y (S k)) Hy), Rminus_diag_eq by trivial.
    apply Rmult_le_pos; [lra | apply Rabs_pos].
Qed.
End Costs.

(** The margin bound, with any factor from 4C on, and any bound R_m on the complexity. *)
Lemma margin_confidence {F X} C P m delta rho (h : F -> X -> nat -> R) factor R_m :
  score_setting C P m delta -> 0 < rho -> 4 * INR C <= factor ->
  (inhabited F -> is_family (class_scores C h) /\ complexity P m (class_scores C h) <= R_m) ->
  with_confidence P m delta (fun s => forall f, score_error C P (h f) <=
    formula_margin factor (INR m) (ramp_loss C rho (h f) s) R_m rho delta).
Proof.
  intros (HC & HP & Hm & Hdelta) Hrho Hfactor H. eapply confidence_weaken; trivial.
  - apply (error_by_costs P m delta (fun f z => ramp rho (score_margin C (h f) z))
      (fun f z => is_le (score_margin C (h f) z) 0)
      (fun s => 2 * INR C / rho * total (class_scores C h) s) (factor / rho * R_m / 2));
      auto using ramp_range.
    + intros f z Hz%is_le_true. now apply ramp_error.
    + intros [Hh HR]%H. split; [auto using ramp_costs, costs_total |]. apply INR_ge_1 in Hm.
      rewrite complexity_mean, Rmult_comm in HR. apply div_le in HR; [| lra]. rewrite mean_scale.
      assert (H0 : 0 <= expect (samples P m) (total (class_scores C h))).
      { rewrite <- (expect_const _ (samples_distribution P HP m) 0).
        apply samples_mean_le; auto using total_nonneg. }
      pose proof (Rmult_le_compat (4 * INR C) _ _ _ ltac:(pose proof (pos_INR C);
        lra) H0 Hfactor HR).
      pose proof (Rinv_0_lt_compat _ Hrho). unfold Rdiv. nra.
  - intros s _ Hs f. apply (Rle_trans _ _ _ (Hs f)).
    unfold formula_rademacher, formula_margin, ramp_loss. lra.
Qed.

Lemma square_factor C : (2 <= C)%nat -> 4 * INR C <= 2 * INR C ^ 2.
Proof. intros H%le_INR. simpl in H. nra. Qed.

Theorem multiclass_margin_4c_bound_proof : multiclass_margin_4c_bound.
Proof. intros F X C P m delta rho h **. apply margin_confidence; auto using Rle_refl. Qed.

Theorem multiclass_margin_bound_proof : multiclass_margin_bound.
Proof.
  intros F X C P m delta rho h H **. apply margin_confidence; auto using Rle_refl.
  apply square_factor, H.
Qed.
