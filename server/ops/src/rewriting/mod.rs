//! Writing one node as other nodes. Changes of opset and of the batch are both made of this.

mod builder;
mod subject;
mod values;

use tensorlint_graph::{Fact, Name, Node};

pub(crate) use self::builder::Builder;
pub(crate) use self::subject::Subject;
pub(crate) use self::values::Val;

/// A node to rewrite, in its surroundings.
#[derive(Clone, Copy)]
pub struct Original<'a> {
    /// With its attribute references already replaced.
    pub node: &'a Node,
    /// One for each operand; `None` where it is left out.
    pub operands: &'a [Option<&'a Fact>],
    /// One for each result; unknown where it is left out.
    pub results: &'a [&'a Fact],
    /// Whether the model already has a value of that name.
    pub is_taken: &'a dyn Fn(Name) -> bool,
}

/// Why a node cannot be rewritten. It completes a sentence that names the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hindrance(pub String);

impl<T: Into<String>> From<T> for Hindrance {
    fn from(why: T) -> Hindrance {
        Hindrance(why.into())
    }
}

pub(crate) type Rewritten<T = ()> = Result<T, Hindrance>;
