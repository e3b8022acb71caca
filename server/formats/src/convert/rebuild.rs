//! From a text, and the model that it is a view of, to a whole `ModelProto` with its weights.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Literal, Tensor, show_shape};

use super::assemble::{Fault, Referred, Resolved, assemble};
use super::merge::{Merged, merge};
use crate::atomic::folder_of;
use crate::external::{self, Checksum, Reference};
use crate::onnx_binary::tensor::{DATA_FIELDS, Stored};
use crate::onnx_binary::{Binary, View};
use crate::protobuf::schema::{sparse, tensor};
use crate::protobuf::{Message, Value};
use crate::{Context, Document, Severity};

/// The model that `text` spells, for a file at `path`, with all that the text leaves out taken from `base`.
pub fn rebuild(text: &str, path: &Path, base: Option<(&Binary, &View)>) -> Result<Merged, String> {
    let mut weights = Weights {
        folder: folder_of(path),
        held: FxHashMap::default(),
        external: FxHashSet::default(),
        borrowed_from: Mutex::default(),
    };
    if let Some((binary, view)) = base {
        view.tensors.iter().for_each(|(checksum, literal)| weights.held.entry(*checksum).or_default().push(literal));
        weights
            .external
            .extend(external::uses(&binary.model).iter().filter_map(|used| used.literal.payload.external()));
    }
    let merged = spell_and_merge(text, &weights, base);
    // A base that changed also explains any failure.
    if let Some((binary, _)) = base {
        binary.file.verify()?;
    }
    let borrowed_from = weights.borrowed_from.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Merged { borrowed_from: Vec::from_iter(borrowed_from), ..merged? })
}

fn spell_and_merge(text: &str, weights: &Weights<'_>, base: Option<(&Binary, &View)>) -> Result<Merged, String> {
    let spell =
        |text: &str| assemble(text, &|referred| weights.resolve(&referred)).map_err(|fault| describe(text, *fault));
    let Some((binary, view)) = base else {
        return Ok(Merged { model: spell(text)?, dropped: false, borrowed_from: Vec::new() });
    };
    // We write line feeds. If an editor or git has changed them all, the strings that span lines are not meant to change.
    let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let spell = |text: &str| if has_crlf { spell(&text.replace("\r\n", "\n")) } else { spell(text) };
    let (after, before) = rayon::join(|| spell(text), || spell(&view.text));
    let before = before.map_err(|reason| format!("the model cannot be written as text: {reason}"))?;
    Ok(merge(&binary.bytes, &before, &after?)?)
}

/// Checks that `text` spells a model, and gives the files that it refers to.
pub fn locations(text: &str) -> Result<Vec<String>, String> {
    let found = std::cell::RefCell::new(Vec::new());
    let note = |referred: Referred<'_>| {
        found.borrow_mut().extend(Reference::parse(referred.entries).map(|reference| reference.location.to_owned()));
        Ok(Resolved::External)
    };
    assemble(text, &note).map_err(|fault| describe(text, *fault))?;
    Ok(found.into_inner())
}

/// The fault and its position. For a syntax error, the editor's reader has the better explanation.
fn describe(text: &str, fault: Fault) -> String {
    let document = fault.is_syntax.then(|| Document::open(text, &Context::default()));
    let mut problems = document.iter().flat_map(Document::sources).flat_map(|source| source.problems());
    let first = problems.find(|problem| problem.severity == Severity::Error && problem.code != "invalid-literal");
    let (offset, message) = first.map_or((fault.offset, fault.message), |first| (first.range.start, first.message));
    let before = text.get(..offset).unwrap_or(text);
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    let kind = if fault.is_syntax { "syntax error" } else { "error" };
    format!("{kind} at line {}, column {column}: {message}", before.matches('\n').count() + 1)
}

/// What the references in a text may stand for.
struct Weights<'a> {
    folder: &'a Path,
    held: FxHashMap<Checksum, Vec<&'a Arc<Literal>>>,
    /// The entries of the tensors that are external data in the base too.
    external: FxHashSet<&'a [(String, String)]>,
    /// The files in which weights were found that the base does not hold.
    borrowed_from: Mutex<BTreeSet<PathBuf>>,
}

impl Weights<'_> {
    fn resolve(&self, referred: &Referred<'_>) -> Result<Resolved, String> {
        let &Referred { dtype, shape, entries } = referred;
        let parsed = Reference::parse(entries).ok().filter(|_| !self.external.contains(&entries[..]));
        let Some((reference, checksum)) = parsed.and_then(|reference| Some((reference, reference.checksum?))) else {
            return Ok(Resolved::External);
        };
        let raw = || reference.read(self.folder, dtype, shape).map_err(|reason| reason.to_string());
        if let Some(held) = self.held.get(&checksum) {
            let fits = |literal: &&&Arc<Literal>| match checksum {
                Checksum::Sparse(_) => literal.dtype == dtype && literal.shape == shape,
                _ => literal.dtype == dtype && Tensor::count(&literal.shape) == Tensor::count(shape),
            };
            let Some(literal) = held.iter().find(fits) else {
                let real = held.first().map(|literal| literal.ty().to_string()).unwrap_or_default();
                return Err(format!("they are {real}, but the text says {dtype}{}", show_shape(shape)));
            };
            // Other programs go by the offset, and must not see other numbers than we do.
            if reference.offset.is_some() {
                raw()?;
            }
            return stored_data(literal);
        }
        let file = self.folder.join(reference.location);
        self.borrowed_from.lock().unwrap_or_else(PoisonError::into_inner).insert(file);
        match (checksum, reference.offset) {
            (Checksum::Dense(_), Some(_)) => Ok(Resolved::Dense(Message::default().with(tensor::RAW_DATA, raw()?))),
            (Checksum::Dense(_) | Checksum::Sparse(_), None) => match reference.look_up(self.folder, dtype, shape) {
                Ok(literal) => stored_data(&literal),
                Err(reason) => Err(format!("{reason}; they have changed or moved since this text was written")),
            },
            _ => Err("the model that holds them is not at hand".into()),
        }
    }
}

fn stored_data(literal: &Literal) -> Result<Resolved, String> {
    let stored = Stored::of(literal).ok_or("they are not in the model")?;
    if stored.is_sparse() {
        let mut whole = Message::parse(&sparse::SCHEMA, &stored.message)?;
        let values = whole.get(sparse::VALUES).and_then(Value::as_bytes).cloned().unwrap_or_default();
        whole.set(sparse::VALUES, Message::parse(&tensor::SCHEMA, &values)?);
        return Ok(Resolved::Sparse(whole));
    }
    let mut data = Message::parse(&tensor::SCHEMA, &stored.message)?;
    data.0.retain(|field| DATA_FIELDS.contains(&field.0));
    Ok(Resolved::Dense(data))
}
