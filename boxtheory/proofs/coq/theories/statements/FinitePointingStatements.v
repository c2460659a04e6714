(** Statements: classes named by pointing, for the bounds that are proved for finite support. *)

From BoxTheory Require Export Definitions.

Definition finite_image {T U} (f : T -> U) (P : list (R * T)) :=
  map (fun a => (fst a, f (snd a))) P.

(** Any bound for a fixed list of classes holds on the other rows when j more classes are read
    from j of the m rows. *)
Definition pointed_any_bound : Prop :=
  forall T (bound : nat -> list (R * (T * nat)) -> nat -> R -> list (T * nat) -> Prop)
    (known : list nat) P m delta, distribution P -> 0 < delta < 1 ->
  (forall C Q size d, (length known <= C)%nat -> distribution Q -> 0 < d < 1 ->
     with_confidence Q size d (bound C Q size d)) ->
  with_confidence P m delta (fun s => forall mask, length mask = m ->
    let j := flagged mask in
    let rename z := (fst z, position (snd z) (known ++ map snd (picked mask s))) in
    bound (length known + j)%nat (finite_image rename P) (m - j)%nat (delta * pointing_weight m j)
      (map rename (others mask s))).
