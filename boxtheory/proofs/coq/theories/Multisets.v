(** Multisets of a given size: their number, and the multinomial theorem. *)

From BoxTheory Require Export Weights.

Section Bags.
Context {T : Type}.

Fixpoint bags (alphabet : list T) : nat -> list (list T) :=
  fix of_size B :=
    match B, alphabet with
    | O, _ => [[]]
    | S _, [] => []
    | S i, a :: others => map (cons a) (of_size i) ++ bags others B
    end.

Lemma bags_0 u : bags u 0 = [[]].
Proof. now destruct u. Qed.

Lemma bags_step a u B : bags (a :: u) (S B) = map (cons a) (bags (a :: u) B) ++ bags u (S B).
Proof. reflexivity. Qed.

Lemma bags_sound u : forall B l, In l (bags u B) -> length l = B /\ incl l u.
Proof.
  induction u as [| a u IHu]; induction B; intros l; try (now intros [<- | []]); [easy |].
  rewrite bags_step, in_app_iff, in_map_iff.
  intros [(k & <- & [<- Hk]%IHB) | [Hl Hu]%IHu]; auto with datatypes.
Qed.

Lemma bags_complete u : forall B l, length l = B -> incl l u ->
  exists k, In k (bags u B) /\ Permutation l k.
Proof.
  induction u as [| a u IHu]; [intros B l <- ->%incl_l_nil; exists []; simpl; auto |].
  induction B; intros l Hl Hu; [apply length_zero_iff_nil in Hl as ->; exists []; simpl; auto |].
  rewrite bags_step. destruct (classic (In a l)) as [(front & back & ->)%in_split | Ha].
  - destruct (IHB (front ++ back)) as (k & Hk & Hperm).
    + rewrite app_length in *. simpl in Hl. lia.
    + intros b Hb. apply Hu. rewrite in_app_iff in *. simpl. tauto.
    + exists (a :: k).
      split; [auto using in_or_app, in_map | now rewrite <- Hperm, Permutation_middle].
  - destruct (IHu (S B) l Hl) as (k & Hk & Hperm); [| eauto using in_or_app].
    intros b Hb. now destruct (Hu b Hb) as [<- |].
Qed.

Lemma bags_distinct u : NoDup u -> forall B, distinct (@Permutation T) (bags u B).
Proof.
  induction 1 as [| a u Ha _ IHu]; induction B; try now repeat constructor.
  rewrite bags_step. apply distinct_app; trivial.
  - eapply distinct_map; [| apply IHB]. intros l k _ _. apply Permutation_cons_inv.
  - intros l k (l' & <- & _)%in_map_iff [_ Hk]%bags_sound Hperm.
    apply Ha, Hk, (Permutation_in _ Hperm). now left.
Qed.

Lemma bags_length u : forall B, INR (length (bags u B)) = choose (INR (length u) + INR B - 1) B.
Proof.
  induction u as [| a u IHu]; induction B; try reflexivity.
  - replace (INR (length []) + INR (S B) - 1) with (INR B) by (rewrite S_INR; simpl; ring).
    now rewrite choose_above by lia.
  - rewrite bags_step, app_length, map_length, plus_INR, IHB, IHu. cbn [length]. rewrite !S_INR.
    replace (INR (length u) + 1 + (INR B + 1) - 1) with (INR (length u) + INR B + 1) by ring.
    rewrite pascal. f_equal; f_equal; ring.
Qed.

Lemma bags_weights u B (D : list T -> Prop) pi c :
  (forall l, D l -> length l = B /\ incl l u) -> (forall l k, Permutation l k -> pi l = pi k) ->
  (forall l, In l (bags u B) -> 0 <= pi l) -> sum pi (bags u B) <= c ->
  sums_to_at_most (@Permutation T) D pi c.
Proof.
  intros HD Hperm Hpos Hc. apply (weights_weaken _ D D pi pi c (sum pi (bags u B))); auto.
  apply (weights_parts _ (fun k l => Permutation l k)).
  - intros l [Hl Hu]%HD. now apply bags_complete.
  - intros k Hk. apply weights_single; [auto | intros l [_ Hl]; auto |].
    intros l l' [_ Hl] [_ Hl']. now rewrite Hl, Hl'.
Qed.

