//! Saying why nodes are kept in float32, with their numbers.

use rustc_hash::FxHashSet;
use tensorlint_formats::Severity;
use tensorlint_graph::{ItemId, Part, brief};

use super::keeping::Keeping;
use crate::diagnostics::needs_float32::DEFINITION;
use crate::drafting::Draft;
use crate::engine::ItemView;
use crate::running::magnitudes::Magnitude;

/// Below this share, elements that vanish are ordinary rounding.
const NOTABLE_SHARE: f64 = 0.05;
/// Rounding adds up over many nodes, and a list of them all would say no more.
const MOST_ROUNDINGS: usize = 8;

/// One draft for each node at which trouble starts. `searched` are kept because the error asks for it.
pub(super) fn drafts<'a>(keeping: &Keeping<'a>, searched: &FxHashSet<ItemId>, severity: Severity) -> Vec<Draft<'a>> {
    let draft =
        |item: &ItemView<'a>, message: String, severity| DEFINITION.on(item, Part::Op, message).severity(severity);
    let mut drafts = Vec::new();
    for item in &keeping.movable {
        if keeping.large.contains(&item.id()) {
            drafts.extend(overflow(keeping, item).map(|message| draft(item, message, severity)));
            drafts.extend(near_overflow(keeping, item).map(|message| draft(item, message, Severity::Info)));
        }
    }
    let searched_items = || keeping.movable.iter().filter(|item| searched.contains(&item.id()));
    let underflows: Vec<_> =
        searched_items().filter_map(|it| Some(draft(it, underflow(keeping, it)?, severity))).collect();
    let is_first_of = |group: &FxHashSet<ItemId>, item: &ItemView<'_>| {
        group.contains(&item.id())
            && !item.reads().iter().filter_map(|it| it.definer()).any(|it| group.contains(&it.id()))
    };
    if underflows.is_empty() {
        for item in searched_items().filter(|item| is_first_of(searched, item)).take(MOST_ROUNDINGS) {
            let message = format!(
                "{} rounds too coarsely for this {}, and moves the outputs too far",
                keeping.to,
                item.op_name()
            );
            drafts.push(draft(item, message, severity));
        }
    }
    drafts.extend(underflows);
    let is_explained = drafts.iter().any(|draft| draft.severity == severity);
    for item in keeping.movable.iter().filter(|item| is_first_of(&keeping.counting, item)) {
        let last = keeping.to.last_exact_integer().unwrap_or_default();
        let message =
            format!("this computes with sizes or positions, which {} tells apart only up to {last}", keeping.to);
        drafts.push(draft(item, message, if is_explained { Severity::Info } else { severity }));
    }
    drafts
}

fn limit(keeping: &Keeping<'_>) -> String {
    format!("{} ends at {}", keeping.to, brief(keeping.to.largest().unwrap_or_default()))
}

/// The first number at `item` that `is_large`, unless a node before it gives one too.
fn first_large(keeping: &Keeping<'_>, item: &ItemView<'_>, is_large: impl Fn(Magnitude) -> bool) -> Option<String> {
    for (operand, magnitude) in keeping.magnitudes.operands(item.id()).iter().enumerate().filter(|it| is_large(*it.1)) {
        let value = item.input(operand)?;
        if value.definer().is_some_and(|definer| keeping.large.contains(&definer.id()) && !definer.is("Constant")) {
            return None;
        } else if !keeping.magnitudes.results(item.id()).iter().copied().any(&is_large) {
            return Some(format!("{} reads {} in {}", item.op_name(), brief(magnitude.furthest()), value.quoted()));
        }
    }
    let (result, magnitude) = keeping.magnitudes.results(item.id()).iter().enumerate().find(|it| is_large(*it.1))?;
    Some(format!("{} gives {} in {}", item.op_name(), brief(magnitude.furthest()), item.output(result)?.quoted()))
}

fn overflow(keeping: &Keeping<'_>, item: &ItemView<'_>) -> Option<String> {
    let found = first_large(keeping, item, |magnitude| magnitude.overflows(keeping.to))?;
    Some(format!("{found}, but {}", limit(keeping)))
}

fn near_overflow(keeping: &Keeping<'_>, item: &ItemView<'_>) -> Option<String> {
    let found = first_large(keeping, item, |magnitude| magnitude.is_large(keeping.to))?;
    overflow(keeping, item).is_none().then(|| format!("{found}, which leaves little room: {}", limit(keeping)))
}

fn underflow(keeping: &Keeping<'_>, item: &ItemView<'_>) -> Option<String> {
    let floor = format!("{}, the least that {} holds", brief(keeping.to.decode(1)), keeping.to);
    let operands = keeping.magnitudes.operands(item.id());
    for (operand, magnitude) in operands.iter().enumerate().filter(|(_, magnitude)| magnitude.vanishing == 1.0) {
        if let Some(constant) = item.input(operand).filter(|value| value.constant().is_some()) {
            return Some(format!(
                "{} reads {} in {}, below {floor}",
                item.op_name(),
                brief(magnitude.tiniest),
                constant.quoted()
            ));
        }
    }
    let read = operands.iter().map(|magnitude| magnitude.vanishing).fold(0.0, f64::max);
    let result = *keeping.magnitudes.results(item.id()).first()?;
    let (name, share) = (item.output(0)?.quoted(), brief((1000.0 * result.vanishing).round() / 10.0));
    (result.vanishing >= NOTABLE_SHARE && result.vanishing > 2.0 * read).then(|| {
        format!(
            "{} gives numbers down to {} in {name}, and {share}% are below {floor}",
            item.op_name(),
            brief(result.tiniest)
        )
    })
}
