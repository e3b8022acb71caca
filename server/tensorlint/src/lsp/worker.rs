//! The thread that analyses one open file: at once after each edit, and with spot-checks and a comparison when edits pause.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tensorlint_analysis::{Analysis, Cancelled, Control, Diagnostic};
use tower_lsp::lsp_types::PublishDiagnosticsParams;

use super::open_file::{OpenFile, Outcome, Wake};
use super::position::Lines;
use super::progress::Progress;
use super::python::{self, Annotating};
use super::real_inputs::RealInputs;
use super::reference::Reference;
use super::revision::Revision;
use super::session::{Refresh, Session};
use super::settings::{Plan, Settings};
use super::{diagnostics, panics};
use crate::{STACK_BYTES, memory};

/// How long edits must pause before spot-checks start.
const PAUSE: Duration = Duration::from_millis(200);
/// How often an idle worker looks at the configuration file and the weights. Not every client can watch them for us.
const POLL: Duration = Duration::from_secs(1);

/// What is done with each revision, in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Analysis,
    Probe,
    Comparison,
}

struct Worker {
    session: Arc<Session>,
    file: Arc<OpenFile>,
    settings: Arc<Settings>,
    plan: Plan,
    real_inputs: RealInputs,
    reference: Reference,
    annotating: Annotating,
    /// Perhaps half-way through an update, which the next one carries on.
    analysis: Option<Analysis>,
    /// Whether the plan, the weights or the export have changed since the last outcome.
    is_replanned: bool,
    /// The last outcome, if it is of the revision last taken.
    finished: Option<Arc<Outcome>>,
}

/// Starts the worker of `file`. It ends when the file is closed, or has nothing to analyse.
pub(super) fn start(session: Arc<Session>, file: Arc<OpenFile>) -> std::io::Result<()> {
    let run = move || {
        let settings = session.settings();
        let plan = settings.plan(file.context.path.as_deref());
        Worker {
            session,
            file,
            settings,
            plan,
            real_inputs: RealInputs::default(),
            reference: Reference::default(),
            annotating: Annotating::default(),
            analysis: None,
            is_replanned: false,
            finished: None,
        }
        .run();
    };
    std::thread::Builder::new().name("analysis".into()).stack_size(STACK_BYTES).spawn(run).map(drop)
}

impl Worker {
    fn run(mut self) {
        let (mut seen, mut weights_changes, mut is_watching, mut has_worked) = (0, 0, true, false);
        loop {
            let unfinished = self.finished.take().filter(|outcome| outcome.awaits_probe || outcome.awaits_comparison);
            match (self.file.wait(seen, if unfinished.is_some() { PAUSE } else { POLL }), unfinished) {
                (Wake::Closed, _) => return,
                (Wake::Revised(revision), _) => {
                    (seen, is_watching, has_worked) = (revision.generation, false, true);
                    if revision.weights_changes != weights_changes {
                        weights_changes = revision.weights_changes;
                        (self.analysis, self.is_replanned) = (None, true);
                    }
                    if !Arc::ptr_eq(&self.settings, &self.session.settings()) {
                        self.replan();
                    }
                    self.is_replanned |= self.annotating.follow(self.file.exports().shown.as_ref());
                    self.analyse(*revision);
                    let is_idle = self.analysis.is_some() && !self.has_models() && self.file.exports().shown.is_none();
                    if is_idle && self.finished.is_some() && self.file.dismiss_worker(seen) {
                        return;
                    }
                }
                (Wake::Quiet, unfinished) => {
                    if !is_watching && let Some(analysis) = &self.analysis {
                        self.file.watch_weights_of(analysis.document());
                        is_watching = true;
                    }
                    self.file.reload_if_weights_changed();
                    if unfinished.is_none() && std::mem::take(&mut has_worked) {
                        memory::give_back();
                    }
                    match unfinished {
                        Some(outcome) if outcome.awaits_probe => self.probe(&outcome),
                        Some(outcome) => self.compare(&outcome),
                        None if self.has_models() && (self.replan() || self.reference.forget_if_changed()) => {
                            self.file.reconsider();
                        }
                        None => {}
                    }
                }
            }
        }
    }

