//! The formats in which reports are printed.

mod excerpt;
mod github;
mod sarif;
mod text;

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use serde::Serialize;
use tensorlint_analysis::Diagnostic;
use tensorlint_formats::{LoadError, Severity};
use tensorlint_jobs::Opened;
use tensorlint_jobs::report::{Gap, Report, with_fixes};

use tensorlint_jobs::sources::SourceLine;

use super::Status;
use super::answer::write_json;
use super::terminal::{note, note_rendered, printable};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Messages with source excerpts
    #[default]
    Text,
    /// One line for each diagnostic
    Concise,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
}

/// Reports, and if they are to be shown as text, that.
#[derive(Default)]
pub struct Reports {
    pub all: Vec<Report>,
    pub unchecked: Vec<Gap>,
    rendered: String,
}

impl Reports {
    /// Those of one file, ready to be written in `format`.
    pub fn of(opened: &Opened, format: Format) -> Reports {
        Reports::of_these(opened, &opened.analysis.diagnostics(), format)
    }

    pub fn of_these(opened: &Opened, diagnostics: &[Diagnostic], format: Format) -> Reports {
        let all = with_fixes(opened, diagnostics);
        let mut rendered = String::new();
        if format == Format::Text {
            let color = wants_color(&io::stdout());
            for (report, diagnostic) in all.iter().zip(diagnostics) {
                rendered += &text::render(report, opened.analysis.document().text(), diagnostic, color);
                rendered.push('\n');
            }
        }
        Reports { all, rendered, unchecked: Vec::new() }
    }

    pub fn of_panic(path: &Path) -> Reports {
        let report = Report::of_panic(path);
        let rendered = format!("error[{}]: {}\n --> {}\n\n", report.code, report.message, printable(&report.file));
        Reports { all: vec![report], rendered, unchecked: Vec::new() }
    }

    /// For programs, which read no standard error. People have been told there.
    pub fn add_unreadable(&mut self, error: &LoadError) {
        self.all.push(Report::of_unreadable(error));
    }

    pub fn add(&mut self, other: Reports) {
        self.all.extend(other.all);
        self.unchecked.extend(other.unchecked);
        self.rendered += &other.rendered;
    }

    /// The JSON form of `check`.
    pub fn answer(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct All<'a> {
            diagnostics: &'a [Report],
            #[serde(skip_serializing_if = "<[Gap]>::is_empty")]
            unchecked: &'a [Gap],
        }
        All { diagnostics: &self.all, unchecked: &self.unchecked }
    }

    pub fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        match format {
            Format::Text => return out.write_all(self.rendered.as_bytes()),
            Format::Concise => return self.all.iter().try_for_each(|it| writeln!(out, "{}", one_line(it))),
            Format::Github => return self.all.iter().try_for_each(|it| writeln!(out, "{}", github::annotation(it))),
            Format::Json => return write_json(out, &self.answer()),
            Format::Sarif => serde_json::to_writer_pretty(&mut *out, &sarif::log(&self.all))?,
        }
        writeln!(out)
    }

    /// For a command whose result is a verdict: `answer` in JSON, and else the reports with `lines` for people.
    pub fn write_with_verdict(
        &self,
        out: &mut dyn Write,
        format: Format,
        answer: &impl Serialize,
        lines: &[String],
    ) -> io::Result<()> {
        match format {
            Format::Json => write_json(out, answer),
            Format::Text | Format::Concise => {
                self.write(out, format)?;
                lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
            }
            Format::Sarif | Format::Github => {
                lines.iter().for_each(|line| note(line));
                self.write(out, format)
            }
        }
    }
}

fn with_source(message: &str, source: &Option<SourceLine>) -> String {
    source.as_ref().map_or_else(|| message.to_owned(), |source| format!("{message} (from {source})"))
}

/// The message of a report that may be shown in another file than the model.
fn message_where_it_lands(report: &Report) -> String {
    let Some(source) = report.source.as_ref().filter(|_| report.landing(report.span, &report.source).0 != report.file)
    else {
        return with_source(&report.message, &report.source);
    };
    let module = source.module.as_ref().map_or(String::new(), |module| format!("{module} of "));
    format!("{} (in {module}{})", report.message, report.file)
}

fn one_line(report: &Report) -> String {
    let Report { file, span, severity, code, message, source, .. } = report;
    let message = with_source(message, source);
    printable(&format!("{file}:{}:{}: {}[{code}]: {message}", span.line, span.column, severity.name()))
}

fn wants_color(stream: &dyn IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Shows a file's errors on standard error, for a command whose output is something else.
pub fn show_errors(opened: &Opened) -> Status {
    let mut errors = opened.analysis.diagnostics();
    errors.retain(|diagnostic| diagnostic.severity == Severity::Error);
    show(opened, &errors)
}

/// Shows `diagnostics` on standard error.
pub fn show(opened: &Opened, diagnostics: &[Diagnostic]) -> Status {
    let reports = Report::of_each(opened, diagnostics);
    let color = wants_color(&io::stderr());
    for (report, diagnostic) in reports.iter().zip(diagnostics) {
        note_rendered(&text::render(report, opened.analysis.document().text(), diagnostic, color));
    }
    status(&reports, Severity::Error)
}

/// The exit status, if reports that are `least` severe or worse count as faults.
pub fn status(reports: &[Report], least: Severity) -> Status {
    if reports.iter().any(Report::is_refusal) {
        Status::Failed
    } else if reports.iter().any(|report| report.severity <= least) {
        Status::Faulty
    } else {
        Status::Clean
    }
}
