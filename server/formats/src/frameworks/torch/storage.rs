//! Which values share their elements. An in-place op changes them all, though it gives a new name to only one.

use rustc_hash::FxHashMap;
use tensorlint_graph::Name;

/// The ops whose result may be a view of the first operand, or that operand itself.
const VIEWS: &str = "_unsafe_view adjoint alias as_strided broadcast_to chunk contiguous detach diagonal dropout expand \
    expand_as feature_dropout flatten getitem lift_fresh mT moveaxis movedim narrow numpy_T permute ravel reshape \
    reshape_as select slice split split_with_sizes squeeze swapaxes swapdims t tensor_split to transpose type_as unbind \
    unflatten unfold unsqueeze view view_as";

#[derive(Default)]
pub(super) struct Storage {
    /// For each value that shares: the value that first held its elements, and how many writes it has seen.
    seen: FxHashMap<Name, (Name, usize)>,
    writes: FxHashMap<Name, usize>,
}

impl Storage {
    fn of(&self, value: Name) -> (Name, usize) {
        self.seen.get(&value).copied().unwrap_or((value, 0))
    }

    /// Notes that `op` makes `result` from `first`.
    pub fn follow(&mut self, op: &str, first: Name, result: Name) {
        let name = op.split('.').nth(1).unwrap_or(op);
        let is_write = name.ends_with('_') && (!name.ends_with("__") || name.starts_with("__i"));
        if is_write || VIEWS.split(' ').any(|view| view == name) {
            let (owner, _) = self.of(first);
            let writes = self.writes.entry(owner).or_default();
            *writes += usize::from(is_write && name != "detach_");
            self.seen.insert(result, (owner, *writes));
        }
    }

    /// Whether `value` has been written to since it was made.
    pub fn is_overwritten(&self, value: Name) -> bool {
        let (owner, seen) = self.of(value);
        self.writes.get(&owner).is_some_and(|&writes| writes > seen)
    }
}
