//! Finding the files that a command works on.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorlint_formats::{is_standard_input, table};

use crate::JobError;
use crate::settings::Config;

/// A file to work on.
pub struct Found {
    pub path: PathBuf,
    pub config: Arc<Config>,
}

/// The files that `paths` name, and the wanted ones in the folders that they name, each once.
///
/// Hidden folders, virtual environments and build caches are passed over. `.gitignore` is not followed, since models
/// are often listed there for their size alone. A file that is named is passed over for `exclude` only with `excludes_named`.
pub fn find(paths: &[PathBuf], is_wanted: fn(&Path) -> bool, excludes_named: bool) -> Result<Vec<Found>, JobError> {
    let mut configs: HashMap<PathBuf, Arc<Config>> = HashMap::new();
    let mut seen = std::collections::HashSet::new();
    let mut found = Vec::new();
    for root in paths {
        let is_named = is_standard_input(root) || !root.is_dir() || table::is_package(root);
        for path in if is_named { vec![root.clone()] } else { walk(root, is_wanted)? } {
            let folder = path.parent().unwrap_or(&path).to_owned();
            let config = match configs.get(&folder) {
                Some(config) => config.clone(),
                None => Arc::new(Config::discover(&path)?),
            };
            configs.insert(folder, config.clone());
            if ((is_named && !excludes_named) || !config.is_excluded(&path))
                && seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()))
            {
                found.push(Found { path, config });
            }
        }
    }
    Ok(found)
}

pub(crate) fn walker(root: &Path) -> ignore::WalkBuilder {
    let is_foreign = |folder: &Path| {
        folder.ends_with("node_modules")
            || ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"].iter().any(|mark| folder.join(mark).exists())
    };
    let mut walker = ignore::WalkBuilder::new(root);
    walker.standard_filters(false).hidden(true);
    walker.filter_entry(move |entry| {
        let is_in_a_package = entry.path().parent().is_some_and(table::is_package);
        !is_in_a_package && (!entry.file_type().is_some_and(|kind| kind.is_dir()) || !is_foreign(entry.path()))
    });
    walker
}

fn walk(root: &Path, is_wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>, JobError> {
    let mut files = Vec::new();
    for entry in walker(root).sort_by_file_name(Ord::cmp).build() {
        let path = entry.map_err(|cause| JobError::Listing { folder: root.to_owned(), cause })?.into_path();
        if (path.is_file() || table::is_package(&path)) && is_wanted(&path) {
            files.push(path.strip_prefix(".").map_or_else(|_| path.clone(), Path::to_owned));
        }
    }
    Ok(files)
}
