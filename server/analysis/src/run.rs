//! Running a model for its outputs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_execute::{Limits, NodeRun, Observer, Request, ScopeKey};
use tensorlint_formats::Severity;
use tensorlint_graph::limits;
use tensorlint_graph::{AttrValue, Code, DType, Dialect, Fact, ItemId, Name, Node, Part, Tensor, Type, Value, code};
use tensorlint_ops::{Fault, Outcome, Reach, Witness};

use crate::analysis::Analysis;
use crate::diagnostics::unsorted_nodes;
use crate::drafting::{Checked, Draft, on_trip};
use crate::engine::{Control, Inference, Options, ScopeView};
use crate::publishing::{Diagnostic, Floods, publish};
use crate::running::inputs::{Fill, InputMaker, Sizes, choose_sizes, open_inputs};

/// The faults that leave a node's results unknown, though the graph is sound.
const STOPS: [Code; 4] = [code::NO_KERNEL, code::UNKNOWN_OP, code::LIMIT_EXCEEDED, code::INTERNAL_ERROR];

/// What to run a graph on.
#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    /// Which of the document's models.
    pub source: usize,
    /// Values by input name. The other inputs get their defaults, or seeded values.
    pub inputs: Vec<(Name, Fact)>,
    pub seed: u64,
    pub limits: Limits,
}

#[derive(Clone, Debug)]
pub struct RunResult {
    pub outputs: Vec<(Name, Fact)>,
    /// The inputs that were made up.
    pub seeded: Vec<(Name, Fact)>,
    pub non_finite: Option<NonFinite>,
}

/// The first node that gave NaN, or if none did, infinity.
#[derive(Clone, Debug)]
pub struct NonFinite {
    /// A sentence that names the node and gives the numbers.
    pub message: String,
    /// Where the node's operator is in the document.
    pub range: Range<usize>,
}

/// Why a run gave no outputs.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RunError {
    /// The graph has errors, or fails on these inputs.
    #[error("{}", .0.first().map_or("the graph has errors", |first| &first.message))]
    Faulty(Vec<Diagnostic>),
    #[error("there is no graph to run")]
    NoGraph,
    #[error("a value is given for {}, which is not an input", .0.quoted_whole())]
    NotAnInput(Name),
    #[error("the input {} is {declared}, but the value given is {given}", .name.quoted_whole())]
    UnfitInput { name: Name, declared: String, given: String },
    #[error("found no input sizes that meet the graph's requirements; give some with --dim")]
    NoSizes,
    #[error("cannot make up a value for the input {}: {why}", .name.quoted_whole())]
    NoInput { name: Name, why: &'static str },
    /// An absent weight, or an op with no kernel, is in the way.
    #[error("cannot compute {}: {why}", .output.quoted_whole())]
    NotComputed { output: Name, why: String },
    /// A node failed, and the user has turned its diagnostic off.
    #[error("{0}")]
    Failed(String),
    #[error("the run was cancelled")]
    Cancelled,
}

impl Analysis {
    /// Runs a model. `control` cancels the run, and counts the nodes of the main graph that have run.
    pub fn run(&self, request: &RunRequest, control: &Control) -> Result<RunResult, RunError> {
        let checked = self.checked_models().nth(request.source).ok_or(RunError::NoGraph)?;
        self.refuse_errors(request.source)?;
        let mut sizes = Sizes::default();
        let mut open = open_inputs(checked.inference);
        for (name, given) in &request.inputs {
            let inputs = &checked.model().graph.inputs;
            let decl = inputs.iter().find(|decl| decl.name == *name).ok_or(RunError::NotAnInput(*name))?;
            let dialect = checked.model().dialect;
            let Some(index) = open.iter().position(|(open, _)| open == name) else {
                admit(dialect, *name, &given.ty, &decl.ty.map_dims(without_placeholder), &mut sizes)?;
                continue;
            };
            let deduced = open.remove(index).1;
            let declared = checked.inference.unrefined().value(*name).map_or(deduced, |value| &value.fact().ty);
            admit(dialect, *name, &given.ty, declared, &mut sizes)?;
            // What is deduced of an open dim may rest on a stale declaration, so it only guides the made-up inputs.
            let _ = admit(dialect, *name, &given.ty, deduced, &mut sizes);
        }
        choose_sizes(checked.inference, &open, 2, &mut sizes).ok_or(RunError::NoSizes)?;
        let run_with = |fill| {
            let mut maker = InputMaker { sizes: &sizes, fill, seed: request.seed, allowance: limits::ELEMENTS };
            let mut seeded = Vec::new();
            for (position, &(name, ty)) in open.iter().enumerate() {
                seeded.push((name, maker.make(name, position, ty).map_err(|why| RunError::NoInput { name, why })?));
            }
            self.run_once(checked, request, seeded, control)
        };
        let first = run_with(Fill::Random);
        // Made-up integers may be out of range as indices, or zero as divisors, through no fault of the graph.
        if matches!(first, Err(RunError::Faulty(_)))
            && open.iter().any(|(_, ty)| ty.dtype().is_some_and(DType::is_integer))
        {
            for fill in [Fill::Same(1.0), Fill::Same(0.0)] {
                let result = run_with(fill);
                if !matches!(result, Err(RunError::Faulty(_))) {
                    return result;
                }
            }
        }
        first
    }

