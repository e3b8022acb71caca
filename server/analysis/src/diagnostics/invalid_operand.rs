//! An operand holds a value that the op refuses. Rules and kernels raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::ItemView;
use crate::mending::attributes;

pub(crate) const DEFINITION: Definition = Definition {
    fix_fault: Some(add_fixes),
    ..Definition::new(code::INVALID_OPERAND, Severity::Error, Group::Values, PAGE)
};

const PAGE: &str = r"An operand holds a value that the operator refuses.

Examples are a step of 0, a scale below 0, and two -1 in a Reshape target. The related locations lead to where the value
is written.

```bad
g (float[4,4] X) => (float[?,?] Y) <int64[2] target = {-1, -1}> {
  Y = Reshape (X, target)
}
```
```good
g (float[4,4] X) => (float[?,?] Y) <int64[2] target = {2, -1}> {
  Y = Reshape (X, target)
}
```
";

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    attributes::explain_misplaced_operand(draft, item);
}
