//! A node's attributes and version, as both its rule and its kernel see them.

use std::sync::Arc;

use tensorlint_graph::{AttrValue, DType, Dialect, Graph, Literal, Node, Type};

use crate::schema::Schema;
use crate::semantics::Semantics;
use crate::{Resolved, Settings, Target};

/// A node without its operands. [`crate::Cx`] and [`crate::Run`] both dereference to it, so one function can read an
/// op's typed parameters for both.
///
/// Each getter gives the attribute as written, or else the schema's default, or else `None`.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub(super) node: &'a Node,
    pub(super) schema: Option<&'static Schema>,
    pub(super) opset: Option<i64>,
    pub(super) settings: Settings,
    /// That of the node in the file, of which this may be a step.
    pub(super) dialect: Dialect,
}

impl<'a> Call<'a> {
    /// A node's attributes outside its evaluation, as they are with no target.
    pub(crate) fn of(node: &'a Node, resolved: Resolved) -> Call<'a> {
        Call {
            node,
            schema: resolved.schema,
            opset: resolved.opset,
            settings: Settings::INFER,
            dialect: node.dialect(),
        }
    }

    pub fn node(&self) -> &'a Node {
        self.node
    }

    /// The operator's name, for a rule that serves several.
    pub fn op(&self) -> &'static str {
        self.node.op.as_str()
    }

    /// That of the file.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// A dtype for a message, as the file spells it.
    pub fn dtype_name(&self, dtype: DType) -> &'static str {
        self.dialect.dtype_name(dtype)
    }

    /// A type for a message, as the file spells it.
    pub fn type_name(&self, ty: &Type) -> String {
        self.dialect.type_name(ty)
    }

    /// The opset in which the version in force appeared; for an op with no schema, the imported one.
    pub fn version(&self) -> i64 {
        self.schema.map(|schema| schema.since).or(self.opset).unwrap_or(i64::MAX)
    }

    /// The framework to follow where it differs from ONNX.
    pub fn target(&self) -> Option<Target> {
        self.settings.target
    }

    /// Those of the framework that it follows.
    pub(crate) fn semantics(&self) -> &'static Semantics {
        self.target().map_or(&Semantics::ONNX, |target| &target.profile().semantics)
    }

    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The number of operands, those left out included.
    pub fn input_count(&self) -> usize {
        self.node.inputs.len()
    }

    /// The number of results, those left out included.
    pub fn output_count(&self) -> usize {
        self.node.outputs.len()
    }

    /// Whether the operand is given.
    pub fn has(&self, operand: usize) -> bool {
        self.node.input(operand).is_some()
    }

    /// Whether the result is asked for.
    pub fn wants(&self, result: usize) -> bool {
        self.node.output(result).is_some()
    }

    pub fn attribute(&self, name: &str) -> Option<&'a AttrValue> {
        self.node.attribute(name).or_else(|| self.schema?.attribute(name)?.default.as_ref())
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        if let AttrValue::Int(value) = self.attribute(name)? { Some(*value) } else { None }
    }

    /// Whether an int attribute is there and not 0.
    pub fn flag(&self, name: &str) -> bool {
        self.int(name).is_some_and(|value| value != 0)
    }

    pub fn float(&self, name: &str) -> Option<f32> {
        if let AttrValue::Float(value) = self.attribute(name)? { Some(*value) } else { None }
    }

    pub fn string(&self, name: &str) -> Option<&'a str> {
        if let AttrValue::String(value) = self.attribute(name)? { Some(value) } else { None }
    }

    pub fn ints(&self, name: &str) -> Option<&'a [i64]> {
        if let AttrValue::Ints(values) = self.attribute(name)? { Some(values) } else { None }
    }

    pub fn floats(&self, name: &str) -> Option<&'a [f32]> {
        if let AttrValue::Floats(values) = self.attribute(name)? { Some(values) } else { None }
    }

    pub fn strings(&self, name: &str) -> Option<&'a [Arc<str>]> {
        if let AttrValue::Strings(values) = self.attribute(name)? { Some(values) } else { None }
    }

    pub fn literal(&self, name: &str) -> Option<&'a Arc<Literal>> {
        if let AttrValue::Tensor(literal) = self.attribute(name)? { Some(literal) } else { None }
    }

    pub fn graph(&self, name: &str) -> Option<&'a Arc<Graph>> {
        if let AttrValue::Graph(graph) = self.attribute(name)? { Some(graph) } else { None }
    }

    /// The dtype whose code an int attribute holds.
    pub fn dtype_attribute(&self, name: &str) -> Option<DType> {
        DType::from_code(self.int(name)?)
    }
}
