//! Which value of the graph a statement assigned.
//!
//! It is not simply its last node's. The exporter drops what does nothing, and merges a line's last op with the next
//! line's first, so the last node that is left may be from the middle of the line. So a value counts only on evidence:
//!
//! 1. A later call names it as an operand, so Python held it.
//! 2. Its op is the one that the statement ends with, or all that the statement's one module does.
//! 3. Between it and a later call, only something that keeps shapes has been dropped.

use tensorlint_formats::origins::python::{Assignment, INDEXING};
use tensorlint_formats::origins::{Lineage, Origin};

use super::export::{Export, Step, Value};
use super::runs::Visit;

/// The kinds of op that an optimizer merges with, or cancels against, one on another line.
const LAYOUTS: [&str; 6] = ["view", "transpose", "squeeze", "unsqueeze", "expand", INDEXING];
/// The kinds that it drops only where they change nothing.
const DROPPED_IF_IDLE: [&str; 10] =
    ["clone", "cast", "dropout", "getitem", "slice", "add", "sub", "mul", "div", "constant_pad_nd"];

/// A tensor that a name held.
#[derive(Clone, Copy)]
pub(super) struct Held<'a> {
    pub step: &'a Step,
    pub origin: &'a Origin,
    pub value: &'a Value,
    /// The value's own, or that of one of its members.
    pub ty: &'a str,
}

/// One word for what Python, PyTorch and ONNX call an op, and for the ops that are merged with it.
pub(super) fn kind(name: &str) -> String {
    let op = name.strip_prefix("aten.").map_or(name, |rest| rest.split('.').next().unwrap_or(rest)).to_lowercase();
    let kind = match op.trim_start_matches("__").trim_end_matches('_').trim_start_matches("operator.") {
        "reshape" | "_unsafe_view" | "flatten" | "unflatten" | "view_as" | "reshape_as" => "view",
        "permute" | "t" | "mt" | "swapaxes" | "movedim" | "moveaxis" => "transpose",
        "expand_as" | "broadcast_to" => "expand",
        "to" | "_to_copy" | "type" | "type_as" | "float" | "half" | "double" | "long" | "int" | "bool" => "cast",
        "contiguous" | "detach" | "alias" | "lift_fresh_copy" => "clone",
        "chunk" | "split_with_sizes" | "tensor_split" => "split",
        "lt" | "le" | "gt" | "ge" | "eq" | "ne" => "compare",
        "concat" | "concatenate" => "cat",
        "rsub" => "sub",
        "_softmax" => "softmax",
        "bmm" | "mm" => "matmul",
        other => other,
    };
    kind.to_owned()
}

/// The kind of the call that PyTorch named `clone_3`.
fn kind_of_call(name: &str) -> String {
    kind(name.trim_end_matches(|letter: char| letter.is_ascii_digit()))
}

fn is_layout(kind: &str) -> bool {
    LAYOUTS.contains(&kind)
}

/// The nodes of one execution of a statement. There is at least one.
pub(super) struct Run<'a, 'r> {
    pub export: &'a Export,
    pub assignment: &'r Assignment,
    pub visits: &'r [Visit<'a>],
}

