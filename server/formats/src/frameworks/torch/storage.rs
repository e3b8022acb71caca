//! What one statement knows of the values of earlier ones: which are Python numbers, and which share their elements.
//! An in-place op changes all that share, though it gives a new name to only one.
//!
//! A write to a slice, as in `x[:, 0] = y`, is followed back to `x`. Any other value that shares is unknown after it.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::Name;

use crate::frameworks::pieces::{Operand, Spanned};

/// The ops whose result may be a view of the first operand, or that operand itself.
const VIEWS: &str = "_unsafe_view adjoint alias as_strided broadcast_to chunk contiguous detach diagonal dropout expand \
    expand_as feature_dropout flatten getitem lift_fresh mT moveaxis movedim narrow numpy_T permute ravel reshape \
    reshape_as select slice split split_with_sizes squeeze swapaxes swapdims t tensor_split to transpose type_as unbind \
    unflatten unfold unsqueeze view view_as";

/// An index takes one part for each axis at most.
const MOST_WHOLES: usize = 8;

#[derive(Default)]
pub(super) struct Storage {
    /// All that it has learnt, in order. The state after any statement can be had from a part of it.
    pub lessons: Vec<Lesson>,
    numbers: FxHashSet<Name>,
    /// For each value that shares: the value that first held its elements, and how many writes it has seen.
    seen: FxHashMap<Name, (Name, usize)>,
    writes: FxHashMap<Name, usize>,
    /// How each value that is a slice or a row of another was taken.
    parts: FxHashMap<Name, Taking>,
    /// For a value that has been written to: the one that holds its present elements.
    rewritten: FxHashMap<Name, Name>,
}

/// An entry for one of the tables of a [`Storage`].
#[derive(Clone, PartialEq)]
pub(super) enum Lesson {
    Number(Name),
    Seen(Name, (Name, usize)),
    Writes(Name, usize),
    Part(Name, Taking),
    Rewritten(Name, Name),
}

impl Lesson {
    pub fn is_of_a_write(&self) -> bool {
        matches!(self, Lesson::Writes(..))
    }
}

/// A call of `slice` or `select`.
#[derive(Clone, PartialEq)]
pub(super) struct Taking {
    pub whole: Name,
    /// The op that puts such a part back. It takes the whole, the part, and then `arguments`.
    pub inverse: &'static str,
    pub arguments: Vec<Operand>,
}

impl Storage {
    pub fn learn(&mut self, lesson: Lesson) {
        match lesson.clone() {
            Lesson::Number(value) => _ = self.numbers.insert(value),
            Lesson::Seen(value, seen) => _ = self.seen.insert(value, seen),
            Lesson::Writes(owner, writes) => _ = self.writes.insert(owner, writes),
            Lesson::Part(value, taking) => _ = self.parts.insert(value, taking),
            Lesson::Rewritten(value, present) => _ = self.rewritten.insert(value, present),
        }
        self.lessons.push(lesson);
    }

    /// Notes that `value` is a Python number. No other statement can name one that is written where it is used.
    pub fn note_number(&mut self, value: Name) {
        if value.is_inline() {
            self.numbers.insert(value);
        } else {
            self.learn(Lesson::Number(value));
        }
    }

    pub fn is_number(&self, value: Name) -> bool {
        self.numbers.contains(&value)
    }

    fn of(&self, value: Name) -> (Name, usize) {
        self.seen.get(&value).copied().unwrap_or((value, 0))
    }

    /// Notes that `op` makes `result` from `first` and the operands in `rest`. True if it writes to `first`.
    pub fn follow(&mut self, op: &str, first: Name, rest: &[Operand], result: Name) -> bool {
        let name = op.split('.').nth(1).unwrap_or(op);
        let is_in_place = name.ends_with('_') && (!name.ends_with("__") || name.starts_with("__i"));
        let is_write = is_in_place && name != "detach_";
        if is_in_place || VIEWS.split(' ').any(|view| view == name) {
            let (owner, _) = self.of(first);
            let writes = self.writes.get(&owner).copied().unwrap_or(0) + usize::from(is_write);
            if is_write {
                self.learn(Lesson::Writes(owner, writes));
            }
            self.learn(Lesson::Seen(result, (owner, writes)));
        }
        let inverse = match name {
            "slice" => Some("aten.slice_scatter.default"),
            "select" => Some("aten.select_scatter.default"),
            _ => None,
        };
        if let Some(inverse) = inverse {
            let unplaced = |it: &Operand| Operand { keyword: it.keyword, value: Spanned::new(it.value.value, 0..0) };
            let arguments = rest.iter().map(unplaced).collect();
            self.learn(Lesson::Part(result, Taking { whole: first, inverse, arguments }));
        }
        // These change a shape, and no element.
        is_write && !matches!(name, "squeeze_" | "unsqueeze_" | "transpose_" | "t_" | "as_strided_" | "resize_")
    }

    /// The value that holds the present elements of `value`. `None` if a write has left them unknown.
    pub fn present(&self, value: Name) -> Option<Name> {
        let (owner, seen) = self.of(value);
        let is_overwritten = self.writes.get(&owner).is_some_and(|&writes| writes > seen);
        (!is_overwritten).then(|| self.rewritten.get(&value).copied().unwrap_or(value))
    }

    /// How `part` was taken from ever larger wholes, each with the value that holds the whole's present elements.
    pub fn wholes_of(&self, mut part: Name) -> Vec<(Taking, Name)> {
        let mut wholes = Vec::new();
        while let Some(taking) = self.parts.get(&part).filter(|_| wholes.len() < MOST_WHOLES) {
            let Some(present) = self.present(taking.whole) else { break };
            wholes.push((taking.clone(), present));
            part = taking.whole;
        }
        wholes
    }

    /// Notes that `present` holds the elements of `value` after the last write.
    pub fn rewrite(&mut self, value: Name, present: Name) {
        let (owner, _) = self.of(value);
        self.learn(Lesson::Seen(value, (owner, self.writes.get(&owner).copied().unwrap_or(0))));
        self.learn(Lesson::Rewritten(value, present));
    }
}
