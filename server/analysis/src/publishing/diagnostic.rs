//! Diagnostics, as the command line and the editors get them.

use std::ops::Range;

use tensorlint_formats::{Severity, TextFault};
use tensorlint_graph::{Code, ItemId, Name};

use crate::drafting::Elsewhere;
use crate::editing::{Fix, InvolvedCalls};

/// What the user is told of one fault. Ranges are bytes in the document's text.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    /// Stands alone, since some editors show nothing else.
    pub message: String,
    pub range: Range<usize>,
    /// The label or first result of the node that it is about, or the name of the declaration.
    pub node: Option<Name>,
    /// The trail, the likeliest cause first.
    pub related: Vec<Related>,
    /// A place in another file that it is about too.
    pub elsewhere: Option<Elsewhere>,
    /// Editors fade what it covers.
    pub is_unnecessary: bool,
    /// Which of the document's models it is about.
    pub source: usize,
    /// What it is about. `None` for a fault of the text.
    pub(crate) item: Option<ItemId>,
    /// Not yet tried: see [`crate::Analysis::fixes`].
    pub(crate) fixes: Vec<Fix>,
    pub(crate) involved: InvolvedCalls,
}

/// One step of a trail.
#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    pub range: Range<usize>,
    pub message: String,
}

impl Diagnostic {
    pub(super) fn of_text_fault(source: usize, fault: TextFault) -> Diagnostic {
        Diagnostic {
            code: fault.code,
            severity: fault.severity,
            message: fault.message,
            range: fault.range,
            node: None,
            related: Vec::new(),
            elsewhere: None,
            is_unnecessary: false,
            source,
            item: None,
            fixes: fault.fixes.into_iter().map(Fix::Text).collect(),
            involved: InvolvedCalls::default(),
        }
    }

    /// Whether there is any fix to try.
    pub fn may_have_fixes(&self) -> bool {
        !self.fixes.is_empty()
    }
}
