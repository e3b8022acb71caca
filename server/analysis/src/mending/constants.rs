//! What went wrong with constants, and where those are written.

use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Part, code};
use tensorlint_ops::{Aspect, Trait};

use crate::drafting::{Definition, Draft};
use crate::engine::{ItemView, ValueView};
use crate::trail::Lead;

const MOST_STEPS: usize = 16;

/// The value that `value` is a copy of, looking through ops that only pass elements on.
/// `None` if a conversion on the way lost something, since that is then the fault, and has a diagnostic of its own.
pub(crate) fn as_written<'a>(value: &ValueView<'a>) -> Option<ValueView<'a>> {
    let mut value = value.clone();
    for _ in 0..MOST_STEPS {
        let definer = value.definer()?;
        if !definer.witnesses().is_empty() {
            return None;
        } else if !definer.carries_first_operand() && !definer.has(Trait::Converts) {
            break;
        }
        let Some(operand) = definer.operand(0) else { break };
        value = operand;
    }
    Some(value)
}

/// A warning on the op of `item`, with a trail from each of its constant operands.
pub(crate) fn warning<'a>(item: &ItemView<'a>, code: Code, message: String) -> Draft<'a> {
    let mut draft = Draft::new(code, Severity::Warning, item.id().at(Part::Op), message).about(item);
    for value in item.reads().iter().filter(|value| value.constant().is_some()) {
        draft.leads.push(Lead::new(value, Aspect::Value));
    }
    draft
}

/// The draft for what folding saw go wrong at `item`, worded by `definition`.
pub(crate) fn folded<'a>(definition: &Definition, item: &ItemView<'a>) -> Option<Draft<'a>> {
    // What follows from a lossy conversion within the same node is part of that.
    if item.never_runs() || item.witness(code::LOSSY_CAST).is_some() {
        return None;
    }
    let message = definition.word_witness?(item, item.witness(definition.code)?)?;
    Some(warning(item, definition.code, message))
}
