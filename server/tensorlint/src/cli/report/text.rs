//! Diagnostics for a terminal, with source excerpts.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use ropey::Rope;
use tensorlint_analysis::Diagnostic;
use tensorlint_formats::Severity;
use tensorlint_jobs::report::{Offer, Span};

use crate::cli::terminal::{printable, printable_excerpt};

/// Places that lie within so many bytes of each other share one excerpt.
const SHARED_BYTES: usize = 4096;
/// How many characters to keep on either side of a place in a longer line. A line may hold a whole model's weights.
const MARGIN: usize = 120;

/// A place to underline, cut to its first line.
struct Mark<'a> {
    range: Range<usize>,
    line: usize,
    /// `None` for the primary place.
    label: Option<&'a str>,
}

impl<'a> Mark<'a> {
    fn new(text: &Rope, range: &Range<usize>, label: Option<&'a str>) -> Mark<'a> {
        let start = text.byte_to_char(range.start.min(text.len_bytes()));
        let end = text.byte_to_char(range.end.min(text.len_bytes())).max(start);
        let shown =
            text.chars_at(start).take((end - start).min(MARGIN)).take_while(|&character| !is_break(character)).count();
        Mark {
            range: text.char_to_byte(start)..text.char_to_byte(start + shown),
            line: text.char_to_line(start),
            label,
        }
    }

    /// The mark and what stands beside it on its line.
    fn surroundings(&self, text: &Rope) -> Range<usize> {
        let (start, end) = (text.byte_to_char(self.range.start), text.byte_to_char(self.range.end));
        let after = text.chars_at(end).take(MARGIN).take_while(|&character| !is_break(character)).count();
        text.char_to_byte(text.line_to_char(self.line).max(start.saturating_sub(4 * MARGIN)))
            ..text.char_to_byte(end + after)
    }
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

/// One excerpt that holds all of `marks`.
fn excerpt<'a>(
    text: &Rope,
    marks: &[Mark<'a>],
    window: Range<usize>,
) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    // The renderer knows only line feeds. A lone carriage return is as long, so no offset moves.
    let source = String::from(text.byte_slice(window.clone())).replace("\r\n", " \n").replace('\r', "\n");
    let source = printable_excerpt(&source);
    let annotations = marks.iter().map(|mark| {
        let kind = if mark.label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        kind.span(mark.range.start - window.start..mark.range.end - window.start).label(mark.label.map(printable))
    });
    Snippet::source(source).line_start(text.byte_to_line(window.start) + 1).annotations(annotations)
}

pub fn render(file: &str, text: &Rope, diagnostic: &Diagnostic, fixes: &[Offer], color: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
        Severity::Hint => Level::NOTE.with_name("hint"),
    };
    let related = diagnostic.related.iter().map(|step| Mark::new(text, &step.range, Some(&step.message)));
    let marks: Vec<_> = [Mark::new(text, &diagnostic.range, None)].into_iter().chain(related).collect();
    let windows: Vec<_> = marks.iter().map(|mark| mark.surroundings(text)).collect();
    let whole = windows.iter().cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();

    let mut group = Group::with_title(level.primary_title(printable(&diagnostic.message)).id(diagnostic.code.name()));
    if windows[0].start > text.line_to_byte(marks[0].line) {
        // The renderer would count the column from where the excerpt starts.
        let span = Span::of(text, &diagnostic.range);
        group = group.element(Origin::path(printable(file)).line(span.line).char_column(span.column));
    }
    if whole.len() <= SHARED_BYTES {
        group = group.element(excerpt(text, &marks, whole).path(printable(file)));
    } else {
        group = group.elements(
            marks.chunks(1).zip(windows).map(|(mark, window)| excerpt(text, mark, window).path(printable(file))),
        );
    }
    let help = |fix: &Offer| {
        Level::HELP.message(format!("{}{}", printable(&fix.title), if fix.safe { "" } else { " (unsafe fix)" }))
    };
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group.elements(fixes.iter().map(help))]) + "\n"
}
