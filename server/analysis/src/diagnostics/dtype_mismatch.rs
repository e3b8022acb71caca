//! Operands that must share a type do not. The schema check and rules raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::ItemView;
use crate::mending::{bodies, dtypes};

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(add_leads),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::DTYPE_MISMATCH, Severity::Error, Group::Values, PAGE)
};

const PAGE: &str = r"Operands that must share a dtype do not.

ONNX never promotes. The fixes are unsafe: they retype a constant, or cast an operand, and keep what follows consistent.

```bad
g (float[N] X) => (float[N] Y) <int32 two = {2}> {
  Y = Div (X, two)
}
```
```good
g (float[N] X) => (float[N] Y) <float two = {2}> {
  Y = Div (X, two)
}
```
";

fn add_leads<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    if draft.leads.is_empty() {
        draft.leads = bodies::dtype_leads(item);
    }
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    if item.bodies().next().is_some() {
        draft.fixes.extend(bodies::cast_output(item));
    } else {
        dtypes::offer(draft, item, fault);
    }
}
