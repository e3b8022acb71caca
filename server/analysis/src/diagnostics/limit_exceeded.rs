//! A model is past one of the stated limits. Readers, rules and the engine raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::{Name, code};
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::ItemView;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(show_once),
    ..Definition::new(code::LIMIT_EXCEEDED, Severity::Error, Group::Files, PAGE)
};

const PAGE: &str = r"The model goes past one of tensorlint's limits.

The message names the limit. Where only a check is cut short, such as calls that nest too deep, it is an info.
";

fn show_once<'a>(_: Checked<'a>, draft: &mut Draft<'a>, _: &ItemView<'a>, fault: &Fault) {
    if !fault.level.is_error() {
        draft.merging = Merging::OncePer(Name::EMPTY);
    }
}
