//! A document together with what is inferred of it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tensorlint_formats::{Document, Severity, Source, TextEdit, TextFix, external};
use tensorlint_graph::{Dialect, Fact, ItemId, Model, Name, Part};

use crate::checks::{self, Report, Subject};
use crate::execute::Probe;
use crate::fixes::{self, Tally, Variants};
use crate::{Cancelled, Control, Diagnostic, Finding, Inference, ItemView, Options, Repair, code};

/// One version of a document, analysed. Cloning is cheap, and gives an independent snapshot.
#[derive(Clone)]
pub struct Analysis {
    document: Document,
    options: Options,
    /// One for each of the document's sources.
    inferences: Vec<Inferences>,
    /// One for each source, once it has been probed. They outlive an update so that the next probe can reuse them.
    probes: Vec<Probe>,
    /// Whether `probes` are of this version.
    is_probed: bool,
    /// What a fix is measured against, once one has been tried.
    tally: Arc<OnceLock<Tally>>,
    variants: Arc<Variants>,
    /// What was last seen of each source's weights files. It is only a cache, so every version shares it.
    external: Arc<Mutex<BTreeMap<usize, external::Checker>>>,
}

/// What is inferred of one model.
#[derive(Clone, Default)]
struct Inferences {
    written: Inference,
    /// With the main graph's nodes sorted, if they need it. ONNX Runtime's float16 converter leaves them unsorted, and
    /// that one error should not cost every type after it.
    sorted: Option<Inference>,
}

impl Inferences {
    fn update(&mut self, model: &Model, options: &Options, control: &mut Control) -> Result<(), Cancelled> {
        self.written.update(model, options, control)?;
        let is_early = |item: &ItemView<'_>| item.findings().iter().any(|it| matches!(it, Finding::Unsorted(_)));
        let needs_sorting = model.dialect == Dialect::Onnx && self.written.main().noted().iter().any(is_early);
        let Some(sorted) = needs_sorting.then(|| fixes::sorted(model)).flatten() else {
            self.sorted = None;
            return Ok(());
        };
        // A pass that released its values cannot be built on.
        let start = || if control.releases_values { Inference::default() } else { self.written.clone() };
        self.sorted.get_or_insert_with(start).update(&sorted, options, control)
    }

    fn best(&self) -> &Inference {
        self.sorted.as_ref().unwrap_or(&self.written)
    }
}

impl Analysis {
    /// Analyses `document` afresh.
    pub fn new(document: Document, options: &Options) -> Analysis {
        let mut analysis = Analysis::pending(document.clone());
        // Nothing else holds the flag that cancels.
        let _ = analysis.update(document, options, &mut Control::default());
        analysis
    }

    /// An analysis that has yet to be given its first [`Analysis::update`].
    pub fn pending(document: Document) -> Analysis {
        let (options, inferences, probes, tally, variants, external) = Default::default();
        Analysis { document, options, inferences, probes, is_probed: false, tally, variants, external }
    }

    /// Moves on to an edited version of the document, or to other options, at the cost of what they change.
    /// If it is cancelled, read nothing until another update has finished; that one carries on from here.
    pub fn update(&mut self, document: Document, options: &Options, control: &mut Control) -> Result<(), Cancelled> {
        (self.document, self.options, self.tally) = (document, options.clone(), Arc::default());
        (self.is_probed, self.variants) = (false, Arc::default());
        self.inferences.resize(self.document.sources().count(), Inferences::default());
        let mut models = self.inferences.iter_mut().zip(self.document.sources());
        models.try_for_each(|(inference, source)| inference.update(source.model(), options, control))
    }

    /// Spot-checks each model by running it on sample inputs. Until the next update, the diagnostics include what that
    /// finds. If it is cancelled they do not, and the next probe reuses what was done.
    pub fn probe(&mut self, control: &Control) -> Result<(), Cancelled> {
        self.probes.resize(self.inferences.len(), Probe::default());
        let mut models = self.probes.iter_mut().zip(&self.inferences);
        models.try_for_each(|(probe, inference)| probe.update(inference.best(), control))?;
        (self.is_probed, self.tally) = (true, Arc::default());
        Ok(())
    }

