//! An operator's entry in the registry.

use tensorlint_graph::Tensor;

use crate::batching::Batching;
use crate::opsets::Conversion;
use crate::rewriting::Rewritten;
use crate::{Cx, Fault, Run, Trait, Traits};

/// What a rule returns. `None` stops it early, so that `?` on any unknown fact ends it quietly; what it has set stays.
pub type Inferred = Option<()>;

/// What a kernel returns: the node's results in order. Those past the node's last result are ignored.
pub type Computed = Result<Vec<Tensor>, Refusal>;

/// Why a kernel gave no result.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// The graph fails on these values, as with an index out of range.
    Fails(Fault),
    /// We cannot compute this case. Never return a plausible number instead.
    Unsupported(String),
}

impl Refusal {
    pub fn unsupported(what: impl Into<String>) -> Refusal {
        Refusal::Unsupported(what.into())
    }
}

/// The operands whose elements an op only moves about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moved {
    None,
    All,
    Only(&'static [usize]),
}

impl Moved {
    pub const FIRST: Moved = Moved::Only(&[0]);

    pub fn includes(self, operand: usize) -> bool {
        match self {
            Moved::None => false,
            Moved::All => true,
            Moved::Only(operands) => operands.contains(&operand),
        }
    }
}

/// One operator at all its versions: rule and kernel ask [`crate::Call::version`] where those differ.
#[derive(Clone, Copy)]
pub struct Op {
    pub domain: &'static str,
    pub name: &'static str,
    pub(crate) rule: fn(&mut Cx) -> Inferred,
    pub(crate) kernel: Option<fn(&mut Run) -> Computed>,
    pub(crate) flow: Option<fn(&mut Cx) -> Inferred>,
    pub(crate) range: Option<fn(&mut Cx) -> Inferred>,
    pub(crate) converts: Option<fn(&mut Conversion<'_>) -> Rewritten>,
    pub(crate) batches: Option<fn(&mut Batching<'_>) -> Rewritten>,
    pub moved: Moved,
    traits: Traits,
    /// The operand whose elements are the result's shape.
    pub shape_operand: Option<usize>,
    /// The operand that holds a convolution's weights.
    pub weights_operand: Option<usize>,
    /// Its results differ from run to run, so they are never folded.
    pub is_random: bool,
    /// Nothing of its results follows from its operands, so their declarations are trusted, dim names and all.
    pub is_opaque: bool,
    rule_computes: bool,
}

impl Op {
    /// An op of the default domain.
    pub const fn new(name: &'static str, rule: fn(&mut Cx) -> Inferred) -> Op {
        Op {
            domain: "",
            name,
            rule,
            kernel: None,
            flow: None,
            range: None,
            converts: None,
            batches: None,
            moved: Moved::None,
            traits: Traits::NONE,
            shape_operand: None,
            weights_operand: None,
            is_random: false,
            is_opaque: false,
            rule_computes: false,
        }
    }

    /// Another framework's op, whose rule applies ONNX ops. Its table in `adapters` gives its domain.
    pub(crate) const fn adapter(name: &'static str, rule: fn(&mut Cx) -> Inferred) -> Op {
        Op::new(name, rule).computed_by_rule()
    }

    pub const fn domain(self, domain: &'static str) -> Op {
        Op { domain, ..self }
    }

    pub const fn kernel(self, kernel: fn(&mut Run) -> Computed) -> Op {
        Op { kernel: Some(kernel), ..self }
    }

    /// The rule itself gives the results' values whenever the operands have values, so no kernel is needed: control
    /// flow, sequences, `Shape`, and ops written in terms of others with [`Cx::apply`].
    pub const fn computed_by_rule(self) -> Op {
        Op { rule_computes: true, ..self }
    }

    /// A second rule, which gives the results symbolic elements. It runs when the kernel could not.
    pub const fn flow(self, flow: fn(&mut Cx) -> Inferred) -> Op {
        Op { flow: Some(flow), ..self }
    }

    /// A rule that bounds the results' elements, with [`Cx::set_range`]. An op that only moves elements, or that is
    /// written in terms of others, needs none. Without one, a result can be anything that its dtype holds.
    pub const fn range(self, range: fn(&mut Cx) -> Inferred) -> Op {
        Op { range: Some(range), ..self }
    }

    /// What a change of opset takes beyond what the schemas show: a change of meaning, or the op in terms of older ones.
    pub(crate) const fn converts(self, hook: fn(&mut Conversion<'_>) -> Rewritten) -> Op {
        Op { converts: Some(hook), ..self }
    }

    /// How a node that was traced on one sample is made to work on a batch. An op that works element by element, or
    /// that takes the batch first, needs none.
    pub(crate) const fn batches(self, hook: fn(&mut Batching<'_>) -> Rewritten) -> Op {
        Op { batches: Some(hook), ..self }
    }

    /// Each element of each result is a copy of an element of the `moved` operands (or zero), chosen by the other
    /// operands alone. Symbolic elements and their origins then flow for free: the kernel is run on their positions.
    pub const fn moves(self, moved: Moved) -> Op {
        Op { moved, ..self }
    }

    pub const fn with(self, traits: &[Trait]) -> Op {
        Op { traits: self.traits.with(traits), ..self }
    }

    pub const fn shaped_by(self, operand: usize) -> Op {
        Op { shape_operand: Some(operand), ..self }
    }

    /// A convolution, with its weights in this operand.
    pub const fn convolves(self, weights: usize) -> Op {
        let traits = [Trait::Convolves, Trait::MultipliesMatrices, Trait::NeedsEqualRanks];
        Op { weights_operand: Some(weights), ..self.with(&traits) }
    }

    pub const fn random(self) -> Op {
        Op { is_random: true, ..self }
    }

    pub const fn opaque(self) -> Op {
        Op { is_opaque: true, ..self }
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(wanted)
    }

    /// Whether its first result holds elements of its first operand, and nothing else.
    pub fn carries_first_operand(&self) -> bool {
        self.moved == Moved::FIRST || self.has(Trait::Copies)
    }

    /// Whether its rule is written in terms of other ops, or of its subgraphs.
    pub fn is_computed_by_rule(&self) -> bool {
        self.rule_computes
    }

    /// Whether `tensorlint run` can compute it.
    pub fn is_runnable(&self) -> bool {
        self.kernel.is_some() || self.rule_computes
    }
}

impl std::fmt::Debug for Op {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}
