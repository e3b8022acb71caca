//! A mask hides every score in a row. The spot-checks find it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Witness;

use crate::drafting::{Definition, Group};
use crate::engine::ItemView;

pub(crate) const DEFINITION: Definition = Definition {
    word_witness: Some(word_witness),
    ..Definition::new(code::MASKED_ROW, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"A mask hides every score in a row of a Softmax or an attention.

A causal mask that hides the diagonal too leaves the first token nothing to attend to. With a finite mask, the row then
attends to every position, hidden or not. With a mask of -inf it is NaN, which is reported as `non-finite`. Only a mask
that constants and sizes decide is judged, since rows of padding are often hidden on purpose.

```bad
g (float[4,4] X) => (float[4,4] Y) <int64[2] square = {4, 4}> {
  hidden = ConstantOfShape <value = float[1] {-1e9}> (square)
  mask = Trilu (hidden)
  masked = Add (X, mask)
  Y = Softmax (masked)
}
```
```good
g (float[4,4] X) => (float[4,4] Y) <int64[2] square = {4, 4}, int64 above = {1}> {
  hidden = ConstantOfShape <value = float[1] {-1e9}> (square)
  mask = Trilu (hidden, above)
  masked = Add (X, mask)
  Y = Softmax (masked)
}
```
";

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    Some(format!(
        "the mask hides all of {} of this {}, so it has nothing to attend to",
        witness.wording,
        item.op_name()
    ))
}
