//! Whether two models differ on one input by more than rounding explains.

use tensorlint_graph::{Model, Name};

use super::feeding::Feed;
use super::measure::{Measure, squeezed};
use super::pair::Pair;
use super::runs::{Ending, Failure, Output, Runner, Variation};
use super::{OutputError, Role};
use crate::engine::Cancelled;

/// Each model is run again with this many bits of every float lost. A difference must be this many times what that
/// changes. The coarser runs are for results that jump, as an ArgMax does between two scores that are all but equal.
const ROUNDINGS: [(u32, f64); 3] = [(3, 6.0), (5, 1.5), (6, 1.2)];
/// If rounding alone moves an output by more than this, that the models are no further apart says nothing.
const MOST_TELLING_ERROR: f64 = 0.01;

/// How the candidate departs from the reference.
#[derive(Clone)]
pub(super) enum Mismatch {
    Fails(Failure),
    OutputCount {
        found: usize,
        wanted: usize,
    },
    /// In the shape, the dtype or the elements of the output at this position.
    Output(usize),
}

#[derive(Clone)]
pub(super) struct Difference {
    pub mismatch: Mismatch,
    /// How many times what is allowed the error is. It is 1 if only a dtype differs.
    pub margin: f64,
    pub wanted: Vec<Output>,
    /// One for each output. None if the candidate fails.
    pub errors: Vec<OutputError>,
}

pub(super) enum Judgement {
    Agree(Vec<OutputError>),
    Differ(Difference),
    /// The input says nothing of the candidate.
    Void(Void),
}

#[derive(Clone)]
pub(super) enum Void {
    ReferenceFails(Failure),
    ReferenceGivesNan,
    MaskedRow,
    NotComputed(Role),
    /// Rounding, or another draw of a random op, changes this output as much.
    Unstable(Name),
}

pub(super) struct Judge<'a> {
    pub pair: &'a Pair<'a>,
    pub runner: Runner<'a>,
    /// The user's own, which then counts alone.
    pub tolerance: Option<f64>,
}

