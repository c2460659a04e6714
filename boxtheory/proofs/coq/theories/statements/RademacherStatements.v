(** Statements: McDiarmid's inequality, the Rademacher theorem and Talagrand's lemma.

    Distributions have finite support here. Families of functions may be infinite. *)

From Coq Require Import Classical_Prop.
From BoxTheory Require Export Definitions.

(** * Suprema and expectations *)

Lemma supremum_exists (E : R -> Prop) : {s | bound E /\ (exists x, E x) -> is_lub E s}.
Proof.
  destruct (ClassicalDedekindReals.sig_not_dec (bound E /\ exists x, E x)) as [H%NNPP | H].
  - destruct (completeness E (proj1 H) (proj2 H)) as [s Hs]. now exists s.
  - now exists 0.
Qed.

(** The least upper bound of the values of u. Every use below has some values, and a bound. *)
Definition sup {F} (u : F -> R) : R := proj1_sig (supremum_exists (fun x => exists f, x = u f)).
Definition is_bounded {F} (u : F -> R) : Prop := exists M, forall f, - M <= u f <= M.

Definition expectation {T} (P : list (R * T)) (g : T -> R) : R :=
  sum (fun a => fst a * g (snd a)) P.
Definition sample_mean {T} (g : T -> R) (s : list T) : R := sum g s / INR (length s).

(** * Rademacher complexity. A family has one function [g f] for each f in F. *)

Definition is_family {F T} (g : F -> T -> R) : Prop :=
  inhabited F /\ forall z, is_bounded (fun f => g f z).
Definition is_loss_family {F T} (g : F -> T -> R) : Prop :=
  inhabited F /\ forall f z, 0 <= g f z <= 1.

Definition fair_sign : list (R * R) := [(1 / 2, 1); (1 / 2, -1)].
Definition signed_sum {T} (signs : list R) (g : T -> R) (s : list T) : R :=
  sum (fun a => fst a * g (snd a)) (combine signs s).
Definition sample_complexity {F T} (g : F -> T -> R) (s : list T) : R :=
  expectation (samples fair_sign (length s)) (fun signs => sup (fun f => signed_sum signs (g f) s))
  / INR (length s).
Definition complexity {F T} (P : list (R * T)) m (g : F -> T -> R) : R :=
  expectation (samples P m) (sample_complexity g).

(** * The shipped formulas *)

Definition ramp (rho f : R) : R := Rmin 1 (Rmax 0 (1 - f / rho)).
Definition deviation (m delta : R) : R := sqrt (ln (1 / delta) / (2 * m)).
Definition formula_rademacher (m loss R_m delta : R) : R := loss + 2 * R_m + deviation m delta.
Definition formula_rademacher_sample (m loss R_s delta : R) : R :=
  loss + 2 * R_s + 3 * deviation m (delta / 2).
Definition formula_margin (factor m loss R_m rho delta : R) : R :=
  loss + factor / rho * R_m + deviation m delta.

(** The form K, extended to weighted sums of points. *)
Definition gram {V} (dot : V -> V -> R) (u t : list (R * V)) : R :=
  sum (fun a => fst a * sum (fun b => fst b * dot (snd a) (snd b)) t) u.

(** * The statements *)

(** The ramp lies in [0, 1], is 1 on every error, and is 1/rho-Lipschitz. *)
Definition ramp_properties : Prop :=
  forall rho f f', 0 < rho ->
  0 <= ramp rho f <= 1 /\ (f <= 0 -> ramp rho f = 1) /\
  Rabs (ramp rho f - ramp rho f') <= 1 / rho * Rabs (f - f').

(** McDiarmid's inequality: row i changes f by at most c i. *)
Definition mcdiarmid : Prop :=
  forall T (P : list (R * T)) m delta (f : list T -> R) (c : nat -> R),
  distribution P -> (1 <= m)%nat -> 0 < delta < 1 -> (forall i, 0 < c i) ->
  (forall front z z' back, length (front ++ z :: back) = m ->
     f (front ++ z :: back) - f (front ++ z' :: back) <= c (length front)) ->
  with_confidence P m delta (fun s =>
    f s <= expectation (samples P m) f
           + sqrt (sum (fun i => c i ^ 2) (seq 0 m) * ln (1 / delta) / 2)).

(** The Rademacher theorem. *)
Definition rademacher_bound : Prop :=
  forall F T (P : list (R * T)) m delta (g : F -> T -> R),
  distribution P -> (1 <= m)%nat -> 0 < delta < 1 -> is_loss_family g ->
  with_confidence P m delta (fun s => forall f, expectation P (g f) <=
    formula_rademacher (INR m) (sample_mean (g f) s) (complexity P m g) delta).

(** The same with the sample's own complexity, and with ln(1/delta) or ln(2/delta). *)
Definition rademacher_sample_bound : Prop :=
  forall F T (P : list (R * T)) m delta (g : F -> T -> R),
  distribution P -> (1 <= m)%nat -> 0 < delta < 1 -> is_loss_family g ->
  with_confidence P m delta (fun s => forall f,
    expectation P (g f)
    <= sample_mean (g f) s + 2 * sample_complexity g s + 3 * deviation (INR m) delta
    <= formula_rademacher_sample (INR m) (sample_mean (g f) s) (sample_complexity g s) delta).

(** Talagrand's lemma. Each row may have a map of its own. *)
Definition talagrand_lemma : Prop :=
  forall F T (g : F -> T -> R) (Phi : T -> R -> R) L s, is_family g -> 0 <= L ->
  (forall z a b, Rabs (Phi z a - Phi z b) <= L * Rabs (a - b)) ->
  sample_complexity (fun f z => Phi z (g f z)) s <= L * sample_complexity g s.

(** Jensen's step: the square of a mean is at most the mean of the square. *)
Definition jensen_step : Prop :=
  forall T (P : list (R * T)) g, distribution P ->
  expectation P g ^ 2 <= expectation P (fun z => g z ^ 2).
