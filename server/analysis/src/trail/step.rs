//! One item on a trail.

use tensorlint_ops::Aspect;

use super::lead::Lead;
use crate::engine::ItemView;

/// What an item did to the aspect that is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It is written there: an input, an initializer or a constant.
    Wrote,
    /// The node computed it.
    Made,
    /// The node put it in another position.
    Moved,
    /// The node left it alone, though with other attributes it would not have.
    Kept,
    /// The node could only pass it on.
    Passed,
}

#[derive(Clone)]
pub(crate) struct Step<'a> {
    pub lead: Lead<'a>,
    /// What defines the lead's value.
    pub item: ItemView<'a>,
    pub effect: Effect,
    /// What it was computed from.
    pub sources: Vec<Lead<'a>>,
    /// How many steps between the start and this one made or moved it.
    pub depth: usize,
}

impl Step<'_> {
    /// Whether a node made or moved the aspect here.
    pub fn is_change(&self) -> bool {
        matches!(self.effect, Effect::Made | Effect::Moved)
    }

    /// Whether it is about elements, such as a stride or a target shape, rather than a type.
    pub fn is_about_elements(&self) -> bool {
        matches!(self.lead.aspect, Aspect::Element(_) | Aspect::Value)
    }
}
