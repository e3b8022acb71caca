//! Diagnostics, as the command line and the editors get them.

use std::ops::Range;

use tensorlint_formats::{Severity, TextFix};
use tensorlint_graph::{Edit, ItemId, Name, Opset};

/// One report. Ranges are bytes in the document's text.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub code: &'static str,
    pub severity: Severity,
    /// Stands alone, since some editors show nothing else.
    pub message: String,
    pub range: Range<usize>,
    /// The label or first result of the node that it is about, or the name of the declaration.
    pub node: Option<Name>,
    /// The trail, the likeliest cause first.
    pub related: Vec<Related>,
    /// Editors fade what it covers.
    pub is_unnecessary: bool,
    /// Which of the document's models it is about.
    pub source: usize,
    /// Candidates, not yet tried: see [`crate::Analysis::fixes`].
    pub repairs: Vec<Repair>,
}

/// One step of a trail.
#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    pub range: Range<usize>,
    pub message: String,
}

/// A candidate for a fix.
#[derive(Clone, Debug, PartialEq)]
pub enum Repair {
    /// A change to the graph, which the document's reader spells.
    Graph {
        title: String,
        safe: bool,
        edits: Vec<Edit>,
    },
    Text(TextFix),
    /// Alternatives of which only the first that works is offered.
    FirstOf(Vec<Repair>),
    /// Puts the nodes of this graph in order. It takes the whole graph to work out, so that waits until it is asked for.
    Sort(ItemId),
    /// Imports this later opset and rewrites the nodes for it. That too waits until it is asked for.
    Upgrade(Opset),
}

impl Repair {
    /// A change that leaves the graph's results as they are.
    pub fn safe(title: impl Into<String>, edits: Vec<Edit>) -> Repair {
        Repair::Graph { title: title.into(), safe: true, edits }
    }

    /// A change that may alter the graph's results, or that guesses at what was meant.
    pub fn risky(title: impl Into<String>, edits: Vec<Edit>) -> Repair {
        Repair::Graph { title: title.into(), safe: false, edits }
    }
}
