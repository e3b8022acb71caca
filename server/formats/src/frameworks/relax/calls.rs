//! Calls between the functions of a module, and `if` blocks.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_graph::{AttrKind, AttrValue, Attribute, Graph, Name, limits};

use super::function::Function;
use crate::frameworks::expression::{Argument, Expression, Parsed, StatementParser};
use crate::frameworks::pieces::{Spanned, Statement, Written};
use crate::frameworks::python_lines::Line;

/// The parameters and the result's annotation of each function, by its name.
pub(super) type Signatures<'t> = FxHashMap<&'t str, (Vec<Argument<'t>>, Option<Expression<'t>>)>;

pub(super) fn is_branch(line: &Line<'_>, keyword: &str) -> bool {
    line.keyword() == keyword && line.text.ends_with(':')
}

/// The lines that are indented under the first, and those after them.
fn split_block<'l, 't>(lines: &'l [Line<'t>]) -> (&'l [Line<'t>], &'l [Line<'t>]) {
    let length = lines[1..].iter().take_while(|line| line.indent > lines[0].indent).count();
    lines[1..].split_at(length)
}

impl<'t> Function<'t, '_> {
    /// What the adapter of `call` needs to know, if `callee` is such as `cls.gate`.
    pub(super) fn signature_of(&self, callee: &str) -> Option<Vec<Written>> {
        let (owner, name) = callee.split_once('.').filter(|(owner, _)| !matches!(*owner, "R" | "T" | "I"))?;
        let (parameters, result) = self.signatures.get(name).filter(|_| !owner.is_empty())?;
        let types = |annotations: Vec<&Expression<'t>>| {
            let types = annotations.into_iter().map(|it| AttrValue::Type(Arc::new(self.printed(it).ty)));
            AttrValue::List(AttrKind::Types, types.collect())
        };
        let names = parameters.iter().map(|it| it.keyword.as_ref().map_or("", |name| name.value).into());
        let mut attributes = vec![
            Attribute::new("callee", name),
            Attribute::new("names", AttrValue::Strings(names.collect())),
            Attribute::new("parameters", types(parameters.iter().map(|it| &it.value).collect())),
        ];
        attributes.extend(result.as_ref().map(|result| match result.call() {
            Some(("R.Tuple", members)) => {
                Attribute::new("results", types(members.iter().map(|it| &it.value).collect()))
            }
            _ => Attribute::new("result", types(vec![result])),
        }));
        Some(attributes.into_iter().map(Written::from).collect())
    }

    /// Reads the `if` or `elif` that `lines` start with, up to the end of its `else`. Gives the lines after that.
    pub(super) fn conditional<'l>(&mut self, lines: &'l [Line<'t>], depth: usize) -> &'l [Line<'t>] {
        let (head, (then, rest)) = (&lines[0], split_block(lines));
        let is_own = |line: &Line<'_>, keyword| line.indent == head.indent && is_branch(line, keyword);
        let is_inside = |line: &&Line<'_>| line.indent > head.indent || is_own(line, "elif") || is_own(line, "else");
        let (otherwise, after) = rest.split_at(rest.iter().take_while(is_inside).count());
        let keyword = head.range.start..head.range.start + head.keyword().len();
        // Both branches end by binding one name, and that is the result.
        let written = then.iter().rev().find_map(Line::assigned);
        let Some(written) = written.filter(|_| !otherwise.is_empty() && depth < limits::NESTING) else {
            if depth < limits::NESTING {
                self.builder.syntax_error(keyword, "an `if` needs an `else`, and both must end by binding one name");
            } else {
                self.builder
                    .limit_exceeded(keyword, format!("this nests more than {} deep, the limit", limits::NESTING));
            }
            self.is_open = true;
            return after;
        };
        let condition = self.condition(head, keyword.end);
        let earlier = self.bindings.get(written.value);
        let result = self.bindings.bind(written.clone());
        self.bindings.restore(written.value, earlier);

        let then = self.branch(head, then, written.value, |function| function.block(then, depth + 1));
        let otherwise = self.branch(&otherwise[0], &otherwise[1..], written.value, |function| {
            if is_branch(&otherwise[0], "elif") {
                function.conditional(otherwise, depth + 1);
            } else {
                function.block(&otherwise[1..], depth + 1);
            }
        });
        self.bindings.restore(written.value, Some(result.value));
        let graphs = [("then_branch", then), ("else_branch", otherwise)];
        self.builder.node(Statement {
            whole: head.range.start..lines[lines.len() - after.len() - 1].range.end,
            op: Spanned::new("if", keyword.clone()),
            operands: vec![condition.into()],
            results: vec![Spanned::new(result.value, keyword)],
            attributes: graphs.map(|(name, graph)| Attribute::new(name, AttrValue::Graph(graph)).into()).into(),
            ..Statement::default()
        });
        after
    }

    fn condition(&mut self, head: &Line<'t>, start: usize) -> Spanned<Name> {
        let written = self.text[start..head.range.end - 1].trim_start();
        let range = head.range.end - 1 - written.len()..head.range.end - 1;
        match StatementParser::new().parse(self.text, range.clone(), written.as_bytes()) {
            Ok(Parsed::Bare(condition)) => return self.operand(&condition),
            Ok(_) => self.builder.syntax_error(head.range.clone(), "a condition is expected here"),
            Err(fault) => fault.report(&mut self.builder),
        }
        Spanned::new(Name::EMPTY, range)
    }

    /// The graph that `read` gathers from `lines`, whose output is what they bind to `result`.
    fn branch(
        &mut self,
        head: &Line<'t>,
        lines: &[Line<'t>],
        result: &'t str,
        read: impl FnOnce(&mut Self),
    ) -> Arc<Graph> {
        let assigned = lines.iter().filter_map(Line::assigned).map(|name| name.value).chain([result]);
        let outside: Vec<_> = assigned.map(|name| (name, self.bindings.get(name))).collect();
        let (before, outer) = (self.bindings.get(result), self.builder.open_subgraph(head.range.clone()));
        read(self);
        match self.bindings.get(result).filter(|&bound| Some(bound) != before) {
            Some(bound) => _ = self.builder.output(Spanned::new(bound, 0..0)),
            None => self.builder.syntax_error(head.range.clone(), format!("this branch must bind `{result}` too")),
        }
        for (name, value) in outside {
            self.bindings.restore(name, value);
        }
        self.builder.close_subgraph(outer)
    }
}
