//! Files that others rely on never to change: the blobs of a Hugging Face cache, and our own sidecars.

use std::io::{self, Read};
use std::path::Path;

use super::folder_of;
use crate::signatures::SIDECAR_MAGIC;

/// How the folder of each repository in a Hugging Face cache begins.
const REPOSITORY_KINDS: [&str; 4] = ["models--", "datasets--", "spaces--", "kernels--"];
/// The file by which huggingface_hub marks the store that all repositories of a cache share.
const STORE_MARKER: &str = ".huggingface-shared-blobs";

/// Refuses `step` if it is a blob. `named` is the path that the user gave, whose links lead to `step`.
pub fn refuse_cached_blob(step: &Path, named: &Path) -> io::Result<()> {
    let Ok(folder) = folder_of(step).canonicalize() else { return Ok(()) };
    if !is_repository_blobs(&folder) && !is_in_shared_store(&folder, step) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it belongs to a Hugging Face cache, where other revisions and programs share it. Write to another path, or \
         work on a copy: {}",
        command_to_copy(named)
    )))
}

/// Whether `folder` is `CACHE/models--OWNER--NAME/blobs`, which the files of every snapshot link to.
pub fn is_repository_blobs(folder: &Path) -> bool {
    let repository = folder_of(folder).file_name().unwrap_or_default().to_string_lossy();
    folder.ends_with("blobs") && REPOSITORY_KINDS.iter().any(|kind| repository.starts_with(kind))
}

/// Whether `file`, in `folder`, is `CACHE/blobs/XX/HASH`, which a repository's blobs may link on to.
fn is_in_shared_store(folder: &Path, file: &Path) -> bool {
    let store = folder_of(folder);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_hash = name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    store.ends_with("blobs") && (store.join(STORE_MARKER).exists() || (is_hash && folder.ends_with(&name[..2])))
}

/// For a model this is `convert`, which takes its weights files along and makes the copy writable.
fn command_to_copy(path: &Path) -> String {
    let spelled = path.to_string_lossy();
    let quoted = shlex::try_quote(&spelled).unwrap_or_default();
    match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
        None | Some("onnx") => format!("tensorlint convert {quoted} copy.onnx"),
        Some("onnxtxt" | "onnxtext") => format!("tensorlint convert {quoted} copy.onnxtxt"),
        Some(extension) => format!("cat {quoted} > copy.{extension}"),
    }
}

/// Refuses an existing file that is a sidecar, whatever it is called.
pub fn refuse_sidecar(path: &Path) -> io::Result<()> {
    let mut start = [0; SIDECAR_MAGIC.len()];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    if read.is_ok() && start == SIDECAR_MAGIC.as_bytes() {
        return Err(io::Error::other("it is the sidecar of a converted text, and holds that model's weights"));
    }
    Ok(())
}
