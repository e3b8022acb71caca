//! Why an operation cannot be done.

use std::sync::Arc;

use tensorlint_dims::Dim;
use tensorlint_graph::{Name, Node};

use super::rename::RenameError;
use crate::comparing::Unknown;
use crate::editing::Hindered;
use crate::publishing::Diagnostic;
use crate::run::RunError;

#[derive(Debug, thiserror::Error)]
pub enum SurgeryError {
    #[error("the model is gone")]
    NoModel,
    #[error("it is another framework's graph, and only ONNX models can be edited")]
    NotOnnx,
    #[error("no value of the main graph is called {}{}", .name.quoted_whole(), suggestion(.meant))]
    NoSuchValue { name: Name, meant: Option<Name> },
    #[error("no input is called {}{}", .name.quoted_whole(), suggestion(.meant))]
    NoSuchInput { name: Name, meant: Option<Name> },
    #[error("the axes that are to be {} must have one size, but {} has {size} where another has {other}", .name.quoted_whole(), .input.quoted_whole())]
    UnequalAxes { name: Name, input: Name, size: i64, other: i64 },
    #[error("nothing that is extracted depends on {}, so it cannot be an input", .0.quoted_whole())]
    NotOnTheWay(Name),
    #[error("cannot rename {}: {cause}", .old.quoted_whole())]
    NotRenamed { old: Name, cause: RenameError },
    #[error("cannot convert to opset {version}: only opsets {oldest} to {newest} can be written")]
    NoSuchOpset { version: i64, oldest: i64, newest: i64 },
    #[error("cannot convert to opset {version}, so nothing is changed: {hindered}")]
    NotConverted { version: i64, hindered: Hindered },
    #[error("the change would break the model, so nothing is changed: {0}")]
    WouldBreak(Obstacle),
    #[error("the change cannot be shown to be right, so nothing is changed: {0}")]
    Unproved(Obstacle),
    #[error("no dim is called {}", .0.quoted_whole())]
    NoSuchDim(Name),
    #[error("the input {} has no axis {axis} to change", .input.quoted_whole())]
    NoSuchAxis { input: Name, axis: usize },
    #[error("an input or an output needs a type, and that of {} is not known", .0.quoted_whole())]
    Untyped(Name),
    #[error("what {} depends on has a syntax error", .0.quoted_whole())]
    Unreadable(Name),
    #[error("the model does not work at that size: {0}")]
    UnfitSize(Obstacle),
    #[error("cannot make axis {axis} dynamic, so nothing is changed: {obstacle}")]
    NotDynamic { axis: usize, obstacle: Obstacle },
}

/// What stands in the way of a change. Each names the node or the value.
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
    #[error(transparent)]
    Hindered(#[from] Hindered),
    #[error("the model must be run to compare the results, but {}", run_failure(.0))]
    CannotRun(#[from] RunError),
    #[error("the results cannot be compared: {}", .0.to_string().replace("the reference", "the original").replace("the candidate", "the changed model"))]
    NotCompared(Unknown),
    #[error("the results would differ: {0}")]
    Departs(String),
    #[error("no sample of {} can be made", .0.quoted_whole())]
    NoSample(Name),
    #[error("the output {} is not a tensor, so it cannot be compared", .0.quoted_whole())]
    NotATensor(Name),
    /// `guessed` is the result of a Reshape whose target is a guess.
    #[error("for a batch, what {} gives is not what its rows give one by one{}", described(.node), blame(.guessed))]
    Differs { node: Arc<Node>, guessed: Option<Name> },
    #[error("the outputs are too much alike to tell samples apart{}", blame(.guessed))]
    TooAlike { guessed: Option<Name> },
    #[error("an edit does not fit it")]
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

fn suggestion(meant: &Option<Name>) -> String {
    meant.map_or(String::new(), |name| format!("; did you mean {}?", name.quoted_whole()))
}

fn run_failure(error: &RunError) -> String {
    match error {
        RunError::Faulty(diagnostics) if !diagnostics.is_empty() => {
            format!("it fails: {}{}", at_node(&diagnostics[0]), diagnostics[0].message)
        }
        other => other.to_string(),
    }
}
