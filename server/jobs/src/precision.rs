//! Trying a model in float16 or bfloat16, and writing the mixed model that survives.

use std::path::{Path, PathBuf};

use serde::Serialize;
use tensorlint_analysis::precision::{Precision, PrecisionRequest};
use tensorlint_analysis::{Analysis, Control, RunError};
use tensorlint_formats::{Document, atomic, convert, external};
use tensorlint_graph::{DType, Name, brief};

use crate::inputs::{Given, input_files, read_inputs};
use crate::{JobError, Opened};

/// The most names in a line for people.
const MOST_LISTED: usize = 5;

pub struct Task<'a> {
    pub to: DType,
    pub tolerance: Option<f64>,
    /// The inputs that this file or folder lacks are seeded.
    pub inputs: Option<&'a Path>,
    pub output: Option<&'a Path>,
}

/// What came of a [`Task`], and what the user should know about the files that were read and written.
pub struct Done {
    pub precision: Precision,
    pub notes: Vec<String>,
}

/// Does `task` for a file as it is on disk.
pub fn of_file(opened: &Opened, task: &Task<'_>, control: &Control) -> Result<Done, JobError> {
    refuse_overwriting(task, opened.file.with_weights_files())?;
    let done = find(&opened.analysis, task, control);
    opened.file.verify()?;
    let mut done = done?;
    if let Some(output) = task.output {
        done.notes.extend(match opened.file.is_binary() {
            true => opened.file.save_edited(&done.precision.edits(&opened.analysis), output)?,
            false => {
                write_from_text(&opened.analysis, &done.precision, output, &|text, to| opened.file.save_as(text, to))?
            }
        });
    }
    Ok(done)
}

/// Does `task` for what an editor holds of the file at `path`.
pub fn of_unsaved(analysis: &Analysis, path: &Path, task: &Task<'_>, control: &Control) -> Result<Done, JobError> {
    refuse_overwriting(task, vec![path.to_owned()])?;
    let mut done = find(analysis, task, control)?;
    if let Some(output) = task.output {
        let save_as = |text: &Document, to: &Path| convert::write_unsaved(path, &String::from(text.text()), to);
        done.notes.extend(write_from_text(analysis, &done.precision, output, &save_as)?);
    }
    Ok(done)
}

/// Refuses an output that cannot be written, before the long work starts.
fn refuse_overwriting(task: &Task<'_>, mut sources: Vec<PathBuf>) -> Result<(), JobError> {
    let Some(output) = task.output else { return Ok(()) };
    convert::names_binary(output)?;
    sources.extend(task.inputs.into_iter().flat_map(input_files));
    match sources.into_iter().find(|source| atomic::is_same_file(source, output)) {
        Some(read) => Err(JobError::OverwritesSource { output: output.to_owned(), read }),
        None => Ok(()),
    }
}

fn find(analysis: &Analysis, task: &Task<'_>, control: &Control) -> Result<Done, JobError> {
    let (source, _) = analysis.models().next().ok_or(RunError::NoGraph)?;
    let Given { inputs, notes } =
        task.inputs.map(|from| read_inputs(from, &source.model().graph)).transpose()?.unwrap_or_default();
    let precision =
        analysis.precision(&PrecisionRequest { to: task.to, inputs, tolerance: task.tolerance }, control)?;
    Ok(Done { precision, notes })
}

type SaveAs<'a> = &'a dyn Fn(&Document, &Path) -> Result<Vec<String>, String>;

fn write_from_text(
    analysis: &Analysis,
    precision: &Precision,
    output: &Path,
    save_as: SaveAs<'_>,
) -> Result<Vec<String>, JobError> {
    let (source, _) = analysis.models().next().ok_or(RunError::NoGraph)?;
    if external::is_self_contained(source.model()) && !convert::names_binary(output)? {
        // This keeps its comments and its layout.
        let mut document = analysis.document().clone();
        document.apply(&source.spell(&precision.edits(analysis)).ok_or(JobError::Unwritable)?);
        return Ok(save_as(&document, output)?);
    }
    // A text only refers to its weights, so they are converted in its binary form.
    let folder = tempfile::tempdir().map_err(|cause| JobError::NoFolder { folder: std::env::temp_dir(), cause })?;
    let path = folder.path().join("model.onnx");
    save_as(analysis.document(), &path)?;
    let binary = Opened::with_options(&path, &analysis.options().without_bindings())?;
    Ok(binary.file.save_edited(&precision.edits(&binary.analysis), output)?)
}

/// Its JSON form is public. An error that is infinite is `null` there.
#[derive(Serialize)]
pub struct Summary {
    pub verdict: &'static str,
    pub to: &'static str,
    pub tolerance: f64,
    pub error: f64,
    pub mixed_error: f64,
    pub narrowed: usize,
    pub kept: Vec<&'static str>,
    pub unconvertible: Vec<&'static str>,
    /// Each input that was made up, with its type.
    pub seeded: serde_json::Map<String, serde_json::Value>,
}

impl Summary {
    pub fn of(precision: &Precision) -> Summary {
        let names = |names: &[Name]| names.iter().map(|name| name.as_str()).collect();
        Summary {
            verdict: if precision.is_safe() { "safe" } else { "unsafe" },
            to: precision.to.name(),
            tolerance: precision.tolerance,
            error: precision.error,
            mixed_error: precision.mixed_error,
            narrowed: precision.narrowed,
            kept: names(&precision.kept),
            unconvertible: names(&precision.unconvertible),
            seeded: precision.seeded.iter().map(|(name, ty)| (name.to_string(), ty.to_string().into())).collect(),
        }
    }
}

/// The findings in words. `output` is where the mixed model was written, if it was.
pub fn lines(precision: &Precision, output: Option<&Path>) -> Vec<String> {
    let Precision { to, narrowed, .. } = precision;
    let percent = |error: f64| format!("{}%", brief(format!("{:.1e}", 100.0 * error).parse().unwrap_or(error)));
    let mut lines = Vec::new();
    if !precision.seeded.is_empty() {
        let seeded: Vec<_> = precision.seeded.iter().map(|(name, ty)| format!("{} ({ty})", name.quoted())).collect();
        lines.push(format!("Seeded inputs were used for {}. Real ones may give another verdict.", listed(seeded)));
    }
    let (error, tolerance) = (percent(precision.error), percent(precision.tolerance));
    lines.push(match precision.is_safe() {
        true => format!("Safe: all in {to}, the outputs move by {error}, within the tolerance of {tolerance}."),
        false if precision.error.is_infinite() => {
            format!("Unsafe: all in {to}, the model gives NaN or infinity, or fails.")
        }
        false => format!("Unsafe: all in {to}, the outputs move by {error}, over the tolerance of {tolerance}."),
    });
    if !precision.kept.is_empty() {
        let (kept, error) = (precision.kept.len(), percent(precision.mixed_error));
        lines.push(format!("With {kept} of {} nodes kept in float32, they move by {error}.", kept + narrowed));
    }
    if !precision.unconvertible.is_empty() {
        let names = listed(precision.unconvertible.iter().map(|name| name.quoted()).collect());
        lines.push(format!("These take no {to} at this opset, or did not run, and stay in float32: {names}."));
    }
    lines.extend(output.map(|output| format!("Wrote {}.", output.display())));
    lines
}

fn listed(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(MOST_LISTED);
    items.truncate(MOST_LISTED);
    if more == 0 { items.join(", ") } else { format!("{} and {more} more", items.join(", ")) }
}
