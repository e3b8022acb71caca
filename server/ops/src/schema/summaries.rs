//! One line on what each operator does, from `summaries.tsv`: domain, name and summary, separated by tabs.

use super::parse::{self, fields};

const SUMMARIES: &str = include_str!("summaries.tsv");
/// An attribute's name, the operators that the line is for, and its meaning. With no operators, it is for all others.
const ATTRIBUTES: &str = include_str!("attributes.tsv");

/// What the operator does, in one sentence.
pub fn summary(domain: &str, op: &str) -> Option<&'static str> {
    let domain = parse::domain(domain)?.name;
    SUMMARIES.lines().map(|line| fields(line, '\t')).find(|&[of, name, _]| of == domain && name == op).map(|row| row[2])
}

/// What an attribute of an operator of the default domain means, and in what order a list has its items.
pub fn attribute_meaning(op: &str, attribute: &str) -> Option<&'static str> {
    let is_for_op = |ops: &str| ops.is_empty() || ops.split(' ').any(|listed| listed == op);
    let mut rows = ATTRIBUTES.lines().map(|line| fields(line, '\t'));
    rows.find(|&[name, ops, _]| name == attribute && is_for_op(ops)).map(|row| row[2])
}
