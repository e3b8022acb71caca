//! Noticing that one of a model's files changed during a job.
//!
//! A weights file is opened anew for each tensor. Each of those reads may be whole, and the tensors still come from two
//! different exports. Only a look at the files before and after the whole job shows that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tensorlint_graph::Unavailable;

use crate::Document;
use crate::external::{self, Reference, folder};
use crate::mapped::{Changed, Stamp};

/// Files as they were when a job began. One that did not exist has no stamp.
#[derive(Default)]
pub struct Watch(Vec<(PathBuf, Option<Stamp>)>);

impl Watch {
    /// Watches the files that the tensors of `document` refer to.
    pub fn of_document(document: &Document) -> Watch {
        let Some(folder) = document.context().folder() else { return Watch::default() };
        let mut locations = BTreeSet::new();
        for used in document.sources().flat_map(|source| external::uses(source.model())) {
            if let Some(entries) = used.literal.payload.external()
                && let Ok(reference) = Reference::parse(entries)
            {
                locations.insert(reference.location);
            }
        }
        Watch::of_weights(folder, locations)
    }

    pub fn has_changed(&self) -> bool {
        self.verify().is_err()
    }

    /// Watches the external data files at `locations`, but none outside `folder`, since those are never read.
    pub(crate) fn of_weights<'a>(folder: &Path, locations: impl IntoIterator<Item = &'a str>) -> Watch {
        let mut watch = Watch::default();
        for location in locations {
            if !matches!(folder::find(folder, location), Err(Unavailable::Invalid(_))) {
                let path = folder.join(location);
                let stamp = Stamp::of(&path).ok();
                watch.0.push((path, stamp));
            }
        }
        watch
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(path, _)| path.as_path())
    }

    pub(crate) fn verify(&self) -> Result<(), Changed> {
        for (path, stamp) in &self.0 {
            if Stamp::of(path).ok() != *stamp {
                return Err(Changed(path.clone()));
            }
        }
        Ok(())
    }
}
