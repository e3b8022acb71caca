//! Syntax trees of units, from tree-sitter.
//!
//! A unit's tree depends only on the kinds of its tokens, and a real model has a few dozen such sequences. So each
//! sequence is parsed once, from a sample text, and kept as a compact tree over token indices.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tree_sitter::{Parser, TreeCursor};

use super::lexer::{Kind, Token};

/// How many tokens' worth of trees a thread keeps before it starts afresh.
const CACHE_TOKENS: usize = 1 << 18;

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($variant,)* Other }

        impl $name {
            fn of(text: &str) -> Self {
                match text { $($text => Self::$variant,)* _ => Self::Other }
            }
        }
    };
}

named! {
    /// The grammar's node kinds.
    Rule {
        Header = "header", Dictionary = "dictionary", Graph = "graph", Function = "function",
        Declaration = "declaration", Node = "node", Attribute = "attribute", List = "list", Reference = "reference",
        Tensor = "tensor", TensorData = "tensor_data", ExternalData = "external_data", TensorType = "tensor_type",
        SequenceType = "sequence_type", OptionalType = "optional_type", MapType = "map_type",
        SparseTensorType = "sparse_tensor_type", OpaqueType = "opaque_type", UnknownDim = "unknown_dim",
        Parameters = "parameters", Declarations = "declarations", Body = "body", Attributes = "attributes",
        AttributeParameters = "attribute_parameters", Shape = "shape", Operator = "operator",
        DottedName = "dotted_name", Pair = "pair", Integer = "integer", Float = "float", String = "string",
    }
}

named! {
    /// The grammar's field names.
    Field {
        Key = "key", Value = "value", Name = "name", Attributes = "attributes", Inputs = "inputs",
        Outputs = "outputs", Declarations = "declarations", Body = "body", Type = "type", Data = "data",
        Label = "label", Operator = "operator", Domain = "domain", Overload = "overload", Element = "element",
        Shape = "shape",
    }
}

/// Which part of the grammar a unit's tokens belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    Node,
    Declaration,
    /// A graph or function with its header.
    Definition,
}

#[derive(Debug)]
struct Entry {
    rule: Rule,
    field: Field,
    first: u32,
    end: u32,
    /// How many entries this one and its descendants take.
    size: u32,
}

/// The named nodes of a parse, in preorder.
#[derive(Debug)]
pub(crate) struct Tree(Vec<Entry>);

/// One node of a [`Tree`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Syntax<'a>(&'a [Entry]);

impl Tree {
    /// The unit's own node: a `node`, a `declaration`, or the `source_file` that holds a definition.
    pub fn root(&self) -> Syntax<'_> {
        Syntax(&self.0)
    }
}

impl<'a> Syntax<'a> {
    pub fn rule(self) -> Rule {
        self.0[0].rule
    }

    /// The index of the first token.
    pub fn first(self) -> usize {
        self.0[0].first as usize
    }

    /// The index of the last token.
    pub fn last(self) -> usize {
        self.0[0].end as usize - 1
    }

    /// The named children.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || {
            let (child, after) = rest.split_at(rest.first()?.size as usize);
            rest = after;
            Some(Syntax(child))
        })
    }

    /// The children that fill a field.
    pub fn all(self, field: Field) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.0[0].field == field)
    }

    /// The first child that fills a field.
    pub fn get(self, field: Field) -> Option<Self> {
        self.all(field).next()
    }
}

#[derive(Default)]
struct Cache {
    parser: Option<Parser>,
    trees: FxHashMap<Box<[u8]>, Option<Rc<Tree>>>,
    tokens: usize,
    key: Vec<u8>,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

/// The tree of these tokens, or `None` if the grammar rejects them.
pub(crate) fn parse(goal: Goal, tokens: &[Token]) -> Option<Rc<Tree>> {
    CACHE.with_borrow_mut(|cache| {
        cache.key.clear();
        cache.key.push(goal as u8);
        cache.key.extend(tokens.iter().map(|token| token.kind as u8));
        if let Some(tree) = cache.trees.get(cache.key.as_slice()) {
            return tree.clone();
        }
        let parser = cache.parser.get_or_insert_with(|| {
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_onnx::LANGUAGE.into()).expect("the grammar's ABI is supported");
            parser
        });
        let tree = parse_sample(parser, goal, tokens.iter().map(|token| token.kind)).map(Rc::new);
        if cache.tokens > CACHE_TOKENS {
            cache.trees.clear();
            cache.tokens = 0;
        }
        cache.tokens += tokens.len();
        cache.trees.insert(cache.key.as_slice().into(), tree.clone());
        tree
    })
}

fn parse_sample(parser: &mut Parser, goal: Goal, kinds: impl Iterator<Item = Kind>) -> Option<Tree> {
    let (before, after, depth) = match goal {
        Goal::Node => ("", "", 1),
        Goal::Declaration => ("(", ")=>(){}", 3),
        Goal::Definition => ("", "", 0),
    };
    let mut text = String::from(before);
    let mut starts = Vec::new();
    for kind in kinds {
        starts.push(text.len());
        text.push_str(kind.sample());
        text.push(' ');
    }
    text.push_str(after);
    let parsed = parser.parse(&text, None)?;
    let mut node = parsed.root_node();
    if node.has_error() {
        return None;
    }
    for _ in 0..depth {
        node = node.named_child(0)?;
    }
    let mut entries = Vec::new();
    flatten(&mut node.walk(), &starts, &mut entries);
    Some(Tree(entries))
}

/// Recurses no deeper than the splitter's nesting limit allows.
fn flatten(cursor: &mut TreeCursor<'_>, starts: &[usize], entries: &mut Vec<Entry>) {
    let node = cursor.node();
    let index = entries.len();
    let token_at = |offset| starts.partition_point(|&start| start < offset) as u32;
    entries.push(Entry {
        rule: Rule::of(node.kind()),
        field: cursor.field_name().map_or(Field::Other, Field::of),
        first: token_at(node.start_byte()),
        end: token_at(node.end_byte()),
        size: 0,
    });
    if cursor.goto_first_child() {
        loop {
            if cursor.node().is_named() {
                flatten(cursor, starts, entries);
            }
            if !cursor.goto_next_sibling() {
                break;
            }
        }
        cursor.goto_parent();
    }
    entries[index].size = (entries.len() - index) as u32;
}
