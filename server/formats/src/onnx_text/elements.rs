//! The elements of a tensor between `{` and `}`: checked when read, decoded only on demand.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use ropey::Rope;
use tensorlint_graph::code;
use tensorlint_graph::{DType, Data, Payload, Tensor, Unavailable, show_shape};

use super::fault::{self, excerpt};
use super::lexer::{Kind, is_space, scan_number, scan_token, unquote};
use super::plain_floats::count_plain_floats;
use crate::{TextEdit, TextFault, TextFix};

/// The text of a tensor's elements. A long one shares the document's rope instead of copying it.
pub(crate) enum Elements {
    Short(Box<str>),
    Long(Rope, Range<usize>),
}

impl Elements {
    /// The elements `text`, which stand at `range` in `rope`.
    pub fn new(text: &str, rope: &Rope, range: Range<usize>) -> Self {
        if text.len() > 64 { Self::Long(rope.clone(), range) } else { Self::Short(text.into()) }
    }

    pub fn none() -> Self {
        Self::Short("{}".into())
    }

    fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Short(text) => Cow::Borrowed(text),
            Self::Long(rope, range) => rope.byte_slice(range.clone()).into(),
        }
    }

    /// Shows `visit` each element as it is written, which keeps every bit pattern.
    pub fn each(&self, mut visit: impl FnMut(&str)) {
        let text = self.text();
        for (_, range) in tokens(&text).filter(|(kind, _)| *kind != Kind::Comma) {
            visit(&text[range]);
        }
    }
}

impl fmt::Debug for Elements {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Short(text) => text.fmt(f),
            Self::Long(_, range) => write!(f, "{} bytes of elements", range.len()),
        }
    }
}

impl Payload for Elements {
    fn decode(&self, dtype: DType, shape: &[usize]) -> Result<Tensor, Unavailable> {
        decode(&self.text(), dtype, shape)
            .ok_or_else(|| Unavailable::Invalid("its elements do not match its type".into()))
    }
}

/// The tokens between the braces of `text`.
fn tokens(text: &str) -> impl Iterator<Item = (Kind, Range<usize>)> {
    let bytes = text.as_bytes();
    let mut at = usize::from(text.starts_with('{'));
    std::iter::from_fn(move || {
        while bytes.get(at).copied().is_some_and(is_space) {
            at += 1;
        }
        let (kind, start, len) = match bytes.get(at)? {
            b',' => (Kind::Comma, 0, 1),
            b'0'..=b'9' | b'-' => {
                let (kind, len) = scan_number(&bytes[at..]);
                (kind, 0, len)
            }
            _ => {
                let token = scan_token(&bytes[at..]).0;
                (token.kind, token.start as usize, token.range().len())
            }
        };
        at += start + len;
        (!matches!(kind, Kind::CloseBrace | Kind::End)).then(|| (kind, at - len..at))
    })
}

/// How many elements one number of the text holds: the narrowest types are packed into bytes.
fn packing(dtype: DType) -> usize {
    match dtype.bits() {
        2 => 4,
        4 => 2,
        _ => 1,
    }
}

fn is_plain_float(dtype: DType) -> bool {
    matches!(dtype, DType::Float | DType::Double) || dtype.is_complex()
}

fn floats<'a, T: std::str::FromStr>(items: impl Iterator<Item = &'a str>) -> Option<Vec<T>> {
    items.map(|item| item.parse().ok()).collect()
}

/// The usual weights, which need no lexer once they have been checked. `None` if there is a comment among them.
fn floats_between_commas(text: &str, count: usize) -> Option<Vec<f32>> {
    let mut numbers = Vec::with_capacity(count.min(text.len()));
    let mut rest = text.as_bytes().strip_prefix(b"{")?;
    loop {
        rest = rest.trim_ascii_start();
        // The sign is taken apart without a branch, which with weights would go wrong half the time.
        let is_negative = rest.first() == Some(&b'-');
        rest = &rest[usize::from(is_negative)..];
        // Unlike the standard parser, this one finds the number's end as it goes.
        let (magnitude, length) = fast_float2::parse_partial::<f32, _>(rest).ok()?;
        numbers.push(f32::from_bits(magnitude.to_bits() | u32::from(is_negative) << 31));
        match rest[length..].trim_ascii_start() {
            [b',', later @ ..] => rest = later,
            [b'}'] => return Some(numbers),
            _ => return None,
        }
    }
}

