//! Whether the graph around a node lets a divergence happen, and lets it matter.

use tensorlint_graph::{DType, Role, Value};
use tensorlint_ops::targets::{CORE_ML_RANK, Proviso};

use crate::fixes::is_written;
use crate::{ItemView, ValueView};

/// The most nodes looked at for one proviso.
const MOST_STEPS: usize = 32;

pub(super) fn holds(item: &ItemView<'_>, proviso: Proviso) -> bool {
    match proviso {
        Proviso::Free(operand) => item.input(operand).is_some_and(is_free),
        Proviso::Written(operand) => item.input(operand).is_some_and(|value| is_written(&value)),
        Proviso::IsOutput => item.scope().is_main() && item.output(0).is_some_and(|value| is_output(&value)),
        Proviso::IsData => !comes_from_sizes(item) && !is_cast_to_integers(item),
        Proviso::FirstTooDeep => !item.reads().iter().any(is_too_deep),
    }
}

fn is_output(value: &ValueView<'_>) -> bool {
    value.declarations().iter().any(|declaration| matches!(declaration.decl(), Some((Role::Output, _))))
}

/// Whether the value holds elements of an input of the model, at most rearranged, shifted or converted.
fn is_free(mut value: ValueView<'_>) -> bool {
    for _ in 0..MOST_STEPS {
        let Some(definer) = value.definer() else { break };
        if let Some((role, _)) = definer.decl() {
            return role == Role::Input && definer.scope().is_main();
        }
        let moves =
            definer.is("Identity") || definer.resolved().and_then(|it| it.op).is_some_and(|op| op.moved.includes(0));
        let Some(source) = definer.input(0) else { break };
        let bits = |value: &ValueView<'_>| value.fact().dtype().filter(|&it| it != DType::Bool).map(DType::bits);
        let is_onto = ["Add", "Sub", "Neg"].iter().any(|op| definer.is(op))
            || (definer.is("Cast") && bits(&source) >= bits(&value));
        if !moves && !is_onto {
            break;
        }
        value = source;
    }
    false
}

/// Whether the first operand is a size, or is computed from one.
fn comes_from_sizes(item: &ItemView<'_>) -> bool {
    let mut waiting: Vec<_> = item.input(0).into_iter().collect();
    for _ in 0..MOST_STEPS {
        let Some(value) = waiting.pop() else { break };
        let Some(definer) = value.definer() else { continue };
        if definer.is("Shape")
            || definer.is("Size")
            || matches!(value.fact().value, Value::Sizes(_) | Value::Span { .. })
        {
            return true;
        }
        waiting.extend(definer.reads().into_iter().filter(|read| read.fact().constant().is_some()).take(4));
    }
    false
}

/// Whether all that is done with the result is to truncate it, as exporters do after a division of integers.
fn is_cast_to_integers(item: &ItemView<'_>) -> bool {
    let is_cast = |user: &ItemView<'_>| {
        user.is("Cast")
            && user.output(0).and_then(|result| result.fact().dtype()).is_some_and(|dtype| dtype.is_integer())
    };
    item.output(0).is_some_and(|result| result.use_count() > 0 && result.users().iter().all(is_cast))
}

/// Whether a value that is computed at run time has too many axes. It has a report of its own, or follows from one.
pub(super) fn is_too_deep(value: &ValueView<'_>) -> bool {
    let fact = value.fact();
    !matches!(fact.value, Value::Const(_) | Value::Stored(_))
        && fact.shape().is_some_and(|dims| dims.len() > CORE_ML_RANK)
}
