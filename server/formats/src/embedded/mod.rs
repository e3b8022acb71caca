//! ONNX text inside the strings of Python and C++ files.
//!
//! `python` and `cpp` find the candidate strings and what the code around them does with them, `judge` decides which
//! are ONNX text, and `literal` maps offsets and edits through quotes, escapes and concatenation.

mod cpp;
mod judge;
mod literal;
mod python;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use memchr::memmem;
use ropey::Rope;
use rustc_hash::FxHashMap;
use tensorlint_graph::{Edit, ItemId, Model, Place};
use tree_sitter::{InputEdit, Node, Parser, Point, Tree};

use self::judge::Candidate;
use self::literal::Literal;
use crate::change::Change;
use crate::onnx_text::TextModel;
use crate::{Source, TextEdit, TextFault, Token};

/// The longest program that is searched. Beyond this a file is generated, and parsing it would stall the editor.
const PROGRAM_LIMIT: usize = 16 << 20;

/// A language whose strings are searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    Cpp,
}

/// One version of a program and the models in it. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct Program {
    language: Language,
    folder: Option<PathBuf>,
    /// The text and its tree, unless a glance showed that it holds no ONNX text.
    parsed: Option<(Arc<str>, Tree)>,
    pub models: Arc<[Embedded]>,
    /// It stands for just one of the file's models: see [`Program::with_only`].
    is_partial: bool,
}

/// The model in one string.
#[derive(Clone)]
pub(crate) struct Embedded {
    candidate: Candidate,
    inner: TextModel,
}

impl Program {
    pub fn read(text: &str, language: Language, folder: Option<PathBuf>) -> Self {
        Self { language, folder, parsed: None, models: Arc::default(), is_partial: false }.with_text(text)
    }

    /// The same file with only the model at `index`, for trying that model's fixes. Those keep its string a string, so
    /// the code around it need not be read again.
    pub fn with_only(&self, index: usize) -> Option<Self> {
        let models = Arc::new([self.models.get(index)?.clone()]);
        Some(Self { parsed: None, models, is_partial: true, ..self.clone() })
    }

    /// The next version of a partial program, after the edit that has made `file`.
    pub fn fixed(&self, file: &Rope, change: Change) -> Option<Self> {
        let old = self.models.first().filter(|_| self.is_partial)?;
        let candidate = Candidate { literal: old.literal().edited(file, change)?, ..old.candidate };
        let inner = judge::read(&candidate, self.folder.as_deref(), Some((&old.candidate, &old.inner)))?;
        Some(Self { models: Arc::new([Embedded { candidate, inner }]), ..self.clone() })
    }

    /// The next version, which shares with this one whatever is unchanged.
    pub fn with_text(&self, text: &str) -> Self {
        let markers: &[&str] = match self.language {
            Language::Python => &["=>", "parse_", "from_onnx_text"],
            Language::Cpp => &["R\""],
        };
        let is_worth_parsing = text.len() <= PROGRAM_LIMIT && markers.iter().any(|marker| text.contains(marker));
        let Some(tree) = is_worth_parsing.then(|| self.parse(text)).flatten() else {
            return Self { parsed: None, models: Arc::default(), is_partial: false, ..self.clone() };
        };
        let candidates = match self.language {
            Language::Python => python::candidates(text, tree.root_node()),
            Language::Cpp => cpp::candidates(text, tree.root_node()),
        };
        let known: FxHashMap<_, _> = self.models.iter().rev().map(|old| (old.literal().value.as_str(), old)).collect();
        let mut models: Vec<Embedded> = Vec::new();
        for candidate in candidates {
            let inner =
                match known.get(candidate.literal.value.as_str()).filter(|old| old.candidate.is_like(&candidate)) {
                    Some(same) => Some(same.inner.clone()),
                    None => {
                        let old = self.models.get(models.len()).map(|old| (&old.candidate, &old.inner));
                        judge::read(&candidate, self.folder.as_deref(), old)
                    }
                };
            models.extend(inner.map(|inner| Embedded { candidate, inner }));
        }
        Self { parsed: Some((text.into(), tree)), models: models.into(), is_partial: false, ..self.clone() }
    }

    fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        let grammar = match self.language {
            Language::Python => tree_sitter_python::LANGUAGE,
            Language::Cpp => tree_sitter_cpp::LANGUAGE,
        };
        parser.set_language(&grammar.into()).ok()?;
        let old = self.parsed.as_ref().map(|(old_text, tree)| {
            let (range, len) = difference(old_text, text);
            let mut tree = tree.clone();
            tree.edit(&InputEdit {
                start_byte: range.start,
                old_end_byte: range.end,
                new_end_byte: range.start + len,
                start_position: point(old_text, range.start),
                old_end_position: point(old_text, range.end),
                new_end_position: point(text, range.start + len),
            });
            tree
        });
        let tree = parser.parse(text, old.as_ref())?;
        // How tree-sitter recovers from an error depends on the tree that it starts from, and what we find must not.
        if tree.root_node().has_error() && old.is_some_and(|old| old.changed_ranges(&tree).len() > 0) {
            return parser.parse(text, None);
        }
        Some(tree)
    }
}

