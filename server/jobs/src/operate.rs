//! Model surgery on a document that is open, as text edits.

use std::path::Path;

use tensorlint_analysis::surgery::{Change, Operation};
use tensorlint_analysis::{Analysis, Options};
use tensorlint_formats::TextEdit;
use tensorlint_formats::print;
use tensorlint_graph::Edit;

use crate::settings::Bindings;
use crate::{JobError, Opened};

/// What an operation comes to in a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TextChange {
    Edits(Vec<TextEdit>),
    /// The text of a model for the same folder.
    NewFile(String),
}

/// Works out `operation` for the model at position `source`.
pub fn operate(analysis: &Analysis, source: usize, operation: &Operation) -> Result<TextChange, JobError> {
    match analysis.operate(source, operation)? {
        Change::NewModel(model) => Ok(TextChange::NewFile(print::model(&model))),
        Change::Edits(edits) if edits.is_empty() => Err(JobError::NoChange),
        Change::Edits(edits) => Ok(TextChange::Edits(as_text(analysis, source, &edits)?)),
    }
}

pub(crate) fn as_text(analysis: &Analysis, source: usize, edits: &[Edit]) -> Result<Vec<TextEdit>, JobError> {
    analysis.document().source(source).and_then(|text| text.spell(edits)).ok_or(JobError::Unwritable)
}

/// Writes the model to `output` with its inferred types declared. Gives what the user should know about that file.
///
/// The sizes of `written` go into the model. Those of `tensorlint.toml` do not.
pub fn write_annotated(opened: &Opened, written: &Bindings, output: &Path) -> Result<Vec<String>, JobError> {
    let mut document = opened.file.document().clone();
    if !opened.is_one_onnx_model() {
        return Err(JobError::NotAnnotatable(output.to_owned()));
    }
    let edits = opened.analysis.annotation(0, &written.on_top_of(Options::default()));
    document.apply(&as_text(&opened.analysis, 0, &edits)?);
    Ok(opened.file.save_as(&document, output)?)
}
