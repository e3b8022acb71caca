//! Spot-checks: finding each value's range, running the graph, and keeping what cannot be blamed on made-up inputs.
//!
//! On the user's own inputs, whatever goes wrong and matters is a fault. Otherwise the first run uses tame random values,
//! and what goes wrong there is a suspect. It stands at once if the graph's own constants decide it; otherwise it must go
//! wrong again on other kinds of input, so that `Log(X)` is cleared by one positive `X`, and `Log(Neg(Abs(X)))` by none.
//! A suspect that only the right input could clear, such as `Log(X - 1e6)`, is dropped untried.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use tensorlint_execute::{Limits, Request};
use tensorlint_graph::parallel::side_by_side;
use tensorlint_graph::{AttrValue, Dialect, Fact, Graph, Name, ValueRange, code};

use super::contradiction::contradiction;
use super::coverage::{Shortfall, Unchecked, unchecked};
use super::harm::{Harm, spoiling_weight};
use super::inputs::{Fill, InputMaker, Sizes, at_sizes, choose_sizes, open_inputs};
use super::kept::Sample;
use super::log::{Detail, RunLog};
use super::magnitudes::Magnitudes;
use super::origin::Origin;
use super::ranges::Ranges;
use super::suspects::{Evidence, RunFault, Suspect, TRIALS, faults_in_ranges, suspects};
use crate::engine::{Cancelled, Control, Inference, ValueView};

/// The budget for a run, in elements read and written. It is work and not time, so results repeat. A trained model does
/// much with each weight, and gets more; a small file that asks for much is cut short.
const BASE_WORK: u64 = 80_000_000;
const WORK_FOR_EACH_WEIGHT: u64 = 100;
const MOST_WORK: u64 = 1_500_000_000;
/// Likewise for the elements in one tensor, and in all the inputs together.
const BASE_ELEMENTS: usize = 1 << 22;
const MOST_ELEMENTS: usize = 1 << 25;
/// A model with more weights than this is not run through, so only as much is spent as leaves them on the disk.
const MOST_WEIGHTS: usize = 400_000_000;
const WORK_WITHOUT_WEIGHTS: u64 = 2_000_000;
/// Up to this many weights stay decoded, for further runs.
const MOST_KEPT_WEIGHTS: usize = 60_000_000;
const NESTED_NODES: u64 = 200_000;
/// From this size on, the ranges are found while the model runs.
const NODES_FOR_TWO_THREADS: usize = 2_000;

/// The inputs of the first run, for a fix that needs to run the model again.
pub(crate) struct ProbedInputs {
    pub request: Request,
    /// What the values come to in float32, once a fix has asked.
    pub in_float32: OnceLock<Option<Magnitudes>>,
}

/// The spot-checks of one model.
#[derive(Clone, Default)]
pub(crate) struct SpotChecks {
    ranges: Arc<Ranges>,
    /// The first run. It is kept for its sample values, and so that the next spot-checks reuse it for unchanged nodes.
    first: Arc<RunLog>,
    pub inputs: Option<Arc<ProbedInputs>>,
    pub is_on_given_inputs: bool,
    pub faults: Vec<RunFault>,
    /// Why they stopped early, if a limit of ours is to blame.
    pub shortfall: Option<Shortfall>,
}

/// The inputs of one run.
struct MadeUp {
    inputs: FxHashMap<Name, Fact>,
    sizes: Sizes,
    /// Whether every input that has a known type was given elements.
    is_whole: bool,
}

