(** Statements: the multi-class SVM and its dual. *)

From BoxTheory Require Export KernelStatements.

(** Row i has the features [Phi i] and the class [y i]. Weights are sums of multiples of vectors. *)
Section Programs.
Context {V : Type} (dot : V -> V -> R) (m C : nat) (c : R) (Phi : nat -> V) (y : nat -> nat).

Definition row_score (weights : list (R * V)) (i : nat) : R :=
  sum (fun a => fst a * dot (snd a) (Phi i)) weights.
Definition squared_norm (W : nat -> list (R * V)) : R :=
  sum (fun l => gram dot (W l) (W l)) (seq 0 C).

Definition primal_feasible (W : nat -> list (R * V)) (xi : nat -> R) : Prop :=
  forall i, (i < m)%nat -> 0 <= xi i /\
  forall l, (l < C)%nat -> l <> y i -> 1 - xi i <= row_score (W (y i)) i - row_score (W l) i.
Definition primal_value W (xi : nat -> R) : R := squared_norm W / 2 + c * sum xi (seq 0 m).

Definition dual_weights (alpha : nat -> nat -> R) l := map (fun i => (alpha i l, Phi i)) (seq 0 m).
Definition dual_feasible (alpha : nat -> nat -> R) : Prop :=
  forall i, (i < m)%nat -> sum (alpha i) (seq 0 C) = 0 /\ alpha i (y i) <= c /\
  forall l, (l < C)%nat -> l <> y i -> alpha i l <= 0.
Definition dual_value (alpha : nat -> nat -> R) : R :=
  sum (fun i => alpha i (y i)) (seq 0 m) - squared_norm (dual_weights alpha) / 2.
End Programs.

(** No dual value exceeds a primal value, and the two come as close as one likes. *)
Definition svm_duality : Prop :=
  forall V (dot : V -> V -> R) m C c Phi y,
  is_semidefinite dot -> 0 <= c -> (forall i, (i < m)%nat -> (y i < C)%nat) ->
  let feasible W xi alpha := primal_feasible dot m C Phi y W xi /\ dual_feasible m C c y alpha in
  let gap W xi alpha := primal_value dot m C c W xi - dual_value dot m C Phi y alpha in
  (forall W xi alpha, feasible W xi alpha -> 0 <= gap W xi alpha) /\
  forall epsilon, 0 < epsilon -> exists W xi alpha, feasible W xi alpha /\ gap W xi alpha < epsilon.
