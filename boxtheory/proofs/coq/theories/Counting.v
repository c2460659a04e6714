(** The checker's count of margin errors is never too low. *)

From Coq Require Import QArith.
From BoxTheory Require Export CertificateStatements Margins.
Local Open Scope R_scope.

Lemma fixed_gap_spec u lo hi : fixed_gap u lo hi = Z.max (Z.max (lo - u) 0) (u - hi).
Proof. unfold fixed_gap. destruct (Z.ltb_spec u lo), (Z.ltb_spec hi u); lia. Qed.

Lemma max_IZR a b : IZR (Z.max a b) = Rmax (IZR a) (IZR b).
Proof.
  destruct (Z.max_spec a b) as [[H%IZR_lt ->] | [H%IZR_le ->]];
    [rewrite Rmax_right | rewrite Rmax_left]; lra.
Qed.

Definition units (bits : N) : R := IZR (2 ^ Z.of_N bits).

Lemma units_pos bits : 0 < units bits.
Proof. apply IZR_lt, Z.pow_pos_nonneg; lia. Qed.

Lemma fixed_spec bits u : IZR (fixed bits u) <= units bits * Q2R u <= IZR (fixed bits u) + 1.
Proof.
  unfold fixed, units, Q2R. rewrite Z.shiftl_mul_pow2, <- Rmult_assoc, <- mult_IZR by lia.
  fold (Rdiv (IZR (2 ^ Z.of_N bits * Qnum u)) (IZR (Zpos (Qden u)))).
  rewrite le_div, div_le, <- plus_IZR, <- !mult_IZR by now apply IZR_lt.
  pose proof (Z.mul_div_le (Qnum u * 2 ^ Z.of_N bits) (Zpos (Qden u)) eq_refl).
  pose proof (Z.mul_succ_div_gt (Qnum u * 2 ^ Z.of_N bits) (Zpos (Qden u)) eq_refl).
  split; apply IZR_le; lia.
Qed.

Lemma max_near a b a' b' c e : 0 <= c -> Rabs (a' - c * a) <= e -> Rabs (b' - c * b) <= e ->
  Rabs (Rmax a' b' - c * Rmax a b) <= e.
Proof.
  intros Hc. rewrite <- RmaxRmult, !abs_le by trivial. unfold Rmax. do 2 destruct Rle_dec; lra.
Qed.

Section Search.
Variable mu : metric.

Lemma distance_near bits x : forall b,
  Rabs (IZR (fixed_distance mu (map (fixed bits) x) (fix_box bits b))
        - units bits * box_distance mu (map Q2R x) (real_box b)) <= INR (length x).
Proof.
  pose proof (Rlt_le _ _ (units_pos bits)) as Hunits. unfold box_distance.
  induction x as [| u x IH]; intros b; [apply abs_le; simpl; lra |].
  cbn [length]. rewrite S_INR. pose proof (pos_INR (length x)).
  destruct b as [| [lo hi] b]; [apply abs_le; simpl; lra |]. specialize (IH b).
  assert (Hgap : Rabs (IZR (fixed_gap (fixed bits u) (fixed bits lo) (fixed bits hi))
                       - units bits * gap (Q2R u) (Q2R lo) (Q2R hi)) <= 1).
  { rewrite fixed_gap_spec, !max_IZR, !minus_IZR.
    pose proof (fixed_spec bits u). pose proof (fixed_spec bits lo).
    pose proof (fixed_spec bits hi).
    repeat apply max_near; trivial; apply abs_le; lra. }
  unfold fix_box, real_box in *.
  destruct mu; simpl; [rewrite plus_IZR | rewrite max_IZR; apply max_near];
    trivial; rewrite abs_le in *; lra.
Qed.

Open Scope Z_scope.

Lemma distance_nonneg x : forall b, 0 <= fixed_distance mu x b.
Proof.
  induction x as [| u x IH]; intros [| [lo hi] b]; simpl; try lia.
  specialize (IH b). rewrite fixed_gap_spec. destruct mu; lia.
Qed.

Lemma beyond_sound x : forall t b, beyond mu t x b = true -> t < fixed_distance mu x b.
Proof.
  induction x as [| u x IH]; intros t [| [lo hi] b]; try easy. cbn [beyond fixed_distance].
  pose proof (distance_nonneg x b).
  destruct (fixed_gap u lo hi) as [| g | g];
    [| destruct (Z.ltb_spec t (Zpos g)) | destruct (Z.ltb_spec t (Zneg g))];
    try intros Hrest%IH; destruct mu; lia.
Qed.

Lemma hull_nearer x : forall b c,
  fixed_distance mu x (hull b c) <= Z.min (fixed_distance mu x b) (fixed_distance mu x c).
Proof.
  induction x as [| u x IH]; intros b c; [easy |].
  pose proof (distance_nonneg (u :: x) b). pose proof (distance_nonneg (u :: x) c).
  destruct b as [| [lo hi] b]; [now apply Z.min_glb |].
  destruct c as [| [lo' hi'] c]; [now apply Z.min_glb |].
  clear -IH. specialize (IH b c). cbn [hull fixed_distance].
  assert (fixed_gap u (Z.min lo lo') (Z.max hi hi') <= Z.min (fixed_gap u lo hi)
    (fixed_gap u lo' hi'))
    by (rewrite !fixed_gap_spec; lia).
  destruct mu; lia.
Qed.

Lemma index_cases depth boxes : index depth boxes = Bucket boxes \/
  exists deeper first rest axis pivot is_low, depth = S deeper /\ boxes = first :: rest /\
    index depth boxes = Halves (fold_right hull first rest) axis pivot
      (index deeper (filter is_low boxes)) (index deeper (filter (fun b => negb (is_low b)) boxes)).
Proof.
  destruct depth; [now left |]. destruct boxes as [| first [| a [| b [| c rest]]]]; try now left.
  cbn [index]. destruct (widest _ _) as [axis [least most]].
  destruct (least <? most); [right | now left].
  repeat eexists.
Qed.

Lemma all_beyond_sound t x depth : forall boxes b,
  all_beyond mu t x (index depth boxes) = true -> In b boxes -> t < fixed_distance mu x b.
Proof.
  induction depth as [depth IH] using lt_wf_ind. intros boxes b.
  destruct (index_cases depth boxes) as [-> | (d & first & rest & axis & pivot & is_low & ->
    & E & ->)];
    cbn [all_beyond].
  { rewrite forallb_forall. auto using beyond_sound. }
  destruct (beyond _ _ _ _) eqn:Hhull.
  - apply beyond_sound in Hhull. rewrite E. intros _. clear -Hhull.
    induction rest as [| c rest IH]; simpl in *; [now intros [<- | []] |].
    pose proof (hull_nearer x c (fold_right hull first rest)). intros [E | [<- | Hb]]; [| lia |];
      apply IH; auto; lia.
  - destruct (all_beyond _ _ _ (index d (filter is_low _))) eqn:Hlow; [| easy]. intros Hhigh Hb.
    destruct (is_low b) eqn:Hside;
      [apply (IH d (le_n _) _ b Hlow) | apply (IH d (le_n _) _ b Hhigh)];
      apply filter_In; now rewrite Hside.
Qed.

Lemma closest_sound x (Q : Z -> Prop) depth : forall boxes best,
  Q best -> (forall b, In b boxes -> Q (fixed_distance mu x b)) ->
  Q (closest mu x (index depth boxes) best).
Proof.
  induction depth as [depth IH] using lt_wf_ind. intros boxes best Hbest H.
  destruct (index_cases depth boxes) as [-> | (d & first & rest & axis & pivot & is_low & ->
    & _ & ->)];
    cbn [closest].
  - induction boxes as [| b boxes IHboxes]; simpl in *; trivial.
    destruct beyond; [| apply Z.min_case]; auto.
  - assert (forall A b, In b (filter A boxes) -> Q (fixed_distance mu x b))
      by (intros A b [Hb _]%filter_In; auto).
    destruct (best =? 0), beyond, (nth axis x 0 <=? pivot); eauto 7.
Qed.

Close Scope Z_scope.

(** The margin event, with one classifier for the rivals and another for the row's own class. *)
Definition misses_between t (rivals owns : list (nat * box)) (z : row) : bool :=
  at_most t (difference (rival (snd z) (map_regions (box_distance mu (fst z)) rivals))
                        (own (snd z) (map_regions (box_distance mu (fst z)) owns))).

Lemma clears_witness bits t rivals owns x y :
  clears mu bits t (index_classes bits rivals) (index_classes bits owns) (x, y) = true ->
  let d b := box_distance mu (map Q2R x) (real_box b) in
  exists a, In a owns /\ fst a = y /\
    forall b, In b rivals -> fst b <> y -> Q2R t < d (snd b) - d (snd a).
Proof.
  unfold clears. cbn [fst snd]. destruct (find _ _) as [[l boxes] |] eqn:E; [| easy].
  apply find_some in E as [(l' & E & _)%in_map_iff Hy%Nat.eqb_eq]. simpl in Hy.
  apply pair_equal_spec in E as [-> <-]. subst l. set (far := Z.shiftl _ _).
  pattern (closest mu (map (fixed bits) x)
    (index (length owns) (map (fun a => fix_box bits (snd a)) (filter (fun a =>
      fst a =? y)%nat owns))) far).
  apply closest_sound; [now rewrite Z.ltb_irrefl |].
  intros ? (a & <- & [Ha Hy%Nat.eqb_eq]%filter_In)%in_map_iff. destruct (_ <? far)%Z; [| easy].
  rewrite forallb_forall. intros H. exists a. repeat split; trivial. intros b Hb Hl%Nat.eqb_neq.
  specialize (H _ (in_map _ _ (fst b) (proj2 (nodup_In _ _ _) (in_map fst _ _ Hb)))).
  cbn [fst snd] in H. rewrite Hl in H. apply all_beyond_sound with (b := fix_box bits (snd b)) in H.
  2: { apply in_map_iff. exists b. now rewrite filter_In, Nat.eqb_refl. }
  apply IZR_lt in H. rewrite !plus_IZR, mult_IZR, <- INR_IZR_INZ, map_length in H.
  apply (Rmult_lt_reg_l _ _ _ (units_pos bits)).
  generalize (distance_near bits x (snd a)), (distance_near bits x (snd b)), (fixed_spec bits t).
  rewrite !abs_le. unfold rational_box in *. lra.
Qed.

Lemma clears_sound bits t rivals owns z :
  clears mu bits t (index_classes bits rivals) (index_classes bits owns) z = true ->
  misses_between (Q2R t) (map_regions real_box rivals) (map_regions real_box owns)
    (real_row z) = false.
Proof.
  destruct z as [x y]. intros (a & Ha & Hy%Nat.eqb_eq & H)%clears_witness.
  unfold misses_between, rival, own. rewrite !map_regions_twice. cbn [real_row fst snd].
  set (d b := box_distance _ _ _).
  generalize (nearest_spec (fun l => l =? y)%nat d owns), (nearest_spec (fun l =>
    negb (l =? y)%nat) d rivals).
  destruct (nearest _ (map_regions d owns)) as [| o |]; [easy | | intros Hnone;
    now destruct (Hnone a)].
  intros [_ Hown]. destruct (nearest _ _) as [| r |]; try easy.
  intros [(b & Hb & Hl%other_class & <-) _]. apply not_true_is_false. simpl. rewrite is_le_true.
  generalize (H b Hb Hl), (Hown a Ha Hy). unfold d. lra.
Qed.

(** Within any set of rows, the doubtful ones are at least as many as the margin errors. *)
Lemma doubtful_sound t rivals owns k (among : rational_row -> bool) resolutions : forall rows,
  (count (misses_between (Q2R t) (real_boxes rivals) (real_boxes owns))
     (map real_row (filter among rows))
   <= count among (doubtful mu resolutions t rivals owns k rows))%nat.
Proof.
  set (A := misses_between _ _ _).
  induction resolutions as [| bits finer IH]; intros rows; cbn [doubtful];
    destruct (length rows <=? k)%nat; try (rewrite count_length; now rewrite map_length).
  rewrite <- IH. clear. induction rows as [| z rows IH]; [easy |]. cbn [filter].
  destruct (clears _ _ _ _ _ z) eqn:E; cbn [negb filter]; destruct (among z); trivial;
    cbn [map]; rewrite !count_cons.
  - apply clears_sound in E. now replace (A _) with false.
  - destruct (A _); lia.
Qed.
End Search.
