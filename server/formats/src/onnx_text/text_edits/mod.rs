//! Turns edits of the model into the smallest edits of its text, keeping comments and indentation.

mod layout;
mod lists;

use std::collections::BTreeMap;
use std::ops::Range;

use tensorlint_graph::{Attribute, Edit, ItemId, Name, Part, Place, Role, Type};

use self::layout::Layout;
pub(crate) use self::layout::newline_of;
use self::lists::{DeclChanges, HeaderChanges, NodeChanges};
use super::TextModel;
use super::locate::{Opened, Spot};
use super::syntax::{Field, Rule};
use super::units::{Holds, Item};
use crate::{TextEdit, print};

struct Speller<'a> {
    text: &'a TextModel,
    layout: Layout<'a>,
    // Changes to one list depend on each other through its commas and brackets, so they are made together.
    nodes: BTreeMap<ItemId, NodeChanges>,
    decls: BTreeMap<(ItemId, Role), DeclChanges>,
    headers: BTreeMap<ItemId, HeaderChanges>,
}

pub(super) fn spell(text: &TextModel, edits: &[Edit]) -> Option<Vec<TextEdit>> {
    let layout = Layout::new(&text.rope);
    let mut speller =
        Speller { text, layout, nodes: BTreeMap::new(), decls: BTreeMap::new(), headers: BTreeMap::new() };
    edits.iter().try_for_each(|edit| speller.edit(edit))?;
    speller.change_lists()?;
    // Last, as a node takes its other edits with it.
    for edit in edits {
        if let Edit::MoveBefore { node, before } = edit {
            let (node, before) = (speller.node(*node)?, speller.node(*before)?);
            let moved = speller.layout.cut(node.range(), node.start);
            speller.layout.insert_before(before.range().start, before.start, &moved);
        }
    }
    Some(speller.layout.finish())
}

