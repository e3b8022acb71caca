//! A document together with what is inferred of it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::sync::{Mutex, PoisonError};

use tensorlint_formats::external;
use tensorlint_formats::{Document, Source, TextEdit};
use tensorlint_graph::{Dialect, Fact, ItemId, Model, Name, Part, ValueRange};

use crate::comparing::Comparison;
use crate::diagnostics::{self, internal_error, too_many_diagnostics};
use crate::drafting::{Checked, Draft};
use crate::editing;
use crate::editing::FunctionIndex;
use crate::engine::{Cancelled, Control, Inference, ItemFault, ItemView, Options, ValueView};
use crate::publishing::{self, Diagnostic, Directives, Floods, Tally};
use crate::running::{Ranges, Sample, SpotChecks, Unchecked, UnfitInput, fit_inputs};

/// One version of a document, analysed. Cloning is cheap, and gives an independent snapshot.
#[derive(Clone)]
pub struct Analysis {
    document: Document,
    options: Options,
    /// One for each of the document's sources.
    inferences: Vec<Inferences>,
    /// One for each source, once it has been probed. They outlive an update so that the next probe can reuse them.
    spot_checks: Vec<SpotChecks>,
    /// Whether `spot_checks` are of this version.
    is_probed: bool,
    /// Of the first model with its reference, if that was made of this version.
    pub(crate) comparison: Option<Arc<Comparison>>,
    pub(crate) variants: Arc<Variants>,
    /// See [`Checked::flood_scale`].
    flood_scale: usize,
    /// What was last seen of each source's weights files. It is only a cache, so every version shares it.
    external: Arc<Mutex<BTreeMap<usize, external::Checker>>>,
}

/// What fixes ask about one version of a document. Each part is made when it is first needed.
#[derive(Default)]
pub(crate) struct Variants {
    tally: OnceLock<Tally>,
    unbound: OnceLock<Analysis>,
    pub unbound_diagnostics: OnceLock<Vec<Diagnostic>>,
    pub guaranteed: OnceLock<Analysis>,
    /// One entry for each model of the document.
    pub sampled: OnceLock<Vec<OnceLock<Vec<Analysis>>>>,
    alone: OnceLock<Vec<OnceLock<Option<Analysis>>>>,
    pub functions: OnceLock<Vec<FunctionIndex>>,
}

/// What is inferred of one model.
#[derive(Clone)]
struct Inferences {
    written: Inference,
    /// With the main graph's nodes sorted, if they need it. ONNX Runtime's float16 converter leaves them unsorted, and
    /// that one error should not cost every type after it.
    sorted: Option<Inference>,
}

impl Inferences {
    fn update(&mut self, model: &Model, options: &Options, control: &Control) -> Result<(), Cancelled> {
        self.written.update(model, options, control)?;
        let is_early = |item: &ItemView<'_>| item.faults().iter().any(|it| matches!(it, ItemFault::Unsorted(_)));
        if model.dialect == Dialect::Onnx
            && self.written.main().noted().iter().any(is_early)
            && let Some(sorted) = editing::sorted(model)
        {
            return self.sorted.get_or_insert_with(|| self.written.clone()).update(&sorted, options, control);
        }
        self.sorted = None;
        Ok(())
    }

    fn best(&self) -> &Inference {
        self.sorted.as_ref().unwrap_or(&self.written)
    }
}

impl Analysis {
    /// Analyses `document` afresh.
    pub fn new(document: Document, options: &Options) -> Analysis {
        Analysis::pending(document.clone()).fork(document, options)
    }

    /// An analysis that has yet to be given its first [`Analysis::update`].
    pub fn pending(document: Document) -> Analysis {
        Analysis {
            document,
            options: Options::default(),
            inferences: Vec::new(),
            spot_checks: Vec::new(),
            is_probed: false,
            comparison: None,
            variants: Arc::default(),
            flood_scale: 1,
            external: Arc::default(),
        }
    }

