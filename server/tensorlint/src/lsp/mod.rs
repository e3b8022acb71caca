//! The language server.
//!
//! tower-lsp routes messages to [`server::Server`], but its own transport stops at the first malformed message and may
//! reorder edits, so this module feeds it instead. One thread reads messages. Another takes them in order and applies
//! each edit to its document before it looks at the next message. Each open file has a worker thread that analyses it,
//! and requests are answered on a pool from immutable snapshots.

mod actions;
mod capabilities;
mod commands;
mod diagnostics;
mod exports;
mod features;
mod open_file;
mod panics;
mod parent;
mod picture;
mod position;
mod progress;
mod python;
mod query;
mod real_inputs;
mod reference;
mod revision;
mod server;
mod session;
mod settings;
mod uris;
mod wire;
mod worker;
mod workspaces;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tower_lsp::LspService;
use tower_lsp::jsonrpc::{Error, Id, Response};
use tower_service::Service;

use self::server::Server;
use self::session::Session;
use self::wire::{Incoming, Output};
use crate::STACK_BYTES;

/// How many requests are worked on at once.
const REQUEST_THREADS: usize = 6;
/// How long requests in flight may take to finish once the client has said goodbye.
const GRACE: Duration = Duration::from_secs(1);

/// Serves one client on standard input and output, until it leaves. Edits are read on the calling thread.
pub fn serve() -> ExitCode {
    let run = || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime =
            builder.enable_time().thread_stack_size(STACK_BYTES).max_blocking_threads(REQUEST_THREADS).build()?;
        let (sender, messages) = mpsc::unbounded_channel();
        std::thread::Builder::new().name("reader".into()).spawn(move || {
            wire::read_all(&mut std::io::stdin().lock(), |message| sender.send(message).is_ok());
        })?;
        let was_shut_down = runtime.block_on(dispatch(messages));
        runtime.shutdown_background();
        std::io::Result::Ok(was_shut_down)
    };
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            log(format_args!("cannot start the server: {error}"));
            ExitCode::from(2)
        }
    }
}

/// Hands each message to tower-lsp, in order. True if the client asked for a shutdown before it left.
async fn dispatch(mut messages: mpsc::UnboundedReceiver<Incoming>) -> bool {
    let output = Arc::new(Output::default());
    let (mut service, socket) = LspService::build(|client| Server(Arc::new(Session::new(client, output.clone()))))
        .custom_method("tensorlint/graph", Server::graph)
        .custom_method("tensorlint/exports", Server::exports)
        .custom_method("tensorlint/search", Server::search)
        .custom_method("tensorlint/opening", Server::opening)
        .custom_method("tensorlint/model", Server::model)
        .custom_method("tensorlint/shortNames", Server::short_names)
        .custom_method("tensorlint/focus", Server::focus)
        .finish();
    let (to_client, mut from_client) = socket.split();
    let writer = output.clone();
    tokio::spawn(to_client.for_each(move |request| {
        writer.send(&request);
        std::future::ready(())
    }));

    let (mut in_flight, mut was_shut_down) = (JoinSet::new(), false);
    while let Some(message) = messages.recv().await {
        while in_flight.try_join_next().is_some() {}
        let request = match message {
            Incoming::Request(request) => request,
            Incoming::Response(response) => {
                let _ = from_client.send(response).await;
                continue;
            }
            Incoming::Malformed(id, error) => {
                log(format_args!("cannot read a message: {}", error.message));
                output.send(&Response::from_error(id, error));
                continue;
            }
        };
        let id = request.id().cloned();
        let is_in_step = id.is_none() || matches!(request.method(), "initialize" | "shutdown");
        match request.method() {
            "exit" => return was_shut_down,
            "shutdown" => {
                drain(&mut in_flight).await;
                was_shut_down = true;
            }
            "textDocument/didOpen" => output.uris.note(request.params()),
            _ => {}
        }
        let mut answer = Box::pin(answer(service.call(request), id, output.clone()));
        if is_in_step {
            answer.await;
        } else if tokio::task::unconstrained(answer.as_mut()).now_or_never().is_none() {
            // That first poll has taken the document as it is now, before any later edit.
            in_flight.spawn(answer);
        }
    }
    drain(&mut in_flight).await;
    was_shut_down
}

/// Runs one call, and sends exactly one response if it has an id.
async fn answer<E>(call: impl Future<Output = Result<Option<Response>, E>>, id: Option<Id>, output: Arc<Output>) {
    let outcome = std::panic::AssertUnwindSafe(call).catch_unwind().await;
    let Some(id) = id else { return };
    output.send(&match outcome {
        Ok(Ok(Some(response))) => response,
        // tower-lsp drops unknown `$/` requests, which the protocol wants answered.
        Ok(_) => Response::from_error(id, Error::method_not_found()),
        Err(panic) => Response::from_error(id, panics::error(&panics::message(&*panic))),
    });
}

async fn drain(in_flight: &mut JoinSet<()>) {
    let _ = tokio::time::timeout(GRACE, async { while in_flight.join_next().await.is_some() {} }).await;
}

/// Writes a line to the log. Unlike `eprintln!` it survives a closed standard error.
fn log(line: std::fmt::Arguments<'_>) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "tensorlint: {line}");
}

/// Locks `mutex`, even after a panic under it: every critical section here leaves its data whole.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