impl<'a> Speller<'a> {
    fn node(&self, id: ItemId) -> Option<Spot<'a>> {
        Some(self.text.find(id)?.0).filter(|spot| spot.unit.id == id && matches!(spot.unit.item, Item::Node(_)))
    }

    fn open(&self, id: ItemId) -> Option<Opened<'a>> {
        Some(self.text.open(self.text.find(id)?.0))
    }

    /// Where exactly `place` is.
    fn range(&self, place: Place) -> Option<Range<usize>> {
        let opened = self.open(place.item)?;
        opened.part(opened.item(place.item)?, place.part)
    }

    fn edit(&mut self, edit: &Edit) -> Option<()> {
        match edit {
            Edit::InsertBefore(id, node) | Edit::InsertAfter(id, node) => {
                let spot = self.node(*id)?;
                let statement = self.layout.indented(&print::node(node), &self.layout.indent(spot.range().start));
                if matches!(edit, Edit::InsertBefore(..)) {
                    self.layout.insert_before(spot.range().start, spot.start, &statement);
                } else {
                    self.layout.insert_after(spot.range(), &statement);
                }
            }
            Edit::Remove(id) => self.remove(*id)?,
            Edit::MoveBefore { .. } => {}
            Edit::SetOp { node, domain, op } => {
                let parts = domain.split('.').filter(|_| !domain.is_empty()).chain([op.as_str()]);
                let operator = parts.map(print::name).collect::<Vec<_>>().join(".");
                self.layout.replace(self.range(node.at(Part::Op))?, operator);
            }
            Edit::SetInput { node, index, name } => {
                _ = self.nodes.entry(*node).or_default().inputs.insert(*index, *name)
            }
            Edit::TruncateInputs { node, index } => self.nodes.entry(*node).or_default().input_count = Some(*index),
            Edit::Rename(place, name) => self.rename(*place, *name)?,
            Edit::SetAttribute(node, attribute) => self.set_attribute(*node, attribute)?,
            Edit::RemoveAttribute(node, name) => self.nodes.entry(*node).or_default().removed.push(*name),
            Edit::SetType(id, ty) => self.set_type(*id, ty)?,
            Edit::SetData(id, literal) => {
                self.set_type(*id, &literal.ty())?;
                let data = print::data(literal);
                match self.range(id.at(Part::Data)) {
                    Some(range) => self.layout.replace(range, data),
                    None => self.layout.replace(
                        self.range(id.at(Part::Name))?.end..self.range(id.at(Part::Whole))?.end,
                        format!(" = {data}"),
                    ),
                }
            }
            Edit::AddDecl { graph, role, decl } => {
                self.decls.entry((*graph, *role)).or_default().added.push(decl.clone())
            }
            Edit::SetOpset { header, opset } => {
                let opsets = &mut self.headers.entry(*header).or_default().opsets;
                opsets.retain(|earlier| earlier.domain != opset.domain);
                opsets.push(*opset);
            }
            Edit::SetIrVersion { header, version } => {
                self.headers.entry(*header).or_default().ir_version = Some(*version)
            }
            Edit::Replace(place, text) => self.layout.replace(self.range(*place)?, text),
        }
        Some(())
    }

    fn remove(&mut self, id: ItemId) -> Option<()> {
        let (spot, parent) = self.text.find(id).filter(|(spot, _)| spot.unit.id == id)?;
        match spot.scope.holds {
            Holds::Nodes { .. } | Holds::Functions => self.layout.remove(spot.range()),
            Holds::Declarations { role, .. } => {
                let parent = parent?;
                let mut later = parent.unit.holes().iter().skip_while(|hole| hole.run.holder_of(id).is_none());
                let graph = later.find_map(|hole| hole.graph.as_ref())?;
                self.decls.entry((graph.id, role)).or_default().removed.insert(id);
            }
            Holds::Root => return None,
        }
        Some(())
    }

    fn rename(&mut self, place: Place, name: Name) -> Option<()> {
        let opened = self.open(place.item)?;
        let item = opened.item(place.item)?;
        let is_declaration = item.rule() == Rule::Declaration;
        let part = if is_declaration && place.part == Part::Whole { Part::Name } else { place.part };
        let must_quote =
            is_declaration && part == Part::Name && item.get(Field::Type).is_none() && print::is_type_word(&name);
        let spelled = if must_quote { print::string(&name) } else { print::name(&name) };
        match (part, opened.part(item, part)) {
            (Part::Input(index), _) => _ = self.nodes.entry(place.item).or_default().inputs.insert(index, name),
            (Part::Name, None) if item.rule() == Rule::Node => match item.get(Field::Label) {
                Some(label) => self.layout.replace(opened.range(label), format!("[{spelled}]")),
                None => self.layout.insert(opened.range(item).start, format!("[{spelled}] ")),
            },
            (Part::Attribute(index), _) => self.layout.replace(opened.part(item, Part::AttributeName(index))?, spelled),
            (Part::AttributeValue(_), range) => self.layout.replace(range?, format!("@{spelled}")),
            (Part::Dim(_), range) if range == opened.part(item, Part::Type) => return None,
            (_, range) => self.layout.replace(range?, spelled),
        }
        Some(())
    }

    fn set_type(&mut self, id: ItemId, ty: &Type) -> Option<()> {
        let (name, spelled) = (self.range(id.at(Part::Name))?, print::ty(ty));
        match self.range(id.at(Part::Type)) {
            Some(old) if spelled.is_empty() => {
                let bare = self.layout.text(name.clone());
                self.layout.replace(old.start..name.start, "");
                if print::is_type_word(&bare) {
                    self.layout.replace(name, print::string(&bare));
                }
            }
            Some(old) if old.end == name.start => self.layout.replace(old, spelled + " "),
            Some(old) => self.layout.replace(old, spelled),
            None if spelled.is_empty() => {}
            None => self.layout.insert(name.start, spelled + " "),
        }
        Some(())
    }

    fn set_attribute(&mut self, id: ItemId, attribute: &Attribute) -> Option<()> {
        let opened = self.text.open(self.node(id)?);
        let Item::Node(node) = &opened.spot.unit.item else { return None };
        let spelled = print::attribute(attribute);
        let Some(index) = node.attribute_index(&attribute.name) else {
            self.nodes.entry(id).or_default().added.push(spelled);
            return Some(());
        };
        let old = opened.root()?.get(Field::Attributes)?.children().nth(index)?;
        let spelled = self.layout.indented(&spelled, &self.layout.indent(opened.range(old).start));
        // The name, the annotation and the spacing stay as the user wrote them, if they still fit.
        let kind = attribute.value.kind().map(|kind| kind.name());
        let annotation_fits = old.get(Field::Type).is_none_or(|annotation| Some(opened.text(annotation)) == kind);
        let value = spelled.strip_prefix(&format!("{} = ", print::name(&attribute.name)));
        match old.get(Field::Value).zip(value).filter(|_| annotation_fits) {
            Some((old, value)) => self.layout.replace(opened.range(old), value),
            None => self.layout.replace(opened.range(old), spelled),
        }
        Some(())
    }
}
