(** Lemma 2.4. Snapping splits Q into countably many events, each with one classifier to blame. *)

From BoxTheory Require Export SymmetrisationStatements Concentration Borel Boxes Conditioning.

Lemma ghost_tail m k p : 0 <= p <= 1 -> 8 <= INR m * p -> INR k <= INR m * p / 2 ->
  binomial_tail m k p <= 1 / 2.
Proof.
  intros Hp Hmean Hk. pose proof (tail_markov m p (/ 2) Hp ltac:(lra) k) as H.
  rewrite !pow_exp, ln_Rinv in H by lra. pose proof ln_2_below. pose proof ln_lt_2.
  apply (Rmult_le_reg_r (exp (INR k * - ln 2))); [apply exp_pos |]. apply (Rle_trans _ _ _ H).
  replace (1 / 2) with (exp (- ln 2)) by (rewrite exp_Ropp, exp_ln; lra). rewrite <- exp_plus.
  apply exp_le. pose proof (exp_ineq1_le (ln (1 - p + p * / 2))) as Hln.
  rewrite exp_ln in Hln by lra.
  pose proof (pos_INR m). pose proof (pos_INR k). nra.
Qed.

Lemma halves {T} a b : let mask := repeat true a ++ repeat false b in
  length mask = (a + b)%nat /\ flagged mask = a /\ forall s : list T, length s = (a + b)%nat ->
  picked mask s = firstn a s /\ others mask s = skipn a s.
Proof.
  induction a as [| a (Hlength & Hflags & IH)]; [induction b as [| b (Hlength & Hflags & IH)] |];
    (split; [simpl in *; auto |]); (split; [cbn in *; auto |]); intros [| z s] H; try easy;
    destruct (IH s (eq_add_S _ _ H)); unfold others, picked in *; simpl in *; split; congruence.
Qed.

Lemma count_none {T} (A : T -> bool) s : count A s = O <-> each_in (fun _ z => negb (A z)) s.
Proof.
  induction s as [| z s IH]; [easy |]. rewrite count_cons. simpl. rewrite <- IH.
  destruct (A z); simpl; intuition discriminate.
Qed.

(** Margins are strict, so finitely many rows achieve a slightly larger one too. *)
Lemma some_slack {T} (d : list R -> T -> R) h gamma s : count (misses d h gamma) s = O ->
  exists e, 0 < e /\ forall t, t <= gamma + e -> count (misses d h t) s = O.
Proof.
  induction s as [| z s IH]; [exists 1; split; [lra | easy] |]. rewrite count_cons.
  destruct (misses d h gamma z) eqn:Hz; [easy |]. intros (e & He & Hrest)%IH.
  setoid_rewrite count_cons. unfold misses at 1. unfold misses in Hz.
  destruct (margin d h z) as [| f |]; [easy | | now exists e]. simpl in *. unfold is_le in *.
  destruct Rle_dec; [easy |]. exists (Rmin e ((f - gamma) / 2)). split; [apply Rmin_pos; lra |].
  pose proof (Rmin_l e ((f - gamma) / 2)). pose proof (Rmin_r e ((f - gamma) / 2)). intros t Ht.
  destruct Rle_dec; [lra | apply Hrest; lra].
Qed.

Lemma shifted e t f g : within e f g ->
  (at_most t f = true -> at_most (t + e) g = true) /\
    (at_most t g = true -> at_most (t + e) f = true).
Proof. destruct f, g; simpl; try easy. rewrite abs_le, !is_le_true. lra. Qed.

Section Snapped.
Variables (mu : metric) (n C : nat) (gamma : R).

(** The snapped classifier achieves enough margin to vouch for the classifier itself. *)
Definition vouches N h (s : list row) : Prop :=
  count (misses (box_distance mu) (map_regions (snap_box (S N)) h)
           (gamma + sharp_margin mu n (S N) / 2)) s = O.
Definition grid_cells N : list (nat * box) -> list (nat * list (nat * nat)) :=
  map_regions (map (fun a => (cell (S N) (fst a), cell (S N) (snd a)))).

Lemma vouches_cells N h h' s : grid_cells N h = grid_cells N h' -> vouches N h s -> vouches N h' s.
Proof.
  assert (H : forall h, map_regions (snap_box (S N)) h = map_regions
    (map (fun a => (midpoint (S N) (fst a), midpoint (S N) (snd a)))) (grid_cells N h)).
  { intros g. unfold grid_cells. rewrite map_regions_twice. apply map_ext. intros.
    now rewrite map_map. }
  unfold vouches. rewrite !H. now intros ->.
Qed.

Lemma achieves_iff h s : labelled C (is_box n) h ->
  count (misses (box_distance mu) h gamma) s = O <-> exists N, vouches N h s.
Proof.
  intros Hh. pose proof (fun N z t =>
    shifted _ t _ _ (snapped_margin (S N) ltac:(lia) mu n C h z Hh)) as Hnear.
  unfold vouches. split.
  - intros (e & He & Hslack)%some_slack.
    assert (Hreach : 0 <= reach mu n) by (destruct mu; simpl; [apply pos_INR | lra]).
    destruct (small_fraction (e / (2 * reach mu n + 1))) as [N HN%Rlt_le%le_div];
      [apply Rdiv_lt_0_compat; lra | | lra].
    exists N. apply Nat.le_0_r. erewrite <- Hslack; [apply count_le; intros z; apply Hnear |].
    unfold sharp_margin. rewrite S_INR. pose proof (fraction_pos N). lra.
  - intros [N H]. apply Nat.le_0_r. rewrite <- H. apply count_le. intros z. apply Hnear.
