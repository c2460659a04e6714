(** The arithmetic and the counting that a certificate's check runs, on integers and rationals.

    Nothing here has to be read to trust a check: [checker_is_sound] says what acceptance means.
    [vm_compute] evaluates both sides of && and ||, so [if] stands wherever the saving matters. *)

From Coq Require Import QArith Qround.
From BoxTheory Require Export Definitions.
Local Open Scope Z_scope.

(** * Upper estimates: (a, b, e) stands for a/b times 2^e. They are exact while a and b are short.
    *)

Definition estimate : Type := Z * Z * Z.
Definition ratio (a b : Z) : estimate := (a, b, 0).

(** f (k - 1) (... (f 0 start)). *)
Definition upto {A} (k : nat) (f : Z -> A -> A) (start : A) : A :=
  N.peano_rect (fun _ => A) start (fun i => f (Z.of_N i)) (N.of_nat k).

Section Estimates.
Variable bits : positive.

Definition shorten_top '((a, b, e) : estimate) : estimate :=
  let s := Z.log2 a - Zpos bits in if 0 <? s then (Z.shiftr a s + 1, b, e + s) else (a, b, e).
Definition shorten_bottom '((a, b, e) : estimate) : estimate :=
  let s := Z.log2 b - Zpos bits in if 0 <? s then (a, Z.shiftr b s, e - s) else (a, b, e).
Definition shorten x := shorten_top (shorten_bottom x).

Definition times_up '((a, b, e) : estimate) '((c, d, f) : estimate) :=
  shorten (a * c, b * d, e + f).
Definition plus_up '((a, b, e) : estimate) '((c, d, f) : estimate) :=
  let g := Z.min e f in shorten (Z.shiftl (a * d) (e - g) + Z.shiftl (b * c) (f - g), b * d, g).

Fixpoint positive_power_up x (k : positive) : estimate :=
  match k with
  | xH => x
  | xO i => let root := positive_power_up x i in times_up root root
  | xI i => let root := positive_power_up x i in times_up x (times_up root root)
  end.
Definition power_up x (k : nat) :=
  match N.of_nat k with N0 => ratio 1 1 | Npos i => positive_power_up x i end.

(** binom(x + k - 1, k), and binom(m, k). *)
Definition multisets_up x (k : nat) :=
  upto k (fun i rest =>
    times_up (times_up (ratio 1 (i + 1)) (plus_up (ratio i 1) x)) rest) (ratio 1 1).
Definition choose_up (m k : nat) := multisets_up (ratio (Z.of_nat (m - k) + 1) 1) k.

(** P[Binomial(m, a/b) <= k], as its last term times the sum of each term over the last. *)
Definition tail_up (m k : nat) (a b : Z) :=
  let rows := Z.of_nat m in
  let step i rest := plus_up (ratio 1 1) (times_up (ratio ((i + 1) * (b - a))
    ((rows - i) * a)) rest) in
  times_up (times_up (times_up (choose_up m k) (power_up (ratio a b) k))
                     (power_up (ratio (b - a) b) (m - k)))
           (upto k step (ratio 1 1)).
End Estimates.

Definition at_most_one '((a, b, e) : estimate) : bool :=
  let g := Z.min e 0 in Z.shiftl a (e - g) <=? Z.shiftl b (0 - g).

(** * Distances in fixed point *)

Definition rational_row : Type := list Q * nat.
Definition rational_box : Type := list (Q * Q).
Definition fixed_box : Type := list (Z * Z).

Definition fixed (bits : N) (u : Q) : Z := Z.shiftl (Qnum u) (Z.of_N bits) / Zpos (Qden u).
Definition fix_box bits : rational_box -> fixed_box :=
  map (fun a => (fixed bits (fst a), fixed bits (snd a))).

Definition fixed_gap (u lo hi : Z) : Z :=
  if u <? lo then (if hi <? u then Z.max (lo - u) (u - hi) else lo - u)
  else if hi <? u then u - hi else 0.