    fn refuse_errors(&self, source: usize) -> Result<(), RunError> {
        let mut errors = self.diagnostics();
        // The main graph is sorted for the run, as ONNX Runtime would sort it.
        errors.retain(|it| it.source == source && it.severity == Severity::Error && it.code != unsorted_nodes::CODE);
        if errors.is_empty() { Ok(()) } else { Err(RunError::Faulty(errors)) }
    }

    fn run_once(
        &self,
        checked: Checked<'_>,
        request: &RunRequest,
        seeded: Vec<(Name, Fact)>,
        control: &Control,
    ) -> Result<RunResult, RunError> {
        let model = checked.inference.model();
        let inputs = request.inputs.iter().chain(&seeded).cloned().collect();
        let limits = Limits { cancel: control.cancel.clone(), ..request.limits.clone() };
        let run = Request { inputs, seed: request.seed, limits, keeps_weights: false };
        let mut watcher = Watcher { control, seen: Seen::default() };
        let finished = tensorlint_execute::run(model, &run, &mut watcher).map_err(|_| RunError::Cancelled)?;
        let seen = watcher.seen;
        if let Some((node, fault)) = &seen.failure {
            return Err(self.explain_failure(checked, run.inputs, *node, fault));
        }
        let mut outputs = Vec::new();
        for (decl, fact) in model.graph.outputs.iter().zip(finished.outputs) {
            if !is_computed(&fact) {
                return Err(RunError::NotComputed {
                    output: decl.name,
                    why: why_not_computed(checked.inference, seen),
                });
            }
            outputs.push((decl.name, fact.load().cloned().map_or(fact, Fact::from)));
        }
        let non_finite = non_finite(checked, seen, &outputs);
        Ok(RunResult { outputs, seeded, non_finite })
    }

    /// Inference on the same inputs mostly sees the failure too, and knows its cause.
    fn explain_failure(
        &self,
        checked: Checked<'_>,
        mut inputs: FxHashMap<Name, Fact>,
        node: ItemId,
        fault: &Fault,
    ) -> RunError {
        // In this run, each default that was not replaced is what the input holds.
        for input in checked.model().graph.inputs.iter() {
            if let Some(value) = checked.inference.main().value(input.name) {
                inputs.entry(input.name).or_insert_with(|| value.fact().clone());
            }
        }
        let bound =
            self.with_options(&Options { inputs: Arc::new(inputs), ignore_declared: true, ..Options::default() });
        if let Err(error) = bound.refuse_errors(checked.index) {
            return error;
        }
        let Some(checked) = bound.checked_models().nth(checked.index) else { return RunError::NoGraph };
        let mut draft = checked.inference.item(node).and_then(|item| Draft::of_fault(&item, fault));
        if let Some(draft) = &mut draft {
            draft.is_conditional = false;
        }
        let diagnostics = publish(checked, Vec::new(), Vec::from_iter(draft), Floods::Joined);
        if diagnostics.is_empty() { RunError::Failed(fault.message.clone()) } else { RunError::Faulty(diagnostics) }
    }
}

fn without_placeholder(dim: &Dim) -> Dim {
    if dim.as_symbol().is_some_and(Symbol::is_placeholder) { Dim::UNKNOWN } else { dim.clone() }
}

/// Checks the type of a value that is given for an input, and notes the sizes that it gives to named dims.
fn admit(dialect: Dialect, name: Name, given: &Type, declared: &Type, sizes: &mut Sizes) -> Result<(), RunError> {
    let unfit = |remark: &str| {
        Err(RunError::UnfitInput {
            name,
            declared: dialect.type_name(declared),
            given: dialect.type_name(given) + remark,
        })
    };
    if given.differs_in_kind(declared) {
        return unfit("");
    }
    let (Some(dims), Some(actual)) = (declared.shape(), given.shape()) else { return Ok(()) };
    if dims.len() != actual.len() {
        return unfit("");
    }
    for (dim, size) in dims.iter().zip(actual) {
        let Some(size) = size.as_i64() else { continue };
        if let Some(symbol) = dim.as_symbol() {
            let earlier = *sizes.entry(symbol.clone()).or_insert(size);
            if earlier != size {
                return unfit(&format!(", and another axis makes {dim} {earlier}"));
            }
        } else if dim.as_i64().is_some_and(|fixed| fixed != size) {
            return unfit("");
        }
    }
    Ok(())
}

