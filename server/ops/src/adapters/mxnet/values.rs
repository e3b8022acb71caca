//! The results, for inference, of the ops whose rules give only types. See [`Cx::typed_then_computed`].

use tensorlint_graph::Fact;

use super::axis_setting;
use crate::Cx;
use crate::adapters::toolkit::formula::{A, B, C, constant, formula};
use crate::adapters::toolkit::rearranging::{clipped_indices, in_shape, sizes_of};
use crate::adapters::toolkit::recurrent::Layer;
use crate::adapters::toolkit::steps::{concat, converted, gather, part, pooled_adaptively, squeezed, stacked};

type Values = Option<Vec<Fact>>;

pub(super) fn elementwise(cx: &mut Cx) -> Values {
    let expression = match cx.op() {
        "square" => A * A,
        "rsqrt" => constant(1.0) / A.then("Sqrt"),
        "hard_sigmoid" => {
            let (alpha, beta) = (cx.setting_or("alpha", 0.2f32)?, cx.setting_or("beta", 0.5f32)?);
            (A * f64::from(alpha) + f64::from(beta)).max(0.0).min(1.0)
        }
        "_contrib_div_sqrt_dim" => A / (*sizes_of(cx.fact(0))?.last()? as f64).sqrt(),
        "Dropout" if cx.string("mode") != Some("always") => A,
        _ => return None,
    };
    Some(vec![formula(cx, expression, &[cx.fact(0)])?])
}

/// The operand, which has an element for each index of `axis`, shaped to broadcast with the data.
fn along(cx: &mut Cx, operand: usize, axis: usize) -> Option<Fact> {
    let sizes = [vec![cx.fact(operand).count()?], vec![1; cx.rank(0)?.checked_sub(axis + 1)?]].concat();
    let alike = converted(cx, cx.fact(operand), cx.dtype(0));
    Some(in_shape(cx, &alike, &sizes))
}

pub(super) fn leaky(cx: &mut Cx) -> Values {
    cx.string("act_type").filter(|&function| function == "prelu" && cx.rank(1) == Some(1))?;
    let slopes = along(cx, 1, usize::from(cx.rank(0)? > 1))?;
    Some(vec![formula(cx, A.less(0.0).select(A * B, A), &[cx.fact(0), &slopes])?])
}

/// Gamma is 1 unless `fix_gamma` is turned off.
pub(super) fn batch_normalized(cx: &mut Cx) -> Values {
    let (axis, epsilon) = (axis_setting(cx, "axis", Some(1))?, f64::from(cx.setting_or("eps", 1e-3f32)?));
    let [gamma, beta, mean, variance] = [1, 2, 3, 4].map(|operand| along(cx, operand, axis));
    let normal = formula(cx, (A - B) / (C + epsilon).then("Sqrt"), &[cx.fact(0), &mean?, &variance?])?;
    let mut expression = if cx.setting_or("fix_gamma", true)? { A + C } else { A * B + C };
    if cx.op().ends_with("ReLU") {
        expression = expression.then("Relu");
    }
    Some(vec![formula(cx, expression, &[&normal, &gamma?, &beta?])?])
}

pub(super) fn local_response(cx: &mut Cx) -> Values {
    let size = cx.setting::<i64>("nsize").filter(|size| size % 2 == 1)?;
    let mut attributes = vec![("size", size.into())];
    for (name, own, usual) in [("alpha", "alpha", 1e-4f32), ("beta", "beta", 0.75), ("bias", "knorm", 2.0)] {
        attributes.push((name, cx.setting_or(own, usual)?.into()));
    }
    Some(vec![cx.apply("LRN", &[cx.fact(0)], &attributes)])
}

pub(super) fn prediction(cx: &mut Cx) -> Values {
    let (x, sizes) = (cx.fact(0), sizes_of(cx.fact(0))?);
    let softmax = |cx: &mut Cx, x: &Fact, axis: i64| cx.apply("Softmax", &[x], &[("axis", axis.into())]);
    Some(vec![match cx.op() {
        "LogisticRegressionOutput" => cx.apply("Sigmoid", &[x], &[]),
        "LinearRegressionOutput" | "MAERegressionOutput" => x.clone(),
        _ if sizes.len() < 2 => return None,
        _ if cx.flag("multi_output") => softmax(cx, x, 1),
        _ if cx.flag("preserve_shape") => softmax(cx, x, -1),
        _ => {
            let rows = in_shape(cx, x, &[sizes[0], sizes[1..].iter().product()]);
            softmax(cx, &rows, 1)
        }
    }])
}

