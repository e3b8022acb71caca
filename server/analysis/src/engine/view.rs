//! Reading the engine's state: scopes, items and values, each knowing its way outward.

use std::rc::Rc;
use std::sync::Arc;

use tensorlint_dims::Condition;
use tensorlint_graph::{Decl, Dialect, Fact, Function, Graph, Header, ItemId, Name, Node, Part, Place, Role};
use tensorlint_ops::{Fault, NoBodies, Reach, Resolved, Settings, Site, Trace, Witness, trace};

use super::ItemFault;
use super::scope::{Item, NO_VALUE, Notes, Scope, Slot, SlotId, UNKNOWN, ValueId};

/// A graph as evaluated in one place: the main graph, a subgraph, or a function's body in one call.
#[derive(Clone)]
pub struct ScopeView<'a> {
    scope: &'a Scope,
    parent: Option<Rc<ItemView<'a>>>,
    function: Option<&'a Arc<Function>>,
    reach: Reach,
}

/// A node or a declaration in a scope.
#[derive(Clone)]
pub struct ItemView<'a> {
    scope: ScopeView<'a>,
    slot: &'a Slot,
}

/// A value in the scope that defines it; if none does, in the scope that mentions it.
#[derive(Clone)]
pub struct ValueView<'a> {
    scope: ScopeView<'a>,
    value: ValueId,
}

impl<'a> ScopeView<'a> {
    pub(super) fn root(scope: &'a Scope, function: Option<&'a Arc<Function>>) -> ScopeView<'a> {
        ScopeView { scope, parent: None, function, reach: Reach::Always }
    }

    fn at(&self, slot: SlotId) -> ItemView<'a> {
        ItemView { scope: self.clone(), slot: &self.scope.slots[slot] }
    }

    fn in_order(&self, slots: &[SlotId]) -> Vec<ItemView<'a>> {
        let mut items: Vec<_> = slots.iter().map(|&slot| self.at(slot)).collect();
        items.sort_by_key(ItemView::order);
        items.dedup_by_key(|item| item.order());
        items
    }

    pub fn graph(&self) -> &'a Arc<Graph> {
        &self.scope.graph
    }

    /// The header whose imports are in force.
    pub fn header(&self) -> &'a Header {
        &self.scope.context.header
    }

    pub fn is_main(&self) -> bool {
        self.scope.context.is_main
    }

    /// Whether it is the main graph, or one that the main graph holds or calls at any depth.
    pub fn is_under_main(&self) -> bool {
        self.parent().map_or(self.is_main(), |parent| parent.scope().is_under_main())
    }

    pub fn dialect(&self) -> Dialect {
        self.scope.context.common.dialect
    }

    /// The node that holds this subgraph or makes this call.
    pub fn parent(&self) -> Option<&ItemView<'a>> {
        self.parent.as_deref()
    }

    /// The function, if this is its body.
    pub fn function(&self) -> Option<&'a Arc<Function>> {
        self.function
    }

    /// The innermost call that it is evaluated in, if any.
    pub fn call(&self) -> Option<&ItemView<'a>> {
        let parent = self.parent()?;
        if self.function.is_some() { Some(parent) } else { parent.scope.call() }
    }

    /// The number, from 0, of the trip that the innermost Loop around it is on. `None` if it stands for every trip.
    pub fn trip(&self) -> Option<i64> {
        let parent = self.parent()?;
        if !parent.is("Loop") {
            return parent.scope.trip();
        }
        let counter = self.value(self.graph().inputs.get(0)?.name)?;
        counter.fact().constant()?.ints()?.first().copied()
    }

    /// Whether the scope runs when its root does.
    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// A node or declaration of this very graph.
    pub fn item(&self, id: ItemId) -> Option<ItemView<'a>> {
        Some(self.at(self.scope.slot_of.get(id)?))
    }

    /// The nodes, in order.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = ItemView<'a>> + use<'a> {
        let scope = self.clone();
        self.graph().nodes.iter().filter_map(move |node| scope.item(node.id))
    }

    /// The value that `name` means here, if anything in this or an enclosing graph mentions it.
    pub fn value(&self, name: Name) -> Option<ValueView<'a>> {
        let own = self.scope.value_of.get(name);
        let is_defined = own.is_some_and(|value| self.scope.definer(value).is_some());
        let outer = self
            .parent()
            .filter(|_| !is_defined && self.function.is_none())
            .and_then(|parent| parent.scope.value(name));
        outer.filter(|outer| outer.definer().is_some()).or_else(|| Some(ValueView { scope: self.clone(), value: own? }))
    }

    /// The value of that name, if this very graph defines it.
    pub fn own_value(&self, name: Name) -> Option<ValueView<'a>> {
        let value = self.scope.value_of.get(name).filter(|&value| self.scope.definer(value).is_some())?;
        Some(ValueView { scope: self.clone(), value })
    }

    /// The items that have faults or witnesses, or that a check watches, in order.
    pub fn noted(&self) -> Vec<ItemView<'a>> {
        self.scope.sorted(&self.scope.noted).into_iter().map(|slot| self.at(slot)).collect()
    }

    /// Those of [`ScopeView::noted`] that have been evaluated since `earlier`, a former version of this scope.
    pub fn noted_since(&self, earlier: &ScopeView<'_>) -> Vec<ItemView<'a>> {
        let is_new = |&slot: &SlotId| !earlier.scope.noted.has(slot) || !self.at(slot).is_unchanged(&earlier.at(slot));
        self.in_order(&self.scope.noted.iter().filter(is_new).collect::<Vec<_>>())
    }

    /// The nodes that have subgraphs or make calls, in order.
    pub fn nesting(&self) -> Vec<ItemView<'a>> {
        self.scope.sorted(&self.scope.nesting).into_iter().map(|slot| self.at(slot)).collect()
    }

    /// The values that are defined and never read, in no particular order.
    pub fn unused(&self) -> impl Iterator<Item = ValueView<'a>> + use<'a> {
        let scope = self.clone();
        self.scope.unused.iter().map(move |value| ValueView { scope: scope.clone(), value })
    }
}

