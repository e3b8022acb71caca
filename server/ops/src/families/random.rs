//! Ops that draw random numbers. The specification fixes their distributions, not their draws.

use std::f64::consts::TAU;

use tensorlint_dims::Dim;
use tensorlint_graph::Tensor;

use super::cast::set_dtype_from;
use super::lanes::log_softmax_lane;
use super::unary::same_shape;
use crate::{Computed, Cx, Inferred, Op, Run, ranges};

pub(super) const OPS: &[Op] = &[
    Op::new("RandomNormal", shaped).kernel(normal_kernel).random(),
    Op::new("RandomUniform", shaped).range(ranges::movement::uniform).kernel(uniform_kernel).random(),
    Op::new("RandomNormalLike", like).kernel(normal_kernel).random(),
    Op::new("RandomUniformLike", like).range(ranges::movement::uniform).kernel(uniform_kernel).random(),
    Op::new("Bernoulli", like).range(ranges::movement::zero_or_one).kernel(bernoulli_kernel).random(),
    Op::new("Multinomial", multinomial).kernel(multinomial_kernel).random(),
];

fn shaped(cx: &mut Cx) -> Inferred {
    cx.set_shape(0, cx.ints("shape")?.iter().map(|&size| Dim::from(size)).collect());
    set_dtype_from(cx, "dtype").map(drop)
}

fn like(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    if cx.int("dtype").is_some() { set_dtype_from(cx, "dtype").map(drop) } else { cx.set_dtype(0, cx.dtype(0)) }
}

fn draw(run: &Run, one: &dyn Fn(&mut fastrand::Rng) -> f64) -> Computed {
    let (shape, mut random) = (run.shape(0)?, run.random());
    let values = (0..run.allow(&shape)?).map(|_| one(&mut random)).collect();
    Ok(vec![Tensor::from_f64(run.dtype(0)?, &shape, values)])
}

/// The Box-Muller transform.
fn normal_kernel(run: &mut Run) -> Computed {
    let [mean, scale] = ["mean", "scale"].map(|name| run.float(name).map_or(0.0, f64::from));
    draw(run, &|random| mean + scale * (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos())
}

fn uniform_kernel(run: &mut Run) -> Computed {
    let [low, high] = ["low", "high"].map(|name| run.float(name).map_or(0.0, f64::from));
    draw(run, &|random| low + (high - low) * f64::from(random.f32()))
}

fn bernoulli_kernel(run: &mut Run) -> Computed {
    let (x, mut random) = (run.input(0)?, run.random());
    let draws = x.to_f64().iter().map(|&chance| (random.f64() < chance).into()).collect();
    Ok(vec![Tensor::from_i64(run.dtype(0)?, x.shape(), draws)])
}

/// `[batch, classes] -> [batch, sample_size]`
fn multinomial(cx: &mut Cx) -> Inferred {
    set_dtype_from(cx, "dtype");
    let (x, samples) = (cx.shape_of_rank(0, 2)?, cx.int("sample_size")?);
    if samples < 1 {
        return cx.bad_attribute("sample_size", format!("needs a `sample_size` of 1 or more, not {samples}"));
    }
    if x[1].as_i64().is_some() {
        cx.require_at_most(&Dim::ONE, &x[1], "needs a class to draw");
    }
    cx.set_shape(0, vec![x[0].clone(), samples.into()])
}

fn multinomial_kernel(run: &mut Run) -> Computed {
    let (x, shape, mut random) = (run.input(0)?, run.shape(0)?, run.random());
    let mut draws = Vec::new();
    for row in x.to_f64().into_owned().chunks_exact_mut(x.shape()[1].max(1)) {
        log_softmax_lane(row);
        let mut total = 0.0;
        for share in row.iter_mut() {
            total += share.exp();
            *share = total;
        }
        draws.extend((0..shape[1]).map(|_| {
            let point = random.f64() * total;
            row.partition_point(|&end| end <= point).min(row.len() - 1) as i64
        }));
    }
    Ok(vec![Tensor::from_i64(run.dtype(0)?, &shape, draws)])
}
