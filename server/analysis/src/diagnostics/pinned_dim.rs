//! A dynamic dim works at only one size, or a few. Nodes whose needs of a dim cannot all be met are found here too,
//! and get the code of the rule that would fail.

use rustc_hash::FxHashSet;
use tensorlint_dims::{Comparison, Condition, Dim, Symbol, SymbolKind, Verdict};
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Name, Part, code};
use tensorlint_ops::{Fault, Level};

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::{ItemView, ScopeView, ValueView};
use crate::mending::{layouts, reshape_targets};

pub const CODE: Code = Code::new("pinned-dim");

pub(crate) const DEFINITION: Definition =
    Definition { check_graph: Some(check), ..Definition::new(CODE, Severity::Warning, Group::Shapes, PAGE) };

const PAGE: &str = r"A dynamic dim works at only one size.

This is typical of a model that was traced with one sample: the input says `N`, while a constant still holds the 1. For
a Reshape with a constant target, an unsafe fix frees that element. If one size is all you need, declare the input with
it, or pass `--dim`.

It is also reported when a dim is broadcast with a number, and so works only at that number and at 1, as a length does
that is baked into a constant. So are a Reshape that fixes the product of two leading dims, a mask for `S` tokens that is
added to scores for `P+S`, and sizes that always differ, such as `P` and `P+1`, being broadcast. A size that depends on the
data, such as the count of a NonZero, and that must be one number is an info, since the data may always give that number.

```bad
g (float[N,4,4] X) => (float[?,16] Y) <int64[2] target = {1, 16}> {
  Y = Reshape (X, target)
}
```
```good
g (float[N,4,4] X) => (float[?,16] Y) <int64[2] target = {0, 16}> {
  Y = Reshape (X, target)
}
```
";

/// The most verdicts reported. Each takes a trace of its node.
const MOST_VERDICTS: usize = 100;
/// The most conditions that are searched for those which leave a dim only a few sizes.
const MOST_SEARCHED: usize = 2_000;
/// The most of those that are looked into.
const MOST_NARROWED: usize = 8;

/// A condition on the input sizes, and the node that needs it.
struct Need<'a> {
    condition: &'a Condition,
    item: ItemView<'a>,
    /// What the node would raise were the condition false.
    fault: Fault,
}

impl<'a> Need<'a> {
    /// The need behind the model's condition at `index`.
    fn at(checked: Checked<'a>, index: usize) -> Option<Need<'a>> {
        let (condition, id) = checked.inference.conditions().get(index)?;
        let (item, fault) = checked.inference.main().item(*id)?.requirement(condition)?;
        let fault = fault.unwrap_or_else(|| {
            let (left, right) = condition.sides();
            let relation = if matches!(condition, Condition::AtMost(..)) { "be at most" } else { "match" };
            let label = item.node().map(|node| node.label()).unwrap_or_default().quoted();
            Fault::new(Level::Fails, code::SHAPE_MISMATCH, format!("{label} needs {left} to {relation} {right}"))
        });
        Some(Need { condition, item, fault })
    }

    fn draft(&self) -> Option<Draft<'a>> {
        Draft::of_fault(&self.item, &self.fault)
    }
}

fn check<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if !scope.is_main() {
        return;
    }
    let verdicts = &checked.inference.solved().verdicts;
    // An earlier need that a later one conflicts with is told as part of that conflict.
    let mut told = FxHashSet::default();
    for (index, verdict) in verdicts.iter().take(MOST_VERDICTS) {
        if let Verdict::Conflicts(earlier) = verdict
            && earlier.iter().all(|index| !told.contains(index))
        {
            told.extend(earlier.iter().copied());
            drafts.extend(conflict(checked, *index, earlier));
        }
    }
    for (index, verdict) in verdicts.iter().take(MOST_VERDICTS).filter(|(index, _)| !told.contains(index)) {
        if let Verdict::Pins(symbol, size) = verdict {
            drafts.extend(pin(checked, *index, symbol, *size));
        }
    }
    // After a pin or an error, what else is asked of a dim most likely follows from that.
    if verdicts.is_empty() && drafts.iter().all(|draft| draft.severity != Severity::Error) {
        let searched = 0..checked.inference.conditions().len().min(MOST_SEARCHED);
        // One slip narrows a dim at every node after it, so only the first warning is shown.
        let found = searched.filter_map(|index| narrowed(checked, index)).take(MOST_NARROWED);
        drafts.extend(found.min_by_key(|draft| draft.severity));
    }
}

