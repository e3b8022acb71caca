//! The source of a framework's file: a model, and the range of each of its pieces.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tensorlint_dims::Condition;
use tensorlint_graph::{Edit, ItemId, Model, Part, Place};

use crate::{Source, TextEdit, TextFault};

pub(super) struct SpannedModel {
    pub model: Model,
    pub extent: Range<usize>,
    pub faults: Vec<TextFault>,
    pub guards: Vec<Condition>,
    pub ranges: FxHashMap<Place, Range<usize>>,
    /// Further ranges that stand for a piece.
    pub mentions: Vec<(Place, Range<usize>)>,
    /// The items that are written out in the file, as opposed to those that stand for an inline argument.
    pub written: Vec<ItemId>,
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
        parts.find_map(|part| self.ranges.get(&place.item.at(part))).cloned()
    }

    fn place_at(&self, offset: usize) -> Option<Place> {
        let all = self.ranges.iter().chain(self.mentions.iter().map(|(place, range)| (place, range)));
        let touching = all.filter(|(_, range)| range.start <= offset && offset <= range.end);
        // Of pieces with one range, a part says more than a whole, and a statement more than what it holds or claims.
        let rank = |(place, range): &(&Place, &Range<usize>)| {
            let is_use = matches!(place.part, Part::Input(_) | Part::Output(_));
            (range.len(), range.end == offset, !is_use, place.part == Part::Whole, **place)
        };
        touching.min_by_key(rank).map(|(place, _)| *place)
    }

    fn items_in(&self, range: Range<usize>) -> Vec<ItemId> {
        let start = |&id: &ItemId| {
            let whole = self.ranges.get(&id.at(Part::Whole))?;
            (whole.start <= range.end && range.start <= whole.end).then_some((whole.start, id))
        };
        let mut found: Vec<_> = self.written.iter().filter_map(start).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, id)| id).collect()
    }

    /// Only text that is already in the file's own syntax can be spelled, which keeps ONNX's repairs out.
    fn spell(&self, edits: &[Edit]) -> Option<Vec<TextEdit>> {
        let spell = |edit: &Edit| match edit {
            Edit::Replace(place, text) => Some(TextEdit { range: self.ranges.get(place)?.clone(), text: text.clone() }),
            _ => None,
        };
        let mut spelled: Vec<_> = edits.iter().map(spell).collect::<Option<_>>()?;
        spelled.sort_by_key(|edit| (edit.range.start, edit.range.end));
        spelled.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start).then_some(spelled)
    }
}
