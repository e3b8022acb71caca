//! Evaluating one item of a scope.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use tensorlint_graph::{Decl, Dialect, Fact, Name, Node, Role, TextKind};
use tensorlint_ops::{Fault, Level, Outcome, Resolved, Settings, Site, code, evaluate};

use super::ItemFault;
use super::bodies::Bodies;
use super::context::Pass;
use super::memo::{NodeKey, is_one_of_a_kind};
use super::scope::{Item, NO_VALUE, Notes, Scope, Slot, SlotId, UNKNOWN};

const MOST_NAMED_OPERANDS: usize = 32;

/// The result of evaluating an item.
#[derive(Clone)]
pub(super) struct Evaluation {
    /// One for each value that the slot defines.
    pub(super) facts: SmallVec<[Arc<Fact>; 1]>,
    pub(super) notes: Option<Arc<Notes>>,
}

/// A [`Evaluation`] in the making.
#[derive(Default)]
struct PartialEvaluation {
    facts: SmallVec<[Fact; 1]>,
    notes: Notes,
}

fn is_noted(notes: &Notes) -> bool {
    notes.is_watched || !notes.faults.is_empty() || !notes.witnesses.is_empty()
}

fn is_requiring(notes: &Notes) -> bool {
    !notes.bodies.is_empty() || !notes.conditions.is_empty()
}

impl Scope {
    pub(super) fn visit(&self, id: SlotId, pass: &mut Pass<'_>) -> Evaluation {
        let slot = &self.slots[id];
        // A value info counts where its value is defined. By itself it only has to be shown to the checks.
        if let Item::Decl(Role::Local, decl) = &slot.item
            && decl.data.is_none()
            && !(pass.watchers.declaration)(Role::Local, decl, self.context.is_main)
        {
            return Evaluation { facts: SmallVec::new(), notes: None };
        }
        let mut faults = Vec::new();
        self.check_names(id, &mut faults);
        if faults.is_empty()
            && let Some(key) = self.key(slot)
            && let Some(hash) = key.hash()
        {
            if let Some(known) = pass.memo.recall(hash, &key) {
                return known.clone();
            }
            let evaluation = self.evaluate_item(slot, faults, pass);
            pass.memo.remember(hash, &key, &evaluation);
            return evaluation;
        }
        self.evaluate_item(slot, faults, pass)
    }

    /// What the evaluation of a node depends on, if that is no more than a [`NodeKey`] can say.
    fn key<'a>(&'a self, slot: &'a Slot) -> Option<NodeKey<'a>> {
        let (Item::Node(node), context) = (&slot.item, &self.context) else { return None };
        let omits_inputs = context.call.as_ref().is_some_and(|call| !call.omitted.is_empty());
        if node.broken || omits_inputs || context.common.dialect != Dialect::Onnx {
            return None;
        }
        let opset = context.header.opset(node.canonical_domain())?;
        let mut key = NodeKey { node, opset, operands: SmallVec::new(), declarations: SmallVec::new() };
        for &value in &slot.reads {
            let operand = if value == NO_VALUE { None } else { Some(self.values[value].fact.as_ref()?) };
            if operand.is_some_and(|fact| is_one_of_a_kind(fact)) {
                return None;
            }
            key.operands.push(operand);
        }
        for &value in slot.defines.iter().filter(|&&value| value != NO_VALUE) {
            key.declarations.push(match self.values[value].declarers[..] {
                [] => None,
                [only] => Some(self.slots[only].item.decl()?),
                _ => return None,
            });
        }
        Some(key)
    }

    fn evaluate_item(&self, slot: &Slot, faults: Vec<ItemFault>, pass: &mut Pass<'_>) -> Evaluation {
        let mut draft =
            PartialEvaluation { notes: Notes { faults, ..Notes::default() }, ..PartialEvaluation::default() };
        match &slot.item {
            Item::Node(node) if !node.broken => self.visit_node(slot, node, pass, &mut draft),
            Item::Node(node) => draft.facts = smallvec![Fact::UNKNOWN; node.outputs.len()],
            Item::Decl(role, decl) => {
                self.visit_decl(slot, *role, decl, &mut draft);
                draft.notes.is_watched = (pass.watchers.declaration)(*role, decl, self.context.is_main);
            }
            Item::Free => {}
        }
        let PartialEvaluation { mut facts, mut notes } = draft;
        self.apply_declarations(slot, &mut facts, &mut notes);
        let has_notes =
            is_noted(&notes) || is_requiring(&notes) || !notes.deductions.is_empty() || notes.principal.is_some();
        Evaluation {
            facts: facts.into_iter().map(|fact| pass.memo.share(fact)).collect(),
            notes: if has_notes { Some(Arc::new(notes)) } else { None },
        }
    }

    /// Keeps what a visit found, and marks the items that it concerns. With `may_hold`, a result that loses its rank
    /// or comes from a node in error keeps the fact that it has.
    pub(super) fn store(&mut self, id: SlotId, Evaluation { facts, notes }: Evaluation, may_hold: bool) {
        let is_error = |fault: &ItemFault| fault.is_rule_error() || matches!(fault, ItemFault::Undefined(_));
        let has_error = notes.iter().flat_map(|notes| &notes.faults).any(is_error)
            || (may_hold && matches!(&self.slots[id].item, Item::Node(node) if node.broken));
        let is_doubtful = |fact: &Fact| has_error || fact.shape().is_none();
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
        self.dirty.set(id, false);
        if notes.is_none() && self.slots[id].notes.is_none() {
            return;
        }
        let slot = &mut self.slots[id];
        let (old, item, order) = (std::mem::replace(&mut slot.notes, notes.clone()), slot.item.id(), slot.order);
        let notes = notes.as_deref();
        self.note_changed_conditions(item, order, old.as_deref(), notes);
        self.noted.set(id, notes.is_some_and(is_noted));
        self.nesting.set(id, notes.is_some_and(|notes| !notes.bodies.is_empty()));
        self.requiring.set(id, notes.is_some_and(is_requiring));
        self.deducing.set(id, notes.is_some_and(|notes| !notes.deductions.is_empty()));
    }

