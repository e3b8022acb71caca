//! Writing a binary model with graph edits made, without going through its text. That suits edits of large weights.

use std::path::Path;

use tensorlint_graph::{Edit, Literal, Model};

use super::Notes;
use super::editing::commit_over;
use super::merge::merge;
use super::output::cannot_write;
use crate::onnx_binary::Binary;
use crate::onnx_binary::encode::{Resolve, Weights, encode, raw_data};

/// Writes `base` with `edits` made to `output`, in either form. The new model holds all its weights itself.
pub(crate) fn write_edited(base: &Binary, edits: &[Edit], output: &Path) -> Result<Notes, String> {
    let edited = base.model.apply(edits).ok_or_else(|| cannot_write(output, "the change does not fit the model"))?;
    let read_in = |literal: &Literal, _: &[(String, String)]| {
        literal.decode().map(|tensor| Weights::Dense(raw_data(&tensor))).map_err(|reason| reason.to_string())
    };
    write(base, &edited, &read_in, output)
}

/// Writes `edited`, a later version of `base`, to `output` in either form. Weights in other files stay there.
pub(crate) fn write_model(base: &Binary, edited: &Model, output: &Path) -> Result<Notes, String> {
    write(base, edited, &|_, _| Ok(Weights::External), output)
}

fn write(base: &Binary, edited: &Model, resolve: Resolve<'_>, output: &Path) -> Result<Notes, String> {
    let (before, after) =
        rayon::join(|| encode(&base.model, &|_, _| Ok(Weights::External)), || encode(edited, resolve));
    let failed = |error| cannot_write(output, error);
    let merged = merge(&base.bytes, &before.map_err(failed)?, &after.map_err(failed)?)?;
    base.file.verify()?;
    commit_over(base, &merged, output)
}
