//! One open file: its current text, what its worker has made of it, and the hand-over between the two.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use ropey::Rope;
use tensorlint_analysis::{Analysis, Diagnostic};
use tensorlint_formats::{Context, Document, Watch};
use tokio::sync::watch;
use tower_lsp::lsp_types::{self as lsp, DidChangeTextDocumentParams, TextDocumentItem, Url};

use super::exports::Found;
use super::position::{Encoding, Lines};
use super::python::Annotated;
use super::revision::Revision;
use super::{lock, panics};

/// What the worker has made of one revision.
pub(super) struct Outcome {
    pub(super) revision: Revision,
    /// The analysis, or the message of a panic.
    pub(super) analysis: Result<Analysis, String>,
    /// The exact diagnostics, with their fixes. Until someone asks for them, `carried` ones may stand in.
    pub(super) diagnostics: OnceLock<Vec<Diagnostic>>,
    /// See [`Analysis::carry_over`].
    pub(super) carried: Option<Vec<Diagnostic>>,
    /// The diagnostics as the client gets them.
    pub(super) report: Vec<lsp::Diagnostic>,
    /// For a Python module, what its export says of it.
    pub(super) annotated: Option<Arc<Annotated>>,
    /// Whether spot-checks, or exact results, are still to come.
    pub(super) awaits_probe: bool,
    /// Whether a comparison with the reference is.
    pub(super) awaits_comparison: bool,
}

/// Where the user is looking, for files so large that only a stretch gets hints and tokens.
#[derive(Default)]
pub(super) struct Attention {
    pub(super) focus: usize,
    /// Where the focus can go without a refresh, if the last answer was cut.
    pub(super) served: Option<Range<usize>>,
}

/// What ends a worker's wait.
pub(super) enum Wake {
    Revised(Box<Revision>),
    Quiet,
    Closed,
}

struct Current {
    revision: Revision,
    is_closed: bool,
    has_worker: bool,
}

/// A file that the client has open.
pub(super) struct OpenFile {
    pub(super) uri: Url,
    /// Starts a worker. A file with nothing to analyse has none between its edits.
    start_worker: Box<dyn Fn() + Send + Sync>,
    pub(super) context: Context,
    /// Set when the worker's present job is outdated.
    pub(super) cancel: Arc<AtomicBool>,
    /// Whether the client holds hints from an outdated analysis.
    pub(super) has_stale_hints: AtomicBool,
    pub(super) attention: Mutex<Attention>,
    /// The files that the text refers to. Holding this lock also keeps an edit and a reload apart.
    weights: Mutex<Watch>,
    exports: Mutex<Arc<Found>>,
    current: Mutex<Current>,
    revised: Condvar,
    outcome: watch::Sender<Option<Arc<Outcome>>>,
}

impl OpenFile {
    /// It has no worker until it is first [reconsidered](OpenFile::reconsider).
    pub(super) fn new(item: TextDocumentItem, start_worker: Box<dyn Fn() + Send + Sync>) -> OpenFile {
        let path = path_of(&item.uri);
        let is_view =
            path.as_deref().and_then(|path| path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("onnx"));
        let context = Context { path, language: Some(if is_view { "onnx".into() } else { item.language_id }) };
        let document = panics::catch(|| Document::open(&item.text, &context));
        let text = document.as_ref().map_or_else(|_| Rope::from_str(&item.text), |document| document.text().clone());
        let weights = Mutex::new(document.as_ref().map(Watch::of_document).unwrap_or_default());
        let revision = Revision::first(item.version, text, document);
        let (cancel, has_stale_hints, attention, exports, revised) = Default::default();
        let current = Mutex::new(Current { revision, is_closed: false, has_worker: false });
        let outcome = watch::Sender::new(None);
        OpenFile {
            uri: item.uri,
            start_worker,
            context,
            cancel,
            has_stale_hints,
            attention,
            weights,
            exports,
            current,
            revised,
            outcome,
        }
    }

    pub(super) fn revision(&self) -> Revision {
        lock(&self.current).revision.clone()
    }

    /// The worker's latest outcome.
    pub(super) fn outcome(&self) -> Option<Arc<Outcome>> {
        self.outcome.borrow().clone()
    }

    /// Applies the changes in order, each to the result of the last. Gives the offset of the last.
    pub(super) fn edit(&self, params: DidChangeTextDocumentParams, encoding: Encoding) -> Option<usize> {
        let _no_reload = lock(&self.weights);
        // The worker stops while we read, and is told of the new revision when that is ready.
        self.cancel.store(true, Ordering::Relaxed);
        let (mut next, mut last) = (self.revision(), None);
        next.edits += 1;
        for change in params.content_changes {
            let (range, text) = match change.range {
                Some(range) => (Lines { text: &next.text, encoding }.offsets(range), change.text),
                None => {
                    let edit = tensorlint_ide::difference(&next.text, &change.text);
                    (edit.range, edit.text)
                }
            };
            last = Some(range.start);
            next.note_change(range.clone(), text.len());
            next = self.edited(next, range, &text);
        }
        self.revise(|revision| {
            *revision = Revision { version: params.text_document.version, generation: revision.generation, ..next };
        });
        last
    }

