//! Keeping external data inside the model's folder, whether it is read or written.

use std::fs;
use std::path::{Component, Path, PathBuf};

use tensorlint_graph::{Name, Unavailable};

use crate::atomic::{folder_of, is_repository_blobs};

/// The regular file that `location` names.
pub fn find(folder: &Path, location: &str) -> Result<PathBuf, Unavailable> {
    let (folder, link) = join(folder, location)?;
    let shown = || Name::new(location).quoted_whole();
    let path = link.canonicalize().map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => Unavailable::Absent(format!("{} does not exist", shown())),
        _ => Unavailable::Absent(format!("{} cannot be opened ({})", shown(), error.kind())),
    })?;
    if !path.starts_with(&folder) && !is_cached_blob(&folder, &link, &path) {
        return Err(Unavailable::Invalid(format!("{} is a link that leads outside the model's folder", shown())));
    }
    if !path.is_file() {
        return Err(Unavailable::Invalid(format!("{} is not a regular file", shown())));
    }
    Ok(path)
}

/// The path at which to create `location`, with the folders above it made. No link is followed on the way.
pub fn prepare(folder: &Path, location: &str) -> Result<PathBuf, String> {
    let (folder, path) = join(folder, location).map_err(|refusal| refusal.to_string())?;
    if path.ancestors().take_while(|step| *step != folder).any(Path::is_symlink) {
        return Err(format!("{} would be written through a link", Name::new(location).quoted_whole()));
    }
    fs::create_dir_all(path.parent().unwrap_or(&folder)).map_err(|error| error.to_string())?;
    Ok(path)
}

/// The real folder, and `location` within it with `.` and `..` worked out.
fn join(folder: &Path, location: &str) -> Result<(PathBuf, PathBuf), Unavailable> {
    let mut relative = PathBuf::new();
    for component in Path::new(location).components() {
        match component {
            Component::Normal(step) => relative.push(step),
            Component::CurDir => {}
            Component::ParentDir if relative.pop() => {}
            _ => {
                let shown = Name::new(location).quoted_whole();
                return Err(Unavailable::Invalid(format!("{shown} is outside the model's folder")));
            }
        }
    }
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let folder = folder.canonicalize().map_err(|_| Unavailable::Absent("the model's folder does not exist".into()))?;
    let path = folder.join(relative);
    Ok((folder, path))
}

/// huggingface_hub links each file of `CACHE/models--*/snapshots/REVISION/` to one in `models--*/blobs/`, which may itself
/// be a link into the store that all repositories share, `CACHE/blobs/XX/`.
fn is_cached_blob(folder: &Path, link: &Path, file: &Path) -> bool {
    let is_snapshots = |it: &&Path| it.ends_with("snapshots") && is_repository_blobs(&it.with_file_name("blobs"));
    let Some(repository) = folder.ancestors().find(is_snapshots).and_then(Path::parent) else { return false };
    let own_blobs = repository.join("blobs");
    if file.parent() == Some(&own_blobs) {
        return true;
    }
    // Only a blob of this repository may lead on, so that a model cannot read the weights of another.
    let next = fs::read_link(link).map(|target| folder_of(link).join(target));
    let is_through_own_blob = next.is_ok_and(|next| folder_of(&next).canonicalize().is_ok_and(|it| it == own_blobs));
    is_through_own_blob && file.ancestors().nth(2) == Some(&repository.with_file_name("blobs"))
}
