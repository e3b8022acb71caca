//! Spelling changes to lists: operands, attributes, declarations and header entries.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use tensorlint_graph::{Decl, ItemId, Name, Opset, Role};

use super::Speller;
use super::layout::Entry;
use crate::onnx_text::lexer::{Kind, unquote};
use crate::onnx_text::locate::{Opened, Spot};
use crate::onnx_text::syntax::{Field, Rule, Syntax};
use crate::onnx_text::units::{Found, Item};
use crate::print;

#[derive(Default)]
pub(super) struct NodeChanges {
    pub inputs: BTreeMap<usize, Name>,
    pub input_count: Option<usize>,
    /// Attributes.
    pub removed: Vec<Name>,
    pub added: Vec<String>,
}

#[derive(Default)]
pub(super) struct DeclChanges {
    pub removed: BTreeSet<ItemId>,
    pub added: Vec<Decl>,
}

#[derive(Default)]
pub(super) struct HeaderChanges {
    pub ir_version: Option<i64>,
    pub opsets: Vec<Opset>,
}

/// The children of `list`, each with its comma.
fn entries(opened: &Opened<'_>, list: Syntax<'_>, is_removed: impl Fn(usize) -> bool) -> Vec<Entry> {
    let entry = |(index, child): (usize, Syntax<'_>)| {
        let mut range = opened.range(child);
        if let Some(comma) = opened.tokens.get(child.last() + 1).filter(|next| next.kind == Kind::Comma) {
            range.end = comma.end as usize;
        }
        Entry { range, is_removed: is_removed(index) }
    };
    list.children().enumerate().map(entry).collect()
}

fn spell_opset(opset: &Opset) -> String {
    format!("{} : {}", print::string(&opset.domain), opset.version)
}

