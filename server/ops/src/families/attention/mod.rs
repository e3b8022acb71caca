//! Attention in its several forms, and rotary position embeddings.

mod heads;

pub(super) mod fused;
pub(super) mod grouped;
pub(super) mod linear;
pub(super) mod rotary;
pub(super) mod serving;
pub(super) mod standard;
