//! What the engine notes on an item. The checks turn these into diagnostics.

use tensorlint_graph::{ItemId, Name};
use tensorlint_ops::{Aspect, Fault};

/// Something wrong with one node or declaration.
#[derive(Clone, Debug, PartialEq)]
pub enum ItemFault {
    /// From a schema check, a rule or a kernel.
    Rule(Fault),
    /// It reads a value that nothing defines.
    Undefined(Name),
    /// It, or one of its subgraphs, reads a value that is defined later, or by itself.
    Unsorted(Name),
    /// It defines a value that an earlier item, or an earlier result of its own, defines.
    Duplicate(Name),
    /// A declaration contradicts the type inferred for `name`. The value keeps the inferred type.
    Declared { name: Name, declaration: ItemId, aspect: Aspect },
}

impl ItemFault {
    /// Whether a rule says that the node is invalid or fails.
    pub fn is_rule_error(&self) -> bool {
        matches!(self, ItemFault::Rule(fault) if fault.level.is_error())
    }
}
