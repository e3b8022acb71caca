//! Inlay hints: each result's type and small value, and the meaning of numbers that do not say it themselves.

use std::ops::Range;

use tensorlint_analysis::{ItemView, ValueView};
use tensorlint_graph::{Dialect, Node, Part, Role, Type};

use crate::markup::excerpt;
use crate::snapshot::{View, touches};
use crate::{ShortName, Snapshot, short_names, show};

/// The most nodes and declarations that get hints in one request. A file may be a single line.
const MOST_ITEMS: usize = 4000;
/// The most results of one node that get hints.
const MOST_RESULTS: usize = 32;
const LONGEST_LABEL: usize = 100;

/// Which hints to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HintOptions {
    pub types: bool,
    pub values: bool,
    /// If a node's operator ends past this column, its hint goes before the node. 0 for never.
    pub column: usize,
    /// Whether a node's types go after it, where they push nothing off a narrow screen.
    pub at_line_end: bool,
    /// Whether the editor shows names as [`Snapshot::short_names`] has them.
    pub short_names: bool,
}

impl Default for HintOptions {
    fn default() -> HintOptions {
        HintOptions { types: true, values: true, column: 72, at_line_end: false, short_names: false }
    }
}

/// What a [`Hint`] says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HintKind {
    /// A type, after a name.
    Type,
    /// An operator and its results' types, before a node whose long names push those off the screen.
    Leading,
    /// A node's results' types, after the whole node.
    Trailing,
    /// What the number before it means.
    Meaning,
}

/// A label to show in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    pub offset: usize,
    pub label: String,
    pub kind: HintKind,
}

impl Snapshot<'_> {
    /// The hints in `range`, in order.
    pub fn hints(self, range: Range<usize>, options: &HintOptions) -> Vec<Hint> {
        let mut hints = Vec::new();
        for view in self.views() {
            let items = view.source.items_in(range.clone()).into_iter().filter_map(|id| view.item(id));
            for item in items.take(MOST_ITEMS) {
                match item.node() {
                    Some(node) => of_node(&view, &item, node, options, &mut hints),
                    None => hints.extend(of_declaration(&view, &item, options)),
                }
            }
        }
        hints.retain(|hint| touches(&range, hint.offset));
        hints.sort_by_key(|hint| hint.offset);
        hints
    }
}

pub(crate) fn label(view: &View<'_>, value: &ValueView<'_>, with_elements: bool) -> Option<String> {
    let fact = Some(value.fact()).filter(|fact| fact.ty != Type::Unknown)?;
    let ty = view.type_name(&fact.ty);
    let real = || show::sample(&view.has_real_samples().then(|| view.sample(value))??);
    let label = match with_elements.then(|| show::few_elements(fact).or_else(real)).flatten() {
        Some(elements) => format!("{ty} {elements}"),
        None => ty,
    };
    Some(excerpt(&label, LONGEST_LABEL))
}

