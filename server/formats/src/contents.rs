//! Reading a file into memory, as a binary model or as text.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::encoding::{self, Encoding};
use crate::mapped::{Mapped, Stamp, is_standard_input};
use crate::onnx_binary::Binary;
use crate::signatures::what_it_is;
use crate::table;
use crate::unreadable::TEXT_LIMIT;

const TOO_LONG: &str = "it is longer than 1 GiB, the limit for text";

/// Why a file could not be read at all.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {reason}", path.display())]
pub struct LoadError {
    pub path: PathBuf,
    pub reason: String,
}

impl LoadError {
    fn new(path: &Path, reason: impl ToString) -> LoadError {
        LoadError { path: path.to_owned(), reason: reason.to_string() }
    }
}

impl From<LoadError> for String {
    fn from(error: LoadError) -> String {
        error.to_string()
    }
}

pub(crate) enum Contents {
    Binary(Box<Binary>),
    /// The text that stands for another framework's binary file.
    View(String),
    /// Text from a pipe has no stamp.
    Text {
        text: String,
        encoding: Encoding,
        stamp: Option<Stamp>,
    },
}

pub(crate) fn read_contents(path: &Path) -> Result<Contents, LoadError> {
    let failed = |error| LoadError::new(path, error);
    if let Some(view) = table::read_only_view(path) {
        return view.map(Contents::View).map_err(|reason| LoadError::new(path, reason));
    }
    let (bytes, stamp) = if is_standard_input(path) {
        (Mapped::open(path).map_err(failed)?.bytes, None)
    } else {
        read_unless_binary(path)?
    };
    if table::is_binary_model(path, &bytes[..bytes.len().min(1)]) {
        return read_binary(path).map(|binary| Contents::Binary(Box::new(binary)));
    }
    if bytes.len() > TEXT_LIMIT {
        return Err(LoadError::new(path, TOO_LONG));
    }
    let (text, encoding) = encoding::decode(&bytes);
    // A signature does not survive decoding.
    if let Some(what) = what_it_is(&bytes).filter(|_| encoding.require_whole().is_err()) {
        return Err(LoadError::new(path, format!("it is {what}")));
    }
    let text = if matches!(text, Cow::Borrowed(all) if all.len() == bytes.len()) {
        // The usual file needs no copy.
        String::from_utf8(bytes.into()).map_err(|error| LoadError::new(path, error))?
    } else {
        text.into_owned()
    };
    Ok(Contents::Text { text, encoding, stamp })
}

/// All of a text or a pipe, but only the first byte of a binary model. A pipe has no stamp.
fn read_unless_binary(path: &Path) -> Result<(Bytes, Option<Stamp>), LoadError> {
    let failed = |error| LoadError::new(path, error);
    let mut file = std::fs::File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    let (mut bytes, stamp) = (Vec::new(), metadata.is_file().then(|| Stamp::from(&metadata)));
    if metadata.is_file() {
        file.by_ref().take(1).read_to_end(&mut bytes).map_err(failed)?;
    }
    if table::is_binary_model(path, &bytes) {
        return Ok((bytes.into(), stamp));
    } else if metadata.len() > TEXT_LIMIT as u64 {
        return Err(LoadError::new(path, TOO_LONG));
    }
    bytes.reserve_exact(metadata.len() as usize);
    file.take(TEXT_LIMIT as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
    if let Some(stamp) = stamp {
        stamp.verify(path).map_err(|changed| LoadError::new(path, changed))?;
    }
    Ok((bytes.into(), stamp))
}

pub(crate) fn read_binary(path: &Path) -> Result<Binary, LoadError> {
    let file = Mapped::open(path).map_err(|error| LoadError::new(path, error))?;
    Binary::read(file, path).map_err(|reason| LoadError::new(path, reason))
}
