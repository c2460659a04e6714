(** Statements: the paper's lemma on a ghost sample. *)

From BoxTheory Require Export Spaces.

(** Lemma 2.4, for any set H of classifiers. Of 2m rows, the first m are the sample and the others
    the ghost sample. Q is an event, and at most twice as likely as any event G that contains T. *)
Definition lemma_2_4 : Prop :=
  forall O (W : space O) P rows mu n C (H : list (nat * box) -> Prop) m gamma epsilon G,
  borel P -> iid W P (m + m) rows -> (forall h, H h -> labelled C (is_box n) h) ->
  0 < epsilon -> 8 / epsilon <= INR m ->
  let achieves h o := count (misses (box_distance mu) h gamma) (firstn m (rows o)) = 0%nat in
  let ghost_error h o := INR (count (misses (box_distance mu) h 0) (skipn m (rows o))) / INR m in
  let Q o := exists h, H h /\ achieves h o /\ epsilon <= risk P (box_distance mu) h in
  let T o := exists h, H h /\ achieves h o /\ epsilon / 2 < ghost_error h o in
  measurable W G -> (forall o, T o -> G o = true) ->
  exists q, happens W Q q /\ q <= 2 * Pr W G.
