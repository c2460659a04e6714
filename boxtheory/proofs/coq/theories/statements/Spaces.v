(** Probability spaces, and samples of independent, identically distributed rows. *)

From BoxTheory Require Export Definitions.

(** Kolmogorov's axioms. An event is given by its indicator. [Pr] of an event that is not
    measurable is any number, and nothing is proved from it. *)
Definition is_union {T} (A : nat -> T -> bool) (U : T -> bool) : Prop :=
  forall z, U z = true <-> exists i, A i z = true.
Record space (T : Type) := {
  measurable : (T -> bool) -> Prop;
  Pr :> (T -> bool) -> R;
  measurable_all : measurable (fun _ => true);
  measurable_not : forall A, measurable A -> measurable (fun z => negb (A z));
  measurable_union : forall A U, is_union A U -> (forall i, measurable (A i)) -> measurable U;
  Pr_nonneg : forall A, measurable A -> 0 <= Pr A;
  Pr_all : Pr (fun _ => true) = 1;
  Pr_additive : forall A U, is_union A U -> (forall i, measurable (A i)) ->
    (forall i j z, A i z = true -> A j z = true -> i = j) ->
    Un_cv (fun k => sum (fun i => Pr (A i)) (seq 0 k)) (Pr U)
}.
Arguments measurable {T}. Arguments Pr {T}.

(** [Q] is an event, and its probability is p. *)
Definition happens {O} (W : space O) (Q : O -> Prop) (p : R) : Prop :=
  exists G, measurable W G /\ Pr W G = p /\ forall o, G o = true <-> Q o.

(** [good] holds on an event of probability at least 1 - delta. *)
Definition likely {O} (W : space O) delta (good : O -> Prop) : Prop :=
  exists G, measurable W G /\ 1 - delta <= Pr W G /\ forall o, G o = true -> good o.

(** On the space W, [rows] are m independent draws from P: for any measurable events A_i, the
    chance that each row i lies in A_i is the product of their chances. *)
Fixpoint each_in {T} (A : nat -> T -> bool) (s : list T) : Prop :=
  match s with [] => True | z :: rest => A O z = true /\ each_in (fun i => A (S i)) rest end.
Definition iid {O T} (W : space O) (P : space T) (m : nat) (rows : O -> list T) : Prop :=
  (forall o, length (rows o) = m) /\
  forall A, (forall i, measurable P (A i)) ->
    happens W (fun o => each_in A (rows o)) (product (fun i => Pr P (A i)) (seq 0 m)).

(** With probability at least 1 - delta, m independent draws from P are [good]. *)
Definition for_most_samples {T} (P : space T) m delta (good : list T -> Prop) : Prop :=
  forall O (W : space O) rows, iid W P m rows -> likely W delta (fun o => good (rows o)).

(** The product sigma-algebra: the properties of a sample that are events. *)
Inductive observable {T} (P : space T) : (list T -> Prop) -> Prop :=
  | observable_each A : (forall i, measurable P (A i)) -> observable P (each_in A)
  | observable_not F : observable P F -> observable P (fun s => ~ F s)
  | observable_union (F : nat -> list T -> Prop) U :
      (forall i, observable P (F i)) -> (forall s, U s <-> exists i, F i s) -> observable P U.

(** A law gives events their probabilities. A space is one, and so are its image under a map and
    its conditional law on an event. *)
Definition law (T : Type) : Type := (T -> bool) -> R.
Definition along {T U} (f : T -> U) (P : law T) : law U := fun A => P (fun z => A (f z)).
Definition given {T} (B : T -> bool) (P : law T) : law T :=
  fun A => P (fun z => andb (B z) (A z)) / P B.

(** A distribution of rows is Borel if the coordinates, their number and the class are random
    variables. *)
Definition borel_map {T} (P : space T) (f : T -> row) : Prop :=
  (forall i t, measurable P (fun z => is_le (nth i (fst (f z)) 0) t)) /\
  (forall i, measurable P (fun z => i <? length (fst (f z)))) /\
  (forall y, measurable P (fun z => snd (f z) =? y)).
Definition borel (P : space row) : Prop := borel_map P (fun z => z).

(** The true error of a classifier. *)
Definition risk {T} (P : law row) distance (h : list (nat * T)) : R := P (misses distance h 0).

(** * What each bound says of one sample s, for all B, N and classifiers at once *)

Definition setting n C (P : space row) m delta : Prop :=
  (1 <= n)%nat /\ (2 <= C)%nat /\ borel P /\ (1 <= m)%nat /\ 0 < delta < 1.

Definition sharp_holds mu n C P m delta (s : list row) : Prop :=
  forall N h, (1 <= N)%nat -> labelled C (is_box n) h ->
  below_bininv (risk P (box_distance mu) h) m
    (count (misses (box_distance mu) h (sharp_margin mu n N)) s)
    (delta * sharp_weight (grid_boxes n N) C (length h) N).
Definition sparse_holds mu n C P m delta (s : list row) : Prop :=
  forall N h, (1 <= N)%nat -> labelled C (is_box n) h ->
  below_bininv (risk P (box_distance mu) h) m (count (sparse_miss mu N h) s)
    (delta * sparse_weight n C N (map_regions (describe N) h)).
Definition on_grid_holds mu n C P m delta (s : list row) : Prop :=
  forall N h, (1 <= N)%nat -> labelled C (is_box n) h -> on_grid N h ->
  below_bininv (risk P (box_distance mu) h) m (count (misses (box_distance mu) h 0) s)
    (delta * sparse_weight n C N (map_regions (describe N) h)).
Definition certificate_holds mu n C P m delta s : Prop :=
  sharp_holds mu n C P m (delta / 3) s /\ sparse_holds mu n C P m (delta / 3) s /\
  on_grid_holds mu n C P m (delta / 3) s.

Definition tree_holds n C (P : law row) m delta (s : list row) : Prop :=
  forall G t, (1 <= G)%nat -> is_tree n C G t ->
  below_bininv (P (tree_miss G t)) m (count (tree_miss G t) s)
    (delta * tree_weight n C G (splits t)).
Definition ball_holds n C P m delta (s : list row) : Prop :=
  forall N h, (1 <= N)%nat -> labelled C (is_ball n) h ->
  below_bininv (risk P ball_distance h) m (count (misses ball_distance h (ball_margin n N)) s)
    (delta * sharp_weight (grid_balls n N) C (length h) N).
