//! A declared type contradicts what the node makes.

use tensorlint_dims::{Dim, Symbol, SymbolKind};
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, DType, Decl, Edit, Literal, Name, Part, Role, Type};
use tensorlint_ops::{Aspect, Reach};

use super::pinned_dim;
use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::{Fix, Plan, converted, retarget};
use crate::engine::{ItemFault, ItemView, ScopeView, ValueView};
use crate::mending::declarations::{Corrections, corrected};
use crate::mending::{division, realign, squeeze_axes};
use crate::trail::Lead;

pub const CODE: Code = Code::new("declaration-mismatch");

pub(crate) const DEFINITION: Definition = Definition {
    check_item: Some(check),
    check_graph: Some(check_static_outputs),
    ..Definition::new(CODE, Severity::Error, Group::Shapes, PAGE)
};

const PAGE: &str = r"A declared type contradicts what the node makes.

The kind, the dtype, the rank and numeric dims are compared. Outside the inputs a dim name is only an alias, and -1 is
unknown. Declarations that are stale for one reason are reported once, and corrected together. That fix is safe for value
infos. For an output of the model it is unsafe, since it may be the graph that is wrong. So another `perm`
or `keepdims` is offered first, and where two operands stretch each other, the fix lines them up instead.

An output that is declared with a number where its size follows a dynamic input is a warning. ONNX Runtime runs such a
model at other sizes, and warns each time.

```bad
g (float[N,4] X) => (float[N,4] Y) <float[N,8] h> {
  h = Relu (X)
  Y = Neg (h)
}
```
```good
g (float[N,4] X) => (float[N,4] Y) <float[N,4] h> {
  h = Relu (X)
  Y = Neg (h)
}
```
";

/// The most elements of a default that a fix writes out again.
const MOST_REWRITTEN: usize = 1_000;
/// The most outputs that are looked at for a static size, since that is done at every keystroke.
const MOST_OUTPUTS: usize = 256;

fn check<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    for fault in item.faults() {
        let ItemFault::Declared { name, declaration, aspect } = *fault else { continue };
        let (Some(value), Some(declaration)) = (item.scope().value(name), item.scope().item(declaration)) else {
            continue;
        };
        let Some((_, decl)) = declaration.decl() else { continue };
        if item.has_role(Role::Input) && decl.data.is_some() {
            drafts.extend(unfit_default(item, decl));
        } else if checked.is_onnx() {
            drafts.extend(false_declaration(item, value, decl, aspect));
        } else {
            drafts.extend(false_print(item, &value, decl, aspect));
        }
    }
}

fn check_static_outputs<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    // After a fault or a pinned dim, the declaration is most likely the part that is right.
    let is_sound = drafts.iter().all(|draft| draft.severity != Severity::Error && draft.code != pinned_dim::CODE);
    if scope.is_main() && checked.is_onnx() && is_sound && !checked.inference.options().ignore_declared {
        let outputs = scope.graph().outputs.iter().take(MOST_OUTPUTS);
        drafts.extend(outputs.filter_map(|output| static_output(checked, scope, output)));
    }
}

fn static_output<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, output: &'a Decl) -> Option<Draft<'a>> {
    let value = scope.value(output.name)?;
    let (declared, solved) = (output.ty.shape()?, checked.inference.solved());
    let can_differ = |(dim, declared): (&Dim, &Dim)| {
        let Some(size) = declared.as_i64().filter(|&size| size >= 0 && dim.as_i64().is_none()) else { return false };
        let symbols = dim.symbols();
        let differs_near = |near: i64| {
            let sizes = solved.requirements.sample(&symbols, near).unwrap_or_default();
            let size_of = |symbol: &Symbol| sizes.iter().find(|(own, _)| own == symbol).map(|(_, size)| *size);
            dim.evaluate(&size_of).is_some_and(|found| found != size)
        };
        symbols.iter().all(|symbol| symbol.kind() == SymbolKind::Named) && [2, 64, 1000].into_iter().any(differs_near)
    };
    let axis = value.shape()?.iter().zip(declared).position(can_differ)?;
    let (item, ty) = (value.definer()?, solved.shown(&value.fact().ty).into_owned());
    let message = format!(
        "{}, but it is declared {}, so ONNX Runtime warns at every other size",
        what_is_made(&item, &value, &ty.to_string()),
        output.ty
    );
    let (id, name) = (output.id, output.name);
    let draft = DEFINITION
        .on(&item, value.place()?.part, message)
        .severity(Severity::Warning)
        .note(id.at(Part::Dim(axis)), format!("{} is declared {}", value.quoted(), output.ty))
        .following(Lead::new(&value, Aspect::Dim(axis)))
        .merging(Merging::OncePer(Name::new(&value.shape()?[axis].to_string())));
    Some(draft.fix(Fix::later(move |grounds| {
        let ty = grounds.declared().inference.main().value(name)?.fact().ty.clone();
        Some(Fix::new_unsafe(format!("Declare {} as {ty}", name.quoted()), vec![Edit::SetType(id, ty)]))
    })))
}

fn what_is_made(item: &ItemView<'_>, value: &ValueView<'_>, ty: &str) -> String {
    match item.node() {
        Some(node) => format!("{} makes {} {ty}", node.op.quoted().trim_matches('`'), value.quoted()),
        None => format!("{} is {ty}", value.quoted()),
    }
}

