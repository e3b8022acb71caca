//! `float16-literal`: a number written where ONNX text wants a bit pattern.
//!
//! Small whole numbers are the patterns of subnormals, and models do hold subnormals: epsilons, quantization scales and
//! tiny weights. So a literal is reported only if it looks typed by hand and is not used as one of those.

use tensorlint_formats::Severity;
use tensorlint_graph::{AttrValue, Attribute, DType, Decl, Dialect, Edit, Literal, Node, Part, Tensor};

use super::{Report, Subject};
use crate::{ItemView, Repair, ValueView, code};

/// The most elements that anyone types.
const MOST_ELEMENTS: usize = 64;
/// The float16 patterns of 1e-6, 5e-6, 1e-5 and 5e-5.
const TINY_DECIMALS: [u64; 4] = [17, 84, 168, 839];

/// The bit patterns of `literal`, if all are small enough to have been meant as numbers.
fn patterns(literal: &Literal) -> Option<Vec<u64>> {
    let dtype = literal.dtype;
    let is_half = matches!(dtype, DType::Float16 | DType::Bfloat16);
    if !is_half || literal.count() > MOST_ELEMENTS || literal.payload.external().is_some() {
        return None;
    }
    let patterns: Vec<_> = literal.tensor().ok()?.to_f64().iter().map(|&value| dtype.encode(value)).collect();
    let limit = if dtype == DType::Float16 { 1_000 } else { 2_048 };
    (patterns.iter().any(|&bits| bits != 0) && patterns.iter().all(|&bits| bits <= limit)).then_some(patterns)
}

fn literal_of(node: &Node) -> Option<&Literal> {
    let value = (node.is("Constant") || node.is("ConstantOfShape")).then(|| node.attribute("value"))??;
    if let AttrValue::Tensor(literal) = value { Some(literal) } else { None }
}

pub(super) fn watches_node(node: &Node) -> bool {
    literal_of(node).and_then(patterns).is_some()
}

pub(super) fn watches_decl(decl: &Decl) -> bool {
    decl.data.as_deref().and_then(patterns).is_some()
}

pub(super) fn check<'a>(subject: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let literal = item.node().and_then(|node| literal_of(node)).or_else(|| item.decl()?.1.data.as_deref())?;
    let (patterns, value) = (patterns(literal)?, item.output(0)?);
    let is_typed = subject.source.model().dialect == Dialect::Onnx && !subject.document.is_binary();
    let users = (is_typed && value.use_count() <= 1_000).then(|| value.users())?;
    if !users.iter().any(|user| wants_a_number(user, &value, literal.dtype, &patterns)) {
        return None;
    }
    let (dtype, written) = (literal.dtype, *patterns.iter().find(|&&bits| bits != 0)?);
    let message = format!(
        "{dtype} elements are written as bit patterns, so the {written} in {} is {:.1e}; the number {written} is written {}",
        value.name().quoted(),
        dtype.decode(written),
        dtype.encode(written as f64)
    );
    let meant = Tensor::from_f64(dtype, &literal.shape, patterns.iter().map(|&bits| bits as f64).collect());
    let title = format!("Write the bit patterns of {}", meant.excerpt(4));
    let (part, edit) = match item.node() {
        Some(node) => (
            Part::AttributeValue(node.attribute_index("value")?),
            Edit::SetAttribute(node.id, Attribute::new("value", meant)),
        ),
        None => (Part::Data, Edit::SetData(item.id(), meant)),
    };
    let report = Report::on(item, part, code::FLOAT16_LITERAL, Severity::Warning, message);
    reports.push(report.repair(Repair::risky(title, vec![edit])));
    Some(())
}

/// Whether what `user` does with `value` makes sense for its patterns as numbers, and not as subnormals.
fn wants_a_number(user: &ItemView<'_>, value: &ValueView<'_>, dtype: DType, patterns: &[u64]) -> bool {
    let is_round =
        |&bits: &u64| bits <= 100 || bits % 10 == 0 || (bits + 1).is_power_of_two() || bits.is_power_of_two();
    let is_decimal = |bits: &u64| TINY_DECIMALS.contains(bits);
    let looks_typed = dtype == DType::Bfloat16 || (patterns.iter().all(is_round) && !patterns.iter().all(is_decimal));
    let Some(node) = user.node() else { return looks_typed };
    let is_single = patterns.iter().all(|bits| Some(bits) == patterns.first());
    let is_at = |operand: usize| node.input(operand) == Some(value.name());
    match node.op.as_str() {
        op if op.contains("Quant") || op.contains("quant") || op.contains("QLinear") || op == "MatMulNBits" => false,
        "BatchNormalization" if is_at(4) => false,
        "Div" | "Pow" | "Mod" if is_at(1) => looks_typed,
        "Clip" if is_at(2) => looks_typed,
        // 1/65536 and 1/32768 scale 16-bit samples.
        "Mul" if dtype == DType::Float16 && matches!(patterns, [256 | 512]) => false,
        "Clip" | "Max" | "Where" | "Greater" | "Less" | "GreaterOrEqual" | "LessOrEqual" | "Cast" | "Expand"
            if is_single =>
        {
            looks_typed && !is_epsilon(dtype, patterns)
        }
        "Add" | "Sub" if is_single && is_epsilon(dtype, patterns) => {
            looks_typed && user.output(0).is_some_and(|sum| !is_guarded(&sum, 3))
        }
        _ => looks_typed,
    }
}

/// Whether it is what converters leave of an epsilon that is too small for the dtype.
fn is_epsilon(dtype: DType, patterns: &[u64]) -> bool {
    matches!((dtype, patterns.first()), (DType::Float16, Some(1..=3 | 8)) | (DType::Bfloat16, Some(1 | 128)))
}

/// Whether `value` goes where it must not be 0.
fn is_guarded(value: &ValueView<'_>, depth: usize) -> bool {
    let guards = |user: &ItemView<'_>| {
        let Some(node) = user.node() else { return false };
        match node.op.as_str() {
            "Sqrt" | "Log" | "Reciprocal" | "Pow" | "Clip" => true,
            "Div" => node.input(1) == Some(value.name()),
            "Cast" | "Expand" | "Identity" | "Reshape" | "Unsqueeze" | "Add" | "Sub" | "Mul" => {
                depth > 0 && user.output(0).is_some_and(|result| is_guarded(&result, depth - 1))
            }
            _ => false,
        }
    };
    value.use_count() > 8 || value.users().iter().any(guards)
}
