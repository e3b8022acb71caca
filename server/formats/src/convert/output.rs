//! Writing a model together with the files that it needs, all of them or none.
//!
//! Only the model's own file is ever replaced. Something may refer to the bytes of any other by their offsets.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tensorlint_graph::Name;

use super::sidecar::{self, Manifest};
use super::{Notes, names_binary, undo};
use crate::atomic::{self, Fill, Staged, folder_of, is_same_file};
use crate::external::folder;
use crate::mapped::{self, Digest, Mapped};
use crate::onnx_binary::{Binary, external_locations};
use crate::protobuf::{Message, SIZE_LIMIT};
use crate::watch::Watch;

/// The files that a model is made from.
pub struct Origin<'a> {
    /// The model that was read. Its external data is in its folder.
    pub model: &'a Path,
    /// The sidecar and other files whose weights go into the output.
    pub weights: Vec<PathBuf>,
}

impl<'a> Origin<'a> {
    pub fn of(model: &'a Path) -> Origin<'a> {
        Origin { model, weights: Vec::new() }
    }

    fn files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.model.to_owned()];
        files.extend_from_slice(&self.weights);
        files
    }
}

/// The files of one model, staged.
pub struct Output<'a> {
    path: &'a Path,
    model: Staged,
    /// Its sidecar and the copies of its weights files, which are all new.
    companions: Vec<Staged>,
    /// A binary model that is saved over itself keeps an undo copy only if the edit removes something. Its saver knows.
    is_saved_in_place: bool,
    notes: Notes,
}

pub fn cannot_write(path: &Path, reason: impl std::fmt::Display) -> String {
    format!("cannot write {}: {reason}", path.display())
}

impl<'a> Output<'a> {
    /// Stages a binary model. Weights that lie in `source` are streamed.
    pub fn binary(
        path: &'a Path,
        model: &Message,
        source: Option<&Mapped>,
        origin: &Origin<'_>,
    ) -> Result<Self, String> {
        if model.size() > SIZE_LIMIT {
            return Err(cannot_write(path, "it would be larger than 2 GiB, the limit of protobuf"));
        }
        let staged = Output::of(path, origin, &mut |out| {
            model.write(&mut |piece| match source {
                Some(source) if source.range_of(piece).is_some() => {
                    source.stream(piece, &mut |chunk| out.write_all(chunk))
                }
                _ => {
                    let written = out.write_all(piece);
                    mapped::verify_source_of(piece)?;
                    written
                }
            })
        });
        let carried = staged.and_then(|mut output| {
            output.is_saved_in_place = is_same_file(path, origin.model);
            output.carry(&output.locations()?, origin)?;
            Ok(output)
        });
        // A source that changed also explains any failure.
        if let Some(source) = source {
            source.verify().map_err(|changed| cannot_write(path, changed))?;
        }
        carried
    }

    /// Stages the text of `binary` and its sidecar.
    pub fn text_of(path: &'a Path, binary: &Binary, origin: &Origin<'_>) -> Result<Self, String> {
        let from = folder_of(origin.model);
        let locations = external_locations(&binary.file, &binary.bytes);
        let weights = Watch::of_weights(from, locations.iter().map(String::as_str));
        let staged = Output::text_with_sidecar(path, binary, &locations, origin);
        binary.file.verify().and(weights.verify()).map_err(|changed| cannot_write(path, changed))?;
        staged
    }

    fn text_with_sidecar(
        path: &'a Path,
        binary: &Binary,
        locations: &BTreeSet<String>,
        origin: &Origin<'_>,
    ) -> Result<Self, String> {
        // Refused before the weights are copied, which may take long.
        atomic::check_target(path).map_err(|error| cannot_write(path, error))?;
        let mut manifest = Manifest::default();
        for location in locations {
            if let Some(digest) = digest_of(folder_of(origin.model), location) {
                manifest.external_files.insert(location.clone(), digest);
            }
        }
        let mut layout = sidecar::Layout::default();
        let staged = Staged::creating(path, &origin.files(), &mut |out| {
            layout = sidecar::write(binary, &manifest, out)?;
            Ok(())
        });
        let staged = staged.map_err(|error| cannot_write(path, error))?;
        let place = SidecarPlace::find(path, layout.digest, locations)?;
        let text = layout.text(binary, &place.name);
        let mut output = Output::text(path, text.as_bytes(), locations, origin)?;
        output.notes.extend(place.note);
        if !place.is_there_already {
            output.companions.push(staged.create_as(&place.path));
        }
        Ok(output)
    }

    /// Stages a text that refers to the files at `locations`.
    pub fn text(
        path: &'a Path,
        text: &[u8],
        locations: &BTreeSet<String>,
        origin: &Origin<'_>,
    ) -> Result<Self, String> {
        let mut output = Output::of(path, origin, &mut |out| out.write_all(text))?;
        output.carry(locations, origin)?;
        Ok(output)
    }

    fn of(path: &'a Path, origin: &Origin<'_>, fill: &mut Fill<'_>) -> Result<Self, String> {
        let model = Staged::derived(path, &origin.files(), fill).map_err(|error| cannot_write(path, error))?;
        if !is_same_file(path, origin.model) && may_hold_weights(path) {
            let reason = "it is no model, so it may hold the weights of one; choose another name, or delete it first";
            return Err(cannot_write(path, reason));
        }
        let notes = Notes::from_iter(model.hard_link_note());
        Ok(Output { path, model, companions: Vec::new(), is_saved_in_place: false, notes })
    }

    /// What was staged for the model's own file.
    pub fn contents(&self) -> Result<Mapped, String> {
        Mapped::open(self.model.path()).map_err(|error| cannot_write(self.path, error))
    }

