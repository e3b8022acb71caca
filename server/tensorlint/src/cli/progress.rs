//! Showing that long work is going on.

use std::io::IsTerminal;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tensorlint_analysis::Control;

/// What [`Control::progress`] counts.
#[derive(Clone, Copy)]
pub enum Steps {
    /// A known number of them.
    Of(usize),
    /// An unknown number, called this.
    Named(&'static str),
}

/// Shows a bar, on a terminal, once the work has taken long enough to want one.
pub fn with_progress<T>(steps: Steps, work: impl FnOnce(&Control) -> T) -> T {
    let control = Control::default();
    if !std::io::stderr().is_terminal() {
        return work(&control);
    }
    let (working, ended) = channel::<()>();
    let progress = control.progress.clone();
    let painter = std::thread::spawn(move || {
        let goes_on_after =
            |millis| ended.recv_timeout(Duration::from_millis(millis)) == Err(RecvTimeoutError::Timeout);
        if goes_on_after(500) {
            let (bar, template) = match steps {
                Steps::Of(count) => (ProgressBar::new(count as u64), "running {wide_bar} {percent}% {elapsed}"),
                Steps::Named(name) => (ProgressBar::no_length().with_message(name), "{spinner} {pos} {msg}, {elapsed}"),
            };
            bar.set_style(ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()));
            while goes_on_after(100) {
                bar.set_position(progress.load(Ordering::Relaxed) as u64);
            }
            bar.finish_and_clear();
        }
    });
    let result = work(&control);
    drop(working);
    // A bar that could not be drawn is no reason to lose the result.
    let _ = painter.join();
    result
}
