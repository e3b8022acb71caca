//! Keeping external data inside the model's folder, whether it is read or written.

use std::fs;
use std::path::{Component, Path, PathBuf};

use tensorlint_graph::{Name, Unavailable};

/// The regular file that `location` names.
pub fn find(folder: &Path, location: &str) -> Result<PathBuf, Unavailable> {
    let (folder, path) = join(folder, location)?;
    let shown = || Name::new(location).quoted();
    let path = path.canonicalize().map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => Unavailable::Absent(format!("{} does not exist", shown())),
        _ => Unavailable::Absent(format!("{} cannot be opened ({})", shown(), error.kind())),
    })?;
    if !path.starts_with(&folder) && !is_cached_blob(&folder, &path) {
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
        return Err(format!("{} would be written through a link", Name::new(location).quoted()));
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
                let shown = Name::new(location).quoted();
                return Err(Unavailable::Invalid(format!("{shown} is outside the model's folder")));
            }
        }
    }
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let folder = folder.canonicalize().map_err(|_| Unavailable::Absent("the model's folder does not exist".into()))?;
    let path = folder.join(relative);
    Ok((folder, path))
}

/// huggingface_hub links each file of `models--*/snapshots/REVISION/` to one in `models--*/blobs/`.
fn is_cached_blob(folder: &Path, file: &Path) -> bool {
    let Some(blobs) = file.parent().filter(|blobs| blobs.ends_with("blobs")) else { return false };
    blobs.parent().is_some_and(|repository| {
        repository.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"models--"))
            && folder.starts_with(repository.join("snapshots"))
    })
}
