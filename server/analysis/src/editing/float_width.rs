//! Moving chosen nodes from one float type to another, while every graph's inputs and outputs keep theirs.
//!
//! One Cast serves all the readers of a value, and each constant is stored in the type that it is read in.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{
    AttrValue, Attribute, DType, Edit, ItemId, Literal, Name, Node, Payload, Role, Tensor, Type, Unavailable, Value,
};
use tensorlint_ops::Trait;

use super::plan::Plan;
use crate::engine::{Inference, ItemView, ScopeView, ValueView};

/// The attributes that name the dtype of a result.
const DTYPE_ATTRIBUTES: [&str; 4] = ["to", "dtype", "output_dtype", "output_datatype"];

/// The type in which a node needs an operand that has the old type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Old,
    New,
    Either,
}

/// What moving one node comes to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeChange {
    pub operands: Vec<Need>,
    /// Whether each result gets the new type.
    pub results: Vec<bool>,
    attribute: Option<Attribute>,
}

/// The nodes of one model that can move from `old` to `new`.
pub(crate) struct Rewidening<'a> {
    old: DType,
    new: DType,
    /// Each graph that runs, once, the main graph first.
    pub scopes: Vec<ScopeView<'a>>,
    changes: FxHashMap<ItemId, NodeChange>,
    /// Whether a large constant is converted, or else read through a Cast. A text cannot spell out its elements.
    pub converts_weights: bool,
}

impl<'a> Rewidening<'a> {
    pub fn new(inference: &'a Inference, old: DType, new: DType) -> Rewidening<'a> {
        let (mut scopes, mut graphs) = (Vec::new(), FxHashSet::default());
        let mut changes: FxHashMap<ItemId, Option<NodeChange>> = FxHashMap::default();
        for scope in inference.scopes().into_iter().filter(ScopeView::is_under_main) {
            for item in scope.nodes() {
                let change = change_of(&item, old, new);
                // A function's node moves only if that means the same in every call.
                let known = changes.entry(item.id()).or_insert_with(|| change.clone());
                if *known != change {
                    *known = None;
                }
            }
            if graphs.insert(scope.graph().id) {
                scopes.push(scope);
            }
        }
        let changes = changes.into_iter().filter_map(|(id, change)| Some((id, change?))).collect();
        Rewidening { old, new, scopes, changes, converts_weights: true }
    }

    /// `None` if the node has nothing of the old type, or cannot take the new one.
    pub fn change(&self, node: ItemId) -> Option<&NodeChange> {
        self.changes.get(&node)
    }

    /// The edits that move each node that `is_chosen` and can move.
    pub fn edits(&self, is_chosen: &dyn Fn(ItemId) -> bool) -> Vec<Edit> {
        let mut plan = Plan::default();
        for scope in &self.scopes {
            let mut graph = GraphEdit { all: self, is_chosen, plan: &mut plan, names: FxHashMap::default() };
            for item in scope.nodes() {
                graph.visit(&item);
            }
        }
        plan.finish()
    }
}

fn change_of(item: &ItemView<'_>, old: DType, new: DType) -> Option<NodeChange> {
    let (node, schema) = (item.node()?, item.schema()?);
    // A quantization scale needs all its digits.
    if item.bodies().next().is_some() || node.has_references() || item.is("Constant") || item.has(Trait::Quantizes) {
        return None;
    }
    let is_plain = |value: &ValueView<'_>| matches!(&value.fact().ty, Type::Tensor(it) if it.dtype.is_some());
    if !item.reads().iter().chain(&item.outputs()).all(is_plain) {
        return None;
    }
    let is_old = |value: Option<ValueView<'_>>| value.is_some_and(|value| value.dtype() == Some(old));
    let admits = |constraint: usize| schema.constraints[constraint].tensors.contains(new);
    let mut change = NodeChange { operands: Vec::new(), results: Vec::new(), attribute: None };
    let mut moved_constraints = Vec::new();
    for operand in 0..node.inputs.len() {
        let constraint = schema.input(operand)?.constraint;
        change.operands.push(if !is_old(item.input(operand)) || !admits(constraint) {
            Need::Old
        } else if operand == 0 && (item.is("Cast") || item.has(Trait::Measures)) {
            Need::Either
        } else {
            moved_constraints.push(constraint);
            Need::New
        });
    }
    for result in 0..node.outputs.len() {
        let constraint = schema.output(result)?.constraint;
        let mut moves = is_old(item.output(result)) && moved_constraints.contains(&constraint);
        if result == 0 && !moves && is_old(item.output(0)) {
            // Other operands moving would gain nothing, or change the result's type behind our back.
            change.attribute = Some(dtype_attribute(item, new).filter(|_| admits(constraint))?);
            moves = true;
        }
        change.results.push(moves);
    }
    let is_change = change.results.contains(&true) || change.operands.iter().any(|need| *need != Need::Old);
    is_change.then_some(change)
}

/// The attribute that gives a node's first result the type `new`.
fn dtype_attribute(item: &ItemView<'_>, new: DType) -> Option<Attribute> {
    if item.has(Trait::Literal) {
        let value = match item.attribute("value") {
            Some(AttrValue::Tensor(literal)) => converted(&literal.decode().ok()?, new),
            _ => Tensor::from_f64(new, &[1], vec![0.0]),
        };
        return Some(Attribute::new("value", value));
    }
    let schema = item.schema()?;
    let name = DTYPE_ATTRIBUTES.into_iter().find(|name| schema.attribute(name).is_some())?;
    // The oldest Cast names its type in a string.
    (!matches!(item.attribute(name), Some(AttrValue::String(_)))).then(|| Attribute::new(name, new))
}

/// The edits of one graph.
struct GraphEdit<'a, 'e> {
    all: &'e Rewidening<'a>,
    is_chosen: &'e dyn Fn(ItemId) -> bool,
    plan: &'e mut Plan,
    /// For each value of the old type that has been met, its name in the old type and in the new, where it has one.
    names: FxHashMap<Name, (Option<Name>, Option<Name>)>,
}

impl GraphEdit<'_, '_> {
    fn need(&self, reader: &ItemView<'_>, operand: usize) -> Need {
        match self.all.change(reader.id()).map(|change| change.operands[operand]) {
            Some(Need::New) if (self.is_chosen)(reader.id()) => Need::New,
            Some(Need::Either) => Need::Either,
            _ => Need::Old,
        }
    }

