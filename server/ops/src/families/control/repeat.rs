//! Loop.
//!
//! The body takes the iteration number, a condition and the carried values. It gives the next condition, the next
//! carried values, and results to stack. As in ONNX Runtime, its condition counts even if the node is given none.

use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::{DType, Fact, Tensor, Type};

use super::body::{self, Outside, Stacks, UNROLLED, clash, invalid, is_resolved, iterate, output_name, truth};
use super::counting::count_trips;
use super::invariant::{Carried, carried_like, variable};
use crate::families::stacking::stacked;
use crate::{At, Cx, Inferred, Reach, code};

/// Passes over the body after which shapes that still change are given up.
const MOST_PASSES: usize = 8;

/// How many trips inference follows where it is not sure that they are made.
const UNSURE_TRIPS: usize = 2;

/// More iterations than any run has the budget for.
const MOST_TRIPS: i64 = 1_000_000;

const LAYOUT: [&str; 2] =
    ["the iteration number, the condition, then each carried value", "the condition, then one for each result"];

pub(super) fn repeat(cx: &mut Cx) -> Inferred {
    let carried = cx.input_count().saturating_sub(2);
    body::require_single(cx, 0, "trip count");
    body::require_single(cx, 1, "condition");
    if cx.output_count() < carried {
        let what = format!("needs a result for each of its {carried} carried values, but has {}", cx.output_count());
        invalid(cx, code::OPERAND_COUNT, At::Op, what);
        return body::look_inside(cx, "body");
    }
    body::require_signature(cx, "body", carried + 2, cx.output_count() + 1, LAYOUT)?;
    for index in 0..carried {
        cx.set(index, cx.fact(index + 2).ty.without_shape());
    }
    let mut given = counters(cx, Dim::UNKNOWN);
    given.extend((2..cx.input_count()).map(|operand| cx.fact(operand).clone()));
    body::require_declared_inputs(cx, &given, false);
    let outside = Outside::of(cx);
    if cx.settings().executing && is_endless(cx) == Some(true) {
        cx.leave_uncomputed(&format!("nothing stops it within {MOST_TRIPS} iterations, the limit"));
    } else if cx.settings().executing
        && (unroll(cx, usize::MAX, &outside).is_some() || cx.has_failed() || cx.body_failed())
    {
        return Some(());
    }
    let any_trip = generalize(cx, &outside)?;
    if !cx.settings().executing && !cx.has_failed() && !cx.body_failed() && any_trip.reach != Reach::Never {
        look_at_single_trips(cx, &any_trip, &outside);
    }
    // What a loop would give after a trip that fails, such as a size below 0, is no further fault.
    if cx.body_failed() && any_trip.reach == Reach::Always {
        for result in 0..cx.output_count() {
            cx.set(result, cx.output(result).ty.map_dims(|_| Dim::UNKNOWN));
        }
    }
    Some(())
}

/// What is true of a loop on every trip.
struct AnyTrip {
    /// Stands for the trip's number.
    number: Dim,
    carried: Vec<Carried>,
    reach: Reach,
    count: Dim,
    /// Whether a carried or a stacked value has another shape on later trips.
    changes_shapes: bool,
}

/// The body's inputs on the trip that has `number`.
fn inputs_on(cx: &Cx, number: &Dim, carried: &[Carried]) -> Vec<Fact> {
    counters(cx, number.clone()).into_iter().chain(carried.iter().map(|value| value.input(number))).collect()
}

/// Looks for a trip that fails, and leaves the body on that trip. If there is none, hovers are about all trips.
fn look_at_single_trips(cx: &mut Cx, any_trip: &AnyTrip, outside: &Outside) {
    let count = any_trip.count.as_i64();
    let is_short = count.or(cx.size(0).as_i64()).is_some_and(|count| count <= UNROLLED as i64);
    let mut sizes = (0..cx.output_count()).flat_map(|result| cx.output(result).shape().unwrap_or_default());
    if is_short || sizes.any(|size| size.bounds().at_most(-1)) {
        unroll(cx, UNROLLED, outside);
    } else if any_trip.changes_shapes {
        unroll(cx, UNSURE_TRIPS, outside);
    } else if count.is_none() {
        return;
    }
    if let Some(count) = count.filter(|_| !is_short && !cx.body_failed() && any_trip.reach == Reach::Always) {
        find_failing_trip(cx, any_trip, count);
    }
    if !cx.body_failed() {
        cx.body("body", &inputs_on(cx, &any_trip.number, &any_trip.carried), any_trip.reach);
    }
}

