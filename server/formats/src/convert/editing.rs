//! Showing a binary model as text and saving that text back, any number of times.
//!
//! A *revision* is a token for the state of the model's files. A save that is given one is refused if they have changed
//! since. It is `STATE`, or `STATE.KEPT` once an earlier version has been kept for undo.

use std::path::Path;

use super::output::cannot_write;
use super::rebuild::rebuild;
use super::{Notes, stage, undo};
use crate::atomic::folder_of;
use crate::external::folder;
use crate::file::read_binary;
use crate::mapped::{Digest, Mapped, Stamp};
use crate::onnx_binary::{Binary, external_locations};

const CHANGED: &str = "it has changed on disk since it was opened; open it again";

/// A model's text, and the revision to save it against.
pub struct Viewed {
    pub text: String,
    pub revision: String,
}

/// The text of the binary model at `path`.
pub fn view(path: &Path) -> Result<Viewed, String> {
    let binary = read_binary(path).map_err(|error| error.to_string())?;
    let revision = state(&binary.file, path);
    Ok(Viewed { text: binary.view(true).text, revision })
}

/// Saves an edited view of the model at `path`, to `output` if given. Returns the revision for the next save.
pub fn save(path: &Path, text: &str, revision: Option<&str>, output: Option<&Path>) -> Result<(String, Notes), String> {
    let failed = |reason: &str| format!("cannot save {}: {reason}", path.display());
    let present = read_binary(path).map_err(|error| error.to_string())?;
    let present_state = state(&present.file, path);
    let (expected, kept) = revision.map(|token| token.split_once('.').unwrap_or((token, ""))).unzip();
    if expected.is_some_and(|expected| expected != present_state) {
        return Err(failed(CHANGED));
    }
    let earlier = kept.and_then(Digest::parse).and_then(undo::recall).and_then(|file| Binary::read(file, path).ok());
    let mut kept = kept.filter(|_| earlier.is_some()).map(str::to_owned);
    let base = earlier.as_ref().unwrap_or(&present);
    let (view, target) = (base.view(true), output.unwrap_or(path));
    let token = |state: String, kept: Option<String>| kept.map_or(state.clone(), |kept| format!("{state}.{kept}"));
    if target == path && earlier.is_none() && text == view.text {
        return Ok((present_state, Notes::new()));
    }
    let merged = rebuild(text, path, Some((base, &view))).map_err(|reason| failed(&reason))?;
    let staged = stage(&merged.model, base, target)?;
    if target != path {
        return Ok((token(present_state, kept), staged.commit()?));
    }
    let written = staged.contents()?;
    let mut notes = Notes::new();
    if merged.dropped && kept.is_none() {
        let copy = undo::keep(path)?;
        notes.push(copy.note(path));
        kept = Some(copy.digest.to_string());
    }
    if Stamp::of(path).ok() != Some(present.file.stamp) {
        return Err(failed(CHANGED));
    }
    notes.extend(staged.commit()?);
    Ok((token(state(&written, path), kept), notes))
}

/// Writes an edit of the view that [`crate::load`] gave for `base`.
pub(crate) fn save_view(base: &Binary, text: &str, output: &Path) -> Result<Notes, String> {
    let merged = rebuild(text, &base.path, Some((base, &base.view(false))));
    let merged = merged.map_err(|reason| cannot_write(output, reason))?;
    let staged = stage(&merged.model, base, output)?;
    let mut notes = Notes::new();
    if merged.dropped && output.canonicalize().ok() == base.path.canonicalize().ok() {
        notes.push(undo::keep(output)?.note(output));
    }
    if Stamp::of(&base.path).ok() != Some(base.file.stamp) {
        return Err(format!("cannot save {}: {CHANGED}", base.path.display()));
    }
    notes.extend(staged.commit()?);
    Ok(notes)
}

/// The sizes and times of a model and its external files stand for their content, so that no weight is read.
fn state(model: &Mapped, path: &Path) -> String {
    let external = external_locations(model, &model.bytes)
        .into_iter()
        .filter_map(|location| Stamp::of(&folder::find(folder_of(path), &location).ok()?).ok());
    Digest::of(&[model.stamp].into_iter().chain(external).flat_map(Stamp::bytes).collect::<Vec<_>>()).to_string()
}
