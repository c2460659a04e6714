(** Statements: the random split of a table, and the two modes of [fit]. *)

From BoxTheory Require Export ProcedureStatements.

(** The r rows are put in a canonical order: row i has rank [nth i (ranks s)]. The [draw] flags a
    of the ranks, uniformly and independently of the rows. A row is set aside if its rank is. *)
Definition is_order {T} (P : space T) r (ranks : list T -> list nat) : Prop :=
  (forall s, length s = r -> Permutation (ranks s) (seq 0 r)) /\
  forall l, observable P (fun s => ranks s = l).
Definition is_mask r a (mask : list bool) : Prop := length mask = r /\ flagged mask = a.
Definition uniform_draw {O T} (W : space O) (P : space T) r a rows (draw : O -> list bool) : Prop :=
  (forall o, is_mask r a (draw o)) /\
  forall F p mask, observable P F -> is_mask r a mask -> happens W (fun o => F (rows o)) p ->
    happens W (fun o => F (rows o) /\ draw o = mask) (p / choose (INR r) a).

(** One mode of [fit], on rows of any type T. The rows set aside [choose] one of countably many
    results, as a stored file is one of countably many. Result c has a column map [read], its
    [dimension] and [known] classes, and in held-out mode a model that errs on the rows [wrong]. *)
Record mode (O T : Type) := {
  set_aside : nat;
  ranks : list T -> list nat;
  draw : O -> list bool;
  chosen : list T -> nat;
  read : nat -> T -> row;
  dimension : nat -> nat;
  known : nat -> list nat;
  wrong : nat -> row -> bool
}.
Arguments set_aside {O T}. Arguments ranks {O T}. Arguments draw {O T}. Arguments chosen {O T}.
Arguments read {O T}. Arguments dimension {O T}. Arguments known {O T}. Arguments wrong {O T}.

Definition is_mode {O T} (W : space O) (P : space T) r rows (M : mode O T) : Prop :=
  iid W P r rows /\ is_order P r (ranks M) /\ uniform_draw W P r (set_aside M) rows (draw M) /\
  forall c, observable P (fun s => chosen M s = c) /\ borel_map P (read M c) /\
    (1 <= dimension M c)%nat /\ known M c <> [] /\ measurable P (fun z => wrong M c (read M c z)).

(** A [claim] about result c holds of the counted rows, and of their law under its column map. *)
Definition on_counted {O T} (M : mode O T) (P : law T) (rows : O -> list T)
    (claim : nat -> law row -> list row -> Prop) (o : O) : Prop :=
  let mask := map (fun rank => nth rank (draw M o) false) (ranks M (rows o)) in
  let c := chosen M (picked mask (rows o)) in
  claim c (along (read M c) P) (map (read M c) (others mask (rows o))).

Section Claims.
Context {O T : Type} (M : mode O T).
Definition all_rows_claim k (declared : bool) delta c Q (s : list row) : Prop :=
  (if declared then listed_holds else pointed_holds) k (dimension M c) (known M c) Q
    (length s) delta s.
Definition held_out_claim delta c Q (s : list row) : Prop :=
  event_holds (wrong M c) Q (length s) delta s.
Definition all_rows_class_claim k (listing : nat -> list nat -> list nat) delta c Q s : Prop :=
  let names := listing c (map snd s) in
  each_class (listed_holds k (dimension M c) names) names Q delta s.
Definition held_out_class_claim delta c Q s : Prop :=
  each_class (event_holds (wrong M c)) (known M c) Q delta s.
End Claims.

Definition all_rows_share : R := 1 / 10.
Definition held_out_share : R := 9 / 10.

(** Each mode's bound, and its list of bounds for the classes, holds with probability 1 - delta
    over the rows and the draw together. *)
Definition random_split : Prop :=
  forall O T (W : space O) (P : space T) r rows M k declared listing delta,
  is_mode W P r rows M -> 0 < delta < 1 ->
  likely W delta (on_counted M P rows (all_rows_claim M k declared delta)) /\
  likely W delta (on_counted M P rows (held_out_claim M delta)) /\
  likely W delta (on_counted M P rows (all_rows_class_claim M k listing delta)) /\
  likely W delta (on_counted M P rows (held_out_class_claim M delta)).

(** The two modes hold together at their shares of delta, and so do their lists for the classes.
    The two draws need not be independent of each other. *)
Definition both_modes : Prop :=
  forall O T (W : space O) (P : space T) r rows M H k declared listing delta,
  is_mode W P r rows M -> is_mode W P r rows H -> 0 < delta < 1 ->
  likely W delta (fun o =>
    on_counted M P rows (all_rows_claim M k declared (delta * all_rows_share)) o /\
    on_counted H P rows (held_out_claim H (delta * held_out_share)) o) /\
  likely W delta (fun o =>
    on_counted M P rows (all_rows_class_claim M k listing (delta * all_rows_share)) o /\
    on_counted H P rows (held_out_class_claim H (delta * held_out_share)) o).
