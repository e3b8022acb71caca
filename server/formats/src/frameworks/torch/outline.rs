//! The statements and the graphs of a file, before any statement is parsed.

use std::ops::Range;

use memchr::memmem;
use tensorlint_dims::Condition;
use tensorlint_graph::Dialect;

use super::lower::Lowering;
use super::types::Ranges;
use super::{archive, guards, logs};
use crate::Context;
use crate::frameworks::builder::Builder;
use crate::frameworks::excerpt::Excerpt;
use crate::frameworks::python_lines::logical_lines;

pub(super) struct Outline {
    pub programs: Excerpt,
    /// In the text of `programs`: each statement but the titles of the program and its classes.
    pub statements: Vec<Range<usize>>,
    /// The position of each graph's first statement.
    starts: Vec<usize>,
    /// Inside an autocast region, dtypes depend on a state that the graph does not hold.
    autocasts: bool,
}

impl Outline {
    pub fn of(file: &str) -> Outline {
        let programs = logs::programs(file);
        let text = programs.text.as_str();
        let code = &text[..memmem::find(text.as_bytes(), b"Graph signature:").unwrap_or(text.len())];
        let is_title = |line: &str| line == "ExportedProgram:" || (line.starts_with("class ") && line.ends_with(':'));
        let statements: Vec<_> = logical_lines(code).filter(|it| !is_title(it.text)).map(|line| line.range).collect();
        let is_definition = |at: &usize| text[statements[*at].clone()].starts_with("def ");
        // What comes before the first definition belongs to it.
        let starts = [0].into_iter().chain((0..statements.len()).filter(is_definition).skip(1)).collect();
        let autocasts = text.contains("wrap_with_autocast(")
            && text.lines().any(|line| line.contains("wrap_with_autocast(") && line.contains(", True, "));
        Outline { programs, statements, starts, autocasts }
    }

    pub fn text_of(&self, statement: usize) -> &str {
        &self.programs.text[self.statements[statement].clone()]
    }

    pub fn is_definition(&self, statement: usize) -> bool {
        self.text_of(statement).starts_with("def ")
    }

    pub fn in_file(&self, statement: usize) -> Range<usize> {
        self.programs.in_file(&self.statements[statement])
    }

    pub fn graph_count(&self) -> usize {
        self.starts.len()
    }

    pub fn graph_of(&self, statement: usize) -> usize {
        self.starts.partition_point(|&start| start <= statement) - 1
    }

    pub fn statements_of(&self, graph: usize) -> Range<usize> {
        self.starts[graph]..self.starts.get(graph + 1).copied().unwrap_or(self.statements.len())
    }

    fn offset(&self, graph: usize) -> usize {
        let first = self.starts.get(graph).and_then(|&at| self.statements.get(at));
        first.map_or(self.programs.text.len(), |first| first.start)
    }

    pub fn extent(&self, graph: usize) -> Range<usize> {
        (if graph == 0 { 0 } else { self.offset(graph) })..self.offset(graph + 1)
    }

    pub fn ranges(&self) -> Ranges<'_> {
        Ranges::read(&self.programs.text)
    }

    pub fn guards(&self, ranges: &Ranges<'_>) -> Vec<Condition> {
        guards::read(&self.programs.text, &|dim| ranges.dim(dim))
    }

    fn is_from_dynamo(&self, graph: usize) -> bool {
        !self.programs.text[self.offset(graph)..self.offset(graph + 1)].contains("torch.ops.aten.")
    }

    /// Whether a statement of `graph` reads under `other` as it does here. No other graph may differ between them.
    pub fn reads_like(&self, other: &Outline, graph: usize) -> bool {
        (self.graph_count(), self.autocasts) == (other.graph_count(), other.autocasts)
            && self.is_from_dynamo(graph) == other.is_from_dynamo(graph)
    }

    pub fn lowering<'t>(&'t self, graph: usize, ranges: &'t Ranges<'t>, context: &Context) -> Lowering<'t> {
        let text = &self.programs.text;
        let mut lowering = Lowering::new(Builder::new(Dialect::Torch, text), text, ranges, self.autocasts && graph > 0);
        lowering.weights = archive::Weights::beside(context.folder());
        lowering.is_from_dynamo = self.is_from_dynamo(graph);
        lowering
    }
}
