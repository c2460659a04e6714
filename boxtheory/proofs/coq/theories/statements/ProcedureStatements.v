(** Statements: the bounds of a certificate, with classes that are read from the counted rows. *)

From BoxTheory Require Export CompactStatements.

(** What a certificate of fitted boxes takes the least of. *)
Definition compact_share : R := 7 / 10.
Definition fitted_holds mu n C P m delta s : Prop :=
  compact_holds mu n C P m (delta * compact_share) s /\
  certificate_holds mu n C P m (delta * (1 - compact_share)) s.

(** What a certificate on all rows says of each kind of model. *)
Inductive kind := WrittenBoxes (mu : metric) | FittedBoxes (mu : metric) | Trees | Balls.
Definition kind_holds (k : kind) : nat -> nat -> law row -> nat -> R -> list row -> Prop :=
  match k with
  | WrittenBoxes mu => certificate_holds mu
  | FittedBoxes mu => fitted_holds mu
  | Trees => tree_holds
  | Balls => ball_holds
  end.

(** The classes are the list [names]. The rows of any other class are errors. *)
Definition listed_holds k n names (P : law row) m delta (s : list row) : Prop :=
  kind_holds k n (length names) (along (relabel names) P) m delta (map (relabel names) s).

(** The list has j more classes, read from any j of the m rows. The count is over all m rows. *)
Definition pointed_holds k n known P m delta (s : list row) : Prop :=
  forall mask, length mask = m -> let j := flagged mask in
  listed_holds k n (known ++ map snd (picked mask s)) P (m - j) (delta * pointing_weight m j) s.

(** A [bound] holds for the rows of each listed class, at an equal share of delta. *)
Definition of_class (y : nat) (z : row) : bool := snd z =? y.
Definition each_class (bound : law row -> nat -> R -> list row -> Prop)
    names (P : law row) delta s :=
  forall y, In y names -> 0 < P (of_class y) ->
  bound (given (of_class y) P) (count (of_class y) s) (delta / INR (length names))
    (filter (of_class y) s).
Definition event_holds (A : row -> bool) (P : law row) m delta s : Prop :=
  below_bininv (P A) m (count A s) delta.

(** The bounds for boxes hold together at their shares of delta, so the least of them is a bound. *)
Definition default_certificate : Prop :=
  forall mu n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (certificate_holds mu n C P m delta) /\
  for_most_samples P m delta (fitted_holds mu n C P m delta).

(** Classes named by pointing, for boxes, trees and balls. *)
Definition pointed_classes : Prop :=
  forall k n known P m delta, (1 <= n)%nat -> known <> [] -> borel P -> 0 < delta < 1 ->
  for_most_samples P m delta (pointed_holds k n known P m delta).

(** A bound for each class. The list of classes may depend on the labels in any way, at no cost. *)
Definition class_bounds : Prop :=
  forall (listing : list nat -> list nat) P m delta, borel P -> 0 < delta < 1 ->
  (forall k n, (1 <= n)%nat -> for_most_samples P m delta (fun s =>
     let names := listing (map snd s) in each_class (listed_holds k n names) names P delta s)) /\
  (forall A, measurable P A -> for_most_samples P m delta (fun s =>
     each_class (event_holds A) (listing (map snd s)) P delta s)).
