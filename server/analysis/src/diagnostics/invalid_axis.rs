//! An axis is out of range or repeated. Rules raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::{AttrValue, Attribute, code};
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::Fix;
use crate::engine::ItemView;
use crate::mending::{attributes, squeeze_axes};

pub(crate) const DEFINITION: Definition = Definition {
    fix_fault: Some(add_fixes),
    ..Definition::new(code::INVALID_AXIS, Severity::Error, Group::Shapes, PAGE)
};

const PAGE: &str = r"An axis is out of range, or is given twice.

For a tensor of rank `r`, an axis is from `-r` to `r - 1`. The related locations lead to where the rank was set.

```bad
g (float[N,8] X) => (float[N,8] Y) {
  Y = Softmax <axis = 2> (X)
}
```
```good
g (float[N,8] X) => (float[N,8] Y) {
  Y = Softmax <axis = 1> (X)
}
```
";

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    draft.prefer(attributes::positive_perm(item));
    draft.prefer(positive_flatten_axis(item));
    squeeze_axes::offer(draft);
}

/// Before opset 11, Flatten takes no negative axis.
fn positive_flatten_axis(item: &ItemView<'_>) -> Option<Fix> {
    let (AttrValue::Int(axis @ ..0), true) = (item.attribute("axis")?, item.is("Flatten")) else { return None };
    let rank = item.input(0)?.shape()?.len() as i64;
    Some(Fix::writing(item.id(), Attribute::new("axis", axis + rank), false))
}