    /// Whether `value` must keep its name and type, as an output or as something that a subgraph reads.
    fn is_pinned(value: &ValueView<'_>) -> bool {
        value.users().iter().any(|user| user.node().is_none_or(|node| node.subgraphs().next().is_some()))
    }

    fn visit(&mut self, item: &ItemView<'_>) -> Option<()> {
        let node = item.node()?;
        for operand in 0..node.inputs.len() {
            let Some(value) = item.input(operand).filter(|value| value.dtype() == Some(self.all.old)) else { continue };
            let name = self.name_for(item, &value, self.need(item, operand));
            if name != value.name() {
                self.plan.push(Edit::SetInput { node: node.id, index: operand, name });
            }
        }
        let change = self.all.change(node.id).filter(|_| (self.is_chosen)(node.id))?;
        if let Some(attribute) = &change.attribute {
            self.plan.push(Edit::SetAttribute(node.id, attribute.clone()));
        }
        for result in (0..node.outputs.len()).filter(|&result| change.results[result]) {
            self.move_result(item, &item.output(result)?);
        }
        Some(())
    }

    fn move_result(&mut self, item: &ItemView<'_>, value: &ValueView<'_>) -> Option<()> {
        let name = value.name();
        if GraphEdit::is_pinned(value) {
            let inner = self.plan.fresh(item.scope(), &format!("{name}_{}", self.all.new));
            self.plan.push(Edit::Rename(value.place()?, inner));
            self.plan.push(Edit::InsertAfter(item.id(), cast(inner, name, self.all.old)));
            self.names.insert(name, (Some(name), Some(inner)));
            return Some(());
        }
        for (_, decl) in value.declarations().iter().filter_map(ItemView::decl) {
            let mut ty = decl.ty.as_ref().clone();
            if let Some(tensor) = ty.innermost_mut() {
                tensor.dtype = Some(self.all.new);
                self.plan.push(Edit::SetType(decl.id, ty));
            }
        }
        self.names.insert(name, (None, Some(name)));
        Some(())
    }

