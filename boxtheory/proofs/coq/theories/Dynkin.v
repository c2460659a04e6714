(** Dynkin's theorem: independence from rectangles extends to the product sigma-algebra. *)

From BoxTheory Require Export Samples.

Lemma each_in_both {T} (s : list T) : forall A B,
  each_in (fun i z => A i z && B i z) s <-> each_in A s /\ each_in B s.
Proof.
  induction s as [| z s IH]; intros A B; simpl; [tauto |].
  rewrite (IH (fun i => A (S i)) (fun i => B (S i))), andb_true_iff. tauto.
Qed.

Section Dynkin.
Context {T : Type} (P : space T).
Implicit Types F G : list T -> Prop.

(** As [observable], but with disjoint unions only. *)
Inductive built : (list T -> Prop) -> Prop :=
  | built_each A : (forall i, measurable P (A i)) -> built (each_in A)
  | built_not F : built F -> built (fun s => ~ F s)
  | built_union (F : nat -> list T -> Prop) :
      (forall i, built (F i)) -> (forall i j s, F i s -> F j s -> i = j) ->
      built (fun s => exists i, F i s)
  | built_ext F G : built F -> (forall s, F s <-> G s) -> built G.

Lemma built_never : built (fun _ => False).
Proof.
  apply (built_ext _ _ (built_not _ (built_each _ (fun _ => measurable_all _ P)))). intros s.
  pose proof (each_in_all s). tauto.
Qed.

Lemma built_and_step F : built F ->
  (forall A, (forall i, measurable P (A i)) -> built (fun s => F s /\ each_in A s)) ->
  forall G, built G -> built (fun s => F s /\ G s).
Proof.
  intros HF Hbasic. induction 1 as [A HA | G _ IH | G _ IH Hdisjoint | G G' _ IH Hsame]; auto.
  - set (part i s := match i with O => ~ F s | 1%nat => F s /\ G s | _ => False end).
    apply (built_ext (fun s => ~ exists i, part i s)).
    + apply built_not, built_union; [| intros [| [|]] [| [|]] s; simpl; tauto].
      intros [| [|]]; [now apply built_not | trivial | apply built_never].
    + intros s. split; [| intros H [[| [|]] Hi]; simpl in Hi; tauto]. intros H.
      assert (~ part 0%nat s /\ ~ part 1%nat s) by (split; eauto). simpl in *. tauto.
  - apply (built_ext _ _ (built_union _ IH ltac:(intros i j s [] []; eauto))). firstorder.
  - apply (built_ext _ _ IH). intros s. now rewrite Hsame.
Qed.

Lemma built_and F G : built F -> built G -> built (fun s => F s /\ G s).
Proof.
  intros HF. apply built_and_step; trivial. intros A HA.
  apply (built_ext (fun s => each_in A s /\ F s)); [| tauto].
  apply built_and_step; [now constructor | | trivial]. intros B HB.
  eapply built_ext; [| intros s; apply each_in_both]. constructor. intros i.
  now apply measurable_and.
Qed.

Lemma observable_built F : observable P F -> built F.
Proof.
  induction 1 as [| | F U _ IH HU]; [now constructor | now constructor |].
  apply (built_ext (fun s => exists i, first F i s)); [| intros s; now rewrite first_union].
  apply built_union; [| apply first_disjoint]. intros k. apply built_and; trivial.
  induction k as [| k IHk].
  - apply (built_ext _ _ (built_not _ built_never)). intros s. now rewrite before_none.
  - apply (built_ext _ _ (built_and _ _ IHk (built_not _ (IH k)))). intros s.
    rewrite before_next. tauto.
Qed.

Lemma observable_ext F G : observable P F -> (forall s, F s <-> G s) -> observable P G.
Proof. intros HF H. apply (observable_union P (fun _ => F)); trivial. intros s. rewrite <- H.
split; [now exists O | now intros []]. Qed.

Lemma observable_and F G : observable P F -> observable P G -> observable P (fun s => F s /\ G s).
Proof.
  intros HF HG. apply (observable_ext (fun s => ~ (~ F s \/ ~ G s))); [| intros s; tauto].
  apply observable_not, (observable_union P (fun i s => ~ (if i then F else G) s)).
  - intros [|]; now apply observable_not.
  - split; [intros [|]; [now exists O | now exists 1%nat] | intros [[|] H]; auto].
Qed.

Lemma observable_const (Q : Prop) : observable P (fun _ => Q).
Proof.
  pose proof (observable_each P _ (fun _ => measurable_all _ P)) as H.
  destruct (classic Q); [| apply observable_not in H]; apply (observable_ext _ _ H); intros s;
    pose proof (each_in_all s); tauto.
Qed.

Context {O : Type} (W : space O) (X : O -> list T) (E E' : O -> Prop) (c : R).

Definition in_proportion F : Prop :=
  event W (fun o => E o /\ F (X o)) /\ event W (fun o => E' o /\ F (X o)) /\
  pr W (fun o => E' o /\ F (X o)) = c * pr W (fun o => E o /\ F (X o)).

Lemma proportion_ext F G : in_proportion F -> (forall s, F s <-> G s) -> in_proportion G.
Proof.
  intros (H & H' & Hpr) Hsame.
  assert (Hiff : forall (D : O -> Prop) o, D o /\ F (X o) <-> D o /\ G (X o))
    by (intros; now rewrite Hsame).
  unfold in_proportion. rewrite <- !(pr_ext W _ _ (Hiff _)).
  repeat split; trivial; eapply event_ext; try apply Hiff; trivial.
Qed.

Lemma dynkin : (forall A, (forall i, measurable P (A i)) -> in_proportion (each_in A)) ->
  forall F, observable P F -> in_proportion F.
Proof.
  intros Hbasic F HF%observable_built.
  assert (Hall : in_proportion (fun _ => True)).
  { apply (proportion_ext _ _ (Hbasic _ (fun _ => measurable_all _ P))).
    split; auto using each_in_all. }
  induction HF as [| F _ IH | F _ IH Hdisjoint |]; [auto | | | eauto using proportion_ext].
  - assert (Hrest : forall D : O -> Prop, event W (fun o => D o /\ True) ->
      event W (fun o => D o /\ F (X o)) -> event W (fun o => D o /\ ~ F (X o)) /\
      pr W (fun o => D o /\ ~ F (X o)) = pr W (fun o => D o /\ True) - pr W (fun o => D o /\
        F (X o))).
    { intros D HD HF. split;
        [apply (event_ext W _ _ (event_and W _ _ HD (event_not W _ HF))); tauto |].
      rewrite (pr_split W _ _ HD HF), (pr_ext W (fun o => _ /\ D o /\ _) (fun o => D o /\ F (X o))),
        (pr_ext W (fun o => _ /\ ~ (D o /\ _)) (fun o => D o /\ ~ F (X o))) by tauto. lra. }
    destruct Hall as (HE & HE' & Hwhole), IH as (HF & HF' & Hpart).
    destruct (Hrest E HE HF), (Hrest E' HE' HF'). repeat split; trivial. nra.
  - assert (Hiff : forall (D : O -> Prop) o, (exists i, D o /\ F i (X o)) <-> D o /\
      exists i, F i (X o))
      by (clear; firstorder).
    unfold in_proportion. rewrite <- !(pr_ext W _ _ (Hiff _)).
    repeat split; try (eapply event_ext; [| apply Hiff]; apply event_exists, IH).
    eapply UL_sequence; [apply pr_additive; [apply IH | intros i j o [] []; eauto] |].
    eapply Un_cv_ext; [| apply (CV_mult (fun _ => c)), pr_additive];
      [| intros e He; exists 0%nat; intros; now rewrite R_dist_eq | apply IH | intros i j o [] [];
        eauto].
    intros k. cbv beta. rewrite <- sum_scale. apply sum_ext. intros i _. symmetry. apply IH.
Qed.
End Dynkin.
