(** Statements: the multi-class margin bounds, for distributions of finite support. *)

From BoxTheory Require Export RademacherStatements.

(** * Scores: [h x l] is the score of class l at x, and the highest wins *)

(** The own score less the highest rival's. A class outside 0 .. C - 1 is an error. *)
Definition score_margin {X} (C : nat) (h : X -> nat -> R) (z : X * nat) : R :=
  let rivals := map (h (fst z)) (filter (fun l => negb (l =? snd z)) (seq 0 C)) in
  if snd z <? C then h (fst z) (snd z) - fold_right Rmax (hd 0 rivals) rivals else 0.
Definition score_error {X} C P (h : X -> nat -> R) : R :=
  probability P (fun z => is_le (score_margin C h z) 0).
Definition ramp_loss {X} C rho (h : X -> nat -> R) (s : list (X * nat)) : R :=
  sample_mean (fun z => ramp rho (score_margin C h z)) s.

(** All the functions x |-> h x l, over the scorers h of a family and the classes l. *)
Definition class_scores {F X} C (h : F -> X -> nat -> R) (a : F * {l | (l < C)%nat})
  (z : X * nat) : R := h (fst a) (fst z) (proj1_sig (snd a)).

Definition score_setting {X} (C : nat) (P : list (R * (X * nat))) (m : nat) delta : Prop :=
  (2 <= C)%nat /\ distribution P /\ (1 <= m)%nat /\ 0 < delta < 1.

Definition margin_bound_with (factor : R -> R) : Prop :=
  forall F X C P m delta rho (h : F -> X -> nat -> R),
  score_setting C P m delta -> 0 < rho -> is_family (class_scores C h) ->
  with_confidence P m delta (fun s => forall f, score_error C P (h f) <=
    formula_margin (factor (INR C)) (INR m) (ramp_loss C rho (h f) s)
      (complexity P m (class_scores C h)) rho delta).

(** * The statements *)

(** The notes' multi-class margin bound, with 2C^2. *)
Definition multiclass_margin_bound : Prop := margin_bound_with (fun C => 2 * C ^ 2).

(** The multi-class margin bound with 4C. *)
Definition multiclass_margin_4c_bound : Prop := margin_bound_with (fun C => 4 * C).
