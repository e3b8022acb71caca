//! Evaluating one node.

mod non_finite;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use tensorlint_dims::Dim;
use tensorlint_graph::{Fact, Graph, Name, Node, TensorType, limits};

use crate::rules::{Frame, Marks};
use crate::{Blame, Fault, Level, Op, Requirement, Resolved, Target, Trait, Witness, code};

/// How far to go with values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// Whether the graph is being run rather than inferred: large constants are decoded, random ops draw, and loops
    /// iterate. Some operands may still be unknown, such as absent weights.
    pub executing: bool,
    /// The most elements in a result that a kernel computes.
    pub most_elements: usize,
    pub seed: u64,
    pub counts_multiply_adds: bool,
    /// Whether a result that is not computed gets a range. That reads the weights, as far as the budget allows.
    pub finds_ranges: bool,
    /// Whether [`Outcome::steps`] is filled in.
    pub keeps_steps: bool,
    /// The framework whose behaviour to follow where it differs from ONNX's.
    pub target: Option<Target>,
}

impl Settings {
    /// Inference with constant folding.
    pub const INFER: Settings = Settings {
        executing: false,
        most_elements: limits::FOLDED_ELEMENTS,
        seed: 0,
        counts_multiply_adds: false,
        finds_ranges: false,
        keeps_steps: false,
        target: None,
    };
    /// The same, with a range for each value.
    pub const RANGES: Settings = Settings { finds_ranges: true, ..Settings::INFER };
    /// Execution.
    pub const EXECUTE: Settings =
        Settings { executing: true, counts_multiply_adds: true, most_elements: limits::ELEMENTS, ..Settings::INFER };
}

/// Whether a subgraph runs when its node does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Always,
    /// Its failures are no errors of the model, and its requirements are not the model's.
    Maybe,
    /// It is looked at only for its validity and its types.
    Never,
}

/// What a node needs from the engine around it.
pub trait Host {
    /// Evaluates the subgraph in attribute `name` on `inputs`, and gives the facts of its outputs.
    ///
    /// It may be called again and again, to iterate or to reach a fixed point; only what changed is evaluated anew.
    /// The last call is the one that hovers and diagnostics show. Unknown dims of `inputs` become symbols of the body.
    fn body(&mut self, name: Name, graph: &Arc<Graph>, inputs: &[Fact], reach: Reach) -> Vec<Fact>;

    /// Whether a node failed in the subgraph that was evaluated last.
    fn body_failed(&self) -> bool {
        false
    }

    /// Takes `work`, in elements touched, from the budget. False if it is used up or the analysis is cancelled.
    fn spend(&mut self, work: u64) -> bool;
}

/// A host for which every subgraph gives unknowns, and work is free.
pub struct NoBodies;

impl Host for NoBodies {
    fn body(&mut self, _: Name, graph: &Arc<Graph>, _: &[Fact], _: Reach) -> Vec<Fact> {
        vec![Fact::UNKNOWN; graph.outputs.len()]
    }

    fn spend(&mut self, _: u64) -> bool {
        true
    }
}

/// A node in its surroundings.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// With its attribute references already replaced.
    pub node: &'a Node,
    pub resolved: Resolved,
    /// One for each operand; `None` where it is left out.
    pub inputs: &'a [Option<&'a Fact>],
    /// What sets the names of this scope's symbols apart from those of other scopes. Empty in the main graph.
    pub scope: &'a str,
    pub settings: Settings,
}

/// Everything that evaluating a node gives.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// One for each of the node's results. After a fault, the best guess.
    pub outputs: SmallVec<[Fact; 1]>,
    pub faults: Vec<Fault>,
    pub requirements: Vec<Requirement>,
    pub witnesses: Vec<Witness>,
    /// The type that an operand must have, where less is known of it: see [`crate::Cx::deduce`].
    pub deductions: Vec<(usize, TensorType)>,
    /// Known if [`Settings::counts_multiply_adds`].
    pub multiply_adds: Option<Dim>,
    /// The ONNX ops that the node's rule is written in terms of, in the order in which it applied them.
    pub applied: Vec<Applied>,
    /// The same with their values, if [`Settings::keeps_steps`].
    pub steps: Vec<Step>,
}

