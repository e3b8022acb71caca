//! Finding the files that a command works on.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorlint_formats::{encoding, frameworks};

use crate::config::Config;

/// The endings of ONNX text files.
pub const TEXT_ENDINGS: &[&str] = &[".onnxtxt", ".onnxtext"];

/// The endings of the files in a folder that may hold a graph.
pub const GRAPH_ENDINGS: &[&str] =
    &[".onnx", ".onnxtxt", ".onnxtext", ".py", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".txt", ".mil", ".json", ".xml"];

/// Those of the endings that say too little: such a file counts only if it starts as another framework's graph does.
const VAGUE_ENDINGS: &[&str] = &[".txt", ".mil", ".json", ".xml"];

/// A file to work on.
pub struct Found {
    pub path: PathBuf,
    pub config: Arc<Config>,
}

/// The files that `paths` name, and those with one of `endings` in the folders that they name, each once.
///
/// Hidden folders, virtual environments and build caches are passed over. `.gitignore` is not followed, since models
/// are often listed there for their size alone.
pub fn find(paths: &[PathBuf], endings: &[&str]) -> Result<Vec<Found>, String> {
    let mut configs: HashMap<PathBuf, Arc<Config>> = HashMap::new();
    let mut seen = std::collections::HashSet::new();
    let mut found = Vec::new();
    for root in paths {
        let is_named = !root.is_dir();
        for path in if is_named { vec![root.clone()] } else { walk(root, endings)? } {
            let folder = path.parent().unwrap_or(&path).to_owned();
            let config = match configs.get(&folder) {
                Some(config) => config.clone(),
                None => Arc::new(Config::discover(&path).map_err(|error| error.to_string())?),
            };
            configs.insert(folder, config.clone());
            if (is_named || !config.is_excluded(&path))
                && seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()))
            {
                found.push(Found { path, config });
            }
        }
    }
    Ok(found)
}

fn walk(root: &Path, endings: &[&str]) -> Result<Vec<PathBuf>, String> {
    let is_foreign = |folder: &Path| {
        folder.ends_with("node_modules")
            || ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"].iter().any(|mark| folder.join(mark).exists())
    };
    let mut walker = ignore::WalkBuilder::new(root);
    walker.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
    walker.filter_entry(move |entry| !entry.file_type().is_some_and(|kind| kind.is_dir()) || !is_foreign(entry.path()));
    let mut files = Vec::new();
    for entry in walker.build() {
        let path = entry.map_err(|error| format!("cannot list {}: {error}", root.display()))?.into_path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        if ends(endings) && path.is_file() && (!ends(VAGUE_ENDINGS) || starts_as_graph(&path)) {
            files.push(path.strip_prefix(".").map_or_else(|_| path.clone(), Path::to_owned));
        }
    }
    Ok(files)
}

fn starts_as_graph(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(frameworks::HEAD as u64).read_to_end(&mut head));
    // The head may end inside a character.
    let text = encoding::decode(&head).map_or_else(|_| String::from_utf8_lossy(&head), |(text, _)| text);
    read.is_ok() && frameworks::recognises(&text)
}