    fn has_models(&self) -> bool {
        self.analysis.as_ref().is_some_and(|analysis| analysis.document().sources().next().is_some())
    }

    /// Reads the settings and the configuration file again. True if either has changed.
    fn replan(&mut self) -> bool {
        let settings = self.session.settings();
        let plan = settings.plan(self.file.context.path.as_deref());
        let has_changed = (&plan, &settings) != (&self.plan, &self.settings);
        if plan.reference.is_none() {
            self.reference = Reference::default();
        }
        (self.settings, self.plan) = (settings, plan);
        self.is_replanned |= has_changed;
        has_changed
    }

    fn control(&self) -> Control {
        Control { cancel: self.file.cancel.clone(), spares_a_core: true, ..Control::default() }
    }

    fn analyse(&mut self, revision: Revision) {
        let Some(outcome) = self.step(revision, Stage::Analysis, |worker, revision| {
            let (document, control) = (revision.document.clone()?, Control { holds_facts: true, ..worker.control() });
            panics::provoke("analysis", &revision.text);
            let analysis = worker.analysis.get_or_insert_with(|| Analysis::pending(document.clone()));
            Ok(analysis.update(document, &worker.plan.options, &control).map(|()| analysis.clone()))
        }) else {
            return;
        };
        self.publish(outcome, true);
        let is_replanned = std::mem::take(&mut self.is_replanned);
        if is_replanned {
            self.session.refresh(Refresh::Diagnostics);
        }
        if self.file.has_stale_hints.swap(false, Ordering::SeqCst) || is_replanned {
            self.session.refresh(Refresh::Hints);
        }
        if let Some(complaint) = self.plan.complaint.as_ref().filter(|_| self.has_models()) {
            self.session.complain(complaint);
        }
    }

    /// Makes any provisional facts exact, and runs the spot-checks.
    fn probe(&mut self, unprobed: &Outcome) {
        let Some(outcome) = self.step(unprobed.revision.clone(), Stage::Probe, |worker, _| {
            let (control, probes) = (worker.control(), worker.plan.probes);
            let Some(analysis) = &mut worker.analysis else { return Ok(Err(Cancelled)) };
            let file = worker.plan.real_inputs.as_ref().filter(|_| probes);
            let given = worker.real_inputs.for_model(file, analysis, &worker.session);
            let nodes = analysis.models().next().map_or(0, |(source, _)| source.model().graph.nodes.len());
            let title = "tensorlint: running the model on your inputs";
            let _progress =
                given.map(|_| Progress::start(&worker.session, title.into(), control.progress.clone(), Some(nodes)));
            if !analysis.is_provisional() {
                let finished = if probes { analysis.probe_on(given, &control) } else { Ok(()) };
                return Ok(finished.map(|()| analysis.clone()));
            }
            // The next keystroke starts from the held facts again, since it may well be the one that mends the fault.
            let mut exact = analysis.clone();
            let updated = exact.update(analysis.document().clone(), analysis.options(), &control);
            let finished = updated.and_then(|()| if probes { exact.probe_on(given, &control) } else { Ok(()) });
            let result = finished.map(|()| exact.clone());
            rayon::spawn(move || drop(exact));
            Ok(result)
        }) else {
            return;
        };
        let has_real_samples = outcome.analysis.as_ref().is_ok_and(|analysis| analysis.has_real_samples(0));
        self.publish_after(unprobed, outcome);
        if has_real_samples {
            self.session.refresh(Refresh::Hints);
        }
    }

