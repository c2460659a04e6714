(** Run the definitions of Definitions.v on rationals, to compare them with Python.

    Coq's reals do not compute. [over_Q] unfolds a definition down to its primitive operations and
    swaps each for the rational one, so no definition is written twice.
    No statement rests on this file. *)

From Coq Require Export QArith.
From Coq Require Import Qminmax Qreals Qround Lra Lia.
From BoxTheory Require Export Definitions.

Definition plus (a b : Q) := Qred (a + b).
Definition minus (a b : Q) := Qred (a - b).
Definition times (a b : Q) := Qred (a * b).
Definition over (a b : Q) := Qred (a / b).
Definition larger (a b : Q) := if Qle_bool a b then b else a.
Definition smaller (a b : Q) := if Qle_bool a b then a else b.
Definition whole (a : Q) : nat := Z.to_nat (Qfloor a).
Definition of_nat (i : nat) : Q := inject_Z (Z.of_nat i).

Lemma is_le_agrees a b : is_le (Q2R a) (Q2R b) = Qle_bool a b.
Proof.
  apply Bool.eq_true_iff_eq. rewrite Qle_bool_iff. unfold is_le.
  destruct Rle_dec; split; auto using Rle_Qle, Qle_Rle; easy.
Qed.

Lemma integer_agrees i : IZR i = Q2R (inject_Z i).
Proof. unfold Q2R. simpl. lra. Qed.

Lemma operations_agree a b i :
  Q2R a + Q2R b = Q2R (plus a b) /\ Q2R a - Q2R b = Q2R (minus a b) /\
  Q2R a * Q2R b = Q2R (times a b) /\ (~ b == 0 -> Q2R a / Q2R b = Q2R (over a b)) /\
  Rmax (Q2R a) (Q2R b) = Q2R (larger a b) /\ Rmin (Q2R a) (Q2R b) = Q2R (smaller a b) /\
  is_eq (Q2R a) (Q2R b) = Qeq_bool a b /\ floor (Q2R a) = whole a /\ INR i = Q2R (of_nat i).
Proof.
  unfold plus, minus, times, over, larger, smaller.
  rewrite !(fun q => Qeq_eqR _ _ (Qred_correct q)), <- is_le_agrees. unfold is_le, Rmax, Rmin.
  repeat split; try (now destruct Rle_dec);
    auto using eq_sym, Q2R_plus, Q2R_minus, Q2R_mult, Q2R_div.
  - apply Bool.eq_true_iff_eq. rewrite Qeq_bool_iff. unfold is_eq.
    destruct Req_EM_T; split; auto using eqR_Qeq, Qeq_eqR; easy.
  - unfold floor, whole, Int_part.
    rewrite <- (up_tech _ (Qfloor a)); [f_equal; lia | |]; rewrite integer_agrees.
    + apply Qle_Rle, Qfloor_le.
    + apply Qlt_Rlt, Qlt_floor.
  - rewrite INR_IZR_INZ. apply integer_agrees.
Qed.

(** Roots and logarithms are approximated in fixed point, to about 24 digits. *)
Definition one : positive := Eval compute in (2 ^ 90)%positive.
Definition root (a : Q) : Q :=
  Qred (Z.sqrt (Qnum a * Zpos (Qden a * one * one)) # (Qden a * one)).

(** 2 atanh(a/b) = ln((b + a)/(b - a)), for 0 <= a/b <= 1/3. *)
Definition twice_atanh (a b : Z) : Z :=
  (let t := a * Zpos one / b in
   let square := Z.shiftr (t * t) 90 in
   let step i rest := Zpos one / (2 * Z.of_nat i + 1) + Z.shiftr (square * rest) 90 in
   Z.shiftr (t * fold_right step 0 (seq 0 28)) 89)%Z.
Definition ln_two : Z := Eval vm_compute in twice_atanh 1 3.
Definition integer_ln (a : Z) : Z :=
  (let k := Z.log2 a in k * ln_two + twice_atanh (a - 2 ^ k) (a + 2 ^ k))%Z.
Definition logarithm (a : Q) : Q := Qred ((integer_ln (Qnum a) - integer_ln (Zpos (Qden a))) # one).

Ltac over_Q term :=
  let unfolded := eval cbv
    -[Rplus Rminus Rmult Rdiv Rmax Rmin IZR INR is_le is_eq floor sqrt ln description_eq] in term in
  lazymatch eval pattern R, Rplus, Rminus, Rmult, Rdiv, Rmax, Rmin, IZR, INR, is_le, is_eq, floor,
    sqrt, ln in unfolded with
  | ?generic _ _ _ _ _ _ _ _ _ _ _ _ _ _ =>
      exact (generic Q plus minus times over larger smaller inject_Z of_nat Qle_bool Qeq_bool whole
        root logarithm)
  end.

(** Answers are lists of extended numbers, printed as numerator and denominator; infinity is 1/0. *)
Definition numbers : list R -> list (extended R) := map Finite.
Definition flag (b : bool) : extended R := Finite (if b then 1 else 0)%R.
Definition faces (b : box) := numbers (map fst b ++ map snd b).
Definition show : list (extended Q) -> list Z :=
  flat_map (fun f => match f with
                     | MinusInfinity => [-1; 0]
                     | Finite a => [Qnum a; Zpos (Qden a)]
                     | PlusInfinity => [1; 0]
                     end%Z).
