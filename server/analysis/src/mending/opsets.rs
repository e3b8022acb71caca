//! Choosing an opset and an IR version.

use tensorlint_graph::Opset;
use tensorlint_ops::schema::{self, Schema};

use crate::editing::{Fix, decomposing, upgrading};
use crate::engine::ItemView;

/// The IR version that was current when `opset` of the default domain came out.
pub(crate) fn ir_version_for(opset: i64) -> i64 {
    const FIRST_OPSETS: [i64; 11] = [9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28];
    3 + FIRST_OPSETS.iter().filter(|&&first| first <= opset).count() as i64
}

/// The fix that imports the first opset in which the node's operator is standard, if it is not now.
pub(crate) fn first_standard(item: &ItemView<'_>) -> Option<Fix> {
    let node = item.node()?;
    let own = schema::lookup(&node.canonical_domain(), &node.op, item.resolved()?.opset?);
    first_later(item, |_| own.is_none_or(|it| it.runtime_only || it.deprecated))
}

/// The fix that imports the first later opset whose version of the node's operator `suits`.
pub(crate) fn first_later(item: &ItemView<'_>, suits: impl Fn(&Schema) -> bool) -> Option<Fix> {
    let (node, now) = (item.node()?, item.resolved()?.opset?);
    let domain = node.canonical_domain();
    let mut later = schema::versions(&domain, &node.op).iter().filter(|it| it.since > now);
    let version = later.find(|it| !it.runtime_only && !it.deprecated && suits(it))?.since;
    Some(upgrading(Opset { domain, version }))
}

/// The fix that writes the node's operator in terms of those that the imported opset has.
pub(crate) fn in_older_ops(item: &ItemView<'_>) -> Option<Fix> {
    let node = item.node().filter(|node| node.canonical_domain().is_empty())?;
    Some(decomposing(node.op, item.resolved()?.opset?))
}
