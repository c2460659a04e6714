(** Statements: the bound [compact], for boxes whose faces are multiples of 1/N. *)

From BoxTheory Require Export Spaces.

Definition is_multiple (N : nat) (u : R) : Prop := exists i, u = INR i / INR N.
Definition on_lattice N := every_face (is_multiple N) (is_multiple N).
Definition distinct_labels (labels : list nat) : nat := length (nodup Nat.eq_dec labels).
Definition active_faces (h : list (nat * box)) : nat :=
  count active (flat_map (fun a => describe 1 (snd a)) h).

(** B boxes of c classes have A active faces in all. With one class the classifier is constant. *)
Definition class_weight (C c : nat) : R := w (S (C - c)) * (INR C + 1) / INR C.
Definition compact_weight (n C N B c A : nat) : R :=
  class_weight C c / choose (INR C) c *
  if c =? 1 then 1
  else w (S (B - c)) / choose (INR (B - 1)) (c - 1)
       * (w (S (A - B)) / choose (INR (2 * n * B)) A) * (w N / INR N ^ A).
Definition compact_weight_of n C N (h : list (nat * box)) : R :=
  compact_weight n C N (length h) (distinct_labels (map fst h)) (active_faces h).
Definition is_compact N (h : list (nat * box)) : Prop :=
  on_lattice N h /\ (distinct_labels (map fst h) = 1 \/ length h <= active_faces h)%nat.

Definition compact_holds mu n C (P : law row) m delta (s : list row) : Prop :=
  forall N h, (1 <= N)%nat -> labelled C (is_box n) h -> is_compact N h ->
  below_bininv (risk P (box_distance mu) h) m (count (misses (box_distance mu) h 0) s)
    (delta * compact_weight_of n C N h).

(** The weights of [compact] sum to at most 1, over all N and all classifiers to which it applies.
    Classifiers count once if they have the same weight and the same errors. *)
Definition compact_weights : Prop :=
  forall mu n C, let pi a := compact_weight_of n C (fst a) (snd a) in
  sums_to_at_most
    (fun a b => pi a = pi b /\
       forall z, misses (box_distance mu) (snd a) 0 z = misses (box_distance mu) (snd b) 0 z)
    (fun a => (1 <= fst a)%nat /\ labelled C (is_box n) (snd a) /\ is_compact (fst a) (snd a)) pi 1.

(** [compact]. *)
Definition compact_bound : Prop :=
  forall mu n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (compact_holds mu n C P m delta).
