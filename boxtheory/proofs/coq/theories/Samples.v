(** Independent rows on a general space: the binomial law, and how guarantees combine. *)

From BoxTheory Require Export Events BinomialTail.

Definition ahead {U} (a : U) (A : nat -> U) (i : nat) : U := match i with O => a | S j => A j end.

Lemma product_first f k : product f (seq 0 (S k)) = f O * product (fun i => f (S i)) (seq 0 k).
Proof.
  simpl. f_equal. rewrite <- seq_shift. induction (seq 0 k); simpl; congruence.
Qed.

Lemma product_ones {U} (f : U -> R) l : (forall a, f a = 1) -> product f l = 1.
Proof. intros H. induction l; simpl; rewrite ?H; lra. Qed.

Lemma each_in_all {T} (s : list T) : each_in (fun _ _ => true) s.
Proof. induction s; simpl; auto. Qed.

Section Relative.
Context {O : Type} (W : space O).
Implicit Types (E good : O -> Prop).

(** Conditionally on the event E, [good] fails with probability at most delta. The failing event
    is part of the data, so that infinitely many can be joined without an axiom of choice. *)
Definition bounds_failure E delta good (bad : O -> Prop) : Prop :=
  event W bad /\ pr W bad <= delta * pr W E /\ forall o, E o -> ~ bad o -> good o.
Definition sure E delta good : Type := sig (bounds_failure E delta good).

Lemma sure_likely delta good : sure (fun _ => True) delta good -> likely W delta good.
Proof.
  intros (bad & Hbad & Hsmall & Hgood). exists (fun o => holds (~ bad o)).
  split; [now apply event_not |]. split; [| intros o; rewrite holds_true; auto].
  fold (pr W (fun o => ~ bad o)). rewrite pr_not, pr_true in * by trivial. lra.
Qed.

Lemma sure_weaken E delta good better :
  sure E delta better -> (forall o, E o -> better o -> good o) -> sure E delta good.
Proof. intros [bad H] Hgood. exists bad. unfold bounds_failure in *. intuition. Qed.

