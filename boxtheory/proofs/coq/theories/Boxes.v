(** How the distance to a box follows its faces, and the midpoint grid. *)

From BoxTheory Require Export GeometryStatements SharpStatements Margins.

Lemma gap_le x lo hi lo' hi' e : 0 <= e -> lo' <= lo + e -> hi - e <= hi' ->
  gap x lo' hi' <= gap x lo hi + e.
Proof.
  intros. unfold gap. pose proof (Rmax_l (Rmax (lo - x) 0) (x - hi)).
  pose proof (Rmax_r (Rmax (lo - x) 0) (x - hi)).
  pose proof (Rmax_l (lo - x) 0). pose proof (Rmax_r (lo - x) 0). repeat apply Rmax_lub; lra.
Qed.

Lemma reach_range mu n : (1 <= n)%nat -> 1 <= reach mu n <= INR n.
Proof. intros H%INR_ge_1. destruct mu; simpl; lra. Qed.

Lemma distance_le mu e (b c : box) : 0 <= e ->
  Forall2 (fun u v => fst v <= fst u + e /\ snd u - e <= snd v) b c ->
  forall x, box_distance mu x c <= box_distance mu x b + reach mu (length b) * e.
Proof.
  intros He. unfold box_distance, reach.
  induction 1 as [| u v b c [Hlo Hhi] _ IH]; intros x;
    [rewrite combine_nil; destruct mu; simpl; lra |].
  cbn [length]. rewrite S_INR. pose proof (pos_INR (length b)).
  destruct x as [| t x]; [destruct mu; simpl; nra |].
  generalize (IH x), (gap_le t _ _ _ _ e He Hlo Hhi). destruct mu; simpl; [lra |].
  unfold Rmax. do 2 destruct Rle_dec; lra.
Qed.

Lemma distance_within mu e (b c : box) x : 0 <= e ->
  Forall2 (fun u v => Rabs (fst u - fst v) <= e /\ Rabs (snd u - snd v) <= e) b c ->
  Rabs (box_distance mu x b - box_distance mu x c) <= reach mu (length b) * e.
Proof.
  intros He H. assert (Hlength : length c = length b) by (induction H; simpl; auto).
  assert (box_distance mu x c <= box_distance mu x b + reach mu (length b) * e /\
          box_distance mu x b <= box_distance mu x c + reach mu (length c) * e) as [].
  { clear Hlength. split; apply distance_le; trivial; induction H; constructor; trivial;
      rewrite !abs_le in H; lra. }
  rewrite Hlength in *. apply abs_le. lra.
Qed.

Lemma distance_moved mu n e f b x : 0 <= e -> is_box n b ->
  (forall u, 0 <= u <= 1 -> Rabs (u - f u) <= e) ->
  Rabs (box_distance mu x b - box_distance mu x (map_faces f f b)) <= reach mu n * e.
Proof.
  intros He [<- Hb] H. apply distance_within, Forall2_image; trivial.
  eapply Forall_impl; [| apply Hb]. simpl. intros. split; apply H; lra.
Qed.

