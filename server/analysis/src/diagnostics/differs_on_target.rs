//! A `--target` computes something else than ONNX specifies. The check of `unsupported-on-target` finds these.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition =
    Definition::new(code::DIFFERS_ON_TARGET, Severity::Warning, Group::Targets, PAGE);

const PAGE: &str = r#"A framework named by `--target` runs this node, but gives something else than ONNX specifies.

The message shows both results, computed from the node's constants or from small samples that can reach it. A difference
that takes NaN or very large inputs, or values that may not reach the node, is an info, shown once a file.

```bad --target openvino
<ir_version: 10, opset_import: ["" : 22]>
g (float[1,1,5] X) => (float[1,1,3] Y) {
  Y = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (X)
}
```
```good
<ir_version: 10, opset_import: ["" : 22]>
g (float[1,1,5] X) => (float[1,1,3] Y) {
  Y = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 0> (X)
}
```
"#;
