//! From a diagnostic's repairs to the text edits that are worth trying.

use tensorlint_formats::TextFix;

use super::functions::Involved;
use super::{Grounds, guards};
use crate::{Analysis, Diagnostic, Repair};

/// The candidates for `diagnostic`, the preferred first. Of each inner list, only the first that works is offered.
pub(super) fn candidates(analysis: &Analysis, diagnostic: &Diagnostic) -> Vec<Vec<TextFix>> {
    // Where the fault shows without the bindings too, they have no part in mending it.
    let twin = analysis.unbound_twin(diagnostic);
    let (basis, diagnostic) = match twin {
        Some(twin) => (analysis.unbound(), twin),
        None => (analysis, diagnostic),
    };
    let speller = Speller {
        grounds: Grounds { analysis: basis, source: diagnostic.source },
        involved: Some(&diagnostic.involved),
        rests_on_bindings: twin.is_none(),
    };
    diagnostic.repairs.iter().map(|repair| speller.spell(repair)).collect()
}

/// The alternatives that a repair stands for which the user asked for by pointing at a node.
pub(super) fn refactorings(analysis: &Analysis, source: usize, repair: &Repair) -> Vec<TextFix> {
    Speller { grounds: Grounds { analysis, source }, involved: None, rests_on_bindings: false }.spell(repair)
}

#[derive(Clone, Copy)]
struct Speller<'a> {
    grounds: Grounds<'a>,
    /// The calls that the repair was worked out for. `None` if it is meant for all.
    involved: Option<&'a Involved>,
    rests_on_bindings: bool,
}

impl Speller<'_> {
    fn spell(self, repair: &Repair) -> Vec<TextFix> {
        match repair {
            Repair::Text(fix) => vec![fix.clone()],
            Repair::FirstOf(repairs) => repairs.iter().flat_map(|repair| self.spell(repair)).collect(),
            Repair::Later(later) => {
                let Some(repair) = later.work_out(self.grounds) else { return Vec::new() };
                Speller { involved: None, rests_on_bindings: false, ..self }.spell(&repair)
            }
            Repair::Graph { title, safe, edits } => {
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
                let source = self.grounds.analysis.document().sources().nth(self.grounds.source);
                let Some(edits) = source.and_then(|source| source.spell(edits)) else { return Vec::new() };
                vec![TextFix { title: title.clone(), safe: *safe && !self.rests_on_bindings, edits }]
            }
        }
    }
}
