//! Whether a float32 model survives float16 or bfloat16, and which nodes must stay as they are.
//!
//! Every verdict comes from running the converted model beside the original, with each narrow result really rounded.

mod explain;
mod keeping;
mod search;

use rustc_hash::FxHashSet;
use tensorlint_execute::{Limits, Request};
use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Edit, Fact, ItemId, Model, Name, Node, Type, limits};

use self::keeping::Keeping;
use self::search::Trials;
use crate::analysis::Analysis;
use crate::editing::Rewidening;
use crate::engine::{Control, Inference};
use crate::publishing::{Diagnostic, Directives, Floods, publish};
use crate::run::{RunError, RunRequest};
use crate::running::distance::is_all_nan;
use crate::running::fit_inputs;
use crate::running::inputs::{Fill, InputMaker, choose_sizes};
use crate::running::magnitudes::Magnitudes;

/// The search aims this far below the tolerance, since other inputs will give other errors.
const MARGIN: f64 = 0.7;
/// The sizes of seeded inputs: along their first axis, and along the others.
const SEEDED_BATCH: i64 = 2;
const SEEDED_LENGTH: i64 = 32;

#[derive(Clone, Debug)]
pub struct PrecisionRequest {
    /// float16 or bfloat16.
    pub to: DType,
    /// The inputs that are not here are seeded.
    pub inputs: Vec<(Name, Fact)>,
    /// The largest error that counts as surviving. `None` for the usual one.
    pub tolerance: Option<f64>,
}

/// What was found. An error is the largest relative distance of an output from its value in float32.
#[derive(Clone, Debug)]
pub struct Precision {
    pub to: DType,
    pub tolerance: f64,
    /// With every node narrowed that can be. It is infinite if that model gives NaN or fails.
    pub error: f64,
    /// With the nodes of `kept` left in float32.
    pub mixed_error: f64,
    pub kept: Vec<Name>,
    /// How many nodes are narrowed.
    pub narrowed: usize,
    /// The nodes whose op takes no such type at the model's opset, or that never ran.
    pub unconvertible: Vec<Name>,
    pub seeded: Vec<(Name, Type)>,
    pub diagnostics: Vec<Diagnostic>,
    /// For each node of the model, in the order of [`Model::walk`], whether it is narrowed.
    is_narrowed: Vec<bool>,
}

#[derive(Debug, thiserror::Error)]
pub enum PrecisionError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("only a file that is one ONNX model can be converted")]
    NotOnnx,
    #[error("no node computes in float32; to find what overflows in a model that is narrow already, use `check`")]
    NothingToConvert,
    #[error("none of the model's ops takes {0} at its opset; bfloat16 came with opset 13, and for Conv with 22")]
    NoOpTakes(DType),
    #[error("the model gives NaN in float32 too, so there is nothing to compare with: {0}")]
    Spoilt(String),
    #[error("this is a bug in tensorlint: the converted model has an error: {0}")]
    Broken(String),
}

impl Precision {
    /// Whether the model survives with every node narrowed.
    pub fn is_safe(&self) -> bool {
        self.error <= self.tolerance
    }

    /// The edits that make the mixed model. `analysis` is of the same model, as text or as a binary.
    pub fn edits(&self, analysis: &Analysis) -> Vec<Edit> {
        let nodes = all_nodes(analysis.as_written(0).model());
        let narrowed: FxHashSet<ItemId> =
            nodes.iter().zip(&self.is_narrowed).filter(|it| *it.1).map(|it| it.0.id).collect();
        Rewidening::new(analysis.unbound().inference(0), DType::Float, self.to).edits(&|node| narrowed.contains(&node))
    }
}