impl Judge<'_> {
    pub fn measure(&self) -> Measure {
        Measure::for_arithmetic(self.pair.arithmetic)
    }

    pub fn least_tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(self.pair.arithmetic.tolerance())
    }

    /// `is_padded` says that we made up the padding, and so are to blame if it hides a whole row.
    pub fn judge(&self, candidate: &Model, feed: &Feed, is_padded: bool) -> Result<Judgement, Cancelled> {
        let ran = self.runner.run(self.pair.reference.inference.model(), &feed.reference, Variation::default())?;
        let wanted = match ran.ending {
            Ending::Gave(_) if ran.has_masked_row && is_padded => return Ok(Judgement::Void(Void::MaskedRow)),
            Ending::Gave(outputs) if is_all_nan(&outputs) => return Ok(Judgement::Void(Void::ReferenceGivesNan)),
            Ending::Gave(outputs) => outputs,
            Ending::Failed(failure) => return Ok(Judgement::Void(Void::ReferenceFails(failure))),
            Ending::NotComputed => return Ok(Judgement::Void(Void::NotComputed(Role::Reference))),
        };
        let outright = |mismatch, wanted| {
            Ok(Judgement::Differ(Difference { mismatch, margin: f64::INFINITY, wanted, errors: Vec::new() }))
        };
        let found = match self.runner.run(candidate, &feed.candidate, Variation::default())?.ending {
            Ending::Gave(found) if found.len() == wanted.len() => found,
            Ending::Gave(found) => {
                return outright(Mismatch::OutputCount { found: found.len(), wanted: wanted.len() }, wanted);
            }
            Ending::Failed(failure) => return outright(Mismatch::Fails(failure), wanted),
            Ending::NotComputed => return Ok(Judgement::Void(Void::NotComputed(Role::Candidate))),
        };
        let mut errors = self.errors(&found, &wanted);
        if self.tolerance.is_none() && !self.pair.arithmetic.is_approximate() {
            self.allow_for_rounding(candidate, feed, [&wanted, &found], &mut errors)?;
        }
        let margin_of = |position: usize| {
            let is_retyped = !self.have_one_dtype(&found[position], &wanted[position]);
            errors[position].margin().max(f64::from(is_retyped))
        };
        let worst = (0..errors.len()).rev().max_by(|&a, &b| margin_of(a).total_cmp(&margin_of(b)));
        if let Some(position) = worst.filter(|&position| margin_of(position) >= 1.0) {
            let margin = margin_of(position);
            return Ok(Judgement::Differ(Difference { mismatch: Mismatch::Output(position), margin, wanted, errors }));
        }
        let telling = MOST_TELLING_ERROR.max(self.least_tolerance());
        Ok(match errors.iter().find(|output| output.error > telling) {
            Some(output) => Judgement::Void(Void::Unstable(output.name)),
            None => Judgement::Agree(errors),
        })
    }

    /// Whether `candidate` gives what is wanted of `difference`, within what was allowed then.
    pub fn is_mended(&self, candidate: &Model, feed: &Feed, difference: &Difference) -> Result<bool, Cancelled> {
        let Ending::Gave(found) = self.runner.run(candidate, &feed.candidate, Variation::default())?.ending else {
            return Ok(false);
        };
        let allowed = |position: usize| difference.errors.get(position).map_or(MOST_TELLING_ERROR, |it| it.tolerance);
        let mut errors = self.errors(&found, &difference.wanted).into_iter().enumerate();
        Ok(found.len() == difference.wanted.len() && errors.all(|(position, it)| it.error <= allowed(position)))
    }

    fn errors(&self, found: &[Output], wanted: &[Output]) -> Vec<OutputError> {
        let error_of = |(found, wanted): (&Output, &Output)| {
            let have_one_shape = found.tensor.shape() == wanted.tensor.shape()
                || (self.pair.changes_types_on_purpose() && squeezed(&found.tensor) == squeezed(&wanted.tensor));
            let error =
                if have_one_shape { self.measure().error(&found.tensor, &wanted.tensor) } else { f64::INFINITY };
            let is_exact = !wanted.tensor.dtype().is_float() && !self.pair.arithmetic.is_approximate();
            let tolerance = if is_exact { self.tolerance.unwrap_or(0.0) } else { self.least_tolerance() };
            OutputError {
                name: found.name,
                reference: wanted.name,
                has_another_shape: !have_one_shape,
                error,
                tolerance,
            }
        };
        found.iter().zip(wanted).map(error_of).collect()
    }

    fn have_one_dtype(&self, found: &Output, wanted: &Output) -> bool {
        let (found, wanted) = (found.tensor.dtype(), wanted.tensor.dtype());
        let may_be_narrowed = self.pair.arithmetic.is_approximate() || self.pair.changes_types_on_purpose();
        found == wanted
            || (may_be_narrowed && found.is_float() && wanted.is_float())
            || (self.pair.changes_types_on_purpose() && found.is_integer() && wanted.is_integer())
    }

    /// Raises each tolerance to what the two models' own rounding can do on this input.
    fn allow_for_rounding(
        &self,
        candidate: &Model,
        feed: &Feed,
        [wanted, found]: [&[Output]; 2],
        errors: &mut [OutputError],
    ) -> Result<(), Cancelled> {
        let sides =
            [(self.pair.reference.inference.model(), &feed.reference, wanted), (candidate, &feed.candidate, found)];
        for (lost_bits, factor) in ROUNDINGS {
            for (model, inputs, plain) in sides {
                if errors.iter().all(|output| output.margin() < 1.0) {
                    return Ok(());
                }
                let ran = self.runner.run(model, inputs, Variation { lost_bits, ..Variation::default() })?;
                let Ending::Gave(coarse) = ran.ending else { continue };
                for (output, noise) in errors.iter_mut().zip(self.errors(&coarse, plain)) {
                    output.tolerance = output.tolerance.max(factor * noise.error);
                }
            }
        }
        Ok(())
    }
}

impl OutputError {
    /// How many times its tolerance the error is. Under 1, it is no difference.
    fn margin(&self) -> f64 {
        if self.error > self.tolerance { self.error / self.tolerance } else { 0.0 }
    }
}

fn is_all_nan(outputs: &[Output]) -> bool {
    let has_only_nans =
        |output: &Output| output.tensor.first_nan().is_some() && output.tensor.statistics().nans == output.tensor.len();
    outputs.iter().any(has_only_nans)
}
