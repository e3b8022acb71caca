//! The Python files and the exports under some folders, and which file a recorded path stands for.
//!
//! A path in a model is only ever compared with those of files that were found here. It is never opened.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tensorlint_formats::encoding;
use tensorlint_formats::origins::python::Outline;
use tensorlint_formats::origins::{RecordedFile, common_ending};

use crate::files::walker;

/// The most files and folders that are looked at.
const MOST_ENTRIES: usize = 300_000;
/// A larger Python file is data.
pub const LARGEST_MODULE: usize = 4 << 20;
const PROJECT_MARKS: [&str; 4] = [".git", "pyproject.toml", "setup.py", "tensorlint.toml"];
const EXPORT_ENDINGS: [&str; 3] = [".onnx", ".pt2", ".export.txt"];

#[derive(Debug, Default, PartialEq)]
pub struct Workspace {
    /// By their names.
    modules: HashMap<String, Vec<PathBuf>>,
    pub exports: Vec<PathBuf>,
}

/// A Python file of the workspace, as it is now.
pub struct LocalFile {
    pub path: PathBuf,
    pub text: String,
    /// The present number of each recorded line that is still there.
    pub lines: BTreeMap<usize, usize>,
}

/// The nearest folder around `file` that is evidently a project's. Else `fallback` if that holds it, or its own folder.
pub fn project_of(file: &Path, fallback: Option<&Path>) -> PathBuf {
    let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    let is_a_project = |folder: &&Path| PROJECT_MARKS.iter().any(|mark| folder.join(mark).exists());
    let fallback = fallback.filter(|folder| folder.parent().is_some() && file.starts_with(folder));
    file.ancestors().skip(1).find(is_a_project).or(fallback).or(file.parent()).unwrap_or(&file).to_owned()
}

impl Workspace {
    /// Passes over what cannot be read, and the folders that `check` does.
    pub fn list(roots: &[PathBuf]) -> Workspace {
        let mut workspace = Workspace::default();
        for entry in roots.iter().flat_map(|root| walker(root).build()).take(MOST_ENTRIES).flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            // A link may lead out of the workspace.
            if name.ends_with(".py") && entry.file_type().is_some_and(|kind| kind.is_file()) {
                workspace.modules.entry(name).or_default().push(entry.into_path());
            } else if EXPORT_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending)) {
                workspace.exports.push(entry.into_path());
            }
        }
        workspace
    }

    /// The files that may be `recorded` of the model at `export`, the likeliest first: by the length of the ending that
    /// they share with it, and then by how near the model they are. `also` need not be in the workspace.
    pub fn namesakes(&self, recorded: &RecordedFile, export: &Path, also: Option<&Path>) -> Vec<PathBuf> {
        let name = recorded.lines.values().next().map_or("", |frame| frame.file_name());
        let mut paths = self.modules.get(name).cloned().unwrap_or_default();
        paths.extend(also.filter(|also| !paths.iter().any(|path| path == also)).map(Path::to_owned));
        let export = std::path::absolute(export).unwrap_or_default();
        paths.sort_by_cached_key(|path| {
            let shared_folders = path.components().zip(export.components()).take_while(|(a, b)| a == b).count();
            let likeness = (common_ending(&path.to_string_lossy(), &recorded.path), shared_folders);
            (std::cmp::Reverse(likeness), path.components().count(), path.clone())
        });
        paths
    }

    /// The likeliest file that still has most of the recorded lines.
    pub fn find(&self, recorded: &RecordedFile, export: &Path) -> Option<LocalFile> {
        self.namesakes(recorded, export, None).into_iter().find_map(|path| LocalFile::read(path, recorded, export))
    }
}

impl LocalFile {
    /// `None` if it is evidently not the recorded one.
    pub fn read(path: PathBuf, recorded: &RecordedFile, export: &Path) -> Option<LocalFile> {
        let text = text_of(&path)?;
        let lines = placed(with_code(recorded, &path, export)?, &text);
        (!lines.is_empty()).then_some(LocalFile { path, text, lines })
    }
}

/// Where the lines of `recorded` are in `text`. An editor asks the same again at each keystroke in a faulty model.
fn placed(recorded: RecordedFile, text: &str) -> BTreeMap<usize, usize> {
    type Answer = (RecordedFile, String, BTreeMap<usize, usize>);
    const MOST_KEPT: usize = 16;
    static RECENT: Mutex<Vec<Answer>> = Mutex::new(Vec::new());
    let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, _, lines)) = recent().iter().find(|known| known.1 == text && known.0 == recorded) {
        return lines.clone();
    }
    let lines = recorded.place(text, &Outline::of(text));
    let mut recent = recent();
    recent.truncate(MOST_KEPT - 1);
    recent.insert(0, (recorded, text.to_owned(), lines.clone()));
    lines
}

/// `recorded` with the text of its lines. If the export lacks that, the file at `path` has it unless it is newer.
pub fn with_code(recorded: &RecordedFile, path: &Path, export: &Path) -> Option<RecordedFile> {
    if !recorded.lacks_code() {
        return Some(recorded.clone());
    }
    let time = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    let is_as_exported = time(path)? <= time(export)?;
    Some(recorded.with_code_from(&text_of(path).filter(|_| is_as_exported)?))
}

fn text_of(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|found| found.len() <= LARGEST_MODULE as u64)?;
    Some(encoding::decode(&std::fs::read(path).ok()?).0.into())
}