Lemma distances_close mu n C gamma h h' x : (1 <= n)%nat -> 0 < gamma -> labelled C (is_box n) h ->
  faces_within (gamma / (4 * reach mu n)) h h' ->
  close (gamma / 4) (map_regions (box_distance mu x) h) (map_regions (box_distance mu x) h').
Proof.
  intros Hn%(reach_range mu) Hgamma [_ Hh]. induction 1 as [| b c h h' [E H] _ IH]; [constructor |].
  apply Forall_cons_iff in Hh as [(_ & Hlength & _) Hh]. constructor; [| now apply IH].
  split; trivial. apply (distance_within mu _ _ _ x) in H; [| apply div_nonneg; lra].
  apply (Rle_trans _ _ _ H). subst n. right. unfold box in *. field. lra.
Qed.

Theorem quarter_lemma_proof : quarter_lemma.
Proof.
  intros mu n C gamma h h' x k **. apply nearest_within. now apply (distances_close mu n C).
Qed.

Theorem margin_lemma_proof : margin_lemma.
Proof.
  intros mu n C gamma h h' z **. apply margin_within.
  replace (gamma / 2 / 2) with (gamma / 4) by lra.
  now apply (distances_close mu n C).
Qed.

Lemma floor_le u t : 0 <= u <= t -> (floor u <= floor t)%nat.
Proof. intros H. apply le_floor. pose proof (floor_spec u). lra. Qed.

Section Grid.
Variables (N : nat) (HN : (1 <= N)%nat).

Lemma cell_below u : (cell N u < N)%nat.
Proof. unfold cell. lia. Qed.

Lemma cell_le u t : 0 <= u <= t -> (cell N u <= cell N t)%nat.
Proof. intros H. apply Nat.min_le_compat_r, floor_le. pose proof (pos_INR N). nra. Qed.

Lemma in_cell u : 0 <= u <= 1 -> cell_start N u <= u <= cell_end N u.
Proof.
  intros Hu. pose proof (INR_ge_1 N HN). unfold cell_start, cell_end, cell.
  rewrite div_le, le_div by lra. pose proof (floor_spec (INR N * u) ltac:(nra)).
  destruct (Nat.min_spec (floor (INR N * u)) (N - 1)) as [[_ ->] | [Hlast%le_INR ->]]; [lra |].
  rewrite minus_INR in * by trivial. simpl in *. nra.
Qed.

Lemma snap_near u : 0 <= u <= 1 -> Rabs (u - snap N u) <= / INR N / 2.
Proof. intros H%in_cell. apply abs_le. unfold snap, midpoint, cell_start, cell_end in *. lra. Qed.

Lemma half_cell_nonneg : 0 <= / INR N / 2.
Proof. pose proof (div_nonneg 1 (INR N) ltac:(lra) (pos_INR N)). lra. Qed.

Lemma snapped_margin mu n C h z : labelled C (is_box n) h ->
  within (sharp_margin mu n N / 2) (margin (box_distance mu) h z)
    (margin (box_distance mu) (map_regions (snap_box N) h) z).
Proof.
  intros Hh. apply (margin_moved _ _ _ _ _ _ _ Hh). intros b x Hb.
  apply (Rle_trans _ _ _ (distance_moved mu n _ _ b x half_cell_nonneg Hb snap_near)).
  unfold sharp_margin. lra.
Qed.

Lemma outer_inner mu n b x : is_box n b ->
  box_distance mu x (outer N b) <= box_distance mu x b <= box_distance mu x (inner N b).
Proof.
  intros [_ Hb].
  split; (eapply Rle_trans;
    [apply (distance_le mu 0); [lra |] | rewrite Rmult_0_r, Rplus_0_r; apply Rle_refl]);
    induction Hb as [| [lo hi] b H]; constructor; trivial; simpl in *;
    pose proof (in_cell lo); pose proof (in_cell hi); destruct (is_eq_spec lo 0), (is_eq_spec hi 1);
      lra.
Qed.
End Grid.

Theorem sharp_inclusions_proof : sharp_inclusions.
Proof.
  intros mu n C N h z HN Hh.
  replace (reach mu n / INR N) with (sharp_margin mu n N / 2) by (unfold sharp_margin; lra).
  apply event_between. now apply (snapped_margin N HN mu n C).
Qed.

Lemma sparse_miss_loses mu N h z : sparse_miss mu N h z
  = loses 0 (fun x b => box_distance mu x (outer N b))
    (fun x b => box_distance mu x (inner N b)) h z.
Proof. unfold sparse_miss. now rewrite !map_regions_twice. Qed.

Theorem sparse_inclusion_proof : sparse_inclusion.
Proof.
  intros mu n C N h z HN Hh. rewrite sparse_miss_loses.
  apply (loses_le 0 (box_distance mu) (box_distance mu)). intros a x Ha.
  apply (outer_inner N HN mu n), (labelled_in _ _ _ _ Hh Ha).
Qed.
