//! The incremental reader of ONNX text.
//!
//! One syntax tree per file would make every keystroke cost time in proportion to the file. Instead `skim` splits the
//! text into `units`, tree-sitter parses each (`syntax`), `lower` turns it into a piece of the model, and the tree is
//! let go. After an edit, `reader` reads only the units that the edit can have affected.

mod ahead;
pub(crate) mod elements;
pub(crate) mod fault;
mod format;
pub(crate) mod lexer;
mod locate;
mod lower;
pub(crate) mod opening;
mod plain_floats;
mod reader;
mod skim;
mod syntax;
mod text_edits;
mod tokens;
mod units;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ropey::Rope;
use tensorlint_graph::code;
use tensorlint_graph::parallel::side_by_side;
use tensorlint_graph::{Edit, ItemId, Model, Place, TextKind, Type, limits};

use self::ahead::Ahead;
pub use self::format::FormatError;
pub(crate) use self::format::format;
use self::lexer::Lexer;
use self::locate::Spot;
use self::reader::Reader;
use self::units::{Item, Totals, Unit};
use crate::change::Change;
use crate::{Source, TextEdit, TextFault, Token};

/// The most errors reported for one text. More would only bury the first ones.
const MOST_PROBLEMS: usize = 500;

/// What is known of a text before it is read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Options {
    /// The folder in which external data is found.
    pub folder: Option<PathBuf>,
    /// What the text is meant to be, if the code around it says so.
    pub kind: Option<TextKind>,
    /// Whether it is a string in a program, where a graph needs no header.
    pub is_embedded: bool,
    /// Whether that program adds initializers to the graph after parsing it.
    pub gets_initializers: bool,
}

/// How much reading the last edit took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    /// The nodes, declarations and definitions that were read.
    pub units: usize,
    /// The bytes of text that were fetched for it.
    pub bytes: usize,
}

/// One version of an ONNX text and its model. Cloning is cheap.
#[derive(Clone)]
pub(crate) struct TextModel {
    rope: Rope,
    options: Arc<Options>,
    root: Unit,
    model: Arc<Model>,
    last_id: u32,
    pub effort: Effort,
}

impl TextModel {
    /// Reads `text`, of which `rope` is a copy.
    pub fn read(text: &str, rope: Rope, options: Arc<Options>) -> Self {
        let ahead = Ahead::of(text, &rope, &options);
        let mut reader = Reader::new(Lexer::of_str(text), &rope, &options, Change::NONE, 0);
        reader.ahead = ahead.as_ref();
        match &ahead {
            Some(ahead) => side_by_side(|| Self::with(reader, &options, None), || _ = ahead.read()).0,
            None => Self::with(reader, &options, None),
        }
    }

    /// The version in which `len` bytes have replaced `range`, to give `rope`.
    pub fn edited(&self, rope: &Rope, range: Range<usize>, len: usize) -> Self {
        let reader = Reader::new(Lexer::of_rope(rope), rope, &self.options, Change::new(range, len), self.last_id);
        Self::with(reader, &self.options, Some(self))
    }

    fn with(mut reader: Reader<'_>, options: &Arc<Options>, old: Option<&Self>) -> Self {
        let root = reader.root(old.map(|old| &old.root));
        let model = match &root.item {
            Item::Model(model) if Totals::of(&root).nodes <= limits::NODES => model.clone(),
            _ => Arc::default(),
        };
        let effort = Effort { units: reader.units_read, bytes: reader.lexer.copied() };
        Self { rope: reader.rope.clone(), options: options.clone(), root, model, last_id: reader.last_id, effort }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    fn collect_faults(spot: Spot<'_>, faults: &mut Vec<TextFault>, room: &mut usize) {
        for found in spot.unit.faults() {
            if found.code != code::NONSTANDARD_SYNTAX {
                let Some(left) = room.checked_sub(1) else { continue };
                *room = left;
            }
            let mut found = found.clone();
            fault::map_offsets(&mut found, |offset| offset + spot.start);
            faults.push(found);
        }
        for (run, start) in spot.runs() {
            for found in run.with_faults() {
                Self::collect_faults(
                    Spot { unit: found.unit, start: start + found.offset, scope: run.scope },
                    faults,
                    room,
                );
            }
        }
    }
}

impl Source for TextModel {
    fn model(&self) -> &Model {
        &self.model
    }

    fn extent(&self) -> Range<usize> {
        0..self.rope.len_bytes()
    }

    fn faults(&self) -> Vec<TextFault> {
        if Totals::of(&self.root).nodes > limits::NODES {
            let message = format!("the model has more than {} nodes, the limit", limits::NODES);
            return vec![fault::error(code::LIMIT_EXCEEDED, 0..0, message)];
        }
        let (mut faults, mut room) = (Vec::new(), MOST_PROBLEMS);
        Self::collect_faults(self.root_spot(), &mut faults, &mut room);
        faults.sort_by_key(|fault| fault.range.start);
        // A token that ends one unit in error may start the next in error too.
        faults.dedup_by(|later, first| later.range.start == first.range.start && later.code == first.code);
        fault::merge_nonstandard(&mut faults);
        faults
    }

    fn locate(&self, place: Place) -> Option<Range<usize>> {
        self.range_of(place)
    }

    fn place_at(&self, offset: usize) -> Option<Place> {
        self.place_of(offset)
    }

    fn items_in(&self, range: Range<usize>) -> Vec<ItemId> {
        let mut ids = Vec::new();
        Self::collect_items(self.root_spot(), &range, &mut ids);
        ids
    }

    fn spell(&self, edits: &[Edit]) -> Option<Vec<TextEdit>> {
        text_edits::spell(self, edits)
    }

    fn tokens(&self, range: Range<usize>) -> Vec<Token> {
        self.tokens_in(range)
    }
}

/// Reads a type such as `float[1,N,224]` or `seq(int64[])`. The error says what is wrong with it.
pub fn parse_type(text: &str) -> Result<Type, String> {
    let wrapped = format!("g ({text} x) => () {{}}");
    let read = TextModel::read(&wrapped, Rope::from_str(&wrapped), Arc::default());
    let graph = &read.model.graph;
    match (read.faults().into_iter().next(), graph.inputs.get(0)) {
        (Some(fault), _) => Err(fault.message),
        (None, Some(input)) if graph.inputs.len() == 1 && input.name == "x" && *input.ty != Type::Unknown => {
            Ok(input.ty.as_ref().clone())
        }
        _ => Err("expected a type such as `float[1,N,224]`".into()),
    }
}
