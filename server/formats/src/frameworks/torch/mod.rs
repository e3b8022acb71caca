//! Printed `torch.export` programs: what `print(program)`, `print(program.graph)`, `print_readable()` and `TORCH_LOGS` write.
//!
//! The file as a whole is no Python, but each statement is. They are parsed one at a time, so a damaged line spoils no
//! other. Each `def forward`, the main one and those of `cond` branches and the like, is a graph of its own.

pub(crate) mod archive;
mod graph_form;
mod guards;
mod logs;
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

const RANGES_TITLE: &str = "Range constraints: {";

pub(crate) fn recognises(head: &str) -> bool {
    logs::holds_a_program(head)
}

pub(crate) fn read(file: &str, context: &Context) -> Vec<Arc<dyn Source>> {
    let programs = logs::programs(file);
    let text = programs.text.as_str();
    let statements = statements(&text[..text.find("Graph signature:").unwrap_or(text.len())]);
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
    let offset = |graph: usize| starts.get(graph).and_then(|&at| statements.get(at)).map_or(text.len(), |it| it.start);
    let read_graph = |graph: usize| {
        let mut builder = Builder::new(Dialect::Torch, text);
        builder.extent(if graph == 0 { 0 } else { offset(graph) }..offset(graph + 1));
        if graph == 0 {
            builder.guards(guards::read(text, &|dim| ranges.dim(dim)));
        }
        let mut lowering = Lowering::new(builder, text, &ranges, autocasts && graph > 0);
        lowering.weights = archive::Weights::beside(context.folder());
        lowering.is_from_dynamo = !text[offset(graph)..offset(graph + 1)].contains("torch.ops.aten.");
        let own = &statements[starts[graph]..starts.get(graph + 1).copied().unwrap_or(statements.len())];
        own.iter().for_each(|range| lowering.statement(&mut parser, range.clone()));
        lowering.finish(own.last().cloned().unwrap_or(0..0), &programs)
    };
    (0..starts.len()).map(read_graph).collect()
}

/// Each statement but the titles of the program and its classes.
fn statements(text: &str) -> Vec<Range<usize>> {
    let is_title = |line: &str| line == "ExportedProgram:" || (line.starts_with("class ") && line.ends_with(':'));
    logical_lines(text).filter(|line| !is_title(line.text)).map(|line| line.range).collect()
}
