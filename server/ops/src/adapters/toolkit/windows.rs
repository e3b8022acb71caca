//! The last window of a pool that rounds up, on which OpenVINO and MXNet part from PyTorch.

use tensorlint_dims::Dim;

use crate::families::pool::{PoolParams, Pooling, Rounding, show_extent};
use crate::{Aspect, At, Cx, Fault, Inferred, Level, code};

/// Warns if a pool over the spatial axes `input`, the first of which is axis `first` of operand 0, keeps a window that
/// starts past the input. `attribute` is the one that asks for it.
pub(crate) fn warn_of_padded_window(cx: &mut Cx, params: &PoolParams, first: usize, attribute: &str) -> Inferred {
    // While executing, the sizes may be a probe's, which prove nothing about the model.
    let is_candidate = params.rounding == Rounding::Ceil && !cx.settings().executing && !cx.has_failed();
    let input = cx.shape(0).filter(|_| is_candidate)?.get(first..first + params.kernel.len())?;
    let [kept, dropped] = [Rounding::Ceil, Rounding::CeilInside].map(|rounding| params.lengths(input, rounding));
    let is_longer = |(kept, dropped): (&Dim, &Dim)| (kept - dropped).as_i64().is_some_and(|more| more > 0);
    let axis = kept.iter().zip(&dropped).position(is_longer)?;
    let framework = cx.node().dialect().title();
    let filler = match params.pooling {
        Pooling::Max => " with the lowest number there",
        _ => "",
    };
    let message = format!(
        "{} has a last window that holds only padding: {framework} keeps it and gives {}{filler}, while PyTorch drops \
         it and gives {}",
        cx.title(),
        show_extent(&kept),
        show_extent(&dropped)
    );
    let fault = Fault::new(Level::Warning, code::POOLING_WINDOW, message).at(At::attribute(attribute));
    cx.report(fault.blaming([Aspect::Dim(first + axis).of(0)]));
    Some(())
}
