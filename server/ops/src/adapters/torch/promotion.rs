//! PyTorch's type promotion.

use std::borrow::Cow;

use tensorlint_graph::{DType, Fact, Type};

use super::arguments::is_number;
use crate::{Aspect, At, Cx, Fault, Level, code};

/// Bool, then integers, then floats, then complex numbers.
fn category(dtype: DType) -> u8 {
    u8::from(dtype.is_integer()) + 2 * u8::from(dtype.is_float()) + 3 * u8::from(dtype.is_complex())
}

/// Whether a result may be written into a tensor of `to`.
pub(super) fn can_cast(from: DType, to: DType) -> bool {
    category(from) <= category(to)
}

/// As `torch.promote_types`. `None` for the pairs that it refuses, and for mixtures with complex numbers.
fn promote(a: DType, b: DType) -> Option<DType> {
    use DType::{Bfloat16, Bool, Double, Float, Float16, Int8, Int16, Int32, Int64, Uint8};
    let rank = |dtype| {
        [Bool, Uint8, Int8, Int16, Int32, Int64, Float16, Bfloat16, Float, Double].iter().position(|&it| it == dtype)
    };
    match (a, b) {
        _ if a == b => Some(a),
        (Uint8, Int8) | (Int8, Uint8) => Some(Int16),
        (Float16, Bfloat16) | (Bfloat16, Float16) => Some(Float),
        _ => Some(if rank(a)? > rank(b)? { a } else { b }),
    }
}

/// The dtype in which `operands` are combined. Tensors with axes count first, then those of rank 0, then Python
/// numbers; a later group counts only if it is of a higher category.
pub(super) fn result_type(cx: &Cx, operands: &[usize]) -> Option<DType> {
    let mut groups: [Option<DType>; 3] = [None; 3];
    for &operand in operands {
        let dtype = cx.dtype(operand).filter(|&dtype| dtype != DType::String)?;
        let (group, dtype) = match is_number(cx, operand) {
            true => (2, if dtype.is_float() { DType::Float } else { dtype }),
            false if operands.iter().all(|&other| cx.dtype(other) == Some(dtype) || is_number(cx, other)) => (0, dtype),
            false => (usize::from(cx.rank(operand)? == 0), dtype),
        };
        groups[group] = Some(groups[group].map_or(Some(dtype), |other| promote(other, dtype))?);
    }
    let mut groups = groups.into_iter().flatten();
    let first = groups.next()?;
    groups.try_fold(
        first,
        |so_far, next| if category(next) > category(so_far) { promote(so_far, next) } else { Some(so_far) },
    )
}

/// As `torch.promote_types` over `operands`, whatever their ranks.
pub(super) fn common_type(cx: &Cx, operands: &[usize]) -> Option<DType> {
    operands.iter().try_fold(cx.dtype(*operands.first()?)?, |so_far, &operand| promote(so_far, cx.dtype(operand)?))
}

/// The dtype of an op such as `/` or `sqrt`, which gives floats for integers.
pub(super) fn floating(dtype: DType) -> DType {
    if category(dtype) < 2 { DType::Float } else { dtype }
}

/// An operand in `dtype`. If that is unknown, only its shape is left.
pub(super) fn converted<'a>(cx: &mut Cx<'a>, operand: usize, dtype: Option<DType>) -> Cow<'a, Fact> {
    match dtype.filter(|_| cx.dtype(operand) != Some(DType::String)) {
        Some(dtype) => cx.cast(cx.fact(operand), dtype),
        None => Cow::Owned(Type::tensor(dtype, cx.shape(operand).map(<[_]>::to_vec)).into()),
    }
}

/// Requires that an operand's dtype, if it is known, is among those that `takes` describes.
pub(super) fn require_dtype(cx: &mut Cx, operand: usize, takes: &str, fits: fn(DType) -> bool) -> Option<()> {
    if cx.dtype(operand).is_none_or(fits) {
        return Some(());
    }
    let message = format!("{} needs {takes}, but {}", cx.title(), cx.show(operand));
    let fault = Fault::new(Level::Fails, code::UNSUPPORTED_DTYPE, message).at(At::Input(operand));
    cx.report(fault.blaming([Aspect::DType.of(operand)]));
    None
}

pub(super) fn require_float(cx: &mut Cx, operand: usize) -> Option<()> {
    require_dtype(cx, operand, "floats", |dtype| category(dtype) >= 2)
}

pub(super) fn require_indices(cx: &mut Cx, operand: usize) -> Option<()> {
    require_dtype(cx, operand, "integer indices", DType::is_integer)
}

/// Requires that an operand, if it is a Python number, lies in the range of `dtype`. PyTorch raises if it does not.
pub(super) fn require_held(cx: &mut Cx, operand: usize, dtype: Option<DType>) {
    let number = cx.constant(operand).filter(|it| it.len() == 1 && is_number(cx, operand)).map(|it| it.to_f64()[0]);
    let Some((number, dtype)) = number.filter(|number| number.is_finite()).zip(dtype) else { return };
    let (least, greatest) = match dtype {
        DType::Float16 => (-65504.0, 65504.0),
        DType::Bfloat16 => (-3.389_531_389_251_535_5e38, 3.389_531_389_251_535_5e38),
        DType::Float => (f32::MIN.into(), f32::MAX.into()),
        DType::Int8 => (-128.0, 127.0),
        // A negative number wraps around, as in C.
        DType::Uint8 => (-255.0, 255.0),
        DType::Int16 => (i16::MIN.into(), i16::MAX.into()),
        DType::Int32 => (i32::MIN.into(), i32::MAX.into()),
        _ => return,
    };
    if !(least..=greatest).contains(&number) {
        let (dtype, end) = (cx.dtype_name(dtype), if number < 0.0 { least } else { greatest });
        let what = format!("raises an error, since {dtype} cannot hold {number:?}: it ends at {end:?}");
        cx.fail::<()>(code::INVALID_OPERAND, At::Input(operand), what);
    }
}
