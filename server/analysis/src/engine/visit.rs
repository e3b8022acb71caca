//! Evaluating one item of a scope.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use tensorlint_graph::{AttrValue, Decl, Dialect, Fact, Name, Node, Role, TextKind};
use tensorlint_ops::{Fault, Level, Outcome, Resolved, Site, code, evaluate};

use super::Finding;
use super::bodies::Bodies;
use super::context::Pass;
use super::memo::Question;
use super::scope::{Item, NO_VALUE, Notes, Scope, Slot, SlotId, UNKNOWN};
use crate::checks;

const MOST_NAMED_OPERANDS: usize = 32;

/// The result of evaluating an item.
#[derive(Clone)]
pub(super) struct Visited {
    /// One for each value that the slot defines.
    pub(super) facts: SmallVec<[Arc<Fact>; 1]>,
    pub(super) notes: Option<Arc<Notes>>,
}

/// A [`Visited`] in the making.
#[derive(Default)]
struct Draft {
    facts: SmallVec<[Fact; 1]>,
    notes: Notes,
}

fn is_noted(notes: &Notes) -> bool {
    notes.is_watched || !notes.findings.is_empty() || !notes.events.is_empty()
}

fn is_requiring(notes: &Notes) -> bool {
    !notes.bodies.is_empty() || !notes.conditions.is_empty()
}

impl Scope {
    pub(super) fn visit(&self, id: SlotId, pass: &mut Pass<'_>) -> Visited {
        let slot = &self.slots[id];
        let mut findings = Vec::new();
        self.check_names(id, &mut findings);
        let question = self.question(slot).filter(|_| findings.is_empty());
        let Some((hash, question)) = question.as_ref().and_then(|question| Some((question.hash()?, question))) else {
            return self.work_out(slot, findings, pass);
        };
        pass.memo.recall(hash, question).cloned().unwrap_or_else(|| {
            let visited = self.work_out(slot, findings, pass);
            pass.memo.remember(hash, question, &visited);
            visited
        })
    }

    /// What the evaluation of a node depends on, if that is no more than a [`Question`] can say.
    fn question<'a>(&'a self, slot: &'a Slot) -> Option<Question<'a>> {
        let (Item::Node(node), context) = (&slot.item, &self.context) else { return None };
        let is_plain = context.common.dialect == Dialect::Onnx && context.omitted.is_empty();
        if node.broken || context.settings.executing || !is_plain {
            return None;
        }
        let opset = context.header.opset(node.canonical_domain())?;
        let mut question = Question { node, opset, operands: SmallVec::new(), declarations: SmallVec::new() };
        for &value in &slot.reads {
            question.operands.push(if value == NO_VALUE { None } else { Some(self.values[value].fact.as_ref()?) });
        }
        for &value in slot.defines.iter().filter(|&&value| value != NO_VALUE) {
            question.declarations.push(match self.values[value].declarers[..] {
                [] => None,
                [only] => Some(self.slots[only].item.decl()?),
                _ => return None,
            });
        }
        Some(question)
    }

    fn work_out(&self, slot: &Slot, findings: Vec<Finding>, pass: &mut Pass<'_>) -> Visited {
        let mut draft = Draft { notes: Notes { findings, ..Notes::default() }, ..Draft::default() };
        match &slot.item {
            Item::Node(node) if !node.broken => self.visit_node(slot, node, pass, &mut draft),
            Item::Node(node) => draft.facts = smallvec![Fact::UNKNOWN; node.outputs.len()],
            Item::Decl(role, decl) => self.visit_decl(slot, *role, decl, &mut draft),
            Item::Free => {}
        }
        let Draft { mut facts, mut notes } = draft;
        self.apply_declarations(slot, pass, &mut facts, &mut notes);
        let share = |fact| if self.context.settings.executing { Arc::new(fact) } else { pass.memo.share(fact) };
        Visited {
            facts: facts.into_iter().map(share).collect(),
            notes: (is_noted(&notes) || is_requiring(&notes) || !notes.deductions.is_empty()).then(|| Arc::new(notes)),
        }
    }

