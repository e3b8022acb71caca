//! The model's `ir_version` is missing, or does not allow something in it.

use tensorlint_formats::Severity;
use tensorlint_graph::{Code, DType, Decl, Edit, Header, ItemId, Name, Part, Role};

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::Fix;
use crate::engine::{ItemView, ScopeView};
use crate::mending::opsets;

pub const CODE: Code = Code::new("ir-version");

pub(crate) const DEFINITION: Definition = Definition {
    watches_declaration: Some(watches),
    check_item: Some(check_dtype),
    check_graph: Some(check_header),
    ..Definition::new(CODE, Severity::Error, Group::Structure, PAGE)
};

const PAGE: &str = r#"The header's `ir_version` is missing, or does not allow something in the model.

A missing version, or one below 3 with imports, is an error. A version newer than tensorlint knows is a warning, and so
is an initializer that is no input below version 4. A dtype newer than the version is an info, since real tools write
that and ONNX Runtime runs it. A safe fix sets the version.

```bad
<opset_import: ["" : 21]>
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)
}
```
```good
g (float[N] X) => (float[N] Y) {
  Y = Relu (X)
}
```
"#;

const LATEST: i64 = 14;

/// The IR version in which `dtype` appeared.
fn version_of(dtype: DType) -> i64 {
    match dtype.code() {
        ..=15 => 3,
        16 => 4,
        17..=20 => 9,
        21 | 22 => 10,
        23 => 11,
        24 => 12,
        25 | 26 => 13,
        _ => 14,
    }
}

fn set_version(header: &Header, least: i64) -> Fix {
    let version = header.opset(Name::EMPTY).map_or(8, opsets::ir_version_for).max(least);
    Fix::new_safe(format!("Set ir_version to {version}"), vec![Edit::SetIrVersion { header: header.id, version }])
}

fn check_header<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if scope.is_main()
        && checked.is_whole_model()
        && scope.graph().id != ItemId::NONE
        && let Some((severity, message)) = header_fault(scope)
    {
        let header = scope.header();
        drafts.push(DEFINITION.at(header.id.at(Part::Whole), message).severity(severity).fix(set_version(header, 4)));
    }
}

fn header_fault(main: &ScopeView<'_>) -> Option<(Severity, String)> {
    let (header, graph) = (main.header(), main.graph());
    match header.ir_version {
        // Then the missing import is reported, and its fix adds both.
        None if header.opsets.is_empty() && !graph.nodes.is_empty() => None,
        None => Some((Severity::Error, "the header gives no `ir_version`".into())),
        Some(version @ ..=0) => Some((Severity::Error, format!("`ir_version` must be positive, but is {version}"))),
        Some(version @ 1..3) if !header.opsets.is_empty() => Some((
            Severity::Error,
            format!("`opset_import` needs IR version 3 or later, but this is version {version}"),
        )),
        Some(version @ 1..=3) => {
            let is_no_input = |name| main.own_value(name).is_some_and(|value| value.definers().len() == 1);
            let name = graph.locals.iter().find(|decl| decl.data.is_some() && is_no_input(decl.name))?.name.quoted();
            let message = format!("in IR version {version} every initializer must be an input, but {name} is not");
            Some((Severity::Warning, message))
        }
        Some(version) if version > LATEST => {
            Some((Severity::Warning, format!("IR version {version} is past {LATEST}, the newest known")))
        }
        Some(_) => None,
    }
}

fn watches(role: Role, decl: &Decl, is_main: bool) -> bool {
    is_main && role != Role::Local && decl.ty.dtype().is_some_and(|dtype| version_of(dtype) > 3)
}

fn check_dtype<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    let header = item.scope().header();
    if let Some((role, decl)) = item.decl()
        && watches(role, decl, item.scope().is_main())
        && checked.is_whole_model()
        && let (Some(dtype), Some(version @ 3..)) = (decl.ty.dtype(), header.ir_version)
        && version < version_of(dtype)
    {
        let message = format!("{dtype} needs IR version {}, but the model has version {version}", version_of(dtype));
        let draft = DEFINITION.on(item, Part::Type, message).severity(Severity::Info);
        drafts.push(draft.merging(Merging::OncePer(Name::EMPTY)).fix(set_version(header, version_of(dtype))));
    }
}