impl<'a> ItemView<'a> {
    pub(super) fn notes(&self) -> Option<&'a Notes> {
        self.slot.notes.as_deref()
    }

    fn value(&self, value: Option<&ValueId>) -> Option<ValueView<'a>> {
        let value = *value.filter(|&&value| value != NO_VALUE)?;
        match self.scope.scope.definer(value) {
            Some(_) => Some(ValueView { scope: self.scope.clone(), value }),
            None => self.scope.value(self.scope.scope.values[value].name),
        }
    }

    /// Whether it is the very item `earlier`, of which nothing new has been noted.
    pub fn is_unchanged(&self, earlier: &ItemView<'_>) -> bool {
        let address = |item: &ItemView<'_>| match &item.slot.item {
            Item::Node(node) => Arc::as_ptr(node).addr(),
            Item::Decl(_, decl) => Arc::as_ptr(decl).addr(),
            Item::Free => 0,
        };
        address(self) == address(earlier)
            && self.notes().map(std::ptr::from_ref) == earlier.notes().map(std::ptr::from_ref)
    }

    pub fn scope(&self) -> &ScopeView<'a> {
        &self.scope
    }

    pub fn id(&self) -> ItemId {
        self.slot.item.id()
    }

    /// Tells it from every other item of the same inference, the same node in another call included.
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self.slot) as usize
    }

    /// Ascends through the scope's inputs, locals, nodes and outputs.
    pub fn order(&self) -> u64 {
        self.slot.order
    }

    pub fn node(&self) -> Option<&'a Arc<Node>> {
        if let Item::Node(node) = &self.slot.item { Some(node) } else { None }
    }

    pub fn decl(&self) -> Option<(Role, &'a Arc<Decl>)> {
        if let Item::Decl(role, decl) = &self.slot.item { Some((*role, decl)) } else { None }
    }

    /// Whether this is a node of the default-domain op `op`.
    pub fn is(&self, op: &str) -> bool {
        self.node().is_some_and(|node| node.is(op))
    }

    /// A node's operand; for an output declaration, at 0, its value.
    pub fn input(&self, operand: usize) -> Option<ValueView<'a>> {
        self.value(self.slot.reads.get(operand).filter(|_| self.node().is_none_or(|node| operand < node.inputs.len())))
    }

    /// Everything that the item reads, with what its subgraphs capture.
    pub fn reads(&self) -> Vec<ValueView<'a>> {
        self.slot.reads.iter().filter_map(|value| self.value(Some(value))).collect()
    }

    /// A node's result; for an input or initializer, at 0, its value.
    pub fn output(&self, result: usize) -> Option<ValueView<'a>> {
        self.value(self.slot.defines.get(result))
    }

    /// The fact of its result, if it has just one and nothing else defines that.
    pub fn sole_result(&self) -> Option<&'a Fact> {
        let &[value] = &self.slot.defines[..] else { return None };
        let entry = (value != NO_VALUE).then(|| &self.scope.scope.values[value])?;
        entry.fact.as_deref().filter(|_| entry.definers.len() == 1)
    }

    /// Everything that the item defines.
    pub fn outputs(&self) -> Vec<ValueView<'a>> {
        self.slot.defines.iter().filter_map(|value| self.value(Some(value))).collect()
    }

    pub fn faults(&self) -> &'a [ItemFault] {
        self.notes().map_or(&[], |notes| &notes.faults)
    }

    /// What its kernel noted, if it ran.
    pub fn witnesses(&self) -> &'a [Witness] {
        self.notes().map_or(&[], |notes| &notes.witnesses)
    }

    /// What it needs of symbolic sizes.
    pub fn conditions(&self) -> &'a [Condition] {
        self.notes().map_or(&[], |notes| &notes.conditions)
    }

    /// Its subgraphs, or the body of the function that it calls.
    pub fn bodies(&self) -> impl DoubleEndedIterator<Item = ScopeView<'a>> + use<'a> {
        let bodies = self.notes().map_or(&[][..], |notes| &notes.bodies);
        let (parent, reach) = ((!bodies.is_empty()).then(|| Rc::new(self.clone())), self.scope.reach);
        bodies.iter().map(move |body| ScopeView {
            scope: &body.scope,
            parent: parent.clone(),
            function: body.function.as_ref(),
            reach: reach.max(body.reach),
        })
    }

    /// A node's rule and schema.
    pub fn resolved(&self) -> Option<Resolved> {
        Some(Resolved::of(self.node()?, self.scope.header()))
    }

    /// Gives `use_site` the node with its operands' facts, to evaluate it again under other settings.
    pub fn with_site<T>(&self, use_site: impl FnOnce(Site<'_>) -> T) -> Option<T> {
        let scope = self.scope.scope;
        let node = scope.bind(self.node().filter(|node| !node.broken)?);
        let (inputs, resolved) = (scope.operands(self.slot, &node), Resolved::of(&node, &scope.context.header));
        Some(use_site(Site {
            node: &node,
            resolved,
            inputs: &inputs,
            scope: &scope.context.prefix,
            settings: Settings::INFER,
        }))
    }

    /// Evaluates a node again, following where each size of its results comes from. Bodies are not entered.
    pub fn trace(&self) -> Option<Trace> {
        self.with_site(|site| trace(&site, &mut NoBodies))
    }

    /// The item, this one or one nested in it, that needs `condition`, and what that node would report were it false.
    pub fn requirement(&self, condition: &Condition) -> Option<(ItemView<'a>, Option<Fault>)> {
        if self.conditions().contains(condition) {
            let requirements = self.trace().map(|trace| trace.outcome.requirements).unwrap_or_default();
            let fault =
                requirements.into_iter().find(|found| found.condition == *condition).and_then(|found| found.fault);
            return Some((self.clone(), fault.map(|fault| *fault)));
        }
        self.bodies().find_map(|body| {
            let (_, id) = body.scope.conditions.iter().find(|(found, _)| found == condition)?;
            body.item(*id)?.requirement(condition)
        })
    }
}

