//! Node attributes.

use std::sync::Arc;

use crate::{DType, Graph, Literal, Name, Tensor, Type};

/// The type of an attribute. The discriminants are ONNX's `AttributeProto.AttributeType` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttrKind {
    Float = 1,
    Int,
    String,
    Tensor,
    Graph,
    Floats,
    Ints,
    Strings,
    Tensors,
    Graphs,
    SparseTensor,
    SparseTensors,
    Type,
    Types,
}

const KINDS: [(AttrKind, &str); 14] = [
    (AttrKind::Float, "float"),
    (AttrKind::Int, "int"),
    (AttrKind::String, "string"),
    (AttrKind::Tensor, "tensor"),
    (AttrKind::Graph, "graph"),
    (AttrKind::Floats, "floats"),
    (AttrKind::Ints, "ints"),
    (AttrKind::Strings, "strings"),
    (AttrKind::Tensors, "tensors"),
    (AttrKind::Graphs, "graphs"),
    (AttrKind::SparseTensor, "sparse_tensor"),
    (AttrKind::SparseTensors, "sparse_tensors"),
    (AttrKind::Type, "type_proto"),
    (AttrKind::Types, "type_protos"),
];

impl AttrKind {
    pub fn from_code(code: i64) -> Option<AttrKind> {
        KINDS.iter().map(|row| row.0).find(|&kind| kind as i64 == code)
    }

    /// The kind that ONNX text spells so.
    pub fn from_name(name: &str) -> Option<AttrKind> {
        KINDS.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// The spelling in ONNX text.
    pub fn name(self) -> &'static str {
        KINDS[self as usize - 1].1
    }
}

/// An attribute's value. Strings that are not UTF-8 are held lossily.
#[derive(Clone, Debug, PartialEq)]
pub enum AttrValue {
    Float(f32),
    Int(i64),
    String(Arc<str>),
    Tensor(Arc<Literal>),
    Graph(Arc<Graph>),
    Floats(Arc<[f32]>),
    Ints(Arc<[i64]>),
    Strings(Arc<[Arc<str>]>),
    /// Its payload decodes to the dense tensor.
    SparseTensor(Arc<Literal>),
    Type(Arc<Type>),
    /// `@name`: an attribute of the function that the node stands in, with the kind written beside it.
    Reference(Name, Option<AttrKind>),
    /// Tensors, graphs or types, with the kind of the whole list. No op takes one, so it is only kept to be written.
    List(AttrKind, Arc<[AttrValue]>),
    /// Such a list that was left in its file, or, with no kind, a value that did not parse.
    Unread(Option<AttrKind>),
}

impl AttrValue {
    pub fn kind(&self) -> Option<AttrKind> {
        Some(match self {
            AttrValue::Float(_) => AttrKind::Float,
            AttrValue::Int(_) => AttrKind::Int,
            AttrValue::String(_) => AttrKind::String,
            AttrValue::Tensor(_) => AttrKind::Tensor,
            AttrValue::Graph(_) => AttrKind::Graph,
            AttrValue::Floats(_) => AttrKind::Floats,
            AttrValue::Ints(_) => AttrKind::Ints,
            AttrValue::Strings(_) => AttrKind::Strings,
            AttrValue::SparseTensor(_) => AttrKind::SparseTensor,
            AttrValue::Type(_) => AttrKind::Type,
            AttrValue::List(kind, _) => *kind,
            AttrValue::Reference(_, kind) | AttrValue::Unread(kind) => return *kind,
        })
    }
}

impl From<i64> for AttrValue {
    fn from(value: i64) -> AttrValue {
        AttrValue::Int(value)
    }
}

impl From<f32> for AttrValue {
    fn from(value: f32) -> AttrValue {
        AttrValue::Float(value)
    }
}

impl From<&str> for AttrValue {
    fn from(value: &str) -> AttrValue {
        AttrValue::String(value.into())
    }
}

impl From<Vec<i64>> for AttrValue {
    fn from(values: Vec<i64>) -> AttrValue {
        AttrValue::Ints(values.into())
    }
}

impl From<DType> for AttrValue {
    fn from(dtype: DType) -> AttrValue {
        AttrValue::Int(dtype.code())
    }
}

impl From<Tensor> for AttrValue {
    fn from(tensor: Tensor) -> AttrValue {
        AttrValue::Tensor(Literal::of(tensor))
    }
}

/// A named attribute.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub name: Name,
    pub value: AttrValue,
}

impl Attribute {
    pub fn new(name: &str, value: impl Into<AttrValue>) -> Attribute {
        Attribute { name: name.into(), value: value.into() }
    }
}
