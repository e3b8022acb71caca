//! Making an input's dim static or dynamic, with Reshape targets and declarations following.
//!
//! The change is made on a fork of the analysis. What must follow is found by comparing that with the model as it was,
//! both inferred without their declarations, which still tell of the old size. Declarations follow last, once the
//! change is shown to be right, so that they never cover up a fault.

use rustc_hash::FxHashSet;
use tensorlint_analysis::{Analysis, Control, Inference, ItemView, Options, ScopeView};
use tensorlint_dims::{Dim, Symbol};
use tensorlint_formats::TextEdit;
use tensorlint_graph::{Decl, Edit, Name, Role};

use super::reshape::Reshapes;
use super::{reach, rows};
use crate::mentions::expression;
use crate::snapshot::View;
use crate::subject::{declared_dims, dim_name};
use crate::{Snapshot, diff};

/// A change to the size of some inputs.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Resize {
    /// Gives a named dim a size.
    Named(Name, i64),
    /// Sets one axis of these inputs.
    Axis { inputs: Vec<Name>, axis: usize, to: Dim },
}

/// What can be done to an axis of a declaration, with a title for each.
pub(super) fn offers(view: &View<'_>, item: &ItemView<'_>, axis: usize) -> Vec<(String, Resize)> {
    let Some((role, decl)) = item.decl().filter(|(_, decl)| item.scope().is_main() && decl.data.is_none()) else {
        return Vec::new();
    };
    let (inputs, requirements) = (&item.scope().graph().inputs, &view.inference.solved().requirements);
    let Some(dim) = declared_dims(decl).get(axis) else { return Vec::new() };
    let least = |symbol: Symbol| {
        let sample = requirements.sample(std::slice::from_ref(&symbol), 1);
        sample.and_then(|sizes| Some(sizes.into_iter().find(|size| size.0 == symbol)?.1)).unwrap_or(1)
    };
    if let Some(name) = dim_name(dim) {
        let size = view.inference.options().dims.get(name).copied().unwrap_or_else(|| least(Symbol::named(name)));
        let offer = (format!("Make {} static: {size}", Name::new(name).quoted()), Resize::Named(name.into(), size));
        return Vec::from_iter(inputs.iter().any(|input| declared_dims(input).contains(dim)).then_some(offer));
    } else if role != Role::Input {
        return Vec::new();
    }
    let (shown, own) = (decl.name.quoted(), vec![decl.name]);
    if dim.as_i64().is_none_or(|size| size < 0) {
        let known = item.output(0).and_then(|value| value.fact().shape()?.get(axis)?.as_i64());
        let size = known.unwrap_or_else(|| least(Symbol::unnamed(&decl.name, axis)));
        return vec![(
            format!("Make axis {axis} of {shown} static: {size}"),
            Resize::Axis { inputs: own, axis, to: size.into() },
        )];
    }
    let to = Dim::named(&fresh_name(inputs.iter().chain(item.scope().graph().outputs.iter()).map(|it| &**it), axis));
    let is_weight = |input: &Decl| item.scope().value(input.name).is_some_and(|value| value.definers().len() > 1);
    let is_alike =
        |it: &&std::sync::Arc<Decl>| it.data.is_none() && declared_dims(it).get(axis) == Some(dim) && !is_weight(it);
    let alike: Vec<_> = inputs.iter().filter(is_alike).map(|input| input.name).collect();
    let mut offers =
        vec![(format!("Make axis {axis} of {shown} dynamic"), Resize::Axis { inputs: own, axis, to: to.clone() })];
    if alike.len() > 1 {
        let title = format!("Make axis {axis} dynamic in the {} inputs where it is {dim}", alike.len());
        offers.push((title, Resize::Axis { inputs: alike, axis, to }));
    }
    offers
}

fn fresh_name<'a>(decls: impl Iterator<Item = &'a Decl>, axis: usize) -> String {
    let taken: FxHashSet<_> = decls.flat_map(declared_dims).filter_map(dim_name).collect();
    let stem = if axis == 0 { "batch".into() } else { format!("dim{axis}") };
    let mut names = [stem.clone()].into_iter().chain((2..).map(|count| format!("{stem}_{count}")));
    names.find(|name| !taken.contains(name.as_str())).unwrap_or(stem)
}

/// An axis of some inputs that had a fixed size, and now has a name.
pub(super) struct FreedAxis {
    pub inputs: Vec<Name>,
    pub axis: usize,
    pub old_size: i64,
    pub dim: Symbol,
}

impl FreedAxis {
    /// Lets the Reshapes of `fork` follow the new dim. The error says why it may not reach the outputs intact.
    fn pass_through(&self, original: &Analysis, fork: &mut Fork) -> Result<(), String> {
        let source = fork.source;
        let (_, before) = original.models().nth(source).ok_or("the model is gone")?;
        let guessed = Reshapes::of(before).follow(fork, Some(self.old_size))?;
        reach::refuse_new_faults(original, &fork.analysis, source)?;
        reach::refuse_other_sizes_failing(original, &fork.analysis, source, self)?;
        reach::refuse_lost_dim(fork.view()?.inference, self)?;
        // A size of 1 leaves no trace in the shapes, so only running the model shows where it went.
        if self.old_size == 1 || guessed.is_some() {
            rows::compare(original, &fork.analysis, source, self, guessed)?;
        }
        Ok(())
    }
}

/// An analysis of one model that edits are tried on.
pub(super) struct Fork {
    analysis: Analysis,
    source: usize,
}

