//! Spot-checks: running a graph on small made-up inputs, and keeping what cannot be blamed on those inputs.
//!
//! The first run uses tame random values. What goes wrong there is a suspect. It stands at once if the graph's own
//! constants decide it; otherwise it must go wrong again on every other kind of input that reaches the node, so that
//! `Log(X)` is cleared by one positive `X`, and `Log(Neg(Abs(X)))` by none. A suspect that only the right
//! input could clear, such as `Log(X - 1e6)`, is dropped untried.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_dims::Dim;
use tensorlint_execute::{Limits, ScopeKey};
use tensorlint_graph::{AttrValue, Code, Dialect, Fact, Graph, ItemId, Name, Tensor, Type, Value, code};
use tensorlint_ops::{Reach, Trait, Witness};

use super::inputs::{Fill, InputMaker, Sizes, at_sizes, choose_sizes, open_inputs};
use super::log::{Mishap, RunLog};
use super::non_finite::{reaches_an_output, spoiling_weight};
use super::origin::{Origin, is_narrowing, origin};
use crate::engine::{Cancelled, Control, Inference, ItemView, ScopeView};

/// The budget for all the runs on one model, in elements read and written. It is work and not time, so results repeat.
const WORK: u64 = 80_000_000;
/// A model with more weights than this cannot be run through, so only as much is spent as leaves them on the disk.
const MOST_WEIGHTS: usize = 60_000_000;
const WORK_WITHOUT_WEIGHTS: u64 = 2_000_000;
const NESTED_NODES: u64 = 200_000;
/// The most elements in one tensor, and in all the inputs together.
const MOST_ELEMENTS: usize = 1 << 22;
const MOST_SUSPECTS: usize = 32;
/// How many of the further runs must reach a suspect's node for it to stand.
const CONFIRMATIONS: usize = 3;
/// The failures of a kernel that are about values. A shape that fails at sample sizes is a matter for inference.
const VALUE_FAILURES: [Code; 4] =
    [code::DIVISION_BY_ZERO, code::INDEX_OUT_OF_RANGE, code::NEGATIVE_SIZE, code::INTERNAL_ERROR];
const OUT_OF_BUDGET: &str = "they used up their budget";

/// The further runs: how each fills the inputs, and the size that it aims at for each dim.
const TRIALS: [(Fill, i64); 9] = [
    (Fill::Same(1.0), 3),
    (Fill::Same(0.0), 1),
    (Fill::Counting, 5),
    (Fill::Same(0.5), 2),
    (Fill::Same(-1.0), 4),
    (Fill::Stepped(1.0), 2),
    (Fill::Stepped(-1.0), 3),
    (Fill::Same(1e15), 2),
    (Fill::Same(-1e15), 2),
];

/// Something that went wrong at a node, whatever the inputs.
#[derive(Clone, Debug)]
pub(crate) struct RunFault {
    pub item: ItemId,
    pub code: Code,
    pub evidence: Evidence,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Evidence {
    /// An element that the kernel gave.
    Witness(Witness),
    /// The message with which the kernel refused.
    Failure(String),
    /// A whole message about what the node gave.
    Remark(String),
}

/// A fault of the first run, while it is being tried.
struct Suspect<'a> {
    fault: RunFault,
    item: ItemView<'a>,
    confirmations: usize,
}

/// The spot-checks of one model.
#[derive(Clone, Default)]
pub(crate) struct SpotChecks {
    /// The first run. It is kept for its sample values, and so that the next spot-checks reuse it for unchanged nodes.
    first: Arc<RunLog>,
    /// The work that `first` stands for, which it no longer spends when it is reused.
    first_work: u64,
    pub faults: Vec<RunFault>,
    /// Why they stopped early, if they did.
    pub shortfall: Option<&'static str>,
}

/// The inputs of one run.
struct Sample {
    inputs: FxHashMap<Name, Fact>,
    sizes: Sizes,
    /// Whether every input that has a known type was given elements.
    is_whole: bool,
}

