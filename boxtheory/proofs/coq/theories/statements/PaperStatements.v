(** Statements: the paper's results. *)

From BoxTheory Require Export Spaces.

(** A_gamma is 1 and the multiples of gamma/(4n) up to 1: at most floor(6n/gamma) numbers. *)
Definition grid_size : Prop :=
  forall n gamma, 0 < gamma <= INR n ->
  (forall u, In u (A_gamma n gamma) <->
             u = 1 \/ exists i, u = INR i * (gamma / (4 * INR n)) /\ u <= 1) /\
  (length (A_gamma n gamma) <= floor (4 * INR n / gamma) + 2 <= floor (6 * INR n / gamma))%nat.

(** At most (6n/gamma)^(2nB) C^B classifiers have all their faces in A_gamma. *)
Definition lemma_2_3 : Prop :=
  forall n B C gamma, 0 < gamma <= INR n ->
  let on_A u := In u (A_gamma n gamma) in
  exists all, INR (length all) <= paper_count n B C gamma /\
  forall h, labelled C (is_box n) h -> length h = B -> every_face on_A on_A h -> In h all.

(** As many classifiers of B boxes cover the margins of all the others to within gamma/2. *)
Definition covering_number : Prop :=
  forall mu n B C gamma, 0 < gamma <= INR n ->
  exists cover, INR (length cover) <= paper_count n B C gamma /\
  (forall h', In h' cover -> labelled C (is_box n) h' /\ length h' = B) /\
  forall h, labelled C (is_box n) h -> length h = B -> exists h', In h' cover /\
  forall z, within (gamma / 2) (margin (box_distance mu) h z) (margin (box_distance mu) h' z).

(** Proposition 2.5: B and gamma are fixed in advance. *)
Definition proposition_2_5 : Prop :=
  forall mu n B C P m gamma delta, setting n C P m delta -> 0 < gamma <= INR n ->
  for_most_samples P m delta (fun s => forall h, labelled C (is_box n) h -> length h = B ->
    count (misses (box_distance mu) h gamma) s = O ->
    risk P (box_distance mu) h < formula_2_5 (INR n) (INR B) (INR C) (INR m) gamma delta).

(** Theorem 2.2: all B and gamma at once, with no margin error. *)
Definition theorem_2_2 : Prop :=
  forall mu n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (fun s => forall gamma h, 0 < gamma <= INR n ->
    labelled C (is_box n) h -> count (misses (box_distance mu) h gamma) s = O ->
    risk P (box_distance mu) h < formula_2_2 (INR n) (INR (length h)) (INR C) (INR m) gamma delta).

(** Theorem 2.7: all B and gamma at once, with k margin errors. *)
Definition theorem_2_7 : Prop :=
  forall mu n C P m delta, setting n C P m delta ->
  for_most_samples P m delta (fun s => forall gamma h, 0 < gamma <= INR n ->
    labelled C (is_box n) h ->
    let k := count (misses (box_distance mu) h gamma) s in
    risk P (box_distance mu) h
      <= formula_2_7 (INR n) (INR (length h)) (INR C) (INR m) (INR k) gamma delta).
