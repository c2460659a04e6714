(** The bounds of a certificate: their shares, classes named by pointing, and each class. *)

From BoxTheory Require Export ProcedureStatements Sharp Sparse Compact Trees Balls Conditioning.

Lemma certificate_confidence mu n C P m delta : (1 <= C)%nat -> borel P -> 0 <= delta ->
  confident P m delta (certificate_holds mu n C P m delta).
Proof.
  intros HC HP Hdelta. apply (confident_both P m (delta / 3) (delta / 3 + delta / 3)); [| | lra].
  - apply sharp_confidence; [trivial | lra].
  - apply (confident_both P m (delta / 3) (delta / 3));
      [apply sparse_confidence | apply on_grid_confidence |]; trivial; lra.
Qed.

Lemma kind_confidence k n C P m delta : (1 <= n)%nat -> (1 <= C)%nat -> borel P -> 0 <= delta ->
  confident P m delta (kind_holds k n C P m delta).
Proof.
  intros Hn HC HP Hdelta.
  destruct k; simpl; auto using certificate_confidence, tree_confidence, ball_confidence.
  eapply confident_both; [apply compact_confidence | apply certificate_confidence |]; trivial;
    unfold compact_share; lra.
Qed.

Theorem default_certificate_proof : default_certificate.
Proof.
  intros mu n C P m delta (Hn & HC & HP & _ & Hdelta).
  split; apply confident_most;
    [apply (kind_confidence (WrittenBoxes mu)) | apply (kind_confidence (FittedBoxes mu))];
    trivial; try lia; lra.
Qed.

Lemma kind_more_rows k n C P m delta s s' : (forall A, count A s <= count A s')%nat ->
  kind_holds k n C P m delta s -> kind_holds k n C P m delta s'.
Proof.
  intros Hcount. destruct k; [intros (H & ? & ?) | intros (H & ? & ? & ?) | intros H | intros H];
    repeat split; intros N h **; (eapply below_bininv_weaken; [| apply Rle_refl | apply Hcount]);
      auto.
Qed.

Lemma listed_confidence k n names P m delta :
  (1 <= n)%nat -> names <> [] -> borel P -> 0 <= delta ->
  confident P m delta (listed_holds k n names P m delta).
Proof.
  intros Hn Hnames HP Hdelta.
  apply (confident_image (relabel names) P m delta), (kind_confidence k n _ (image _ P)); trivial.
  - destruct names; [easy | simpl; lia].
  - repeat split; try apply HP. intros y.
    apply (event_bool P), (event_label P HP (fun l => (position l names =? y) = true)).
Qed.

Lemma pointed_confidence k n known P m delta :
  (1 <= n)%nat -> known <> [] -> borel P -> 0 <= delta ->
  confident P m delta (pointed_holds k n known P m delta).
Proof.
  intros Hn Hknown HP Hdelta. apply (confident_union P _ _ m delta _ Hdelta (mask_weights m)).
  { intros mask <-. apply pointing_weight_pos, count_length. }
  intros mask <-. pose proof (pointing_weight_pos _ _ (count_length (fun flag => flag) mask)).
  set (d := delta * _). assert (Hd : 0 <= d) by (unfold d; nra). eapply confident_weaken.
  - apply (confident_given_picked P (map snd) mask d
      (fun new => listed_holds k n (known ++ new) P (length mask - flagged mask) d));
      auto using observable_labels.
    intros new. apply listed_confidence; trivial. now destruct known.
  - intros s _. apply kind_more_rows. intros A. rewrite !count_map. apply count_others.
Qed.

Theorem pointed_classes_proof : pointed_classes.
Proof. intros k n known P m delta **. apply confident_most, pointed_confidence; trivial. lra. Qed.

Lemma class_confidence (listing : list nat -> list nat) bound P m delta : borel P -> 0 <= delta ->
  (forall names (Q : space row) size d, names <> [] -> measurable Q = measurable P -> 0 <= d ->
     confident Q size d (bound names (Pr Q) size d)) ->
  confident P m delta (fun s =>
    let names := listing (map snd s) in each_class (bound names) names P delta s).
Proof.
  intros HP Hdelta Hbound O W E rows Hrows.
  pose proof (fun l => event_observable W P E m rows _ Hrows (observable_labels P l HP)) as Hcase.
  apply (sure_cases W (fun o => map snd (rows o)) (fun labels => length labels = m)); auto.
  { intros o Ho. rewrite map_length. now apply Hrows. }
  intros labels <-. set (names := listing labels). set (share := / INR (length names)).
  assert (Hshare : forall y, In y names -> 0 < share).
  { intros y Hy. apply Rinv_0_lt_compat, lt_0_INR. destruct names; [easy | simpl; lia]. }
  eapply sure_weaken.
  - apply (sure_union W (fun y => In y names /\ 0 < Pr P (of_class y)) (fun _ => share) _ delta
      (fun y o => bound names (given (of_class y) P) (count (fun l => l =? y) labels)
                    (delta * share) (filter (of_class y) (rows o))) (Hcase labels) Hdelta).
    + apply (weights_list names); [tauto | intros y H%Hshare; lra |]. rewrite sum_const.
      unfold share. destruct (pos_INR (length names)) as [H | <-]; [right; field |]; lra.
    + now intros y [H%Hshare _].
    + intros y [Hy Hpos]. pose proof (Hshare y Hy).
      refine (Hbound names _ _ _ _ _ _ O W _ _
        (iid_given_labels W P HP E rows labels y Hpos Hrows));
        [now destruct names | reflexivity | nra].
  - intros o [_ Hlabels] H. cbv zeta. rewrite Hlabels. intros y Hy Hpos.
    specialize (H y (conj Hy Hpos)). now rewrite <- Hlabels, count_map in H at 1.
Qed.

Lemma listed_class_confidence listing k n P m delta : (1 <= n)%nat -> borel P -> 0 <= delta ->
  confident P m delta (fun s =>
    let names := listing (map snd s) in each_class (listed_holds k n names) names P delta s).
Proof.
  intros Hn HP Hdelta. apply class_confidence; trivial. intros names Q size d Hnames HQ Hd.
  apply listed_confidence; trivial. unfold borel, borel_map. now rewrite HQ.
Qed.

Lemma event_class_confidence listing A P m delta : measurable P A -> borel P -> 0 <= delta ->
  confident P m delta (fun s => each_class (event_holds A) (listing (map snd s)) P delta s).
Proof.
  intros HA HP Hdelta. apply (class_confidence listing (fun _ => event_holds A)); trivial.
  intros names Q size d _ HQ. apply one_event. now rewrite HQ.
Qed.

Theorem class_bounds_proof : class_bounds.
Proof.
  intros listing P m delta HP [Hdelta%Rlt_le _].
  split; intros; apply confident_most;
    [now apply listed_class_confidence | now apply event_class_confidence].
Qed.
