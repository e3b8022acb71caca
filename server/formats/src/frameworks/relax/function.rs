//! The statements of one function.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tensorlint_graph::code;
use tensorlint_graph::{Dialect, Name, Type};

use super::Globals;
use super::calls::{Signatures, is_branch};
use crate::frameworks::bindings::Bindings;
use crate::frameworks::builder::Builder;
use crate::frameworks::expression::{Argument, Expression, Form, Parsed, StatementParser, Unread};
use crate::frameworks::pieces::{Spanned, Statement};
use crate::frameworks::python_lines::Line;
use crate::frameworks::spans::SpannedModel;

/// How many statements are parsed at once, on all cores, before they are lowered.
const BATCH: usize = 4096;

pub(super) struct Function<'t, 'g> {
    pub text: &'t str,
    pub builder: Builder<'t>,
    pub globals: &'g Globals<'t>,
    pub signatures: &'g Signatures<'t>,
    pub bindings: Bindings<'t>,
    /// The names of sizes: those in the signature and in annotations, and those declared as `n = T.int64()`.
    pub symbols: FxHashSet<&'t str>,
    /// Its signature could not be read, so any name may be a parameter.
    pub is_open: bool,
    result: Option<Expression<'t>>,
    /// The indentation of the inner function that is being passed over.
    skipped: Option<usize>,
    has_ended: bool,
    /// Where its `def` should be.
    start: usize,
}

/// Reads the function whose signature and body are `lines`.
pub(super) fn read<'t>(
    text: &'t str,
    decorator: &Line<'t>,
    lines: &[Line<'t>],
    globals: &Globals<'t>,
    signatures: &Signatures<'t>,
) -> SpannedModel {
    let last = lines.last().unwrap_or(decorator);
    let mut function = Function {
        text,
        builder: Builder::new(Dialect::Relax, text),
        globals,
        signatures,
        start: lines.first().map_or(0, |first| first.range.start),
        bindings: Bindings::default(),
        symbols: FxHashSet::default(),
        is_open: true,
        result: None,
        skipped: None,
        has_ended: false,
    };
    function.builder.extent(decorator.range.start..last.range.end);
    function.block(lines, 0);
    if !function.has_ended {
        function.builder.syntax_error(last.range.clone(), "the function ends here, without a `return`");
    }
    function.builder.finish()
}

