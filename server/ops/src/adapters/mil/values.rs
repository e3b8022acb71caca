//! The results of the ops whose rules give only types. See [`Cx::typed_then_computed`].

use tensorlint_graph::{DType, Fact, Tensor};

use super::data;
use crate::Cx;
use crate::adapters::toolkit::facts::{ints, number};
use crate::adapters::toolkit::formula::{A, B, C, constant, formula};
use crate::adapters::toolkit::rearranging::{self, gathered_by_batch, in_shape, shuffled, sizes_of, written_into};
use crate::adapters::toolkit::recurrent::{Layer, activation};
use crate::adapters::toolkit::steps::{concat, converted, gather, part, results};

type Values = Option<Vec<Fact>>;

/// The operand under `keyword` in the dtype of the result, if it is given.
fn operand(cx: &mut Cx, keyword: &str) -> Option<Fact> {
    Some(converted(cx, cx.fact(cx.keyword(keyword)?), cx.output(0).dtype()).into_owned())
}

fn float(cx: &Cx, keyword: &str, default: f64) -> Option<f64> {
    cx.float_or(cx.parameter(usize::MAX, keyword), default)
}

fn int(cx: &Cx, keyword: &str, default: i64) -> Option<i64> {
    cx.int_or(cx.parameter(usize::MAX, keyword), default)
}

fn word<'a>(cx: &Cx<'a>, keyword: &str, default: &'a str) -> Option<&'a str> {
    cx.text_or(cx.parameter(usize::MAX, keyword), default)
}

fn axis(cx: &Cx, default: i64, rank: usize) -> Option<usize> {
    Some(int(cx, "axis", default)?.rem_euclid(rank.max(1) as i64) as usize)
}

pub(super) fn elementwise(cx: &mut Cx) -> Values {
    let x = data(cx, cx.parameter(0, "x"));
    let (alpha, beta) =
        (float(cx, "alpha", 1.0)?, float(cx, "beta", if cx.op() == "scaled_tanh" { 1.0 } else { 0.0 })?);
    let expression = match cx.op() {
        "exp2" => constant(2.0).pow(A),
        "clamped_relu" => A.less(0.0).select(A * alpha, A).min(beta),
        "linear_activation" => A * alpha + beta,
        "scaled_tanh" => (A * beta).then("Tanh") * alpha,
        "gelu" => A * (A * 1.702).then("Sigmoid"),
        _ => return None,
    };
    Some(vec![formula(cx, expression, &[&x])?])
}

/// Over the last three axes.
pub(super) fn normalized(cx: &mut Cx) -> Values {
    let (x, epsilon) =
        (operand(cx, "x").filter(|x| x.shape().is_some_and(|dims| dims.len() >= 3))?, float(cx, "epsilon", 1e-6)?);
    let sum = cx.apply("ReduceSumSquare", &[&x, &ints(&[-3, -2, -1])], &[]);
    Some(vec![formula(cx, A / (B + epsilon).then("Sqrt"), &[&x, &sum])?])
}

/// A negative bound keeps that whole triangle.
pub(super) fn band(cx: &mut Cx) -> Values {
    let mut x = operand(cx, "x")?;
    for (keyword, is_upper, sign) in [("lower", 1, -1), ("upper", 0, 1)] {
        let bound = int(cx, keyword, -1)?;
        if bound >= 0 {
            let diagonal = Tensor::from_i64(DType::Int64, &[], vec![sign * bound]).into();
            x = cx.apply("Trilu", &[&x, &diagonal], &[("upper", is_upper.into())]);
        }
    }
    Some(vec![x])
}

pub(super) fn interleaved(cx: &mut Cx) -> Values {
    let members: Vec<Fact> = cx.operands_under("values").into_iter().map(|at| data(cx, at).into_owned()).collect();
    let axis = axis(cx, 0, members.first()?.shape()?.len()).filter(|_| int(cx, "interleave", 0) == Some(1))?;
    let joined = concat(cx, &members, axis as i64);
    Some(vec![shuffled(cx, &joined, axis, members.len())?])
}

pub(super) fn gathered(cx: &mut Cx) -> Values {
    let (x, indices) = (operand(cx, "x")?, cx.fact(cx.keyword("indices")?));
    let (axis, batch) = (axis(cx, 0, x.shape()?.len())?, usize::try_from(int(cx, "batch_dims", 0)?).ok()?);
    Some(vec![gathered_by_batch(cx, &x, indices, axis, batch)?])
}

pub(super) fn scattered(cx: &mut Cx) -> Values {
    let (x, updates) = (operand(cx, "data")?, operand(cx, "updates")?);
    let indices = cx.cast(cx.fact(cx.keyword("indices")?), DType::Int64).into_owned();
    let axis = axis(cx, 0, x.shape()?.len())?;
    let reduction = match word(cx, "mode", "add")? {
        "update" => "none",
        mode @ ("add" | "mul" | "max" | "min") => mode,
        _ => return None,
    };
    let reduction = ("reduction", reduction.into());
    Some(vec![match cx.op() {
        "scatter_nd" => cx.apply("ScatterND", &[&x, &indices, &updates], &[reduction]),
        "scatter_along_axis" => {
            cx.apply("ScatterElements", &[&x, &indices, &updates], &[reduction, ("axis", (axis as i64).into())])
        }
        _ if word(cx, "mode", "add") == Some("update") => {
            written_into(cx, &x, &updates, |cx, numbered| gather(cx, numbered, axis, &indices))?
        }
        _ => return None,
    }])
}

