//! Getting a request the snapshot that it needs, and running it off the dispatcher's thread.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tensorlint_analysis::{Analysis, Diagnostic};
use tensorlint_formats::Document;
use tensorlint_ide::Snapshot;
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::lsp_types::{Position, Url};

use super::capabilities::Abilities;
use super::open_file::{OpenFile, Outcome};
use super::position::Lines;
use super::revision::Revision;
use super::session::{Refresh, Session};
use super::{lock, panics};

/// A text up to this size is analysed so quickly that requests simply wait for it.
pub(super) const SMALL_BYTES: usize = 256 << 10;
/// How long a request on a larger text waits before it makes do with the last analysis.
const PATIENCE: Duration = Duration::from_millis(2);
/// The most lines and bytes that get hints or tokens in one request.
const WINDOW: (usize, usize) = (2000, 1 << 20);

/// A request about one file, holding the text as it was when the request came.
#[derive(Clone)]
pub(super) struct Query {
    pub(super) session: Arc<Session>,
    pub(super) file: Arc<OpenFile>,
    pub(super) revision: Revision,
}

/// An analysis to answer from, and its diagnostics.
pub(super) struct Facts<'a> {
    pub(super) snapshot: Snapshot<'a>,
    diagnostics: &'a OnceLock<Vec<Diagnostic>>,
}

impl<'a> Facts<'a> {
    pub(super) fn diagnostics(&self) -> &'a [Diagnostic] {
        self.diagnostics.get_or_init(|| self.snapshot.analysis.diagnostics())
    }
}

/// The answer to a request that is valid but cannot be met.
pub(super) fn failed(reason: impl Into<String>) -> Error {
    Error { code: ErrorCode::ServerError(-32803), message: reason.into().into(), data: None }
}

impl Query {
    /// `None` if the file is not open.
    pub(super) fn new(session: &Arc<Session>, uri: &Url) -> Option<Query> {
        let file = session.file(uri)?;
        file.reload_if_weights_changed();
        Some(Query { session: session.clone(), revision: file.revision(), file })
    }

    pub(super) fn abilities(&self) -> Abilities {
        self.session.abilities()
    }

    pub(super) fn lines(&self) -> Lines<'_> {
        Lines { text: &self.revision.text, encoding: self.abilities().encoding }
    }

    /// The offset of `position`, which is taken to be where the user is looking.
    pub(super) fn focus(&self, position: Position) -> usize {
        let offset = self.lines().offset(position);
        look_at(&self.session, &self.file, offset);
        offset
    }

    /// `range` or, if it is too long, a stretch of it around the focus.
    pub(super) fn window(&self, range: Range<usize>) -> Range<usize> {
        let (text, (most_lines, most_bytes)) = (&self.revision.text, WINDOW);
        let (first, last) = (text.byte_to_line(range.start), text.byte_to_line(range.end));
        if last - first <= most_lines && range.len() <= most_bytes {
            return range;
        }
        let mut attention = lock(&self.file.attention);
        let focus = attention.focus.clamp(range.start, range.end);
        let around = |lines: usize, bytes: usize| {
            let line = text.byte_to_line(focus);
            let start = text.line_to_byte(line.saturating_sub(lines)).max(focus.saturating_sub(bytes));
            start..text.line_to_byte((line + lines).min(text.len_lines())).min(focus + bytes)
        };
        attention.served = Some(around(most_lines * 2 / 5, most_bytes * 2 / 5));
        let window = around(most_lines / 2, most_bytes / 2);
        window.start.max(range.start)..window.end.min(range.end)
    }

    /// Answers from the text alone.
    pub(super) async fn of_text<T: Send + 'static>(
        self,
        answer: impl FnOnce(&Query, &Document) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        off_thread(move || answer(&self, self.revision.document.as_ref().ok()?)).await
    }

    /// Answers from the analysis of this very text.
    pub(super) async fn of_analysis<T: Send + 'static>(
        self,
        answer: impl FnOnce(&Query, Facts<'_>) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(outcome) = self.analysed().await else { return Ok(None) };
        if outcome.revision.edits == self.revision.edits {
            return self.answer_from(outcome, answer).await;
        } else if self.revision.text.len_bytes() > SMALL_BYTES {
            return Err(Error::content_modified());
        }
        // The worker has skipped this revision for a later one.
        off_thread(move || {
            let document = self.revision.document.as_ref().ok()?;
            let analysis = Analysis::new(document.clone(), outcome.analysis.as_ref().ok()?.options());
            answer(&self, Facts { snapshot: Snapshot::of(&analysis), diagnostics: &OnceLock::new() })
        })
        .await
    }

    /// As [`Query::of_analysis`], but while a large text is being analysed, tries the last analysis first.
    pub(super) async fn promptly<T: Send + 'static>(
        self,
        answer: impl Fn(&Query, Snapshot<'_>) -> Option<T> + Clone + Send + 'static,
    ) -> Result<Option<T>> {
        let answer = move |query: &Query, facts: Facts<'_>| answer(query, facts.snapshot);
        if self.revision.text.len_bytes() > SMALL_BYTES
            && tokio::time::timeout(PATIENCE, self.analysed()).await.is_err()
            && let Some(last) = self.file.outcome()
            && (self.revision.read_afresh_at..=self.revision.edits).contains(&last.revision.edits)
            && let Some(found) = self.clone().answer_from(last, answer.clone()).await?
        {
            return Ok(Some(found));
        }
        self.of_analysis(answer).await
    }

    /// The outcome of this revision or a later one.
    pub(super) async fn analysed(&self) -> Option<Arc<Outcome>> {
        self.file.outcome_when(|outcome| outcome.revision.generation >= self.revision.generation).await
    }

    async fn answer_from<T: Send + 'static>(
        self,
        outcome: Arc<Outcome>,
        answer: impl FnOnce(&Query, Facts<'_>) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        off_thread(move || {
            panics::provoke("request", &self.revision.text);
            let snapshot = Snapshot {
                document: self.revision.document.as_ref().ok()?,
                analysis: outcome.analysis.as_ref().ok()?,
                is_current: outcome.revision.generation >= self.revision.generation,
            };
            answer(&self, Facts { snapshot, diagnostics: &outcome.diagnostics })
        })
        .await
    }
}

/// Moves the focus, and has hints and tokens fetched again if it leaves the stretch that has them.
pub(super) fn look_at(session: &Arc<Session>, file: &OpenFile, offset: usize) {
    let mut attention = lock(&file.attention);
    attention.focus = offset;
    if attention.served.take_if(|served| !(served.start..=served.end).contains(&offset)).is_some() {
        session.refresh(Refresh::Hints);
        session.refresh(Refresh::Tokens);
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    tokio::task::spawn_blocking(move || {
        // A request that was cancelled while it queued is not worked on.
        if !sender.is_closed() {
            let _ = sender.send(panics::catch(work));
        }
    });
    receiver.await.map_err(|_| Error::request_cancelled())?.map_err(|message| panics::error(&message))
}
