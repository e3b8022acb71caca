//! The formatter. It changes only the white space between tokens, so it cannot change the model or lose a comment.
//!
//! The layout is that of [`crate::print`]. A list stays on one line unless its author broke it, it holds a comment or
//! a graph with nodes, or it declares too much for one line; then each item gets a line of its own.

use std::ops::Range;

use super::TextModel;
use super::lexer::{Kind, Lexer};
use super::locate::Spot;
use super::syntax::{Rule, Syntax};
use super::text_edits::newline_of;
use super::units::Holds;
use crate::{Source, TextEdit, TextFault};
use tensorlint_graph::code;

/// The most bytes of tokens that a header or a list of declarations keeps on one line.
const LIST_WIDTH: usize = 100;

/// Why a file is left as it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// The first syntax error.
    #[error("cannot format text with a syntax error: {}", .0.message)]
    Syntax(Box<TextFault>),
    #[error("only ONNX text can be formatted")]
    NotOnnxText,
}

/// What goes before a token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gap {
    Tight,
    Space,
    Line,
    BlankLine,
}

/// What a pair of brackets encloses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Group {
    /// Operands, dims or values: the author's line breaks stay, and none is added.
    Inline,
    Attributes,
    /// Header entries or declarations.
    Wide,
    Body,
}

struct Word {
    range: Range<usize>,
    kind: Kind,
    gap: Gap,
    /// For an opening bracket.
    group: Group,
    /// For an opening bracket: whether each item gets its own line.
    is_tall: bool,
    /// What stands before it now.
    breaks: usize,
    has_comment: bool,
}

fn opens(kind: Kind) -> bool {
    matches!(kind, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace | Kind::OpenAngle)
}

fn closes(kind: Kind) -> bool {
    matches!(kind, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace | Kind::CloseAngle)
}

impl Word {
    fn new(range: Range<usize>, kind: Kind) -> Self {
        let is_tight = closes(kind) || matches!(kind, Kind::Comma | Kind::Dot | Kind::Colon);
        let gap = if is_tight { Gap::Tight } else { Gap::Space };
        Self { range, kind, gap, group: Group::Inline, is_tall: false, breaks: 0, has_comment: false }
    }
}

pub(crate) fn format(model: &TextModel) -> Result<Vec<TextEdit>, FormatError> {
    if let Some(fault) =
        model.faults().into_iter().find(|fault| matches!(fault.code, code::SYNTAX_ERROR | code::LIMIT_EXCEEDED))
    {
        return Err(FormatError::Syntax(Box::new(fault)));
    }
    let text = String::from(&model.rope);
    let mut words = Vec::new();
    collect(model, model.root_spot(), &mut words);
    // The empty domain of `.Op` has no text, so the gap before it is the one before its dot.
    words.dedup_by(|next, word| {
        let is_unwritten = word.kind == Kind::Word && word.range.is_empty();
        if is_unwritten {
            *word = Word { gap: word.gap, range: next.range.clone(), ..*next };
        }
        is_unwritten
    });
    words.push(Word { gap: Gap::Line, ..Word::new(text.len()..text.len(), Kind::End) });
    let mut end = 0;
    for word in &mut words {
        let gap = &text[end..word.range.start];
        (word.breaks, word.has_comment) = (gap.matches('\n').count(), gap.contains(['#', '/']));
        end = word.range.end;
    }
    choose_tall(&mut words);
    Ok(lay_out(&text, newline_of(&model.rope), &words))
}

/// The tokens of a unit and of all in its holes, in order.
fn collect(model: &TextModel, spot: Spot<'_>, words: &mut Vec<Word>) {
    let opened = model.open(spot);
    let mut own: Vec<_> = opened.tokens.iter().map(|token| Word::new(token.range(), token.kind)).collect();
    opened.root().into_iter().for_each(|root| mark(root, &mut own));
    match (own.first_mut(), spot.scope.holds) {
        (Some(first), Holds::Nodes { .. }) => first.gap = Gap::Line,
        (Some(first), Holds::Functions) => first.gap = Gap::BlankLine,
        _ => {}
    }
    let mut own = own.into_iter();
    let mut taken = 0;
    for (hole, (run, start)) in spot.unit.holes().iter().zip(spot.runs()) {
        let before = hole.opener.wrapping_add(1);
        words.extend(own.by_ref().take(before - taken));
        taken = before;
        run.after(0).for_each(|found| {
            collect(model, Spot { unit: found.unit, start: start + found.offset, scope: run.scope }, words)
        });
    }
    words.extend(own);
    let end = spot.range().end;
    if matches!(spot.scope.holds, Holds::Declarations { .. }) && words.last().is_some_and(|last| last.range.end < end) {
        words.push(Word::new(end - 1..end, Kind::Comma));
    }
}

/// Applies the rules that depend on what a token is part of.
fn mark(syntax: Syntax<'_>, words: &mut [Word]) {
    let (first, last) = (syntax.first(), syntax.last());
    let tighten = |words: &mut [Word]| words.iter_mut().for_each(|word| word.gap = Gap::Tight);
    match syntax.rule() {
        Rule::Header => {
            words[first].group = Group::Wide;
            words.iter_mut().skip(last + 1).take(1).for_each(|name| name.gap = Gap::Line);
        }
        Rule::Parameters => words[first].group = Group::Wide,
        Rule::Declarations => {
            (words[first].group, words[first].gap) = (Group::Wide, Gap::Line);
            words.iter_mut().skip(last + 1).take(1).for_each(|body| body.gap = Gap::Line);
        }
        Rule::Attributes | Rule::AttributeParameters => words[first].group = Group::Attributes,
        Rule::Body => words[first].group = Group::Body,
        Rule::Shape => tighten(&mut words[first..=last]),
        Rule::Operator | Rule::DottedName | Rule::Reference => tighten(&mut words[first + 1..=last]),
        // `"" : 21`, as onnx prints an opset.
        Rule::Pair if words[last].kind == Kind::Integer => words[first + 1].gap = Gap::Space,
        _ if words[first].kind.is_constructor() && last > first => words[first + 1].gap = Gap::Tight,
        _ => {}
    }
    syntax.children().for_each(|child| mark(child, words));
}