Fixpoint hull (b c : fixed_box) : fixed_box :=
  match b, c with
  | (lo, hi) :: b, (lo', hi') :: c => (Z.min lo lo', Z.max hi hi') :: hull b c
  | _, _ => []
  end.

(** The boxes of one class. A node's hull holds all below it, so a far hull is skipped whole. *)
Inductive box_index :=
| Bucket (boxes : list fixed_box)
| Halves (around : fixed_box) (axis : nat) (pivot : Z) (low high : box_index).

Definition twice_centre (a : Z * Z) : Z := fst a + snd a.

(** The axis on which the centres spread most, with their least and greatest there. *)
Definition widest (first : fixed_box) (rest : list fixed_box) : nat * (Z * Z) :=
  let centres := map (fun a => (twice_centre a, twice_centre a)) in
  let spans := fold_left (fun all b => hull (centres b) all) rest (centres first) in
  let width (a : nat * (Z * Z)) := snd (snd a) - fst (snd a) in
  fold_left (fun best a => if width best <? width a then a else best)
    (combine (seq 0 (length spans)) spans) (O, (0, 0)).

Fixpoint index (depth : nat) (boxes : list fixed_box) : box_index :=
  match depth, boxes with
  | S deeper, first :: (_ :: _ :: _ :: _) as rest =>
      let '(axis, (least, most)) := widest first rest in
      let pivot := Z.div2 (least + most) in
      let is_low b := twice_centre (nth axis b (0, 0)) <=? pivot in
      if least <? most then
        Halves (fold_right hull first rest) axis (Z.div2 pivot) (index deeper (filter is_low boxes))
          (index deeper (filter (fun b => negb (is_low b)) boxes))
      else Bucket boxes
  | _, _ => Bucket boxes
  end.

Definition index_classes bits (h : list (nat * rational_box)) : list (nat * box_index) :=
  map (fun l => (l, index (length h) (map (fun a => fix_box bits (snd a)) (filter (fun a =>
    fst a =? l)%nat h))))
    (nodup Nat.eq_dec (map fst h)).

Section Search.
Variable mu : metric.

Fixpoint fixed_distance (x : list Z) (b : fixed_box) : Z :=
  match x, b with
  | u :: x, (lo, hi) :: b =>
      (match mu with Manhattan => Z.add | Chebyshev =>
        Z.max end) (fixed_gap u lo hi) (fixed_distance x b)
  | _, _ => 0
  end.

(** Whether the distance is above t, from as few axes as it takes. *)
Fixpoint beyond (t : Z) (x : list Z) (b : fixed_box) : bool :=
  match x, b with
  | u :: x, (lo, hi) :: b =>
      match fixed_gap u lo hi with
      | 0 => beyond t x b
      | g => if t <? g then true else beyond (match mu with Manhattan => t - g | Chebyshev =>
        t end) x b
      end
  | _, _ => false
  end.

Fixpoint all_beyond t x (boxes : box_index) : bool :=
  match boxes with
  | Bucket l => forallb (beyond t x) l
  | Halves around _ _ low high =>
      if beyond t x around then true else if all_beyond t x low then all_beyond t x high else false
  end.

Fixpoint closest x (boxes : box_index) (best : Z) : Z :=
  match boxes with
  | Bucket l =>
      fold_right (fun b best => if beyond best x b then best
        else Z.min best (fixed_distance x b)) best l
  | Halves around axis pivot low high =>
      if (best =? 0) then best else if beyond best x around then best
      else if nth axis x 0 <=? pivot then closest x high (closest x low best)
      else closest x low (closest x high best)
  end.

(** Whether the margin is surely above t. Rounding moves a distance by at most one unit an axis. *)
Definition clears bits (t : Q) (rivals owns : list (nat * box_index)) (z : rational_row) : bool :=
  let x := map (fixed bits) (fst z) in
  let n := Z.of_nat (length x) in
  let far := Z.shiftl (n + 1) (Z.of_N bits + 1) in
  match find (fun a => fst a =? snd z)%nat owns with
  | None => false
  | Some (_, boxes) =>
      let own := closest x boxes far in
      let limit := own + fixed bits t + 1 + 2 * n in
      if own <? far
      then forallb (fun a => if (fst a =? snd z)%nat then true
        else all_beyond limit x (snd a)) rivals
      else false
  end.

(** The rows whose margin may be t or less. Finer resolutions follow until at most k are left. *)
Fixpoint doubtful (resolutions : list N) t rivals owns (k : nat) (rows : list rational_row) :=
  if (length rows <=? k)%nat then rows else
  match resolutions with
  | [] => rows
  | bits :: finer =>
      let is_clear := clears bits t (index_classes bits rivals) (index_classes bits owns) in
      doubtful finer t rivals owns k (filter (fun z => negb (is_clear z)) rows)
  end.
End Search.

(** * Certificates *)

(** A split may send one value, which stands for a missing one, to a side of its own. *)
Inductive rational_tree :=
| Label (class : nat)
| Question (feature : nat) (threshold : Q) (missing : option (Q * bool)) (low high : rational_tree).

(** A model, and the bound that is stated for it, with its number of cells. *)
Inductive box_bound :=
  HeldOut | SharpAt (N : positive) | SparseAt (N : positive) | OnGridAt (N : positive)
| CompactAt (N : positive).
Inductive bounded_model :=
| BoxesBy (bound : box_bound) (mu : metric) (h : list (nat * rational_box))
| TreeBy (cells_unless_held_out : option positive) (t : rational_tree).

Record stated_bound := Stated { errors : N; upper : Q }.
Record certificate := {
  axes : nat;
  classes : nat;
  model : bounded_model;
  whole_delta : Q;
  both_modes : bool;
  fitted : bool;
  named_classes : option nat;
  overall : stated_bound;
  per_class : list stated_bound;
  (* These two say how finely to compute. Whatever they are, an acceptance is right. *)
  resolutions : list N;
  precision : positive
}.

(** The shares of delta: of the mode, if both were run, and of the bound within its mode. *)
Definition is_held_out (c : certificate) : bool :=
  match model c with BoxesBy HeldOut _ _ | TreeBy None _ => true | _ => false end.
Definition mode_share c : Q :=
  if both_modes c then if is_held_out c then 9 # 10 else 1 # 10 else 1%Q.
Definition bound_share c : Q :=
  match model c with
  | BoxesBy HeldOut _ _ | TreeBy _ _ => 1%Q
  | BoxesBy (CompactAt _) _ _ => if fitted c then 7 # 10 else 0%Q
  | BoxesBy _ _ _ => if fitted c then 1 # 10 else 1 # 3
  end.
Definition own_delta c : Q := (whole_delta c * mode_share c * bound_share c)%Q.

Definition rational_cell (N : positive) (u : Q) : BinNums.N :=
  N.min (Z.to_N (Zpos N * Qnum u / Zpos (Qden u))) (Npos N - 1).
Definition rational_start N u : Q := Z.of_N (rational_cell N u) # N.
Definition rational_end N u : Q := Z.of_N (rational_cell N u) + 1 # N.
Definition is_midpoint N u : bool := Qeq_bool (2 * Z.of_N (rational_cell N u) + 1 # 2 * N) u.
Definition divides N (u : Q) : bool := (0 <=? Qnum u) && (Zpos N * Qnum u mod Zpos (Qden u) =? 0).

Definition move_active (f g : Q -> Q) : rational_box -> rational_box :=
  map (fun a => (if Qeq_bool (fst a) 0 then 0%Q else f (fst a),
                 if Qeq_bool (snd a) 1 then 1%Q else g (snd a))).
Definition rational_description N (b : rational_box) : list (option BinNums.N) :=
  flat_map (fun a => [if Qeq_bool (fst a) 0 then None else Some (rational_cell N (fst a));
                      if Qeq_bool (snd a) 1 then None else Some (rational_cell N (snd a))]) b.
Definition count_active := count (fun face : option N => if face then true else false).
Definition same_description : forall a b : nat * list (option N), {a = b} + {a <> b}.
Proof. repeat decide equality. Defined.

Definition all_sides (ok : Q -> Q -> bool) : list (nat * rational_box) -> bool :=
  forallb (fun b => forallb (fun a => ok (fst a) (snd a)) (snd b)).
Definition are_boxes n C (h : list (nat * rational_box)) : bool :=
  (1 <=? length h)%nat && forallb (fun b => (fst b <? C) && (length (snd b) =? n))%nat h
  && all_sides (fun lo hi => Qle_bool 0 lo && Qle_bool lo hi && Qle_bool hi 1) h.
Definition used_classes (h : list (nat * rational_box)) := length (nodup Nat.eq_dec (map fst h)).
Definition total_active (h : list (nat * rational_box)) : nat :=
  count_active (flat_map (fun a => rational_description 1 (snd a)) h).

Fixpoint on_tree_grid n C G (t : rational_tree) : bool :=
  match t with
  | Label k => (k <? C)%nat
  | Question i threshold None l r =>
      (i <? n)%nat && is_midpoint G threshold && on_tree_grid n C G l && on_tree_grid n C G r
  | _ => false
  end.
Fixpoint questions (t : rational_tree) : nat :=
  match t with Label _ => O | Question _ _ _ l r => S (questions l + questions r) end.
Fixpoint rational_route (t : rational_tree) (x : list Q) : nat :=
  match t with
  | Label k => k
  | Question i threshold missing l r =>
      let u := nth i x 0%Q in
      let below := Qle_bool u threshold in
      if match missing with Some (v, side) => if Qeq_bool u v then side else below | None =>
        below end
      then rational_route l x else rational_route r x
  end.

(** The hypotheses that the bound's theorem puts on the model. *)
Definition applies n C (model : bounded_model) : bool :=
  match model with
  | BoxesBy HeldOut _ _ | TreeBy None _ => true
  | BoxesBy (SharpAt _ | SparseAt _) _ h => are_boxes n C h
  | BoxesBy (OnGridAt N) _ h => are_boxes n C h &&
      all_sides (fun lo hi => (Qeq_bool lo 0 || is_midpoint N lo)
        && (Qeq_bool hi 1 || is_midpoint N hi)) h
  | BoxesBy (CompactAt N) _ h => are_boxes n C h && all_sides (fun lo hi => divides N lo
    && divides N hi) h
      && ((used_classes h =? 1) || (length h <=? total_active h))%nat
  | TreeBy (Some G) t => on_tree_grid n C G t
  end.

(** Rows among which are all that the bound counts. *)
Definition counted n model resolutions k (rows : list rational_row) : list rational_row :=
  match model with
  | BoxesBy (SharpAt N) mu h =>
      let reach := match mu with Manhattan => Z.of_nat n | Chebyshev => 1 end in
      doubtful mu resolutions (2 * reach # N) h h k rows
  | BoxesBy (SparseAt N) mu h =>
      doubtful mu resolutions 0 (map_regions (move_active (rational_start N) (rational_end N)) h)
        (map_regions (move_active (rational_end N) (rational_start N)) h) k rows
  | BoxesBy _ mu h => doubtful mu resolutions 0 h h k rows
  | TreeBy _ t => filter (fun z => negb (rational_route t (fst z) =? snd z)%nat) rows
  end.

(** * Prices: upper estimates of 1/pi *)

Section Prices.
Variables (bits : positive) (n C : nat).
Let times := times_up bits.
Let power := power_up bits.
Local Infix "**" := times (at level 40, left associativity).

Definition whole_number (j : nat) := ratio (Z.of_nat j) 1.
Definition index_price (j : Z) := ratio (j * (j + 1)) 1.

Definition sharp_price (N : positive) (B : nat) :=
  index_price (Z.of_nat B) ** index_price (Zpos N)
  ** multisets_up bits (power (ratio (Zpos N * (Zpos N + 1)) 2) n ** whole_number C) B.

Definition description_price (N : positive) (a : nat) :=
  match a with O => ratio (2 * Z.of_nat n + 1) 1 | _ => index_price (Z.of_nat a) end
  ** (whole_number C ** choose_up bits (2 * n) a ** power (ratio (Zpos N) 1) a).
Fixpoint descriptions_price N (ds : list (nat * list (option BinNums.N))) :=
  match ds with
  | [] => ratio 1 1
  | d :: rest => ratio (Z.of_nat (S (count_occ same_description rest d))) (Z.of_nat (length ds))
                 ** description_price N (count_active (snd d)) ** descriptions_price N rest
  end.
Definition sparse_price N (h : list (nat * rational_box)) :=
  index_price (Z.of_nat (length h)) ** index_price (Zpos N)
  ** descriptions_price N (map_regions (rational_description N) h).

Definition compact_price (N : positive) (B c A : nat) :=
  index_price (Z.of_nat (S (C - c))) ** ratio (Z.of_nat C) (Z.of_nat C + 1) ** choose_up bits C c
  ** if (c =? 1)%nat then ratio 1 1
     else index_price (Z.of_nat (S (B - c))) ** choose_up bits (B - 1) (c - 1)
          ** (index_price (Z.of_nat (S (A - B))) ** choose_up bits (2 * n * B) A)
          ** (index_price (Zpos N) ** power (ratio (Zpos N) 1) A).

Definition tree_price (G : positive) (s : nat) :=
  index_price (Zpos G) ** (power (ratio 2 1) (2 * s + 1)
  ** power (whole_number n ** ratio (Zpos G) 1) s ** power (whole_number C) (s + 1)).

Definition price (model : bounded_model) : estimate :=
  match model with
  | BoxesBy HeldOut _ _ | TreeBy None _ => ratio 1 1
  | BoxesBy (SharpAt N) _ h => sharp_price N (length h)
  | BoxesBy (SparseAt N | OnGridAt N) _ h => sparse_price N h
  | BoxesBy (CompactAt N) _ h => compact_price N (length h) (used_classes h) (total_active h)
  | TreeBy (Some G) t => tree_price G (questions t)
  end.

(** Whether at most the stated errors are counted, and the stated bound is at least BinInv. *)
Definition bound_passes (level_price : estimate) (m counted : nat) (stated : stated_bound) : bool :=
  let k := N.to_nat (errors stated) in
  let a := Qnum (upper stated) in
  let b := Zpos (Qden (upper stated)) in
  if (k <? counted)%nat then false else if b <=? a then true
  else if (k <? m)%nat && (0 <? a) then at_most_one (tail_up bits m k a b ** level_price)
    else false.
End Prices.

Definition accepts (c : certificate) (rows : list rational_row) : bool :=
  let bits := precision c in
  let times := times_up bits in
  let m := length rows in
  let j := match named_classes c with Some j => j | None => O end in
  let missed := counted (axes c) (model c) (resolutions c) (N.to_nat (errors (overall c))) rows in
  let paid := times (ratio (Zpos (Qden (own_delta c))) (Qnum (own_delta c)))
                    (price bits (axes c) (classes c) (model c)) in
  let pointing := if named_classes c
    then times (index_price (Z.of_nat (S j))) (choose_up bits m j) else ratio 1 1 in
  let of_class y := count (fun z : rational_row => snd z =? y)%nat in
  ((1 <=? axes c) && (1 <=? classes c) && (j <=? m))%nat && (0 <? Qnum (own_delta c))
  && applies (axes c) (classes c) (model c)
  && bound_passes bits (times paid pointing) (m - j) (length missed) (overall c)
  && forallb (fun a => bound_passes bits (times paid (whole_number (classes c)))
                         (of_class (fst a) rows) (of_class (fst a) missed) (snd a))
       (combine (seq 0 (length (per_class c))) (per_class c)).
