//! Explaining what a division of integers loses, and casting its operands first.

use tensorlint_graph::{DType, Part, Tensor, code};

use super::quotient_uses::{float_cast, is_counted, maker};
use crate::drafting::Draft;
use crate::editing::{Fix, compute_in};
use crate::engine::{ItemView, ValueView};
use crate::trail::Note;

/// The most elements of a quotient that are shown.
const SHOWN: usize = 6;

/// Operand `index` of a division. An adapter may have wrapped it in a conversion, and then it is the node's own.
pub(crate) fn operand<'a>(item: &ItemView<'a>, index: usize) -> Option<ValueView<'a>> {
    item.operand(index).or_else(|| item.input(index))
}

/// The dtype of `item`, if it is an ONNX Div of integers that is valid in itself.
pub(crate) fn integer_dtype(item: &ItemView<'_>) -> Option<DType> {
    if !item.is("Div") {
        return None;
    }
    let dtype = item.input(0)?.dtype()?;
    (dtype.is_integer() && item.input(1)?.dtype() == Some(dtype)).then_some(dtype)
}

/// The fix that makes an integer Div divide in floats: in `wanted`, if that holds its operands.
pub(crate) fn cast_operands(item: &ItemView<'_>, wanted: Option<DType>) -> Option<Fix> {
    integer_dtype(item)?;
    let is_cast_to_double = || float_cast(item).is_some_and(|cast| cast.cast_target() == Some(DType::Double));
    let to = wanted.unwrap_or_else(|| if is_cast_to_double() { DType::Double } else { DType::Float });
    Some(Fix::new_unsafe(format!("Cast the operands to {to} before dividing"), compute_in(item, 0, to)?))
}

/// What the division loses: its own values if they are known, else an example.
pub(crate) fn what_is_lost(item: &ItemView<'_>) -> String {
    let dividend = operand(item, 0).and_then(|value| value.constant());
    let divisor = operand(item, 1).and_then(|value| value.constant());
    if let (Some(x), Some(y), Some(quotient)) = (dividend, divisor, item.output(0).and_then(|value| value.constant()))
        && [x, y].iter().all(|operand| operand.len() == 1 || operand.len() == quotient.len())
        && quotient.len() <= SHOWN
    {
        let (x, y) = (x.to_f64(), y.to_f64());
        let exact = x.iter().cycle().zip(y.iter().cycle()).take(quotient.len()).map(|(x, y)| x / y).collect();
        let exact = Tensor::from_f64(DType::Float, quotient.shape(), exact);
        return format!("it gives {}, not {}", quotient.excerpt(SHOWN), exact.excerpt(SHOWN));
    }
    if let Some(witness) = item.witness(code::TRUNCATING_DIVISION) {
        return witness.wording.clone();
    }
    if divisor.is_none() && dividend.is_some_and(|tensor| tensor.len() == 1 && tensor.int(0) == Some(1)) {
        return "1 / 2 is 0, not 0.5".into();
    }
    let y = divisor.and_then(|tensor| tensor.int(0)).filter(|y| (2..10_000).contains(y)).unwrap_or(2);
    // The dividend must fit an int8.
    let x = if y < 85 { y + y / 2 } else { y / 2 };
    format!("{x} / {y} is {}, not {}", x / y, (1000.0 * x as f64 / y as f64).round() / 1000.0)
}

/// The Div of integers that are not sizes whose quotient `value` is.
pub(crate) fn integer_division_behind<'a>(value: &ValueView<'a>) -> Option<ItemView<'a>> {
    let division = maker(value)?;
    integer_dtype(&division)?;
    if is_counted(&division.input(0)?) { None } else { Some(division) }
}

/// Says that what `draft` wants as the float `wanted` is the quotient of `division`, and offers to cast first.
pub(crate) fn explain(draft: &mut Draft<'_>, division: &ItemView<'_>, wanted: DType) {
    let (Some(dtype), Some(quotient)) = (integer_dtype(division), division.output(0)) else { return };
    draft.message += &format!("; Div on {dtype} operands drops the fraction: {}", what_is_lost(division));
    if division.id() != draft.place.item {
        let message = format!("{} is an integer quotient", quotient.quoted());
        draft.related.insert(0, Note { place: division.id().at(Part::Op), message });
    }
    draft.prefer(cast_operands(division, Some(wanted)));
}
