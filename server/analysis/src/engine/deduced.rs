//! What the graph's use of its inputs says of the parts of their types that are left open.

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Requirements, Symbol};
use tensorlint_graph::{Fact, Name, Role, TensorType, Type};

use super::scope::{Item, Scope};

impl Scope {
    /// The arguments of the main graph with what is deduced of them, if anything is. The first use of an input wins.
    pub(super) fn deduced_inputs(&self, requirements: &Requirements) -> Option<FxHashMap<Name, Fact>> {
        let mut deduced = FxHashMap::default();
        for (symbol, size) in requirements.deduced() {
            let input = self.deduced_type(&mut deduced, Name::new(symbol.name()));
            if let Some(dim) = input.and_then(|input| input.shape.as_mut()?.get_mut(symbol.axis()?)) {
                *dim = size;
            }
        }
        for slot in self.sorted(&self.deducing).into_iter().map(|slot| &self.slots[slot]) {
            let (Item::Node(node), Some(notes)) = (&slot.item, &slot.notes) else { continue };
            for (name, used) in notes.deductions.iter().filter_map(|(at, used)| Some((node.input(*at)?, used))) {
                self.deduced_type(&mut deduced, name).into_iter().for_each(|input| fill(name, input, used));
            }
        }
        let unchanged = self.arguments.iter().map(|(name, fact)| (*name, fact.clone()));
        (!deduced.is_empty()).then(|| unchanged.chain(deduced).collect())
    }

    /// The type of the input `name` in `deduced`, which starts as what is known of it.
    fn deduced_type<'d>(&self, deduced: &'d mut FxHashMap<Name, Fact>, name: Name) -> Option<&'d mut TensorType> {
        let value = self.value_of.get(name)?;
        let Item::Decl(Role::Input, _) = self.slots[self.definer(value)?].item else { return None };
        let known = self.values[value].fact.as_deref()?;
        let ty = &mut deduced.entry(name).or_insert_with(|| known.clone()).ty;
        if *ty == Type::Unknown {
            *ty = Type::tensor(None, None);
        }
        if let Type::Tensor(tensor) = ty { Some(tensor) } else { None }
    }
}

/// Fills what the type of the input `name` leaves open from the type that it is used as.
fn fill(name: Name, input: &mut TensorType, used: &TensorType) {
    input.dtype = input.dtype.or(used.dtype);
    let Some(used) = &used.shape else { return };
    let dims = input.shape.get_or_insert_with(|| vec![Dim::UNKNOWN; used.len()]);
    let has_its_rank = dims.len() == used.len();
    for (axis, (dim, size)) in dims.iter_mut().zip(used).enumerate().filter(|_| has_its_rank) {
        let is_open = dim.is_unknown() || dim.as_symbol() == Some(&Symbol::unnamed(&name, axis));
        if is_open && size.is_printable() {
            *dim = size.clone();
        }
    }
}
