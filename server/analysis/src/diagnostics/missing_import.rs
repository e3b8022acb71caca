//! The header imports no opset of a node's domain. The schema check raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::{Edit, ItemId, Name, Opset, code};
use tensorlint_ops::Fault;
use tensorlint_ops::schema;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::Fix;
use crate::engine::ItemView;
use crate::mending::opsets;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(show_once),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::MISSING_IMPORT, Severity::Error, Group::Structure, PAGE)
};

const PAGE: &str = r#"A node's domain is not in `opset_import`.

A function has imports of its own. It is reported once for each domain, and a fix adds the import. That is unsafe up
to IR version 6, since some ops meant something else then.

```bad
g (float[N] X) => (float[N] Y) {
  Y = com.microsoft.Gelu (X)
}
```
```good
<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
g (float[N] X) => (float[N] Y) {
  Y = com.microsoft.Gelu (X)
}
```
"#;

/// The opsets of the default domain to try for a model that imports none: each starts a run with the same operands.
const USUAL_OPSETS: [i64; 8] = [21, 23, 17, 13, 11, 9, 24, 26];

fn show_once<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    draft.merging = Merging::OncePer(item.node().map_or(Name::EMPTY, |node| node.canonical_domain()));
}

fn add_fixes<'a>(checked: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    let Some(node) = item.node() else { return };
    let (domain, header, model) = (node.canonical_domain(), item.scope().header(), checked.model());
    let is_main = header.id == model.header.id && item.scope().is_under_main();
    if header.id == ItemId::NONE {
        if !is_main {
            return;
        }
        draft.message = "the model has no header, so it imports no opset".into();
    }
    let headers = model.functions.iter().map(|function| &function.header).chain([&*model.header]);
    let mut versions = Vec::from_iter(headers.rev().find_map(|header| header.opset(domain)));
    // Softmax and others changed their meaning at opset 13, so in a model from before then any choice is a guess.
    let is_guess = domain.is_empty() && versions.is_empty() && header.ir_version.is_some_and(|version| version < 7);
    if is_guess {
        versions.extend([11, 9]);
    }
    if domain.is_empty() {
        versions.extend(USUAL_OPSETS);
    } else {
        versions.extend(item.schema().map(|schema| schema.since));
        versions.extend((1..=schema::latest_opset(&domain).unwrap_or(1)).rev());
    }
    let what = if domain.is_empty() { "opset".into() } else { format!("{} at version", domain.quoted()) };
    let mut imports = Vec::new();
    for version in versions {
        let mut edits = Vec::new();
        if is_main && header.ir_version.is_none() {
            edits.push(Edit::SetIrVersion { header: header.id, version: opsets::ir_version_for(version).max(8) });
        }
        edits.push(Edit::SetOpset { header: header.id, opset: Opset { domain, version } });
        imports.push(Fix::Graph { title: format!("Import {what} {version}"), safe: !is_guess, edits });
    }
    draft.fixes.push(Fix::FirstOf(imports));
}
