//! Diagnostics for a terminal, with source excerpts.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use ropey::Rope;
use tensorlint_analysis::{Diagnostic, Elsewhere};
use tensorlint_formats::Severity;
use tensorlint_ide::excerpt as shorter;
use tensorlint_jobs::report::{Report, Span, Step};
use tensorlint_jobs::sources::SourceLine;

use super::excerpt::shortened;
use crate::cli::counted;
use crate::cli::terminal::{printable, printable_excerpt};

/// The most lines of one diagnostic. The last steps of its trail give way.
const MOST_LINES: usize = 25;
/// How many bytes are read on either side of a place. A line may hold a whole model's weights.
const MARGIN: usize = 2_000;

const LONGEST_CODE: usize = 120;

/// A place to underline.
#[derive(Clone)]
struct Mark<'a> {
    range: Range<usize>,
    line: usize,
    /// `None` for the primary place.
    label: Option<&'a str>,
}

impl<'a> Mark<'a> {
    fn new(text: &Rope, range: &Range<usize>, label: Option<&'a str>) -> Mark<'a> {
        let start = whole_character(text, range.start);
        Mark { range: start..whole_character(text, range.end).max(start), line: text.byte_to_line(start), label }
    }
}

fn whole_character(text: &Rope, offset: usize) -> usize {
    text.char_to_byte(text.byte_to_char(offset.min(text.len_bytes())))
}

/// The excerpt for `marks`, which are in order and near each other on one line.
fn excerpt<'a>(text: &Rope, marks: &[Mark<'a>]) -> Snippet<'a, Annotation<'a>> {
    let (first, last) = (&marks[0], &marks[marks.len() - 1]);
    let start = whole_character(text, first.range.start.saturating_sub(MARGIN)).max(text.line_to_byte(first.line));
    let end = whole_character(text, last.range.start + MARGIN).min(text.line_to_byte(first.line + 1));
    let line = String::from(text.byte_slice(start..end));
    let line = printable_excerpt(line.trim_end_matches(['\n', '\r']));
    let within = |offset: usize| (offset - start).min(line.len());
    let ranges: Vec<_> = marks.iter().map(|mark| within(mark.range.start)..within(mark.range.end)).collect();
    let (shown, ranges) = shortened(&line, &ranges);
    let annotations = marks.iter().zip(ranges).map(|(mark, range)| {
        let kind = if mark.label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        kind.span(range).label(mark.label.map(printable))
    });
    Snippet::source(shown).line_start(first.line + 1).annotations(annotations)
}

/// What is said of a step, with its Python line if that is not the report's own.
fn label(report: &Report, step: &Step) -> String {
    let place = SourceLine::briefly;
    match step.source.as_ref().map(place) {
        Some(own) if Some(&own) != report.source.as_ref().map(place).as_ref() => format!("{} ({own})", step.message),
        _ => step.message.clone(),
    }
}

/// A diagnostic with only the first `steps` of its related locations.
fn render_steps(report: &Report, text: &Rope, diagnostic: &Diagnostic, steps: usize, color: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
        Severity::Hint => Level::NOTE.with_name("hint"),
    };
    let mut marks = vec![Mark::new(text, &diagnostic.range, None)];
    let labels: Vec<String> = report.related.iter().take(steps).map(|step| label(report, step)).collect();
    marks.extend(diagnostic.related.iter().zip(&labels).map(|(step, label)| Mark::new(text, &step.range, Some(label))));
    marks.sort_by_key(|mark| mark.range.start);

    let span = Span::of(text, &diagnostic.range);
    let title = level.clone().primary_title(printable(&diagnostic.message)).id(diagnostic.code.name());
    let origin = Origin::path(printable(&report.file)).line(span.line).char_column(span.column);
    // Each line is a group of its own, or the renderer would put a heading between them.
    let mut groups = vec![Group::with_title(title).element(origin)];
    for near in marks.chunk_by(|a, b| a.line == b.line && b.range.start - a.range.start <= MARGIN) {
        groups.push(Group::with_level(level.clone()).element(excerpt(text, near)));
    }
    if let Some(Elsewhere { path, text, range, message }) = &diagnostic.elsewhere {
        let span = Span::of(text, range);
        let origin = Origin::path(printable(&path.to_string_lossy())).line(span.line).char_column(span.column);
        groups.push(Group::with_title(Level::NOTE.secondary_title("in the reference")).element(origin));
        groups.push(Group::with_level(level.clone()).element(excerpt(text, &[Mark::new(text, range, Some(message))])));
    }
    let mut remarks = Vec::new();
    if let Some(source) = &report.source {
        let code = source.code.as_ref().map_or(String::new(), |code| format!(": {}", shorter(code, LONGEST_CODE)));
        remarks.push(Level::NOTE.with_name("source").message(printable(&format!("{source}{code}"))));
    }
    if steps < diagnostic.related.len() {
        let left_out = counted(diagnostic.related.len() - steps, "more step");
        remarks.push(Level::NOTE.message(format!("--format json and the editors show {left_out}")));
    }
    for fix in &report.fixes {
        let caution = if fix.safe { "" } else { " (unsafe fix)" };
        remarks.push(Level::HELP.message(format!("{}{caution}", printable(&fix.title))));
    }
    if let Some(last) = groups.pop() {
        groups.push(last.elements(remarks));
    }
    // The lines are short already, and the renderer would cut them in the middle of a name.
    let renderer = if color { Renderer::styled() } else { Renderer::plain() }.term_width(usize::MAX / 2);
    let rendered = renderer.render(&groups);
    // The heading ends with an empty line, and the first excerpt starts with one.
    let mut lines: Vec<&str> = rendered.lines().collect();
    lines.dedup();
    lines.join("\n") + "\n"
}

pub fn render(report: &Report, text: &Rope, diagnostic: &Diagnostic, color: bool) -> String {
    let mut steps = diagnostic.related.len();
    loop {
        let rendered = render_steps(report, text, diagnostic, steps, color);
        if steps == 0 || rendered.lines().count() <= MOST_LINES {
            return rendered;
        }
        steps -= 1;
    }
}