impl<'t> Function<'t, '_> {
    /// Reads `lines`, which are inside `depth` branches.
    pub(super) fn block(&mut self, mut lines: &[Line<'t>], depth: usize) {
        while let Some(position) = lines.iter().position(|line| is_branch(line, "if")) {
            self.statements(&lines[..position]);
            let head = &lines[position];
            if self.skipped.is_some_and(|indent| head.indent > indent) {
                lines = &lines[position + 1..];
            } else {
                self.skipped = None;
                lines = self.conditional(&lines[position..], depth);
            }
        }
        self.statements(lines);
    }

    fn statements(&mut self, lines: &[Line<'t>]) {
        let text = self.text;
        let parse = |parser: &mut StatementParser, line: &Line<'t>| match line.keyword() {
            "with" | "elif" | "else" | "" if line.text.ends_with(':') || line.text.starts_with('@') => {
                Ok(Parsed::Other)
            }
            _ => parser.parse(text, line.range.clone(), line.text.as_bytes()),
        };
        for batch in lines.chunks(BATCH) {
            let parsed: Vec<_> = batch.par_iter().with_min_len(64).map_init(StatementParser::new, parse).collect();
            for (line, parsed) in batch.iter().zip(parsed) {
                self.statement(line, parsed, line.range.start == self.start);
            }
        }
    }

    fn statement(&mut self, line: &Line<'t>, parsed: Result<Parsed<'t>, Unread>, is_first: bool) {
        self.skipped = self.skipped.filter(|&indent| line.indent > indent);
        self.has_ended = parsed.is_err() || matches!(parsed, Ok(Parsed::Return(_)));
        match parsed {
            Err(fault) => {
                fault.report(&mut self.builder);
                self.recover(line);
            }
            Ok(Parsed::Definition { name, parameters, result }) if is_first => {
                self.builder.name_graph(Spanned::new(name.value, name.range));
                self.signature(&parameters);
                (self.result, self.is_open) = (result, false);
            }
            Ok(_) if is_first => self.builder.syntax_error(line.range.clone(), "`@R.function` needs a `def` here"),
            Ok(Parsed::Assignment { target, .. }) if self.skipped.is_some() => self.leave_unknown(&target),
            Ok(_) if self.skipped.is_some() => {}
            Ok(Parsed::Definition { name, .. }) => {
                self.skip(line);
                self.leave_unknown(&Expression { form: Form::Name(name.value), range: name.range });
            }
            Ok(Parsed::Assignment { target, annotation, value: Some(value) }) => {
                self.assign(line, &target, annotation.as_ref(), &value);
            }
            Ok(Parsed::Return(value)) => self.finish(&value),
            Ok(Parsed::Bare(call)) if call.call().is_some_and(|(name, _)| name == "R.output") => {
                let operands = self.arguments(&call);
                self.builder.inline("tuple", call.range, operands);
            }
            Ok(Parsed::Bare(Expression { form: Form::Call(..) | Form::Text(_), .. })) => {}
            Ok(Parsed::Other) if line.keyword() == "with" || line.text.starts_with('@') => {}
            Ok(Parsed::Other) if line.text.ends_with(':') => self.skip(line),
            Ok(_) => {
                self.builder.syntax_error(line.range.clone(), "a binding, `name = value`, is expected here");
                self.recover(line);
                self.has_ended = true;
            }
        }
    }

    fn signature(&mut self, parameters: &[Argument<'t>]) {
        for Argument { keyword, value } in parameters {
            self.note_symbols(value);
            let printed = self.printed(value);
            if let Some(name) = keyword.clone() {
                let name = self.bindings.bind(name);
                self.builder.input(name, printed);
            }
        }
    }

    fn note_symbols(&mut self, annotation: &Expression<'t>) {
        match &annotation.form {
            Form::Name(name) | Form::Text(name) if self.bindings.get(name).is_none() => self.symbols.extend([*name]),
            Form::Items(items) => items.iter().for_each(|item| self.note_symbols(item)),
            Form::Call(_, arguments) => arguments.iter().for_each(|argument| self.note_symbols(&argument.value)),
            _ => {}
        }
    }

    /// Passes over an inner function, or a block that Relax does not have.
    fn skip(&mut self, line: &Line<'t>) {
        self.skipped = Some(line.indent);
        let message = "tensorlint does not look into this block; it goes on from the types printed after it";
        self.builder.remark(code::UNKNOWN_OP, line.range.start..line.range.start + line.keyword().len(), message);
    }

    fn leave_unknown(&mut self, target: &Expression<'t>) {
        match &target.form {
            Form::Name(written) => {
                let name = self.builder.inline_name(target.range.clone());
                self.bindings.assume(written, name.value);
                self.builder.given(name, Type::Unknown);
            }
            Form::Items(targets) => targets.iter().for_each(|target| self.leave_unknown(target)),
            _ => {}
        }
    }

    /// Defines the name of a binding that could not be read, with its annotation if that can be.
    fn recover(&mut self, line: &Line<'t>) {
        let Some(written) = line.assigned() else { return };
        let name = self.bindings.bind(written);
        let (whole, results) = (line.range.clone(), vec![name.clone()]);
        self.builder.node(Statement { whole, results, broken: true, ..Statement::default() });
        let head = line.text.split(" = ").next().unwrap_or_default();
        let range = line.range.start..line.range.start + head.len();
        if let Ok(Parsed::Assignment { annotation: Some(annotation), .. }) =
            StatementParser::new().parse(self.text, range, head.as_bytes())
        {
            self.claim(&name, &annotation);
        }
    }

    fn assign(
        &mut self,
        line: &Line<'t>,
        target: &Expression<'t>,
        annotation: Option<&Expression<'t>>,
        value: &Expression<'t>,
    ) {
        annotation.into_iter().for_each(|annotation| self.note_symbols(annotation));
        match (&target.form, &value.form) {
            _ if declares_symbols(value) => self.note_symbols(target),
            (Form::Name(_), Form::Name(module)) if annotation.is_none() && !self.knows(module) && is_class(module) => {
                self.leave_unknown(target);
            }
            (Form::Name(written), _) => {
                let mut statement = self.application(value, annotation);
                let name = self.bindings.bind(Spanned::new(*written, target.range.clone()));
                (statement.whole, statement.results) = (line.range.clone(), vec![name.clone()]);
                self.builder.node(statement);
                annotation.into_iter().for_each(|annotation| self.claim(&name, annotation));
            }
            (Form::Items(targets), _) => {
                let whole = self.operand(value);
                for (index, target) in targets.iter().enumerate() {
                    let Some(written) = target.name() else { continue };
                    let position = self.operand(&Expression { form: Form::Int(index as i64), range: 0..0 });
                    self.builder.node(Statement {
                        whole: target.range.clone(),
                        op: Spanned::new("getitem", 0..0),
                        operands: vec![whole.clone().into(), position.into()],
                        results: vec![self.bindings.bind(Spanned::new(written, target.range.clone()))],
                        ..Statement::default()
                    });
                }
            }
            _ => self.builder.syntax_error(target.range.clone(), "only a name can be bound"),
        }
    }

    fn finish(&mut self, value: &Expression<'t>) {
        let returned: Spanned<Name> = self.operand(value);
        if returned.value.is_empty() {
            return;
        }
        self.builder.output(returned.clone());
        if let Some(annotation) = self.result.take() {
            let operands = vec![Spanned::new(returned.value, 0..0).into()];
            let result = self.builder.hidden("return", returned.value.shown(), annotation.range.clone(), operands);
            self.claim(&result, &annotation);
        }
    }
}

/// As in `n = T.int64()` and `m, n = T.int64(), T.int64()`.
fn declares_symbols(value: &Expression<'_>) -> bool {
    match (&value.form, value.call()) {
        (Form::Items(items), _) => !items.is_empty() && items.iter().all(declares_symbols),
        (_, Some((name, arguments))) => {
            name == "TypeVar" || (name.starts_with("T.") && arguments.iter().all(|it| it.keyword.is_some()))
        }
        _ => false,
    }
}

/// As in `cls = Module`.
fn is_class(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}
