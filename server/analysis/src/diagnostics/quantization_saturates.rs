//! A constant is quantized with a scale that is far too small for it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::Witness;

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::ItemView;
use crate::mending::constants;

pub(crate) const DEFINITION: Definition = Definition {
    check_item: Some(check),
    word_witness: Some(word_witness),
    ..Definition::new(code::QUANTIZATION_SATURATES, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"A constant is quantized with a scale that is far too small for it.

An element needs a code that is over ten times the whole span of the integer type, and is cut to the last one. This
happens to a bias whose scale is the product of two tiny ones. Milder clipping is often meant, and is not reported. Nor is
a mask.

```bad
g (float[2] X) => (float[2] Y) <float[2] bias = {3, -2.5}, float scale = {0.000001}, int16 zero = {0}> {
  codes = QuantizeLinear (bias, scale, zero)
  restored = DequantizeLinear (codes, scale, zero)
  Y = Add (X, restored)
}
```
```good
g (float[2] X) => (float[2] Y) <float[2] bias = {3, -2.5}, float scale = {0.0001}, int16 zero = {0}> {
  codes = QuantizeLinear (bias, scale, zero)
  restored = DequantizeLinear (codes, scale, zero)
  Y = Add (X, restored)
}
```
";

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    drafts.extend(constants::folded(&DEFINITION, item));
}

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    Some(format!("the scale is far too small for {}: {}", item.input(0)?.quoted(), witness.wording))
}
