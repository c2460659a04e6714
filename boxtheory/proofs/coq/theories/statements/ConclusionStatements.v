(** Statements: a checked certificate's [conclusion] and its shares of delta are the proved ones. *)

From BoxTheory Require Export SplitStatements CertificateStatements.

(** Each conclusion holds with probability at least 1 - delta, for any distribution. *)
Definition conclusions_are_likely : Prop :=
  forall c P m delta, setting (axes c) (classes c) P m delta ->
  for_most_samples P m delta (conclusion c P m delta).

Definition kind_of (c : certificate) : kind :=
  match model c with
  | BoxesBy _ mu _ => if fitted c then FittedBoxes mu else WrittenBoxes mu
  | TreeBy _ _ => Trees
  end.

(** The checker gives each mode and each bound the share that the proved procedure gives it. *)
Definition shares_are_as_proved : Prop :=
  forall c,
  Q2R (mode_share c)
  = (if both_modes c then if is_held_out c then held_out_share else all_rows_share else 1) /\
  forall P m d s, is_held_out c = false -> 0 < Q2R (bound_share c) ->
  kind_holds (kind_of c) (axes c) (classes c) P m d s ->
  conclusion c P m (d * Q2R (bound_share c)) s.
