//! Running a node in another float dtype than its operands have.

use tensorlint_graph::{DType, Fact, Tensor};
use tensorlint_ops::{Host, Outcome, Site, evaluate};

/// Evaluates the node with the operands that share its first float dtype cast to `dtype`, and its results cast back.
pub(crate) fn evaluate_in(dtype: DType, site: &Site<'_>, host: &mut dyn Host) -> Outcome {
    let mut dtypes = site.inputs.iter().flatten().filter_map(|fact| fact.dtype());
    let Some(own) = dtypes.find(|dtype| dtype.is_float()) else { return evaluate(site, host) };
    let operands: Vec<Option<Fact>> = site.inputs.iter().map(|fact| fact.map(|fact| cast(fact, own, dtype))).collect();
    let inputs: Vec<Option<&Fact>> = operands.iter().map(Option::as_ref).collect();
    let mut outcome = evaluate(&Site { inputs: &inputs, ..*site }, host);
    // A cast says for itself what its result is.
    if !site.resolved.op.is_some_and(|op| op.has(tensorlint_ops::Trait::Converts)) {
        for result in &mut outcome.outputs {
            *result = cast(result, dtype, own);
        }
    }
    outcome
}

/// `fact` as `to` if it is a `from`, and else as it is.
fn cast(fact: &Fact, from: DType, to: DType) -> Fact {
    if fact.dtype() != Some(from) {
        return fact.clone();
    }
    match fact.load() {
        Some(tensor) => Tensor::from_f64(to, tensor.shape(), tensor.to_f64().into_owned()).into(),
        None => tensorlint_graph::Type::tensor(to, fact.shape().map(<[_]>::to_vec)).into(),
    }
}
