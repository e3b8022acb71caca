//! The ops that have a rule and no kernel: optimizers, Gradient and ImageDecoder.

use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::Type;

use crate::{At, Cx, Inferred, Op, code};

const TRAINING: &str = "ai.onnx.preview.training";

pub(super) const OPS: &[Op] = &[
    Op::new("Adagrad", optimizer).domain(TRAINING),
    Op::new("Adam", optimizer).domain(TRAINING),
    Op::new("Momentum", optimizer).domain(TRAINING),
    Op::new("Gradient", gradient).domain(TRAINING),
    Op::new("ImageDecoder", image_decoder),
];

/// After the rate and the step come the weights, their gradients, then each kind of state. The results are the new
/// weights and the new states.
fn optimizer(cx: &mut Cx) -> Inferred {
    let groups = if cx.op() == "Adam" { 4 } else { 3 };
    let given = cx.input_count().checked_sub(2)?;
    let count = given / groups;
    if given % groups != 0 || cx.output_count() != given - count {
        let what = format!(
            "needs {groups} inputs after R and T and {} outputs for each weight, but has {given} and {}",
            groups - 1,
            cx.output_count()
        );
        return cx.fail(code::OPERAND_COUNT, At::Op, what);
    }
    for result in 0..cx.output_count() {
        let updated = cx.fact(2 + if result < count { result } else { result + count });
        let gradient = cx.shape(2 + count + result % count);
        let shape = updated.shape().map(|own| cx.broadcast(own, gradient.unwrap_or_default()));
        cx.set(result, Type::tensor(updated.dtype(), shape));
    }
    Some(())
}

/// One result for each name in `xs`, shaped like the operand that gives it its value.
fn gradient(cx: &mut Cx) -> Inferred {
    let (varied, fixed) = (cx.strings("xs")?.len(), cx.strings("zs").map_or(0, <[_]>::len));
    if cx.input_count() != varied + fixed || cx.output_count() > varied {
        let what = format!(
            "needs an input for each of the {} names in `xs` and `zs` and at most {varied} outputs, but has {} and {}",
            varied + fixed,
            cx.input_count(),
            cx.output_count()
        );
        return cx.fail(code::OPERAND_COUNT, At::Op, what);
    }
    (0..cx.output_count()).try_for_each(|result| cx.set(result, cx.fact(result).ty.clone()))
}

/// `[bytes] -> [height, width, channels]`
fn image_decoder(cx: &mut Cx) -> Inferred {
    let channels = if cx.string("pixel_format") == Some("Grayscale") { 1 } else { 3 };
    let side = |axis| cx.data_size(0, axis, Bounds::NON_NEGATIVE);
    cx.set_shape(0, vec![side(0), side(1), Dim::from(channels)]);
    cx.shape_of_rank(0, 1).map(|_| ())
}
