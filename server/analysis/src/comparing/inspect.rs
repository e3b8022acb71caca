//! Looking inside both models on one input: where they first differ, and what each value's partner is.

use rustc_hash::FxHashMap;
use tensorlint_execute::ScopeKey;
use tensorlint_graph::{Name, Part, Place, Tensor, brief};

use super::feeding::Feed;
use super::judge::{Judge, Mismatch};
use super::locate::{Location, counterpart, locate};
use super::measure::{Measure, index_text, worst_position};
use super::mend::Mender;
use super::partners::{Likeness, Partner, RELATED, Side, pair_up};
use super::ranking::rank;
use super::search::{Search, Witness};
use super::trace::{Basis, Entry, Trace};
use super::wording::{Contrast, described};
use super::{AddedError, FirstDifference, Pairing, Stop};
use crate::analysis::Analysis;
use crate::drafting::Checked;
use crate::engine::Cancelled;

/// Two values are equal within this many times what losing a few bits does to the reference's.
const LOST_BITS: u32 = 3;
const NOISE_FACTOR: f64 = 3.0;
const MOST_NOISE: f64 = 0.01;
const MOST_RANKED: usize = 10;
const MOST_NAMED: usize = 10;
/// How many elements of each of two partners are kept for a hover.
const SHOWN: usize = 6;

pub(super) struct Inspection<'a> {
    judge: &'a Judge<'a>,
    pub reference: Side,
    pub candidate: Side,
    /// Only for approximate arithmetic: positions in the candidate's trace, with the error that each adds.
    ranking: Vec<(usize, f64)>,
}

