//! The operators: one file for each family, with rule and kernel side by side.

use crate::Op;

mod constant;

pub(crate) const FAMILIES: &[&[Op]] = &[
    // Sources
    constant::OPS,
    // Shapes and data movement
    // Arithmetic
    // Neural network layers
    // Control flow, sequences, strings and classical machine learning
    // com.microsoft
    // Other frameworks
];
