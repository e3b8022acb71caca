//! Between places and offsets. No span is stored: a unit is skimmed again when a piece of it is asked for.

use std::ops::Range;
use std::rc::Rc;

use tensorlint_graph::{ItemId, Part, Place};

use super::TextModel;
use super::lexer::{Kind, Lexer, Token};
use super::lower::{goal, operand_tokens};
use super::reader::Reader;
use super::skim;
use super::syntax::{self, Field, Rule, Syntax, Tree};
use super::units::{Holds, Hole, Item, Run, Scope, Unit};
use crate::change::Change;

/// A unit and where it is.
#[derive(Clone, Copy)]
pub(crate) struct Spot<'a> {
    pub unit: &'a Unit,
    pub start: usize,
    pub scope: Scope,
}

impl<'a> Spot<'a> {
    /// Its runs, and where each starts.
    pub fn runs(self) -> impl Iterator<Item = (&'a Run, usize)> {
        self.unit.holes().iter().map(move |hole| (&hole.run, self.start + hole.offset))
    }

    /// From its first token to its end.
    pub fn range(self) -> Range<usize> {
        self.start + self.unit.lead as usize..self.start + self.unit.len as usize
    }

    /// The units in its holes that end after `offset`.
    pub fn children_after(self, offset: usize) -> impl Iterator<Item = Spot<'a>> {
        self.runs().flat_map(move |(run, start)| {
            run.after(offset.saturating_sub(start)).map(move |found| Spot {
                unit: found.unit,
                start: start + found.offset,
                scope: run.scope,
            })
        })
    }
}

/// A unit with its tokens and syntax tree.
pub(crate) struct Opened<'a> {
    pub spot: Spot<'a>,
    pub tokens: Vec<Token>,
    pub lexer: Lexer<'a>,
    tree: Option<Rc<Tree>>,
}

impl TextModel {
    pub(crate) fn root_spot(&self) -> Spot<'_> {
        Spot { unit: &self.root, start: 0, scope: Scope { holds: Holds::Root, depth: 0 } }
    }

    /// The unit that has `id` as its own or as one of its graphs', and the unit around that.
    pub(crate) fn find(&self, id: ItemId) -> Option<(Spot<'_>, Option<Spot<'_>>)> {
        let (mut spot, mut parent) = (self.root_spot(), None);
        while spot.unit.own_ids().all(|own| own != id) {
            let (run, start, found) = spot.runs().find_map(|(run, start)| Some((run, start, run.holder_of(id)?)))?;
            parent = Some(std::mem::replace(
                &mut spot,
                Spot { unit: found.unit, start: start + found.offset, scope: run.scope },
            ));
        }
        Some((spot, parent))
    }

    pub(crate) fn open<'a>(&'a self, spot: Spot<'a>) -> Opened<'a> {
        let mut reader = Reader::new(Lexer::of_rope(&self.rope), &self.rope, &self.options, Change::NONE, 0);
        let first = reader.lexer.token(spot.start);
        let tokens = skim::skim(&mut reader, spot.scope, spot.start, first, Some((spot.unit, spot.start))).tokens;
        let tree = if tokens.is_empty() { None } else { syntax::parse(goal(spot.scope), &tokens) };
        Opened { spot, tokens, lexer: reader.lexer, tree }
    }

    pub(super) fn range_of(&self, place: Place) -> Option<Range<usize>> {
        if place.item == ItemId::NONE {
            return Some(Lexer::of_rope(&self.rope).token(0).range());
        }
        let opened = self.open(self.find(place.item)?.0);
        let Some(item) = opened.item(place.item) else { return Some(opened.spot.range()) };
        let range = opened.part(item, place.part).filter(|range| !range.is_empty());
        // A missing piece of a node is shown on its operator, which unlike the whole never spans a subgraph.
        let range = range.or_else(|| opened.part(item, Part::Op)).filter(|range| !range.is_empty());
        Some(range.unwrap_or_else(|| opened.range(item)))
    }

    pub(super) fn place_of(&self, offset: usize) -> Option<Place> {
        let mut path = vec![self.root_spot()];
        while let Some(child) = path.last().and_then(|spot| {
            let near = spot.children_after(offset.saturating_sub(1)).take_while(|child| child.range().start <= offset);
            near.filter(|child| offset <= child.range().end).last()
        }) {
            path.push(child);
        }
        path.into_iter().rev().find_map(|spot| self.open(spot).place_at(offset))
    }

    pub(super) fn collect_items(spot: Spot<'_>, range: &Range<usize>, ids: &mut Vec<ItemId>) {
        for child in
            spot.children_after(range.start).take_while(|child| child.range().start < range.end.max(range.start + 1))
        {
            if child.range().end > range.start {
                if matches!(child.unit.item, Item::Node(_) | Item::Decl(_)) {
                    ids.push(child.unit.id);
                }
                Self::collect_items(child, range, ids);
            }
        }
    }
}

