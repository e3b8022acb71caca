//! Tensors whose elements are in another file: ONNX's external data, and our own references into a binary model.

pub(crate) mod folder;
mod problems;
mod reference;

use std::path::{Path, PathBuf};

use tensorlint_graph::{DType, Name, Payload, Tensor, Unavailable};

pub(crate) use problems::uses;
pub use problems::{Checker, Finding, problems};
pub(crate) use reference::{Checksum, Reference};

use crate::mapped::{Digest, Mapped};
use crate::onnx_binary;

/// The payload of a tensor that has `external_data` entries.
#[derive(Debug)]
pub struct External {
    entries: Vec<(String, String)>,
    folder: Option<PathBuf>,
}

impl External {
    /// A payload for a model in `folder`. With no folder the elements are absent, and that is not reported.
    pub fn payload(entries: Vec<(String, String)>, folder: Option<&Path>) -> External {
        External { entries, folder: folder.map(Path::to_owned) }
    }
}

/// Whether these entries stand for a sparse tensor, which ONNX text can only show as a reference to a dense one.
pub fn is_sparse(entries: &[(String, String)]) -> bool {
    Reference::parse(entries).is_ok_and(|reference| matches!(reference.checksum, Some(Checksum::Sparse(_))))
}

impl Payload for External {
    fn decode(&self, dtype: DType, shape: &[usize]) -> Result<Tensor, Unavailable> {
        let reference = Reference::parse(&self.entries).map_err(Unavailable::Invalid)?;
        let absent = || Unavailable::Absent("the model is in no folder".into());
        let path = folder::find(self.folder.as_deref().ok_or_else(absent)?, reference.location);
        let shown = Name::new(reference.location).quoted();
        if let Some(checksum) = reference.within_model() {
            let found = path.ok().and_then(|path| onnx_binary::find_tensor(&path, checksum, dtype, shape));
            return found.ok_or_else(|| Unavailable::Absent(format!("{shown} does not hold these weights")));
        }
        let file =
            Mapped::open(&path?).map_err(|error| Unavailable::Absent(format!("cannot read {shown}: {error}")))?;
        let range = reference.range(dtype, shape, file.stamp.length).map_err(Unavailable::Invalid)?;
        let bytes = file.bytes.get(range).unwrap_or_default();
        reference.verify(|| Digest::of(bytes)).map_err(Unavailable::Invalid)?;
        Tensor::from_raw(dtype, shape, bytes).ok_or_else(|| Unavailable::Invalid(format!("{shown} is too short")))
    }

    fn external(&self) -> Option<&[(String, String)]> {
        Some(&self.entries)
    }
}