/// A counter that outruns a table does so by the last trip. If that fails, the first trip to fail is found by halving.
fn find_failing_trip(cx: &mut Cx, any_trip: &AnyTrip, count: i64) {
    let mut fails = |number: i64| {
        iterate(cx, &inputs_on(cx, &number.into(), &any_trip.carried), Reach::Always).is_some() && cx.body_failed()
    };
    let (mut sound, mut failing) = (0, count - 1);
    if !fails(failing) {
        return;
    }
    while failing - sound > 1 {
        let middle = sound + (failing - sound) / 2;
        if fails(middle) {
            failing = middle;
        } else {
            sound = middle;
        }
    }
    fails(failing);
}

/// The body's first two inputs. Each is a scalar, unless the body declares a vector.
fn counters(cx: &Cx, iteration: Dim) -> Vec<Fact> {
    let shape = |index: usize| -> &[usize] {
        let declared = cx.graph("body").and_then(|graph| graph.inputs.get(index)?.ty.shape());
        if declared.is_some_and(|dims| dims.len() == 1) { &[1] } else { &[] }
    };
    let going = Tensor::from_i64(DType::Bool, shape(1), vec![1]);
    vec![Fact::of_sizes(DType::Int64, shape(0), vec![iteration]), going.into()]
}

fn starts(cx: &Cx) -> Option<bool> {
    if cx.has(1) { truth(cx.fact(1)) } else { Some(true) }
}

/// Whether the loop is sure to go past [`MOST_TRIPS`]: its condition stays true whatever it carries.
fn is_endless(cx: &mut Cx) -> Option<bool> {
    if !starts(cx)? || (cx.has(0) && cx.size(0).as_i64()? <= MOST_TRIPS) {
        return Some(false);
    }
    let mut inputs = counters(cx, Dim::UNKNOWN);
    inputs.extend((2..cx.input_count()).map(|operand| cx.fact(operand).ty.without_shape().into()));
    truth(iterate(cx, &inputs, Reach::Maybe)?.first()?).filter(|_| !cx.body_failed())
}

/// Follows the iterations one by one. `None` if their number is not known, is more than `most`, or is 0.
fn unroll(cx: &mut Cx, most: usize, outside: &Outside) -> Inferred {
    let limit = if cx.has(0) { cx.size(0) } else { i64::MAX.into() };
    let mut carried: Vec<Fact> = (2..cx.input_count()).map(|operand| cx.fact(operand).clone()).collect();
    let count = carried.len();
    let mut stacks = Stacks::new(cx.output_count() - count);
    let (mut going, mut done) = (starts(cx), 0);
    loop {
        match (Dim::from(done + 1).prove_le(&limit), going) {
            (Some(false), _) | (_, Some(false)) => break,
            (Some(true), Some(true)) if stacks.is_sure => {}
            _ if cx.settings().executing || done >= UNSURE_TRIPS => return None,
            _ => stacks.is_sure = false,
        }
        if done == most {
            return None;
        }
        let mut inputs = counters(cx, done.into());
        inputs.extend(carried.into_iter().enumerate().map(|(index, fact)| carried_like(cx.fact(index + 2), fact)));
        let reach = if stacks.is_sure { Reach::Always } else { Reach::Maybe };
        let outputs = iterate(cx, &inputs, reach).filter(|_| !cx.body_failed())?;
        check_types(cx, &outputs)?;
        let mut outputs = outputs.into_iter().map(|fact| outside.fact(fact));
        going = truth(&outputs.next()?);
        carried = outputs.by_ref().take(count).collect();
        stacks.push(cx, outputs.collect(), count + 1)?;
        done += 1;
    }
    if done == 0 || !stacks.is_sure {
        return None;
    }
    let stacked = stacks.into_parts().into_iter().map(|parts| stacked(&parts, 0));
    for (result, fact) in carried.into_iter().chain(stacked).enumerate() {
        if cx.settings().executing || is_resolved(&fact) || cx.output(result).ty.innermost().is_none() {
            cx.set(result, fact);
        }
    }
    Some(())
}

