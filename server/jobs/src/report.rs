//! Diagnostics with lines and columns, as programs read them.

use std::ops::Range;
use std::path::Path;

use ropey::Rope;
use serde::Serialize;
use tensorlint_analysis::{Diagnostic, Related, Unchecked};
use tensorlint_formats::{LoadError, Severity, TextEdit, TextFix};
use tensorlint_graph::{Code, code};

use crate::Opened;
use crate::sources::{SourceFinder, SourceLine, project_around};

/// Each fix is tried on a copy of the graph before it is listed, so in a flood only the first reports list theirs.
const REPORTS_WITH_FIXES: usize = 200;
/// A trial may cost as much as analysing the whole graph, so a larger one gets fewer: this many over its nodes.
const NODES_TRIED: usize = 500_000;

/// A range in lines and characters, counted from 1. The end is the first character past it.
#[derive(Clone, Copy, Serialize)]
pub struct Span {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl Span {
    pub fn of(text: &Rope, range: &Range<usize>) -> Span {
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
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    #[serde(flatten)]
    pub span: Span,
    pub node: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    /// Whether its lines and columns are those of a view, and not of the file.
    #[serde(skip)]
    pub is_in_a_view: bool,
    pub related: Vec<Step>,
    pub fixes: Vec<Offer>,
}

/// A related location.
#[derive(Serialize)]
pub struct Step {
    /// Only if it is not the report's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(flatten)]
    pub span: Span,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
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

impl Report {
    /// One for each of `diagnostics`, with no fixes.
    pub fn of_each(opened: &Opened, diagnostics: &[Diagnostic]) -> Vec<Report> {
        let workspace = || project_around(&opened.path);
        let mut sources = SourceFinder::new(&opened.analysis, &workspace, std::env::current_dir().ok());
        diagnostics.iter().map(|diagnostic| Report::of(opened, diagnostic, &mut sources)).collect()
    }

    fn of(opened: &Opened, diagnostic: &Diagnostic, sources: &mut SourceFinder<'_>) -> Report {
        let text = opened.analysis.document().text();
        let source = sources.of_diagnostic(diagnostic);
        let step = |it: &Related| Step {
            file: None,
            span: Span::of(text, &it.range),
            message: it.message.clone(),
            source: sources.at(diagnostic.source, it.range.start),
        };
        let elsewhere = diagnostic.elsewhere.iter().map(|it| Step {
            source: None,
            file: Some(it.path.display().to_string()),
            span: Span::of(&it.text, &it.range),
            message: it.message.clone(),
        });
        let related = diagnostic.related.iter().map(step).chain(elsewhere);
        Report {
            file: opened.path.display().to_string(),
            code: diagnostic.code,
            severity: diagnostic.severity,
            message: diagnostic.message.clone(),
            span: Span::of(text, &diagnostic.range),
            node: diagnostic.node.map(|name| name.as_str()),
            source,
            is_in_a_view: opened.file.is_binary() || opened.file.is_read_only(),
            related: related.collect(),
            fixes: Vec::new(),
        }
    }

    /// The report for a file whose analysis panicked.
    pub fn of_panic(path: &Path) -> Report {
        let message = "this is a bug in tensorlint: it panicked on this file, which is not checked";
        Report::of_whole_file(path, code::INTERNAL_ERROR, message.into())
    }

    pub fn of_unreadable(error: &LoadError) -> Report {
        Report::of_whole_file(&error.path, code::UNREADABLE_FILE, format!("cannot read this file: {}", error.reason))
    }

    fn of_whole_file(path: &Path, code: Code, message: String) -> Report {
        Report {
            file: path.display().to_string(),
            code,
            severity: Severity::Error,
            message,
            span: Span { line: 1, column: 1, end_line: 1, end_column: 1 },
            node: None,
            source: None,
            is_in_a_view: false,
            related: Vec::new(),
            fixes: Vec::new(),
        }
    }

    /// Where to mark it in a repository. A binary file has no lines, so there it is the Python line, if that was found.
    pub fn landing<'a>(&'a self, span: Span, source: &'a Option<SourceLine>) -> (&'a str, Span) {
        let Some(source) = source.as_ref().filter(|source| source.is_found && self.is_in_a_view) else {
            return (&self.file, span);
        };
        let (line, column) = (source.line, source.indent + 1);
        let end_column = column + source.code.as_ref().map_or(0, |code| code.chars().count());
        (&source.file, Span { line, column, end_line: line, end_column })
    }

    /// Whether it means that the file was not checked.
    pub fn is_refusal(&self) -> bool {
        self.severity == Severity::Error && matches!(self.code, code::UNREADABLE_FILE | code::INTERNAL_ERROR)
    }
}

/// One report for each of `diagnostics`, the first of them with their fixes.
pub fn with_fixes(opened: &Opened, diagnostics: &[Diagnostic]) -> Vec<Report> {
    let analysis = &opened.analysis;
    let nodes: usize = analysis.models().map(|(source, _)| source.model().graph.nodes.len()).sum();
    let tried = (NODES_TRIED / nodes.max(1)).clamp(3, REPORTS_WITH_FIXES);
    let mut reports = Report::of_each(opened, diagnostics);
    for (report, diagnostic) in reports.iter_mut().zip(diagnostics).take(tried) {
        let fixes = analysis.fixes(diagnostic).into_iter();
        report.fixes = fixes.map(|fix| Offer::of(analysis.document().text(), fix)).collect();
    }
    reports
}

/// Something that the spot-checks of a file left out. Its JSON form is public.
#[derive(Serialize)]
pub struct Gap {
    pub file: String,
    /// What, why, and how to check it.
    pub message: String,
}

/// Those of a file that has been probed, and has no errors that would explain them.
pub fn gaps(opened: &Opened, reports: &[Report]) -> Vec<Gap> {
    if reports.iter().any(|report| report.severity == Severity::Error) {
        return Vec::new();
    }
    let gap = |unchecked: &Unchecked| Gap { file: opened.path.display().to_string(), message: unchecked.to_string() };
    opened.analysis.unchecked().iter().map(gap).collect()
}
