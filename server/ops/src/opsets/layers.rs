//! Opset hooks of normalizations, pools, products, recurrent layers and sampling.

use tensorlint_graph::{DType, Tensor};

use super::Conversion;
use crate::agreeing_pool;
use crate::rewriting::{Rewritten, Val};

/// The operand in the dtype in which its statistics are taken.
fn stashed<'a>(node: &Conversion<'a>) -> Rewritten<Val<'a>> {
    let x = node.input(0)?;
    let stash = node.call().dtype_attribute("stash_type").unwrap_or(DType::Float);
    Ok(if x.dtype()? == DType::Double { x } else { x.cast(stash) })
}

/// `axis` and all that follow it.
fn normalized_axes(node: &Conversion<'_>) -> Rewritten<Vec<i64>> {
    let axis = node.int("axis")?;
    Ok(if axis < 0 { (axis.max(-64)..0).collect() } else { (axis..node.input(0)?.rank()? as i64).collect() })
}

/// The root of the mean square.
fn deviation<'a>(x: Val<'a>, axes: &[i64], epsilon: f64) -> Val<'a> {
    (x.apply("Pow", &[x.like(2.0)]).reduce("ReduceMean", axes) + epsilon).apply("Sqrt", &[])
}

pub(crate) fn layer_normalization(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(17) {
        return Ok(());
    }
    let (x, axes) = (stashed(node)?, normalized_axes(node)?);
    let mean = x.reduce("ReduceMean", &axes);
    let centered = x - mean;
    let deviation = deviation(centered, &axes, node.float("epsilon")?);
    let scaled = (centered / deviation).cast(node.input(0)?.dtype()?) * node.input(1)?;
    let y = node.optional(2).map_or(scaled, |bias| scaled + bias);
    let stash = node.call().dtype_attribute("stash_type").unwrap_or(DType::Float);
    node.replace(&[y, mean.cast(stash), deviation.apply("Reciprocal", &[]).cast(stash)])
}

pub(crate) fn rms_normalization(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(23) {
        return Ok(());
    }
    let (x, scale) = (stashed(node)?, node.input(1)?);
    let normalized = x / deviation(x, &normalized_axes(node)?, node.float("epsilon")?);
    node.replace(&[normalized.cast(scale.dtype()?) * scale])
}

/// Its scale and bias are for each group at opset 18, which is withdrawn, and for each channel from opset 21.
pub(crate) fn group_normalization(node: &mut Conversion<'_>) -> Rewritten {
    let (x, groups) = (node.input(0)?, node.int("num_groups")?);
    if node.from < 21 {
        let channels = x.fixed_size(1)?;
        let repeats = node.builder.ints(&[1, channels / groups.max(1)]);
        for index in [1, 2] {
            let for_each_channel = node.input(index)?.unsqueeze(&[1]).apply("Tile", &[repeats]).reshape(&[-1]);
            node.set_input(index, for_each_channel);
        }
    }
    if node.to >= 21 {
        return Ok(());
    }
    let grouped = stashed(node)?.reshape(&[0, groups, -1]);
    let centered = grouped - grouped.reduce("ReduceMean", &[2]);
    let normalized = (centered / deviation(centered, &[2], node.float("epsilon")?)).apply("Reshape", &[x.shape()]);
    let spatial: Vec<i64> = (1..x.rank()? as i64 - 1).collect();
    let (scale, bias) = (node.input(1)?.unsqueeze(&spatial), node.input(2)?.unsqueeze(&spatial));
    node.replace(&[normalized.cast(x.dtype()?) * scale + bias])
}

pub(crate) fn batch_normalization(node: &mut Conversion<'_>) -> Rewritten {
    let is_training = node.call().flag("training_mode") || (1..5).any(|index| node.call().wants(index));
    if is_training && (node.rises_to(14) || node.falls_below(14)) {
        return Err("is in training mode, whose results change at opset 14".into());
    }
    node.remove("is_test");
    Ok(())
}

