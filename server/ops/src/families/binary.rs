//! Functions of two or more elements that broadcast: arithmetic, comparisons, logic and bits.

use std::cmp::Ordering;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Data, Tensor, parallel};

use super::integer;
use crate::Trait::*;
use crate::numeric::walk;
use crate::{At, Call, Computed, Cx, Inferred, Op, Refusal, Run, code, opsets, ranges, sizes};

const fn arithmetic(name: &'static str) -> Op {
    Op::new(name, binary).kernel(arithmetic_kernel).flow(sizes::flow).with(&[Elementwise, Broadcasts])
}

const fn comparison(name: &'static str) -> Op {
    Op::new(name, binary)
        .converts(opsets::elementwise::comparison)
        .kernel(comparison_kernel)
        .range(ranges::elementwise::comparison)
        .flow(sizes::flow)
        .with(&[Elementwise, Broadcasts, Compares, AbsorbsNan])
}

const fn many(name: &'static str) -> Op {
    Op::new(name, variadic).kernel(variadic_kernel).flow(sizes::flow).with(&[Elementwise, Broadcasts])
}

pub(super) const OPS: &[Op] = &[
    arithmetic("Add").converts(opsets::elementwise::binary).range(ranges::elementwise::arithmetic).with(&[
        Arithmetic,
        Shifts,
        KeepsFractions,
    ]),
    arithmetic("Sub").converts(opsets::elementwise::binary).range(ranges::elementwise::arithmetic).with(&[
        Arithmetic,
        Shifts,
        KeepsFractions,
    ]),
    arithmetic("Mul").converts(opsets::elementwise::binary).range(ranges::elementwise::arithmetic).with(&[
        Arithmetic,
        KeepsFractions,
        Regular,
    ]),
    arithmetic("Pow").converts(opsets::elementwise::pow).range(ranges::elementwise::power).with(&[
        Arithmetic,
        Regular,
        NeedsPositive,
    ]),
    arithmetic("And").converts(opsets::elementwise::binary).range(ranges::elementwise::logical),
    arithmetic("Or").converts(opsets::elementwise::binary).range(ranges::elementwise::logical),
    arithmetic("Xor").converts(opsets::elementwise::binary).range(ranges::elementwise::logical),
    arithmetic("BitwiseAnd").with(&[Bitwise]),
    arithmetic("BitwiseOr").with(&[Bitwise]),
    arithmetic("BitwiseXor").with(&[Bitwise]),
    arithmetic("BitShift").converts(opsets::elementwise::bit_shift).with(&[Bitwise]),
    Op::new("Div", division)
        .converts(opsets::elementwise::binary)
        .range(ranges::elementwise::quotient)
        .with(&[Elementwise, Broadcasts, Arithmetic, Divides, Regular])
        .kernel(arithmetic_kernel)
        .flow(sizes::flow),
    Op::new("Mod", division)
        .range(ranges::elementwise::remainder)
        .with(&[Elementwise, Broadcasts])
        .kernel(arithmetic_kernel)
        .flow(sizes::flow),
    Op::new("PRelu", prelu)
        .range(ranges::elementwise::arithmetic)
        .with(&[Elementwise, Broadcasts, CheckedOnlyWhenRun, HasLearnedWeights])
        .kernel(arithmetic_kernel),
    comparison("Equal"),
    comparison("Less"),
    comparison("LessOrEqual"),
    comparison("Greater"),
    comparison("GreaterOrEqual"),
    many("Min").range(ranges::elementwise::extreme).with(&[Selects, Regular, AbsorbsInfinity]),
    many("Max").range(ranges::elementwise::extreme).with(&[IgnoresMasked, Selects, Regular, AbsorbsInfinity]),
    many("Sum").range(ranges::elementwise::total),
    many("Mean").range(ranges::elementwise::total),
];

/// The shape that all operands broadcast to.
pub(crate) fn broadcast_all(cx: &mut Cx) -> Inferred {
    let mut shape = cx.shape(0)?.to_vec();
    for operand in 1..cx.input_count() {
        shape = cx.broadcast(&shape, cx.shape(operand)?);
    }
    cx.set_shape(0, shape)
}

/// The shape that all operands must have.
pub(super) fn equal_shapes(cx: &mut Cx, why: &str) -> Inferred {
    let shape = (0..cx.input_count()).find_map(|operand| cx.shape(operand))?;
    (0..cx.input_count()).for_each(|operand| cx.require_shape(operand, shape, why));
    cx.set_shape(0, shape.to_vec())
}

