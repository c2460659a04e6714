(** The Rademacher complexity of box margins, and the bound that follows. *)

From BoxTheory Require Export BoxComplexityStatements Rademacher Margins Multisets.

Section Costs.
Context {F : Type} (HF : inhabited F) (s : list row) (t : R) (Ht : 0 < t).

(** What one face costs when it acts on the rows in A. The best t comes later. *)
Definition face_cost (A : row -> bool) : R := t / 4 + / (4 * t) * sum (fun z => indicator (A z)) s.

Lemma face_costs A (face : F -> R) : (forall f, 0 <= face f <= 1) ->
  costs s (fun f z => (face f - 1 / 2) * indicator (A z)) (face_cost A).
Proof.
  intros H. unfold face_cost. rewrite (sum_ext _ (fun z => indicator (A z) * indicator (A z)))
    by (intros z _; destruct (A z); simpl; ring).
  apply (costs_by_square _ (fun z z' => indicator (A z) * indicator (A z'))); trivial. intros f u.
  set (S := sum (fun e => fst e * indicator (A (snd e))) u).
  replace (sum _ u) with ((face f - 1 / 2) * S)
    by (unfold S; rewrite <- sum_scale; apply sum_ext; intros; ring).
  replace (gram _ u u) with (S * S).
  - apply (Rmult_le_reg_l (4 * t)); [lra |]. field_simplify; [| lra].
    generalize (H f), (pow2_ge_0 (S - t)), (pow2_ge_0 (S + t)). nra.
  - unfold S at 1. rewrite <- sum_scale_right. apply sum_ext. intros. unfold S.
    rewrite <- !sum_scale. apply sum_ext. intros. ring.
Qed.

Lemma distance_costs (A : row -> bool) n : forall (b : F -> box) (x : row ->
  list R), (forall f, is_box n (b f)) ->
  costs s (fun f z => if A z then box_distance Manhattan (x z) (b f)
    else 0) (2 * INR n * face_cost A).
Proof.
  induction n; intros b x Hb.
  { replace (2 * INR 0 * _) with 0 by (simpl; ring). apply costs_fixed; trivial. intros z f f'.
    now rewrite !(fun f => proj1 (length_zero_iff_nil _) (proj1 (Hb f))). }
  set (lo f := fst (hd (0, 0) (b f))). set (hi f := snd (hd (0, 0) (b f))).
  assert (H : forall f, b f = (lo f, hi f) :: tl (b f) /\ is_box n (tl (b f)) /\
                        0 <= lo f /\ lo f <= hi f /\ hi f <= 1).
  { intros f. unfold lo, hi. destruct (Hb f) as [Hn Hall]. destruct (b f) as [| [] rest]; [easy |].
    apply Forall_cons_iff in Hall as [? ?]. injection Hn. now repeat split. }
  assert (Hhinge : forall (face : F -> R) sign, (forall f, 0 <= face f <= 1) -> sign = 1 \/
    sign = -1 ->
    costs s (fun f z => match A z, x z with true, u :: _ => Rmax (sign * (face f - u)) 0 | _, _ =>
      0 end)
      (face_cost A)).
  { intros face sign Hface Hsign. apply (costs_contract s _ _ _ (face_costs A face Hface)).
    intros z f f'. destruct (A z), (x z); simpl; unfold Rmax, Rabs; destruct Rcase_abs;
      repeat destruct Rle_dec; destruct Hsign; subst; lra. }
  replace (2 * INR (S n) * _) with (face_cost A + face_cost A + 2 * INR n * face_cost A)
    by (rewrite S_INR; ring).
  eapply costs_ext.
  - apply costs_plus; [apply costs_plus; [apply (Hhinge lo 1) | apply (Hhinge hi (-1))] |
      apply (IHn (fun f => tl (b f)) (fun z => tl (x z)))]; auto; intros f; destruct (H f)
        as (_ & ? & ?);
      trivial; lra.
  - intros f z. destruct (H f) as (E & _ & ?). rewrite E at 1. unfold box_distance.
    destruct (A z), (x z); simpl; try lra. f_equal. unfold gap, Rmax. repeat destruct Rle_dec; lra.
Qed.

Lemma nearest_shape keep (d : box -> R) h : let f := nearest keep (map_regions d h) in
  f = if existsb keep (map fst h) then Finite (finite_part f) else PlusInfinity.
Proof.
  unfold nearest. induction h as [| a h IH]; simpl in *; trivial.
  destruct (keep (fst a)); simpl; trivial.
  rewrite IH. now destruct existsb.
Qed.

Lemma nearest_costs (keep : row -> nat -> bool) n labels : forall h : F -> list (nat * box),
  (forall f, has_labels n labels (h f)) ->
  costs s (fun f z =>
    finite_part (nearest (keep z) (map_regions (box_distance Manhattan (fst z)) (h f))))
    (sum (fun l => 2 * INR n * face_cost (fun z => keep z l)) labels).
