//! Where a framework refuses a valid ONNX node, or computes something else.
//!
//! No op is written twice. A framework's *translation* of a node says which attributes, operands and widths it puts in place
//! of ONNX's, and its `Semantics` are parameters of the kernels. The node is then evaluated both ways, on its constants
//! or on samples, and only a difference that shows is reported. Refusals are tables and tests of the node alone.
//!
//! ONNX Runtime, OpenVINO and TVM are taken through their ONNX importers. Core ML, MXNet and PyTorch have none, so a node
//! stands for the operator that a direct port would call.

mod compare;
mod refusals;
mod results;
pub(crate) mod rewrite;
mod runtime_kernels;
mod runtime_refusals;
mod samples;
mod subject;
mod translations;
mod widths;

use tensorlint_graph::Fact;

pub use self::rewrite::{Change, Rewrite};
pub use self::runtime_kernels::{RuntimeRelease, runtime_release};
use self::subject::Subject;
use crate::{Fault, Site, Target};

/// What must be true of the graph around a node for a [`TargetFault`] to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precondition {
    /// This operand holds whatever the caller puts in, so a sample can really reach it.
    Free(usize),
    /// This operand is written out, not computed.
    Written(usize),
    /// The first result is an output of the model.
    IsOutput,
    /// The operands are data, not sizes.
    IsData,
    /// No node before it has already gone past this rank.
    FirstPastRank(usize),
}

/// One way in which a framework departs from ONNX at a node.
#[derive(Clone, Debug)]
pub struct TargetFault {
    /// Its message starts with the framework's name.
    pub fault: Fault,
    pub preconditions: Vec<Precondition>,
    /// For what is worth saying once a file: what tells it from other such remarks.
    pub topic: Option<String>,
    /// A form on which the framework and ONNX agree.
    pub rewrite: Option<Rewrite>,
}

impl TargetFault {
    fn provided(mut self, preconditions: impl IntoIterator<Item = Precondition>) -> TargetFault {
        self.preconditions.extend(preconditions);
        self
    }

    fn rewritten(self, rewrite: impl Into<Option<Rewrite>>) -> TargetFault {
        TargetFault { rewrite: rewrite.into(), ..self }
    }
}

/// How `target` may depart from ONNX at a node that is valid and gives `outputs`, the gravest first. The first whose
/// preconditions hold is the one to report.
pub fn target_faults(site: &Site<'_>, outputs: &[Fact], target: Target) -> Vec<TargetFault> {
    let Some(subject) = Subject::new(site, outputs, target) else { return Vec::new() };
    let mut found = Vec::new();
    if target.profile().has_kernel_table {
        found.extend(runtime_kernels::missing_kernel(&subject));
    }
    if site.node.canonical_domain().is_empty() {
        found.extend(refusals::of(&subject));
        let translations = widths::of(&subject).into_iter().chain(translations::of(&subject));
        translations.for_each(|translation| compare::compare(&subject, &translation, &mut found));
        found.extend(results::of(&subject));
    }
    found.sort_by_key(|fault| fault.fault.level);
    found
}
