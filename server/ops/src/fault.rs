//! What evaluating a node can report, in terms of that node alone.

use crate::Code;
use tensorlint_dims::Condition;
use tensorlint_graph::{Name, Node, Part, Place, Scalar};

/// How sure, and how bad, a fault is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The model is invalid, whether or not the node ever runs.
    Invalid,
    /// The node fails whenever it runs.
    Fails,
    /// It runs, but there is evidence of a wrong result.
    Warning,
    Info,
}

impl Level {
    pub fn is_error(self) -> bool {
        self <= Level::Fails
    }
}

/// The piece of a node to underline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    Op,
    Input(usize),
    Output(usize),
    /// The operator stands in for an attribute that is not written.
    Attribute(Name),
}

impl At {
    pub fn attribute(name: &str) -> At {
        At::Attribute(name.into())
    }

    /// The place in `node`.
    pub fn of(self, node: &Node) -> Place {
        node.id.at(match self {
            At::Input(index) if index < node.inputs.len() => Part::Input(index),
            At::Output(index) if index < node.outputs.len() => Part::Output(index),
            At::Attribute(name) => node.attribute_index(&name).map_or(Part::Op, Part::Attribute),
            _ => Part::Op,
        })
    }
}

/// One thing that is known of a value, and that a trail can follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    /// The size of an axis.
    Dim(usize),
    /// One element, by flat position.
    Element(usize),
    /// The elements as a whole.
    Value,
    DType,
    Rank,
}

/// An aspect of one of the node's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blame {
    pub operand: usize,
    pub aspect: Aspect,
}

impl Aspect {
    /// This aspect of an operand.
    pub fn of(self, operand: usize) -> Blame {
        Blame { operand, aspect: self }
    }
}

/// Something wrong with a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub code: Code,
    pub level: Level,
    /// Stands alone, in the user's names, with real sizes.
    pub message: String,
    pub at: At,
    /// Where trails start, the likeliest cause first.
    pub blames: Vec<Blame>,
}

impl Fault {
    /// A fault at the operator that blames nothing.
    pub fn new(level: Level, code: Code, message: impl Into<String>) -> Fault {
        Fault { code, level, message: message.into(), at: At::Op, blames: Vec::new() }
    }

    pub fn at(self, at: At) -> Fault {
        Fault { at, ..self }
    }

    pub fn blaming(mut self, blames: impl IntoIterator<Item = Blame>) -> Fault {
        self.blames.extend(blames);
        self
    }
}

/// What must be true of symbolic sizes for a node to run.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub condition: Condition,
    /// What to report should it prove false. Only [`crate::trace`] fills it in.
    pub fault: Option<Box<Fault>>,
}

/// The first element at which a kernel lost something. Whether that is a fault depends on where the operands came from
/// and where the result goes, which is for the analysis to say.
#[derive(Clone, Debug)]
pub struct Witness {
    pub code: Code,
    /// The element's flat position in the result.
    pub position: usize,
    /// What the kernel gave there.
    pub result: Scalar,
    /// For a message, such as `128 becomes -128`.
    pub wording: String,
    /// Whether the true result is a finite number that the dtype cannot hold, unlike that of `Log (0)`.
    pub is_overflow: bool,
}

impl Witness {
    pub(crate) fn new(code: Code, position: usize, result: Scalar, wording: String) -> Witness {
        let is_overflow = code == crate::code::LOSSY_CAST && result.as_number().is_infinite();
        Witness { code, position, result, wording, is_overflow }
    }
}

/// The wording holds the result, which as a NaN would differ from itself.
impl PartialEq for Witness {
    fn eq(&self, other: &Witness) -> bool {
        (self.code, self.position, &self.wording) == (other.code, other.position, &other.wording)
    }
}
