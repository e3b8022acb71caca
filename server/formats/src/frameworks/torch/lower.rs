//! From the syntax tree of one statement to nodes.
//!
//! Every argument becomes an operand. What is no value, such as `torch.float32` or `'trunc'`, is a string. The members
//! of a list of tensors become operands too, so that messages and trails can name them.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tensorlint_graph::{Attribute, DType, Data, Name, Node, Tensor, Type, limits};
use tree_sitter::{Node as Syntax, Parser};

use super::super::builder::{Builder, Operand, Printed, Spanned, Statement};
use super::storage::Storage;
use super::types::{Ranges, is_number};
use crate::Source;

#[rustfmt::skip]
const OPERATORS: &[(&str, &str)] = &[
    ("+", "add"), ("-", "sub"), ("*", "mul"), ("/", "truediv"), ("//", "floordiv"), ("%", "mod"), ("**", "pow"),
    ("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"), ("&", "and_"), ("|", "or_"),
];

pub(super) struct Lowering<'t> {
    builder: Builder<'t>,
    text: &'t str,
    ranges: &'t Ranges<'t>,
    /// Its nodes are taken to have their printed types.
    is_unchecked: bool,
    /// Where the statement at hand starts.
    base: usize,
    /// The values that are Python numbers.
    numbers: FxHashSet<Name>,
    storage: Storage,
    has_returned: bool,
    has_error: bool,
}

fn children<'s>(syntax: Syntax<'s>) -> Vec<Syntax<'s>> {
    syntax.named_children(&mut syntax.walk()).filter(|child| child.kind() != "comment").collect()
}

