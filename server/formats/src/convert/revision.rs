//! The token that ties an edited text to the model that it is a view of.
//!
//! It is `STATE`, or `STATE.KEPT` once an earlier version has been kept for undo. The state is a digest of contents, so
//! it survives a rename, and an export that writes the same bytes again.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::external::folder;
use crate::mapped::{Digest, Mapped, Stamp};
use crate::onnx_binary::external_locations;

/// External data of up to this many bytes is read. More would make opening slow, so its sizes and times stand for it.
const MOST_READ: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Revision {
    pub state: Digest,
    /// The undo copy that the text began from, which has what later saves removed.
    pub kept: Option<Digest>,
}

impl Revision {
    pub fn parse(token: &str) -> Option<Revision> {
        match token.split_once('.') {
            Some((state, kept)) => Some(Revision { state: Digest::parse(state)?, kept: Some(Digest::parse(kept)?) }),
            None => Some(Revision { state: Digest::parse(token)?, kept: None }),
        }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kept {
            Some(kept) => write!(formatter, "{}.{kept}", self.state),
            None => write!(formatter, "{}", self.state),
        }
    }
}

/// The external data files of a model that exist.
pub(super) struct WeightsFiles {
    /// Each location, and the file that it names.
    pub files: Vec<(String, PathBuf)>,
    pub are_small: bool,
}

impl WeightsFiles {
    pub fn of(model: &Mapped, folder: &Path) -> WeightsFiles {
        let (mut files, mut bytes) = (Vec::new(), 0u64);
        for location in external_locations(model, &model.bytes) {
            if let Ok(path) = folder::find(folder, &location) {
                bytes = bytes.saturating_add(Stamp::of(&path).map_or(0, |stamp| stamp.length));
                files.push((location, path));
            }
        }
        WeightsFiles { files, are_small: bytes <= MOST_READ }
    }
}

/// The state of `model`, whose external data is in `folder`.
pub(super) fn state(model: &Mapped, folder: &Path) -> Digest {
    let weights = WeightsFiles::of(model, folder);
    let mut parts = model.digest(&model.bytes).0.to_le_bytes().to_vec();
    for (_, path) in &weights.files {
        if !weights.are_small {
            parts.extend(Stamp::of(path).map(Stamp::bytes).unwrap_or_default());
        } else if let Ok(file) = Mapped::open(path) {
            parts.extend(file.digest(&file.bytes).0.to_le_bytes());
        }
    }
    Digest::of(&parts)
}
