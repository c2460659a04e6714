(** What the checker accepts follows from the proved statements. *)

From Coq Require Import QArith Qreals Qround.
From BoxTheory Require Export CertificateStatements Counting Prices.
Local Open Scope R_scope.

Lemma real_le a b : is_le (Q2R a) (Q2R b) = Qle_bool a b.
Proof.
  apply eq_true_iff_eq. rewrite Qle_bool_iff, is_le_true. split; [apply Rle_Qle | apply Qle_Rle].
Qed.

Lemma real_eq a b : is_eq (Q2R a) (Q2R b) = Qeq_bool a b.
Proof.
  apply eq_true_iff_eq. rewrite Qeq_bool_iff.
  destruct (is_eq_spec (Q2R a) (Q2R b)); split; auto using eqR_Qeq, Qeq_eqR; easy.
Qed.

Lemma real_zero : Q2R 0 = 0.
Proof. unfold Q2R. simpl. lra. Qed.

Lemma real_one : Q2R 1 = 1.
Proof. unfold Q2R. simpl. lra. Qed.

Lemma real_ends u : is_eq (Q2R u) 0 = Qeq_bool u 0 /\ is_eq (Q2R u) 1 = Qeq_bool u 1.
Proof. now rewrite <- !real_eq, real_zero, real_one. Qed.

Lemma real_cells N : INR (Pos.to_nat N) = IZR (Zpos N).
Proof. now rewrite INR_IZR_INZ, positive_nat_Z. Qed.

