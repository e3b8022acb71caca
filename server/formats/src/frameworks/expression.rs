//! Python statements and expressions, parsed one statement at a time so that a fault in one costs no other.

use std::ops::{ControlFlow, Range};

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Data, Name, Tensor, limits};
use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use super::builder::Builder;
use super::pieces::Spanned;

/// Past this many bytes a statement is not searched for the likeliest repair, which can take very long.
const LONGEST_RECOVERED: usize = 2048;

#[derive(Clone, Debug)]
pub(super) struct Expression<'t> {
    pub form: Form<'t>,
    pub range: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Form<'t> {
    /// A name, with any dots.
    Name(&'t str),
    Int(i64),
    Float(f64),
    Bool(bool),
    None,
    /// Without its quotes. Escapes stand as written.
    Text(&'t str),
    /// A tuple or a list.
    Items(Vec<Expression<'t>>),
    Call(Box<Expression<'t>>, Vec<Argument<'t>>),
    Index(Box<[Expression<'t>; 2]>),
    Binary(Spanned<&'t str>, Box<[Expression<'t>; 2]>),
    Negative(Box<Expression<'t>>),
    Other,
}

/// An argument of a call, or a parameter with its annotation.
#[derive(Clone, Debug)]
pub(super) struct Argument<'t> {
    pub keyword: Option<Spanned<&'t str>>,
    pub value: Expression<'t>,
}

#[derive(Clone, Debug)]
pub(super) enum Parsed<'t> {
    Assignment { target: Expression<'t>, annotation: Option<Expression<'t>>, value: Option<Expression<'t>> },
    Definition { name: Spanned<&'t str>, parameters: Vec<Argument<'t>>, result: Option<Expression<'t>> },
    Return(Expression<'t>),
    Bare(Expression<'t>),
    Other,
}

/// Why a statement could not be read.
#[derive(Clone, Debug)]
pub(super) enum Unread {
    Syntax(Range<usize>, String),
    TooDeep(Range<usize>),
}

impl Unread {
    pub fn report(self, builder: &mut Builder<'_>) {
        match self {
            Unread::Syntax(range, message) => builder.syntax_error(range, message),
            Unread::TooDeep(range) => {
                builder.limit_exceeded(range, format!("this nests more than {} deep, the limit", limits::NESTING));
            }
        }
    }
}

pub(super) struct StatementParser(Parser);

impl StatementParser {
    pub fn new() -> StatementParser {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar fits this tree-sitter");
        StatementParser(parser)
    }

    /// The statement at `range` of `text`. It is parsed as `source`, which is that text or a stand-in of its length.
    pub fn parse<'t>(&mut self, text: &'t str, range: Range<usize>, source: &[u8]) -> Result<Parsed<'t>, Unread> {
        let mut goes_on = |state: &ParseState| match state.has_error() && source.len() > LONGEST_RECOVERED {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let options = ParseOptions::new().progress_callback(&mut goes_on);
        let tree = self.0.parse_with_options(&mut |at, _| source.get(at..).unwrap_or_default(), None, Some(options));
        let lowering = Lowering { text, whole: range };
        let Some(tree) = tree else {
            self.0.reset();
            return Err(lowering.fault(None));
        };
        match tree.root_node() {
            root if root.has_error() => Err(lowering.fault(Some(root))),
            root => children(root).first().map_or(Ok(Parsed::Other), |&first| lowering.statement(first)),
        }
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

struct Lowering<'t> {
    text: &'t str,
    whole: Range<usize>,
}

impl<'t> Lowering<'t> {
    fn spanned(&self, node: Node<'_>) -> Spanned<&'t str> {
        let range = self.whole.start + node.start_byte()..self.whole.start + node.end_byte();
        Spanned::new(self.text.get(range.clone()).unwrap_or_default(), range)
    }

    fn fault(&self, root: Option<Node<'_>>) -> Unread {
        let faulty = |node: &Node<'_>| node.has_error() || node.is_missing();
        let path = std::iter::successors(root, |node| node.children(&mut node.walk()).find(faulty));
        let piece = path.last().map(|node| (self.spanned(node), node));
        let statement = self.text.get(self.whole.clone()).unwrap_or_default();
        let count = |mark| statement.matches(mark).count();
        let unclosed = [('(', ')'), ('[', ']'), ('{', '}')].into_iter().find(|pair| count(pair.0) > count(pair.1));
        match (piece, unclosed) {
            _ if count('"') % 2 == 1 => Unread::Syntax(self.whole.clone(), "a string is not closed".into()),
            (_, Some((opener, _))) => Unread::Syntax(self.whole.clone(), format!("a `{opener}` is not closed")),
            (Some((piece, node)), _) if node.is_missing() => {
                let wanted = if node.is_named() { "a value".into() } else { format!("`{}`", node.kind()) };
                Unread::Syntax(piece.range, format!("{wanted} is missing here"))
            }
            (Some((piece, _)), _) if (1..=40).contains(&piece.value.len()) => {
                Unread::Syntax(piece.range, format!("{} is not expected here", Name::new(piece.value).quoted()))
            }
            _ => Unread::Syntax(self.whole.clone(), "this statement is not well formed".into()),
        }
    }

    fn field(&self, node: Node<'_>, name: &str, depth: usize) -> Result<Option<Expression<'t>>, Unread> {
        node.child_by_field_name(name).map(|child| self.expression(child, depth + 1)).transpose()
    }

    /// A field that the grammar requires, or else a stand-in.
    fn part(&self, node: Node<'_>, name: &str, depth: usize) -> Result<Expression<'t>, Unread> {
        Ok(self.field(node, name, depth)?.unwrap_or(Expression { form: Form::Other, range: 0..0 }))
    }

    fn statement(&self, node: Node<'_>) -> Result<Parsed<'t>, Unread> {
        Ok(match (node.kind(), &children(node)[..]) {
            ("expression_statement", &[inner]) if inner.kind() == "assignment" => self.statement(inner)?,
            ("assignment", _) => Parsed::Assignment {
                target: self.part(node, "left", 0)?,
                annotation: self.field(node, "type", 0)?,
                value: self.field(node, "right", 0)?,
            },
            ("expression_statement", &[inner]) => Parsed::Bare(self.expression(inner, 0)?),
            ("return_statement", &[inner]) => Parsed::Return(self.expression(inner, 0)?),
            ("function_definition", &[name, ..]) => {
                let parameter = |parameter: Node<'_>| {
                    let keyword = Some(self.spanned(parameter.named_child(0).unwrap_or(parameter)));
                    Ok(Argument { keyword, value: self.part(parameter, "type", 0)? })
                };
                let listed = node.child_by_field_name("parameters").map(children).unwrap_or_default();
                Parsed::Definition {
                    name: self.spanned(name),
                    parameters: listed.into_iter().map(parameter).collect::<Result<_, _>>()?,
                    result: self.field(node, "return_type", 0)?,
                }
            }
            _ => Parsed::Other,
        })
    }

    fn expression(&self, node: Node<'_>, depth: usize) -> Result<Expression<'t>, Unread> {
        let Spanned { value: text, range } = self.spanned(node);
        if depth > limits::NESTING {
            return Err(Unread::TooDeep(range));
        }
        let part = |name| self.part(node, name, depth);
        let inner = |child: Node<'_>| self.expression(child, depth + 1);
        let form = match node.kind() {
            "identifier" | "attribute" | "member_type" => Form::Name(text),
            "integer" | "float" => number(text),
            "true" | "false" => Form::Bool(text == "True"),
            "none" => Form::None,
            "string" => text.get(1..text.len().saturating_sub(1)).map_or(Form::Other, Form::Text),
            "tuple" | "list" | "expression_list" | "pattern_list" | "tuple_pattern" => {
                Form::Items(children(node).into_iter().map(inner).collect::<Result<_, _>>()?)
            }
            "type" | "parenthesized_expression" => match children(node)[..] {
                [only] if node.kind() == "type" => return inner(only),
                [only] => inner(only)?.form,
                _ => Form::Other,
            },
            "call" => {
                let argument = |argument: Node<'_>| match argument.child_by_field_name("name") {
                    Some(name) if argument.kind() == "keyword_argument" => {
                        Ok(Argument { keyword: Some(self.spanned(name)), value: self.part(argument, "value", depth)? })
                    }
                    _ => Ok(Argument { keyword: None, value: inner(argument)? }),
                };
                let listed = node.child_by_field_name("arguments").map(children).unwrap_or_default();
                Form::Call(Box::new(part("function")?), listed.into_iter().map(argument).collect::<Result<_, _>>()?)
            }
            "subscript" => Form::Index(Box::new([part("value")?, part("subscript")?])),
            "binary_operator" => match node.child_by_field_name("operator") {
                Some(operator) => Form::Binary(self.spanned(operator), Box::new([part("left")?, part("right")?])),
                None => Form::Other,
            },
            "comparison_operator" => match (&children(node)[..], node.child(1)) {
                (&[left, right], Some(operator)) => {
                    Form::Binary(self.spanned(operator), Box::new([inner(left)?, inner(right)?]))
                }
                _ => Form::Other,
            },
            "unary_operator" if text.starts_with('-') => match part("argument")? {
                Expression { form: Form::Int(value), .. } => Form::Int(value.wrapping_neg()),
                Expression { form: Form::Float(value), .. } => Form::Float(-value),
                other => Form::Negative(Box::new(other)),
            },
            _ => Form::Other,
        };
        Ok(Expression { form, range })
    }
}

fn number(text: &str) -> Form<'_> {
    let digits = text.replace('_', "");
    match digits.parse() {
        Ok(whole) => Form::Int(whole),
        Err(_) if digits.bytes().all(|byte| byte.is_ascii_digit()) => Form::Other,
        Err(_) => digits.parse().map_or(Form::Other, Form::Float),
    }
}

impl<'t> Expression<'t> {
    pub fn name(&self) -> Option<&'t str> {
        if let Form::Name(name) = self.form { Some(name) } else { None }
    }

    /// The name that is called, and the arguments.
    pub fn call(&self) -> Option<(&'t str, &[Argument<'t>])> {
        if let Form::Call(callee, arguments) = &self.form { Some((callee.name()?, arguments)) } else { None }
    }

    /// The argument of a call that stands at `position` or under `keyword`.
    pub fn argument(&self, position: usize, keyword: &str) -> Option<&Expression<'t>> {
        let arguments = self.call()?.1;
        let is_named = |argument: &&Argument<'_>| argument.keyword.as_ref().is_some_and(|it| it.value == keyword);
        let placed = arguments.get(position).filter(|argument| argument.keyword.is_none());
        placed.or_else(|| arguments.iter().find(is_named)).map(|argument| &argument.value)
    }

    /// A scalar without the call that gives it a width, as in `np.int32(3)` or `T.float32("inf")`.
    fn scalar(&self) -> Option<Form<'t>> {
        let is_width = |name: &str| {
            let width = name.strip_prefix("np.").or(name.strip_prefix("T.")).unwrap_or_default();
            ["int", "uint", "float", "bfloat", "bool", "str"].iter().any(|kind| width.starts_with(kind))
        };
        Some(match (&self.form, self.call()) {
            (_, Some((name, [only]))) if is_width(name) => match only.value.scalar()? {
                Form::Text(text) if name.contains("float") => Form::Float(text.parse().ok()?),
                Form::Int(whole) if name.contains("float") => Form::Float(whole as f64),
                inner => inner,
            },
            (Form::Name(name @ ("inf" | "nan")), _) => Form::Float(name.parse().ok()?),
            (Form::Name(name @ ("np.True_" | "np.False_")), _) => Form::Bool(*name == "np.True_"),
            (Form::Negative(inner), _) if inner.name() == Some("inf") => Form::Float(f64::NEG_INFINITY),
            (Form::Int(_) | Form::Float(_) | Form::Bool(_) | Form::Text(_), _) => self.form.clone(),
            _ => return None,
        })
    }

    fn gather(&self, shape: &[usize], elements: &mut Vec<Form<'t>>) -> Option<()> {
        match (&self.form, shape) {
            (Form::Items(items), [size, inner @ ..]) if items.len() == *size => {
                items.iter().try_for_each(|item| item.gather(inner, elements))
            }
            (_, []) => self.scalar().map(|element| elements.push(element)),
            _ => None,
        }
    }

    /// A scalar or nested lists of them, as a tensor of strings, bools, `float`, or else `int` if that holds them.
    pub fn tensor(&self, int: DType, float: DType) -> Option<Tensor> {
        let (mut shape, mut first, mut elements) = (Vec::new(), Some(self), Vec::new());
        while let Some(Form::Items(items)) = first.map(|first| &first.form) {
            shape.push(items.len());
            first = items.first();
        }
        (shape.len() <= limits::RANK).then(|| self.gather(&shape, &mut elements))??;
        let whole = |form: &Form<'_>| match *form {
            Form::Int(value) => Some(value),
            Form::Bool(value) => Some(value.into()),
            _ => None,
        };
        if let Some(values) = elements.iter().map(whole).collect::<Option<Vec<_>>>() {
            let dtype = match values.iter().all(|&value| int.wrap(value.into()) == value) {
                _ if !values.is_empty() && elements.iter().all(|it| matches!(it, Form::Bool(_))) => DType::Bool,
                true => int,
                false => DType::Int64,
            };
            return Some(Tensor::from_i64(dtype, &shape, values));
        }
        let real = |form: &Form<'_>| if let Form::Float(x) = *form { Some(x) } else { whole(form).map(|x| x as f64) };
        if let Some(values) = elements.iter().map(real).collect() {
            return Some(Tensor::from_f64(float, &shape, values));
        }
        let text = |form: &Form<'_>| if let Form::Text(text) = *form { Some(text.into()) } else { None };
        Some(Tensor::new(DType::String, &shape, Data::Str(elements.iter().map(text).collect::<Option<_>>()?)))
    }

    /// Integer arithmetic as a size, each name as `meaning` reads it. `None` if it is something else.
    pub fn size(&self, meaning: &dyn Fn(&str) -> Option<Dim>) -> Option<Dim> {
        let size = |inner: &Expression<'_>| inner.size(meaning);
        Some(match &self.form {
            Form::Int(value) => Dim::from(*value),
            Form::Name(name) => meaning(name)?,
            Form::Negative(inner) => -size(inner)?,
            Form::Binary(operator, sides) => match (size(&sides[0])?, operator.value, size(&sides[1])?) {
                (left, "+", right) => left + right,
                (left, "-", right) => left - right,
                (left, "*", right) => left * right,
                (left, "//", right) => left.floor_div(&right),
                (left, "%", right) => left.floor_mod(&right),
                (_, "==" | "!=" | "<" | "<=" | ">" | ">=", _) => return None,
                _ => Dim::UNKNOWN,
            },
            _ => match self.call()? {
                ("T.int64" | "T.int32" | "np.int32" | "np.int64", [only]) => size(&only.value)?,
                ("T.min" | "min", [left, right]) => Dim::min(&size(&left.value)?, &size(&right.value)?),
                ("T.max" | "max", [left, right]) => Dim::max(&size(&left.value)?, &size(&right.value)?),
                (name, _) => name.starts_with("T.").then_some(Dim::UNKNOWN)?,
            },
        })
    }
}