    /// Moves on to an edited version of the document, or to other options, at the cost of what they change.
    /// If it is cancelled, read nothing until another update has finished; that one carries on from here.
    pub fn update(&mut self, document: Document, options: &Options, control: &Control) -> Result<(), Cancelled> {
        self.document = document;
        self.options = options.clone();
        self.is_probed = false;
        self.comparison = None;
        self.variants = Arc::default();
        let fresh = || Inferences { written: Inference::watched_by(diagnostics::WATCHERS), sorted: None };
        self.inferences.resize_with(self.document.sources().count(), fresh);
        for (inferences, source) in self.inferences.iter_mut().zip(self.document.sources()) {
            inferences.update(source.model(), options, control)?;
        }
        Ok(())
    }

    /// The analysis of another version of the document. This one stays as it is.
    pub(crate) fn fork(&self, document: Document, options: &Options) -> Analysis {
        let mut fork = self.clone();
        // Nothing else holds the flag that cancels.
        let _ = fork.update(document, options, &Control::default());
        fork
    }

    /// The analysis of the document with `edits` made.
    pub(crate) fn edited(&self, edits: &[TextEdit]) -> Analysis {
        let mut document = self.document.clone();
        document.apply(edits);
        self.fork(document, &self.options)
    }

    /// The analysis of the same document under other options.
    pub fn with_options(&self, options: &Options) -> Analysis {
        self.fork(self.document.clone(), options)
    }

    /// The same analysis, with caps on its diagnostics that are `scale` times the usual ones.
    pub(crate) fn with_flood_scale(&self, scale: usize) -> Analysis {
        Analysis { flood_scale: scale, variants: Arc::default(), ..self.clone() }
    }

    /// The analysis of just the model at position `source`, if the document is a program that holds several. A fix for
    /// that model is tried on it at a cost that does not depend on the others.
    pub(crate) fn alone(&self, source: usize) -> Option<&Analysis> {
        let all = self.variants.alone.get_or_init(|| self.inferences.iter().map(|_| OnceLock::new()).collect());
        let isolate = || {
            let mut alone = Analysis::pending(self.document.with_only(source)?);
            (alone.options, alone.inferences) = (self.options.clone(), vec![self.inferences[source].clone()]);
            Some(alone)
        };
        all.get(source)?.get_or_init(isolate).as_ref()
    }

    /// The analysis with no dim or input bound.
    pub fn unbound(&self) -> &Analysis {
        if !self.options.has_bindings() {
            return self;
        }
        self.variants.unbound.get_or_init(|| self.with_options(&self.options.without_bindings()))
    }

    /// Spot-checks each model: finds its ranges, and runs it on made-up inputs. Until the next update, the diagnostics
    /// include what that finds. If it is cancelled they do not, and the next probe reuses what was done.
    pub fn probe(&mut self, control: &Control) -> Result<(), Cancelled> {
        self.probe_on(None, control)
    }

    /// Checks that `inputs` suit the first model, and that no input is left without a value.
    pub fn admit(&self, inputs: &[(Name, Fact)]) -> Result<(), UnfitInput> {
        let Some(first) = self.inferences.first() else { return Ok(()) };
        match fit_inputs(first.best(), inputs)?.open.first() {
            Some((name, _)) => Err(UnfitInput::Missing(*name)),
            None => Ok(()),
        }
    }

    /// As [`Analysis::probe`], but runs all of the first model on the `given` inputs, which must have been admitted.
    pub fn probe_on(&mut self, mut given: Option<&[(Name, Fact)]>, control: &Control) -> Result<(), Cancelled> {
        self.is_probed = false;
        self.spot_checks.resize(self.inferences.len(), SpotChecks::default());
        for (spot_checks, inferences) in self.spot_checks.iter_mut().zip(&self.inferences) {
            let inputs = given.take().map(|inputs| inputs.iter().cloned().collect());
            spot_checks.update(inferences.best(), inputs, control)?;
        }
        self.is_probed = true;
        Ok(())
    }

    /// What a value of the model at position `source` held when it was probed. In a loop, that is on the last trip.
    pub fn sample(&self, source: usize, value: &ValueView<'_>) -> Option<Sample> {
        self.spot_checks_of(source)?.sample(value)
    }

    /// Whether that was on the user's own inputs.
    pub fn has_real_samples(&self, source: usize) -> bool {
        self.spot_checks_of(source).is_some_and(|it| it.is_on_given_inputs)
    }

    /// What such a value can be for any input, if it was probed and its elements are not known.
    pub fn range(&self, source: usize, value: &ValueView<'_>) -> Option<ValueRange> {
        self.spot_checks_of(source)?.range(value)
    }

