//! Keeping a model as it was before a save that drops part of it, so that undoing the edit brings that part back.
//!
//! The copy is a hard link where it can be. It is in the user's cache, one for each model, named `MODEL-TIME-STAMP`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use crate::mapped::{Digest, Mapped, Stamp};
use crate::onnx_binary::Binary;

const KEPT_SECONDS: u64 = 7 * 24 * 60 * 60;

fn folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
    Some(cache.or_else(|| Some(variable("HOME")?.join(".cache")))?.join("tensorlint").join("undo"))
}

/// The model's real path, and the start of the names of its copies.
fn identify(path: &Path) -> Option<(PathBuf, String)> {
    let real = path.canonicalize().ok()?;
    let prefix = format!("{}-", Digest::of(real.as_os_str().as_encoded_bytes()));
    Some((real, prefix))
}

/// Keeps the model at `path` and gives the key to it. The save goes on if this fails: undo is then refused.
pub fn keep(path: &Path) -> Option<String> {
    let (folder, (real, prefix)) = (folder()?, identify(path)?);
    let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
    fs::create_dir_all(&folder).ok()?;
    for file in fs::read_dir(&folder).ok()?.flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        let time = name.split('-').nth(1).and_then(|time| time.parse::<u64>().ok());
        if name.starts_with(&prefix) || time.is_some_and(|time| time < now.saturating_sub(KEPT_SECONDS)) {
            let _ = fs::remove_file(file.path());
        }
    }
    let partial = folder.join(format!("{prefix}{now}"));
    if fs::hard_link(&real, &partial).is_err() && fs::copy(&real, &partial).is_err() {
        let _ = fs::remove_file(partial);
        return None;
    }
    let key = format!("{now}-{}", Digest::of(&Stamp::of(&partial).ok()?.bytes()));
    fs::rename(partial, folder.join(prefix + &key)).ok().map(|()| key)
}

/// The version of the model at `path` that was kept under `key`, if it is still there and unchanged.
pub fn recall(path: &Path, key: &str) -> Option<Binary> {
    let (time, stamp) = key.split_once('-')?;
    let (time, stamp): (u64, _) = (time.parse().ok()?, Digest::parse(stamp)?);
    let file = Mapped::open(&folder()?.join(format!("{}{time}-{stamp}", identify(path)?.1))).ok()?;
    Binary::read(Some(file).filter(|file| Digest::of(&file.stamp.bytes()) == stamp)?, path).ok()
}
