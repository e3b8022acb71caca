//! From one statement to nodes.
//!
//! Every argument becomes an operand. What is no value, such as `torch.float32` or `'trunc'`, is a string. The members
//! of a list of tensors become operands too, so that messages and trails can name them.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Attribute, DType, Data, Name, Node, Tensor, Type, code};

use super::super::builder::Builder;
use super::super::expression::{Argument, Expression, Form, Parsed, StatementParser};
use super::super::pieces::{Operand, Printed, Spanned, Statement};
use super::archive::Weights;
use super::graph_form::PLACEHOLDER;
use super::storage::{Storage, Taking};
use super::types::{Ranges, is_number};
use crate::frameworks::excerpt::Excerpt;
use crate::frameworks::spans::SpannedModel;

#[rustfmt::skip]
const OPERATORS: &[(&str, &str)] = &[
    ("+", "add"), ("-", "sub"), ("*", "mul"), ("/", "truediv"), ("//", "floordiv"), ("%", "mod"), ("**", "pow"),
    ("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"), ("&", "and_"), ("|", "or_"),
];

pub(super) struct Lowering<'t> {
    pub builder: Builder<'t>,
    text: &'t str,
    ranges: &'t Ranges<'t>,
    /// Its nodes are taken to have their printed types.
    is_unchecked: bool,
    pub storage: Storage,
    pub weights: Weights,
    /// Dynamo prints the user's own Python, of which only plain assignments are read.
    pub is_from_dynamo: bool,
    /// The parameters that have no type. `module()` declares those in its first statement.
    untyped: Vec<Spanned<Name>>,
    has_types: bool,
    has_returned: bool,
    has_error: bool,
}

