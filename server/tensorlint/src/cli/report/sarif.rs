//! SARIF 2.1.0.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value as Json, json};
use tensorlint_analysis::diagnostics;
use tensorlint_formats::Severity;
use tensorlint_jobs::report::{Report, Span};
use tower_lsp::lsp_types::Url;

use super::{message_where_it_lands, with_source};

/// In a SARIF message, braces are placeholders and `[text](target)` is a link.
fn message(text: &str) -> Json {
    let mut text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({"text": text})
}

/// A relative path stays relative, so that code scanning finds it in the repository.
fn uri(file: &str) -> String {
    if Path::new(file).is_absolute()
        && let Ok(url) = Url::from_file_path(file)
    {
        return url.into();
    }
    let encode = |byte: u8| match byte {
        _ if std::path::is_separator(byte.into()) => "/".into(),
        _ if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    file.bytes().map(encode).collect()
}

fn location(file: &str, span: Span) -> Json {
    let region = json!({"startLine": span.line, "startColumn": span.column, "endLine": span.end_line, "endColumn": span.end_column});
    json!({"artifactLocation": {"uri": uri(file)}, "region": region})
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info | Severity::Hint => "note",
    }
}

fn rule(name: &str) -> Json {
    let Some(definition) = diagnostics::find(name) else { return json!({"id": name}) };
    let (page, explanation) = (definition.markdown(), definition.explanation().replace('\n', " "));
    let mut help = message(&page);
    help["markdown"] = page.replace('{', "{{").replace('}', "}}").into();
    json!({
        "id": name,
        "shortDescription": message(definition.summary()),
        "fullDescription": message(format!("{} {explanation}", definition.summary()).trim_end()),
        "help": help,
        "defaultConfiguration": {"level": level(definition.severity)},
    })
}

fn result(report: &Report) -> Json {
    let related = report.related.iter().enumerate().map(|(id, step)| {
        let (file, span) = report.landing(step.span, &step.source);
        let place = location(step.file.as_deref().unwrap_or(file), span);
        json!({"id": id, "physicalLocation": place, "message": message(&with_source(&step.message, &step.source))})
    });
    let (file, span) = report.landing(report.span, &report.source);
    json!({
        "ruleId": report.code,
        "level": level(report.severity),
        "message": message(&message_where_it_lands(report)),
        "locations": [{"physicalLocation": location(file, span)}],
        "relatedLocations": related.collect::<Vec<_>>(),
    })
}

pub fn log(reports: &[Report]) -> Json {
    let codes: BTreeSet<_> = reports.iter().map(|report| report.code.name()).collect();
    let rules: Vec<_> = codes.into_iter().map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "tensorlint", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": reports.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
