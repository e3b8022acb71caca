//! `ir-version`, `opset-version`, `missing-type` and `unknown-rank`: what onnx's checker asks of a model as a whole.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Decl, Dialect, Edit, Header, ItemId, Name, Part, Role, TextKind, Type};
use tensorlint_ops::schema;

use super::redeclare::spelled;
use super::{Kind, Report, Subject};
use crate::{ItemView, Repair, ScopeView, code};

const LATEST_IR_VERSION: i64 = 14;

/// The IR version that was current when `opset` of the default domain came out.
pub(super) fn ir_version_for(opset: i64) -> i64 {
    const FIRST_OPSETS: [i64; 11] = [9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28];
    3 + FIRST_OPSETS.iter().filter(|&&first| first <= opset).count() as i64
}

/// The IR version in which `dtype` appeared.
fn ir_version_of(dtype: DType) -> i64 {
    match dtype.code() {
        ..=15 => 3,
        16 => 4,
        17..=20 => 9,
        21 | 22 => 10,
        23 => 11,
        24 => 12,
        25 | 26 => 13,
        _ => 14,
    }
}

fn is_whole_model(subject: Subject<'_>) -> bool {
    let model = subject.source.model();
    model.dialect == Dialect::Onnx && model.kind == TextKind::Model && !model.header.broken
}

fn set_version(header: &Header, least: i64) -> Repair {
    let version = header.opset(Name::EMPTY).map_or(8, ir_version_for).max(least);
    Repair::safe(format!("Set ir_version to {version}"), vec![Edit::SetIrVersion { header: header.id, version }])
}

pub(super) fn check<'a>(subject: Subject<'a>, scope: &ScopeView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let (header, graph) = (scope.header(), scope.graph());
    if !scope.is_main() || !is_whole_model(subject) || graph.id == ItemId::NONE {
        return None;
    }
    let mut say = |severity, message: String| {
        let report = Report::at(header.id.at(Part::Whole), code::IR_VERSION, severity, message);
        reports.push(report.repair(set_version(header, 4)));
    };
    let is_no_input = |decl: &&std::sync::Arc<Decl>| {
        decl.data.is_some() && scope.own_value(decl.name).is_some_and(|value| value.definers().len() == 1)
    };
    match header.ir_version {
        // Then the missing import is reported, and its fix adds both.
        None if header.opsets.is_empty() && !graph.nodes.is_empty() => {}
        None => say(Severity::Error, "the header gives no `ir_version`".into()),
        Some(version @ ..=0) => say(Severity::Error, format!("`ir_version` must be positive, but is {version}")),
        Some(version @ 1..3) if !header.opsets.is_empty() => {
            say(Severity::Error, format!("`opset_import` needs IR version 3 or later, but this is version {version}"));
        }
        Some(version) if version > LATEST_IR_VERSION => {
            say(Severity::Warning, format!("IR version {version} is past {LATEST_IR_VERSION}, the newest known"));
        }
        Some(version @ 1..=3) => {
            if let Some(decl) = graph.locals.iter().find(is_no_input) {
                let name = decl.name.quoted();
                say(
                    Severity::Warning,
                    format!("in IR version {version} every initializer must be an input, but {name} is not"),
                );
            }
        }
        Some(_) => {}
    }
    for (index, opset) in header.opsets.iter().enumerate() {
        let latest =
            schema::latest_opset(&opset.domain).filter(|_| opset.domain.is_empty() || opset.domain == "ai.onnx.ml");
        let (severity, message) = match (opset.version, latest) {
            (version @ ..=0, Some(_)) => (Severity::Error, format!("there is no opset {version}; they count from 1")),
            (version, Some(latest)) if version > latest => {
                (Severity::Info, format!("opset {version} is past {latest}, the newest known, and is checked as that"))
            }
            _ => continue,
        };
        reports.push(Report::at(header.id.at(Part::Opset(index)), code::OPSET_VERSION, severity, message));
    }
    Some(())
}

fn lacks_rank(ty: &Type) -> bool {
    match ty {
        Type::Unknown => true,
        Type::Tensor(tensor) | Type::Sparse(tensor) => tensor.shape.is_none() || tensor.dtype.is_none(),
        _ => false,
    }
}

pub(super) fn watches_decl(role: Role, decl: &Decl, is_main: bool) -> bool {
    is_main && role != Role::Local && (lacks_rank(&decl.ty) || decl.ty.dtype().is_some_and(|it| ir_version_of(it) > 3))
}

/// The types of the model's inputs and outputs.
pub(super) fn check_decl<'a>(subject: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let (role, decl) = item.decl().filter(|(role, decl)| watches_decl(*role, decl, item.scope().is_main()))?;
    let (header, name) = (is_whole_model(subject).then(|| item.scope().header())?, decl.name.quoted());
    if let (Some(dtype), Some(version @ 3..)) = (decl.ty.dtype(), header.ir_version)
        && version < ir_version_of(dtype)
    {
        let message = format!("{dtype} needs IR version {}, but the model has version {version}", ir_version_of(dtype));
        let report =
            Report::on(item, Part::Type, code::IR_VERSION, Severity::Info, message).kind(Kind::Once(Name::EMPTY));
        reports.push(report.repair(set_version(header, ir_version_of(dtype))));
    }
    let inferred = &item.scope().value(decl.name).filter(|_| lacks_rank(&decl.ty) && decl.data.is_none())?.fact().ty;
    let is_untyped = decl.ty.innermost().is_none_or(|tensor| tensor.dtype.is_none());
    let what = if is_untyped { "type" } else { "rank" };
    let side = if role == Role::Input { "input" } else { "output" };
    let report = if role == Role::Input && is_untyped && inferred.dtype().is_none() {
        Report::on(item, Part::Name, code::MISSING_TYPE, Severity::Error, format!("the input {name} has no type"))
    } else {
        let message = format!("the {side} {name} is declared without a {what}, which onnx's checker rejects");
        Report::on(item, Part::Whole, code::UNKNOWN_RANK, Severity::Hint, message)
    };
    reports.push(if role == Role::Output { report.repair(declaring(decl)) } else { report });
    Some(())
}

/// The repair that gives an output the type that it has for every input.
fn declaring(output: &Decl) -> Repair {
    let (id, name, declared) = (output.id, output.name, output.ty.clone());
    Repair::later(move |grounds| {
        let inferred = grounds.guaranteed().type_at(id, name)?;
        if lacks_rank(&inferred) || inferred.differs_in_kind(&declared) {
            return None;
        }
        let ty = spelled(&inferred);
        Some(Repair::safe(format!("Declare {} as {ty}", name.quoted()), vec![Edit::SetType(id, ty)]))
    })
}
