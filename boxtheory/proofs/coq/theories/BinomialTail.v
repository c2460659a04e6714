(** The binomial tail and its inverse. *)

From BoxTheory Require Export OccamStatements Sums.

Definition mass (m i : nat) (p : R) : R := choose (INR m) i * p ^ i * (1 - p) ^ (m - i).

Lemma mass_step m i p : mass (S m) (S i) p = p * mass m i p + (1 - p) * mass m (S i) p.
Proof.
  unfold mass. rewrite S_INR, pascal, Nat.sub_succ. destruct (le_lt_dec m i).
  - rewrite (choose_above m (S i)) by lia. simpl. ring.
  - replace (m - i)%nat with (S (m - S i)) by lia. cbn [pow]. ring.
Qed.

Lemma tail_next m k p : binomial_tail m (S k) p = binomial_tail m k p + mass m (S k) p.
Proof. apply sum_last. Qed.

Lemma tail_no_errors m p : binomial_tail m 0 p = (1 - p) ^ m.
Proof. unfold binomial_tail. simpl. rewrite Nat.sub_0_r. ring. Qed.

Lemma tail_no_rows k p : binomial_tail 0 k p = 1.
Proof.
  induction k; [apply tail_no_errors |]. rewrite tail_next, IHk. unfold mass.
  rewrite choose_above by lia. ring.
Qed.

Lemma tail_step m k p :
  binomial_tail (S m) (S k) p = p * binomial_tail m k p + (1 - p) * binomial_tail m (S k) p.
Proof.
  induction k.
  - rewrite !tail_next, !tail_no_errors, mass_step. unfold mass. rewrite Nat.sub_0_r. simpl. ring.
  - rewrite (tail_next (S m)), IHk, mass_step, !tail_next. ring.
Qed.

Lemma tail_range m p : 0 <= p <= 1 -> forall k, 0 <= binomial_tail m k p <= 1.
Proof.
  intros Hp. induction m; intros k; [rewrite tail_no_rows; lra |]. destruct k.
  - specialize (IHm O). rewrite tail_no_errors in *. simpl. nra.
  - rewrite tail_step. pose proof (IHm k). pose proof (IHm (S k)). nra.
Qed.

