(** Finite sums, products and counts. *)

From Coq Require Export Lra Lia Bool Classical_Prop.
From BoxTheory Require Export Definitions.

Lemma sum_cons {T} (f : T -> R) a l : sum f (a :: l) = f a + sum f l.
Proof. reflexivity. Qed.

Lemma sum_app {T} (f : T -> R) l k : sum f (l ++ k) = sum f l + sum f k.
Proof. induction l; simpl; lra. Qed.

Lemma sum_map {T U} (f : U -> R) (g : T -> U) l : sum f (map g l) = sum (fun a => f (g a)) l.
Proof. induction l; simpl; congruence. Qed.

Lemma sum_flat_map {T U} (f : U -> R) (g : T -> list U) l :
  sum f (flat_map g l) = sum (fun a => sum f (g a)) l.
Proof. induction l; simpl; rewrite ?sum_app; congruence. Qed.

Lemma sum_le {T} (f g : T -> R) l : (forall a, In a l -> f a <= g a) -> sum f l <= sum g l.
Proof. induction l; simpl; intros H; [lra | apply Rplus_le_compat; auto]. Qed.

Lemma sum_ext {T} (f g : T -> R) l : (forall a, In a l -> f a = g a) -> sum f l = sum g l.
Proof. induction l; simpl; intros H; f_equal; auto. Qed.

Lemma sum_const {T} c (l : list T) : sum (fun _ => c) l = INR (length l) * c.
Proof. induction l; cbn [length]; rewrite ?S_INR; simpl; lra. Qed.

Lemma sum_scale {T} c (f : T -> R) l : sum (fun a => c * f a) l = c * sum f l.
Proof. induction l; simpl; lra. Qed.

Lemma sum_scale_right {T} c (f : T -> R) l : sum (fun a => f a * c) l = sum f l * c.
Proof. induction l; simpl; lra. Qed.

Lemma sum_plus {T} (f g : T -> R) l : sum (fun a => f a + g a) l = sum f l + sum g l.
Proof. induction l; simpl; lra. Qed.

Lemma sum_nonneg {T} (f : T -> R) l : (forall a, In a l -> 0 <= f a) -> 0 <= sum f l.
Proof. intros H. apply sum_le in H. rewrite sum_const in H. lra. Qed.

Lemma sum_swap {T U} (f : T -> U -> R) l k :
  sum (fun a => sum (f a) k) l = sum (fun b => sum (fun a => f a b) l) k.
Proof. induction l; simpl; [rewrite sum_const; lra | now rewrite sum_plus, IHl]. Qed.

Lemma sum_filter {T} (f : T -> R) A l :
  sum f l = sum f (filter A l) + sum f (filter (fun a => negb (A a)) l).
Proof. induction l; simpl; [| destruct (A a); simpl]; lra. Qed.

Lemma sum_last f k : sum f (seq 0 (S k)) = sum f (seq 0 k) + f k.
Proof. rewrite seq_S, sum_app. simpl. lra. Qed.

Lemma sum_first f k : sum f (seq 0 (S k)) = f O + sum (fun i => f (S i)) (seq 0 k).
Proof. simpl. now rewrite <- seq_shift, sum_map. Qed.

Lemma sum_prod {T U} (f : T * U -> R) l k :
  sum f (list_prod l k) = sum (fun a => sum (fun b => f (a, b)) k) l.
Proof. induction l; simpl; rewrite ?sum_app, ?sum_map; congruence. Qed.

Lemma product_nonneg {T} (f : T -> R) l : (forall a, In a l -> 0 <= f a) -> 0 <= product f l.
Proof. induction l; simpl; intros H; [lra | apply Rmult_le_pos; auto]. Qed.

Lemma product_ext {T} (f g : T -> R) l :
  (forall a, In a l -> f a = g a) -> product f l = product g l.
Proof. induction l; simpl; intros H; f_equal; auto. Qed.

Lemma count_cons {T} (A : T -> bool) a l :
  count A (a :: l) = if A a then S (count A l) else count A l.
Proof. unfold count. simpl. now destruct (A a). Qed.

Lemma count_le {T} (A B : T -> bool) l :
  (forall a, A a = true -> B a = true) -> (count A l <= count B l)%nat.
Proof.
  intros H. induction l; [easy |]. rewrite !count_cons. specialize (H a).
  destruct (A a), (B a); lia.
Qed.

Lemma count_length {T} (A : T -> bool) l : (count A l <= length l)%nat.
Proof. induction l; [easy |]. rewrite count_cons. destruct (A a); simpl; lia. Qed.

