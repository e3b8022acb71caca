//! The diagnostics that a picture marks, and their trails.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_analysis::{Diagnostic, ItemView, ValueView};
use tensorlint_formats::Severity;
use tensorlint_graph::{ItemId, Part, Role};

use crate::snapshot::{View, touches};

/// The item that is drawn for the one `id`: a value info stands for what defines its value.
pub(super) fn drawn<'a>(view: &View<'a>, id: ItemId) -> Option<ItemView<'a>> {
    let item = view.item(id)?;
    match item.decl() {
        Some((Role::Local, decl)) if decl.data.is_none() => item.scope().value(decl.name)?.definer(),
        _ => Some(item),
    }
}

/// A diagnostic and the item that it is on.
pub(super) type Fault<'d> = (ItemId, &'d Diagnostic);

pub(super) struct Faults<'v, 'd> {
    view: &'v View<'v>,
    /// The worst first.
    all: Vec<Fault<'d>>,
    pub by_item: FxHashMap<ItemId, &'d Diagnostic>,
}

impl<'v, 'd> Faults<'v, 'd> {
    pub fn of(view: &'v View<'v>, diagnostics: &'d [Diagnostic]) -> Faults<'v, 'd> {
        const MOST: usize = 500;
        let mut own: Vec<_> = diagnostics.iter().filter(|diagnostic| diagnostic.source == view.index).collect();
        own.sort_by_key(|diagnostic| diagnostic.severity);
        let placed = |it: &'d Diagnostic| Some((drawn(view, view.source.place_at(it.range.start)?.item)?.id(), it));
        let all: Vec<_> = own.into_iter().take(MOST).filter_map(placed).collect();
        Faults { view, by_item: all.iter().rev().copied().collect(), all }
    }

    pub fn is_serious(&self, id: ItemId) -> bool {
        self.by_item.get(&id).is_some_and(|worst| worst.severity <= Severity::Warning)
    }

    /// The worst error or warning on an item that `is_wanted` accepts.
    pub fn worst(&self, is_wanted: impl Fn(ItemId) -> bool) -> Option<Fault<'d>> {
        self.all.iter().copied().find(|(id, diagnostic)| diagnostic.severity <= Severity::Warning && is_wanted(*id))
    }

    /// The worst on the item `id`, or else the worst whose trail passes through it.
    pub fn concerning(&self, id: ItemId) -> Option<Fault<'d>> {
        let range = self.view.locate(id, Part::Whole)?;
        let passes = |fault: &Fault<'_>| fault.1.related.iter().any(|step| touches(&range, step.range.start));
        self.worst(|other| other == id).or_else(|| self.all.iter().copied().find(passes))
    }
}

/// The item of a fault, those of its related locations, and those by which a value gets from one to another.
pub(super) fn trail<'a>(view: &View<'a>, (id, diagnostic): &Fault<'_>) -> Vec<ItemView<'a>> {
    /// How many items upstream are searched for the way to a related location.
    const MOST_SEARCHED: usize = 300;
    let related = diagnostic.related.iter().filter_map(|step| Some(view.source.place_at(step.range.start)?.item));
    let mut items: Vec<_> = [*id].into_iter().chain(related).filter_map(|id| drawn(view, id)).collect();
    let ends: FxHashSet<_> = items.iter().map(ItemView::id).collect();
    // Each item found, with the index of the one that it was reached from.
    let mut found: Vec<_> = items.first().map(|item| (item.clone(), 0)).into_iter().collect();
    let (mut seen, mut next) = (FxHashSet::default(), 0);
    while next < found.len().min(MOST_SEARCHED) {
        let makers: Vec<_> = found[next].0.reads().iter().filter_map(ValueView::definer).collect();
        found.extend(makers.into_iter().filter(|maker| seen.insert(maker.id())).map(|maker| (maker, next)));
        next += 1;
    }
    for (_, mut from) in found.iter().filter(|(item, _)| ends.contains(&item.id())).cloned() {
        while from > 0 {
            items.push(found[from].0.clone());
            from = found[from].1;
        }
    }
    items
}
