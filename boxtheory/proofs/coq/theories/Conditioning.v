(** Rows stay independent under a map, given some of the other rows, and given the labels. *)

From BoxTheory Require Export Dynkin Masks.

(** * The image of a space, and its conditional law, are spaces *)

Definition image {T U} (f : T -> U) (P : space T) : space U.
Proof.
  refine {| measurable A := measurable P (fun z => A (f z)); Pr := along f P |}.
  - apply measurable_all.
  - intros A. apply measurable_not.
  - intros A V H. apply (measurable_union _ P (fun i z => A i (f z))). intros z. apply H.
  - intros A. apply Pr_nonneg.
  - apply Pr_all.
  - intros A V H HA Hdisjoint. apply (Pr_additive _ P (fun i z => A i (f z))); eauto.
    intros z. apply H.
Defined.

Definition conditional {T} (B : T -> bool) (P : space T) : measurable P B -> 0 < Pr P B -> space T.
Proof.
  intros HB Hpos. refine {| measurable := measurable P; Pr := given B P |}.
  - apply measurable_all.
  - apply measurable_not.
  - apply measurable_union.
  - intros A HA. apply div_nonneg; apply Pr_nonneg; auto using measurable_and.
  - unfold given. rewrite <- pr_bool, (pr_ext P _ (fun z => B z = true)), pr_bool;
      [field; lra | intros; now rewrite andb_true_r].
  - intros A V H HA Hdisjoint. unfold given, Rdiv.
    eapply Un_cv_ext; [intros k; symmetry; apply sum_scale_right |].
    apply CV_mult; [| intros e He; exists O; intros; now rewrite R_dist_eq].
    apply (Pr_additive _ P (fun i z => B z && A i z)); auto using measurable_and.
    + intros z. destruct (B z); [apply H | split; [easy | now intros []]].
    + intros i j z [_ Hi]%andb_prop [_ Hj]%andb_prop. eauto.
Defined.

Lemma each_in_map {T U} (f : T -> U) s : forall A,
  each_in A (map f s) = each_in (fun i z => A i (f z)) s.
Proof. induction s as [| z s IH]; intros A; simpl; now rewrite ?IH. Qed.

Lemma confident_image {T U} (f : T -> U) P m delta good :
  confident (image f P) m delta good -> confident P m delta (fun s => good (map f s)).
Proof.
  intros H O W E rows [Hlength Hrows]. apply (H O W E (fun o => map f (rows o))).
  apply (iid_on_intro W _ (pr W E)); [intros; rewrite map_length; auto |].
  intros A HA. destruct (Hrows (fun i z => A i (f z)) HA) as [Hevent Hpr].
  eexists. split; [apply Hevent |]. split; [apply Hpr |]. intros o. now rewrite each_in_map.
Qed.

(** * Given the rows that a mask picks *)

Section Picked.
Context {T : Type} (P : space T).

(** The events A for the picked rows and B for the others, in the order of the rows. *)
Fixpoint interleave (mask : list bool) (A B : nat -> T -> bool) : nat -> T -> bool :=
  match mask with
  | [] => A
  | true :: rest => ahead (A O) (interleave rest (fun i => A (S i)) B)
  | false :: rest => ahead (B O) (interleave rest A (fun i => B (S i)))
  end.

Lemma interleave_spec mask : forall A B,
  (forall i, measurable P (A i)) -> (forall i, measurable P (B i)) ->
  (forall i, measurable P (interleave mask A B i)) /\
  product (fun i => Pr P (interleave mask A B i)) (seq 0 (length mask))
  = product (fun i => Pr P (A i)) (seq 0 (flagged mask))
    * product (fun i => Pr P (B i)) (seq 0 (length mask - flagged mask)) /\
  forall s, length s = length mask ->
    each_in (interleave mask A B) s <-> each_in A (picked mask s) /\ each_in B (others mask s).
Proof.
  induction mask as [| flag mask IH]; intros A B HA HB.
  - split; [trivial |]. split; [simpl; lra |]. intros [|]; simpl; [tauto | easy].
  - rewrite count_cons. cbn [length]. destruct flag;
      [destruct (IH (fun i => A (S i)) B) as (Hall & Hproduct & Heach)
      | destruct (IH A (fun i => B (S i))) as (Hall & Hproduct & Heach);
        [| | rewrite Nat.sub_succ_l by apply count_length]]; trivial;
      (split; [now intros [|]; simpl |]);
      (split; [rewrite !product_first; cbn [interleave ahead Nat.sub]; rewrite Hproduct; ring |]);
      (intros [| z s] H; [easy |]); apply eq_add_S, Heach in H; unfold others, picked in *; simpl;
        tauto.
