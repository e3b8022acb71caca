//! An imported opset does not exist, or a function and its model disagree on one.

use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Edit, Function, Header, ItemId, Node, Opset, Part};
use tensorlint_ops::conforms;
use tensorlint_ops::schema;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::{Fix, upgrading};
use crate::engine::ScopeView;

pub const CODE: Code = Code::new("opset-version");

pub(crate) const DEFINITION: Definition =
    Definition { check_graph: Some(check), ..Definition::new(CODE, Severity::Warning, Group::Structure, PAGE) };

const PAGE: &str = r#"A function and its model import different versions of an operator, or an opset is not known.

onnx's checker rejects the first, and runtimes may follow either version. It is an error if the function's node is not
valid at the model's opset, as is an opset below 1. One newer than
tensorlint knows is an info, and its operators are checked as in the newest known.

```bad
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[N] X) => (float[N] Y) {
  Y = local.Twice (X)
}
<domain: "local", opset_import: ["" : 13]>
Twice (x) => (y) {
  y = Add (x, x)
}
```
```good
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[N] X) => (float[N] Y) {
  Y = local.Twice (X)
}
<domain: "local", opset_import: ["" : 21]>
Twice (x) => (y) {
  y = Add (x, x)
}
```
"#;

fn check<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if !scope.is_main() {
        return;
    }
    let model = checked.model();
    if checked.is_whole_model() && model.graph.id != ItemId::NONE {
        drafts.extend((0..model.header.opsets.len()).filter_map(|index| unknown_opset(&model.header, index)));
    }
    for function in model.functions.iter() {
        drafts.extend((0..function.header.opsets.len()).find_map(|index| conflict(&model.header, function, index)));
    }
}

fn unknown_opset<'a>(header: &Header, index: usize) -> Option<Draft<'a>> {
    let Opset { domain, version } = header.opsets[index];
    if !domain.is_empty() && domain != "ai.onnx.ml" {
        return None;
    }
    let (place, latest) = (header.id.at(Part::Opset(index)), schema::latest_opset(&domain)?);
    if version <= 0 {
        Some(DEFINITION.at(place, format!("there is no opset {version}; they count from 1")).severity(Severity::Error))
    } else if version > latest {
        let message = format!("opset {version} is past {latest}, the newest known, and is checked as that");
        Some(DEFINITION.at(place, message).severity(Severity::Info))
    } else {
        None
    }
}

/// An import of `function` at which one of its ops is not what it is at the model's.
fn conflict<'a>(model: &Header, function: &Function, index: usize) -> Option<Draft<'a>> {
    let Opset { domain, version: own } = function.header.opsets[index];
    let version = model.opset(domain).filter(|&version| version != own)?;
    let since = |node: &Node, opset| schema::lookup(&domain, &node.op, opset).map(|schema| schema.since);
    let of_domain = function.body.nodes.iter().filter(|node| node.canonical_domain() == domain);
    let differing: Vec<_> = of_domain.filter(|node| since(node, own) != since(node, version)).collect();
    // ONNX Runtime reads a function at the model's opset, and runs it if its nodes still make sense there.
    let invalid =
        differing.iter().find(|node| schema::lookup(&domain, &node.op, version).is_none_or(|it| !conforms(node, it)));
    let node = invalid.or(differing.first())?;
    let (name, op) = (function.body.name.quoted(), node.op);
    let message = format!("the function {name} imports opset {own} and the model {version}, in which {op} differs");
    let edit = Edit::SetOpset { header: function.header.id, opset: Opset { domain, version } };
    let draft = DEFINITION
        .at(function.header.id.at(Part::Opset(index)), message)
        .severity(if invalid.is_some() { Severity::Error } else { Severity::Warning })
        .merging(Merging::OncePer(domain))
        .note(node.id.at(Part::Op), format!("{op} is used here"))
        .fix(Fix::new_unsafe(format!("Import opset {version} in the function"), vec![edit]))
        .fix(upgrading(Opset { domain, version: version.max(own) }));
    Some(draft)
}
