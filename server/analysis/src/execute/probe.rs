//! Spot-checks: running a graph on small made-up inputs, and keeping what cannot be blamed on those inputs.
//!
//! The first run uses tame random values. What goes wrong there is a suspect. It stands at once if the graph's own
//! constants decide it; otherwise it must go wrong again on every other kind of input that reaches the node, so that
//! `Log(X)` is cleared by one positive `X`, and `Log(Neg(Abs(X)))` by none. A suspect that only the right
//! input could clear, such as `Log(X - 1e6)`, is dropped untried.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, Dialect, Fact, Graph, ItemId, Name, Type, Value};
use tensorlint_ops::{Reach, Settings};

use super::inputs::{Fill, Maker, Sizes, choose_sizes, open_inputs};
use super::origin::{Origin, origin};
use super::run::noted_in_order;
use super::spread::{escapes, spoiling_weight};
use crate::{Cancelled, Control, Finding, Inference, ItemView, Options, code};

/// The budget for all the runs on one model, in elements read and written. It is work and not time, so results repeat.
const WORK: u64 = 80_000_000;
/// A model with more weights than this cannot be run through, so only as much is spent as leaves them on the disk.
const MOST_WEIGHTS: usize = 60_000_000;
const WORK_WITHOUT_WEIGHTS: u64 = 2_000_000;
const NESTED_VISITS: u64 = 200_000;
/// The most elements in one tensor, and in all the inputs together.
const MOST_ELEMENTS: usize = 1 << 22;
const MOST_SUSPECTS: usize = 32;
/// How many of the further runs must reach a suspect's node for it to stand.
const CONFIRMATIONS: usize = 3;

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
pub(crate) struct Spot {
    pub(crate) item: ItemId,
    pub(crate) code: &'static str,
    pub(crate) witness: String,
    pub(crate) kind: Said,
    pub(crate) origin: Origin,
    confirmations: usize,
}

/// What a witness is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Said {
    /// The numbers of a suspect result.
    Numbers,
    /// A whole message about a suspect result.
    Whole,
    /// The message with which a kernel refused.
    Refusal,
}

/// The spot-checks of one model.
#[derive(Clone, Default)]
pub(crate) struct Probe {
    /// The first run. It is kept for its sample values, and so that the next probe reuses it for unchanged nodes.
    first: Inference,
    /// The work that `first` stands for, which it no longer spends when it is reused.
    first_work: u64,
    pub(crate) spots: Vec<Spot>,
    /// Why it stopped early, if it did.
    pub(crate) shortfall: Option<&'static str>,
}

const OUT_OF_BUDGET: &str = "they used up their budget";

