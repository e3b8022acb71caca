//! Writing files all at once or not at all, whatever happens to the disk or the process meanwhile.
//!
//! Every command writes through [`Staged`], so its guards hold for all of them.

mod access;
mod shared;
mod temporary;

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

pub(crate) use self::shared::is_repository_blobs;
use self::temporary::Temporary;
use crate::mapped::Stamp;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Writes the contents of a file.
pub type Fill<'a> = dyn FnMut(&mut dyn Write) -> io::Result<()> + 'a;

/// New contents that are safely on disk beside their target. Dropping them leaves the target as it was.
///
/// To change several files together, stage them all and give them to [`commit_all`].
pub struct Staged {
    file: Temporary,
    target: PathBuf,
    /// The file that the contents are meant to replace, if any. They replace no other.
    replaces: Option<Stamp>,
    has_other_names: bool,
}

impl Staged {
    /// Stages what `fill` writes as the new contents of `path`. An existing file keeps its owner and permissions, and a
    /// link stays a link.
    pub fn new(path: &Path, fill: &mut Fill<'_>) -> io::Result<Staged> {
        Staged::derived(path, &[], fill)
    }

    /// Stages contents that are made from the files `sources`. Nobody may read them who may not read all of those.
    pub fn derived(path: &Path, sources: &[PathBuf], fill: &mut Fill<'_>) -> io::Result<Staged> {
        let target = check_target(path)?;
        let Ok(existing) = fs::metadata(&target) else {
            return Staged::creating(&target, sources, fill);
        };
        let (file, temporary) = access::create_replacement(&target, &existing, sources)?;
        write_and_sync(file, fill)?;
        let has_other_names = access::has_hard_links(&existing);
        Ok(Staged { file: temporary, target, replaces: Some(Stamp::from(&existing)), has_other_names })
    }

    /// Like [`Staged::derived`], but the commit fails rather than replace anything at `path`.
    pub fn creating(path: &Path, sources: &[PathBuf], fill: &mut Fill<'_>) -> io::Result<Staged> {
        let (file, temporary) = access::create_new(folder_of(path), sources)?;
        write_and_sync(file, fill)?;
        Ok(Staged { file: temporary, target: path.to_owned(), replaces: None, has_other_names: false })
    }

    /// Sends the contents to a new file at `path` instead, which must be in the same folder.
    pub fn create_as(self, path: &Path) -> Staged {
        Staged { target: path.to_owned(), replaces: None, has_other_names: false, ..self }
    }

    /// Where the contents are until they are committed.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Where the contents go.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// What to tell the user if the target has other hard links. Those may be backups or a cache, so they never change.
    pub fn hard_link_note(&self) -> Option<String> {
        if !self.has_other_names {
            return None;
        }
        Some(format!("{} had other hard links, which keep the old contents", self.target.display()))
    }

    /// Puts the contents in place.
    pub fn commit(self) -> io::Result<()> {
        commit_all(vec![self]).map_err(|failure| failure.error)
    }