impl Speller<'_> {
    pub(super) fn change_lists(&mut self) -> Option<()> {
        for (id, changes) in take(&mut self.nodes) {
            let opened = self.text.open(self.node(id)?);
            self.change_attributes(&opened, &changes)?;
            self.change_inputs(&opened, &changes)?;
        }
        take(&mut self.decls)
            .into_iter()
            .try_for_each(|((graph, role), changes)| self.change_decls(graph, role, &changes))?;
        take(&mut self.headers).into_iter().try_for_each(|(id, changes)| self.change_header(id, changes))
    }

    fn change_inputs(&mut self, opened: &Opened<'_>, changes: &NodeChanges) -> Option<()> {
        let list = opened.root()?.get(Field::Inputs)?;
        let (old, whole) = (opened.operands(Some(list)), opened.range(list));
        let kept = changes.input_count.map_or(old.len(), |count| count.min(old.len()));
        let count = kept.max(changes.inputs.last_key_value().map_or(0, |(&last, _)| last.saturating_add(1)));
        let spelled = |index| print::name(&changes.inputs.get(&index).copied().unwrap_or_default());
        for (index, range) in old[..kept].iter().enumerate() {
            // An operand that is left out needs its `""` once it is the last.
            if changes.inputs.contains_key(&index) || range.is_empty() && index + 1 == count && count < old.len() {
                self.layout.replace(range.clone(), spelled(index));
            }
        }
        if kept < old.len() || count > kept {
            let start = old[..kept].last().map_or(whole.start + 1, |last| last.end);
            let end = if kept < old.len() { opened.tokens[list.last()].start as usize } else { start };
            let separator = |index| if index == 0 { "" } else { ", " };
            let added: String = (kept..count).flat_map(|index| [separator(index).into(), spelled(index)]).collect();
            self.layout.replace(start..end, added);
        }
        Some(())
    }

    fn change_attributes(&mut self, opened: &Opened<'_>, changes: &NodeChanges) -> Option<()> {
        let (root, Item::Node(node)) = (opened.root()?, &opened.spot.unit.item) else { return None };
        let Some(list) = root.get(Field::Attributes) else {
            if !changes.added.is_empty() {
                let inputs = opened.range(root.get(Field::Inputs)?).start;
                let gap = if self.layout.blanks_before(inputs) < inputs { " " } else { "" };
                let added = self.layout.indented(&changes.added.join(", "), &self.layout.indent(inputs));
                self.layout.insert(inputs, format!("<{added}>{gap}"));
            }
            return Some(());
        };
        let is_removed = |index| {
            node.attributes
                .get(index)
                .is_some_and(|it: &tensorlint_graph::Attribute| changes.removed.contains(&it.name))
        };
        let (entries, whole) = (entries(opened, list, is_removed), opened.range(list));
        if changes.added.is_empty() && entries.iter().all(|entry| entry.is_removed) {
            self.layout.replace(self.layout.blanks_before(whole.start)..whole.end, "");
        } else {
            self.layout.change_list(whole.start + 1, &entries, &changes.added);
        }
        Some(())
    }

    fn change_decls(&mut self, id: ItemId, role: Role, changes: &DeclChanges) -> Option<()> {
        let opened = self.open(id)?;
        let graph = opened.item(id).filter(|item| matches!(item.rule(), Rule::Graph | Rule::Function))?;
        let is_function = matches!(&opened.spot.unit.item, Item::Function(function) if function.body.id == id)
            || matches!(&opened.spot.unit.item, Item::Model(model) if model.functions.get(0).is_some_and(|it| it.body.id == id));
        if changes.added.iter().any(|decl| decl.data.is_some() && (is_function || role == Role::Output)) {
            return None;
        }
        let added: Vec<_> = changes.added.iter().map(print::decl).collect();
        let outputs = graph.get(Field::Outputs)?;
        let field = match role {
            Role::Input => Field::Inputs,
            Role::Output => Field::Outputs,
            Role::Local => Field::Declarations,
        };
        let Some(list) = graph.get(field) else {
            let added = added.join(", ");
            match role {
                Role::Local => self.layout.insert(opened.range(outputs).end, format!(" <{added}>")),
                _ => self.layout.insert(opened.tokens[outputs.first() - 1].start as usize, format!("({added}) ")),
            }
            return Some(());
        };
        let (hole, whole) = (opened.hole(list)?, opened.range(list));
        let start = opened.spot.start + hole.offset;
        let entry = |found: Found<'_>| Entry {
            range: Spot { unit: found.unit, start: start + found.offset, scope: hole.run.scope }.range(),
            is_removed: changes.removed.contains(&found.unit.id),
        };
        // What is removed from before the last entry goes without regard to the others, which may be very many.
        let last = hole.run.after(hole.run.totals().len.saturating_sub(1)).next().map(entry);
        let entries: Vec<_> = match last.filter(|last| !last.is_removed) {
            Some(last) => {
                let removed =
                    changes.removed.iter().filter_map(|&id| hole.run.holder_of(id).filter(|it| it.unit.id == id));
                removed.map(entry).chain([last]).collect()
            }
            None => hole.run.after(0).map(entry).collect(),
        };
        let is_emptied = role == Role::Local && added.is_empty() && entries.iter().all(|entry| entry.is_removed);
        if is_emptied && self.text.tokens_in(whole.clone()).iter().all(|token| token.kind != crate::TokenKind::Comment)
        {
            self.layout.remove(whole);
        } else {
            self.layout.change_list(start, &entries, &added);
        }
        Some(())
    }

    fn change_header(&mut self, id: ItemId, mut changes: HeaderChanges) -> Option<()> {
        let opened = if id == ItemId::NONE { self.text.open(self.text.root_spot()) } else { self.open(id)? };
        let root = opened.root()?;
        let header = root.children().find(|child| child.rule() == Rule::Header);
        let value_of = |key| header?.children().filter(|entry| opened.text(*entry) == key).last()?.get(Field::Value);
        let canonical = |domain: &str| if domain == "ai.onnx" { String::new() } else { domain.to_owned() };
        changes.opsets.retain(|opset| {
            let pairs = header.into_iter().flat_map(|header| opened.opsets(header));
            let same = pairs.filter(|pair| canonical(&unquote(opened.text(*pair))) == canonical(&opset.domain));
            let versions: Vec<_> = same.filter_map(|pair| pair.get(Field::Value)).collect();
            versions.iter().for_each(|version| self.layout.replace(opened.range(*version), opset.version.to_string()));
            versions.is_empty()
        });
        let opsets: Vec<_> = changes.opsets.iter().map(spell_opset).collect();
        let mut added = Vec::new();
        match (changes.ir_version, value_of("ir_version")) {
            (Some(version), Some(old)) => self.layout.replace(opened.range(old), version.to_string()),
            (Some(version), None) => added.push(format!("ir_version: {version}")),
            (None, _) => {}
        }
        match value_of("opset_import") {
            _ if opsets.is_empty() => {}
            Some(list) => {
                self.layout.change_list(opened.range(list).start + 1, &entries(&opened, list, |_| false), &opsets)
            }
            None => added.push(format!("opset_import: [{}]", opsets.join(", "))),
        }
        let start = opened.range(root).start;
        match header {
            Some(header) => self.layout.change_list(start + 1, &entries(&opened, header, |_| false), &added),
            None if added.is_empty() => {}
            None => self.layout.insert_before(start, start, &format!("<{}>", added.join(", "))),
        }
        Some(())
    }
}
