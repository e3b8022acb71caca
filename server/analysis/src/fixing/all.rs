//! Applying every fix.
//!
//! A round takes the preferred fix of each diagnostic and tries them all at once, halving the batch where that fails.

use std::collections::BTreeMap;
use std::ops::Range;

use tensorlint_formats::{TextEdit, TextFix};
use tensorlint_graph::code;

use super::candidates::candidates;
use super::trial::{attempt, hold_at_other_sizes, narrowed};
use crate::analysis::Analysis;
use crate::publishing::{Diagnostic, Floods};

/// The most rounds that leave neither fewer drafts nor less text than any before. This is why fixing always ends.
const MOST_IDLE_ROUNDS: usize = 100;
/// How many trials may fail in a round that has already mended something, before it starts afresh from that.
const PATIENCE: usize = 16;

/// A round that mends so many things at the usual caps has met a flood.
const BUSY_ROUND: usize = 50;
/// The caps are then so many times the usual ones.
const FLOOD_SCALE: usize = 1 << 14;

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
    let mut is_flood = false;
    while idle < MOST_IDLE_ROUNDS {
        let mut diagnostics = fixed.diagnostics_with(Floods::Apart);
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        let allowed = |diagnostic: &Diagnostic| {
            let (basis, diagnostic) = narrowed(&fixed, diagnostic);
            let mut fixes = candidates(basis, &diagnostic).concat();
            fixes.retain(|fix| fix.safe || allow_unsafe);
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
        // A round costs as much as the file is long. So once a flood is being mended, the next takes on all of it.
        let mended = || round.accepted.len().max(node_count(&fixed).saturating_sub(node_count(&result)));
        if !is_flood && mended() >= BUSY_ROUND {
            is_flood = true;
            fewest = usize::MAX;
            fixed = result.with_flood_scale(FLOOD_SCALE);
        } else {
            fixed = result;
        }
        let (drafts, length) = (fixed.tally().total(), fixed.document().text().len_bytes());
        idle += usize::from(drafts >= fewest && length >= shortest);
        (fewest, shortest) = (fewest.min(drafts), shortest.min(length));
    }
    // A file that is not named as ONNX, and does not read as ONNX even now, is something else that quotes a model.
    if !titles.is_empty() && !fixed.document().context().is_named_onnx() && has_syntax_errors(&fixed) {
        return (analysis.clone(), Vec::new());
    }
    (fixed.with_flood_scale(1), titles)
}

fn node_count(analysis: &Analysis) -> usize {
    let mut count = 0;
    for (source, _) in analysis.models() {
        source.model().walk(&mut |graph| count += graph.nodes.len());
    }
    count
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
        attempt(self.base, &fix.edits, &[diagnostic]).is_some() && hold_at_other_sizes(self.base, &[(diagnostic, fix)])
    }

    /// Accepts those of `batch` that touch no other fix, if together they work.
    fn add(&mut self, batch: &[(&'a Diagnostic, &'a TextFix)]) -> bool {
        // By where each starts, and then in the order in which they came.
        let mut taken: BTreeMap<(usize, usize), &TextEdit> = BTreeMap::new();
        let mut chosen = Vec::new();
        for &(diagnostic, fix) in self.accepted.iter().chain(batch) {
            let is_clear = |edit: &TextEdit| {
                let Range { start, end } = edit.range;
                taken.range(..(start, 0)).next_back().is_none_or(|(_, before)| before.range.end <= start)
                    && taken.range((start, 0)..).next().is_none_or(|(_, after)| after.range.start >= end.max(start + 1))
            };
            if fix.edits.iter().all(is_clear) {
                for edit in &fix.edits {
                    taken.insert((edit.range.start, taken.len()), edit);
                }
                chosen.push((diagnostic, fix));
            }
        }
        let edits: Vec<TextEdit> = taken.into_values().cloned().collect();
        let mended: Vec<_> = chosen.iter().map(|(diagnostic, _)| *diagnostic).collect();
        let result = if chosen.len() > self.accepted.len() { attempt(self.base, &edits, &mended) } else { None };
        let result = result.filter(|_| hold_at_other_sizes(self.base, &chosen[self.accepted.len()..]));
        if result.is_none() {
            self.failures += 1;
            return false;
        }
        (self.accepted, self.result) = (chosen, result);
        true
    }
}