Lemma real_cell N u : cell (Pos.to_nat N) (Q2R u) = N.to_nat (rational_cell N u).
Proof.
  unfold cell, rational_cell, floor, Int_part. rewrite real_cells.
  pose proof (fixed_spec 0 (Zpos N * Qnum u # Qden u)) as [Hlow _].
  set (i := (Zpos N * Qnum u / Zpos (Qden u))%Z). rewrite <- (up_tech _ i); [lia | |].
  - change (IZR i <= 1 * (IZR (Zpos N * Qnum u) * / IZR (Zpos (Qden u)))) in Hlow.
    rewrite mult_IZR in Hlow. unfold Q2R. lra.
  - pose proof (Qlt_Rlt _ _ (Qlt_floor (Zpos N * Qnum u # Qden u))) as H.
    change (IZR (Zpos N * Qnum u) * / IZR (Zpos (Qden u)) < IZR (i + 1) * / 1) in H.
    rewrite mult_IZR in H. unfold Q2R. lra.
Qed.

Lemma real_place N u : INR (cell (Pos.to_nat N) (Q2R u)) = IZR (Z.of_N (rational_cell N u)).
Proof. now rewrite real_cell, INR_IZR_INZ, N_nat_Z. Qed.

Lemma real_start N u : Q2R (rational_start N u) = cell_start (Pos.to_nat N) (Q2R u).
Proof. unfold cell_start. now rewrite real_place, real_cells. Qed.

Lemma real_end N u : Q2R (rational_end N u) = cell_end (Pos.to_nat N) (Q2R u).
Proof. unfold cell_end. now rewrite real_place, real_cells, <- plus_IZR. Qed.

Lemma real_midpoint N u : is_midpoint N u = true -> snap (Pos.to_nat N) (Q2R u) = Q2R u.
Proof.
  intros E%Qeq_bool_iff%Qeq_eqR. unfold snap, midpoint. rewrite real_place, real_cells, <- E.
  unfold Q2R. cbn [Qnum Qden]. rewrite Pos2Z.inj_mul, plus_IZR, !mult_IZR. field.
  now apply not_0_IZR.
Qed.

Lemma real_multiple N u : divides N u = true -> is_multiple (Pos.to_nat N) (Q2R u).
Proof.
  intros [Hu%Z.leb_le [i E]%Z.eqb_eq%Z.mod_divide]%andb_prop; [| easy]. exists (Z.to_nat i).
  rewrite real_cells, INR_IZR_INZ, Z2Nat.id by nia. apply (Qeq_eqR u (i # N)). unfold Qeq. simpl.
  lia.
Qed.

Lemma real_moved f g f' g' h : (forall u, Q2R (f u) = f' (Q2R u)) ->
  (forall u, Q2R (g u) = g' (Q2R u)) ->
  real_boxes (map_regions (move_active f g) h) = map_regions (map_active f' g') (real_boxes h).
Proof.
  intros Hf Hg. unfold real_boxes. rewrite !map_regions_twice. apply map_ext. intros a. f_equal.
  unfold real_box, move_active, map_active, map_faces. rewrite !map_map. apply map_ext.
  intros [lo hi].
  cbn [fst snd]. rewrite (proj1 (real_ends lo)), (proj2 (real_ends hi)).
  destruct (Qeq_bool lo 0), (Qeq_bool hi 1); now rewrite ?Hf, ?Hg, ?real_zero, ?real_one.
Qed.

Lemma real_description N b :
  describe (Pos.to_nat N) (real_box b) = natural_faces (rational_description N b).
Proof.
  induction b as [| [lo hi] b IH]; trivial. cbn [real_box map describe flat_map app fst snd].
  rewrite (proj1 (real_ends lo)), (proj2 (real_ends hi)), !real_cell. simpl.
  destruct (Qeq_bool lo 0), (Qeq_bool hi 1); simpl; do 2 f_equal; apply IH.
Qed.

Lemma real_descriptions N h : map_regions (describe (Pos.to_nat N)) (real_boxes h)
  = map_regions natural_faces (map_regions (rational_description N) h).
Proof.
  unfold real_boxes. rewrite !map_regions_twice. apply map_ext. intros.
  now rewrite real_description.
Qed.

Lemma real_active h : active_faces (real_boxes h) = total_active h.
Proof.
  unfold active_faces, total_active. rewrite <- count_natural. f_equal.
  induction h as [| a h IH]; trivial. cbn [real_boxes map_regions map flat_map snd].
  unfold natural_faces. rewrite map_app. f_equal; [apply (real_description 1) | apply IH].
Qed.

Lemma real_labels h : map fst (real_boxes h) = map fst h.
Proof. apply map_map. Qed.

Lemma real_sides ok (Q : R * R -> Prop) h : all_sides ok h = true ->
  (forall lo hi, ok lo hi = true -> Q (Q2R lo, Q2R hi)) ->
  Forall (fun b => Forall Q (snd b)) (real_boxes h).
Proof.
  intros H HQ. apply Forall_map, Forall_forall. intros b Hb%(proj1 (forallb_forall _ _) H).
  apply Forall_map, Forall_forall. intros a Ha%(proj1 (forallb_forall _ _) Hb). auto.
Qed.

Lemma real_classifier n C h : are_boxes n C h = true -> labelled C (is_box n) (real_boxes h) /\
  (1 <= length h)%nat /\ Forall (fun a => length (snd a) = n) h /\ incl (map fst h) (seq 0 C).
Proof.
  intros [[HB%Nat.leb_le Hshape]%andb_prop Hsides]%andb_prop.
  apply (real_sides _ (fun a => 0 <= fst a /\ fst a <= snd a /\ snd a <= 1)) in Hsides.
  2: { intros lo hi. rewrite !andb_true_iff, <- !real_le, !is_le_true, real_zero, real_one. tauto. }
  rewrite forallb_forall in Hshape. setoid_rewrite andb_true_iff in Hshape.
  setoid_rewrite Nat.ltb_lt in Hshape. setoid_rewrite Nat.eqb_eq in Hshape.
  repeat split; trivial; [now destruct h | | apply Forall_forall, Hshape |].
  - rewrite Forall_forall in *. intros a Ha. specialize (Hsides a Ha).
    apply in_map_iff in Ha as (b & <- & [? ?]%Hshape). repeat split; trivial. simpl.
    unfold real_box. now rewrite map_length.
  - intros l (a & <- & [? _]%Hshape)%in_map_iff. now apply in_seq; simpl; split; [lia |].
Qed.

Lemma real_route t x : route t (map Q2R x) = rational_route t x.
Proof.
  induction t as [| i threshold missing l IHl r IHr]; trivial. cbn [route rational_route].
  rewrite <- real_zero, map_nth, real_le, IHl, IHr.
  destruct missing as [[u side] |]; now rewrite ?real_eq.
Qed.

Lemma real_tree n C G t : on_tree_grid n C G t = true -> exists t', is_tree n C (Pos.to_nat G) t' /\
  splits t' = questions t /\ forall x, predict (Pos.to_nat G) t' x = route t x.
Proof.
  induction t as [k | i u [|] l IHl r IHr]; [intros H%Nat.ltb_lt; now exists (Leaf k) | easy |].
  intros [[[Hi%Nat.ltb_lt Hu%real_midpoint]%andb_prop (l' & Hl & El & Pl)%IHl]%andb_prop
          (r' & Hr & Er & Pr)%IHr]%andb_prop.
  exists (Split i (cell (Pos.to_nat G) (Q2R u)) l' r').
  repeat split; trivial; [unfold cell; lia | |].
  - simpl. congruence.
  - intros x. cbn [predict route]. fold (snap (Pos.to_nat G) (Q2R u)). now rewrite Hu, Pl, Pr.
Qed.

Lemma tree_count t (among : rational_row -> bool) rows :
  count (fun z : row => negb (route t (fst z) =? snd z)%nat) (map real_row (filter among rows))
  = count among (filter (fun z => negb (rational_route t (fst z) =? snd z)%nat) rows).
Proof.
  induction rows as [| z rows IH]; trivial. cbn [filter].
  destruct (among z) eqn:E; cbn [map]; rewrite ?count_cons; cbn [real_row fst snd];
    rewrite ?real_route; destruct (negb _); now rewrite ?count_cons, ?E, IH.
Qed.

Lemma compact_sizes n C h : are_boxes n C h = true ->
  (1 <= used_classes h <= C /\ used_classes h <= length h /\
    total_active h <= 2 * n * length h)%nat.
Proof.
  intros (_ & HB & Hn & HC)%real_classifier. unfold used_classes. repeat split.
  - destruct h as [| a h]; [easy |].
    pose proof (proj2 (nodup_In Nat.eq_dec (map fst (a :: h)) _) (or_introl eq_refl)).
    destruct (nodup _ _); [easy | simpl; lia].
  - rewrite <- (seq_length C 0). apply NoDup_incl_length; [apply NoDup_nodup |].
    now intros l Hl%nodup_In%HC.
  - rewrite <- (map_length fst h). apply NoDup_incl_length; [apply NoDup_nodup |].
    now intros l Hl%nodup_In.
  - unfold total_active, count_active. rewrite count_length. clear -Hn.
    induction Hn as [| [l b] h E _ IH]; [simpl; lia |]. cbn [flat_map length snd] in *.
    rewrite app_length.
    enough (length (rational_description 1 b) = 2 * length b)%nat by lia. clear.
    induction b; simpl; lia.
Qed.

(** Each conclusion bounds the model's error by BinInv, at a count and a weight that are covered. *)
Lemma conclusion_is_bininv c : (1 <= axes c)%nat -> (1 <= classes c)%nat ->
  applies (axes c) (classes c) (model c) = true ->
  exists A pi, pays (price (precision c) (axes c) (classes c) (model c)) pi /\
    (forall k among rows, (count A (map real_row (filter among rows))
                           <= count among (counted (axes c) (model c)
                             (resolutions c) k rows))%nat) /\
    forall P m d s, conclusion c P m d s ->
      below_bininv (P (errs (model c))) m (count A s) (d * pi).
Proof.
  unfold conclusion. destruct c as [n C model ? ? ? ? ? ? resolutions bits].
  cbn -[price counted applies errs].
  intros Hn HC H. assert (Hplain : forall mu h k among rows,
    (count (misses (box_distance mu) (real_boxes h) 0) (map real_row (filter among rows))
     <= count among (doubtful mu resolutions 0 h h k rows))%nat)
    by (intros; rewrite <- real_zero; apply (doubtful_sound mu 0)).
  assert (HB : forall h, length (real_boxes h) = length h) by (intros; apply map_length).
  destruct model as [[| N | N | N | N] mu h | [G |] t]; cbn [applies price counted] in *.
  - eexists _, 1. split; [apply pays_one |]. split; [apply Hplain | intros; now rewrite Rmult_1_r].
  - apply real_classifier in H as (Hh & Hsome & _). do 2 eexists. split; [now apply sharp_pays |].
    split; [intros; apply doubtful_sound |]. intros P m d s Hs. rewrite <- HB.
    replace (Q2R _) with (sharp_margin mu n (Pos.to_nat N)); [apply Hs; [lia | trivial] |].
    unfold sharp_margin, Q2R. cbn [Qnum Qden]. rewrite real_cells, mult_IZR.
    destruct mu; cbn [reach]; now rewrite ?INR_IZR_INZ.
  - apply real_classifier in H as (Hh & Hsome & Haxes & _). do 2 eexists.
    split; [now apply sparse_pays |].
    split; [intros; apply doubtful_sound |]. intros P m d s Hs.
    rewrite <- real_descriptions, real_zero, (real_moved _ _ _ _ h (real_start N) (real_end N)),
      (real_moved _ _ _ _ h (real_end N) (real_start N)). apply Hs; [lia | trivial].
  - apply andb_prop in H as [(Hh & Hsome & Haxes & _)%real_classifier Hgrid]. do 2 eexists.
    split; [now apply sparse_pays |]. split; [apply Hplain |]. intros P m d s Hs.
    rewrite <- real_descriptions. apply Hs; [lia | trivial |]. apply (real_sides _ _ _ Hgrid).
    intros lo hi [Hlo%orb_prop Hhi%orb_prop]%andb_prop. rewrite <- real_zero, <- real_one.
    rewrite Qeq_bool_iff in Hlo, Hhi. simpl. intuition auto using Qeq_eqR, real_midpoint.
  - apply andb_prop in H as [[Hh Hgrid]%andb_prop Hpaid]. do 2 eexists.
    split; [apply compact_pays; trivial; now apply (compact_sizes n C) |].
    split; [apply Hplain |]. intros P m d s Hs. specialize (Hs (Pos.to_nat N) (real_boxes h)).
    unfold is_compact, compact_weight_of in Hs. rewrite real_labels, real_active, HB in Hs.
    apply Hs; [lia | now apply real_classifier |]. split.
    + apply (real_sides _ _ _ Hgrid). intros lo hi [? ?]%andb_prop. split; now apply real_multiple.
    + now rewrite orb_true_iff, Nat.eqb_eq, Nat.leb_le in Hpaid.
  - apply real_tree in H as (t' & Ht & <- & E). do 2 eexists. split; [now apply tree_pays |].
    split; [intros; apply Nat.eq_le_incl, tree_count |]. intros P m d s Hs.
    specialize (Hs (Pos.to_nat G) t' ltac:(lia) Ht).
    replace (tree_miss _ t') with (errs (TreeBy (Some G) t)) in Hs; trivial.
    apply FunctionalExtensionality.functional_extensionality. intros z. unfold tree_miss.
    now rewrite E.
  - eexists _, 1. split; [apply pays_one |].
    split; [intros; apply Nat.eq_le_incl, tree_count | intros; now rewrite Rmult_1_r].
Qed.

Lemma in_numbered {T} (l : list T) a : forall y first, nth_error l y = Some a ->
  In ((first + y)%nat, a) (combine (seq first (length l)) l).
Proof.
  induction l as [| b l IH]; intros [| y] first; try easy; simpl.
  - intros [= ->]. rewrite Nat.add_0_r. now left.
  - rewrite <- Nat.add_succ_comm. auto.
Qed.

Theorem checker_is_sound_proof : checker_is_sound.
Proof.
  intros c rows. unfold accepts, bounds_follow.
  rewrite !andb_true_iff, !Nat.leb_le, Z.ltb_lt, map_length.
  intros ((((((Hn & HC) & Hj) & Hdelta) & Happlies) & Hoverall) & Hclasses).
  destruct (conclusion_is_bininv c Hn HC Happlies) as (A & pi & Hpi & Hcount & Hbound).
  apply (pays_times (precision c) _ _ _ _ (pays_ratio (Zpos (Qden
    (own_delta c))) _ eq_refl Hdelta)) in Hpi.
  change (IZR _ / IZR _) with (Q2R (own_delta c)) in Hpi. split.
  - intros P H. specialize (Hcount (N.to_nat (errors (overall c))) (fun _ => true) rows).
    assert (Hall : forall l : list rational_row, filter (fun _ => true) l = l)
      by (induction l; simpl; congruence).
    unfold count at 2 in Hcount. rewrite !Hall in Hcount.
    destruct (named_classes c) as [j |]; apply Hbound in H; rewrite ?Nat.sub_0_r in Hoverall;
      (eapply bound_passes_sound; [| exact Hoverall | exact Hcount | exact H]);
      (eapply pays_eq; [eapply (pays_times _ _ _ _ _ Hpi) |]).
    + apply pays_times; [apply pays_index; lia | now apply pays_choose].
    + unfold pointing_weight, Rdiv. ring.
    + apply pays_one.
    + ring.
  - intros y stated P Hy%(in_numbered _ _ _ O)%(proj1 (forallb_forall _ _) Hclasses) H%Hbound.
    replace (filter _ (map real_row rows))
      with (map real_row (filter (fun z : rational_row => snd z =? y)%nat rows)) in H.
    + rewrite map_length in H. refine (bound_passes_sound _ _ _ _ _ _ _ _ _ Hy (Hcount _ _ _) H).
      eapply pays_eq; [eapply (pays_times _ _ _ _ _ Hpi), pays_whole, HC | unfold Rdiv; ring].
    + clear. induction rows as [| z rows IH]; trivial. simpl.
      destruct (_ =? _)%nat; simpl; now rewrite IH.
Qed.
