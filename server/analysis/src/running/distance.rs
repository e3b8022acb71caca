//! How far one result is from another.

use tensorlint_graph::{Fact, Tensor};

pub(crate) fn is_all_nan(fact: &Fact) -> bool {
    fact.constant().and(fact.range()).is_some_and(|range| range.must_be_nan())
}

/// The relative L2 distance for floats, and the share of elements that differ for anything else. It is infinite where
/// `found` is missing, has another shape, or is not finite where `exact` is.
pub(crate) fn distance(found: &Fact, exact: &Fact) -> f64 {
    match (found.load().zip(exact.load()), found.items().zip(exact.items())) {
        (Some((found, exact)), _) if found.shape() == exact.shape() => between_tensors(found, exact),
        (_, Some((found, exact))) if found.len() == exact.len() => {
            found.iter().zip(exact).map(|(found, exact)| distance(found, exact)).fold(0.0, f64::max)
        }
        _ => f64::INFINITY,
    }
}

pub(crate) fn between_tensors(found: &Tensor, exact: &Tensor) -> f64 {
    if !exact.dtype().is_float() {
        let differing = (0..exact.len()).filter(|&at| found.get(at) != exact.get(at)).count();
        return differing as f64 / exact.len().max(1) as f64;
    }
    let (mut off, mut whole) = (0.0, 0.0);
    for (&found, &exact) in found.to_f32().iter().zip(exact.to_f32().iter()).filter(|(_, exact)| exact.is_finite()) {
        if !found.is_finite() {
            return f64::INFINITY;
        }
        off += (f64::from(found) - f64::from(exact)).powi(2);
        whole += f64::from(exact).powi(2);
    }
    if off == 0.0 { 0.0 } else { (off / whole).sqrt() }
}
