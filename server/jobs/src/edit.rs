//! Surgery on a file: changing its model, showing that the result is right, and only then writing it.

use std::path::Path;

use serde::Serialize;
use tensorlint_analysis::surgery::{Operated, Operation, Proof};
use tensorlint_analysis::{Control, RunError};
use tensorlint_formats::{Severity, atomic, convert, is_standard_input};
use tensorlint_graph::{Model, Name, amounts};

use crate::inputs::{Given, input_files, read_inputs};
use crate::operate::as_text;
use crate::run_files::refuse_overwriting;
use crate::settings::{Bindings, Config};
use crate::{JobError, Opened};

pub struct Task<'a> {
    pub path: &'a Path,
    /// `None` to replace the file.
    pub output: Option<&'a Path>,
    /// Real inputs to compare on. Those of `tensorlint.toml` are used for want of them.
    pub inputs: Option<&'a Path>,
    pub changes: Changes<'a>,
}

/// What is asked for, in the order in which it is done.
pub struct Changes<'a> {
    pub extract: &'a [String],
    pub from: &'a [String],
    pub expose: &'a [String],
    pub fixed: &'a [Static],
    /// An input, its axis, and the name for that.
    pub dynamic: &'a [(String, usize, String)],
    pub fold: bool,
    pub opset: Option<i64>,
    pub rename: &'a [(String, String)],
}

/// A size for a named dim, or for `INPUT:AXIS`.
#[derive(Clone)]
pub struct Static {
    pub name: String,
    pub size: i64,
}

/// Its JSON form is public.
#[derive(Serialize)]
pub struct Done {
    pub output: String,
    pub steps: Vec<Step>,
    pub nodes_before: usize,
    pub nodes_after: usize,
    /// What the user should know about the files that were read and written.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Step {
    pub change: String,
    pub proof: String,
}

impl Done {
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.steps.iter().map(|step| format!("{}: {}.", step.change, step.proof)).collect();
        let nodes = amounts::counted(self.nodes_after as u128, "node");
        lines.push(match self.nodes_before == self.nodes_after {
            true => format!("Wrote {}, with {nodes}.", self.output),
            false => format!(
                "Wrote {}, with {nodes} in place of {}.",
                self.output,
                amounts::grouped(self.nodes_before as u128)
            ),
        });
        lines
    }
}

pub fn edit(task: &Task<'_>, control: &Control) -> Result<Done, JobError> {
    let opened = Opened::open(task.path, &Bindings::default(), false)?;
    let model = sole_model(&opened)?;
    let from = task.inputs.map(Path::to_owned).or(Config::discover(task.path)?.real_inputs_for(task.path));
    let output = task.output.filter(|output| !atomic::is_same_file(output, task.path));
    match output {
        Some(output) => {
            convert::names_binary(output)?;
            refuse_overwriting(&[output.to_owned()], &from.as_deref().map(input_files).unwrap_or_default(), "-o")?;
        }
        None if is_standard_input(task.path) => return Err(JobError::NoFileToChange),
        None => {}
    }
    let Given { inputs, mut notes } =
        from.map(|from| read_inputs(&from, &model.graph)).transpose()?.unwrap_or_default();
    let operations = task.changes.operations(model);
    let operated = opened.analysis.operate_and_prove(&operations, &inputs, control);
    opened.file.verify()?;
    let Operated { model: changed, proofs, newly_unsupported } = operated?;
    notes.extend(newly_unsupported);
    notes.extend(write(&opened, model, &changed, output)?);
    let step = |(operation, proof)| Step { change: change_in_words(operation), proof: proof_in_words(proof) };
    let done = Done {
        output: task.output.unwrap_or(task.path).display().to_string(),
        steps: operations.iter().zip(proofs).map(step).collect(),
        nodes_before: node_count(model),
        nodes_after: node_count(&changed),
        notes,
    };
    opened.leak();
    Ok(done)
}

/// The model of a file that is one ONNX model, with no error in its syntax.
fn sole_model(opened: &Opened) -> Result<&Model, JobError> {
    let (source, _) = opened.analysis.models().next().ok_or(RunError::NoGraph)?;
    if let Some(fault) = source.faults().into_iter().find(|fault| fault.severity == Severity::Error) {
        let line = opened.analysis.document().text().byte_to_line(fault.range.start) + 1;
        return Err(JobError::File(format!("cannot read {}:{line}: {}", opened.path.display(), fault.message)));
    }
    if opened.is_one_onnx_model() { Ok(source.model()) } else { Err(JobError::NotEditable(opened.path.clone())) }
}