    /// Keeps what a visit found, and marks the items that it concerns. With `may_hold`, a result that loses its rank
    /// or comes from a node in error keeps the fact that it has.
    pub(super) fn store(&mut self, id: SlotId, Visited { facts, notes }: Visited, may_hold: bool) {
        let is_error = |finding: &Finding| matches!(finding, Finding::Fault(fault) if fault.level.is_error());
        let is_doubtful =
            |fact: &Fact| fact.shape().is_none() || notes.iter().flat_map(|notes| &notes.findings).any(is_error);
        let mut is_held = false;
        for (index, fact) in facts.into_iter().enumerate() {
            let defines = &self.slots[id].defines;
            let value = defines[index];
            let is_repeat = || self.values[value].definers.len() > 1 && defines[..index].contains(&value);
            if value != NO_VALUE && self.definer(value) == Some(id) && !is_repeat() {
                let is_better = |old: &Arc<Fact>| old.shape().is_some() && *old != fact;
                if may_hold && is_doubtful(&fact) && self.values[value].fact.as_ref().is_some_and(is_better) {
                    is_held = true;
                } else {
                    self.set_fact(value, Some(fact));
                }
            }
        }
        self.held.set(id, is_held);
        let slot = &mut self.slots[id];
        slot.is_dirty = false;
        if notes.is_none() && slot.notes.is_none() {
            return;
        }
        let (old, item, order) = (std::mem::replace(&mut slot.notes, notes.clone()), slot.item.id(), slot.order);
        let notes = notes.as_deref();
        self.renote(item, order, old.as_deref(), notes);
        self.noted.set(id, notes.is_some_and(is_noted));
        self.nesting.set(id, notes.is_some_and(|notes| !notes.bodies.is_empty()));
        self.requiring.set(id, notes.is_some_and(is_requiring));
        self.deducing.set(id, notes.is_some_and(|notes| !notes.deductions.is_empty()));
    }

    fn check_names(&self, id: SlotId, findings: &mut Vec<Finding>) {
        let slot = &self.slots[id];
        let operands = match &slot.item {
            Item::Node(node) if node.broken => return,
            Item::Node(node) => node.inputs.len(),
            _ => slot.reads.len(),
        };
        let mut note = |finding| {
            if findings.len() < 16 && !findings.contains(&finding) {
                findings.push(finding);
            }
        };
        for (index, &value) in slot.reads.iter().enumerate().filter(|(_, value)| **value != NO_VALUE) {
            let entry = &self.values[value];
            if self.is_defined_late(value, slot.order) {
                note(Finding::Unsorted(entry.name));
            } else if entry.fact.is_none() && index < operands && self.context.common.kind != TextKind::Nodes {
                // A capture that is undefined is reported inside the subgraph, where it is written.
                note(Finding::Undefined(entry.name));
            }
        }
        for &value in slot.defines.iter().filter(|&&value| value != NO_VALUE) {
            let entry = &self.values[value];
            let is_initializer = matches!(slot.item, Item::Decl(Role::Local, _));
            let is_default_of = |other: &Slot| is_initializer && matches!(other.item, Item::Decl(Role::Input, _));
            let earlier =
                entry.definers.iter().map(|&other| &self.slots[other]).take_while(|other| other.order <= slot.order);
            if entry.definers.len() > 1 && earlier.filter(|other| !is_default_of(other)).nth(1).is_some() {
                note(Finding::Duplicate(entry.name));
            }
        }
    }

    fn visit_decl(&self, slot: &Slot, role: Role, decl: &Decl, visited: &mut Draft) {
        if let Some(&value) = slot.defines.first() {
            visited.facts.push(match &decl.data {
                Some(literal) if role != Role::Input => Fact::of_literal(literal),
                _ if value == NO_VALUE => Fact::UNKNOWN,
                _ => {
                    visited.notes.findings.extend(self.unfit_default(decl, value));
                    self.input_fact(decl, value)
                }
            });
        }
        visited.notes.is_watched = checks::watches_decl(role, decl, self.context.is_main);
    }

    /// The facts of a node's operands.
    pub(super) fn operands(&self, slot: &Slot, node: &Node) -> SmallVec<[Option<&Fact>; 4]> {
        let fact = |(name, &value): (&Name, _)| {
            (!name.is_empty()).then(|| &**self.fact_at(value, slot.order).unwrap_or(&UNKNOWN))
        };
        node.inputs.iter().zip(&slot.reads).map(fact).collect()
    }

