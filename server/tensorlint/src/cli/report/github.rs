//! Workflow commands that GitHub Actions shows as annotations.

use tensorlint_formats::Severity;
use tensorlint_jobs::report::Report;

use crate::cli::terminal::printable;

/// A line break would end the command, and let a name in a model start another.
fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn annotation(report: &Report) -> String {
    let command = match report.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info | Severity::Hint => "notice",
    };
    let span = report.span;
    // GitHub takes columns only for an annotation on one line.
    let columns = if span.line == span.end_line {
        format!(",col={},endColumn={}", span.column, span.end_column)
    } else {
        String::new()
    };
    let steps = report.related.iter().map(|step| {
        let file = step.file.as_ref().map_or(String::new(), |file| format!(" of {}", printable(file)));
        format!("\nline {}{file}: {}", step.span.line, printable(&step.message))
    });
    let message = escape_data(&[printable(&report.message)].into_iter().chain(steps).collect::<String>());
    let file = escape_property(&printable(&report.file));
    format!(
        "::{command} file={file},line={},endLine={}{columns},title={}::{message}",
        span.line, span.end_line, report.code
    )
}
