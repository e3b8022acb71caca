//! Running a model before and after a change, to show that it computes what it did.

use tensorlint_graph::{Decl, Fact, List, Model, Name};

use super::Patient;
use super::error::Obstacle;
use crate::analysis::Analysis;
use crate::comparing::{CompareRequest, Verdict};
use crate::engine::Options;
use crate::run::{RunError, RunRequest, RunResult};
use crate::running::distance::distance;

/// The same nodes on the same inputs may be this far apart, as a share of the result's size.
const ROUNDING: f64 = 1e-5;

/// How a change was shown to be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// The model was not run.
    None,
    /// The results are as they were, on this many inputs.
    SameOn(usize),
    /// A batch of this many rows gives what they gave one by one.
    Rows(usize),
    /// The results are as they were at the old size, and the shapes fit at others.
    AtOldSize,
}

/// Which value of the original an input or an output of the changed model stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pairing {
    ByName,
    ByPosition,
}

impl Patient<'_> {
    /// An analysis to run `model` with. A stale declaration does not stop a runtime, so it does not stop this.
    pub(super) fn runnable(&self, model: &Model) -> Analysis {
        let options = Options { ignore_declared: true, ..self.analysis.options().clone() };
        self.analysis.fork(self.analysis.document().with_model(model.clone()), &options)
    }

    /// The user's values for the inputs that the model still has.
    pub(super) fn given(&self) -> Vec<(Name, Fact)> {
        let is_input = |name: Name| self.model().graph.inputs.iter().any(|decl| decl.name == name);
        self.inputs.iter().filter(|(name, _)| is_input(*name)).cloned().collect()
    }
}

/// For a change that replaces nodes: searches for an input on which the two differ.
pub(super) fn by_search(patient: &Patient<'_>, changed: &Model) -> Result<Proof, Obstacle> {
    let original = patient.runnable(patient.model());
    original.refuse_errors(0)?;
    let request = CompareRequest { inputs: patient.given(), ..CompareRequest::default() };
    let comparison = patient.runnable(changed).compare_with(&original, &request, patient.control);
    let comparison = comparison.map_err(|_| RunError::Cancelled)?;
    match &comparison.verdict {
        Verdict::Same => Ok(Proof::SameOn(comparison.trials)),
        Verdict::Differs { first, .. } => Err(Obstacle::Departs(first.message.clone())),
        Verdict::Unknown(why) => Err(Obstacle::NotCompared(why.clone())),
    }
}

/// For a change that keeps the nodes: runs both on one input. The original shows the values at which a part was cut.
pub(super) fn by_one_run(patient: &Patient<'_>, changed: &Model, pairing: Pairing) -> Result<Proof, Obstacle> {
    let (old, new) = (&patient.model().graph, &changed.graph);
    let pairs = |old: &List<Decl>, new: &List<Decl>| -> Vec<(Name, Name)> {
        let earlier = if pairing == Pairing::ByName { new } else { old };
        earlier.iter().zip(new.iter()).map(|(earlier, decl)| (earlier.name, decl.name)).collect()
    };
    let (inputs, outputs) = (pairs(&old.inputs, &new.inputs), pairs(&old.outputs, &new.outputs));
    let (original, changed) = (patient.runnable(patient.model()), patient.runnable(changed));
    // An input that is now static must be made up at that size, and one that was made dynamic at its old size.
    let mut options = original.options().clone();
    for (earlier, decl) in old.inputs.iter().zip(new.inputs.iter()).filter(|(earlier, decl)| earlier.name == decl.name)
    {
        let count = |decl: &Decl| decl.ty.dims().map(|dims| dims.iter().filter(|dim| dim.as_i64().is_some()).count());
        if count(decl) > count(earlier) {
            std::sync::Arc::make_mut(&mut options.inputs).insert(decl.name, decl.ty.as_ref().clone().into());
        }
    }
    let values = inputs.iter().chain(&outputs).map(|(earlier, _)| *earlier).collect();
    let request = RunRequest { inputs: patient.given(), values, ..RunRequest::default() };
    let RunResult { values, stopped, .. } = original.with_options(&options).run(&request, patient.control)?;
    let value_of = |name: Name| {
        let found = values.iter().find(|(other, _)| *other == name).map(|(_, fact)| fact.clone());
        found.ok_or_else(|| stopped.clone().map_or(Obstacle::NoSample(name), Obstacle::from))
    };
    let mut request = RunRequest::default();
    for (earlier, name) in inputs {
        request.inputs.push((name, value_of(earlier)?));
    }
    let found = changed.run(&request, patient.control)?.outputs;
    for ((earlier, _), (name, found)) in outputs.into_iter().zip(found) {
        let wanted = value_of(earlier)?;
        // Random ops draw by their results' names, so a renamed model that has one gives other numbers.
        let is_comparable = pairing == Pairing::ByName || !has_random_op(&changed);
        if found != wanted && is_comparable && distance(&found, &wanted) > ROUNDING {
            return Err(Obstacle::Departs(format!("{} is no longer what it was", name.quoted_whole())));
        }
    }
    Ok(Proof::SameOn(1))
}

fn has_random_op(analysis: &Analysis) -> bool {
    let scopes = analysis.inference(0).scopes();
    scopes.iter().flat_map(|scope| scope.nodes()).any(|item| item.op().is_some_and(|op| op.is_random))
}