/// The draft for a condition that leaves dynamic dims more than one size, but only a few.
fn narrowed(checked: Checked<'_>, index: usize) -> Option<Draft<'_>> {
    let (severity, headline) = narrowing(checked, index)?;
    let need = Need::at(checked, index)?;
    let mut draft = need.draft()?.merging(Merging::Never).severity(severity);
    draft.code = CODE;
    draft.message = format!("{headline}: {}", draft.message);
    Some(draft.when_shown(move |draft| {
        draft.fixes.extend(reshape_targets::free_leading_axes(&need.item));
        if draft.severity <= Severity::Warning {
            layouts::offer(draft, &need.item);
        }
    }))
}

/// How grave the condition at `index` is and what it comes to, if it leaves only a few sizes.
fn narrowing(checked: Checked<'_>, index: usize) -> Option<(Severity, String)> {
    let (condition, _) = checked.inference.conditions().get(index)?;
    let (left, right) = condition.sides();
    let (left, right) = if left.as_i64().is_some() { (right, left) } else { (left, right) };
    let item = || Some(Need::at(checked, index)?.item);
    match (condition, right.as_i64()) {
        (Condition::Broadcasts(..), Some(size)) if left.name().is_some() => {
            Some((Severity::Warning, format!("{} is dynamic, but only 1 and {size} work", describe(left.as_symbol()?))))
        }
        (Condition::BroadcastsTo(..), Some(size)) if left.name().is_some() && condition.sides().0 == left => {
            Some((Severity::Warning, format!("{} is dynamic, but only 1 and {size} work", describe(left.as_symbol()?))))
        }
        (Condition::Broadcasts(..) | Condition::BroadcastsTo(..), None) if condition.surplus().is_some() => {
            let (shorter, surplus) = condition.surplus()?;
            named_symbols(condition)?;
            Some((Severity::Warning, format!("the model works only if {surplus} is 0 or {shorter} is 1")))
        }
        (Condition::Broadcasts(..), None) if left.name().is_some() && right.name().is_some() => {
            let mut shapes = checked.model().graph.inputs.iter().take(MOST_VERDICTS).filter_map(|it| it.ty.shape());
            if !shapes.any(|shape| shape.contains(left) && shape.contains(right)) || !follows_transpose(&item()?) {
                return None;
            }
            let names = named_symbols(condition)?.join(" and ");
            Some((Severity::Warning, format!("{names} are dynamic, but must be equal or 1")))
        }
        (Condition::Broadcasts(..), None) if left.compare(right) == Comparison::Different => {
            named_symbols(condition)?;
            Some((Severity::Warning, format!("{left} and {right} always differ, so one of them must be 1")))
        }
        (Condition::Equal(..), Some(size)) if left.as_symbol().is_some_and(|it| it.kind() == SymbolKind::Data) => {
            Some((Severity::Info, format!("{left} depends on the data, but only {size} works")))
        }
        (Condition::Equal(..), Some(_)) => {
            let [first, second] = &named_symbols(condition)?[..] else { return None };
            if reshape_targets::leading_axes(&item()?) != Some(2) {
                return None;
            }
            Some((Severity::Warning, format!("{first} and {second} are dynamic, but their product is fixed")))
        }
        _ => None,
    }
}

/// The symbols of `condition` for a message, if the user has named them all.
fn named_symbols(condition: &Condition) -> Option<Vec<String>> {
    condition.symbols().iter().map(|symbol| (symbol.kind() == SymbolKind::Named).then(|| describe(symbol))).collect()
}

/// Whether `item` is a MatMul of something just transposed, where batch axes that differ are a sign of a wrong perm.
fn follows_transpose(item: &ItemView<'_>) -> bool {
    let is_transposed = |value: &ValueView<'_>| {
        let upstream = std::iter::successors(value.definer(), |item| item.input(0)?.definer());
        upstream.take(3).any(|item| item.acts_as("Transpose"))
    };
    item.acts_as("MatMul") && item.reads().iter().any(is_transposed)
}

fn describe(symbol: &Symbol) -> String {
    let name = Name::new(symbol.name()).quoted();
    match symbol.axis() {
        Some(axis) => format!("axis {axis} of {name}"),
        None => name,
    }
}

/// The draft for the condition at `index`, which cannot hold together with those at `earlier`.
fn conflict<'a>(checked: Checked<'a>, index: usize, earlier: &[usize]) -> Option<Draft<'a>> {
    let need = Need::at(checked, index)?;
    let mut draft = need.draft()?;
    let symbols: Vec<_> = need.condition.symbols().iter().filter(|it| it.is_printable()).map(describe).collect();
    let symbols = if symbols.is_empty() { "the inputs".into() } else { symbols.join(" and ") };
    let pinned = checked.inference.solved().verdicts.iter().find_map(|(index, verdict)| match verdict {
        Verdict::Pins(symbol, size) if earlier.contains(index) => Some((symbol, size)),
        _ => None,
    });
    draft.message += &match pinned {
        Some((symbol, size)) => format!("; an earlier node works only when {} is {size}", describe(symbol)),
        None if earlier.is_empty() => format!("; no size of {symbols} makes that work"),
        None => format!("; no size of {symbols} suits both this and the nodes before it"),
    };
    for other in earlier.iter().rev().take(3).filter_map(|&index| Need::at(checked, index)) {
        if other.item.key() != need.item.key() {
            draft = draft.note(other.item.id().at(Part::Op), format!("at other sizes, {}", other.fault.message));
        }
        draft.leads.extend(other.draft()?.leads);
    }
    Some(draft.when_shown(move |draft| layouts::offer(draft, &need.item)))
}

/// The draft for the condition at `index`, which holds only if `symbol` is `size`.
fn pin<'a>(checked: Checked<'a>, index: usize, symbol: &'a Symbol, size: i64) -> Option<Draft<'a>> {
    let need = Need::at(checked, index)?;
    let mut draft = need.draft()?;
    let is_emptied = |dim: &Dim| {
        dim.as_i64().is_none() && dim.substitute(&|other| (other == symbol).then(|| size.into())).as_i64() == Some(0)
    };
    let (left, right) = need.condition.sides();
    if size == 0 && is_emptied(left) && is_emptied(right) {
        draft.message += &format!("; it fails unless {} is 0 and the tensors are empty", describe(symbol));
        return Some(draft);
    }
    draft.code = CODE;
    draft.message = format!("{} is dynamic, but only {size} works: {}", describe(symbol), draft.message);
    Some(draft.severity(DEFINITION.severity).merging(Merging::Failure).when_shown(move |draft| {
        // A -1 beside the traced size takes up the slack, and the failure comes later.
        let upstream = draft.steps().filter(|step| step.is_change()).map(|step| &step.item);
        let freed = [&need.item].into_iter().chain(upstream).find_map(|it| reshape_targets::free_dim(it, symbol, size));
        draft.fixes.extend(freed);
        layouts::offer(draft, &need.item);
    }))
}
