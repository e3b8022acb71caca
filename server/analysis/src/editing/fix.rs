//! A candidate for a fix. It need not be sure to work: each is tried on a fork before it is offered.

use std::fmt;
use std::sync::Arc;

use tensorlint_formats::TextFix;
use tensorlint_graph::{Attribute, Edit, ItemId, Name};

use super::grounds::Grounds;
use crate::engine::ItemView;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fix {
    /// A change to the graph, which the document's reader spells.
    Graph {
        title: String,
        safe: bool,
        edits: Vec<Edit>,
    },
    Text(TextFix),
    /// Alternatives of which only the first that works is offered.
    FirstOf(Vec<Fix>),
    /// One that is worked out only when it is asked for, because it takes the whole graph or other facts to do so.
    Later(Later),
}

type WorkOut = dyn Fn(&dyn Grounds) -> Option<Fix> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Later(pub Arc<WorkOut>);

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

impl Fix {
    /// A change that leaves the graph's results as they are, for every input. If it depends on any inferred fact, work
    /// it out later, from the facts that are guaranteed.
    pub fn new_safe(title: impl Into<String>, edits: Vec<Edit>) -> Fix {
        Fix::Graph { title: title.into(), safe: true, edits }
    }

    /// A change that may alter the graph's results, or that guesses at what was meant.
    pub fn new_unsafe(title: impl Into<String>, edits: Vec<Edit>) -> Fix {
        Fix::Graph { title: title.into(), safe: false, edits }
    }

    /// The fix that gives `node` an attribute.
    pub fn writing(node: ItemId, attribute: Attribute, safe: bool) -> Fix {
        let title = format!("Write {}", Name::new(&tensorlint_formats::print::attribute(&attribute)).quoted_whole());
        Fix::Graph { title, safe, edits: vec![Edit::SetAttribute(node, attribute)] }
    }

    pub fn later(work_out: impl Fn(&dyn Grounds) -> Option<Fix> + Send + Sync + 'static) -> Fix {
        Fix::Later(Later(Arc::new(work_out)))
    }

    /// What `build` makes of a node, if that is the same in every call, and for every input of the model.
    pub fn if_guaranteed(node: ItemId, build: fn(&ItemView<'_>) -> Option<Fix>) -> Fix {
        Fix::later(move |grounds| grounds.guaranteed().agreed(node, build))
    }

    /// What `build` makes of a node, if that is the same in every call when the declarations and defaults are trusted.
    pub fn if_declared(node: ItemId, build: fn(&ItemView<'_>) -> Option<Fix>) -> Fix {
        Fix::later(move |grounds| grounds.declared().agreed(node, build))
    }

    /// The same change, as one that is not safe.
    pub fn into_unsafe(self) -> Fix {
        match self {
            Fix::Graph { title, edits, .. } => Fix::new_unsafe(title, edits),
            other => other,
        }
    }
}
