(** Statements: [sharp], [sparse] and [on-grid]. *)

From BoxTheory Require Export Spaces.

(** There are M = (N(N+1)/2)^n grid boxes, and binom(MC + B - 1, B) multisets of B labelled ones. *)
Definition grid_count : Prop :=
  forall n N C B, (1 <= B)%nat ->
  has_size eq (is_grid_box n N) (grid_boxes n N) /\
  has_size (@Permutation _) (fun h => labelled C (is_grid_box n N) h /\ length h = B)
    (multisets (grid_boxes n N) C B).

(** {f <= 0} lies in {snapped f <= n/N}, which lies in {f <= 2n/N} (1/N and 2/N for Chebyshev). *)
Definition sharp_inclusions : Prop :=
  forall mu n C N h z, (1 <= N)%nat -> labelled C (is_box n) h ->
  let middle := misses (box_distance mu) (map_regions (snap_box N) h) (reach mu n / INR N) z in
  (misses (box_distance mu) h 0 z = true -> middle = true) /\
  (middle = true -> misses (box_distance mu) h (sharp_margin mu n N) z = true).

(** The event of the inner and outer boxes contains {f <= 0}. *)
Definition sparse_inclusion : Prop :=
  forall mu n C N h z, (1 <= N)%nat -> labelled C (is_box n) h ->
  misses (box_distance mu) h 0 z = true -> sparse_miss mu N h z = true.

(** The weights of [sharp] sum to at most 1, over all N, B and multisets of grid boxes. *)
Definition sharp_weights : Prop :=
  forall n C, prior C (is_grid_box n) (fun N h => sharp_weight (grid_boxes n N) C (length h) N).

(** So do the weights that [sparse] and [on-grid] share, over all multisets of descriptions. *)
Definition sparse_weights : Prop :=
  forall n C, (1 <= C)%nat -> prior C (is_description n) (sparse_weight n C).

(** [sharp]. *)
Definition sharp_bound : Prop :=
  forall mu n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (sharp_holds mu n C P m delta).

(** [sparse]. *)
Definition sparse_bound : Prop :=
  forall mu n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (sparse_holds mu n C P m delta).

(** [on-grid]. *)
Definition on_grid_bound : Prop :=
  forall mu n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (on_grid_holds mu n C P m delta).
