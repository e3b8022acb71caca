//! Repairs for `pooling-window` in OpenVINO and MXNet files: the forms that have PyTorch's windows.

use tensorlint_formats::{TextEdit, TextFix};
use tensorlint_graph::{AttrValue, Dialect, Edit, Name, Node, Part};
use tensorlint_ops::{Fault, valid_pool_is_pytorchs};

use super::reprint::{Reprinted, reprinted};
use super::{Framework, Report, Subject};
use crate::{ItemView, Repair, code};

pub(super) const OPENVINO: Framework =
    Framework { dialect: Dialect::OpenVino, watches: |_, _| false, check: |_, _, _| None, repairs: round_as_pytorch };

pub(super) const MXNET: Framework = Framework { dialect: Dialect::MxNet, repairs: round_down, ..OPENVINO };

/// The opset whose pools have `ceil_torch`.
const TORCH_ROUNDING: i64 = 14;

fn set(node: &Node, attribute: &str, text: &str) -> Option<Edit> {
    Some(Edit::Replace(node.id.at(Part::AttributeValue(node.attribute_index(attribute)?)), text.into()))
}

fn round_down<'a>(_: Subject<'a>, report: &mut Report<'a>, item: &ItemView<'a>, fault: &Fault) -> Option<()> {
    let node = item.node().filter(|_| fault.code == code::POOLING_WINDOW)?;
    valid_pool_is_pytorchs(node, item.resolved()?, item.input(0)?.fact().shape()?).then_some(())?;
    let title = "Use the `valid` convention, which gives PyTorch's result here";
    report.repairs.push(Repair::risky(title, vec![set(node, "pooling_convention", "valid")?]));
    Some(())
}

fn round_as_pytorch<'a>(
    subject: Subject<'a>,
    report: &mut Report<'a>,
    item: &ItemView<'a>,
    fault: &Fault,
) -> Option<()> {
    let node = item.node().filter(|_| fault.code == code::POOLING_WINDOW)?;
    let (AttrValue::Int(opset), result) = (node.attribute("version")?, item.output(0)?) else { return None };
    // The first MaxPool lacks what the later ones must have.
    let gains_indices = node.op == "MaxPool" && *opset < 8;
    let ones = vec!["1"; result.fact().shape()?.len().checked_sub(2)?].join(", ");
    let needed = [("dilations", &*ones), ("index_element_type", "i64"), ("axis", "0")];
    let missing = needed.into_iter().filter(|(name, _)| gains_indices && node.attribute(name).is_none());
    let added: String = missing.map(|(name, value)| format!(" {name}=\"{value}\"")).collect();
    let rounding = node.id.at(Part::Attribute(node.attribute_index("rounding_type")?));
    let mut edits = vec![Edit::Replace(rounding, format!("rounding_type=\"ceil_torch\"{added}"))];
    edits.extend(set(node, "version", &format!("opset{TORCH_ROUNDING}")).filter(|_| *opset < TORCH_ROUNDING));

    let Reprinted { mut edits, inference } = reprinted(subject, edits)?;
    if gains_indices && node.outputs.len() == 1 {
        let dims = inference.item(node.id)?.output(0)?.fact().shape()?;
        let sizes: Vec<_> = dims.iter().map(|dim| dim.as_i64().unwrap_or(-1)).collect();
        edits.push(port_for_indices(subject, item, result.name(), &sizes)?);
        edits.sort_by_key(|edit| edit.range.start);
    }
    let title = "Round with `ceil_torch`, which drops the window as PyTorch does".into();
    report.repairs.push(Repair::Text(TextFix { title, safe: false, edits }));
    Some(())
}

/// A second output port, laid out like the pool's first, which holds `result`.
fn port_for_indices(subject: Subject<'_>, item: &ItemView<'_>, result: Name, sizes: &[i64]) -> Option<TextEdit> {
    let (layer, rope) = (subject.source.locate(item.id().at(Part::Whole))?, subject.document.text());
    let claims = item.output(0)?.declarations();
    let mut ports = claims.iter().filter_map(|claim| subject.source.locate(claim.id().at(Part::Type)));
    let port = ports.find(|port| layer.contains(&port.start))?;
    let before = rope.get_byte_slice(layer.start..port.start)?.to_string();
    let line_break = &before[before.trim_end().len()..];
    let indent = if line_break.contains('\n') { "\t" } else { "" };
    let dims: String = sizes.iter().map(|size| format!("{line_break}{indent}<dim>{size}</dim>")).collect();
    let id = result.rsplit(':').next()?.parse::<i64>().ok()?.checked_add(1)?;
    let text = format!("{line_break}<port id=\"{id}\" precision=\"I64\">{dims}{line_break}</port>");
    Some(TextEdit { range: port.end..port.end, text })
}