Lemma sure_both E d d' delta good good' : sure E d good -> sure E d' good' -> d + d' = delta ->
  sure E delta (fun o => good o /\ good' o).
Proof.
  intros (bad & H & Hsmall & Hgood) (bad' & H' & Hsmall' & Hgood') <-.
  exists (fun o => bad o \/ bad' o). split; [now apply event_or |].
  split; [pose proof (pr_or_le W _ _ H H'); lra | intuition].
Qed.

Lemma failing_events {J} (D : J -> Prop) (E : J -> O -> Prop) delta (good : J -> O -> Prop) :
  (forall j, D j -> sure (E j) (delta j) (good j)) ->
  {bad | forall j, D j -> bounds_failure (E j) (delta j) (good j) (bad j)}.
Proof.
  intros H. exists (fun j => match holds_spec (D j) with
                             | ReflectT _ Hj => proj1_sig (H j Hj) | _ => fun _ => False end).
  intros j Hj. destruct (holds_spec (D j)); [apply proj2_sig | easy].
Qed.

Lemma sure_union {J} (D : J -> Prop) pi E delta (good : J -> O -> Prop) :
  event W E -> 0 <= delta -> sums_to_at_most eq D pi 1 -> (forall j, D j -> 0 < pi j) ->
  (forall j, D j -> sure E (delta * pi j) (good j)) ->
  sure E delta (fun o => forall j, D j -> good j o).
Proof.
  intros HE%pr_nonneg Hdelta Hpi Hpos H. destruct (failing_events _ _ _ _ H) as [bad Hbad].
  exists (fun o => exists j, D j /\ 0 < pi j /\ bad j o).
  destruct (union_bound W eq D pi bad (delta * pr W E)) as [HU Hsmall];
    [nra | trivial | congruence | intros j (? & ? & _)%Hbad; split; [trivial | lra] |].
  repeat split; trivial. intros o Ho Hnone j Hj. apply (Hbad j Hj); trivial.
  intros Hfails. apply Hnone. exists j. auto.
Qed.

(** What holds in each of countably many cases holds. *)
Lemma sure_cases {K} (key : O -> K) (D : K -> Prop) E delta good :
  countable K -> 0 <= delta -> (forall o, E o -> D (key o)) ->
  (forall k, D k -> event W (fun o => E o /\ key o = k)) ->
  (forall k, D k -> sure (fun o => E o /\ key o = k) delta good) -> sure E delta good.
Proof.
  intros HK Hdelta HD Hcase H. destruct (failing_events _ _ _ _ H) as [bad Hbad].
  exists (fun o => E o /\ bad (key o) o).
  assert (Hparts : forall k, let A o := (E o /\ bad (key o) o) /\ key o = k in
    let B o := E o /\ key o = k in event W A /\ event W B /\ pr W A <= delta * pr W B).
  { intros k A B. destruct (classic (D k)) as [Hk | Hk].
    - destruct (Hbad k Hk) as (Hevent & Hsmall & _). assert (HA : event W A).
      { apply (event_ext W _ _ (event_and W _ _ (Hcase k Hk) Hevent)). unfold A.
        intuition congruence. }
      repeat split; [trivial | now apply Hcase |]. eapply Rle_trans; [| apply Hsmall].
      apply pr_le; trivial. now intros o [[_ ?] <-].
    - assert (HB : forall o, ~ B o) by (intros o [? <-]; auto).
      rewrite !pr_never by (trivial; unfold A, B in *; firstorder).
      repeat split; [| | lra]; apply (event_ext W _ _ (event_const W False)); intros o;
        specialize (HB o); unfold A, B in *; tauto. }
  split; [apply (event_cases W key); [trivial | apply Hparts] |].
  split; [now apply (pr_cases W key) |]. intros o Ho Hgood. apply (Hbad (key o)); auto.
Qed.

Context {T : Type} (P : space T).

(** Conditionally on the event E, the rows are m independent draws from P. *)
Definition iid_on E m (rows : O -> list T) : Prop :=
  (forall o, E o -> length (rows o) = m) /\
  forall A, (forall i, measurable P (A i)) ->
    event W (fun o => E o /\ each_in A (rows o)) /\
    pr W (fun o => E o /\ each_in A (rows o)) = pr W E * product (fun i => Pr P (A i)) (seq 0 m).

Lemma iid_on_intro q E m rows : (forall o, E o -> length (rows o) = m) ->
  (forall A, (forall i, measurable P (A i)) -> exists Q, event W Q /\
     pr W Q = q * product (fun i => Pr P (A i)) (seq 0 m) /\
     forall o, Q o <-> E o /\ each_in A (rows o)) ->
  iid_on E m rows /\ pr W E = q.
Proof.
  intros Hlength H. assert (HE : pr W E = q).
  { destruct (H (fun _ _ => true)) as (Q & _ & Hpr & HQ); [intros; apply measurable_all |].
    rewrite product_ones, Rmult_1_r in Hpr by (intros; apply Pr_all). rewrite <- Hpr.
    apply pr_ext. intros o. rewrite HQ. pose proof (each_in_all (rows o)). tauto. }
  split; [split |]; trivial. intros A (Q & Hevent & Hpr & HQ)%H.
  rewrite HE, <- (pr_ext W _ _ HQ). eauto using event_ext.
Qed.

Lemma iid_everywhere m rows : iid W P m rows -> iid_on (fun _ => True) m rows.
Proof.
  intros [Hlength H]. apply (iid_on_intro 1); [auto |]. intros A [HA Hpr]%H%happens_iff.
  eexists. split; [apply HA |]. split; [lra | tauto].
Qed.

Lemma iid_event E m rows : iid_on E m rows -> event W E.
Proof.
  intros [_ H]. destruct (H (fun _ _ => true)) as [HE _]; [intros; apply measurable_all |].
  apply (event_ext W _ _ HE). intros o. pose proof (each_in_all (rows o)). tauto.
Qed.

Lemma iid_rest E m rows B : iid_on E (S m) rows -> measurable P B ->
  let E' o := E o /\ exists z rest, rows o = z :: rest /\ B z = true in
  iid_on E' m (fun o => tl (rows o)) /\ pr W E' = pr W E * Pr P B.
Proof.
  intros [Hlength H] HB. apply iid_on_intro.
  - intros o [Ho%Hlength _]. destruct (rows o); simpl in *; lia.
  - intros A HA. destruct (H (ahead B A)) as [Hevent Hpr]; [now intros [|]; simpl |].
    eexists. split; [apply Hevent |]. split; [rewrite Hpr, product_first; simpl; ring |].
    intros o. specialize (Hlength o). cbv beta. destruct (rows o) as [| z rest]; simpl in *.
    + intuition discriminate.
    + split; [intuition eauto | intros [[Ho (? & ? & [= <- <-] & Hz)] Hrest]; auto].
Qed.

Lemma count_binomial A m : measurable P A -> forall E rows k, iid_on E m rows ->
  event W (fun o => E o /\ count A (rows o) <= k)%nat /\
  pr W (fun o => E o /\ count A (rows o) <= k)%nat = pr W E * binomial_tail m k (Pr P A).
Proof.
  intros HA. induction m as [| m IH]; intros E rows k Hrows.
  - assert (Hsame : forall o, E o <-> E o /\ (count A (rows o) <= k)%nat).
    { intros o. pose proof (proj1 Hrows o). pose proof (count_length A (rows o)). intuition lia. }
    rewrite tail_no_rows, <- (pr_ext W _ _ Hsame). split; [eauto using event_ext, iid_event | lra].
  - destruct (iid_rest E m rows A Hrows HA) as [Hin Hp].
    destruct (iid_rest E m rows _ Hrows (measurable_not _ P A HA)) as [Hout Hq].
    rewrite Pr_not in Hq by trivial.
    destruct (IH _ _ (k - 1)%nat Hin) as [Hevent Hpr], (IH _ _ k Hout) as [Hevent' Hpr'].
    rewrite Hp in Hpr. rewrite Hq in Hpr'. clear Hp Hq Hin Hout.
    set (inside o := (_ /\ _) /\ _) in Hevent, Hpr.
    set (outside o := (_ /\ _) /\ _) in Hevent', Hpr'.
    assert (Hsame : forall o, outside o \/ (k <> 0%nat /\ inside o)
                              <-> E o /\ (count A (rows o) <= k)%nat).
    { intros o. pose proof (proj1 Hrows o) as Hlength. unfold inside, outside.
      destruct (rows o) as [| z rest]; [simpl in *; intuition discriminate |].
      rewrite count_cons. cbn [tl]. split.
      - intros [[[Ho (? & ? & [= <- <-] & Hz)] Hk] | (? & [Ho (? & ? & [= <- <-] & Hz)] & Hk)];
          destruct (A z); try easy; (split; [trivial | lia]).
      - intros [Ho Hk]. destruct (A z) eqn:Hz; [right | left]; repeat split; trivial; try lia;
          exists z, rest; now rewrite Hz. }
    pose proof (event_if W (k <> 0%nat) _ (fun _ => Hevent)) as Hsome.
    split; [apply (event_ext W _ _ (event_or W _ _ Hevent' Hsome) Hsame) |].
    rewrite <- (pr_ext W _ _ Hsame), pr_or, Hpr' by trivial. destruct k as [| k].
    + rewrite (pr_never W (fun _ => _ /\ _)), !tail_no_errors by tauto. simpl. ring.
    + rewrite (pr_ext W (fun _ => _ /\ _) inside), Hpr, tail_step.
      * simpl. rewrite Nat.sub_0_r. ring.
      * intros o. split; [tauto |]. intros Ho. split; [auto |].
        destruct Ho as [[_ (z & rest & Hrow & Hz)] _]. intros [[_ (z' & ? & Hrow' & Hz')] _].
        replace z' with z in Hz' by congruence. now rewrite Hz in Hz'.
Qed.
End Relative.

(** [for_most_samples], in the form that survives conditioning and countable unions. *)
Definition confident {T} (P : space T) m delta (good : list T -> Prop) : Type :=
  forall O (W : space O) E rows, iid_on W P E m rows -> sure W E delta (fun o => good (rows o)).

Section Confidence.
Context {T : Type} (P : space T).
Implicit Types good better : list T -> Prop.

Lemma confident_most m delta good : confident P m delta good -> for_most_samples P m delta good.
Proof. intros H O W rows Hrows. now apply sure_likely, H, iid_everywhere. Qed.

Lemma most_weaken m delta good better : for_most_samples P m delta better ->
  (forall s, better s -> good s) -> for_most_samples P m delta good.
Proof. intros H Hgood O W rows (G & ? & ? & ?)%H. exists G. auto. Qed.

Lemma confident_weaken m delta good better : confident P m delta better ->
  (forall s, length s = m -> better s -> good s) -> confident P m delta good.
Proof.
  intros H Hgood O W E rows Hrows. apply (sure_weaken _ _ _ _ _ (H O W E rows Hrows)).
  intros o Ho. now apply Hgood, Hrows.
Qed.

Lemma confident_both m d d' delta good good' :
  confident P m d good -> confident P m d' good' -> d + d' = delta ->
  confident P m delta (fun s => good s /\ good' s).
Proof. intros H H' Hdelta O W E rows Hrows. apply (sure_both W E d d'); auto. Qed.

Lemma confident_union {J} (D : J -> Prop) pi m delta (good : J -> list T -> Prop) :
  0 <= delta -> sums_to_at_most eq D pi 1 -> (forall j, D j -> 0 < pi j) ->
  (forall j, D j -> confident P m (delta * pi j) (good j)) ->
  confident P m delta (fun s => forall j, D j -> good j s).
Proof.
  intros Hdelta Hpi Hpos H O W E rows Hrows. apply (sure_union W D pi); trivial.
  - now apply (iid_event W P E m rows).
  - intros j Hj. now apply H.
Qed.
End Confidence.