impl<'a> Inspection<'a> {
    pub fn of(judge: &'a Judge<'a>, feed: &Feed) -> Result<Inspection<'a>, Cancelled> {
        let (pair, runner, is_approximate) = (judge.pair, &judge.runner, judge.pair.arithmetic.is_approximate());
        let wanted = Trace::record(runner, pair.reference.inference.model(), &feed.reference, 0)?;
        let noise = if is_approximate { Noise::default() } else { noise_of(judge, feed, &wanted)? };
        let tolerance = |entry: &Entry| match entry.tensor() {
            Some(tensor) if !tensor.dtype().is_float() && entry.basis > Basis::Constants => 0.0,
            _ if is_approximate => RELATED,
            _ => {
                pair.arithmetic.tolerance() / 10.0
                    + NOISE_FACTOR * noise.get(&(entry.scope, entry.name)).unwrap_or(&0.0)
            }
        };
        let tolerances: Vec<f64> = wanted.entries.iter().map(tolerance).collect();
        let found = Trace::record(runner, pair.candidate.inference.model(), &feed.candidate, 0)?;
        let [reference, candidate] = pair_up(wanted, found, judge.measure(), &tolerances);
        let ranking = if is_approximate { rank(judge, feed, &reference, &candidate)? } else { Vec::new() };
        Ok(Inspection { judge, reference, candidate, ranking })
    }

    pub fn added_errors(&self) -> Vec<AddedError> {
        let added = |&(position, error): &(usize, f64)| {
            let entry = self.candidate.entry(position);
            Some(AddedError { value: entry.name, op: entry.node.as_ref()?.op, error })
        };
        self.ranking.iter().filter_map(added).take(MOST_RANKED).collect()
    }

    /// `analysis` is the candidate's.
    pub fn first_difference(
        &self,
        analysis: &Analysis,
        search: &Search<'_>,
        witness: &Witness,
    ) -> Result<FirstDifference, Stop> {
        let (reference, candidate, mismatch) = (&self.reference, &self.candidate, &witness.difference.mismatch);
        let output = |side: &Side, position: usize| side.trace.outputs.get(position).copied().flatten();
        let ends = match mismatch {
            Mismatch::Fails(_) => candidate.trace.failure.map(|failure| (failure, None)),
            Mismatch::Output(position) => output(candidate, *position).map(|it| (it, output(reference, *position))),
            Mismatch::OutputCount { .. } => None,
        };
        let Some((target, wanted)) = ends else { return Ok(self.without_a_node(mismatch)) };
        let mut location = locate(reference, candidate, target, wanted);
        let has_drifted = candidate.partners[target].is_some_and(|it| it.likeness == Likeness::Equal && it.error > 0.0);
        let drift = self.ranking.first().filter(|_| has_drifted);
        if let Some(&(worst, _)) = drift {
            location.suspects = self.ranking.iter().map(|(position, _)| *position).take(MOST_RANKED).collect();
            (location.shown, location.counterpart) = (worst, candidate.partners[worst].map(|partner| partner.entry));
        }
        self.explain(location, drift.map(|(_, error)| *error), analysis, search, witness)
    }

    /// Tries to mend the suspects, and words what is wrong. `drift` is the error that the first adds, if that is all.
    pub fn explain(
        &self,
        mut location: Location,
        drift: Option<f64>,
        analysis: &Analysis,
        search: &Search<'_>,
        witness: &Witness,
    ) -> Result<FirstDifference, Stop> {
        let (reference, candidate, mismatch) = (&self.reference, &self.candidate, &witness.difference.mismatch);
        let mended = Mender { analysis, search, witness, reference, candidate, location: &location }.mend()?;
        if let Some(mended) = &mended {
            location.suspects.insert(0, mended.entry);
        }
        let first = location.suspects[0];
        let proven = mended.as_ref().and_then(|mended| mended.counterpart);
        if first != location.shown
            && !candidate.is_paired(first)
            && let Some(own) = counterpart(reference, candidate, first, &location.missing).or(proven)
        {
            (location.shown, location.counterpart) = (first, Some(own));
        }
        let cause = match (&mended, drift) {
            (Some(mended), _) if mended.cause.is_some() => mended.cause.clone(),
            (None, Some(error)) => Some(format!("adds more error than any other node, {}", brief(error))),
            _ => None,
        };
        let mut suspects: Vec<Name> = Vec::new();
        for name in location.suspects.iter().map(|&position| candidate.entry(position).name) {
            if !suspects.contains(&name) && !name.is_inline() && suspects.len() < MOST_NAMED {
                suspects.push(name);
            }
        }
        let (shown, counterpart) =
            (candidate.entry(location.shown), location.counterpart.map(|it| reference.entry(it)));
        let pair = self.judge.pair;
        Ok(FirstDifference {
            suspects,
            message: self.message(&location, mismatch, cause),
            place: place_of(pair.candidate, candidate.entry(first)),
            shown: Some((shown.name, place_of(pair.candidate, shown))),
            counterpart: counterpart.map(|entry| (entry.name, place_of(pair.reference, entry))),
            fix: mended.map(|mended| mended.fix),
        })
    }

    fn message(&self, location: &Location, mismatch: &Mismatch, known_cause: Option<String>) -> String {
        let (reference, candidate, pair) = (&self.reference, &self.candidate, self.judge.pair);
        let (first, found) = (candidate.entry(location.suspects[0]), candidate.entry(location.shown));
        let dialects = [pair.reference.model().dialect, pair.candidate.model().dialect];
        let contrast = location.counterpart.map(|it| Contrast {
            reference,
            candidate,
            wanted: reference.entry(it),
            found,
            dialects,
        });
        let effect = match (mismatch, &contrast) {
            (Mismatch::Fails(failure), _) if candidate.trace.failure == Some(location.shown) => {
                format!("fails on an input that the reference takes ({})", failure.message)
            }
            (_, Some(contrast)) => contrast.values(),
            (_, None) => "gives what no value of the reference holds".to_owned(),
        };
        if first.name == found.name {
            let cause = known_cause.or_else(|| contrast?.cause()).map(|cause| format!(": it {cause}"));
            return format!("{} {effect}{}", described(found), cause.unwrap_or_default());
        }
        let cause =
            known_cause.unwrap_or_else(|| "is the first node to give what no value of the reference holds".into());
        format!("{} {cause}; after it, {} {effect}", described(first), described(found))
    }

    fn without_a_node(&self, mismatch: &Mismatch) -> FirstDifference {
        let graph = &self.judge.pair.candidate.model().graph;
        let (message, suspects) = match mismatch {
            Mismatch::OutputCount { found, wanted } => {
                (format!("the number of outputs is {found}, and in the reference {wanted}"), Vec::new())
            }
            Mismatch::Fails(failure) => (failure.message.clone(), failure.node.outputs.to_vec()),
            Mismatch::Output(position) => (format!("output {position} differs from the reference's"), Vec::new()),
        };
        let place = if let Mismatch::Fails(failure) = mismatch {
            failure.node.id.at(Part::Op)
        } else {
            graph.id.at(Part::Name)
        };
        FirstDifference { suspects, message, place, shown: None, counterpart: None, fix: None }
    }

    /// For each computed value of the candidate's main graph. `None` if it has no partner.
    pub fn pairings(&self, first: Option<&FirstDifference>) -> FxHashMap<Name, Option<Pairing>> {
        let mut pairings = FxHashMap::default();
        for (entry, partner) in self.candidate.trace.entries.iter().zip(&self.candidate.partners) {
            if entry.scope == ScopeKey::MAIN && !entry.is_step && entry.basis > Basis::Constants {
                pairings.insert(entry.name, partner.and_then(|partner| self.pairing(entry, partner)));
            }
        }
        // However far apart they are, these two belong side by side.
        if let Some(((shown, _), (counterpart, _))) = first.and_then(|first| first.shown.zip(first.counterpart))
            && let Some((own, theirs)) = self.candidate.trace.named(shown).zip(self.reference.trace.named(counterpart))
            && let Some((found, wanted)) = self.candidate.entry(own).tensor().zip(self.reference.entry(theirs).tensor())
            && self.candidate.partners[own].is_none()
        {
            let error =
                if found.shape() == wanted.shape() { self.judge.measure().error(found, wanted) } else { f64::INFINITY };
            let partner = Partner { entry: theirs, likeness: Likeness::Close, error };
            pairings.insert(shown, self.pairing(self.candidate.entry(own), partner));
        }
        pairings
    }

    fn pairing(&self, entry: &Entry, partner: Partner) -> Option<Pairing> {
        let other = self.reference.entry(partner.entry);
        let (found, wanted) = (entry.tensor()?, other.tensor()?);
        let is_approximate = self.judge.pair.arithmetic.is_approximate();
        let likeness = match partner.likeness {
            Likeness::Equal if is_approximate && partner.error > 0.0 => Likeness::Close,
            likeness => likeness,
        };
        let at = (likeness == Likeness::Close && found.len() == wanted.len()).then(|| worst_position(found, wanted));
        let excerpt = |tensor: &Tensor| format!("{} {{{}}}", tensor.ty(), tensor.excerpt(SHOWN));
        Some(Pairing {
            partner: other.name,
            likeness,
            error: partner.error,
            found: excerpt(found),
            wanted: excerpt(wanted),
            worst: at.and_then(|at| Some((index_text(found.shape(), at), found.get(at)?, wanted.get(at)?))),
        })
    }
}

