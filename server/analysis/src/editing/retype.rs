//! Changing the dtype that a node computes in, and keeping everything after it consistent.
//!
//! The new dtype flows on through each node that takes it. A Cast to it becomes needless and goes, declarations follow,
//! and where a node needs the old dtype, the value is cast back.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Attribute, DType, Edit, ItemId, Name, Node, Role, Tensor};

use super::plan::Plan;
use crate::engine::{ItemView, ValueView};

/// The most nodes that a new dtype flows through before it is cast back.
const MOST_NODES: usize = 200;

struct Retyping<'a> {
    plan: Plan,
    to: DType,
    /// The values that now have the new dtype.
    changed: FxHashSet<Name>,
    /// The name of each value's copy in the other dtype.
    copies: FxHashMap<Name, Name>,
    /// The readers of changed values, by order.
    waiting: BTreeMap<u64, ItemView<'a>>,
    /// The nodes that are to compute in the new dtype whatever they read, each with the type variable to bind.
    asked: FxHashMap<ItemId, usize>,
}

/// The edits that make `operand` of `item` a `to`, and with it the operands and results that share its type.
pub(crate) fn compute_in(item: &ItemView<'_>, operand: usize, to: DType) -> Option<Vec<Edit>> {
    compute_all_in(&[(item.clone(), operand)], to)
}

