(** Weights on multisets of described regions, and the Occam lemma for their margin events. *)

From BoxTheory Require Export Occam Borel Multisets Words.

Lemma in_labels {G} C (all : list G) (ok : G -> Prop) : (forall g, In g all <-> ok g) ->
  forall a, In a (list_prod (seq 0 C) all) <-> (fst a < C)%nat /\ ok (snd a).
Proof. intros H [k g]. rewrite in_prod_iff, in_seq, H. simpl. intuition lia. Qed.

Lemma labelled_incl {G} C (all : list G) (ok : G -> Prop) h : (forall g, In g all <-> ok g) ->
  labelled C ok h -> incl h (list_prod (seq 0 C) all).
Proof. intros H Hh a Ha. now apply (in_labels C all ok H), (labelled_in C ok h). Qed.

Lemma labelled_bags {G} C (all : list G) B :
  INR (length (bags (list_prod (seq 0 C) all) B)) = multisets (INR (length all)) C B.
Proof. now rewrite bags_length, prod_length, seq_length, mult_INR, Rmult_comm. Qed.

(** Pay w(N) and w(B), and share the rest among the multisets of size B. *)
Lemma prior_shares {G} C (ok : nat -> G -> Prop) pi (share : nat -> list (nat * G) -> R) :
  (forall N h, pi N h = w (length h) * w N * share N h) ->
  (forall N B, (1 <= N)%nat ->
     sums_to_at_most (@Permutation _) (fun h => labelled C (ok N) h /\ length h = B) (share N) 1) ->
  prior C ok pi.
Proof.
  intros Hpi Hshare. eapply weights_weaken; [| | apply Rle_refl].
  - apply (weights_pair _ _ (fun N => labelled C (ok N)) w
      (fun N h => w (length h) * share N h) w_weights).
    intros N HN. apply (weights_fibres _ (@length _) _ _ _ _ _ w_weights);
      [apply labelled_length |].
    intros B HB%w_pos.
    pose proof (weights_scale _ _ _ _ (w B) (Rlt_le _ _ HB) (Hshare N B HN)) as H.
    apply (weights_weaken _ _ _ _ _ _ _ H); [| lra].
    now intros h [Hh <-].
  - intros a Ha. split; [apply Ha | rewrite Hpi; ring].
Qed.

Lemma uniform_prior {G} C (ok : nat -> G -> Prop) (all : nat -> list G) M :
  (forall N g, In g (all N) <-> ok N g) -> (forall N, INR (length (all N)) = M N) ->
  prior C ok (fun N h => sharp_weight (M N) C (length h) N).
Proof.
  intros Hall HM. apply (prior_shares _ _ _ (fun N h => / multisets (M N) C (length h))); [easy |].
  intros N B _. set (u := list_prod (seq 0 C) (all N)). set (K := INR (length (bags u B))).
  apply (weights_weaken _ _ (fun h => length h = B /\ incl h u) _ (fun _ => / K) 1 1); [| | lra].
  - apply (bags_weights u B); trivial.
    + intros. pose proof (div_nonneg 1 K ltac:(lra) (pos_INR _)). lra.
    + rewrite sum_const. fold K. destruct (Req_dec K 0) as [-> | HK]; [lra | right; now field].
  - intros h [Hh <-]. split; [split; [| apply (labelled_incl C _ (ok N))]; trivial |].
    unfold K, u. now rewrite labelled_bags, HM.
Qed.

Lemma occam_regions {G} C (ok : nat -> G -> Prop) pi t
  (to_rival to_own : nat -> list R -> G -> R) P m delta :
  borel P -> 0 <= delta -> prior C ok pi ->
  (forall N h h', Permutation h h' -> pi N h = pi N h') ->
  (forall N g, random P (fun z => to_rival N (fst z) g)) ->
  (forall N g, random P (fun z => to_own N (fst z) g)) ->
  confident P m delta (fun s => forall N h, (1 <= N)%nat -> labelled C (ok N) h ->
    let A := loses (t N) (to_rival N) (to_own N) h in
    below_bininv (Pr P A) m (count A s) (delta * pi N h)).
Proof.
  intros HP Hdelta Hprior Hperm Hrival Hown. eapply confident_weaken.
  - apply (occam P _ _ (fun a => loses (t (fst a)) (to_rival (fst a)) (to_own (fst a)) (snd a))
             _ m delta Hdelta Hprior).
    + intros a. now apply measurable_loses.
    + intros i j [-> H]. auto using loses_permutation.
  - intros s _ H N h HN Hh. now apply (H (N, h)).
Qed.

(** [sharp], for any regions that can be snapped to a finite grid. *)
Lemma occam_snapped {T G} (d : list R -> T -> R) (is_region : T -> Prop) (ok : nat -> G -> Prop)
    (encode : nat -> T -> G) (decode : nat -> G -> T) M gamma C P m delta :
  borel P -> (forall b, random P (fun z => d (fst z) b)) ->
  0 <= delta -> prior C ok (fun N h => sharp_weight (M N) C (length h) N) ->
  (forall N b, (1 <= N)%nat -> is_region b -> ok N (encode N b)) ->
  (forall N h z, (1 <= N)%nat -> labelled C is_region h ->
     within (gamma N / 2) (margin d h z)
       (margin d (map_regions (fun b => decode N (encode N b)) h) z)) ->
  confident P m delta (fun s => forall N h, (1 <= N)%nat -> labelled C is_region h ->
    below_bininv (risk P d h) m (count (misses d h (gamma N)) s)
      (delta * sharp_weight (M N) C (length h) N)).
Proof.
  intros HP Hd Hdelta Hprior Hencode Hnear. set (to N x g := d x (decode N g)).
  eapply confident_weaken.
  - apply (occam_regions C ok _ (fun N => gamma N / 2) to to P m delta HP Hdelta Hprior);
      try (intros; apply Hd).
    now intros N h h' ->%Permutation_length.
  - intros s _ H N h HN Hh. rewrite <- (map_regions_length (encode N) h).
    eapply (sandwich P); [apply H; trivial; apply (labelled_map C is_region); auto
      | now apply (measurable_loses P HP 0 d d) | apply measurable_loses; trivial; intros;
        apply Hd |].
    intros z. unfold to. rewrite <- (loses_map _ d d), map_regions_twice.
    now apply event_between, Hnear.
Qed.
