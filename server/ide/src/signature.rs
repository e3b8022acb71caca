//! Signatures of operators and functions, for signature help and hovers.

use std::ops::Range;

use tensorlint_formats::{Document, Source, print};
use tensorlint_graph::{Attribute, Function, Header, Name};
use tensorlint_ops::Resolved;
use tensorlint_ops::schema::{self, Arity, AttributeSchema, Formal, Schema};

use crate::cursor::{Context, Operator, Spot};
use crate::markup::excerpt;
use crate::snapshot::source_at;
use crate::structure::Nesting;

/// What an operator takes and gives: `Gemm <alpha: float = 1.0> (A, B, C?) => (Y)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub label: String,
    /// The attributes, then the operands.
    pub parameters: Vec<Parameter>,
    /// The parameter that the cursor is in.
    pub active: Option<usize>,
    pub summary: Option<&'static str>,
    attributes: Vec<&'static str>,
    is_variadic: bool,
}

/// An attribute or operand in a [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its bytes in the label.
    pub range: Range<usize>,
    /// The types or words that it takes.
    pub accepts: Option<String>,
}

/// An attribute with its kind and default. `?` marks one that may be left out and has no default.
pub(crate) fn attribute(attribute: &AttributeSchema) -> String {
    let (name, kind) = (attribute.name, attribute.kind.name());
    match &attribute.default {
        Some(value) => format!("{name}: {kind} = {}", default(attribute.name, value)),
        None => format!("{name}{}: {kind}", if attribute.required { "" } else { "?" }),
    }
}

/// An attribute's value as ONNX text.
pub(crate) fn default(name: &str, value: &tensorlint_graph::AttrValue) -> String {
    let printed = print::attribute(&Attribute::new(name, value.clone()));
    excerpt(printed.split_once(" = ").map_or(&printed, |(_, value)| value), 60)
}

impl Signature {
    /// The signature of one version of an operator.
    pub fn of_schema(schema: &'static Schema) -> Signature {
        let formal = |formal: &Formal| match formal.arity {
            Arity::Single => formal.name.to_owned(),
            Arity::Optional => format!("{}?", formal.name),
            Arity::Variadic => format!("{}…", formal.name),
        };
        let accepted = |formal: &Formal| {
            let constraint = schema.constraints.get(formal.constraint)?;
            let dtypes = constraint.tensors.iter().map(|dtype| dtype.name());
            let types = dtypes.chain(constraint.others.iter().copied()).collect::<Vec<_>>().join(", ");
            Some(excerpt(
                &if constraint.name.contains('(') { types } else { format!("{}: {types}", constraint.name) },
                240,
            ))
        };
        let choices = |name| Some(schema::allowed_values(schema.name, name).join(", ")).filter(|it| !it.is_empty());
        let attributes = schema.attributes.iter().map(|it| (attribute(it), choices(it.name))).collect();
        let inputs = schema.inputs.iter().map(|input| (formal(input), accepted(input))).collect();
        let outputs = schema.outputs.iter().map(formal).collect();
        Signature {
            summary: schema::summary(schema.domain, schema.name),
            attributes: schema.attributes.iter().map(|attribute| attribute.name).collect(),
            is_variadic: schema.inputs.last().is_some_and(|last| last.arity == Arity::Variadic),
            ..Signature::laid_out(schema.domain, schema.name, attributes, inputs, outputs)
        }
    }

    pub(crate) fn of_function(function: &Function) -> Signature {
        let shown = |name: Name| excerpt(&print::name(&name), 80);
        let attributes = function.attributes.iter().map(|(name, value)| match value {
            Some(value) => (format!("{} = {}", shown(*name), default("default", value)), None),
            None => (shown(*name), None),
        });
        let body = &function.body;
        let inputs = body.inputs.iter().map(|decl| (shown(decl.name), None)).collect();
        let outputs = body.outputs.iter().map(|decl| shown(decl.name)).collect();
        Signature {
            attributes: function.attributes.iter().map(|(name, _)| name.as_str()).collect(),
            ..Signature::laid_out(&function.domain, &shown(body.name), attributes.collect(), inputs, outputs)
        }
    }

    fn laid_out(
        domain: &str,
        name: &str,
        attributes: Vec<(String, Option<String>)>,
        inputs: Vec<(String, Option<String>)>,
        outputs: Vec<String>,
    ) -> Signature {
        let mut label = if domain.is_empty() { name.into() } else { format!("{}.{name}", excerpt(domain, 80)) };
        let mut parameters = Vec::new();
        for (open, list, close) in [(" <", attributes, ">"), (" (", inputs, ")")] {
            if list.is_empty() && close == ">" {
                continue;
            }
            label += open;
            for (index, (text, accepts)) in list.into_iter().enumerate() {
                label += if index == 0 { "" } else { ", " };
                parameters.push(Parameter { range: label.len()..label.len() + text.len(), accepts });
                label += &text;
            }
            label += close;
        }
        Signature { label: format!("{label} => ({})", outputs.join(", ")), parameters, ..Signature::default() }
    }
}

/// What an operator's name stands for.
pub(crate) enum Callee<'a> {
    Schema(&'static Schema),
    Function(&'a Function),
}

impl<'a> Callee<'a> {
    pub fn of(source: &'a dyn Source, header: &Header, operator: Operator) -> Option<Callee<'a>> {
        let Operator { domain, op } = operator;
        let function = source.model().functions.iter().find(|it| (it.domain, it.body.name) == (domain, op));
        let schema = || Resolved::at(domain, op, header.opset(domain)).schema.map(Callee::Schema);
        function.map(|function| Callee::Function(function)).or_else(schema)
    }
}

/// The signature of the node whose attributes or operands hold `offset`, even if it is half typed.
pub fn signature_at(document: &Document, offset: usize) -> Option<Signature> {
    let source = source_at(document, offset)?;
    let context = Context::at(source, document.text(), offset)?;
    let (operator, attribute, operand) = match &context.spot {
        Spot::Operand { operator, index } => (*operator, None, Some(*index)),
        Spot::AttributeName { operator, .. } => (*operator, Some(context.typed.as_str()), None),
        Spot::AttributeValue { operator, attribute } => (*operator, Some(attribute.as_str()), None),
        _ => return None,
    };
    let signature = match Callee::of(source, Nesting::at(source, offset).header, operator)? {
        Callee::Schema(schema) => Signature::of_schema(schema),
        Callee::Function(function) => Signature::of_function(function),
    };
    let (names, count) = (&signature.attributes, signature.parameters.len());
    let of_attribute = |typed: &str| {
        let begun = || names.iter().position(|name| !typed.is_empty() && name.starts_with(typed));
        names.iter().position(|&name| name == typed).or_else(begun)
    };
    let of_operand = |index: usize| match names.len() + index {
        position if position < count => Some(position),
        _ => signature.is_variadic.then(|| count - 1),
    };
    Some(Signature { active: attribute.and_then(of_attribute).or(operand.and_then(of_operand)), ..signature })
}
