//! A weights file is absent. `tensorlint_formats::external` raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition =
    Definition::new(code::MISSING_EXTERNAL_DATA, Severity::Warning, Group::Files, PAGE);

const PAGE: &str = r#"A weights file is absent.

There is one warning for each file. The analysis goes on, with those values unknown.

```bad
g (float[3] X) => (float[3] Y) <float[3] bias = ["location": "absent.bin"]> {
  Y = Add (X, bias)
}
```
```good
g (float[3] X) => (float[3] Y) <float[3] bias = {1, 2, 3}> {
  Y = Add (X, bias)
}
```
"#;
