//! The editor features of `tensorlint_ide`, in the protocol's form.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use tensorlint_formats::Document;
use tensorlint_ide::{self as ide, CandidateKind, EntryKind, Snapshot};
use tower_lsp::lsp_types::*;

use super::python;
use super::query::Query;
use super::session::Refresh;

const MOST_HIGHLIGHTS: usize = 1000;
const MOST_REFERENCES: usize = 10_000;

pub(super) fn hover(query: &Query, snapshot: Snapshot<'_>, offset: usize) -> Option<Hover> {
    let (range, text) = snapshot.hover(offset).or_else(|| python::hover(query, offset))?;
    let contents = if query.abilities().hovers_in_plain_text {
        MarkupContent { kind: MarkupKind::PlainText, value: text.plain }
    } else {
        MarkupContent { kind: MarkupKind::Markdown, value: text.markdown }
    };
    Some(Hover { contents: HoverContents::Markup(contents), range: Some(query.lines().range(&range)) })
}

pub(super) fn hints(query: &Query, snapshot: Snapshot<'_>, range: Range) -> Vec<InlayHint> {
    if !snapshot.is_current {
        query.file.has_stale_hints.store(true, Ordering::SeqCst);
        // The worker may have finished, and looked at the flag, since the snapshot was taken.
        if query.file.outcome().is_some_and(|outcome| outcome.revision.generation >= query.revision.generation) {
            query.session.refresh(Refresh::Hints);
        }
    }
    let lines = query.lines();
    let convert = |hint: ide::Hint| InlayHint {
        position: lines.position(hint.offset),
        label: hint.label.into(),
        kind: (hint.kind != ide::HintKind::Meaning).then_some(InlayHintKind::TYPE),
        padding_left: Some(matches!(hint.kind, ide::HintKind::Meaning | ide::HintKind::Trailing)),
        padding_right: Some(hint.kind == ide::HintKind::Leading),
        text_edits: None,
        tooltip: None,
        data: None,
    };
    let window = query.window(lines.offsets(range));
    let own = snapshot.hints(window, &query.session.settings().hints).into_iter();
    own.chain(python::hints(query, range)).map(convert).collect()
}

pub(super) fn short_names(query: &Query, snapshot: Snapshot<'_>, range: Range) -> Vec<Value> {
    if !query.session.settings().hints.short_names {
        return Vec::new();
    }
    let lines = query.lines();
    let convert = |name: ide::ShortName| {
        let tail = name.tail.map(|tail| lines.range(&tail));
        json!({"range": lines.range(&name.range), "head": lines.range(&name.head), "tail": tail})
    };
    snapshot.short_names(query.window(lines.offsets(range))).into_iter().map(convert).collect()
}

fn location(query: &Query, range: &std::ops::Range<usize>) -> Location {
    Location::new(query.file.uri.clone(), query.lines().range(range))
}

pub(super) fn definition(query: &Query, snapshot: Snapshot<'_>, offset: usize) -> Option<GotoDefinitionResponse> {
    Some(location(query, &snapshot.definition(offset)?).into())
}

pub(super) fn references(
    query: &Query,
    snapshot: Snapshot<'_>,
    offset: usize,
    with_definitions: bool,
) -> Option<Vec<Location>> {
    let mentions = snapshot.mentions(offset, MOST_REFERENCES)?.into_iter();
    let wanted = mentions.filter(|mention| with_definitions || !mention.is_definition);
    Some(wanted.map(|mention| location(query, &mention.range)).collect())
}

pub(super) fn highlights(query: &Query, snapshot: Snapshot<'_>, offset: usize) -> Option<Vec<DocumentHighlight>> {
    let convert = |mention: ide::Mention| DocumentHighlight {
        range: query.lines().range(&mention.range),
        kind: Some(if mention.is_definition { DocumentHighlightKind::WRITE } else { DocumentHighlightKind::READ }),
    };
    Some(snapshot.mentions(offset, MOST_HIGHLIGHTS)?.into_iter().map(convert).collect())
}

pub(super) fn prepare_rename(query: &Query, snapshot: Snapshot<'_>, offset: usize) -> Option<PrepareRenameResponse> {
    let (range, placeholder) = snapshot.renamable(offset)?;
    Some(PrepareRenameResponse::RangeWithPlaceholder { range: query.lines().range(&range), placeholder })
}

pub(super) fn completion(query: &Query, snapshot: Snapshot<'_>, offset: usize) -> Option<CompletionResponse> {
    let completions = snapshot.completions(offset)?;
    let range = query.lines().range(&completions.range);
    let convert = |(rank, candidate): (usize, ide::Candidate)| {
        let snippet = candidate.snippet.filter(|_| query.abilities().has_snippets);
        CompletionItem {
            label: candidate.label,
            kind: Some(match candidate.kind {
                CandidateKind::Op => CompletionItemKind::FUNCTION,
                CandidateKind::Domain => CompletionItemKind::MODULE,
                CandidateKind::Attribute => CompletionItemKind::PROPERTY,
                CandidateKind::Choice => CompletionItemKind::ENUM_MEMBER,
                CandidateKind::Value => CompletionItemKind::VARIABLE,
                CandidateKind::Type => CompletionItemKind::KEYWORD,
                CandidateKind::Dim => CompletionItemKind::TYPE_PARAMETER,
                CandidateKind::Skeleton => CompletionItemKind::SNIPPET,
            }),
            detail: candidate.detail,
            documentation: candidate.summary.map(|summary| Documentation::String(summary.into())),
            sort_text: Some(format!("{rank:04}")),
            filter_text: candidate.filter,
            insert_text_format: snippet.is_some().then_some(InsertTextFormat::SNIPPET),
            text_edit: Some(TextEdit::new(range, snippet.unwrap_or(candidate.text)).into()),
            ..CompletionItem::default()
        }
    };
    let items = completions.candidates.into_iter().enumerate().map(convert).collect();
    Some(CompletionList { is_incomplete: completions.is_cut, items }.into())
}