fn decode(text: &str, dtype: DType, shape: &[usize]) -> Option<Tensor> {
    let items = tokens(text).filter(|(kind, _)| *kind != Kind::Comma).map(|(_, range)| &text[range]);
    let data = match dtype {
        DType::String => Data::Str(items.map(|item| unquote(item).into()).collect()),
        DType::Float => Data::F32(floats_between_commas(text, Tensor::count(shape)?).or_else(|| floats(items))?),
        DType::Double => Data::F64(floats(items)?),
        DType::Complex64 => Data::Complex(
            floats::<f32>(items)?.as_chunks().0.iter().map(|pair: &[f32; 2]| pair.map(f64::from)).collect(),
        ),
        DType::Complex128 => Data::Complex(floats::<f64>(items)?.as_chunks().0.to_vec()),
        _ => {
            let numbers = items.map(|item| item.parse::<i128>().ok());
            if packing(dtype) > 1 {
                let bytes: Option<Vec<u8>> = numbers.map(|number| Some(number? as u8)).collect();
                return Tensor::from_raw(dtype, shape, &bytes?);
            } else if dtype.is_float() {
                let mask = (1 << dtype.bits()) - 1;
                Data::F32(numbers.map(|bits| Some(dtype.decode(bits? as u64 & mask) as f32)).collect::<Option<_>>()?)
            } else {
                Data::I64(numbers.map(|number| Some(dtype.wrap(number?))).collect::<Option<_>>()?)
            }
        }
    };
    let len = tensorlint_graph::with_data!(&data, |items, _| items.len());
    (Some(len) == Tensor::count(shape)).then(|| Tensor::new(dtype, shape, data))
}

/// Checks the elements `text`, which start at `offset`. At most one fault is an error, and it is the last.
pub(crate) fn check(text: &str, offset: usize, dtype: DType, shape: &[usize]) -> Vec<TextFault> {
    let mut faults = Vec::new();
    let plain = is_plain_float(dtype).then(|| count_plain_floats(text)).flatten();
    let checked = plain
        .map_or_else(|| count(text, dtype, &mut faults), Ok)
        .and_then(|found| check_count(text, dtype, shape, found));
    faults.extend(checked.err().map(|fault| *fault));
    if plain.is_none() && text.contains("//") {
        let mut gap = 0;
        for range in tokens(text).map(|(_, range)| range).chain(std::iter::once(text.len()..text.len())) {
            for line in text[gap..range.start].split_inclusive('\n') {
                if let Some(at) = line.find(['#', '/']).map(|at| gap + at).filter(|&at| text[at..].starts_with('/')) {
                    faults.insert(0, fault::nonstandard(at..at + 2, "`//` comments", Some("#")));
                }
                gap += line.len();
            }
            gap = range.end;
        }
    }
    faults.iter_mut().for_each(|found| fault::map_offsets(found, |at| at + offset));
    faults
}

fn count(text: &str, dtype: DType, warnings: &mut Vec<TextFault>) -> Result<usize, Box<TextFault>> {
    let (mut found, mut comma) = (0, None);
    let (is_float, is_single) = (is_plain_float(dtype), matches!(dtype, DType::Float | DType::Complex64));
    for (kind, range) in tokens(text) {
        let item = &text[range.clone()];
        let error = |message: String| Err(Box::new(fault::error(code::SYNTAX_ERROR, range.clone(), message)));
        let wants_comma = found > 0 && comma.is_none();
        match kind {
            Kind::Comma if wants_comma => {
                comma = Some(range);
                continue;
            }
            _ if wants_comma => return error(format!("expected `,` before {}", excerpt(item))),
            Kind::String if dtype == DType::String => {}
            Kind::Comma => return error("expected an element before `,`".into()),
            _ if dtype == DType::String => return error(format!("expected a string, not {}", excerpt(item))),
            Kind::Integer | Kind::Float | Kind::NumberWord if is_float => check_float(item, is_single, range)?,
            // No bit pattern is negative, and ONNX Runtime refuses one that is.
            Kind::Integer if matches!(dtype, DType::Float16 | DType::Bfloat16) && item.starts_with('-') => {
                return Err(Box::new(fraction(text, dtype, range)));
            }
            Kind::Integer => check_integer(item, dtype, range, warnings)?,
            Kind::Float | Kind::NumberWord => return Err(Box::new(fraction(text, dtype, range))),
            Kind::String => return error(format!("expected a number, not the string {}", excerpt(item))),
            _ => return Err(Box::new(bad_numbers(text, range))),
        }
        (found, comma) = (found + 1, None);
    }
    match comma {
        Some(comma) => {
            let fault = fault::error(code::SYNTAX_ERROR, comma, "ONNX text allows no comma after the last element");
            Err(Box::new(fault.replacing("Remove the comma", true, "")))
        }
        None => Ok(found),
    }
}