    fn edited(&self, mut revision: Revision, range: Range<usize>, text: &str) -> Revision {
        let was_incremental = revision.document.as_ref().is_ok_and(|document| document.effort().is_some());
        revision.document = revision.document.and_then(|mut document| {
            panics::catch(|| {
                document.edit(range.clone(), text);
                panics::provoke("reader", document.text());
                document
            })
        });
        if let Ok(document) = &revision.document {
            revision.text = document.text().clone();
        } else {
            let start = revision.text.byte_to_char(range.start);
            revision.text.remove(start..revision.text.byte_to_char(range.end));
            revision.text.insert(start, text);
            revision.read_afresh_at = revision.edits;
            revision.document = panics::catch(|| {
                panics::provoke("reader", &revision.text);
                Document::open(&String::from(&revision.text), &self.context)
            });
        }
        if !was_incremental || !revision.document.as_ref().is_ok_and(|document| document.effort().is_some()) {
            revision.read_afresh_at = revision.edits;
        }
        revision
    }

    /// Reads the text afresh if a file of weights has changed. A new export often has the very same text.
    pub(super) fn reload_if_weights_changed(&self) {
        let mut weights = lock(&self.weights);
        if !weights.has_changed() {
            return;
        }
        let text = String::from(&self.revision().text);
        let document = panics::catch(|| Document::open(&text, &self.context));
        *weights = document.as_ref().map(Watch::of_document).unwrap_or_default();
        self.revise(|revision| {
            revision.document = document;
            revision.edits += 1;
            revision.read_afresh_at = revision.edits;
            revision.weights_changes += 1;
        });
    }

    /// Watches the files that `document` refers to from now on. Finding them takes too long to do at every edit.
    pub(super) fn watch_weights_of(&self, document: &Document) {
        let now = Watch::of_document(document);
        let mut weights = lock(&self.weights);
        // A change must not be forgotten before it has been acted on.
        if !weights.has_changed() {
            *weights = now;
        }
    }

    /// Those of a Python module.
    pub(super) fn exports(&self) -> Arc<Found> {
        lock(&self.exports).clone()
    }

    /// True if the one that is shown has changed.
    pub(super) fn set_exports(&self, found: Found) -> bool {
        let address = |found: &Found| found.shown.as_ref().map(|shown| Arc::as_ptr(&shown.export));
        let now = address(&found);
        let before = std::mem::replace(&mut *lock(&self.exports), Arc::new(found));
        let has_changed = now != address(&before);
        if has_changed {
            self.reconsider();
        }
        has_changed
    }

    /// Has the same text analysed again, under new settings.
    pub(super) fn reconsider(&self) {
        self.revise(|_| {});
    }

    fn revise(&self, change: impl FnOnce(&mut Revision)) {
        let mut current = lock(&self.current);
        change(&mut current.revision);
        current.revision.generation += 1;
        self.cancel.store(true, Ordering::Relaxed);
        let had_worker = std::mem::replace(&mut current.has_worker, true);
        drop(current);
        if had_worker { self.revised.notify_one() } else { (self.start_worker)() }
    }

    /// Lets the worker end, unless there is a revision after the generation `seen`. The next revision starts another.
    pub(super) fn dismiss_worker(&self, seen: u64) -> bool {
        let mut current = lock(&self.current);
        current.has_worker = current.revision.generation != seen;
        !current.has_worker
    }

    /// Ends the worker. Once this returns, it publishes nothing more.
    pub(super) fn close(&self) {
        lock(&self.current).is_closed = true;
        self.cancel.store(true, Ordering::Relaxed);
        self.revised.notify_one();
        self.outcome.send_replace(None);
    }

    /// Blocks the worker until there is a revision after the generation `seen`, for at most `patience`.
    pub(super) fn wait(&self, seen: u64, patience: Duration) -> Wake {
        let is_quiet = |current: &mut Current| !current.is_closed && current.revision.generation == seen;
        let waited = self.revised.wait_timeout_while(lock(&self.current), patience, is_quiet);
        let (current, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if current.is_closed {
            Wake::Closed
        } else if current.revision.generation == seen {
            Wake::Quiet
        } else {
            self.cancel.store(false, Ordering::Relaxed);
            Wake::Revised(Box::new(current.revision.clone()))
        }
    }

    /// Makes `outcome` the latest. If it is still of the current revision, calls `announce` before any edit or close
    /// can come between.
    pub(super) fn publish(&self, outcome: Arc<Outcome>, announce: impl FnOnce()) {
        let current = lock(&self.current);
        if current.is_closed {
            return;
        } else if current.revision.generation == outcome.revision.generation {
            announce();
        }
        let outdated = self.outcome.send_replace(Some(outcome));
        // Freeing a whole analysis takes long, and must not hold up an edit.
        drop(current);
        drop(outdated);
    }

    /// The first outcome, from the latest on, that `is_wanted` accepts. `None` if the file is closed before.
    pub(super) async fn outcome_when(&self, is_wanted: impl Fn(&Outcome) -> bool) -> Option<Arc<Outcome>> {
        let mut outcomes = self.outcome.subscribe();
        loop {
            let latest = outcomes.borrow_and_update().clone();
            if latest.as_deref().is_some_and(&is_wanted) {
                return latest;
            } else if lock(&self.current).is_closed {
                return None;
            }
            outcomes.changed().await.ok()?;
        }
    }
}

/// The file that a URI stands for. A view of `m.onnx` is `onnx:/folder/m.onnx.onnxtxt`, and one of
/// `m.mlmodel` is `model-view:/folder/m.mlmodel.mil`. That of `m.pt2` ends in `.exported`.
pub(super) fn path_of(uri: &Url) -> Option<PathBuf> {
    match uri.scheme() {
        "file" => uri.to_file_path().ok(),
        "onnx" | "model-view" => {
            let path = [".onnxtxt", ".mil", ".exported"].iter().find_map(|ending| uri.path().strip_suffix(ending));
            let path = path.unwrap_or(uri.path());
            Url::parse(&format!("file://{}{path}", uri.host_str().unwrap_or_default())).ok()?.to_file_path().ok()
        }
        _ => None,
    }
}
