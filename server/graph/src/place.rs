//! Positions in a model that do not depend on offsets.

/// The identity of a node, declaration, graph or header within one document.
///
/// An item keeps its id for as long as its own text is untouched. Ids say nothing about order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ItemId(pub u32);

impl ItemId {
    /// The id of an item that is in no file. As a place, it is the start of the model.
    pub const NONE: ItemId = ItemId(0);

    /// A part of this item.
    pub fn at(self, part: Part) -> Place {
        Place { item: self, part }
    }
}

/// A piece of an item. A reader that cannot find the piece answers with a larger one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// The item from its first token to its last, subgraphs included.
    Whole,
    /// The name of a declaration, graph or function; a node's label.
    Name,
    /// A node's operator, with its domain.
    Op,
    /// A node's operand.
    Input(usize),
    /// A node's result.
    Output(usize),
    /// An attribute of a node, or of the function whose body this is, from its name to its value.
    Attribute(usize),
    AttributeName(usize),
    AttributeValue(usize),
    /// A declaration's type.
    Type,
    /// One dim of a declaration's type.
    Dim(usize),
    /// An initializer's data.
    Data,
    /// One entry of a header's `opset_import`.
    Opset(usize),
}

/// A piece of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub item: ItemId,
    pub part: Part,
}
