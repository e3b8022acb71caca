//! Building the edits of one fix.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tensorlint_graph::{AttrValue, Attribute, DType, Decl, Edit, ItemId, Literal, Name, Node, Part, Role, Tensor};

use crate::engine::{ItemView, ScopeView, ValueView};

/// Edits in the making, with the names that they have taken.
#[derive(Default)]
pub(crate) struct Plan {
    edits: Vec<Edit>,
    taken: FxHashSet<Name>,
}

impl Plan {
    pub fn push(&mut self, edit: Edit) {
        self.edits.push(edit);
    }

    /// The edits, without those that change an item which another removes.
    pub fn finish(mut self) -> Vec<Edit> {
        let mut removed: FxHashSet<ItemId> = FxHashSet::default();
        for edit in &self.edits {
            if let Edit::Remove(id) = edit {
                removed.insert(*id);
            }
        }
        let mut seen = FxHashSet::default();
        self.edits.retain(|edit| match edit {
            Edit::Remove(id) => seen.insert(*id),
            Edit::SetInput { node: id, .. } | Edit::SetType(id, _) | Edit::SetAttribute(id, _) => !removed.contains(id),
            Edit::Rename(place, _) => !removed.contains(&place.item),
            _ => true,
        });
        self.edits
    }

    /// A name like `stem` that nothing in or around `scope` uses.
    pub fn fresh(&mut self, scope: &ScopeView<'_>, stem: &str) -> Name {
        fn is_within(scope: &ScopeView<'_>, name: Name) -> bool {
            let mut bodies = scope.nesting().into_iter().take(64).flat_map(|item| item.bodies());
            bodies.any(|body| body.function().is_none() && (body.own_value(name).is_some() || is_within(&body, name)))
        }
        let numbered = (2..).map(|number| Name::new(&format!("{stem}_{number}")));
        let is_free =
            |name: &Name| !self.taken.contains(name) && scope.value(*name).is_none() && !is_within(scope, *name);
        let name = [Name::new(stem)].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        self.taken.insert(name);
        name
    }

    /// Makes `user` read `new` wherever it or one of its subgraphs reads `old`. `None` if it cannot: see [`can_rewire`].
    pub fn rewire(&mut self, user: &ItemView<'_>, old: Name, new: Name) -> Option<()> {
        match user.node() {
            Some(node) if !can_rewire(node, old, new) => return None,
            Some(node) => self.rewire_node(node, old, new),
            None => self.push(Edit::Rename(user.id().at(Part::Name), new)),
        }
        Some(())
    }

    fn rewire_node(&mut self, node: &Node, old: Name, new: Name) {
        for (index, _) in node.inputs.iter().enumerate().filter(|(_, name)| **name == old) {
            self.push(Edit::SetInput { node: node.id, index, name: new });
        }
        for graph in node.subgraphs().filter(|graph| graph.captures().contains(&old)) {
            for inner in graph.nodes.iter() {
                self.rewire_node(inner, old, new);
            }
        }
    }

    /// Adds `tensor` as a constant that `user` can read, and gives its name.
    pub fn constant(&mut self, user: &ItemView<'_>, stem: &str, tensor: Tensor) -> Name {
        let (scope, name) = (user.scope(), self.fresh(user.scope(), stem));
        // Before opset 9, Constant makes only floats.
        if scope.header().opset(Name::EMPTY).is_some_and(|opset| opset < 9) && !tensor.dtype().is_float() {
            let decl = Decl { id: ItemId::NONE, name, ty: tensor.ty().into(), data: Some(Literal::of(tensor)) };
            self.push(Edit::AddDecl { graph: scope.graph().id, role: Role::Local, decl });
        } else {
            self.push(Edit::InsertBefore(user.id(), Node::new("Constant", &[], &[name]).with("value", tensor)));
        }
        name
    }

    /// Gives an operand of `user` other elements: where it is written if nothing else reads it, else in a new constant.
    pub fn set_constant(&mut self, user: &ItemView<'_>, operand: usize, tensor: Tensor) -> Option<()> {
        let value = user.input(operand)?;
        if !value.is_own_constant_of(user) {
            let name = self.constant(user, &value.name(), tensor);
            self.push(Edit::SetInput { node: user.id(), index: operand, name });
            return Some(());
        }
        self.rewrite_constant(&value, tensor)
    }

