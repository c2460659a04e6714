(** The checker's estimates are never too low, and a small tail puts a number above BinInv. *)

From Coq Require Import QArith.
From BoxTheory Require Export Checker BinomialTail.
Local Open Scope R_scope.

Definition two_to (e : Z) : R := powerRZ 2 e.
Definition above (x : estimate) (r : R) : Prop :=
  let '(a, b, e) := x in (0 < b)%Z /\ 0 <= r /\ r * IZR b <= IZR a * two_to e.

Lemma two_to_pos e : 0 < two_to e.
Proof. apply powerRZ_lt. lra. Qed.

Lemma two_to_add e f : two_to (e + f) = two_to e * two_to f.
Proof. apply powerRZ_add. lra. Qed.

Lemma two_to_whole s : (0 <= s)%Z -> IZR (2 ^ s) = two_to s.
Proof. intros H. rewrite <- (Z2Nat.id s H), <- pow_IZR. apply pow_powerRZ. Qed.

Lemma shift_left a e g : (g <= e)%Z -> IZR (Z.shiftl a (e - g)) * two_to g = IZR a * two_to e.
Proof.
  intros H. rewrite Z.shiftl_mul_pow2, mult_IZR, two_to_whole, Rmult_assoc, <- two_to_add by lia.
  do 2 f_equal. lia.
Qed.

Lemma shift_right a s : (0 <= s)%Z ->
  IZR (Z.shiftr a s) * two_to s <= IZR a <= IZR (Z.shiftr a s + 1) * two_to s.
Proof.
  intros H. rewrite Z.shiftr_div_pow2, <- two_to_whole, <- !mult_IZR by trivial.
  assert (Hpos : (0 < 2 ^ s)%Z) by now apply Z.pow_pos_nonneg.
  pose proof (Z.mul_div_le a _ Hpos). pose proof (Z.mul_succ_div_gt a _ Hpos).
  split; apply IZR_le; lia.
Qed.

Lemma above_eq x r r' : above x r -> r = r' -> above x r'.
Proof. now intros H <-. Qed.

Lemma above_ratio a b : (0 <= a)%Z -> (0 < b)%Z -> above (ratio a b) (IZR a / IZR b).
Proof.
  intros Ha%IZR_le Hb. split; trivial. apply IZR_lt in Hb.
  split; [apply div_nonneg; lra | right; unfold two_to; simpl; field; lra].
Qed.

Lemma above_whole a : (0 <= a)%Z -> above (ratio a 1) (IZR a).
Proof. intros H. apply (above_eq _ _ _ (above_ratio a 1 H eq_refl)). field. Qed.

Lemma above_one : above (ratio 1 1) 1.
Proof. now apply above_whole. Qed.

Lemma upto_step {A} k f (start : A) : upto (S k) f start = f (Z.of_nat k) (upto k f start).
Proof. unfold upto. now rewrite Nnat.Nat2N.inj_succ, N.peano_rect_succ, nat_N_Z. Qed.

Lemma at_most_one_sound x r : above x r -> at_most_one x = true -> r <= 1.
Proof.
  destruct x as [[a b] e]. intros (Hb%IZR_lt & _ & H) Hle%Z.leb_le%IZR_le.
  apply (Rmult_le_compat_r (two_to (Z.min e 0))) in Hle; [| apply Rlt_le, two_to_pos].
  rewrite !shift_left in Hle by lia. change (two_to 0) with 1 in Hle. nra.
Qed.

Section Estimates.
Variable bits : positive.

Lemma above_shorten x r : above x r -> above (shorten bits x) r.
Proof.
  intros H. assert (Hbottom : above (shorten_bottom bits x) r).
  { destruct x as [[a b] e]. unfold shorten_bottom. set (s := (_ - _)%Z).
    destruct (Z.ltb_spec 0 s); trivial. destruct H as (Hb & Hr & H). repeat split; trivial.
    - rewrite Z.shiftr_div_pow2 by lia. apply Z.div_str_pos.
      split; [apply Z.pow_pos_nonneg | apply Z.log2_le_pow2]; lia.
    - apply (Rmult_le_reg_r (two_to s)); [apply two_to_pos |].
      rewrite !Rmult_assoc, <- two_to_add, Z.sub_add. pose proof (shift_right b s ltac:(lia)). nra.
      }
  unfold shorten. destruct (shorten_bottom bits x) as [[a b] e]. unfold shorten_top.
  set (s := (_ - _)%Z). destruct (Z.ltb_spec 0 s); trivial. destruct Hbottom as (Hb & Hr & Hle).
  repeat split; trivial. rewrite two_to_add.
  pose proof (shift_right a s ltac:(lia)). pose proof (two_to_pos e). nra.
Qed.

Lemma above_times x y r t : above x r -> above y t -> above (times_up bits x y) (r * t).
Proof.
  destruct x as [[a b] e], y as [[c d] f]. intros (Hb & Hr & Hx) (Hd & Ht & Hy).
  apply above_shorten. repeat split; [lia | nra |]. apply IZR_lt in Hb, Hd.
  rewrite !mult_IZR, two_to_add.
  pose proof (Rmult_le_compat (r * IZR b) _ (t * IZR d) _ ltac:(nra) ltac:(nra) Hx Hy). lra.
Qed.

Lemma above_plus x y r t : above x r -> above y t -> above (plus_up bits x y) (r + t).
Proof.
  destruct x as [[a b] e], y as [[c d] f]. intros (Hb & Hr & Hx) (Hd & Ht & Hy).
  apply above_shorten. repeat split; [lia | lra |]. apply IZR_lt in Hb, Hd.
  rewrite plus_IZR, (Rmult_plus_distr_r (IZR _)), !shift_left, !mult_IZR by lia. nra.
Qed.

Lemma above_power x r k : above x r -> above (power_up bits x k) (r ^ k).
Proof.
  intros H. unfold power_up. rewrite <- (Nnat.Nat2N.id k) at 2.
  destruct (N.of_nat k) as [| i]; [apply above_one |]. cbn [N.to_nat].
  induction i; cbn [positive_power_up]; rewrite ?Pos2Nat.inj_xI, ?Pos2Nat.inj_xO.
  - simpl. rewrite Nat.add_0_r, pow_add. auto using above_times.
  - simpl. rewrite Nat.add_0_r, pow_add. auto using above_times.
  - now rewrite pow_1.
Qed.

Lemma above_multisets x r k : above x r -> above (multisets_up bits x k) (choose (r + INR k - 1) k).
Proof.
  intros H. unfold multisets_up. induction k; [apply above_one |]. rewrite upto_step.
  eapply above_eq.
  - apply above_times; [| apply IHk]. apply above_times; [apply above_ratio; lia |].
    apply above_plus; [apply above_whole; lia | apply H].
  - replace (r + INR (S k) - 1) with (r + INR k - 1 + 1) by (rewrite S_INR; ring).
    rewrite choose_absorb, plus_IZR, <- INR_IZR_INZ. lra.
Qed.

Lemma above_choose m k : (k <= m)%nat -> above (choose_up bits m k) (choose (INR m) k).
Proof.
  intros H. eapply above_eq; [apply above_multisets, above_whole; lia |]. f_equal.
  rewrite plus_IZR, <- INR_IZR_INZ, minus_INR by trivial. ring.
Qed.

Lemma above_tail m k a b : (k < m)%nat -> (0 < a < b)%Z ->
  above (tail_up bits m k a b) (binomial_tail m k (IZR a / IZR b)).
Proof.
  intros Hk Hab. set (p := IZR a / IZR b). unfold tail_up. set (step := fun i rest => _).
  assert (Hreal : 0 < IZR a < IZR b) by (split; apply IZR_lt; lia).
  assert (exists t, above (upto k step (ratio 1 1)) t /\ binomial_tail m k p = mass m k p * t)
    as (t & Ht & ->).
  { induction k as [| k IH].
    { exists 1. split; [apply above_one | unfold binomial_tail, mass; simpl; ring]. }
    destruct IH as (t & Ht & E); [lia |]. rewrite upto_step. eexists. split.
    - apply above_plus; [apply above_one |]. apply above_times; [apply above_ratio; nia | apply Ht].
    - rewrite tail_next, E. unfold mass. replace (m - k)%nat with (S (m - S k)) by lia.
      rewrite !mult_IZR, !minus_IZR, plus_IZR, <- !INR_IZR_INZ. cbn [choose pow].
      generalize (p ^ k), ((1 - p) ^ (m - S k)), (pos_INR k), (lt_INR k m ltac:(lia)). intros.
      unfold p. field. lra. }
  apply above_times; trivial. apply above_times; [apply above_times |].
  - apply above_choose. lia.
  - apply above_power, above_ratio; lia.
  - apply above_power. eapply above_eq; [apply above_ratio; lia |]. rewrite minus_IZR. unfold p.
    field. lra.
Qed.
End Estimates.

Lemma tail_falls_strictly m p q : 0 < p < q -> q <= 1 ->
  forall k, (k < m)%nat -> binomial_tail m k q < binomial_tail m k p.
Proof.
  intros Hp Hq. induction m; intros k Hk; [lia |].
  pose proof (tail_falls m p q ltac:(lra) Hq k) as Hfalls. destruct k.
  - rewrite !tail_no_errors in *. pose proof (pow_lt (1 - p) m ltac:(lra)). simpl. nra.
  - rewrite !tail_step. pose proof (IHm k ltac:(lia)).
    pose proof (tail_rises m k (S k) q ltac:(lra) ltac:(lia)). nra.
Qed.

Lemma above_bininv e m k d u : (k < m)%nat -> 0 < u -> binomial_tail m k u <= d ->
  below_bininv e m k d -> e <= u.
Proof.
  intros Hk Hu Hd (p & (Hp & Htail & _) & He). destruct (Rle_dec p u); [lra |].
  pose proof (tail_falls_strictly m u p ltac:(lra) ltac:(lra) k Hk). lra.
Qed.