Qed.

Lemma iid_given_picked {O} (W : space O) E rows mask F :
  iid_on W P E (length mask) rows -> observable P F ->
  iid_on W P (fun o => E o /\ F (picked mask (rows o))) (length mask - flagged mask)
    (fun o => others mask (rows o)).
Proof.
  intros [Hlength Hrows] HF. split; [intros o [Ho _]; auto using others_length |]. intros B HB.
  set (chance B := product (fun i => Pr P (B i)) (seq 0 (length mask - flagged mask))).
  assert (Hboth : forall A B, (forall i, measurable P (A i)) -> (forall i, measurable P (B i)) ->
    let Q o := (E o /\ each_in B (others mask (rows o))) /\ each_in A (picked mask (rows o)) in
    event W Q /\ pr W Q = pr W E * product (fun i => Pr P (A i)) (seq 0 (flagged mask)) * chance B).
  { intros A B' HA HB' Q. destruct (interleave_spec mask A B' HA HB') as (Hall & Hproduct & Heach).
    destruct (Hrows _ Hall) as [Hevent Hpr].
    assert (Hsame : forall o, E o /\ each_in (interleave mask A B') (rows o) <-> Q o).
    { intros o. pose proof (Hlength o). pose proof (Heach (rows o)). unfold Q. tauto. }
    rewrite <- (pr_ext W _ _ Hsame), Hpr, Hproduct.
    split; [eauto using event_ext | unfold chance; ring]. }
  destruct (dynkin P W (fun o => picked mask (rows o)) E
    (fun o => E o /\ each_in B (others mask (rows o))) (chance B)) with (F := F)
    as (_ & Hevent & Hpr); trivial.
  - intros A HA. destruct (Hboth A B HA HB) as [Hevent Hpr].
    destruct (Hboth A _ HA (fun _ => measurable_all _ P)) as [Hevent' Hpr'].
    unfold chance in Hpr'.
    rewrite (product_ones _ (seq 0 (_ - _))) in Hpr' by (intros; apply Pr_all).
    assert (Hsame : forall o (Q : Prop),
      (E o /\ each_in (fun _ _ => true) (others mask (rows o))) /\ Q <-> E o /\ Q).
    { intros o Q. pose proof (each_in_all (others mask (rows o))). tauto. }
    split; [apply (event_ext W _ _ Hevent'); intros; apply Hsame |]. split; trivial.
    rewrite Hpr, <- (pr_ext W _ _ (fun o => Hsame o _)), Hpr'. ring.
  - split; [apply (event_ext W _ _ Hevent); tauto |]. fold (chance B).
    rewrite Rmult_comm, <- Hpr. apply pr_ext. tauto.
Qed.

(** The picked rows may choose one of countably many guarantees for the others. *)
Lemma confident_given_picked {K} (key : list T -> K) mask delta (good : K -> list T -> Prop) :
  countable K -> 0 <= delta -> (forall k, observable P (fun s => key s = k)) ->
  (forall k, confident P (length mask - flagged mask) delta (good k)) ->
  confident P (length mask) delta (fun s => good (key (picked mask s)) (others mask s)).
Proof.
  intros HK Hdelta Hkey H O W E rows Hrows.
  pose proof (fun k => iid_given_picked W E rows mask _ Hrows (Hkey k)) as Hgiven.
  apply (sure_cases W (fun o => key (picked mask (rows o))) (fun _ => True)); trivial; intros k _.
  - apply (iid_event W P _ _ _ (Hgiven k)).
  - apply (sure_weaken W _ _ _ _ (H k O W _ _ (Hgiven k))). now intros o [_ ->].
Qed.
End Picked.

(** * Given the labels *)

Section Labels.
Variables (P : space row) (HP : borel P) (y : nat).

(** Row i has label i of the list, and the rows of class y lie in the events A. *)
Fixpoint with_labels (labels : list nat) (A : nat -> row -> bool) : nat -> row -> bool :=
  match labels with
  | [] => fun _ _ => false
  | l :: rest =>
      if l =? y then ahead (fun z => (snd z =? y) && A O z) (with_labels rest (fun i => A (S i)))
      else ahead (fun z => snd z =? l) (with_labels rest A)
  end.

Lemma with_labels_measurable labels : forall A, (forall i, measurable P (A i)) ->
  forall i, measurable P (with_labels labels A i).
Proof.
  induction labels as [| l labels IH]; intros A HA i; simpl.
  - apply (measurable_not _ P _ (measurable_all _ P)).
  - destruct (l =? y), i; simpl; auto; [apply measurable_and; trivial |]; apply HP.
Qed.

Lemma with_labels_spec labels : forall A s, length s = length labels ->
  each_in (with_labels labels A) s <->
  map snd s = labels /\ each_in A (filter (fun z => snd z =? y) s).
Proof.
  induction labels as [| l labels IH]; intros A [| z s] H; try easy.
  apply eq_add_S in H. simpl.
  destruct (Nat.eqb_spec l y) as [-> |]; simpl; rewrite (IH _ s H);
    rewrite ?andb_true_iff, Nat.eqb_eq; destruct (Nat.eqb_spec (snd z) y); simpl;
    (split; [intuition congruence | intros [[= ? ?] ?]; intuition congruence]).
Qed.

Lemma with_labels_chance labels : 0 < Pr P (fun z => snd z =? y) -> forall A,
  product (fun i => Pr P (with_labels labels A i)) (seq 0 (length labels))
  = product (fun l => Pr P (fun z => snd z =? l)) labels
    * product (fun i =>
        given (fun z => snd z =? y) P (A i)) (seq 0 (count (fun l => l =? y) labels)).
Proof.
  intros Hpos. induction labels as [| l labels IH]; intros A; [simpl; lra |].
  rewrite count_cons. cbn [length with_labels].
  change (product ?f (l :: labels)) with (f l * product f labels).
  destruct (Nat.eqb_spec l y) as [-> |]; rewrite !product_first; cbn [ahead]; rewrite IH;
    unfold given, row in *; field; lra.
Qed.
End Labels.

Lemma iid_given_labels {O} (W : space O) (P : space row) (HP : borel P) E rows labels y Hpos :
  iid_on W P E (length labels) rows ->
  iid_on W (conditional (fun z => snd z =? y) P (proj2 (proj2 HP) y) Hpos)
    (fun o => E o /\ map snd (rows o) = labels) (count (fun l => l =? y) labels)
    (fun o => filter (fun z => snd z =? y) (rows o)).
Proof.
  intros [Hlength Hrows].
  apply (iid_on_intro W _ (pr W E * product (fun l => Pr P (fun z => snd z =? l)) labels)).
  - intros o [_ <-]. now rewrite count_map.
  - intros A HA. destruct (Hrows _ (with_labels_measurable P HP y labels A HA)) as [Hevent Hpr].
    eexists. split; [apply Hevent |]. split.
    + rewrite Hpr, with_labels_chance by trivial. symmetry. apply Rmult_assoc.
    + intros o. pose proof (Hlength o). pose proof (with_labels_spec y labels A (rows o)). tauto.
Qed.

Lemma observable_labels (P : space row) labels :
  borel P -> observable P (fun s => map snd s = labels).
Proof.
  intros HP. set (A (l : list nat) i (z : row) :=
    match nth_error l i with Some y => snd z =? y | None => false end).
  assert (HA : forall l, observable P (each_in (A l))).
  { intros l. constructor. intros i. unfold A. destruct (nth_error l i); [apply HP |].
    apply (measurable_not _ P _ (measurable_all _ P)). }
  (* The labels begin the list, and are not among its shorter beginnings. *)
  assert (Hprefix : forall s l, each_in (A l) s <-> map snd s = firstn (length s) l).
  { induction s as [| z s IH]; intros [| y l]; simpl; try easy.
    change (each_in _ s) with (each_in (A l) s). rewrite IH. unfold A. simpl. rewrite Nat.eqb_eq.
      split; [intuition congruence | now intros [= ? ?]]. }
  destruct labels as [| y l] using rev_ind.
  - apply (observable_ext P _ _ (HA [])). intros s. now rewrite Hprefix, firstn_nil.
  - clear IHl. apply
      (observable_ext P _ _ (observable_and P _ _ (HA (l ++ [y])) (observable_not P _ (HA l)))).
    intros s. rewrite !Hprefix. unfold row in *. rewrite <- (map_length snd s).
    generalize (map snd s). intros k.
    destruct (le_lt_dec (length k) (length l)) as [Hshort | Hlong].
    + rewrite firstn_app, (proj2 (Nat.sub_0_le _ _) Hshort), app_nil_r. split; [tauto |].
      intros ->. rewrite app_length in Hshort. simpl in Hshort. lia.
    + rewrite !firstn_all2 by (rewrite ?app_length; simpl; lia). split; [tauto |].
      split; [trivial | intros ->; lia].
Qed.

Lemma event_observable {O T} (W : space O) (P : space T) E m rows F :
  iid_on W P E m rows -> observable P F -> event W (fun o => E o /\ F (rows o)).
Proof.
  intros [_ Hrows] HF. apply (dynkin P W rows E E 1); trivial. intros A [H _]%Hrows.
  repeat split; trivial. lra.
Qed.
