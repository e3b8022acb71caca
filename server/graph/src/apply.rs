//! Making edits to a model.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_dims::Dim;

use crate::{AttrValue, Decl, Edit, Function, Graph, Header, ItemId, List, Model, Name, Node, Part, Role};

impl Model {
    /// The model with `edits` made. It shares every untouched item with this one, and changed items keep their ids.
    ///
    /// `None` if an edit names something that is not there, or is text in some file's own syntax.
    pub fn apply(&self, edits: &[Edit]) -> Option<Model> {
        let mut editor = Editor { edits: FxHashMap::default(), moved: FxHashMap::default(), next_id: self.last_id().0 };
        for edit in edits {
            editor.edits.entry(edit.item()).or_default().push(edit);
            if let Edit::MoveBefore { node, before } = edit {
                editor.moved.entry(*before).or_default().push(*node);
            }
        }
        let mut model = self.clone();
        model.header = Arc::new(editor.header(&self.header)?);
        model.graph = editor.graph(&self.graph)?;
        let mut functions = Vec::new();
        for function in self.functions.iter() {
            if editor.edits.get(&function.header.id).is_some_and(|edits| matches!(edits[..], [Edit::Remove(_)])) {
                editor.take(function.header.id);
                continue;
            }
            let (header, body) = (editor.header(&function.header)?, editor.graph(&function.body)?);
            let is_same = header == function.header && Arc::ptr_eq(&body, &function.body);
            functions.push(if is_same {
                function.clone()
            } else {
                Arc::new(Function { header, body, ..Function::clone(function) })
            });
        }
        model.functions = unless_same(&self.functions, functions);
        if editor.edits.is_empty() { Some(model) } else { None }
    }

    fn last_id(&self) -> ItemId {
        let mut last = self.functions.iter().map(|function| function.header.id).fold(self.header.id, ItemId::max);
        self.walk(&mut |graph| {
            let decls = graph.inputs.iter().chain(graph.outputs.iter()).chain(graph.locals.iter());
            let ids = decls.map(|decl| decl.id).chain(graph.nodes.iter().map(|node| node.id));
            last = ids.fold(last.max(graph.id), ItemId::max);
        });
        last
    }
}

struct Editor<'a> {
    /// The edits that are still to be made, by the item that each is about.
    edits: FxHashMap<ItemId, Vec<&'a Edit>>,
    /// The nodes that move to just before each node.
    moved: FxHashMap<ItemId, Vec<ItemId>>,
    next_id: u32,
}

/// A node after its edits, with those that are inserted around it.
#[derive(Default)]
struct EditedNode {
    before: Vec<Arc<Node>>,
    /// `None` if it is removed.
    node: Option<Arc<Node>>,
    after: Vec<Arc<Node>>,
    is_moved: bool,
}