impl<'t> Lowering<'t> {
    pub fn new(builder: Builder<'t>, text: &'t str, ranges: &'t Ranges<'t>, is_unchecked: bool) -> Lowering<'t> {
        let (base, numbers, storage, has_returned, has_error) = Default::default();
        Lowering { builder, text, ranges, is_unchecked, base, numbers, storage, has_returned, has_error }
    }

    pub fn finish(mut self, last: Range<usize>) -> Arc<dyn Source> {
        if !self.has_returned && !self.has_error {
            self.builder.syntax_error(last.end..last.end, "the program breaks off before its `return`");
        }
        self.builder.finish()
    }

    fn range(&self, syntax: Syntax<'_>) -> Range<usize> {
        self.base + syntax.start_byte()..self.base + syntax.end_byte()
    }

    fn written(&self, syntax: Syntax<'_>) -> &'t str {
        self.text.get(self.range(syntax)).unwrap_or_default()
    }

    fn name(&self, syntax: Syntax<'_>) -> Spanned<Name> {
        Spanned::new(self.written(syntax), self.range(syntax))
    }

    fn error(&mut self, range: Range<usize>, message: impl Into<String>) {
        self.has_error = true;
        self.builder.syntax_error(range, message);
    }

    pub fn statement(&mut self, parser: &mut Parser, mut range: Range<usize>) {
        let mut code = &self.text[range.clone()];
        // `;  x = y = None` only frees memory.
        let is_release = |rest: &str| rest.ends_with("= None") && !rest.contains(['(', ')', '"', '\'']);
        if let Some((kept, _)) = code.rsplit_once(';').filter(|(_, rest)| is_release(rest)) {
            (code, range.end) = (kept, range.start + kept.len());
        }
        self.base = range.start;
        let is_definition = code.starts_with("def ");
        let tree = if is_definition { parser.parse(format!("{code} pass"), None) } else { parser.parse(code, None) };
        let Some(root) = tree.as_ref().map(|tree| tree.root_node()) else { return };
        if root.has_error() {
            self.report(root, &range);
            return if is_definition { self.salvage_inputs(range) } else { self.salvage_result(range) };
        }
        let Some(mut syntax) = root.named_child(0) else { return };
        if syntax.kind() == "expression_statement" {
            syntax = syntax.named_child(0).unwrap_or(syntax);
        }
        match syntax.kind() {
            "function_definition" => self.definition(syntax),
            "return_statement" => {
                self.has_returned = true;
                children(syntax).into_iter().for_each(|value| self.outputs(value, 0));
                Some(())
            }
            "assignment" => self.assignment(syntax),
            "pass_statement" => Some(()),
            _ => None,
        }
        .unwrap_or_else(|| {
            self.error(
                range.clone(),
                "expected an assignment such as `y: \"f32[2]\" = torch.ops.aten.relu.default(x)`",
            );
            self.salvage_result(range);
        });
    }

    /// Reports the first thing that is wrong in a statement.
    fn report(&mut self, mut syntax: Syntax<'_>, statement: &Range<usize>) {
        while let Some(child) = syntax.children(&mut syntax.walk()).find(|it| it.has_error() && !syntax.is_error()) {
            syntax = child;
        }
        let code = &self.text[statement.clone()];
        let is_open = |open: char, close: char| code.matches(open).count() > code.matches(close).count();
        let message = match [('(', ')'), ('[', ']')].into_iter().find(|&(open, close)| is_open(open, close)) {
            _ if code.matches('"').count() % 2 == 1 => "this statement lacks a closing `\"`".into(),
            Some((_, close)) => format!("this statement lacks a closing `{close}`"),
            None if syntax.is_missing() => format!("expected `{}` here", syntax.kind()),
            None => "this is not valid Python".into(),
        };
        let range = self.range(syntax);
        self.error(range.start.min(statement.end)..range.end.min(statement.end), message);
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
    fn annotation(&mut self, name: Name, annotation: Option<Syntax<'_>>) -> Option<Printed> {
        let range = self.range(annotation?);
        let written = self.text.get(range.clone())?;
        if is_number(written) {
            self.numbers.insert(name);
        }
        self.ranges.printed(self.text, range.clone()).map_err(|message| self.error(range, message)).ok()
    }

    fn definition(&mut self, syntax: Syntax<'_>) -> Option<()> {
        self.builder.name_graph(self.name(syntax.child_by_field_name("name")?));
        for parameter in children(syntax.child_by_field_name("parameters")?) {
            let name = self.name(parameter.named_child(0).unwrap_or(parameter));
            if name.value != "self" {
                let printed = self.annotation(name.value, parameter.child_by_field_name("type"));
                self.builder.input(name, printed.unwrap_or_default());
            }
        }
        Some(())
    }

    fn outputs(&mut self, syntax: Syntax<'_>, depth: usize) {
        match syntax.kind() {
            "identifier" => drop(self.builder.output(self.name(syntax))),
            "tuple" | "list" | "expression_list" | "parenthesized_expression" if depth < limits::NESTING => {
                children(syntax).into_iter().for_each(|member| self.outputs(member, depth + 1));
            }
            _ => {}
        }
    }

    fn assignment(&mut self, syntax: Syntax<'_>) -> Option<()> {
        let (left, right) = (syntax.child_by_field_name("left")?, syntax.child_by_field_name("right")?);
        let result = Some(self.name(left)).filter(|_| left.kind() == "identifier")?;
        if matches!(right.kind(), "none" | "assignment") {
            return Some(());
        }
        let printed = self.annotation(result.value, syntax.child_by_field_name("type"));
        if right.kind() == "attribute" {
            // A subgraph, or a tensor that the module holds.
            self.builder.given(result, printed.map_or(Type::Unknown, |printed| printed.ty));
            return Some(());
        }
        let (op, arguments) = self.operation(right);
        let operands = self.operands(&arguments);
        let is_number = |operand: &Operand| self.numbers.contains(&operand.value.value);
        let numbers: Vec<_> = (0..).zip(&operands).filter(|(_, it)| is_number(it)).map(|(at, _)| at).collect();
        if !op.value.starts_with("aten.")
            && op.value != "getitem"
            && !numbers.is_empty()
            && numbers.len() == operands.len()
        {
            self.numbers.insert(result.value);
        }
        if let Some(first) = arguments.first().filter(|first| first.kind() == "identifier") {
            self.storage.follow(&op.value, self.name(*first).value, result.value);
        }
        printed.map(|printed| self.builder.claim(result.clone(), printed));
        self.builder.node(Statement {
            whole: self.range(syntax),
            op,
            operands,
            results: vec![result],
            attributes: Vec::from_iter((!numbers.is_empty()).then(|| Attribute::new(Node::NUMBERS, numbers).into())),
            broken: self.is_unchecked,
            label: None,
        });
        Some(())
    }

    /// The op that an expression applies, and its arguments.
    fn operation<'s>(&self, syntax: Syntax<'s>) -> (Spanned<Name>, Vec<Syntax<'s>>) {
        let parts = children(syntax);
        let symbol = |index| syntax.child(index).map(|symbol| (symbol.kind(), self.range(symbol)));
        let operator = symbol(1).and_then(|(written, range)| {
            let (_, name) = OPERATORS.iter().find(|operator| operator.0 == written && parts.len() == 2)?;
            Some(Spanned::new(&*format!("operator.{name}"), range))
        });
        match (syntax.kind(), &parts[..], operator, symbol(0)) {
            ("call", &[function, arguments], ..) => {
                let name = self.written(function);
                (
                    Spanned::new(name.strip_prefix("torch.ops.").unwrap_or(name), self.range(function)),
                    children(arguments),
                )
            }
            ("subscript", [_, _], ..) => (Spanned::new("getitem", self.range(syntax)), parts),
            ("binary_operator" | "comparison_operator", _, Some(operator), _) => (operator, parts),
            ("unary_operator", _, _, Some(("-", range))) => (Spanned::new("operator.neg", range), parts),
            _ => (Spanned::new("alias", 0..0), vec![syntax]),
        }
    }

    fn operands(&mut self, arguments: &[Syntax<'_>]) -> Vec<Operand> {
        let (mut operands, mut members) = (Vec::new(), Vec::new());
        for (position, &argument) in arguments.iter().enumerate() {
            match (argument.kind(), &children(argument)[..]) {
                ("keyword_argument", &[keyword, value]) => {
                    operands.push(Operand { keyword: self.name(keyword).value, value: self.value(value, 0) });
                }
                ("list" | "tuple", all @ [first, rest @ ..]) if self.are_tensors(all) => {
                    operands.push(self.value(*first, 0).into());
                    let keyword = Name::new(&format!("{}{position}", Node::MEMBER));
                    members.extend(rest.iter().map(|&member| Operand { keyword, value: self.value(member, 0) }));
                }
                _ => operands.push(self.value(argument, 0).into()),
            }
        }
        operands.extend(members);
        operands
    }

    fn are_tensors(&self, members: &[Syntax<'_>]) -> bool {
        let is_tensor = |it: &Syntax<'_>| it.kind() == "identifier" && !self.numbers.contains(&self.name(*it).value);
        members.iter().any(is_tensor) && members.iter().all(|it| is_tensor(it) || it.kind() == "none")
    }

    fn value(&mut self, syntax: Syntax<'_>, depth: usize) -> Spanned<Name> {
        let (range, written) = (self.range(syntax), self.written(syntax));
        if let Some(number) = number(written) {
            let name = self.builder.literal(range, number);
            self.numbers.insert(name.value);
            return name;
        }
        match syntax.kind() {
            "none" => Spanned::new(Name::EMPTY, range),
            "identifier" if self.storage.is_overwritten(written.into()) => {
                self.builder.inline("overwritten", range, vec![self.name(syntax).into()])
            }
            "identifier" => self.name(syntax),
            "list" | "tuple" if depth >= limits::NESTING => {
                self.builder
                    .limit_exceeded(range.clone(), format!("lists nest more than {} deep, the limit", limits::NESTING));
                self.unknown(range)
            }
            "list" | "tuple" => self.list(syntax, depth),
            "string" | "attribute" => {
                let text = Data::Str(vec![written.trim_matches(['"', '\'']).into()]);
                self.builder.literal(range, Tensor::new(DType::String, &[], text))
            }
            _ => self.unknown(range),
        }
    }

    fn unknown(&mut self, range: Range<usize>) -> Spanned<Name> {
        let name = self.builder.inline_name(range);
        self.builder.given(name.clone(), Type::Unknown);
        name
    }

    fn list(&mut self, syntax: Syntax<'_>, depth: usize) -> Spanned<Name> {
        let (range, members) = (self.range(syntax), children(syntax));
        let Some(numbers) = members.iter().map(|&it| number(self.written(it))).collect::<Option<Vec<_>>>() else {
            let operands = members.into_iter().map(|member| self.value(member, depth + 1).into()).collect();
            return self.builder.inline("list", range, operands);
        };
        let tensor = match numbers.iter().map(|number| number.ints()?.first().copied()).collect::<Option<Vec<_>>>() {
            Some(ints) => Tensor::int64s(&ints),
            None => {
                let floats = numbers.iter().flat_map(|number| number.to_f64().into_owned()).collect();
                Tensor::from_f64(DType::Double, &[numbers.len()], floats)
            }
        };
        self.builder.literal(range, tensor)
    }
}

/// A Python bool, int or float.
fn number(written: &str) -> Option<Tensor> {
    let digits = written.strip_prefix('-').unwrap_or(written);
    match written {
        "True" | "False" => Some(Tensor::from_i64(DType::Bool, &[], vec![i64::from(written == "True")])),
        _ if !digits.starts_with(|it: char| it.is_ascii_digit() || it == '.') && !matches!(digits, "inf" | "nan") => {
            None
        }
        _ => match written.parse() {
            Ok(int) => Some(Tensor::from_i64(DType::Int64, &[], vec![int])),
            Err(_) => written.parse().ok().map(|float| Tensor::scalar(DType::Double, float)),
        },
    }
}
