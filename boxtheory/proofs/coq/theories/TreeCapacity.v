(** The labellings that trees can give, and the two bounds for two-class trees. *)

From BoxTheory Require Export TreeCapacityStatements Sauer Trees.

Section Covers.
Context {T : Type} (point : T -> list R).

(** On these points, each member of the family agrees with one of at most c functions. *)
Definition covered (family : (list R -> nat) -> Prop) (points : list T) (c : R) : Prop :=
  exists all, INR (length all) <= c /\ forall t, family t ->
    exists t', In t' all /\ forall z, In z points -> t (point z) = t' (point z).

Lemma covered_union {J} (part : J -> (list R -> nat) -> Prop) c points keys :
  (forall j, In j keys -> covered (part j) points (c j)) ->
  covered (fun t => exists j, In j keys /\ part j t) points (sum c keys).
Proof.
  induction keys as [| j keys IH]; intros H; [exists []; split; [simpl; lra | now intros t []] |].
  destruct (H j) as (some & Hsome & Hj); [now left |].
  destruct IH as (rest & Hrest & Hkeys); [auto with datatypes |]. exists (some ++ rest).
  rewrite app_length, plus_INR, sum_cons. split; [lra |].
  intros t (i & [<- | Hi] & Ht); [destruct (Hj t Ht) as (t' & ? & ?) | destruct (Hkeys t)
    as (t' & ? & ?)];
    eauto using in_or_app.
Qed.

Lemma covered_weaken (family larger : (list R -> nat) -> Prop) points c c' :
  covered larger points c' -> (forall t, family t -> larger t) -> c' <= c ->
    covered family points c.
Proof. intros (all & Hall & H) Hsub Hc. exists all. split; [lra | auto]. Qed.

Lemma same_count (A B : T -> bool) points : (forall z, A z = true -> B z = true) ->
  count A points = count B points -> forall z, In z points -> A z = B z.
Proof.
  intros H. induction points as [| a points IH]; [easy |]. rewrite !count_cons.
  pose proof (count_le A B points H). specialize (H a).
  intros E z [<- | Hz]; [| apply IH; trivial]; destruct (A a), (B a); lia.
Qed.

Lemma count_negation (A : T -> bool) points :
  count (fun z => negb (A z)) points = (length points - count A points)%nat.
Proof.
  induction points as [| a points IH]; trivial. pose proof (count_length A points).
  rewrite !count_cons, IH. destruct (A a); cbn [negb length]; lia.
Qed.

(** The ways to share d points among s + 1 leaves. *)
Definition sharings (d s : nat) : R := choose (INR d + INR s) s.

Lemma sharings_pos d s : 0 < sharings d s.
Proof. unfold sharings. rewrite <- plus_INR. apply choose_pos. lia. Qed.

Lemma sharings_step d s : sharings (S d) (S s) = sharings (S d) s + sharings d (S s).
Proof.
  unfold sharings. replace (INR (S d) + INR (S s)) with (INR (S d) + INR s + 1) by (rewrite !S_INR;
    ring).
  rewrite pascal. do 2 f_equal. rewrite !S_INR. ring.
Qed.

Lemma sharings_none s : sharings 0 s = 1.
Proof.
  unfold sharings. rewrite Rplus_0_l. induction s; trivial.
  rewrite S_INR, pascal, IHs, choose_above by lia. ring.
Qed.

Lemma sharings_split b d : forall a,
  sum (fun j => sharings j a * sharings (d - j) b) (seq 0 (S d)) = sharings d (S (a + b)).
Proof.
  induction d as [| d IH]; intros a; [cbn [seq sum fold_right Nat.sub]; rewrite !sharings_none;
    ring |].
  induction a as [| a IHa]; rewrite sum_first, sharings_none, sharings_step; cbn [Nat.sub Nat.add].
  - rewrite <- (IH O : _ = sharings d (S b)). f_equal. ring.
  - rewrite <- IHa, <- (IH (S a) : _ = sharings d (S (S (a + b)))), (sum_first _ (S d)),
    sharings_none, Rplus_assoc, <- sum_plus.
    f_equal. apply sum_ext. intros j _. rewrite sharings_step. cbn [Nat.sub]. ring.
Qed.

(** Given the shape, features and labels, the number of points in each leaf fixes the labelling. *)
Lemma shape_covered k : forall points,
  covered (grown_from k) points (sharings (length points) (splits k)).
Proof.
  induction k as [class | i ? l IHl r IHr]; intros points.
  { exists [fun _ => class]. split; [simpl; apply Rle_refl |]. intros t Ht.
    exists (fun _ => class). simpl. auto. }
  cbn [splits]. rewrite <- sharings_split. set (below u z := is_le (nth i (point z) 0) u).
  set (part j t := exists u low high, count (below u) points = j /\ grown_from l low /\
    grown_from r high /\
    forall x : list R, t x = if is_le (nth i x 0) u then low x else high x).
  eapply covered_weaken; [apply (covered_union part) | | apply Rle_refl].
  2: { intros t (u & low & high & H). exists (count (below u) points).
  split; [| now exists u, low, high].
       apply in_seq. pose proof (count_length (below u) points). lia. }
  intros j _. destruct (classic (exists u, count (below u) points = j)) as [[u <-] | Hnone].
  2: { exists []. split; [apply Rlt_le, Rmult_lt_0_compat; apply sharings_pos |].
       intros t (u & _ & _ & Hu & _). destruct Hnone. eauto. }
  destruct (IHl (filter (below u) points)) as (lows & Hlows & Hl).
  destruct (IHr (filter (fun z => negb (below u z)) points)) as (highs & Hhighs & Hr).
  exists (map (fun a x => if is_le (nth i x 0) u then fst a x else snd a x) (list_prod lows highs)).
  split.
  - rewrite map_length, prod_length, mult_INR, <- count_negation.
    apply Rmult_le_compat; trivial; apply pos_INR.
  - intros t (u' & low & high & E & (low' & Hlow & El)%Hl & (high' & Hhigh & Er)%Hr & Ht).
    eexists. split; [apply in_map, (in_prod _ _ _ _ Hlow Hhigh) |]. intros z Hz. rewrite Ht.
    fold (below u' z) (below u z). replace (below u' z) with (below u z).
    + destruct (below u z) eqn:Hside; [apply El | apply Er]; apply filter_In; now rewrite Hside.
    + destruct (Rle_dec u u'); [| symmetry]; apply (same_count _ _ points); auto; intros a;
        unfold below; rewrite !is_le_true; lra.
Qed.

(** The trees of s splits hold at most half of the weight of all trees, each the same part. *)
Lemma shapes_are_few n s : (1 <= n)%nat -> exists all, INR (length all) <= 2 * (8 * INR n) ^ s /\
  forall k, is_tree n 2 1 k -> splits k = s -> In k all.
Proof.
  intros Hn%INR_ge_1. destruct s as [| s].
  { exists [Leaf 0; Leaf 1]. split; [simpl; lra |]. intros [[| [| class]] |]; simpl; auto; lia. }
  assert (dec : forall a b : tree, {a = b} + {a <> b}) by repeat decide equality.
  set (all := nodup dec (filter (fun k => holds (is_tree n 2 1 k /\
    splits k = S s)) (trees n 2 1 (S (S s))))).
  assert (Hin : forall k, In k all <-> is_tree n 2 1 k /\ splits k = S s).
  { intros k. unfold all. rewrite nodup_In, filter_In.
    destruct (holds_spec (is_tree n 2 1 k /\ splits k = S s)) as [[? ?] |]; [| easy].
    split; [easy |]. split; trivial. apply in_trees; trivial; simpl; try lra; lia. }
  exists all. split; [| intros; now apply Hin].
  assert (H : sum (chance n 2 1) (Leaf 0 :: Leaf 1 :: all) <= 1).
  { apply chance_weights; trivial; try (simpl; lra).
    - apply distinct_NoDup.
      repeat constructor; [now intros [| H%Hin] | now intros H%Hin | apply NoDup_nodup].
    - repeat constructor. apply Forall_forall. now intros k H%Hin. }
  pose proof (pow_lt (8 * INR n) (S s) ltac:(lra)) as Hpos.
  assert (Hchance : forall k, chance n 2 1 k = / (4 * (8 * INR n) ^ splits k)).
  { induction k as [| i c l IHl r IHr]; [simpl; field |]. cbn [chance splits pow].
    rewrite IHl, IHr, pow_add. simpl. field. repeat split; try apply pow_nonzero; lra. }
  rewrite !sum_cons, (sum_ext _ (fun _ => / (4 * (8 * INR n) ^ S s))), sum_const, !Hchance in H
    by (intros k [_ <-]%Hin; apply Hchance).
  change ((8 * INR n) ^ splits (Leaf _)) with 1 in H.
  replace (2 * _) with (/ 2 * (4 * (8 * INR n) ^ S s)) by lra. apply div_le; lra.
Qed.

Lemma tree_patterns n s (read : T -> nat -> bool) points : (1 <= n)%nat ->
  has_patterns (fun f => exists t, threshold_tree n s t /\
    forall z, f z = read z (t (point z))) points
    (formula_labellings n s (length points)).
Proof.
  intros (shapes & Hfew & Hshapes)%(shapes_are_few n s).
  destruct (covered_union (fun k t => splits k = s /\ grown_from k t)
    (fun _ => sharings (length points) s) points shapes) as (all & Hall & H).
  { intros k _. destruct (Nat.eq_dec (splits k) s) as [<- |].
    - now apply (covered_weaken _ _ _ _ _ (shape_covered k points)); [| lra].
    - exists []. split; [apply Rlt_le, sharings_pos | easy]. }
  exists (map (fun t => map (fun z => read z (t (point z))) points) all). split.
  - rewrite map_length. apply (Rle_trans _ _ _ Hall). rewrite sum_const.
    apply Rmult_le_compat_r; [apply Rlt_le, sharings_pos | trivial].
  - intros f (t & (k & Hk & Hs & Ht) & Hf). destruct (H t) as (t' & Ht' & E); [eauto |].
    apply in_map_iff. exists t'. split; trivial. apply map_ext_in. intros z Hz. now rewrite Hf, E.
Qed.
End Covers.

Lemma sharings_small d : forall s, sharings d s <= (3 / 2) ^ d * 3 ^ s.
Proof.
  induction d as [| d IH]; intros s; [rewrite sharings_none, Rmult_1_l; apply pow_R1_Rle; lra |].
  induction s as [| s IHs]; [rewrite Rmult_1_r; apply pow_R1_Rle; lra |].
  rewrite sharings_step. specialize (IH (S s)). simpl in *. lra.
Qed.

Theorem tree_vc_dimension_proof : tree_vc_dimension.
Proof.
  intros n s points Hn H.
  pose proof (shattered_patterns _ _ _ H (tree_patterns (fun x => x) n s (fun _ l =>
    l =? 1) points Hn))
    as Hcount.
  split; trivial. apply INR_ge_1 in Hn. set (d := length points) in *.
  rewrite <- !ln_pow, <- ln_mult by (try apply pow_lt; lra). apply ln_le; [apply pow_lt; lra |].
  apply (Rmult_le_reg_r ((3 / 2) ^ d)); [apply pow_lt; lra |].
  replace (24 * INR n) with (8 * INR n * 3) by ring.
  rewrite <- Rpow_mult_distr, (Rpow_mult_distr _ 3).
  replace (4 / 3 * (3 / 2)) with 2 by lra. apply (Rle_trans _ _ _ Hcount).
  unfold formula_labellings.
  pose proof (sharings_small d s). pose proof (pow_lt (8 * INR n) s ltac:(lra)).
  unfold sharings in *. nra.
Qed.

Lemma count_mean {T} (A : T -> bool) s :
  sample_mean (fun z => indicator (A z)) s = INR (count A s) / INR (length s).
Proof.
  unfold sample_mean. f_equal. induction s as [| z s IH]; trivial. rewrite sum_cons, count_cons, IH.
  destruct (A z); rewrite ?S_INR; simpl; ring.
Qed.

Theorem tree_vc_bound_proof : tree_vc_bound.
Proof.
  intros n P m delta d Hn HP Hm Hdelta Hd.
  set (wrong s (t : sig (threshold_tree n s)) (z : row) := negb (proj1_sig t (fst z) =? snd z)).
  set (L s := Rmin (INR (d s)) (INR m) * (1 + ln (INR m / Rmin (INR (d s)) (INR m)))).
  eapply confidence_weaken; trivial.
  - eapply (confidence_union P HP eq _ _ m delta _ (Rlt_le _ _ (proj1 Hdelta)) w_successor_weights);
      [now intros i j rows _ _ -> |].
    intros s _. apply (error_by_costs P m _ (fun t z => indicator (wrong s t z)) (wrong s)
      (fun _ => sqrt (2 * L s / INR m) / 2 * INR m) (sqrt (2 * L s / INR m) / 2)); trivial.
    + pose proof (w_pos (S s) ltac:(lia)). pose proof (INR_ge_1 (S s) ltac:(lia)).
      assert (w (S s) <= 1) by (apply div_le; nra). split; nra.
    + intros t z. destruct (wrong s t z); simpl; lra.
    + now intros t z ->.
    + intros HF. split; [| rewrite expect_const by (now apply samples_distribution); lra].
      intros rows <-. destruct (Hd s) as [Hsome Hfew].
      destruct (few_patterns (fun g => exists t, g = wrong s t) rows (d s)); trivial;
        [| now apply massart].
      intros part E Hshatters. rewrite <- E in Hfew. apply (Rlt_not_le _ _ Hfew).
      eapply shattered_patterns; [| apply (tree_patterns fst n s (fun z l =>
        negb (l =? snd z)) part Hn)].
      intros labels (f & ([t Ht] & ->) & Hf)%Hshatters. eexists. split; [| apply Hf]. now exists t.
  - intros rows <- H s t Ht. apply (Rle_trans _ _ _ (H s I (exist _ t Ht))).
    unfold formula_rademacher, formula_tree_vc, L, wrong. cbn [proj1_sig].
    rewrite count_mean, Rmult_assoc.
    unfold row. lra.
Qed.

Theorem binary_tree_bound_proof : binary_tree_bound.
Proof.
  intros n P m delta Hset. eapply most_weaken; [apply (tree_bound_proof n 2%nat P m delta Hset) |].
  destruct Hset as (Hn%INR_ge_1 & _ & HP & Hm & Hdelta). intros rows H t Ht.
  specialize (H 1%nat t (le_n _) Ht). set (s := splits t) in *.
  assert (E : tree_weight n 2 1 s = / (8 * (8 * INR n) ^ s)).
  { unfold tree_weight, w.
    replace (8 * INR n) with (2 ^ 2 * (INR n * INR 1) * INR 2) by (simpl; ring).
    rewrite !pow_add, pow_mult, !(Rpow_mult_distr _ (INR 2)), (Rpow_mult_distr (2 ^ 2)).
    simpl. field. repeat split; apply pow_nonzero; lra. }
  pose proof (pow_lt (8 * INR n) s ltac:(lra)). rewrite E in H.
  apply (bininv_hoeffding _ _ _ _ _ (Pr_range P _ (measurable_tree_miss P HP 1 t)) Hm) with (3 :=
    H).
  - apply Rdiv_lt_0_compat; lra.
  - fold (Rdiv delta (8 * (8 * INR n) ^ s)). rewrite !ln_div, ln_mult, ln_pow by lra.
    replace (ln 8) with (INR 3 * ln 2) by (rewrite <- ln_pow by lra; f_equal; ring).
    pose proof (ln_le (8 * INR n) ((INR n + 3) ^ 2) ltac:(lra) ltac:(nra)) as Hsplit.
    rewrite ln_pow in Hsplit by lra. pose proof (ln_le 2 (INR n + 3) ltac:(lra) ltac:(lra)).
    pose proof ln_lt_2. pose proof (exp_ineq1_le (ln 2)) as Hone. rewrite exp_ln in Hone by lra.
    assert (ln (INR n + 3) <= log2 (INR n + 3)) by (apply le_div; nra).
    pose proof (pos_INR s). simpl in *. nra.
Qed.