impl<'a> Editor<'a> {
    fn take(&mut self, id: ItemId) -> Vec<&'a Edit> {
        self.edits.remove(&id).unwrap_or_default()
    }

    fn fresh_id(&mut self) -> ItemId {
        self.next_id += 1;
        ItemId(self.next_id)
    }

    /// A copy of a node that is inserted, with a new id for it and for everything in its subgraphs.
    fn numbered(&mut self, node: &Node) -> Arc<Node> {
        let mut node = Node { id: self.fresh_id(), ..node.clone() };
        for attribute in &mut node.attributes {
            let AttrValue::Graph(graph) = &mut attribute.value else { continue };
            let graph = Arc::make_mut(graph);
            graph.id = self.fresh_id();
            for decls in [&mut graph.inputs, &mut graph.outputs, &mut graph.locals] {
                *decls = decls.iter().map(|decl| Arc::new(Decl { id: self.fresh_id(), ..Decl::clone(decl) })).collect();
            }
            graph.nodes = graph.nodes.iter().map(|inner| self.numbered(inner)).collect();
        }
        Arc::new(node)
    }

    fn header(&mut self, header: &Header) -> Option<Header> {
        let mut header = header.clone();
        for edit in self.take(header.id) {
            match edit {
                Edit::SetIrVersion { version, .. } => header.ir_version = Some(*version),
                Edit::SetOpset { opset, .. } => match header.import_of(opset.domain) {
                    Some(index) => header.opsets[index].version = opset.version,
                    None => header.opsets.push(*opset),
                },
                _ => return None,
            }
        }
        Some(header)
    }

    fn graph(&mut self, graph: &Arc<Graph>) -> Option<Arc<Graph>> {
        let mut edited = Graph {
            inputs: self.decls(&graph.inputs)?,
            outputs: self.decls(&graph.outputs)?,
            locals: self.decls(&graph.locals)?,
            nodes: self.nodes(&graph.nodes)?,
            ..Graph::clone(graph)
        };
        for edit in self.take(graph.id) {
            match edit {
                Edit::Rename(_, name) => edited.name = *name,
                Edit::AddDecl { role, decl, .. } => {
                    let list = match role {
                        Role::Input => &mut edited.inputs,
                        Role::Output => &mut edited.outputs,
                        Role::Local => &mut edited.locals,
                    };
                    list.splice(list.len()..list.len(), [Arc::new(Decl { id: self.fresh_id(), ..decl.clone() })]);
                }
                _ => return None,
            }
        }
        let has_same_decls =
            [Role::Input, Role::Output, Role::Local].iter().all(|&role| edited.decls(role).is(graph.decls(role)));
        let is_same = has_same_decls && edited.nodes.is(&graph.nodes) && edited.name == graph.name;
        Some(if is_same { graph.clone() } else { Arc::new(edited) })
    }

    fn decls(&mut self, decls: &List<Decl>) -> Option<List<Decl>> {
        let mut kept = Vec::new();
        for decl in decls.iter() {
            let (mut decl, mut is_removed) = (decl.clone(), false);
            for edit in self.take(decl.id) {
                match edit {
                    Edit::Remove(_) => is_removed = true,
                    _ => edit_decl(Arc::make_mut(&mut decl), edit)?,
                }
            }
            if !is_removed {
                kept.push(decl);
            }
        }
        Some(unless_same(decls, kept))
    }

    fn nodes(&mut self, nodes: &List<Node>) -> Option<List<Node>> {
        let mut edited = Vec::new();
        let mut moving = FxHashMap::default();
        for node in nodes.iter() {
            let mut result = self.node(node)?;
            if result.is_moved {
                moving.insert(node.id, result.node.take());
            }
            edited.push((node.id, result));
        }
        let mut listed = Vec::new();
        for (id, result) in edited {
            for moved in self.moved.remove(&id).unwrap_or_default() {
                listed.extend(moving.remove(&moved)?);
            }
            listed.extend(result.before);
            listed.extend(result.node);
            listed.extend(result.after);
        }
        if moving.is_empty() { Some(unless_same(nodes, listed)) } else { None }
    }

    fn node(&mut self, original: &Arc<Node>) -> Option<EditedNode> {
        let mut node = original.clone();
        for (index, attribute) in original.attributes.iter().enumerate() {
            if let AttrValue::Graph(graph) = &attribute.value {
                let edited = self.graph(graph)?;
                if !Arc::ptr_eq(&edited, graph) {
                    Arc::make_mut(&mut node).attributes[index].value = AttrValue::Graph(edited);
                }
            }
        }
        let (mut result, mut is_removed) = (EditedNode::default(), false);
        let mut removed_attributes = Vec::new();
        for edit in self.take(original.id) {
            match edit {
                Edit::InsertBefore(_, new) => result.before.push(self.numbered(new)),
                Edit::InsertAfter(_, new) => result.after.push(self.numbered(new)),
                Edit::Remove(_) => is_removed = true,
                Edit::MoveBefore { .. } => result.is_moved = true,
                // This waits, since other edits count the attributes as they were.
                Edit::RemoveAttribute(_, name) => removed_attributes.push(*name),
                _ => edit_node(Arc::make_mut(&mut node), edit)?,
            }
        }
        if !removed_attributes.is_empty() {
            Arc::make_mut(&mut node).attributes.retain(|attribute| !removed_attributes.contains(&attribute.name));
        }
        if !is_removed {
            result.node = Some(node);
        }
        Some(result)
    }
}

fn edit_node(node: &mut Node, edit: &Edit) -> Option<()> {
    match edit {
        Edit::SetOp { domain, op, .. } => (node.domain, node.op) = (*domain, *op),
        Edit::SetInput { index, name, .. } => {
            if node.inputs.len() <= *index {
                node.inputs.resize(index + 1, Name::EMPTY);
            }
            node.inputs[*index] = *name;
        }
        Edit::TruncateInputs { index, .. } => node.inputs.truncate(*index),
        Edit::SetAttribute(_, attribute) => match node.attribute_index(&attribute.name) {
            Some(index) => node.attributes[index] = attribute.clone(),
            None => node.attributes.push(attribute.clone()),
        },
        Edit::Rename(place, name) => match place.part {
            Part::Name => node.name = name.as_str().into(),
            Part::Input(index) => *node.inputs.get_mut(index)? = *name,
            Part::Output(index) => *node.outputs.get_mut(index)? = *name,
            Part::AttributeName(index) => node.attributes.get_mut(index)?.name = *name,
            _ => return None,
        },
        _ => return None,
    }
    Some(())
}

fn edit_decl(decl: &mut Decl, edit: &Edit) -> Option<()> {
    match edit {
        Edit::SetType(_, ty) => decl.ty = Arc::new(ty.clone()),
        Edit::SetData(_, literal) => (decl.ty, decl.data) = (Arc::new(literal.ty()), Some(literal.clone())),
        Edit::Rename(place, name) => match place.part {
            Part::Name => decl.name = *name,
            Part::Dim(axis) => *Arc::make_mut(&mut decl.ty).dims_mut()?.get_mut(axis)? = Dim::named(name),
            _ => return None,
        },
        _ => return None,
    }
    Some(())
}

/// `items` as a list. If they are those of `old`, that very list, by which the engine knows that nothing has changed.
fn unless_same<T>(old: &List<T>, items: Vec<Arc<T>>) -> List<T> {
    let is_same = old.len() == items.len() && old.iter().zip(&items).all(|(a, b)| Arc::ptr_eq(a, b));
    if is_same { old.clone() } else { items.into_iter().collect() }
}
