//! Workflow commands that GitHub Actions shows as annotations.

use tensorlint_formats::Severity;
use tensorlint_jobs::report::Report;

use super::{message_where_it_lands, with_source};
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
    let (file, span) = report.landing(report.span, &report.source);
    // GitHub takes columns only for an annotation on one line.
    let columns = if span.line == span.end_line {
        format!(",col={},endColumn={}", span.column, span.end_column)
    } else {
        String::new()
    };
    let steps = report.related.iter().map(|step| {
        let (landed, span) = report.landing(step.span, &step.source);
        let other = Some(step.file.as_deref().unwrap_or(landed)).filter(|other| *other != file);
        let other = other.map_or(String::new(), |other| format!(" of {}", printable(other)));
        let source = if landed == report.file { &step.source } else { &None };
        format!("\nline {}{other}: {}", span.line, printable(&with_source(&step.message, source)))
    });
    let message =
        escape_data(&[printable(&message_where_it_lands(report))].into_iter().chain(steps).collect::<String>());
    let file = escape_property(&printable(file));
    format!(
        "::{command} file={file},line={},endLine={}{columns},title={}::{message}",
        span.line, span.end_line, report.code
    )
}