pub(super) fn signature(document: &Document, offset: usize) -> Option<SignatureHelp> {
    let signature = ide::signature_at(document, offset)?;
    let units = |offset: usize| signature.label[..offset].encode_utf16().count() as u32;
    let convert = |parameter: ide::Parameter| ParameterInformation {
        label: ParameterLabel::LabelOffsets([units(parameter.range.start), units(parameter.range.end)]),
        documentation: parameter.accepts.map(Documentation::String),
    };
    let parameters: Vec<_> = signature.parameters.into_iter().map(convert).collect();
    let information = SignatureInformation {
        // An index out of range is how the protocol says that no parameter is active.
        active_parameter: Some(signature.active.unwrap_or(parameters.len()) as u32),
        parameters: Some(parameters),
        label: signature.label,
        documentation: signature.summary.map(|summary| Documentation::String(summary.into())),
    };
    let active_parameter = information.active_parameter;
    Some(SignatureHelp { signatures: vec![information], active_signature: Some(0), active_parameter })
}

pub(super) fn outline(query: &Query, document: &Document) -> Option<DocumentSymbolResponse> {
    let symbols: Vec<_> = ide::outline(document).into_iter().map(|entry| symbol(query, entry)).collect();
    if symbols.is_empty() {
        return None;
    } else if query.abilities().nests_symbols {
        return Some(symbols.into());
    }
    let mut flat = Vec::new();
    flatten(query, symbols, None, &mut flat);
    Some(flat.into())
}

#[expect(deprecated, reason = "lsp-types has no other way to leave the field out")]
fn symbol(query: &Query, entry: ide::Entry) -> DocumentSymbol {
    DocumentSymbol {
        name: entry.name,
        detail: Some(entry.detail).filter(|detail| !detail.is_empty()),
        kind: match entry.kind {
            EntryKind::Graph => SymbolKind::CLASS,
            EntryKind::Function => SymbolKind::FUNCTION,
            EntryKind::Group => SymbolKind::NAMESPACE,
            EntryKind::Interface => SymbolKind::FIELD,
            EntryKind::Initializer => SymbolKind::CONSTANT,
            EntryKind::Node => SymbolKind::VARIABLE,
        },
        range: query.lines().range(&entry.range),
        selection_range: query.lines().range(&entry.selection),
        children: Some(entry.children.into_iter().map(|child| symbol(query, child)).collect()),
        tags: None,
        deprecated: None,
    }
}

#[expect(deprecated, reason = "lsp-types has no other way to leave the field out")]
fn flatten(query: &Query, symbols: Vec<DocumentSymbol>, container: Option<&str>, flat: &mut Vec<SymbolInformation>) {
    for DocumentSymbol { name, kind, range, children, .. } in symbols {
        let (location, container_name) = (Location::new(query.file.uri.clone(), range), container.map(String::from));
        flat.push(SymbolInformation {
            name: name.clone(),
            kind,
            tags: None,
            deprecated: None,
            location,
            container_name,
        });
        flatten(query, children.unwrap_or_default(), Some(&name), flat);
    }
}

pub(super) fn folds(_: &Query, document: &Document) -> Option<Vec<FoldingRange>> {
    let convert = |fold: ide::Fold| FoldingRange {
        start_line: fold.first_line as u32,
        end_line: fold.last_line as u32,
        kind: fold.is_comment.then_some(FoldingRangeKind::Comment),
        ..FoldingRange::default()
    };
    // In a host language, any answer would displace the editor's own folding by indentation.
    document.effort()?;
    Some(ide::folds(document).into_iter().map(convert).collect())
}

pub(super) fn selections(query: &Query, document: &Document, positions: &[Position]) -> Option<Vec<SelectionRange>> {
    let lines = query.lines();
    let nest = |parent: Option<SelectionRange>, range: &std::ops::Range<usize>| {
        Some(SelectionRange { range: lines.range(range), parent: parent.map(Box::new) })
    };
    positions.iter().map(|&at| ide::selections(document, lines.offset(at)).iter().rev().fold(None, nest)).collect()
}

pub(super) fn tokens(query: &Query, snapshot: Snapshot<'_>, range: Option<Range>) -> Option<SemanticTokens> {
    // An editor takes a file's tokens from one server only, which in a host language must be its own.
    snapshot.document.effort()?;
    let lines = query.lines();
    let window = query.window(range.map_or(0..lines.text.len_bytes(), |range| lines.offsets(range)));
    let (mut data, mut last) = (Vec::new(), Position::default());
    for token in snapshot.tokens(window) {
        // Not every client takes a token that spans lines, as a string may.
        let whole = lines.range(&token.range);
        for line in whole.start.line..=whole.end.line {
            let start = if line == whole.start.line { whole.start } else { Position::new(line, 0) };
            let end = if line == whole.end.line { whole.end } else { lines.position(lines.line(line as usize).end) };
            if start < end {
                data.push(SemanticToken {
                    delta_line: line - last.line,
                    delta_start: start.character - if line == last.line { last.character } else { 0 },
                    length: end.character - start.character,
                    token_type: token.class as u32,
                    token_modifiers_bitset: token.is_constant.into(),
                });
                last = start;
            }
        }
    }
    Some(SemanticTokens { result_id: None, data })
}

pub(super) fn format(query: &Query, document: &Document) -> Option<Vec<TextEdit>> {
    Some(query.lines().edits(tensorlint_formats::format(document).ok()?))
}
