//! The variables that sizes are written in.

use std::fmt;
use std::sync::Arc;

use crate::Bounds;

/// What a [`Symbol`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SymbolKind {
    /// A dim name of a graph input.
    Named,
    /// A `?` dim of a graph input, which its uses may determine.
    Unnamed,
    /// A size that depends on data.
    Data,
    /// A size that could not be worked out.
    Opaque,
}

/// An integer variable. Two symbols made from the same arguments are the same symbol.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(Arc<Content>);

#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Content {
    kind: SymbolKind,
    name: Box<str>,
    /// The axis of an unnamed symbol, or the key of an opaque one.
    key: u64,
    bounds: Bounds,
}

impl Symbol {
    fn new(kind: SymbolKind, name: &str, key: u64, bounds: Bounds) -> Self {
        Self(Arc::new(Content { kind, name: name.into(), key, bounds }))
    }

    /// A dim name of a graph input. It may be 0.
    pub fn named(name: &str) -> Self {
        Self::new(SymbolKind::Named, name, 0, Bounds::NON_NEGATIVE)
    }

    /// Whether it is a name that exporters give to every dim that they do not know, so that two of it need not be equal.
    pub fn is_placeholder(&self) -> bool {
        const PLACEHOLDERS: [&str; 11] = ["", "?", "*", "-1", "_", "none", "null", "unk", "unknown", "dynamic", "any"];
        self.kind() == SymbolKind::Named && PLACEHOLDERS.iter().any(|it| self.name().trim().eq_ignore_ascii_case(it))
    }

    /// A dim name for which the file states a range.
    pub fn named_within(name: &str, bounds: Bounds) -> Self {
        Self::new(SymbolKind::Named, name, 0, bounds)
    }

    /// The `?` at `axis` of the graph input `input`.
    pub fn unnamed(input: &str, axis: usize) -> Self {
        Self::new(SymbolKind::Unnamed, input, axis as u64, Bounds::NON_NEGATIVE)
    }

    /// A size that depends on data, printed as `name`.
    pub fn data(name: &str, bounds: Bounds) -> Self {
        Self::new(SymbolKind::Data, name, 0, bounds)
    }

    /// A size of which only this is known: it is not negative, and equals every other size with the same key.
    pub fn opaque(key: u64) -> Self {
        Self::new(SymbolKind::Opaque, "", key, Bounds::NON_NEGATIVE)
    }

    /// What the symbol stands for.
    pub fn kind(&self) -> SymbolKind {
        self.0.kind
    }

    /// The symbol's name: for an unnamed one that of its input, for an opaque one empty.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The axis of an unnamed symbol in its input.
    pub fn axis(&self) -> Option<usize> {
        (self.kind() == SymbolKind::Unnamed).then_some(self.0.key as usize)
    }

    /// The values that the symbol can take.
    pub fn bounds(&self) -> Bounds {
        self.0.bounds
    }

    /// Whether the symbol has a name that means something to the user.
    pub fn is_printable(&self) -> bool {
        matches!(self.kind(), SymbolKind::Named | SymbolKind::Data)
    }
}

/// Python's reserved words, which do not parse as names.
const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_alphabetic() || letter.is_ascii_digit() || letter == '_')
        && !KEYWORDS.split(' ').any(|keyword| keyword == name)
}

impl fmt::Display for Symbol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_printable() {
            out.write_str("?")
        } else if is_identifier(self.name()) {
            out.write_str(self.name())
        } else {
            write!(out, "`{}`", self.name().replace('`', "``"))
        }
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            SymbolKind::Named | SymbolKind::Data => write!(out, "{self}"),
            SymbolKind::Unnamed => write!(out, "?{}[{}]", self.name(), self.0.key),
            SymbolKind::Opaque => write!(out, "?{:x}", self.0.key),
        }
    }
}