Lemma bags_split a u B : forall f, sum f (bags (a :: u) B)
  = sum (fun k => sum (fun l => f (repeat a k ++ l)) (bags u (B - k))) (seq 0 (S B)).
Proof.
  induction B; intros f; [simpl; rewrite bags_0; simpl; ring |].
  rewrite bags_step, sum_app, sum_map, IHB, (sum_first _ (S B)). apply Rplus_comm.
Qed.
End Bags.

Lemma exponential_binomial x y B :
  sum (fun k => x ^ k / INR (fact k) * (y ^ (B - k) / INR (fact (B - k)))) (seq 0 (S B))
  = (x + y) ^ B / INR (fact B).
Proof.
  assert (H : forall f k, sum_f_R0 f k = sum f (seq 0 (S k))).
  { induction k; [simpl; ring | now rewrite sum_last, <- IHk]. }
  rewrite binomial, H. unfold Rdiv at 3. rewrite <- sum_scale_right. apply sum_ext. intros.
  unfold C. field. auto using INR_fact_neq_0.
Qed.

Section Multinomial.
Context {T : Type} (dec : forall a b : T, {a = b} + {a <> b}) (q : T -> R).

(** The product of q over a multiset, divided by the factorials of its multiplicities. *)
Fixpoint term (l : list T) : R :=
  match l with [] => 1 | a :: k => q a / (INR (count_occ dec k a) + 1) * term k end.

Lemma factorials_cons a l u : NoDup u ->
  product (fun b => INR (fact (count_occ dec (a :: l) b))) u
  = (if in_dec dec a u then INR (count_occ dec l a) + 1 else 1)
    * product (fun b => INR (fact (count_occ dec l b))) u.
Proof.
  unfold product. induction 1 as [| b u Hb _ IH]; [simpl; ring |]. cbn [fold_right]. rewrite IH.
  cbn [count_occ]. destruct (in_dec dec a (b :: u)) as [Hin | Hin], (in_dec dec a u), (dec a b);
    subst; simpl in Hin; try (exfalso; intuition congruence);
      rewrite ?fact_simpl, ?mult_INR, ?S_INR; ring.
Qed.

Lemma term_spec l :
  term l = product q l / product (fun b => INR (fact (count_occ dec l b))) (nodup dec l).
Proof.
  induction l as [| a l IH]; [simpl; field |]. rewrite factorials_cons by apply NoDup_nodup.
  destruct in_dec as [_ | []]; [| apply nodup_In; now left].
  cbn [term nodup]. rewrite IH. unfold Rdiv, product. destruct in_dec as [| Ha]; cbn [fold_right].
  - rewrite Rinv_mult. ring.
  - rewrite (proj1 (count_occ_not_In dec l a) Ha), !Rinv_mult. simpl. rewrite Rinv_1. ring.
Qed.

Lemma term_permutation l k : Permutation l k -> term l = term k.
Proof.
  induction 1 as [| a l k H IH | a b l |]; simpl; try congruence.
  - now rewrite IH, (proj1 (Permutation_count_occ dec l k) H).
  - destruct (dec a b), (dec b a); subst; try congruence. ring.
Qed.

Lemma term_nonneg l : (forall a, In a l -> 0 <= q a) -> 0 <= term l.
Proof.
  intros. rewrite term_spec. apply div_nonneg; apply product_nonneg; auto using pos_INR.
Qed.

Lemma term_repeat a k l : ~ In a l -> term (repeat a k ++ l) = q a ^ k / INR (fact k) * term l.
Proof.
  intros Ha%(count_occ_not_In dec). induction k; [simpl; field |]. cbn [repeat app term pow].
  rewrite IHk, count_occ_app, Ha, count_occ_repeat_eq, Nat.add_0_r, fact_simpl, mult_INR, S_INR
    by trivial.
  pose proof (pos_INR k). field. split; [apply INR_fact_neq_0 | lra].
Qed.

Lemma multinomial u : NoDup u -> forall B, sum term (bags u B) = sum q u ^ B / INR (fact B).
Proof.
  induction 1 as [| a u Ha _ IH]; intros B; [destruct B; simpl; [field | unfold Rdiv; ring] |].
  rewrite bags_split, (sum_cons q), <- exponential_binomial. apply sum_ext. intros k _.
  rewrite <- IH, <- sum_scale. apply sum_ext. intros l [_ Hl]%bags_sound. apply term_repeat. auto.
Qed.
End Multinomial.
