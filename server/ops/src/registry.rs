//! Finding a node's rule, kernel and schema.

use std::cell::Cell;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use tensorlint_graph::{Dialect, Header, Name, Node};

use crate::Op;
use crate::families::FAMILIES;
use crate::rules::conforms;
use crate::schema::{self, Schema};

/// Every op that has a rule.
pub fn registered_ops() -> impl Iterator<Item = &'static Op> {
    FAMILIES.iter().copied().flatten()
}

/// The op of that name, if it has a rule.
pub fn find_op(domain: Name, name: Name) -> Option<&'static Op> {
    static BY_NAME: LazyLock<FxHashMap<(&str, &str), &Op>> =
        LazyLock::new(|| registered_ops().map(|op| ((op.domain, op.name), op)).collect());
    match Dialect::of_domain(domain) {
        Dialect::Onnx => BY_NAME.get(&(domain.as_str(), name.as_str())).copied(),
        dialect => crate::adapters::find(dialect, &name),
    }
}

/// What an operator's name means under given imports.
#[derive(Clone, Copy, Debug)]
pub struct Resolved {
    pub op: Option<&'static Op>,
    /// The version in force. If the op is newer than the opset, its first version.
    pub schema: Option<&'static Schema>,
    /// The version at which the domain is imported, if it is.
    pub opset: Option<i64>,
}

impl Resolved {
    /// The op `name` of `domain` at `opset`; with none, its latest version.
    pub fn at(domain: Name, name: Name, opset: Option<i64>) -> Resolved {
        /// A name, a domain and an opset, with what they were last resolved to.
        type Recent = Cell<Option<((Name, Name, Option<i64>), Resolved)>>;
        thread_local! {
            static RECENT: [Recent; 256] = const { [const { Cell::new(None) }; 256] };
        }
        RECENT.with(|recent| {
            let (key, recent) = ((name, domain, opset), &recent[name.key() as usize % recent.len()]);
            if let Some((_, resolved)) = recent.get().filter(|(known, _)| *known == key) {
                return resolved;
            }
            let resolved = Resolved::look_up(domain, name, opset);
            recent.set(Some((key, resolved)));
            resolved
        })
    }

    fn look_up(domain: Name, name: Name, opset: Option<i64>) -> Resolved {
        let versions = schema::versions(&domain, &name);
        let in_force = versions.iter().rfind(|schema| opset.is_none_or(|opset| schema.since <= opset));
        Resolved { op: find_op(domain, name), schema: in_force.or(versions.first()), opset }
    }

    /// The op of `node` under `header`. Where the domain is not imported, as in a fragment, this is the newest version
    /// that the node conforms to.
    pub fn of(node: &Node, header: &Header) -> Resolved {
        let domain = node.canonical_domain();
        let resolved = Resolved::at(domain, node.op, header.opset(domain));
        if resolved.opset.is_some() {
            return resolved;
        }
        let fitting = schema::versions(&domain, &node.op).iter().rfind(|schema| conforms(node, schema));
        Resolved { schema: fitting.or(resolved.schema), ..resolved }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_op_is_registered_twice() {
        for op in registered_ops() {
            let same = registered_ops().filter(|other| (other.domain, other.name) == (op.domain, op.name));
            assert_eq!(same.count(), 1, "{}.{}", op.domain, op.name);
        }
    }
}
