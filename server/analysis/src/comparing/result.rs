//! What a comparison finds.

use std::fmt;

use rustc_hash::FxHashMap;
use tensorlint_formats::Document;
use tensorlint_graph::{Fact, Name, Place, Scalar};

use super::pair::Arithmetic;
use super::partners::Likeness;
use crate::editing::Fix;
use crate::running::UnfitInput;

pub struct Comparison {
    pub verdict: Verdict,
    /// `None` if the verdict is unknown.
    pub reference: Option<Document>,
    pub arithmetic: Arithmetic,
    /// How many inputs said anything, and a phrase for each way in which they varied.
    pub trials: usize,
    pub tried: Vec<String>,
    /// On the witness if there is one, and else at their worst.
    pub outputs: Vec<OutputError>,
    /// Only for approximate arithmetic: the nodes that add the most error, the worst first.
    pub added_errors: Vec<AddedError>,
    /// What limits the verdict.
    pub remarks: Vec<String>,
    /// For each computed value of the candidate's main graph, on the witness or else on the first input.
    pub pairings: FxHashMap<Name, Option<Pairing>>,
}

impl Comparison {
    pub(super) fn new(verdict: Verdict, reference: Option<Document>) -> Comparison {
        let (trials, tried, outputs, added_errors, remarks, pairings) = Default::default();
        let arithmetic = Arithmetic::Float32;
        Comparison { verdict, reference, arithmetic, trials, tried, outputs, added_errors, remarks, pairings }
    }

    pub(super) fn differing(self, first: FirstDifference, witness: Vec<(Name, Fact)>) -> Comparison {
        Comparison { verdict: Verdict::Differs { first: Box::new(first), witness }, ..self }
    }
}

pub enum Verdict {
    Same,
    Differs {
        first: Box<FirstDifference>,
        /// A value for each of the candidate's inputs that shows it.
        witness: Vec<(Name, Fact)>,
    },
    Unknown(Unknown),
}

pub struct FirstDifference {
    /// Values of the candidate, the likeliest first.
    pub suspects: Vec<Name>,
    pub message: String,
    /// The node of the first suspect.
    pub place: Place,
    /// The value whose elements the message gives. It may come after the first suspect.
    pub shown: Option<(Name, Place)>,
    /// The reference's value that this one should equal.
    pub counterpart: Option<(Name, Place)>,
    /// It has been tried, and makes the two agree.
    pub(crate) fix: Option<Fix>,
}

#[derive(Clone, Debug)]
pub struct OutputError {
    pub name: Name,
    /// The reference's name for it.
    pub reference: Name,
    pub has_another_shape: bool,
    /// Infinite if it has another shape, or is not finite where the reference's is.
    pub error: f64,
    pub tolerance: f64,
}

/// The error of a value when all that it is computed from is as in the reference.
#[derive(Clone, Debug)]
pub struct AddedError {
    pub value: Name,
    pub op: Name,
    pub error: f64,
}

/// A value beside its partner.
#[derive(Clone, Debug)]
pub struct Pairing {
    /// The reference's value, or the one that this is a step towards.
    pub partner: Name,
    pub likeness: Likeness,
    pub error: f64,
    /// The type and the first elements of each.
    pub found: String,
    pub wanted: String,
    /// The index at which they are furthest apart, and the element of each there.
    pub worst: Option<(String, Scalar, Scalar)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Reference,
    Candidate,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if *self == Role::Reference { "the reference" } else { "the candidate" })
    }
}

/// Why two models cannot be compared.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unknown {
    #[error("{0} holds no graph")]
    NoGraph(Role),
    #[error("{role} cannot be read: {why}")]
    Unreadable { role: Role, why: String },
    #[error(
        "{role} lacks its weights: it lists {} and the like among its inputs; compare a file that holds them, such as \
         the .pt2 archive of `torch.export.save`",
        weight.quoted_whole()
    )]
    NoWeights { role: Role, weight: Name },
    #[error("inputs are paired by position, but the reference takes {reference} and the candidate {candidate}")]
    InputCount { reference: usize, candidate: usize },
    #[error("no value suits both the reference's input {reference}, and the candidate's {candidate}")]
    UnlikeInputs { reference: String, candidate: String },
    #[error("the value given for {} has a size of {size} where the reference takes {dim}, and cannot run on that", name.quoted_whole())]
    UnfitSize { name: Name, dim: String, size: String },
    #[error(transparent)]
    Unfit(UnfitInput),
    #[error("no input sizes were found that suit both models; give some with --dim")]
    NoSizes,
    #[error("no value can be made up for the input {}: {why}; give one with --input or --inputs", name.quoted_whole())]
    NoInput { name: Name, why: &'static str },
    #[error("the reference runs on none of the inputs that were tried ({0}); give one that suits it with --inputs")]
    ReferenceFails(String),
    #[error("{role} cannot be run: {why}")]
    NotComputed { role: Role, why: String },
    #[error("{} changes as much with rounding, or with another draw of a random op, as between the models", .0.quoted_whole())]
    Unstable(Name),
}