impl Probe {
    /// Probes the model of `inference`. If it is cancelled, nothing may be read until another update has finished.
    pub(crate) fn update(&mut self, inference: &Inference, outer: &Control) -> Result<(), Cancelled> {
        let work = if count_weights(&inference.model().graph) > MOST_WEIGHTS { WORK_WITHOUT_WEIGHTS } else { WORK };
        let mut control = Control { work, nested_visits: NESTED_VISITS, ..outer.clone() };
        // What a run left out for want of budget would stay left out.
        if self.shortfall.take().is_some() {
            *self = Probe::default();
        }
        self.spots.clear();
        let Some((options, sizes, is_whole)) = trial(inference, Fill::Random, 2) else {
            self.shortfall = Some("no small input sizes meet the graph's requirements");
            return Ok(());
        };
        // Other frameworks pass their weights as inputs. Too many to make up are absent, which is no shortfall.
        if !is_whole && inference.model().dialect != Dialect::Onnx {
            *self = Probe::default();
            return Ok(());
        }
        let ran = self.first.update(inference.model(), &options, &mut control);
        self.shortfall = (control.work == 0).then_some(OUT_OF_BUDGET);
        self.shortfall = self.shortfall.or((!is_whole).then_some("an input is too large to make up"));
        self.first_work = self.first_work.max(work - control.work);
        ran?;
        control.work = work.saturating_sub(self.first_work);

        let mut noted = Vec::new();
        noted_in_order(&self.first.main(), &mut noted);
        let stopped = |item: &ItemView<'_>| failures(item).any(|fault| fault.code == code::LIMIT_EXCEEDED);
        self.shortfall = self.shortfall.or(noted.iter().any(stopped).then_some(OUT_OF_BUDGET));
        let running = noted.iter().filter(|item| item.scope().reach() == Reach::Always);
        let (proved, mut open): (Vec<_>, Vec<_>) = running
            .flat_map(|item| suspects(inference, item))
            .take(MOST_SUSPECTS)
            .filter(|spot| spot.origin != Origin::Steered)
            .partition(Spot::needs_no_trial);
        self.spots = proved;
        if let Some((item, witness)) = spoiling_weight(&self.first.main()) {
            let (item, code) = (item.id(), code::NON_FINITE);
            self.spots.push(Spot {
                item,
                code,
                witness,
                kind: Said::Whole,
                origin: Origin::Constant,
                confirmations: 0,
            });
        }
        if !noted.iter().any(|item| failures(item).any(|fault| fault.level.is_error())) {
            self.spots.extend(contradiction(inference, &self.first, &sizes));
        }
        for (fill, near) in TRIALS {
            let Some((options, ..)) = trial(inference, fill, near).filter(|_| !open.is_empty()) else { continue };
            let mut run = self.first.clone();
            run.update(inference.model(), &options, &mut control)?;
            if control.work == 0 {
                self.shortfall = Some(OUT_OF_BUDGET);
                return Ok(());
            }
            open.retain_mut(|spot| spot.survives(&run));
        }
        self.spots.extend(open.into_iter().filter(|spot| spot.confirmations >= CONFIRMATIONS));
        Ok(())
    }

    /// What a value of the main graph held in the first run.
    pub(crate) fn sample(&self, name: Name) -> Option<&Fact> {
        Some(self.first.main().value(name)?.fact()).filter(|fact| fact.constant().is_some())
    }
}

impl Spot {
    fn needs_no_trial(&self) -> bool {
        let is_narrowing = [code::LOSSY_CAST, code::INTEGER_OVERFLOW].contains(&self.code);
        self.origin == Origin::Constant
            || self.code == code::INTERNAL_ERROR
            || (is_narrowing && self.origin == Origin::Bounded)
    }

    /// False if `run` computes the node and nothing goes wrong. A run that does not get that far says nothing.
    fn survives(&mut self, run: &Inference) -> bool {
        let Some(item) = run.item(self.item) else { return true };
        let recurs = item.events().iter().any(|event| event.code == self.code)
            || failures(&item).any(|fault| fault.code == self.code);
        self.confirmations += usize::from(recurs);
        // The root of 0 is 0, which says nothing of an operand that is otherwise always negative.
        let is_zero = |operand: crate::ValueView<'_>| {
            operand.fact().constant().is_some_and(|it| it.to_f64().iter().all(|&x| x == 0.0))
        };
        recurs
            || (item.is("Sqrt") && item.input(0).is_some_and(is_zero))
            || item.outputs().iter().all(|value| value.fact().value == Value::Unknown)
    }
}

fn failures<'a>(item: &ItemView<'a>) -> impl Iterator<Item = &'a tensorlint_ops::Fault> + use<'a> {
    item.findings().iter().filter_map(|finding| if let Finding::Fault(fault) = finding { Some(fault) } else { None })
}

/// What went wrong at `item` that is about values. A shape that fails at sample sizes is a matter for inference.
fn suspects(inference: &Inference, item: &ItemView<'_>) -> Vec<Spot> {
    const FAILURES: [&str; 4] =
        [code::DIVISION_BY_ZERO, code::INDEX_OUT_OF_RANGE, code::NEGATIVE_SIZE, code::INTERNAL_ERROR];
    let is_suspect = |code| match code {
        code::NON_FINITE => escapes(item),
        _ => code != code::TRUNCATING_DIVISION,
    };
    let events = item
        .events()
        .iter()
        .filter(|event| is_suspect(event.code))
        .map(|event| (event.code, &event.witness, Said::Numbers));
    let refusals = failures(item)
        .filter(|fault| FAILURES.contains(&fault.code))
        .map(|fault| (fault.code, &fault.message, Said::Refusal));
    let spot = |(code, witness, kind): (_, &String, _)| Spot {
        item: item.id(),
        code,
        witness: witness.clone(),
        kind,
        origin: if code == code::INTERNAL_ERROR { Origin::Free } else { origin(inference, item, code) },
        confirmations: 0,
    };
    events.chain(refusals).map(spot).collect()
}

