//! A backward Slice whose end runtimes read differently. Slice's rule raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;

use crate::drafting::{Definition, Group, Merging};

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(|_, draft, _, _| draft.merging = Merging::Cause),
    ..Definition::new(code::SLICE_END, Severity::Warning, Group::Shapes, PAGE)
};

const PAGE: &str = r"Runtimes read the end of a backward Slice differently.

With a negative step, an end of the largest int32 or int64 lies behind the start, so the specification gives nothing. ONNX
Runtime reads it as the front of the axis. To reverse an axis, end at the smallest int64.

```bad
g (float[4] X) => (float[?] Y) <int64[1] last = {-1}, int64[1] end = {9223372036854775807}> {
  Y = Slice (X, last, end, last, last)
}
```
```good
g (float[4] X) => (float[?] Y) <int64[1] last = {-1}, int64[1] end = {-9223372036854775808}> {
  Y = Slice (X, last, end, last, last)
}
```
";