(** What the standard library assumes for its reals already decides every proposition. *)
Lemma truth (Q : Prop) : {b : bool | b = true <-> Q}.
Proof.
  destruct (ClassicalDedekindReals.sig_not_dec Q) as [H | H].
  - exists true. apply NNPP in H. tauto.
  - now exists false.
Qed.
Definition holds (Q : Prop) : bool := proj1_sig (truth Q).
Lemma holds_spec Q : reflect Q (holds Q).
Proof. apply iff_reflect. symmetry. apply (proj2_sig (truth Q)). Qed.

Lemma is_le_true a b : is_le a b = true <-> a <= b.
Proof. unfold is_le. now destruct Rle_dec. Qed.

Lemma is_eq_spec a b : reflect (a = b) (is_eq a b).
Proof. unfold is_eq. destruct Req_EM_T; now constructor. Qed.

Lemma INR_ge_1 n : (1 <= n)%nat -> 1 <= INR n.
Proof. apply (le_INR 1). Qed.

Lemma div_nonneg a b : 0 <= a -> 0 <= b -> 0 <= a / b.
Proof.
  intros Ha [Hb | <-]; apply Rmult_le_pos; trivial.
  - now apply Rlt_le, Rinv_0_lt_compat.
  - rewrite Rinv_0. lra.
Qed.

Lemma div_le a b c : 0 < b -> a / b <= c <-> a <= c * b.
Proof. intros Hb. replace a with (a / b * b) at 2 by (field; lra). split; nra. Qed.

Lemma le_div a b c : 0 < b -> c <= a / b <-> c * b <= a.
Proof. intros Hb. replace a with (a / b * b) at 2 by (field; lra). split; nra. Qed.

Lemma abs_le a e : Rabs a <= e <-> - e <= a <= e.
Proof. unfold Rabs. destruct Rcase_abs; lra. Qed.

Lemma floor_spec u : 0 <= u -> INR (floor u) <= u < INR (floor u) + 1.
Proof.
  intros Hu. unfold floor. destruct (base_Int_part u).
  assert (-1 < Int_part u)%Z by (apply lt_IZR; lra).
  rewrite INR_IZR_INZ, Z2Nat.id by lia. lra.
Qed.

Lemma le_floor i u : INR i <= u -> (i <= floor u)%nat.
Proof.
  intros H. pose proof (pos_INR i). destruct (floor_spec u); [lra |].
  apply Nat.lt_succ_r, INR_lt. rewrite S_INR. lra.
Qed.

Lemma ln_le a b : 0 < a -> a <= b -> ln a <= ln b.
Proof. intros Ha [H | ->]; [now apply Rlt_le, ln_increasing | lra]. Qed.

Lemma ln_div a b : 0 < a -> 0 < b -> ln (a / b) = ln a - ln b.
Proof. intros. unfold Rdiv. rewrite ln_mult, ln_Rinv; auto using Rinv_0_lt_compat. Qed.

Lemma exp_le a b : a <= b -> exp a <= exp b.
Proof. intros [H | ->]; [now apply Rlt_le, exp_increasing | lra]. Qed.

(** * Binomial coefficients *)

Lemma choose_absorb a k : choose (a + 1) (S k) = choose a k * (a + 1) / (INR k + 1).
Proof.
  induction k; [simpl; field |].
  change (choose (a + 1) (S (S k)))
    with (choose (a + 1) (S k) * (a + 1 - INR (S k)) / (INR (S k) + 1)).
  rewrite IHk, S_INR. simpl. pose proof (pos_INR k). field. lra.
Qed.

Lemma pascal a k : choose (a + 1) (S k) = choose a k + choose a (S k).
Proof. rewrite choose_absorb. simpl. pose proof (pos_INR k). field. lra. Qed.

Lemma choose_above m k : (m < k)%nat -> choose (INR m) k = 0.
Proof. induction 1; simpl; rewrite ?IHle; unfold Rdiv; ring. Qed.

Lemma choose_pos m k : (k <= m)%nat -> 0 < choose (INR m) k.
Proof.
  induction k; simpl; intros H; [lra |]. pose proof (pos_INR k). pose proof (lt_INR k m H).
  apply Rdiv_lt_0_compat; [apply Rmult_lt_0_compat; [apply IHk; lia |] |]; lra.
Qed.

(** exp(0.71) is at least (1 + 0.71/16)^16. *)
Lemma ln_2_below : ln 2 <= 71 / 100.
Proof.
  pose proof (exp_ineq1_le (ln (1 + 71 / 1600))) as H. rewrite exp_ln in H by lra.
  pose proof (ln_le 2 ((1 + 71 / 1600) ^ 16) ltac:(lra) ltac:(lra)) as Hpower.
  rewrite ln_pow in Hpower by lra. simpl in Hpower. lra.
Qed.
