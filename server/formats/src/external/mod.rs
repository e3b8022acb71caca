//! Tensors whose elements are in another file: ONNX's external data, and our own references into a binary model.

mod faults;
pub(crate) mod folder;
mod reference;

use std::path::{Path, PathBuf};

use tensorlint_graph::{DType, Model, Payload, Tensor, Unavailable};

pub use faults::{Checker, ExternalFault, faults};
pub(crate) use faults::{Use, uses};
pub(crate) use reference::{Checksum, Reference};

/// Whether `model` holds the elements of all its tensors itself.
pub fn is_self_contained(model: &Model) -> bool {
    uses(model).iter().all(|used| used.literal.payload.external().is_none())
}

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
        let folder = self.folder.as_deref().ok_or_else(|| Unavailable::Absent("the model is in no folder".into()))?;
        if reference.within_model().is_some() {
            return Ok(reference.look_up(folder, dtype, shape)?.decode()?.reshaped(shape));
        }
        let tensor = Tensor::from_raw(dtype, shape, &reference.read(folder, dtype, shape)?);
        tensor.ok_or_else(|| Unavailable::Invalid("its data does not fit its type".into()))
    }

    fn external(&self) -> Option<&[(String, String)]> {
        Some(&self.entries)
    }
}
