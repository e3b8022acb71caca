//! One line on what each operator does, from `summaries.tsv`: domain, name and summary, separated by tabs.

use super::parse::{self, fields};

const SUMMARIES: &str = include_str!("summaries.tsv");

/// What the operator does, in one sentence.
pub fn summary(domain: &str, op: &str) -> Option<&'static str> {
    let domain = parse::domain(domain)?.name;
    SUMMARIES.lines().map(|line| fields(line, '\t')).find(|&[of, name, _]| of == domain && name == op).map(|row| row[2])
}
