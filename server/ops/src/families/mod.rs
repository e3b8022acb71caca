//! The operators: one file for each family, with rule and kernel side by side.

use crate::Op;

mod attention;
pub(crate) mod binary;
pub(crate) mod cast;
mod constant;
pub(crate) mod control;
mod conv;
mod detection;
pub(crate) mod einsum;
pub(crate) mod gguf;
pub(crate) mod integer;
mod keys;
pub(crate) mod lanes;
pub(crate) mod loss;
pub(crate) mod matmul;
mod microsoft;
mod ml;
mod movement;
mod normalization;
mod optional;
pub(crate) mod packed;
pub(crate) mod pool;
pub(crate) mod quantize;
pub(crate) mod random;
mod recurrent;
pub(crate) mod reduce;
pub(crate) mod resample;
pub(crate) mod resize;
mod sampling;
pub(crate) mod select;
mod sequence;
pub(crate) mod signal;
mod stacking;
mod text;
mod training;
pub(crate) mod unary;
pub(crate) mod window;

pub(crate) const FAMILIES: &[&[Op]] = &[
    // Sources
    constant::OPS,
    // Shapes and data movement
    movement::reshape::OPS,
    movement::layout::OPS,
    movement::concat::OPS,
    movement::slice::OPS,
    movement::pad::OPS,
    movement::gather::OPS,
    movement::scatter::OPS,
    movement::generate::OPS,
    movement::select::OPS,
    // Arithmetic
    unary::OPS,
    binary::OPS,
    select::OPS,
    cast::OPS,
    reduce::OPS,
    lanes::OPS,
    matmul::OPS,
    einsum::OPS,
    quantize::OPS,
    random::OPS,
    signal::OPS,
    loss::OPS,
    packed::OPS,
    gguf::OPS,
    // Neural network layers
    conv::OPS,
    pool::OPS,
    resize::OPS,
    normalization::OPS,
    recurrent::OPS,
    sampling::OPS,
    detection::OPS,
    attention::standard::OPS,
    attention::linear::OPS,
    attention::rotary::OPS,
    // Control flow, sequences, strings and classical machine learning
    control::OPS,
    sequence::OPS,
    optional::OPS,
    text::OPS,
    ml::OPS,
    training::OPS,
    // com.microsoft
    attention::fused::OPS,
    attention::grouped::OPS,
    attention::serving::OPS,
    microsoft::classical::OPS,
    microsoft::generation::OPS,
    microsoft::fused::OPS,
    microsoft::normalized::OPS,
    microsoft::quantized::OPS,
    microsoft::blocks::OPS,
    microsoft::experts::OPS,
    microsoft::blocked_layout::OPS,
    // Other frameworks
];