    /// The name under which `reader` finds `value` as it needs it. If there is none yet, one is made.
    fn name_for(&mut self, reader: &ItemView<'_>, value: &ValueView<'_>, need: Need) -> Name {
        let name = value.name();
        let (old, new) = self.names.get(&name).copied().unwrap_or((Some(name), None));
        match (need, old, new) {
            (Need::Old | Need::Either, Some(old), _) => old,
            (Need::New | Need::Either, _, Some(new)) => new,
            (Need::New, ..) => {
                let new = self.copy_in_new_type(reader, value);
                self.names.insert(name, (Some(name).filter(|_| new != name), Some(new)));
                new
            }
            (_, _, new) => {
                let old = self.plan.fresh(reader.scope(), &format!("{name}_{}", self.all.old));
                self.plan.push(Edit::InsertBefore(reader.id(), cast(name, old, self.all.old)));
                self.names.insert(name, (Some(old), new));
                old
            }
        }
    }

    fn copy_in_new_type(&mut self, reader: &ItemView<'_>, value: &ValueView<'_>) -> Name {
        let literal = self.converted_constant(reader, value);
        let needs_old = |user: &ItemView<'_>| {
            let operands = user.node().map_or(0, |node| node.inputs.len());
            (0..operands).any(|at| {
                user.node().is_some_and(|it| it.inputs[at] == value.name()) && self.need(user, at) == Need::Old
            })
        };
        if let Some(literal) =
            literal.clone().filter(|_| !GraphEdit::is_pinned(value) && !value.users().iter().any(needs_old))
        {
            self.plan.rewrite_literal(value, literal);
            return value.name();
        }
        let copy = self.plan.fresh(reader.scope(), &format!("{}_{}", value.name(), self.all.new));
        let node = match literal {
            Some(literal) => Node::new("Constant", &[], &[copy]).with("value", AttrValue::Tensor(literal)),
            None => cast(value.name(), copy, self.all.new),
        };
        self.plan.push(Edit::InsertBefore(reader.id(), node));
        copy
    }

    /// The elements in the new type, if `value` is an initializer or a Constant of the reader's own graph.
    fn converted_constant(&self, reader: &ItemView<'_>, value: &ValueView<'_>) -> Option<Arc<Literal>> {
        let [definer] = &value.definers()[..] else { return None };
        let is_written =
            definer.node().map_or(definer.has_role(Role::Local), |it| it.is("Constant") && !it.has_references());
        if !is_written || !value.scope().is_same_graph(reader.scope()) {
            return None;
        }
        match &value.fact().value {
            Value::Const(tensor) if self.all.converts_weights || tensor.len() <= 16 => {
                Some(Literal::of(converted(tensor, self.all.new)))
            }
            Value::Stored(literal) if self.all.converts_weights => {
                Some(Literal::new(literal.name, self.all.new, literal.shape.clone(), Converted(literal.clone())))
            }
            _ => None,
        }
    }
}

fn cast(operand: Name, result: Name, to: DType) -> Node {
    Node::new("Cast", &[operand], &[result]).with("to", to)
}

/// A constant in another float type. What is finite stays finite, and what is not 0 does not become 0.
fn converted(tensor: &Tensor, to: DType) -> Tensor {
    let (least, largest) = (to.decode(1) as f32, to.largest().unwrap_or(f64::MAX) as f32);
    let clamp = |&x: &f32| if x.is_finite() && x != 0.0 { x.abs().clamp(least, largest).copysign(x) } else { x };
    Tensor::from_f32(to, tensor.shape(), tensor.to_f32().iter().map(clamp).collect())
}

/// A weight that is converted whenever it is read, so that no copy of the whole model is held.
#[derive(Debug)]
struct Converted(Arc<Literal>);

impl Payload for Converted {
    fn decode(&self, dtype: DType, _: &[usize]) -> Result<Tensor, Unavailable> {
        Ok(converted(&self.0.decode()?, dtype))
    }
}