pub(crate) fn pool(node: &mut Conversion<'_>) -> Rewritten {
    if node.to > node.from {
        return Ok(());
    }
    if node.call().ints("dilations").is_some_and(|dilations| dilations.iter().all(|&it| it == 1)) {
        node.remove("dilations");
    }
    // `ceil_mode` came with opset 10. Until 22, its formula kept a window that lies wholly in the padding.
    if node.call().flag("ceil_mode") && (node.falls_below(22) || node.falls_below(10)) {
        let agreeing = agreeing_pool(&node.node, node.resolved, &node.input(0)?.dims()?);
        for attribute in agreeing.unwrap_or_default() {
            node.set(&attribute.name, attribute.value);
        }
    }
    Ok(())
}

pub(crate) fn gemm(node: &mut Conversion<'_>) -> Rewritten {
    if node.falls_below(11) && node.optional(2).is_none() {
        let zero = node.input(0)?.like(0.0);
        node.set_input(2, zero);
    }
    node.remove("broadcast");
    Ok(())
}

/// With one scale, the axis says nothing. A dtype that is asked for is the zero point's in older opsets.
pub(crate) fn quantization(node: &mut Conversion<'_>) -> Rewritten {
    let scale = node.input(1)?;
    if node.falls_below(13) && scale.rank()? == 0 {
        node.remove("axis");
    }
    if node.node.is("QuantizeLinear") && node.falls_below(21) && node.call().flag("output_dtype") {
        if node.optional(2).is_none() {
            let shape = scale.fact().ty.sizes().ok_or("needs a fixed shape for its scale")?;
            let zeros = Tensor::from_i64(node.result(0)?.dtype()?, &shape, vec![0; scale.tensor()?.len()]);
            let zero_point = node.builder.constant(zeros);
            node.set_input(2, zero_point);
        }
        node.remove("output_dtype");
    }
    Ok(())
}

/// `layout`, which puts the batch first, came with opset 14.
pub(crate) fn recurrent(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(14) || !node.call().flag("layout") {
        return Ok(());
    }
    node.remove("layout");
    for index in [0, 5, 6] {
        if let Some(operand) = node.optional(index) {
            node.set_input(index, operand.transpose(&[1, 0, 2]));
        }
    }
    let mut results = node.converted();
    for (index, result) in results.iter_mut().enumerate() {
        *result = result.transpose(if index == 0 { &[2, 0, 1, 3] } else { &[1, 0, 2] });
    }
    node.replace(&results)
}

/// Before opset 16, it works as `output_half_pixel` does, which is not the default.
pub(crate) fn roi_align(node: &mut Conversion<'_>) -> Rewritten {
    const MODE: &str = "coordinate_transformation_mode";
    if node.rises_to(16) {
        node.set(MODE, "output_half_pixel");
    } else if node.falls_below(16) && node.says(MODE, "half_pixel") {
        return Err("shifts its boxes by half a pixel, which needs opset 16".into());
    } else if node.falls_below(16) {
        node.remove(MODE);
    }
    Ok(())
}

/// Opset 20 renamed its modes, and let it sample in any number of axes.
pub(crate) fn grid_sample(node: &mut Conversion<'_>) -> Rewritten {
    if node.falls_below(20) && node.input(0)?.rank()? != 4 {
        return Err("samples in other than two axes, which needs opset 20".into());
    }
    for (old, new) in [("bilinear", "linear"), ("bicubic", "cubic")] {
        if node.rises_to(20) && node.says("mode", old) {
            node.set("mode", new);
        } else if node.falls_below(20) && node.says("mode", new) {
            node.set("mode", old);
        }
    }
    Ok(())
}

pub(crate) fn scan(node: &mut Conversion<'_>) -> Rewritten {
    if node.rises_to(9) || node.falls_below(9) {
        return Err("has a batch axis at opset 8, and none from opset 9".into());
    }
    Ok(())
}
