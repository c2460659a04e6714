(** Classes named by pointing, for any bound that is proved for finite support. *)

From BoxTheory Require Export FinitePointingStatements Probability Masks.

Lemma image_distribution {T U} (f : T -> U) P : distribution P -> distribution (finite_image f P).
Proof. intros [Hpos Hsum]. split; [now apply Forall_map | unfold finite_image; now rewrite sum_map].
Qed.

Lemma image_confidence {T U} (f : T -> U) P m delta good :
  with_confidence (finite_image f P) m delta good ->
    with_confidence P m delta (fun s => good (map f s)).
Proof.
  intros (G & HG & Hgood). exists (fun s => G (map f s)). split; [| auto].
  apply (Rle_trans _ _ _ HG). right. clear. revert G. induction m; intros G; [reflexivity |].
  rewrite !probability_samples. erewrite expect_ext by (intros; apply IHm).
  unfold expect, finite_image. now rewrite sum_map.
Qed.

(** The rows picked by a fixed mask are independent of the others. *)
Lemma expect_split {T} (P : list (R * T)) mask : forall f,
  expect (samples P (length mask)) (fun s => f (picked mask s) (others mask s))
  = expect (samples P (flagged mask))
    (fun r => expect (samples P (length mask - flagged mask)) (f r)).
Proof.
  induction mask as [| flag mask IH]; intros f; [unfold expect; cbn; ring |].
  rewrite count_cons. cbn [length]. rewrite expect_samples. destruct flag.
  - rewrite expect_samples. apply expect_ext. intros z. apply (IH (fun r => f (z :: r))).
  - rewrite Nat.sub_succ_l by apply count_length. symmetry.
    erewrite expect_ext by (intros; apply expect_samples). rewrite expect_swap.
    apply expect_ext. intros z. symmetry. apply (IH (fun r s => f r (z :: s))).
Qed.

Lemma confidence_given_picked {T} (P : list (R * T)) mask delta good : distribution P ->
  (forall r, with_confidence P (length mask - flagged mask) delta (good r)) ->
  with_confidence P (length mask) delta (fun s => good (picked mask s) (others mask s)).
Proof.
  intros HP H. pose proof (samples_distribution P HP (flagged mask)) as HS.
  apply confidence_fails; trivial. unfold fails.
  rewrite probability_expect,
    (expect_split P mask (fun r s => indicator (negb (holds (good r s))))).
  rewrite <- (expect_const _ HS delta). apply expect_le; trivial. intros r _.
  rewrite <- probability_expect. now apply confidence_fails.
Qed.

Theorem pointed_any_bound_proof : pointed_any_bound.
Proof.
  intros T bound known P m delta HP Hdelta Hbound.
  apply (confidence_union P HP eq _ _ m delta _ (Rlt_le _ _ (proj1 Hdelta)) (mask_weights m)).
  { now intros i j s _ _ ->. }
  intros mask <-. set (m := length mask). set (j := flagged mask).
  set (rename (r : list (T * nat)) (z : T * nat) := (fst z, position (snd z) (known ++ map snd r))).
  apply (confidence_given_picked P mask _ (fun r s =>
    bound (length known + j)%nat (finite_image (rename r) P) (m - j)%nat
      (delta * pointing_weight m j) (map (rename r) s)) HP).
  intros r. apply image_confidence, Hbound; [lia | now apply image_distribution |].
  pose proof (pointing_weight_pos m j (count_length _ _)).
  pose proof (proj2 (mask_weights m) [mask] ltac:(repeat constructor) ltac:(repeat constructor)) as
    Hone.
  simpl in Hone. fold j in Hone. nra.
Qed.