/// How much losing a few bits changes each value of the reference. In a loop, that is on the last trip.
type Noise = FxHashMap<(ScopeKey, Name), f64>;

fn noise_of(judge: &Judge<'_>, feed: &Feed, plain: &Trace) -> Result<Noise, Cancelled> {
    let coarse = Trace::record(&judge.runner, judge.pair.reference.inference.model(), &feed.reference, LOST_BITS)?;
    let mut noise = Noise::default();
    for (&key, &position) in plain.by_name.iter().filter(|(_, it)| plain.entries[**it].basis > Basis::Constants) {
        let coarse = coarse.by_name.get(&key).and_then(|&other| coarse.entries[other].tensor());
        if let Some((coarse, plain)) = coarse.zip(plain.entries[position].tensor()).filter(|(a, b)| a.len() == b.len())
        {
            noise.insert(key, Measure::Worst.error(coarse, plain).min(MOST_NOISE));
        }
    }
    Ok(noise)
}

fn place_of(side: Checked<'_>, entry: &Entry) -> Place {
    let declared = || side.inference.main().value(entry.name)?.place();
    let of_node = entry.node.as_ref().map(|node| node.id.at(Part::Op));
    of_node.or_else(declared).unwrap_or(side.model().graph.id.at(Part::Name))
}
