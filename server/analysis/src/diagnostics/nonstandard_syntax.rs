//! A form that we read and `onnx.parser` does not. The readers raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition =
    Definition::new(code::NONSTANDARD_SYNTAX, Severity::Warning, Group::Files, PAGE);

const PAGE: &str = r"tensorlint reads this text, and `onnx.parser` does not.

That covers `//` comments, and what onnx's printer writes but its parser rejects. There is one warning a file, and its
safe fix rewrites every place.

```bad
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)  // clip at zero
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)  # clip at zero
}
```
";
