//! Repairs for `dtype-mismatch` and `unsupported-dtype`: casting an operand, retyping a constant, and removing a
//! rounding op that has nothing to round.

use tensorlint_graph::{DType, Part};
use tensorlint_ops::schema::Schema;
use tensorlint_ops::{At, Fault};

use super::{Report, division, operators, quotients};
use crate::fixes::{Plan, compute_all_in, compute_in, converted, is_own_constant};
use crate::{ItemView, Repair, ValueView, code};

pub(super) fn detail<'a>(report: &mut Report<'a>, item: &ItemView<'a>, fault: &Fault) -> Option<()> {
    let At::Input(operand) = fault.at else { return None };
    let (node, schema, refused) = (item.node()?, item.resolved()?.schema?, item.input(operand)?);
    let (constraint, dtype) = (schema.input(operand)?.constraint, refused.fact().dtype()?);
    if ["Floor", "Ceil", "Round"].iter().any(|op| node.is(op)) && (dtype.is_integer() || dtype == DType::Bool) {
        return remove_rounding(report, item, &refused);
    }
    let is_tied = |&index: &usize| schema.input(index).is_some_and(|formal| formal.constraint == constraint);
    let tied: Vec<_> = (0..node.inputs.len().min(64)).filter(is_tied).filter_map(|index| item.input(index)).collect();
    let allowed = schema.constraints[constraint].tensors;
    let is_result_tied = schema.output(0).is_some_and(|formal| formal.constraint == constraint);
    let declared = item.output(0).filter(|_| is_result_tied).and_then(|result| declared_dtype(&result));

    let mut targets: Vec<_> =
        tied.iter().filter_map(|value| value.fact().dtype()).filter(|&it| allowed.contains(it)).collect();
    targets.sort_by_key(|&to| {
        let is_free = tied.iter().all(|value| value.fact().dtype() == Some(to) || is_retypable(item, value, to));
        std::cmp::Reverse((node.is("Div") && to.is_float(), declared == Some(to), is_free, to.is_float(), to.bits()))
    });
    targets.dedup();
    if let Some(declared) =
        declared.filter(|to| to.is_float() && node.is("Div") && !targets.iter().any(|it| it.is_float()))
    {
        targets.insert(0, declared);
    }
    if targets.is_empty() {
        let is_whole = !dtype.is_float() && !node.is("Div");
        let usual = if is_whole {
            [DType::Int64, DType::Int32, DType::Float]
        } else {
            [DType::Float, DType::Int64, DType::Int32]
        };
        let declared = declared.filter(|to| to.is_float() || !node.is("Div"));
        let as_wide = allowed.iter().filter(|to| to.bits() >= dtype.bits());
        targets.extend(
            declared.into_iter().chain(usual).chain(as_wide).chain(allowed.iter()).find(|&to| allowed.contains(to)),
        );
        // Casting would drop fractions, so an opset that takes them is the better cure.
        if dtype.is_float() && targets.iter().all(|to| !to.is_float()) {
            let takes_it = |later: &Schema| {
                later.input(operand).is_some_and(|it| later.constraints[it.constraint].tensors.contains(dtype))
            };
            report.repairs.extend(operators::upgrade(item, takes_it));
        }
    }
    // The same fault at other nodes is part of this diagnostic, so a fix must mend those too.
    let mut asked = vec![(item.clone(), operand)];
    for other in
        report.merged.iter().filter(|other| matches!(other.code, code::DTYPE_MISMATCH | code::UNSUPPORTED_DTYPE))
    {
        let near =
            other.item.clone().filter(|it| it.scope().graph().id == item.scope().graph().id && it.id() != item.id());
        if let (Some(near), Part::Input(operand)) = (near, other.place.part) {
            asked.push((near, operand));
        }
    }
    for &to in targets.iter().take(2) {
        let changed: Vec<_> = tied.iter().filter(|value| value.fact().dtype() != Some(to)).collect();
        let title = match changed[..] {
            [only] if is_retypable(item, only, to) => format!("Write {} as {to}", only.name().quoted()),
            [only] => format!("Cast {} to {to}", only.name().quoted()),
            _ => format!("Cast the operands to {to}"),
        };
        report.repairs.extend(compute_all_in(&asked, to).map(|edits| Repair::risky(title, edits)));
    }
    let wanted = targets.iter().copied().find(|to| to.is_float())?;
    let is_float_needed = fault.code == code::DTYPE_MISMATCH || !allowed.contains(DType::Int64);
    tied.iter().filter(|_| is_float_needed).find_map(|value| division::explain(report, value, wanted))
}

fn declared_dtype(value: &ValueView<'_>) -> Option<DType> {
    value.declarations().iter().find_map(|declaration| declaration.decl()?.1.ty.dtype())
}

fn is_retypable(user: &ItemView<'_>, value: &ValueView<'_>, to: DType) -> bool {
    is_own_constant(user, value) && value.fact().constant().is_some_and(|tensor| converted(tensor, to).is_some())
}

fn remove_rounding(report: &mut Report<'_>, item: &ItemView<'_>, operand: &ValueView<'_>) -> Option<()> {
    let (op, dtype) = (item.node()?.op, operand.fact().dtype()?);
    report.message =
        format!("{op} takes only floats, and {} is {dtype}, which has nothing to round", operand.name().quoted());
    if let Some(division) = quotients::maker(operand).filter(|maker| maker.is("Div") && op != "Floor") {
        report.repairs.extend(division::cast_operands(&division, None));
    }
    let id = item.id();
    report.repairs.push(Repair::later(move |grounds| grounds.declared().agreed(id, without_rounding)));
    let to = item.output(0).and_then(|result| declared_dtype(&result)).filter(|to| to.is_float())?;
    report.repairs.push(Repair::risky(format!("Cast {} to {to}", operand.name().quoted()), compute_in(item, 0, to)?));
    Some(())
}

/// The repair that takes out a rounding op, if its operand has nothing to round.
fn without_rounding(item: &ItemView<'_>) -> Option<Repair> {
    let (op, operand) = (item.node()?.op, item.input(0)?);
    if operand.fact().dtype()?.is_float() {
        return None;
    }
    let mut plan = Plan::default();
    plan.bypass(item)?;
    // Floor of an integer quotient is meant to round down, which Div alone does not do for negative numbers.
    let safe = quotients::maker(&operand).is_none_or(|maker| !maker.is("Div"));
    Some(Repair::Graph { title: format!("Remove the {op}"), safe, edits: plan.finish() })
}
