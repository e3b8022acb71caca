//! The Python files and exports in the client's folders, listed now and then.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use tensorlint_jobs::workspace::{Workspace, project_of};
use tower_lsp::lsp_types::InitializeParams;

use super::lock;

/// A listing is kept this many times as long as it took, so that listing takes no more than a hundredth of a core.
const KEPT_FOR: u32 = 100;
const LEAST_KEPT: Duration = Duration::from_millis(900);

#[derive(Default)]
pub(super) struct Workspaces {
    folders: OnceLock<Vec<PathBuf>>,
    /// By their roots.
    listed: Mutex<HashMap<Vec<PathBuf>, Listing>>,
}

#[derive(Clone)]
struct Listing {
    workspace: Arc<Workspace>,
    kept_until: Instant,
}

impl Workspaces {
    pub(super) fn initialize(&self, params: &InitializeParams) {
        let folders = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
        let mut folders: Vec<_> = folders.chain(&params.root_uri).filter_map(|uri| uri.to_file_path().ok()).collect();
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        let _ = self.folders.set(folders);
    }

    /// The client's folders. If it has named none, the project that `file` is in.
    pub(super) fn around(&self, file: &Path) -> Arc<Workspace> {
        let roots = match self.folders.get().filter(|folders| !folders.is_empty()) {
            Some(folders) => folders.clone(),
            None => vec![project_of(file, std::env::current_dir().ok().as_deref())],
        };
        let (start, earlier) = (Instant::now(), lock(&self.listed).get(&roots).cloned());
        if let Some(earlier) = earlier.filter(|earlier| start < earlier.kept_until) {
            return earlier.workspace;
        }
        let workspace = Arc::new(Workspace::list(&roots));
        let kept_until = Instant::now() + LEAST_KEPT.max(start.elapsed() * KEPT_FOR);
        lock(&self.listed).insert(roots, Listing { workspace: workspace.clone(), kept_until });
        workspace
    }
}