fn point(text: &str, offset: usize) -> Point {
    let before = &text.as_bytes()[..offset];
    let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
    Point { row: memchr::memchr_iter(b'\n', before).count(), column: offset - line_start }
}

/// The one range of `old` to replace, and by how many bytes, to get `new`.
fn difference(old: &str, new: &str) -> (Range<usize>, usize) {
    let same = |(a, b): &(char, char)| a == b;
    let bytes = |(character, _): (char, char)| character.len_utf8();
    let prefix: usize = old.chars().zip(new.chars()).take_while(same).map(bytes).sum();
    let suffix: usize = old[prefix..].chars().rev().zip(new[prefix..].chars().rev()).take_while(same).map(bytes).sum();
    (prefix..old.len() - suffix, new.len() - suffix - prefix)
}

/// The distinct nodes that `pick` finds around each occurrence of a marker, in the order of the file.
///
/// `pick` gets the path from the root down to the marker, as `Node::parent` would search from the root at each step.
fn around_markers<'t>(
    text: &str,
    root: Node<'t>,
    markers: &[&str],
    pick: &dyn Fn(Vec<Node<'t>>) -> Option<Vec<Node<'t>>>,
) -> Vec<Vec<Node<'t>>> {
    let mut found: Vec<Vec<Node<'t>>> = Vec::new();
    let (mut cursor, mut path) = (root.walk(), vec![root]);
    for offset in offsets_of(text, markers) {
        if found.last().and_then(|path| path.last()).is_some_and(|last| offset < last.end_byte()) {
            continue;
        }
        // The cursor only moves on: from the root, each of a thousand markers would have far to go.
        while path.len() > 1 && cursor.node().end_byte() <= offset {
            path.pop();
            if cursor.goto_next_sibling() {
                path.push(cursor.node());
            } else {
                cursor.goto_parent();
            }
        }
        while cursor.node().start_byte() <= offset && cursor.goto_first_child_for_byte(offset).is_some() {
            path.push(cursor.node());
        }
        let around = 1 + path[1..].partition_point(|node| node.start_byte() <= offset);
        found.extend(pick(path[..around].to_vec()));
    }
    found
}

/// Where any of `markers` starts, in order.
fn offsets_of(text: &str, markers: &[&str]) -> Vec<usize> {
    let mut offsets: Vec<_> = markers.iter().flat_map(|marker| memmem::find_iter(text.as_bytes(), marker)).collect();
    offsets.sort_unstable();
    offsets
}

/// Whether one of the sorted `offsets` is after the string at the end of `path`, and in its function if it has one.
fn is_followed_by(path: &[Node<'_>], offsets: &[usize]) -> bool {
    let end = path.iter().rfind(|node| node.kind() == "function_definition").map_or(usize::MAX, Node::end_byte);
    let start = path.last().map_or(0, Node::end_byte);
    offsets.get(offsets.partition_point(|&offset| offset < start)).is_some_and(|&offset| offset < end)
}

impl Embedded {
    fn literal(&self) -> &Literal {
        &self.candidate.literal
    }
}

impl Source for Embedded {
    fn model(&self) -> &Model {
        self.inner.model()
    }

    fn extent(&self) -> Range<usize> {
        self.literal().extent()
    }

    fn faults(&self) -> Vec<TextFault> {
        let mut faults = self.inner.faults();
        for fault in &mut faults {
            fault.range = self.literal().outer(fault.range.clone());
            fault.fixes.retain_mut(|fix| self.literal().edits(&fix.edits).map(|edits| fix.edits = edits).is_some());
        }
        faults
    }

    fn locate(&self, place: Place) -> Option<Range<usize>> {
        self.inner.locate(place).map(|range| self.literal().outer(range))
    }

    fn place_at(&self, offset: usize) -> Option<Place> {
        self.inner.place_at(self.literal().inner(offset..offset)?.start)
    }

    fn items_in(&self, range: Range<usize>) -> Vec<ItemId> {
        self.literal().inner(range).map_or_else(Vec::new, |range| self.inner.items_in(range))
    }

    fn spell(&self, edits: &[Edit]) -> Option<Vec<TextEdit>> {
        self.literal().edits(&self.inner.spell(edits)?)
    }

    fn tokens(&self, range: Range<usize>) -> Vec<Token> {
        let tokens = self.literal().inner(range).map_or_else(Vec::new, |range| self.inner.tokens(range));
        tokens.into_iter().map(|token| Token { range: self.literal().outer(token.range), ..token }).collect()
    }

    fn escape(&self, offset: usize, text: &str) -> Option<String> {
        self.literal().escape_at(offset, text)
    }
}
