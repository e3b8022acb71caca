//! Changes to a model, said without reference to any syntax.

use std::sync::Arc;

use crate::{Attribute, Decl, ItemId, Literal, Name, Node, Opset, Place, Role, Type};

/// One change. [`crate::Model::apply`] makes a list of them, and a reader spells the same list as text edits.
///
/// Indices and ids refer to the model before any edit of the list.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    InsertBefore(ItemId, Node),
    InsertAfter(ItemId, Node),
    /// Removes a node, a declaration, or the function that has this header.
    Remove(ItemId),
    /// Moves a node, with its comments, to just before another. Moves to one place keep their order.
    MoveBefore {
        node: ItemId,
        before: ItemId,
    },
    /// Changes a node's operator.
    SetOp {
        node: ItemId,
        domain: Name,
        op: Name,
    },
    /// Changes an operand. An index past the last adds it, leaving out any between.
    SetInput {
        node: ItemId,
        index: usize,
        name: Name,
    },
    /// Drops the operands from `index` on.
    TruncateInputs {
        node: ItemId,
        index: usize,
    },
    /// Spells another name at a place that holds one: a result, an operand, an attribute, a declaration or a dim.
    Rename(Place, Name),
    /// Replaces the attribute of that name, or adds it.
    SetAttribute(ItemId, Attribute),
    RemoveAttribute(ItemId, Name),
    /// Changes the type of a declaration that has no data.
    SetType(ItemId, Type),
    /// Changes an initializer's type and data.
    SetData(ItemId, Arc<Literal>),
    /// Adds a declaration at the end of its list.
    AddDecl {
        graph: ItemId,
        role: Role,
        decl: Decl,
    },
    /// Imports a domain, or changes its version. [`ItemId::NONE`] adds a header to a model that has none.
    SetOpset {
        header: ItemId,
        opset: Opset,
    },
    SetIrVersion {
        header: ItemId,
        version: i64,
    },
    /// Replaces a piece with text in the file's own syntax.
    Replace(Place, String),
}

impl Edit {
    /// The node, declaration, graph or header that it changes, or adds something to or beside.
    pub fn item(&self) -> ItemId {
        match self {
            Edit::InsertBefore(id, _)
            | Edit::InsertAfter(id, _)
            | Edit::Remove(id)
            | Edit::MoveBefore { node: id, .. }
            | Edit::SetOp { node: id, .. }
            | Edit::SetInput { node: id, .. }
            | Edit::TruncateInputs { node: id, .. }
            | Edit::SetAttribute(id, _)
            | Edit::RemoveAttribute(id, _)
            | Edit::SetType(id, _)
            | Edit::SetData(id, _)
            | Edit::AddDecl { graph: id, .. }
            | Edit::SetOpset { header: id, .. }
            | Edit::SetIrVersion { header: id, .. } => *id,
            Edit::Rename(place, _) | Edit::Replace(place, _) => place.item,
        }
    }
}
