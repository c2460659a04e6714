(** Every classifier that [compact] covers has the errors of some code, and that code's weight. *)

From BoxTheory Require Export CompactWeights Sparse.

(** An active lower face is one of 1/N .. N/N, and an active upper face one of 0 .. (N - 1)/N. *)
Definition places N (b : box) : list (option nat) :=
  flat_map (fun a => [if is_eq (fst a) 0 then None else Some (floor (INR N * fst a) - 1)%nat;
                      if is_eq (snd a) 1 then None else Some (floor (INR N * snd a))]) b.
Definition from_places N := rebuild (fun i => INR (S i) / INR N) (fun i => INR i / INR N).

Fixpoint decode n N (labels : list nat) (faces : list (option nat)) : list (nat * box) :=
  match labels with
  | [] => []
  | l :: rest => (l, from_places N (firstn (2 * n) faces)) :: decode n N rest (skipn (2 * n) faces)
  end.
Definition decoded n '((_, (_, (labels, (j, (_, faces))))) : code) := decode n (S j) labels faces.

Lemma count_app {T} (A : T -> bool) l k : count A (l ++ k) = (count A l + count A k)%nat.
Proof. unfold count. now rewrite filter_app, app_length. Qed.

Lemma floor_multiple N i : (1 <= N)%nat -> floor (INR N * (INR i / INR N)) = i.
Proof.
  intros HN%INR_ge_1. replace (INR N * _) with (INR i) by (field; lra).
  apply Nat.le_antisymm; [apply INR_le, floor_spec, pos_INR | apply le_floor; lra].
Qed.

Lemma places_spec n N b : (1 <= N)%nat -> is_box n b ->
  Forall (fun a => is_multiple N (fst a) /\ is_multiple N (snd a)) b ->
  is_description n N (places N b) /\ from_places N (places N b) = b /\
  count active (places N b) = count active (describe 1 b).
Proof.
  intros HN [<- Hb] H. pose proof (INR_ge_1 N HN). unfold is_description, from_places.
  induction H as [| [lo hi] b [[i Ei] [j Ej]] _ IH]; [simpl; auto |].
  apply Forall_cons_iff in Hb as [Hside Hb]. destruct (IH Hb) as ([Hlength Hall] & E & Hcount).
  cbn [places describe flat_map app rebuild fst snd length] in *. fold (places N b) (describe 1 b).
  rewrite E, !count_cons, Hcount, Hlength. subst lo hi. rewrite !floor_multiple by trivial.
  assert (Hi : (i <= N)%nat) by (apply INR_le; rewrite <- (Rmult_1_l (INR N)); apply div_le; lra).
  assert (Hj : (j <= N)%nat) by (apply INR_le; rewrite <- (Rmult_1_l (INR N)); apply div_le; lra).
  assert (Hlo : INR i / INR N <> 0 -> S (i - 1) = i) by (destruct i; [simpl; lra | lia]).
  assert (Hhi : INR j / INR N <> 1 -> j <> N) by (intros Hne ->; apply Hne; field; lra).
  destruct (is_eq_spec (INR i / INR N) 0), (is_eq_spec (INR j / INR N) 1); rewrite ?Hlo by trivial;
    repeat split; try congruence; try lia; repeat apply Forall_cons; trivial; intros k [= <-];
    try specialize (Hhi ltac:(trivial)); lia.
Qed.

Lemma decode_places n C N h : (1 <= N)%nat -> Forall (fun a => (fst a < C)%nat /\
  is_box n (snd a)) h ->
  every_face (is_multiple N) (is_multiple N) h ->
  let faces := flat_map (fun a => places N (snd a)) h in
  is_description (n * length h) N faces /\ decode n N (map fst h) faces = h /\
  count active faces = active_faces h.
Proof.
  intros HN Hh H. unfold active_faces, is_description.
  induction H as [| [l b] h Hb _ IH]; [simpl; repeat split; [lia | constructor] |].
  apply Forall_cons_iff in Hh as [[_ Hbox] Hh]. destruct (IH Hh) as ([Hlength Hall] & E & Hcount).
  destruct (places_spec n N b HN Hbox Hb) as ([Hlength' Hall'] & E' & Hcount').
  cbn [flat_map map decode fst snd length] in *.
  rewrite !count_app, app_length, Forall_app, firstn_app, skipn_app, Hlength', Nat.sub_diag,
    firstn_all2, skipn_all2, firstn_O, app_nil_r by lia.
  repeat split; trivial; [lia | simpl; now rewrite E, E' | lia].
Qed.

Lemma in_faces size N d :
  is_description size N d -> In d (words (None :: map Some (seq 0 N)) (2 * size)).
Proof. apply in_descriptions. Qed.

Lemma distinct_below C labels : incl labels (seq 0 C) -> (distinct_labels labels <= C)%nat.
Proof.
  intros H. rewrite <- (seq_length C 0). apply NoDup_incl_length; [apply NoDup_nodup |].
  intros l Hl%nodup_In. auto.
Qed.

Lemma distinct_permutation l k : Permutation l k -> distinct_labels l = distinct_labels k.
Proof.
  intros H. apply Permutation_length, NoDup_Permutation; try apply NoDup_nodup.
  intros a. now rewrite !nodup_In, H.
Qed.

Lemma active_permutation h h' : Permutation h h' -> active_faces h = active_faces h'.
Proof. unfold active_faces. induction 1; cbn [flat_map]; rewrite ?count_app; lia. Qed.

Lemma constant_misses {T} d (h : list (nat * T)) y z : h <> [] -> (forall a, In a h -> fst a = y) ->
  misses d h 0 z = negb (snd z =? y).
Proof.
  intros Hne H. apply eq_true_iff_eq. change (misses d h 0 z) with (loses 0 d d h z).
  rewrite loses_spec, other_class. split.
  - intros Hloses E. destruct h as [| a h]; [easy |].
    destruct (Hloses a) as (b & Hb%H & Hl & _); [now left | rewrite H by (now left) |]; congruence.
  - intros Hy a Ha%H E. congruence.
Qed.

Lemma has_code mu n C N h : (1 <= N)%nat -> labelled C (is_box n) h -> is_compact N h ->
  exists k, is_code n C k /\ code_weight n C k = compact_weight_of n C N h /\
    forall z, misses (box_distance mu) h 0 z = misses (box_distance mu) (decoded n k) 0 z.
Proof.
  intros HN Hh [Hfaces Hpaid]. unfold compact_weight_of, compact_weight.
  assert (Hlabels : incl (map fst h) (seq 0 C)).
  { intros l (a & <- & [Ha _]%(labelled_in _ _ _ _ Hh))%in_map_iff. apply in_seq. lia. }
  pose proof (distinct_below _ _ Hlabels) as HC. destruct Hh as [Hne Hh].
  pose proof (distinct_range (map fst h) ltac:(now destruct h)) as Hc. rewrite map_length in Hc.
  destruct (Nat.eqb_spec (distinct_labels (map fst h)) 1) as [Hone | Hmany].
  - rewrite Hone in *. unfold distinct_labels in Hone.
    destruct (nodup _ _) as [| y [| ]] eqn:E; try easy.
    assert (Hy : forall l, In l (map fst h) <-> In l [y]) by (intros; now rewrite <- E, nodup_In).
    destruct (bags_complete (seq 0 C) 1 [y]) as (k & Hk & ->%Permutation_length_1_inv); trivial.
    { now intros l Hl%Hy%Hlabels. }
    exists (1, (0, ([y], (0, (0, repeat None (2 * (n * 1)))))))%nat. repeat split; trivial.
    + rewrite <- Nat.mul_assoc. apply in_faces. split; [apply repeat_length |].
      apply Forall_forall. now intros face ->%repeat_spec.
    + now induction (2 * (n * 1))%nat.
    + unfold code_weight, spare_weight, faces_paid. cbn [Nat.eqb Nat.add Nat.sub pow].
      change (choose ?a 0) with 1. rewrite !Rmult_1_r, Rinv_1. lra.
    + intros z. rewrite !(constant_misses _ _ y); trivial; [easy | now intros a [<- | []] |].
      now intros a [-> | []]%(in_map fst)%Hy.
  - destruct (bags_complete (seq 0 C) (length h) _ (map_length _ _) Hlabels) as (k & Hk & Hperm).
    pose proof (distinct_permutation _ _ Hperm) as Hdistinct.
    apply Permutation_sym, Permutation_map_inv in Hperm as (h' & -> & Hperm).
    destruct (decode_places n C N h') as (Hwords%in_faces & E & Hcount);
      [trivial | now rewrite <- Hperm | unfold every_face; now rewrite <- Hperm |].
    rewrite <- (active_permutation _ _ Hperm) in Hcount.
    rewrite <- (Permutation_length Hperm), Nat.mul_assoc in Hwords.
    set (c := distinct_labels (map fst h)) in *. destruct N as [| j]; [lia |].
    exists (c, (length h - c, (map fst h', (j, (active_faces h - length h,
      flat_map (fun a => places (S j) (snd a)) h')))))%nat.
    unfold is_code, code_weight, decoded, spare_weight, faces_paid.
    rewrite E, (proj2 (Nat.eqb_neq c 1) Hmany), !Nat.eqb_eq.
    replace (c + (length h - c))%nat with (length h) by lia.
    replace (length h + (active_faces h - length h))%nat with (active_faces h) by lia.
    repeat split; trivial; try lia; [rewrite !Rinv_mult; unfold Rdiv; ring |].
    intros z. now apply (loses_permutation 0).
Qed.

Theorem compact_weights_proof : compact_weights.
Proof.
  intros mu n C pi. destruct (code_weights n C) as [Hpos Hsum]. split.
  { intros a (HN & Hh & Ha). destruct (has_code mu n C _ _ HN Hh Ha) as (k & Hk & E & _).
    unfold pi. rewrite <- E. auto. }
  intros l Hl HD. set (codes a k := code_weight n C k = pi a /\
    forall z, misses (box_distance mu) (snd a) 0 z = misses (box_distance mu) (decoded n k) 0 z).
  enough (exists all, distinct eq all /\ Forall (is_code n C) all /\
    sum pi l = sum (code_weight n C) all /\ forall k, In k all -> exists a, In a l /\ codes a k)
    as (all & ? & ? & -> & _) by auto.
  induction Hl as [| a l Hnew _ IH]; [exists []; now repeat constructor |].
  apply Forall_cons_iff in HD as [(HN & Hh & Ha) HD].
  destruct (IH HD) as (all & Hall & Hcodes & E & Hfrom).
  destruct (has_code mu n C _ _ HN Hh Ha) as (k & Hk & Hweight & Herrors). exists (k :: all).
  repeat split; [constructor; trivial | auto | simpl; now rewrite E, Hweight |].
  - rewrite Forall_forall in *. intros k' (b & Hb & Hweight' & Herrors')%Hfrom <-.
    apply (Hnew b Hb).
    split; [now rewrite <- Hweight' | intros z; now rewrite Herrors, Herrors'].
  - intros k' [<- | (b & ? & ?)%Hfrom]; [exists a | exists b]; simpl; auto. now repeat split; auto.
Qed.

Lemma compact_confidence mu n C P m delta : borel P -> 0 <= delta ->
  confident P m delta (compact_holds mu n C P m delta).
Proof.
  intros HP Hdelta. eapply confident_weaken.
  - apply (occam P eq _ (fun k => misses (box_distance mu) (decoded n k) 0) _ m delta Hdelta
      (code_weights n C)); [auto using measurable_box_miss | now intros i j ->].
  - intros s _ H N h HN Hh Hcompact.
    destruct (has_code mu n C N h HN Hh Hcompact) as (k & Hk & <- & E).
    apply (sandwich P _ _ _ _ _ _ (H k Hk)); auto using measurable_box_miss. intros z.
    now rewrite E.
Qed.

Theorem compact_bound_proof : compact_bound.
Proof.
  intros mu n C P m delta (_ & _ & HP & _ & Hdelta).
  apply confident_most, compact_confidence; [trivial | lra].
Qed.
