//! Comparing a model with its reference.
//!
//! | Step | Modules |
//! |---|---|
//! | Settle what both models can be given | `pair`, `sizes`, `feeding` |
//! | Search for an input that shows a difference, and shrink it | `trials`, `search`, `judge`, `runs`, `measure`, `tried` |
//! | Look inside both on that input | `inspect`, `trace`, `partners`, `locate`, `ranking`, `wording`, `attributes`, `faint` |
//! | Try to mend the candidate | `mend`, `repairs` |

mod attributes;
mod faint;
mod feeding;
mod inspect;
mod judge;
mod locate;
mod measure;
mod mend;
mod pair;
mod partners;
mod ranking;
mod repairs;
mod result;
mod runs;
mod search;
mod sizes;
mod trace;
mod trials;
mod tried;
mod wording;

use std::cell::Cell;
use std::sync::Arc;

use tensorlint_execute::{Limits, Request};
use tensorlint_formats::Severity;
use tensorlint_graph::{Fact, Name, Part};

use self::feeding::Feed;
use self::inspect::Inspection;
use self::judge::{Judge, Void};
pub use self::pair::Arithmetic;
use self::pair::Pair;
pub use self::partners::Likeness;
pub use self::result::{AddedError, Comparison, FirstDifference, OutputError, Pairing, Role, Unknown, Verdict};
use self::runs::Runner;
use self::search::{Attempt, BUDGET, Search};
use self::sizes::SizeSpace;
use crate::analysis::Analysis;
use crate::diagnostics::{declaration_mismatch, differs_from_reference, unsorted_nodes};
use crate::drafting::Checked;
use crate::engine::{Cancelled, Control};
use crate::publishing::Diagnostic;
use crate::running::{Detail, RunLog, fit_inputs, why_not_computed};

#[derive(Clone, Debug, Default)]
pub struct CompareRequest {
    /// Values under the candidate's names. Only the other inputs are made up.
    pub inputs: Vec<(Name, Fact)>,
    /// Whether to go on, once those have been tried, with inputs that are all made up.
    pub searches_further: bool,
    /// The largest error that is no difference. `None` to take it from the models' rounding and dtypes.
    pub tolerance: Option<f64>,
    /// Whether to fill in [`Comparison::pairings`].
    pub pairs_values: bool,
    /// For each run.
    pub limits: Limits,
}

/// Why a comparison ends without a verdict of same or differs.
enum Stop {
    Cancelled,
    Unknown(Unknown),
}

impl From<Cancelled> for Stop {
    fn from(_: Cancelled) -> Stop {
        Stop::Cancelled
    }
}

impl From<Unknown> for Stop {
    fn from(why: Unknown) -> Stop {
        Stop::Unknown(why)
    }
}

impl Analysis {
    /// Compares the first model with that of `reference`. Until the next update, the diagnostics include the first
    /// difference. `control` counts the runs.
    pub fn compare_with(
        &mut self,
        reference: &Analysis,
        request: &CompareRequest,
        control: &Control,
    ) -> Result<Arc<Comparison>, Cancelled> {
        self.comparison = None;
        match compare(reference, self, request, control) {
            Ok(comparison) => Ok(self.comparison.insert(Arc::new(comparison)).clone()),
            Err(Stop::Unknown(why)) => Ok(self.leave_uncompared(why)),
            Err(Stop::Cancelled) => Err(Cancelled),
        }
    }

    /// Until the next update, the diagnostics say why there is no comparison.
    pub fn leave_uncompared(&mut self, why: Unknown) -> Arc<Comparison> {
        self.comparison.insert(Arc::new(Comparison::new(Verdict::Unknown(why), None))).clone()
    }

    /// The last comparison of this version.
    pub fn comparison(&self) -> Option<&Comparison> {
        self.comparison.as_deref()
    }

    /// The diagnostic for its first difference, unless the user has turned that off.
    pub fn differences(&self) -> Vec<Diagnostic> {
        let mut diagnostics = self.diagnostics();
        diagnostics.retain(|diagnostic| diagnostic.code == differs_from_reference::CODE);
        diagnostics
    }
}

fn first_model(analysis: &Analysis, role: Role) -> Result<Checked<'_>, Unknown> {
    let checked = analysis.checked_models().next().ok_or(Unknown::NoGraph(role))?;
    match checked.source.faults().into_iter().find(|fault| fault.severity == Severity::Error) {
        Some(fault) => Err(Unknown::Unreadable { role, why: fault.message }),
        None => Ok(checked),
    }
}

