//! Integer arithmetic wraps, in folding or in a spot-check.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, code};
use tensorlint_ops::Witness;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::{Fix, compute_in};
use crate::engine::ItemView;
use crate::mending::constants;

pub(crate) const DEFINITION: Definition = Definition {
    check_item: Some(check),
    word_witness: Some(word_witness),
    ..Definition::new(code::INTEGER_OVERFLOW, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"Integer arithmetic wraps around.

The message shows the operands, the true result and the wrapped one. On constants, an unsafe fix computes in int64.

```bad
g () => (int32 Y) <int32 side = {65536}> {
  Y = Mul (side, side)
}
```
```good
g () => (int64 Y) <int64 side = {65536}> {
  Y = Mul (side, side)
}
```
";

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    let Some(draft) = constants::folded(&DEFINITION, item) else { return };
    let item = item.clone();
    drafts.push(draft.merging(Merging::Cause).when_shown(move |draft| {
        draft.fixes.extend(compute_in(&item, 0, DType::Int64).map(|edits| Fix::new_unsafe("Compute in int64", edits)));
    }));
}

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    let result = item.output(0)?;
    let dtype = result.dtype()?;
    // Hashes and random generators count on wide unsigned integers wrapping.
    if !dtype.is_signed() && dtype.bits() >= 32 {
        return None;
    }
    Some(format!("{} overflows {} in {}: {}", item.op_name(), result.dtype_name()?, result.quoted(), witness.wording))
}