impl<'t> Lowering<'t> {
    pub fn new(builder: Builder<'t>, text: &'t str, ranges: &'t Ranges<'t>, is_unchecked: bool) -> Lowering<'t> {
        let (storage, has_returned, has_error, is_from_dynamo, untyped, has_types) = Default::default();
        Lowering {
            builder,
            text,
            ranges,
            is_unchecked,
            storage,
            weights: Weights::default(),
            is_from_dynamo,
            untyped,
            has_types,
            has_returned,
            has_error,
        }
    }

    /// Whether it is past the typed parameters and before the `return`, where a statement depends only on the storage.
    pub fn is_in_body(&self) -> bool {
        self.has_types && self.untyped.is_empty() && !self.has_returned
    }

    /// Starts there.
    pub fn skip_to_body(&mut self) {
        self.has_types = true;
    }

    pub fn has_returned(&self) -> bool {
        self.has_returned
    }

    pub fn finish(mut self, last: Range<usize>, excerpt: &Excerpt) -> SpannedModel {
        self.declare_untyped();
        if !self.has_types && !self.has_error {
            let message = "this form of a program prints no types, so sizes go unchecked unless --input gives them; \
                `print(program)` has the types";
            self.builder.remark(code::UNREADABLE_FILE, last.clone(), message);
        }
        if !self.has_returned && !self.has_error {
            self.builder.syntax_error(last.end..last.end, "the program breaks off before its `return`");
        }
        self.builder.finish_excerpt(excerpt)
    }

    fn name(&self, expression: &Expression<'_>) -> Spanned<Name> {
        Spanned::new(self.text.get(expression.range.clone()).unwrap_or_default(), expression.range.clone())
    }

    fn error(&mut self, range: Range<usize>, message: impl Into<String>) {
        self.has_error = true;
        self.builder.syntax_error(range, message);
    }

    pub fn statement(&mut self, parser: &mut StatementParser, mut range: Range<usize>) {
        let mut code = &self.text[range.clone()];
        if !self.untyped.is_empty() && code.contains(": \"") && !code.contains(" = ") {
            return self.declare_parameters(range);
        }
        self.declare_untyped();
        // `;  x = y = None` only frees memory.
        let is_release = |rest: &str| rest.ends_with("= None") && !rest.contains(['(', ')', '"', '\'']);
        if let Some((kept, _)) = code.rsplit_once(';').filter(|(_, rest)| is_release(rest)) {
            (code, range.end) = (kept, range.start + kept.len());
        }
        let is_definition = code.starts_with("def ");
        let source = if is_definition { format!("{code} pass") } else { code.to_owned() };
        match parser.parse(self.text, range.clone(), source.as_bytes()) {
            Ok(Parsed::Definition { name, parameters, .. }) => self.definition(name, &parameters),
            Ok(Parsed::Return(value)) => {
                self.has_returned = true;
                self.outputs(&value);
            }
            // `module()` unpacks its inputs into the names that they have already, and guards them.
            Ok(Parsed::Assignment { .. })
                if is_release(code)
                    || code.contains("= fx_pytree.tree_flatten_spec(")
                    || code.contains("= self._guards_fn(") => {}
            Ok(Parsed::Assignment { target, annotation, value: Some(value) }) if is_variable(&target) => {
                self.assignment(range.start..value.range.end, &target, annotation.as_ref(), &value);
            }
            Ok(_) if code == "pass" || code == "return" => self.has_returned |= code == "return",
            // As in `x += 1;  y: "f32[2]" = x`, what Dynamo does in place gets its name after a semicolon.
            Ok(_) if self.is_from_dynamo && code.contains(";  ") => {
                let named = code.find(";  ").map_or(0, |semicolon| semicolon + ";  ".len());
                self.salvage_result(range.start + named..range.end);
            }
            Ok(_) => {
                self.error(
                    range.clone(),
                    "expected an assignment such as `y: \"f32[2]\" = torch.ops.aten.relu.default(x)`",
                );
                self.salvage_result(range);
            }
            Err(unread) => {
                self.has_error = true;
                unread.report(&mut self.builder);
                if is_definition { self.salvage_inputs(range) } else { self.salvage_result(range) }
            }
        }
    }

    /// The name at `start`, with the type after it if that is whole.
    fn salvage(&self, start: usize, end: usize) -> Option<(Spanned<Name>, Printed)> {
        let code = &self.text[start..end];
        let length = code.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(code.len());
        let quoted = code[length..].strip_prefix(": \"").and_then(|rest| rest.find('"'));
        let typed = |close: usize| self.ranges.printed(self.text, start + length + 2..start + length + close + 4).ok();
        let name = Spanned::new(&code[..length], start..start + length);
        (length > 0).then(|| (name, quoted.and_then(typed).unwrap_or_default()))
    }

    fn salvage_result(&mut self, whole: Range<usize>) {
        let Some((name, printed)) = self.salvage(whole.start, whole.end).filter(|it| it.0.value != "return") else {
            return;
        };
        self.builder.claim(name.clone(), printed);
        self.builder.node(Statement { whole, results: vec![name], broken: true, ..Statement::default() });
    }

    fn salvage_inputs(&mut self, whole: Range<usize>) {
        let (code, mut seen) = (&self.text[whole.clone()], FxHashSet::default());
        for (colon, _) in code.match_indices(": \"") {
            let start = code[..colon].trim_end_matches(|it: char| it.is_alphanumeric() || it == '_').len();
            let salvaged = self.salvage(whole.start + start, whole.end);
            if let Some((name, printed)) = salvaged.filter(|(name, _)| seen.insert(name.value)) {
                self.builder.input(name, printed);
            }
        }
    }

    /// The printed type of `name`.
    fn annotation(&mut self, name: Name, annotation: &Expression<'_>) -> Option<Printed> {
        let range = annotation.range.clone();
        let written = self.text.get(range.clone()).filter(|written| !written.is_empty())?;
        self.has_types = true;
        if is_number(written) {
            self.storage.note_number(name);
        }
        self.ranges.printed(self.text, range.clone()).map_err(|message| self.error(range, message)).ok()
    }

    fn definition(&mut self, name: Spanned<&str>, parameters: &[Argument<'_>]) {
        self.builder.name_graph(Spanned::new(name.value, name.range));
        for parameter in parameters {
            let Some(name) = parameter.keyword.clone().filter(|name| name.value != "self") else { continue };
            let printed = self.annotation(name.value.into(), &parameter.value);
            let name = Spanned::new(name.value, name.range);
            if self.has_types {
                self.declare_untyped();
                self.builder.input(name, printed.unwrap_or_default());
            } else {
                self.untyped.push(name);
            }
        }
    }

    fn declare_untyped(&mut self) {
        for name in std::mem::take(&mut self.untyped) {
            self.builder.input(name, Printed::default());
        }
    }

    /// From `x: "f32[2]"; y: "i64[3]";`.
    fn declare_parameters(&mut self, range: Range<usize>) {
        let mut types = FxHashMap::default();
        let mut start = range.start;
        for piece in self.text[range].split(';') {
            let end = start + piece.len();
            types
                .extend(self.salvage(end - piece.trim_start().len(), end).map(|(name, printed)| (name.value, printed)));
            start = end + 1;
        }
        self.has_types = true;
        for name in std::mem::take(&mut self.untyped) {
            let printed = types.remove(&name.value).unwrap_or_default();
            self.builder.input(name, printed);
        }
    }

    fn outputs(&mut self, value: &Expression<'t>) {
        if let Form::Items(members) = &value.form {
            for member in members {
                self.outputs(member);
            }
        } else if let Some(("pytree.tree_unflatten", [flat, ..])) = value.call() {
            self.outputs(&flat.value);
        } else if is_variable(value) {
            let present = self.value(value);
            self.builder.output(present);
        }
    }

    fn assignment(
        &mut self,
        whole: Range<usize>,
        target: &Expression<'t>,
        annotation: Option<&Expression<'t>>,
        value: &Expression<'t>,
    ) {
        let result = self.name(target);
        let printed = annotation.and_then(|annotation| self.annotation(result.value, annotation));
        if value.name() == Some(PLACEHOLDER) {
            self.builder.input(result, Printed::default());
            return;
        }
        if let Some(literal) = printed.as_ref().and_then(|printed| self.weights.literal(value, &printed.ty)) {
            self.builder.constant(result, literal);
            return;
        }
        if value.name().is_some() && !is_variable(value) {
            // A subgraph, or a tensor that the module holds.
            self.builder.given(result, printed.map_or(Type::Unknown, |printed| printed.ty));
            return;
        }
        let (op, arguments) = self.operation(value);
        let operands = self.operands(&arguments);
        let is_number = |operand: &Operand| self.storage.is_number(operand.value.value);
        let numbers: Vec<_> = (0..).zip(&operands).filter(|(_, it)| is_number(it)).map(|(at, _)| at).collect();
        let is_python = !op.value.starts_with("aten.") && op.value != "getitem";
        if op.value.starts_with("aten.sym_") || (is_python && !numbers.is_empty() && numbers.len() == operands.len()) {
            self.storage.note_number(result.value);
        }
        let first = arguments.first().filter(|first| first.keyword.is_none() && is_variable(&first.value));
        let first = first.map(|first| self.name(&first.value).value);
        let wholes = first.map(|first| self.storage.wholes_of(first)).unwrap_or_default();
        let rest = operands.get(1..).unwrap_or_default();
        let written = first.filter(|&first| self.storage.follow(&op.value, first, rest, result.value));
        if let Some(printed) = printed {
            self.builder.claim(result.clone(), printed);
        }
        self.builder.node(Statement {
            whole,
            op,
            operands,
            results: vec![result.clone()],
            attributes: Vec::from_iter((!numbers.is_empty()).then(|| Attribute::new(Node::NUMBERS, numbers).into())),
            broken: self.is_unchecked,
            label: None,
        });
        if let Some(written) = written {
            self.write_back(written, result, wholes);
        }
    }

    /// `result` is what an in-place op has made of `written`. Each of the `wholes` that it is part of gets it too.
    fn write_back(&mut self, written: Name, result: Spanned<Name>, wholes: Vec<(Taking, Name)>) {
        let mut part = result.value;
        self.storage.rewrite(written, part);
        for (Taking { whole, inverse, arguments }, before) in wholes {
            let operands = [before, part].map(|name| Operand::from(Spanned::new(name, 0..0)));
            let operands = operands.into_iter().chain(arguments).collect();
            part = self.builder.hidden(inverse, &whole, result.range.clone(), operands).value;
            self.storage.rewrite(whole, part);
        }
    }

    /// The op that an expression applies, and its arguments.
    fn operation(&self, value: &Expression<'t>) -> (Spanned<Name>, Vec<Argument<'t>>) {
        let positional =
            |values: &[Expression<'t>]| values.iter().map(|it| Argument { keyword: None, value: it.clone() }).collect();
        let alias = || (Spanned::new("alias", 0..0), positional(std::slice::from_ref(value)));
        match &value.form {
            Form::Call(function, arguments) => {
                let name = self.name(function);
                if name.value == "operator.getitem" {
                    return (Spanned::new("getitem", name.range), arguments.clone());
                }
                // Dynamo's `x.relu()`.
                if let Some((owner, method)) = name.value.as_str().split_once('.')
                    && self.is_from_dynamo
                    && !["torch", "operator", "math", "self"].contains(&owner)
                    && !method.contains('.')
                {
                    let range = name.range.start..name.range.start + owner.len();
                    let mut all: Vec<_> = positional(&[Expression { form: Form::Name(owner), range }]);
                    all.extend_from_slice(arguments);
                    return (Spanned::new(&*format!("Tensor.{method}"), name.range), all);
                }
                (
                    Spanned::new(name.value.strip_prefix("torch.ops.").unwrap_or(&name.value), name.range),
                    arguments.clone(),
                )
            }
            Form::Index(sides) => (Spanned::new("getitem", value.range.clone()), positional(&**sides)),
            Form::Binary(operator, sides) => match OPERATORS.iter().find(|(symbol, _)| *symbol == operator.value) {
                Some((_, name)) => {
                    (Spanned::new(&*format!("operator.{name}"), operator.range.clone()), positional(&**sides))
                }
                None => alias(),
            },
            Form::Negative(inner) => (
                Spanned::new("operator.neg", value.range.start..value.range.start + 1),
                positional(std::slice::from_ref(inner)),
            ),
            _ => alias(),
        }
    }

    fn operands(&mut self, arguments: &[Argument<'t>]) -> Vec<Operand> {
        let (mut operands, mut members) = (Vec::new(), Vec::new());
        for (position, Argument { keyword, value }) in arguments.iter().enumerate() {
            match (keyword, &value.form) {
                (Some(keyword), _) => {
                    operands.push(Operand { keyword: keyword.value.into(), value: self.value(value) })
                }
                (None, Form::Items(all)) if self.are_tensors(all) => {
                    operands.push(self.value(&all[0]).into());
                    let keyword = Name::new(&format!("{}{position}", Node::MEMBER));
                    members.extend(all[1..].iter().map(|member| Operand { keyword, value: self.value(member) }));
                }
                _ => operands.push(self.value(value).into()),
            }
        }
        operands.extend(members);
        operands
    }

    fn are_tensors(&self, members: &[Expression<'_>]) -> bool {
        let is_tensor = |it: &Expression<'_>| is_variable(it) && !self.storage.is_number(self.name(it).value);
        members.iter().any(is_tensor) && members.iter().all(|it| is_tensor(it) || matches!(it.form, Form::None))
    }

    fn value(&mut self, value: &Expression<'t>) -> Spanned<Name> {
        let range = value.range.clone();
        if let Some(number) = number(value) {
            let name = self.builder.literal(range, number);
            self.storage.note_number(name.value);
            return name;
        }
        match &value.form {
            Form::None => Spanned::new(Name::EMPTY, range),
            Form::Name(name) if is_variable(value) => match self.storage.present((*name).into()) {
                Some(present) => Spanned::new(present, range),
                None => self.builder.inline("overwritten", range, vec![self.name(value).into()]),
            },
            Form::Name(text) | Form::Text(text) => {
                self.builder.literal(range, Tensor::new(DType::String, &[], Data::Str(vec![(*text).into()])))
            }
            Form::Items(members) => match value.tensor(DType::Int64, DType::Double) {
                Some(numbers) if members.iter().all(|member| number(member).is_some()) => {
                    self.builder.literal(range, numbers)
                }
                _ => {
                    let operands = members.iter().map(|member| self.value(member).into()).collect();
                    self.builder.inline("list", range, operands)
                }
            },
            _ => {
                let name = self.builder.inline_name(range);
                self.builder.given(name.clone(), Type::Unknown);
                name
            }
        }
    }
}

/// A name without dots.
fn is_variable(expression: &Expression<'_>) -> bool {
    expression.name().is_some_and(|name| !name.contains('.'))
}

/// A Python bool, int or float.
fn number(expression: &Expression<'_>) -> Option<Tensor> {
    expression.tensor(DType::Int64, DType::Double).filter(|tensor| tensor.rank() == 0 && tensor.strings().is_none())
}
