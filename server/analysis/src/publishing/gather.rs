//! Running every check on a model.

use rustc_hash::FxHashMap;
use tensorlint_formats::{Severity, TextFault};
use tensorlint_graph::code;
use tensorlint_ops::Fault;

use super::directives::Directives;
use super::syntax;
use crate::diagnostics;
use crate::drafting::{Checked, Draft, Merging};
use crate::engine::{ItemView, ScopeView};
use crate::mending::casts;

/// The most drafts gathered of one thing that is said once a file.
const MOST_REPEATS: usize = 4;

/// What is wrong with the text of a model.
pub(crate) fn text_faults(checked: Checked<'_>, directives: &Directives) -> Vec<TextFault> {
    let mut faults = checked.source.faults();
    // A file with several models has them only once.
    if checked.index == 0 {
        faults.extend_from_slice(&directives.faults);
    }
    faults
}

/// Everything that the checks have to say of a model, before it is merged. No trail is followed yet.
pub(crate) fn drafts<'a>(checked: Checked<'a>, text_faults: &[TextFault]) -> Vec<Draft<'a>> {
    let scopes = checked.inference.scopes();
    let mut drafts = of_items(checked, scopes.iter().flat_map(ScopeView::noted));
    let graph_checks: Vec<_> = diagnostics::ALL.iter().filter_map(|definition| definition.check_graph).collect();
    for scope in scopes.iter().filter(|scope| scope.call().is_none()) {
        for check in &graph_checks {
            check(checked, scope, &mut drafts);
        }
    }
    syntax::drop_consequences(checked, text_faults, &mut drafts);
    drafts
}

/// What the checks have to say of `items`, each by itself.
pub(super) fn of_items<'a>(checked: Checked<'a>, items: impl Iterator<Item = ItemView<'a>>) -> Vec<Draft<'a>> {
    let mut drafts = Vec::new();
    let mut repeats = FxHashMap::default();
    let item_checks: Vec<_> = diagnostics::ALL.iter().filter_map(|definition| definition.check_item).collect();
    for item in items {
        let mut fresh: Vec<_> = item.rule_faults().filter_map(|fault| of_rule_fault(checked, &item, fault)).collect();
        for check in &item_checks {
            check(checked, &item, &mut fresh);
        }
        join_target_draft(&mut fresh);
        for draft in fresh {
            if let Merging::OncePer(key) = draft.merging {
                let count = repeats.entry((draft.code, key)).or_insert(0);
                *count += 1;
                if *count > MOST_REPEATS {
                    continue;
                }
            }
            drafts.push(draft);
        }
        if drafts.len() >= checked.most_drafts() {
            break;
        }
    }
    drafts
}

fn of_rule_fault<'a>(checked: Checked<'a>, item: &ItemView<'a>, fault: &'a Fault) -> Option<Draft<'a>> {
    let mut draft = Draft::of_fault(item, fault)?;
    let Some(definition) = diagnostics::definition_of(fault.code) else { return Some(draft) };
    if let Some(prepare) = definition.prepare_fault {
        prepare(checked, &mut draft, item, fault);
    }
    let add_fixes = if checked.is_onnx() { definition.fix_fault } else { definition.fix_framework_fault };
    let item = item.clone();
    Some(draft.when_shown(move |draft| {
        if let Some(add_fixes) = add_fixes {
            add_fixes(checked, draft, &item, fault);
        }
        casts::explain_rounding(draft);
    }))
}

/// Where ONNX's own behaviour at a node already has a warning, leaves one draft: the target's if it is an error, and
/// else that warning, with what the target does added.
fn join_target_draft(drafts: &mut Vec<Draft<'_>>) {
    let is_of_target = |draft: &Draft<'_>| matches!(draft.code, code::UNSUPPORTED_ON_TARGET | code::DIFFERS_ON_TARGET);
    let is_warning = |draft: &Draft<'_>| draft.merging == Merging::Cause || draft.code == code::TRUNCATING_DIVISION;
    let Some(position) = drafts.iter().position(is_of_target) else { return };
    if drafts[position].severity == Severity::Error {
        drafts.retain(|draft| !is_warning(draft));
    } else if let Some(warning) = drafts[..position].iter().position(is_warning) {
        let of_target = drafts.remove(position);
        drafts[warning].message += &format!("; {}", of_target.message);
    }
}
