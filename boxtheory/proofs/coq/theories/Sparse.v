(** The weights of descriptions, [sparse] and [on-grid]. *)

From Coq Require Import FinFun.
From BoxTheory Require Export SharpStatements Priors Boxes.

Definition all_descriptions n N := words (None :: map Some (seq 0 N)) (2 * n).

Lemma in_descriptions n N d : In d (all_descriptions n N) <-> is_description n N d.
Proof.
  apply in_words. intros face. simpl. rewrite in_map_iff. split.
  - intros [<- | (j & <- & H%in_seq)] i [=]. lia.
  - destruct face as [i |]; [right | now left]. exists i. rewrite in_seq. specialize (H i eq_refl).
    split; [trivial | lia].
Qed.

Lemma NoDup_descriptions n N : NoDup (all_descriptions n N).
Proof.
  apply NoDup_words. constructor; [now intros (i & [=] & _)%in_map_iff |].
  apply Injective_map_NoDup; [now intros i j [= ->] | apply seq_NoDup].
Qed.

Lemma v_pos n a : 0 < v n a.
Proof. destruct a; [pose proof (pos_INR n); apply Rdiv_lt_0_compat; lra | apply w_pos; lia]. Qed.

Lemma v_total n : sum (v n) (seq 0 (S (2 * n))) = 1.
Proof.
  cbn [seq]. rewrite sum_cons, (sum_ext _ w), w_telescope, mult_INR;
    [simpl; unfold Rdiv; ring_simplify (1 + 1); ring |].
  intros [| a] H%in_seq; [lia | trivial].
Qed.

Lemma sum_select (f : nat -> R) a l : NoDup l -> In a l ->
  sum (fun b => f b * (if a =? b then 1 else 0)) l = f a.
Proof.
  induction 1 as [| b l Hb _ IH]; [easy |]. simpl. destruct (Nat.eqb_spec a b) as [-> |].
  - intros _. rewrite (sum_ext _ (fun _ => 0)), sum_const; [ring |].
    intros c Hc. destruct (Nat.eqb_spec b c); [congruence | ring].
  - intros [| Ha]; [congruence |]. rewrite IH by trivial. ring.
Qed.

Lemma descriptions_total n C N : (1 <= C)%nat -> (1 <= N)%nat ->
  sum (fun d => description_weight n C N (snd d)) (list_prod (seq 0 C) (all_descriptions n N)) = 1.
Proof.
  intros HC%INR_ge_1 HN%INR_ge_1. rewrite sum_prod. cbn [snd]. rewrite sum_const, seq_length.
  set (f a := v n a / (INR C * choose (INR (2 * n)) a * INR N ^ a)).
  rewrite (sum_ext _
    (fun d => sum (fun a => f a * (if count active d =? a then 1 else 0)) (seq 0 (S (2 * n))))).
  - rewrite sum_swap, <- sum_scale. etransitivity; [| apply (v_total n)]. apply sum_ext.
    intros a Ha%in_seq. unfold all_descriptions.
    rewrite sum_scale, words_with_marks, map_length, seq_length; trivial.
    + pose proof (choose_pos (2 * n) a ltac:(lia)). pose proof (pow_lt (INR N) a ltac:(lra)).
      unfold f. field. lra.
    + now intros face (i & <- & _)%in_map_iff.
  - intros d [Hd _]%in_descriptions. rewrite sum_select; [trivial | apply seq_NoDup |].
    apply in_seq. pose proof (count_length active d). lia.
Qed.

Definition share n C N ds : R :=
  INR (fact (length ds)) * term description_eq (fun d => description_weight n C N (snd d)) ds.

Lemma sparse_weight_share n C N ds : sparse_weight n C N ds = w (length ds) * w N * share n C N ds.
Proof. unfold sparse_weight, share. rewrite term_spec. unfold Rdiv. ring. Qed.

Lemma share_permutation n C N ds ds' : Permutation ds ds' -> share n C N ds = share n C N ds'.
Proof.
  intros H. unfold share. now rewrite (Permutation_length H), (term_permutation _ _ _ _ H).
Qed.

Theorem sparse_weights_proof : sparse_weights.
Proof.
  intros n C HC. apply (prior_shares _ _ _ _ (sparse_weight_share n C)). intros N B HN.
  apply (bags_weights (list_prod (seq 0 C) (all_descriptions n N)) B).
  - intros h [Hh HB]. split; trivial. now apply (labelled_incl C _ _ h (in_descriptions n N)).
  - apply share_permutation.
  - intros h [_ Hh]%bags_sound. apply Rmult_le_pos, term_nonneg; [apply pos_INR |].
    intros [k d] [_ [Hd _]%in_descriptions]%Hh%in_prod_iff.
    apply div_nonneg; [apply Rlt_le, v_pos |].
    repeat apply Rmult_le_pos; auto using pow_le, pos_INR.
    apply Rlt_le, choose_pos. rewrite <- Hd. apply count_length.
  - unfold share. erewrite sum_ext by (now intros h [-> _]%bags_sound).
    rewrite sum_scale, multinomial, descriptions_total, pow1; trivial.
    + right. field. apply INR_fact_neq_0.
    + apply NoDup_prod; [apply seq_NoDup | apply NoDup_descriptions].
