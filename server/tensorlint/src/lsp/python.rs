//! What a Python module shows of its export, and what a model shows of its Python lines, in the protocol's form.

use std::path::Path;
use std::sync::Arc;

use ropey::Rope;
use serde_json::{Value, json};
use tensorlint_analysis::{Analysis, Diagnostic};
use tensorlint_ide::exports::{Annotations, Annotator, LineFault, NamedTensor};
use tensorlint_ide::{Hint, HintKind, Markup, Snapshot};
use tensorlint_jobs::sources::{SourceFinder, SourceLine};
use tower_lsp::lsp_types::{self as lsp, DiagnosticRelatedInformation, Location, Position, Url};

use super::diagnostics;
use super::exports::Shown;
use super::position::Lines;
use super::query::Query;
use super::session::Session;

/// One version of a module, with what its export says of it.
pub(super) struct Annotated {
    annotations: Annotations,
    export: Url,
    export_name: String,
}

/// A worker's part in that.
#[derive(Default)]
pub(super) struct Annotating(Option<(Shown, Annotator)>);

impl Annotating {
    /// Moves on to `shown`. True if that is news.
    pub(super) fn follow(&mut self, shown: Option<&Shown>) -> bool {
        match (&mut self.0, shown) {
            (None, None) => return false,
            (Some((old, _)), Some(new)) if Arc::ptr_eq(&old.export, &new.export) => return false,
            (Some((old, annotator)), Some(new)) if old.version == new.version => {
                annotator.refine(new.export.clone());
                *old = new.clone();
            }
            _ => self.0 = shown.map(|new| (new.clone(), Annotator::new(new.export.clone(), new.recorded.clone()))),
        }
        true
    }

    pub(super) fn annotate(&mut self, text: &Rope) -> Option<Arc<Annotated>> {
        let (shown, annotator) = self.0.as_mut()?;
        Some(Arc::new(Annotated {
            annotations: annotator.annotate(&String::from(text)),
            export: Url::from_file_path(&shown.version.path).ok()?,
            export_name: shown.version.path.file_name()?.to_string_lossy().into_owned(),
        }))
    }
}

fn start_of(uri: &Url, line: usize) -> Location {
    let start = Position::new(line as u32, 0);
    Location::new(uri.clone(), lsp::Range::new(start, start))
}

impl Annotated {
    pub(super) fn diagnostics(&self, uri: &Url, lines: Lines<'_>) -> Vec<lsp::Diagnostic> {
        self.annotations.faults.iter().map(|fault| self.diagnostic(fault, uri, lines)).collect()
    }

    fn diagnostic(&self, fault: &LineFault, uri: &Url, lines: Lines<'_>) -> lsp::Diagnostic {
        let code_on = |line: usize| {
            let whole = lines.line(line.min(lines.text.len_lines() - 1));
            let indent = lines.text.bytes_at(whole.start).take(whole.len()).take_while(u8::is_ascii_whitespace).count();
            lines.range(&(whole.start + indent..whole.end))
        };
        let node = start_of(&self.export, fault.at.line);
        let mut related =
            vec![DiagnosticRelatedInformation { location: node, message: "the node in the export".into() }];
        for (line, place) in &fault.trail {
            let own = line.map(|line| Location::new(uri.clone(), code_on(line)));
            let location = own.unwrap_or_else(|| start_of(&self.export, place.line));
            related.push(DiagnosticRelatedInformation { location, message: place.message.clone() });
        }
        let others = match fault.others {
            0 => String::new(),
            others => format!(", at {} nodes", others + 1),
        };
        let message = format!("{} (in {}{others})", fault.at.message, self.export_name);
        lsp::Diagnostic {
            range: code_on(fault.line),
            related_information: Some(related),
            ..diagnostics::at_start(fault.code, fault.severity, message)
        }
    }

    fn tensor_at(&self, offset: usize) -> Option<&NamedTensor> {
        self.annotations.tensors.iter().find(|tensor| (tensor.range.start..=tensor.range.end).contains(&offset))
    }
}

