//! Applying every fix.
//!
//! A round takes the preferred fix of each diagnostic and tries them all at once, halving the batch where that fails.

use tensorlint_formats::{TextEdit, TextFix};
use tensorlint_graph::code;

use super::candidates::candidates;
use super::trial::{attempt, holds_at_other_sizes};
use crate::analysis::Analysis;
use crate::publishing::{Diagnostic, Floods};

/// The most rounds that leave neither fewer drafts nor less text than any before. This is why fixing always ends.
const MOST_IDLE_ROUNDS: usize = 100;
/// How many trials may fail in a round that has already mended something, before it starts afresh from that.
const PATIENCE: usize = 16;

/// A diagnostic and its candidates, the preferred one first.
type Work<'a> = (&'a Diagnostic, Vec<TextFix>);

struct Round<'a> {
    base: &'a Analysis,
    accepted: Vec<(&'a Diagnostic, &'a TextFix)>,
    result: Option<Analysis>,
    failures: usize,
}

impl Analysis {
    /// Applies fixes until none is left: the safe ones, or all. Gives the result, and the title of each fix applied.
    pub fn fix_all(&self, allow_unsafe: bool) -> (Analysis, Vec<String>) {
        fix_all(self, allow_unsafe)
    }
}

fn fix_all(analysis: &Analysis, allow_unsafe: bool) -> (Analysis, Vec<String>) {
    let (mut fixed, mut titles) = (analysis.clone(), Vec::new());
    let (mut fewest, mut shortest, mut idle) = (usize::MAX, usize::MAX, 0);
    while idle < MOST_IDLE_ROUNDS {
        let mut diagnostics = fixed.diagnostics_with(Floods::Apart);
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        let allowed = |diagnostic: &Diagnostic| {
            let mut fixes = candidates(&fixed, diagnostic).concat();
            fixes.retain(|fix| (fix.safe || allow_unsafe) && holds_at_other_sizes(&fixed, diagnostic, fix));
            fixes
        };
        let mut work: Vec<Work<'_>> = diagnostics.iter().map(|diagnostic| (diagnostic, allowed(diagnostic))).collect();
        work.retain(|(_, fixes)| !fixes.is_empty());
        let mut round = Round { base: &fixed, accepted: Vec::new(), result: None, failures: 0 };
        // What is unused can change with any other fix, so it goes once nothing else is left.
        let (faults, unused) = work.split_at(work.partition_point(|(diagnostic, _)| !diagnostic.is_unnecessary));
        round.take(faults);
        if round.result.is_none() {
            round.take(unused);
        }
        titles.extend(round.accepted.iter().map(|(_, fix)| fix.title.clone()));
        let Some(result) = round.result else { break };
        fixed = result;
        let (drafts, length) = (fixed.tally().total(), fixed.document().text().len_bytes());
        idle += usize::from(drafts >= fewest && length >= shortest);
        (fewest, shortest) = (fewest.min(drafts), shortest.min(length));
    }
    // A file that is not named as ONNX, and does not read as ONNX even now, is something else that quotes a model.
    if !titles.is_empty() && !fixed.document().context().is_named_onnx() && has_syntax_errors(&fixed) {
        return (analysis.clone(), Vec::new());
    }
    (fixed, titles)
}

/// Whether a model that is the whole file has one. A model within a source file is a matter for its own fixes.
fn has_syntax_errors(analysis: &Analysis) -> bool {
    let whole = 0..analysis.document().text().len_bytes();
    let mut sources = analysis.document().sources().filter(|source| source.extent() == whole);
    sources.any(|source| source.faults().iter().any(|fault| fault.code == code::SYNTAX_ERROR))
}

impl<'a> Round<'a> {
    fn take(&mut self, work: &'a [Work<'a>]) {
        if work.is_empty() || (self.failures >= PATIENCE && self.result.is_some()) {
            return;
        }
        if let [(diagnostic, fixes)] = work {
            // A fix that is only in the way of an accepted one waits for the next round, rather than yield to a worse.
            for fix in fixes {
                if self.add(&[(diagnostic, fix)]) || (self.result.is_some() && self.works_alone(diagnostic, fix)) {
                    break;
                }
            }
        } else if !self.add(&work.iter().filter_map(|(it, fixes)| Some((*it, fixes.first()?))).collect::<Vec<_>>()) {
            let (first, second) = work.split_at(work.len() / 2);
            self.take(first);
            self.take(second);
        }
    }

    fn works_alone(&self, diagnostic: &Diagnostic, fix: &TextFix) -> bool {
        attempt(self.base, &fix.edits, &[diagnostic]).is_some()
    }

    /// Accepts those of `batch` that touch no other fix, if together they work.
    fn add(&mut self, batch: &[(&'a Diagnostic, &'a TextFix)]) -> bool {
        let mut edits: Vec<TextEdit> = Vec::new();
        let mut chosen = Vec::new();
        for &(diagnostic, fix) in self.accepted.iter().chain(batch) {
            let is_clear = |edit: &TextEdit| {
                let next = edits.partition_point(|other| other.range.start < edit.range.start);
                let before = next.checked_sub(1).and_then(|index| edits.get(index));
                before.is_none_or(|other| other.range.end <= edit.range.start)
                    && edits.get(next).is_none_or(|other| other.range.start >= edit.range.end.max(edit.range.start + 1))
            };
            if fix.edits.iter().all(is_clear) {
                edits.extend(fix.edits.iter().cloned());
                edits.sort_by_key(|edit| edit.range.start);
                chosen.push((diagnostic, fix));
            }
        }
        let mended: Vec<_> = chosen.iter().map(|(diagnostic, _)| *diagnostic).collect();
        let result = if chosen.len() > self.accepted.len() { attempt(self.base, &edits, &mended) } else { None };
        if result.is_none() {
            self.failures += 1;
            return false;
        }
        (self.accepted, self.result) = (chosen, result);
        true
    }
}
