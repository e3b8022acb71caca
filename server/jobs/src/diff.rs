//! Comparing a model with its reference, and saying what came of it.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use tensorlint_analysis::comparing::{CompareRequest, Comparison, OutputError, Verdict};
use tensorlint_analysis::{Analysis, Control, RunError};
use tensorlint_graph::{Graph, Name, brief};

use crate::inputs::{Given, input_files, read_inputs, required_inputs};
use crate::run::{ValueSummary, elements};
use crate::run_files::{files_for, refuse_overwriting, write_values};
use crate::settings::{Bindable, Bindings, Config};
use crate::{JobError, Opened};

/// The most outputs that get a line each.
const MOST_LISTED: usize = 8;

pub struct Task<'a> {
    pub reference: &'a Path,
    pub candidate: &'a Path,
    /// For both models. Each name need be in only one.
    pub bindings: &'a Bindings,
    pub inputs: Option<&'a Path>,
    /// Where to write the input that shows a difference.
    pub witness: Option<&'a Path>,
    pub tolerance: Option<f64>,
}

pub struct Compared {
    /// Its analysis has the diagnostic.
    pub candidate: Opened,
    pub comparison: Arc<Comparison>,
    /// What the user should know about how the inputs were read.
    pub notes: Vec<String>,
}

/// `control` counts the runs.
pub fn diff(task: &Task<'_>, control: &Control) -> Result<Compared, JobError> {
    let (reference, mut candidate) = (open(task.reference, task.bindings)?, open(task.candidate, task.bindings)?);
    let mut bindable = Bindable::of(&reference.analysis);
    bindable.add(Bindable::of(&candidate.analysis));
    task.bindings.verify(&bindable)?;

    let configured = Config::discover(task.candidate)?.real_inputs_for(task.candidate);
    let from = task.inputs.or(configured.as_deref());
    let given = from.map(|from| read_shared_inputs(from, &reference.analysis, &candidate.analysis)).transpose()?;
    let Given { inputs, notes } = given.unwrap_or_default();
    let mut sources = [reference.file.with_weights_files(), candidate.file.with_weights_files()].concat();
    sources.extend(from.into_iter().flat_map(input_files));
    if let Some(to) = task.witness {
        let count = graph_of(&candidate.analysis).map_or(0, |graph| graph.inputs.len());
        refuse_overwriting(&files_for(to, "input", count), &sources, "--witness")?;
    }

    let searches_further = task.inputs.is_none();
    let request = CompareRequest { inputs, searches_further, tolerance: task.tolerance, ..CompareRequest::default() };
    let compared = candidate.analysis.compare_with(&reference.analysis, &request, control);
    let comparison = compared.map_err(|_| RunError::Cancelled)?;
    reference.file.verify()?;
    candidate.file.verify()?;
    if let (Some(to), Verdict::Differs { witness, .. }) = (task.witness, &comparison.verdict) {
        write_values(to, "input", witness, &sources)?;
    }
    reference.leak();
    Ok(Compared { candidate, comparison, notes })
}

/// A model under its `tensorlint.toml` and `bindings`, which may name what only the other model has.
fn open(path: &Path, bindings: &Bindings) -> Result<Opened, JobError> {
    Opened::with_options(path, &bindings.on_top_of(Config::discover(path)?.options_for(path)))
}

fn graph_of(analysis: &Analysis) -> Option<&Graph> {
    analysis.models().next().map(|(source, _)| &*source.model().graph)
}

/// Inputs under the candidate's names. The file may have either model's.
fn read_shared_inputs(from: &Path, reference: &Analysis, candidate: &Analysis) -> Result<Given, JobError> {
    let Some((wanted, taken)) = graph_of(reference).zip(graph_of(candidate)) else { return Ok(Given::default()) };
    let misnamed = match read_inputs(from, taken) {
        Err(error @ JobError::MisnamedArray { .. }) => error,
        read => return read,
    };
    let mut given = read_inputs(from, wanted).map_err(|_| misnamed)?;
    let (wanted, taken) = (required_inputs(wanted), required_inputs(taken));
    for (name, _) in &mut given.inputs {
        if let Some((_, own)) = wanted.iter().zip(&taken).find(|(theirs, _)| theirs.name == *name) {
            *name = own.name;
        }
    }
    Ok(given)
}

/// Its JSON form is public. An error that is infinite is `null`.
#[derive(Serialize)]
pub struct Summary {
    pub verdict: &'static str,
    /// Why the verdict is unknown.
    pub reason: Option<String>,
    pub differences: Vec<Difference>,
    pub witness: Vec<ValueSummary>,
    pub trials: usize,
    pub tried: Vec<String>,
    pub arithmetic: Option<&'static str>,
    pub outputs: Vec<Output>,
    pub added_errors: Vec<AddedError>,
    pub remarks: Vec<String>,
}

#[derive(Serialize)]
pub struct Difference {
    pub suspects: Vec<&'static str>,
    /// The value of the reference that should be matched.
    pub reference: Option<&'static str>,
    pub message: String,
}