Qed.
End Snapped.

Theorem lemma_2_4_proof : lemma_2_4.
Proof.
  intros O W P rows mu n C H m gamma epsilon G HP Hrows HH Hepsilon Hm%div_le; trivial.
  intros achieves ghost_error Q T HG%event_bool HT.
  assert (countable (nat * list (nat * list (nat * nat)))) as [code Hcode] by auto 7.
  set (blamed i N h :=
    code (N, grid_cells N h) = i /\ H h /\ epsilon <= risk P (box_distance mu) h).
  set (U i s := exists N h, blamed i N h /\ vouches mu n gamma N h s).
  assert (Hone : forall i N h s, blamed i N h -> vouches mu n gamma N h s <-> U i s).
  { intros i N h s Hh. split; [now exists N, h |]. destruct Hh as [<- _].
    intros (N' & h' & [[= -> Hcells]%Hcode _] & Hs). revert Hs. now apply vouches_cells. }
  assert (HU : forall i, observable P (U i)).
  { intros i. destruct (classic (exists N h, blamed i N h)) as [(N & h & Hh) | Hnone].
    - eapply observable_ext;
        [| intros s; exact (iff_trans (iff_sym (count_none _ s)) (Hone i N h s Hh))].
      constructor. intros _. now apply measurable_not, measurable_box_miss.
    - apply (observable_ext P _ _ (observable_const P False)). intros s. split; [easy |].
      intros (N & h & Hh & _). eauto. }
  destruct (halves (T := row) m m) as (Hlength & Hflags & Hhalves). set (mask := _ ++ _) in *.
  pose proof (fun o => Hhalves _ (proj1 Hrows o)) as Hparts.
  set (E i o := True /\ first U i (picked mask (rows o))).
  assert (Hghost : forall i, iid_on W P (E i) m (fun o => others mask (rows o))).
  { intros i. replace m with (length mask - flagged mask)%nat by lia.
    apply iid_given_picked; [rewrite Hlength; now apply iid_everywhere |].
    apply observable_and, observable_not; trivial.
    apply (observable_union P (fun j s => (j < i)%nat /\ U j s)); [| easy].
    auto using observable_and, observable_const. }
  pose proof (fun i => iid_event W P _ _ _ (Hghost i)) as HE.
  assert (HQ : forall o, (exists i, E i o) <-> Q o).
  { intros o. transitivity (exists i, U i (firstn m (rows o))).
    - rewrite <- (first_union U), <- (proj1 (Hparts o)).
      split; intros [i Hi]; exists i; [apply Hi | now split].
    - split.
      + intros (i & N & h & (_ & Hh & Hrisk) & Hs). exists h. repeat split; trivial.
        apply (achieves_iff mu n C); eauto.
      + intros (h & Hh & [N Hs]%(achieves_iff mu n C) & Hrisk); auto.
        now exists (code (N, grid_cells N h)), N, h. }
  exists (pr W (fun o => exists i, E i o)).
  split; [apply happens_iff; split;
    [apply (event_ext W _ _ (event_exists W _ HE) HQ) | now apply pr_ext] |].
  apply Rle_trans with (2 * pr W (fun o => exists i, E i o /\ G o = true)).
  2: { rewrite <- pr_bool.
  apply Rmult_le_compat_l, pr_le; [lra | | trivial | now intros o (i & _ & ?)].
       apply event_exists. intros i. now apply event_and. }
  apply pr_parts; [lra | | intros i j o [[_ Hi] _] [[_ Hj] _];
    apply (first_disjoint U _ _ _ Hi Hj)].
  intros i. pose proof (event_and W _ _ (HE i) HG) as Hboth. repeat split; trivial.
  destruct (classic (exists N h, blamed i N h)) as [(N & h & Hh) | Hnone].
  2: { rewrite (pr_never W (E i)); [pose proof (pr_nonneg W _ Hboth); lra |].
       intros o (_ & (N & h & Hh & _) & _). eauto. }
  pose proof (measurable_box_miss P HP mu h 0) as Hmiss. pose proof (pos_INR m) as Hpos.
  pose proof (floor_spec (INR m * epsilon / 2) ltac:(lra)) as Hk. set (k := floor _) in Hk.
  destruct (count_binomial W P _ m Hmiss _ _ k (Hghost i)) as [Hfew Hpr].
  pose proof Hh as (_ & HHh & Hrisk). unfold risk in Hrisk.
  pose proof (ghost_tail m k _ (Pr_range P _ Hmiss) ltac:(nra) ltac:(nra)) as Htail.
  pose proof (pr_nonneg W _ (HE i)). epose proof (pr_or_le W _ _ Hfew Hboth) as Hsum.
  eapply Rle_trans in Hsum; [| apply (pr_le W (E i)); [trivial | now apply event_or |]]; [nra |].
  intros o Ho. destruct (le_lt_dec (count (misses (box_distance mu) h 0) (others mask (rows o))) k)
    as [| Hmany%le_INR]; [now left | right].
  split; trivial. apply HT. exists h. unfold achieves, ghost_error. destruct (Hparts o) as [<- <-].
  repeat split; trivial.
  - apply (achieves_iff mu n C); auto. exists N. apply (Hone i); [trivial | apply Ho].
  - rewrite S_INR in Hmany. apply Rnot_le_lt. rewrite div_le by nra. lra.
Qed.
