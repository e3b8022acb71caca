//! What can be done at the cursor. Listing is cheap; the work is done when one is picked.

use rustc_hash::FxHashSet;
use tensorlint_analysis::surgery::Operation;
use tensorlint_analysis::{ItemView, ValueView};
use tensorlint_dims::{Dim, Symbol};
use tensorlint_formats::TextEdit;
use tensorlint_graph::{Decl, Dialect, Graph, ItemId, Name, Part, Role, TextKind};

use crate::snapshot::View;
use crate::subject::{Subject, declared_dims};
use crate::{Snapshot, diff};

/// The opsets that runtimes and accelerators most often stop at.
const COMMON_OPSETS: [i64; 6] = [11, 13, 17, 18, 21, 23];

/// A change on offer.
#[derive(Clone, Debug, PartialEq)]
pub struct Refactoring {
    pub title: String,
    /// Which of the document's models it is about.
    pub source: usize,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// It has been worked out already.
    Edits(Vec<TextEdit>),
    Operation(Operation),
}

type Offer = (String, Operation);

impl Snapshot<'_> {
    /// The refactorings that apply at `offset`.
    pub fn refactorings(self, offset: usize) -> Vec<Refactoring> {
        let Some(view) = self.view_at(offset) else { return Vec::new() };
        let source = view.index;
        let item = view.source.place_at(offset).and_then(|place| view.item(place.item));
        let mut all = Vec::new();
        for fix in item.iter().flat_map(|item| self.analysis.refactorings(source, item.id())) {
            all.push(Refactoring { title: fix.title, source, action: Action::Edits(fix.edits) });
        }
        for (title, operation) in operations(&view, item.as_ref(), offset) {
            all.push(Refactoring { title, source, action: Action::Operation(operation) });
        }
        all
    }

    /// The edits that apply every safe fix.
    pub fn fix_all(self) -> Vec<TextEdit> {
        let (fixed, applied) = self.analysis.fix_all(false);
        if applied.is_empty() { Vec::new() } else { diff::differences(self.document.text(), fixed.document().text()) }
    }
}

fn operations(view: &View<'_>, item: Option<&ItemView<'_>>, offset: usize) -> Vec<Offer> {
    let model = view.source.model();
    if model.dialect != Dialect::Onnx || !matches!(model.kind, TextKind::Model | TextKind::Graph) {
        return Vec::new();
    }
    let mut offers = match view.subject(offset) {
        Some((Subject::Dim(item, axis), _)) => of_dim(view, &item, axis),
        Some((Subject::Value(value), _)) => of_value(&value),
        Some((Subject::Op(item), _)) => item.output(0).map(|result| of_value(&result)).unwrap_or_default(),
        _ => Vec::new(),
    };
    let is_on_name = view.source.place_at(offset) == Some(model.graph.id.at(Part::Name));
    if is_on_name || item.and_then(main_declaration).is_some() {
        offers.push(("Write inferred types into the declarations".into(), Operation::Annotate));
    }
    if is_on_name {
        offers.push(("Fold what is constant".into(), Operation::Fold));
    }
    if view.source.place_at(offset).is_some_and(|place| place.item == model.header.id && place.item != ItemId::NONE) {
        let now = model.header.opset(Name::EMPTY);
        let others = COMMON_OPSETS.into_iter().filter(|&version| now.is_some_and(|now| now != version));
        offers.extend(
            others.map(|version| (format!("Convert the model to opset {version}"), Operation::Opset { version })),
        );
    }
    offers
}

/// The declaration, if `item` is one of the main graph that holds only a type.
fn main_declaration<'a>(item: &ItemView<'a>) -> Option<&'a Decl> {
    let (_, decl) = item.decl()?;
    (item.scope().is_main() && decl.data.is_none()).then_some(decl)
}

fn of_value(value: &ValueView<'_>) -> Vec<Offer> {
    let mut offers = Vec::new();
    if value.scope().is_main() && value.definer().is_some_and(|definer| definer.node().is_some()) {
        let (quoted, name) = (value.quoted(), value.name().to_string());
        if !value.is_output() {
            offers.push((format!("Expose {quoted} as an output"), Operation::Expose { values: vec![name.clone()] }));
        }
        let extracting = Operation::Extract { values: vec![name], from: Vec::new() };
        offers.push((format!("Extract what {quoted} depends on to a new model"), extracting));
    }
    offers
}

fn of_dim(view: &View<'_>, item: &ItemView<'_>, axis: usize) -> Vec<Offer> {
    let Some(decl) = main_declaration(item) else { return Vec::new() };
    let Some(dim) = declared_dims(decl).get(axis) else { return Vec::new() };
    if let Some(name) = dim.name() {
        if !item.scope().graph().inputs.iter().any(|input| declared_dims(input).contains(dim)) {
            return Vec::new();
        }
        let bound = view.inference.options().dims.get(name).copied();
        let size = bound.unwrap_or_else(|| least_size(view, Symbol::named(name)));
        vec![(
            format!("Make {} static: {size}", Name::new(name).quoted()),
            Operation::FixDim { name: name.into(), size },
        )]
    } else if !item.has_role(Role::Input) {
        Vec::new()
    } else if dim.as_i64().is_none_or(|size| size < 0) {
        let known = item.output(0).and_then(|value| value.shape()?.get(axis)?.as_i64());
        let size = known.unwrap_or_else(|| least_size(view, Symbol::unnamed(&decl.name, axis)));
        let title = format!("Make axis {axis} of {} static: {size}", decl.name.quoted());
        vec![(title, Operation::FixAxis { input: decl.name.to_string(), axis, size })]
    } else {
        of_fixed_axis(item, decl, axis, dim)
    }
}

fn least_size(view: &View<'_>, symbol: Symbol) -> i64 {
    let sizes = view.inference.solved().requirements.sample(std::slice::from_ref(&symbol), 1);
    sizes.into_iter().flatten().find(|(found, _)| *found == symbol).map_or(1, |(_, size)| size)
}

fn of_fixed_axis(item: &ItemView<'_>, decl: &Decl, axis: usize, size: &Dim) -> Vec<Offer> {
    let graph = item.scope().graph();
    let freeing = |inputs: Vec<String>| Operation::FreeAxes {
        axes: inputs.into_iter().map(|input| (input, axis)).collect(),
        name: fresh_name(graph, axis),
    };
    let title = format!("Make axis {axis} of {} dynamic", decl.name.quoted());
    let mut offers = vec![(title, freeing(vec![decl.name.to_string()]))];
    let mut alike = Vec::new();
    for input in graph.inputs.iter().filter(|input| declared_dims(input).get(axis) == Some(size)) {
        let has_initializer = item.scope().value(input.name).is_some_and(|value| value.definers().len() > 1);
        if input.data.is_none() && !has_initializer {
            alike.push(input.name.to_string());
        }
    }
    if alike.len() > 1 {
        offers.push((
            format!("Make axis {axis} dynamic in the {} inputs where it is {size}", alike.len()),
            freeing(alike),
        ));
    }
    offers
}

fn fresh_name(graph: &Graph, axis: usize) -> String {
    let dims = graph.inputs.iter().chain(graph.outputs.iter()).flat_map(|decl| declared_dims(decl));
    let taken: FxHashSet<_> = dims.filter_map(Dim::name).collect();
    let stem = if axis == 0 { "batch".into() } else { format!("dim{axis}") };
    let mut name = stem.clone();
    let mut count = 1;
    while taken.contains(name.as_str()) {
        count += 1;
        name = format!("{stem}_{count}");
    }
    name
}
