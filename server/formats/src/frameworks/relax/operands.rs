//! Expressions as nodes and operands.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Name, Tensor, Type, limits};

use super::function::Function;
use super::types::named_dtype;
use crate::frameworks::expression::{Expression, Form};
use crate::frameworks::pieces::{Operand, Spanned, Statement};

/// The ops whose first argument is a tuple of tensors. Its members become operands, so that trails can follow them.
const VARIADIC: &[&str] = &["R.concat", "R.stack", "R.einsum"];

const OPERATORS: &[(&str, &str)] = &[
    ("+", "R.add"),
    ("-", "R.subtract"),
    ("*", "R.multiply"),
    ("/", "R.divide"),
    ("//", "R.floor_divide"),
    ("%", "R.mod"),
    ("**", "R.power"),
];

impl<'t> Function<'t, '_> {
    pub(super) fn knows(&self, name: &str) -> bool {
        self.bindings.get(name).is_some() || self.globals.contains_key(name)
    }

    /// `written` as a size, if it is arithmetic on numbers and symbols.
    fn symbolic(&self, written: &Expression<'t>) -> Option<Dim> {
        written.size(&|name| match self.globals.get(name) {
            _ if self.bindings.get(name).is_some() => None,
            Some(global) => Some(global.clone()).filter(|global| !global.is_unknown()),
            None => self.symbols.contains(name).then(|| Dim::named(name)),
        })
    }

    /// The node that computes `value`, as yet without its result.
    pub(super) fn application(&mut self, value: &Expression<'t>, annotation: Option<&Expression<'t>>) -> Statement {
        let operator = |symbol| OPERATORS.iter().find(|row| row.0 == symbol).map(|row| row.1);
        let (op, at, operands) = match (&value.form, value.call()) {
            _ if self.symbolic(value).is_some() => ("alias", 0..0, vec![self.operand(value).into()]),
            (Form::Call(callee, _), Some((name, _))) if !is_literal(name) => {
                (name, callee.range.clone(), self.arguments(value))
            }
            (Form::Items(items), _) => ("tuple", 0..0, self.operands(items)),
            (Form::Index(sides), _) if !is_metadata(value) => ("getitem", 0..0, self.operands(&sides[..])),
            (Form::Binary(symbol, sides), _) if operator(symbol.value).is_some() => {
                (operator(symbol.value).unwrap_or_default(), symbol.range.clone(), self.operands(&sides[..]))
            }
            (Form::Negative(inner), _) => ("R.negative", 0..0, vec![self.operand(inner).into()]),
            _ => ("alias", 0..0, vec![self.operand(value).into()]),
        };
        let mut statement =
            Statement { whole: value.range.clone(), op: Spanned::new(op, at), operands, ..Statement::default() };
        if let Some(attributes) = self.signature_of(op) {
            (statement.op.value, statement.attributes) = (Name::new("call"), attributes);
        }
        annotation.into_iter().for_each(|annotation| statement.print(&self.printed(annotation).ty));
        statement
    }

    fn operands(&mut self, items: &[Expression<'t>]) -> Vec<Operand> {
        items.iter().map(|item| self.operand(item).into()).collect()
    }

    pub(super) fn arguments(&mut self, call: &Expression<'t>) -> Vec<Operand> {
        let Some((name, arguments)) = call.call() else { return Vec::new() };
        let (mut operands, mut members) = (Vec::new(), Vec::new());
        for (position, argument) in arguments.iter().enumerate() {
            let keyword = argument.keyword.as_ref().map_or(Name::EMPTY, |keyword| Name::new(keyword.value));
            match &argument.value.form {
                Form::Items(items) if position == 0 && VARIADIC.contains(&name) => {
                    operands.push(Operand::default());
                    members = self.operands(items);
                }
                _ => operands.push(Operand { keyword, value: self.operand(&argument.value) }),
            }
        }
        operands.extend(members.into_iter().map(|member| Operand { keyword: Name::new("tensors"), ..member }));
        operands
    }

    /// The value of an argument. What is written in place gets a hidden name.
    pub(super) fn operand(&mut self, written: &Expression<'t>) -> Spanned<Name> {
        let range = written.range.clone();
        if let Some(name) = written.name().and_then(|name| self.bindings.get(name)) {
            return Spanned::new(name, range);
        } else if let Some(tensor) = constant(written).or_else(|| written.tensor(DType::Int64, DType::Double)) {
            return self.builder.literal(range, tensor);
        } else if let Some(size) = self.symbolic(written) {
            let sizes = self.builder.sizes(range.clone(), vec![size]);
            return self.builder.inline("R.prim_value", range, vec![sizes.into()]);
        }
        match (&written.form, written.call()) {
            (Form::None, _) => Spanned::new(Name::EMPTY, range),
            (Form::Name(name), _) if !self.is_open && !self.knows(name) && !name.contains('.') => {
                Spanned::new(*name, range)
            }
            (_, Some(("R.shape", [only]))) => match &only.value.form {
                Form::Items(dims) => self.sizes(written, dims.iter().map(|dim| self.dim(dim)).collect()),
                _ => self.unknown(written, Type::Unknown),
            },
            (_, Some(("R.Tensor", _))) => self.tensor_type(written),
            (_, Some(("R.const", _))) => {
                self.unknown(written, Type::tensor(written.argument(1, "dtype").and_then(named_dtype), None))
            }
            _ if is_metadata(written) => self.unknown(written, Type::tensor(None, None)),
            (Form::Items(items), _) if items.iter().all(|item| self.symbolic(item).is_some()) => {
                self.sizes(written, items.iter().map(|item| self.dim(item)).collect())
            }
            (Form::Binary(symbol, _), _) if OPERATORS.iter().all(|row| row.0 != symbol.value) => {
                self.unknown(written, Type::Unknown)
            }
            (Form::Items(_) | Form::Index(_) | Form::Binary(..) | Form::Negative(_), _) => self.nested(written),
            (_, Some((name, _))) if !is_literal(name) => self.nested(written),
            _ => self.unknown(written, Type::Unknown),
        }
    }

    fn nested(&mut self, written: &Expression<'t>) -> Spanned<Name> {
        let (statement, name) = (self.application(written, None), self.builder.inline_name(written.range.clone()));
        self.builder.node(Statement { results: vec![name.clone()], ..statement });
        name
    }

    fn unknown(&mut self, written: &Expression<'t>, ty: Type) -> Spanned<Name> {
        let name = self.builder.inline_name(written.range.clone());
        self.builder.given(name.clone(), ty);
        name
    }

    fn sizes(&mut self, written: &Expression<'t>, dims: Vec<Dim>) -> Spanned<Name> {
        match dims.iter().map(Dim::as_i64).collect::<Option<Vec<_>>>() {
            Some(numbers) => self.builder.literal(written.range.clone(), Tensor::int64s(&numbers)),
            None => self.builder.sizes(written.range.clone(), dims),
        }
    }

    /// A type that is an argument, as in `R.match_cast`: a value of that type.
    fn tensor_type(&mut self, written: &Expression<'t>) -> Spanned<Name> {
        let ty = self.printed(written).ty;
        let Some(dims) = ty.shape().filter(|dims| dims.len() <= limits::RANK) else {
            return self.unknown(written, ty.without_shape());
        };
        let operands = [self.unknown(written, ty.without_shape()), self.sizes(written, dims.to_vec())];
        self.builder.inline("R.Tensor", written.range.clone(), operands.map(Operand::from).into())
    }
}

