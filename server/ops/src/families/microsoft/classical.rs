//! The ops that scikit-learn's converter takes from ONNX Runtime: Tokenizer and CDist.

use tensorlint_dims::Bounds;
use tensorlint_graph::{Name, Tensor};

use super::DOMAIN;
use crate::{At, Computed, Cx, Inferred, Op, Run, code};

pub(crate) const OPS: &[Op] = &[
    Op::new("Tokenizer", tokenizer).domain(DOMAIN),
    Op::new("CDist", distances).kernel(distances_kernel).domain(DOMAIN),
];

/// `[..] -> [.., tokens]`
fn tokenizer(cx: &mut Cx) -> Inferred {
    let has_separators = cx.strings("separators").is_some_and(|separators| !separators.is_empty());
    if !has_separators && cx.string("tokenexp").is_none_or(str::is_empty) {
        return cx.fail(code::MISSING_ATTRIBUTE, At::Op, "needs `separators` or `tokenexp`");
    }
    if let Some(least @ ..1) = cx.int("mincharnum") {
        return cx.bad_attribute("mincharnum", format!("needs `mincharnum` of 1 or more, not {least}"));
    }
    let mut shape = cx.shape(0)?.to_vec();
    if !(1..=2).contains(&shape.len()) {
        return cx.wrong_rank(0, "1 or 2");
    }
    shape.push(cx.data_size(0, shape.len(), Bounds::NON_NEGATIVE));
    cx.set_shape(0, shape)
}

/// `[M, features], [K, features] -> [M, K]`
fn distances(cx: &mut Cx) -> Inferred {
    let (a, b) = (cx.shape_of_rank(0, 2)?, cx.shape_of_rank(1, 2)?);
    cx.require_equal(&a[1], &b[1], "needs points with equally many features");
    cx.multiply_adds(|| &a[0] * &b[0] * &a[1]);
    cx.set_shape(0, vec![a[0].clone(), b[0].clone()]);
    match cx.string("metric")? {
        "euclidean" | "sqeuclidean" => Some(()),
        other => {
            let what =
                format!("computes only the metrics euclidean and sqeuclidean, not {}", Name::new(other).quoted());
            cx.bad_attribute("metric", what)
        }
    }
}

fn distances_kernel(run: &mut Run) -> Computed {
    let (a, b, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    let (points, others, features) = (a.to_f64(), b.to_f64(), a.shape()[1]);
    let is_squared = run.string("metric") == Some("sqeuclidean");
    let mut distances = Vec::with_capacity(run.allow(&shape)?);
    for at in 0..run.allow(&shape)? {
        let point = &points[at / shape[1] * features..][..features];
        let other = &others[at % shape[1] * features..][..features];
        let squared: f64 = point.iter().zip(other).map(|(x, y)| (x - y) * (x - y)).sum();
        distances.push(if is_squared { squared } else { squared.sqrt() });
    }
    Ok(vec![Tensor::from_f64(a.dtype(), &shape, distances)])
}
