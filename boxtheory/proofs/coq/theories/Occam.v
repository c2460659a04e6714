(** The Occam lemma: every bound is this lemma with one family of events. *)

From BoxTheory Require Export OccamStatements Samples.

Section Occam.
Context {T : Type} (P : space T).

Lemma occam {J} (same : J -> J -> Prop) (D : J -> Prop) (A : J -> T -> bool) pi m delta :
  0 <= delta -> sums_to_at_most same D pi 1 -> (forall j, measurable P (A j)) ->
  (forall i j, same i j -> pi i = pi j /\ forall z, A i z = A j z) ->
  confident P m delta (fun s =>
    forall j, D j -> below_bininv (Pr P (A j)) m (count (A j) s) (delta * pi j)).
Proof.
  intros Hdelta Hpi HA Hsame O W E rows Hrows.
  (* Event j fails when its count is at most some k whose tail is below its share of delta. *)
  set (low j k o := binomial_tail m k (Pr P (A j)) < delta * pi j /\
                    E o /\ (count (A j) (rows o) <= k)%nat).
  exists (fun o => exists j, D j /\ 0 < pi j /\ exists k, low j k o).
  pose proof (pr_nonneg W E (iid_event W P E m rows Hrows)) as HE.
  pose proof (fun j k => count_binomial W P (A j) m (HA j) E rows k Hrows) as Hcount.
  assert (Hlow : forall j k, event W (low j k)) by (intros; apply event_if; intros; apply Hcount).
  destruct (union_bound W same D pi (fun j o => exists k, low j k o) (delta * pr W E))
    as [HU Hsmall]; [nra | trivial | | |].
  - intros i j o [Hweight Hequal%FunctionalExtensionality.functional_extensionality]%Hsame.
    unfold low. now rewrite Hweight, Hequal.
  - intros j Hj%(proj1 Hpi). split; [now apply event_exists |]. apply pr_limit; trivial.
    induction k as [| k IH].
    + rewrite pr_never by (intros o; now rewrite before_none). repeat apply Rmult_le_pos; trivial.
    + destruct (Rlt_dec (binomial_tail m k (Pr P (A j))) (delta * pi j)) as [Hk | Hk].
      * destruct (Hcount j k) as [Hevent Hpr].
        eapply Rle_trans; [apply (pr_le W _ _ (event_before W _ _ (Hlow j)) Hevent) | nra].
        intros o (i & Hi & _ & Ho & Hle). split; [trivial | lia].
      * rewrite (pr_ext W _ (before (low j) k)); trivial. intros o. rewrite before_next.
        unfold low at 2. tauto.
  - repeat split; trivial. intros o Ho Hnone j Hj. pose proof (Pr_range P _ (HA j)) as Hrange.
    apply below_bininv_iff, Rnot_lt_le; trivial. intros Hbad. apply Hnone. exists j.
    pose proof (tail_range m _ Hrange (count (A j) (rows o))).
    repeat split; [trivial | nra |]. now exists (count (A j) (rows o)).
Qed.

Lemma one_event A m delta : measurable P A -> 0 <= delta ->
  confident P m delta (fun s => below_bininv (Pr P A) m (count A s) delta).
Proof.
  intros HA Hdelta. eapply confident_weaken.
  - apply (occam eq (fun _ : unit => True) (fun _ => A) (fun _ => 1)); auto.
    apply weights_single; [lra | trivial | now intros [] []].
  - intros s _ H. rewrite <- (Rmult_1_r delta). now apply (H tt).
Qed.

(** The bound for an event serves any smaller event, with the count of any larger one. *)
Lemma sandwich (smaller A larger : T -> bool) m s d :
  below_bininv (Pr P A) m (count A s) d -> measurable P smaller -> measurable P A ->
  (forall z, (smaller z = true -> A z = true) /\ (A z = true -> larger z = true)) ->
  below_bininv (Pr P smaller) m (count larger s) d.
Proof.
  intros H Hsmaller HA Hz. apply (below_bininv_weaken _ _ _ _ _ _ H).
  - apply Pr_le; trivial. apply Hz.
  - apply count_le, Hz.
Qed.
End Occam.

Theorem binomial_law_proof : binomial_law.
Proof.
  intros O T W P m rows A k Hrows%iid_everywhere HA. apply happens_iff.
  destruct (count_binomial W P A m HA _ rows k Hrows) as [Hevent Hpr].
  rewrite pr_true, Rmult_1_l in Hpr. rewrite <- Hpr.
  split; [apply (event_ext W _ _ Hevent) | apply pr_ext]; tauto.
Qed.

Theorem held_out_bound_proof : held_out_bound.
Proof. intros T P m delta A HA Hdelta. apply confident_most, one_event; [trivial | lra]. Qed.

Theorem occam_lemma_proof : occam_lemma.
Proof.
  intros T J P m delta A pi HA Hdelta Hpi. eapply most_weaken.
  - apply confident_most, (occam P eq (fun _ => True) A pi); trivial; [lra | now intros i j ->].
  - simpl. auto.
Qed.
