//! What can be folded: graphs, lists of declarations, modules and runs of comments.

use tensorlint_formats::{Document, TokenKind};
use tensorlint_graph::{ItemId, Part};

use crate::outline::{MOST_ENTRIES, decl_span, modules, node_span};

/// Comments are found by reading every token, so only in texts up to this size.
const COMMENTED_BYTES: usize = 1 << 20;

/// About as many as any editor shows at once.
const LINES_IN_SIGHT: usize = 24;

/// A run of lines, counted from 0, of which the first stays in sight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fold {
    pub first_line: usize,
    pub last_line: usize,
    pub is_comment: bool,
}

/// The folds of every model in the file, in order. No two start on one line.
pub fn folds(document: &Document) -> Vec<Fold> {
    let text = document.text();
    let line = |offset: usize| text.byte_to_line(offset.min(text.len_bytes()));
    let mut folds = Vec::<Fold>::new();
    for source in document.sources() {
        let whole = |id: ItemId| source.locate(id.at(Part::Whole)).filter(|_| id != ItemId::NONE);
        // The line of a closing bracket stays in sight too.
        let mut bracketed = Vec::from_iter(whole(source.model().header.id));
        let mut spans = Vec::new();
        source.model().walk(&mut |graph| {
            let Some(room) = MOST_ENTRIES.checked_sub(bracketed.len() + spans.len() + 4) else { return };
            bracketed.extend(whole(graph.id));
            spans.extend(
                [&graph.inputs, &graph.outputs, &graph.locals].map(|it| decl_span(source, it)).into_iter().flatten(),
            );
            spans.extend(modules(graph, room).iter().filter_map(|module| node_span(source, graph, &module.nodes)));
        });
        let ranges = bracketed.into_iter().map(|range| (range, 1)).chain(spans.into_iter().map(|range| (range, 0)));
        folds.extend(ranges.map(|(range, kept)| Fold {
            first_line: line(range.start),
            last_line: line(range.end).saturating_sub(kept),
            is_comment: false,
        }));

        let tokens = if text.len_bytes() <= COMMENTED_BYTES { source.tokens(source.extent()) } else { Vec::new() };
        for comment in tokens.iter().filter(|token| token.kind == TokenKind::Comment) {
            let at = line(comment.range.start);
            let indent = text.bytes_at(text.line_to_byte(at)).take_while(u8::is_ascii_whitespace).count();
            match folds.last_mut() {
                _ if text.line_to_byte(at) + indent != comment.range.start => {}
                Some(run) if run.is_comment && run.last_line + 1 == at => run.last_line = at,
                _ => folds.push(Fold { first_line: at, last_line: at, is_comment: true }),
            }
        }
    }
    folds.retain(|fold| fold.last_line > fold.first_line);
    folds.sort_by_key(|fold| (fold.first_line, std::cmp::Reverse(fold.last_line)));
    folds.dedup_by_key(|fold| fold.first_line);
    folds.truncate(MOST_ENTRIES);
    folds
}

/// How to show a model that has just been opened, so that its nodes are in sight.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opening {
    /// Where its first node starts.
    pub offset: usize,
    /// Long lists of declarations. Each is among the [`folds`].
    pub folds: Vec<Fold>,
}

/// `None` if the first node is in sight anyway.
pub fn opening(document: &Document) -> Option<Opening> {
    let source = document.sources().next().filter(|_| document.effort().is_some())?;
    let (graph, line) = (&source.model().graph, |offset: usize| document.text().byte_to_line(offset));
    let offset = source.locate(graph.nodes.get(0)?.id.at(Part::Whole))?.start;
    let lists = [&graph.inputs, &graph.outputs, &graph.locals].into_iter().filter_map(|list| decl_span(source, list));
    let folds = lists.map(|span| Fold { first_line: line(span.start), last_line: line(span.end), is_comment: false });
    let folds = folds.filter(|fold| fold.last_line - fold.first_line > LINES_IN_SIGHT / 2).collect();
    (line(offset) > LINES_IN_SIGHT).then_some(Opening { offset, folds })
}