    fn check_names(&self, id: SlotId, faults: &mut Vec<ItemFault>) {
        let slot = &self.slots[id];
        let operands = match &slot.item {
            Item::Node(node) if node.broken => return,
            Item::Node(node) => node.inputs.len(),
            _ => slot.reads.len(),
        };
        let mut note = |fault| {
            if faults.len() < 16 && !faults.contains(&fault) {
                faults.push(fault);
            }
        };
        for (index, &value) in slot.reads.iter().enumerate().filter(|(_, value)| **value != NO_VALUE) {
            let entry = &self.values[value];
            if self.is_defined_late(value, slot.order) {
                note(ItemFault::Unsorted(entry.name));
            } else if entry.fact.is_none() && index < operands && self.context.common.kind != TextKind::Nodes {
                // A capture that is undefined is reported inside the subgraph, where it is written.
                note(ItemFault::Undefined(entry.name));
            }
        }
        for &value in slot.defines.iter().filter(|&&value| value != NO_VALUE) {
            let entry = &self.values[value];
            let is_initializer = matches!(slot.item, Item::Decl(Role::Local, _));
            let is_default_of = |other: &Slot| is_initializer && matches!(other.item, Item::Decl(Role::Input, _));
            let earlier =
                entry.definers.iter().map(|&other| &self.slots[other]).take_while(|other| other.order <= slot.order);
            if entry.definers.len() > 1 && earlier.filter(|other| !is_default_of(other)).nth(1).is_some() {
                note(ItemFault::Duplicate(entry.name));
            }
        }
    }

    fn visit_decl(&self, slot: &Slot, role: Role, decl: &Decl, evaluation: &mut PartialEvaluation) {
        if let Some(&value) = slot.defines.first() {
            evaluation.facts.push(match &decl.data {
                Some(literal) if role != Role::Input => Fact::of_literal(literal),
                _ if value == NO_VALUE => Fact::UNKNOWN,
                _ => {
                    evaluation.notes.faults.extend(self.unfit_default(decl, value));
                    self.input_fact(decl, value)
                }
            });
        }
    }

    /// The facts of a node's operands.
    pub(super) fn operands(&self, slot: &Slot, node: &Node) -> SmallVec<[Option<&Fact>; 4]> {
        let fact = |(name, &value): (&Name, _)| {
            (!name.is_empty()).then(|| &**self.fact_at(value, slot.order).unwrap_or(&UNKNOWN))
        };
        node.inputs.iter().zip(&slot.reads).map(fact).collect()
    }

    /// `node` with what the call around it, and the bound dims, put in.
    pub(super) fn bind<'n>(&self, node: &'n Node) -> Cow<'n, Node> {
        if let Some(bound) = node.with_sizes(|dim| self.read_dim(dim)) {
            return Cow::Owned(bound);
        }
        if self.context.common.ignore_declared && node.attribute(Node::PRINTED).is_some() {
            let mut untyped = node.clone();
            untyped.attributes.retain(|attribute| attribute.name != Node::PRINTED);
            return Cow::Owned(untyped);
        }
        match &self.context.call {
            Some(call) => call.bind(node),
            None => Cow::Borrowed(node),
        }
    }

    fn visit_node(&self, slot: &Slot, written: &Node, pass: &mut Pass<'_>, evaluation: &mut PartialEvaluation) {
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
        let resolved = Resolved::of(&node, &self.context.header);
        let site =
            Site { node: &node, resolved, inputs: &inputs, scope: &self.context.prefix, settings: Settings::INFER };
        let callee = pass.functions.callee(&node, resolved).cloned();
        let (depth, calls) = (pass.depth, pass.calls.len());
        let mut bodies = Bodies::new(self, slot, &node, pass);
        let mut outcome = Outcome::guarded(&node, || match &callee {
            Some(function) => bodies.call(function, &inputs),
            None => evaluate(&site, &mut bodies),
        });
        evaluation.notes.bodies = bodies.finish(&mut outcome.faults);
        pass.depth = depth;
        pass.calls.truncate(calls);
        outcome.faults.extend(self.unresolved(&node, resolved, callee.is_some()));

        if self.context.common.dialect != Dialect::Onnx {
            evaluation.notes.principal = outcome.principal().cloned();
        }
        evaluation.notes.is_watched = (pass.watchers.node)(&site, &outcome, &self.context.common.targets);
        evaluation.notes.faults.extend(outcome.faults.into_iter().map(ItemFault::Rule));
        evaluation.notes.conditions =
            outcome.requirements.into_iter().map(|requirement| requirement.condition).collect();
        evaluation.notes.witnesses = outcome.witnesses;
        evaluation.notes.deductions = outcome.deductions;
        evaluation.facts = outcome.outputs;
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
        if common.functions.iter().any(|[own_domain, name, _]| (*own_domain, *name) == (domain, node.op)) {
            let (name, overload) = (node.op.quoted(), node.overload.quoted());
            let which = if node.overload.is_empty() {
                "without an overload".into()
            } else {
                format!("with the overload {overload}")
            };
            let message = format!("the model has no function {name} {which}, so ONNX Runtime refuses this call");
            return Some(Fault::new(Level::Warning, code::UNKNOWN_OP, message));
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
