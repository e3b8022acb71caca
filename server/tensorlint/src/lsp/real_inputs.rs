//! The user's own inputs for one open file, read once and kept while they suit its model.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tensorlint_analysis::Analysis;
use tensorlint_graph::{Fact, Name};
use tensorlint_jobs::inputs::{input_files, read_real_inputs};

use super::session::Session;

/// A file or folder of inputs, as it was when it was last looked at.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct InputsFile {
    pub(super) path: PathBuf,
    versions: Vec<Option<(SystemTime, u64)>>,
}

impl InputsFile {
    pub(super) fn at(path: PathBuf) -> InputsFile {
        let version = |file: &Path| file.metadata().ok().and_then(|found| Some((found.modified().ok()?, found.len())));
        InputsFile { versions: input_files(&path).iter().map(|file| version(file)).collect(), path }
    }
}

#[derive(Default)]
pub(super) struct RealInputs {
    file: Option<InputsFile>,
    read: Option<Vec<(Name, Fact)>>,
    /// A half-typed declaration must not raise one message after another.
    has_complained: bool,
}

impl RealInputs {
    /// The inputs in `file`. If they do not suit the model there are none, and the user is told why.
    pub(super) fn for_model(
        &mut self,
        file: Option<&InputsFile>,
        analysis: &Analysis,
        session: &Session,
    ) -> Option<&[(Name, Fact)]> {
        if self.file.as_ref() != file {
            *self = RealInputs { file: file.cloned(), ..RealInputs::default() };
        }
        if self.read.as_ref().is_none_or(|inputs| analysis.admit(inputs).is_err()) {
            let read = read_real_inputs(&file?.path, analysis);
            if let Err(error) = &read
                && !std::mem::replace(&mut self.has_complained, true)
            {
                session.complain(&format!("{error}; made-up inputs are used instead"));
            }
            self.read = read.ok().map(|given| given.inputs);
        }
        self.read.as_deref()
    }
}
