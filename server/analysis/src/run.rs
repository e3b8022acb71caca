//! Running a model for its outputs.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_execute::{Limits, Request};
use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Decl, Fact, ItemId, Name, Node, Part, Tensor, code, limits};
use tensorlint_ops::{Fault, Reach};

use crate::analysis::Analysis;
use crate::diagnostics::unsorted_nodes;
use crate::drafting::{Checked, Draft, on_trip};
use crate::engine::{Control, Options};
use crate::publishing::{Diagnostic, Directives, Floods, publish};
use crate::running::inputs::{Fill, InputMaker, choose_sizes};
use crate::running::{Detail, Mishap, RunLog, UnfitInput, fit_inputs, harm_of, why_not_computed};

/// What to run a graph on.
#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    /// Which of the document's models.
    pub source: usize,
    /// Values by input name. The other inputs get their defaults, or seeded values.
    pub inputs: Vec<(Name, Fact)>,
    /// Values of the main graph to give beside the outputs.
    pub values: Vec<Name>,
    pub seed: u64,
    pub limits: Limits,
}

#[derive(Clone, Debug)]
pub struct RunResult {
    pub outputs: Vec<(Name, Fact)>,
    /// Those of [`RunRequest::values`] that were computed.
    pub values: Vec<(Name, Fact)>,
    /// Why there are no outputs, though some of those values were reached.
    pub stopped: Option<RunError>,
    /// The inputs that were made up.
    pub seeded: Vec<(Name, Fact)>,
    pub non_finite: Option<NonFinite>,
}

/// The first node that gave NaN or infinity, of those that harmed the outputs.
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
    #[error(transparent)]
    Unfit(#[from] UnfitInput),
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
        let fitted = fit_inputs(checked.inference, &request.inputs)?;
        let (mut sizes, open) = (fitted.sizes, fitted.open);
        choose_sizes(checked.inference, &open, 2, &mut sizes).ok_or(RunError::NoSizes)?;
        let run_with = |fill| {
            let (inference, seed) = (checked.inference, request.seed);
            let mut maker = InputMaker { inference, sizes: &sizes, fill, seed, allowance: limits::ELEMENTS };
            let seeded = maker.make_all(&open).map_err(|(name, why)| RunError::NoInput { name, why })?;
            self.run_once(checked, request, seeded, control)
        };
        let has_failed = |result: &Result<RunResult, RunError>| {
            matches!(result, Err(RunError::Faulty(_)) | Ok(RunResult { stopped: Some(RunError::Faulty(_)), .. }))
        };
        let first = run_with(Fill::Random);
        // Made-up integers may be out of range as indices, or zero as divisors, through no fault of the graph.
        if has_failed(&first) && open.iter().any(|(_, ty)| ty.dtype().is_some_and(DType::is_integer)) {
            for fill in [Fill::Same(1.0), Fill::Same(0.0)] {
                let result = run_with(fill);
                if !has_failed(&result) {
                    return result;
                }
            }
        }
        first
    }

    pub(crate) fn refuse_errors(&self, source: usize) -> Result<(), RunError> {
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
        let mut model = checked.inference.model().clone();
        let output_count = model.graph.outputs.len();
        if !request.values.is_empty() {
            let graph = Arc::make_mut(&mut model.graph);
            let asked = request.values.iter().map(|&name| Decl { name, ..Decl::default() });
            graph.outputs = graph.outputs.iter().map(|decl| Decl::clone(decl)).chain(asked).collect::<Vec<_>>().into();
        }
        let inputs = request.inputs.iter().chain(&seeded).cloned().collect();
        let limits = Limits { cancel: control.cancel.clone(), ..request.limits.clone() };
        let request = Request { inputs, seed: request.seed, limits, ..Request::default() };
        let run = RunLog::record(&model, &request, Detail::Trouble, &RunLog::default(), control);
        let run = run.map_err(|_| RunError::Cancelled)?;
        let loaded = |fact: &Fact| fact.load().cloned().map_or_else(|| fact.clone(), Fact::from);
        let mut outputs: Vec<_> =
            model.graph.outputs.iter().map(|it| it.name).zip(run.outputs.iter().map(loaded)).collect();
        let stopped = self.failure_of(checked, &run, request.inputs).or_else(|| {
            let &(output, _) = outputs.iter().find(|(_, fact)| !is_computed(fact))?;
            Some(RunError::NotComputed { output, why: why_not_computed(checked.inference, &run) })
        });
        let mut values = outputs.split_off(output_count);
        values.retain(|(_, fact)| is_computed(fact));
        match stopped {
            Some(error) if values.is_empty() => Err(error),
            Some(_) => Ok(RunResult { outputs: Vec::new(), values, stopped, seeded, non_finite: None }),
            None => Ok(RunResult { non_finite: non_finite(checked, &run, &outputs), outputs, values, stopped, seeded }),
        }
    }

    fn failure_of(&self, checked: Checked<'_>, run: &RunLog, inputs: FxHashMap<Name, Fact>) -> Option<RunError> {
        for mishap in run.mishaps.iter().filter(|mishap| mishap.reach == Reach::Always) {
            if let Some(mut fault) = mishap.faults.iter().find(|fault| fault.level.is_error()).cloned() {
                fault.message.extend(mishap.trip.map(on_trip));
                return Some(self.explain_failure(checked, inputs, mishap.node, &fault));
            }
        }
        None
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
        let diagnostics =
            publish(checked, &Directives::of(checked.document), Vec::new(), Vec::from_iter(draft), Floods::Joined);
        if diagnostics.is_empty() { RunError::Failed(fault.message.clone()) } else { RunError::Faulty(diagnostics) }
    }
}

/// The first NaN or infinity of `run` that does any harm.
fn non_finite(checked: Checked<'_>, run: &RunLog, outputs: &[(Name, Fact)]) -> Option<NonFinite> {
    let scopes = if run.mishaps.is_empty() { Vec::new() } else { checked.inference.scopes() };
    let item_of = |mishap: &Mishap| {
        scopes.iter().find(|scope| scope.is_under_main() && scope.run_key() == mishap.scope)?.item(mishap.node)
    };
    let described = |node: &Node| format!("the {} {}", node.op, node.label().quoted());
    for mishap in &run.mishaps {
        let Some(witness) = mishap.witnesses.iter().find(|witness| witness.code == code::NON_FINITE) else { continue };
        let Some(item) = item_of(mishap) else { continue };
        let Some(harm) = harm_of(&item, witness, Some(run)) else { continue };
        let what = if witness.result.is_nan() { "NaN" } else { "infinity" };
        let mut message = format!("{what} first appears at {}: {}", described(item.node()?), witness.wording);
        if let Some((node, what)) = harm.consequence() {
            message += &format!("; {} {what}", described(checked.inference.item(node)?.node()?));
        }
        return Some(NonFinite { message, range: checked.source.locate(mishap.node.at(Part::Op))? });
    }
    let (name, _) = outputs.iter().find(|(_, fact)| fact.load().and_then(Tensor::first_non_finite).is_some())?;
    let message = format!("{} holds NaN or infinity, which comes from an input or a constant", name.quoted());
    Some(NonFinite { message, range: checked.source.locate(checked.inference.main().value(*name)?.place()?)? })
}

fn is_computed(fact: &Fact) -> bool {
    fact.load().is_some() || fact.items().is_some_and(|items| items.iter().all(is_computed))
}