fn write(opened: &Opened, before: &Model, after: &Model, output: Option<&Path>) -> Result<Vec<String>, JobError> {
    if opened.file.is_binary() {
        return Ok(opened.file.save_model(after, output.unwrap_or(&opened.path))?);
    }
    // Text is changed by text edits, which keep its comments and its layout.
    let mut document = opened.file.document().clone();
    document.apply(&as_text(&opened.analysis, 0, &before.edits_to(after))?);
    Ok(match output {
        Some(output) => opened.file.save_as(&document, output)?,
        None => opened.file.save(&document)?,
    })
}

fn node_count(model: &Model) -> usize {
    let mut count = 0;
    model.walk(&mut |graph| count += graph.nodes.len());
    count
}

impl Changes<'_> {
    fn operations(&self, model: &Model) -> Vec<Operation> {
        let mut operations = Vec::new();
        if !self.extract.is_empty() || !self.from.is_empty() {
            let outputs = || model.graph.outputs.iter().map(|decl| decl.name.to_string()).collect();
            let values = if self.extract.is_empty() { outputs() } else { self.extract.to_vec() };
            // A value that is to be exposed must be part of what is kept.
            operations.push(Operation::Extract { values: [&values, self.expose].concat(), from: self.from.to_vec() });
        } else if !self.expose.is_empty() {
            operations.push(Operation::Expose { values: self.expose.to_vec() });
        }
        operations.extend(self.fixed.iter().map(|fixed| fixed.operation(model, self.from)));
        let mut names: Vec<&String> = Vec::new();
        for (_, _, name) in self.dynamic {
            if !names.contains(&name) {
                let axes =
                    self.dynamic.iter().filter(|it| it.2 == *name).map(|(input, axis, _)| (input.clone(), *axis));
                operations.push(Operation::FreeAxes { axes: axes.collect(), name: name.clone() });
                names.push(name);
            }
        }
        operations.extend(self.fold.then_some(Operation::Fold));
        operations.extend(self.opset.map(|version| Operation::Opset { version }));
        if !self.rename.is_empty() {
            operations.push(Operation::Rename { names: self.rename.to_vec() });
        }
        operations
    }
}

impl Static {
    fn operation(&self, model: &Model, new_inputs: &[String]) -> Operation {
        let is_input =
            |name: &str| model.graph.inputs.iter().any(|it| it.name == name) || new_inputs.iter().any(|it| it == name);
        let place = self.name.rsplit_once(':').and_then(|(input, axis)| Some((input, axis.parse().ok()?)));
        match place.filter(|(input, _)| is_input(input)) {
            Some((input, axis)) => Operation::FixAxis { input: input.into(), axis, size: self.size },
            None => Operation::FixDim { name: self.name.clone(), size: self.size },
        }
    }
}

fn change_in_words(operation: &Operation) -> String {
    let quoted = |name: &String| Name::new(name).quoted();
    let listed = |names: &[String]| names.iter().map(quoted).collect::<Vec<_>>().join(", ");
    match operation {
        Operation::FixDim { name, size } => format!("Made {} {size}", quoted(name)),
        Operation::FixAxis { input, axis, size } => format!("Made axis {axis} of {} {size}", quoted(input)),
        Operation::FreeAxes { name, .. } => format!("Made {} dynamic", quoted(name)),
        Operation::Rename { names } => {
            let pairs: Vec<_> = names.iter().map(|(old, new)| format!("{} to {}", quoted(old), quoted(new))).collect();
            format!("Renamed {}", pairs.join(", "))
        }
        Operation::Expose { values } => format!("Exposed {}", listed(values)),
        Operation::Extract { values, from } if from.is_empty() => format!("Extracted {}", listed(values)),
        Operation::Extract { values, from } => format!("Extracted {} from {}", listed(values), listed(from)),
        Operation::Opset { version } => format!("Converted to opset {version}"),
        Operation::Fold => "Folded the constants".into(),
        Operation::Annotate => "Declared the types".into(),
    }
}

fn proof_in_words(proof: Proof) -> String {
    match proof {
        Proof::None => "the model was not run".into(),
        Proof::SameOn(count) => format!("the results are the same on {}", amounts::counted(count as u128, "input")),
        Proof::Rows(count) => format!("{count} samples at once give what they gave one by one"),
        Proof::AtOldSize => "the results are the same at the old size, and the shapes fit at others".into(),
    }
}