impl<'a> ValueView<'a> {
    pub fn scope(&self) -> &ScopeView<'a> {
        &self.scope
    }

    pub fn name(&self) -> Name {
        self.scope.scope.values[self.value].name
    }

    pub fn fact(&self) -> &'a Fact {
        self.scope.scope.values[self.value].fact.as_ref().unwrap_or(&UNKNOWN)
    }

    /// The first item that defines it.
    pub fn definer(&self) -> Option<ItemView<'a>> {
        Some(self.scope.at(self.scope.scope.definer(self.value)?))
    }

    /// Every item that defines it, in order: more than one for an input with a default, or by a fault.
    pub fn definers(&self) -> Vec<ItemView<'a>> {
        self.scope.in_order(&self.scope.scope.values[self.value].definers)
    }

    /// Which result of its definer it is.
    pub fn result(&self) -> Option<usize> {
        self.definer()?.slot.defines.iter().position(|&value| value == self.value)
    }

    /// Where its name is defined.
    pub fn place(&self) -> Option<Place> {
        let definer = self.definer()?;
        Some(definer.id().at(if definer.node().is_some() { Part::Output(self.result()?) } else { Part::Name }))
    }

    /// The nodes and output declarations of its scope that read it, in order. A node counts if a subgraph of it does.
    pub fn users(&self) -> Vec<ItemView<'a>> {
        self.scope.in_order(&self.scope.scope.values[self.value].users)
    }

    /// How many times it is read in its scope.
    pub fn use_count(&self) -> usize {
        self.scope.scope.values[self.value].users.len()
    }

    /// The value infos and outputs that declare its type, in order.
    pub fn declarations(&self) -> Vec<ItemView<'a>> {
        self.scope.in_order(&self.scope.scope.values[self.value].declarers)
    }
}