/// The options for one run, the sizes that it gives the dims, and whether every input that could be has been made.
fn trial(inference: &Inference, fill: Fill, near: i64) -> Option<(Options, Sizes, bool)> {
    let (open, mut sizes) = (open_inputs(inference), Sizes::default());
    choose_sizes(inference, &open, near, &mut sizes)?;
    let mut maker = Maker { sizes: &sizes, fill, seed: 0, allowance: MOST_ELEMENTS };
    let (mut inputs, mut is_whole) = (FxHashMap::default(), true);
    for (position, &(name, ty)) in open.iter().enumerate() {
        let made = maker.make(name, position, ty).ok();
        is_whole &= made.is_some() || ty.dtype().is_none() || ty.shape().is_none();
        inputs.insert(name, made.unwrap_or_else(|| at_sizes(ty, &sizes).into()));
    }
    let settings = Settings { most_elements: MOST_ELEMENTS, ..Settings::EXECUTE };
    Some((Options { inputs: Arc::new(inputs), ignore_declared: true, settings, ..Options::default() }, sizes, is_whole))
}

fn at_sizes(ty: &Type, sizes: &Sizes) -> Type {
    let mut ty = ty.clone();
    for dim in ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut()).into_iter().flatten() {
        *dim = dim.evaluate(&|symbol| sizes.get(symbol).copied()).map_or(Dim::UNKNOWN, Dim::from);
    }
    ty
}

/// The first value whose executed type is not the inferred one, which is our own bug.
fn contradiction(inference: &Inference, run: &Inference, sizes: &Sizes) -> Option<Spot> {
    let executed = run.main();
    for item in inference.main().nodes() {
        // Inference takes unknown axes to be distinct, which made-up ones need not be.
        let is_reduction = item.node().is_some_and(|node| node.op.starts_with("Reduce"));
        if is_reduction && item.input(1).is_some_and(|axes| axes.fact().constant().is_none()) {
            return None;
        }
        for value in item.outputs() {
            let Some(tensor) = executed.value(value.name()).and_then(|value| value.fact().constant()) else { continue };
            // Inference may have taken a declaration's word, and all that follows would repeat it.
            if value.declarations().iter().filter_map(ItemView::decl).any(|(_, decl)| !fits(&decl.ty, tensor)) {
                return None;
            }
            if !fits(&at_sizes(&value.fact().ty, sizes), tensor) {
                let (name, inferred) = (value.name().quoted(), &value.fact().ty);
                let witness = format!(
                    "this is a bug in tensorlint: {name} was inferred to be {inferred}, but a run gave {}",
                    tensor.ty()
                );
                let (item, code) = (item.id(), code::INTERNAL_ERROR);
                return Some(Spot { item, code, witness, kind: Said::Whole, origin: Origin::Free, confirmations: 0 });
            }
        }
    }
    None
}

fn fits(ty: &Type, tensor: &tensorlint_graph::Tensor) -> bool {
    let same = |(dim, &size): (&Dim, &usize)| dim.as_i64().is_none_or(|known| known < 0 || known == size as i64);
    ty.dtype().is_none_or(|dtype| dtype == tensor.dtype())
        && ty.shape().is_none_or(|dims| dims.len() == tensor.rank() && dims.iter().zip(tensor.shape()).all(same))
}

fn count_weights(graph: &Graph) -> usize {
    let mut count = 0usize;
    graph.walk(&mut |graph| {
        let initializers = graph.inputs.iter().chain(graph.locals.iter()).filter_map(|decl| decl.data.as_ref());
        let attributes = graph.nodes.iter().flat_map(|node| &node.attributes);
        let constants =
            attributes.filter_map(
                |attribute| if let AttrValue::Tensor(literal) = &attribute.value { Some(literal) } else { None },
            );
        count = initializers.chain(constants).fold(count, |count, literal| count.saturating_add(literal.count()));
    });
    count
}