/// Nothing if the worker has gone on to a later text.
fn annotated(query: &Query) -> Option<Arc<Annotated>> {
    query.file.outcome().filter(|outcome| outcome.revision.edits == query.revision.edits)?.annotated.clone()
}

pub(super) fn hints(query: &Query, range: lsp::Range) -> Vec<Hint> {
    let Some(annotated) = annotated(query).filter(|_| query.session.settings().hints.types) else { return Vec::new() };
    let range = query.lines().offsets(range);
    let shown = annotated.annotations.tensors.iter().filter(|it| (range.start..=range.end).contains(&it.range.end));
    shown.map(|tensor| Hint { offset: tensor.range.end, label: tensor.hint.clone(), kind: HintKind::Type }).collect()
}

pub(super) fn hover(query: &Query, offset: usize) -> Option<(std::ops::Range<usize>, Markup)> {
    let annotated = annotated(query)?;
    let tensor = annotated.tensor_at(offset)?;
    Some((tensor.range.clone(), tensor.hover(&annotated.export_name, annotated.export.as_str())))
}

/// The answer to `tensorlint/exports`.
pub(super) fn exports(query: &Query, offset: Option<usize>) -> Value {
    let found = query.file.exports();
    let node = annotated(query).and_then(|annotated| {
        let (offset, text) = (offset?, &query.revision.text);
        let is_on_the_line = |it: &&NamedTensor| text.byte_to_line(it.range.start) == text.byte_to_line(offset);
        let tensor = annotated.tensor_at(offset).or_else(|| annotated.annotations.tensors.iter().find(is_on_the_line));
        let fault = annotated.annotations.faults.iter().find(|fault| fault.line == text.byte_to_line(offset));
        let line = fault.map(|fault| fault.at.line).or(tensor.map(|tensor| tensor.model_line))?;
        Some(start_of(&annotated.export, line))
    });
    json!({"all": found.all, "shown": found.shown.as_ref().map(|shown| &shown.version.path), "node": node})
}

/// Gives `use_finder` the finder of a model's Python lines.
pub(super) fn with_sources<T>(
    session: &Session,
    analysis: &Analysis,
    use_finder: impl FnOnce(&mut SourceFinder<'_>) -> T,
) -> T {
    let path = analysis.document().context().path.as_deref().unwrap_or(Path::new(""));
    use_finder(&mut SourceFinder::new(analysis, &|| session.workspaces.around(path), None))
}

fn location_of(source: &SourceLine) -> Option<Location> {
    let start = Position::new(source.line as u32 - 1, source.indent as u32);
    let uri = Url::from_file_path(&source.file).ok().filter(|_| source.is_found)?;
    Some(Location::new(uri, lsp::Range::new(start, start)))
}

/// The Python line of the node at `offset`, or of the one that makes the value there.
pub(super) fn declaration(query: &Query, snapshot: Snapshot<'_>, offset: usize) -> Option<Location> {
    let origin = snapshot.origin_at(offset)?;
    location_of(&with_sources(&query.session, snapshot.analysis, |sources| sources.line_of(&origin))?)
}

/// Names the Python lines of a model's diagnostic and of its trail.
pub(super) fn add_sources(shown: &mut lsp::Diagnostic, diagnostic: &Diagnostic, sources: &mut SourceFinder<'_>) {
    let Some(source) = sources.of_diagnostic(diagnostic) else { return };
    let related = shown.related_information.get_or_insert_default();
    for (shown, step) in related.iter_mut().zip(&diagnostic.related) {
        if let Some(source) = sources.at(diagnostic.source, step.range.start) {
            shown.message += &format!(" ({})", source.briefly());
        }
    }
    let module = source.module.as_ref().map_or(String::new(), |module| format!(", in {module}"));
    match location_of(&source) {
        Some(location) => {
            related.push(DiagnosticRelatedInformation { location, message: format!("exported from here{module}") })
        }
        None => shown.message += &format!(" (from {}{module})", source.briefly()),
    }
}
