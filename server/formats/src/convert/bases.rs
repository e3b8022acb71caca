//! Copies of the models that are being edited.
//!
//! An edited text only refers to its weights. If an exporter overwrites the model, those are gone, and with them any way
//! to save the edit. So an editor has the model copied at the first change, to `tensorlint/bases/STATE` in the cache.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::cache;
use super::output::digest_of;
use super::revision::{WeightsFiles, state};
use crate::atomic::folder_of;
use crate::external::folder;
use crate::mapped::{Digest, Mapped};
use crate::onnx_binary::Binary;

const FOLDER: &str = "bases";
/// What the model is called in its copy's folder. Its external data keeps its names.
const MODEL: &str = "edited model";

/// Copies the model at `path`, and its external data if that is small. Fails unless they are in the state `wanted`.
pub(super) fn keep(path: &Path, wanted: Digest) -> io::Result<()> {
    let bases = cache::prepare(FOLDER)?;
    remove_expired(&bases);
    let base = bases.join(wanted.to_string());
    if base.is_dir() {
        cache::touch(&base.join(MODEL));
        return Ok(());
    }
    let partial = tempfile::tempdir_in(&bases)?;
    cache::copy(path, &partial.path().join(MODEL))?;
    let copy = Mapped::open(&partial.path().join(MODEL))?;
    let weights = WeightsFiles::of(&copy, folder_of(path));
    let mut weights_folder = folder_of(path);
    if weights.are_small {
        for (location, file) in &weights.files {
            cache::copy(file, &folder::prepare(partial.path(), location).map_err(io::Error::other)?)?;
        }
        weights_folder = partial.path();
    }
    if state(&copy, weights_folder) != wanted {
        return Err(io::Error::other("it has changed on disk since it was opened"));
    }
    drop(copy);
    fs::rename(partial.path(), base)
}

/// Removes the copy, once the edit is saved or given up. One that stays is only a waste of space.
pub(super) fn release(state: Digest) {
    if let Ok(bases) = cache::path(FOLDER) {
        let _ = fs::remove_dir_all(bases.join(state.to_string()));
    }
}

/// The model at `path` as it was in the state `wanted`, if a copy was kept and its weights are still to be had.
pub(super) fn recall(path: &Path, wanted: Digest) -> Option<Binary> {
    let copy = cache::path(FOLDER).ok()?.join(wanted.to_string()).join(MODEL);
    let model = Mapped::open(&copy).ok()?;
    // Large external data was not copied, but may not have changed either.
    let home: PathBuf = [copy, path.to_owned()].into_iter().find(|home| state(&model, folder_of(home)) == wanted)?;
    Binary::read(model, &home).ok()
}

/// Gives each weights file of `base` a new name if a different file has its name beside `output`, as the next export's
/// will. Returns `text` with those names.
pub(super) fn rename_weights(base: &Binary, text: &str, output: &Path) -> io::Result<String> {
    let (from, to, mut text) = (folder_of(&base.path), folder_of(output), text.to_owned());
    let output_name = output.file_name().unwrap_or_default().to_string_lossy();
    let mut renamed = 0;
    for (location, file) in WeightsFiles::of(&base.file, from).files {
        if !to.join(&location).exists() || digest_of(from, &location) == digest_of(to, &location) {
            continue;
        }
        renamed += 1;
        let name = if renamed == 1 { format!("{output_name}.data") } else { format!("{output_name}.{renamed}.data") };
        if !from.join(&name).exists() {
            cache::copy(&file, &from.join(&name))?;
        }
        let entry = |location: &str| format!("\"location\": {}", crate::print::string(location));
        text = text.replace(&entry(&location), &entry(&name));
    }
    Ok(text)
}

fn remove_expired(bases: &Path) {
    for entry in fs::read_dir(bases).into_iter().flatten().flatten() {
        let metadata = fs::metadata(entry.path().join(MODEL)).or_else(|_| entry.metadata());
        if metadata.and_then(|metadata| metadata.modified()).is_ok_and(cache::has_expired) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
