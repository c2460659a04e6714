(** The grid boxes, their number, and [sharp]. *)

From Coq Require Import FinFun.
From BoxTheory Require Export SharpStatements Priors Boxes.

Fixpoint intervals (N : nat) : list (nat * nat) :=
  match N with O => [] | S j => intervals j ++ map (fun i => (i, j)) (seq 0 N) end.

Lemma in_intervals N a : In a (intervals N) <-> (fst a <= snd a < N)%nat.
Proof.
  induction N; [simpl; lia |]. cbn [intervals]. rewrite in_app_iff, in_map_iff, IHN. split.
  - intros [H | (i & <- & H%in_seq)]; simpl; lia.
  - destruct a as [i j]. cbn [fst snd]. intros H.
    destruct (Nat.eq_dec j N) as [-> |]; [right | lia].
    exists i. rewrite in_seq. split; [trivial | lia].
Qed.

Lemma NoDup_intervals N : NoDup (intervals N).
Proof.
  induction N; [constructor |]. apply NoDup_append; trivial.
  - apply Injective_map_NoDup; [now intros i j [= ->] | apply seq_NoDup].
  - intros a H%in_intervals (i & <- & _)%in_map_iff. simpl in H. lia.
Qed.

Definition all_grid_boxes n N := words (intervals N) n.

Lemma in_grid_boxes n N b : In b (all_grid_boxes n N) <-> is_grid_box n N b.
Proof. apply in_words, in_intervals. Qed.

Lemma grid_boxes_length n N : INR (length (all_grid_boxes n N)) = grid_boxes n N.
Proof.
  unfold all_grid_boxes, grid_boxes. rewrite words_length. f_equal. induction N; [simpl; lra |].
  cbn [intervals]. rewrite app_length, map_length, seq_length, plus_INR, IHN, S_INR. lra.
Qed.

Theorem grid_count_proof : grid_count.
Proof.
  intros n N C B HB. pose proof (NoDup_words _ n (NoDup_intervals N)) as Hdistinct. split.
  - exists (all_grid_boxes n N).
    repeat split; [now apply distinct_NoDup | | | apply grid_boxes_length].
    + apply Forall_forall. apply in_grid_boxes.
    + intros b Hb%in_grid_boxes. apply Exists_exists. eauto.
  - exists (bags (list_prod (seq 0 C) (all_grid_boxes n N)) B). repeat split.
    + apply bags_distinct, NoDup_prod; [apply seq_NoDup | trivial].
    + apply Forall_forall. intros h [<- Hh]%bags_sound. repeat split; [now destruct h |].
      apply Forall_forall. intros a Ha%Hh. now apply (in_labels C _ _ (in_grid_boxes n N)).
    + intros h [Hh Hlength]. apply Exists_exists, bags_complete; trivial.
      now apply (labelled_incl C _ _ h (in_grid_boxes n N)).
    + now rewrite labelled_bags, grid_boxes_length.
Qed.

Theorem sharp_weights_proof : sharp_weights.
Proof. intros n C. apply (uniform_prior C _ _ _ (in_grid_boxes n) (grid_boxes_length n)). Qed.

Lemma sharp_confidence mu n C P m delta : borel P -> 0 <= delta ->
  confident P m delta (sharp_holds mu n C P m delta).
Proof.
  intros HP Hdelta.
  apply (occam_snapped (box_distance mu) (is_box n) (is_grid_box n)
           (fun N => map (fun a => (cell N (fst a), cell N (snd a))))
           (fun N => map (fun a => (midpoint N (fst a), midpoint N (snd a))))); trivial.
  - now apply random_box.
  - apply sharp_weights_proof.
  - intros N b HN [Hlength Hb]. split; [now rewrite map_length |]. apply Forall_map.
    eapply Forall_impl; [| apply Hb]. simpl. intros.
    split; [now apply cell_le | now apply cell_below].
  - intros N h z HN Hh. unfold map_regions. erewrite map_ext by (intros; now rewrite map_map).
    now apply (snapped_margin N HN mu n C).
Qed.

Theorem sharp_bound_proof : sharp_bound.
Proof.
  intros mu n C P m delta (_ & _ & HP & _ & Hdelta).
  apply confident_most, sharp_confidence; [trivial | lra].
Qed.
