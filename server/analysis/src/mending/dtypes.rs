//! Fixes for an operand of the wrong dtype: casting it, retyping a constant, and removing a rounding op that has
//! nothing to round.

use std::cmp::Reverse;

use tensorlint_graph::DTypeSet;
use tensorlint_graph::{DType, Part, code};
use tensorlint_ops::schema::Schema;
use tensorlint_ops::{At, Fault, Trait};

use super::{division, opsets, quotient_uses};
use crate::drafting::Draft;
use crate::editing::{Fix, Plan, compute_all_in, compute_in, converted};
use crate::engine::{ItemView, ValueView};

const MOST_OPERANDS: usize = 64;

/// An operand that a node refuses, and those that must share its dtype.
struct Refused<'a> {
    item: ItemView<'a>,
    operand: usize,
    dtype: DType,
    /// Itself, and the other operands with the same constraint.
    tied: Vec<ValueView<'a>>,
    allowed: DTypeSet,
    /// The declared dtype of the result, if that has the same constraint.
    declared: Option<DType>,
}

impl<'a> Refused<'a> {
    fn of(item: &ItemView<'a>, fault: &Fault) -> Option<Refused<'a>> {
        let At::Input(operand) = fault.at else { return None };
        let schema = item.schema()?;
        let constraint = schema.input(operand)?.constraint;
        let is_tied = |index: &usize| schema.input(*index).is_some_and(|formal| formal.constraint == constraint);
        let operands = 0..item.node()?.inputs.len().min(MOST_OPERANDS);
        let is_result_tied = schema.output(0).is_some_and(|formal| formal.constraint == constraint);
        Some(Refused {
            item: item.clone(),
            operand,
            dtype: item.input(operand)?.dtype()?,
            tied: operands.filter(is_tied).filter_map(|index| item.input(index)).collect(),
            allowed: schema.constraints[constraint].tensors,
            declared: if is_result_tied { item.output(0).and_then(|result| result.declared_dtype()) } else { None },
        })
    }

    /// The allowed dtypes that an operand has already, the likeliest first. A Div most likely wants floats.
    fn dtypes_at_hand(&self) -> Vec<DType> {
        let is_division = self.item.is("Div");
        let mut dtypes: Vec<_> = self.tied.iter().filter_map(ValueView::dtype).collect();
        dtypes.retain(|&dtype| self.allowed.contains(dtype));
        dtypes.sort_by_key(|&to| {
            let needs_no_cast = self.tied.iter().all(|value| value.dtype() == Some(to) || self.can_retype(value, to));
            Reverse((is_division && to.is_float(), self.declared == Some(to), needs_no_cast, to.is_float(), to.bits()))
        });
        dtypes.dedup();
        if let Some(declared) = self.declared
            && is_division
            && declared.is_float()
            && !dtypes.iter().any(|dtype| dtype.is_float())
        {
            dtypes.insert(0, declared);
        }
        dtypes
    }

    /// The dtype to take where no operand has an allowed one.
    fn usual_dtype(&self) -> Option<DType> {
        let is_division = self.item.is("Div");
        let mut choices = Vec::from_iter(self.declared.filter(|to| to.is_float() || !is_division));
        if self.dtype.is_float() || is_division {
            choices.extend([DType::Float, DType::Int64, DType::Int32]);
        } else {
            choices.extend([DType::Int64, DType::Int32, DType::Float]);
        }
        choices.extend(self.allowed.iter().filter(|to| to.bits() >= self.dtype.bits()));
        choices.extend(self.allowed.iter());
        choices.into_iter().find(|&to| self.allowed.contains(to))
    }

    fn is_taken_by(&self, schema: &Schema) -> bool {
        schema.input(self.operand).is_some_and(|it| schema.constraints[it.constraint].tensors.contains(self.dtype))
    }

    fn can_retype(&self, value: &ValueView<'_>, to: DType) -> bool {
        value.is_own_constant_of(&self.item) && value.constant().is_some_and(|tensor| converted(tensor, to).is_some())
    }

    fn title(&self, to: DType) -> String {
        let changed: Vec<_> = self.tied.iter().filter(|value| value.dtype() != Some(to)).collect();
        match changed[..] {
            [only] if self.can_retype(only, to) => format!("Write {} as {to}", only.quoted()),
            [only] => format!("Cast {} to {to}", only.quoted()),
            _ => format!("Cast the operands to {to}"),
        }
    }
}

/// Adds the fixes for `fault`, which refuses the dtype of an operand of `item`.
pub(crate) fn offer<'a>(draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    let Some(refused) = Refused::of(item, fault) else { return };
    if item.has(Trait::Rounds) && (refused.dtype.is_integer() || refused.dtype == DType::Bool) {
        return offer_without_rounding(draft, item, refused.dtype);
    }
    let mut dtypes = refused.dtypes_at_hand();
    if dtypes.is_empty() {
        dtypes.extend(refused.usual_dtype());
        // Casting would drop fractions, so an opset that takes them is the better cure.
        if refused.dtype.is_float() && dtypes.iter().all(|to| !to.is_float()) {
            draft.fixes.extend(opsets::first_later(item, |later| refused.is_taken_by(later)));
        }
    }
    let operands = refused_operands(draft, &refused);
    for &to in dtypes.iter().take(2) {
        draft.fixes.extend(compute_all_in(&operands, to).map(|edits| Fix::new_unsafe(refused.title(to), edits)));
    }
    let needs_float = fault.code == code::DTYPE_MISMATCH || !refused.allowed.contains(DType::Int64);
    if let Some(wanted) = dtypes.into_iter().find(|to| to.is_float())
        && needs_float
        && let Some(quotient) = refused.tied.iter().find_map(division::integer_division_behind)
    {
        division::explain(draft, &quotient, wanted);
    }
}