    /// What a value in the main graph of the model at position `source` held when it was probed.
    pub fn sample(&self, source: usize, name: Name) -> Option<&Fact> {
        self.probe_of(source)?.sample(name)
    }

    fn probe_of(&self, source: usize) -> Option<&Probe> {
        self.probes.get(source).filter(|_| self.is_probed)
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

    /// The facts of the model at position `source`.
    pub(crate) fn inference(&self, source: usize) -> &Inference {
        self.inferences[source].best()
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let subject = |(index, (source, inference)): (usize, _)| Subject {
            document: &self.document,
            index,
            source,
            inference,
            as_written: &self.inferences[index].written,
        };
        self.models().enumerate().map(subject)
    }

    /// Every diagnostic, in the order of the file.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let guarded = |subject: Subject<'_>| {
            let _speaking = subject.source.model().dialect.speak();
            catch_unwind(AssertUnwindSafe(|| self.diagnostics_of(subject))).unwrap_or_else(|_| {
                let message = "this is a bug in tensorlint: it panicked while checking this model";
                let report = Report::at(ItemId::NONE.at(Part::Whole), code::INTERNAL_ERROR, Severity::Warning, message);
                checks::publish(subject, Vec::new(), vec![report])
            })
        };
        let mut diagnostics: Vec<_> = self.subjects().flat_map(guarded).collect();
        diagnostics.sort_by_key(|diagnostic| (diagnostic.code == code::TOO_MANY_DIAGNOSTICS, diagnostic.range.start));
        diagnostics
    }

    fn diagnostics_of(&self, subject: Subject<'_>) -> Vec<Diagnostic> {
        let problems = checks::problems(subject);
        let mut reports = checks::reports(subject, &problems);
        if let Some(probe) = self.probe_of(subject.index) {
            checks::add_probed(subject, probe, &mut reports);
        }
        let mut checkers = self.external.lock().unwrap_or_else(PoisonError::into_inner);
        let external = checkers.entry(subject.index).or_default().problems(subject.source.model());
        reports.extend(
            external.iter().map(|(place, code, severity, message)| Report::at(*place, code, *severity, message)),
        );
        drop(checkers);
        checks::publish(subject, problems, reports)
    }

    /// The fixes for one of [`Analysis::diagnostics`], the preferred one first. Each has been tried: it removes the
    /// diagnostic and adds no error, at these sizes or at others.
    pub fn fixes(&self, diagnostic: &Diagnostic) -> Vec<TextFix> {
        fixes::offers(self, diagnostic)
    }

    /// The changes on offer for a node that need no diagnostic: for an integer Div, casting its operands to a float.
    pub fn refactorings(&self, source: usize, item: ItemId) -> Vec<TextFix> {
        let item = self.unbound().inferences.get(source).and_then(|inference| inference.best().item(item));
        let repair = item.and_then(|item| checks::division::cast_operands(&item, None));
        repair.and_then(|repair| self.try_repair(source, &repair)).into_iter().collect()
    }

    /// The text edits for a refactoring of the model at position `source`, if it can be spelled and adds no error.
    pub fn try_repair(&self, source: usize, repair: &Repair) -> Option<TextFix> {
        fixes::try_repair(self, source, repair)
    }

    /// Applies fixes until none is left: the safe ones, or all. Gives the result, and the title of each fix applied.
    pub fn fix_all(&self, allow_unsafe: bool) -> (Analysis, Vec<String>) {
        fixes::fix_all(self, allow_unsafe)
    }

    /// The analysis of the document with `edits` made.
    pub(crate) fn edited(&self, edits: &[TextEdit]) -> Analysis {
        let (mut fork, mut document) = (self.clone(), self.document.clone());
        document.apply(edits);
        let _ = fork.update(document, &self.options, &mut Control::default());
        fork
    }

    /// The analysis of the same document under other options.
    pub fn with_options(&self, options: &Options) -> Analysis {
        let mut fork = self.clone();
        // Nothing else holds the flag that cancels.
        let _ = fork.update(self.document.clone(), options, &mut Control::default());
        fork
    }

    pub(crate) fn variants(&self) -> &Variants {
        &self.variants
    }

    pub(crate) fn tally(&self) -> &Tally {
        self.tally.get_or_init(|| Tally::of(self))
    }
}
