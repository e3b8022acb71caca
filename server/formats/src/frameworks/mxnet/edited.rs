//! Reading one node again after an edit, if it keeps its name and asks no other node for more results.

use std::ops::Range;
use std::sync::Arc;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, parse_to_ast};
use tensorlint_graph::{Dialect, Name};

use super::{JSON, Symbol, list, reference};
use crate::change::Change;
use crate::frameworks::builder::Builder;
use crate::frameworks::spans::{Counts, SpannedModel, Stretches};
use crate::source::Graphs;
use crate::{Context, Source};

/// A file, and what it takes to read one of its nodes again.
pub(super) struct SymbolFile {
    pub source: SpannedModel,
    pub stretches: Stretches,
    pub layout: Arc<Layout>,
}

pub(super) struct Layout {
    /// For each node, the names of its results.
    pub results: Vec<Vec<Name>>,
    /// What a written shape has for a size that it leaves open.
    pub unknown_size: i64,
    pub nodes: Vec<NodeLayout>,
}

/// What must stay the same of a node for the others to read as they did.
pub(super) struct NodeLayout {
    pub items: Range<Counts>,
    pub id_before: u32,
    pub name: Option<Name>,
    pub later_results_used: Vec<(usize, usize)>,
}

impl Graphs for SymbolFile {
    fn count(&self) -> usize {
        1
    }

    fn get(&self, index: usize) -> Option<&dyn Source> {
        (index == 0).then_some(&self.source)
    }

    fn edited(&self, text: &str, change: Change, _: &Context) -> Option<Arc<dyn Graphs>> {
        let (index, change, stretches) = self.stretches.follow(change)?;
        let (old, own) = (&self.layout.nodes[index], text.get(change.start..change.new_end)?);
        let node = parse_to_ast(own, &CollectOptions::default(), &JSON).ok()?.value?;
        let is_alone = own[..node.start()].trim_ascii().is_empty() && node.end() == own.len();
        if !is_alone || name_of(&node) != old.name || later_results_used(&node) != old.later_results_used {
            return None;
        }
        let mut builder = Builder::new(Dialect::MxNet, own);
        builder.go_on_from(old.id_before);
        Symbol { builder: &mut builder, layout: &self.layout }.node(index, &node);
        if old.items.start.plus(builder.counts()) != old.items.end {
            return None;
        }
        let patch = builder.into_patch(|range| change.start + range.start..change.start + range.end);
        let source = self.source.patched(change, old.items.clone(), patch)?;
        Some(Arc::new(SymbolFile { source, stretches, layout: self.layout.clone() }))
    }
}

pub(super) fn name_of(node: &Value<'_>) -> Option<Name> {
    Some(Name::new(&node.as_object()?.get_string("name")?.value))
}

pub(super) fn later_results_used(node: &Value<'_>) -> Vec<(usize, usize)> {
    let uses = node.as_object().map_or(&[][..], |node| list(node, "inputs"));
    uses.iter().filter_map(reference).filter(|&(_, result)| result > 0).collect()
}
