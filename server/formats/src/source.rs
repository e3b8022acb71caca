//! What every reader gives: a model, the faults met in reading it, and the way between places and offsets.
//!
//! All offsets are bytes in the text of the whole file. For a binary model, that is its text view.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_dims::Condition;
use tensorlint_graph::Code;
use tensorlint_graph::{Edit, ItemId, Model, Place};

use crate::Context;
use crate::change::Change;

/// How bad a report is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Proved: the graph is invalid, or fails for every input.
    Error,
    /// It runs, but there is evidence of a wrong or lossy result.
    Warning,
    Info,
    Hint,
}

impl Severity {
    /// As users see it, and write it in `tensorlint.toml`.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "info",
            Severity::Hint => "hint",
        }
    }
}

/// A replacement of a range of text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    pub range: Range<usize>,
    pub text: String,
}

/// A repair.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextFix {
    pub title: String,
    /// Whether it leaves what the graph computes unchanged.
    pub safe: bool,
    /// Sorted and not overlapping.
    pub edits: Vec<TextEdit>,
}

/// Something wrong with the file as a file, such as a syntax error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextFault {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub range: Range<usize>,
    pub fixes: Vec<TextFix>,
}

/// What a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// From its `#` or `//` to the end of the line.
    Comment,
    /// A bare name, a type word or a keyword.
    Word,
    /// A string or a quoted name, with its quotes; the closing one may be missing.
    String,
    Number,
    /// All the elements of a tensor, with their braces.
    Elements,
    /// `=>`
    Arrow,
    /// One of `= , : . @ ? ( ) [ ] { } < >`.
    Punctuation(char),
    Unknown,
}

/// A token of ONNX text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

/// One model in a file. Most files hold one; Python and C++ files hold any number.
pub trait Source: Send + Sync {
    /// The model, as much of it as could be read.
    fn model(&self) -> &Model;

    /// The stretch of the file that holds the model.
    fn extent(&self) -> Range<usize>;

    /// The faults, in the order of the file.
    fn faults(&self) -> Vec<TextFault>;

    /// What the exporter assumed of the inputs' sizes. At others the graph may run, but does not stand for its model.
    fn guards(&self) -> &[Condition] {
        &[]
    }

    /// Where `place` is. For a part that the item lacks, a larger piece; `None` only for an unknown item.
    fn locate(&self, place: Place) -> Option<Range<usize>>;

    /// The smallest place that holds or touches `offset`.
    fn place_at(&self, offset: usize) -> Option<Place>;

    /// The nodes and declarations, at any depth, that overlap `range`, in the order of the file.
    fn items_in(&self, range: Range<usize>) -> Vec<ItemId>;

    /// The text edits that make `edits`, sorted and not overlapping. `None` if this syntax cannot spell one of them.
    fn spell(&self, edits: &[Edit]) -> Option<Vec<TextEdit>>;

    /// The tokens and comments that overlap or touch `range`, in order. None unless the syntax is ONNX text.
    fn tokens(&self, _range: Range<usize>) -> Vec<Token> {
        Vec::new()
    }

    /// ONNX text as it must be written at `offset`: in a program's string, with escapes. `None` if it cannot be.
    fn escape(&self, _offset: usize, text: &str) -> Option<String> {
        Some(text.into())
    }
}

/// A model that has no text, so nothing in it has a position.
pub(crate) struct Unwritten(pub Model);

impl Source for Unwritten {
    fn model(&self) -> &Model {
        &self.0
    }

    fn extent(&self) -> Range<usize> {
        0..0
    }

    fn faults(&self) -> Vec<TextFault> {
        Vec::new()
    }

    fn locate(&self, _: Place) -> Option<Range<usize>> {
        None
    }

    fn place_at(&self, _: usize) -> Option<Place> {
        None
    }

    fn items_in(&self, _: Range<usize>) -> Vec<ItemId> {
        Vec::new()
    }

    fn spell(&self, _: &[Edit]) -> Option<Vec<TextEdit>> {
        None
    }
}

/// The models of a file that is not ONNX text.
pub(crate) trait Graphs: Send + Sync {
    fn count(&self) -> usize;

    fn get(&self, index: usize) -> Option<&dyn Source>;

    /// The version after `change`, which has made `text`, if that can be had from a small part of it. It must be what
    /// a fresh reading gives, but for its ids.
    fn edited(&self, _text: &str, _change: Change, _context: &Context) -> Option<Arc<dyn Graphs>> {
        None
    }
}

impl<T: Source> Graphs for Vec<T> {
    fn count(&self) -> usize {
        self.len()
    }

    fn get(&self, index: usize) -> Option<&dyn Source> {
        Some(self.as_slice().get(index)?)
    }
}

/// What a file that holds no model has.
pub(crate) fn no_graphs() -> Arc<dyn Graphs> {
    Arc::new(Vec::<Unwritten>::new())
}
