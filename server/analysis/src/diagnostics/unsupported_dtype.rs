//! The op does not take this type. The schema check and rules raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::ItemView;
use crate::mending::{attributes, dtypes};

pub(crate) const DEFINITION: Definition = Definition {
    fix_fault: Some(add_fixes),
    ..Definition::new(code::UNSUPPORTED_DTYPE, Severity::Error, Group::Values, PAGE)
};

const PAGE: &str = r"The operator does not take this dtype at the imported opset.

An unsafe fix casts the operand. Floor, Ceil and Round have nothing to do on integers, so there a safe fix removes the node.

```bad
g (int32[N] X) => (int32[N] Y) {
  whole = Floor (X)
  Y = Neg (whole)
}
```
```good
g (int32[N] X) => (int32[N] Y) {
  Y = Neg (X)
}
```
";

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    dtypes::offer(draft, item, fault);
    attributes::explain_misplaced_operand(draft, item);
}
