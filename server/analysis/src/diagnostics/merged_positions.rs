//! Positions or ids pass through float16 or bfloat16, which cannot tell them all apart.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Fact, Part, Role, Value, code};
use tensorlint_ops::{Outcome, Site, Target, Trait, Witness};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::{ItemView, ValueView};
use crate::mending::constants;

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches),
    check_item: Some(check),
    word_witness: Some(word_witness),
    ..Definition::new(code::MERGED_POSITIONS, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"Positions or ids pass through a float type that cannot tell them all apart.

float16 holds every whole number only up to 2048, and bfloat16 up to 256. Past that, neighbouring tokens get the same
rotary angle, or the same row of a table. Keep positions in float32 until their sine and cosine are taken, and ids in
integers. Bind the length with `--dim` to check the longest sequence that you run.

```bad
g (float16[1] rate) => (float16[4096] Y) <int64 zero = {0}, int64 one = {1}, int64 count = {4096}> {
  ids = Range (zero, count, one)
  positions = Cast <to = 10> (ids)
  angles = Mul (positions, rate)
  Y = Cos (angles)
}
```
```good
g (float[1] rate) => (float16[4096] Y) <int64 zero = {0}, int64 one = {1}, int64 count = {4096}> {
  ids = Range (zero, count, one)
  positions = Cast <to = 1> (ids)
  angles = Mul (positions, rate)
  waves = Cos (angles)
  Y = Cast <to = 10> (waves)
}
```
";

/// How many nodes a walk from the conversion goes through.
const MOST_STEPS: usize = 8;

fn watches(site: &Site<'_>, outcome: &Outcome, _: &[Target]) -> bool {
    let is_from_half = site.inputs.first().and_then(|fact| (*fact)?.dtype()).is_some_and(DType::is_half);
    is_from_half && outcome.outputs.first().and_then(Fact::dtype).is_some_and(DType::is_integer)
}

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    drafts.extend(constants::folded(&DEFINITION, item));
    if item.has(Trait::Converts) && !item.never_runs() {
        drafts.extend(unreachable_rows(item));
    }
}

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    let result = item.output(0)?;
    let is_counted = item.has(Trait::Enumerates) || item.operand(0).is_some_and(|it| are_positions(&it));
    let needs_each = leads_to(&result, MOST_STEPS, &|user| user.has(Trait::Periodic));
    let is_bucketed = leads_to(&result, MOST_STEPS, &|user| user.has(Trait::Logarithmic));
    let dtype = result.dtype_name()?;
    (needs_each || (is_counted && !is_bucketed))
        .then(|| format!("{dtype} cannot tell all the positions in {} apart: {}", result.quoted(), witness.wording))
}

/// The value that `value` is a rearranged, converted or shifted copy of.
fn source_of<'a>(value: &ValueView<'a>) -> ValueView<'a> {
    let mut value = value.clone();
    for _ in 0..MOST_STEPS {
        let is_copy =
            |it: &ItemView<'_>| it.carries_first_operand() || it.has(Trait::Converts) || it.has(Trait::Shifts);
        let Some(operand) = value.definer().filter(is_copy).and_then(|definer| definer.operand(0)) else { break };
        value = operand;
    }
    value
}

fn are_positions(value: &ValueView<'_>) -> bool {
    let source = source_of(value);
    if let Value::Const(_) | Value::Stored(_) = source.fact().value
        && source.definer().is_some_and(|it| it.node().is_none() || it.is("Constant"))
    {
        return source.fact().load().is_some_and(|it| it.to_f64().windows(2).all(|pair| pair[1] == pair[0] + 1.0));
    }
    let counts = |definer: ItemView<'_>| definer.has(Trait::Enumerates) || definer.has(Trait::Counts);
    source.definer().filter(|definer| !definer.has(Trait::Measures)).is_some_and(counts)
}

/// Whether a node that `is_wanted` reads `value`, or something computed from it element by element.
fn leads_to(value: &ValueView<'_>, steps_left: usize, is_wanted: &dyn Fn(&ItemView<'_>) -> bool) -> bool {
    value.users().iter().take(4).any(|user| {
        // An outer product with the frequencies is written as a MatMul or an Einsum too.
        let is_outer = user.has(Trait::MultipliesMatrices) && steps_left + 2 >= MOST_STEPS;
        let passes_it_on =
            user.has(Trait::Elementwise) || user.carries_first_operand() || user.acts_as("Concat") || is_outer;
        let next = user.output(0).filter(|_| passes_it_on && steps_left > 0);
        is_wanted(user) || next.is_some_and(|next| leads_to(&next, steps_left - 1, is_wanted))
    })
}

/// Ids that come in through a narrow float, and are looked up in a table that is too long for it.
fn unreachable_rows<'a>(cast: &ItemView<'a>) -> Option<Draft<'a>> {
    let (operand, ids) = (cast.operand(0)?, cast.output(0)?);
    let last = operand.dtype()?.last_exact_integer()?;
    if !source_of(&operand).definer()?.has_role(Role::Input) {
        return None;
    }
    let lookup = ids.users().into_iter().find(|user| user.acts_as("Gather") && user.has_operand(1, &ids))?;
    let rows = lookup.operand(0)?.shape()?.first()?.as_i64().filter(|&rows| rows as f64 > last + 1.0)?;
    if lookup.attribute("axis").is_some_and(|axis| *axis != 0.into()) {
        return None;
    }
    let (name, dtype) = (operand.quoted(), operand.dtype_name()?);
    let message =
        format!("the ids in {name} are {dtype}, where {} becomes {last}, but they pick from {rows} rows", last + 1.0);
    Some(DEFINITION.on(cast, Part::Op, message).note(lookup.id().at(Part::Op), "they are looked up here"))
}
