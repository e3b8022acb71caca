//! A tensor whose elements do not suit its type. The readers raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group};

pub(crate) const DEFINITION: Definition = Definition::new(code::INVALID_LITERAL, Severity::Error, Group::Files, PAGE);

const PAGE: &str = r"A tensor's elements are of the wrong kind or number, or do not fit its dtype.

float16, bfloat16 and float8 elements are written as bit patterns, and 4-bit and 2-bit ones packed into bytes.

```bad
g (float[3] X) => (float[3] Y) <float[3] bias = {1, 2}> {
  Y = Add (X, bias)
}
```
```good
g (float[3] X) => (float[3] Y) <float[3] bias = {1, 2, 3}> {
  Y = Add (X, bias)
}
```
";
