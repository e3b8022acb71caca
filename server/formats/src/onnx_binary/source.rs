//! A binary model as a [`Source`]. Its positions are those of its text view, which is made only when one is asked for.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use tensorlint_graph::code;
use tensorlint_graph::{AttrValue, Edit, Graph, ItemId, Model, Place, Role};

use super::Binary;
use super::tensor::Stored;
use crate::{Context, Document, Severity, Source, TextEdit, TextFault, external};

/// The most faulty tensors that are reported.
const MOST_PROBLEMS: usize = 500;

pub(crate) struct BinarySource {
    pub binary: Binary,
    text: OnceLock<Text>,
}

/// The view as the text reader sees it, and which of its items is which of ours.
struct Text {
    document: Document,
    theirs: FxHashMap<ItemId, ItemId>,
    ours: FxHashMap<ItemId, ItemId>,
}

impl BinarySource {
    pub fn new(binary: Binary) -> BinarySource {
        BinarySource { binary, text: OnceLock::new() }
    }

    /// The view, as a document of ONNX text.
    pub fn document(&self) -> &Document {
        &self.text().document
    }

    fn text(&self) -> &Text {
        // Not `get_or_init`: reading uses the thread pool, whose other jobs may ask for this same view.
        if let Some(text) = self.text.get() {
            return text;
        }
        let context = Context { language: Some("onnx".into()), ..Context::of(&self.binary.path) };
        let document = Document::open(&self.binary.view(false).text, &context);
        let mut pairs = vec![(ItemId::NONE, ItemId::NONE)];
        document.sources().for_each(|source| pair_models(&self.binary.model, source.model(), &mut pairs));
        let ours = pairs.iter().rev().map(|&(ours, theirs)| (theirs, ours)).collect();
        self.text.get_or_init(|| Text { document, ours, theirs: pairs.into_iter().collect() })
    }

    fn viewed(&self) -> Option<&dyn Source> {
        self.document().sources().next()
    }

    /// `edit` with the view's ids in place of ours.
    fn translate(&self, edit: &Edit) -> Option<Edit> {
        let mut edit = edit.clone();
        let ids = match &mut edit {
            Edit::MoveBefore { node, before } => vec![node, before],
            Edit::Rename(place, _) | Edit::Replace(place, _) => vec![&mut place.item],
            Edit::InsertBefore(id, _)
            | Edit::InsertAfter(id, _)
            | Edit::Remove(id)
            | Edit::SetAttribute(id, _)
            | Edit::RemoveAttribute(id, _)
            | Edit::SetType(id, _)
            | Edit::SetData(id, _)
            | Edit::SetOp { node: id, .. }
            | Edit::SetInput { node: id, .. }
            | Edit::TruncateInputs { node: id, .. }
            | Edit::AddDecl { graph: id, .. }
            | Edit::SetOpset { header: id, .. }
            | Edit::SetIrVersion { header: id, .. } => vec![id],
        };
        for id in ids {
            *id = *self.text().theirs.get(id)?;
        }
        Some(edit)
    }
}

impl Source for BinarySource {
    fn model(&self) -> &Model {
        &self.binary.model
    }

    fn extent(&self) -> Range<usize> {
        0..self.document().text().len_bytes()
    }

    fn faults(&self) -> Vec<TextFault> {
        let fault = |used: external::Use<'_>| {
            let stored = Stored::of(used.literal).filter(|_| !used.literal.is_decoded())?;
            let fault = stored.fault(used.literal.dtype, &used.literal.shape);
            self.binary.file.release(&stored.message);
            let message = fault.map(|fault| format!("the tensor {} is malformed: {fault}", used.name().quoted()))?;
            let range = self.locate(used.place).unwrap_or_default();
            Some(TextFault {
                code: code::INVALID_LITERAL,
                severity: Severity::Error,
                message,
                range,
                fixes: Vec::new(),
            })
        };
        let of_attribute = |&(place, flaw): &(Place, &str)| TextFault {
            code: code::INVALID_ATTRIBUTE,
            severity: Severity::Error,
            message: format!("this attribute is malformed in the binary: {flaw}"),
            range: self.locate(place).unwrap_or_default(),
            fixes: Vec::new(),
        };
        let of_tensors = external::uses(self.model()).into_iter().filter_map(fault);
        of_tensors.chain(self.binary.malformed.iter().map(of_attribute)).take(MOST_PROBLEMS).collect()
    }

    fn locate(&self, place: Place) -> Option<Range<usize>> {
        self.viewed()?.locate(self.text().theirs.get(&place.item)?.at(place.part))
    }

    fn place_at(&self, offset: usize) -> Option<Place> {
        let place = self.viewed()?.place_at(offset)?;
        Some(self.text().ours.get(&place.item)?.at(place.part))
    }

    fn items_in(&self, range: Range<usize>) -> Vec<ItemId> {
        let items = self.viewed().map(|viewed| viewed.items_in(range)).unwrap_or_default();
        items.iter().filter_map(|item| self.text().ours.get(item).copied()).collect()
    }

    fn spell(&self, edits: &[Edit]) -> Option<Vec<TextEdit>> {
        self.viewed()?.spell(&edits.iter().map(|edit| self.translate(edit)).collect::<Option<Vec<_>>>()?)
    }
}

/// The view lists everything in the model's order, so items correspond by position.
fn pair_models(ours: &Model, theirs: &Model, pairs: &mut Vec<(ItemId, ItemId)>) {
    pairs.push((ours.header.id, theirs.header.id));
    pair_graphs(&ours.graph, &theirs.graph, pairs);
    for (ours, theirs) in ours.functions.iter().zip(theirs.functions.iter()) {
        pairs.push((ours.header.id, theirs.header.id));
        pair_graphs(&ours.body, &theirs.body, pairs);
        for defaults in ours.attributes.iter().zip(&theirs.attributes) {
            if let ((_, Some(AttrValue::Graph(ours))), (_, Some(AttrValue::Graph(theirs)))) = defaults {
                pair_graphs(ours, theirs, pairs);
            }
        }
    }
}

fn pair_graphs(ours: &Graph, theirs: &Graph, pairs: &mut Vec<(ItemId, ItemId)>) {
    pairs.push((ours.id, theirs.id));
    for role in [Role::Input, Role::Output, Role::Local] {
        pairs.extend(ours.decls(role).iter().zip(theirs.decls(role).iter()).map(|(a, b)| (a.id, b.id)));
    }
    for (ours, theirs) in ours.nodes.iter().zip(theirs.nodes.iter()) {
        pairs.push((ours.id, theirs.id));
        ours.subgraphs().zip(theirs.subgraphs()).for_each(|(ours, theirs)| pair_graphs(ours, theirs, pairs));
    }
}
