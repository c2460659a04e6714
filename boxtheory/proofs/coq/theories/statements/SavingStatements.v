(** Statements: how many rows [sharp] saves. *)

From BoxTheory Require Export Definitions.

(** If Theorem 2.2 reaches epsilon with m rows, then [sharp] does with no margin errors from some
    size on that is below m/2.1. The grid may be any with N + 1 <= 6n/gamma. *)
Definition sharp_saves_rows : Prop :=
  forall n B C N m gamma delta epsilon,
  (1 <= B)%nat -> (2 <= C)%nat -> (1 <= N)%nat -> (1 <= m)%nat ->
  0 < gamma <= INR n -> INR N + 1 <= 6 * INR n / gamma -> 0 < delta < 1 -> 0 < epsilon < 1 ->
  formula_2_2 (INR n) (INR B) (INR C) (INR m) gamma delta <= epsilon ->
  exists size, 21 / 10 * INR size < INR m /\ forall rows p, (size <= rows)%nat ->
    is_bininv rows 0 (delta * sharp_weight (grid_boxes n N) C B N) p -> p <= epsilon.