impl SpotChecks {
    /// Checks the model of `inference`. If that is cancelled, nothing may be read until another update has finished.
    pub fn update(&mut self, inference: &Inference, control: &Control) -> Result<(), Cancelled> {
        // What a run left out for want of budget would stay left out.
        if self.shortfall.is_some() {
            *self = SpotChecks::default();
        }
        self.faults.clear();
        let Some(sample) = sample(inference, Fill::Random, 2) else {
            self.shortfall = Some("no small input sizes meet the graph's requirements");
            return Ok(());
        };
        // Other frameworks pass their weights as inputs. Too many to make up are absent, which is no shortfall.
        if !sample.is_whole && inference.model().dialect != Dialect::Onnx {
            *self = SpotChecks::default();
            return Ok(());
        }
        let work = if count_weights(&inference.model().graph) > MOST_WEIGHTS { WORK_WITHOUT_WEIGHTS } else { WORK };
        let first =
            Arc::new(RunLog::record(inference.model(), sample.inputs, limits(work, control), &self.first, control)?);
        self.first = first.clone();
        self.first_work = self.first_work.max(work - first.work_left);
        let faults = || first.mishaps.iter().flat_map(|mishap| &mishap.faults);
        if first.work_left == 0 || faults().any(|fault| fault.code == code::LIMIT_EXCEEDED) {
            self.shortfall = Some(OUT_OF_BUDGET);
        } else if !sample.is_whole {
            self.shortfall = Some("an input is too large to make up");
        }

        let (proved, open): (Vec<_>, Vec<_>) =
            suspects(inference, &first).into_iter().partition(Suspect::needs_no_trial);
        self.faults.extend(proved.into_iter().map(|suspect| suspect.fault));
        if let Some((item, message)) = spoiling_weight(&inference.main(), &first) {
            let evidence = Evidence::Remark(message);
            self.faults.push(RunFault { item: item.id(), code: code::NON_FINITE, evidence, origin: Origin::Constant });
        }
        if !faults().any(|fault| fault.level.is_error()) {
            self.faults.extend(contradiction(inference, &first, &sample.sizes));
        }
        self.try_suspects(inference, open, work.saturating_sub(self.first_work), control)
    }

    /// Runs the model on each other kind of input, and keeps the suspects that none of them clears.
    fn try_suspects(
        &mut self,
        inference: &Inference,
        mut open: Vec<Suspect<'_>>,
        mut work: u64,
        control: &Control,
    ) -> Result<(), Cancelled> {
        for (fill, near) in TRIALS {
            if open.is_empty() {
                break;
            }
            let Some(sample) = sample(inference, fill, near) else { continue };
            let run = RunLog::record(inference.model(), sample.inputs, limits(work, control), &self.first, control)?;
            work = run.work_left;
            if work == 0 {
                self.shortfall = Some(OUT_OF_BUDGET);
                return Ok(());
            }
            open.retain_mut(|suspect| suspect.survives(&run));
        }
        let confirmed = open.into_iter().filter(|suspect| suspect.confirmations >= CONFIRMATIONS);
        self.faults.extend(confirmed.map(|suspect| suspect.fault));
        Ok(())
    }

    /// What a value of the main graph held in the first run.
    pub fn sample(&self, name: Name) -> Option<&Fact> {
        self.first.main_value(name).filter(|fact| fact.constant().is_some())
    }
}

fn limits(work: u64, control: &Control) -> Limits {
    Limits { elements: MOST_ELEMENTS, work, nested_nodes: NESTED_NODES, cancel: control.cancel.clone() }
}

impl Suspect<'_> {
    fn needs_no_trial(&self) -> bool {
        let RunFault { code, origin, .. } = self.fault;
        origin == Origin::Constant || code == code::INTERNAL_ERROR || (is_narrowing(code) && origin == Origin::Bounded)
    }

    /// False if `run` computes the node and nothing goes wrong. A run that does not get that far says nothing.
    fn survives(&mut self, run: &RunLog) -> bool {
        let (item, code) = (&self.item, self.fault.code);
        if let Some(mishap) = run.mishap(item.scope().run_key(), item.id())
            && (mishap.witnesses.iter().any(|it| it.code == code) || mishap.faults.iter().any(|it| it.code == code))
        {
            self.confirmations += 1;
            return true;
        }
        // The root of 0 is 0, which says nothing of an operand that is otherwise always negative.
        let operand = item.operand(0).and_then(|operand| run.fact(&operand).constant());
        let is_root_of_zero = item.acts_as("Sqrt") && operand.is_some_and(|it| it.to_f64().iter().all(|&x| x == 0.0));
        is_root_of_zero || item.outputs().iter().all(|value| run.fact(value).value == Value::Unknown)
    }
}

