//! Trying repairs on the suspects. One that works is the quick-fix, and settles which suspect is at fault.

use tensorlint_graph::{ItemId, Model};

use super::Stop;
use super::locate::{Location, counterpart};
use super::partners::Side;
use super::repairs::Suspect;
use super::search::{BUDGET, Search, Witness};
use super::trace::Trace;
use crate::analysis::Analysis;
use crate::editing::Fix;

/// How many nodes are tried.
const MOST_NODES: usize = 10;
/// How many of the reference's unexplained values may suggest a repair, beside a suspect's own counterpart.
const MOST_MODELS: usize = 8;
/// This many repairs are tried whatever they cost.
const LEAST_TRIED: usize = 40;

pub(super) struct Mended {
    /// In the candidate's trace.
    pub entry: usize,
    pub fix: Fix,
    /// It goes on from "it ".
    pub cause: Option<String>,
    /// In the reference's trace: the value that the node gives once it is mended.
    pub counterpart: Option<usize>,
}

pub(super) struct Mender<'a> {
    /// The candidate's.
    pub analysis: &'a Analysis,
    pub search: &'a Search<'a>,
    pub witness: &'a Witness,
    pub reference: &'a Side,
    pub candidate: &'a Side,
    pub location: &'a Location,
}

impl Mender<'_> {
    pub fn mend(&self) -> Result<Option<Mended>, Stop> {
        let suspects = self.suspects();
        let (runner, model) = (&self.search.judge.runner, self.search.candidate);
        let mut repairs: Vec<_> =
            suspects.iter().flat_map(|(entry, it)| it.repairs().into_iter().map(|repair| (*entry, repair))).collect();
        repairs.sort_by_key(|(_, repair)| !repair.is_suggested);
        let limit = runner.work.get().saturating_add(BUDGET);
        for (count, (entry, repair)) in repairs.into_iter().enumerate() {
            if count >= LEAST_TRIED && runner.work.get() > limit {
                break;
            }
            let Some(repaired) = model.apply(&repair.edits) else { continue };
            if self.agrees(&repaired)? {
                return Ok(Some(Mended {
                    entry,
                    fix: Fix::new_unsafe(repair.title, repair.edits),
                    cause: Some(repair.cause),
                    counterpart: self.counterpart_in(&repaired, entry)?,
                }));
            }
        }
        self.borrow_a_fix(&suspects)
    }

    /// `check` may have a warning on a suspect, with a fix in the file's own syntax.
    fn borrow_a_fix(&self, suspects: &[(usize, Suspect<'_>)]) -> Result<Option<Mended>, Stop> {
        for diagnostic in self.analysis.diagnostics().iter().filter(|it| it.source == 0 && it.may_have_fixes()) {
            let is_about = |suspect: &Suspect<'_>| suspect.item.node().map(|node| node.label()) == diagnostic.node;
            let Some((entry, _)) = suspects.iter().find(|(_, suspect)| is_about(suspect)) else { continue };
            for mut fix in self.analysis.fixes(diagnostic) {
                let edited = self.analysis.edited(&fix.edits);
                if edited.models().next().is_some() && self.agrees(edited.inference(0).model())? {
                    fix.safe = false;
                    let counterpart = self.counterpart_in(edited.inference(0).model(), *entry)?;
                    return Ok(Some(Mended { entry: *entry, fix: Fix::Text(fix), cause: None, counterpart }));
                }
            }
        }
        Ok(None)
    }

    /// On the witness first, and then on the essential inputs of a whole search.
    fn agrees(&self, repaired: &Model) -> Result<bool, Stop> {
        let (earlier, Witness { attempt, difference }) = (self.search, self.witness);
        if !earlier.judge.is_mended(repaired, &attempt.feed, difference)? {
            return Ok(false);
        }
        let mut search = Search::new(earlier.judge, earlier.space, earlier.given, earlier.overrides);
        search.candidate = repaired;
        if search.make(attempt.clone())?.is_some() || search.witness.is_some() {
            return Ok(false);
        }
        search.run(0)?;
        Ok(search.witness.is_none())
    }

    /// The first of the reference's unexplained values that the candidate's `entry` equals in `repaired`.
    fn counterpart_in(&self, repaired: &Model, entry: usize) -> Result<Option<usize>, Stop> {
        let (judge, entry) = (self.search.judge, self.candidate.entry(entry));
        let trace = Trace::record(&judge.runner, repaired, &self.witness.attempt.feed.candidate, 0)?;
        let Some(found) = trace.by_name.get(&(entry.scope, entry.name)).and_then(|&it| trace.entries[it].tensor())
        else {
            return Ok(None);
        };
        let is_equal = |&position: &usize| {
            let wanted = self.reference.entry(position).tensor().filter(|wanted| wanted.shape() == found.shape());
            wanted.is_some_and(|wanted| judge.measure().error(found, wanted) <= judge.least_tolerance())
        };
        Ok(self.location.missing.iter().copied().find(is_equal))
    }

    fn suspects(&self) -> Vec<(usize, Suspect<'_>)> {
        let (inference, missing) = (self.search.judge.pair.candidate.inference, &self.location.missing);
        let (mut suspects, mut seen) = (Vec::new(), Vec::<ItemId>::new());
        for &position in &self.location.suspects {
            let entry = self.candidate.entry(position);
            let Some(item) = entry.node.as_ref().and_then(|node| inference.item(node.id)) else { continue };
            if seen.contains(&item.id()) || seen.len() == MOST_NODES || entry.operands.is_empty() {
                continue;
            }
            seen.push(item.id());
            let own = counterpart(self.reference, self.candidate, position, missing);
            let models =
                own.into_iter().chain(self.location.counterpart).chain(missing.iter().copied().take(MOST_MODELS));
            let models = models.map(|model| self.reference.entry(model)).collect();
            let (trace, reference) = (&self.candidate.trace, &self.reference.trace);
            suspects.push((position, Suspect { item, entry, trace, models, reference }));
        }
        suspects
    }
}