fn compare(
    reference: &Analysis,
    candidate: &Analysis,
    request: &CompareRequest,
    control: &Control,
) -> Result<Comparison, Stop> {
    let given_names: Vec<Name> = request.inputs.iter().map(|(name, _)| *name).collect();
    let pair =
        Pair::new(first_model(reference, Role::Reference)?, first_model(candidate, Role::Candidate)?, &given_names)?;
    fit_inputs(pair.candidate.inference, &request.inputs).map_err(Unknown::Unfit)?;
    let runner = Runner { control, limits: request.limits.clone(), work: Cell::new(0) };
    let judge = Judge { pair: &pair, runner, tolerance: request.tolerance };
    let value_of = |name: Name| request.inputs.iter().find(|(given, _)| *given == name).map(|(_, value)| value.clone());
    let given: Vec<Option<Fact>> = pair.inputs.iter().map(|input| value_of(input.candidate)).collect();
    let (overrides, nothing) = (overrides(&pair, request), vec![None; given.len()]);
    let whole_space;
    let space = SizeSpace::of(&pair, &given)?;

    let mut search = Search::new(&judge, &space, &given, &overrides);
    search.run(BUDGET)?;
    if request.searches_further && search.witness.is_none() && given != nothing {
        whole_space = SizeSpace::of(&pair, &nothing)?;
        let mut further = Search::new(&judge, &whole_space, &nothing, &overrides);
        further.first = search.first.take();
        further.run(BUDGET)?;
        further.tried.absorb(search.tried);
        search = further;
    }
    let voids: Vec<Unknown> =
        search.tried.voids.iter().map(|(void, attempt)| why_void(&judge, void, attempt)).collect::<Result<_, _>>()?;
    let mut comparison = Comparison::new(Verdict::Same, Some(reference.document().clone()));
    comparison.arithmetic = pair.arithmetic;
    comparison.trials = search.tried.count();
    comparison.tried = search.tried.phrases(&pair, search.space, &search.purposes);
    comparison.outputs = search.tried.errors.clone();
    comparison.remarks = [search.space.remarks.clone(), pair.remarks_on_order()].concat();

    let refusal = refusal(reference, candidate);
    let (faint, witness) = match search.witness.clone() {
        Some(witness) => (None, Some(search.shrink(witness)?)),
        None => faint::find(candidate, &search)?.unzip(),
    };
    let Some(attempt) = witness.as_ref().map(|witness| &witness.attempt).or(search.first.as_ref()) else {
        // A candidate that is invalid may compute nothing, and yet any input on which the reference runs shows that.
        let invalid = search.tried.voids.iter().find(|(void, _)| matches!(void, Void::NotComputed(Role::Candidate)));
        let Some((difference, (_, attempt))) = refusal.zip(invalid) else {
            return Err(voids.into_iter().next().unwrap_or(Unknown::NoSizes).into());
        };
        return Ok(comparison.differing(difference, attempt.inputs(search.candidate)));
    };
    let is_a_gap = |why: &&Unknown| matches!(why, Unknown::NotComputed { .. } | Unknown::Unstable(_));
    comparison.remarks.extend(voids.iter().filter(is_a_gap).map(|why| format!("on some inputs, {why}")));
    if let Some(witness) = &witness {
        comparison.outputs.clone_from(&witness.difference.errors);
    }
    let unexplained = witness.as_ref().filter(|_| faint.is_none());
    let mut difference = faint.or(refusal);
    if unexplained.is_some() || request.pairs_values || pair.arithmetic.is_approximate() {
        let inspection = Inspection::of(&judge, &attempt.feed)?;
        comparison.added_errors = inspection.added_errors();
        if let Some(witness) = unexplained {
            difference = Some(inspection.first_difference(candidate, &search, witness)?);
        }
        if request.pairs_values {
            comparison.pairings = inspection.pairings(difference.as_ref());
        }
    }
    Ok(match difference {
        Some(difference) => comparison.differing(difference, attempt.inputs(search.candidate)),
        None => comparison,
    })
}

/// The given values of inputs that have defaults. The reference gets those that it has an input of the same name for.
fn overrides(pair: &Pair<'_>, request: &CompareRequest) -> Feed {
    let mut feed = Feed::default();
    for (name, value) in request.inputs.iter().filter(|(name, _)| pair.inputs.iter().all(|it| it.candidate != *name)) {
        feed.candidate.insert(*name, value.clone());
        if pair.reference.model().graph.inputs.iter().any(|decl| decl.name == *name) {
            feed.reference.insert(*name, value.clone());
        }
    }
    feed
}

/// The first error for which a runtime would not load the candidate, unless the reference has its like.
fn refusal(reference: &Analysis, candidate: &Analysis) -> Option<FirstDifference> {
    let errors = |analysis: &Analysis| {
        let mut errors = analysis.diagnostics();
        // Runtimes sort the nodes, and let a stale declaration pass.
        let is_let_pass = |it: &Diagnostic| it.code == unsorted_nodes::CODE || it.code == declaration_mismatch::CODE;
        errors.retain(|it| it.source == 0 && it.severity == Severity::Error && !is_let_pass(it));
        errors
    };
    let shared = errors(reference);
    let error = errors(candidate).into_iter().find(|error| shared.iter().all(|other| other.code != error.code))?;
    let checked = candidate.checked_models().next()?;
    let place = checked.source.place_at(error.range.start).unwrap_or(checked.model().graph.id.at(Part::Name));
    let results = checked.inference.item(place.item).map(|item| item.outputs()).unwrap_or_default();
    let suspects = results.iter().map(|value| value.name()).collect();
    let message = format!("the reference runs, but this model is invalid: {}", error.message);
    Some(FirstDifference { suspects, message, place, shown: None, counterpart: None, fix: None })
}

fn why_void(judge: &Judge<'_>, void: &Void, attempt: &Attempt) -> Result<Unknown, Cancelled> {
    Ok(match void {
        Void::ReferenceFails(failure) => Unknown::ReferenceFails(failure.message.clone()),
        Void::ReferenceGivesNan | Void::MaskedRow => Unknown::ReferenceFails("it gives only NaN".into()),
        Void::Unstable(output) => Unknown::Unstable(*output),
        &Void::NotComputed(role) => {
            let (side, inputs) = match role {
                Role::Reference => (judge.pair.reference, &attempt.feed.reference),
                Role::Candidate => (judge.pair.candidate, &attempt.feed.candidate),
            };
            let control = judge.runner.control;
            let limits = Limits { cancel: control.cancel.clone(), ..judge.runner.limits.clone() };
            let request = Request { inputs: inputs.clone(), limits, ..Request::default() };
            let quiet = Control { cancel: control.cancel.clone(), ..Control::default() };
            let run = RunLog::record(side.inference.model(), &request, Detail::Trouble, &RunLog::default(), &quiet)?;
            Unknown::NotComputed { role, why: why_not_computed(side.inference, &run) }
        }
    })
}
