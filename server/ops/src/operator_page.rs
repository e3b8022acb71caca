//! Writes `docs/operators.md` from the schemas and the registry, and checks that it is current.

use std::path::Path;

use crate::schema::{Schema, domains, names, summary, versions};
use crate::{Op, find_op};

const INTRODUCTION: &str = "\
# Operators

<!-- Generated. To update: UPDATE_DOCS=1 cargo test -p tensorlint-ops operators_page -->

Every operator here has its operands, attributes and type constraints checked at each of its versions.
One with a **rule** also has its results' shapes inferred, and is checked for what execution would refuse.
One with a **kernel** is folded on constants, spot-checked, and computed by `tensorlint run`; a case that a kernel lacks
is refused by name. After an operator with no rule, inference goes on from the declared types.

A version is the opset in which the operator appeared or changed. One in parentheses is known only to ONNX Runtime, and
one struck through is where the operator was withdrawn. `tensorlint explain OP` shows an operator's signature.
";

fn op(domain: &str, name: &str) -> Option<&'static Op> {
    find_op(domain.into(), name.into())
}

fn title(domain: &str) -> &str {
    if domain.is_empty() { "ai.onnx" } else { domain }
}

fn version(schema: &Schema) -> String {
    match schema {
        Schema { deprecated: true, since, .. } => format!("~~{since}~~"),
        Schema { runtime_only: true, domain: "", since, .. } => format!("({since})"),
        _ => schema.since.to_string(),
    }
}

fn row(domain: &str, name: &str) -> String {
    let all = versions(domain, name);
    let linked = all.last().and_then(Schema::url).map_or(name.into(), |url| format!("[{name}]({url})"));
    let listed = all.iter().map(version).collect::<Vec<_>>().join(", ");
    let support = op(domain, name).map_or("schema", |op| if op.is_runnable() { "rule, kernel" } else { "rule" });
    let summary = summary(domain, name).unwrap_or_default().replace('|', "\\|");
    format!("| {linked} | {listed} | {support} | {summary} |\n")
}

fn is_standard(domain: &str, name: &str) -> bool {
    versions(domain, name).iter().any(|schema| !schema.runtime_only)
}

fn page() -> String {
    let mut totals = String::from("\n| Domain | Operators | With a rule | With a kernel |\n|---|---|---|---|\n");
    let mut tables = String::new();
    for (standard, domain) in [true, false].into_iter().flat_map(|standard| domains().map(move |it| (standard, it))) {
        let listed: Vec<_> = names(domain).filter(|name| is_standard(domain, name) == standard).collect();
        if listed.is_empty() {
            continue;
        }
        let heading =
            format!("{}{}", title(domain), if standard || !domain.is_empty() { "" } else { ", ONNX Runtime only" });
        let rules: Vec<_> = listed.iter().filter_map(|name| op(domain, name)).collect();
        let kernels = rules.iter().filter(|op| op.is_runnable()).count();
        totals += &format!("| {heading} | {} | {} | {kernels} |\n", listed.len(), rules.len());
        tables += &format!("\n## {heading}\n\n| Operator | Versions | Support | What it does |\n|---|---|---|---|\n");
        tables.extend(listed.iter().map(|name| row(domain, name)));
    }
    [INTRODUCTION, &totals, &tables].concat()
}

#[test]
fn the_operators_page_is_current() {
    let path = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../docs/operators.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, page()).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    assert!(
        written == page(),
        "docs/operators.md is out of date: UPDATE_DOCS=1 cargo test -p tensorlint-ops operators_page"
    );
}

#[test]
fn every_standard_operator_has_a_rule_and_a_kernel() {
    let standard = domains().flat_map(|domain| names(domain).map(move |name| (domain, name)));
    let is_lacking = |&(domain, name): &(&str, &str)| {
        let needs_kernel = name != "ImageDecoder" && domain != "ai.onnx.preview.training";
        is_standard(domain, name) && op(domain, name).is_none_or(|op| needs_kernel && !op.is_runnable())
    };
    assert_eq!(standard.filter(is_lacking).collect::<Vec<_>>(), []);
}