impl Analysis {
    /// Tries the model in a narrower float type. `control` cancels that, and counts the runs.
    pub fn precision(&self, request: &PrecisionRequest, control: &Control) -> Result<Precision, PrecisionError> {
        let checked = self.checked_models().next().ok_or(RunError::NoGraph)?;
        if !checked.is_whole_model() || self.models().count() > 1 {
            return Err(PrecisionError::NotOnnx);
        }
        self.refuse_errors(0)?;
        // Sizes that are bound for now must not decide what is written.
        let inference = self.unbound().inference(0);
        let narrowing = Rewidening::new(inference, DType::Float, request.to);
        let seeded = seeded_inputs(checked.inference, &request.inputs)?;
        let inputs: Vec<_> = request.inputs.iter().chain(&seeded).cloned().collect();
        let limits = Limits { cancel: control.cancel.clone(), ..Limits::default() };
        let run = Request { inputs: inputs.iter().cloned().collect(), limits, ..Request::default() };
        let quiet = Control { cancel: control.cancel.clone(), ..Control::default() };
        let exact = self.run(&RunRequest { inputs, ..RunRequest::default() }, &quiet)?;
        if let Some(found) = exact.non_finite.filter(|_| exact.outputs.iter().any(|(_, it)| is_all_nan(it))) {
            return Err(PrecisionError::Spoilt(found.message));
        }
        let magnitudes = Magnitudes::measure(inference.model(), &run, request.to).map_err(|_| RunError::Cancelled)?;
        let keeping = Keeping::new(&narrowing, &magnitudes, request.to);
        if keeping.movable.is_empty() {
            let has_floats = !keeping.unconvertible().is_empty();
            return Err(if has_floats {
                PrecisionError::NoOpTakes(request.to)
            } else {
                PrecisionError::NothingToConvert
            });
        }

        let tolerance = request.tolerance.unwrap_or(if request.to == DType::Float16 { 0.01 } else { 0.05 });
        let outputs = exact.outputs.into_iter().map(|(_, fact)| fact).collect();
        let mut trials = Trials { model: inference.model(), narrowing: &narrowing, run, outputs, control, runs: 0 };
        let error = trials.error(&keeping.movable.iter().map(|item| item.id()).collect())?;
        let aim = if error <= tolerance { tolerance } else { MARGIN * tolerance };
        let found = search::fewest_kept(&mut trials, &keeping, aim)?;
        let narrowed = keeping.narrowed(&found.kept);
        self.verify(&narrowing.edits(&|node| narrowed.contains(&node)))?;

        let severity = if error <= tolerance { Severity::Info } else { Severity::Warning };
        let drafts = explain::drafts(&keeping, &found.searched, severity);
        let kept = keeping.movable.iter().filter(|item| !narrowed.contains(&item.id()));
        Ok(Precision {
            to: request.to,
            tolerance,
            error,
            mixed_error: found.error,
            kept: kept.filter_map(|item| Some(item.node()?.label())).collect(),
            narrowed: narrowed.len(),
            unconvertible: keeping.unconvertible(),
            seeded: seeded.into_iter().map(|(name, fact)| (name, fact.ty)).collect(),
            diagnostics: publish(checked, &Directives::of(checked.document), Vec::new(), drafts, Floods::Apart),
            is_narrowed: all_nodes(self.as_written(0).model()).iter().map(|node| narrowed.contains(&node.id)).collect(),
        })
    }

    /// A run pays no heed to declarations, so the edited model is checked as well.
    fn verify(&self, edits: &[Edit]) -> Result<(), PrecisionError> {
        let model =
            self.as_written(0).model().apply(edits).ok_or(PrecisionError::Broken("it cannot be made".into()))?;
        let converted = Analysis::new(self.document().with_model(model), &self.options().without_bindings());
        converted.refuse_errors(0).map_err(|error| PrecisionError::Broken(error.to_string()))
    }
}

fn all_nodes(model: &Model) -> Vec<&Node> {
    let mut nodes = Vec::new();
    model.walk(&mut |graph| nodes.extend(graph.nodes.iter().map(|node| &**node)));
    nodes
}

/// Likely values for the inputs that are not `given`.
fn seeded_inputs(inference: &Inference, given: &[(Name, Fact)]) -> Result<Vec<(Name, Fact)>, RunError> {
    let fitted = fit_inputs(inference, given)?;
    let (mut sizes, open) = (fitted.sizes, fitted.open);
    let batch_of = |ty: &Type| Some(Type::tensor(None, ty.shape().filter(|shape| shape.len() > 1)?[..1].to_vec()));
    let batches: Vec<(Name, Type)> = open.iter().filter_map(|(name, ty)| Some((*name, batch_of(ty)?))).collect();
    let batches: Vec<(Name, &Type)> = batches.iter().map(|(name, ty)| (*name, ty)).collect();
    choose_sizes(inference, &batches, SEEDED_BATCH, &mut sizes).ok_or(RunError::NoSizes)?;
    choose_sizes(inference, &open, SEEDED_LENGTH, &mut sizes).ok_or(RunError::NoSizes)?;
    let mut maker =
        InputMaker { inference, sizes: &sizes, fill: Fill::Normal(1.0), seed: 0, allowance: limits::ELEMENTS };
    maker.make_all(&open).map_err(|(name, why)| RunError::NoInput { name, why })
}