#[derive(Serialize)]
pub struct Output {
    pub name: &'static str,
    pub reference: &'static str,
    pub has_another_shape: bool,
    pub error: f64,
    pub tolerance: f64,
}

#[derive(Serialize)]
pub struct AddedError {
    pub value: &'static str,
    pub op: &'static str,
    pub error: f64,
}

impl Output {
    fn sentence(&self) -> String {
        let name = Name::new(self.name).quoted();
        if self.has_another_shape {
            format!("{name} has another shape than in the reference.")
        } else if self.error.is_finite() {
            format!("The error of {name} is {}, and {} is allowed.", brief(self.error), brief(self.tolerance))
        } else {
            format!("{name} does not have its NaNs and infinities where the reference does.")
        }
    }
}

impl Summary {
    pub fn unknown(reason: String) -> Summary {
        let (differences, witness, trials, tried, arithmetic, outputs, added_errors, remarks) = Default::default();
        let (verdict, reason) = ("unknown", Some(reason));
        Summary { verdict, reason, differences, witness, trials, tried, arithmetic, outputs, added_errors, remarks }
    }

    pub fn of(comparison: &Comparison) -> Summary {
        let (verdict, differences, witness) = match &comparison.verdict {
            Verdict::Unknown(why) => return Summary::unknown(why.to_string()),
            Verdict::Same => ("same", Vec::new(), Vec::new()),
            Verdict::Differs { first, witness } => {
                let difference = Difference {
                    suspects: first.suspects.iter().map(|name| name.as_str()).collect(),
                    reference: first.counterpart.map(|(name, _)| name.as_str()),
                    message: first.message.clone(),
                };
                let inputs = witness.iter().map(|(name, value)| ValueSummary {
                    name: name.to_string(),
                    ty: value.ty.to_string(),
                    summary: elements(value),
                });
                ("differs", vec![difference], inputs.collect())
            }
        };
        let output = |&OutputError { name, reference, has_another_shape, error, tolerance }| Output {
            has_another_shape,
            name: name.as_str(),
            reference: reference.as_str(),
            error,
            tolerance,
        };
        let added = comparison.added_errors.iter();
        Summary {
            verdict,
            reason: None,
            differences,
            witness,
            trials: comparison.trials,
            tried: comparison.tried.clone(),
            arithmetic: Some(comparison.arithmetic.name()),
            outputs: comparison.outputs.iter().map(output).collect(),
            added_errors: added
                .map(|it| AddedError { value: it.value.as_str(), op: it.op.as_str(), error: it.error })
                .collect(),
            remarks: comparison.remarks.clone(),
        }
    }

    /// For people, to follow the diagnostic.
    pub fn lines(&self) -> Vec<String> {
        let inputs = if self.trials == 1 { "1 input".to_owned() } else { format!("{} inputs", self.trials) };
        let ways = if self.tried.is_empty() { String::new() } else { format!(": {}", self.tried.join("; ")) };
        let mut lines = match (&self.reason, self.differences.first()) {
            (Some(reason), _) => return vec![format!("Unknown: {reason}.")],
            (None, None) => vec![format!("Same on {inputs}{ways}.")],
            (None, Some(_)) if self.witness.is_empty() => vec!["Differs.".to_owned()],
            (None, Some(_)) => vec!["Differs on this input:".to_owned()],
        };
        lines
            .extend(self.witness.iter().take(MOST_LISTED).map(|it| format!("  {}: {} {}", it.name, it.ty, it.summary)));
        if let Some(others) = self.differences.first().and_then(|it| it.suspects.get(1..)).filter(|it| !it.is_empty()) {
            let others: Vec<String> = others.iter().take(4).map(|&name| Name::new(name).quoted()).collect();
            lines.push(format!("Less likely at fault: {}.", others.join(", ")));
        }
        let mut outputs: Vec<&Output> = self.outputs.iter().collect();
        outputs.sort_by(|a, b| b.error.total_cmp(&a.error));
        // Rounding is of interest only where the arithmetic is narrow.
        if self.added_errors.is_empty() {
            let differing = outputs.iter().filter(|output| output.error > output.tolerance).count();
            outputs.retain(|output| differing == 0 || output.error > output.tolerance);
            outputs.truncate(differing.max(1));
        }
        lines.extend(outputs.iter().take(MOST_LISTED).map(|output| output.sentence()));
        if outputs.len() > MOST_LISTED {
            lines.push(format!("--format json lists the other {} outputs.", outputs.len() - MOST_LISTED));
        }
        if let Some(arithmetic) = self.arithmetic.filter(|_| !self.added_errors.is_empty()) {
            lines.push(format!("The arithmetic is {arithmetic}. These nodes add the most error:"));
            lines.extend(self.added_errors.iter().map(|it| format!("  {:<9} {} {}", brief(it.error), it.op, it.value)));
        }
        lines.extend(self.remarks.iter().map(|remark| format!("Note: {remark}.")));
        lines
    }
}
