//! Why a job could not be done. Each message is whole: it names the file and the cause.

use std::path::PathBuf;

use tensorlint_analysis::precision::PrecisionError;
use tensorlint_analysis::surgery::SurgeryError;
use tensorlint_analysis::{RunError, UnfitInput};
use tensorlint_formats::{FormatError, LoadError};
use tensorlint_graph::{DType, Name};

use crate::settings::{ConfigError, UnknownBinding};

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Binding(#[from] UnknownBinding),
    #[error(transparent)]
    Load(#[from] LoadError),
    /// A reader or a writer refused, in these words.
    #[error("{0}")]
    File(String),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Surgery(#[from] SurgeryError),
    #[error(transparent)]
    Precision(#[from] PrecisionError),
    #[error("the inputs in {} do not suit the model: {cause}", path.display())]
    UnfitInputs { path: PathBuf, cause: UnfitInput },
    #[error("cannot write {}: that would overwrite {}, which is needed in float32; choose another name", output.display(), read.display())]
    OverwritesSource { output: PathBuf, read: PathBuf },
    #[error("cannot list {}: {cause}", folder.display())]
    Listing { folder: PathBuf, cause: ignore::Error },
    #[error("{} holds no graph", .0.display())]
    NoGraph(PathBuf),
    #[error("{}{}: {cause}", path.display(), line.map_or(String::new(), |line| format!(":{line}")))]
    Format { path: PathBuf, line: Option<usize>, cause: FormatError },
    #[error("cannot write {}: only a file that is one ONNX model can be annotated", .0.display())]
    NotAnnotatable(PathBuf),
    #[error("cannot edit {}: only a file that is one ONNX model can be edited", .0.display())]
    NotEditable(PathBuf),
    #[error("standard input is no file that could be changed in place")]
    NoFileToChange,
    #[error("this change cannot be written in this file's syntax")]
    Unwritable,
    #[error("there is nothing to change")]
    NoChange,
    #[error("cannot read the value of {}: {why}", name.quoted_whole())]
    TypedInput { name: Name, why: String },
    #[error("{} is no folder, and no .npz or .npy file", .0.display())]
    NotInputs(PathBuf),
    #[error("{} holds one array, but the inputs are {inputs}; save them by name with `np.savez`", path.display())]
    LoneArray { path: PathBuf, inputs: String },
    #[error("{} has no array for the input {}, and {unused} is not an input", path.display(), missing.quoted_whole())]
    MisnamedArray { path: PathBuf, missing: Name, unused: String },
    #[error("the input {} is {wanted}, which cannot hold the {element} in the {given} that is given", name.quoted_whole())]
    UnfitElement { name: Name, given: DType, wanted: DType, element: String },
    #[error("{} has no input_0.pb", .0.display())]
    NoInputs(PathBuf),
    #[error("{} has no input to go to: the graph takes {takes}", path.display())]
    ExtraInput { path: PathBuf, takes: usize },
    #[error("{} is a second value for the input {}", path.display(), name.quoted_whole())]
    RepeatedInput { path: PathBuf, name: Name },
    #[error("cannot write {}: that would overwrite {}, which this run reads; give {flag} another name", output.display(), read.display())]
    Overwrite { output: PathBuf, read: PathBuf, flag: &'static str },
    #[error("no value of the main graph matches {}{}", pattern.quoted_whole(), meant.map_or(String::new(), |it| format!("; did you mean {}?", it.quoted_whole())))]
    NoSuchValue { pattern: Name, meant: Option<Name> },
    #[error("{} is {ty}, which an .npz file cannot hold; write to a folder", name.quoted_whole())]
    NotAnArray { name: Name, ty: String },
    #[error("cannot make the folder {}: {cause}", folder.display())]
    NoFolder { folder: PathBuf, cause: std::io::Error },
}

impl From<String> for JobError {
    fn from(message: String) -> JobError {
        JobError::File(message)
    }
}