fn of_node(view: &View<'_>, item: &ItemView<'_>, node: &Node, options: &HintOptions, hints: &mut Vec<Hint>) {
    for (index, attribute) in node.attributes.iter().enumerate().filter(|_| options.values) {
        let meaning = show::meaning(node, attribute);
        let placed = meaning.and_then(|label| Some((view.locate(node.id, Part::AttributeValue(index))?.end, label)));
        hints.extend(placed.map(|(offset, label)| Hint { offset, label, kind: HintKind::Meaning }));
    }
    if options.types && prints_its_type(view, item, node) {
        return hints.extend(printed_node_hints(view, item, node, options));
    }
    let Some(op) = options.types.then(|| view.locate(node.id, Part::Op)).flatten() else { return };
    let line_start = view.text().line_to_byte(view.text().byte_to_line(op.start));
    let is_shortened = options.short_names && short_names::is_shortened(view.snapshot.document);
    let shortened = if is_shortened { short_names::of_node(view.source, view.text(), node) } else { Vec::new() };
    let before_op = shortened.iter().filter(|name| (line_start..op.start).contains(&name.range.start));
    let is_far = !options.at_line_end
        && options.column > 0
        && op.end - line_start - before_op.map(ShortName::saving).sum::<usize>() > options.column;
    // A Constant's own text gives its value, if that can be seen.
    let with_elements = options.values && (is_far || !node.is("Constant"));
    let results = 0..node.outputs.len().min(MOST_RESULTS);
    let labels = results.filter_map(|index| Some((index, label(view, &item.output(index)?, with_elements)?)));
    if options.at_line_end {
        let label = excerpt(&labels.map(|(_, label)| label).collect::<Vec<_>>().join(", "), LONGEST_LABEL);
        // A node with a subgraph ends many lines further on.
        let line = view.text().line(view.text().byte_to_line(op.start));
        let line_end = line_start + line.len_bytes()
            - line.bytes_at(line.len_bytes()).reversed().take_while(u8::is_ascii_whitespace).count();
        let end = view.locate(node.id, Part::Whole).filter(|_| !label.is_empty()).map(|whole| whole.end.min(line_end));
        return hints.extend(end.map(|offset| Hint { offset, label, kind: HintKind::Trailing }));
    }
    if let Some(whole) = is_far.then(|| view.locate(node.id, Part::Whole)).flatten() {
        let types = labels.map(|(_, label)| label).collect::<Vec<_>>().join(", ");
        let label = excerpt(&format!("{}: {}", node.op, if types.is_empty() { "?" } else { &types }), LONGEST_LABEL);
        return hints.push(Hint { offset: whole.start, label, kind: HintKind::Leading });
    }
    for (index, label) in labels {
        let end = view.locate(node.id, Part::Output(index)).map(|range| range.end);
        hints.extend(end.map(|offset| Hint { offset, label: format!(": {label}"), kind: HintKind::Type }));
    }
}

/// An initializer's decoded elements, or the type of an input or output where more is known than it declares.
fn of_declaration(view: &View<'_>, item: &ItemView<'_>, options: &HintOptions) -> Option<Hint> {
    let (role, decl) = item.decl()?;
    if let Some(data) = &decl.data {
        let label = show::decoded(data).filter(|_| options.values)?;
        return Some(Hint { offset: view.locate(decl.id, Part::Data)?.end, label, kind: HintKind::Meaning });
    }
    let value = item.scope().value(decl.name).filter(|_| options.types && role != Role::Local)?;
    let label = label(view, &value, false).filter(|label| *label != view.dialect().type_name(&decl.ty))?;
    Some(Hint { offset: view.locate(decl.id, Part::Name)?.end, label: format!(": {label}"), kind: HintKind::Type })
}

/// The most operands and results of one node that get hints.
const MOST_PRINTED: usize = 16;

/// Whether `item` is in another framework's file, and has a result's type printed on its own line.
fn prints_its_type(view: &View<'_>, item: &ItemView<'_>, node: &Node) -> bool {
    let line = view.line_of(node.id.at(Part::Whole));
    let is_beside = |claim: &ItemView<'_>| view.line_of(claim.id().at(Part::Type)) == line;
    node.dialect() != Dialect::Onnx
        && item.outputs().iter().take(MOST_PRINTED).any(|value| value.declarations().iter().any(is_beside))
}

/// The types of its operands, which may be defined far away, and the results of which more is known than is printed.
fn printed_node_hints(view: &View<'_>, item: &ItemView<'_>, node: &Node, options: &HintOptions) -> Vec<Hint> {
    let hint = |part: Part, value: &ValueView<'_>| {
        let label = label(view, value, options.values)?;
        Some(Hint { offset: view.locate(node.id, part)?.end, label: format!(": {label}"), kind: HintKind::Type })
    };
    let operand = |index| hint(Part::Input(index), &item.input(index).filter(|value| !value.name().is_inline())?);
    let result = |index| {
        let value = item.output(index)?;
        let shown = label(view, &value, options.values)?;
        let is_printed =
            |claim: &ItemView<'_>| claim.decl().is_some_and(|(_, decl)| view.dialect().type_name(&decl.ty) == shown);
        hint(Part::Output(index), &value).filter(|_| !value.declarations().iter().any(is_printed))
    };
    let results = (0..node.outputs.len().min(MOST_PRINTED)).filter_map(result);
    results.chain((0..node.inputs.len().min(MOST_PRINTED)).filter_map(operand)).collect()
}
