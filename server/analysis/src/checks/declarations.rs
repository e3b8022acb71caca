//! `declaration-mismatch`: a declared type contradicts what the node makes.

use tensorlint_dims::Dim;
use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Dialect, Edit, Name, Node, Part, Role, Type};
use tensorlint_ops::{Aspect, Reach};

use super::redeclare::{Corrections, corrected};
use super::{Kind, Report, Subject, division, layouts, squeezes};
use crate::fixes::{Plan, cast_target, converted, retarget};
use crate::trail::Lead;
use crate::{Finding, ItemView, Repair, ValueView, code};

pub(super) fn check<'a>(subject: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    for finding in item.findings() {
        if let Finding::Declared { name, declaration, aspect } = *finding {
            reports.extend(item.scope().item(declaration).and_then(|it| match subject.source.model().dialect {
                _ if matches!(item.decl(), Some((Role::Input, _))) && it.decl()?.1.data.is_some() => {
                    unfit_default(item, &it)
                }
                Dialect::Onnx => mismatch(item, name, &it, aspect),
                _ => false_claim(item, name, &it, aspect),
            }));
        }
    }
    Some(())
}

fn mismatch<'a>(item: &ItemView<'a>, name: Name, declaration: &ItemView<'a>, aspect: Aspect) -> Option<Report<'a>> {
    let (value, (_, decl)) = (item.scope().value(name)?, declaration.decl()?);
    let (reach, is_shape) = (item.scope().reach(), aspect != Aspect::DType);
    if is_shape && reach == Reach::Never {
        return None;
    }
    let (ty, quoted) = (described(&value.fact().ty), name.quoted());
    let lead = match item.node() {
        Some(node) => format!("{} makes {quoted} {ty}", node.op.quoted().trim_matches('`')),
        None => format!("{quoted} is {ty}"),
    };
    let message = format!("{lead}, but it is declared {}", decl.ty);
    let part = if let Aspect::Dim(axis) = aspect { Part::Dim(axis) } else { Part::Type };
    let mut report = Report::on(item, value.place()?.part, code::DECLARATION_MISMATCH, Severity::Error, message)
        .note(decl.id.at(part), format!("{quoted} is declared {}", decl.ty))
        .following(Lead::new(&value, aspect))
        .kind(Kind::Declaration);
    report.is_conditional = is_shape && reach == Reach::Maybe;
    Some(report.detail(move |report| {
        add_repairs(report, decl.ty.shape().filter(|_| is_shape));
        let wanted = decl.ty.dtype().filter(|_| !is_shape);
        wanted.and_then(|wanted| {
            division::explain(report, &value, wanted).or_else(|| cast_as_declared(report, &value, wanted))
        });
    }))
}

/// Either the declaration or the graph is wrong. `declared` is the declared shape, if that is what is contradicted.
fn add_repairs(report: &mut Report<'_>, declared: Option<&[Dim]>) {
    let corrections = Corrections::of(report);
    let is_safe = corrections.are_safe();
    let Some(declared) = declared else {
        report.repairs.push(corrections.into_repair(is_safe));
        return;
    };
    let mut realignments = layouts::realignments(report);
    if realignments.is_empty() {
        report.repairs.extend(report.item.as_ref().and_then(|item| layouts::other_attribute(item, declared)));
        // A value info is often just stale, while an output says what the author wanted.
        let position = if is_safe { 0 } else { report.repairs.len() };
        report.repairs.insert(position, corrections.into_repair(is_safe));
    } else {
        // A new declaration would hide a broadcast that went wrong.
        realignments.push(corrections.into_repair(false));
        report.repairs.push(Repair::FirstOf(realignments));
    }
    squeezes::offer_axes(report);
}

/// An input whose initializer has another type than it is declared with.
fn unfit_default<'a>(input: &ItemView<'a>, initializer: &ItemView<'a>) -> Option<Report<'a>> {
    let (decl, given) = (input.decl()?.1, initializer.decl()?.1.data.as_ref()?.ty());
    let (name, ty) = (decl.name.quoted(), corrected(&decl.ty, &given));
    let message = format!("the input {name} is declared {}, but its default is {}", decl.ty, described(&given));
    let repair = Repair::risky(format!("Declare {name} as {ty}"), vec![Edit::SetType(decl.id, ty)]);
    let report = Report::on(input, Part::Type, code::DECLARATION_MISMATCH, Severity::Error, message);
    let data =
        initializer.decl()?.1.data.as_ref().filter(|literal| literal.count() <= 1_000).and_then(|it| it.tensor().ok());
    let retyped = data.zip(decl.ty.dtype().filter(|&to| Some(to) != given.dtype())).and_then(|(data, to)| {
        let edit = Edit::SetData(initializer.id(), converted(data, to)?);
        Some(Repair::risky(format!("Write the default as {to}"), vec![edit]))
    });
    let report = report.note(initializer.id().at(Part::Type), format!("the default is {given}"));
    Some(retyped.into_iter().chain([repair]).fold(report, Report::repair))
}

/// A type for a message. A scalar's is spelled like a bare dtype, so it is called one.
fn described(ty: &Type) -> String {
    if ty.shape() == Some(&[]) { format!("a scalar {ty}") } else { ty.to_string() }
}

/// In another framework's file, a printed type that contradicts inference. It is the type that is underlined.
fn false_claim<'a>(item: &ItemView<'a>, name: Name, claim: &ItemView<'a>, aspect: Aspect) -> Option<Report<'a>> {
    let (value, (_, decl)) = (item.scope().value(name)?, claim.decl()?);
    let (ty, quoted) = (&value.fact().ty, name.quoted());
    let mut message = match item.node() {
        Some(node) => format!("{} makes {quoted} {ty}", node.op.quoted().trim_matches('`')),
        None => format!("{quoted} is {ty}"),
    } + &format!(", but it is printed as {}", decl.ty);
    let mut part = Part::Type;
    if let Aspect::Dim(axis) = aspect {
        let size = |ty: &Type| ty.innermost()?.shape.as_ref()?.get(axis).cloned();
        message += &format!(": axis {axis} is {}, not {}", size(ty)?, size(&decl.ty)?);
        part = Part::Dim(axis);
    }
    let mut report = Report::on(item, Part::Op, code::DECLARATION_MISMATCH, Severity::Error, message);
    report.place = decl.id.at(part);
    Some(report.following(Lead::new(&value, aspect)).kind(Kind::Declaration))
}

/// Offers to make the graph give the dtype that is declared.
fn cast_as_declared(report: &mut Report<'_>, value: &ValueView<'_>, wanted: DType) -> Option<()> {
    let (definer, name) = (value.definer()?, value.name());
    if cast_target(&definer).is_some() {
        let repair = Repair::risky(format!("Cast to {wanted}, as declared"), retarget(&definer, wanted)?);
        report.repairs.push(repair);
    } else if definer.node().is_some() && value.users().iter().all(|user| user.decl().is_some()) {
        let before = Plan::default().fresh(value.scope(), &format!("{name}_{}", value.fact().dtype()?));
        let cast = Node::new("Cast", &[before], &[name]).with("to", wanted);
        let edits = vec![Edit::Rename(value.place()?, before), Edit::InsertAfter(definer.id(), cast)];
        report.repairs.push(Repair::risky(format!("Cast {} to {wanted}, as declared", name.quoted()), edits));
    }
    Some(())
}
