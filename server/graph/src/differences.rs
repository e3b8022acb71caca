//! The edits that make one version of a model into another.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{AttrValue, Decl, Edit, Graph, Header, ItemId, Model, Name, Node, Part, Role};

impl Model {
    /// The edits that make `later` of this model. It must have come from this one by edits, and so has no new function.
    pub fn edits_to(&self, later: &Model) -> Vec<Edit> {
        let mut edits = Vec::new();
        of_header(&self.header, &later.header, &mut edits);
        of_graph(&self.graph, &later.graph, &mut edits);
        let functions: FxHashMap<ItemId, _> = later.functions.iter().map(|it| (it.body.id, it)).collect();
        for function in self.functions.iter() {
            match functions.get(&function.body.id) {
                Some(later) => {
                    of_header(&function.header, &later.header, &mut edits);
                    of_graph(&function.body, &later.body, &mut edits);
                }
                None => edits.push(Edit::Remove(function.header.id)),
            }
        }
        edits
    }
}

impl Node {
    /// The edits that put `nodes` in this one's place. One of them that has its id is made by changing it.
    pub fn edits_to(&self, nodes: &[Node]) -> Vec<Edit> {
        let heir = nodes.iter().position(|node| self.can_become(node));
        let (before, rest) = nodes.split_at(heir.unwrap_or(nodes.len()));
        let mut edits: Vec<_> = before.iter().map(|node| Edit::InsertBefore(self.id, node.clone())).collect();
        match rest.split_first() {
            Some((heir, after)) => {
                of_node(self, heir, &mut edits);
                edits.extend(after.iter().map(|node| Edit::InsertAfter(self.id, node.clone())));
            }
            None => edits.push(Edit::Remove(self.id)),
        }
        edits
    }

    fn can_become(&self, later: &Node) -> bool {
        let has_same_results =
            self.outputs.iter().map(|it| it.is_empty()).eq(later.outputs.iter().map(|it| it.is_empty()));
        let has_same_bodies = self.subgraphs().map(|graph| graph.id).eq(later.subgraphs().map(|graph| graph.id));
        (self.id, &self.name, self.overload) == (later.id, &later.name, later.overload)
            && has_same_results
            && has_same_bodies
    }
}

fn of_header(old: &Header, new: &Header, edits: &mut Vec<Edit>) {
    let changed = new.opsets.iter().filter(|opset| !old.opsets.contains(opset));
    edits.extend(changed.map(|&opset| Edit::SetOpset { header: old.id, opset }));
    let version = new.ir_version.filter(|_| new.ir_version != old.ir_version);
    edits.extend(version.map(|version| Edit::SetIrVersion { header: old.id, version }));
}

fn of_graph(old: &Arc<Graph>, new: &Arc<Graph>, edits: &mut Vec<Edit>) {
    if Arc::ptr_eq(old, new) {
        return;
    }
    for role in [Role::Input, Role::Output, Role::Local] {
        let mut unpaired: FxHashMap<ItemId, _> = old.decls(role).iter().map(|decl| (decl.id, decl)).collect();
        // A new declaration goes to the end, so all that follow it must be new too.
        let mut is_in_order = true;
        for decl in new.decls(role).iter() {
            match unpaired.get(&decl.id).filter(|earlier| is_in_order && earlier.data.is_some() == decl.data.is_some())
            {
                Some(earlier) => {
                    of_decl(earlier, decl, edits);
                    unpaired.remove(&decl.id);
                }
                None => {
                    edits.push(Edit::AddDecl { graph: old.id, role, decl: Decl::clone(decl) });
                    is_in_order = role == Role::Local;
                }
            }
        }
        edits.extend(old.decls(role).iter().filter(|it| unpaired.contains_key(&it.id)).map(|it| Edit::Remove(it.id)));
    }
    of_nodes(old, new, edits);
}

fn of_decl(old: &Decl, new: &Decl, edits: &mut Vec<Edit>) {
    if old.name != new.name {
        edits.push(Edit::Rename(old.id.at(Part::Name), new.name));
    }
    match (&old.data, &new.data) {
        (Some(earlier), Some(data)) if !Arc::ptr_eq(earlier, data) => edits.push(Edit::SetData(old.id, data.clone())),
        _ if old.ty != new.ty => edits.push(Edit::SetType(old.id, new.ty.as_ref().clone())),
        _ => {}
    }
}

fn of_nodes(old: &Graph, new: &Graph, edits: &mut Vec<Edit>) {
    let earlier: Vec<&Arc<Node>> = old.nodes.iter().collect();
    let positions: FxHashMap<ItemId, usize> = earlier.iter().enumerate().map(|(at, node)| (node.id, at)).collect();
    // The earlier nodes from `next` on have yet to be kept or removed.
    let (mut next, mut inserted) = (0, Vec::new());
    for node in new.nodes.iter() {
        let Some(&kept) = positions.get(&node.id).filter(|&&at| at >= next && earlier[at].can_become(node)) else {
            inserted.push(Node::clone(node));
            continue;
        };
        edits.extend(earlier[next..kept].iter().map(|gone| Edit::Remove(gone.id)));
        edits.extend(inserted.drain(..).map(|new| Edit::InsertBefore(node.id, new)));
        if !Arc::ptr_eq(earlier[kept], node) {
            of_node(earlier[kept], node, edits);
        }
        next = kept + 1;
    }
    match (earlier.get(next), earlier.last()) {
        (Some(gone), _) => edits.extend(inserted.into_iter().map(|new| Edit::InsertBefore(gone.id, new))),
        (None, Some(last)) => edits.extend(inserted.into_iter().map(|new| Edit::InsertAfter(last.id, new))),
        (None, None) => {}
    }
    edits.extend(earlier[next..].iter().map(|gone| Edit::Remove(gone.id)));
}

fn of_node(old: &Node, new: &Node, edits: &mut Vec<Edit>) {
    let node = old.id;
    if (old.domain, old.op) != (new.domain, new.op) {
        edits.push(Edit::SetOp { node, domain: new.domain, op: new.op });
    }
    let differing = |old: &[Name], new: &[Name]| -> Vec<(usize, Name)> {
        new.iter().copied().enumerate().filter(|(index, name)| old.get(*index) != Some(name)).collect()
    };
    for (index, name) in differing(&old.inputs, &new.inputs) {
        edits.push(Edit::SetInput { node, index, name });
    }
    if new.inputs.len() < old.inputs.len() {
        edits.push(Edit::TruncateInputs { node, index: new.inputs.len() });
    }
    for (index, name) in differing(&old.outputs, &new.outputs) {
        edits.push(Edit::Rename(node.at(Part::Output(index)), name));
    }
    for attribute in &new.attributes {
        match (old.attribute(&attribute.name), &attribute.value) {
            (Some(AttrValue::Graph(earlier)), AttrValue::Graph(graph)) => of_graph(earlier, graph, edits),
            (Some(earlier), value) if earlier == value => {}
            _ => edits.push(Edit::SetAttribute(node, attribute.clone())),
        }
    }
    let dropped = old.attributes.iter().filter(|attribute| new.attribute(&attribute.name).is_none());
    edits.extend(dropped.map(|attribute| Edit::RemoveAttribute(node, attribute.name)));
}
