//! The results of the layers whose rules give only types. See [`Cx::typed_then_computed`].

use tensorlint_graph::{DType, Fact};

use super::axis_in;
use crate::Cx;
use crate::adapters::toolkit::facts::{ints, number};
use crate::adapters::toolkit::formula::{A, B, C, D, Formula, formula};
use crate::adapters::toolkit::rearranging::{
    self, gathered_by_batch, in_shape, rolled, shuffled, sizes_of, written_into,
};
use crate::adapters::toolkit::recurrent::{Layer, activation};
use crate::adapters::toolkit::steps::{
    concat, expand, flattened, gather, part, permute, pooled_adaptively, reversed, squeezed, stacked, unsqueeze,
};

type Values = Option<Vec<Fact>>;

pub(super) fn recurrent(cx: &mut Cx) -> Values {
    let is_cell = cx.op().ends_with("Cell");
    let op = cx.op().trim_end_matches("Cell").trim_end_matches("Sequence");
    let (gates, states, usual): (&[i64], usize, _) = match op {
        "LSTM" => (&[1, 3, 0, 2], 2, "sigmoid,tanh,tanh"),
        "GRU" => (&[0, 1, 2], 1, "sigmoid,tanh"),
        _ => (&[0], 1, "tanh"),
    };
    let weights = 1 + states + usize::from(!is_cell);
    if cx.setting_or("clip", 0.0f32)? != 0.0 || cx.has(weights + 3) {
        return None;
    }
    let activations: Vec<_> =
        cx.string("activations").unwrap_or(usual).split(',').map(activation).collect::<Option<_>>()?;
    let (size, resets_late) = (cx.count_setting("hidden_size", None)?, cx.flag("linear_before_reset"));
    let direction = cx.choice("direction", &["forward", "reverse", "bidirectional"])?;
    let x = if is_cell { unsqueeze(cx, cx.fact(0), 0) } else { permute(cx, cx.fact(0), &[1, 0, 2]) };
    let lengths = (!is_cell).then(|| cx.cast(cx.fact(weights - 1), DType::Int32).into_owned());
    let mut by_direction = Vec::new();
    for index in 0..1 + i64::from(direction == "bidirectional") {
        let own = |cx: &mut Cx, operand: usize, axis: usize| match is_cell {
            true => cx.whole(operand),
            false => {
                let one = part(cx, cx.fact(operand), axis, index, index + 1);
                squeezed(cx, &one, &[axis as i64])
            }
        };
        let bias = cx.has(weights + 2).then(|| own(cx, weights + 2, 0));
        // A GRU that resets late has a fourth bias, for the product with the state in its last gate.
        let late = bias.as_ref().filter(|_| resets_late).map(|bias| {
            let parts =
                [expand(cx, &number(bias, 0.0), vec![(2 * size).into()]), part(cx, bias, 0, 3 * size, 4 * size)];
            concat(cx, &parts, 0)
        });
        let layer = Layer {
            op,
            gates,
            weights: [own(cx, weights, 0), own(cx, weights + 1, 0)],
            biases: [bias, late],
            activations: activations.clone(),
            is_reversed: direction == "reverse" || index == 1,
            resets_late,
        };
        let states: Vec<Fact> = (1..=states).map(|operand| own(cx, operand, 1)).collect();
        by_direction.push(layer.run(cx, &x, &states, lengths.as_ref())?);
    }
    if is_cell {
        return Some(by_direction.pop()?.split_off(1));
    }
    let mut results: Vec<Fact> =
        (0..=states).map(|at| stacked(cx, &by_direction.iter().map(|it| &it[at]).collect::<Vec<_>>(), 1)).collect();
    results[0] = permute(cx, &results[0], &[2, 1, 0, 3]);
    Some(results)
}

pub(super) fn standardized(cx: &mut Cx) -> Values {
    let (axes, epsilon) = (ints(&cx.ints_of(1)?), f64::from(cx.setting::<f32>("eps")?));
    let mean = cx.apply("ReduceMean", &[cx.fact(0), &axes], &[]);
    let centered = formula(cx, A - B, &[cx.fact(0), &mean])?;
    if !cx.flag("normalize_variance") {
        return Some(vec![centered]);
    }
    let squares = formula(cx, A * A, &[&centered])?;
    let variance = cx.apply("ReduceMean", &[&squares, &axes], &[]);
    cx.string("eps_mode").filter(|mode| mode.eq_ignore_ascii_case("outside_sqrt"))?;
    Some(vec![formula(cx, A / (B.then("Sqrt") + epsilon), &[&centered, &variance])?])
}