Qed.

Lemma describe_valid n N b : (1 <= N)%nat -> is_box n b -> is_description n N (describe N b).
Proof.
  intros HN [<- _]. unfold is_description. induction b as [| a b [Hlength Hall]]; [simpl; auto |].
  split; [simpl in *; lia |].
  repeat apply Forall_cons; trivial; destruct (is_eq _ _); intros i [= <-]; now apply cell_below.
Qed.

(** The box that puts its active lower and upper faces at the places [f] and [g] of their cells. *)
Fixpoint rebuild (f g : nat -> R) (d : list (option nat)) : box :=
  match d with
  | lo :: hi :: rest =>
      (match lo with Some i => f i | None => 0 end, match hi with Some i => g i | None => 1 end)
      :: rebuild f g rest
  | _ => []
  end.

Lemma rebuild_describe f g N b :
  rebuild f g (describe N b) = map_active (fun u => f (cell N u)) (fun u => g (cell N u)) b.
Proof. induction b as [| a b IH]; simpl; trivial. rewrite IH. now do 2 destruct (is_eq _ _). Qed.

(** Rivals are rebuilt with [f] below and [g] above, and the row's own class the other way round. *)
Lemma occam_described (f g : nat -> nat -> R) mu n C P m delta :
  (1 <= C)%nat -> borel P -> 0 <= delta ->
  confident P m delta (fun s => forall N h, (1 <= N)%nat -> labelled C (is_box n) h ->
    let to f g x b :=
      box_distance mu x (map_active (fun u => f N (cell N u)) (fun u => g N (cell N u)) b) in
    let A := loses 0 (to f g) (to g f) h in
    below_bininv (Pr P A) m (count A s)
      (delta * sparse_weight n C N (map_regions (describe N) h))).
Proof.
  intros HC HP Hdelta. eapply confident_weaken.
  - apply (occam_regions C _ _ (fun _ => 0) (fun N x d => box_distance mu x (rebuild (f N) (g N) d))
             (fun N x d => box_distance mu x (rebuild (g N) (f N) d)) P m delta HP Hdelta
             (sparse_weights_proof n C HC)); try (intros; now apply random_box).
    intros N h h' H.
    now rewrite !sparse_weight_share, (Permutation_length H), (share_permutation _ _ _ _ _ H).
  - intros s _ H N h HN Hh.
    eapply (sandwich P);
      [apply H; trivial; apply (labelled_map C (is_box n)); auto using describe_valid | ..];
      try (apply measurable_loses; trivial; intros; now apply random_box).
    intros z. rewrite loses_map. split; apply loses_le; intros; rewrite !rebuild_describe; lra.
Qed.

Section Bounds.
Variables (mu : metric) (n C : nat) (P : space row) (m : nat) (delta : R).
Hypotheses (HC : (1 <= C)%nat) (HP : borel P) (Hdelta : 0 <= delta).

Lemma sparse_confidence : confident P m delta (sparse_holds mu n C P m delta).
Proof.
  eapply confident_weaken.
  - now apply (occam_described (fun N i => INR i / INR N) (fun N i => (INR i + 1) / INR N) mu n C).
  - intros s _ H N h HN Hh. apply (sandwich P _ _ _ _ _ _ (H N h HN Hh));
      [now apply measurable_box_miss | apply measurable_loses; auto using random_box |]. intros z.
    pose proof (sparse_inclusion_proof mu n C N h z HN Hh). now rewrite sparse_miss_loses in *.
Qed.

Lemma on_grid_fixed N h a : on_grid N h -> In a h -> map_active (snap N) (snap N) (snd a) = snd a.
Proof.
  intros H Ha. apply (proj1 (Forall_forall _ _) H) in Ha. destruct a as [k b]. simpl in *.
  induction Ha as [| [lo hi] b Hfaces _ IH]; simpl in *; trivial. rewrite IH.
  destruct (is_eq_spec lo 0), (is_eq_spec hi 1); do 2 f_equal; lra.
Qed.

Lemma on_grid_confidence : confident P m delta (on_grid_holds mu n C P m delta).
Proof.
  eapply confident_weaken.
  - now apply (occam_described midpoint midpoint mu n C).
  - intros s _ H N h HN Hh Hgrid. apply (sandwich P _ _ _ _ _ _ (H N h HN Hh));
      [now apply measurable_box_miss | apply measurable_loses; auto using random_box |]. intros z.
    change (misses (box_distance mu) h 0 z) with (loses 0 (box_distance mu) (box_distance mu) h z).
    change (fun u => midpoint N (cell N u)) with (snap N).
    split; apply loses_le; intros a x Ha; rewrite (on_grid_fixed N h a Hgrid Ha); split;
      apply Rle_refl.
Qed.
End Bounds.

Theorem sparse_bound_proof : sparse_bound.
Proof.
  intros mu n C P m delta (_ & HC & HP & _ & Hdelta).
  apply confident_most, sparse_confidence; [lia | trivial | lra].
Qed.

Theorem on_grid_bound_proof : on_grid_bound.
Proof.
  intros mu n C P m delta (_ & HC & HP & _ & Hdelta).
  apply confident_most, on_grid_confidence; [lia | trivial | lra].
Qed.
