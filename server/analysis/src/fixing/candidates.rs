//! From a diagnostic's fixes to the text edits that are worth trying.

use tensorlint_formats::TextFix;

use super::grounds::ModelGrounds;
use super::guards;
use crate::analysis::Analysis;
use crate::editing::Later;
use crate::editing::{Fix, InvolvedCalls};
use crate::publishing::Diagnostic;

/// The candidates for `diagnostic`, the preferred first. Of each inner list, only the first that works is offered.
pub(super) fn candidates(analysis: &Analysis, diagnostic: &Diagnostic) -> Vec<Vec<TextFix>> {
    // Where the fault shows without the bindings too, they have no part in mending it.
    let twin = analysis.unbound_twin(diagnostic);
    let (basis, diagnostic) = match twin {
        Some(twin) => (analysis.unbound(), twin),
        None => (analysis, diagnostic),
    };
    let speller = Speller {
        grounds: ModelGrounds { analysis: basis, source: diagnostic.source },
        involved: Some(&diagnostic.involved),
        rests_on_bindings: twin.is_none(),
    };
    diagnostic.fixes.iter().map(|fix| speller.spell(fix)).collect()
}

/// The alternatives that a fix stands for which the user asked for by pointing at a node.
pub(super) fn refactorings(analysis: &Analysis, source: usize, fix: &Fix) -> Vec<TextFix> {
    Speller { grounds: ModelGrounds { analysis, source }, involved: None, rests_on_bindings: false }.spell(fix)
}

#[derive(Clone, Copy)]
struct Speller<'a> {
    grounds: ModelGrounds<'a>,
    /// The calls that the fix was worked out for. `None` if it is meant for all.
    involved: Option<&'a InvolvedCalls>,
    rests_on_bindings: bool,
}

impl Speller<'_> {
    fn spell(self, fix: &Fix) -> Vec<TextFix> {
        match fix {
            Fix::Text(fix) => vec![fix.clone()],
            Fix::FirstOf(fixes) => fixes.iter().flat_map(|fix| self.spell(fix)).collect(),
            Fix::Later(Later(work_out)) => {
                let Some(fix) = work_out(&self.grounds) else { return Vec::new() };
                Speller { involved: None, rests_on_bindings: false, ..self }.spell(&fix)
            }
            Fix::Graph { title, safe, edits } => {
                if guards::override_a_reference(self.grounds, edits) || guards::touch_a_hidden_name(self.grounds, edits)
                {
                    return Vec::new();
                }
                if let Some(involved) = self.involved
                    && (guards::reach_other_callers(self.grounds, edits, involved)
                        || guards::freeze_an_operand(self.grounds, edits))
                {
                    return Vec::new();
                }
                let source = self.grounds.analysis.document().source(self.grounds.source);
                let Some(edits) = source.and_then(|source| source.spell(edits)) else { return Vec::new() };
                vec![TextFix { title: title.clone(), safe: *safe && !self.rests_on_bindings, edits }]
            }
        }
    }
}
