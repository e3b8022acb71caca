//! Writing a binary model with graph edits made, without going through its text. That suits edits of large weights.

use std::path::Path;

use tensorlint_graph::{Edit, Literal};

use super::merge::merge;
use super::output::cannot_write;
use super::{Notes, stage};
use crate::onnx_binary::Binary;
use crate::onnx_binary::encode::{Weights, encode, raw_data};

/// Writes `base` with `edits` made to `output`, in either form. The new model holds all its weights itself.
pub(crate) fn write_edited(base: &Binary, edits: &[Edit], output: &Path) -> Result<Notes, String> {
    let edited = base.model.apply(edits).ok_or_else(|| cannot_write(output, "the change does not fit the model"))?;
    let read_in = |literal: &Literal, _: &[(String, String)]| {
        literal.decode().map(|tensor| Weights::Dense(raw_data(&tensor))).map_err(|reason| reason.to_string())
    };
    let before = encode(&base.model, &|_, _| Ok(Weights::External)).map_err(|error| cannot_write(output, error))?;
    let after = encode(&edited, &read_in).map_err(|error| cannot_write(output, error))?;
    let merged = merge(&base.bytes, &before, &after)?;
    base.file.verify()?;
    stage(&merged.model, base, output)?.commit()
}
