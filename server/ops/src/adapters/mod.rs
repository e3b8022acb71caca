//! Other frameworks' ops, written in terms of the ONNX rules and kernels.
//!
//! An adapter is a rule with no schema. It reads its arguments as its framework does, applies ONNX ops with
//! [`crate::Cx::apply`], and sets its results. Requirements, trails and constant folding come with those ops.

mod mil;
mod mxnet;
mod openvino;
mod relax;
mod structure;
mod toolkit;
mod torch;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use tensorlint_graph::Dialect;

pub use self::mxnet::valid_pool_is_pytorchs;
use crate::Op;

/// Each framework's adapters, by family.
const TABLES: &[(Dialect, &[&[Op]])] = &[
    (Dialect::MxNet, mxnet::OPS),
    (Dialect::OpenVino, openvino::OPS),
    (Dialect::Relax, relax::OPS),
    (Dialect::CoreMl, mil::OPS),
    (Dialect::Torch, torch::OPS),
];

/// The adapters of `dialect`.
pub fn adapters(dialect: Dialect) -> impl Iterator<Item = &'static Op> {
    TABLES.iter().filter(move |table| table.0 == dialect).flat_map(|table| table.1).copied().flatten()
}

/// The adapter of the op that `dialect` spells `name`.
pub(crate) fn find(dialect: Dialect, name: &str) -> Option<&'static Op> {
    static BY_NAME: LazyLock<FxHashMap<(Dialect, &str), &Op>> = LazyLock::new(|| {
        TABLES.iter().flat_map(|&(dialect, _)| adapters(dialect).map(move |op| ((dialect, op.name), op))).collect()
    });
    let listed = |name: &str| BY_NAME.get(&(dialect, name)).copied();
    let own = if dialect == Dialect::Torch { torch::find(name, listed) } else { listed(name) };
    own.or_else(|| structure::OPS.iter().find(|op| op.name == name))
}