    /// The ranges of each model, found without running it.
    pub fn find_ranges(&self) -> Vec<Ranges> {
        // Nothing else holds the flag that cancels.
        self.models().map(|(_, inference)| Ranges::find(inference, &Control::default()).unwrap_or_default()).collect()
    }

    /// What the probe left out of each model.
    pub fn unchecked(&self) -> Vec<Unchecked> {
        let of_model = |source: usize| self.spot_checks_of(source)?.unchecked(self.inference(source));
        (0..self.inferences.len()).filter_map(of_model).collect()
    }

    fn spot_checks_of(&self, source: usize) -> Option<&SpotChecks> {
        if self.is_probed { self.spot_checks.get(source) } else { None }
    }

    /// See [`Inference::is_provisional`].
    pub fn is_provisional(&self) -> bool {
        self.inferences.iter().any(|it| it.written.is_provisional() || it.best().is_provisional())
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Each model in the document, with its facts.
    pub fn models(&self) -> impl Iterator<Item = (&dyn Source, &Inference)> {
        self.document.sources().zip(self.inferences.iter().map(Inferences::best))
    }

    /// The one of [`Analysis::models`] at position `source`.
    pub fn model(&self, source: usize) -> Option<(&dyn Source, &Inference)> {
        Some((self.document.source(source)?, self.inferences.get(source)?.best()))
    }

    /// The facts of the model at position `source`.
    pub(crate) fn inference(&self, source: usize) -> &Inference {
        self.inferences[source].best()
    }

    /// The same with its nodes in the order of the file.
    pub(crate) fn as_written(&self, source: usize) -> &Inference {
        &self.inferences[source].written
    }

    pub(crate) fn checked_models(&self) -> impl Iterator<Item = Checked<'_>> {
        self.models().enumerate().map(|(index, (source, inference))| Checked {
            document: &self.document,
            index,
            source,
            inference,
            as_written: self.as_written(index),
            flood_scale: self.flood_scale,
        })
    }

    /// Every diagnostic, in the order of the file.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics_with(Floods::Joined)
    }

    pub(crate) fn diagnostics_with(&self, floods: Floods) -> Vec<Diagnostic> {
        let (mut all, directives) = (Vec::new(), Directives::of(&self.document));
        for checked in self.checked_models() {
            let found = catch_unwind(AssertUnwindSafe(|| self.diagnostics_of(checked, &directives, floods)));
            all.extend(found.unwrap_or_else(|_| {
                let message = "this is a bug in tensorlint: it panicked while checking this model";
                let draft = internal_error::DEFINITION.at(ItemId::NONE.at(Part::Whole), message);
                publishing::publish(checked, &directives, Vec::new(), vec![draft], floods)
            }));
        }
        all.sort_by_key(|diagnostic| (diagnostic.code == too_many_diagnostics::CODE, diagnostic.range.start));
        all
    }

    fn diagnostics_of(&self, checked: Checked<'_>, directives: &Directives, floods: Floods) -> Vec<Diagnostic> {
        let text_faults = publishing::text_faults(checked, directives);
        let mut drafts = publishing::drafts(checked, &text_faults);
        if let Some(spot_checks) = self.spot_checks_of(checked.index) {
            publishing::add_spot_checks(checked, spot_checks, &mut drafts);
        }
        if let Some(comparison) = self.comparison.as_ref().filter(|_| checked.index == 0) {
            drafts.extend(publishing::of_comparison(checked, comparison));
        }
        let mut checkers = self.external.lock().unwrap_or_else(PoisonError::into_inner);
        for (place, code, severity, message) in checkers.entry(checked.index).or_default().faults(checked.model()) {
            drafts.push(Draft::new(*code, *severity, *place, message));
        }
        drop(checkers);
        publishing::publish(checked, directives, text_faults, drafts, floods)
    }

    /// What a fix is measured against.
    pub(crate) fn tally(&self) -> &Tally {
        self.variants.tally.get_or_init(|| {
            let (mut tally, directives) = (Tally::default(), Directives::of(&self.document));
            for checked in self.checked_models() {
                tally.add_model(checked, &directives);
            }
            tally
        })
    }
}
