//! Printed `torch.export` programs: what `print(program)`, `print(program.graph)`, `print_readable()` and `TORCH_LOGS` write.
//!
//! The file as a whole is no Python, but each statement is. They are parsed one at a time, so a damaged line spoils no
//! other. Each `def forward`, the main one and those of `cond` branches and the like, is a graph of its own.

pub(crate) mod archive;
mod edited;
mod graph_form;
mod guards;
mod logs;
mod lower;
mod outline;
mod storage;
mod types;

use std::sync::Arc;

use self::edited::{ProgramFile, ReadGraph};
use self::outline::Outline;
use super::expression::StatementParser;
use crate::Context;
use crate::source::Graphs;

const RANGES_TITLE: &str = "Range constraints: {";

pub(crate) fn recognises(head: &str) -> bool {
    logs::holds_a_program(head)
}

pub(crate) fn read(file: &str, context: &Context) -> Arc<dyn Graphs> {
    let (outline, mut parser) = (Outline::of(file), StatementParser::new());
    let ranges = outline.ranges();
    let read_graph = |graph: usize| {
        let mut lowering = outline.lowering(graph, &ranges, context);
        lowering.builder.extent(outline.extent(graph));
        if graph == 0 {
            lowering.builder.guards(outline.guards(&ranges));
        }
        let own = &outline.statements[outline.statements_of(graph)];
        let stages = edited::lower_each(&mut lowering, &mut parser, own);
        let (lessons, has_returned) = (std::mem::take(&mut lowering.storage.lessons), lowering.has_returned());
        let source = lowering.finish(own.last().cloned().unwrap_or(0..0), &outline.programs);
        ReadGraph { source, stages: if has_returned { stages.into() } else { Arc::default() }, lessons: lessons.into() }
    };
    let graphs = (0..outline.graph_count()).map(read_graph).collect();
    Arc::new(ProgramFile { outline, graphs })
}
