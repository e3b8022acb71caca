//! The least integer is divided by -1, in folding or in a spot-check.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Witness;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::ItemView;
use crate::mending::constants;

pub(crate) const DEFINITION: Definition = Definition {
    check_item: Some(check),
    word_witness: Some(word_witness),
    ..Definition::new(code::DIVISION_OVERFLOW, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"The least integer of a type is divided by -1.

The quotient does not fit the type, and some processors trap on it.

```bad
g () => (int32 Y) <int32 least = {-2147483648}, int32 sign = {-1}> {
  Y = Div (least, sign)
}
```
```good
g () => (int64 Y) <int64 least = {-2147483648}, int64 sign = {-1}> {
  Y = Div (least, sign)
}
```
";

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    drafts.extend(constants::folded(&DEFINITION, item).map(|draft| draft.merging(Merging::Cause)));
}

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    let result = item.output(0)?;
    let consequence = if result.dtype()?.bits() < 32 { "" } else { ", which kills ONNX Runtime's process" };
    Some(format!("{} in {}{consequence}", witness.wording, result.quoted()))
}