pub(super) fn normalized(cx: &mut Cx) -> Values {
    let (axes, epsilon) = (cx.ints_of(1).filter(|axes| !axes.is_empty())?, f64::from(cx.setting::<f32>("eps")?));
    let sum = cx.apply("ReduceSumSquare", &[cx.fact(0), &ints(&axes)], &[]);
    let padded = if cx.choice("eps_mode", &["add", "max"])? == "add" { B + epsilon } else { B.max(epsilon) };
    Some(vec![formula(cx, A / padded.then("Sqrt"), &[cx.fact(0), &sum])?])
}

pub(super) fn local_response(cx: &mut Cx) -> Values {
    let size = cx.setting::<i64>("size").filter(|size| size % 2 == 1 && cx.ints_of(1) == Some(vec![1]))?;
    let mut attributes = vec![("size", size.into())];
    for name in ["alpha", "beta", "bias"] {
        attributes.push((name, cx.setting::<f32>(name)?.into()));
    }
    Some(vec![cx.apply("LRN", &[cx.fact(0)], &attributes)])
}

pub(super) fn fake_quantized(cx: &mut Cx) -> Values {
    let steps = (cx.count_setting("levels", None).filter(|&levels| levels > 1)? - 1) as f64;
    let [x, low, high, least, greatest] = [0, 1, 2, 3, 4].map(|operand| cx.fact(operand));
    let level = formula(cx, ((A - B) / (C - B) * steps).then("Round") / steps, &[x, low, high])?;
    let inside = formula(cx, A * (C - B) + B, &[&level, least, greatest])?;
    let choice = |outside: Formula, value: Formula| outside.select(value, Formula::Operand(4));
    let capped = formula(cx, choice(A.greater(B.max(C)), D), &[x, low, high, greatest, &inside])?;
    Some(vec![formula(cx, choice(A.at_most(B.min(C)), D), &[x, low, high, least, &capped])?])
}

pub(super) fn gathered(cx: &mut Cx) -> Values {
    let (axis, batch) = (axis_in(cx, 2)?, cx.setting_or("batch_dims", 0i64)?);
    let batch =
        usize::try_from(if batch < 0 { batch + cx.rank(1)? as i64 } else { batch }).ok().filter(|&it| it > 0)?;
    let size = *sizes_of(cx.fact(0))?.get(axis)? as i64;
    cx.known_ints(1).filter(|indices| indices.iter().all(|index| (-size..size).contains(index)))?;
    Some(vec![gathered_by_batch(cx, cx.fact(0), cx.fact(1), axis, batch)?])
}

pub(super) fn scattered(cx: &mut Cx) -> Values {
    let (axis, [x, indices, updates]) = (axis_in(cx, 3)?, [0, 1, 2].map(|operand| cx.fact(operand)));
    if cx.string("reduction").is_some_and(|reduction| reduction != "none") {
        return None;
    } else if cx.op() == "ScatterElementsUpdate" {
        return Some(vec![cx.apply("ScatterElements", &[x, indices, updates], &[("axis", (axis as i64).into())])]);
    }
    Some(vec![written_into(cx, x, updates, |cx, numbered| gather(cx, numbered, axis, indices))?])
}

pub(super) fn slice_scattered(cx: &mut Cx) -> Values {
    let leading = ints(&(0..cx.fact(2).count()? as i64).collect::<Vec<_>>());
    let [starts, ends, steps, axes] = [cx.fact(2), cx.fact(3), cx.fact(4), cx.optional(5).unwrap_or(&leading)];
    let take = |cx: &mut Cx, numbered: &Fact| cx.apply("Slice", &[numbered, starts, ends, axes, steps], &[]);
    Some(vec![written_into(cx, cx.fact(0), cx.fact(1), take)?])
}

/// Each axis is read at the positions that its mode gives, so what is copied from an edge comes before any cropping.
pub(super) fn padded(cx: &mut Cx) -> Values {
    let (mode, befores, afters) = (cx.string("pad_mode")?, cx.ints_of(1)?, cx.ints_of(2)?);
    let mut x = cx.whole(0);
    for (axis, size) in sizes_of(&x)?.into_iter().map(|size| size as i64).enumerate() {
        let source = |at: i64| match mode {
            _ if (0..size).contains(&at) => Some(at),
            "edge" => Some(at.clamp(0, (size - 1).max(0))),
            "reflect" => Some(if at < 0 { -at } else { 2 * size - 2 - at }),
            "symmetric" => Some(if at < 0 { -at - 1 } else { 2 * size - 1 - at }),
            _ => None,
        };
        let wanted = -befores.get(axis)?..size + afters.get(axis)?;
        let positions: Vec<i64> =
            wanted.map(|at| source(at).filter(|it| (0..size).contains(it))).collect::<Option<_>>()?;
        x = gather(cx, &x, axis, &ints(&positions));
    }
    Some(vec![x])
}

