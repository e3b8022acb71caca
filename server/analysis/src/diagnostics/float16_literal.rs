//! A number written where ONNX text wants a bit pattern.
//!
//! Small whole numbers are the patterns of subnormals, and models do hold subnormals: epsilons, quantization scales and
//! tiny weights. So a literal is reported only if it looks typed by hand and is not used as one of those.

use tensorlint_formats::Severity;
use tensorlint_graph::{AttrValue, Attribute, Code, DType, Decl, Edit, Literal, Node, Part, Role, Tensor};
use tensorlint_ops::{Outcome, Site, Target, Trait};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::Fix;
use crate::engine::{ItemView, ValueView};

pub const CODE: Code = Code::new("float16-literal");

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches_node),
    watches_declaration: Some(watches_declaration),
    check_item: Some(check),
    ..Definition::new(CODE, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"A float16 or bfloat16 element is written as a number, where its bit pattern is meant.

In ONNX text these elements are bit patterns: `float16 {2}` is 1.2e-7, and two is `{16384}`. Tiny weights, quantization
scales and epsilons are not reported. The unsafe fix spells the number.

```bad
g (float16[N] X) => (float16[N] Y) <float16 two = {2}> {
  Y = Mul (X, two)
}
```
```good
g (float16[N] X) => (float16[N] Y) <float16 two = {16384}> {
  Y = Mul (X, two)
}
```
";

/// The most elements that anyone types.
const MOST_ELEMENTS: usize = 64;
const MOST_USERS: usize = 1_000;
/// The float16 patterns of 1e-6, 5e-6, 1e-5 and 5e-5.
const TINY_DECIMALS: [u64; 4] = [17, 84, 168, 839];

/// The bit patterns of `literal`, if all are small enough to have been meant as numbers.
fn small_patterns(literal: &Literal) -> Option<Vec<u64>> {
    let limit = match literal.dtype {
        DType::Float16 => 1_000,
        DType::Bfloat16 => 2_048,
        _ => return None,
    };
    if literal.count() > MOST_ELEMENTS || literal.payload.external().is_some() {
        return None;
    }
    let patterns: Vec<_> = literal.tensor().ok()?.to_f64().iter().map(|&value| literal.dtype.encode(value)).collect();
    let largest = *patterns.iter().max()?;
    (1..=limit).contains(&largest).then_some(patterns)
}

fn literal_of(node: &Node) -> Option<&Literal> {
    match node.attribute("value") {
        Some(AttrValue::Tensor(literal)) if node.canonical_domain().is_empty() => Some(literal),
        _ => None,
    }
}

fn watches_node(site: &Site<'_>, _: &Outcome, _: &[Target]) -> bool {
    literal_of(site.node).and_then(small_patterns).is_some()
}

fn watches_declaration(_: Role, decl: &Decl, _: bool) -> bool {
    decl.data.as_deref().and_then(small_patterns).is_some()
}

fn check<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if checked.is_onnx() && !checked.document.is_binary() {
        drafts.extend(draft(item));
    }
}

fn draft<'a>(item: &ItemView<'a>) -> Option<Draft<'a>> {
    let literal = match item.node() {
        Some(node) => literal_of(node)?,
        None => item.decl()?.1.data.as_deref()?,
    };
    let (dtype, patterns, value) = (literal.dtype, small_patterns(literal)?, item.output(0)?);
    if value.use_count() > MOST_USERS
        || !value.users().iter().any(|user| wants_a_number(user, &value, dtype, &patterns))
    {
        return None;
    }
    let written = *patterns.iter().find(|&&bits| bits != 0)?;
    let message = format!(
        "{dtype} elements are written as bit patterns, so the {written} in {} is {:.1e}; \
         the number {written} is written {}",
        value.quoted(),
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
        None => (Part::Data, Edit::SetData(item.id(), Literal::of(meant))),
    };
    Some(DEFINITION.on(item, part, message).fix(Fix::new_unsafe(title, vec![edit])))
}

fn looks_typed(dtype: DType, patterns: &[u64]) -> bool {
    let is_round =
        |&bits: &u64| bits <= 100 || bits % 10 == 0 || (bits + 1).is_power_of_two() || bits.is_power_of_two();
    dtype == DType::Bfloat16
        || (patterns.iter().all(is_round) && !patterns.iter().all(|bits| TINY_DECIMALS.contains(bits)))
}

/// Whether what `user` does with `value` makes sense for its patterns as numbers, and not as subnormals.
fn wants_a_number(user: &ItemView<'_>, value: &ValueView<'_>, dtype: DType, patterns: &[u64]) -> bool {
    let is_variance = user.is("BatchNormalization") && user.has_operand(4, value);
    // 1/65536 and 1/32768 scale 16-bit samples.
    let scales_samples = user.is("Mul") && dtype == DType::Float16 && matches!(patterns, [256 | 512]);
    if !looks_typed(dtype, patterns) || user.has(Trait::Quantizes) || is_variance || scales_samples {
        return false;
    } else if !is_epsilon(dtype, patterns) {
        return true;
    } else if user.has(Trait::Shifts) {
        return user.output(0).is_some_and(|sum| !must_not_be_zero(&sum, 3));
    }
    let is_lower_bound = user.is("Max") || (user.is("Clip") && !user.has_operand(2, value));
    let is_passed_on = user.has(Trait::Converts) || user.is("Expand") || user.has(Trait::Selects);
    !is_lower_bound && !is_passed_on && !user.has(Trait::Compares)
}

/// Whether it is what converters leave of an epsilon that is too small for the dtype.
fn is_epsilon(dtype: DType, patterns: &[u64]) -> bool {
    patterns.iter().all(|bits| Some(bits) == patterns.first())
        && matches!((dtype, patterns.first()), (DType::Float16, Some(1..=3 | 8)) | (DType::Bfloat16, Some(1 | 128)))
}

/// Whether `value` goes, within `depth` more nodes, where it must not be 0.
fn must_not_be_zero(value: &ValueView<'_>, depth: usize) -> bool {
    let needs_it = |user: &ItemView<'_>| {
        if user.is("Div") {
            return user.has_operand(1, value);
        } else if user.has(Trait::NeedsPositive) || user.is("Clip") {
            return true;
        }
        let passes_it_on = user.carries_first_operand() || user.has(Trait::Converts) || user.has(Trait::Arithmetic);
        passes_it_on && depth > 0 && user.output(0).is_some_and(|result| must_not_be_zero(&result, depth - 1))
    };
    value.use_count() > 8 || value.users().iter().any(needs_it)
}
