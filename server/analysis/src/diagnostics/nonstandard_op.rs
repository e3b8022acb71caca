//! A form that onnx's checker rejects and ONNX Runtime runs. The schema check and rules raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::ItemView;
use crate::mending::opsets;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(show_once),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::NONSTANDARD_OP, Severity::Warning, Group::Operators, PAGE)
};

const PAGE: &str = r#"ONNX Runtime runs this form, and onnx's checker rejects it.

Real tools emit LayerNormalization below opset 17 and an STFT signal of rank 2, so these are inferred, with one warning
a file. An operator that only ONNX Runtime has is an info.

```bad
<ir_version: 8, opset_import: ["" : 14]>
g (float[N,8] X, float[8] gain) => (float[N,8] Y) {
  Y = LayerNormalization (X, gain)
}
```
```good
<ir_version: 8, opset_import: ["" : 17]>
g (float[N,8] X, float[8] gain) => (float[N,8] Y) {
  Y = LayerNormalization (X, gain)
}
```
"#;

fn show_once<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    draft.merging = Merging::OncePer(item.op_name());
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    draft.fixes.extend(opsets::first_standard(item));
}