    /// `node` with each attribute reference replaced by what the call gives, or dropped if it gives nothing, and
    /// without the operands that the call leaves out.
    pub(super) fn bind<'n>(&self, node: &'n Node) -> Cow<'n, Node> {
        if self.context.common.dialect != Dialect::Onnx && node.op == Node::SIZES {
            return self.bind_sizes(node).map_or(Cow::Borrowed(node), Cow::Owned);
        }
        // A run needs the width of each literal, which only the printed type gives.
        let is_blind = self.context.common.ignore_declared && !self.context.settings.executing;
        if is_blind && node.attribute(Node::PRINTED).is_some() {
            let mut blind = node.clone();
            blind.attributes.retain(|attribute| attribute.name != Node::PRINTED);
            return Cow::Owned(blind);
        }
        let has_reference =
            || node.attributes.iter().any(|attribute| matches!(attribute.value, AttrValue::Reference(..)));
        let is_omitted = |name: &Name| self.context.omitted.contains(name);
        let given = self.context.attributes.as_ref().filter(|_| has_reference() || node.inputs.iter().any(is_omitted));
        let Some(given) = given else { return Cow::Borrowed(node) };
        let mut bound = node.clone();
        bound.inputs.iter_mut().filter(|name| is_omitted(name)).for_each(|name| *name = Name::EMPTY);
        bound.attributes.retain_mut(|attribute| {
            let AttrValue::Reference(name, _) = attribute.value else { return true };
            let value = given.iter().find(|(given, _)| *given == name).map(|(_, value)| match value {
                // Its names belong to the caller's scope.
                AttrValue::Graph(_) => AttrValue::Unread(None),
                value => value.clone(),
            });
            value.map(|value| attribute.value = value).is_some()
        });
        Cow::Owned(bound)
    }

    fn visit_node(&self, slot: &Slot, written: &Node, pass: &mut Pass<'_>, visited: &mut Draft) {
        let node = self.bind(written);
        let shared = self.operands(slot, &node);
        // Values may share one fact, but a rule tells its operands apart by address when it names one.
        let copy = |(index, fact): (usize, &Option<&Fact>)| {
            let is_same = |earlier: &&Fact| fact.is_some_and(|fact| std::ptr::eq(*earlier, fact));
            shared[..index].iter().flatten().find(|earlier| is_same(earlier)).map(|&fact| fact.clone())
        };
        let copies: SmallVec<[_; 4]> = shared.iter().take(MOST_NAMED_OPERANDS).enumerate().map(copy).collect();
        let mut inputs: SmallVec<[_; 4]> = shared.iter().copied().collect();
        inputs.iter_mut().zip(&copies).for_each(|(input, copy)| *input = copy.as_ref().or(*input));
        let resolved = pass.resolve(&node, &self.context.header);
        let site = Site {
            node: &node,
            resolved,
            inputs: &inputs,
            scope: &self.context.prefix,
            settings: self.context.settings,
        };
        let callee = pass.library.callee(&node, resolved).cloned();
        let (depth, calls) = (pass.depth, pass.calls.len());
        let mut bodies = Bodies::new(self, slot, &node, pass);
        let evaluated = catch_unwind(AssertUnwindSafe(|| match &callee {
            Some(function) => bodies.call(function, &inputs),
            None => evaluate(&site, &mut bodies),
        }));
        let mut outcome = evaluated.unwrap_or_else(|_| {
            let message = format!("this is a bug in tensorlint: it panicked on this {}", node.op.quoted());
            let faults = vec![Fault::new(Level::Warning, code::INTERNAL_ERROR, message)];
            Outcome { outputs: smallvec![Fact::UNKNOWN; node.outputs.len()], faults, ..Outcome::default() }
        });
        visited.notes.bodies = bodies.finish(&mut outcome.faults);
        pass.depth = depth;
        pass.calls.truncate(calls);
        if visited.notes.bodies.is_empty() {
            outcome.events.extend(crate::execute::first_non_finite(&site, &outcome.outputs));
        }
        outcome.faults.extend(self.unresolved(&node, resolved, callee.is_some()));

        visited.notes.is_watched = checks::watches_node(&site, &outcome, &self.context.common.targets);
        visited.notes.findings.extend(outcome.faults.into_iter().map(Finding::Fault));
        visited.notes.conditions = outcome.requirements.into_iter().map(|requirement| requirement.condition).collect();
        visited.notes.events = outcome.events;
        visited.notes.deductions = outcome.deductions;
        visited.facts = outcome.outputs;
    }

    /// The fault of a node whose domain is not imported, or whose operator is not known.
    fn unresolved(&self, node: &Node, resolved: Resolved, is_call: bool) -> Option<Fault> {
        let (common, domain) = (&self.context.common, node.canonical_domain());
        let is_onnx = common.dialect == Dialect::Onnx;
        if is_onnx && resolved.opset.is_none() && common.kind == TextKind::Model && !self.context.header.broken {
            let which =
                if domain.is_empty() { "the default domain".into() } else { format!("the domain {}", domain.quoted()) };
            let message = format!("{} belongs to {which}, which `opset_import` does not list", node.op.quoted());
            return Some(Fault::new(Level::Invalid, code::MISSING_IMPORT, message));
        }
        if is_call || resolved.op.is_some() {
            return None;
        }
        let is_standard = is_onnx && (domain.is_empty() || domain == "ai.onnx.ml") && common.kind == TextKind::Model;
        let is_future = resolved.opset > tensorlint_ops::schema::latest_opset(&domain);
        Some(if resolved.schema.is_none() && is_standard && !is_future {
            Fault::new(Level::Invalid, code::UNKNOWN_OP, format!("ONNX has no operator {}", node.op.quoted()))
        } else {
            let name =
                if domain.is_empty() || !is_onnx { node.op } else { Name::new(&format!("{domain}.{}", node.op)) };
            let types = if is_onnx { "declared" } else { "printed" };
            let message = format!("tensorlint has no rule for {}; it goes on from the {types} types", name.quoted());
            Fault::new(Level::Info, code::UNKNOWN_OP, message)
        })
    }
}