/// The same for several nodes of one graph at once.
pub(crate) fn compute_all_in(operands: &[(ItemView<'_>, usize)], to: DType) -> Option<Vec<Edit>> {
    let mut retyping = Retyping::new(to);
    for (item, operand) in operands {
        retyping.asked.insert(item.id(), item.resolved()?.schema?.input(*operand)?.constraint);
        retyping.waiting.insert(item.order(), item.clone());
    }
    retyping.finish()
}

/// The edits that make `item`, a Cast or a CastLike, give `to`.
pub(crate) fn retarget(item: &ItemView<'_>, to: DType) -> Option<Vec<Edit>> {
    let mut retyping = Retyping::new(to);
    if item.is("CastLike") {
        retyping.plan.push(Edit::SetOp { node: item.id(), domain: Name::EMPTY, op: "Cast".into() });
        retyping.plan.push(Edit::TruncateInputs { node: item.id(), index: 1 });
    }
    retyping.plan.push(Edit::SetAttribute(item.id(), Attribute::new("to", to)));
    retyping.change(&item.output(0)?);
    retyping.finish()
}

/// `tensor` in the dtype `to`, if that changes no element by more than a float's rounding.
pub(crate) fn converted(tensor: &Tensor, to: DType) -> Option<Tensor> {
    let (from, before) = (tensor.dtype(), tensor.to_f64());
    let result = match tensor.ints() {
        Some(ints) => Tensor::from_i64(to, tensor.shape(), ints.to_vec()),
        None => Tensor::from_f64(to, tensor.shape(), before.to_vec()),
    };
    let is_rounded = |x: f64, y: f64| from.is_float() && to.is_float() && (x - y).abs() <= x.abs() / 100.0;
    let is_kept = before.iter().zip(result.to_f64().iter()).all(|(&x, &y)| x == y || is_rounded(x, y));
    let is_real = |dtype: DType| dtype != DType::String && !dtype.is_complex();
    if is_kept && is_real(from) && is_real(to) { Some(result) } else { None }
}

impl<'a> Retyping<'a> {
    fn new(to: DType) -> Retyping<'a> {
        let (plan, changed, copies, waiting, asked) = Default::default();
        Retyping { plan, to, changed, copies, waiting, asked }
    }

    fn finish(mut self) -> Option<Vec<Edit>> {
        let mut visited = 0;
        while let Some((_, user)) = self.waiting.pop_first() {
            visited += 1;
            self.visit(&user, visited <= MOST_NODES)?;
        }
        Some(self.plan.finish())
    }

    /// Notes that `value` now has the new dtype.
    fn change(&mut self, value: &ValueView<'a>) {
        self.redeclare(value);
        if value.dtype() != Some(self.to) && self.changed.insert(value.name()) {
            self.waiting.extend(value.users().into_iter().map(|user| (user.order(), user)));
        }
    }

    fn redeclare(&mut self, value: &ValueView<'a>) {
        for (role, decl) in value.declarations().iter().filter_map(ItemView::decl) {
            let mut ty = decl.ty.as_ref().clone();
            let Some(tensor) = ty.innermost_mut().filter(|tensor| tensor.dtype != Some(self.to)) else { continue };
            tensor.dtype = Some(self.to);
            if role != Role::Output || value.scope().is_main() {
                self.plan.push(Edit::SetType(decl.id, ty));
            }
        }
    }

    fn visit(&mut self, user: &ItemView<'a>, may_flow: bool) -> Option<()> {
        let Some(node) = user.node() else {
            // What a subgraph or function gives is relied on outside it.
            let is_wanted = user.scope().is_main() || user.decl()?.1.ty.dtype() == Some(self.to);
            return if is_wanted { Some(()) } else { self.cast_back(user) };
        };
        if let Some(&constraint) = self.asked.get(&node.id) {
            return self.take(user, &[constraint]);
        }
        if user.cast_target() == Some(self.to) {
            return self.plan.bypass(user);
        }
        match self.constraints_taking_it(user) {
            Some(constraints) if may_flow && !constraints.is_empty() => self.take(user, &constraints),
            _ => self.cast_back(user),
        }
    }

    /// The type variable of each changed operand of `user`. `None` unless they all take the new dtype.
    fn constraints_taking_it(&self, user: &ItemView<'a>) -> Option<Vec<usize>> {
        if user.bodies().next().is_some() {
            return None;
        }
        let schema = user.resolved()?.schema?;
        let mut constraints = Vec::new();
        for (operand, _) in user.node()?.inputs.iter().enumerate().filter(|(_, name)| self.changed.contains(name)) {
            let constraint = schema.input(operand)?.constraint;
            if !schema.constraints[constraint].tensors.contains(self.to) {
                return None;
            }
            constraints.push(constraint);
        }
        Some(constraints)
    }

    /// Binds these type variables of `item` to the new dtype.
    fn take(&mut self, item: &ItemView<'a>, constraints: &[usize]) -> Option<()> {
        let (node, schema) = (item.node()?, item.resolved()?.schema?);
        for index in 0..node.inputs.len() {
            let Some(value) = item.input(index) else { continue };
            let is_other = value.dtype() != Some(self.to) && !self.changed.contains(&value.name());
            if is_other && constraints.contains(&schema.input(index)?.constraint) {
                self.convert(item, index, &value)?;
            }
        }
        for index in 0..node.outputs.len() {
            if let (Some(value), Some(formal)) = (item.output(index), schema.output(index))
                && constraints.contains(&formal.constraint)
            {
                self.change(&value);
            }
        }
        Some(())
    }

    /// Gives `user` its operand `value` in the new dtype.
    fn convert(&mut self, user: &ItemView<'a>, index: usize, value: &ValueView<'a>) -> Option<()> {
        if value.is_own_constant_of(user)
            && let Some(tensor) = converted(value.constant()?, self.to)
        {
            return self.plan.rewrite_constant(value, tensor);
        } else if self.copies.get(&value.name()) == Some(&value.name()) {
            return Some(());
        }
        let name = if let Some(&copy) = self.copies.get(&value.name()) {
            copy
        } else if let Some((cast, source)) = self.own_cast(user, value) {
            if source.dtype() != Some(self.to) {
                self.plan.push(Edit::SetAttribute(cast.id(), Attribute::new("to", self.to)));
                self.redeclare(value);
                self.copies.insert(value.name(), value.name());
                return Some(());
            }
            self.plan.remove(&cast);
            source.name()
        } else if let Some(existing) = self.existing_cast(user, value) {
            existing
        } else {
            let copy = self.plan.fresh(user.scope(), &format!("{}_{}", value.name(), self.to));
            self.plan
                .push(Edit::InsertBefore(user.id(), Node::new("Cast", &[value.name()], &[copy]).with("to", self.to)));
            self.copies.insert(value.name(), copy);
            copy
        };
        self.plan.push(Edit::SetInput { node: user.id(), index, name });
        Some(())
    }

    /// The Cast that makes `value` for `user` and the other asked nodes alone, and its operand, unless it is there to round or to test.
    fn own_cast(&self, user: &ItemView<'a>, value: &ValueView<'a>) -> Option<(ItemView<'a>, ValueView<'a>)> {
        let is_asked = |other: &ItemView<'_>| self.asked.contains_key(&other.id());
        let is_shared = value.use_count() <= self.asked.len() && value.users().iter().all(is_asked);
        if !is_shared && !value.is_only_read_by(user) {
            return None;
        }
        let cast = value.definer()?;
        let (target, source) = (cast.cast_target()?, cast.input(0)?);
        let is_plain = target.is_float() || (target.is_integer() && !source.dtype()?.is_float());
        if is_plain && !self.changed.contains(&source.name()) { Some((cast, source)) } else { None }
    }

    /// The result of a Cast of `value` to the new dtype that comes before `user`.
    fn existing_cast(&self, user: &ItemView<'a>, value: &ValueView<'a>) -> Option<Name> {
        if value.use_count() > 4 * MOST_NODES || !value.scope().is_same_graph(user.scope()) {
            return None;
        }
        let mut earlier = value.users().into_iter().take_while(|other| other.order() < user.order());
        earlier.find(|other| other.cast_target() == Some(self.to))?.node()?.output(0)
    }

    /// Lets `user` go on reading the old dtype.
    fn cast_back(&mut self, user: &ItemView<'a>) -> Option<()> {
        let mut done = FxHashSet::default();
        for value in user.reads() {
            let (name, scope) = (value.name(), user.scope());
            if !self.changed.contains(&name) || !done.insert(name) {
                continue;
            }
            if !self.copies.contains_key(&name) {
                let old = value.dtype()?;
                let copy = self.plan.fresh(scope, &format!("{name}_{old}"));
                self.plan.push(Edit::InsertAfter(
                    value.definer()?.id(),
                    Node::new("Cast", &[name], &[copy]).with("to", old),
                ));
                self.copies.insert(name, copy);
            }
            self.plan.rewire(user, name, *self.copies.get(&name)?)?;
        }
        Some(())
    }
}
