//! Conversions between dtypes: Cast, CastLike and BitCast.

use std::sync::Arc;

use tensorlint_graph::{AttrValue, DType, Data, Scalar, Tensor, parallel};

use super::unary::same_shape;
use crate::Trait::*;
use crate::{At, Call, Computed, Cx, Inferred, Op, Refusal, Run, batching, code, opsets, ranges, schema, sizes};

pub(super) const OPS: &[Op] = &[
    Op::new("Cast", cast)
        .converts(opsets::elementwise::cast)
        .range(ranges::elementwise::cast)
        .with(&[Elementwise, Converts, Regular])
        .kernel(cast_kernel)
        .flow(sizes::flow),
    Op::new("CastLike", cast_like)
        .converts(opsets::elementwise::cast)
        .batches(batching::computing::cast_like)
        .with(&[Elementwise, Converts, Regular])
        .computed_by_rule(),
    Op::new("BitCast", bit_cast).with(&[Bitwise]).kernel(bit_cast_kernel),
];

/// Gives the first result the dtype that attribute `name` holds, which the op's schema must allow.
pub(crate) fn set_dtype_from(cx: &mut Cx, name: &str) -> Option<DType> {
    let (dtype, written) = match cx.attribute(name)? {
        AttrValue::Int(code) => (DType::from_code(*code), code.to_string()),
        AttrValue::String(text) => (DType::from_name(&text.to_lowercase()), Scalar::Str(text.clone()).to_string()),
        _ => return None,
    };
    let Some(dtype) = dtype else {
        return cx.bad_attribute(name, format!("needs `{name}` to name an element type, and {written} names none"));
    };
    cx.set_dtype(0, dtype);
    let allows = |schema: &&schema::Schema| {
        schema.output(0).is_some_and(|formal| schema.constraints[formal.constraint].tensors.contains(dtype))
    };
    let versions = schema::versions("", cx.op());
    if versions.iter().any(|schema| schema.since == cx.version() && !allows(&schema)) {
        let later = versions.iter().find(allows).map(|schema| format!(" before opset {}", schema.since));
        let what = format!("cannot give {dtype}{}", later.unwrap_or_default());
        return cx.fail(code::UNSUPPORTED_DTYPE, At::attribute(name), what);
    }
    Some(dtype)
}

fn cast(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    let to = set_dtype_from(cx, "to")?;
    if cx.dtype(0)? == to { cx.set(0, cx.whole(0)) } else { Some(()) }
}

fn cast_like(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    let to = cx.dtype(1)?;
    // Only the second operand's dtype matters, so the first is converted even when the second has no value.
    let mut attributes = vec![("to", AttrValue::Int(to.code()))];
    attributes.extend(["saturate", "round_mode"].iter().filter_map(|&name| Some((name, cx.attribute(name)?.clone()))));
    let converted = cx.apply("Cast", &[cx.fact(0)], &attributes);
    cx.set(0, converted)
}

fn bit_cast(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    let (to, from) = (set_dtype_from(cx, "to")?, cx.dtype(0)?);
    if to.bits() != from.bits() {
        let what = format!("needs types of one width, but {from} has {} bits and {to} has {}", from.bits(), to.bits());
        return cx.fail(code::DTYPE_MISMATCH, At::attribute("to"), what);
    }
    Some(())
}

fn bit_cast_kernel(run: &mut Run) -> Computed {
    let (x, to) = (run.input(0)?, run.dtype(0)?);
    let result = x.to_raw().and_then(|bytes| Tensor::from_raw(to, x.shape(), &bytes));
    Ok(vec![result.ok_or_else(|| Refusal::unsupported("strings have no bit pattern"))?])
}

