//! Scan.
//!
//! The body takes the states and one slice of each scanned input, and gives the next states and results to stack.
//! In opset 8 everything has a leading batch axis, the scanned axis is 1, and the first operand holds the lengths.

use tensorlint_dims::Dim;
use tensorlint_graph::{Data, Fact, Shape, Tensor, Type};

use super::body::{self, Stacks, clash, invalid, iterate, output_name};
use crate::families::stacking::{slice_at, stacked};
use crate::{At, Cx, Inferred, Reach, code};

const LAYOUT: [&str; 2] = ["each state, then a slice of each scanned input", "one for each result"];

/// How a Scan reads its operands and lays out its results.
struct Plan {
    batched: bool,
    states: usize,
    /// Each scanned input's operand, axis as written, and whether it is read backwards.
    scanned: Vec<(usize, i64, bool)>,
    /// Each stacked result's axis as written, and whether it is written backwards.
    stacks: Vec<(i64, bool)>,
}

impl Plan {
    fn read(cx: &mut Cx) -> Option<Plan> {
        let batched = cx.version() < 9;
        let given = cx.input_count().checked_sub(batched.into())?;
        let written = cx.int("num_scan_inputs")?;
        let Some(count) = usize::try_from(written).ok().filter(|count| (1..=given).contains(count)) else {
            return cx
                .bad_attribute("num_scan_inputs", format!("can scan from 1 to {given} inputs here, not {written}"));
        };
        let states = given - count;
        let Some(stacks) = cx.output_count().checked_sub(states) else {
            let what = format!("needs a result for each of its {states} states, but has {}", cx.output_count());
            return cx.fail(code::OPERAND_COUNT, At::Op, what);
        };
        let axes = if batched { vec![1; count] } else { list(cx, "scan_input_axes", count)? };
        let backwards = list(cx, if batched { "directions" } else { "scan_input_directions" }, count)?;
        let scanned = (0..count).map(|at| (cx.input_count() - count + at, axes[at], backwards[at] == 1)).collect();
        let (axes, backwards) = (list(cx, "scan_output_axes", stacks)?, list(cx, "scan_output_directions", stacks)?);
        let stacks = axes.into_iter().zip(backwards).map(|(axis, flag)| (axis, flag == 1)).collect();
        Some(Plan { batched, states, scanned, stacks })
    }

    fn state(&self, index: usize) -> usize {
        index + usize::from(self.batched)
    }
}

/// An attribute with one entry for each scanned input or stacked result; zeros if it is absent.
fn list(cx: &mut Cx, name: &str, count: usize) -> Option<Vec<i64>> {
    let Some(values) = cx.ints(name) else { return Some(vec![0; count]) };
    if values.len() != count {
        return cx.bad_attribute(name, format!("needs {count} entries in `{name}`, but it has {}", values.len()));
    }
    if let Some(flag) = values.iter().find(|flag| name.ends_with("directions") && !(0..=1).contains(*flag)) {
        return cx.bad_attribute(name, format!("takes 0 (forwards) or 1 (backwards) in `{name}`, not {flag}"));
    }
    Some(values.to_vec())
}

pub(super) fn scan(cx: &mut Cx) -> Inferred {
    let Some(plan) = Plan::read(cx) else { return body::look_inside(cx, "body") };
    body::require_signature(cx, "body", plan.states + plan.scanned.len(), cx.output_count(), LAYOUT)?;
    let Some((inputs, batch, length)) = slice_types(cx, &plan) else { return body::look_inside(cx, "body") };
    body::require_declared_inputs(cx, &inputs, true);
    if cx.settings().executing
        && !cx.has_failed()
        && (execute(cx, &plan).is_some() || cx.has_failed() || cx.body_failed())
    {
        return Some(());
    }
    let outputs = iterate(cx, &inputs, if length == Dim::ZERO { Reach::Never } else { Reach::Always })?;
    let batch = plan.batched.then_some(batch);
    for (result, output) in outputs.iter().enumerate() {
        let shape = if result < plan.states {
            check_state(cx, &plan, result, &inputs[result], output);
            inputs[result].shape().or(output.shape()).map(<[Dim]>::to_vec)
        } else {
            output.shape().and_then(|dims| {
                let axis = stack_axis(cx, plan.stacks[result - plan.states].0, dims.len())?;
                Some([&dims[..axis], std::slice::from_ref(&length), &dims[axis..]].concat())
            })
        };
        let shape: Option<Shape> = shape.map(|dims| batch.iter().cloned().chain(dims).collect());
        let initial = inputs.get(result).filter(|_| result < plan.states);
        cx.set(result, Type::tensor(initial.and_then(Fact::dtype).or(output.dtype()), shape));
    }
    Some(())
}

/// The types of the body's inputs, the batch size and the number of iterations.
fn slice_types(cx: &mut Cx, plan: &Plan) -> Option<(Vec<Fact>, Dim, Dim)> {
    let (mut batch, mut length) = (Dim::UNKNOWN, Dim::UNKNOWN);
    let states = (0..plan.states).map(|index| (plan.state(index), None));
    let mut inputs = Vec::new();
    for (operand, axis) in states.chain(plan.scanned.iter().map(|&(operand, axis, _)| (operand, Some(axis)))) {
        let mut shape = cx.shape(operand).map(<[Dim]>::to_vec);
        if let Some(dims) = &mut shape {
            cx.shape_of_rank_at_least(operand, usize::from(plan.batched) + usize::from(axis.is_some()))?;
            if let Some(axis) = axis {
                let rank = dims.len() as i64;
                if !(-rank..rank).contains(&axis) {
                    let what = format!("has no axis {axis} to scan: {}", cx.show(operand));
                    return cx.fail(code::INVALID_AXIS, At::attribute("scan_input_axes"), what);
                }
                let scanned = dims.remove(axis.rem_euclid(rank) as usize);
                length = cx.require_equal(&length, &scanned, "needs its scanned inputs to be equally long");
            }
            if plan.batched {
                batch = cx.require_equal(&batch, &dims.remove(0), "needs one batch size for all its inputs");
            }
        }
        inputs.push(Type::tensor(cx.dtype(operand), shape).into());
    }
    if plan.batched {
        cx.require_shape(0, std::slice::from_ref(&batch), "needs one length for each sample");
    }
    Some((inputs, batch, length))
}

