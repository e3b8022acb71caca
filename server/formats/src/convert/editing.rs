//! Showing a binary model as text and saving that text back, any number of times.
//!
//! A save that is given a revision never replaces a model that has changed since.

use std::path::Path;

use super::merge::Merged;
use super::output::cannot_write;
use super::rebuild::rebuild;
use super::revision::{Revision, state};
use super::{Notes, bases, stage, undo};
use crate::atomic::{folder_of, is_same_file};
use crate::contents::read_binary;
use crate::mapped::{Mapped, Stamp};
use crate::onnx_binary::Binary;

const CHANGED: &str = "it has changed on disk since it was opened; open it again, or save under another name";
const GONE: &str = "the model has changed on disk since it was opened, and no copy of what the text refers to was kept";

/// A model's text, and the revision to save it against.
pub struct Viewed {
    pub text: String,
    /// Empty for a view that cannot be saved.
    pub revision: String,
}

/// The text of the binary model at `path`.
pub fn view(path: &Path) -> Result<Viewed, String> {
    if let Some(text) = crate::table::read_only_view(path) {
        let text = text.map_err(|reason| format!("cannot read {}: {reason}", path.display()))?;
        return Ok(Viewed { text, revision: String::new() });
    }
    let binary = read_binary(path).map_err(|error| error.to_string())?;
    let (state, view) = rayon::join(|| state(&binary.file, folder_of(path)), || binary.view(true));
    binary.file.verify()?;
    Ok(Viewed { text: view.text, revision: Revision { state, kept: None }.to_string() })
}

/// Keeps a private copy of the model at `path`, so that an edit of this revision can be saved under another name even
/// after the model is overwritten.
pub fn keep(path: &Path, token: &str) -> Result<(), String> {
    let kept = bases::keep(path, parse(token)?.state);
    kept.map_err(|error| format!("cannot keep a copy of {}: {error}", path.display()))
}

/// Removes the copy that [`keep`] made.
pub fn release(token: &str) -> Result<(), String> {
    bases::release(parse(token)?.state);
    Ok(())
}

/// Whether the model at `path` is still as it was at this revision.
pub fn is_current(path: &Path, token: &str) -> Result<bool, String> {
    let wanted = parse(token)?.state;
    Ok(Mapped::open(path).is_ok_and(|model| state(&model, folder_of(path)) == wanted))
}

fn parse(token: &str) -> Result<Revision, String> {
    Revision::parse(token).ok_or_else(|| "the revision is not one that `view` or `save` gave".to_owned())
}

/// Saves an edited view of the model at `path`, to `output` if given. Returns the revision for the next save.
pub fn save(path: &Path, text: &str, token: Option<&str>, output: Option<&Path>) -> Result<(String, Notes), String> {
    let expected = token.map(parse).transpose()?;
    let (revision, notes) = match output {
        Some(output) if output != path && !is_same_file(output, path) => save_as(path, text, expected, output)?,
        _ => save_in_place(path, text, expected)?,
    };
    Ok((revision.to_string(), notes))
}

/// The version that the text began from, if a save since then has removed something from the model.
fn earlier_version(revision: Revision, path: &Path) -> Option<Binary> {
    Binary::read(undo::recall(revision.kept?)?, path).ok()
}

fn save_in_place(path: &Path, text: &str, expected: Option<Revision>) -> Result<(Revision, Notes), String> {
    let failed = |reason: &str| format!("cannot save {}: {reason}", path.display());
    let present = match (read_binary(path), expected) {
        (Ok(present), _) => present,
        (Err(_), Some(expected)) if !is_current(path, &expected.to_string())? => return Err(failed(CHANGED)),
        (Err(error), _) => return Err(error.into()),
    };
    let present_state = state(&present.file, folder_of(path));
    if expected.is_some_and(|expected| expected.state != present_state) {
        return Err(failed(CHANGED));
    }
    let earlier = expected.and_then(|expected| earlier_version(expected, path));
    let mut kept = if earlier.is_some() { expected.and_then(|expected| expected.kept) } else { None };
    let base = earlier.as_ref().unwrap_or(&present);
    let view = base.view(true);
    if earlier.is_none() && text == view.text {
        return Ok((Revision { state: present_state, kept }, Notes::new()));
    }
    let merged = rebuild(text, path, Some((base, &view))).map_err(|reason| failed(&reason))?;
    let staged = stage(&merged.model, base, path)?;
    let new_state = state(&staged.contents()?, folder_of(path));
    let mut notes = Notes::new();
    if merged.dropped && kept.is_none() {
        let copy = undo::keep(path)?;
        notes.push(copy.note(path));
        kept = Some(copy.digest);
    }
    if Stamp::of(path).ok() != Some(present.file.stamp) {
        return Err(failed(CHANGED));
    }
    notes.extend(staged.commit()?);
    bases::release(present_state);
    Ok((Revision { state: new_state, kept }, notes))
}

fn save_as(path: &Path, text: &str, expected: Option<Revision>, output: &Path) -> Result<(Revision, Notes), String> {
    let present = read_binary(path).map(|model| (state(&model.file, folder_of(path)), model));
    let (revision, opened) = match (present, expected) {
        (Ok((state, model)), None) => (Revision { state, kept: None }, model),
        (Ok((state, model)), Some(expected)) if state == expected.state => (expected, model),
        (_, Some(expected)) => (expected, bases::recall(path, expected.state).ok_or(cannot_write(output, GONE))?),
        (Err(error), None) => return Err(error.into()),
    };
    let base = earlier_version(revision, &opened.path).unwrap_or(opened);
    let mut text = text.to_owned();
    if base.path != path {
        text = bases::rename_weights(&base, &text, output).map_err(|error| cannot_write(output, error))?;
    }
    let merged = rebuild(&text, path, Some((&base, &base.view(true))));
    let merged = merged.map_err(|reason| format!("cannot save {}: {reason}", path.display()))?;
    Ok((revision, stage(&merged.model, &base, output)?.commit()?))
}

/// Writes an edit of the view that [`crate::load`] gave for `base`.
pub(crate) fn save_view(base: &Binary, text: &str, output: &Path) -> Result<Notes, String> {
    let merged = rebuild(text, &base.path, Some((base, &base.view(false))));
    commit_over(base, &merged.map_err(|reason| cannot_write(output, reason))?, output)
}

/// Writes an edit of `base`. If that replaces it and removes something, the earlier file is kept for undo.
pub(super) fn commit_over(base: &Binary, merged: &Merged, output: &Path) -> Result<Notes, String> {
    let staged = stage(&merged.model, base, output)?;
    let mut notes = Notes::new();
    if merged.dropped && output.canonicalize().is_ok_and(|real| base.path.canonicalize().ok() == Some(real)) {
        notes.push(undo::keep(output)?.note(output));
    }
    if Stamp::of(&base.path).ok() != Some(base.file.stamp) {
        return Err(format!("cannot save {}: {CHANGED}", base.path.display()));
    }
    notes.extend(staged.commit()?);
    Ok(notes)
}