impl SpotChecks {
    /// Checks the model of `inference`, on the `given` inputs or else on made-up ones. If that is cancelled, nothing may
    /// be read until another update has finished.
    pub fn update(
        &mut self,
        inference: &Inference,
        given: Option<FxHashMap<Name, Fact>>,
        control: &Control,
    ) -> Result<(), Cancelled> {
        // What a run left out for want of budget would stay left out.
        let earlier = if self.shortfall.is_some() { Arc::default() } else { self.first.clone() };
        let mut checks = SpotChecks { is_on_given_inputs: given.is_some(), ..SpotChecks::default() };
        let weights = count_weights(&inference.model().graph);
        let mut request = Request {
            limits: budget(weights, control),
            keeps_weights: weights <= MOST_KEPT_WEIGHTS,
            ..Request::default()
        };
        let mut sizes = None;
        let mut can_run = true;
        if let Some(inputs) = given {
            request =
                Request { inputs, limits: Limits { cancel: control.cancel.clone(), ..Limits::default() }, ..request };
        } else if let Some(made_up) = make_up(inference, Fill::Tame, 2, &request.limits) {
            checks.shortfall = (!made_up.is_whole).then_some(Shortfall::LargeInput);
            // Other frameworks pass their weights as inputs, and with too many to make up there is nothing to run.
            can_run = made_up.is_whole || inference.model().dialect == Dialect::Onnx;
            (request.inputs, sizes) = (made_up.inputs, Some(made_up.sizes));
        } else {
            (checks.shortfall, can_run) = (Some(Shortfall::NoSizes), false);
        }
        let record = || RunLog::record(inference.model(), &request, Detail::All, &earlier, control);
        let (first, ranges) = if control.spares_a_core || inference.model().graph.nodes.len() < NODES_FOR_TWO_THREADS {
            (can_run.then(record), Ranges::find(inference, control))
        } else {
            side_by_side(|| can_run.then(record), || Ranges::find(inference, control))
        };
        if let Some(first) = first {
            checks.first = Arc::new(first?);
            if checks.first.work_left == 0 || checks.first.faults().any(|fault| fault.code == code::LIMIT_EXCEEDED) {
                checks.shortfall = Some(Shortfall::Budget);
            }
            (self.first, self.shortfall) = (checks.first.clone(), checks.shortfall);
        } else if checks.shortfall == Some(Shortfall::LargeInput) {
            checks.shortfall = Some(Shortfall::WeightsAreInputs);
        }
        checks.ranges = Arc::new(ranges?);
        checks.judge(inference, &request, sizes.as_ref(), control)?;
        request.limits.cancel = Arc::default();
        checks.inputs = can_run.then(|| Arc::new(ProbedInputs { request, in_float32: OnceLock::new() }));
        *self = checks;
        Ok(())
    }

    fn judge(
        &mut self,
        inference: &Inference,
        request: &Request,
        sizes: Option<&Sizes>,
        control: &Control,
    ) -> Result<(), Cancelled> {
        self.faults = faults_in_ranges(inference, &self.ranges);
        let mut all = suspects(inference, &self.first, self.is_on_given_inputs);
        all.retain(|suspect| self.faults.iter().all(|proved| proved.item != suspect.fault.item));
        let (proved, open): (Vec<_>, Vec<_>) = all.into_iter().partition(Suspect::needs_no_trial);
        self.faults.extend(proved.into_iter().map(|suspect| suspect.fault));
        if let Some((item, message)) = spoiling_weight(&inference.main(), &self.first) {
            self.faults.push(RunFault::new(&item, code::NON_FINITE, Evidence::Remark(message), Origin::Constant));
        }
        if let Some(sizes) = sizes.filter(|_| !self.first.faults().any(|fault| fault.level.is_error())) {
            self.faults.extend(contradiction(inference, &self.first, sizes));
        }
        self.try_suspects(inference, open, request, control)?;

        // The NaN that comes of a reported infinity is the same fault.
        let harms: Vec<_> = self.faults.iter().filter_map(|fault| fault.harm).collect();
        self.faults.retain(|fault| !harms.contains(&Harm::NanAt(fault.item)));
        Ok(())
    }

