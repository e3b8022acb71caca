//! Diagnostics, as the command line and the editors get them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use tensorlint_formats::{Severity, TextFix};
use tensorlint_graph::{Edit, Name};

use crate::fixes::{Grounds, Involved};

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
    pub(crate) involved: Involved,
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
    /// One that is worked out only when it is asked for, because it takes the whole graph or other facts to do so.
    Later(Later),
}

type WorkOut = dyn Fn(Grounds<'_>) -> Option<Repair> + Send + Sync;

/// A way to work out a repair.
#[derive(Clone)]
pub struct Later(Arc<WorkOut>);

impl Later {
    pub(crate) fn work_out(&self, grounds: Grounds<'_>) -> Option<Repair> {
        (self.0)(grounds)
    }
}

impl fmt::Debug for Later {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("..")
    }
}

/// There is nothing to compare until it is worked out, and the rest of a diagnostic decides what that will give.
impl PartialEq for Later {
    fn eq(&self, _: &Later) -> bool {
        true
    }
}

impl Repair {
    pub(crate) fn later(work_out: impl Fn(Grounds<'_>) -> Option<Repair> + Send + Sync + 'static) -> Repair {
        Repair::Later(Later(Arc::new(work_out)))
    }

    /// A change that leaves the graph's results as they are, for every input. If it depends on any inferred fact, work
    /// it out later, from the facts that are guaranteed.
    pub fn safe(title: impl Into<String>, edits: Vec<Edit>) -> Repair {
        Repair::Graph { title: title.into(), safe: true, edits }
    }

    /// A change that may alter the graph's results, or that guesses at what was meant.
    pub fn risky(title: impl Into<String>, edits: Vec<Edit>) -> Repair {
        Repair::Graph { title: title.into(), safe: false, edits }
    }
}
