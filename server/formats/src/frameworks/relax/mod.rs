//! TVM Relax script, as `IRModule.script()` prints it or as people write it. Each `@R.function` is one graph.

mod calls;
mod function;
mod operands;
mod types;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_dims::Dim;

use self::calls::Signatures;
use super::expression::{Parsed, StatementParser};
use super::python_lines::{Line, logical_lines};
use crate::Context;
use crate::source::Graphs;

/// What each name that is assigned outside the functions means as a size.
type Globals<'t> = FxHashMap<&'t str, Dim>;

fn is_relax_decorator(line: &str) -> bool {
    line.starts_with("@R.function")
}

/// A script has only imports and assignments before its module or function. Anything else is a Python program.
pub(crate) fn recognises(head: &str) -> bool {
    if !head.contains("@R.function") && !head.contains("import relax as R") {
        return false;
    }
    let is_preamble = |line: &Line<'_>| {
        line.assigned().is_some() || ["import ", "from ", "\"\"\""].iter().any(|start| line.text.starts_with(start))
    };
    logical_lines(head).find(|line| !is_preamble(line)).is_some_and(|line| {
        is_relax_decorator(line.text) || (line.text.starts_with('@') && line.text.contains(".ir_module"))
    })
}

pub(crate) fn read(text: &str, _: &Context) -> Arc<dyn Graphs> {
    let lines: Vec<_> = logical_lines(text).collect();
    let signatures = signatures(text, &lines);
    let (mut globals, mut sources, mut rest) = (Globals::default(), Vec::new(), &lines[..]);
    while let [line, after @ ..] = rest {
        rest = after;
        if is_relax_decorator(line.text) {
            let length = after.iter().skip(1).take_while(|inner| inner.indent > line.indent).count() + 1;
            let (body, later) = after.split_at(length.min(after.len()));
            sources.push(function::read(text, line, body, &globals, &signatures));
            rest = later;
        } else if let Some(name) = line.assigned().filter(|_| line.indent == 0) {
            let value = line.text.split_once('=').map_or("", |(_, value)| value.trim());
            let number = || value.parse::<i64>().map_or(Dim::UNKNOWN, Dim::from);
            globals.insert(name.value, if value.starts_with("TypeVar(") { Dim::named(name.value) } else { number() });
        }
    }
    Arc::new(sources)
}

fn signatures<'t>(text: &'t str, lines: &[Line<'t>]) -> Signatures<'t> {
    let (mut signatures, mut parser) = (Signatures::default(), StatementParser::new());
    for pair in lines.windows(2).filter(|pair| is_relax_decorator(pair[0].text)) {
        if let Ok(Parsed::Definition { name, parameters, result }) =
            parser.parse(text, pair[1].range.clone(), pair[1].text.as_bytes())
        {
            signatures.entry(name.value).or_insert((parameters, result));
        }
    }
    signatures
}
