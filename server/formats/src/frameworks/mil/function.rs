//! The operations and blocks of one function.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Dialect, Literal, Name, Tensor, Type, limits};

use super::declarations::{Declaration, declarations, name_length};
use super::{Line, head};
use crate::external::External;
use crate::frameworks::bindings::Bindings;
use crate::frameworks::builder::Builder;
use crate::frameworks::expression::{Expression, Form, Parsed, StatementParser, Unread};
use crate::frameworks::pieces::{Operand, Printed, Spanned, Statement};
use crate::frameworks::spans::SpannedModel;

/// How many operations are parsed at once, on all cores, before they are lowered.
const BATCH: usize = 4096;

struct Function<'t> {
    text: &'t str,
    /// Where external data is.
    folder: Option<&'t Path>,
    builder: Builder<'t>,
    bindings: Bindings<'t>,
    /// For each open block, the `loop_vars` of the last operation in it.
    blocks: Vec<Vec<Name>>,
}

/// Reads the function that is written in `lines`, of which there is at least one.
pub(super) fn read<'t>(text: &'t str, lines: &[Line<'t>], folder: Option<&'t Path>) -> SpannedModel {
    let builder = Builder::new(Dialect::CoreMl, text);
    let mut function = Function { text, folder, builder, bindings: Bindings::default(), blocks: Vec::new() };
    let (first, last) = (&lines[0], &lines[lines.len() - 1]);
    function.builder.extent(first.range.start..last.range.end);
    // Each parameter after the first has a line of its own.
    let is_parameter = |line: &&Line<'_>| line.text.starts_with('%') && !line.text.contains(" = ");
    let (signature, body) = lines.split_at(1 + lines[1..].iter().take_while(is_parameter).count());
    function.signature(first, first.range.start..signature[signature.len() - 1].range.end);
    for batch in body.chunks(BATCH) {
        let parse = |parser: &mut StatementParser, line: &Line<'t>| call(parser, text, line);
        let calls: Vec<_> = batch.par_iter().with_min_len(64).map_init(StatementParser::new, parse).collect();
        batch.iter().zip(calls).for_each(|(line, call)| function.line(line, call));
    }
    if last.text != "}" {
        function.builder.syntax_error(last.range.clone(), "the function ends here, without its closing `}`");
    }
    function.builder.finish()
}

/// What follows the `=` of an operation. It is a Python call once each `%name` is blanked out to a plain name.
fn call<'t>(parser: &mut StatementParser, text: &'t str, line: &Line<'t>) -> Option<Result<Parsed<'t>, Unread>> {
    let written = line.text.split_once(" = ").filter(|_| line.text.starts_with('%'))?.1.trim_start();
    let (mut source, mut is_quoted, mut at) = (written.as_bytes().to_vec(), false, 0);
    while let Some(&byte) = source.get(at) {
        is_quoted ^= byte == b'"';
        let length = if byte == b'%' && !is_quoted { name_length(&written[at..]) } else { 0 };
        source[at..at + length].fill(b'_');
        at += length.max(1);
    }
    Some(parser.parse(text, line.range.end - written.len()..line.range.end, &source))
}

impl<'t> Function<'t> {
    fn signature(&mut self, first: &Line<'t>, whole: Range<usize>) {
        let (name, tag) = head(first.text).unwrap_or_default();
        self.builder.name_graph(Spanned::new(name, whole.start..whole.start + name.len()));
        self.builder.version(tag.and_then(|tag| tag.strip_prefix("CoreML")?.parse().ok()).unwrap_or(0));
        for Declaration { name, printed } in self.parameters(whole) {
            let name = self.bindings.bind(name);
            self.builder.input(name, printed.unwrap_or_default());
        }
    }

