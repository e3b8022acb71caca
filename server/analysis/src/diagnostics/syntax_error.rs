//! Text that cannot be read. The readers raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition = Definition::new(code::SYNTAX_ERROR, Severity::Error, Group::Files, PAGE);

const PAGE: &str = r"The text is not ONNX's textual syntax.

A statement that is half typed costs one message, and the rest of the file is still checked.

```bad
g (float[N] X) => (float[N] Y) {
  Y = Relu (X
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)
}
```
";
