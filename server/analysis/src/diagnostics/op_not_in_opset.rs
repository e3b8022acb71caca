//! The op exists, but not at the imported opset. The schema check raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::ItemView;
use crate::mending::opsets;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(show_once),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::OP_NOT_IN_OPSET, Severity::Error, Group::Operators, PAGE)
};

const PAGE: &str = r#"The operator exists, but not at the imported opset.

The message says from which opset it exists. One unsafe fix imports that opset and rewrites the other nodes for it, as by
moving their `axes` to an input. Another keeps the opset, and writes the operator in terms of older ones, as a Gelu with
Erf. Neither is offered if some node could not keep its meaning.

```bad
<ir_version: 9, opset_import: ["" : 17]>
g (float[N] X) => (float[N] Y) {
  Y = Gelu (X)
}
```
```good
<ir_version: 9, opset_import: ["" : 20]>
g (float[N] X) => (float[N] Y) {
  Y = Gelu (X)
}
```
"#;

fn show_once<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    draft.merging = Merging::OncePer(item.op_name());
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    draft.fixes.extend(opsets::first_standard(item));
    draft.fixes.extend(opsets::in_older_ops(item));
}
