(** Distance as an infimum, Definition 2.1, and the largest change in a distance. *)

From BoxTheory Require Export DistanceStatements Margins.

Ltac by_cases_of_maxima := unfold gap, Rabs, Rmax in *; repeat destruct Rle_dec;
  repeat destruct Rcase_abs; lra.

Definition join (mu : metric) := match mu with Manhattan => Rplus | Chebyshev => Rmax end.

Lemma distance_cons mu u x lo hi b :
  box_distance mu (u :: x) ((lo, hi) :: b) = join mu (gap u lo hi) (box_distance mu x b).
Proof. reflexivity. Qed.

Lemma join_le mu a b c d : a <= c -> b <= d -> join mu a b <= join mu c d.
Proof. destruct mu; simpl; intros; by_cases_of_maxima. Qed.

Lemma distance_below mu y b : in_box y b -> forall x, box_distance mu x b <= point_distance mu x y.
Proof.
  induction 1 as [| t [lo hi] y b Ht _ IH]; intros [| u x]; try apply Rle_refl.
  apply (join_le mu); [simpl in * | apply IH]. clear IH. by_cases_of_maxima.
Qed.

Lemma distance_attained mu x : forall b, is_box (length x) b ->
  exists y, in_box y b /\ box_distance mu x b = point_distance mu x y.
Proof.
  induction x as [| u x IH]; intros [| [lo hi] b] [Hlength Hb]; try easy.
  - exists []. now repeat constructor.
  - apply Forall_cons_iff in Hb as [Hside Hb]. simpl in Hside.
    destruct (IH b (conj (eq_add_S _ _ Hlength) Hb)) as (y & Hy & Hd).
    assert (exists t, lo <= t <= hi /\ gap u lo hi = Rabs (u - t)) as (t & Ht & Hgap).
    { clear - Hside. destruct (Rle_dec u lo);
        [exists lo | destruct (Rle_dec u hi); [exists u | exists hi]];
        by_cases_of_maxima. }
    exists (t :: y). split; [now constructor | now rewrite distance_cons, Hgap, Hd].
Qed.

Lemma least_is_infimum (D : R -> Prop) t :
  D t -> (forall u, D u -> t <= u) -> is_infimum D (Finite t).
Proof. intros Ht Hleast bound. split; [auto | intros H u Hu%Hleast; lra]. Qed.

Theorem distance_infimum_proof : distance_infimum.
Proof.
  intros mu n x <-. split.
  - intros b Hb. apply least_is_infimum; [now apply distance_attained |].
    intros u (y & Hy & ->). now apply distance_below.
  - intros C h k Hh. pose proof (nearest_spec (fun l => l =? k) (box_distance mu x) h) as H.
    unfold class_distance, own. destruct (nearest _ _) as [| t |]; [easy | |].
    + destruct H as [([l b] & Hb & Hl%Nat.eqb_eq & <-) Hleast]. simpl in Hl. subst l.
      apply least_is_infimum.
      * destruct (distance_attained mu x b) as (y & Hy & Hd); [apply (labelled_in _ _ _ _ Hh Hb) |].
        exists y. split; [now exists b | trivial].
      * intros u (y & (c & Hc & Hy) & ->).
        apply (Rle_trans _ _ _ (Hleast _ Hc (Nat.eqb_refl k))). now apply distance_below.
    + intros u (y & (c & Hc & _) & _). apply (H _ Hc), Nat.eqb_refl.
Qed.

