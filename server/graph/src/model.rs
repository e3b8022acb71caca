//! Models, graphs, functions and declarations.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::{AttrValue, Dialect, ItemId, List, Literal, Name, Node, Type};

/// An input, output, initializer or value info.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decl {
    pub id: ItemId,
    pub name: Name,
    /// Readers share one among the many declarations of the same type.
    pub ty: Arc<Type>,
    /// An initializer's data. On an input it is the default, which a caller may replace.
    pub data: Option<Arc<Literal>>,
}

/// What a declaration is to its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Input,
    Output,
    /// An initializer if it has data, else a value info.
    Local,
}

/// A main graph, a subgraph or a function's body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub id: ItemId,
    pub name: Name,
    pub inputs: List<Decl>,
    pub outputs: List<Decl>,
    /// Initializers and value infos, in the order of the file. An input may have its initializer here too.
    pub locals: List<Decl>,
    pub nodes: List<Node>,
}

impl Graph {
    /// The declarations that have `role`.
    pub fn decls(&self, role: Role) -> &List<Decl> {
        match role {
            Role::Input => &self.inputs,
            Role::Output => &self.outputs,
            Role::Local => &self.locals,
        }
    }

    /// Visits this graph and every subgraph, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Graph)) {
        visit(self);
        self.nodes.iter().flat_map(|node| node.subgraphs()).for_each(|graph| graph.walk(visit));
    }

    /// The names that this graph or its subgraphs read from an outer scope, in the order of first use.
    pub fn captures(&self) -> Vec<Name> {
        let initializers = self.locals.iter().filter(|decl| decl.data.is_some());
        let mut seen: FxHashSet<Name> = self.inputs.iter().chain(initializers).map(|decl| decl.name).collect();
        seen.extend(self.nodes.iter().flat_map(|node| &node.outputs));
        seen.insert(Name::EMPTY);
        let mut captures = Vec::new();
        for node in self.nodes.iter() {
            let nested = node.subgraphs().flat_map(|graph| graph.captures());
            captures.extend(node.inputs.iter().copied().chain(nested).filter(|&name| seen.insert(name)));
        }
        captures.extend(self.outputs.iter().map(|decl| decl.name).filter(|&name| seen.insert(name)));
        captures
    }
}

/// One entry of `opset_import`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opset {
    pub domain: Name,
    pub version: i64,
}

/// The header of a model or a function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    /// [`ItemId::NONE`] if the file has no header.
    pub id: ItemId,
    pub ir_version: Option<i64>,
    pub opsets: Vec<Opset>,
    pub producer: Option<Arc<str>>,
    pub producer_version: Option<Arc<str>>,
    /// A model's own domain. A function's is [`Function::domain`].
    pub model_domain: Option<Arc<str>>,
    pub model_version: Option<i64>,
    pub doc_string: Option<Arc<str>>,
    pub metadata: Arc<[(String, String)]>,
    /// It has a syntax error, so what it seems to lack may be there.
    pub broken: bool,
}

impl Header {
    /// The version at which `domain` is imported. The default domain is the empty name.
    pub fn opset(&self, domain: Name) -> Option<i64> {
        Some(self.opsets[self.import_of(domain)?].version)
    }

    /// The position of the entry of `opset_import` that counts for `domain`: the last.
    pub fn import_of(&self, domain: Name) -> Option<usize> {
        self.opsets.iter().rposition(|opset| opset.domain == domain || (domain.is_empty() && opset.domain == "ai.onnx"))
    }
}

/// A model-local function. Its name, inputs and outputs are those of its body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub header: Header,
    pub domain: Name,
    pub overload: Name,
    /// Each attribute's name and default.
    pub attributes: Vec<(Name, Option<AttrValue>)>,
    pub body: Arc<Graph>,
}

/// How much of a model a text holds. What a fragment lacks is not held against it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TextKind {
    #[default]
    Model,
    /// A graph with no header, so the opsets are unknown.
    Graph,
    /// Functions and no main graph.
    Function,
    /// Bare statements, whose operands are defined elsewhere.
    Nodes,
}

/// A whole model. Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    pub dialect: Dialect,
    pub kind: TextKind,
    pub header: Arc<Header>,
    pub graph: Arc<Graph>,
    pub functions: List<Function>,
}

impl Model {
    /// Visits the main graph, each function's body, and all their subgraphs.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Graph)) {
        self.graph.walk(visit);
        self.functions.iter().for_each(|function| function.body.walk(visit));
    }
}
