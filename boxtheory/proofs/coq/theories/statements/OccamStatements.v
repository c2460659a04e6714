(** Statements: the binomial tail and the Occam lemma. *)

From BoxTheory Require Export Spaces.

(** The number of rows in an event is binomial. *)
Definition binomial_law : Prop :=
  forall O T (W : space O) (P : space T) m rows A k, iid W P m rows -> measurable P A ->
  happens W (fun o => count A (rows o) <= k)%nat (binomial_tail m k (Pr P A)).

(** BinInv exists. It is 1 for k >= m, and 1 - d^(1/m) for k = 0. *)
Definition bininv_values : Prop :=
  forall m k d, 0 < d <= 1 ->
  (exists p, is_bininv m k d p) /\ ((m <= k)%nat -> is_bininv m k d 1) /\
  ((1 <= m)%nat -> is_bininv m 0 d (1 - Rpower d (1 / INR m))).

(** Hoeffding's inequality for the binomial tail. *)
Definition hoeffding : Prop :=
  forall m k p, (1 <= m)%nat -> INR k / INR m <= p <= 1 ->
  binomial_tail m k p <= exp (- 2 * INR m * (p - INR k / INR m) ^ 2).

(** Chernoff: with at most E m margin errors, every m from m1 on passes. *)
Definition chernoff_size : Prop :=
  forall m k E epsilon d, 0 <= E < epsilon -> epsilon < 1 -> 0 < d -> INR k <= E * INR m ->
  ln (1 / d) / divergence E epsilon <= INR m -> binomial_tail m k epsilon <= d.

(** The Occam lemma, for any family of events (countable ones among them) fixed in advance. *)
Definition occam_lemma : Prop :=
  forall T J (P : space T) m delta (A : J -> T -> bool) (pi : J -> R),
  (forall j, measurable P (A j)) -> 0 < delta < 1 -> sums_to_at_most eq (fun _ => True) pi 1 ->
  for_most_samples P m delta (fun s =>
    forall j, below_bininv (Pr P (A j)) m (count (A j) s) (delta * pi j)).

(** [held-out]: one event fixed in advance, such as the errors of any one model. *)
Definition held_out_bound : Prop :=
  forall T (P : space T) m delta A, measurable P A -> 0 < delta < 1 ->
  for_most_samples P m delta (fun s => below_bininv (Pr P A) m (count A s) delta).