    /// Changes the elements of an initializer or a Constant, for all that read it.
    pub fn rewrite_constant(&mut self, value: &ValueView<'_>, tensor: Tensor) -> Option<()> {
        self.rewrite_literal(value, Literal::of(tensor))
    }

    /// The same with elements that are worked out only when they are needed.
    pub fn rewrite_literal(&mut self, value: &ValueView<'_>, literal: Arc<Literal>) -> Option<()> {
        let definer = value.definer()?;
        for (_, decl) in value.declarations().iter().filter_map(ItemView::decl) {
            if decl.ty.dtype().is_some_and(|dtype| dtype != literal.dtype) {
                self.push(Edit::SetType(decl.id, literal.ty()));
            }
        }
        let Some(node) = definer.node() else {
            self.push(Edit::SetData(definer.id(), literal));
            return Some(());
        };
        let others = node.attributes.iter().filter(|attribute| attribute.name != "value");
        self.edits.extend(others.map(|attribute| Edit::RemoveAttribute(node.id, attribute.name)));
        self.push(Edit::SetAttribute(node.id, Attribute::new("value", AttrValue::Tensor(literal))));
        Some(())
    }

    /// Takes an optional operand from `user`, and removes it if it is a constant that nothing else reads.
    pub fn leave_out(&mut self, user: &ItemView<'_>, operand: usize) {
        self.push(Edit::SetInput { node: user.id(), index: operand, name: Name::EMPTY });
        if let Some(constant) = user.input(operand).filter(|it| it.is_own_constant_of(user)).and_then(|it| it.definer())
        {
            self.remove(&constant);
        }
    }

    /// Removes an item, with the value infos of what it defines.
    pub fn remove(&mut self, item: &ItemView<'_>) {
        self.push(Edit::Remove(item.id()));
        item.outputs().iter().for_each(|value| self.remove_value_infos(value));
    }

    fn remove_value_infos(&mut self, value: &ValueView<'_>) {
        let infos = value.declarations().into_iter().filter(|it| matches!(it.decl(), Some((Role::Local, _))));
        self.edits.extend(infos.map(|info| Edit::Remove(info.id())));
    }

    /// Gives `value`, which is computed as `from`, a new name, and casts that to `to` under the old name.
    pub fn cast_result(&mut self, value: &ValueView<'_>, from: DType, to: DType) -> Option<()> {
        let before = self.fresh(value.scope(), &format!("{}_{from}", value.name()));
        self.push(Edit::Rename(value.place()?, before));
        let cast = Node::new("Cast", &[before], &[value.name()]).with("to", to);
        self.push(Edit::InsertAfter(value.definer()?.id(), cast));
        Some(())
    }

    /// Takes out a node whose result is, or will be, just its first operand.
    pub fn bypass(&mut self, item: &ItemView<'_>) -> Option<()> {
        let (node, operand, result) = (item.node()?, item.input(0)?, item.output(0)?);
        let users = result.users();
        let (old, new) = (result.name(), operand.name());
        if users.iter().all(|user| user.node().is_some_and(|node| can_rewire(node, old, new))) {
            for user in &users {
                self.rewire(user, old, new)?;
            }
            self.remove(item);
        } else if operand.is_only_read_by(item) && operand.definer()?.node().is_some() {
            self.push(Edit::Rename(operand.place()?, result.name()));
            self.remove_value_infos(&operand);
            self.push(Edit::Remove(node.id));
        } else {
            self.push(Edit::SetOp { node: node.id, domain: Name::EMPTY, op: "Identity".into() });
            self.edits.extend(node.attributes.iter().map(|attribute| Edit::RemoveAttribute(node.id, attribute.name)));
            if node.inputs.len() > 1 {
                self.push(Edit::TruncateInputs { node: node.id, index: 1 });
            }
        }
        Some(())
    }
}

/// Whether `new` means the same as outside in each subgraph of `node` that reads `old`. One may have its own `new`.
fn can_rewire(node: &Node, old: Name, new: Name) -> bool {
    for graph in node.subgraphs().filter(|graph| graph.captures().contains(&old)) {
        let is_declared = graph.inputs.iter().chain(graph.locals.iter()).any(|decl| decl.name == new);
        let is_made = graph.nodes.iter().any(|inner| inner.outputs.contains(&new));
        if is_declared || is_made || !graph.nodes.iter().all(|inner| can_rewire(inner, old, new)) {
            return false;
        }
    }
    true
}
