(** Margins, for regions of any shape. *)

From BoxTheory Require Export GeometryStatements Sums.

Lemma Forall2_image {T U} (related : T -> U -> Prop) f l :
  Forall (fun a => related a (f a)) l -> Forall2 related l (map f l).
Proof. induction 1; now constructor. Qed.

Lemma map_regions_twice {T U V} (f : T -> U) (g : U -> V) h :
  map_regions g (map_regions f h) = map_regions (fun b => g (f b)) h.
Proof. apply map_map. Qed.

Lemma map_regions_length {T U} (f : T -> U) h : length (map_regions f h) = length h.
Proof. apply map_length. Qed.

Lemma labelled_in {T} C (ok : T -> Prop) h a :
  labelled C ok h -> In a h -> (fst a < C)%nat /\ ok (snd a).
Proof. intros [_ H]. rewrite Forall_forall in H. apply H. Qed.

Lemma labelled_length {T} C (ok : T -> Prop) h : labelled C ok h -> (1 <= length h)%nat.
Proof. intros [H _]. destruct h; [easy | simpl; lia]. Qed.

Lemma labelled_map {T U} C (ok : T -> Prop) (ok' : U -> Prop) f h :
  (forall b, ok b -> ok' (f b)) -> labelled C ok h -> labelled C ok' (map_regions f h).
Proof.
  intros H [Hne Hall]. split; [now destruct h |]. apply Forall_map.
  eapply Forall_impl; [| apply Hall]. simpl. intuition.
Qed.

Lemma other_class l y : negb (l =? y) = true <-> l <> y.
Proof. now rewrite negb_true_iff, Nat.eqb_neq. Qed.

Lemma nearest_spec {T} keep (d : T -> R) h :
  match nearest keep (map_regions d h) with
  | MinusInfinity => False
  | Finite t => (exists a, In a h /\ keep (fst a) = true /\ d (snd a) = t) /\
                forall a, In a h -> keep (fst a) = true -> t <= d (snd a)
  | PlusInfinity => forall a, In a h -> keep (fst a) <> true
  end.
Proof.
  unfold nearest. induction h as [| b h IH]; simpl; [easy |].
  destruct (keep (fst b)) eqn:Hb; simpl; destruct (fold_right _ _ _) as [| t |]; simpl; trivial.
  - destruct IH as [(a & Ha & Hkeep & Ht) Hleast]. unfold Rmin.
    destruct Rle_dec;
      (split; [eauto 6 | intros c [<- | Hc] Hk; [| specialize (Hleast c Hc Hk)]; lra]).
  - split; [eauto |]. intros a [<- | Ha] Hk; [lra | now destruct (IH a)].
  - destruct IH as [(a & Ha & Hkeep & Ht) Hleast]. split; [eauto 6 |].
    intros c [<- | Hc]; [congruence | auto].
  - intros a [<- | Ha]; [congruence | auto].
Qed.

(** The margin event, with one distance for rivals and another for the row's own class. *)
Definition loses {T} t (to_rival to_own : list R -> T -> R) h (z : row) : bool :=
  at_most t (difference (rival (snd z) (map_regions (to_rival (fst z)) h))
                        (own (snd z) (map_regions (to_own (fst z)) h))).

Lemma loses_spec {T} t (to_rival to_own : list R -> T -> R) h z :
  loses t to_rival to_own h z = true <->
  forall a, In a h -> fst a = snd z -> exists b, In b h /\ fst b <> snd z /\
    to_rival (fst z) (snd b) - to_own (fst z) (snd a) <= t.
Proof.
  unfold loses, rival, own. destruct z as [x y]. cbn [fst snd].
  pose proof (nearest_spec (fun l => l =? y) (to_own x) h) as Hown.
  pose proof (nearest_spec (fun l => negb (l =? y)) (to_rival x) h) as Hrival.
  destruct (nearest _ (map_regions (to_own x) h)) as [| o |]; [easy | |].
  2: { split; [| now destruct (nearest _ _)]. intros _ a Ha Hy%Nat.eqb_eq. now destruct (Hown a). }
  destruct Hown as [(a & Ha & Hy%Nat.eqb_eq & <-) Hleast].
  destruct (nearest _ _) as [| r |]; [easy | |]; simpl.
  - destruct Hrival as [(b & Hb & Hl%other_class & <-) Hnearest]. rewrite is_le_true. split.
    + intros H c Hc Hk%Nat.eqb_eq. exists b. specialize (Hleast c Hc Hk). repeat split; trivial.
      lra.
    + intros H. destruct (H a Ha Hy) as (c & Hc & Hk%other_class & Ht).
      specialize (Hnearest c Hc Hk). lra.
  - split; [easy |]. intros H. destruct (H a Ha Hy) as (c & Hc & Hk%other_class & _).
    now destruct (Hrival c).
Qed.

Lemma loses_permutation {T} t (to_rival to_own : list R -> T -> R) h h' z :
  Permutation h h' -> loses t to_rival to_own h z = loses t to_rival to_own h' z.
Proof. intros H. apply eq_true_iff_eq. rewrite !loses_spec. now setoid_rewrite H. Qed.

Lemma loses_map {T U} t (to_rival to_own : list R -> U -> R) (f : T -> U) h z :
  loses t to_rival to_own (map_regions f h) z
  = loses t (fun x b => to_rival x (f b)) (fun x b => to_own x (f b)) h z.
Proof. unfold loses. now rewrite !map_regions_twice. Qed.

Lemma loses_le {T} t (r o r' o' : list R -> T -> R) h z :
  (forall a x, In a h -> r' x (snd a) <= r x (snd a) /\ o x (snd a) <= o' x (snd a)) ->
  loses t r o h z = true -> loses t r' o' h z = true.
Proof.
  rewrite !loses_spec. intros H Hloses a Ha Hy. destruct (Hloses a Ha Hy) as (b & Hb & Hl & Ht).
  exists b. pose proof (H a (fst z) Ha). pose proof (H b (fst z) Hb). repeat split; trivial. lra.
Qed.

Definition close (e : R) : list (nat * R) -> list (nat * R) -> Prop :=
  Forall2 (fun a b => fst a = fst b /\ Rabs (snd a - snd b) <= e).

Lemma nearest_within e keep l k : close e l k -> within e (nearest keep l) (nearest keep k).
Proof.
  unfold nearest. induction 1 as [| a b l k [E H] _ IH]; simpl; trivial. rewrite E.
  destruct (keep (fst b)); simpl; trivial. revert IH.
  do 2 destruct (fold_right _ _ _); simpl; try easy.
  rewrite !abs_le in *. unfold Rmin. do 2 destruct Rle_dec; lra.
Qed.

Lemma margin_within {T} e (d : list R -> T -> R) h h' z :
  close (e / 2) (map_regions (d (fst z)) h) (map_regions (d (fst z)) h') ->
  within e (margin d h z) (margin d h' z).
Proof.
  intros H. unfold margin, rival, own.
  generalize (nearest_within _ (fun l => l =? snd z) _ _ H).
  generalize (nearest_within _ (fun l => negb (l =? snd z)) _ _ H).
  do 4 destruct (nearest _ _); simpl; try easy. rewrite !abs_le. lra.
Qed.

Lemma margin_moved {T} e (d : list R -> T -> R) C ok move h z : labelled C ok h ->
  (forall b x, ok b -> Rabs (d x b - d x (move b)) <= e / 2) ->
  within e (margin d h z) (margin d (map_regions move h) z).
Proof.
  intros [_ Hh] H. apply margin_within. induction Hh as [| a h [_ Ha]]; constructor; simpl; auto.
Qed.

(** A margin within gamma/2 of f gives an event between {f <= 0} and {f <= gamma}. *)
Lemma event_between gamma f g : within (gamma / 2) f g ->
  (at_most 0 f = true -> at_most (gamma / 2) g = true) /\
  (at_most (gamma / 2) g = true -> at_most gamma f = true).
Proof. destruct f, g; simpl; try easy. rewrite abs_le, !is_le_true. lra. Qed.

Lemma at_most_le t t' f : t <= t' -> at_most t f = true -> at_most t' f = true.
Proof. destruct f; simpl; trivial. rewrite !is_le_true. lra. Qed.

Theorem delta_g_proof : delta_g.
Proof.
  intros mu n C h x y d HC Hy Hh Hd g.
  assert (Hclass : forall k, (k < C)%nat ->
    (exists a, In a h /\ fst a = k /\ box_distance mu x (snd a) = d k) /\
    forall a, In a h -> fst a = k -> d k <= box_distance mu x (snd a)).
  { intros k Hk%Hd. pose proof (nearest_spec (fun l => l =? k) (box_distance mu x) h) as H.
    unfold class_distance, own in Hk. rewrite Hk in H. now setoid_rewrite Nat.eqb_eq in H. }
  unfold margin. cbn [fst snd]. fold (class_distance mu h x y). rewrite (Hd y Hy). unfold rival.
  pose proof (nearest_spec (fun l => negb (l =? y)) (box_distance mu x) h) as H.
  destruct (nearest _ _) as [| t |]; [easy | |].
  - destruct H as [(b & Hb & Hr%other_class & Ht) Hleast].
    destruct (labelled_in _ _ _ _ Hh Hb) as [HbC _].
    assert (Hall : forall l, (l < C)%nat -> l <> y -> t <= d l).
    { intros l [(a & Ha & <- & <-) _]%Hclass Hl%other_class. auto. }
    pose proof (Hall _ HbC Hr). pose proof (proj2 (Hclass _ HbC) b Hb eq_refl).
    exists (t - d y), (fst b). unfold g. repeat split; trivial; [| lra].
    intros l Hl Hly. specialize (Hall l Hl Hly). lra.
  - destruct (Hclass (1 - y)%nat) as [(a & Ha & Hl & _) _]; [lia |].
    destruct (H a Ha). apply other_class. lia.
Qed.
