//! Which Python line an item of a model came from.

use rustc_hash::FxHashSet;
use tensorlint_formats::Source;
use tensorlint_formats::origins::{Origin, Origins};
use tensorlint_graph::{Role, limits};
use tensorlint_ops::Trait;

use crate::Diagnostic;
use crate::engine::{Inference, ItemView, ValueView};

/// How many nodes without a stack trace are passed in each direction, to find those around them.
const MOST_PASSED: usize = 16;

/// One model, and the origins that its file records.
pub struct Tracer<'a> {
    pub origins: &'a Origins<'a>,
    pub source: &'a dyn Source,
    pub inference: &'a Inference,
}

impl Tracer<'_> {
    /// That of the item at `offset` of the text.
    pub fn at(&self, offset: usize) -> Option<Origin> {
        if self.origins.is_empty() {
            return None;
        }
        self.of(&self.inference.item(self.source.place_at(offset)?.item)?)
    }

    /// An input or a constant has no line, so a diagnostic on one takes that of the first node in its trail.
    pub fn of_diagnostic(&self, diagnostic: &Diagnostic) -> Option<Origin> {
        if self.origins.is_empty() {
            return None;
        }
        let item = self.inference.item(self.source.place_at(diagnostic.range.start)?.item)?;
        let of_trail = || diagnostic.related.iter().find_map(|step| self.at(step.range.start));
        if item.node().is_none() || item.has(Trait::Literal) {
            return self.of(&item).or_else(of_trail);
        }
        self.of(&item)
    }

    /// A declaration has that of the node that makes its value, and a constant that of its readers if they have one.
    pub fn of(&self, item: &ItemView<'_>) -> Option<Origin> {
        let maker = match item.decl() {
            Some((_, decl)) => item.scope().value(decl.name)?.definer()?,
            None => item.clone(),
        };
        if maker.has_role(Role::Local) || maker.has(Trait::Literal) {
            return self.recorded(&maker).or_else(|| same_line(self.nearest(&maker, readers)?));
        }
        maker.node()?;
        self.recorded(&maker).or_else(|| self.between_its_neighbours(&maker)).or_else(|| {
            // In a function, the line depends on the call.
            let mut around = maker.scope().enclosing_nodes().take_while(|_| maker.scope().call().is_none());
            around.find_map(|node| self.recorded(node))
        })
    }

    pub fn recorded(&self, item: &ItemView<'_>) -> Option<Origin> {
        self.origins.of(self.source, item.node()?)
    }

    /// The name and the class of each module around a node: from its label, or else from what the exporter has recorded.
    pub fn modules(&self, item: &ItemView<'_>) -> Option<Vec<(String, String)>> {
        if let Some(path) = item.node()?.module_path() {
            let names = path.split('/').filter(|name| !name.is_empty()).take(limits::MODULE_DEPTH);
            return Some(names.map(|name| (name.to_owned(), String::new())).collect());
        }
        let modules = self.recorded(item)?.modules;
        let named = modules.windows(2).map(|pair| {
            let own = pair[1].path.strip_prefix(&pair[0].path).unwrap_or(&pair[1].path);
            (own.trim_start_matches('.').to_owned(), pair[1].class.clone())
        });
        Some(named.collect()).filter(|_| !modules.is_empty())
    }

    /// An optimizer makes nodes without a trace. If all before and after one came from the same line, so did it.
    fn between_its_neighbours(&self, item: &ItemView<'_>) -> Option<Origin> {
        let before = self.nearest(item, |item| item.reads().iter().filter_map(ValueView::definer).collect())?;
        let after = self.nearest(item, readers)?;
        if before.is_empty() || after.is_empty() { None } else { same_line([before, after].concat()) }
    }

    /// `None` if the search meets an input or an output, or goes too far.
    fn nearest<'v>(&self, start: &ItemView<'v>, next: fn(&ItemView<'v>) -> Vec<ItemView<'v>>) -> Option<Vec<Origin>> {
        let (mut waiting, mut passed, mut found) = (next(start), FxHashSet::default(), Vec::new());
        while let Some(item) = waiting.pop() {
            match (self.recorded(&item), item.decl()) {
                (Some(origin), _) => found.push(origin),
                (None, Some((_, decl))) if decl.data.is_some() => {}
                (None, None) if passed.len() < MOST_PASSED => {
                    if passed.insert(item.id()) {
                        waiting.extend(next(&item));
                    }
                }
                (None, _) => return None,
            }
        }
        Some(found)
    }
}

fn readers<'v>(item: &ItemView<'v>) -> Vec<ItemView<'v>> {
    item.outputs().iter().flat_map(ValueView::users).collect()
}

/// One of `origins`, if all are the same line in the same module.
fn same_line(origins: Vec<Origin>) -> Option<Origin> {
    let first = origins.first()?;
    origins.iter().all(|other| other.frames == first.frames && other.modules == first.modules).then(|| first.clone())
}
