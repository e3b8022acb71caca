//! Diagnostics with lines and columns, and the formats they are printed in.

mod github;
mod sarif;
mod text;

use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;

use ropey::Rope;
use serde::Serialize;
use tensorlint_analysis::{Analysis, Diagnostic, code};
use tensorlint_formats::{Severity, TextEdit, TextFix};

use super::Status;
use super::terminal::{note_rendered, printable, printable_excerpt};

/// Each fix is tried on a copy of the graph before it is listed, so in a flood only the first reports list theirs.
const REPORTS_WITH_FIXES: usize = 200;
/// A trial may cost as much as analysing the whole graph, so a larger one gets fewer: this many over its nodes.
const NODES_TRIED: usize = 500_000;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Messages with source excerpts
    #[default]
    Text,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
}

/// A range in lines and characters, counted from 1. The end is the first character past it.
#[derive(Clone, Copy, Serialize)]
pub struct Span {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl Span {
    fn of(text: &Rope, range: &Range<usize>) -> Span {
        let position = |offset: usize| {
            let character = text.byte_to_char(offset.min(text.len_bytes()));
            let line = text.char_to_line(character);
            (line + 1, character - text.line_to_char(line) + 1)
        };
        let ((line, column), (end_line, end_column)) = (position(range.start), position(range.end));
        Span { line, column, end_line, end_column }
    }
}

/// A diagnostic that no longer needs its document. Its JSON form is part of the public contract.
#[derive(Serialize)]
pub struct Report {
    pub file: String,
    pub code: &'static str,
    #[serde(serialize_with = "serialize_severity")]
    pub severity: Severity,
    pub message: String,
    #[serde(flatten)]
    pub span: Span,
    pub node: Option<&'static str>,
    pub related: Vec<Step>,
    pub fixes: Vec<Offer>,
    /// The text format, with its excerpts.
    #[serde(skip)]
    rendered: String,
}

/// A related location.
#[derive(Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub span: Span,
    pub message: String,
}

/// A fix that is on offer.
#[derive(Serialize)]
pub struct Offer {
    pub title: String,
    pub safe: bool,
    /// In the order of the file, and all in terms of the text before any of them.
    pub edits: Vec<Replacement>,
}

/// One edit of a fix.
#[derive(Serialize)]
pub struct Replacement {
    #[serde(flatten)]
    pub span: Span,
    pub text: String,
}

impl Offer {
    fn of(text: &Rope, mut fix: TextFix) -> Offer {
        fix.edits.sort_by_key(|edit| edit.range.start);
        let replacement = |edit: TextEdit| Replacement { span: Span::of(text, &edit.range), text: edit.text };
        Offer { title: fix.title, safe: fix.safe, edits: fix.edits.into_iter().map(replacement).collect() }
    }
}

fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "info",
        Severity::Hint => "hint",
    }
}

fn serialize_severity<S: serde::Serializer>(severity: &Severity, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(severity_name(*severity))
}

impl Report {
    /// The report for a file whose analysis panicked.
    pub fn of_panic(path: &Path) -> Report {
        let (file, code) = (path.display().to_string(), code::INTERNAL_ERROR);
        let message = "this is a bug in tensorlint: it panicked on this file, which is not checked".to_owned();
        let rendered = format!("error[{code}]: {message}\n --> {}\n", printable(&file));
        let span = Span { line: 1, column: 1, end_line: 1, end_column: 1 };
        Report {
            file,
            code,
            severity: Severity::Error,
            message,
            span,
            node: None,
            related: vec![],
            fixes: vec![],
            rendered,
        }
    }

    /// `color` is `None` if the text format will not be needed.
    fn new(
        path: &Path,
        analysis: &Analysis,
        diagnostic: &Diagnostic,
        fixes: Vec<Offer>,
        color: Option<bool>,
    ) -> Report {
        let (file, text) = (path.display().to_string(), analysis.document().text());
        let step = |step: &tensorlint_analysis::Related| Step {
            span: Span::of(text, &step.range),
            message: step.message.clone(),
        };
        Report {
            rendered: color.map_or(String::new(), |color| text::render(&file, text, diagnostic, &fixes, color)),
            file,
            code: diagnostic.code,
            severity: diagnostic.severity,
            message: diagnostic.message.clone(),
            span: Span::of(text, &diagnostic.range),
            node: diagnostic.node.map(|name| name.as_str()),
            related: diagnostic.related.iter().map(step).collect(),
            fixes,
        }
    }
}

fn wants_color(stream: &dyn IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// The reports of the file at `path`, ready to be written in `format`.
pub fn of(path: &Path, analysis: &Analysis, format: Format) -> Vec<Report> {
    let color = (format == Format::Text).then(|| wants_color(&io::stdout()));
    let nodes: usize = analysis.models().map(|(source, _)| source.model().graph.nodes.len()).sum();
    let with_fixes = (NODES_TRIED / nodes.max(1)).clamp(3, REPORTS_WITH_FIXES);
    let report = |(index, diagnostic): (usize, &Diagnostic)| {
        let fixes = if index < with_fixes { analysis.fixes(diagnostic) } else { Vec::new() };
        let offers = fixes.into_iter().map(|fix| Offer::of(analysis.document().text(), fix)).collect();
        Report::new(path, analysis, diagnostic, offers, color)
    };
    analysis.diagnostics().iter().enumerate().map(report).collect()
}

/// Shows on standard error the diagnostics that are `least` severe or worse, for a command whose output is something else.
pub fn complain(path: &Path, analysis: &Analysis, least: Severity) -> Status {
    let severe: Vec<_> = analysis.diagnostics().into_iter().filter(|diagnostic| diagnostic.severity <= least).collect();
    show(path, analysis, &severe)
}

/// Shows `diagnostics` on standard error.
pub fn show(path: &Path, analysis: &Analysis, diagnostics: &[Diagnostic]) -> Status {
    let color = Some(wants_color(&io::stderr()));
    let reports: Vec<_> =
        diagnostics.iter().map(|diagnostic| Report::new(path, analysis, diagnostic, Vec::new(), color)).collect();
    reports.iter().for_each(|report| note_rendered(&report.rendered));
    status(&reports, Severity::Error)
}

/// The exit status, if reports that are `least` severe or worse count as faults.
pub fn status(reports: &[Report], least: Severity) -> Status {
    let of_report = |report: &Report| match report.code {
        "unreadable-file" | code::INTERNAL_ERROR if report.severity == Severity::Error => Status::Failed,
        _ if report.severity <= least => Status::Faulty,
        _ => Status::Clean,
    };
    reports.iter().map(of_report).max().unwrap_or(Status::Clean)
}

pub fn write(out: &mut dyn Write, format: Format, reports: &[Report]) -> io::Result<()> {
    #[derive(Serialize)]
    struct All<'a> {
        diagnostics: &'a [Report],
    }
    match format {
        Format::Text => return reports.iter().try_for_each(|report| writeln!(out, "{}", report.rendered)),
        Format::Github => return reports.iter().try_for_each(|report| writeln!(out, "{}", github::annotation(report))),
        Format::Json => serde_json::to_writer(&mut *out, &All { diagnostics: reports })?,
        Format::Sarif => serde_json::to_writer_pretty(&mut *out, &sarif::log(reports))?,
    }
    writeln!(out)
}