/// One of the ONNX ops that a node's rule applied, with what it read and gave.
#[derive(Clone, Debug)]
pub struct Step {
    /// Only its op and its attributes mean anything.
    pub node: Node,
    pub resolved: Resolved,
    pub operands: Vec<Fact>,
    pub results: Vec<Fact>,
}

/// An ONNX op as a step of another op.
#[derive(Clone, Debug)]
pub struct Applied {
    pub op: &'static Op,
    /// For each of its operands, which of the node's own operands that is, if it is one.
    pub operands: SmallVec<[Option<usize>; 4]>,
    /// Whether what it loses is meant, as in a division that is asked to truncate.
    pub is_loss_meant: bool,
}

impl Outcome {
    /// What `evaluate` gives for `node`. A panic in it is our bug, and costs only that node's results.
    pub fn guarded(node: &Node, evaluate: impl FnOnce() -> Outcome) -> Outcome {
        catch_unwind(AssertUnwindSafe(evaluate)).unwrap_or_else(|_| {
            let message = format!("this is a bug in tensorlint: it panicked on this {}", node.op.quoted());
            let faults = vec![Fault::new(Level::Warning, code::INTERNAL_ERROR, message)];
            Outcome { outputs: smallvec![Fact::UNKNOWN; node.outputs.len()], faults, ..Outcome::default() }
        })
    }

    /// The one ONNX op that the node comes to, apart from steps that only move, convert or measure its operands. This is
    /// how other frameworks' ops inherit their traits.
    pub fn principal(&self) -> Option<&Applied> {
        let is_helper = |op: &Op| op.carries_first_operand() || op.has(Trait::Converts) || op.has(Trait::Measures);
        let mut computing = self.applied.iter().filter(|step| !is_helper(step.op));
        match (computing.next(), computing.next()) {
            (Some(only), None) => Some(only),
            (None, _) => self.applied.iter().rfind(|step| step.op.has(Trait::Converts)).or(self.applied.last()),
            _ => None,
        }
    }

    /// Whether `node`, which gave this outcome, is the ONNX op `name` or comes to it.
    pub fn acts_as(&self, node: &Node, name: &str) -> bool {
        node.is(name) || self.principal().is_some_and(|principal| principal.op.name == name)
    }

    /// Whether the node is invalid or fails.
    pub fn has_error(&self) -> bool {
        self.faults.iter().any(|fault| fault.level.is_error())
    }
}

/// An outcome whose dims and symbolic elements know which operands they came from.
pub struct Trace {
    /// Small integer results are held as `Value::Sizes` where that keeps their origins.
    pub outcome: Outcome,
    marks: Marks,
}

impl Trace {
    /// What `dim`, which is part of this trace's outcome, was computed from. Nothing if the node made it up.
    pub fn sources(&self, dim: &Dim) -> Vec<Blame> {
        self.marks.sources(dim)
    }
}

/// Checks, infers and, where it can, computes one node.
pub fn evaluate(site: &Site<'_>, host: &mut dyn Host) -> Outcome {
    let mut outcome = Outcome::default();
    outcome.outputs = Frame::new(site, None).evaluate(&mut outcome, host);
    // Naming the culprits costs a copy of every operand's type, so it is done only when there is something to say.
    if outcome.faults.iter().any(|fault| fault.blames.is_empty()) && site.node.subgraphs().next().is_none() {
        let traced = trace(site, &mut NoBodies).outcome.faults;
        if traced.iter().map(|fault| fault.code).eq(outcome.faults.iter().map(|fault| fault.code)) {
            outcome.faults = traced;
        }
    }
    // A node with a body is not where anything first appears.
    if site.node.subgraphs().next().is_none() {
        outcome.witnesses.extend(non_finite::witness(site, &outcome));
    }
    outcome
}

/// As [`evaluate`], but following where each size comes from, and wording each requirement.
pub fn trace(site: &Site<'_>, host: &mut dyn Host) -> Trace {
    let (marks, marked) = Marks::of(site.inputs);
    let inputs: Vec<_> = marked.iter().map(Option::as_ref).collect();
    let site =
        Site { inputs: &inputs, settings: Settings { target: site.settings.target, ..Settings::INFER }, ..*site };
    let mut outcome = Outcome::default();
    outcome.outputs = Frame::new(&site, Some(&marks)).evaluate(&mut outcome, host);
    Trace { outcome, marks }
}