pub(super) fn one_hot(cx: &mut Cx) -> Values {
    let like = cx.output(0).clone();
    let [on, off] = [("on_value", 1.0), ("off_value", 0.0)]
        .map(|(keyword, usual)| operand(cx, keyword).unwrap_or(number(&like, usual)));
    Some(vec![rearranging::one_hot(cx, cx.fact(cx.keyword("indices")?), int(cx, "axis", -1)?, [&on, &off])?])
}

/// `quantize`, `dequantize` and the ops that unpack weights by a scale and a zero point.
pub(super) fn requantized(cx: &mut Cx) -> Values {
    if cx.output(0).dtype().is_none() {
        cx.set_dtype(0, cx.printed()?.dtype());
    }
    let x = cx.fact(["input", "quantized_data", "source_val"].iter().find_map(|keyword| cx.keyword(keyword))?);
    let x = cx.cast(x, DType::Float).into_owned();
    let rank = x.shape()?.len();
    let axis = axis(cx, 0, rank)?;
    let [scale, zero] = [("scale", 1.0), ("zero_point", 0.0)].map(|(keyword, usual)| {
        let Some(given) = cx.keyword(keyword) else { return Some(number(&x, usual)) };
        let given = cx.cast(cx.fact(given), DType::Float).into_owned();
        let sizes = [vec![given.count()?], vec![1; rank.saturating_sub(axis + 1)]].concat();
        Some(if given.count()? == 1 { in_shape(cx, &given, &[]) } else { in_shape(cx, &given, &sizes) })
    });
    let expression = match cx.output(0).dtype()?.integer_range() {
        Some(range) => ((A / B).then("Round") + C).max(*range.start() as f64).min(*range.end() as f64),
        None => (A - C) * B,
    };
    Some(vec![formula(cx, expression, &[&x, &scale?, &zero?])?])
}

pub(super) fn resized(cx: &mut Cx) -> Values {
    let (x, wanted) = (operand(cx, "x")?, sizes_of(cx.output(0))?);
    let own = sizes_of(&x)?;
    let (mode, coordinates) = match cx.op() {
        "upsample_bilinear" if int(cx, "align_corners", 1)? == 1 => ("linear", "align_corners"),
        "upsample_bilinear" if int(cx, "half_pixel_centers", 1)? == 1 => ("linear", "half_pixel"),
        "upsample_bilinear" => ("linear", "asymmetric"),
        "resize_bilinear" => match word(cx, "sampling_mode", "DEFAULT")? {
            "ALIGN_CORNERS" if wanted.iter().rev().take(2).any(|&size| size == 1) => return None,
            "STRICT_ALIGN_CORNERS" | "ALIGN_CORNERS" => ("linear", "align_corners"),
            "UNALIGN_CORNERS" => ("linear", "half_pixel"),
            "DEFAULT" => ("linear", "asymmetric"),
            _ => return None,
        },
        // Which neighbour is taken is documented nowhere, but for a whole multiple there is only one choice.
        _ if own.iter().zip(&wanted).all(|(&own, wanted)| own > 0 && wanted % own == 0) => ("nearest", "asymmetric"),
        _ => return None,
    };
    let sizes = ints(&wanted.iter().map(|&size| size as i64).collect::<Vec<_>>());
    let attributes = [
        ("mode", mode.into()),
        ("coordinate_transformation_mode", coordinates.into()),
        ("nearest_mode", "floor".into()),
    ];
    Some(results::<1>(cx, "Resize", &[Some(&x), None, None, Some(&sizes)], &attributes).into())
}

/// A GRU is left out: its documentation and its runtime are not known to agree on where its bias goes.
pub(super) fn recurrent(cx: &mut Cx) -> Values {
    let (op, gates, functions, states): (_, &[i64], &[_], &[_]) = match cx.op() {
        "lstm" => {
            let functions = &[("recurrent_activation", "sigmoid"), ("cell_activation", "tanh"), ("activation", "tanh")];
            ("LSTM", &[0, 2, 1, 3], functions, &["initial_h", "initial_c"])
        }
        _ => ("RNN", &[0], &[("activation", "tanh")], &["initial_h"]),
    };
    if ["peephole", "clip"].iter().any(|keyword| cx.keyword(keyword).is_some()) {
        return None;
    }
    let activations: Vec<_> =
        functions.iter().map(|(keyword, usual)| activation(word(cx, keyword, usual)?)).collect::<Option<_>>()?;
    let (x, direction) = (operand(cx, "x")?, word(cx, "direction", "forward")?);
    let mut by_direction = Vec::new();
    for (index, ending) in (0..).zip(["", "_back"]).take(1 + usize::from(direction == "bidirectional")) {
        let [input, own, bias] = ["weight_ih", "weight_hh", "bias"].map(|stem| operand(cx, &format!("{stem}{ending}")));
        let (weights, is_reversed) = ([input?, own?], direction == "reverse" || index == 1);
        let size = *sizes_of(&weights[1])?.get(1)? as i64;
        let mut own_states = Vec::new();
        for keyword in states {
            let both = operand(cx, keyword)?;
            own_states.push(part(cx, &both, 1, index * size, (index + 1) * size));
        }
        let activations = activations.clone();
        let layer = Layer { op, gates, weights, biases: [bias, None], activations, is_reversed, resets_late: false };
        by_direction.push(layer.run(cx, &x, &own_states, None)?);
    }
    let side_by_side = |at: usize| by_direction.iter().map(|results| results[at].clone()).collect::<Vec<_>>();
    let mut results: Vec<Fact> = (0..=states.len()).map(|at| concat(cx, &side_by_side(at), -1)).collect();
    if int(cx, "output_sequence", 0)? == 0 {
        results[0] = results[1].clone();
    }
    Some(results)
}
