(** Statements: what it means that the checker accepts one certificate. *)

From Coq Require Import QArith.
From BoxTheory Require Export CompactStatements Checker.
Local Open Scope R_scope.

Definition real_row (z : rational_row) : row := (map Q2R (fst z), snd z).
Definition real_box : rational_box -> box := map (fun a => (Q2R (fst a), Q2R (snd a))).
Definition real_boxes := map_regions real_box.

Fixpoint route (t : rational_tree) (x : list R) : nat :=
  match t with
  | Label k => k
  | Question i threshold missing l r =>
      let u := nth i x 0 in
      let below := is_le u (Q2R threshold) in
      if match missing with Some (v, side) => if is_eq u (Q2R v) then side else below | None =>
        below end
      then route l x else route r x
  end.

(** The rows on which the model errs. A tie is an error. *)
Definition errs (model : bounded_model) : row -> bool :=
  match model with
  | BoxesBy _ mu h => misses (box_distance mu) (real_boxes h) 0
  | TreeBy _ t => fun z => negb (route t (fst z) =? snd z)%nat
  end.

(** The conclusion of the theorem that the certificate names, for the law P and the sample s. *)
Definition conclusion (c : certificate) (P : law row) m delta (s : list row) : Prop :=
  let n := axes c in let C := classes c in
  match model c with
  | BoxesBy HeldOut _ _ | TreeBy None _ =>
      below_bininv (P (errs (model c))) m (count (errs (model c)) s) delta
  | BoxesBy (SharpAt _) mu _ => sharp_holds mu n C P m delta s
  | BoxesBy (SparseAt _) mu _ => sparse_holds mu n C P m delta s
  | BoxesBy (OnGridAt _) mu _ => on_grid_holds mu n C P m delta s
  | BoxesBy (CompactAt _) mu _ => compact_holds mu n C P m delta s
  | TreeBy (Some _) _ => tree_holds n C P m delta s
  end.

(** Wherever that conclusion holds, at the certificate's own delta, so does each stated bound.
    With j classes named by pointing, m - j stands for m, and delta pays the weight of pointing.
    The bound of class y is for its own rows and any law, such as P given y, at delta/C. *)
Definition bounds_follow (c : certificate) (rows : list rational_row) : Prop :=
  let s := map real_row rows in
  let m := length s in
  let d := Q2R (own_delta c) in
  (forall P, match named_classes c with
             | Some j => conclusion c P (m - j) (d * pointing_weight m j) s
             | None => conclusion c P m d s
             end -> P (errs (model c)) <= Q2R (upper (overall c))) /\
  forall y stated P, nth_error (per_class c) y = Some stated ->
    let own_rows := filter (fun z => snd z =? y)%nat s in
    conclusion c P (length own_rows) (d / INR (classes c)) own_rows ->
    P (errs (model c)) <= Q2R (upper stated).

(** If the checker accepts a model, the counted rows and some numbers, each number is at least
    the bound in the proved statement. *)
Definition checker_is_sound : Prop := forall c rows, accepts c rows = true -> bounds_follow c rows.