Theorem definition_2_1_proof : definition_2_1.
Proof.
  intros mu n C h x y gamma HC Hh. unfold misses, margin, class_distance, rival, own. cbn [fst snd].
  pose proof (fun k => nearest_spec (fun l => l =? k) (box_distance mu x) h) as Hclass.
  pose proof (nearest_spec (fun l => negb (l =? y)) (box_distance mu x) h) as Hrival.
  pose proof (Hclass y) as Hown. destruct (nearest (fun l => l =? y) _) as [| d |]; [easy | |].
  2: { split; [now destruct (nearest (fun l => negb _) _) |]. intros H.
       specialize (H (1 - y)%nat ltac:(lia) ltac:(lia)). now destruct (nearest (fun l => l =? _) _).
       }
  clear Hown. destruct (nearest (fun l => negb _) _) as [| r |]; [easy | |]; simpl.
  - destruct Hrival as [(b & Hb & Hother%other_class & <-) Hleast].
    rewrite <- not_true_iff_false, is_le_true. split.
    + intros H l _ Hl%other_class. specialize (Hclass l). destruct (nearest _ _); simpl; trivial.
      destruct Hclass as [(a & Ha & <-%Nat.eqb_eq & <-) _]. specialize (Hleast a Ha Hl). lra.
    + intros H. specialize (H _ (proj1 (labelled_in _ _ _ _ Hh Hb)) Hother).
      specialize (Hclass (fst b)).
      destruct (nearest _ _); [easy | | now destruct (Hclass b Hb (Nat.eqb_refl _))].
      pose proof (proj2 Hclass b Hb (Nat.eqb_refl _)). simpl in H. lra.
  - split; trivial. intros _ l _ Hl%other_class. specialize (Hclass l).
    destruct (nearest _ _); simpl; trivial.
    destruct Hclass as [(a & Ha & <-%Nat.eqb_eq & _) _]. now destruct (Hrival a).
Qed.

Lemma distance_inside mu y b : in_box y b -> box_distance mu y b = 0.
Proof.
  induction 1 as [| t [lo hi] y b Ht _ IH]; trivial. rewrite distance_cons, IH. clear IH.
  destruct mu; simpl in *; by_cases_of_maxima.
Qed.

Lemma gap_triangle u lo hi lo' hi' t : lo <= hi -> gap lo lo' hi' <= t -> gap hi lo' hi' <= t ->
  gap u lo' hi' <= gap u lo hi + t.
Proof.
  assert (H : forall x a b, a - x <= gap x a b /\ 0 <= gap x a b /\ x - b <= gap x a b)
    by (intros; by_cases_of_maxima).
  pose proof (H u lo hi). pose proof (H lo lo' hi'). pose proof (H hi lo' hi').
  intros. unfold gap at 1. repeat apply Rmax_lub; lra.
Qed.

Theorem largest_change_proof : largest_change.
Proof.
  intros mu n a b [<- Ha] [Hlength _]. cbv zeta.
  enough (in_box (far_corner a b) a /\ forall x, length x = length a ->
    box_distance mu x b <= box_distance mu x a + box_distance mu (far_corner a b) b) as [Hin H].
  { split; trivial. intros x Hx%H. rewrite (distance_inside mu _ _ Hin). lra. }
  revert b Hlength.
  induction Ha as [| [lo hi] a Hside _ IH]; intros [| [lo' hi'] b] Hlength; try easy.
  - split; [constructor |]. intros [|] H; [cbn; lra | easy].
  - destruct (IH b (eq_add_S _ _ Hlength)) as [Hin Hrest]. simpl in Hside.
    unfold far_corner. cbn [combine map]. fold (far_corner a b).
    set (t := if is_le _ _ then lo else hi).
    assert (Ht : lo <= t <= hi /\ gap lo lo' hi' <= gap t lo' hi' /\
      gap hi lo' hi' <= gap t lo' hi')
      by (unfold t, is_le; destruct Rle_dec; lra).
    split; [now constructor |]. intros [| u x] Hx; [easy |]. rewrite !distance_cons.
    generalize (Hrest x (eq_add_S _ _ Hx)), (gap_triangle u lo hi lo' hi' (gap t lo' hi')).
    clear - Ht. destruct mu; simpl; [lra |]. unfold Rmax. repeat destruct Rle_dec; lra.
Qed.