/// What went wrong with values in `run`, but for what the right input might clear.
fn suspects<'a>(inference: &'a Inference, run: &RunLog) -> Vec<Suspect<'a>> {
    let mut suspects = Vec::new();
    if run.mishaps.is_empty() {
        return suspects;
    }
    let running = inference.scopes().into_iter().filter(ScopeView::is_under_main);
    let scopes: FxHashMap<ScopeKey, ScopeView<'a>> = running.map(|scope| (scope.run_key(), scope)).collect();
    for mishap in run.mishaps.iter().filter(|mishap| mishap.reach == Reach::Always) {
        let Some(item) = scopes.get(&mishap.scope).and_then(|scope| scope.item(mishap.node)) else { continue };
        for (code, evidence) in evidence_of(mishap, &item, run) {
            let origin = if code == code::INTERNAL_ERROR { Origin::AnyInput } else { origin(&item, code, run) };
            let fault = RunFault { item: item.id(), code, evidence, origin };
            suspects.push(Suspect { fault, item: item.clone(), confirmations: 0 });
        }
        if suspects.len() >= MOST_SUSPECTS {
            break;
        }
    }
    suspects.retain(|suspect| suspect.fault.origin != Origin::RightInput);
    suspects
}

fn evidence_of(mishap: &Mishap, item: &ItemView<'_>, run: &RunLog) -> Vec<(Code, Evidence)> {
    let mut found = Vec::new();
    for witness in &mishap.witnesses {
        let matters = match witness.code {
            code::NON_FINITE => reaches_an_output(item, witness.result.is_nan(), Some(run)),
            // Every division of made-up integers has a remainder.
            code::TRUNCATING_DIVISION => false,
            _ => true,
        };
        if matters {
            found.push((witness.code, Evidence::Witness(witness.clone())));
        }
    }
    for fault in mishap.faults.iter().filter(|fault| VALUE_FAILURES.contains(&fault.code)) {
        found.push((fault.code, Evidence::Failure(fault.message.clone())));
    }
    found
}

fn sample(inference: &Inference, fill: Fill, near: i64) -> Option<Sample> {
    let open = open_inputs(inference);
    let mut sizes = Sizes::default();
    choose_sizes(inference, &open, near, &mut sizes)?;
    let mut maker = InputMaker { sizes: &sizes, fill, seed: 0, allowance: MOST_ELEMENTS };
    let mut inputs = FxHashMap::default();
    let mut is_whole = true;
    for (position, &(name, ty)) in open.iter().enumerate() {
        let made = maker.make(name, position, ty);
        is_whole &= made.is_ok() || ty.dtype().is_none() || ty.shape().is_none();
        inputs.insert(name, made.unwrap_or_else(|_| at_sizes(ty, &sizes).into()));
    }
    Some(Sample { inputs, sizes, is_whole })
}

/// The first value whose type in `run` is not the inferred one, which is our own bug.
fn contradiction(inference: &Inference, run: &RunLog, sizes: &Sizes) -> Option<RunFault> {
    for item in inference.main().nodes() {
        // Inference takes unknown axes to be distinct, which made-up ones need not be.
        if item.has(Trait::Reduces) && item.input(1).is_some_and(|axes| axes.constant().is_none()) {
            return None;
        }
        // It also takes a computed size in a Reshape's target not to be the 0 that copies a dim.
        if let Some(target) = item.op().and_then(|op| item.operand(op.shape_operand?))
            && target.constant().is_none()
            && run.fact(&target).constant().and_then(Tensor::ints).is_some_and(|sizes| sizes.contains(&0))
        {
            return None;
        }
        for value in item.outputs() {
            let Some(tensor) = run.fact(&value).constant() else { continue };
            // Inference may have taken a declaration's word, and all that follows would repeat it.
            if value.declarations().iter().filter_map(ItemView::decl).any(|(_, decl)| !fits(&decl.ty, tensor)) {
                return None;
            }
            if !fits(&at_sizes(&value.fact().ty, sizes), tensor) {
                let (name, inferred, found) =
                    (value.quoted(), value.type_name(), item.dialect().type_name(&tensor.ty()));
                let message = format!(
                    "this is a bug in tensorlint: {name} was inferred to be {inferred}, but a run gave {found}"
                );
                let evidence = Evidence::Remark(message);
                return Some(RunFault {
                    item: item.id(),
                    code: code::INTERNAL_ERROR,
                    evidence,
                    origin: Origin::AnyInput,
                });
            }
        }
    }
    None
}

fn fits(ty: &Type, tensor: &Tensor) -> bool {
    let same = |(dim, &size): (&Dim, &usize)| dim.as_i64().is_none_or(|known| known < 0 || known == size as i64);
    ty.dtype().is_none_or(|dtype| dtype == tensor.dtype())
        && ty.shape().is_none_or(|dims| dims.len() == tensor.rank() && dims.iter().zip(tensor.shape()).all(same))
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
