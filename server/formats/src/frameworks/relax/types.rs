//! Annotations, and the sizes in them.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Dialect, Tensor, Type};

use super::function::Function;
use crate::frameworks::expression::{Expression, Form};
use crate::frameworks::pieces::{Printed, Spanned};

impl<'t> Function<'t, '_> {
    /// One dim of an annotation or of `R.shape`, where any name that is not a value is a symbol.
    pub(super) fn dim(&self, written: &Expression<'t>) -> Dim {
        let meaning = |name: &str| match self.globals.get(name) {
            _ if self.bindings.get(name).is_some() || name.contains('.') => Some(Dim::UNKNOWN),
            global => Some(global.cloned().unwrap_or_else(|| Dim::named(name))),
        };
        match written.form {
            Form::Text(text) => Dim::parse(text),
            _ => written.size(&meaning),
        }
        .unwrap_or_default()
    }

    /// The type of `R.Tensor(..)` or `R.Shape(..)`; of any other annotation, nothing.
    pub(super) fn printed(&self, annotation: &Expression<'t>) -> Printed {
        let mut printed = Printed { range: annotation.range.clone(), ..Printed::default() };
        let listed = |keyword| match annotation.argument(0, keyword).map(|dims| &dims.form) {
            Some(Form::Items(dims)) => Some(dims),
            _ => None,
        };
        let ndim = |position| match annotation.argument(position, "ndim")?.form {
            // One past the limit is enough to have it refused.
            Form::Int(rank @ 0..) => Some(rank.min(tensorlint_graph::limits::RANK as i64 + 1) as usize),
            _ => None,
        };
        match annotation.call().map(|(name, _)| name) {
            Some("R.Tensor") => {
                let dims = listed("shape");
                let dtype = annotation.argument(1, "dtype").or(annotation.argument(0, ""));
                let shape = dims.map(|dims| dims.iter().map(|dim| self.dim(dim)).collect());
                let shape = shape.or_else(|| Some(vec![Dim::UNKNOWN; ndim(3)?]));
                printed.ty = Type::tensor(dtype.and_then(named_dtype), shape);
                printed.dims = dims.into_iter().flatten().map(|dim| dim.range.clone()).collect();
            }
            Some("R.Shape") => {
                let length = listed("values").map(Vec::len).or_else(|| ndim(1));
                printed.ty = Type::tensor(DType::Int64, vec![length.map_or(Dim::UNKNOWN, Dim::from)]);
            }
            _ => {}
        }
        printed
    }

    /// Records that the file gives `value` the type `annotation`. Each member of a tuple gets a hidden value to claim.
    pub(super) fn claim(&mut self, value: &Spanned<tensorlint_graph::Name>, annotation: &Expression<'t>) {
        let Some(("R.Tuple", members)) = annotation.call() else {
            let printed = self.printed(annotation);
            if printed.ty != Type::Unknown {
                self.builder.claim(value.clone(), printed);
            }
            return;
        };
        for (index, member) in members.iter().enumerate() {
            let position = self.builder.literal(0..0, Tensor::from_i64(DType::Int64, &[], vec![index as i64]));
            let operands = vec![Spanned::new(value.value, 0..0).into(), position.into()];
            let title = format!("{}[{index}]", value.value);
            let item = self.builder.hidden("getitem", &title, member.value.range.clone(), operands);
            self.claim(&item, &member.value);
        }
    }
}

pub(super) fn named_dtype(written: &Expression<'_>) -> Option<DType> {
    if let Form::Text(name) = written.form { Dialect::Relax.dtype_named(name) } else { None }
}
