//! OpenVINO's ops, under the names that its IR gives them. A node's opset is its `version` attribute.

mod control;
mod elementwise;
mod indexing;
mod layers;
mod shaping;
mod spatial;
mod trips;
mod values;

use std::ops::RangeInclusive;

use tensorlint_graph::{DType, Fact, Type};

use crate::adapters::toolkit::steps::Attributes;
use crate::{At, Cx, Inferred, Op, Target};

pub(super) const OPS: &[&[Op]] =
    &[elementwise::OPS, shaping::OPS, indexing::OPS, spatial::OPS, layers::OPS, control::OPS];

/// What every rule starts with: checks the ports, and gives each result the dtype of the first operand.
fn begin(cx: &mut Cx, operands: RangeInclusive<usize>, results: usize) -> Inferred {
    cx.follow(Target::OpenVino);
    cx.takes(operands, results)?;
    (0..cx.output_count()).try_for_each(|result| cx.set(result, Type::tensor(cx.dtype(0), None)))
}

/// As [`Cx::give`], for an op that OpenVINO lets through with operands of several dtypes. Those are not computed.
fn give_if_alike(cx: &mut Cx, op: &str, inputs: &[&Fact], attributes: Attributes) -> Inferred {
    let first = *inputs.first()?;
    if inputs.iter().all(|input| input.dtype() == first.dtype()) {
        return cx.give(op, inputs, attributes);
    }
    cx.give_type(first.dtype(), first.shape().map(<[_]>::to_vec))
}

fn opset(cx: &Cx) -> i64 {
    cx.int("version").unwrap_or(i64::MAX)
}

/// The axis of the first operand that `operand` holds.
fn axis_in(cx: &mut Cx, operand: usize) -> Option<usize> {
    cx.axis(cx.int_of(operand)?, cx.rank(0)?, At::Input(operand))
}

/// The dtype of indices that an attribute asks for.
fn index_dtype(cx: &Cx, attribute: &str, default: DType) -> Option<DType> {
    cx.dtype_setting(attribute, Some(default)).filter(|dtype| dtype.is_integer())
}
