//! A difference that is no larger than rounding could be: that of another epsilon in a late layer.
//!
//! Its size proves nothing, so it counts only with its cause: the error starts at one norm, and with the reference's
//! epsilon there, most of it goes away.

use tensorlint_graph::Dialect;

use super::inspect::Inspection;
use super::judge::Judge;
use super::locate::Location;
use super::partners::Side;
use super::search::{Search, Witness};
use super::trace::Basis;
use super::{FirstDifference, Stop};
use crate::analysis::Analysis;
use crate::engine::{ItemView, ScopeView};

/// An error is looked into if it is at least this share of the tolerance.
const LEAST_SHARE: f64 = 0.05;
/// It must grow this many times at the norm, and a repair must make it this many times smaller.
const LEAST_GAIN: f64 = 3.0;
/// The most nodes that a norm is spelt out in.
const MOST_STEPS: usize = 8;

/// `search` has found no witness. `analysis` is the candidate's.
pub(super) fn find(analysis: &Analysis, search: &Search<'_>) -> Result<Option<(FirstDifference, Witness)>, Stop> {
    let usual = search.judge;
    let Some((error, attempt)) = &search.furthest else { return Ok(None) };
    let is_exact = usual.tolerance.is_none() && !usual.pair.arithmetic.is_approximate();
    if !is_exact || *error < LEAST_SHARE * usual.least_tolerance() || !may_have_an_epsilon(analysis) {
        return Ok(None);
    }
    let strict = Judge { pair: usual.pair, runner: usual.runner.clone(), tolerance: Some(error / LEAST_GAIN) };
    let inspection = Inspection::of(&strict, &attempt.feed)?;
    let Some(location) = likeliest_epsilon(&inspection.reference, &inspection.candidate) else { return Ok(None) };
    let mut again = Search::new(&strict, search.space, search.given, search.overrides);
    again.make(attempt.clone())?;
    let Some(witness) = again.witness.take() else { return Ok(None) };
    let difference = inspection.explain(location, None, analysis, &again, &witness)?;
    Ok(difference.fix.is_some().then_some((difference, witness)))
}

/// Another framework's op shows its epsilon only in the steps of a run.
fn may_have_an_epsilon(analysis: &Analysis) -> bool {
    let inference = analysis.inference(0);
    let has_one = |item: ItemView<'_>| item.schema().is_some_and(|schema| schema.attribute("epsilon").is_some());
    inference.model().dialect != Dialect::Onnx || inference.scopes().iter().flat_map(ScopeView::nodes).any(has_one)
}

/// The node with an epsilon at which the error grows most, if it grows by much.
fn likeliest_epsilon(reference: &Side, candidate: &Side) -> Option<Location> {
    let error_at = |position: usize| candidate.partners[position].map_or(0.0, |partner| partner.error);
    let growth = |position: usize| {
        let before = candidate.entry(position).operands.iter().map(|&operand| error_at(operand)).fold(0.0, f64::max);
        error_at(position) / before.max(f32::EPSILON.into())
    };
    let has_an_epsilon = |&position: &usize| {
        let schema = candidate.entry(position).making.as_ref().and_then(|making| making.resolved.schema);
        schema.is_some_and(|schema| schema.attribute("epsilon").is_some())
    };
    let all = (0..candidate.partners.len()).filter(has_an_epsilon);
    let position = all.max_by(|&a, &b| growth(a).total_cmp(&growth(b))).filter(|&it| growth(it) >= LEAST_GAIN)?;
    let partner = candidate.partners[position]?.entry;
    // The reference may spell the norm out, and then an earlier value has the epsilon as an operand.
    let is_computed = |&earlier: &usize| reference.entry(earlier).basis == Basis::Data;
    let missing = (0..=partner).rev().filter(is_computed).take(MOST_STEPS).collect();
    Some(Location { suspects: vec![position], shown: position, counterpart: Some(partner), missing })
}
