//! Graphs as nodes and edges to draw.
//!
//! | Module | Job |
//! |---|---|
//! | `around` | The graph around one item, with a fault's trail marked |
//! | `overview`, `wiring` | A model by its modules |
//! | `flow` | Which items are no part of the flow of data |
//! | `boxes` | What is written in one vertex |
//! | `faults` | The diagnostics to mark |
//! | `search` | Finding a node |

mod around;
mod boxes;
mod faults;
mod flow;
mod overview;
mod search;
mod wiring;

use std::ops::Range;

use tensorlint_analysis::Diagnostic;
use tensorlint_formats::Severity;
use tensorlint_graph::Name;

pub use self::search::Match;

const LONGEST_LABEL: usize = 200;

/// How much of a graph gets a vertex of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drawn {
    Everything,
    /// Weights and size arithmetic are written inside the node that reads them.
    FlowOfData,
}

/// What to draw around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// The start of the first model, of which all is drawn if the limit allows.
    Start,
    Offset(usize),
    /// The first value of this name, in any graph.
    Value(Name),
}

/// What a [`Vertex`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VertexKind {
    Node,
    Constant,
    Input,
    Initializer,
    Output,
    Module,
}

impl VertexKind {
    /// Its name in the protocol.
    pub fn name(self) -> &'static str {
        ["node", "constant", "input", "initializer", "output", "module"][self as usize]
    }
}

/// A node or declaration in a picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vertex {
    pub id: u32,
    pub kind: VertexKind,
    /// A node's operator, or a declaration's name.
    pub title: String,
    /// A node's label or first result, or a declaration's name.
    pub name: String,
    /// Its result, if that is known and small.
    pub value: Option<String>,
    /// Only where the flow of data is drawn: its attributes, and the operands that are not drawn.
    pub details: Vec<String>,
    /// What kind of op it is, by a name of the protocol.
    pub family: Option<&'static str>,
    /// The path that shows the inside of a module.
    pub opens: Option<Vec<String>>,
    pub range: Range<usize>,
    /// That of its worst diagnostic.
    pub severity: Option<Severity>,
    pub is_focus: bool,
    pub is_on_trail: bool,
    /// How many of its neighbours are left out.
    pub hidden: usize,
}

/// A value on its way from one vertex to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub name: String,
    pub ty: String,
    pub is_on_trail: bool,
}

/// A graph, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// The name of the graph that holds the focus, and how many nodes it has.
    pub name: String,
    pub total: usize,
    /// Whether anything is left out.
    pub is_cut: bool,
    /// In an overview, the module that is drawn.
    pub path: Vec<String>,
    /// In the order of the file.
    pub nodes: Vec<Vertex>,
    pub edges: Vec<Edge>,
    /// The diagnostic whose trail is marked, and the vertex that it is on.
    pub fault: Option<(u32, Diagnostic)>,
}
