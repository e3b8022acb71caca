//! Scaled dot-product attention, which several frameworks have as one op.

use tensorlint_graph::{DType, Fact};

use super::facts::scalar;
use super::formula::{A, B, C, formula};
use super::steps::{converted, count_to, unsqueeze};
use crate::Cx;

/// How the products of queries and keys become weights.
pub(crate) struct Weighting<'f> {
    /// What the products are multiplied by, if it is known.
    pub scale: Option<f64>,
    /// Whether a query sees only the keys up to its own position.
    pub is_causal: bool,
    /// True where a key is seen, or numbers that are added.
    pub mask: Option<&'f Fact>,
}

/// The scale that is used unless another is given, for queries of this `width`.
pub(crate) fn usual_scale(width: Option<i64>) -> Option<f64> {
    Some((width? as f64).sqrt().recip())
}

/// The attention weights, if the elements of `products` are known.
pub(crate) fn attention_weights(cx: &mut Cx, products: &Fact, weighting: Weighting<'_>) -> Option<Fact> {
    let dtype = products.constant()?.dtype();
    let [.., rows, columns] = products.shape()? else { return None };
    if !dtype.is_float() {
        return None;
    }
    let mut scores = formula(cx, A * B, &[products, &scalar(dtype, weighting.scale?)])?;
    if weighting.is_causal {
        let (rows, columns) = (count_to(cx, rows.clone()), count_to(cx, columns.clone()));
        let rows = unsqueeze(cx, &rows, 1);
        scores = formula(cx, B.at_least(C).select(A, f64::NEG_INFINITY), &[&scores, &rows, &columns])?;
    }
    if let Some(mask) = weighting.mask {
        scores = if mask.dtype()? == DType::Bool {
            formula(cx, B.select(A, f64::NEG_INFINITY), &[&scores, mask])?
        } else {
            let mask = converted(cx, mask, Some(dtype));
            formula(cx, A + B, &[&scores, &mask])?
        };
    }
    Some(cx.apply("Softmax", &[&scores], &[]))
}