/// The first of each kind of trouble in a run.
#[derive(Default)]
struct Seen {
    failure: Option<(ItemId, Fault)>,
    /// The message of a fault that is among [`STOPS`].
    stop: Option<String>,
    /// A node that gave no value and no reason.
    silent: Option<Arc<Node>>,
    /// NaN comes before any infinity.
    non_finite: Option<(Arc<Node>, Witness)>,
}

struct Watcher<'a> {
    control: &'a Control,
    seen: Seen,
}

impl Observer for Watcher<'_> {
    fn node(&mut self, run: &NodeRun<'_>, outcome: &Outcome) {
        let seen = &mut self.seen;
        if run.scope == ScopeKey::MAIN {
            self.control.progress.fetch_add(1, Ordering::Relaxed);
        }
        for fault in &outcome.faults {
            if fault.level.is_error() && run.reach == Reach::Always {
                let mut fault = fault.clone();
                fault.message.extend(run.trip.map(on_trip));
                seen.failure.get_or_insert((run.node.id, fault));
            } else if STOPS.contains(&fault.code) {
                seen.stop.get_or_insert_with(|| fault.message.clone());
            }
        }
        let mut results = run.node.outputs.iter().zip(&outcome.outputs);
        if seen.silent.is_none()
            && results.any(|(name, fact)| !name.is_empty() && fact.value == Value::Unknown)
            && (run.node.inputs.is_empty() || run.node.outputs.iter().any(|name| !name.is_inline()))
        {
            seen.silent = Some(run.node.clone());
        }
        for witness in outcome.witnesses.iter().filter(|witness| witness.code == code::NON_FINITE) {
            if seen.non_finite.as_ref().is_none_or(|(_, first)| witness.result.is_nan() && !first.result.is_nan()) {
                seen.non_finite = Some((run.node.clone(), witness.clone()));
            }
        }
    }
}

fn non_finite(checked: Checked<'_>, seen: Seen, outputs: &[(Name, Fact)]) -> Option<NonFinite> {
    if let Some((node, witness)) = seen.non_finite {
        let what = if witness.result.is_nan() { "NaN" } else { "infinity" };
        let message = format!("{what} first appears at the {} {}: {}", node.op, node.label().quoted(), witness.wording);
        return Some(NonFinite { message, range: checked.source.locate(node.id.at(Part::Op))? });
    }
    let (name, _) = outputs.iter().find(|(_, fact)| fact.load().and_then(Tensor::first_non_finite).is_some())?;
    let message = format!("{} holds NaN or infinity, which comes from an input or a constant", name.quoted());
    Some(NonFinite { message, range: checked.source.locate(checked.inference.main().value(*name)?.place()?)? })
}

fn is_computed(fact: &Fact) -> bool {
    fact.load().is_some() || fact.items().is_some_and(|items| items.iter().all(is_computed))
}

fn why_not_computed(inference: &Inference, seen: Seen) -> String {
    let scopes = inference.scopes();
    if let Some(absent) = scopes.iter().find_map(absent_weight) {
        return absent;
    }
    let noted = scopes.iter().flat_map(ScopeView::noted);
    let unknown = noted.flat_map(|item| item.rule_faults()).find(|fault| fault.code == code::UNKNOWN_OP);
    match (seen.stop.or(unknown.map(|fault| fault.message.clone())), seen.silent) {
        (Some(message), _) => message,
        (None, Some(node)) if node.dialect() != Dialect::Onnx && node.inputs.is_empty() => {
            format!("the file does not hold the elements of {}", node.label().quoted())
        }
        (None, Some(node)) => {
            format!("this case of {} is not supported, at {}", node.op.quoted(), node.label().quoted())
        }
        (None, None) => "it has no value".into(),
    }
}

/// Why the first weight of `scope` that is read but has no elements has none.
fn absent_weight(scope: &ScopeView<'_>) -> Option<String> {
    let graph = scope.graph();
    let initializers =
        graph.inputs.iter().chain(graph.locals.iter()).filter_map(|it| Some((it.name, it.data.as_ref()?)));
    let constants = graph.nodes.iter().filter_map(|node| match node.attribute("value")? {
        AttrValue::Tensor(literal) => Some((node.output(0)?, literal)),
        _ => None,
    });
    for (name, literal) in initializers.chain(constants) {
        if scope.value(name).is_some_and(|value| value.use_count() > 0)
            && let Err(why) = literal.decode()
        {
            return Some(format!("the elements of {} are not at hand: {why}", name.quoted()));
        }
    }
    None
}
