//! A file on disk, text or binary, as the command line reads it and writes it back.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::convert::{self, Notes};
use crate::encoding::{self, Encoding};
use crate::mapped::{Mapped, Stamp};
use crate::onnx_binary::{Binary, BinarySource, recognize};
use crate::{Context, Document, TEXT_LIMIT, atomic};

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

/// A file that was read.
pub struct File {
    path: PathBuf,
    document: Document,
    form: Form,
}

enum Form {
    Text(Encoding, Option<Stamp>),
    Binary(Arc<BinarySource>),
}

/// Reads a binary model, or any text. A binary model is one by its extension or, if that says nothing, by its start.
pub fn load(path: &Path) -> Result<File, LoadError> {
    let (document, form) = match read_contents(path)? {
        Contents::Binary(binary) => {
            let source = Arc::new(BinarySource::new(*binary));
            (Document::of_binary(source.clone(), Context::of(path)), Form::Binary(source))
        }
        Contents::Text { text, encoding, stamp } => {
            (Document::open(&text, &Context::of(path)), Form::Text(encoding, stamp))
        }
    };
    Ok(File { path: path.to_owned(), document, form })
}

impl File {
    /// The file as it was read. For a binary model, its text is a view that is made when first asked for.
    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn is_binary(&self) -> bool {
        matches!(self.form, Form::Binary(_))
    }

    /// Replaces the file with an edited version of its document, in the form and encoding that it had.
    pub fn save(&self, edited: &Document) -> Result<(), String> {
        let text = String::from(edited.text());
        let failed = |reason: &dyn std::fmt::Display| format!("cannot save {}: {reason}", self.path.display());
        match &self.form {
            Form::Binary(source) => convert::save_view(&source.binary, &text, &self.path).map(drop),
            Form::Text(_, stamp) if Stamp::of(&self.path).ok() != *stamp => {
                Err(failed(&"it has changed since it was read"))
            }
            Form::Text(encoding, _) => {
                let bytes = encoding.encode(&text).map_err(|error| failed(&error))?;
                atomic::write(&self.path, &bytes).map_err(|error| failed(&error))
            }
        }
    }

    /// Writes an edited version of an ONNX model to `output`, as text or binary according to that name.
    pub fn save_as(&self, edited: &Document, output: &Path) -> Result<Notes, String> {
        let text = String::from(edited.text());
        match &self.form {
            Form::Binary(source) => convert::save_view(&source.binary, &text, output),
            Form::Text(..) => convert::write_text(&text, &self.path, output),
        }
    }
}

pub(crate) enum Contents {
    Binary(Box<Binary>),
    Text { text: String, encoding: Encoding, stamp: Option<Stamp> },
}

pub(crate) fn read_contents(path: &Path) -> Result<Contents, LoadError> {
    let failed = |error| LoadError::new(path, error);
    let extension = Context::of(path).extension();
    if extension == "onnx" {
        return read_binary(path).map(|binary| Contents::Binary(Box::new(binary)));
    }
    let mut file = std::fs::File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    let mut bytes = Vec::new();
    file.by_ref().take(1).read_to_end(&mut bytes).map_err(failed)?;
    let is_named_as_text = path.extension().is_some() && matches!(extension.as_str(), "onnxtxt" | "onnxtext");
    if recognize::begins_like_a_model(&bytes) && !is_named_as_text {
        return read_binary(path).map(|binary| Contents::Binary(Box::new(binary)));
    }
    if metadata.len() <= TEXT_LIMIT as u64 {
        bytes.reserve_exact(metadata.len() as usize);
        file.take(TEXT_LIMIT as u64).read_to_end(&mut bytes).map_err(failed)?;
    }
    if metadata.len().max(bytes.len() as u64) > TEXT_LIMIT as u64 {
        return Err(LoadError::new(path, "it is longer than 1 GiB, the limit for text"));
    }
    let (decoded, encoding) = encoding::decode(&bytes).map_err(|error| LoadError::new(path, error))?;
    // Plain UTF-8, which may be hundreds of megabytes, is not copied.
    let changed = (encoding != Encoding::default()).then(|| decoded.into_owned());
    let text = changed.or_else(|| String::from_utf8(bytes).ok()).unwrap_or_default();
    Ok(Contents::Text { text, encoding, stamp: Some(Stamp::from(&metadata)) })
}

pub(crate) fn read_binary(path: &Path) -> Result<Binary, LoadError> {
    let file = Mapped::open(path).map_err(|error| LoadError::new(path, error))?;
    Binary::read(file, path).map_err(|reason| LoadError::new(path, reason))
}
