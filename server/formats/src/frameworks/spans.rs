//! The source of a framework's file: a model, and the range of each of its pieces.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_dims::Condition;
use tensorlint_graph::{Edit, Graph, ItemId, Model, Part, Place, code, limits};

use super::marks::{Kind, Mark, Marks};
use crate::change::Change;
use crate::{Source, TextEdit, TextFault};

/// The most faults kept for one graph.
pub(super) const MOST_PROBLEMS: usize = 100;

#[derive(Clone)]
pub(super) struct SpannedModel {
    pub model: Model,
    pub extent: Range<usize>,
    pub faults: Vec<TextFault>,
    pub guards: Vec<Condition>,
    pub marks: Marks,
    pub last_id: u32,
}

/// How many items a graph has so far in each of its lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub inputs: usize,
    pub outputs: usize,
    pub locals: usize,
    pub nodes: usize,
}

impl Counts {
    pub fn plus(self, more: Counts) -> Counts {
        self.with(more, |own, more| own + more)
    }

    pub fn less(self, fewer: Counts) -> Counts {
        self.with(fewer, |own, fewer| own - fewer)
    }

    fn with(self, other: Counts, combine: fn(usize, usize) -> usize) -> Counts {
        Counts {
            inputs: combine(self.inputs, other.inputs),
            outputs: combine(self.outputs, other.outputs),
            locals: combine(self.locals, other.locals),
            nodes: combine(self.nodes, other.nodes),
        }
    }
}

/// What a stretch of a file reads as.
pub(super) struct Patch {
    pub graph: Graph,
    pub marks: Vec<Mark>,
    pub faults: Vec<TextFault>,
    pub last_id: u32,
}

impl SpannedModel {
    /// Whether every fault was kept, and each lies where its cause is.
    fn is_within_limits(&self) -> bool {
        self.faults.len() < MOST_PROBLEMS
            && self.faults.iter().all(|fault| fault.code != code::LIMIT_EXCEEDED)
            && self.model.graph.nodes.len() < limits::NODES
            && self.last_id < u32::MAX / 2
    }

    /// The same model after a change to the file that is no part of any of its items.
    pub fn moved(&self, change: Change) -> Option<SpannedModel> {
        let mut moved = Some(self).filter(|it| it.is_within_limits())?.clone();
        moved.extent = change.follow(&self.extent)?;
        moved.marks.follow(change);
        moved.faults.retain_mut(|fault| change.follow(&fault.range).map(|range| fault.range = range).is_some());
        Some(moved)
    }

    /// The model after a change that rewrites the items from `items.start` to `items.end` as `patch`.
    pub fn patched(&self, change: Change, items: Range<Counts>, patch: Patch) -> Option<SpannedModel> {
        let (mut patched, Range { start, end }) = (self.moved(change)?, items);
        let graph = Arc::make_mut(&mut patched.model.graph);
        let lists = [
            (&mut graph.inputs, start.inputs..end.inputs, &patch.graph.inputs),
            (&mut graph.outputs, start.outputs..end.outputs, &patch.graph.outputs),
            (&mut graph.locals, start.locals..end.locals, &patch.graph.locals),
        ];
        for (list, old, new) in lists.into_iter().filter(|(_, old, new)| !old.is_empty() || !new.is_empty()) {
            list.splice(old, new.iter().cloned());
        }
        graph.nodes.splice(start.nodes..end.nodes, patch.graph.nodes.iter().cloned());
        patched.marks.add(patch.marks);
        patched.faults.extend(patch.faults);
        patched.faults.sort_by_key(|fault| fault.range.start);
        patched.last_id = patched.last_id.max(patch.last_id);
        patched.is_within_limits().then_some(patched)
    }
}

/// The stretches of a file that can each be read again alone, such as its layers, in order.
#[derive(Clone, Default)]
pub(super) struct Stretches(Vec<Range<usize>>);

impl Stretches {
    /// Adds `range` of `text`, with the white space before it.
    pub fn push(&mut self, text: &str, range: Range<usize>) {
        self.0.push(text[..range.start].trim_ascii_end().len()..range.end);
    }

    /// The position of the one that holds `change`, that change widened to it, and the stretches after it.
    pub fn follow(&self, change: Change) -> Option<(usize, Change, Stretches)> {
        let index = self.0.partition_point(|range| range.end <= change.start);
        let own = self.0.get(index).filter(|own| own.start <= change.start && change.old_end <= own.end)?;
        let (change, mut after) = (change.widened_to(own.clone()), self.clone());
        after.0[index].end = change.new_end;
        for later in &mut after.0[index + 1..] {
            *later = change.shifted(later.start)..change.shifted(later.end);
        }
        Some((index, change, after))
    }
}

/// The next larger piece.
fn enclosing(part: Part) -> Option<Part> {
    Some(match part {
        Part::Whole => return None,
        Part::Dim(_) => Part::Type,
        Part::AttributeName(index) | Part::AttributeValue(index) => Part::Attribute(index),
        Part::Input(_) | Part::Output(_) | Part::Attribute(_) => Part::Op,
        _ => Part::Whole,
    })
}

impl Source for SpannedModel {
    fn model(&self) -> &Model {
        &self.model
    }

    fn extent(&self) -> Range<usize> {
        self.extent.clone()
    }

    fn faults(&self) -> Vec<TextFault> {
        self.faults.clone()
    }

    fn guards(&self) -> &[Condition] {
        &self.guards
    }

    fn locate(&self, place: Place) -> Option<Range<usize>> {
        if place.item == ItemId::NONE {
            return Some(self.extent.start..self.extent.start);
        }
        let mut parts = std::iter::successors(Some(place.part), |&part| enclosing(part));
        parts.find_map(|part| self.marks.range_of(place.item.at(part)))
    }

    fn place_at(&self, offset: usize) -> Option<Place> {
        // Of pieces with one range, a part says more than a whole, and a statement more than what it holds or claims.
        let rank = |Mark { place, range, .. }: &Mark| {
            let is_use = matches!(place.part, Part::Input(_) | Part::Output(_));
            (range.len(), range.end == offset, !is_use, place.part == Part::Whole, *place)
        };
        self.marks.touching(offset..offset).min_by_key(rank).map(|mark| mark.place)
    }

    fn items_in(&self, range: Range<usize>) -> Vec<ItemId> {
        let written = self.marks.touching(range).filter(|mark| mark.kind == Kind::WrittenItem);
        let mut found: Vec<_> = written.map(|mark| (mark.range.start, mark.place.item)).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, id)| id).collect()
    }

    /// Only text that is already in the file's own syntax can be spelled, which keeps ONNX's repairs out.
    fn spell(&self, edits: &[Edit]) -> Option<Vec<TextEdit>> {
        let spell = |edit: &Edit| match edit {
            Edit::Replace(place, text) => Some(TextEdit { range: self.marks.range_of(*place)?, text: text.clone() }),
            _ => None,
        };
        let mut spelled: Vec<_> = edits.iter().map(spell).collect::<Option<_>>()?;
        spelled.sort_by_key(|edit| (edit.range.start, edit.range.end));
        spelled.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start).then_some(spelled)
    }
}
