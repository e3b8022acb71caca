//! The model that an open file is compared with, read once and kept until it changes on disk.

use std::path::PathBuf;

use tensorlint_analysis::comparing::{CompareRequest, Role, Unknown};
use tensorlint_analysis::{Analysis, Cancelled, Control, Options};
use tensorlint_graph::{Fact, Name};
use tensorlint_jobs::Opened;

use super::exports::Version;

/// A reference as it was when it was last looked at, and how to analyse it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ReferenceFile {
    path: PathBuf,
    version: Option<Version>,
    options: Options,
}

impl ReferenceFile {
    pub(super) fn at(path: PathBuf, options: Options) -> ReferenceFile {
        ReferenceFile { version: Version::of(&path), path, options }
    }
}

#[derive(Default)]
pub(super) struct Reference(Option<(ReferenceFile, Opened)>);

impl Reference {
    /// Whether its weights have changed since it was read. Its own file is watched with the settings.
    pub(super) fn forget_if_changed(&mut self) -> bool {
        self.0.take_if(|(_, opened)| opened.file.verify().is_err()).is_some()
    }

    /// Compares `candidate` with the model in `file`: on `given` first, and then on made-up inputs.
    pub(super) fn compare(
        &mut self,
        file: &ReferenceFile,
        candidate: &mut Analysis,
        given: Option<&[(Name, Fact)]>,
        control: &Control,
    ) -> Result<(), Cancelled> {
        self.forget_if_changed();
        let kept = self.0.take().filter(|(read, _)| read == file).map(|(_, opened)| opened);
        let opened = match kept.map_or_else(|| Opened::with_options(&file.path, &file.options), Ok) {
            Ok(opened) => &self.0.insert((file.clone(), opened)).1,
            Err(error) => {
                candidate.leave_uncompared(Unknown::Unreadable { role: Role::Reference, why: error.to_string() });
                return Ok(());
            }
        };
        let inputs = given.unwrap_or_default().to_vec();
        let request =
            CompareRequest { inputs, searches_further: true, pairs_values: true, ..CompareRequest::default() };
        candidate.compare_with(&opened.analysis, &request, control).map(drop)
    }
}
