//! An attribute has the wrong kind, length or value. The schema check and rules raise it, and an `@name` that nothing
//! declares is found here.

use tensorlint_formats::Severity;
use tensorlint_graph::{AttrKind, AttrValue, Attribute, DType, Edit, Name, Part, TextKind, closest, code};
use tensorlint_ops::schema;
use tensorlint_ops::{At, Fault, Outcome, Site, Target, Trait};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::Fix;
use crate::engine::ItemView;
use crate::mending::attributes;

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches),
    check_item: Some(check_references),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::INVALID_ATTRIBUTE, Severity::Error, Group::Operators, PAGE)
};

const PAGE: &str = r"An attribute has the wrong kind, length or value.

`alpha = 1` is an int, and LeakyRelu wants the float `1.0`; a safe fix respells such a number. The code also covers an
attribute that is given twice, and a reference such as `@alpha` to an attribute that the function does not declare.

```bad
g (float[N] X) => (float[N] Y) {
  Y = LeakyRelu <alpha = 1> (X)
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = LeakyRelu <alpha = 1.0> (X)
}
```
";

/// What other frameworks and opsets call the modes of ONNX's ops: the op, their word, and its own.
const MODES: &[(&str, &str, &str)] = &[
    ("GridSample", "bicubic", "cubic"),
    ("GridSample", "bilinear", "linear"),
    ("GridSample", "cubic", "bicubic"),
    ("GridSample", "linear", "bilinear"),
    ("GridSample", "trilinear", "linear"),
    ("Pad", "circular", "wrap"),
    ("Pad", "replicate", "edge"),
    ("Resize", "bicubic", "cubic"),
    ("Resize", "bilinear", "linear"),
    ("Resize", "trilinear", "linear"),
];

fn watches(site: &Site<'_>, _: &Outcome, _: &[Target]) -> bool {
    site.node.has_references()
}

fn check_references<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    let Some(node) = item.node().filter(|node| node.has_references() && item.scope().call().is_none()) else { return };
    let function = item.scope().outermost().function();
    let declared: Vec<_> = function.iter().flat_map(|it| &it.attributes).map(|(name, _)| name.as_str()).collect();
    for (index, attribute) in node.attributes.iter().enumerate() {
        let AttrValue::Reference(name, kind) = attribute.value else { continue };
        let message = match function {
            Some(_) if declared.contains(&name.as_str()) => continue,
            Some(function) => {
                format!("the function {} declares no attribute {}", function.body.name.quoted(), name.quoted())
            }
            None if checked.model().kind != TextKind::Model => continue,
            None => format!("only a function's nodes can refer to an attribute, such as {}", name.quoted()),
        };
        let mut draft = DEFINITION.on(item, Part::AttributeValue(index), message);
        if let Some(meant) = closest(&name, declared.iter().copied()) {
            let attribute = Attribute { name: attribute.name, value: AttrValue::Reference(meant.into(), kind) };
            draft
                .fixes
                .push(Fix::new_unsafe(format!("Write `@{meant}`"), vec![Edit::SetAttribute(node.id, attribute)]));
        }
        drafts.push(draft);
    }
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    let At::Attribute(name) = fault.at else { return };
    draft.fixes.extend(in_the_right_kind(item, name));
    let is_padded_automatically = item.attribute("auto_pad").is_some_and(|mode| *mode != "NOTSET".into());
    if item.is("Constant") {
        draft.prefer(typed_constant(item));
    } else if name == "perm" {
        draft.prefer(attributes::positive_perm(item));
    } else if name == "pads" && item.has(Trait::Convolves) && is_padded_automatically {
        draft.prefer(attributes::removing(item, "pads"));
    } else if let Some(value) = meant_value(item, &name) {
        draft.prefer(Fix::writing(item.id(), Attribute { name, value }, false));
    }
}

/// The same value in the kind that the schema wants, or the choice that a string is a misspelling of.
fn in_the_right_kind(item: &ItemView<'_>, name: Name) -> Option<Fix> {
    let schema = item.schema()?;
    let whole = |&value: &f32| (value.fract() == 0.0 && value.abs() < 1e9).then_some(value as i64);
    let value = match (schema.attribute(&name)?.kind, item.attribute(&name)?) {
        (AttrKind::Float, AttrValue::Int(value)) => AttrValue::Float(*value as f32),
        (AttrKind::Floats, AttrValue::Ints(values)) => AttrValue::Floats(values.iter().map(|&x| x as f32).collect()),
        (AttrKind::Int, AttrValue::Float(value)) => AttrValue::Int(whole(value)?),
        (AttrKind::Ints, AttrValue::Floats(values)) => {
            AttrValue::Ints(values.iter().map(whole).collect::<Option<_>>()?)
        }
        (AttrKind::Ints, AttrValue::Int(value)) => AttrValue::Ints([*value].into()),
        (AttrKind::Int, AttrValue::Ints(values)) if values.len() == 1 => AttrValue::Int(values[0]),
        (AttrKind::Int, AttrValue::String(text)) if name == "to" || name == "dtype" => {
            DType::from_name(&text.to_lowercase())?.into()
        }
        (AttrKind::String, AttrValue::String(text)) => {
            let meant = closest(text, schema::allowed_values(schema.name, &name).iter().copied())?;
            return Some(Fix::writing(item.id(), Attribute { name, value: meant.into() }, false));
        }
        _ => return None,
    };
    Some(Fix::writing(item.id(), Attribute { name, value }, true))
}

/// What says in ONNX what an attribute would mean in PyTorch, NumPy or another opset.
fn meant_value(item: &ItemView<'_>, name: &str) -> Option<AttrValue> {
    match (name, item.attribute(name)) {
        ("fmod", _) => Some(1i64.into()),
        ("pads", Some(AttrValue::Ints(pads))) if pads.len() + 2 == item.input(0)?.shape()?.len() => {
            Some(pads.repeat(2).into())
        }
        ("auto_pad", Some(AttrValue::String(mode))) if mode.eq_ignore_ascii_case("same") => Some("SAME_UPPER".into()),
        ("mode", Some(AttrValue::String(mode))) => {
            let (_, _, own) = MODES.iter().find(|(op, theirs, _)| item.is(op) && *theirs == &**mode)?;
            Some((*own).into())
        }
        _ => None,
    }
}

/// A `value` that is a number or a list, for which Constant has attributes of other names.
fn typed_constant(item: &ItemView<'_>) -> Option<Fix> {
    let node = item.node()?;
    let name = format!("value_{}", node.attribute("value")?.kind()?.name());
    let edit = Edit::Rename(node.id.at(Part::AttributeName(node.attribute_index("value")?)), Name::new(&name));
    Some(Fix::new_unsafe(format!("Write `{name}`"), vec![edit]))
}
