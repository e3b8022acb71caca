//! A function calls itself, directly or through others. The engine raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::{Name, code};
use tensorlint_ops::Fault;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::ItemView;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(show_once),
    ..Definition::new(code::RECURSIVE_FUNCTION, Severity::Error, Group::Structure, PAGE)
};

const PAGE: &str = r#"A function calls itself, directly or through others.

Runtimes expand functions in place, so ONNX forbids it.

```bad
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[N] X) => (float[N] Y) {
  Y = local.Twice (X)
}
<domain: "local", opset_import: ["" : 21, "local" : 1]>
Twice (x) => (y) {
  y = local.Twice (x)
}
```
```good
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[N] X) => (float[N] Y) {
  Y = local.Twice (X)
}
<domain: "local", opset_import: ["" : 21]>
Twice (x) => (y) {
  y = Add (x, x)
}
```
"#;

fn show_once<'a>(_: Checked<'a>, draft: &mut Draft<'a>, _: &ItemView<'a>, _: &Fault) {
    draft.merging = Merging::OncePer(Name::EMPTY);
}
