//! A text and an analysis to answer from.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use ropey::Rope;
use tensorlint_analysis::comparing::Pairing;
use tensorlint_analysis::{Analysis, Inference, ItemView, Sample, ScopeView, ValueView};
use tensorlint_formats::{Document, Source};
use tensorlint_graph::{Dialect, ItemId, Part, Place, Type, ValueRange};

/// What features are asked of.
///
/// The analysis may be of an earlier version of the text. Positions always come from the document, and facts are found
/// by item id, so an item edited since then has no facts but no answer is misplaced. Whatever makes edits needs an
/// analysis that is current.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub document: &'a Document,
    pub analysis: &'a Analysis,
    /// Whether the analysis is of this very document, under the present settings.
    pub is_current: bool,
}

impl<'a> Snapshot<'a> {
    /// An analysis with its own document.
    pub fn of(analysis: &'a Analysis) -> Snapshot<'a> {
        Snapshot { document: analysis.document(), analysis, is_current: true }
    }

    pub(crate) fn views(self) -> impl Iterator<Item = View<'a>> {
        let models = self.document.sources().zip(self.analysis.models()).enumerate();
        models.map(move |(index, (source, (_, inference)))| View {
            snapshot: self,
            index,
            source,
            inference,
            scopes: OnceCell::new(),
            last_scope: Cell::new(0),
        })
    }

    /// The model that holds `offset`.
    pub(crate) fn view_at(self, offset: usize) -> Option<View<'a>> {
        self.views().find(|view| touches(&view.source.extent(), offset))
    }

    /// The position among the document's models of the one that holds `offset`; with no offset, of the first.
    pub fn model_at(self, offset: Option<usize>) -> Option<usize> {
        Some(self.chosen_view(offset)?.index)
    }

    /// The model that holds `offset`; with no offset, the first.
    pub(crate) fn chosen_view(self, offset: Option<usize>) -> Option<View<'a>> {
        offset.map_or_else(|| self.views().next(), |offset| self.view_at(offset))
    }
}

/// One model of a snapshot.
pub(crate) struct View<'a> {
    pub snapshot: Snapshot<'a>,
    /// Which of the document's models it is.
    pub index: usize,
    pub source: &'a dyn Source,
    pub inference: &'a Inference,
    scopes: OnceCell<Vec<ScopeView<'a>>>,
    /// Where the last nested item was found. Its neighbours are there too.
    last_scope: Cell<usize>,
}

impl<'a> View<'a> {
    pub fn text(&self) -> &'a Rope {
        self.snapshot.document.text()
    }

    /// Each graph of the model once; a function's body as in its first call.
    pub fn scopes(&self) -> &[ScopeView<'a>] {
        self.scopes.get_or_init(|| {
            let (mut scopes, mut seen) = (self.inference.scopes(), rustc_hash::FxHashSet::default());
            scopes.retain(|scope| seen.insert(std::sync::Arc::as_ptr(scope.graph())));
            scopes
        })
    }

    /// The scope of the graph `id`.
    pub fn scope(&self, id: ItemId) -> Option<ScopeView<'a>> {
        let is_it = |scope: &ScopeView<'_>| scope.graph().id == id;
        Some(self.inference.main()).filter(is_it).or_else(|| self.scopes().iter().find(|scope| is_it(scope)).cloned())
    }

    /// A node or declaration at any depth.
    pub fn item(&self, id: ItemId) -> Option<ItemView<'a>> {
        self.inference.main().item(id).or_else(|| {
            let (scopes, last) = (self.scopes(), self.last_scope.get());
            let mut order = (last..scopes.len()).chain(0..last);
            order.find_map(|index| scopes[index].item(id).inspect(|_| self.last_scope.set(index)))
        })
    }

    pub fn locate(&self, id: ItemId, part: Part) -> Option<Range<usize>> {
        self.source.locate(id.at(part))
    }

    /// The line of a place, counted from 1.
    pub fn line_of(&self, place: Place) -> Option<usize> {
        Some(self.text().try_byte_to_line(self.source.locate(place)?.start).ok()? + 1)
    }

    /// What the last spot-checks computed for a value whose elements are not known.
    pub fn sample(&self, value: &ValueView<'_>) -> Option<Sample> {
        let is_open = !value.fact().is_constant();
        self.snapshot.analysis.sample(self.index, value).filter(|_| is_open && self.snapshot.is_current)
    }

    /// Whether the samples are from the user's own inputs.
    pub fn has_real_samples(&self) -> bool {
        self.snapshot.analysis.has_real_samples(self.index)
    }

    pub fn range(&self, value: &ValueView<'_>) -> Option<ValueRange> {
        self.snapshot.analysis.range(self.index, value).filter(|_| self.snapshot.is_current)
    }

    /// What the last comparison paired a value with. The inner `None` is for a value that has no partner.
    pub fn pairing(&self, value: &ValueView<'_>) -> Option<Option<&'a Pairing>> {
        let is_compared = self.index == 0 && value.scope().is_main() && self.snapshot.is_current;
        let comparison = self.snapshot.analysis.comparison().filter(|_| is_compared)?;
        Some(comparison.pairings.get(&value.name())?.as_ref())
    }

    /// A type as `infer` prints it.
    pub fn shown(&self, ty: &Type) -> Type {
        self.inference.solved().shown(ty).into_owned()
    }

    pub fn dialect(&self) -> Dialect {
        self.source.model().dialect
    }

    /// The same as text, as the file spells it.
    pub fn type_name(&self, ty: &Type) -> String {
        self.dialect().type_name(&self.inference.solved().shown(ty))
    }
}

/// Whether `offset` is in `range` or at its end.
pub(crate) fn touches(range: &Range<usize>, offset: usize) -> bool {
    range.start <= offset && offset <= range.end
}

/// The model of `document` that holds `offset`.
pub(crate) fn source_at(document: &Document, offset: usize) -> Option<&dyn Source> {
    document.sources().find(|source| touches(&source.extent(), offset))
}

/// The text in `range`, or nothing if that is too long to be a name or a number.
pub(crate) fn word(text: &Rope, range: &Range<usize>) -> String {
    const LONGEST: usize = 4096;
    let slice = (range.len() <= LONGEST).then(|| text.get_byte_slice(range.clone())).flatten();
    slice.map(String::from).unwrap_or_default()
}
