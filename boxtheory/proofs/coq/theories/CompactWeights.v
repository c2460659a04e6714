(** The weights of [compact] sum to at most 1, over codes from which a classifier can be rebuilt. *)

From BoxTheory Require Export CompactStatements Multisets Words.

Lemma weights_equal {T} (all : list T) (A : T -> bool) size :
  sum (fun a => if A a then 1 else 0) all = size ->
  sums_to_at_most eq (fun a => In a all /\ A a = true) (fun _ => / size) 1.
Proof.
  intros E. assert (Hsize : 0 <= 1 / size).
  { apply div_nonneg; [lra |]. rewrite <- E. apply sum_nonneg. intros a _. destruct (A a); lra. }
  eapply weights_weaken; [| | apply Rle_refl].
  - apply (weights_list all (fun a => In a all) (fun a => / size * if A a then 1 else 0)); trivial.
    + intros a _. destruct (A a); lra.
    + rewrite sum_scale, E. destruct (Req_dec size 0) as [-> |]; [lra | right; now field].
  - intros a [Ha HA]. cbv beta. rewrite HA. split; [trivial | ring].
Qed.

Lemma distinct_cons a l : distinct_labels (a :: l)
  = if in_dec Nat.eq_dec a l then distinct_labels l else S (distinct_labels l).
Proof. unfold distinct_labels. simpl. now destruct in_dec. Qed.

Lemma distinct_range l : l <> [] -> (1 <= distinct_labels l <= length l)%nat.
Proof.
  induction l as [| a l IH]; [easy |]. intros _. rewrite distinct_cons.
  destruct l as [| b l]; [cbv; lia |]. specialize (IH ltac:(easy)).
  destruct in_dec; simpl in *; lia.
Qed.

(** Choose which c classes have a box, and then how many each of them has. *)
Lemma bags_with_labels u : NoDup u -> forall B c,
  sum (fun l => if distinct_labels l =? c then 1 else 0) (bags u (S B))
  = match c with O => 0 | S i => choose (INR (length u)) c * choose (INR B) i end.
Proof.
  induction 1 as [| a u Ha _ IH]; intros B c.
  { destruct c; trivial. rewrite (choose_above 0) by lia. simpl. ring. }
  rewrite bags_step, sum_app, sum_map, IH. destruct c as [| c].
  { rewrite (sum_ext _ (fun _ => 0)), sum_const; [ring |]. intros l _.
    pose proof (distinct_range (a :: l) ltac:(easy)). now destruct (distinct_labels _). }
  cbn [length]. rewrite S_INR, pascal, Rmult_plus_distr_r. f_equal. induction B as [| B IHB].
  { destruct c; [| rewrite (choose_above 0) by lia]; simpl; ring. }
  rewrite bags_step, sum_app, sum_map.
  erewrite sum_ext, IHB, (sum_ext _ (fun l => if distinct_labels l =? c then 1 else 0)), IH.
  - destruct c; [simpl | rewrite S_INR, pascal]; ring.
  - intros l [_ Hl]%bags_sound. rewrite distinct_cons. now destruct in_dec as [Hin%Hl |].
  - intros l _. cbv beta. rewrite (distinct_cons a (a :: l)).
    destruct in_dec as [| []]; [trivial | now left].
Qed.

Lemma class_weights C : sums_to_at_most eq (fun c => 1 <= c <= C)%nat (class_weight C) 1.
Proof.
  pose proof (pos_INR C).
  apply (weights_inject eq eq (fun c => S (C - c)) _ (fun j => In j (seq 1 C)) _
    (fun j => w j * ((INR C + 1) / INR C))); [| | lia].
  - apply (weights_list (seq 1 C)); trivial.
    + intros j Hj%in_seq. apply Rmult_le_pos; [now apply Rlt_le, w_pos | apply div_nonneg; lra].
    + rewrite sum_scale_right, w_telescope.
      destruct (Req_dec (INR C) 0) as [-> |]; [lra | right; field; lra].
  - intros c Hc. rewrite in_seq. unfold class_weight. split; [lia | lra].
Qed.

(** A whole number that is paid for, or that is 0 and free if there is one class. *)
Definition spare_weight (c j : nat) : R := if c =? 1 then 1 else w (S j).

Lemma spare_weights c : sums_to_at_most eq (fun j => c = 1 -> j = 0)%nat (spare_weight c) 1.
Proof.
  unfold spare_weight. destruct (Nat.eqb_spec c 1).
  - apply weights_single; [lra | trivial | lia].
  - now apply (weights_weaken _ _ _ _ _ _ _ w_successor_weights); [| lra].
Qed.

(** The classes in use, B - c, the boxes' classes, N - 1, A - B, and the place of each face. *)
Definition code : Type := nat * (nat * (list nat * (nat * (nat * list (option nat))))).
Definition faces_paid (c B spare : nat) : nat := if c =? 1 then spare else B + spare.

Definition is_code n C '((c, (i, (labels, (j, (k, faces))))) : code) : Prop :=
  (1 <= c <= C)%nat /\ (c = 1 -> i = 0)%nat /\
  (In labels (bags (seq 0 C) (c + i)) /\ (distinct_labels labels =? c) = true) /\
  (c = 1 -> j = 0)%nat /\ (c = 1 -> k = 0)%nat /\
  In faces (words (None :: map Some (seq 0 (S j))) (2 * n * (c + i))) /\
  (count active faces =? faces_paid c (c + i) k) = true.
Definition code_weight n C '((c, (i, (_, (j, (k, _))))) : code) : R :=
  let A := faces_paid c (c + i) k in
  class_weight C c * (spare_weight c i * (/ (choose (INR C) c * choose (INR (c + i - 1)) (c - 1))
    * (spare_weight c j * (spare_weight c k * / (choose (INR (2 * n * (c + i))) A * INR
      (S j) ^ A))))).

Lemma code_weights n C : sums_to_at_most eq (is_code n C) (code_weight n C) 1.
Proof.
  assert (Hfaces : forall N size A, sums_to_at_most eq
    (fun d => In d (words (None :: map Some (seq 0 N)) size) /\ (count active d =? A) = true)
    (fun _ => / (choose (INR size) A * INR N ^ A)) 1).
  { intros N size A. apply weights_equal. rewrite words_with_marks, map_length, seq_length; trivial.
    now intros face (i & <- & _)%in_map_iff. }
  assert (Hlabels : forall c i, (1 <= c <= C)%nat -> sums_to_at_most eq
    (fun l => In l (bags (seq 0 C) (c + i)) /\ (distinct_labels l =? c) = true)
    (fun _ => / (choose (INR C) c * choose (INR (c + i - 1)) (c - 1))) 1).
  { intros [| c] i Hc; [lia |]. apply weights_equal. cbn [Nat.add Nat.sub].
    now rewrite bags_with_labels, seq_length, !Nat.sub_0_r by apply seq_NoDup. }
  eapply weights_weaken; [| | apply Rle_refl].
  - exact (weights_pair_eq _ _ _ _ (class_weights C) (fun c Hc =>
      weights_pair_eq _ _ _ _ (spare_weights c) (fun i _ =>
      weights_pair_eq _ _ _ _ (Hlabels c i Hc) (fun _ _ =>
      weights_pair_eq _ _ _ _ (spare_weights c) (fun j _ =>
      weights_pair_eq _ _ _ _ (spare_weights c) (fun k _ =>
      Hfaces (S j) (2 * n * (c + i))%nat (faces_paid c (c + i) k))))))).
  - intros (c & i & labels & j & k & faces) H. split; [exact H | reflexivity].
Qed.
