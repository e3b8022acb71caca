//! A pooling window lies wholly in the padding, and runtimes disagree on whether it counts. The pools' rule raises it.

use tensorlint_dims::Dim;
use tensorlint_formats::{Severity, TextEdit, TextFix};
use tensorlint_graph::{AttrValue, Dialect, Edit, Node, Part, code};
use tensorlint_ops::{Fault, Witness};
use tensorlint_ops::{agreeing_pool, valid_pool_is_pytorchs};

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::{Facts, Fix};
use crate::engine::{ItemView, ValueView};
use crate::mending::declarations::Corrections;
use crate::mending::reprint::{Reprinted, reprinted};

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(mark_as_cause),
    word_witness: Some(word_witness),
    fix_fault: Some(add_fixes),
    fix_framework_fault: Some(add_framework_fixes),
    ..Definition::new(code::POOLING_WINDOW, Severity::Warning, Group::Shapes, PAGE)
};

const PAGE: &str = r#"Runtimes disagree on the size of a pool's result.

With `ceil_mode`, the last window can lie wholly in the padding. ONNX Runtime and PyTorch drop it. onnx's inference keeps
it up to opset 21, and OpenVINO keeps it and fills it with the lowest float. The safe fix writes the same windows with
explicit pads and no `ceil_mode`. The code also covers a window larger than its axis, a pad as wide as the kernel, and
a dilated window with `SAME` padding.

```bad
<ir_version: 8, opset_import: ["" : 17]>
g (float[1,3,5,5] X) => (float[1,3,?,?] Y) {
  Y = MaxPool <kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (X)
}
```
```good
<ir_version: 8, opset_import: ["" : 17]>
g (float[1,3,5,5] X) => (float[1,3,?,?] Y) {
  Y = MaxPool <kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 0> (X)
}
```
"#;

/// The opset of OpenVINO whose pools have `ceil_torch`.
const TORCH_ROUNDING: i64 = 14;

fn mark_as_cause<'a>(_: Checked<'a>, draft: &mut Draft<'a>, _: &ItemView<'a>, _: &Fault) {
    draft.merging = Merging::Cause;
}

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    Some(format!("in the {} that makes {}, {}", item.op_name(), item.output(0)?.quoted(), witness.wording))
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    let Some(node) = item.node().cloned() else { return };
    let corrections = Corrections::of(draft);
    draft.fixes.push(Fix::later(move |grounds| {
        let mut edits = explicit_pads(grounds.guaranteed(), &node)?;
        edits.extend(corrections.edits(grounds)?);
        let title = "Use explicit pads in place of ceil_mode, on which all runtimes agree".into();
        Some(Fix::Graph { title, safe: corrections.are_safe(), edits })
    }));
}

/// The edits that give a pool with `ceil_mode` the windows that ONNX Runtime gives it, on every runtime.
fn explicit_pads(facts: Facts<'_>, node: &Node) -> Option<Vec<Edit>> {
    let AttrValue::Ints(kernel) = node.attribute("kernel_shape")? else { return None };
    let operand = facts.type_at(node.id, node.input(0)?)?;
    // Where the size is not always the same, the pads are those that suit every size.
    let any_size = vec![Dim::UNKNOWN; kernel.len() + 2];
    let shape = operand.shape().unwrap_or(&any_size);
    let attributes =
        facts.agreed(node.id, |item| item.with_site(|site| agreeing_pool(site.node, site.resolved, shape))?)?;
    let changed = attributes.into_iter().filter(|attribute| node.attribute(&attribute.name) != Some(&attribute.value));
    Some(changed.map(|attribute| Edit::SetAttribute(node.id, attribute)).collect())
}

fn add_framework_fixes<'a>(checked: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    match item.dialect() {
        Dialect::MxNet => draft.fixes.extend(use_valid_convention(item)),
        Dialect::OpenVino => draft.fixes.extend(use_ceil_torch(checked, item)),
        _ => {}
    }
}

fn replacing(node: &Node, attribute: &str, text: &str) -> Option<Edit> {
    Some(Edit::Replace(node.id.at(Part::AttributeValue(node.attribute_index(attribute)?)), text.into()))
}

fn use_valid_convention(item: &ItemView<'_>) -> Option<Fix> {
    let node = item.node()?;
    if !valid_pool_is_pytorchs(node, item.resolved()?, item.input(0)?.shape()?) {
        return None;
    }
    let title = "Use the `valid` convention, which gives PyTorch's result here";
    Some(Fix::new_unsafe(title, vec![replacing(node, "pooling_convention", "valid")?]))
}

fn use_ceil_torch(checked: Checked<'_>, item: &ItemView<'_>) -> Option<Fix> {
    let (node, result) = (item.node()?, item.output(0)?);
    let AttrValue::Int(opset) = *node.attribute("version")? else { return None };
    let mut attributes = String::from("rounding_type=\"ceil_torch\"");
    // The first MaxPool lacks what the later ones must have.
    let gains_indices = node.op == "MaxPool" && opset < 8;
    let ones = vec!["1"; result.shape()?.len().checked_sub(2)?].join(", ");
    for (name, value) in [("dilations", &*ones), ("index_element_type", "i64"), ("axis", "0")] {
        if gains_indices && node.attribute(name).is_none() {
            attributes += &format!(" {name}=\"{value}\"");
        }
    }
    let mut edits =
        vec![Edit::Replace(node.id.at(Part::Attribute(node.attribute_index("rounding_type")?)), attributes)];
    if opset < TORCH_ROUNDING {
        edits.extend(replacing(node, "version", &format!("opset{TORCH_ROUNDING}")));
    }
    let Reprinted { mut edits, inference } = reprinted(checked, edits)?;
    if gains_indices && node.outputs.len() == 1 {
        edits.push(port_for_indices(checked, &result, inference.item(node.id)?.output(0)?.shape()?)?);
        edits.sort_by_key(|edit| edit.range.start);
    }
    let title = "Round with `ceil_torch`, which drops the window as PyTorch does".into();
    Some(Fix::Text(TextFix { title, safe: false, edits }))
}

/// A second output port of `shape`, laid out like the one that holds `result`.
fn port_for_indices(checked: Checked<'_>, result: &ValueView<'_>, shape: &[Dim]) -> Option<TextEdit> {
    let layer = checked.source.locate(result.definer()?.id().at(Part::Whole))?;
    let printed = result.declarations();
    let mut ports = printed.iter().filter_map(|decl| checked.source.locate(decl.id().at(Part::Type)));
    let port = ports.find(|port| layer.contains(&port.start))?;
    let before = checked.document.text().get_byte_slice(layer.start..port.start)?.to_string();
    let line_break = &before[before.trim_end().len()..];
    let indent = if line_break.contains('\n') { "\t" } else { "" };
    let id = result.name().rsplit(':').next()?.parse::<i64>().ok()?.checked_add(1)?;
    let mut text = format!("{line_break}<port id=\"{id}\" precision=\"I64\">");
    for dim in shape {
        text += &format!("{line_break}{indent}<dim>{}</dim>", dim.as_i64().unwrap_or(-1));
    }
    text += &format!("{line_break}</port>");
    Some(TextEdit { range: port.end..port.end, text })
}
