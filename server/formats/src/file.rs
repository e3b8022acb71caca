//! A file on disk, text or binary, as the command line reads it and writes it back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tensorlint_graph::{Edit, Literal, Model};

use crate::atomic::Staged;
use crate::contents::{Contents, LoadError, read_contents};
use crate::convert::{self, Notes, undo};
use crate::encoding::Encoding;
use crate::external;
use crate::mapped::{Digest, Mapped, Stamp, is_standard_input};
use crate::onnx_binary::{Binary, BinarySource};
use crate::watch::Watch;
use crate::{Context, Document};

/// A file that was read.
pub struct File {
    path: PathBuf,
    document: Document,
    form: Form,
    /// Its external data and its sidecar, as they were before any of it was read.
    weights: Watch,
}

enum Form {
    /// Text from a pipe has no stamp.
    Text(Encoding, Option<Stamp>),
    Binary(Arc<BinarySource>),
    /// Its text is only a view.
    ReadOnly,
}

const READ_ONLY: &str = "tensorlint reads this kind of file, but does not write it";

/// Reads a binary model, or any text. A binary model is one by its extension or, if that says nothing, by its start.
pub fn load(path: &Path) -> Result<File, LoadError> {
    let (document, form) = match read_contents(path)? {
        Contents::Binary(binary) => {
            let source = Arc::new(BinarySource::new(*binary));
            (Document::of_binary(source.clone(), Context::of(path)), Form::Binary(source))
        }
        Contents::View(text) => (Document::open(&text, &Context::of(path)), Form::ReadOnly),
        Contents::Text { text, encoding, stamp } => {
            (Document::open(&text, &Context::of(path)), Form::Text(encoding, stamp))
        }
    };
    let weights = Watch::of_document(&document);
    Ok(File { path: path.to_owned(), document, form, weights })
}

impl File {
    /// The file as it was read. For a binary model, its text is a view that is made when first asked for.
    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn is_binary(&self) -> bool {
        matches!(self.form, Form::Binary(_))
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self.form, Form::ReadOnly)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file itself, and then those that hold its weights.
    pub fn with_weights_files(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.path.clone()];
        paths.extend(self.weights.paths().map(Path::to_owned));
        paths
    }

    /// Fails if the file or its weights have changed since it was loaded.
    ///
    /// Weights are read on demand, so whatever was worked out from the document counts only if this succeeds afterwards.
    pub fn verify(&self) -> Result<(), String> {
        match &self.form {
            Form::Binary(source) => {
                source.binary.file.verify()?;
                source.binary.file.stamp.verify(&self.path)?;
            }
            Form::Text(_, Some(stamp)) => stamp.verify(&self.path)?,
            Form::Text(_, None) | Form::ReadOnly => {}
        }
        Ok(self.weights.verify()?)
    }

    /// Replaces the file with an edited version of its document, in the form and encoding that it had.
    ///
    /// If the edit removes or changes a tensor, the earlier file is kept for undo, and a note says where.
    pub fn save(&self, edited: &Document) -> Result<Notes, String> {
        self.verify()?;
        match &self.form {
            Form::Binary(source) => convert::save_view(&source.binary, &String::from(edited.text()), &self.path),
            Form::Text(encoding, _) => self.save_text(edited, *encoding, loses_tensors(&self.document, edited)),
            Form::ReadOnly => Err(format!("cannot save {}: {READ_ONLY}", self.path.display())),
        }
    }

    /// Like [`File::save`] for an edit that changes only white space, which spares comparing the tensors.
    pub fn save_layout(&self, edited: &Document) -> Result<Notes, String> {
        match &self.form {
            Form::Binary(_) | Form::ReadOnly => self.save(edited),
            Form::Text(encoding, _) => self.save_text(edited, *encoding, false),
        }
    }

    fn save_text(&self, edited: &Document, encoding: Encoding, keep_copy: bool) -> Result<Notes, String> {
        let failed = |reason: &dyn std::fmt::Display| format!("cannot save {}: {reason}", self.path.display());
        if is_standard_input(&self.path) {
            return Err(failed(&"standard input is no file that could be changed in place"));
        }
        let encode = |document: &Document| encoding.encode(&String::from(document.text())).map_err(|why| failed(&why));
        let bytes = encode(edited)?;
        let staged = Staged::new(&self.path, &mut |out| out.write_all(&bytes)).map_err(|error| failed(&error))?;
        drop(bytes);
        // The bytes are compared, because a size and a time may stay the same. After this, the commit watches the file.
        let present = Mapped::open(&self.path).map_err(|error| failed(&error))?;
        if present.bytes != encode(&self.document)? {
            return Err(failed(&"it has changed since it was read"));
        }
        drop(present);
        let mut notes = Notes::from_iter(staged.hard_link_note());
        if keep_copy {
            notes.push(undo::keep(&self.path)?.note(&self.path));
        }
        staged.commit().map_err(|error| failed(&error))?;
        Ok(notes)
    }

    /// Writes a binary model to `output` with `edits` made, which may replace its weights.
    pub fn save_edited(&self, edits: &[Edit], output: &Path) -> Result<Notes, String> {
        convert::write_edited(self.unchanged_binary()?, edits, output)
    }

    /// Writes a later version of a binary model to `output`, which may be its own path. Its weights are streamed.
    pub fn save_model(&self, model: &Model, output: &Path) -> Result<Notes, String> {
        convert::write_model(self.unchanged_binary()?, model, output)
    }

    fn unchanged_binary(&self) -> Result<&Binary, String> {
        let Form::Binary(source) = &self.form else {
            return Err(format!("{} is no binary model", self.path.display()));
        };
        self.verify()?;
        Ok(&source.binary)
    }

    /// Writes an edited version of an ONNX model to `output`, as text or binary according to that name.
    pub fn save_as(&self, edited: &Document, output: &Path) -> Result<Notes, String> {
        self.verify()?;
        let text = String::from(edited.text());
        match &self.form {
            Form::Binary(source) => convert::save_view(&source.binary, &text, output),
            Form::Text(encoding, _) => convert::write_text(&text, *encoding, &self.path, output),
            Form::ReadOnly => Err(format!("cannot write {}: {READ_ONLY}", output.display())),
        }
    }
}

/// Whether `before` has a tensor whose elements, or whose reference to them, `after` has under no name.
fn loses_tensors(before: &Document, after: &Document) -> bool {
    let literals = |document: &Document| {
        let uses = document.sources().flat_map(|source| external::uses(source.model()));
        uses.map(|used| used.literal.clone()).collect::<Vec<_>>()
    };
    let (before, after) = (literals(before), literals(after));
    // An edit shares most tensors with the text that it began from, and those need no decoding.
    let shared: FxHashSet<_> = after.iter().map(Arc::as_ptr).collect();
    let unshared: Vec<_> = before.iter().filter(|literal| !shared.contains(&Arc::as_ptr(literal))).collect();
    if unshared.is_empty() {
        return false;
    }
    let kept: FxHashSet<Digest> = after.iter().filter_map(|literal| digest_of_contents(literal)).collect();
    unshared.iter().any(|literal| digest_of_contents(literal).is_none_or(|digest| !kept.contains(&digest)))
}

/// `None` for a tensor that is malformed.
fn digest_of_contents(literal: &Literal) -> Option<Digest> {
    if let Some(entries) = literal.payload.external() {
        return Some(Digest::of(format!("{entries:?}").as_bytes()));
    }
    let tensor = literal.decode().ok()?;
    let bytes = tensor.to_raw().unwrap_or_else(|| format!("{:?}", tensor.strings()).into_bytes());
    Some(Digest::of(&bytes))
}
