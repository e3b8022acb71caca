//! An integer quotient whose fraction is wanted, in any framework.
//!
//! Exporters divide sizes and indices as integers all the time, so it takes evidence. Where the quotient is declared or
//! used as a float there is an error already, which `mending::division` explains.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Dialect, Fact, Part, Tensor, Value, code};
use tensorlint_ops::{Outcome, Site, Target, Trait};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::{ItemView, ValueView};
use crate::mending::quotient_uses::{
    float_cast, gives_scales, has_remainder, is_counted, is_rounded, is_size, is_wanted_whole, maker,
};
use crate::mending::{division, relax_floats};

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches),
    check_item: Some(check),
    ..Definition::new(code::TRUNCATING_DIVISION, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"An integer division drops a fraction that is wanted.

Div on integers gives 1, 2, 2 for 3, 4, 5 over 2, where Python's `/` gives 1.5, 2, 2.5. It is reported when the quotient
is then cast to a float, at once or after more arithmetic, and when 1 is divided by an integer. The unsafe fix casts the operands, removes the Cast that
this makes needless, and corrects the declarations. Division of sizes and indices is left alone; in an editor, every
integer Div offers the same change as a refactoring.

In TVM Relax script every `R.divide` of integer data is reported, since it is what TVM makes of PyTorch's `/`, which gives
floats. The unsafe fix there adds `R.astype`.

```bad
g (int64[N] X) => (float[N] Y) <int64 two = {2}> {
  half = Div (X, two)
  Y = Cast <to = 1> (half)
}
```
```good
g (int64[N] X) => (float[N] Y) <float two = {2}> {
  X_float = Cast <to = 1> (X)
  Y = Div (X_float, two)
}
```
";

/// Why the fraction is taken to be wanted.
enum Evidence<'a> {
    /// 1 is divided. A Cast to a float may follow.
    Reciprocal(Option<ItemView<'a>>),
    /// The quotient is cast to a float here.
    Cast(ItemView<'a>),
    /// The op is what its framework makes of PyTorch's `/`.
    TrueDivision,
}

fn is_whole(fact: &Fact) -> bool {
    fact.dtype().is_some_and(|dtype| dtype.is_integer() || dtype == DType::Bool)
}

fn is_one(fact: &Fact) -> bool {
    fact.constant().and_then(Tensor::ints).is_some_and(|ints| ints.iter().all(|&x| x == 1))
}

fn watches(site: &Site<'_>, outcome: &Outcome, _: &[Target]) -> bool {
    outcome.acts_as(site.node, "Div")
        && outcome.outputs.first().is_some_and(|it| is_whole(it) && it.constant().is_none())
}

fn check<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if item.acts_as("Div") && !item.means_its_loss() && item.rule_faults().next().is_none() && !item.never_runs() {
        drafts.extend(draft(checked, item));
    }
}

fn draft<'a>(checked: Checked<'a>, item: &ItemView<'a>) -> Option<Draft<'a>> {
    let (dividend, divisor, quotient) = (division::operand(item, 0)?, division::operand(item, 1)?, item.output(0)?);
    let is_exact = quotient.constant().is_some() && item.witness(code::TRUNCATING_DIVISION).is_none();
    if !is_whole(quotient.fact()) || is_exact || (is_one(divisor.fact()) && quotient.dtype() != Some(DType::Bool)) {
        return None;
    }
    let evidence = evidence(item, &dividend, &divisor, &quotient)?;
    let (op, x, y, q) = (item.op_name(), dividend.quoted(), divisor.quoted(), quotient.quoted());
    let dtype = quotient.dtype_name()?;
    let lost = division::what_is_lost(item);
    let (message, cast) = match evidence {
        Evidence::Reciprocal(cast) => {
            (format!("{op} takes the reciprocal of {y} in {dtype}, so {q} is 0 wherever {y} is beyond ±1"), cast)
        }
        Evidence::Cast(cast) => {
            let before = format!("the {} to {}", cast.op_name(), cast.output(0)?.dtype_name()?);
            (format!("{op} divides {x} by {y} in {dtype}, so the fraction is lost before {before}: {lost}"), Some(cast))
        }
        Evidence::TrueDivision => {
            let contrast = "while PyTorch's `/` gives floats";
            (format!("{op} divides {x} by {y} in {dtype} and drops the fraction, {contrast}: {lost}"), None)
        }
    };
    let mut draft = DEFINITION.on(item, Part::Op, message);
    if let Some(cast) = cast {
        draft = draft.note(cast.id().at(Part::Op), format!("{q} becomes a float here, too late to keep its fraction"));
        // The fix stops at the edge of the graph, where it would only truncate again.
        if !cast.scope().is_same_graph(item.scope()) {
            return Some(draft);
        }
    }
    let item = item.clone();
    Some(draft.when_shown(move |draft| match item.dialect() {
        Dialect::Relax => draft.fixes.extend(relax_floats::fix(checked, &item)),
        _ => draft.fixes.extend(division::cast_operands(&item, None)),
    }))
}

fn evidence<'a>(
    item: &ItemView<'a>,
    dividend: &ValueView<'a>,
    divisor: &ValueView<'a>,
    quotient: &ValueView<'a>,
) -> Option<Evidence<'a>> {
    if item.has(Trait::StandsForTrueDivision) {
        // Sizes are divided in graphs that came from ONNX, whose Div means to truncate.
        return if is_size(dividend) || is_wanted_whole(quotient) { None } else { Some(Evidence::TrueDivision) };
    }
    let is_truncated = item.witness(code::TRUNCATING_DIVISION).is_some();
    let divides_one = is_one(dividend.fact()) && !is_counted(dividend);
    let is_of_sizes = quotient.fact().value != Value::Unknown && !divides_one && !is_truncated;
    if !item.faults().is_empty() || is_of_sizes || has_remainder(dividend, divisor) || is_rounded(dividend, divisor) {
        return None;
    }
    let cast = float_cast(item);
    // Exporters leave `1 // 2` of two settings behind, as for the padding of a kernel of 1.
    let is_setting = divisor.constant().is_some_and(|tensor| tensor.len() == 1);
    let is_reciprocal = divides_one && (!is_setting || cast.is_some());
    let is_scale = is_truncated && cast.as_ref().is_some_and(gives_scales);
    // A position over a width is a row number, while a sum over a count is a mean.
    let is_sum = maker(dividend).is_some_and(|maker| maker.acts_as("ReduceSum"));
    let is_position = is_counted(divisor) && !is_sum && !(is_reciprocal && cast.is_some());
    if !is_scale && (is_position || is_counted(dividend)) {
        return None;
    }
    if is_reciprocal { Some(Evidence::Reciprocal(cast)) } else { cast.map(Evidence::Cast) }
}
