//! Convolutions, pools and resizing, in any layout.

use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, Fact, Type};

use super::dtype_or;
use super::layers::factors;
use crate::adapters::toolkit::facts::type_of;
use crate::adapters::toolkit::steps::{converted, permuted, pooled_adaptively, results};
use crate::{Cx, Inferred, Op, Target};

pub(super) const OPS: &[Op] = &[
    Op::adapter("R.nn.conv1d", |cx| convolve(cx, "W")),
    Op::adapter("R.nn.conv2d", |cx| convolve(cx, "HW")),
    Op::adapter("R.nn.conv3d", |cx| convolve(cx, "DHW")),
    Op::adapter("R.nn.conv1d_transpose", |cx| convolve(cx, "W")),
    Op::adapter("R.nn.conv2d_transpose", |cx| convolve(cx, "HW")),
    Op::adapter("R.nn.conv3d_transpose", |cx| convolve(cx, "DHW")),
    Op::adapter("R.nn.max_pool1d", |cx| pool(cx, "MaxPool", "W")),
    Op::adapter("R.nn.max_pool2d", |cx| pool(cx, "MaxPool", "HW")),
    Op::adapter("R.nn.max_pool3d", |cx| pool(cx, "MaxPool", "DHW")),
    Op::adapter("R.nn.avg_pool1d", |cx| pool(cx, "AveragePool", "W")),
    Op::adapter("R.nn.avg_pool2d", |cx| pool(cx, "AveragePool", "HW")),
    Op::adapter("R.nn.avg_pool3d", |cx| pool(cx, "AveragePool", "DHW")),
    Op::adapter("R.nn.adaptive_avg_pool1d", |cx| adaptive_pool(cx, "W")),
    Op::adapter("R.nn.adaptive_avg_pool2d", |cx| adaptive_pool(cx, "HW")),
    Op::adapter("R.nn.adaptive_avg_pool3d", |cx| adaptive_pool(cx, "DHW")),
    Op::adapter("R.image.resize2d", |cx| resize(cx, "HW")),
    Op::adapter("R.image.resize3d", |cx| resize(cx, "DHW")),
];

/// Where each letter of `wanted` is in `layout`. `None` for a layout that splits an axis, such as `NCHW4c`.
fn order(layout: &str, wanted: &str) -> Option<Vec<i64>> {
    let position = |letter| layout.find(letter).map(|at| at as i64).filter(|_| layout.len() == wanted.len());
    wanted.chars().map(position).collect()
}

/// The orders that bring the data into ONNX's layout, and the result out of it.
struct Layouts {
    inward: Vec<i64>,
    outward: Vec<i64>,
}

impl Layouts {
    fn of(cx: &mut Cx, x: usize, spatial: &str, layout: usize, out_layout: usize) -> Option<Layouts> {
        let standard = format!("NC{spatial}");
        let written = |operand| if cx.has(operand) { cx.text_of(operand) } else { Some("") };
        let layout = Some(written(layout)?).filter(|it| !it.is_empty()).unwrap_or(&standard);
        let out_layout = Some(written(out_layout)?).filter(|it| !it.is_empty()).unwrap_or(layout);
        let layouts = Layouts { inward: order(layout, &standard)?, outward: order(&standard, out_layout)? };
        cx.follow(Target::Tvm);
        cx.shape_of_rank(x, standard.len()).map(|_| layouts)
    }

    fn give(&self, cx: &mut Cx, result: &Fact) -> Inferred {
        let result = permuted(cx, result, &self.outward).into_owned();
        cx.set(0, result)
    }
}

fn sliding(cx: &Cx, axes: usize, [strides, padding, dilation]: [usize; 3]) -> Option<Vec<(&'static str, AttrValue)>> {
    let pads = cx.each_or(padding, axes, 0)?;
    Some(vec![
        ("strides", cx.each_or(strides, axes, 1)?.into()),
        ("dilations", cx.each_or(dilation, axes, 1)?.into()),
        ("pads", if pads.len() == axes { pads.repeat(2) } else { pads }.into()),
    ])
}

fn convolve(cx: &mut Cx, spatial: &str) -> Inferred {
    let is_transposed = cx.op().ends_with("_transpose");
    let [x, weight, strides, padding, extra] =
        cx.parameters(2, ["data", "weight", "strides", "padding", "output_padding"])?;
    let later = ["dilation", "groups", "data_layout", "kernel_layout", "out_layout", "out_dtype"];
    let [dilation, groups, layout, kernel_layout, out_layout, dtype] =
        cx.parameters_from(4 + usize::from(is_transposed), later);
    let layouts = Layouts::of(cx, x, spatial, layout, out_layout)?;
    let standard = format!("{}{spatial}", if is_transposed { "IO" } else { "OI" });
    let kernel_order = order(if cx.has(kernel_layout) { cx.text_of(kernel_layout)? } else { &standard }, &standard)?;
    let mut attributes = sliding(cx, spatial.len(), [strides, padding, dilation])?;
    attributes.push(("group", cx.int_or(groups, 1)?.into()));
    if is_transposed {
        attributes.push(("output_padding", cx.each_or(extra, spatial.len(), 0)?.into()));
    }
    cx.shape_of_rank(weight, standard.len())?;
    let [x, weight] = factors(cx, x, weight, dtype);
    let (x, weight) = (permuted(cx, &x, &layouts.inward), permuted(cx, &weight, &kernel_order));
    let result = cx.apply(if is_transposed { "ConvTranspose" } else { "Conv" }, &[&x, &weight], &attributes);
    layouts.give(cx, &result)
}