fn variadic(cx: &mut Cx) -> Inferred {
    if cx.version() < 8 { equal_shapes(cx, "needs equal shapes before opset 8") } else { broadcast_all(cx) }
}

/// Before opset 7, how many axes of the first operand follow those that the second lines up with.
fn trailing_axes(call: &Call, first_rank: usize, second_rank: usize) -> Option<usize> {
    let axis = match call.op() {
        _ if call.version() >= 7 => return Some(0),
        "PRelu" if second_rank == 1 && first_rank > 1 => 1,
        _ => match call.int("axis").filter(|_| call.flag("broadcast") && second_rank > 0) {
            Some(axis) => usize::try_from(if axis < 0 { axis + first_rank as i64 } else { axis }).ok()?,
            None => return Some(0),
        },
    };
    first_rank.checked_sub(axis)?.checked_sub(second_rank)
}

fn binary(cx: &mut Cx) -> Inferred {
    if cx.version() >= 7 {
        broadcast_all(cx)
    } else if cx.flag("broadcast") {
        onto_first(cx)
    } else {
        equal_shapes(cx, "needs equal shapes before opset 7 unless it has `broadcast = 1`")
    }
}

/// The second operand broadcasts to the first.
fn onto_first(cx: &mut Cx) -> Inferred {
    let shape = cx.shape(0)?;
    cx.set_shape(0, shape.to_vec());
    let Some(trailing) = trailing_axes(cx, shape.len(), cx.rank(1)?) else {
        return cx
            .bad_attribute("axis", format!("cannot line up its operands there: {} and {}", cx.show(0), cx.show(1)));
    };
    cx.require_broadcasts_to(1, &shape[..shape.len() - trailing]);
    Some(())
}

fn prelu(cx: &mut Cx) -> Inferred {
    // ONNX Runtime broadcasts both ways, so a slope with more axes runs there, with a result that onnx does not expect.
    if cx.rank(1) > cx.rank(0) && cx.version() >= 7 {
        return broadcast_all(cx);
    }
    let mut sizes = cx.shape(0).unwrap_or_default().iter().rev().zip(cx.shape(1).unwrap_or_default().iter().rev());
    if cx.version() >= 7 && sizes.any(|(size, slopes)| size.as_i64() == Some(1) && slopes.bounds().at_least(2)) {
        let what = format!("may not stretch its input to fit the slope, but {} and {}", cx.show(0), cx.show(1));
        cx.disapprove(code::SHAPE_MISMATCH, At::Input(1), what)?;
        return broadcast_all(cx);
    }
    onto_first(cx)
}

fn division(cx: &mut Cx) -> Inferred {
    binary(cx);
    match cx.int("fmod") {
        Some(0) if cx.version() < 28 && cx.dtype(0).is_some_and(DType::is_float) => {
            return cx
                .bad_attribute("fmod", format!("needs `fmod = 1` for floats before opset 28, and {}", cx.show(0)));
        }
        Some(fmod) if fmod != 0 && fmod != 1 => {
            return cx.bad_attribute("fmod", format!("needs an `fmod` of 0 or 1, not {fmod}"));
        }
        _ => {}
    }
    // A divisor that is known to hold a zero fails whatever it divides. With both known, the kernel gives a witness.
    let is_empty = cx.output(0).shape().is_some_and(|shape| shape.contains(&Dim::ZERO));
    if !is_empty && cx.constant(0).is_none() && cx.known_ints(1)?.contains(&0) {
        let holds = if cx.fact(1).count() == Some(1) { "is" } else { "holds" };
        let what = format!("divides integers by zero: {} {holds} 0", cx.name(1));
        return cx.fail(code::DIVISION_BY_ZERO, At::Input(1), what);
    }
    Some(())
}

/// The two operands, the second in a shape that broadcasts as in NumPy.
fn operands<'a>(run: &Run<'a>) -> Result<(&'a Tensor, Tensor), Refusal> {
    let (a, b) = (run.input(0)?, run.input(1)?);
    let mut shape = b.shape().to_vec();
    shape.resize(b.rank() + trailing_axes(run, a.rank(), b.rank()).unwrap_or(0), 1);
    Ok((a, b.reshaped(&shape)))
}

fn arithmetic_kernel(run: &mut Run) -> Computed {
    let (a, b) = operands(run)?;
    Ok(vec![combine(run, run.op(), a, &b)?])
}

fn variadic_kernel(run: &mut Run) -> Computed {
    let op = if matches!(run.op(), "Sum" | "Mean") { "Add" } else { run.op() };
    let mut result = run.input(0)?.clone();
    for next in run.inputs().skip(1) {
        result = combine(run, op, &result, next)?;
    }
    if run.op() == "Mean" {
        result = combine(run, "Div", &result, &Tensor::scalar(result.dtype(), run.input_count() as f64))?;
    }
    Ok(vec![result])
}

