(** Ways to show that weights on a set, finite or not, have a bounded sum. *)

From BoxTheory Require Export Sums.

Lemma distinct_filter {T} same A (l : list T) : distinct same l -> distinct same (filter A l).
Proof.
  induction 1; simpl; [constructor |]. destruct (A a); trivial.
  constructor; trivial. eapply incl_Forall; [apply incl_filter | trivial].
Qed.

Lemma distinct_map {T U} (same : T -> T -> Prop) (same' : U -> U -> Prop) f l :
  (forall a b, In a l -> In b l -> same' (f a) (f b) -> same a b) ->
  distinct same l -> distinct same' (map f l).
Proof.
  intros H Hl. induction Hl as [| a l Ha]; constructor.
  - apply Forall_map. rewrite Forall_forall in *. intros b Hb E. apply (Ha b Hb), H; simpl; auto.
  - apply IHHl. intros. apply H; simpl; auto.
Qed.

Lemma distinct_app {T} (same : T -> T -> Prop) l k :
  distinct same l -> distinct same k -> (forall a b, In a l -> In b k -> ~ same a b) ->
  distinct same (l ++ k).
Proof.
  induction 1; simpl; intros Hk Hlk; trivial. constructor; [| apply IHForallOrdPairs; auto].
  apply Forall_app. split; trivial. apply Forall_forall. auto.
Qed.

Lemma distinct_NoDup {T} (l : list T) : distinct eq l <-> NoDup l.
Proof.
  split; induction 1; constructor; trivial.
  - rewrite Forall_forall in H. intros Ha. now apply (H a).
  - apply Forall_forall. congruence.
Qed.

Section Weights.
Context {T : Type} (same : T -> T -> Prop).
Implicit Types (D : T -> Prop) (pi : T -> R).

Lemma weights_weaken D D' pi pi' c c' : sums_to_at_most same D' pi' c' ->
  (forall a, D a -> D' a /\ pi a = pi' a) -> c' <= c -> sums_to_at_most same D pi c.
Proof.
  intros [Hpos Hsum] H Hc. split.
  - intros a [Ha ->]%H. auto.
  - intros l Hl HD. rewrite Forall_forall in HD.
    rewrite (sum_ext _ pi') by (intros; now apply H, HD).
    eapply Rle_trans; [apply Hsum |]; trivial. apply Forall_forall. intros. now apply H, HD.
Qed.

Lemma weights_scale D pi c t : 0 <= t ->
  sums_to_at_most same D pi c -> sums_to_at_most same D (fun a => t * pi a) (t * c).
Proof.
  intros Ht [Hpos Hsum]. split; intros.
  - apply Rmult_le_pos; auto.
  - rewrite sum_scale. apply Rmult_le_compat_l; auto.
Qed.

(** Split the set into parts, named by the members of a list. *)
Lemma weights_parts {K} (part : K -> T -> Prop) (u : K -> R) keys : forall D pi,
  (forall a, D a -> exists k, In k keys /\ part k a) ->
  (forall k, In k keys -> sums_to_at_most same (fun a => D a /\ part k a) pi (u k)) ->
  sums_to_at_most same D pi (sum u keys).
Proof.
  intros D pi Hcover Hpart. split.
  { intros a Ha. destruct (Hcover a Ha) as (k & Hk & Hp). now apply (Hpart k Hk). }
  intros l Hl HD. rewrite Forall_forall in HD.
  assert (H : forall a, In a l -> exists k, In k keys /\ part k a) by auto. clear Hcover.
  revert l Hl HD H. induction keys as [| k keys IH]; intros l Hl HD H.
  - destruct l as [| a l]; [simpl; lra |]. destruct (H a) as (k & [] & _). now left.
  - rewrite (sum_filter pi (fun a => holds (part k a))). apply Rplus_le_compat.
    + apply Hpart; [now left | now apply distinct_filter |]. apply Forall_forall.
      intros a [Ha Hp]%filter_In. destruct (holds_spec (part k a)); [auto | easy].
    + apply IH; [auto with datatypes | now apply distinct_filter | |]; intros a [Ha Hp]%filter_In.
      * auto.
      * destruct (H a Ha) as (j & [<- | Hj] & Hpj); [| eauto]. now destruct (holds_spec (part k a)).
Qed.

(** The same with infinitely many parts. *)
Lemma weights_fibres {K} (key : T -> K) (DK : K -> Prop) u D pi c :
  sums_to_at_most eq DK u c -> (forall a, D a -> DK (key a)) ->
  (forall k, DK k -> sums_to_at_most same (fun a => D a /\ key a = k) pi (u k)) ->
  sums_to_at_most same D pi c.
Proof.
  intros [_ Hu] Hkey Hfibre. split; [intros a Ha; now apply (Hfibre (key a)); auto |].
  intros l Hl HD. rewrite Forall_forall in HD.
  assert (dec : forall j k : K, {j = k} + {j <> k})
    by (intros; destruct (holds_spec (j = k)); auto).
  set (keys := nodup dec (map key l)).
  assert (Hkeys : forall k, In k keys -> DK k)
    by (intros k (a & <- & Ha)%nodup_In%in_map_iff; auto).
  apply Rle_trans with (sum u keys).
  - apply (weights_parts (fun k a => key a = k) u keys (fun a => In a l)); trivial.
    + intros a Ha. exists (key a). split; trivial. now apply nodup_In, in_map.
    + intros k Hk. eapply weights_weaken; [apply (Hfibre k) | | lra]; intuition.
    + now apply Forall_forall.
  - apply Hu; [apply distinct_NoDup, NoDup_nodup | now apply Forall_forall].
Qed.

Lemma weights_inject {U} (same' : U -> U -> Prop) (f : T -> U) D (D' : U -> Prop) pi
  (pi' : U -> R) c :
  sums_to_at_most same' D' pi' c -> (forall a, D a -> D' (f a) /\ pi a = pi' (f a)) ->
  (forall a b, D a -> D b -> same' (f a) (f b) -> same a b) -> sums_to_at_most same D pi c.
Proof.
  intros [Hpos Hsum] H Hinj. split; [intros a [Ha ->]%H; auto |].
  intros l Hl HD. rewrite Forall_forall in HD.
  rewrite (sum_ext _ (fun a => pi' (f a))), <- sum_map by (intros; now apply H, HD). apply Hsum.
  - apply (distinct_map same); auto.
  - apply Forall_map, Forall_forall. intros. now apply H, HD.
Qed.

Lemma weights_single D pi c : 0 <= c -> (forall a, D a -> pi a = c) ->
  (forall a b, D a -> D b -> same a b) -> sums_to_at_most same D pi c.
Proof.
  intros Hc Hpi Hsame. split; [intros a ->%Hpi; trivial |].
  intros [| a [| b l]] Hl HD; simpl; trivial; rewrite !Forall_cons_iff in HD.
  - rewrite Hpi by tauto. lra.
  - inversion_clear Hl as [| ? ? Hab]. apply Forall_inv in Hab. destruct Hab. apply Hsame; tauto.
Qed.
End Weights.

Lemma weights_list {T} (l : list T) (D : T -> Prop) pi c : (forall a, D a -> In a l) ->
  (forall a, In a l -> 0 <= pi a) -> sum pi l <= c -> sums_to_at_most eq D pi c.
Proof.
  intros HD Hpos Hc. apply (weights_weaken eq D D pi pi c (sum pi l)); auto.
  apply (weights_parts eq eq); [eauto |]. intros k Hk.
  apply weights_single; [auto | |]; intuition congruence.
Qed.

Lemma weights_uniform k (D : nat -> Prop) : (1 <= k)%nat -> (forall i, D i -> (i < k)%nat) ->
  sums_to_at_most eq D (fun _ => 1 / INR k) 1.
Proof.
  intros Hk%INR_ge_1 HD. apply (weights_list (seq 0 k)).
  - intros i Hi%HD. apply in_seq. lia.
  - intros. apply div_nonneg; lra.
  - rewrite sum_const, seq_length. right. field. lra.
Qed.

(** Choose a first member, then a second that may depend on it. *)
Lemma weights_pair {K T} (same : T -> T -> Prop) (DK : K -> Prop) (D : K -> T -> Prop) u pi :
  sums_to_at_most eq DK u 1 -> (forall k, DK k -> sums_to_at_most same (D k) (pi k) 1) ->
  sums_to_at_most (fun a b => fst a = fst b /\ same (snd a) (snd b))
    (fun a => DK (fst a) /\ D (fst a) (snd a)) (fun a => u (fst a) * pi (fst a) (snd a)) 1.
Proof.
  intros Hu Hpi. apply (weights_fibres _ fst DK u); [trivial | tauto |]. intros k Hk.
  rewrite <- (Rmult_1_r (u k)). eapply (weights_inject _ same snd).
  - apply weights_scale; [apply Hu | apply Hpi]; eassumption.
  - now intros a [[_ Ha] <-].
  - intuition congruence.
Qed.

Lemma weights_pair_eq {K T} (DK : K -> Prop) (D : K -> T -> Prop) u pi :
  sums_to_at_most eq DK u 1 -> (forall k, DK k -> sums_to_at_most eq (D k) (pi k) 1) ->
  sums_to_at_most eq
    (fun a => DK (fst a) /\ D (fst a) (snd a)) (fun a => u (fst a) * pi (fst a) (snd a)) 1.
Proof.
  intros Hu Hpi. eapply (weights_inject _ _ (fun a => a));
    [apply (weights_pair eq _ _ _ _ Hu Hpi) | easy |].
  intros [] [] _ _. simpl. intuition congruence.
Qed.

(** * The weights w(j) = 1/(j(j+1)) *)

Lemma w_pos j : (1 <= j)%nat -> 0 < w j.
Proof. intros H%INR_ge_1. apply Rdiv_lt_0_compat; nra. Qed.

Lemma w_telescope k : sum w (seq 1 k) = 1 - 1 / (INR k + 1).
Proof.
  induction k; [simpl; field |]. rewrite seq_S, sum_app, IHk. cbn [sum fold_right Nat.add].
  unfold w. rewrite S_INR. pose proof (pos_INR k). field. lra.
Qed.

Lemma w_weights : sums_to_at_most eq (fun j => (1 <= j)%nat) w 1.
Proof.
  split; [intros; now apply Rlt_le, w_pos |]. intros l Hl Hone.
  apply (weights_list (seq 1 (list_max l)) (fun j => In j l)); trivial.
  - intros j Hj. pose proof (proj1 (list_max_le l _) (le_n _)) as Hmax.
    rewrite Forall_forall in *. specialize (Hone j Hj). specialize (Hmax j Hj). apply in_seq. lia.
  - intros j Hj%in_seq. now apply Rlt_le, w_pos.
  - rewrite w_telescope. pose proof (pos_INR (list_max l)).
    pose proof (div_nonneg 1 (INR (list_max l) + 1)). lra.
  - now apply Forall_forall.
Qed.

Lemma w_successor_weights : sums_to_at_most eq (fun _ => True) (fun j => w (S j)) 1.
Proof. apply (weights_inject eq eq S _ _ _ _ _ w_weights); intros; [split; [lia | easy] | lia]. Qed.
