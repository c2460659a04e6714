(** Equal weights for the words with a given number of marks, and for masks of rows. *)

From BoxTheory Require Export Weights Words.

Lemma count_app {T} (A : T -> bool) l k : count A (l ++ k) = (count A l + count A k)%nat.
Proof. unfold count. now rewrite filter_app, app_length. Qed.

Lemma count_map {T U} (A : U -> bool) (f : T -> U) l :
  count A (map f l) = count (fun z => A (f z)) l.
Proof. induction l; trivial. cbn [map]. now rewrite !count_cons, IHl. Qed.

Lemma count_permutation {T} (A : T -> bool) l k : Permutation l k -> count A l = count A k.
Proof. induction 1; rewrite ?count_cons; try congruence; repeat destruct (A _); congruence. Qed.

(** * Equal shares for the words with a marks *)

Lemma marks_weights {T} (marked : T -> bool) blank marks size a :
  marked blank = false -> (forall u, In u marks -> marked u = true) ->
  sums_to_at_most eq (fun l => In l (words (blank :: marks) size) /\ count marked l = a)
    (fun _ => / (choose (INR size) a * INR (length marks) ^ a)) 1.
Proof.
  intros Hblank Hmarks. rewrite <- (words_with_marks marked blank marks Hblank Hmarks).
  set (f l := if count marked l =? a then 1 else 0). set (total := sum f _).
  assert (Hf : forall l, 0 <= f l) by (intros; unfold f; destruct (_ =? _); lra).
  pose proof (div_nonneg 1 total ltac:(lra) (sum_nonneg _ _ (fun l _ => Hf l))) as Hshare.
  apply (weights_weaken eq _ (fun l => In l (words (blank :: marks) size)) _
           (fun l => / total * f l) 1 1); [| | lra].
  - apply (weights_list (words (blank :: marks) size)); trivial.
    + intros l _. specialize (Hf l). nra.
    + rewrite sum_scale. fold total.
      destruct (Req_dec total 0) as [-> | H]; [lra | right; now field].
  - intros l [Hl <-]. unfold f. rewrite Nat.eqb_refl. split; [trivial | ring].
Qed.

Lemma in_masks mask size : In mask (words [false; true] size) <-> length mask = size.
Proof.
  rewrite (in_words _ (fun _ => True)), Forall_forall; [tauto | intros []; simpl; tauto].
Qed.

Lemma flags_weights size a :
  sums_to_at_most eq (fun mask => length mask = size /\ flagged mask = a)
    (fun _ => / choose (INR size) a) 1.
Proof.
  eapply weights_weaken; [apply (marks_weights (fun flag => flag) false [true] size a) | | lra].
  - reflexivity.
  - now intros u [<- | []].
  - intros mask H. cbv beta. rewrite in_masks. simpl. now rewrite pow1, Rmult_1_r.
Qed.

Lemma count_others {T} (A : T -> bool) mask : forall s, (count A (others mask s) <= count A s)%nat.
Proof.
  unfold others, picked. induction mask as [| flag mask IH]; intros [| z s]; try apply Nat.le_0_l.
  specialize (IH s).
  destruct flag; cbn [map negb combine filter fst snd]; rewrite !count_cons; destruct (A z); lia.
Qed.

Lemma others_length {T} mask : forall s : list T,
  length s = length mask -> length (others mask s) = (length mask - flagged mask)%nat.
Proof.
  induction mask as [| flag mask IH]; intros [| z s] H; try easy. apply eq_add_S in H.
  rewrite count_cons.
  destruct flag; [now apply IH |]. cbn [length]. rewrite Nat.sub_succ_l by apply count_length.
  now rewrite <- (IH s H).
Qed.

Lemma pointing_weight_pos m j : (j <= m)%nat -> 0 < pointing_weight m j.
Proof. intros. apply Rdiv_lt_0_compat; [apply w_pos; lia | now apply choose_pos]. Qed.

Lemma mask_weights m :
  sums_to_at_most eq (fun mask => length mask = m) (fun mask => pointing_weight m (flagged mask)) 1.
Proof.
  apply (weights_fibres _ flagged _ _ _ _ _ w_successor_weights); trivial. intros j _.
  apply (weights_weaken _ _ _ _ _ _ _
    (weights_scale _ _ _ _ _ (Rlt_le _ _ (w_pos (S j) ltac:(lia))) (flags_weights m j))); [| lra].
  now intros mask [H <-].
Qed.
