//! The model that is being checked.

use tensorlint_formats::{Document, Source};
use tensorlint_graph::{Dialect, Model, Place, TextKind};

use crate::engine::Inference;

/// One model and what is known of it.
#[derive(Clone, Copy)]
pub(crate) struct Checked<'a> {
    pub document: &'a Document,
    /// Its position among the document's models.
    pub index: usize,
    pub source: &'a dyn Source,
    pub inference: &'a Inference,
    /// The same, unless the main graph's nodes had to be sorted for `inference`.
    pub as_written: &'a Inference,
    /// What each cap on a flood of diagnostics is multiplied by. It is 1 unless a flood is being fixed.
    pub flood_scale: usize,
}

impl<'a> Checked<'a> {
    pub fn model(self) -> &'a Model {
        self.source.model()
    }

    /// The most drafts to gather.
    pub fn most_drafts(self) -> usize {
        5_000 * self.flood_scale
    }

    pub fn is_onnx(self) -> bool {
        self.model().dialect == Dialect::Onnx
    }

    /// Whether it is an ONNX model with a header that could be read, rather than a fragment.
    pub fn is_whole_model(self) -> bool {
        self.is_onnx() && self.model().kind == TextKind::Model && !self.model().header.broken
    }

    pub fn text_at(self, place: Place) -> Option<String> {
        self.document.text().get_byte_slice(self.source.locate(place)?).map(String::from)
    }
}
