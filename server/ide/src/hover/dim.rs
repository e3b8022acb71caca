//! The hover on a dim: what it really is, where it comes from, and what is required of it.

use tensorlint_analysis::{ItemView, trail};
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::Role;
use tensorlint_ops::Aspect;

use super::cite;
use crate::Markup;
use crate::snapshot::View;
use crate::subject::declared_dims;

const MOST_REQUIREMENTS: usize = 12;

pub(super) fn describe(view: &View<'_>, item: &ItemView<'_>, axis: usize) -> Option<Markup> {
    let mut markup = Markup::default();
    let (role, decl) = item.decl()?;
    let (declared, value) = (declared_dims(decl).get(axis)?, item.scope().value(decl.name)?);
    let ty = view.shown(&value.fact().ty);
    let inferred = ty.innermost().and_then(|tensor| tensor.shape.as_ref()?.get(axis)).filter(|dim| dim.is_printable());
    let written = declared.name().map_or_else(|| declared.to_string(), String::from);
    markup.block(&match inferred.filter(|&inferred| inferred != declared) {
        Some(inferred) => format!("{written} = {inferred}"),
        None => written,
    });
    markup.paragraph().text(&format!("Axis {axis} of ")).code(&decl.name).text(".");
    if declared.name().is_some_and(|name| view.inference.options().dims.contains_key(name)) {
        markup.text(" Its size is set by the configuration.");
    }

    if role != Role::Input || !item.scope().is_main() {
        let steps = trail::explain(&value, Aspect::Dim(axis));
        let steps = steps.iter().filter(|step| step.place.item != decl.id);
        let mut steps: Vec<_> = steps.filter_map(|step| Some((view.line_of(step.place)?, step))).collect();
        steps.sort_by_key(|(line, _)| *line);
        for (index, (line, step)) in steps.into_iter().enumerate() {
            if index == 0 {
                markup.paragraph().text("Where it comes from:");
            }
            markup.item().text(&format!("line {line}: ")).sentence(&step.message);
        }
    }
    let symbols = inferred.map(Dim::symbols).unwrap_or_default();
    requirements(view, |concerned| concerned.iter().any(|symbol| symbols.contains(symbol)), &mut markup);
    Some(markup)
}

/// Lists the requirements on input sizes whose dims `is_wanted` accepts, each with the node that makes it.
pub(super) fn requirements(view: &View<'_>, is_wanted: impl Fn(&[Symbol]) -> bool, markup: &mut Markup) {
    let described = view.inference.solved().described().to_vec();
    let wanted: Vec<_> = described.iter().filter(|requirement| is_wanted(&requirement.symbols)).collect();
    if !wanted.is_empty() {
        markup.paragraph().text("Required:");
    }
    for requirement in wanted.iter().take(MOST_REQUIREMENTS) {
        markup.item().sentence(&requirement.words);
        if let Some(item) = view.inference.conditions().get(requirement.source).and_then(|(_, id)| view.item(*id)) {
            cite(view, &item, markup.text(", by "));
        }
    }
    if wanted.len() > MOST_REQUIREMENTS {
        markup.item().text(&format!("and {} more", wanted.len() - MOST_REQUIREMENTS));
    }
}
