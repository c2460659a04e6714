(** Lists of a given length over a finite alphabet. *)

From Coq Require Import FinFun.
From BoxTheory Require Export Sums.

Lemma NoDup_append {T} (l k : list T) :
  NoDup l -> NoDup k -> (forall a, In a l -> ~ In a k) -> NoDup (l ++ k).
Proof.
  induction 1; simpl; intros Hk Hlk; trivial. constructor; [| auto].
  rewrite in_app_iff. specialize (Hlk x). tauto.
Qed.

Lemma NoDup_prod {T U} (l : list T) (k : list U) : NoDup l -> NoDup k -> NoDup (list_prod l k).
Proof.
  intros Hl Hk. induction Hl; simpl; [constructor |]. apply NoDup_append; trivial.
  - apply Injective_map_NoDup; trivial. now intros a b [= ->].
  - intros a (b & <- & _)%in_map_iff. rewrite in_prod_iff. tauto.
Qed.

Fixpoint words {T} (alphabet : list T) (size : nat) : list (list T) :=
  match size with
  | O => [[]]
  | S i => map (fun a => fst a :: snd a) (list_prod alphabet (words alphabet i))
  end.

Lemma in_words {T} (alphabet : list T) (letter : T -> Prop) size :
  (forall a, In a alphabet <-> letter a) ->
  forall l, In l (words alphabet size) <-> length l = size /\ Forall letter l.
Proof.
  intros H. induction size; intros l; simpl.
  - split; [now intros [<- | []] | intros [->%length_zero_iff_nil _]; auto].
  - rewrite in_map_iff. split.
    + intros ([a k] & <- & [Ha%H [Hk ?]%IHsize]%in_prod_iff). simpl. auto.
    + destruct l as [| a k]; [easy |]. rewrite Forall_cons_iff. intros ([= Hk] & Ha%H & ?).
      exists (a, k). now rewrite in_prod_iff, IHsize.
Qed.

Lemma NoDup_words {T} (alphabet : list T) size : NoDup alphabet -> NoDup (words alphabet size).
Proof.
  intros H. induction size; simpl; [now repeat constructor |].
  apply Injective_map_NoDup; [now intros [] [] [= -> ->] | now apply NoDup_prod].
Qed.

Lemma words_length {T} (alphabet : list T) size :
  INR (length (words alphabet size)) = INR (length alphabet) ^ size.
Proof. induction size; simpl; trivial. now rewrite map_length, prod_length, mult_INR, IHsize. Qed.

(** With one blank letter and N marked ones, binom(size, a) N^a words have a marks. *)
Section Marks.
Context {T : Type} (marked : T -> bool) (blank : T) (marks : list T).
Hypotheses (Hblank : marked blank = false) (Hmarks : forall a, In a marks -> marked a = true).

Lemma words_with_marks size : forall a,
  sum (fun l => if count marked l =? a then 1 else 0) (words (blank :: marks) size)
  = choose (INR size) a * INR (length marks) ^ a.
Proof.
  induction size; intros a.
  - destruct a; [| rewrite choose_above by lia]; simpl; ring.
  - cbn [words]. rewrite sum_map, sum_prod, sum_cons. cbn [fst snd].
    erewrite sum_ext by (intros; now rewrite count_cons, Hblank). rewrite IHsize.
    erewrite (sum_ext _ _ marks).
    2: { intros b Hb. apply sum_ext. intros. now rewrite count_cons, (Hmarks b Hb). }
    rewrite sum_const. destruct a; cbn [Nat.eqb].
    + rewrite sum_const. simpl. ring.
    + rewrite IHsize, S_INR, pascal. cbn [pow]. ring.
Qed.
End Marks.
