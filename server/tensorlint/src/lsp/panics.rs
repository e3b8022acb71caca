//! A panic is our bug. It costs one request or one analysis, and never the server.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ropey::Rope;
use tower_lsp::jsonrpc::Error;

/// Runs `work`. If it panics, gives the message; whatever it was changing must then be thrown away.
pub(super) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| message(&*panic))
}

/// What to tell the user of a panic.
pub(super) fn message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<&str>().copied().or_else(|| Some(panic.downcast_ref::<String>()?));
    let text: String = text.unwrap_or("no message").chars().take(300).collect();
    format!("tensorlint has a bug, and could not finish: {text}")
}

/// The response to a request that panicked.
pub(super) fn error(message: &str) -> Error {
    Error { message: message.to_owned().into(), ..Error::internal_error() }
}

/// Lets tests reach the recovery: a debug build run with `TENSORLINT_PANIC` set panics in `stage` if the text starts
/// with `#panic` and the stage's name.
pub(super) fn provoke(stage: &str, text: &Rope) {
    if cfg!(debug_assertions) && std::env::var_os("TENSORLINT_PANIC").is_some() {
        let marker = format!("#panic {stage}");
        assert!(!text.chars().take(marker.len()).eq(marker.chars()), "provoked in {stage}");
    }
}
