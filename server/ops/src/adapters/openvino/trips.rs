//! Running a TensorIterator or a Loop, trip by trip.

use tensorlint_graph::{DType, Fact, Tensor};

use super::control::{Slicing, Tie};
use crate::adapters::toolkit::steps::{concat, part};
use crate::families::control::body::truth;
use crate::{At, Cx, Inferred, Reach};

impl Slicing {
    fn runs_backwards(self) -> bool {
        (self.ends[0] < 0, self.ends[0]) > (self.ends[1] < 0, self.ends[1])
    }

    /// The part of `whole` for each trip.
    fn parts(self, cx: &mut Cx, whole: &Fact) -> Option<Vec<Fact>> {
        let sizes = whole.ty.sizes()?;
        let axis = cx.axis(self.axis, sizes.len(), At::Op)?;
        let size = sizes[axis] as i64;
        let [start, end] = self.ends.map(|index| if index < 0 { size.saturating_add(index) } else { index });
        let (first, last) = (start.min(end).max(0), start.max(end).min(size - 1));
        let count = (last + 1 - first).checked_div(self.part).filter(|_| self.part > 0)?;
        let mut parts: Vec<Fact> =
            (0..count).map(|at| part(cx, whole, axis, first + at * self.part, first + (at + 1) * self.part)).collect();
        if self.runs_backwards() {
            parts.reverse();
        }
        Some(parts)
    }
}

/// `entries` are the ties of the body's inputs, and `exits` those of the layer's results.
pub(super) fn run(cx: &mut Cx, entries: &[Tie], exits: &[Tie]) -> Inferred {
    let is_loop = cx.op() == "Loop";
    let mut most = if is_loop { usize::try_from(cx.int_of(0)?).unwrap_or(usize::MAX) } else { usize::MAX };
    let (mut inputs, mut sliced) = (Vec::new(), Vec::new());
    for (position, tie) in entries.iter().enumerate() {
        inputs.push(tie.source.map_or(Fact::UNKNOWN, |operand| cx.whole(operand)));
        if let Some(slicing) = tie.slicing {
            let parts = slicing.parts(cx, &inputs[position])?;
            most = most.min(parts.len());
            sliced.push((position, parts));
        }
    }
    if !is_loop && sliced.is_empty() {
        most = 1;
    }
    let (mut goes_on, mut trip) = (!is_loop || truth(cx.fact(1))?, 0);
    let (mut outputs, mut gathered) = (Vec::new(), vec![Vec::new(); exits.len()]);
    while goes_on && trip < most {
        for (position, parts) in &sliced {
            inputs[*position] = parts[trip].clone();
        }
        // The one input that nothing outside feeds is the number of the trip.
        for (position, _) in entries.iter().enumerate().filter(|(_, tie)| tie.source.is_none()) {
            let declared = &cx.graph("body")?.inputs.iter().nth(position)?.ty;
            let shape = declared.sizes().filter(|sizes| sizes.iter().all(|&size| size == 1)).unwrap_or_default();
            inputs[position] =
                Tensor::from_i64(declared.dtype().unwrap_or(DType::Int64), &shape, vec![trip as i64]).into();
        }
        outputs = cx.body("body", &inputs, Reach::Always)?;
        let mut work = 1;
        for (tie, parts) in exits.iter().zip(&mut gathered).filter(|(tie, _)| tie.slicing.is_some()) {
            parts.push(outputs.get(tie.source?)?.clone());
            work += parts.last()?.count()?.saturating_mul(parts.len());
        }
        if cx.body_failed() || work > cx.settings().most_elements || !cx.spend(1) {
            return None;
        }
        for (input, tie) in inputs.iter_mut().zip(entries) {
            if let Some(next) = tie.fed_back {
                *input = outputs.get(next)?.clone();
            }
        }
        if let Some(condition) = cx.int("condition").filter(|_| is_loop) {
            goes_on = truth(outputs.get(usize::try_from(condition).ok()?)?)?;
        }
        trip += 1;
    }
    for (result, (tie, mut parts)) in exits.iter().zip(gathered).enumerate() {
        let carried = entries.iter().position(|entry| entry.fed_back.is_some() && entry.fed_back == tie.source);
        let value = match tie.slicing {
            Some(slicing) if trip > 0 => {
                if slicing.runs_backwards() {
                    parts.reverse();
                }
                concat(cx, &parts, slicing.axis)
            }
            None if trip > 0 => outputs.get(tie.source?)?.clone(),
            // A Loop that never runs gives what it was given.
            None => inputs[carried?].clone(),
            Some(_) => return None,
        };
        cx.set(result, value);
    }
    Some(())
}
