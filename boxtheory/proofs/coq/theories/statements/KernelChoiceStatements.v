(** Statements: the shipped kernels, and what a kernel machine's certificate may choose. *)

From BoxTheory Require Export KernelStatements.

(** The shipped kernels, on n axes. A width is a fraction p/q. *)
Inductive kernel_kind := Linear | Polynomial (degree : nat) | Gaussian.
Definition kernel : Type := kernel_kind * (nat * nat).
Definition is_kernel (k : kernel) : Prop :=
  fst k <> Polynomial 0 /\ (1 <= fst (snd k))%nat /\ (1 <= snd (snd k))%nat.
Definition kernel_share (k : kernel) : R :=
  match fst k with Polynomial d => w d | _ => 1 end / 3 * (w (fst (snd k)) * w (snd (snd k))).
Definition centred (width : nat * nat) (x : list R) (i : nat) : R :=
  (nth i x 0 - 1 / 2) / (INR (fst width) / INR (snd width)).
Definition half_square n (a b : nat -> R) : R := sum (fun i => (a i - b i) ^ 2) (seq 0 n) / 2.
Definition kernel_value n (k : kernel) (x x' : list R) : R :=
  let z := centred (snd k) in
  match fst k with
  | Linear => 1 + coordinate_product n (z x) (z x')
  | Polynomial d => (1 + coordinate_product n (z x) (z x')) ^ d
  | Gaussian => exp (- half_square n (z x) (z x'))
  end.

(** Class l's weights are a list of (coefficient, support vector). *)
Definition machine_scores {X} (K : X -> X -> R) (W : nat -> list (R * X)) (norm : R) x l : R :=
  sum (fun a => fst a * K (snd a) x) (W l) / norm.

(** * The statements *)

(** The linear, polynomial and Gaussian kernels are semidefinite. *)
Definition kernels_are_semidefinite : Prop := forall n k, is_semidefinite (kernel_value n k).

(** The kernel, the norm and the i-th rho may be chosen after seeing the rows. The points are
    those of any set X, such as the unit cube, on which kernel k has K(x, x) <= (r k)^2. *)
Definition kernel_certificate : Prop :=
  forall X (point : X -> list R) n C P m delta (r : kernel -> R) (rho : kernel -> nat -> R),
  let K k x x' := kernel_value n k (point x) (point x') in
  score_setting C P m delta -> (forall k i, 0 < rho k i) ->
  (forall k, is_kernel k -> 0 < r k /\ forall x, K k x x <= r k ^ 2) ->
  with_confidence P m delta (fun s => forall k i W norm, is_kernel k -> (1 <= i)%nat ->
    0 < norm -> sum (fun l => gram (K k) (W l) (W l)) (seq 0 C) <= norm ^ 2 ->
    score_error C P (machine_scores (K k) W 1) <=
    formula_margin (4 * INR C) (INR m) (ramp_loss C (rho k i) (machine_scores (K k) W norm) s)
      (formula_kernel_complexity (INR m) (r k) 1) (rho k i) (delta * (kernel_share k * w i))).