Proof.
  induction labels as [| l labels IH]; intros h Hh.
  { apply costs_fixed; trivial. intros z f f'.
    now rewrite !(fun f => map_eq_nil _ _ (proj1 (Hh f))). }
  set (b f := snd (hd (O, []) (h f))).
  assert (H : forall f, h f = (l, b f) :: tl (h f) /\ is_box n (b f) /\
    has_labels n labels (tl (h f))).
  { intros f. unfold b. destruct (Hh f) as [E Hall]. destruct (h f) as [| [] rest]; [easy |].
    apply Forall_cons_iff in Hall as [? ?]. now injection E as <- <-. }
  apply (costs_select s _ _ _ _ _ (distance_costs (fun z => keep z l) n b fst (fun f =>
    proj1 (proj2 (H f))))
    (IH _ (fun f => proj2 (proj2 (H f))))).
  intros z. set (rest f :=
    nearest (keep z) (map_regions (box_distance Manhattan (fst z)) (tl (h f)))).
  assert (E : forall f, nearest (keep z) (map_regions (box_distance Manhattan (fst z)) (h f))
    = if keep z l then least (box_distance Manhattan (fst z) (b f))
        (if existsb (keep z) labels then Finite (finite_part (rest f)) else PlusInfinity)
      else rest f).
  { intros f. destruct (H f) as (E & _ & <- & _). unfold rest. rewrite <- nearest_shape.
    rewrite E at 1.
    unfold nearest. simpl. now destruct (keep z l). }
  destruct (keep z l); [destruct existsb; [left | do 2 right; left] | do 3 right]; intros f;
    now rewrite E.
Qed.

Lemma margin_shape h z : let d := map_regions (box_distance Manhattan (fst z)) h in
  margin (box_distance Manhattan) h z =
  if existsb (fun l => l =? snd z) (map fst h) then
    if existsb (fun l => negb (l =? snd z)) (map fst h)
    then Finite (finite_part (rival (snd z) d) - finite_part (own (snd z) d)) else PlusInfinity
  else MinusInfinity.
Proof.
  unfold margin, rival, own. cbv zeta. rewrite (nearest_shape (fun l => negb _)) at 1.
  rewrite (nearest_shape (fun l => l =? _)) at 1. now do 2 destruct existsb.
Qed.

Lemma margin_costs_at n labels (h : F ->
  list (nat * box)) : (forall f, has_labels n labels (h f)) ->
  costs s (fun f z => finite_part (margin (box_distance Manhattan) (h f) z))
    (INR (length labels) * (2 * INR n * (t / 2 + INR (length s) / (4 * t)))).
Proof.
  intros Hh. eapply costs_weaken; [eapply costs_contract |].
  - apply costs_minus; [apply (nearest_costs (fun z l => negb (l =? snd z)) n labels h Hh) |
      apply (nearest_costs (fun z l => l =? snd z) n labels h Hh)].
  - intros z f f'. rewrite !margin_shape, !(fun f => proj1 (Hh f)).
    destruct (existsb (fun l => l =? snd z) labels), (existsb (fun l => negb (l =? snd z)) labels);
      try apply Rle_abs; cbn [finite_part]; rewrite Rminus_0_r; apply Rabs_pos.
  - rewrite <- sum_plus, <- sum_const. right. apply sum_ext. intros l _. unfold face_cost.
    rewrite <- (Rmult_1_r (INR (length s))), <- sum_const.
    rewrite (sum_ext (fun _ => 1) (fun z : row =>
      indicator (negb (l =? snd z)) + indicator (l =? snd z))),
      sum_plus by (intros z _; destruct (l =? snd z); simpl; ring).
    unfold row. field. lra.
Qed.
End Costs.

Lemma margin_costs {F} n labels (h : F -> list (nat * box)) s :
  inhabited F -> (1 <= length s)%nat -> (forall f, has_labels n labels (h f)) ->
  costs s (fun f z => finite_part (margin (box_distance Manhattan) (h f) z))
    (formula_boxes_complexity (INR n) (INR (length labels)) (INR (length s)) * INR (length s)).
Proof.
  intros HF Hm%INR_ge_1 Hh. unfold formula_boxes_complexity.
  pose proof (sqrt_lt_R0 (2 * INR (length s)) ltac:(lra)).
  pose proof (sqrt_sqrt (2 * INR (length s)) ltac:(lra)). set (root := sqrt _) in *.
  apply (costs_weaken _ _ _ _ (margin_costs_at HF s (root / 2) ltac:(lra) n labels h Hh)).
  replace (INR (length s)) with (root * root / 2) by lra. right. field. lra.
Qed.

Theorem boxes_complexity_bound_proof : boxes_complexity_bound.
Proof.
  intros F n labels h s HF Hs Hh.
  assert (Hm : (1 <= length s)%nat) by (destruct s; [easy | simpl; lia]).
  apply (Rle_trans _ _ _ (costs_complexity _ _ _ (margin_costs n labels h s HF Hm Hh))).
  apply INR_ge_1 in Hm. right. field. lra.
