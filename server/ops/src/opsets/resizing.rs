//! The opset hook of Resize and Upsample.

use tensorlint_graph::{DType, Tensor};

use super::Conversion;
use crate::rewriting::{Rewritten, Val};

const COORDINATES: &str = "coordinate_transformation_mode";
const ROI: usize = 1;
const SCALES: usize = 2;
const SIZES: usize = 3;

pub(crate) fn resize(node: &mut Conversion<'_>) -> Rewritten {
    if node.from < 11 {
        return from_first_form(node);
    }
    for index in [ROI, SCALES, SIZES] {
        if node.optional(index).is_some_and(|operand| operand.fact().count() == Some(0)) && node.rises_to(13) {
            node.leave_out(index);
        }
    }
    for (mode, is_lost) in [("tf_half_pixel_for_nn", node.rises_to(13)), ("half_pixel_symmetric", node.falls_below(19))]
    {
        if is_lost && node.says(COORDINATES, mode) {
            return Err(format!("maps its coordinates by `{mode}`, which opset {} lacks", node.to).into());
        }
    }
    if node.falls_below(18) {
        keep_aspect_ratio(node)?;
        name_every_axis(node)?;
    }
    if node.falls_below(11) {
        return to_first_form(node);
    }
    if node.falls_below(13) {
        require_roi_and_scales(node);
    }
    Ok(())
}

/// Opsets 11 and 12 take an empty tensor where later ones take nothing.
fn require_roi_and_scales(node: &mut Conversion<'_>) {
    for index in [ROI, SCALES] {
        if node.optional(index).is_none() {
            let empty = node.builder.constant(Tensor::from_f32(DType::Float, &[0], Vec::new()));
            node.set_input(index, empty);
        }
    }
}

/// How `nearest` rounded before opset 11: down when enlarging, and up when shrinking.
fn first_rounding(node: &Conversion<'_>, scales: Val<'_>) -> Rewritten<&'static str> {
    if node.node.is("Upsample") {
        return Ok("floor");
    }
    let scales = scales.tensor()?.to_f64().into_owned();
    match (scales.iter().any(|&scale| scale > 1.0), scales.iter().any(|&scale| scale < 1.0)) {
        (true, true) => Err("enlarges and shrinks at once, which rounds in another way from opset 11".into()),
        (false, true) => Ok("ceil"),
        (_, false) => Ok("floor"),
    }
}

/// From Upsample, or from the Resize of opset 10, which take only scales.
fn from_first_form(node: &mut Conversion<'_>) -> Rewritten {
    if node.to < 10 {
        node.node.op = "Upsample".into();
        return Ok(());
    }
    let written = node.call().floats("scales").map(|it| Tensor::from_f32(DType::Float, &[it.len()], it.to_vec()));
    let scales = written.map_or_else(|| node.input(1), |scales| Ok(node.builder.constant(scales)))?;
    node.remove("scales");
    node.leave_out(1);
    let position = if node.to == 10 { 1 } else { SCALES };
    node.set_input(position, scales);
    if node.to > 10 {
        node.set(COORDINATES, "asymmetric");
        if node.says("mode", "nearest") {
            let rounding = first_rounding(node, scales)?;
            node.set("nearest_mode", rounding);
        }
    }
    if (11..13).contains(&node.to) {
        require_roi_and_scales(node);
    }
    node.node.op = "Resize".into();
    Ok(())
}

fn to_first_form(node: &mut Conversion<'_>) -> Rewritten {
    let scales =
        node.optional(SCALES).filter(|_| node.optional(SIZES).is_none() && node.says(COORDINATES, "asymmetric"));
    let scales = scales.ok_or("can take only scales and `asymmetric` coordinates before opset 11")?;
    let rounds_alike = node.says("mode", "nearest") && node.says("nearest_mode", first_rounding(node, scales)?);
    if !rounds_alike && !node.says("mode", "linear") {
        return Err("interpolates in a way that needs opset 11".into());
    }
    for name in [COORDINATES, "nearest_mode", "cubic_coeff_a"] {
        node.remove(name);
    }
    node.node.inputs.truncate(1);
    node.set_input(1, scales);
    if node.to < 10 {
        node.node.op = "Upsample".into();
    }
    Ok(())
}

fn resized_axes(node: &Conversion<'_>) -> Rewritten<Vec<usize>> {
    let x = node.input(0)?;
    node.call().ints("axes").map_or(Ok((0..x.rank()?).collect()), |axes| x.axes(axes))
}

/// Works out the sizes that a policy gives. They must come to the one scale that it uses for every axis.
fn keep_aspect_ratio(node: &mut Conversion<'_>) -> Rewritten {
    const POLICY: &str = "keep_aspect_ratio_policy";
    if node.optional(SIZES).is_some() && !node.says(POLICY, "stretch") {
        let (x, y, mut sizes, mut ratios) = (node.input(0)?, node.result(0)?, Vec::new(), Vec::new());
        for (axis, asked) in resized_axes(node)?.into_iter().zip(node.input(SIZES)?.ints()?) {
            let (old, new) = (x.fixed_size(axis)?, y.fixed_size(axis)?);
            sizes.push(new);
            ratios.push((asked as f64 / old as f64, new as f64 / old as f64));
        }
        let choose = if node.says(POLICY, "not_larger") { f64::min } else { f64::max };
        let scale = ratios.iter().map(|(asked, _)| *asked).reduce(choose);
        if ratios.iter().any(|(_, reached)| Some(*reached) != scale) {
            return Err("keeps its aspect ratio by rounding, which needs opset 18".into());
        }
        let sizes = node.builder.ints(&sizes);
        node.set_input(SIZES, sizes);
    }
    node.remove(POLICY);
    Ok(())
}

/// Gives each axis that `axes` leaves out the scale, size and region that leave it as it is.
fn name_every_axis<'a>(node: &mut Conversion<'a>) -> Rewritten {
    if node.node.attribute("axes").is_none() {
        return Ok(());
    }
    let (x, axes, builder) = (node.input(0)?, resized_axes(node)?, node.builder);
    let rank = x.rank()?;
    // Where each axis is in a list of the given entries, followed by one for every axis.
    let position = |axis: usize| axes.iter().position(|&it| it == axis).unwrap_or(axes.len() + axis) as i64;
    let positions = builder.ints(&(0..rank).map(position).collect::<Vec<_>>());
    let filled = |dtype: DType, number: f64| builder.constant(Tensor::from_f64(dtype, &[rank], vec![number; rank]));
    let spread = |given: Val<'a>, others: Val<'a>| given.concat(0, &[others]).apply("Gather", &[positions]);
    if let Some(roi) = node.optional(ROI).filter(|roi| roi.fact().count() != Some(0)) {
        let (count, dtype) = (axes.len() as i64, roi.dtype()?);
        let starts = spread(roi.slice(0, 0, count), filled(dtype, 0.0));
        node.set_input(ROI, starts.concat(0, &[spread(roi.slice(0, count, i64::MAX), filled(dtype, 1.0))]));
    }
    match node.optional(SIZES) {
        Some(sizes) => node.set_input(SIZES, spread(sizes, x.shape())),
        None => {
            let scales = spread(node.input(SCALES)?, filled(DType::Float, 1.0));
            node.set_input(SCALES, scales);
        }
    }
    node.remove("axes");
    Ok(())
}
