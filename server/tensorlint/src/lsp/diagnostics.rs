//! Diagnostics in the protocol's form.

use tensorlint_analysis::Diagnostic;
use tensorlint_analysis::diagnostics::TOO_MANY_DIAGNOSTICS;
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, code};
use tensorlint_jobs::sources::SourceFinder;
use tower_lsp::lsp_types::{
    self as lsp, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, Location, NumberOrString, Url,
};

use super::position::Lines;
use super::python;

/// The most diagnostics sent for one file. More would slow the editor, and nobody reads them.
const MOST: usize = 500;

/// One diagnostic.
pub(super) fn convert(diagnostic: &Diagnostic, uri: &Url, lines: Lines<'_>) -> lsp::Diagnostic {
    let related = diagnostic.related.iter().map(|step| DiagnosticRelatedInformation {
        location: Location::new(uri.clone(), lines.range(&step.range)),
        message: step.message.clone(),
    });
    let elsewhere = diagnostic.elsewhere.as_ref().and_then(|it| {
        let uri = Url::from_file_path(std::path::absolute(&it.path).ok()?).ok()?;
        let range = Lines { text: &it.text, ..lines }.range(&it.range);
        Some(DiagnosticRelatedInformation { location: Location::new(uri, range), message: it.message.clone() })
    });
    let related: Vec<_> = related.chain(elsewhere).collect();
    lsp::Diagnostic {
        range: lines.range(&diagnostic.range),
        related_information: (!related.is_empty()).then_some(related),
        tags: diagnostic.is_unnecessary.then(|| vec![DiagnosticTag::UNNECESSARY]),
        ..at_start(diagnostic.code, diagnostic.severity, diagnostic.message.clone())
    }
}

/// A file's diagnostics, in its order. Of too many, the worst and earliest.
pub(super) fn report(
    diagnostics: &[Diagnostic],
    uri: &Url,
    lines: Lines<'_>,
    sources: &mut SourceFinder<'_>,
) -> Vec<lsp::Diagnostic> {
    let mut shown: Vec<_> = diagnostics.iter().collect();
    let mut note = None;
    if shown.len() > MOST {
        // The analysis limits each code by itself, with a note of its own.
        shown.retain(|diagnostic| diagnostic.code != TOO_MANY_DIAGNOSTICS);
        shown.sort_by_key(|diagnostic| diagnostic.severity);
        let left_out = shown.drain((MOST - 1).min(shown.len())..).count();
        shown.sort_by_key(|diagnostic| diagnostic.range.start);
        let message = format!("at least {left_out} more diagnostics are not shown");
        note = Some(at_start(TOO_MANY_DIAGNOSTICS, Severity::Info, message));
    }
    let with_sources = |diagnostic: &Diagnostic| {
        let mut converted = convert(diagnostic, uri, lines);
        if diagnostic.severity <= Severity::Warning {
            python::add_sources(&mut converted, diagnostic, sources);
        }
        converted
    };
    shown.into_iter().map(with_sources).chain(note).collect()
}

/// The report of a panic.
pub(super) fn internal_error(message: &str) -> Vec<lsp::Diagnostic> {
    vec![at_start(code::INTERNAL_ERROR, Severity::Error, message.into())]
}

pub(super) fn at_start(code: Code, severity: Severity, message: String) -> lsp::Diagnostic {
    lsp::Diagnostic {
        severity: Some(match severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Info => DiagnosticSeverity::INFORMATION,
            Severity::Hint => DiagnosticSeverity::HINT,
        }),
        code: Some(NumberOrString::String(code.to_string())),
        source: Some("tensorlint".into()),
        message,
        ..lsp::Diagnostic::default()
    }
}
