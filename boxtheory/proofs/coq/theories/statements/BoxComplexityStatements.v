(** Statements: the Rademacher bound for boxes, for distributions of finite support. *)

From BoxTheory Require Export RademacherStatements.

(** An infinite margin does not depend on the faces, and adds no complexity. *)
Definition finite_part (f : extended R) : R := match f with Finite a => a | _ => 0 end.
Definition extended_ramp rho (f : extended R) : R :=
  match f with MinusInfinity => 1 | Finite a => ramp rho a | PlusInfinity => 0 end.
Definition has_labels n (labels : list nat) (h : list (nat * box)) : Prop :=
  map fst h = labels /\ Forall (fun a => is_box n (snd a)) h.

Definition formula_boxes_complexity (n B m : R) : R := 2 * n * B / sqrt (2 * m).
Definition formula_rademacher_boxes (n B C : nat) (m loss rho delta : R) : R :=
  formula_margin 2 m loss (formula_boxes_complexity (INR n) (INR B) m) rho
    (delta / choose (INR B + INR C - 1) B).

(** * The statements *)

(** The complexity of the Manhattan margins of any classifiers whose boxes have fixed labels. *)
Definition boxes_complexity_bound : Prop :=
  forall F n labels (h : F -> list (nat * box)) s,
  inhabited F -> s <> [] -> (forall f, has_labels n labels (h f)) ->
  sample_complexity (fun f z => finite_part (margin (box_distance Manhattan) (h f) z)) s
  <= formula_boxes_complexity (INR n) (INR (length labels)) (INR (length s)).

(** The Rademacher bound for boxes: B and rho are fixed in advance. *)
Definition rademacher_boxes_bound : Prop :=
  forall n B C P m delta rho, distribution P -> (1 <= m)%nat -> 0 < delta < 1 -> 0 < rho ->
  with_confidence P m delta (fun s => forall h, labelled C (is_box n) h -> length h = B ->
    probability P (misses (box_distance Manhattan) h 0) <=
    formula_rademacher_boxes n B C (INR m)
      (sample_mean (fun z => extended_ramp rho (margin (box_distance Manhattan) h z)) s) rho delta).