impl Fork {
    pub fn view(&self) -> Result<View<'_>, String> {
        Snapshot::of(&self.analysis).views().nth(self.source).ok_or_else(|| "the change would break the model".into())
    }

    pub fn apply(&mut self, edits: &[Edit]) -> Result<(), String> {
        let (mut document, options) = (self.analysis.document().clone(), self.analysis.options().clone());
        document.apply(&self.view()?.spell(edits)?);
        self.analysis.update(document, &options, &mut Control::default()).map_err(|_| "it was cancelled".into())
    }
}

/// The main graph and its subgraphs. A function's body is shared by all its calls, so it cannot follow one.
pub(super) fn own_scopes(inference: &Inference) -> Vec<ScopeView<'_>> {
    let (mut scopes, mut next) = (vec![inference.main()], 0);
    while let Some(scope) = scopes.get(next) {
        let nested: Vec<_> = scope.nesting().iter().flat_map(ItemView::bodies).collect();
        scopes.extend(nested.into_iter().filter(|body| body.function().is_none()));
        next += 1;
    }
    scopes
}

impl Resize {
    pub fn apply(&self, view: &View<'_>) -> Result<Vec<TextEdit>, String> {
        let options = Options { ignore_declared: true, ..Options::default() };
        let mut fork = Fork { analysis: Analysis::new(view.snapshot.document.clone(), &options), source: view.index };
        let original = fork.analysis.clone();
        let before = fork.view()?.inference.clone();
        let edits = self.first_edits(&before);
        if let (Resize::Named(name, _), true) = (self, edits.is_empty()) {
            return Err(format!("no dim is called {}", name.quoted()));
        }
        fork.apply(&edits)?;
        match self.freed_axis(&before) {
            Some(freed) => freed.pass_through(&original, &mut fork).map_err(|reason| {
                format!("cannot make axis {} dynamic, so nothing is changed: {reason}", freed.axis)
            })?,
            None => {
                Reshapes::of(&before).follow(&mut fork, None)?;
                reach::refuse_new_faults(&original, &fork.analysis, view.index)
                    .map_err(|reason| format!("the model does not work at that size: {reason}"))?;
            }
        }
        let edits = declarations(&before, fork.view()?.inference);
        fork.apply(&edits)?;
        Ok(diff::differences(view.text(), fork.analysis.document().text()))
    }

    /// The name of the dim that it brings in, if it makes an axis dynamic.
    pub fn new_dim(&self) -> Option<&Symbol> {
        match self {
            Resize::Axis { to, .. } => to.as_symbol(),
            Resize::Named(..) => None,
        }
    }

    fn freed_axis(&self, before: &Inference) -> Option<FreedAxis> {
        let Resize::Axis { inputs, axis, .. } = self else { return None };
        let input = before.model().graph.inputs.iter().find(|decl| inputs.contains(&decl.name))?;
        let old_size = declared_dims(input).get(*axis)?.as_i64()?;
        Some(FreedAxis { inputs: inputs.clone(), axis: *axis, old_size, dim: self.new_dim()?.clone() })
    }

    fn first_edits(&self, inference: &Inference) -> Vec<Edit> {
        match self {
            Resize::Axis { inputs, axis, to } => {
                let decls = inference.model().graph.inputs.iter().filter(|decl| inputs.contains(&decl.name));
                decls.filter_map(|decl| retyped(decl, |at, _| (at == *axis).then(|| to.clone()))).collect()
            }
            Resize::Named(name, size) => {
                let symbol = Symbol::named(name);
                let fixed = |_, dim: &Dim| match dim_name(dim)? {
                    written if written == name.as_str() => Some(Dim::from(*size)),
                    written => {
                        let expression = expression(written).filter(|it| it.symbols().contains(&symbol))?;
                        Some(expression.substitute(&|found| (*found == symbol).then(|| Dim::from(*size))))
                    }
                };
                let mut edits = Vec::new();
                inference.model().walk(&mut |graph| {
                    let decls = graph.inputs.iter().chain(graph.outputs.iter()).chain(graph.locals.iter());
                    edits.extend(decls.filter_map(|decl| retyped(decl, fixed)));
                });
                edits
            }
        }
    }
}

/// The edit that gives each axis of a declaration the dim that `change` has for it, if that changes anything.
fn retyped(decl: &Decl, change: impl Fn(usize, &Dim) -> Option<Dim>) -> Option<Edit> {
    let mut ty = decl.ty.clone();
    for (axis, dim) in ty.innermost_mut()?.shape.as_mut()?.iter_mut().enumerate() {
        *dim = change(axis, dim).unwrap_or_else(|| dim.clone());
    }
    (decl.data.is_none() && ty != decl.ty).then_some(Edit::SetType(decl.id, ty))
}

/// The edits that bring each declared dim whose inferred size has changed into line.
fn declarations(before: &Inference, after: &Inference) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (old, new) in own_scopes(before).iter().zip(own_scopes(after)) {
        let graph = new.graph();
        let inputs = graph.inputs.iter().filter(|_| !new.is_main());
        for decl in inputs.chain(graph.outputs.iter()).chain(graph.locals.iter()) {
            let dims = |inference: &Inference, scope: &ScopeView<'_>| {
                let ty = inference.solved().shown(&scope.value(decl.name)?.fact().ty).into_owned();
                ty.innermost()?.shape.clone().filter(|dims| dims.len() == declared_dims(decl).len())
            };
            let Some((old, new)) = dims(before, old).zip(dims(after, &new)) else { continue };
            edits.extend(retyped(decl, |axis, declared| match &new[axis] {
                dim if *dim == old[axis] => None,
                dim if dim.is_printable() => Some(dim.clone()),
                _ => declared.as_i64().map(|_| Dim::UNKNOWN),
            }));
        }
    }
    edits
}
