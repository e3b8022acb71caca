//! A kernel cannot compute this node, and the graph is not at fault. Kernels raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::ItemView;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(show_once),
    ..Definition::new(code::NO_KERNEL, Severity::Info, Group::Operators, PAGE)
};

const PAGE: &str = r"tensorlint cannot compute this node.

The graph is not at fault. Its types are still inferred, but `tensorlint run` cannot give the values that depend on it.
";

fn show_once<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    draft.merging = Merging::OncePer(item.op_name());
}
