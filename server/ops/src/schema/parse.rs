//! Indexes and parses the embedded schema data. The data is ours, so a malformed line is a panic; a test reads it all.
//!
//! Both files open with a comment line. Fields are separated by tabs, list items by `;` and their parts by `:`.
//!
//! `schemas.tsv` has one line per operator version, sorted by its first three fields:
//!
//! | Field | Content |
//! |---|---|
//! | domain, name, since | |
//! | flags | `d` deprecated, `r` runtime only, `f` has a function, `a` takes any attribute |
//! | counts | fewest and most inputs, fewest and most outputs; `*` is no limit |
//! | inputs, outputs | `name:arity:constraint`; arity is `1`, `?` or `*`, then `~` if heterogeneous |
//! | attributes | `name:kind:presence[:default]`; presence is `1` or `?`; a list's items are joined by `,` |
//! | constraints | `name:type set` |
//!
//! `type_sets.tsv` has one line per type set, in order: its number, its tensor dtypes, and its other types.

use std::sync::{LazyLock, OnceLock};

use tensorlint_graph::{AttrKind, AttrValue, DType, DTypeSet};

use super::{Arity, AttributeSchema, Constraint, Formal, Schema};

const SCHEMAS: &str = include_str!("schemas.tsv");
const TYPE_SETS: &str = include_str!("type_sets.tsv");
const WELL_FORMED: &str = "the generated schema data is well formed";

pub(super) struct Domain {
    pub name: &'static str,
    pub latest_opset: i64,
    operators: Vec<Operator>,
}

pub(super) struct Operator {
    pub name: &'static str,
    lines: Vec<&'static str>,
    parsed: OnceLock<Vec<Schema>>,
}

impl Operator {
    pub fn versions(&self) -> &[Schema] {
        self.parsed.get_or_init(|| self.lines.iter().map(|line| schema(line)).collect())
    }
}

pub(super) fn index() -> &'static [Domain] {
    static INDEX: LazyLock<Vec<Domain>> = LazyLock::new(build_index);
    &INDEX
}

/// The domain of this name; `ai.onnx` is the default domain's other name.
pub(super) fn domain(name: &str) -> Option<&'static Domain> {
    let name = if name == "ai.onnx" { "" } else { name };
    index().iter().find(|domain| domain.name == name)
}

pub(super) fn operators(name: &str) -> &'static [Operator] {
    domain(name).map_or(&[], |domain| &domain.operators)
}

fn build_index() -> Vec<Domain> {
    let mut domains: Vec<Domain> = Vec::new();
    for line in SCHEMAS.lines().skip(1) {
        let [domain, name, since] = fields(line, '\t');
        if domains.last().is_none_or(|last| last.name != domain) {
            domains.push(Domain { name: domain, latest_opset: 1, operators: Vec::new() });
        }
        let domain = domains.last_mut().expect(WELL_FORMED);
        domain.latest_opset = domain.latest_opset.max(number(since));
        match domain.operators.last_mut() {
            Some(last) if last.name == name => last.lines.push(line),
            _ => domain.operators.push(Operator { name, lines: vec![line], parsed: OnceLock::new() }),
        }
    }
    domains
}

fn schema(line: &'static str) -> Schema {
    let [domain, name, since, flags, counts, inputs, outputs, attributes, constraints] = fields(line, '\t');
    let [min_inputs, max_inputs, min_outputs, max_outputs] =
        fields(counts, ';').map(|count| if count == "*" { usize::MAX } else { number(count) });
    Schema {
        domain,
        name,
        since: number(since),
        deprecated: flags.contains('d'),
        runtime_only: flags.contains('r'),
        has_function: flags.contains('f'),
        takes_any_attribute: flags.contains('a'),
        inputs: items(inputs).map(formal).collect(),
        outputs: items(outputs).map(formal).collect(),
        min_inputs,
        max_inputs,
        min_outputs,
        max_outputs,
        attributes: items(attributes).map(attribute).collect(),
        constraints: items(constraints).map(constraint).collect(),
    }
}

fn formal(text: &'static str) -> Formal {
    let [name, marks, constraint] = fields(text, ':');
    let arity = match marks.trim_end_matches('~') {
        "1" => Arity::Single,
        "?" => Arity::Optional,
        _ => Arity::Variadic,
    };
    Formal { name, arity, homogeneous: !marks.ends_with('~'), constraint: number(constraint) }
}

fn attribute(text: &'static str) -> AttributeSchema {
    let [name, kind, presence] = fields(text, ':');
    let kind = AttrKind::from_name(kind).expect(WELL_FORMED);
    let default = text.split(':').nth(3).map(|text| match kind {
        AttrKind::Int => AttrValue::Int(number(text)),
        AttrKind::Float => AttrValue::Float(number(text)),
        AttrKind::Ints => AttrValue::Ints(text.split(',').map(number::<i64>).collect()),
        AttrKind::Floats => AttrValue::Floats(text.split(',').map(number::<f32>).collect()),
        AttrKind::Strings => AttrValue::Strings(text.split(',').map(Into::into).collect()),
        _ => AttrValue::String(text.into()),
    });
    AttributeSchema { name, kind, required: presence == "1", default }
}

fn constraint(text: &'static str) -> Constraint {
    static LINES: LazyLock<Vec<&str>> = LazyLock::new(|| TYPE_SETS.lines().skip(1).collect());
    let [name, set] = fields(text, ':');
    let [_, tensors, others] = fields(LINES[number::<usize>(set)], '\t');
    let tensors: DTypeSet = items(tensors).map(|name| DType::from_name(name).expect(WELL_FORMED)).collect();
    Constraint { name, tensors, others: items(others).collect() }
}

/// The first `N` fields; missing ones are empty.
pub(super) fn fields<const N: usize>(text: &'static str, separator: char) -> [&'static str; N] {
    let mut parts = text.split(separator);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

fn items(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.split_terminator(';')
}

fn number<T: std::str::FromStr>(text: &str) -> T {
    text.parse().ok().expect(WELL_FORMED)
}