    /// The parameters in the head of a function or block.
    fn parameters(&mut self, whole: Range<usize>) -> Vec<Declaration<'t>> {
        let written = &self.text[whole.clone()];
        match written.strip_suffix('{').and_then(|head| head.trim_end().strip_suffix(')')) {
            Some(listed) => self.declared(whole.start..whole.start + listed.len()),
            None => {
                self.builder.syntax_error(whole.clone(), "this head does not end in `) {`");
                declarations(self.text, whole)
            }
        }
    }

    fn declared(&mut self, range: Range<usize>) -> Vec<Declaration<'t>> {
        let found = declarations(self.text, range);
        if let Some(Declaration { name, .. }) = found.iter().find(|declaration| declaration.printed.is_none()) {
            let message = format!("{} needs a type such as `(1, 3, fp32)(Tensor)`", Name::new(name.value).quoted());
            self.builder.syntax_error(name.range.clone(), message);
        }
        found
    }

    fn line(&mut self, line: &Line<'t>, call: Option<Result<Parsed<'t>, Unread>>) {
        if let Some(call) = call {
            self.operation(line, call);
        } else if line.text.starts_with("} ->") {
            self.close_block(line);
        } else if head(line.text).is_some() {
            self.open_block(line);
        } else if line.text != "}" && !line.text.starts_with("= ") {
            let message = "an operation, `%name: type = op(..)`, is expected here";
            self.builder.syntax_error(line.range.clone(), message);
        }
    }

    fn open_block(&mut self, line: &Line<'t>) {
        let carried = self.blocks.last().cloned().unwrap_or_default();
        for (index, parameter) in self.parameters(line.range.clone()).into_iter().enumerate() {
            let operands = carried.get(index).map(|&name| Spanned::new(name, 0..0).into()).into_iter().collect();
            let (whole, op) = (parameter.name.range.clone(), Spanned::new("block parameter", 0..0));
            self.define(Statement { whole, op, operands, ..Statement::default() }, vec![parameter]);
        }
        self.blocks.push(Vec::new());
    }

    fn close_block(&mut self, line: &Line<'t>) {
        self.blocks.pop();
        let results = declarations(self.text, line.range.clone()).into_iter();
        let results: Vec<_> = results.map(|result| self.reference(result.name)).collect();
        if self.blocks.is_empty() {
            for result in results {
                self.builder.output(result);
            }
        } else {
            self.builder.inline("tuple", line.range.clone(), results.into_iter().map(Operand::from).collect());
        }
    }

    fn operation(&mut self, line: &Line<'t>, call: Result<Parsed<'t>, Unread>) {
        let length = line.text.find(" = ").unwrap_or(0);
        let results = self.declared(line.range.start..line.range.start + length);
        if let (Ok(Parsed::Bare(call)), [result]) = (&call, &results[..])
            && let Some(weights) = self.weights(call, result)
        {
            let name = self.bindings.bind(result.name.clone());
            self.builder.constant(name, weights);
            return;
        }
        let mut statement = Statement { whole: line.range.clone(), broken: true, ..Statement::default() };
        match call {
            Ok(Parsed::Bare(Expression { form: Form::Call(callee, arguments), .. })) => {
                // With `print_attr`, scopes follow the op in square brackets.
                let callee = if let Form::Index(sides) = &callee.form { &sides[0] } else { &*callee };
                statement.op = Spanned::new(&self.text[callee.range.clone()], callee.range.clone());
                statement.broken = false;
                for argument in arguments {
                    let keyword = argument.keyword.map_or(Name::EMPTY, |keyword| Name::new(keyword.value));
                    self.argument(keyword, &argument.value, &mut statement.operands);
                }
            }
            Ok(_) => self.builder.syntax_error(line.range.clone(), "a call of an op is expected after the `=`"),
            Err(fault) => fault.report(&mut self.builder),
        }
        if let Some(Declaration { name, printed: Some(Printed { ty, .. }) }) = results.first() {
            statement.print(ty);
            // A constant's dtype is part of it, as an initializer's is.
            if statement.op.value == "const" {
                let like = match ty.dtype() {
                    Some(dtype) => self.builder.literal(name.range.clone(), Tensor::scalar(dtype, 0.0)),
                    None => {
                        let unknown = self.builder.inline_name(name.range.clone());
                        self.builder.given(unknown.clone(), Type::Unknown);
                        unknown
                    }
                };
                statement.operands.push(Operand { keyword: Name::new("like"), value: Spanned::new(like.value, 0..0) });
            }
        }
        if let Some(carried) = self.blocks.last_mut() {
            let variables = statement.operands.iter().filter(|operand| operand.keyword == "loop_vars");
            *carried = variables.map(|operand| operand.value.value).collect();
        }
        self.define(statement, results);
    }

    /// The tensor of `const(val=external(location="..", offset=64))`, as the view of a Core ML file has it.
    fn weights(&self, call: &Expression<'t>, result: &Declaration<'t>) -> Option<Arc<Literal>> {
        let value = call.argument(0, "val").filter(|_| call.call().is_some_and(|(op, _)| op == "const"))?;
        value.call().filter(|(kind, _)| *kind == "external")?;
        let (Form::Text(location), Form::Int(offset)) =
            (&value.argument(0, "location")?.form, &value.argument(1, "offset")?.form)
        else {
            return None;
        };
        let entries = vec![("location".into(), location.to_string()), ("offset".into(), offset.to_string())];
        let ty = &result.printed.as_ref()?.ty;
        let shape = ty.sizes().filter(|shape| shape.len() <= limits::RANK && Tensor::count(shape).is_some())?;
        Some(Literal::new(Name::new(result.name.value), ty.dtype()?, shape, External::payload(entries, self.folder)))
    }

    fn define(&mut self, mut statement: Statement, results: Vec<Declaration<'t>>) {
        for Declaration { name, printed } in results {
            let name = self.bindings.bind(name);
            statement.results.push(name.clone());
            if let Some(printed) = printed {
                self.builder.claim(name, printed);
            }
        }
        self.builder.node(statement);
    }

    /// Adds the operands of one argument: a tuple of values gives one for each member.
    fn argument(&mut self, keyword: Name, written: &Expression<'t>, operands: &mut Vec<Operand>) {
        let is_reference = |item: &Expression<'_>| item.name().is_some_and(|name| name.starts_with('%'));
        let values = match &written.form {
            _ if keyword == "name" => &[],
            Form::Items(items) if items.iter().any(is_reference) => &items[..],
            _ => std::slice::from_ref(written),
        };
        operands.extend(values.iter().map(|value| Operand { keyword, value: self.operand(value) }));
    }

    fn operand(&mut self, written: &Expression<'t>) -> Spanned<Name> {
        let range = written.range.clone();
        // A tuple of one value is printed without its comma.
        if let Some(name) = written.name().and_then(|name| name.strip_prefix('%')) {
            return self.reference(Spanned::new(name, range));
        } else if let Some(tensor) = written.tensor(DType::Int32, DType::Float) {
            return self.builder.literal(range, tensor);
        }
        let size = |item: &Expression<'_>| item.size(&|name| Some(Dim::named(name)));
        match &written.form {
            Form::None => return Spanned::new(Name::EMPTY, range),
            Form::Items(items) => {
                if let Some(sizes) = items.iter().map(size).collect() {
                    return self.builder.sizes(range, sizes);
                }
            }
            _ => {}
        }
        let name = self.builder.inline_name(range);
        self.builder.given(name.clone(), Type::Unknown);
        name
    }

    /// Constants have no line of their own, so a name that nothing defines is one.
    fn reference(&mut self, written: Spanned<&'t str>) -> Spanned<Name> {
        let name = self.bindings.get(written.value).unwrap_or_else(|| {
            let name = self.builder.inline_name(written.range.clone());
            self.bindings.assume(written.value, name.value);
            self.builder.given(name.clone(), Type::Unknown);
            name.value
        });
        Spanned::new(name, written.range)
    }
}
