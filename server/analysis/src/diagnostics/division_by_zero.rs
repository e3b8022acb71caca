//! An integer is divided by zero. Kernels raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition = Definition::new(code::DIVISION_BY_ZERO, Severity::Error, Group::Values, PAGE);

const PAGE: &str = r"An integer is divided by zero.

Runtimes refuse this, or crash. Floats are not concerned: they give infinity or NaN.

```bad
g () => (int64 Y) <int64 total = {6}, int64 parts = {0}> {
  Y = Div (total, parts)
}
```
```good
g () => (int64 Y) <int64 total = {6}, int64 parts = {2}> {
  Y = Div (total, parts)
}
```
";
