(** Statements: the paper's own distance and margin are those that the gaps give. *)

From BoxTheory Require Export Definitions.

Definition point_distance (mu : metric) (x y : list R) : R :=
  fold_right (match mu with Manhattan => Rplus | Chebyshev => Rmax end) 0
    (map (fun a => Rabs (fst a - snd a)) (combine x y)).
Definition in_box (y : list R) (b : box) : Prop := Forall2 (fun u a => fst a <= u <= snd a) y b.
Definition in_class (h : list (nat * box)) k y : Prop := exists b, In (k, b) h /\ in_box y b.

(** The greatest lower bound of a set of reals. That of the empty set is infinite. *)
Definition is_infimum (D : R -> Prop) (d : extended R) : Prop :=
  match d with
  | MinusInfinity => False
  | Finite t => forall bound, (forall u, D u -> bound <= u) <-> bound <= t
  | PlusInfinity => forall u, ~ D u
  end.

(** d > e + gamma. *)
Definition exceeds (d e : extended R) gamma : Prop :=
  match d, e with
  | Finite a, Finite b => a > b + gamma
  | PlusInfinity, Finite _ => True
  | _, _ => False
  end.

(** The corner of a that has the larger gap to b on every axis. *)
Definition far_corner (a b : box) : list R :=
  map (fun sides => let '((lo, hi), (lo', hi')) := sides in
                    if is_le (gap hi lo' hi') (gap lo lo' hi') then lo else hi) (combine a b).

(** The distances by gaps, to a box and to a class, are the infima over their points. *)
Definition distance_infimum : Prop :=
  forall mu n x, length x = n ->
  (forall b, is_box n b ->
     is_infimum (fun d => exists y, in_box y b /\ d = point_distance mu x y)
       (Finite (box_distance mu x b))) /\
  forall C h k, labelled C (is_box n) h ->
    is_infimum (fun d => exists y, in_class h k y /\ d = point_distance mu x y)
      (class_distance mu h x k).

(** A row's margin is above gamma exactly when it achieves margin gamma by Definition 2.1. At
    gamma = 0 this says that its class is nearer than every other. *)
Definition definition_2_1 : Prop :=
  forall mu n C h x y gamma, (2 <= C)%nat -> labelled C (is_box n) h ->
  misses (box_distance mu) h gamma (x, y) = false <->
  forall l, (l < C)%nat -> l <> y ->
    exceeds (class_distance mu h x l) (class_distance mu h x y) gamma.

(** d(x, b) - d(x, a) is largest at a corner of a. *)
Definition largest_change : Prop :=
  forall mu n a b, is_box n a -> is_box n b ->
  let change x := box_distance mu x b - box_distance mu x a in
  in_box (far_corner a b) a /\ forall x, length x = n -> change x <= change (far_corner a b).
