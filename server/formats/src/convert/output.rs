//! Writing a model together with the files that it needs, all of them or none.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tensorlint_graph::Name;

use super::sidecar::{self, Manifest};
use crate::atomic::{Staged, folder_of};
use crate::external::folder;
use crate::mapped::Mapped;
use crate::onnx_binary::{Binary, external_locations};
use crate::protobuf::{Message, SIZE_LIMIT};

/// The files of one model, staged.
pub struct Output<'a> {
    path: &'a Path,
    /// The model's own file first.
    staged: Vec<Staged>,
    notes: Vec<String>,
}

pub fn cannot_write(path: &Path, reason: impl std::fmt::Display) -> String {
    format!("cannot write {}: {reason}", path.display())
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

impl<'a> Output<'a> {
    /// Stages a binary model whose external data is in `from`. Weights that lie in `source` are streamed.
    pub fn binary(path: &'a Path, model: &Message, source: Option<&Mapped>, from: &Path) -> Result<Self, String> {
        if model.size() > SIZE_LIMIT {
            return Err(cannot_write(path, "it would be larger than 2 GiB, the limit of protobuf"));
        }
        let mut output = Output::of(path, &mut |out| {
            model.write(&mut |piece| match source {
                Some(source) => source.stream(piece, &mut |chunk| out.write_all(chunk)),
                None => out.write_all(piece),
            })
        })?;
        let locations = output.locations()?;
        output.carry(locations, from)?;
        Ok(output)
    }

    /// Stages the text of `binary` and its sidecar.
    pub fn text_of(path: &'a Path, binary: &Binary) -> Result<Self, String> {
        let (locations, from) = (external_locations(&binary.file, &binary.bytes), folder_of(&binary.path));
        let mut manifest = Manifest::default();
        for location in &locations {
            manifest.external_files.extend(digest_of(from, location).map(|digest| (location.clone(), digest)));
        }
        let mut name = format!("{}.data", path.file_name().unwrap_or_default().to_string_lossy());
        while locations.contains(&name) {
            name += ".data";
        }
        let beside = folder::prepare(folder_of(path), &name).map_err(|reason| cannot_write(path, reason))?;
        let mut text = String::new();
        let sidecar =
            Staged::new(&beside, &mut |out| sidecar::write(binary, &manifest, &name, out).map(|all| text = all));
        let sidecar = sidecar.map_err(|error| cannot_write(&beside, error))?;
        let mut output = Output::text(path, text.as_bytes(), locations, from)?;
        output.staged.push(sidecar);
        Ok(output)
    }

    /// Stages a text that refers to `locations` in `from`.
    pub fn text(
        path: &'a Path,
        text: &[u8],
        locations: impl IntoIterator<Item = String>,
        from: &Path,
    ) -> Result<Self, String> {
        let mut output = Output::of(path, &mut |out| out.write_all(text))?;
        output.carry(locations, from)?;
        Ok(output)
    }

    fn of(path: &'a Path, fill: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> Result<Self, String> {
        let staged = Staged::new(path, fill).map_err(|error| cannot_write(path, error))?;
        Ok(Output { path, staged: vec![staged], notes: Vec::new() })
    }

    /// What was staged for the model's own file.
    pub fn contents(&self) -> Result<Mapped, String> {
        Mapped::open(self.staged[0].path()).map_err(|error| cannot_write(self.path, error))
    }

    /// The external files of a staged binary model.
    pub fn locations(&self) -> Result<BTreeSet<String>, String> {
        self.contents().map(|file| external_locations(&file, &file.bytes))
    }

    /// Stages a copy of each external file, if the model goes to another folder than `from`.
    fn carry(&mut self, locations: impl IntoIterator<Item = String>, from: &Path) -> Result<(), String> {
        let to = folder_of(self.path);
        for location in locations.into_iter().collect::<BTreeSet<_>>() {
            let shown = Name::new(&location).quoted();
            if is_same_file(&to.join(&location), self.path) {
                return Err(cannot_write(self.path, "the model keeps its weights in that file"));
            } else if is_same_file(from, to) {
                continue;
            }
            match folder::find(from, &location) {
                Err(reason) => self.notes.push(format!("the weights file {reason}, so it was not copied")),
                Ok(source) if !to.join(&location).exists() => self.copy(&source, &location)?,
                Ok(_) if digest_of(from, &location) == digest_of(to, &location) => {}
                Ok(_) => {
                    let reason = format!("its weights go in {shown} beside it, but another file has that name");
                    return Err(cannot_write(self.path, reason));
                }
            }
        }
        Ok(())
    }

    fn copy(&mut self, source: &Path, location: &str) -> Result<(), String> {
        let target: PathBuf =
            folder::prepare(folder_of(self.path), location).map_err(|why| cannot_write(self.path, why))?;
        let staged = Mapped::open(source).and_then(|file| {
            Staged::new(&target, &mut |out| file.stream(&file.bytes, &mut |chunk| out.write_all(chunk)))
        });
        self.staged.push(staged.map_err(|error| cannot_write(&target, error))?);
        Ok(())
    }

    /// Puts the files in place, the model's own last, and gives what the user should be told.
    pub fn commit(self) -> Result<Vec<String>, String> {
        self.staged.into_iter().rev().try_for_each(Staged::commit).map_err(|error| cannot_write(self.path, error))?;
        Ok(self.notes)
    }
}

/// The digest of a whole external file, if it can be read.
pub fn digest_of(folder: &Path, location: &str) -> Option<String> {
    let file = Mapped::open(&folder::find(folder, location).ok()?).ok()?;
    Some(file.digest(&file.bytes).to_string())
}
