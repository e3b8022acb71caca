//! An index is past the end of its axis. Rules and kernels raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Witness;

use crate::drafting::{Definition, Group};
use crate::engine::ItemView;

pub(crate) const DEFINITION: Definition = Definition {
    word_witness: Some(word_witness),
    ..Definition::new(code::INDEX_OUT_OF_RANGE, Severity::Error, Group::Shapes, PAGE)
};

const PAGE: &str = r"An index lies outside the axis that it picks from.

It is reported when the indices are known, or their least and greatest are, as for a Range. Bind dims with `--dim` to
check a position table against the longest sequence that you run. It is a warning if a bounded op, such as an ArgMax or a
Clip, gives indices past the end.

```bad
g (float[4,8] table) => (float[2,8] Y) <int64[2] rows = {0, 4}> {
  Y = Gather (table, rows)
}
```
```good
g (float[4,8] table) => (float[2,8] Y) <int64[2] rows = {0, 3}> {
  Y = Gather (table, rows)
}
```
";

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    Some(format!("{} will be given index {}: {}", item.op_name(), witness.result, witness.wording))
}