pub(super) fn reordered(cx: &mut Cx) -> Values {
    let x = cx.fact(0);
    Some(vec![match cx.op() {
        "Roll" => {
            let (shifts, axes) = (cx.ints_of(1)?, cx.ints_of(2)?);
            let shift_along = |(at, axis): (usize, i64)| Some((axis, *shifts.get(at).or(shifts.first())?));
            let moves: Vec<_> = axes.into_iter().enumerate().map(shift_along).collect::<Option<_>>()?;
            moves.into_iter().try_fold(x.clone(), |x, (axis, shift)| rolled(cx, &x, axis, shift))?
        }
        "Reverse" if cx.string("mode") == Some("index") => reversed(cx, x, &cx.ints_of(1)?),
        "ShuffleChannels" => {
            let axis = cx.setting_or("axis", 1i64)?.rem_euclid(cx.rank(0)?.max(1) as i64) as usize;
            let groups = cx.count_setting("group", Some(1))? as usize;
            shuffled(cx, x, axis, groups)?
        }
        _ => return None,
    }])
}

/// The channels are the blocks' axes and the depth, with either first.
pub(super) fn moved_blocks(cx: &mut Cx) -> Values {
    let (block, is_depth_first) =
        (cx.count_setting("block_size", Some(1))? as usize, cx.string("mode") == Some("depth_first"));
    let to_space = cx.op() == "DepthToSpace";
    let (own, result) = (sizes_of(cx.fact(0))?, sizes_of(cx.output(0))?);
    let (deep, wide) = if to_space { (own, result) } else { (result, own) };
    let axes = deep.len() - 2;
    let (depth_axis, first_block) = if is_depth_first { (1, 2) } else { (1 + axes, 1) };
    let mut deep_parts = [&deep[..1], &vec![block; axes + 1], &deep[2..]].concat();
    deep_parts[depth_axis] = wide[1];
    // For each axis of the wide form with its blocks apart, the axis of the deep form.
    let spatial = (0..axes).flat_map(|axis| [2 + axes + axis, first_block + axis]);
    let order: Vec<usize> = [0, depth_axis].into_iter().chain(spatial).collect();
    if to_space {
        let parts = in_shape(cx, cx.fact(0), &deep_parts);
        return Some(vec![permute(cx, &parts, &order)]);
    }
    let parts = in_shape(cx, cx.fact(0), &order.iter().map(|&axis| deep_parts[axis]).collect::<Vec<_>>());
    let back: Vec<usize> = (0..order.len()).filter_map(|axis| order.iter().position(|&it| it == axis)).collect();
    Some(vec![permute(cx, &parts, &back)])
}

pub(super) fn one_hot(cx: &mut Cx) -> Values {
    let axis = cx.setting("axis")?;
    Some(vec![rearranging::one_hot(cx, cx.fact(0), axis, [cx.fact(2), cx.fact(3)])?])
}

pub(super) fn pooled(cx: &mut Cx) -> Values {
    let (op, shape) =
        (if cx.op() == "AdaptiveMaxPool" { "ReduceMax" } else { "ReduceMean" }, cx.output(0).shape()?.to_vec());
    let x = cx.constant(0)?.clone().into();
    Some(vec![pooled_adaptively(cx, op, &x, 2, &shape)?])
}

pub(super) fn sampled(cx: &mut Cx) -> Values {
    let mode = match cx.choice("mode", &["bilinear", "bicubic", "nearest"])? {
        "bilinear" => "linear",
        "bicubic" => "cubic",
        other => other,
    };
    let padding = cx.choice("padding_mode", &["zeros", "border", "reflection"])?;
    let corners = i64::from(cx.flag("align_corners"));
    let attributes = [("mode", mode.into()), ("padding_mode", padding.into()), ("align_corners", corners.into())];
    Some(vec![cx.apply("GridSample", &[cx.fact(0), cx.fact(1)], &attributes)])
}

/// With `explicit`, the third operand says which axis of the result each of the data's is.
pub(super) fn broadcast(cx: &mut Cx) -> Values {
    let shape = cx.output(0).shape().filter(|_| cx.string("mode") == Some("explicit"))?.to_vec();
    let mut sizes = vec![1; shape.len()];
    for (axis, size) in cx.ints_of(2)?.into_iter().zip(sizes_of(cx.fact(0))?) {
        *sizes.get_mut(usize::try_from(axis).ok()?)? = size;
    }
    let flat = flattened(cx, cx.fact(0));
    let aligned = in_shape(cx, &flat, &sizes);
    Some(vec![expand(cx, &aligned, shape)])
}
