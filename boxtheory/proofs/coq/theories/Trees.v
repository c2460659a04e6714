(** Decision trees on real features. *)

From BoxTheory Require Export ModelStatements Occam Borel.

Section Trees.
Variables n C G : nat.
Hypotheses (Hn : 1 <= INR n) (HC : 1 <= INR C) (HG : 1 <= INR G).

(** The chance of growing t, when a fair coin decides between a leaf and a split at each node. *)
Fixpoint chance (t : tree) : R :=
  match t with
  | Leaf _ => / (2 * INR C)
  | Split _ _ l r => / (2 * (INR n * INR G)) * (chance l * chance r)
  end.

Lemma chance_nonneg t : 0 <= chance t.
Proof.
  induction t; simpl; [| apply Rmult_le_pos; [| nra]]; apply Rlt_le, Rinv_0_lt_compat; nra.
Qed.

Lemma chance_spec t : tree_weight n C G (splits t) = w G * chance t.
Proof.
  unfold tree_weight, Rdiv. f_equal. induction t as [| i c l IHl r IHr]; [simpl; field; lra |].
  cbn [chance splits]. rewrite <- IHl, <- IHr, <- !Rinv_mult. f_equal.
  rewrite !pow_add, !pow_mult, <- !tech_pow_Rmult with (n := (splits l + splits r)%nat), !pow_add.
  ring.
Qed.

Fixpoint trees (depth : nat) : list tree :=
  match depth with
  | O => []
  | S d => map Leaf (seq 0 C) ++
           map (fun a => Split (fst (fst a)) (snd (fst a)) (fst (snd a)) (snd (snd a)))
             (list_prod (list_prod (seq 0 n) (seq 0 G)) (list_prod (trees d) (trees d)))
  end.

Lemma in_trees depth : forall t, is_tree n C G t -> (splits t < depth)%nat -> In t (trees depth).
Proof.
  induction depth; [lia |]. intros [k | i c l r] Ht Hsize; simpl in *; apply in_or_app.
  - left. apply in_map, in_seq. lia.
  - right. apply in_map_iff. exists ((i, c), (l, r)). split; trivial.
    destruct Ht as (? & ? & ? & ?).
    repeat apply in_prod; try apply in_seq; try apply IHdepth; trivial; lia.
Qed.

Lemma trees_total depth : sum chance (trees depth) <= 1.
Proof.
  induction depth; simpl; [lra |]. rewrite sum_app, !sum_map, sum_prod. cbn [chance fst snd].
  rewrite !sum_const, prod_length, !seq_length, mult_INR, sum_scale, sum_prod. cbn [fst snd].
  erewrite sum_ext by (intros; apply sum_scale). rewrite sum_scale_right.
  pose proof (sum_nonneg chance (trees depth) (fun t _ => chance_nonneg t)).
  set (total := sum chance _) in *.
  apply Rle_trans with (1 / 2 + total * total / 2); [right; field; lra | nra].
Qed.

Lemma chance_weights : sums_to_at_most eq (is_tree n C G) chance 1.
Proof.
  split; [intros; apply chance_nonneg |]. intros l Hl Htrees. set (most := list_max (map splits l)).
  apply (weights_list (trees (S most)) (fun t => In t l)); auto using chance_nonneg, trees_total.
  - intros t Ht. pose proof (proj1 (list_max_le _ most) (le_n _)) as Hmost.
    rewrite Forall_forall in *. apply in_trees; [auto | apply le_n_S, Hmost, in_map, Ht].
  - now apply Forall_forall.
Qed.
End Trees.

Theorem tree_weights_proof : tree_weights.
Proof.
  intros n C Hn%INR_ge_1 HC%INR_ge_1. eapply weights_weaken; [| | apply Rle_refl].
  - apply (weights_pair_eq _ (is_tree n C) w (chance n C) w_weights).
    intros G HG%INR_ge_1. now apply chance_weights.
  - intros a Ha. split; [apply Ha | now apply chance_spec].
Qed.

Lemma tree_confidence n C P m delta : (1 <= n)%nat -> (1 <= C)%nat -> borel P -> 0 <= delta ->
  confident P m delta (tree_holds n C P m delta).
Proof.
  intros Hn HC HP Hdelta. eapply confident_weaken.
  - apply (occam P eq _ (fun a => tree_miss (fst a) (snd a)) _ m delta Hdelta
             (tree_weights_proof n C Hn HC)); [auto using measurable_tree_miss | now intros i j ->].
  - intros s _ H G t HG Ht. now apply (H (G, t)).
Qed.

Theorem tree_bound_proof : tree_bound.
Proof.
  intros n C P m delta (Hn & HC & HP & _ & Hdelta).
  apply confident_most, tree_confidence; [trivial | lia | trivial | lra].
Qed.