fn cast_kernel(run: &mut Run) -> Computed {
    let (x, to) = (run.input(0)?, run.dtype(0)?);
    let result = match x.data() {
        _ if x.dtype() == to => x.clone(),
        _ if to == DType::String => {
            Tensor::new(to, x.shape(), Data::Str((0..x.len()).filter_map(|at| x.get(at)).map(spell).collect()))
        }
        Data::Str(texts) => parse(run, texts, x.shape(), to)?,
        _ if to.integer_range().is_some() && x.dtype().integer_range().is_some() => {
            Tensor::from_i64(to, x.shape(), x.ints().unwrap_or_default().into_owned())
        }
        Data::F32(items) if to == DType::Float || to.is_half() => {
            Tensor::from_f32(to, x.shape(), parallel::map(items, |x| x))
        }
        Data::I8(_) | Data::I32(_) if to == DType::Float => Tensor::from_f32(to, x.shape(), x.to_f32().into_owned()),
        _ => from_reals(run, &x.to_f64(), x.shape(), to),
    };
    if let Some(at) = first_merged(x, &result)
        && let (Some(before), Some(after)) = (x.get(at), result.get(at))
    {
        run.note(code::MERGED_POSITIONS, at, after.clone(), || format!("{before} becomes {after}"));
    }
    if let Some(at) = first_loss(x, &result)
        && let (Some(before), Some(after)) = (x.get(at), result.get(at))
    {
        run.note(code::LOSSY_CAST, at, after.clone(), || format!("{before} becomes {after}"));
    }
    Ok(vec![result])
}

fn from_reals(call: &Call, values: &[f64], shape: &[usize], to: DType) -> Tensor {
    let semantics = call.semantics();
    if to.is_integer() {
        let first = if semantics.truncates_through_int64 && to == DType::Int32 { DType::Int64 } else { to };
        return Tensor::from_i64(to, shape, values.iter().map(|&x| truncate(x, first)).collect());
    }
    let saturate = call.int("saturate") != Some(0);
    let mode = call.string("round_mode").unwrap_or("up");
    let prepared = values.iter().map(|&x| match to {
        DType::Float8E8M0 => power_of_two(x, mode, saturate),
        DType::Bool if x.is_nan() && !semantics.nan_is_true => 0.0,
        _ if saturate => saturated(x, to),
        _ => x,
    });
    Tensor::from_f64(to, shape, prepared.collect())
}

/// `value` within the range of `to`, if that is a float type of eight bits or fewer.
pub(super) fn saturated(value: f64, to: DType) -> f64 {
    if to.bits() > 8 { value } else { to.largest().map_or(value, |largest| value.clamp(-largest, largest)) }
}

/// A float as an integer, before wrapping. ONNX leaves values out of range undefined; this is what x86-64 does.
pub(crate) fn truncate(value: f64, to: DType) -> i64 {
    const TOP: f64 = (1u64 << 63) as f64;
    match to {
        // No processor has these types, and ONNX's node tests expect 0.
        _ if to.bits() < 8 => Some(value as i64).filter(|&whole| to.wrap(whole.into()) == whole).unwrap_or(0),
        DType::Uint64 if value >= TOP => value as u64 as i64,
        DType::Int64 | DType::Uint64 | DType::Uint32 if value.abs() < TOP => value as i64,
        DType::Int64 | DType::Uint64 | DType::Uint32 => i64::MIN,
        _ if value.abs() < f64::from(1u32 << 31) => value as i64,
        _ => i32::MIN.into(),
    }
}

/// `value` rounded to the powers of two that float8e8m0 holds. The sign is dropped.
fn power_of_two(value: f64, mode: &str, saturate: bool) -> f64 {
    const MANTISSA: u64 = (1 << 52) - 1;
    let (least, greatest) = (2f64.powi(-127), 2f64.powi(127));
    let magnitude = value.abs();
    if !(least..=greatest).contains(&magnitude) {
        return if saturate { magnitude.clamp(least, greatest) } else { f64::NAN };
    }
    let carry = match mode {
        "up" => MANTISSA,
        "nearest" => 1 << 51,
        _ => 0,
    };
    f64::from_bits((magnitude.to_bits() + carry) & !MANTISSA)
}

