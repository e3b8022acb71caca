//! A binary model as text, with a short reference in place of each large tensor.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tensorlint_graph::{DType, Literal, limits};

use super::Binary;
use super::tensor::Stored;
use crate::external::{self, Checksum, Reference};
use crate::mapped::Digest;
use crate::print::{self, Entries};

/// The most elements that are written out. Sizes, axes and indices are worth reading for longer: see [`is_shown`].
pub(super) const SHOWN_ELEMENTS: usize = 64;

/// A model's text, and the tensors that its references stand for.
pub(crate) struct View {
    pub text: String,
    pub tensors: Vec<(Checksum, Arc<Literal>)>,
}

/// Whether a tensor that the model holds is written out. What cannot be written out faithfully is not.
fn is_shown(literal: &Literal, stored: &Stored) -> bool {
    let most = match literal.dtype {
        DType::String => usize::MAX,
        DType::Int64 | DType::Int32 => limits::FOLDED_ELEMENTS,
        _ => SHOWN_ELEMENTS,
    };
    literal.count() <= most && !stored.is_sparse() && stored.fault(literal.dtype, &literal.shape).is_none()
}

impl Binary {
    /// The tensors that a view refers to, with checksums of their content or, without reading them, of their position.
    pub fn referred_tensors(&self, by_content: bool) -> Vec<(Checksum, Arc<Literal>)> {
        let identify = |literal: &Arc<Literal>| {
            let stored = Stored::of(literal).filter(|stored| !is_shown(literal, stored))?;
            let checksum = match self.file.range_of(&stored.message).filter(|_| !by_content && !stored.is_sparse()) {
                Some(range) => Checksum::Position(Digest(range.start as u64)),
                None => stored.checksum(literal.dtype, &literal.shape, &|bytes| self.file.digest(bytes)),
            };
            Some((checksum, literal.clone()))
        };
        let uses = external::uses(&self.model);
        if by_content && self.bytes.len() > 1 << 22 {
            uses.par_iter().filter_map(|used| identify(used.literal)).collect()
        } else {
            uses.iter().filter_map(|used| identify(used.literal)).collect()
        }
    }

    /// The text, with `entries` in place of the elements of each of those tensors.
    pub fn print<'a>(&self, entries: impl Iterator<Item = (&'a Arc<Literal>, Entries)>) -> String {
        let entries: FxHashMap<_, _> = entries.map(|(literal, entries)| (Arc::as_ptr(literal), entries)).collect();
        print::model_with(&self.model, &self.header_fields, &|literal| {
            entries.get(&std::ptr::from_ref(literal)).cloned()
        })
    }

    /// The text whose references lead into the model itself, with every string as it is.
    pub fn exact_view(&self, by_content: bool) -> View {
        let tensors = self.referred_tensors(by_content);
        let location = &self.path.file_name().unwrap_or_default().to_string_lossy();
        let entries = |checksum| Reference { location, checksum: Some(checksum), ..Reference::default() }.entries();
        View { text: self.print(tensors.iter().map(|(checksum, literal)| (literal, entries(*checksum)))), tensors }
    }

    /// The text for an editor. Editors rewrite carriage returns and NULs, so strings show symbols for them instead.
    pub fn view(&self, by_content: bool) -> View {
        let mut view = self.exact_view(by_content);
        if memchr::memchr2(b'\r', 0, view.text.as_bytes()).is_some() {
            view.text = view.text.replace('\r', "␍").replace('\0', "␀");
        }
        view
    }
}
