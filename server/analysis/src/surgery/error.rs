//! Why an operation cannot be done.

use std::sync::Arc;

use tensorlint_dims::Dim;
use tensorlint_graph::{Name, Node};

use crate::publishing::Diagnostic;
use crate::run::RunError;

#[derive(Debug, thiserror::Error)]
pub enum SurgeryError {
    #[error("the model is gone")]
    NoModel,
    #[error("no dim is called {}", .0.quoted_whole())]
    NoSuchDim(Name),
    #[error("the input {} has no axis {axis} to change", .input.quoted_whole())]
    NoSuchAxis { input: Name, axis: usize },
    #[error("an output needs a type, and that of {} is not known", .0.quoted_whole())]
    Untyped(Name),
    #[error("what {} depends on has a syntax error", .0.quoted_whole())]
    Unreadable(Name),
    #[error("the model does not work at that size: {0}")]
    UnfitSize(Obstacle),
    #[error("cannot make axis {axis} dynamic, so nothing is changed: {obstacle}")]
    NotDynamic { axis: usize, obstacle: Obstacle },
}

/// What stands in the way of a new size. Each names the node or the value.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("{}{}", at_node(.0), .0.message)]
    NewFault(Box<Diagnostic>),
    #[error("with a size of {0}, {1}")]
    AtSize(i64, Box<Obstacle>),
    #[error("no constant target lets it pass through the Reshape {}, from {from} to {to}", .result.quoted_whole())]
    Reshape { result: Name, from: String, to: String },
    #[error("the shape that {} gives is not known", described(.0))]
    UnknownShape(Arc<Node>),
    #[error("{} cuts it to {}", described(.0), .1)]
    CutShort(Arc<Node>, Dim),
    #[error("it does not reach the result of {}", described(.0))]
    Lost(Arc<Node>),
    #[error("the model must be run to compare a batch with its rows, but {0}")]
    CannotRun(#[from] RunError),
    #[error("no sample of {} can be made", .0.quoted_whole())]
    NoSample(Name),
    #[error("the output {} is not a tensor, so it cannot be compared", .0.quoted_whole())]
    NotATensor(Name),
    /// `guessed` is the result of a Reshape whose target is a guess.
    #[error("for a batch, {} is not what its rows give one by one{}", .output.quoted_whole(), blame(.guessed))]
    Differs { output: Name, guessed: Option<Name> },
    #[error("the outputs are too much alike to tell samples apart{}", blame(.guessed))]
    TooAlike { guessed: Option<Name> },
    #[error("the change would break the model")]
    Inapplicable,
}

fn at_node(diagnostic: &Diagnostic) -> String {
    diagnostic.node.map_or(String::new(), |node| format!("at {}, ", node.quoted_whole()))
}

fn described(node: &Node) -> String {
    format!("the {} {}", node.op, node.label().quoted_whole())
}

fn blame(guessed: &Option<Name>) -> String {
    guessed.map_or(String::new(), |name| format!("; the Reshape {} may mix them", name.quoted_whole()))
}
