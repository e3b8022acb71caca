//! Classification losses.

use tensorlint_graph::Tensor;

use super::lanes::log_softmax_lane;
use crate::numeric::walk;
use crate::{At, Computed, Cx, Inferred, Op, Run, code};

pub(super) const OPS: &[Op] = &[
    Op::new("NegativeLogLikelihoodLoss", loss).kernel(loss_kernel),
    Op::new("SoftmaxCrossEntropyLoss", loss).kernel(loss_kernel),
];

/// `[N, C, ..], [N, ..], [C] -> [N, ..]` or a scalar
fn loss(cx: &mut Cx) -> Inferred {
    let is_reduced = cx.string("reduction") != Some("none");
    if let Some(shape) = if is_reduced { Some(&[][..]) } else { cx.shape(1) } {
        cx.set_shape(0, shape.to_vec());
    }
    let scores = cx.shape_of_rank_at_least(0, 2)?;
    cx.set_shape(1, scores.to_vec());
    let mut samples = scores.to_vec();
    let classes = samples.remove(1);
    cx.require_shape(1, &samples, "needs a label for each sample");
    cx.require_shape(2, &[classes], "needs a weight for each class");
    let is_negative = |label: &i64| *label < 0 && Some(*label) != cx.int("ignore_index");
    if let Some(label) = cx.known_ints(1).and_then(|labels| labels.iter().copied().find(is_negative)) {
        cx.disapprove(
            code::INDEX_OUT_OF_RANGE,
            At::Input(1),
            format!("takes no negative label, but is given {label}"),
        )?;
    }
    if is_reduced { Some(()) } else { cx.set_shape(0, samples) }
}

fn loss_kernel(run: &mut Run) -> Computed {
    let (x, labels) = (run.input(0)?, run.input(1)?);
    let mut scores = x.to_f64().into_owned();
    if run.op() == "SoftmaxCrossEntropyLoss" {
        walk::change_lanes(&mut scores, x.shape(), 1, &mut log_softmax_lane);
    }
    let (classes, inner) = (x.shape()[1], walk::strides(x.shape())[1]);
    let (weights, ignored) = (run.optional(2).map(Tensor::to_f64), run.int("ignore_index"));
    let (mut losses, mut total_weight) = (vec![0.0; labels.len()], 0.0);
    for (at, &label) in labels.ints().unwrap_or_default().iter().enumerate().filter(|(_, l)| Some(**l) != ignored) {
        let from_front = if label < 0 { label.saturating_add(classes as i64) } else { label };
        let Some(class) = usize::try_from(from_front).ok().filter(|&class| class < classes) else {
            return Err(run.fails(
                code::INDEX_OUT_OF_RANGE,
                1,
                format!("has {classes} classes, but a label is {label}"),
            ));
        };
        let weight = weights.as_ref().map_or(1.0, |weights| weights[class]);
        losses[at] = -weight * scores[(at / inner * classes + class) * inner + at % inner];
        total_weight += weight;
    }
    let loss = match run.string("reduction") {
        Some("none") => Tensor::from_f64(x.dtype(), labels.shape(), losses),
        Some("mean") | None => Tensor::scalar(x.dtype(), losses.iter().sum::<f64>() / total_weight),
        Some(_) => Tensor::scalar(x.dtype(), losses.iter().sum()),
    };
    Ok(vec![loss, Tensor::from_f64(x.dtype(), x.shape(), scores)])
}