/// The error for a misspelt number, whose fix mends all such in the tensor.
fn bad_numbers(text: &str, first: Range<usize>) -> TextFault {
    let mut fault = fault::bad_number(first.clone(), &text[first.clone()]);
    if let Some(fix) = fault.fixes.first_mut() {
        let later = tokens(text)
            .filter(|(kind, range)| matches!(kind, Kind::BadNumber | Kind::Word) && range.start > first.start);
        let fixes = later.flat_map(|(_, range)| fault::bad_number(range.clone(), &text[range]).fixes);
        fix.edits.extend(fixes.flat_map(|fix| fix.edits));
    }
    fault
}

fn check_float(item: &str, is_single: bool, range: Range<usize>) -> Result<(), Box<TextFault>> {
    // Only a long number, or one with a positive exponent, can overflow. This spares parsing nearly all weights.
    let exponent = item.bytes().rposition(|byte| byte | 0x20 == b'e');
    let may_overflow = item.len() > 38 || exponent.is_some_and(|at| item.as_bytes().get(at + 1) != Some(&b'-'));
    let overflows =
        || if is_single { item.parse().is_ok_and(f32::is_infinite) } else { item.parse().is_ok_and(f64::is_infinite) };
    if may_overflow && overflows() {
        let message = format!("{} is too large for a {}", excerpt(item), if is_single { "float" } else { "double" });
        return Err(Box::new(fault::error(code::INVALID_LITERAL, range, message)));
    }
    Ok(())
}

fn check_integer(
    item: &str,
    dtype: DType,
    range: Range<usize>,
    warnings: &mut Vec<TextFault>,
) -> Result<(), Box<TextFault>> {
    let parsed = match dtype {
        DType::Int64 => item.parse::<i64>().ok().map(i128::from),
        DType::Uint32 | DType::Uint64 => item.parse::<u64>().ok().map(i128::from),
        _ => item.parse::<i32>().ok().map(i128::from),
    };
    let plain = dtype.integer_range().filter(|_| packing(dtype) == 1);
    let bits = if packing(dtype) > 1 { 8 } else { dtype.bits() };
    let held = plain.clone().unwrap_or_else(|| -(1 << (bits - 1))..=(1 << bits) - 1);
    if parsed.is_some_and(|value| held.contains(&value)) || parsed.is_some() && !warnings.is_empty() {
        return Ok(());
    }
    let (name, item) = (dtype.name(), excerpt(item));
    let message = match plain {
        Some(held) => format!("{item} does not fit in {name}, which holds {} to {}", held.start(), held.end()),
        None => format!("{item} does not fit in the {bits} bits that each number of a {name} tensor stands for"),
    };
    let Some(value) = parsed else { return Err(Box::new(fault::error(code::INVALID_LITERAL, range, message))) };
    let outcome = if dtype.is_integer() && packing(dtype) == 1 {
        format!(": it is read as {}", dtype.wrap(value))
    } else {
        String::new()
    };
    warnings.push(fault::warning(code::INVALID_LITERAL, range, message + &outcome));
    Ok(())
}