    fn rename(&self) -> io::Result<()> {
        if Stamp::of(&self.target).ok() != self.replaces {
            return Err(io::Error::other("another program has changed it meanwhile"));
        }
        if self.replaces.is_some() {
            fs::rename(self.path(), &self.target)?;
        } else {
            rename_without_replacing(self.path(), &self.target)?;
        }
        // Not every system can sync a folder, and the rename stands either way.
        let _ = fs::File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// The file that could not be put in place, and why.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {error}", path.display())]
pub struct CommitError {
    pub path: PathBuf,
    pub error: io::Error,
}

/// Puts the files in place, in this order. If one fails, those before it are taken back. Ctrl-C waits for the end.
pub fn commit_all(files: Vec<Staged>) -> Result<(), CommitError> {
    let _uninterrupted = temporary::delay_signals();
    let mut done: Vec<(&Staged, Option<Temporary>)> = Vec::new();
    for (index, staged) in files.iter().enumerate() {
        let is_last = index + 1 == files.len();
        let mut backup = None;
        if staged.replaces.is_some() && !is_last {
            backup = Temporary::link_to(&staged.target).ok();
        }
        if let Err(error) = staged.rename() {
            for (earlier, backup) in done {
                take_back(earlier, backup);
            }
            return Err(CommitError { path: staged.target.clone(), error });
        }
        done.push((staged, backup));
    }
    Ok(())
}

/// The failure that led here is the one to report, so a second one is dropped.
fn take_back(committed: &Staged, backup: Option<Temporary>) {
    if let Some(backup) = backup {
        let _ = fs::rename(backup.path(), &committed.target);
    } else if committed.replaces.is_none() {
        let _ = fs::remove_file(&committed.target);
    }
}

/// The file that a write to `path` would replace or create, unless that is one which must not be written.
pub fn check_target(path: &Path) -> io::Result<PathBuf> {
    let target = follow_links(path)?;
    let Ok(existing) = fs::metadata(&target) else { return Ok(target) };
    if !existing.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    shared::refuse_sidecar(&target)?;
    if existing.permissions().readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    Ok(target)
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut step = path.to_owned();
    for _ in 0..MOST_LINKS {
        shared::refuse_cached_blob(&step, path)?;
        match fs::read_link(&step) {
            Ok(target) => step = folder_of(&step).join(target),
            Err(_) => return Ok(step),
        }
    }
    Err(io::Error::other("it is a loop of symbolic links"))
}

fn write_and_sync(file: fs::File, fill: &mut Fill<'_>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    fill(&mut out)?;
    out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()
}

fn rename_without_replacing(from: &Path, to: &Path) -> io::Result<()> {
    match fs::hard_link(from, to) {
        // The temporary name goes when its owner is dropped.
        Ok(()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(io::Error::other("another program has created it meanwhile"))
        }
        // The file system has no hard links. The name was free a moment ago.
        Err(_) => fs::rename(from, to),
    }
}

/// The folder that holds `path`; `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether both paths lead to one existing file or folder, by whatever links or spelling.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    // The comparison opens both, which on a named pipe would wait for a writer.
    let can_be_opened = |path: &Path| path.is_file() || path.is_dir();
    can_be_opened(a) && can_be_opened(b) && same_file::is_same_file(a, b).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn staged(path: &Path) -> Staged {
        Staged::new(path, &mut |out| out.write_all(b"ours")).unwrap()
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        fs::write(&path, "old").unwrap();
        let mut fill = |out: &mut dyn Write| out.write_all(&[1; 100_000]).and(Err(io::ErrorKind::StorageFull.into()));
        assert!(Staged::new(&path, &mut fill).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_appears_or_changes_before_the_commit_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        for theirs in ["created", "then changed"] {
            let ours = staged(&path);
            fs::write(&path, theirs).unwrap();
            assert!(ours.commit().is_err());
            assert_eq!(fs::read_to_string(&path).unwrap(), theirs);
        }
        let ours = staged(&folder.path().join("other"));
        assert!(rename_without_replacing(ours.path(), &path).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "then changed");
    }

    #[test]
    fn when_the_last_file_fails_the_earlier_ones_are_taken_back() {
        let folder = tempfile::tempdir().unwrap();
        let [replaced, created, failing] = ["replaced", "created", "failing"].map(|name| folder.path().join(name));
        fs::write(&replaced, "old").unwrap();
        let files = vec![staged(&replaced), staged(&created), staged(&failing)];
        fs::create_dir(&failing).unwrap();
        assert_eq!(commit_all(files).unwrap_err().path, failing);
        assert_eq!(fs::read_to_string(&replaced).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_a_link_and_its_target_keeps_its_permissions() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        fs::write(&target, "old").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("target", &link).unwrap();
        staged(&link).commit().unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&target).unwrap(), b"ours");
        assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