fn pool(cx: &mut Cx, op: &str, spatial: &str) -> Inferred {
    let [x, kernel, strides, padding, dilation, ceil, counts_pads, layout, out_layout] = cx.parameters(
        1,
        [
            "data",
            "pool_size",
            "strides",
            "padding",
            "dilation",
            "ceil_mode",
            "count_include_pad",
            "layout",
            "out_layout",
        ],
    )?;
    let layouts = Layouts::of(cx, x, spatial, layout, out_layout)?;
    let mut attributes = sliding(cx, spatial.len(), [strides, padding, dilation])?;
    attributes.extend([
        ("kernel_shape", cx.each_or(kernel, spatial.len(), 1)?.into()),
        ("ceil_mode", cx.int_or(ceil, 0)?.into()),
        // The default differs between ranks.
        ("count_include_pad", cx.int_or(counts_pads, (spatial.len() != 2).into())?.into()),
    ]);
    let x = permuted(cx, cx.fact(x), &layouts.inward);
    let result = cx.apply(op, &[&x], &attributes);
    layouts.give(cx, &result)
}

fn adaptive_pool(cx: &mut Cx, spatial: &str) -> Inferred {
    let [x, sizes, layout, out_layout] = cx.parameters(1, ["data", "output_size", "layout", "out_layout"])?;
    let layouts = Layouts::of(cx, x, spatial, layout, out_layout)?;
    let x = permuted(cx, cx.fact(x), &layouts.inward);
    if !cx.has(sizes) {
        return layouts.give(cx, &x);
    }
    let sizes = cx.each_or(sizes, spatial.len(), 1).filter(|sizes| sizes.len() == spatial.len())?;
    let (leading, planes) = x.shape()?.split_at_checked(2)?;
    let even = |(from, &to): (&Dim, &i64)| {
        from.as_i64().filter(|&from| to > 0 && from > 0 && from % to == 0).map(|from| from / to)
    };
    let result = match planes.iter().zip(&sizes).map(even).collect::<Option<Vec<_>>>() {
        Some(kernel) => {
            cx.apply("AveragePool", &[&x], &[("kernel_shape", kernel.clone().into()), ("strides", kernel.into())])
        }
        None => {
            let shape = [leading, &sizes.into_iter().map(Dim::from).collect::<Vec<_>>()].concat();
            pooled_adaptively(cx, "ReduceMean", &x, 2, &shape).unwrap_or_else(|| Type::tensor(x.dtype(), shape).into())
        }
    };
    layouts.give(cx, &result)
}

fn resize(cx: &mut Cx, spatial: &str) -> Inferred {
    let [x, sizes, _, layout, method, coordinates, rounding] = cx.parameters(
        2,
        ["data", "size", "roi", "layout", "method", "coordinate_transformation_mode", "rounding_method"],
    )?;
    let [alpha, excludes, _, dtype] =
        cx.parameters_from(7, ["cubic_alpha", "cubic_exclude", "extrapolation_value", "out_dtype"]);
    let layouts = Layouts::of(cx, x, spatial, layout, layout)?;
    let mode = cx.word_among(method, &[("linear", "linear"), ("nearest_neighbor", "nearest"), ("cubic", "cubic")])?;
    let coordinates = cx.text_or(coordinates, "half_pixel")?;
    // `round` takes ties to even, which Resize cannot.
    let nearest = match cx.text_or(rounding, if spatial.len() == 2 { "round" } else { "" })? {
        "" if coordinates != "align_corners" => Some("floor"),
        "" | "round" => None,
        other => Some(other),
    };
    let is_cropped = coordinates == "tf_crop_and_resize";
    let attributes = [
        ("axes", layouts.inward[2..].to_vec().into()),
        ("mode", mode.into()),
        ("coordinate_transformation_mode", if is_cropped { "half_pixel" } else { coordinates }.into()),
        ("nearest_mode", nearest.unwrap_or("floor").into()),
        ("cubic_coeff_a", (cx.float_or(alpha, -0.75)? as f32).into()),
        ("exclude_outside", cx.int_or(excludes, 0)?.into()),
    ];
    let square = cx.int_of(sizes).map(|size| Fact::sizes(vec![size.into(); spatial.len()]));
    let inputs = [Some(cx.fact(x)), None, None, Some(square.as_ref().unwrap_or(cx.fact(sizes)))];
    let [resized] = results(cx, "Resize", &inputs, &attributes);
    let resized = converted(cx, &resized, dtype_or(cx, dtype, None)).into_owned();
    let is_computed = !is_cropped && (mode != "nearest" || nearest.is_some());
    cx.set(0, if is_computed { resized } else { type_of(&resized) })
}