fn stack_axis(cx: &mut Cx, axis: i64, part_rank: usize) -> Option<usize> {
    let rank = part_rank as i64 + 1;
    if (-rank..rank).contains(&axis) {
        return Some(axis.rem_euclid(rank) as usize);
    }
    let what = format!("cannot stack along axis {axis}, since the result has rank {rank}");
    cx.fail(code::INVALID_AXIS, At::attribute("scan_output_axes"), what)
}

/// A state keeps its type and its shape.
fn check_state(cx: &mut Cx, plan: &Plan, index: usize, before: &Fact, after: &Fact) {
    let reshaped = body::shapes_differ(&before.ty, &after.ty);
    let retyped = clash(&before.ty, &after.ty);
    if reshaped || retyped {
        let (state, output) = (cx.name(plan.state(index)), output_name(cx, "body", index));
        let what =
            format!("needs a state to keep its type, but {state} enters as {} and {output} is {}", before.ty, after.ty);
        invalid(
            cx,
            if retyped { code::DTYPE_MISMATCH } else { code::SHAPE_MISMATCH },
            At::Input(plan.state(index)),
            what,
        );
    }
}

/// Runs the iterations. `None` if an operand has no value or there is nothing to scan.
fn execute(cx: &mut Cx, plan: &Plan) -> Inferred {
    let first = plan.state(0);
    let operands: Vec<Tensor> = (first..cx.input_count()).map(|at| cx.constant(at).cloned()).collect::<Option<_>>()?;
    let results = if plan.batched {
        let &[batch @ (1..), longest, ..] = operands.get(plan.states)?.shape() else { return None };
        let lengths = if cx.has(0) { Some(cx.known_ints(0)?) } else { None };
        let mut samples = vec![Vec::new(); cx.output_count()];
        for sample in 0..batch {
            let written = lengths.as_ref().map_or(Some(longest as i64), |lengths| lengths.get(sample).copied())?;
            let Some(length) = usize::try_from(written).ok().filter(|length| (1..=longest).contains(length)) else {
                let what = format!("needs each length to be from 1 to {longest}, but {} holds {written}", cx.name(0));
                return cx.fail(code::INVALID_OPERAND, At::Input(0), what);
            };
            let slices: Vec<Tensor> = operands.iter().map(|operand| slice_at(operand, 0, sample)).collect();
            let results = run_sequence(cx, plan, &slices, Some(length))?;
            samples.iter_mut().zip(results).for_each(|(parts, result)| parts.push(result));
        }
        samples.iter().map(|parts| stacked(parts, 0)).collect()
    } else {
        run_sequence(cx, plan, &operands, None)?
    };
    results.into_iter().enumerate().try_for_each(|(result, fact)| cx.set(result, fact))
}

/// Scans one sequence, or its first `length` slices, in which case the stacks are filled up with zeros.
fn run_sequence(cx: &mut Cx, plan: &Plan, operands: &[Tensor], length: Option<usize>) -> Option<Vec<Fact>> {
    let (initial, scanned) = operands.split_at(plan.states);
    let axis = |tensor: &Tensor, written: i64| {
        if plan.batched { 0 } else { written.rem_euclid(tensor.rank() as i64) as usize }
    };
    let longest = scanned[0].shape()[axis(&scanned[0], plan.scanned[0].1)];
    let length = Some(length.unwrap_or(longest)).filter(|&length| length > 0)?;
    let mut states: Vec<Fact> = initial.iter().cloned().map(Fact::from).collect();
    let mut stacks = Stacks::new(plan.stacks.len());
    for step in 0..length {
        let slices = scanned.iter().zip(&plan.scanned).map(|(tensor, &(_, written, backwards))| {
            Fact::from(slice_at(tensor, axis(tensor, written), if backwards { length - 1 - step } else { step }))
        });
        let inputs: Vec<Fact> = states.into_iter().chain(slices).collect();
        states = iterate(cx, &inputs, Reach::Always).filter(|_| !cx.body_failed())?;
        let results = states.split_off(plan.states);
        states.iter().enumerate().for_each(|(index, state)| check_state(cx, plan, index, &inputs[index], state));
        if cx.has_failed() {
            return None;
        }
        stacks.push(cx, results, plan.states)?;
    }
    for (mut parts, &(written, backwards)) in stacks.into_parts().into_iter().zip(&plan.stacks) {
        let part = parts.first()?.load()?.clone();
        if backwards {
            parts.reverse();
        }
        if length < longest {
            if part.len().checked_mul(longest)? > cx.settings().most_elements || longest > 1 << 24 {
                return None;
            }
            parts
                .resize(longest, Tensor::new(part.dtype(), part.shape(), Data::zeros(part.dtype(), part.len())).into());
        }
        states.push(stacked(&parts, stack_axis(cx, written, part.rank())?));
    }
    Some(states)
}