/// The first of many whole numbers that float16 or bfloat16 rounds to another.
fn first_merged(before: &Tensor, after: &Tensor) -> Option<usize> {
    /// So few are sizes or factors.
    const FEW: usize = 8;
    after.dtype().last_exact_integer().filter(|_| before.len() > FEW && before.strings().is_none())?;
    // The elements are compared as float32.
    if after.dtype().bits() >= 32 {
        return None;
    }
    let before = before.to_f32();
    if before.iter().any(|x| x.fract() != 0.0) {
        return None;
    }
    before.iter().zip(after.to_f32().iter()).position(|(x, y)| y.is_finite() && x != y)
}

/// The first element that a conversion changed by more than rounding or dropping a fraction.
fn first_loss(before: &Tensor, after: &Tensor) -> Option<usize> {
    /// Among more values than this, such as weights, a few that are too small to keep are ordinary rounding.
    const FEW: usize = 16;
    let (from, to) = (before.dtype(), after.dtype());
    let is_widened = (from.is_half() || from.is_integer()) && to == DType::Float;
    if from == to || is_widened || to == DType::Bool || [from, to].contains(&DType::String) {
        return None;
    }
    if let Some((before, after)) = before.ints().zip(after.ints()) {
        return before.iter().zip(after.iter()).position(|(&x, &y)| from.widen(x) != to.widen(y));
    }
    // Looking at the result alone clears most large tensors of floats.
    if let Data::F32(items) = after.data()
        && items.len() > FEW
        && after.first_non_finite().is_none()
        && items.iter().any(|&item| item != 0.0)
    {
        return None;
    }
    let (before, after) = (before.to_f64(), after.to_f64());
    let pairs = || before.iter().zip(after.iter());
    if to.is_integer() {
        return pairs().position(|(x, y)| x.trunc() != *y);
    }
    let flushes_count = before.len() <= FEW || after.iter().all(|&y| y == 0.0);
    let overflow = pairs().position(|(x, y)| x.is_finite() && !y.is_finite());
    overflow.or_else(|| pairs().position(|(&x, &y)| flushes_count && x != 0.0 && y == 0.0))
}

/// A number as ONNX Runtime spells it: floats as by C's `%.8g`.
fn spell(element: Scalar) -> Arc<str> {
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    match element {
        Scalar::Bool(value) => u8::from(value).to_string(),
        Scalar::Float(value, _) if value.is_nan() => "NaN".into(),
        Scalar::Float(value, _) if value.is_infinite() => if value < 0.0 { "-INF" } else { "INF" }.into(),
        Scalar::Float(value, _) => {
            let scientific = format!("{value:.7e}");
            let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
            match exponent.parse::<i32>().unwrap_or(0) {
                exponent @ -4..8 => trimmed(&format!("{value:.*}", (7 - exponent) as usize)),
                exponent => format!("{}e{exponent:+03}", trimmed(digits)),
            }
        }
        other => other.to_string(),
    }
    .into()
}

fn parse(run: &Run, texts: &[Arc<str>], shape: &[usize], to: DType) -> Result<Tensor, Refusal> {
    let whole = |text: &Arc<str>| text.trim().parse::<i128>().ok().map(|value| to.wrap(value));
    if let Some(values) = texts.iter().map(whole).collect::<Option<_>>().filter(|_| to.is_integer()) {
        return Ok(Tensor::from_i64(to, shape, values));
    }
    let number = |text: &Arc<str>| {
        let shown = Scalar::Str(text.clone());
        // Runtimes read as far as a number goes, so only a text with no number at its start is sure to fail.
        text.trim().parse::<f64>().map_err(|_| match text.trim_start_matches([' ', '+', '-', '.']).chars().next() {
            Some('0'..='9') => Refusal::unsupported(format!("{shown} is only partly a number")),
            _ => run.fails(code::INVALID_OPERAND, 0, format!("cannot read {shown} as a number")),
        })
    };
    Ok(from_reals(run, &texts.iter().map(number).collect::<Result<Vec<_>, _>>()?, shape, to))
}