/// The arithmetic op `op` of two tensors that broadcast, in the dtype of the first.
pub(crate) fn combine(run: &mut Run, op: &str, a: &Tensor, b: &Tensor) -> Result<Tensor, Refusal> {
    let (dtype, shape) = (a.dtype(), walk::broadcast_shape(a.shape(), b.shape()));
    run.allow(&shape)?;
    if a.dtype().integer_range().is_some() && b.dtype().integer_range().is_some() {
        return integer::combine(run, op, a, b, &shape);
    }
    if let Data::F32(items) = a.data() {
        let (left, right) = ((&items[..], a.shape()), (&*b.to_f32(), b.shape()));
        let fast = match op {
            "Add" => Some(walk::zip(&shape, left, right, |x, y| x + y)),
            "Sub" => Some(walk::zip(&shape, left, right, |x, y| x - y)),
            "Mul" => Some(walk::zip(&shape, left, right, |x, y| x * y)),
            "Div" => Some(walk::zip(&shape, left, right, |x, y| x / y)),
            "PRelu" => Some(walk::zip(&shape, left, right, |x, slope| if x < 0.0 { x * slope } else { x })),
            "Pow" if right.0 == [2.0] => Some(parallel::map(items, |x| x * x)),
            "Pow" if right.0 == [3.0] => {
                Some(parallel::map(items, |x| (f64::from(x) * f64::from(x) * f64::from(x)) as f32))
            }
            _ => None,
        };
        if let Some(results) = fast {
            return Ok(Tensor::from_f32(dtype, &shape, results));
        }
    }
    let function = real_function(run, op).filter(|_| dtype != DType::String && !dtype.is_complex());
    let function =
        function.ok_or_else(|| Refusal::unsupported(format!("it is not defined on {}", run.dtype_name(dtype))))?;
    let results = walk::zip(&shape, (&a.to_f64(), a.shape()), (&b.to_f64(), b.shape()), function);
    Ok(Tensor::from_f64(dtype, &shape, results))
}

fn real_function(call: &Call, op: &str) -> Option<fn(f64, f64) -> f64> {
    let first_nan_wins = call.semantics().pair_keeps_first_nan;
    Some(match op {
        "Add" => |x, y| x + y,
        "Sub" => |x, y| x - y,
        "Mul" => |x, y| x * y,
        "Div" => |x, y| x / y,
        "Pow" => f64::powf,
        "Mod" if call.flag("fmod") => |x, y| x % y,
        "Mod" => |x, y| match x % y {
            0.0 => 0f64.copysign(y),
            rest if (rest < 0.0) != (y < 0.0) => rest + y,
            rest => rest,
        },
        "Max" if first_nan_wins => |x, y| if x > y || x.is_nan() { x } else { y },
        "Min" if first_nan_wins => |x, y| if x < y || x.is_nan() { x } else { y },
        "Max" => |x, y| if x > y { x } else { y },
        "Min" => |x, y| if x < y { x } else { y },
        "PRelu" => |x, slope| if x < 0.0 { x * slope } else { x },
        _ => return None,
    })
}

fn comparison_kernel(run: &mut Run) -> Computed {
    let ((a, b), shape) = (operands(run)?, run.shape(0)?);
    let op = run.op();
    let (less, equal, greater) = (op.starts_with("Less"), op.ends_with("Equal"), op.starts_with("Greater"));
    let holds = |order: Option<Ordering>| {
        i64::from(order.is_some_and(|order| [less, equal, greater][(order as i8 + 1) as usize]))
    };
    let results = if let (Some(x), Some(y)) = (a.ints(), b.ints()) {
        let dtype = a.dtype();
        walk::zip(&shape, (&x, a.shape()), (&y, b.shape()), |x, y| holds(Some(dtype.widen(x).cmp(&dtype.widen(y)))))
    } else if let (Some(x), Some(y)) = (a.strings(), b.strings()) {
        let (x, y) = (walk::expand(x, a.shape(), &shape), walk::expand(y, b.shape(), &shape));
        x.iter().zip(y.iter()).map(|(x, y)| holds(x.partial_cmp(y))).collect()
    } else {
        walk::zip(&shape, (&a.to_f64(), a.shape()), (&b.to_f64(), b.shape()), |x, y| holds(x.partial_cmp(&y)))
    };
    Ok(vec![Tensor::new(DType::Bool, &shape, Data::I64(results))])
}