/// The error for a number with a point in a tensor that takes whole numbers.
fn fraction(text: &str, dtype: DType, range: Range<usize>) -> TextFault {
    let (item, name) = (&text[range.clone()], dtype.name());
    let numbers = || {
        tokens(text)
            .filter(|(kind, _)| *kind != Kind::Comma)
            .map(|(_, at)| Some((text[at.clone()].parse::<f64>().ok()?, at)))
    };
    let rewrite = |title: &str, spell: &dyn Fn(f64, &str) -> Option<String>| {
        let edit = |number: Option<(f64, Range<usize>)>| {
            number.and_then(|(value, range)| Some(TextEdit { text: spell(value, &text[range.clone()])?, range }))
        };
        numbers().map(edit).collect::<Option<_>>().map(|edits| TextFix { title: title.into(), safe: true, edits })
    };
    let (message, fix) = if dtype.is_float() && packing(dtype) == 1 {
        let bits = dtype.encode(item.parse().unwrap_or_default());
        let message = format!("{name} elements are written as integer bit patterns: {} is {bits}", excerpt(item));
        let fix = rewrite("Write the elements as bit patterns", &|value, _| Some(dtype.encode(value).to_string()));
        // A whole number beside the fraction may be a bit pattern already, as when one weight of many was edited.
        let is_whole = |(value, at): (f64, Range<usize>)| value != 0.0 && text[at].parse::<i64>().is_ok();
        let safe = !numbers().flatten().any(is_whole);
        (message, fix.map(|fix| TextFix { safe, ..fix }))
    } else if packing(dtype) > 1 {
        (format!("{name} elements are written as whole bytes, {} to a byte", packing(dtype)), None)
    } else {
        let whole = |value: f64, text: &str| match text.parse::<i128>() {
            Ok(_) => Some(text.to_owned()),
            Err(_) => (value.fract() == 0.0 && value.abs() < 2e15).then(|| (value as i64).to_string()),
        };
        (format!("{name} elements are whole numbers, not {}", excerpt(item)), rewrite("Write whole numbers", &whole))
    };
    TextFault { fixes: fix.into_iter().collect(), ..fault::error(code::INVALID_LITERAL, range, message) }
}

fn check_count(text: &str, dtype: DType, shape: &[usize], found: usize) -> Result<(), Box<TextFault>> {
    let elements = Tensor::count(shape).unwrap_or(usize::MAX);
    let wanted = if dtype.is_complex() { elements.saturating_mul(2) } else { elements.div_ceil(packing(dtype)) };
    if found == wanted {
        return Ok(());
    }
    let ty = format!("{}{}", dtype.name(), if shape.is_empty() { String::new() } else { show_shape(shape) });
    let plural = if wanted == 1 { "" } else { "s" };
    let needs = match packing(dtype) {
        1 if dtype.is_complex() => format!("{wanted} numbers, a real and an imaginary part for each element"),
        1 => format!("{wanted} element{plural}"),
        packed => format!("{wanted} byte{plural} of {packed} packed elements"),
    };
    let given = if found == 1 { "1 is".into() } else { format!("{found} are") };
    let shown = if text.len() <= 200 { text.len() } else { 1 };
    Err(Box::new(fault::error(code::INVALID_LITERAL, 0..shown, format!("`{ty}` needs {needs}, but {given} given"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_have_the_bits_that_the_standard_parser_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let odd = ["inf", "-INFINITY", "nan", "-nan", "-0", "3.", "1e-50", "16777217", "1.00000017881393432617187501"];
        let mut items: Vec<String> = odd.map(String::from).into();
        items.extend((0..5000).map(|_| format!("{:.10e}", f32::from_bits(random.u32(..0x7f80_0000)))));
        let wanted: Vec<u32> = items.iter().map(|item| item.parse::<f32>().unwrap().to_bits()).collect();
        for separator in [",", " ,\r\n\t", ", # 1, 2\n"] {
            let tensor = decode(&format!("{{ {} }}", items.join(separator)), DType::Float, &[items.len()]).unwrap();
            let Data::F32(found) = tensor.data() else { panic!("{tensor:?}") };
            assert!(found.iter().map(|number| number.to_bits()).eq(wanted.iter().copied()), "{separator:?}");
        }
    }
}