impl<'a> Run<'a, '_> {
    fn step(&self, visit: &Visit<'_>) -> &'a Step {
        &self.export.steps[visit.step]
    }

    fn last(&self) -> &Visit<'a> {
        &self.visits[self.visits.len() - 1]
    }

    fn held(&self, visit: &Visit<'a>, value: &'a Value) -> Option<Held<'a>> {
        Some(Held { step: self.step(visit), origin: visit.origin, value, ty: value.ty.as_deref()? })
    }

    fn later_readers(&self, value: &'a Value) -> impl Iterator<Item = &'a Step> {
        let later = value.readers.iter().filter(|&&reader| reader > self.last().step);
        later.map(|&reader| &self.export.steps[reader])
    }

    fn values(&self) -> impl Iterator<Item = (&Visit<'a>, &'a Value)> {
        self.visits.iter().flat_map(|visit| self.step(visit).results.iter().map(move |value| (visit, value)))
    }

    /// The one tensor that the statement gave to the rest of the program.
    pub fn result(&self) -> Option<Held<'a>> {
        let named: Vec<_> = self.values().filter(|(visit, value)| self.is_named_later(visit, value)).collect();
        let (last, is_unpacking) = (self.last(), self.assignment.is_unpacking);
        // A call may give a tuple, or keep something for later.
        let earlier = || self.values().filter(|(visit, value)| visit.step != last.step && !value.is_halfway());
        let held = match (&named[..], &self.step(last).results[..]) {
            (_, [value]) if self.ends_as_written() && !is_unpacking => self.held(last, value),
            ([(visit, value)], _) if visit.step == last.step => self
                .held(visit, value)
                .filter(|_| !earlier().any(|(_, other)| self.is_read_through_an_idle_call(other))),
            // An unoptimized graph also has the members of a tuple that nothing reads.
            ([(visit, value)], _) if last.origin.lineage == Lineage::Same && is_unpacking => self.held(visit, value),
            ([], [value]) if self.is_one_call_of_a_layer() || self.is_followed_by_idle_calls(value) => {
                let escapes = |other: &'a Value| other.is_output || self.later_readers(other).next().is_some();
                self.held(last, value).filter(|_| !earlier().any(|(_, other)| escapes(other)))
            }
            _ => None,
        }?;
        ((!held.value.is_halfway() || !named.is_empty()) && self.repeats_agree(held.ty)).then_some(held)
    }

    /// The results of the op that the statement ends with and unpacks, such as `topk`.
    pub fn members(&self) -> Option<Vec<Option<Held<'a>>>> {
        let is_unpacking = |visit: &&Visit<'_>| kind(self.step(visit).target()) == "getitem";
        let visit = self.visits.iter().rfind(|visit| !is_unpacking(visit))?;
        let (step, ending) = (self.step(visit), self.assignment.endings.first()?);
        if !visit.deeper().is_empty() || kind(step.target()) != kind(ending) || self.assignment.is_in_a_loop {
            return None;
        }
        let mut members = members_of(step, visit.origin);
        if members.is_empty() {
            // Each has a node of its own.
            let own =
                self.values().filter(|(other, value)| self.step(other).call() == step.call() && !value.is_halfway());
            members = own.filter(|_| step.call().is_some()).map(|(visit, value)| self.held(visit, value)).collect();
        }
        (members.len() == self.assignment.targets.len()).then_some(members)
    }

    fn is_named_later(&self, visit: &Visit<'_>, value: &'a Value) -> bool {
        let step = self.step(visit);
        let is_its_name = |name: &String| name == value.name || step.call().is_some_and(|call| call.name == *name);
        match visit.origin.lineage {
            Lineage::Same => value.is_output || self.later_readers(value).any(|reader| !reader.is_about_sizes()),
            Lineage::Call(_) => {
                self.later_readers(value).filter_map(Step::call).any(|call| call.operands.iter().any(is_its_name))
            }
            Lineage::Unknown => false,
        }
    }

    fn ends_as_written(&self) -> bool {
        let (last, written) = (self.last(), self.assignment);
        let own = kind(self.step(last).target());
        let Some(position) = written.endings.iter().position(|ending| kind(ending) == own) else { return false };
        let count = written.operations.iter().filter(|operation| kind(operation) == own).count();
        // Of two such ops, the second may be gone.
        let is_the_last = count == 1 || !(is_layout(&own) || own == "cast" || own == "clone");
        let has_lost_nothing = position == 0 || self.step(last).results.iter().all(|it| self.has_plain_readers(it));
        last.deeper().is_empty() && is_the_last && has_lost_nothing
    }

    /// As in `y = self.linear(x)`.
    fn is_one_call_of_a_layer(&self) -> bool {
        let last = self.last();
        let name = |visit: &Visit<'_>| self.step(visit).call().map(|call| call.name.as_str());
        let is_a_layer = matches!(last.deeper(), [only] if only.is_pytorchs() && only.file_name() != "container.py");
        is_a_layer
            && self.assignment.operations.len() == 1
            && !self.assignment.is_unpacking
            && name(last).is_some()
            && self.visits.iter().all(|visit| name(visit) == name(last))
    }

    /// Whether each node that reads `value` is as the exporter first made it, with nothing of a layout dropped before.
    fn has_plain_readers(&self, value: &'a Value) -> bool {
        self.later_readers(value).all(|reader| {
            let call = reader.call().filter(|call| !call.is_rewritten);
            call.is_some() && self.dropped_before(reader).all(|kind| !is_layout(&kind) || kind == "expand")
        })
    }

    /// The kinds of the reader's operands that have left no node.
    fn dropped_before(&self, reader: &'a Step) -> impl Iterator<Item = String> {
        let operands = reader.call().into_iter().flat_map(|call| &call.operands);
        operands.filter(|name| !self.export.names.contains(*name)).map(|name| kind_of_call(name))
    }

    fn is_read_through_an_idle_call(&self, value: &'a Value) -> bool {
        let mut dropped = self.later_readers(value).flat_map(|reader| self.dropped_before(reader));
        dropped.any(|kind| DROPPED_IF_IDLE.contains(&kind.as_str()))
    }

    fn is_followed_by_idle_calls(&self, value: &'a Value) -> bool {
        let may_have_lost_a_layout = self.assignment.endings.iter().any(|ending| is_layout(&kind(ending)));
        self.step(self.last()).call().is_some()
            && self.has_plain_readers(value)
            && (self.is_read_through_an_idle_call(value) || (value.is_output && !may_have_lost_a_layout))
    }

    /// Executions that follow each other look like one, in which the first op comes again. All must give `ty`.
    fn repeats_agree(&self, ty: &str) -> bool {
        let (first, written) = (&self.visits[0], self.assignment);
        let begins_again = |before: &Visit<'_>, visit: &Visit<'_>| {
            let calls = self.step(before).call().zip(self.step(visit).call());
            let is_a_new_call = calls.is_none_or(|(one, other)| one.name != other.name);
            let is_alike = self.step(visit).target() == self.step(first).target() && visit.deeper() == first.deeper();
            // Outside a loop, the same function may be called twice in one line.
            let is_same_work = if first.callee().is_some() {
                visit.origin.modules == first.origin.modules
            } else {
                written.operations.len() == 1
            };
            let may_be_a_trip = written.is_in_a_loop && (first.callee().is_none() || written.module_calls > 1);
            is_a_new_call && is_alike && (is_same_work || may_be_a_trip)
        };
        let mut ends = self.visits.windows(2).filter(|pair| begins_again(&pair[0], &pair[1]));
        ends.all(|pair| self.step(&pair[0]).results.iter().any(|value| value.ty.as_deref() == Some(ty)))
    }
}

/// Each result of a node, or each member of its one result.
pub(super) fn members_of<'a>(step: &'a Step, origin: &'a Origin) -> Vec<Option<Held<'a>>> {
    let held = |value: &'a Value, ty: &'a Option<String>| Some(Held { step, origin, value, ty: ty.as_deref()? });
    match &step.results[..] {
        [whole] => whole.members.iter().map(|ty| held(whole, ty)).collect(),
        results => results.iter().map(|value| held(value, &value.ty)).collect(),
    }
}
