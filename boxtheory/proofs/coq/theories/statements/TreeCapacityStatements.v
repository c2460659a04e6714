(** Statements: two-class trees on binary features, and with any thresholds. *)

From BoxTheory Require Export Spaces RademacherStatements.

(** [grown_from k t]: the function t is the tree k, with any real numbers for its thresholds. *)
Fixpoint grown_from (k : tree) (t : list R -> nat) : Prop :=
  match k with
  | Leaf class => forall x, t x = class
  | Split i _ l r => exists threshold low high, grown_from l low /\ grown_from r high /\
      forall x, t x = if is_le (nth i x 0) threshold then low x else high x
  end.
Definition threshold_tree n s (t : list R -> nat) : Prop :=
  exists k, is_tree n 2 1 k /\ splits k = s /\ grown_from k t.

Definition shatters {T} (family : (T -> bool) -> Prop) (points : list T) : Prop :=
  forall labels, length labels = length points -> exists f, family f /\ map f points = labels.

Definition formula_labellings (n s d : nat) : R := 2 * (8 * INR n) ^ s * choose (INR d + INR s) s.
Definition formula_tree_binary (n s m k delta : R) : R :=
  k / m + sqrt (((2 * s + 2) * log2 (n + 3) + ln (2 / delta)) / (2 * m)).
Definition formula_tree_vc (s : nat) (dimension m k delta : R) : R :=
  let d := Rmin dimension m in
  k / m + sqrt (2 * d * (1 + ln (m / d)) / m) + deviation m (delta * w (S s)).

(** The notes' bound. Every threshold is 1/2, which makes every split of a feature in {0, 1}. *)
Definition binary_tree_bound : Prop :=
  forall n P m delta, setting n 2 P m delta ->
  for_most_samples P m delta (fun rows => forall t, is_tree n 2 1 t ->
    Pr P (tree_miss 1 t) <=
    formula_tree_binary (INR n) (INR (splits t)) (INR m) (INR (count (tree_miss 1 t) rows)) delta).

(** How many points the trees of s splits can shatter. *)
Definition tree_vc_dimension : Prop :=
  forall n s points, (1 <= n)%nat ->
  shatters (fun f => exists t, threshold_tree n s t /\ forall x, f x = (t x =? 1)) points ->
  2 ^ length points <= formula_labellings n s (length points) /\
  INR (length points) * ln (4 / 3) <= ln 2 + INR s * ln (24 * INR n).

(** The VC bound, for finite support: d s + 1 points have too many labellings for s splits. *)
Definition tree_vc_bound : Prop :=
  forall n (P : list (R * row)) m delta (d : nat -> nat),
  (1 <= n)%nat -> distribution P -> (1 <= m)%nat -> 0 < delta < 1 ->
  (forall s, (1 <= d s)%nat /\ formula_labellings n s (S (d s)) < 2 ^ S (d s)) ->
  with_confidence P m delta (fun rows => forall s t, threshold_tree n s t ->
    let wrong (z : row) := negb (t (fst z) =? snd z) in
    probability P wrong <= formula_tree_vc s (INR (d s)) (INR m) (INR (count wrong rows)) delta).
