//! The hovers on an operator, an attribute and an opset import.

use tensorlint_analysis::cost;
use tensorlint_analysis::{ItemView, ValueView};
use tensorlint_dims::Dim;
use tensorlint_graph::{Dialect, Opset};
use tensorlint_ops::schema;

use crate::signature::{self, Signature};
use crate::snapshot::View;
use crate::{Markup, show};

/// How many operands' and results' types are listed.
const MOST_TYPES: usize = 8;

pub(super) fn describe(view: &View<'_>, item: &ItemView<'_>) -> Option<Markup> {
    let mut markup = Markup::default();
    let (node, resolved) = (item.node()?, item.resolved()?);
    let function = item.bodies().find_map(|body| body.function()).or_else(|| view.callee(node));
    let schema = resolved.schema.filter(|_| function.is_none());
    match function.map(|function| Signature::of_function(function)).or_else(|| schema.map(Signature::of_schema)) {
        Some(signature) => {
            markup.block(&signature.label).paragraph();
            markup.sentence(signature.summary.unwrap_or(if function.is_some() {
                "A function of this model."
            } else {
                ""
            }))
        }
        None if node.dialect() != Dialect::Onnx => {
            let lack = if resolved.op.is_some() {
                ""
            } else {
                " tensorlint has no rule for it, and goes by its printed type."
            };
            markup.block(&show::operator(node)).paragraph().text(&format!("An op of {}.{lack}", node.dialect().title()))
        }
        None => markup.block(&show::operator(node)).paragraph().text("tensorlint has no schema for this operator."),
    };

    let shown =
        |value: ValueView<'_>| show::setting(&value).map_or_else(|| view.type_name(&value.fact().ty), str::to_owned);
    let types = |count: usize, value: &dyn Fn(usize) -> Option<String>| {
        let shown = (0..count.min(MOST_TYPES)).map(|index| value(index).unwrap_or_else(|| "\"\"".into()));
        shown.chain((count > MOST_TYPES).then(|| "…".into())).collect::<Vec<String>>().join(", ")
    };
    let operands = types(node.inputs.len(), &|index| item.input(index).map(shown));
    let results = types(node.outputs.len(), &|index| item.output(index).map(shown));
    markup.paragraph().text("Here: ").code(&format!("({operands}) => ({results})"));
    if let Some(count) = cost::multiply_adds(item).filter(Dim::is_printable) {
        markup.paragraph().text("Multiply-adds: ").code(&show::amount(&count));
    }

    if let Some(schema) = schema {
        let state = if schema.deprecated { "Deprecated since" } else { "Since" };
        let imported = resolved.opset.map(|opset| format!("; this model imports {opset}")).unwrap_or_default();
        markup.paragraph().text(&format!("{state} opset {}{imported}.", schema.since));
        if let Some(url) = schema.url() {
            markup.text(" ").link("Specification", &url);
        }
    }
    Some(markup)
}

pub(super) fn describe_attribute(item: &ItemView<'_>, index: usize) -> Option<Markup> {
    let mut markup = Markup::default();
    let node = item.node()?;
    let attribute = node.attributes.get(index)?;
    let of_op = item.resolved()?.schema?;
    let declared = of_op.attribute(&attribute.name)?;
    markup.block(&signature::attribute(declared));
    // Other domains use the same names for other things, but for those of windows.
    let is_shared = ["auto_pad", "dilations", "epsilon", "kernel_shape", "pads", "strides"].contains(&declared.name);
    let is_standard = (of_op.domain.is_empty() && !of_op.runtime_only) || is_shared;
    if let Some(meaning) = schema::attribute_meaning(of_op.name, declared.name).filter(|_| is_standard) {
        markup.paragraph().sentence(meaning);
    }
    markup.paragraph();
    markup.text(if declared.required { "A required attribute of " } else { "An optional attribute of " });
    markup.code(&show::operator(node)).text(".");
    if let Some(meaning) = show::meaning(node, attribute) {
        markup.paragraph().text("Here it means ").code(meaning.trim_start_matches("= ")).text(".");
    }
    let choices = schema::allowed_values(&node.op, &attribute.name);
    if !choices.is_empty() {
        markup.paragraph().sentence(&format!("One of `{}`.", choices.join("`, `")));
    }
    Some(markup)
}

pub(super) fn describe_opset(opset: Opset) -> Option<Markup> {
    let mut markup = Markup::default();
    let domain = if opset.domain == "ai.onnx" { "" } else { opset.domain.as_str() };
    let latest = schema::latest_opset(domain)?;
    let is_present = |op: &&str| schema::lookup(domain, op, opset.version).is_some_and(|schema| !schema.deprecated);
    let count = show::counted(schema::names(domain).filter(is_present).count() as u128, "operator");
    markup.text(&format!("Opset {} of ", opset.version)).code(if domain.is_empty() { "ai.onnx" } else { domain });
    markup.text(&format!(" has {count}. The newest that tensorlint knows is {latest}."));
    Some(markup)
}
