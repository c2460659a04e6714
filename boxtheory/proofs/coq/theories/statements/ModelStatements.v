(** Statements: trees and balls. *)

From BoxTheory Require Export Spaces.

(** The weights of trees sum to at most 1, over all G and trees. *)
Definition tree_weights : Prop :=
  forall n C, (1 <= n)%nat -> (1 <= C)%nat ->
  sums_to_at_most eq (fun a => (1 <= fst a)%nat /\ is_tree n C (fst a) (snd a))
    (fun a => tree_weight n C (fst a) (splits (snd a))) 1.

(** The bound for trees on real features, for all G and trees at once. *)
Definition tree_bound : Prop :=
  forall n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (tree_holds n C P m delta).

(** Snapping moves the distance to a ball by at most sqrt(n)/N, and so a margin by twice that. *)
Definition ball_lemma : Prop :=
  forall n N, (1 <= n)%nat -> (1 <= N)%nat ->
  (forall b x, is_ball n b ->
     Rabs (ball_distance x b - ball_distance x (snap_ball n N b)) <= sqrt (INR n) / INR N) /\
  (forall C h z, labelled C (is_ball n) h ->
     within (ball_margin n N / 2) (margin ball_distance h z)
       (margin ball_distance (map_regions (snap_ball n N) h) z)).

(** The weights of balls sum to at most 1. *)
Definition ball_weights : Prop :=
  forall n C, prior C (is_grid_ball n) (fun N h => sharp_weight (grid_balls n N) C (length h) N).

(** The bound for balls: [sharp] with M = N^(n+1) and gamma = 4 sqrt(n)/N. *)
Definition ball_bound : Prop :=
  forall n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (ball_holds n C P m delta).