Qed.

Lemma margin_permutation {T} (d : list R -> T -> R) h h' z :
  Permutation h h' -> margin d h z = margin d h' z.
Proof.
  intros H. enough (E : forall keep, nearest keep (map_regions (d (fst z)) h)
    = nearest keep (map_regions (d (fst z)) h')) by (unfold margin, rival, own; now rewrite !E).
  intros keep. unfold nearest. induction H as [| a h h' _ IH | a b h |]; simpl; try congruence.
  - destruct (keep _); simpl; now rewrite IH.
  - do 2 destruct (keep _); simpl; trivial. destruct (fold_right _ _ _); simpl; f_equal;
      unfold Rmin; repeat destruct Rle_dec; lra.
Qed.

Lemma labels_confidence n labels P m delta rho :
  distribution P -> (1 <= m)%nat -> 0 < delta < 1 -> 0 < rho ->
  with_confidence P m delta (fun s => forall h, has_labels n labels h ->
    probability P (misses (box_distance Manhattan) h 0) <= formula_margin 2 (INR m)
      (sample_mean (fun z => extended_ramp rho (margin (box_distance Manhattan) h z)) s)
      (formula_boxes_complexity (INR n) (INR (length labels)) (INR m)) rho delta).
Proof.
  intros HP Hm Hdelta Hrho. set (c := formula_boxes_complexity _ _ _).
  pose proof (Rinv_0_lt_compat _ Hrho). eapply confidence_weaken; trivial.
  - apply (error_by_costs P m delta
      (fun (h : sig (has_labels n labels)) z =>
         extended_ramp rho (margin (box_distance Manhattan) (proj1_sig h) z))
      (fun h => misses (box_distance Manhattan) (proj1_sig h) 0)
      (fun _ => / rho * (c * INR m)) (/ rho * c)); trivial.
    + intros h z. destruct margin; simpl; auto using ramp_range; lra.
    + intros h z. unfold misses. destruct margin; simpl; try easy. rewrite is_le_true.
      now apply ramp_error.
    + intros HF. split; [| rewrite expect_const by (now apply samples_distribution); lra].
      intros s <-.
      apply (costs_lipschitz s _ _ _ _ (margin_costs n labels _ s HF Hm (@proj2_sig _ _))); [lra |].
      intros z [h [E ?]] [h' [E' ?]]. cbn [proj1_sig]. rewrite !margin_shape, E, E'.
      destruct (existsb (fun l => l =? snd z) labels), (existsb (fun l =>
        negb (l =? snd z)) labels); simpl; try (now apply ramp_lipschitz);
          rewrite (Rminus_0_r 0), Rabs_R0; lra.
  - intros s _ Hs h Hh. apply (Rle_trans _ _ _ (Hs (exist _ h Hh))).
    unfold formula_rademacher, formula_margin. simpl. lra.
Qed.

Theorem rademacher_boxes_bound_proof : rademacher_boxes_bound.
Proof.
  intros n B C P m delta rho HP Hm Hdelta Hrho. unfold formula_rademacher_boxes.
  set (all := bags (seq 0 C) B). replace (choose _ B) with (INR (length all))
    by (unfold all; rewrite bags_length, seq_length; f_equal; ring).
  assert (HJ : forall k, In k all -> 1 <= INR (length all))
    by (intros k Hk; apply INR_ge_1; destruct all; [easy | simpl; lia]).
  eapply confidence_weaken; trivial.
  - eapply (confidence_union P HP eq (fun k => In k all) (fun _ => / INR (length all)) m delta);
      [lra | | now intros i j s _ _ -> |].
    + apply (weights_list all); trivial; [intros k Hk%HJ; apply Rlt_le, Rinv_0_lt_compat; lra |].
      rewrite sum_const. destruct (Req_dec (INR (length all)) 0) as [-> |]; [lra | right;
        now field].
    + intros k Hk%HJ. apply (labels_confidence n k P m _ rho); trivial.
      pose proof (Rinv_0_lt_compat (INR (length all))). pose proof (Rinv_r (INR (length all))).
      split; nra.
  - intros s _ H h [_ Hh] HB.
    destruct (bags_complete (seq 0 C) B (map fst h)) as (k & Hk & Hperm);
      [now rewrite map_length | |].
    { intros l (a & <- & Ha)%in_map_iff. apply in_seq. rewrite Forall_forall in Hh. apply Hh in Ha.
      lia. }
    apply Permutation_sym, Permutation_map_inv in Hperm as (h' & E & Hperm).
    specialize (H k Hk h'). cbv beta in H. rewrite (proj1 (bags_sound _ _ _ Hk)) in H.
    unfold misses, sample_mean.
    erewrite probability_ext, (sum_ext _ _ s) by (intros; now rewrite (margin_permutation _ h h')).
    apply H. split; [easy |]. rewrite <- Hperm. eapply Forall_impl; [| apply Hh]. now intros a [].
Qed.
