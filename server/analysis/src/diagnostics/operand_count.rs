//! Too many or too few operands or results. The schema check and rules raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::{AttrKind, AttrValue, Attribute, Edit, code};
use tensorlint_ops::Fault;
use tensorlint_ops::schema::{self, Schema};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::{Fix, Plan};
use crate::engine::ItemView;

pub(crate) const DEFINITION: Definition = Definition {
    fix_fault: Some(add_fixes),
    ..Definition::new(code::OPERAND_COUNT, Severity::Error, Group::Operators, PAGE)
};

const PAGE: &str = r#"A node has too many or too few inputs or outputs.

If an extra input is a constant that this opset takes as an attribute, a safe fix moves it there.

```bad
<ir_version: 8, opset_import: ["" : 17]>
g (float[N,8] X) => (float[N,1] Y) <int64[1] axes = {-1}> {
  Y = ReduceMean (X, axes)
}
```
```good
<ir_version: 8, opset_import: ["" : 17]>
g (float[N,8] X) => (float[N,1] Y) {
  Y = ReduceMean <axes = [-1]> (X)
}
```
"#;

pub(super) fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    let (Some(schema), Some(later)) = (item.schema(), schema_with_all_operands(item)) else { return };
    let Some(extra) = later.inputs.get(schema.max_inputs) else { return };
    if to_attributes(item).is_none() {
        return;
    }
    let (op, extra, since) = (item.op_name(), extra.name, later.since);
    draft.message = format!("{op} takes `{extra}` as an attribute at this opset; it is an input from opset {since}");
    draft.fixes.push(Fix::if_guaranteed(item.id(), to_attributes));
    // An input's default may be what was meant, though a caller could have replaced it.
    draft.fixes.push(Fix::if_declared(item.id(), |item| Some(to_attributes(item)?.into_unsafe())));
}

/// The first later version of the op that takes as many operands as the node has.
fn schema_with_all_operands(item: &ItemView<'_>) -> Option<&'static Schema> {
    let (count, schema) = (item.node()?.inputs.len(), item.schema()?);
    schema::versions(schema.domain, schema.name).iter().find(|it| it.since > schema.since && it.inputs.len() >= count)
}

fn to_attributes(item: &ItemView<'_>) -> Option<Fix> {
    let (node, schema, later) = (item.node()?, item.schema()?, schema_with_all_operands(item)?);
    let mut plan = Plan::default();
    let mut moved = Vec::new();
    for index in schema.max_inputs..node.inputs.len() {
        let Some(value) = item.input(index) else { continue };
        let formal = schema.attributes.iter().find(|it| later.input_for(it.name) == Some(index))?;
        if node.attribute(formal.name).is_some() {
            return None;
        }
        let tensor = value.constant()?;
        let written = match (formal.kind, tensor.len()) {
            (AttrKind::Int, 1) => AttrValue::Int(*tensor.ints()?.first()?),
            (AttrKind::Float, 1) => AttrValue::Float(*tensor.to_f32().first()?),
            (AttrKind::Ints, 1..) => AttrValue::Ints(tensor.ints()?.into()),
            (AttrKind::Floats, 1..) => AttrValue::Floats((*tensor.to_f32()).into()),
            _ => return None,
        };
        plan.push(Edit::SetAttribute(node.id, Attribute::new(formal.name, written)));
        if value.is_own_constant_of(item) {
            plan.remove(&value.definer()?);
        }
        moved.push(value.quoted());
    }
    plan.push(Edit::TruncateInputs { node: node.id, index: schema.max_inputs });
    let attributes = match moved.len() {
        0 => return None,
        1 => "an attribute",
        _ => "attributes",
    };
    Some(Fix::new_safe(format!("Move {} to {attributes}", moved.join(", ")), plan.finish()))
}
