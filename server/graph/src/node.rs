//! Nodes.

use std::sync::Arc;

use smallvec::SmallVec;
use tensorlint_dims::Dim;

use crate::{AttrValue, Attribute, Dialect, Graph, ItemId, Name, Type};

/// A node's operands or results.
pub type Names = SmallVec<[Name; 2]>;

/// What a file calls a node. Nothing refers to it, so unlike a [`Name`] it is not worth interning.
pub type Label = arcstr::ArcStr;

/// One application of an operator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub id: ItemId,
    /// Often empty.
    pub name: Label,
    /// As written: the default domain may be empty or `ai.onnx`.
    pub domain: Name,
    pub op: Name,
    pub overload: Name,
    /// An empty name is an operand that is left out.
    pub inputs: Names,
    pub outputs: Names,
    pub attributes: Vec<Attribute>,
    /// It has a syntax error, which the reader reports. It defines its outputs, of unknown type, and is not checked.
    pub broken: bool,
}

impl Node {
    /// In another framework's node, the attribute that holds each operand's keyword, or an empty string.
    pub const KEYWORDS: &str = "__keywords";
    /// What a keyword starts with if its operand is a further member of the list at the position that follows.
    pub const MEMBER: &str = "#";
    /// In a PyTorch node, the attribute that lists the operands that are Python numbers.
    pub const NUMBERS: &str = "__numbers";
    /// In another framework's domain, the op that gives the dims of the type in its attribute as a vector.
    pub const SIZES: &str = "sizes";
    /// In another framework's node, the attribute that holds the printed type of its first result.
    pub const PRINTED: &str = "__printed";

    /// The keyword that an operand is given under; empty if it has none.
    pub fn keyword(&self, operand: usize) -> &str {
        let Some(AttrValue::Strings(keywords)) = self.attribute(Node::KEYWORDS) else { return "" };
        keywords.get(operand).map_or("", |keyword| keyword)
    }

    /// The framework whose op this is.
    pub fn dialect(&self) -> Dialect {
        Dialect::of_domain(self.domain)
    }

    /// A node of the default domain that is in no file yet.
    pub fn new(op: &str, inputs: &[Name], outputs: &[Name]) -> Node {
        Node { op: op.into(), inputs: inputs.into(), outputs: outputs.into(), ..Node::default() }
    }

    /// This node with one more attribute.
    pub fn with(mut self, name: &str, value: impl Into<AttrValue>) -> Node {
        self.attributes.push(Attribute::new(name, value));
        self
    }

    /// The domain, with both spellings of the default one as the empty name.
    pub fn canonical_domain(&self) -> Name {
        if self.domain == "ai.onnx" { Name::EMPTY } else { self.domain }
    }

    /// Whether this is `op` of the default domain.
    pub fn is(&self, op: &str) -> bool {
        self.op == op && self.canonical_domain().is_empty()
    }

    /// The operand at `index`, unless it is left out.
    pub fn input(&self, index: usize) -> Option<Name> {
        self.inputs.get(index).copied().filter(|name| !name.is_empty())
    }

    /// The result at `index`, unless it is left out.
    pub fn output(&self, index: usize) -> Option<Name> {
        self.outputs.get(index).copied().filter(|name| !name.is_empty())
    }

    /// What to call the node: its label, or else its first result.
    pub fn label(&self) -> Name {
        if self.name.is_empty() {
            self.outputs.iter().copied().find(|name| !name.is_empty()).unwrap_or(self.op)
        } else {
            Name::new(&self.name)
        }
    }

    /// Whether it stands for an argument that another framework's file writes in place: see [`Name::inline`].
    pub fn is_inline(&self) -> bool {
        self.name.is_empty() && self.label().is_inline()
    }

    /// The path in a label or a result's name such as `/encoder/layer.0/Add`, without its last step.
    pub fn module_path(&self) -> Option<&str> {
        let (path, _) = self.name.rsplit_once('/').or_else(|| self.outputs.first()?.as_str().rsplit_once('/'))?;
        Some(path)
    }

    /// The position of the attribute called `name`.
    pub fn attribute_index(&self, name: &str) -> Option<usize> {
        self.attributes.iter().position(|attribute| attribute.name == name)
    }

    /// The value of the attribute called `name`.
    pub fn attribute(&self, name: &str) -> Option<&AttrValue> {
        self.attribute_index(name).map(|index| &self.attributes[index].value)
    }

    /// Whether it takes an attribute from the call of the function that it is in.
    pub fn has_references(&self) -> bool {
        self.attributes.iter().any(|attribute| matches!(attribute.value, AttrValue::Reference(..)))
    }

    /// A [`Node::SIZES`] node with each written size that is not a number changed. `None` for any other node.
    pub fn with_sizes(&self, change: impl Fn(&Dim) -> Dim) -> Option<Node> {
        if self.op != Node::SIZES || self.dialect() == Dialect::Onnx {
            return None;
        }
        let AttrValue::Type(ty) = &self.attributes.first()?.value else { return None };
        let sizes = ty.shape()?.iter().map(|dim| if dim.as_i64().is_some() { dim.clone() } else { change(dim) });
        let mut bound = self.clone();
        bound.attributes[0].value = AttrValue::Type(Arc::new(Type::tensor(None, sizes.collect::<Vec<_>>())));
        Some(bound)
    }

    /// The graphs among the attributes.
    pub fn subgraphs(&self) -> impl Iterator<Item = &Arc<Graph>> {
        self.attributes.iter().filter_map(|attribute| match &attribute.value {
            AttrValue::Graph(graph) => Some(graph),
            _ => None,
        })
    }
}
