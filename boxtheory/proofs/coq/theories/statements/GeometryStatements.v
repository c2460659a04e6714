(** Statements: distances and margins. *)

From BoxTheory Require Export Definitions.

(** Moving every face by at most gamma/(4n), or gamma/4 for Chebyshev, moves every d(x, S_k)
    by at most gamma/4. *)
Definition quarter_lemma : Prop :=
  forall mu n C gamma h h' x k, (1 <= n)%nat -> 0 < gamma -> labelled C (is_box n) h ->
  faces_within (gamma / (4 * reach mu n)) h h' ->
  within (gamma / 4) (class_distance mu h x k) (class_distance mu h' x k).

(** The same move changes every margin by at most gamma/2. *)
Definition margin_lemma : Prop :=
  forall mu n C gamma h h' z, (1 <= n)%nat -> 0 < gamma -> labelled C (is_box n) h ->
  faces_within (gamma / (4 * reach mu n)) h h' ->
  within (gamma / 2) (margin (box_distance mu) h z) (margin (box_distance mu) h' z).

(** If every class has a box, Guermeur's (g_y - max of the other g_l)/2 is half the margin. *)
Definition delta_g : Prop :=
  forall mu n C h x y (d : nat -> R), (2 <= C)%nat -> (y < C)%nat -> labelled C (is_box n) h ->
  (forall k, (k < C)%nat -> class_distance mu h x k = Finite (d k)) ->
  let g k := sum d (seq 0 C) / INR C - d k in
  exists f r, margin (box_distance mu) h (x, y) = Finite f /\ (r < C)%nat /\ r <> y /\
              (forall l, (l < C)%nat -> l <> y -> g l <= g r) /\ (g y - g r) / 2 = f / 2.