    fn compare(&mut self, uncompared: &Outcome) {
        let Some(outcome) = self.step(uncompared.revision.clone(), Stage::Comparison, |worker, _| {
            let (control, mut analysis) = (worker.control(), uncompared.analysis.clone()?);
            let Some(file) = &worker.plan.reference else { return Ok(Ok(analysis)) };
            let given = worker.real_inputs.for_model(worker.plan.real_inputs.as_ref(), &analysis, &worker.session);
            let title = "tensorlint: comparing the model with its reference";
            let _progress = Progress::start(&worker.session, title.into(), control.progress.clone(), None);
            Ok(worker.reference.compare(file, &mut analysis, given, &control).map(|()| analysis))
        }) else {
            return;
        };
        self.publish_after(uncompared, outcome);
    }

    /// Publishes a later stage of the same revision. The client is told only if its report differs.
    fn publish_after(&mut self, earlier: &Outcome, outcome: Outcome) {
        let is_news = outcome.report != earlier.report;
        self.publish(outcome, is_news);
        if is_news {
            self.session.refresh(Refresh::Diagnostics);
        }
    }

    /// Draws up the diagnostics of the analysis that `work` gives. `None` if it was cancelled.
    fn step(
        &mut self,
        revision: Revision,
        stage: Stage,
        work: impl FnOnce(&mut Worker, &Revision) -> Result<Result<Analysis, Cancelled>, String>,
    ) -> Option<Outcome> {
        let attempt = panics::catch(|| {
            let Ok(analysis) = work(self, &revision)? else { return Ok(None) };
            let carried = if stage == Stage::Analysis { self.carry_over(&analysis, &revision) } else { None };
            let exact = OnceLock::new();
            let find = || if self.plan.is_excluded { Vec::new() } else { analysis.diagnostics() };
            let found = carried.as_ref().unwrap_or_else(|| exact.get_or_init(find));
            let lines = Lines { text: &revision.text, encoding: self.session.abilities().encoding };
            let uri = &self.file.uri;
            let mut report =
                python::with_sources(&self.session, &analysis, |it| diagnostics::report(found, uri, lines, it));
            let annotated = self.annotating.annotate(&revision.text).filter(|_| !self.plan.is_excluded);
            report.extend(annotated.iter().flat_map(|annotated| annotated.diagnostics(uri, lines)));
            Ok(Some((report, exact, carried, analysis, annotated)))
        });
        Some(match attempt.and_then(|attempt| attempt) {
            Ok(finished) => {
                let (report, diagnostics, carried, analysis, annotated) = finished?;
                let has_more = self.plan.probes || analysis.is_provisional() || carried.is_some();
                let is_checked = !self.plan.is_excluded && self.has_models();
                let awaits_probe = is_checked && stage == Stage::Analysis && has_more;
                let awaits_comparison = is_checked && stage != Stage::Comparison && self.plan.reference.is_some();
                Outcome {
                    revision,
                    analysis: Ok(analysis),
                    diagnostics,
                    carried,
                    report,
                    annotated,
                    awaits_probe,
                    awaits_comparison,
                }
            }
            Err(message) => {
                self.analysis = None;
                let report = diagnostics::internal_error(&message);
                Outcome {
                    revision,
                    analysis: Err(message),
                    diagnostics: Vec::new().into(),
                    carried: None,
                    report,
                    annotated: None,
                    awaits_probe: false,
                    awaits_comparison: false,
                }
            }
        })
    }

    fn carry_over(&self, analysis: &Analysis, revision: &Revision) -> Option<Vec<Diagnostic>> {
        let last = self.file.outcome().filter(|_| !self.is_replanned)?;
        let shown = last.carried.as_ref().or(last.diagnostics.get())?;
        analysis.carry_over(last.analysis.as_ref().ok()?, shown, &revision.moves_since(&last.revision)?)
    }

    fn publish(&mut self, outcome: Outcome, is_news: bool) {
        let outcome = Arc::new(outcome);
        self.file.publish(outcome.clone(), || {
            if is_news && !self.session.abilities().pulls_diagnostics {
                let (uri, version) = (self.file.uri.clone(), Some(outcome.revision.version));
                let params = PublishDiagnosticsParams::new(uri, outcome.report.clone(), version);
                self.session.output.notify("textDocument/publishDiagnostics", params);
            }
        });
        self.finished = Some(outcome);
    }
}
