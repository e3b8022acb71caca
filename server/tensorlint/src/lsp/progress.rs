//! Telling the client how far long work has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::sync::oneshot;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{NumberOrString, WorkDoneProgressCreateParams};

use super::session::Session;

/// Work that ends sooner shows nothing, and longer work is reported this often.
const INTERVAL: Duration = Duration::from_millis(200);

/// The report ends when this is dropped.
pub(super) struct Progress {
    _alive: oneshot::Sender<()>,
}

impl Progress {
    /// Reports `done` of `steps` under `title`. If their number is not known, they are runs of a model.
    pub(super) fn start(
        session: &Arc<Session>,
        title: String,
        done: Arc<AtomicUsize>,
        steps: Option<usize>,
    ) -> Progress {
        let (alive, ended) = oneshot::channel();
        if session.abilities().shows_progress {
            session.runtime.spawn(report(session.clone(), title, done, steps, ended));
        }
        Progress { _alive: alive }
    }
}

async fn report(
    session: Arc<Session>,
    title: String,
    done: Arc<AtomicUsize>,
    steps: Option<usize>,
    mut ended: oneshot::Receiver<()>,
) {
    static TOKENS: AtomicU64 = AtomicU64::new(0);
    if tokio::time::timeout(INTERVAL, &mut ended).await.is_ok() {
        return;
    }
    let token = format!("tensorlint/{}", TOKENS.fetch_add(1, Ordering::Relaxed));
    let params = WorkDoneProgressCreateParams { token: NumberOrString::String(token.clone()) };
    if session.client.send_request::<WorkDoneProgressCreate>(params).await.is_err() {
        return;
    }
    let send = |value| session.output.notify("$/progress", json!({"token": token, "value": value}));
    let state = |kind: &str| {
        let done = done.load(Ordering::Relaxed);
        match steps {
            Some(steps) => json!({"kind": kind, "percentage": (100 * done / steps.max(1)).min(100)}),
            None => json!({"kind": kind, "message": format!("run {}", done + 1)}),
        }
    };
    let mut beginning = state("begin");
    beginning["title"] = title.into();
    send(beginning);
    while tokio::time::timeout(INTERVAL, &mut ended).await.is_err() {
        send(state("report"));
    }
    send(json!({"kind": "end"}));
}