/// A type for a message. A scalar's is spelled like a bare dtype, so it is called one.
fn described(ty: &Type) -> String {
    if ty.shape() == Some(&[]) { format!("a scalar {ty}") } else { ty.to_string() }
}

fn false_declaration<'a>(
    item: &ItemView<'a>,
    value: ValueView<'a>,
    decl: &'a Decl,
    aspect: Aspect,
) -> Option<Draft<'a>> {
    let is_shape = aspect != Aspect::DType;
    if is_shape && item.never_runs() {
        return None;
    }
    let message =
        format!("{}, but it is declared {}", what_is_made(item, &value, &described(&value.fact().ty)), decl.ty);
    let part = if let Aspect::Dim(axis) = aspect { Part::Dim(axis) } else { Part::Type };
    let mut draft = DEFINITION
        .on(item, value.place()?.part, message)
        .note(decl.id.at(part), format!("{} is declared {}", value.quoted(), decl.ty))
        .following(Lead::new(&value, aspect))
        .merging(Merging::Declaration);
    draft.is_conditional = is_shape && item.scope().reach() == Reach::Maybe;
    Some(draft.when_shown(move |draft| match decl.ty.shape() {
        Some(declared) if is_shape => add_shape_fixes(draft, declared),
        _ => add_dtype_fixes(draft, &value, if is_shape { None } else { decl.ty.dtype() }),
    }))
}

/// Either the declaration or the graph is wrong.
fn add_shape_fixes(draft: &mut Draft<'_>, declared: &[Dim]) {
    let corrections = Corrections::of(draft);
    let mut realignments = realign::realignments(draft);
    if realignments.is_empty() {
        draft.fixes.extend(draft.item.as_ref().and_then(|item| realign::other_attribute(item, declared)));
        // A value info is often just stale, while an output says what the author wanted.
        if corrections.are_safe() {
            draft.prefer(corrections.into_fix(true));
        } else {
            draft.fixes.push(corrections.into_fix(false));
        }
    } else {
        // A new declaration would hide a broadcast that went wrong.
        realignments.push(corrections.into_fix(false));
        draft.fixes.push(Fix::FirstOf(realignments));
    }
    squeeze_axes::offer(draft);
}

fn add_dtype_fixes(draft: &mut Draft<'_>, value: &ValueView<'_>, declared: Option<DType>) {
    let corrections = Corrections::of(draft);
    let is_safe = corrections.are_safe();
    draft.fixes.push(corrections.into_fix(is_safe));
    let Some(declared) = declared else { return };
    match division::integer_division_behind(value) {
        Some(quotient) if declared.is_float() => division::explain(draft, &quotient, declared),
        _ => draft.fixes.extend(cast_as_declared(value, declared)),
    }
}

/// The fix that makes the graph give the dtype that is declared.
fn cast_as_declared(value: &ValueView<'_>, declared: DType) -> Option<Fix> {
    let definer = value.definer()?;
    if definer.cast_target().is_some() {
        return Some(Fix::new_unsafe(format!("Cast to {declared}, as declared"), retarget(&definer, declared)?));
    } else if definer.node().is_none() || value.users().iter().any(|user| user.node().is_some()) {
        return None;
    }
    let mut plan = Plan::default();
    plan.cast_result(value, value.dtype()?, declared)?;
    Some(Fix::new_unsafe(format!("Cast {} to {declared}, as declared", value.quoted()), plan.finish()))
}

/// An input whose initializer has another type than it is declared with.
fn unfit_default<'a>(input: &ItemView<'a>, initializer: &Decl) -> Option<Draft<'a>> {
    let (decl, given) = (input.decl()?.1, initializer.data.as_ref()?.ty());
    let (name, ty) = (decl.name.quoted(), corrected(&decl.ty, &given));
    let message = format!("the input {name} is declared {}, but its default is {}", decl.ty, described(&given));
    let draft = DEFINITION
        .on(input, Part::Type, message)
        .note(initializer.id.at(Part::Type), format!("the default is {given}"))
        .fix(decl.ty.dtype().and_then(|to| retype_default(initializer, to)))
        .fix(Fix::new_unsafe(format!("Declare {name} as {ty}"), vec![Edit::SetType(decl.id, ty)]));
    Some(draft)
}

fn retype_default(initializer: &Decl, to: DType) -> Option<Fix> {
    let literal = initializer.data.as_ref()?;
    if literal.dtype == to || literal.count() > MOST_REWRITTEN {
        return None;
    }
    let edit = Edit::SetData(initializer.id, Literal::of(converted(literal.tensor().ok()?, to)?));
    Some(Fix::new_unsafe(format!("Write the default as {to}"), vec![edit]))
}

/// In another framework's file, a printed type that contradicts inference. It is the type that is underlined.
fn false_print<'a>(item: &ItemView<'a>, value: &ValueView<'a>, decl: &Decl, aspect: Aspect) -> Option<Draft<'a>> {
    let printed = item.dialect().type_name(&decl.ty);
    let mut message = format!("{}, but it is printed as {printed}", what_is_made(item, value, &value.type_name()));
    let mut part = Part::Type;
    if let Aspect::Dim(axis) = aspect {
        let (inferred, printed) = (value.fact().ty.dims()?.get(axis)?, decl.ty.dims()?.get(axis)?);
        message += &format!(": axis {axis} is {inferred}, not {printed}");
        part = Part::Dim(axis);
    }
    let draft = DEFINITION.at(decl.id.at(part), message).about(item);
    Some(draft.following(Lead::new(value, aspect)).merging(Merging::Declaration))
}