Lemma tail_rises m k k' p :
  0 <= p <= 1 -> (k <= k')%nat -> binomial_tail m k p <= binomial_tail m k' p.
Proof.
  intros Hp. induction 1 as [| i]; [lra |]. rewrite tail_next. enough (0 <= mass m (S i) p) by lra.
  unfold mass. apply Rmult_le_pos; [apply Rmult_le_pos |]; try (apply pow_le; lra).
  destruct (le_lt_dec (S i) m); [now apply Rlt_le, choose_pos | now right; rewrite choose_above].
Qed.

(** The tail falls as p grows, and no faster than at rate m. *)
Lemma tail_falls m p q : 0 <= p <= q -> q <= 1 ->
  forall k, 0 <= binomial_tail m k p - binomial_tail m k q <= INR m * (q - p).
Proof.
  intros Hp Hq. induction m; intros k; [rewrite !tail_no_rows; simpl; lra |].
  rewrite S_INR. pose proof (tail_range m q ltac:(lra)) as Hrange. destruct k.
  - specialize (IHm O). specialize (Hrange O). rewrite !tail_no_errors in *. simpl. nra.
  - rewrite !tail_step. pose proof (IHm k). pose proof (IHm (S k)).
    pose proof (Hrange k). pose proof (Hrange (S k)).
    pose proof (tail_rises m k (S k) q ltac:(lra) ltac:(lia)). nra.
Qed.

Lemma tail_all m p : forall k, (m <= k)%nat -> binomial_tail m k p = 1.
Proof.
  induction m; intros k H; [apply tail_no_rows |]. destruct k; [lia |].
  rewrite tail_step, !IHm by lia. ring.
Qed.

Lemma tail_at_0 m : forall k, binomial_tail m k 0 = 1.
Proof.
  induction m; intros k; [apply tail_no_rows |].
  destruct k; [rewrite tail_no_errors, Rminus_0_r; apply pow1 | rewrite tail_step, !IHm; ring].
Qed.

Lemma tail_at_1 m : forall k, (k < m)%nat -> binomial_tail m k 1 = 0.
Proof.
  induction m; intros k H; [lia |].
  destruct k; [rewrite tail_no_errors; simpl | rewrite tail_step, (IHm k) by lia]; ring.
Qed.

Lemma bininv_exists m k d : d <= 1 -> exists p, is_bininv m k d p.
Proof.
  intros Hd. set (E q := 0 <= q <= 1 /\ d <= binomial_tail m k q).
  assert (H0 : E 0) by (split; [| rewrite tail_at_0]; lra).
  assert (H1 : is_upper_bound E 1) by (intros q Hq; apply Hq).
  destruct (completeness E) as (p & Hupper & Hleast); [now exists 1 | now exists 0 |].
  assert (Hp : 0 <= p <= 1) by auto. exists p. split; [trivial |].
  split; [| now intros; apply Hupper].
  (* Were the tail below d at p, it would be below d a little to the left of p too. *)
  pose proof (pos_INR m). set (slack := (d - binomial_tail m k p) / (INR m + 1)).
  assert (Hslack : slack * (INR m + 1) = d - binomial_tail m k p) by (unfold slack; field; lra).
  enough (p <= p - slack) by nra. apply Hleast. intros q Hq. pose proof (Hupper q Hq). destruct Hq.
  pose proof (tail_falls m q p ltac:(lra) ltac:(lra) k). nra.
Qed.

Lemma below_bininv_iff e m k d : 0 <= e <= 1 -> below_bininv e m k d <-> d <= binomial_tail m k e.
Proof.
  intros He. split.
  - intros (p & (Hp & Hd & _) & Hep). pose proof (tail_falls m e p ltac:(lra) ltac:(lra) k). lra.
  - intros Hd. pose proof (tail_range m e He k). destruct (bininv_exists m k d) as [p Hp]; [lra |].
    exists p. split; trivial. now apply Hp.
Qed.

Lemma below_bininv_weaken e e' m k k' d : below_bininv e' m k' d ->
  e <= e' -> (k' <= k)%nat -> below_bininv e m k d.
Proof.
  intros (p & (Hp & Hd & _) & Hep) He Hk. pose proof (tail_rises m k' k p Hp Hk).
  destruct (proj2 (below_bininv_iff p m k d Hp)) as (q & Hq & Hpq); [lra |].
  exists q. split; [trivial | lra].
Qed.

Theorem bininv_values_proof : bininv_values.
Proof.
  intros m k d Hd. split; [apply bininv_exists; lra |]. split; intros Hm.
  - split; [lra |]. rewrite tail_all by trivial. split; intros; lra.
  - apply INR_ge_1 in Hm. set (root := Rpower d (1 / INR m)).
    assert (Hpos : 0 < root) by apply exp_pos.
    assert (Hpow : root ^ m = d).
    { rewrite <- Rpower_pow by trivial. unfold root. rewrite Rpower_mult.
      replace (1 / INR m * INR m) with 1 by (field; lra). apply Rpower_1. lra. }
    destruct m; [simpl in Hm; lra |].
    assert (Hstrict : forall a b, 0 <= a < b -> a ^ S m < b ^ S m).
    { intros a b Hab. pose proof (pow_incr a b m ltac:(lra)). pose proof (pow_lt b m ltac:(lra)).
      simpl. nra. }
    split; [| split; [| intros q Hq]]; rewrite ?tail_no_errors.
    + specialize (Hstrict 1 root). rewrite pow1 in Hstrict. lra.
    + replace (1 - (1 - root)) with root by ring. lra.
    + specialize (Hstrict (1 - q) root). lra.
Qed.
