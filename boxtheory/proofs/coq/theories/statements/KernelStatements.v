(** Statements: kernel machines in any feature space, for distributions of finite support. *)

From BoxTheory Require Export MarginStatements.

(** A symmetric form with no negative squares: every inner product, in any dimension, is one. *)
Definition is_semidefinite {V} (dot : V -> V -> R) : Prop :=
  (forall a b, dot a b = dot b a) /\ forall u, 0 <= gram dot u u.

(** a^p for a >= 0, as [Rpower] is for a > 0 alone. *)
Definition power (a p : R) : R := if is_le a 0 then 0 else Rpower a p.
Definition group_norm {V} (dot : V -> V -> R) C p (W : nat -> V) : R :=
  power (sum (fun l => power (sqrt (dot (W l) (W l))) p) (seq 0 C)) (1 / p).
Definition linear_scores {V X} (dot : V -> V -> R) (Phi : X -> V) (W : nat -> V) x l : R :=
  dot (W l) (Phi x).
Definition feature_setting {V X} (dot : V -> V -> R) (Phi : X -> V) p r Lambda : Prop :=
  is_semidefinite dot /\ 1 <= p /\ 0 < r /\ 0 < Lambda /\ forall x, dot (Phi x) (Phi x) <= r ^ 2.

Definition formula_kernel_complexity (m r Lambda : R) : R := r * Lambda / sqrt m.
Definition kernel_bound_with (factor : R -> R) : Prop :=
  forall V X C P m delta rho dot (Phi : X -> V) p r Lambda,
  score_setting C P m delta -> 0 < rho -> feature_setting dot Phi p r Lambda ->
  with_confidence P m delta (fun s => forall W, group_norm dot C p W <= Lambda ->
    score_error C P (linear_scores dot Phi W) <=
    formula_margin (factor (INR C)) (INR m) (ramp_loss C rho (linear_scores dot Phi W) s)
      (formula_kernel_complexity (INR m) r Lambda) rho delta).

Definition coordinate_product n (a b : nat -> R) : R := sum (fun i => a i * b i) (seq 0 n).

(** * The statements *)

(** A group norm bounds the norm of each class's weights. *)
Definition group_norm_lemma : Prop :=
  forall V (dot : V -> V -> R) C p W l, 1 <= p -> (l < C)%nat ->
  sqrt (dot (W l) (W l)) <= group_norm dot C p W.

(** The complexity of the scores of any kernel machines of group norm at most Lambda. *)
Definition kernel_complexity_bound : Prop :=
  forall F V X C dot (Phi : X -> V) p r Lambda (W : F -> nat -> V) s,
  inhabited F -> (1 <= C)%nat -> s <> [] -> feature_setting dot Phi p r Lambda ->
  (forall f, group_norm dot C p (W f) <= Lambda) ->
  sample_complexity (class_scores C (fun f => linear_scores dot Phi (W f))) s
  <= formula_kernel_complexity (INR (length s)) r Lambda.

(** The notes' bound for kernel machines, with 2C^2. *)
Definition kernel_bound : Prop := kernel_bound_with (fun C => 2 * C ^ 2).

(** The bound for kernel machines with 4C. *)
Definition kernel_4c_bound : Prop := kernel_bound_with (fun C => 4 * C).

(** A linear classifier in terms of its rows (alpha, y, x), on n axes. *)
Definition dual_form : Prop :=
  forall n (rows : list (R * R * (nat -> R))) x b,
  let weight i := sum (fun a => fst (fst a) * snd (fst a) * snd a i) rows in
  coordinate_product n weight x + b
  = sum (fun a => fst (fst a) * snd (fst a) * coordinate_product n (snd a) x) rows + b.