impl Opened<'_> {
    pub fn root(&self) -> Option<Syntax<'_>> {
        self.tree.as_ref().map(|tree| tree.root())
    }

    pub fn range(&self, syntax: Syntax<'_>) -> Range<usize> {
        self.tokens[syntax.first()].start as usize..self.tokens[syntax.last()].end as usize
    }

    pub fn text(&self, syntax: Syntax<'_>) -> &str {
        self.lexer.text(&self.tokens[syntax.first()])
    }

    /// The hole that the bracket at the start of `list` opens.
    pub fn hole(&self, list: Syntax<'_>) -> Option<&Hole> {
        self.spot.unit.holes().iter().find(|hole| hole.opener == list.first())
    }

    /// The items whose own tokens these are.
    fn items(&self) -> Vec<(ItemId, Syntax<'_>)> {
        let mut items = Vec::new();
        let mut pending: Vec<_> = self.root().into_iter().collect();
        while let Some(syntax) = pending.pop() {
            let id = match syntax.rule() {
                Rule::Node | Rule::Declaration | Rule::Header if !matches!(self.spot.unit.item, Item::Junk) => {
                    Some(self.spot.unit.id)
                }
                Rule::Graph | Rule::Function => {
                    syntax.get(Field::Body).and_then(|body| Some(self.hole(body)?.graph.as_ref()?.id))
                }
                _ => None,
            };
            items.extend(id.map(|id| (id, syntax)));
            if !self.spot.unit.holes().is_empty() {
                pending.extend(syntax.children());
            }
        }
        items
    }

    /// The syntax of the node, declaration, header or graph `id`.
    pub fn item(&self, id: ItemId) -> Option<Syntax<'_>> {
        self.items().into_iter().find(|item| item.0 == id).map(|item| item.1)
    }

    /// Each operand's range. One that is left out has the empty range before its comma.
    pub fn operands(&self, list: Option<Syntax<'_>>) -> Vec<Range<usize>> {
        let range = |token: &Token| {
            if token.kind == Kind::Comma { token.start as usize..token.start as usize } else { token.range() }
        };
        list.into_iter()
            .flat_map(|list| operand_tokens(&self.tokens, list))
            .map(|index| range(&self.tokens[index]))
            .collect()
    }

    /// The entries of every `opset_import` in a header.
    pub fn opsets<'s>(&'s self, header: Syntax<'s>) -> impl Iterator<Item = Syntax<'s>> {
        let lists = header.children().filter(|entry| self.text(*entry) == "opset_import");
        lists.filter_map(|entry| entry.get(Field::Value)).flat_map(Syntax::children)
    }

    /// Where `part` of `item` is, if it has one.
    pub fn part(&self, item: Syntax<'_>, part: Part) -> Option<Range<usize>> {
        let attribute = |index| item.get(Field::Attributes)?.children().nth(index);
        let syntax = match part {
            Part::Whole => item,
            Part::Name => item.get(Field::Label).unwrap_or(item).get(Field::Name)?,
            Part::Op => item.get(Field::Operator)?,
            Part::Input(index) if item.rule() == Rule::Node => {
                return self.operands(item.get(Field::Inputs)).get(index).cloned();
            }
            Part::Output(index) if item.rule() == Rule::Node => {
                return self.operands(item.get(Field::Outputs)).get(index).cloned();
            }
            Part::Input(_) | Part::Output(_) => return None,
            Part::Attribute(index) => attribute(index)?,
            Part::AttributeName(index) => attribute(index).map(|it| it.get(Field::Name).unwrap_or(it))?,
            Part::AttributeValue(index) => attribute(index).map(|it| it.get(Field::Value).unwrap_or(it))?,
            Part::Type => item.get(Field::Type)?,
            Part::Dim(axis) => dims(item).nth(axis).or(item.get(Field::Type))?,
            Part::Data => item.get(Field::Data)?,
            Part::Opset(index) => self.opsets(item).nth(index)?,
        };
        Some(self.range(syntax))
    }

    fn place_at(&self, offset: usize) -> Option<Place> {
        let mut best: Option<(usize, Place)> = None;
        let mut offer = |place: Place, range: Range<usize>| {
            if range.start <= offset && offset <= range.end && best.is_none_or(|(len, _)| range.len() <= len) {
                best = Some((range.len(), place));
            }
        };
        for (id, item) in self.items() {
            for part in [Part::Whole, Part::Data, Part::Type, Part::Name, Part::Op] {
                self.part(item, part).into_iter().for_each(|range| offer(id.at(part), range));
            }
            for (index, attribute) in item.get(Field::Attributes).into_iter().flat_map(Syntax::children).enumerate() {
                offer(id.at(Part::Attribute(index)), self.range(attribute));
                offer(id.at(Part::AttributeName(index)), self.range(attribute.get(Field::Name).unwrap_or(attribute)));
                attribute
                    .get(Field::Value)
                    .into_iter()
                    .for_each(|value| offer(id.at(Part::AttributeValue(index)), self.range(value)));
            }
            let mut offer_each = |part: fn(usize) -> Part, ranges: Vec<Range<usize>>| {
                ranges.into_iter().enumerate().for_each(|(index, range)| offer(id.at(part(index)), range));
            };
            match item.rule() {
                Rule::Node => {
                    offer_each(Part::Input, self.operands(item.get(Field::Inputs)));
                    offer_each(Part::Output, self.operands(item.get(Field::Outputs)));
                }
                Rule::Declaration => offer_each(Part::Dim, dims(item).map(|dim| self.range(dim)).collect()),
                Rule::Header => offer_each(Part::Opset, self.opsets(item).map(|opset| self.range(opset)).collect()),
                _ => {}
            }
        }
        best.map(|(_, place)| place)
    }
}

/// The dims of the innermost tensor type of a declaration.
fn dims(declaration: Syntax<'_>) -> impl Iterator<Item = Syntax<'_>> {
    let mut types =
        std::iter::successors(declaration.get(Field::Type), |ty| ty.get(Field::Element).or(ty.get(Field::Value)));
    types.find_map(|ty| ty.get(Field::Shape)).into_iter().flat_map(Syntax::children)
}
