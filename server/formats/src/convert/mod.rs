//! Between binary models and their text: `convert`, and viewing and saving in an editor. Both run on the same code.
//!
//! Each error is a whole message that names the file. On an error, no file has changed.

mod bases;
mod cache;
mod edited;
mod editing;
mod merge;
mod output;
mod pairing;
mod rebuild;
mod revision;
pub(crate) mod sidecar;
pub(crate) mod undo;

use std::collections::BTreeSet;
use std::path::Path;

use tensorlint_graph::Name;

pub(crate) use edited::{write_edited, write_model};
pub(crate) use editing::save_view;
pub use editing::{Viewed, is_current, keep, release, save, view};

use self::output::{Origin, Output, cannot_write, digest_of};
use self::rebuild::rebuild;
use self::sidecar::Sidecar;
use crate::atomic::folder_of;
use crate::contents::{Contents, read_contents};
use crate::encoding::Encoding;
use crate::onnx_binary::Binary;
use crate::protobuf::Message;
use crate::protobuf::schema::model;

/// What the user should be told about a job that succeeded.
pub type Notes = Vec<String>;

const NOT_ONNX: &str = "it is another framework's graph, and only ONNX models can be converted";

/// Writes the model at `input` to `output`, in the form that its extension names.
pub fn convert(input: &Path, output: &Path) -> Result<Notes, String> {
    let to_binary = names_binary(output)?;
    match read_contents(input).map_err(|error| error.to_string())? {
        Contents::Text { text, encoding, .. } => write_text(&text, encoding, input, output),
        Contents::View(_) => Err(format!("cannot convert {}: {NOT_ONNX}", input.display())),
        Contents::Binary(binary) if to_binary => {
            let model = Message::parse(&model::SCHEMA, &binary.bytes);
            binary.file.verify()?;
            Output::binary(output, &model?, Some(&binary.file), &Origin::of(input))?.commit()
        }
        Contents::Binary(binary) => Output::text_of(output, &binary, &Origin::of(input))?.commit(),
    }
}

/// Writes what an editor holds of the model at `path`, be it a text or the view of a binary, to another file.
pub fn write_unsaved(path: &Path, text: &str, output: &Path) -> Result<Notes, String> {
    if names_binary(path) == Ok(true) {
        return Ok(save(path, text, None, Some(output))?.1);
    }
    write_text(text, crate::encoding::decode(&[]).1, path, output)
}

/// Whether `path` is a name for a binary model rather than for a text. The error says that it is neither.
pub fn names_binary(path: &Path) -> Result<bool, String> {
    match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
        Some("onnx" | "pb") => Ok(true),
        Some("onnxtxt" | "onnxtext") => Ok(false),
        _ => Err(cannot_write(path, "its name must end in .onnx for a binary model, or in .onnxtxt for text")),
    }
}

/// Writes `text`, which belongs at `input`, to `output` in either form.
pub(crate) fn write_text(text: &str, encoding: Encoding, input: &Path, output: &Path) -> Result<Notes, String> {
    let failed = |reason: String| format!("cannot convert {}: {reason}", input.display());
    encoding.require_whole().map_err(|why| failed(why.to_string()))?;
    if crate::table::framework_of(text).is_some() {
        return Err(failed(NOT_ONNX.into()));
    }
    let from = folder_of(input);
    if !names_binary(output)? {
        let mut locations = BTreeSet::from_iter(rebuild::locations(text).map_err(failed)?);
        locations.extend(sidecar::named_by(text).map_err(failed)?.map(|(name, _)| name));
        return Output::text(output, text.as_bytes(), &locations, &Origin::of(input))?.commit();
    }
    let Some(Sidecar { path, model: base, manifest }) = sidecar::read(text, input).map_err(failed)? else {
        let merged = rebuild(text, input, None).map_err(failed)?;
        let origin = Origin { model: input, weights: merged.borrowed_from };
        return Output::binary(output, &merged.model, None, &origin)?.commit();
    };
    let merged = rebuild(text, input, Some((&base, &base.exact_view(true)))).map_err(failed)?;
    let mut origin = Origin { model: input, weights: merged.borrowed_from };
    origin.weights.push(path);
    let staged = Output::binary(output, &merged.model, Some(&base.file), &origin)?;
    for location in staged.locations()? {
        if manifest.external_files.get(&location).is_some_and(|then| digest_of(from, &location).as_ref() != Some(then))
        {
            let shown = Name::new(&location).quoted_whole();
            return Err(failed(format!("the weights file {shown} has changed or moved since the text was written")));
        }
    }
    staged.commit()
}

/// Writes `model`, whose large parts lie in `base`, to `output` in either form.
fn stage<'a>(model: &Message, base: &Binary, output: &'a Path) -> Result<Output<'a>, String> {
    let origin = Origin::of(&base.path);
    let staged = Output::binary(output, model, Some(&base.file), &origin)?;
    if output == base.path || names_binary(output)? {
        return Ok(staged);
    }
    // A sidecar holds the binary model, so that is made first, and then let go.
    let binary = Binary::read(staged.contents()?, &base.path).map_err(|reason| cannot_write(output, reason))?;
    Output::text_of(output, &binary, &origin)
}