fn choose_tall(words: &mut [Word]) {
    // The open brackets, each with the width of the tokens before it.
    let (mut open, mut width): (Vec<(usize, usize)>, usize) = (Vec::new(), 0);
    for index in 0..words.len() {
        let (word, kind) = (&words[index], words[index].kind);
        if let Some(&(opener, _)) = open.last() {
            let is_empty = opener + 1 == index && closes(kind);
            let is_between_items = opener + 1 == index || closes(kind) || words[index - 1].kind == Kind::Comma;
            let is_broken = word.breaks > 0 && is_between_items && !is_empty;
            words[opener].is_tall |= word.has_comment || is_broken || word.gap == Gap::Line;
        }
        width += words[index].range.len();
        if opens(kind) {
            open.push((index, width));
        } else if let Some((opener, before)) = open.pop_if(|_| closes(kind)) {
            let list = &mut words[opener];
            list.is_tall |= list.group == Group::Wide && width - before > LIST_WIDTH;
            list.is_tall &= list.group != Group::Inline;
            if let Some(&(outer, _)) = open.last() {
                words[outer].is_tall |= words[opener].is_tall;
            }
        }
    }
}

fn lay_out(text: &str, newline: &str, words: &[Word]) -> Vec<TextEdit> {
    let mut lexer = Lexer::of_str(text);
    let mut edits = Vec::new();
    // The open brackets, each with the level of the line that it stands on.
    let (mut open, mut level): (Vec<(&Word, usize)>, usize) = (Vec::new(), 0);
    for (index, word) in words.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| &words[index]);
        let start = previous.map_or(if text.starts_with('\u{feff}') { 3 } else { 0 }, |previous| previous.range.end);
        let (after_opener, is_closer) = (previous.is_none_or(|previous| opens(previous.kind)), closes(word.kind));
        let starts_item = after_opener || previous.is_some_and(|previous| previous.kind == Kind::Comma);
        let inner = open.last().map_or(0, |(_, level)| level + 1);
        let breaks_here = open.last().is_some_and(|(list, _)| match list.group {
            Group::Inline => word.breaks > 0 && (starts_item || is_closer),
            Group::Body => list.is_tall && is_closer,
            _ => list.is_tall && (starts_item || is_closer),
        });
        let gap = match word.gap {
            Gap::Tight | Gap::Space if breaks_here || word.has_comment => Gap::Line,
            Gap::Space if after_opener => Gap::Tight,
            gap => gap,
        };
        let mut wanted = String::new();
        if matches!(gap, Gap::Line | Gap::BlankLine) {
            level = if is_closer { inner.saturating_sub(1) } else { inner };
            let mut lines = Lines {
                text,
                newline,
                wanted,
                at: start,
                is_first: previous.is_none(),
                may_be_blank: !after_opener,
                must_be_blank: gap == Gap::BlankLine,
            };
            lexer.comments(start).into_iter().for_each(|(comment, _)| lines.comment(comment, inner));
            lines.may_be_blank &= !is_closer && word.kind != Kind::End;
            lines.new_line(word.range.start, level);
            wanted = lines.wanted;
        } else if gap == Gap::Space {
            wanted.push(' ');
        }
        // The gaps on both sides of an empty word are one, and their changes may cancel out.
        let (start, wanted) = match edits.pop_if(|edit: &mut TextEdit| edit.range.end == start) {
            Some(before) => (before.range.start, before.text + &wanted),
            None => (start, wanted),
        };
        if text[start..word.range.start] != wanted {
            edits.push(TextEdit { range: start..word.range.start, text: wanted });
        }
        if opens(word.kind) {
            open.push((word, level));
        } else if let Some((_, outer)) = open.pop_if(|_| is_closer) {
            level = outer;
        }
    }
    edits
}

/// Builds a gap that has line breaks and perhaps comments.
struct Lines<'a> {
    text: &'a str,
    newline: &'a str,
    wanted: String,
    /// How far the old text has been accounted for.
    at: usize,
    /// Whether nothing comes before in the file.
    is_first: bool,
    may_be_blank: bool,
    must_be_blank: bool,
}

impl Lines<'_> {
    fn comment(&mut self, comment: Range<usize>, level: usize) {
        let before = &self.text[self.at..comment.start];
        if self.is_first || before.contains('\n') {
            self.new_line(comment.start, level);
            self.may_be_blank = true;
        } else {
            // Comments at the ends of lines are often aligned by hand.
            self.wanted.push_str(if before.is_empty() { " " } else { before });
        }
        self.wanted.push_str(self.text[comment.clone()].trim_end_matches([' ', '\t', '\r']));
        self.at = comment.end;
    }

    fn new_line(&mut self, next: usize, level: usize) {
        let was_blank = self.text[self.at..next].matches('\n').count() > 1;
        let is_blank = std::mem::take(&mut self.must_be_blank) || was_blank && self.may_be_blank;
        if !std::mem::take(&mut self.is_first) {
            self.wanted.push_str(&self.newline.repeat(1 + usize::from(is_blank)));
            self.wanted.push_str(&"  ".repeat(level));
        }
    }
}
