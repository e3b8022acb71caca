//! A model's output is a Softmax over an axis of size 1.

use tensorlint_formats::Severity;
use tensorlint_graph::{Attribute, Part, code};
use tensorlint_ops::Trait;

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::Fix;
use crate::engine::{ItemView, ValueView};

pub(crate) const DEFINITION: Definition = Definition {
    check_item: Some(check),
    ..Definition::new(code::CONSTANT_SOFTMAX, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"An output is a Softmax over an axis of size 1, so it is the same for every input.

Before opset 13 a Softmax spanned every axis from 1 on, and since then it takes the last alone. If just one axis after the
first is longer than 1, the unsafe fix names it. A classifier with a single score needs a Sigmoid. Attention over a
single key is not reported.

```bad
g (float[N,10,1,1] scores) => (float[N,10,1,1] Y) {
  Y = Softmax (scores)
}
```
```good
g (float[N,10,1,1] scores) => (float[N,10,1,1] Y) {
  Y = Softmax <axis = 1> (scores)
}
```
";

const MOST_STEPS: usize = 8;

fn check<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    let Some((witness, result)) = item.witness(code::CONSTANT_SOFTMAX).zip(item.output(0)) else { return };
    let is_softmax = item.acts_as("Softmax") || item.acts_as("LogSoftmax") || item.has(Trait::Quantizes);
    if !is_softmax || item.never_runs() || !becomes_an_output(&result, MOST_STEPS) || are_attention_weights(&result) {
        return;
    }
    let (op, name) = (item.op_name(), result.quoted());
    let mut message =
        format!("{op} runs over {}, which has size 1, so {name} is always {}", witness.wording, witness.result);
    let sizes = result.shape().unwrap_or_default().iter().enumerate().skip(1);
    let longer: Vec<usize> = sizes.filter(|(_, size)| size.as_i64() != Some(1)).map(|(axis, _)| axis).collect();
    let mut fix = None;
    match longer[..] {
        [] => message += "; a single score needs a Sigmoid",
        [axis] if checked.is_onnx() => fix = Some(Fix::writing(item.id(), Attribute::new("axis", axis as i64), false)),
        _ => {}
    }
    drafts.push(DEFINITION.on(item, Part::Op, message).fix(fix));
}

/// Whether `value` is an output of the model, as it is or rearranged, converted or quantized.
fn becomes_an_output(value: &ValueView<'_>, steps_left: usize) -> bool {
    value.users().iter().any(|user| {
        if user.node().is_none() {
            let outer = user.scope().parent().map(ItemView::outputs);
            return outer.map_or(user.scope().is_main(), |results| {
                steps_left > 0 && results.len() == 1 && becomes_an_output(&results[0], steps_left - 1)
            });
        }
        let is_plain_quantizer = user.has(Trait::Quantizes) && !user.has(Trait::MultipliesMatrices);
        let passes_it_on = user.carries_first_operand() || user.has(Trait::Converts) || is_plain_quantizer;
        passes_it_on && steps_left > 0 && user.output(0).is_some_and(|next| becomes_an_output(&next, steps_left - 1))
    })
}

/// A decoder's first step has one key, and may give its weights as a further output.
fn are_attention_weights(value: &ValueView<'_>) -> bool {
    value.users().iter().any(|user| user.has(Trait::MultipliesMatrices))
}
