//! From a text, and the model that it is a view of, to a whole `ModelProto` with its weights.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ropey::Rope;
use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Literal, Tensor, TextKind, code, show_shape};

use super::merge::{Merged, merge};
use crate::atomic::folder_of;
use crate::external::{self, Checksum, Reference};
use crate::onnx_binary::encode::{Resolve, Weights, encode, held_weights};
use crate::onnx_binary::{Binary, View};
use crate::onnx_text::TextModel;
use crate::protobuf::Message;
use crate::protobuf::schema::tensor;
use crate::source::{Severity, Source};
use crate::unreadable;

/// The model that `text` spells, for a file at `path`, with all that the text leaves out taken from `base`.
pub fn rebuild(text: &str, path: &Path, base: Option<(&Binary, &View)>) -> Result<Merged, String> {
    let mut weights = Sources {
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
    let merged = encode_and_merge(text, &weights, base);
    // A base that changed also explains any failure.
    if let Some((binary, _)) = base {
        binary.file.verify()?;
    }
    let borrowed_from = weights.borrowed_from.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Merged { borrowed_from: Vec::from_iter(borrowed_from), ..merged? })
}

fn encode_and_merge(text: &str, weights: &Sources<'_>, base: Option<(&Binary, &View)>) -> Result<Merged, String> {
    let resolve = |literal: &Literal, entries: &[(String, String)]| weights.resolve(literal, entries);
    let Some((binary, view)) = base else {
        return Ok(Merged { model: encode_text(text, &resolve)?, dropped: false, borrowed_from: Vec::new() });
    };
    // We write line feeds. If an editor or git has changed them all, the strings that span lines are not meant to change.
    let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let encoded = |text: &str| {
        if has_crlf { encode_text(&text.replace("\r\n", "\n"), &resolve) } else { encode_text(text, &resolve) }
    };
    let (after, before) = rayon::join(|| encoded(text), || encoded(&view.text));
    let before = before.map_err(|reason| format!("the model cannot be written as text: {reason}"))?;
    Ok(merge(&binary.bytes, &before, &after?)?)
}

/// Checks that `text` is a model, and gives the files that it refers to.
pub fn locations(text: &str) -> Result<Vec<String>, String> {
    let source = read_whole(text)?;
    let uses = external::uses(source.model());
    let references = uses.iter().filter_map(|used| Reference::parse(used.literal.payload.external()?).ok());
    Ok(references.map(|reference| reference.location.to_owned()).collect())
}

fn encode_text(text: &str, resolve: Resolve<'_>) -> Result<Message, String> {
    let source = read_whole(text)?;
    encode(source.model(), resolve).map_err(|error| {
        let offset = source.locate(error.place).map_or(0, |range| range.start);
        format!("error at {}: {error}", position(text, offset))
    })
}

/// Reads a text that must be a whole model with no error in its syntax.
fn read_whole(text: &str) -> Result<TextModel, String> {
    let rope = Rope::from_str(text);
    if let Some(fault) = unreadable::recognise(&rope) {
        return Err(fault.message);
    }
    let source = TextModel::read(text, rope, Arc::default());
    if let Some(fault) = source.faults().into_iter().find(|fault| fault.severity == Severity::Error) {
        let kind = if fault.code == code::INVALID_LITERAL { "error" } else { "syntax error" };
        return Err(format!("{kind} at {}: {}", position(text, fault.range.start), fault.message));
    } else if source.model().kind != TextKind::Model {
        return Err(format!("syntax error at {}: expected a graph", position(text, 0)));
    }
    Ok(source)
}

fn position(text: &str, offset: usize) -> String {
    let before = text.get(..offset).unwrap_or(text);
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    format!("line {}, column {column}", before.matches('\n').count() + 1)
}

/// What the references in a text may stand for.
struct Sources<'a> {
    folder: &'a Path,
    held: FxHashMap<Checksum, Vec<&'a Arc<Literal>>>,
    /// The entries of the tensors that are external data in the base too.
    external: FxHashSet<&'a [(String, String)]>,
    /// The files in which weights were found that the base does not hold.
    borrowed_from: Mutex<BTreeSet<PathBuf>>,
}

impl Sources<'_> {
    fn resolve(&self, referring: &Literal, entries: &[(String, String)]) -> Result<Weights, String> {
        let (dtype, shape) = (referring.dtype, &referring.shape[..]);
        let parsed = Reference::parse(entries).ok().filter(|_| !self.external.contains(entries));
        let Some((reference, checksum)) = parsed.and_then(|reference| Some((reference, reference.checksum?))) else {
            return Ok(Weights::External);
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
            return held_weights(literal);
        }
        let file = self.folder.join(reference.location);
        self.borrowed_from.lock().unwrap_or_else(PoisonError::into_inner).insert(file);
        match (checksum, reference.offset) {
            (Checksum::Dense(_), Some(_)) => Ok(Weights::Dense(Message::default().with(tensor::RAW_DATA, raw()?))),
            (Checksum::Dense(_) | Checksum::Sparse(_), None) => match reference.look_up(self.folder, dtype, shape) {
                Ok(literal) => held_weights(&literal),
                Err(reason) => Err(format!("{reason}; they have changed or moved since this text was written")),
            },
            _ => Err("the model that holds them is not at hand".into()),
        }
    }
}
