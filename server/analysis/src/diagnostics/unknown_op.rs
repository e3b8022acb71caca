//! There is no such op. The schema check raises it: an error in a standard domain, and an info in any other.

use tensorlint_formats::Severity;
use tensorlint_graph::{Edit, Model, Name, Node, Opset, closest, code};
use tensorlint_ops::Fault;
use tensorlint_ops::schema;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::Fix;
use crate::engine::ItemView;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(show_once),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::UNKNOWN_OP, Severity::Error, Group::Operators, PAGE)
};

const PAGE: &str = r"There is no such operator.

In ONNX's own domains this is an error, with an unsafe fix if the name looks misspelt. In any other domain it is an info,
once a file for each operator, and inference goes on from the declared types. A call to an overload that a function lacks is a
warning.

```bad
g (float[N] X) => (float[N] Y) {
  Y = Sigmod (X)
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Sigmoid (X)
}
```
";

/// What other frameworks call ONNX's operators.
const ALIASES: &[(&str, &str)] = &[
    ("cat", "Concat"),
    ("clamp", "Clip"),
    ("concatenate", "Concat"),
    ("conv1d", "Conv"),
    ("conv2d", "Conv"),
    ("divide", "Div"),
    ("layernorm", "LayerNormalization"),
    ("batchnorm", "BatchNormalization"),
    ("multiply", "Mul"),
    ("permute", "Transpose"),
    ("subtract", "Sub"),
];

fn show_once<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    if !fault.level.is_error() {
        draft.merging = Merging::OncePer(item.op_name());
    }
}

fn add_fixes<'a>(checked: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    if !fault.level.is_error() {
        return;
    }
    let Some(node) = item.node() else { return };
    let Some((domain, op)) = meant(checked.model(), node) else { return };
    let written = Name::new(&if domain.is_empty() { op.to_string() } else { format!("{domain}.{op}") }).quoted();
    draft.message += &format!("; did you mean {written}?");
    let header = item.scope().header();
    let mut edits = vec![Edit::SetOp { node: node.id, domain, op }];
    if header.opset(domain).is_none() && domain != node.domain {
        edits.push(Edit::SetOpset { header: header.id, opset: Opset { domain, version: 1 } });
    }
    draft.fixes.push(Fix::new_unsafe(format!("Write {written}"), edits));
}

/// The domain and the name of the op or function that `node` most likely means.
fn meant(model: &Model, node: &Node) -> Option<(Name, Name)> {
    let domain = node.canonical_domain();
    let home = match model.functions.iter().find(|function| function.body.name == node.op) {
        Some(function) => Some(function.domain),
        None => schema::domains().map(Name::new).find(|other| !schema::versions(other, &node.op).is_empty()),
    };
    if let Some(home) = home.filter(|&home| home != domain) {
        return Some((home, node.op));
    }
    if let Some((_, op)) = ALIASES.iter().find(|(alias, _)| domain.is_empty() && node.op.eq_ignore_ascii_case(alias)) {
        return Some((node.domain, Name::new(op)));
    }
    let functions = model.functions.iter().filter(|it| it.domain == domain).map(|it| it.body.name.as_str());
    Some((node.domain, closest(&node.op, schema::names(&domain).chain(functions))?.into()))
}
