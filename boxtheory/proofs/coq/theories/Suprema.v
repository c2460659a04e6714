(** Suprema of bounded functions, and the linearity of expectation. *)

From BoxTheory Require Export RademacherStatements Probability.

Section Bounded.
Context {F : Type}.
Implicit Types u t : F -> R.

Lemma bounded_const (c : R) : is_bounded (fun _ : F => c).
Proof. exists (Rabs c). intros _. apply abs_le, Rle_refl. Qed.

Lemma bounded_plus u t : is_bounded u -> is_bounded t -> is_bounded (fun f => u f + t f).
Proof. intros [M HM] [N HN]. exists (M + N). intros f. generalize (HM f), (HN f). lra. Qed.

Lemma bounded_minus u t : is_bounded u -> is_bounded t -> is_bounded (fun f => u f - t f).
Proof. intros [M HM] [N HN]. exists (M + N). intros f. generalize (HM f), (HN f). lra. Qed.

Lemma bounded_scale c u : is_bounded u -> is_bounded (fun f => c * u f).
Proof.
  intros [M HM]. exists (Rabs c * M). intros f. apply abs_le. rewrite Rabs_mult.
  apply Rmult_le_compat_l; [apply Rabs_pos | apply abs_le, HM].
Qed.

Lemma bounded_sum {T} (g : F -> T -> R) l :
  (forall z, is_bounded (fun f => g f z)) -> is_bounded (fun f => sum (g f) l).
Proof. intros H. induction l; simpl; [apply bounded_const | now apply bounded_plus]. Qed.

Lemma bounded_signed {T} (g : F -> T -> R) signs s :
  (forall z, is_bounded (fun f => g f z)) -> is_bounded (fun f => signed_sum signs (g f) s).
Proof. intros H. apply bounded_sum. intros a. apply bounded_scale, H. Qed.

Lemma sup_spec u (f : F) : is_bounded u -> is_lub (fun x => exists f, x = u f) (sup u).
Proof.
  intros [M HM]. apply (proj2_sig (supremum_exists _)). split; [| now exists (u f), f].
  exists M. intros x [f' ->]. apply HM.
Qed.

Lemma le_sup u f : is_bounded u -> u f <= sup u.
Proof. intros H. apply (sup_spec u f H). eauto. Qed.

Lemma sup_le u c : inhabited F -> (forall f, u f <= c) -> sup u <= c.
Proof.
  intros [f] H. assert (Hc : is_upper_bound (fun x => exists f, x = u f) c) by now intros x [f' ->].
  apply (proj2_sig (supremum_exists _)); trivial. split; [now exists c | now exists (u f), f].
Qed.

Lemma sup_ext u t : (forall f, u f = t f) -> sup u = sup t.
Proof. intros H. f_equal. now apply FunctionalExtensionality.functional_extensionality. Qed.

Lemma sup_plus_sup_le u t c : inhabited F -> (forall f f', u f + t f' <= c) -> sup u + sup t <= c.
Proof.
  intros HF H. enough (sup u <= c - sup t) by lra. apply sup_le; trivial. intros f.
  enough (sup t <= c - u f) by lra. apply sup_le; trivial. intros f'. specialize (H f f'). lra.
Qed.
End Bounded.

#[export] Hint Resolve bounded_const bounded_plus bounded_minus bounded_scale bounded_sum
  bounded_signed : bounded.
Ltac bounded := solve [auto 7 with bounded nocore | auto 7 with bounded].

(** Adds the fact that the value of u at f is at most its supremum. *)
Ltac below_sup u f := let H := fresh in
  assert (H : u f <= sup u) by (apply (le_sup u); bounded); cbv beta in H.

Lemma term_le_sum {T} (f : T -> R) l a : (forall b, 0 <= f b) -> In a l -> f a <= sum f l.
Proof.
  intros H. induction l as [| b l IH]; [easy |]. pose proof (sum_nonneg f l (fun b _ => H b)).
  simpl. intros [-> | Ha%IH]; [| specialize (H b)]; lra.
Qed.

Section Linear.
Context {T : Type} (P : list (R * T)).

Lemma mean_plus f g : expect P (fun z => f z + g z) = expect P f + expect P g.
Proof. unfold expect. rewrite <- sum_plus. apply sum_ext. intros. ring. Qed.

Lemma mean_scale c f : expect P (fun z => c * f z) = c * expect P f.
Proof. unfold expect. rewrite <- sum_scale. apply sum_ext. intros. ring. Qed.

Hypothesis HP : distribution P.

Lemma mean_affine a b f : expect P (fun z => a + b * f z) = a + b * expect P f.
Proof. now rewrite mean_plus, mean_scale, expect_const. Qed.

Lemma mean_le f g : (forall z, f z <= g z) -> expect P f <= expect P g.
Proof. intros H. apply expect_le; auto. Qed.

Lemma mean_le_affine a b f g : (forall z, g z <= a + b * f z) -> expect P g <= a + b * expect P f.
Proof. rewrite <- mean_affine. apply mean_le. Qed.

Lemma affine_le_mean a b f g : (forall z, a + b * f z <= g z) -> a + b * expect P f <= expect P g.
Proof. rewrite <- mean_affine. apply mean_le. Qed.

Lemma mean_range a b f : (forall z, a <= f z <= b) -> a <= expect P f <= b.
Proof.
  intros H. rewrite <- (expect_const P HP a) at 1. rewrite <- (expect_const P HP b).
  split; apply mean_le, H.
Qed.

Lemma samples_mean_le m f g : (forall s, length s = m -> f s <= g s) ->
  expect (samples P m) f <= expect (samples P m) g.
Proof.
  intros H. apply expect_le; [now apply samples_distribution |]. intros a Ha%samples_length. auto.
Qed.

Lemma distribution_inhabited : inhabited T.
Proof.
  destruct HP as [_ H]. destruct P as [| a l]; [simpl in H; lra | exact (inhabits (snd a))].
Qed.
End Linear.

Theorem jensen_step_proof : jensen_step.
Proof.
  intros T P g HP. change @expectation with @expect. set (mu := expect P g).
  replace (mu ^ 2) with (- mu ^ 2 + 2 * mu * mu) by ring. apply affine_le_mean; trivial.
  intros z. pose proof (pow2_ge_0 (g z - mu)). lra.
Qed.
