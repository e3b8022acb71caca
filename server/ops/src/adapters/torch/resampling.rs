//! Upsampling and sampling on a grid.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Tensor, Type};

use super::arguments::{at, flag, int, sizes};
use super::layers::spatial_axes;
use super::{base, overload};
use crate::adapters::toolkit::layouts::size_vector;
use crate::adapters::toolkit::steps::{give, op};
use crate::{Cx, Inferred, Op, Target, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("upsample_nearest1d", resize), Op::adapter("upsample_nearest2d", resize),
    Op::adapter("upsample_nearest3d", resize), Op::adapter("_upsample_nearest_exact1d", resize),
    Op::adapter("_upsample_nearest_exact2d", resize), Op::adapter("_upsample_nearest_exact3d", resize),
    Op::adapter("upsample_linear1d", resize), Op::adapter("upsample_bilinear2d", resize),
    Op::adapter("upsample_trilinear3d", resize), Op::adapter("upsample_bicubic2d", resize),
    Op::adapter("_upsample_bilinear2d_aa", resize), Op::adapter("_upsample_bicubic2d_aa", resize),
    Op::adapter("grid_sampler", sample), Op::adapter("grid_sampler_2d", sample), Op::adapter("grid_sampler_3d", sample),
];

fn resize(cx: &mut Cx) -> Inferred {
    cx.follow(Target::PyTorch);
    let (name, axes) = (base(cx), spatial_axes(cx)?);
    let own = cx.shape_of_rank(0, axes + 2)?;
    cx.set(0, Type::tensor(cx.dtype(0), [&own[..2], &vec![Dim::UNKNOWN; axes]].concat()));
    let (is_nearest, is_smoothed) = (name.contains("nearest"), name.ends_with("_aa"));
    let aligns = !is_nearest && flag(cx, 2, "align_corners", false)?;
    let (mode, coordinates, rounding) = match name {
        _ if name.contains("exact") => ("nearest", "half_pixel", "round_prefer_ceil"),
        _ if is_nearest => ("nearest", "asymmetric", "floor"),
        _ => (
            if name.contains("cubic") { "cubic" } else { "linear" },
            if aligns { "align_corners" } else { "half_pixel" },
            "floor",
        ),
    };
    let node = op("Resize")
        .with("axes", (2..axes as i64 + 2).collect::<Vec<_>>())
        .with("mode", mode)
        .with("coordinate_transformation_mode", coordinates)
        .with("nearest_mode", rounding)
        .with("cubic_coeff_a", if is_smoothed { -0.5f32 } else { -0.75 })
        .with("antialias", i64::from(is_smoothed))
        .with("exclude_outside", i64::from(is_smoothed));
    let to_sizes = |cx: &mut Cx, sizes: Vec<Dim>| {
        if sizes.len() != axes {
            return cx.fail(
                code::INVALID_OPERAND,
                at(cx, 1, "output_size"),
                format!("needs {axes} sizes, but has {}", sizes.len()),
            );
        }
        cx.apply_node(node.clone(), None, &[Some(cx.fact(0)), None, None, Some(&size_vector(cx, sizes))], 1).pop()
    };
    if cx.argument(1, "output_size").is_some() || overload(cx) != "vec" {
        return give(cx, |cx| to_sizes(cx, sizes(cx, 1, "output_size")?));
    }
    let scales = cx
        .constant(cx.argument(2 + usize::from(!is_nearest), "scale_factors")?)
        .filter(|it| it.dtype() != DType::String)?
        .to_f64();
    let narrow = Fact::from(Tensor::from_f64(DType::Float, &[scales.len()], scales.to_vec()));
    let scaled = cx.apply_node(node.clone(), None, &[Some(cx.fact(0)), None, Some(&narrow)], 1).pop()?;
    // PyTorch multiplies in double precision, and aligns corners by the sizes that come of it.
    let lengths = &scaled.shape().filter(|_| !cx.has_failed())?[2..];
    let length = |((size, scale), length): ((&Dim, &f64), &Dim)| {
        size.as_i64()
            .map_or(length.clone(), |size| Dim::from((size as f64 * scale) as i64).with_origin(length.origin()))
    };
    let exact: Vec<Dim> = own[2..].iter().zip(&*scales).zip(lengths).map(length).collect();
    if aligns || exact != lengths { give(cx, |cx| to_sizes(cx, exact)) } else { cx.set(0, scaled) }
}

fn sample(cx: &mut Cx) -> Inferred {
    cx.require_same_dtype(0, 1);
    let choice = |position, keyword, names: [&'static str; 3]| {
        names.get(usize::try_from(int(cx, position, keyword, 0)?).ok()?).copied()
    };
    let node = op("GridSample")
        .with("mode", choice(2, "interpolation_mode", ["linear", "nearest", "cubic"])?)
        .with("padding_mode", choice(3, "padding_mode", ["zeros", "border", "reflection"])?)
        .with("align_corners", int(cx, 4, "align_corners", 0)?);
    give(cx, |cx| cx.apply_node(node, None, &[Some(cx.fact(0)), Some(cx.fact(1))], 1).pop())
}