pub(super) fn looked_up(cx: &mut Cx) -> Values {
    let (table, indices) = if cx.op() == "Embedding" { (cx.fact(1), cx.fact(0)) } else { (cx.fact(0), cx.fact(1)) };
    let sizes = sizes_of(table).filter(|_| cx.string("mode").is_none_or(|mode| mode == "clip"))?;
    let axis = cx.setting_or("axis", 0i64)?.rem_euclid(sizes.len().max(1) as i64) as usize;
    let indices = cx.quietly(|cx| Some(clipped_indices(cx, indices, *sizes.get(axis).filter(|&&size| size > 0)?)))?;
    Some(vec![gather(cx, table, axis, &indices)])
}

pub(super) fn cropped(cx: &mut Cx) -> Values {
    let sizes = sizes_of(cx.output(0))?.into_iter().enumerate();
    Some(vec![sizes.fold(cx.whole(0), |x, (axis, size)| part(cx, &x, axis, 0, size as i64))])
}

pub(super) fn pooled(cx: &mut Cx) -> Values {
    let (x, shape) = (cx.constant(0)?.clone().into(), cx.output(0).shape()?.to_vec());
    Some(vec![pooled_adaptively(cx, "ReduceMean", &x, 2, &shape)?])
}

/// The one vector has the weights of each layer and direction, and after all those the biases.
pub(super) fn recurrent(cx: &mut Cx) -> Values {
    let (op, gates, activations): (_, &[i64], _) = match cx.string("mode")? {
        "lstm" => ("LSTM", &[0, 3, 1, 2], vec!["Sigmoid", "Tanh", "Tanh"]),
        "gru" => ("GRU", &[1, 0, 2], vec!["Sigmoid", "Tanh"]),
        "rnn_relu" => ("RNN", &[0], vec!["Relu"]),
        _ => ("RNN", &[0], vec!["Tanh"]),
    };
    let is_unusual = ["projection_size", "lstm_state_clip_max"].iter().any(|name| cx.attribute(name).is_some());
    let size =
        cx.count_setting("state_size", None).filter(|_| !is_unusual && !cx.flag("use_sequence_length"))? as usize;
    let (directions, rows) = (1 + usize::from(cx.flag("bidirectional")), gates.len() * size);
    let runs = *sizes_of(cx.fact(2))?.first()?;
    let (mut next_weight, mut next_bias) = (0, cx.fact(1).count()?.checked_sub(2 * rows * runs)?);
    let take = |cx: &mut Cx, next: &mut usize, sizes: &[usize]| {
        let start = std::mem::replace(next, *next + sizes.iter().product::<usize>());
        let flat = part(cx, cx.fact(1), 0, start as i64, *next as i64);
        in_shape(cx, &flat, sizes)
    };
    let (mut x, mut outputs, mut last) = (cx.whole(0), Vec::new(), vec![Vec::new(); cx.input_count() - 2]);
    for run in 0..runs {
        let weights = [*sizes_of(&x)?.get(2)?, size].map(|columns| take(cx, &mut next_weight, &[rows, columns]));
        let biases = [(); 2].map(|()| Some(take(cx, &mut next_bias, &[rows])));
        let mut states = Vec::new();
        for operand in 2..cx.input_count() {
            let own = part(cx, cx.fact(operand), 0, run as i64, run as i64 + 1);
            states.push(squeezed(cx, &own, &[0]));
        }
        let (activations, is_reversed) = (activations.clone(), run % directions == 1);
        let layer = Layer { op, gates, weights, biases, activations, is_reversed, resets_late: true };
        let mut results = layer.run(cx, &x, &states, None)?.into_iter();
        outputs.extend(results.next());
        last.iter_mut().zip(results).for_each(|(last, state)| last.push(state));
        if outputs.len() == directions {
            x = concat(cx, &std::mem::take(&mut outputs), 2);
        }
    }
    let last = last.iter().map(|states| stacked(cx, &states.iter().collect::<Vec<_>>(), 0));
    Some([x].into_iter().chain(last).collect())
}
