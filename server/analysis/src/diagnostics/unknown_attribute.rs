//! The op has no such attribute at this opset. The schema check raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::{Attribute, Edit, Node, Part, closest, code};
use tensorlint_ops::schema::{self, Schema};
use tensorlint_ops::{At, Fault};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::{Fix, Plan, move_to_inputs};
use crate::engine::ItemView;
use crate::mending::{attributes, opsets};

pub(crate) const DEFINITION: Definition = Definition {
    fix_fault: Some(add_fixes),
    ..Definition::new(code::UNKNOWN_ATTRIBUTE, Severity::Error, Group::Operators, PAGE)
};

const PAGE: &str = r"The operator has no such attribute at the imported opset.

If it has at other opsets, the message says at which. An attribute that became an input is moved there by a safe fix,
and unsafe fixes correct one that is misspelt or named as in PyTorch, or import the opset that has it.

```bad
g (float[N,8] X) => (float[N,1] Y) {
  Y = ReduceMean <axes = [-1]> (X)
}
```
```good
g (float[N,8] X) => (float[N,1] Y) <int64[1] axes = {-1}> {
  Y = ReduceMean (X, axes)
}
```
";

/// What other frameworks call ONNX's attributes.
const ALIASES: &[(&str, &str)] = &[
    ("axis", "axes"),
    ("dilation", "dilations"),
    ("dim", "axes"),
    ("dim", "axis"),
    ("dims", "axes"),
    ("dims", "perm"),
    ("dtype", "to"),
    ("eps", "epsilon"),
    ("kernel_size", "kernel_shape"),
    ("negative_slope", "alpha"),
    ("padding", "pads"),
];

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    let (Some(node), Some(schema), At::Attribute(name)) = (item.node(), item.schema(), fault.at) else { return };
    let Some(index) = node.attribute_index(&name) else { return };
    if to_inputs(item).is_some() {
        // The new constants take the dtype of the first operand, so every caller must agree on that.
        draft.fixes.push(Fix::if_declared(node.id, to_inputs));
    } else if let Some(meant) = meant(node, schema, &name) {
        draft.message += &format!("; did you mean `{meant}`?");
        let edit = Edit::Rename(node.id.at(Part::AttributeName(index)), meant.into());
        draft.fixes.push(Fix::new_unsafe(format!("Write `{meant}`"), vec![edit]));
    } else {
        draft.fixes.extend(remove_default(node, &node.attributes[index], schema));
        draft.fixes.extend(opsets::first_later(item, |later| later.attribute(&name).is_some()));
    }
    if item.is("Split") && name == "num_outputs" {
        draft.prefer(attributes::removing(item, &name));
    }
}

/// The attribute that `name` is another framework's word for, or a misspelling of.
fn meant(node: &Node, schema: &Schema, name: &str) -> Option<&'static str> {
    if schema::versions(schema.domain, schema.name).iter().any(|other| other.attribute(name).is_some()) {
        return None;
    }
    if let Some((_, own)) = ALIASES.iter().find(|(alias, own)| *alias == name && schema.attribute(own).is_some()) {
        return Some(own);
    }
    closest(name, schema.attributes.iter().map(|formal| formal.name).filter(|it| node.attribute(it).is_none()))
}

/// Removes an attribute of another opset that holds its default, and so asks for nothing.
fn remove_default(node: &Node, attribute: &Attribute, schema: &Schema) -> Option<Fix> {
    let mut formals =
        schema::versions(schema.domain, schema.name).iter().filter_map(|it| it.attribute(&attribute.name));
    if !formals.any(|formal| formal.default.as_ref() == Some(&attribute.value)) {
        return None;
    }
    let title = format!("Remove {}, which holds its default", attribute.name.quoted());
    Some(Fix::new_unsafe(title, vec![Edit::RemoveAttribute(node.id, attribute.name)]))
}

fn to_inputs(item: &ItemView<'_>) -> Option<Fix> {
    let mut plan = Plan::default();
    let moved: Vec<_> = move_to_inputs(&mut plan, item, item.schema()?)?.iter().map(|name| name.quoted()).collect();
    let inputs = match moved.len() {
        0 => return None,
        1 => "an input",
        _ => "inputs",
    };
    Some(Fix::new_safe(format!("Move {} to {inputs}", moved.join(", ")), plan.finish()))
}
