//! Refactorings and model surgery. Listing them is cheap; the work is done when one is picked.

mod reach;
mod reshape;
mod resize;
mod rows;

use tensorlint_analysis::{ItemView, Options, ValueView};
use tensorlint_formats::{TextEdit, TextFix, print, surgery};
use tensorlint_graph::{Decl, Dialect, Edit, Name, Part, Role, TextKind, Type};

use self::resize::Resize;
use crate::snapshot::View;
use crate::subject::Subject;
use crate::{Snapshot, diff};

/// A change on offer.
#[derive(Clone, Debug, PartialEq)]
pub struct Refactoring {
    /// No two at one offset have the same.
    pub title: String,
    source: usize,
    plan: Plan,
}

#[derive(Clone, Debug, PartialEq)]
enum Plan {
    Ready(Vec<TextEdit>),
    Resize(Resize),
    Expose(Name),
    Extract(Name),
    Annotate,
}

/// What a refactoring comes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Edits(Vec<TextEdit>),
    /// A model for the same folder. `tag` can stand in a file name.
    NewFile {
        tag: String,
        text: String,
    },
}

impl Refactoring {
    /// Whether it may run the model, and may end in a refusal that the user should read.
    pub fn must_be_proved(&self) -> bool {
        matches!(&self.plan, Plan::Resize(resize) if resize.new_dim().is_some())
    }

    /// Whether it gives a [`Change::NewFile`].
    pub fn makes_file(&self) -> bool {
        matches!(self.plan, Plan::Extract(_))
    }
}

impl Snapshot<'_> {
    /// The refactorings that apply at `offset`.
    pub fn refactorings(self, offset: usize) -> Vec<Refactoring> {
        let Some(view) = self.view_at(offset) else { return Vec::new() };
        let item = view.source.place_at(offset).and_then(|place| view.item(place.item));
        let ready = item.iter().flat_map(|item| self.analysis.refactorings(view.index, item.id()));
        let mut plans: Vec<_> = ready.map(|TextFix { title, edits, .. }| (title, Plan::Ready(edits))).collect();

        let model = view.source.model();
        if model.dialect == Dialect::Onnx && matches!(model.kind, TextKind::Model | TextKind::Graph) {
            match view.subject(offset).map(|found| found.0) {
                Some(Subject::Dim(item, axis)) => {
                    plans.extend(
                        resize::offers(&view, &item, axis).into_iter().map(|(title, it)| (title, Plan::Resize(it))),
                    );
                }
                Some(Subject::Value(value)) => plans.extend(of_value(&value)),
                Some(Subject::Op(item)) => plans.extend(item.output(0).iter().flat_map(of_value)),
                _ => {}
            }
            let is_on_name = view.source.place_at(offset) == Some(model.graph.id.at(Part::Name));
            let declares =
                |item: &ItemView<'_>| item.scope().is_main() && item.decl().is_some_and(|it| it.1.data.is_none());
            if is_on_name || item.as_ref().is_some_and(declares) {
                plans.push(("Write inferred types into the declarations".into(), Plan::Annotate));
            }
        }
        plans.into_iter().map(|(title, plan)| Refactoring { title, source: view.index, plan }).collect()
    }

    /// Works out one of [`Snapshot::refactorings`]. The error says why it cannot be done.
    pub fn refactor(self, refactoring: &Refactoring) -> Result<Change, String> {
        let view = self.views().nth(refactoring.source).ok_or("the model is gone")?;
        let edits = match &refactoring.plan {
            Plan::Ready(edits) => edits.clone(),
            Plan::Resize(resize) => resize.apply(&view)?,
            Plan::Expose(name) => {
                let decl = Decl { name: *name, ty: declarable(&view, *name)?, ..Decl::default() };
                view.spell(&[Edit::AddDecl { graph: view.source.model().graph.id, role: Role::Output, decl }])?
            }
            Plan::Extract(name) => return extract(&view, *name),
            Plan::Annotate => {
                self.analysis.annotation(view.index, &Options::default()).ok_or("the types cannot be written here")?
            }
        };
        if edits.is_empty() { Err("there is nothing to change".into()) } else { Ok(Change::Edits(edits)) }
    }

    /// The edits that give the dim `name` of the model at `offset`, or of the first, a fixed size.
    pub fn make_dim_static(
        self,
        offset: Option<usize>,
        name: &str,
        size: i64,
    ) -> Option<Result<Vec<TextEdit>, String>> {
        Some(Resize::Named(name.into(), size).apply(&self.chosen_view(offset)?))
    }

    /// The edits that apply every safe fix.
    pub fn fix_all(self) -> Vec<TextEdit> {
        let (fixed, applied) = self.analysis.fix_all(false);
        if applied.is_empty() { Vec::new() } else { diff::differences(self.document.text(), fixed.document().text()) }
    }
}

fn of_value(value: &ValueView<'_>) -> Vec<(String, Plan)> {
    let (name, mut plans) = (value.name(), Vec::new());
    if value.scope().is_main() && value.definer().is_some_and(|definer| definer.node().is_some()) {
        if !value.declarations().iter().any(|item| matches!(item.decl(), Some((Role::Output, _)))) {
            plans.push((format!("Expose {} as an output", name.quoted()), Plan::Expose(name)));
        }
        plans.push((format!("Extract what {} depends on to a new model", name.quoted()), Plan::Extract(name)));
    }
    plans
}

/// The type to give a value of the main graph as an output.
fn declarable(view: &View<'_>, name: Name) -> Result<Type, String> {
    // Sizes that the user has bound for now must not end up in the file.
    let (_, inference) = view.snapshot.analysis.unbound().models().nth(view.index).ok_or("the model is gone")?;
    let ty = inference.main().value(name).map(|value| inference.solved().shown(&value.fact().ty).into_owned());
    let ty = ty.filter(|ty| ty.innermost().is_some_and(|tensor| tensor.dtype.is_some()));
    ty.ok_or_else(|| format!("an output needs a type, and that of {} is not known", name.quoted()))
}

fn extract(view: &View<'_>, name: Name) -> Result<Change, String> {
    let model = surgery::extract(view.source.model(), &[(name, declarable(view, name)?)]);
    let mut is_broken = model.header.broken;
    model.walk(&mut |graph| is_broken |= graph.nodes.iter().any(|node| node.broken));
    if is_broken {
        return Err(format!("what {} depends on has a syntax error", name.quoted()));
    }
    let words: Vec<_> = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let tag = words.join("_");
    let tag = if tag.is_empty() { "part" } else { &tag[tag.len().saturating_sub(48)..] };
    Ok(Change::NewFile { tag: tag.into(), text: print::model(&model) })
}