/// Whether a call of `name` spells a value rather than computing one.
fn is_literal(name: &str) -> bool {
    matches!(name, "R.const" | "R.shape" | "R.Tensor" | "R.str" | "R.dtype" | "R.ExternFunc") || name.starts_with("T.")
}

/// `metadata["ir.GenericConst"][3]`: a constant that the text leaves out.
fn is_metadata(written: &Expression<'_>) -> bool {
    let Form::Index(outer) = &written.form else { return false };
    matches!(&outer[0].form, Form::Index(inner) if inner[0].name() == Some("metadata"))
}

/// The tensor of `R.const(value, dtype)`.
fn constant(written: &Expression<'_>) -> Option<Tensor> {
    let value = written.argument(0, "value").filter(|_| written.call().is_some_and(|call| call.0 == "R.const"))?;
    let dtype = written.argument(1, "dtype").filter(|dtype| !matches!(dtype.form, Form::None));
    let tensor = match value.form {
        Form::Text(text) => Tensor::scalar(DType::Double, text.parse().ok()?),
        _ => value.tensor(DType::Int32, DType::Double).filter(|tensor| tensor.strings().is_none())?,
    };
    let own = if tensor.dtype().is_float() { DType::Float } else { tensor.dtype() };
    let dtype = dtype.map_or(Some(own), named_dtype)?;
    Some(match tensor.ints().filter(|_| dtype.is_integer()) {
        Some(ints) => Tensor::from_i64(dtype, tensor.shape(), ints.to_vec()),
        None => Tensor::from_f64(dtype, tensor.shape(), tensor.to_f64().into_owned()),
    })
}