/// The same fault at other nodes is part of this diagnostic, so a fix must mend those too.
fn refused_operands<'a>(draft: &Draft<'a>, refused: &Refused<'a>) -> Vec<(ItemView<'a>, usize)> {
    let mut operands = vec![(refused.item.clone(), refused.operand)];
    for other in &draft.merged {
        if matches!(other.code, code::DTYPE_MISMATCH | code::UNSUPPORTED_DTYPE)
            && let (Some(item), Part::Input(operand)) = (&other.item, other.place.part)
            && item.scope().is_same_graph(refused.item.scope())
            && item.id() != refused.item.id()
        {
            operands.push((item.clone(), operand));
        }
    }
    operands
}

fn offer_without_rounding(draft: &mut Draft<'_>, item: &ItemView<'_>, dtype: DType) {
    let Some(operand) = item.input(0) else { return };
    let (op, name) = (item.op_name(), operand.quoted());
    draft.message = format!("{op} takes only floats, and {name} is {dtype}, which has nothing to round");
    if let Some(maker) = quotient_uses::maker(&operand)
        && !item.is("Floor")
    {
        draft.fixes.extend(division::cast_operands(&maker, None));
    }
    draft.fixes.push(Fix::if_declared(item.id(), without_rounding));
    if let Some(to) = item.output(0).and_then(|result| result.declared_dtype())
        && to.is_float()
    {
        draft.fixes.extend(compute_in(item, 0, to).map(|edits| Fix::new_unsafe(format!("Cast {name} to {to}"), edits)));
    }
}

/// The fix that takes out a rounding op, if its operand has nothing to round.
fn without_rounding(item: &ItemView<'_>) -> Option<Fix> {
    let operand = item.input(0)?;
    if operand.dtype()?.is_float() {
        return None;
    }
    let mut plan = Plan::default();
    plan.bypass(item)?;
    // Floor of an integer quotient is meant to round down, which Div alone does not do for negative numbers.
    let safe = quotient_uses::maker(&operand).is_none_or(|maker| !maker.is("Div"));
    Some(Fix::Graph { title: format!("Remove the {}", item.op_name()), safe, edits: plan.finish() })
}