/// Sets the results from what is true in every iteration.
fn generalize(cx: &mut Cx, outside: &Outside) -> Option<AnyTrip> {
    let count = cx.input_count().saturating_sub(2);
    let limit = cx.size(0).max(&Dim::ZERO);
    let reach = match starts(cx) {
        _ if limit == Dim::ZERO => Reach::Never,
        Some(false) => Reach::Never,
        Some(true) if !cx.has(0) || limit.bounds().at_least(1) => Reach::Always,
        _ => Reach::Maybe,
    };
    let seed = cx.data_size(0, 0, Bounds::ANY);
    let mut carried: Vec<Carried> =
        (0..count).map(|index| Carried::new(cx.fact(index + 2).clone(), variable(&seed, index))).collect();
    let number = variable(&seed, count);

    // What is stacked keeps the shape that it has in the first iteration, where the most is known.
    let first = iterate(cx, &inputs_on(cx, &Dim::ZERO, &carried), reach)?;
    check_types(cx, &first);
    let mut outputs = first.clone();
    let fails_at_once = cx.body_failed();
    for pass in 0..=MOST_PASSES {
        let mut is_settled = pass > 0;
        for (value, output) in carried.iter_mut().zip(&outputs[1..]) {
            if pass == 0 && !fails_at_once {
                value.guess_counter(output, outside);
            } else if value.confirm_counter(output, &number) {
                is_settled = false;
            }
            if value.absorb(output, outside) {
                is_settled = false;
            }
        }
        if is_settled || fails_at_once {
            break;
        }
        if pass == MOST_PASSES {
            carried.iter_mut().for_each(Carried::forget);
        }
        outputs = iterate(cx, &inputs_on(cx, &number, &carried), reach)?;
    }

    let counted = if fails_at_once { None } else { count_trips(cx, &outputs[0], &number, outside) };
    let trips = if reach == Reach::Never {
        Dim::ZERO
    } else if let Some(trips) = counted.filter(|trips| !trips.is_unknown()) {
        trips
    } else if cx.output_count() > count {
        cx.data_size(count, 0, Bounds { lo: Some((reach == Reach::Always).into()), hi: limit.bounds().hi })
    } else {
        Dim::UNKNOWN
    };
    for (result, (value, output)) in carried.iter().zip(&outputs[1..]).enumerate() {
        let fact = match reach {
            Reach::Never => cx.whole(result + 2),
            _ => value.result(output, &trips, reach == Reach::Always, outside),
        };
        cx.set(result, fact);
    }
    for (result, part) in first.iter().skip(1).enumerate().skip(count) {
        let shape = part.shape().map(|dims| [std::slice::from_ref(&trips), dims].concat());
        cx.set(result, empty_or_unknown(Type::tensor(part.dtype(), shape), reach == Reach::Never));
    }
    let is_restacked = first.iter().zip(&outputs).skip(count + 1).any(|(first, any)| first.shape() != any.shape());
    let changes_shapes = is_restacked || carried.iter().any(Carried::changes_shape);
    Some(AnyTrip { number, carried, reach, count: trips, changes_shapes })
}

/// A stack of no iterations is known in full once its shape is.
fn empty_or_unknown(ty: Type, is_empty: bool) -> Fact {
    match ty.dtype().zip(ty.sizes()).filter(|_| is_empty) {
        Some((dtype, shape)) => Tensor::from_f64(dtype, &shape, Vec::new()).into(),
        None => ty.into(),
    }
}

fn check_types(cx: &mut Cx, outputs: &[Fact]) -> Inferred {
    let count = cx.input_count().saturating_sub(2);
    let misfit = |(index, output): (usize, &Fact)| {
        let wanted = match index {
            0 if clash(&output.ty, &Type::tensor(DType::Bool, None)) => "needs a bool condition".into(),
            1.. if index <= count && clash(&output.ty, &cx.fact(index + 1).ty) => {
                format!("carries a value of one type, and at the start {}", cx.show(index + 1))
            }
            _ if index > count && clash(&output.ty, &Type::tensor(None, None)) => "can stack only tensors".into(),
            _ => return None,
        };
        Some(format!("{wanted}, but {} of its body is {}", output_name(cx, "body", index), output.ty))
    };
    let Some(what) = outputs.iter().enumerate().find_map(misfit) else { return Some(()) };
    invalid(cx, code::DTYPE_MISMATCH, At::Op, what);
    None
}
