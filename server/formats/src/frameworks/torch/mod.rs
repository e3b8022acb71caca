//! Printed `torch.export` programs: what `print(program)` and `print_readable()` write.
//!
//! The file as a whole is no Python, but each statement is. They are parsed one at a time, so a damaged line spoils no
//! other. Each `def forward`, the main one and those of `cond` branches and the like, is a graph of its own.

mod lower;
mod storage;
mod types;

use std::ops::Range;
use std::sync::Arc;

use tensorlint_graph::Dialect;

use self::lower::Lowering;
use super::builder::Builder;
use super::expression::StatementParser;
use super::python_lines::logical_lines;
use crate::{Context, Source};

pub(crate) fn recognises(head: &str) -> bool {
    let mut lines = head.split(['\n', '\r']).map(|line| line.trim_start_matches('\u{feff}').trim());
    let mut next = || lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let first = next();
    // A module that someone wrote imports torch before it names it.
    let is_module = first.starts_with("class ") && first.ends_with("(torch.nn.Module):");
    first == "ExportedProgram:" || (is_module && next().starts_with("def forward(") && head.contains("torch.ops."))
}

pub(crate) fn read(text: &str, _: &Context) -> Vec<Arc<dyn Source>> {
    let end = ["Graph signature:", "Range constraints: {"].iter().filter_map(|title| text.find(title)).min();
    let statements = statements(&text[..end.unwrap_or(text.len())]);
    let is_definition = |range: &Range<usize>| text[range.clone()].starts_with("def ");
    let ranges = types::Ranges::read(text);
    let mut parser = StatementParser::new();
    // Inside an autocast region, dtypes depend on a state that the graph does not hold.
    let autocasts = text.lines().any(|line| line.contains("wrap_with_autocast(") && line.contains(", True, "));

    let mut starts: Vec<_> = (0..statements.len()).filter(|&at| is_definition(&statements[at])).collect();
    // What comes before the first definition belongs to it.
    match starts.first_mut() {
        Some(first) => *first = 0,
        None => starts.push(0),
    }
    let offset = |graph: usize| starts.get(graph).map_or(text.len(), |&start| statements[start].start);
    let read_graph = |graph: usize| {
        let mut builder = Builder::new(Dialect::Torch, text);
        builder.extent(if graph == 0 { 0 } else { offset(graph) }..offset(graph + 1));
        let mut lowering = Lowering::new(builder, text, &ranges, autocasts && graph > 0);
        let own = &statements[starts[graph]..starts.get(graph + 1).copied().unwrap_or(statements.len())];
        own.iter().for_each(|range| lowering.statement(&mut parser, range.clone()));
        lowering.finish(own.last().cloned().unwrap_or(0..0))
    };
    (0..starts.len()).map(read_graph).collect()
}

/// Each statement but the titles of the program and its classes.
fn statements(text: &str) -> Vec<Range<usize>> {
    let is_title = |line: &str| line == "ExportedProgram:" || (line.starts_with("class ") && line.ends_with(':'));
    logical_lines(text).filter(|line| !is_title(line.text)).map(|line| line.range).collect()
}
