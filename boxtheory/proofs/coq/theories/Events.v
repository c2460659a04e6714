(** Events as properties: what Kolmogorov's axioms give, up to the countable union bound. *)

From Coq Require Import Classical FunctionalExtensionality Cantor.
From BoxTheory Require Export Spaces Weights.

Lemma holds_true Q : holds Q = true <-> Q.
Proof. symmetry. apply reflect_iff, holds_spec. Qed.

Lemma holds_indicator {T} (A : T -> bool) (Q : T -> Prop) :
  (forall z, A z = true <-> Q z) -> (fun z => holds (Q z)) = A.
Proof. intros H. extensionality z. apply eq_true_iff_eq. now rewrite holds_true. Qed.

Lemma small_fraction e : 0 < e -> exists k, / (INR k + 1) < e.
Proof.
  intros He. destruct (archimed_cor1 e He) as ([| k] & H & Hk); [lia |].
  exists k. now rewrite <- S_INR.
Qed.

Lemma fraction_pos k : 0 < / (INR k + 1).
Proof. apply Rinv_0_lt_compat. pose proof (pos_INR k). lra. Qed.

Lemma fraction_falls i k : (i <= k)%nat -> / (INR k + 1) <= / (INR i + 1).
Proof. intros H%le_INR. pose proof (pos_INR i). apply Rinv_le_contravar; lra. Qed.

(** * Countable types *)

Definition countable (K : Type) := exists code : K -> nat, forall a b, code a = code b -> a = b.

Lemma countable_nat : countable nat.
Proof. now exists (fun i => i). Qed.

Lemma countable_bool : countable bool.
Proof. exists Nat.b2n. now intros [] []. Qed.

Lemma pairing_injective a b : to_nat a = to_nat b -> a = b.
Proof. intros H. now rewrite <- (cancel_of_to a), H, cancel_of_to. Qed.

Lemma countable_pair {K L} : countable K -> countable L -> countable (K * L).
Proof.
  intros [f Hf] [g Hg]. exists (fun a => to_nat (f (fst a), g (snd a))).
  now intros [] [] [= ->%Hf ->%Hg]%pairing_injective.
Qed.

Lemma countable_list {K} : countable K -> countable (list K).
Proof.
  intros [f Hf]. exists (fold_right (fun a rest => S (to_nat (f a, rest))) O).
  induction a as [| a l IH]; intros [| b k]; try easy.
  now intros [= ->%Hf ->%IH]%eq_add_S%pairing_injective.
Qed.

Global Hint Resolve countable_nat countable_bool countable_pair countable_list : core.

(** * A countable union is a disjoint one *)

Section First.
Context {T : Type} (A : nat -> T -> Prop).
Definition before k z := exists i, (i < k)%nat /\ A i z.
Definition first i z := A i z /\ ~ before i z.

Lemma before_none z : before 0 z <-> False.
Proof. split; [intros (i & H & _); lia | easy]. Qed.

Lemma before_next k z : before (S k) z <-> before k z \/ A k z.
Proof.
  split.
  - intros (i & Hi & H). destruct (Nat.eq_dec i k) as [<- |]; [now right | left].
    exists i. split; [lia | trivial].
  - intros [(i & Hi & H) | H]; [exists i | exists k]; auto.
Qed.

Lemma first_union z : (exists i, first i z) <-> exists i, A i z.
Proof.
  split; [intros (i & H & _); eauto |]. intros [i H]. induction i as [i IH] using lt_wf_ind.
  destruct (classic (before i z)) as [(j & Hj & Hz) | Hnone]; [eauto | now exists i].
Qed.

Lemma first_disjoint i j z : first i z -> first j z -> i = j.
Proof.
  intros [Hi Hi'] [Hj Hj']. destruct (Nat.lt_total i j) as [| [|]]; trivial.
  - destruct Hj'. now exists i.
  - destruct Hi'. now exists j.
Qed.
End First.

Section Space.
Context {T : Type} (W : space T).
Implicit Types A B : T -> Prop.

Definition event A : Prop := measurable W (fun z => holds (A z)).
Definition pr A : R := Pr W (fun z => holds (A z)).

Lemma event_bool (G : T -> bool) : event (fun z => G z = true) <-> measurable W G.
Proof. unfold event. now rewrite (holds_indicator G). Qed.

Lemma pr_bool (G : T -> bool) : pr (fun z => G z = true) = Pr W G.
Proof. unfold pr. now rewrite (holds_indicator G). Qed.

Lemma event_ext A B : event A -> (forall z, A z <-> B z) -> event B.
Proof.
  intros HA H. unfold event. rewrite (holds_indicator (fun z => holds (A z))); trivial.
  intros. now rewrite holds_true.
Qed.

Lemma pr_ext A B : (forall z, A z <-> B z) -> pr A = pr B.
Proof. intros H. unfold pr. f_equal. apply holds_indicator. intros. now rewrite holds_true. Qed.

Lemma happens_iff A p : happens W A p <-> event A /\ pr A = p.
Proof.
  split.
  - intros (G & HG & Hp & H). unfold event, pr. now rewrite (holds_indicator G).
  - intros [HA Hp]. exists (fun z => holds (A z)). auto using holds_true.
Qed.

Lemma event_not A : event A -> event (fun z => ~ A z).
Proof.
  intros H%measurable_not%event_bool. apply (event_ext _ _ H). intros z.
  now destruct (holds_spec (A z)).
Qed.

Lemma event_const (Q : Prop) : event (fun _ => Q).
Proof.
  unfold event. destruct (holds Q); [| apply (measurable_not _ W (fun _ => true))];
    apply measurable_all.
Qed.

Lemma holds_union (A : nat -> T -> Prop) :
  is_union (fun i z => holds (A i z)) (fun z => holds (exists i, A i z)).
Proof. intros z. now setoid_rewrite holds_true. Qed.

Lemma event_exists (A : nat -> T -> Prop) :
  (forall i, event (A i)) -> event (fun z => exists i, A i z).
Proof. apply (measurable_union _ W _ _ (holds_union A)). Qed.

Lemma event_or A B : event A -> event B -> event (fun z => A z \/ B z).
Proof.
  intros HA HB. apply (event_ext (fun z => exists i : nat, (if i then A else B) z)).
  - apply event_exists. now intros [|].
  - split; [intros [[|] H]; auto | intros [|]; [now exists O | now exists 1%nat]].
Qed.

Lemma event_and A B : event A -> event B -> event (fun z => A z /\ B z).
Proof.
  intros HA%event_not HB%event_not. apply (event_ext _ _ (event_not _ (event_or _ _ HA HB))).
  intros z. tauto.
Qed.

Lemma event_if (Q : Prop) A : (Q -> event A) -> event (fun z => Q /\ A z).
Proof.
  intros H. destruct (classic Q); [apply (event_ext A) | apply (event_ext (fun _ => False))];
    auto using event_const; tauto.
Qed.

Lemma event_countable {K} (A : K -> T -> Prop) :
  countable K -> (forall k, event (A k)) -> event (fun z => exists k, A k z).
Proof.
  intros [code Hcode] HA. apply (event_ext (fun z => exists i k, code k = i /\ A k z)).
  - apply event_exists. intros i. destruct (classic (exists k, code k = i)) as [[k <-] | Hnone].
    + apply (event_ext (A k)); trivial. split; [eauto | now intros (j & ->%Hcode & H)].
    + apply (event_ext _ _ (event_const False)). firstorder.
  - split; [intros (i & k & _ & H) | intros [k H]]; eauto.
Qed.

Lemma event_cases {K} (key : T -> K) A :
  countable K -> (forall k, event (fun z => A z /\ key z = k)) -> event A.
Proof.
  intros HK H. apply (event_ext _ _ (event_countable _ HK H)).
  split; [now intros (k & ? & _) | eauto].
Qed.

Lemma event_some {J} (A : J -> T -> Prop) l :
  (forall j, In j l -> event (A j)) -> event (fun z => exists j, In j l /\ A j z).
Proof.
  induction l as [| j l IH]; intros H; [apply (event_ext _ _ (event_const False)); firstorder |].
  apply (event_ext _ _ (event_or _ _ (H j (in_eq _ _)) (IH (fun i Hi => H i (in_cons _ _ _ Hi))))).
  intros z. simpl. split; [intros [| (i & ? & ?)] | intros (i & [<- |] & ?)]; eauto.
Qed.

Lemma event_before (A : nat -> T -> Prop) k : (forall i, event (A i)) -> event (before A k).
Proof. intros H. apply event_exists. intros i. now apply event_if. Qed.

Lemma event_first (A : nat -> T -> Prop) k : (forall i, event (A i)) -> event (first A k).
Proof. intros H. apply event_and, event_not, event_before; trivial. Qed.

Lemma pr_nonneg A : event A -> 0 <= pr A.
Proof. apply Pr_nonneg. Qed.

Lemma pr_true : pr (fun _ => True) = 1.
Proof. unfold pr. rewrite (holds_indicator (fun _ => true)); [apply Pr_all | tauto]. Qed.

Lemma pr_additive (A : nat -> T -> Prop) :
  (forall i, event (A i)) -> (forall i j z, A i z -> A j z -> i = j) ->
  Un_cv (fun k => sum (fun i => pr (A i)) (seq 0 k)) (pr (fun z => exists i, A i z)).
Proof.
  intros HA H. apply (Pr_additive _ W _ _ (holds_union A) HA). intros i j z.
  rewrite !holds_true. apply H.
Qed.

Lemma pr_never A : (forall z, ~ A z) -> pr A = 0.
Proof.
  intros H. assert (HA : event A) by (apply (event_ext _ _ (event_const False)); firstorder).
  destruct (pr_nonneg A HA) as [Hpos |]; [| easy].
  destruct (pr_additive (fun _ => A) (fun _ => HA) ltac:(firstorder) _ Hpos) as [k Hk].
  specialize (Hk (S (S k)) ltac:(lia)). unfold R_dist in Hk.
  rewrite (pr_ext (fun z => exists _ : nat, A z) A), sum_const, seq_length, !S_INR in Hk
    by firstorder.
  pose proof (pos_INR k). apply Rabs_def2 in Hk. nra.
Qed.

Lemma pr_split A B : event A -> event B ->
  pr A = pr (fun z => A z /\ B z) + pr (fun z => A z /\ ~ B z).
Proof.
  intros HA HB.
  set (part i z := match i with O => A z /\ B z | 1%nat => A z /\ ~ B z | _ => False end).
  rewrite (pr_ext A (fun z => exists i, part i z)).
  - apply (UL_sequence (fun k => sum (fun i => pr (part i)) (seq 0 k))).
    + apply pr_additive; [| intros [| [|]] [| [|]] z; simpl; tauto].
      intros [| [|]]; [apply event_and | apply event_and, event_not | apply event_const]; trivial.
    + intros e He. exists 2%nat. intros [| [| k]] Hk; try lia.
      rewrite !sum_first, (sum_ext _ (fun _ => 0)), sum_const
        by (intros; apply pr_never; simpl; tauto).
      unfold R_dist, part. apply Rabs_def1; lra.
  - intros z. split; [| intros [[| [|]] H]; simpl in H; tauto].
    destruct (classic (B z)); [now exists O | now exists 1%nat].
Qed.

Lemma pr_le A B : event A -> event B -> (forall z, A z -> B z) -> pr A <= pr B.
Proof.
  intros HA HB H. rewrite (pr_split B A), (pr_ext (fun z => B z /\ A z) A) by firstorder.
  pose proof (pr_nonneg _ (event_and _ _ HB (event_not _ HA))). lra.
Qed.

Lemma pr_not A : event A -> pr (fun z => ~ A z) = 1 - pr A.
Proof.
  intros HA. rewrite <- pr_true, (pr_split _ A (event_const True) HA).
  rewrite (pr_ext (fun z => True /\ A z) A), (pr_ext (fun z => True /\ ~ A z) (fun z => ~ A z))
    by tauto. lra.
Qed.

Lemma pr_or A B :
  event A -> event B -> pr (fun z => A z \/ B z) = pr A + pr (fun z => B z /\ ~ A z).
Proof.
  intros HA HB. rewrite (pr_split _ A (event_or _ _ HA HB) HA). f_equal; apply pr_ext; tauto.
Qed.

Lemma pr_or_le A B : event A -> event B -> pr (fun z => A z \/ B z) <= pr A + pr B.
Proof.
  intros HA HB. rewrite pr_or by trivial. apply Rplus_le_compat_l, pr_le; [| trivial | tauto].
  now apply event_and, event_not.
Qed.

Lemma pr_some {J} (A : J -> T -> Prop) l : (forall j, In j l -> event (A j)) ->
  pr (fun z => exists j, In j l /\ A j z) <= sum (fun j => pr (A j)) l.
Proof.
  induction l as [| j l IH]; intros H; [right; apply pr_never; firstorder |].
  rewrite (pr_ext _ (fun z => A j z \/ exists i, In i l /\ A i z)).
  - eapply Rle_trans; [apply pr_or_le, event_some | apply Rplus_le_compat_l, IH];
      auto with datatypes.
  - intros z. simpl. split; [intros (i & [<- |] & ?) | intros [| (i & ? & ?)]]; eauto.
Qed.

Lemma pr_before (A : nat -> T -> Prop) k : (forall i, event (A i)) ->
  pr (before A k) = sum (fun i => pr (first A i)) (seq 0 k).
Proof.
  intros HA. induction k; [apply pr_never; intros z; now rewrite before_none |].
  now rewrite sum_last, <- IHk, (pr_ext _ _ (before_next A k)), pr_or by auto using event_before.
Qed.

(** Probability is continuous from below. *)
Lemma pr_limit (A : nat -> T -> Prop) c : (forall i, event (A i)) ->
  (forall k, pr (before A k) <= c) -> pr (fun z => exists i, A i z) <= c.
Proof.
  intros HA H. rewrite <- (pr_ext _ _ (first_union A)). apply Rnot_lt_le. intros Hlt%Rlt_Rminus.
  destruct (pr_additive (first A) (fun i => event_first A i HA) (first_disjoint A) _ Hlt) as [k Hk].
  specialize (Hk k (le_n k)). rewrite <- pr_before in Hk by trivial. specialize (H k).
  apply Rabs_def2 in Hk. lra.
Qed.

(** Compare two events part by part. *)
Lemma pr_parts (A B : nat -> T -> Prop) c : 0 <= c ->
  (forall i, event (A i) /\ event (B i) /\ pr (A i) <= c * pr (B i)) ->
  (forall i j z, B i z -> B j z -> i = j) ->
  pr (fun z => exists i, A i z) <= c * pr (fun z => exists i, B i z).
Proof.
  intros Hc H Hdisjoint. assert (HA : forall i, event (A i)) by apply H.
  assert (HB : forall i, event (B i)) by apply H. apply pr_limit; trivial. intros k.
  apply Rle_trans with (c * pr (before B k)).
  - rewrite !pr_before, <- sum_scale by trivial. apply sum_le. intros i _.
    rewrite (pr_ext (first B i) (B i)).
    + apply Rle_trans with (pr (A i)); [| apply H]. apply pr_le; auto using event_first.
      now intros z [].
    + split; [now intros [] |]. intros Hi. split; trivial. intros (j & Hj & Hz).
      specialize (Hdisjoint i j z Hi Hz). lia.
  - apply Rmult_le_compat_l, pr_le; auto using event_before, event_exists.
    intros z (i & _ & Hz). eauto.
Qed.

Lemma pr_cases {K} (key : T -> K) A B c : countable K -> 0 <= c ->
  (forall k, event (fun z => A z /\ key z = k) /\ event (fun z => B z /\ key z = k) /\
     pr (fun z => A z /\ key z = k) <= c * pr (fun z => B z /\ key z = k)) ->
  pr A <= c * pr B.
Proof.
  intros [code Hcode] Hc H.
  assert (Hall : forall A, pr A = pr (fun z => exists i, A z /\ code (key z) = i)).
  { intros Q. apply pr_ext. split; [eauto | now intros (i & ? & _)]. }
  rewrite (Hall A), (Hall B). apply pr_parts; [trivial | | intuition congruence]. intros i.
  destruct (classic (exists k, code k = i)) as [[k <-] | Hnone].
  - assert (Hsame : forall A z, A z /\ key z = k <-> A z /\ code (key z) = code k)
      by (intros; split; intros [? E]; split; auto; now rewrite E).
    destruct (H k) as (HA & HB & Hle). rewrite <- !(pr_ext _ _ (Hsame _)).
    repeat split; trivial; eapply event_ext; try apply Hsame; trivial.
  - assert (Hnever : forall A z, False <-> A z /\ code (key z) = i)
      by (intros; split; [easy | intros []; eauto]).
    rewrite <- !(pr_ext _ _ (Hnever _)), pr_never by tauto.
    repeat split; try apply (event_ext _ _ (event_const False)), Hnever. lra.
Qed.

(** The union bound, for any family: only finitely many weights exceed each 1/(k + 1). *)
Lemma union_bound {J} (same : J -> J -> Prop) (D : J -> Prop) pi (bad : J -> T -> Prop) c :
  0 <= c -> sums_to_at_most same D pi 1 ->
  (forall i j z, same i j -> bad i z -> bad j z) ->
  (forall j, D j -> event (bad j) /\ pr (bad j) <= c * pi j) ->
  let U z := exists j, D j /\ 0 < pi j /\ bad j z in event U /\ pr U <= c.
Proof.
  intros Hc [_ Hpi] Hsame Hbad U.
  set (heavy k j := D j /\ / (INR k + 1) <= pi j). set (V k z := exists j, heavy k j /\ bad j z).
  assert (HV : forall k, event (V k) /\ pr (V k) <= c).
  { intros k. set (covers l := forall z, V k z -> exists j, In j l /\ bad j z).
    assert (Hgrow : forall size, exists l, distinct same l /\ Forall (heavy k) l /\
                                           (covers l \/ length l = size)).
    { induction size as [| size (l & Hl & Hheavy & Hsize)];
        [exists []; repeat split; auto; constructor |].
      destruct (classic (covers l)) as [| Hno]; [eauto |].
      pose proof Hno as [z [(j & Hj & Hz) Hnew]%imply_to_and]%not_all_ex_not.
      exists (j :: l). repeat split; [constructor; trivial | auto | simpl; intuition].
      apply Forall_forall. intros i Hi E. eauto. }
    destruct (Hgrow (S (S k))) as (l & Hl & Hheavy & Hsize). rewrite Forall_forall in Hheavy.
    assert (Htotal : sum pi l <= 1) by (apply Hpi, Forall_forall; [trivial | apply Hheavy]).
    destruct Hsize as [Hcovers | Hsize].
    - assert (Hequal : forall z, (exists j, In j l /\ bad j z) <-> V k z)
        by (split; [intros (j & ? & ?); exists j |]; auto).
      assert (Hevents : forall j, In j l -> event (bad j)) by (intros; now apply Hbad, Hheavy).
      split; [apply (event_ext _ _ (event_some _ _ Hevents) Hequal) |].
      rewrite <- (pr_ext _ _ Hequal). apply (Rle_trans _ _ _ (pr_some _ _ Hevents)).
      apply Rle_trans with (sum (fun j => c * pi j) l); [| rewrite sum_scale; nra].
      apply sum_le. intros. now apply Hbad, Hheavy.
    - pose proof (sum_le (fun _ => / (INR k + 1)) pi l (fun j H => proj2 (Hheavy j H))) as H.
      rewrite sum_const, Hsize, !S_INR in H. pose proof (pos_INR k). pose proof (fraction_pos k).
      pose proof (Rinv_r (INR k + 1)). lra. }
  assert (HU : forall z, (exists k, V k z) <-> U z).
  { split.
    - intros (k & j & [HD Hk] & Hz). pose proof (fraction_pos k). exists j. repeat split; trivial.
      lra.
    - intros (j & HD & [k Hk]%small_fraction & Hz). exists k, j. repeat split; trivial. lra. }
  assert (Hevents : forall k, event (V k)) by apply HV.
  split; [apply (event_ext _ _ (event_exists _ Hevents) HU) |].
  rewrite <- (pr_ext _ _ HU). apply pr_limit; trivial. intros k.
  apply Rle_trans with (pr (V k)); [| apply HV]. apply pr_le; auto using event_before.
  intros z (i & Hi & j & [HD Hj] & Hz). exists j. pose proof (fraction_falls i k ltac:(lia)).
  repeat split; trivial. lra.
Qed.

(** * The same for indicators *)

Lemma Pr_not (G : T -> bool) : measurable W G -> Pr W (fun z => negb (G z)) = 1 - Pr W G.
Proof.
  intros H%event_bool. rewrite <- !pr_bool, <- pr_not by trivial. apply pr_ext. intros z.
  now destruct (G z).
Qed.

Lemma Pr_range (G : T -> bool) : measurable W G -> 0 <= Pr W G <= 1.
Proof.
  intros H. pose proof (Pr_nonneg _ W _ (measurable_not _ W G H)) as Hnot.
  rewrite Pr_not in Hnot by trivial. pose proof (Pr_nonneg _ W G H). lra.
Qed.

Lemma Pr_le (F G : T -> bool) : measurable W F -> measurable W G ->
  (forall z, F z = true -> G z = true) -> Pr W F <= Pr W G.
Proof. rewrite <- !event_bool, <- !pr_bool. apply pr_le. Qed.

Lemma measurable_and (F G : T -> bool) :
  measurable W F -> measurable W G -> measurable W (fun z => F z && G z).
Proof.
  rewrite <- !event_bool. intros HF HG. apply (event_ext _ _ (event_and _ _ HF HG)). intros z.
  now rewrite andb_true_iff.
Qed.
End Space.
