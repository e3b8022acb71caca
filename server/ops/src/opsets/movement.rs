//! Opset hooks of the ops that move elements about.

use tensorlint_dims::{Dim, SymbolKind};
use tensorlint_graph::{DType, Tensor, Value};

use super::Conversion;
use crate::rewriting::{Rewritten, Val};

pub(crate) fn shape(node: &mut Conversion<'_>) -> Rewritten {
    let (start, end) = (node.call().int("start").unwrap_or(0), node.call().int("end"));
    if node.falls_below(15) && (start != 0 || end.is_some()) {
        let part = node.input(0)?.shape().slice(0, start, end.unwrap_or(i64::MAX));
        return node.replace(&[part]);
    }
    Ok(())
}

/// Before opset 14, a 0 in the target always copies the operand's size.
pub(crate) fn reshape(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(14) || !node.call().flag("allowzero") {
        return Ok(());
    }
    node.remove("allowzero");
    let (x, target) = (node.input(0)?, node.input(1)?);
    if target.ints().is_ok_and(|sizes| sizes.contains(&0)) {
        let zero = Tensor::from_i64(x.dtype()?, &[1], vec![0]);
        return node.replace(&[target.apply_with("ConstantOfShape", &[], &[("value", zero.into())])]);
    }
    // The inputs' dims are taken not to be 0. A size that depends on data well may be.
    let may_be_zero = |size: &Dim| {
        size.is_unknown()
            || size.as_i64() == Some(0)
            || size.any_symbol(&mut |symbol| matches!(symbol.kind(), SymbolKind::Data | SymbolKind::Opaque))
    };
    match &target.fact().value {
        Value::Const(_) => Ok(()),
        Value::Sizes(sizes) if !sizes.iter().any(may_be_zero) => Ok(()),
        _ => Err("may be given a size of 0, which needs `allowzero` of opset 14".into()),
    }
}

/// From opset 18, equal parts are asked for with `num_outputs`, and the last of them may be shorter.
pub(crate) fn split(node: &mut Conversion<'_>) -> Rewritten {
    let count = node.node.outputs.len();
    if node.rises_to(18) && node.optional(1).is_none() && node.node.attribute("split").is_none() {
        node.set("num_outputs", count as i64);
    } else if node.falls_below(18) && node.optional(1).is_none() {
        node.remove("num_outputs");
        let length = node.input(0)?.size(node.int("axis")?);
        let part = (length + (count - 1) as f64) / count as f64;
        let mut sizes = vec![part; count.saturating_sub(1)];
        sizes.push(length - part * (count - 1) as f64);
        node.set_input(1, sizes[0].concat(0, &sizes[1..]));
    }
    Ok(())
}

/// Steps came with opset 10.
pub(crate) fn slice(node: &mut Conversion<'_>) -> Rewritten {
    let has_plain_steps = |steps: Val<'_>| steps.ints().is_ok_and(|steps| steps.iter().all(|&step| step == 1));
    if node.falls_below(10) && node.optional(4).is_some_and(has_plain_steps) {
        node.leave_out(4);
    }
    Ok(())
}

pub(crate) fn pad(node: &mut Conversion<'_>) -> Rewritten {
    let x = node.input(0)?;
    if let Some(axes) = node.optional(3).filter(|_| node.falls_below(18)) {
        let axes = x.axes(&axes.ints()?)?;
        let mut positions = vec![2 * axes.len() as i64; 2 * x.rank()?];
        for (index, &axis) in axes.iter().enumerate() {
            (positions[axis], positions[x.rank()? + axis]) = (index as i64, (axes.len() + index) as i64);
        }
        let with_zero = node.input(1)?.concat(0, &[node.builder.ints(&[0])]);
        let pads = with_zero.apply("Gather", &[node.builder.ints(&positions)]);
        node.set_input(1, pads);
        node.leave_out(3);
    }
    if !node.falls_below(19) || !node.says("mode", "wrap") {
        return Ok(());
    }
    let (pads, mut padded) = (node.input(1)?.ints()?, x);
    let listed = node.optional(3).map(|axes| x.axes(&axes.ints()?)).transpose()?;
    let axes = listed.unwrap_or((0..x.rank()?).collect());
    for (&axis, (&before, &after)) in axes.iter().zip(pads.iter().zip(pads.iter().skip(axes.len()))) {
        if before < 0 || after < 0 {
            return Err("both crops and wraps around, which needs opset 19".into());
        } else if before > 0 || after > 0 {
            let length = x.size(axis as i64);
            let positions = ((length + (before + after) as f64).count_up() - before as f64).apply("Mod", &[length]);
            padded = padded.apply_with("Gather", &[positions], &[("axis", (axis as i64).into())]);
        }
    }
    node.replace(&[padded])
}

pub(crate) fn center_crop_pad(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(18) {
        return Ok(());
    }
    let (x, wanted) = (node.input(0)?, node.input(1)?.cast(DType::Int64));
    let axes = node.call().ints("axes").map_or((0..x.rank()? as i64).collect(), <[i64]>::to_vec);
    let axes = node.builder.ints(&axes);
    // Div truncates, so the odd element is added or taken at the end. A negative pad crops.
    let growth = wanted - x.shape().apply("Gather", &[axes]);
    let before = growth / 2.0;
    node.replace(&[x.apply("Pad", &[before.concat(0, &[growth - before]), x.like(0.0), axes])])
}

pub(crate) fn trilu(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(14) {
        return Ok(());
    }
    let x = node.input(0)?;
    let (rows, columns) = (x.size(-2).count_up().unsqueeze(&[1]), x.size(-1).count_up());
    let diagonal = node.optional(1).map_or(rows, |shift| rows + shift);
    let is_cleared = columns.apply(if node.call().flag("upper") { "Less" } else { "Greater" }, &[diagonal]);
    // Runtimes have no Where for bools.
    if x.dtype()? == DType::Bool {
        return node.replace(&[x.apply("And", &[is_cleared.apply("Not", &[])])]);
    }
    node.replace(&[is_cleared.select(x.like(0.0), x)])
}

/// `mode` came with opset 28.
pub(crate) fn space_to_depth(node: &mut Conversion<'_>) -> Rewritten {
    if !node.falls_below(28) || !node.says("mode", "CRD") {
        return Ok(());
    }
    node.remove("mode");
    let (channels, block) = (node.input(0)?.fixed_size(1)?, node.int("blocksize")?);
    let places = block.saturating_mul(block);
    let all = node.builder.ints(&[channels.saturating_mul(places)]).count_up();
    let order = all.reshape(&[places, channels]).transpose(&[1, 0]).reshape(&[-1]);
    let in_old_order = node.converted()[0];
    node.replace(&[in_old_order.apply_with("Gather", &[order], &[("axis", 1.into())])])
}

/// Opset 11 renamed Scatter.
pub(crate) fn scatter(node: &mut Conversion<'_>) -> Rewritten {
    node.node.op = if node.to < 11 { "Scatter" } else { "ScatterElements" }.into();
    Ok(())
}