    /// Runs the model on other kinds of input, and keeps the suspects that none of them clears.
    fn try_suspects(
        &mut self,
        inference: &Inference,
        mut open: Vec<Suspect<'_>>,
        first: &Request,
        control: &Control,
    ) -> Result<(), Cancelled> {
        let mut limits = first.limits.clone();
        for (fill, near) in TRIALS {
            if !open.iter().any(|suspect| suspect.is_tried_on(fill)) {
                continue;
            }
            let Some(made_up) = make_up(inference, fill, near, &limits) else { continue };
            let request = Request { inputs: made_up.inputs, limits: limits.clone(), ..first.clone() };
            let run = RunLog::record(inference.model(), &request, Detail::All, &self.first, control)?;
            limits.work = run.work_left;
            if limits.work == 0 {
                self.shortfall = Some(Shortfall::Budget);
                break;
            }
            open.retain_mut(|suspect| !suspect.is_tried_on(fill) || suspect.survives(&run));
        }
        let is_finished = limits.work > 0;
        self.faults.extend(open.into_iter().filter(|it| it.is_confirmed(is_finished)).map(|suspect| suspect.fault));
        Ok(())
    }

    /// What a value held in the first run.
    pub fn sample(&self, value: &ValueView<'_>) -> Option<Sample> {
        self.first.sample(value)
    }

    pub fn range(&self, value: &ValueView<'_>) -> Option<ValueRange> {
        self.ranges.of(value)
    }

    pub fn unchecked(&self, inference: &Inference) -> Option<Unchecked> {
        let mut failed = self.first.mishaps.iter().filter(|it| it.faults.iter().any(|fault| fault.level.is_error()));
        // A failure that is reported needs no other word.
        if failed.next().is_some_and(|first| self.faults.iter().any(|fault| fault.item == first.node)) {
            return None;
        }
        let most_elements = self.inputs.as_ref().map_or(0, |inputs| inputs.request.limits.elements);
        unchecked(inference, &self.first, self.shortfall, most_elements)
    }
}

fn budget(weights: usize, control: &Control) -> Limits {
    let work = match weights {
        ..=MOST_WEIGHTS => MOST_WORK.min(BASE_WORK + WORK_FOR_EACH_WEIGHT * weights as u64),
        _ => WORK_WITHOUT_WEIGHTS,
    };
    let elements = MOST_ELEMENTS.min(BASE_ELEMENTS.saturating_add(weights.saturating_mul(4)));
    Limits { elements, work, nested_nodes: NESTED_NODES, cancel: control.cancel.clone() }
}

fn make_up(inference: &Inference, fill: Fill, near: i64, limits: &Limits) -> Option<MadeUp> {
    let open = open_inputs(inference);
    let mut sizes = Sizes::default();
    choose_sizes(inference, &open, near, &mut sizes)?;
    let is_onnx = inference.model().dialect == Dialect::Onnx;
    let allowance = if is_onnx { limits.elements } else { BASE_ELEMENTS };
    let mut maker = InputMaker { inference, sizes: &sizes, fill, seed: 0, allowance };
    let mut inputs = FxHashMap::default();
    let mut is_whole = true;
    for (position, &(name, ty)) in open.iter().enumerate() {
        let made = maker.make(name, position, ty);
        is_whole &= made.is_ok() || ty.dtype().is_none() || ty.shape().is_none();
        inputs.insert(name, made.unwrap_or_else(|_| at_sizes(ty, &sizes).into()));
    }
    Some(MadeUp { inputs, sizes, is_whole })
}

fn count_weights(graph: &Graph) -> usize {
    let mut count = 0usize;
    graph.walk(&mut |graph| {
        for literal in graph.inputs.iter().chain(graph.locals.iter()).filter_map(|decl| decl.data.as_ref()) {
            count = count.saturating_add(literal.count());
        }
        for attribute in graph.nodes.iter().flat_map(|node| &node.attributes) {
            if let AttrValue::Tensor(literal) = &attribute.value {
                count = count.saturating_add(literal.count());
            }
        }
    });
    count
}