    /// The external files of a staged binary model.
    pub fn locations(&self) -> Result<BTreeSet<String>, String> {
        self.contents().map(|file| external_locations(&file, &file.bytes))
    }

    /// Stages a copy of each external file, if the model goes to another folder.
    fn carry(&mut self, locations: &BTreeSet<String>, origin: &Origin<'_>) -> Result<(), String> {
        let (from, to) = (folder_of(origin.model), folder_of(self.path));
        for location in locations {
            let weights = [from.join(location), to.join(location)];
            let is_output = |file: &PathBuf| is_same_file(file, self.path);
            if weights.iter().any(is_output) || to.join(location) == to.join(self.path.file_name().unwrap_or_default())
            {
                return Err(cannot_write(self.path, "the model keeps its weights in that file"));
            }
        }
        if is_same_file(from, to) {
            return Ok(());
        }
        let weights = Watch::of_weights(from, locations.iter().map(String::as_str));
        let carried = locations.iter().try_for_each(|location| self.carry_one(location, origin));
        weights.verify().map_err(|changed| cannot_write(self.path, changed))?;
        carried
    }

    fn carry_one(&mut self, location: &str, origin: &Origin<'_>) -> Result<(), String> {
        let (from, to) = (folder_of(origin.model), folder_of(self.path));
        let source = match folder::find(from, location) {
            Ok(source) => source,
            Err(reason) => {
                self.notes.push(format!("the weights file {reason}, so it was not copied"));
                return Ok(());
            }
        };
        if to.join(location).exists() {
            let ours = digest_of(from, location);
            if ours.is_some() && ours == digest_of(to, location) {
                return Ok(());
            }
            let shown = Name::new(location).quoted_whole();
            let reason = format!("its weights go in {shown} beside it, but another file has that name");
            return Err(cannot_write(self.path, reason));
        }
        let target = folder::prepare(to, location).map_err(|reason| cannot_write(self.path, reason))?;
        // Two locations may spell one file, as `w.bin` and `./w.bin` do.
        if self.companions.iter().any(|staged| staged.target() == target) {
            return Ok(());
        }
        let sources = [origin.model.to_owned(), source.clone()];
        let copy = Staged::creating(&target, &sources, &mut |out| {
            let file = Mapped::open(&source)?;
            let written = file.stream(&file.bytes, &mut |chunk| out.write_all(chunk));
            file.verify()?;
            written
        });
        self.companions.push(copy.map_err(|error| cannot_write(&target, error))?);
        Ok(())
    }

    /// Puts the files in place, the model's own last, and gives what the user should be told.
    pub fn commit(mut self) -> Result<Notes, String> {
        if !self.is_saved_in_place && self.replaces_other_contents() {
            self.notes.push(undo::keep(self.path)?.note(self.path));
        }
        self.companions.push(self.model);
        atomic::commit_all(self.companions).map_err(|error| error.to_string())?;
        Ok(self.notes)
    }

    fn replaces_other_contents(&self) -> bool {
        let Ok(old) = fs::metadata(self.path) else { return false };
        let is_as_long = fs::metadata(self.model.path()).is_ok_and(|new| new.len() == old.len());
        let is_same = is_as_long && digest_of_file(self.path) == digest_of_file(self.model.path());
        old.len() > 0 && !is_same
    }
}

/// Where the sidecar of a text goes.
struct SidecarPlace {
    name: String,
    path: PathBuf,
    /// A file with the same contents has that name.
    is_there_already: bool,
    note: Option<String>,
}

impl SidecarPlace {
    /// `TEXT.data`, or `TEXT.DIGEST.data` if that name belongs to other contents or to one of the model's `locations`.
    fn find(text: &Path, digest: Digest, locations: &BTreeSet<String>) -> Result<SidecarPlace, String> {
        let text_name = text.file_name().unwrap_or_default().to_string_lossy();
        let usual = format!("{text_name}.data");
        let unique = format!("{text_name}.{digest}.data");
        for name in [&usual, &unique] {
            let path = folder::prepare(folder_of(text), name).map_err(|reason| cannot_write(text, reason))?;
            let is_there_already = path.exists();
            if locations.contains(name) || (is_there_already && digest_of_file(&path) != Some(digest)) {
                continue;
            }
            let mut note = None;
            if *name != usual {
                note = Some(format!(
                    "the sidecar of {} is {name}, because another text or model may still use {usual}",
                    text.display()
                ));
            }
            return Ok(SidecarPlace { name: name.clone(), path, is_there_already, note });
        }
        Err(cannot_write(text, format!("its sidecar goes in {usual} or {unique}, but other files have those names")))
    }
}

/// Whether there is a file at `path` that is neither a model nor text. External data has no mark of its own, and a
/// name such as `weights.pb` says nothing.
fn may_hold_weights(path: &Path) -> bool {
    let Ok(real_path) = path.canonicalize() else { return false };
    if names_binary(&real_path) == Ok(false) {
        return false;
    }
    let Ok(file) = Mapped::open(path) else { return true };
    let start = &file.bytes[..file.bytes.len().min(1024)];
    if start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        return false;
    }
    Binary::read(file, path).is_err()
}

/// The digest of a whole external file, if it can be read.
pub fn digest_of(folder: &Path, location: &str) -> Option<String> {
    let path = folder::find(folder, location).ok()?;
    Some(digest_of_file(&path)?.to_string())
}

fn digest_of_file(path: &Path) -> Option<Digest> {
    let file = Mapped::open(path).ok()?;
    let digest = file.digest(&file.bytes);
    file.verify().ok()?;
    Some(digest)
}
