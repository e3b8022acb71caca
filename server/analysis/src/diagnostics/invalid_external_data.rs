//! A reference to weights cannot be right. `tensorlint_formats::external` raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition =
    Definition::new(code::INVALID_EXTERNAL_DATA, Severity::Error, Group::Files, PAGE);

const PAGE: &str = r#"A reference to external data cannot be used.

It is malformed, points outside the model's folder or past the end of its file, or the file has changed since its digest
was taken.

```bad
g (float[3] X) => (float[3] Y) <float[3] bias = ["location": "../elsewhere.bin"]> {
  Y = Add (X, bias)
}
```
```good
g (float[3] X) => (float[3] Y) <float[3] bias = {1, 2, 3}> {
  Y = Add (X, bias)
}
```
"#;
