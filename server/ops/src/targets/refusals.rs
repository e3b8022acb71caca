//! The valid ONNX nodes that a framework has no way to run.

use tensorlint_dims::{Comparison, Dim};
use tensorlint_graph::{DType, Fact, Tensor, show_shape};

use super::translations::{counted_from_front, spelled_out};
use super::{Change, Precondition, Rewrite, Subject, TargetFault, runtime_refusals};
use crate::Target::{CoreMl, MxNet, OnnxRuntime, OpenVino, PyTorch, Tvm};
use crate::{Aspect, Level};

/// The most axes of a tensor in Core ML.
pub const CORE_ML_RANK: usize = 5;
/// The most axes that MXNet transposes.
const MXNET_TRANSPOSE_RANK: usize = 6;

pub(super) fn of(node: &Subject) -> impl Iterator<Item = TargetFault> {
    let by_op = match (node.target, node.op()) {
        (CoreMl, "Cast") => core_ml_cast(node),
        (CoreMl | MxNet | Tvm, "Pow") => power(node),
        (OpenVino, "Mod") => float_modulo(node),
        (CoreMl, "Clip") => inverted_clip(node),
        (PyTorch, "ReduceMean") => integer_mean(node),
        (PyTorch | CoreMl | Tvm, "ReduceMax" | "ReduceMin") => empty_extreme(node),
        (PyTorch, "MaxPool" | "AveragePool") => wide_pad(node),
        (OnnxRuntime, _) => runtime_refusals::of(node),
        (Tvm, "Resize") => legacy_linear_resize(node),
        (PyTorch, "Reshape") => copied_axis(node),
        (CoreMl | MxNet, "Split") => uneven_split(node),
        (PyTorch, "GatherElements") => negative_index(node),
        (PyTorch, "Slice") => negative_step(node),
        (CoreMl | MxNet | Tvm, "Slice") => crossed_bounds(node),
        (CoreMl, "Pad") => cropping_pad(node),
        (PyTorch | MxNet, "Expand") => two_way_expand(node),
        (CoreMl, "MatMul") => vector_product(node),
        (MxNet, "MatMul") => broadcast_batch(node),
        (MxNet, "Transpose") => deep_transpose(node),
        (MxNet, "Add" | "Sub" | "Mul" | "Div") => empty_broadcast(node),
        _ => None,
    };
    let limits = (node.target == CoreMl).then(|| [core_ml_rank(node), core_ml_arithmetic(node)]);
    limits.into_iter().flatten().flatten().chain(by_op)
}

fn core_ml_rank(node: &Subject) -> Option<TargetFault> {
    let is_deep = |fact: &Fact| fact.shape().is_some_and(|shape| shape.len() > CORE_ML_RANK);
    let result = node.outputs.iter().position(is_deep).filter(|_| !node.is_folded())?;
    let (name, fact) = (node.node().output(result)?.quoted(), &node.outputs[result]);
    let what = format!("stops at rank {CORE_ML_RANK}, but {name} is {}, of rank {}", fact.ty, fact.shape()?.len());
    Some(node.says(Level::Invalid, what).provided([Precondition::FirstPastRank(CORE_ML_RANK)]))
}

/// int64 and double are not refused, since conversion narrows them.
fn core_ml_arithmetic(node: &Subject) -> Option<TargetFault> {
    let op = node.op();
    let is_arithmetic = matches!(op, "Add" | "Sub" | "Mul" | "Div" | "Mod" | "Pow" | "Min" | "Max" | "Abs" | "Equal");
    let is_taken = |dtype| matches!(dtype, DType::Float16 | DType::Float | DType::Double | DType::Int32 | DType::Int64);
    let dtype =
        node.dtype(0).filter(|&dtype| is_arithmetic && !is_taken(dtype) && (dtype.is_integer() || dtype.is_float()))?;
    let what = format!("computes {op} only in float16, float and int32, but {} is {dtype}", node.name(0));
    let wider = if dtype.is_float() { DType::Float } else { DType::Int32 };
    Some(node.refuses(0, Aspect::DType, what).rewritten(node.computed_in(0, wider)))
}

fn core_ml_cast(node: &Subject) -> Option<TargetFault> {
    use DType::{Bool, Double, Float, Float16, Int8, Int16, Int32, Int64, Uint8, Uint16};
    let is_made = |to| matches!(to, Bool | Double | Float | Float16 | Int8 | Int16 | Int32 | Int64 | Uint8 | Uint16);
    let to = node.result().dtype().filter(|&to| !is_made(to))?;
    Some(node.says(Level::Invalid, format!("cannot cast {} to {to}", node.name(0))))
}

fn power(node: &Subject) -> Option<TargetFault> {
    let (base, exponent) = (node.dtype(0).filter(|dtype| dtype.is_integer())?, node.dtype(1)?);
    let what = match node.target {
        Tvm if !node.is_folded() => "fails to compile Pow on integers".to_owned(),
        CoreMl | MxNet if exponent.is_float() => format!("does not raise integers to a {exponent} power"),
        CoreMl if node.is_folded() && node.constant(1)?.ints()?.iter().any(|&power| power < 0) => {
            "does not raise constant integers to a negative power".to_owned()
        }
        _ => return None,
    };
    let dtype = if exponent.is_float() {
        exponent
    } else if node.target == Tvm {
        DType::Double
    } else {
        DType::Float
    };
    let mut rewrite = node.computed_in(0, dtype)?;
    if let [Change::ComputeIn { operands, .. }] = &mut rewrite.changes[..] {
        *operands = if exponent == dtype { vec![0] } else { vec![0, 1] };
    }
    Some(node.refuses(0, Aspect::DType, format!("{what}, and {} is {base}", node.name(0))).rewritten(rewrite))
}

fn float_modulo(node: &Subject) -> Option<TargetFault> {
    let dtype = node.dtype(0).filter(|dtype| dtype.is_float() && !node.flag("fmod"))?;
    Some(node.refuses(0, Aspect::DType, format!("needs `fmod = 1` for Mod on floats, and {} is {dtype}", node.name(0))))
}

fn inverted_clip(node: &Subject) -> Option<TargetFault> {
    let bound =
        |name, operand| node.float(name).map(f64::from).or_else(|| node.constant(operand)?.to_f64().first().copied());
    let (least, greatest) = (bound("min", 1)?, bound("max", 2)?);
    let what = format!("needs the minimum of a Clip below its maximum, but they are {least} and {greatest}");
    (least >= greatest).then(|| node.refuses(1, Aspect::Value, what))
}

fn integer_mean(node: &Subject) -> Option<TargetFault> {
    let dtype = node.dtype(0).filter(|dtype| dtype.is_integer())?;
    let what = format!("takes no mean of integers, and {} is {dtype}", node.name(0));
    Some(node.refuses(0, Aspect::DType, what).rewritten(node.computed_in(0, DType::Double)))
}

fn empty_extreme(node: &Subject) -> Option<TargetFault> {
    let axis = node.shape(0)?.iter().position(|dim| *dim == Dim::ZERO)?;
    node.result().shape().filter(|shape| !shape.contains(&Dim::ZERO))?;
    let (op, name, ty) = (node.op(), node.name(0), &node.fact(0).ty);
    Some(match node.target {
        Tvm => node
            .says(Level::Warning, format!("gives an arbitrary value for {op} of an empty tensor, and {name} is {ty}")),
        _ => node.refuses(0, Aspect::Dim(axis), format!("refuses {op} of an empty tensor, and {name} is {ty}")),
    })
}

fn wide_pad(node: &Subject) -> Option<TargetFault> {
    let is_dilated = node.ints("dilations").is_some_and(|dilations| dilations.iter().any(|&dilation| dilation != 1));
    let mut sides = node.ints("pads").filter(|_| !is_dilated)?.iter().zip(node.ints("kernel_shape")?);
    let (pad, kernel) = sides.find(|&(&pad, &kernel)| pad > kernel / 2)?;
    Some(
        node.says(
            Level::Invalid,
            format!("pads a pool by at most half its kernel, not by {pad} for a kernel of {kernel}"),
        ),
    )
}

fn legacy_linear_resize(node: &Subject) -> Option<TargetFault> {
    let is_refused = node.version() == 10 && node.string("mode") == Some("linear");
    is_refused.then(|| node.says(Level::Invalid, "fails to import a linear Resize of opset 10"))
}

fn copied_axis(node: &Subject) -> Option<TargetFault> {
    let target = node.list("shape", 1).filter(|_| !node.flag("allowzero") && node.fact(0).count() != Some(0))?;
    let at = target.iter().position(|&size| size == 0)?;
    let what = format!(
        "reads the 0 in {} as a size of 0, where ONNX copies axis {at} of {}",
        show_shape(&target),
        node.name(0)
    );
    Some(node.refuses(1, Aspect::Element(at), what).rewritten(spelled_out(node)))
}

fn uneven_split(node: &Subject) -> Option<TargetFault> {
    let ((axis, size), parts) = (node.along_axis()?, node.int("num_outputs").filter(|&parts| parts > 0)?);
    let size = size.as_i64().filter(|size| size % parts != 0)?;
    let what = format!("splits only into equal parts, but axis {axis} of {} is {size}, in {parts} parts", node.name(0));
    let sizes: Option<Vec<i64>> = node.outputs.iter().map(|part| part.shape()?.get(axis)?.as_i64()).collect();
    let rewrite = sizes.map(|sizes| {
        let mut rewrite = Rewrite::operand("Give the size of each part", 1, Tensor::int64s(&sizes));
        rewrite.changes.push(Change::RemoveAttribute("num_outputs"));
        rewrite
    });
    Some(node.refuses(0, Aspect::Dim(axis), what).rewritten(rewrite))
}

fn negative_index(node: &Subject) -> Option<TargetFault> {
    let (at, index) = node.constant(1)?.ints()?.iter().copied().enumerate().find(|(_, index)| *index < 0)?;
    let what = format!("takes no negative index in `gather`, and {} holds {index}", node.name(1));
    Some(node.refuses(1, Aspect::Element(at), what).rewritten(counted_from_front(node)))
}

/// Lists of sizes are left alone: exporters reverse them so, and a port would work them out in Python.
fn negative_step(node: &Subject) -> Option<TargetFault> {
    let (at, step) =
        node.list("steps", 4)?.iter().copied().enumerate().find(|(_, step)| *step < 0 && !node.is_folded())?;
    let what = format!("takes no negative step in a slice, and {} holds {step}", node.name(4));
    Some(node.refuses(4, Aspect::Element(at), what).provided([Precondition::IsData]))
}

fn crossed_bounds(node: &Subject) -> Option<TargetFault> {
    let position =
        |bound: i64, size: i64| (if bound < 0 { bound.saturating_add(size) } else { bound }).clamp(0, size.max(0));
    let cuts = node.cuts().filter(|_| !node.is_folded())?;
    let cut = cuts
        .iter()
        .find(|cut| cut.step > 0 && cut.size.is_some_and(|size| position(cut.start, size) > position(cut.end, size)))?;
    let what = format!("refuses a Slice from {} to {}, which ONNX makes empty", cut.start, cut.end);
    let rewrite = node.constant(2).map(|given| {
        let ends = cuts.iter().map(|each| if each.place == cut.place { each.start } else { each.end }).collect();
        Rewrite::operand("End the slice where it starts", 2, Tensor::from_i64(given.dtype(), given.shape(), ends))
    });
    Some(node.refuses(2, Aspect::Element(cut.place), what).rewritten(rewrite))
}

fn cropping_pad(node: &Subject) -> Option<TargetFault> {
    let (at, pad) = node.list("pads", 1)?.iter().copied().enumerate().find(|(_, pad)| *pad < 0)?;
    Some(node.refuses(1, Aspect::Element(at), format!("refuses a Pad of {pad}, with which ONNX crops")))
}

fn two_way_expand(node: &Subject) -> Option<TargetFault> {
    let (from, to) = (node.shape(0)?, node.constant(1)?.ints()?);
    let shrinks = |(dim, &size): (&Dim, &i64)| size == 1 && dim.as_i64().is_some_and(|dim| dim != 1);
    let is_two_way = to.len() < from.len() || from.iter().rev().zip(to.iter().rev()).any(shrinks);
    let adds_axes = node.target == MxNet && to.len() > from.len() && !from.is_empty();
    let limit = if adds_axes { "adds no axis in a broadcast" } else { "broadcasts only to the full result shape" };
    let what = format!("{limit}, but {} is expanded from {} by {}", node.name(0), show_shape(from), show_shape(&to));
    let full = node.result().ty.sizes().filter(|_| !adds_axes).map(|sizes| {
        let sizes: Vec<i64> = sizes.into_iter().map(|size| size as i64).collect();
        Rewrite::operand("Expand to the full shape", 1, Tensor::int64s(&sizes))
    });
    // Exporters compute such a shape from the -1 that these frameworks do take.
    (is_two_way || adds_axes)
        .then(|| node.refuses(1, Aspect::Value, what).provided([Precondition::Written(1)]).rewritten(full))
}

fn vector_product(node: &Subject) -> Option<TargetFault> {
    let what = format!("does not multiply two vectors, as {} and {} are", node.name(0), node.name(1));
    (node.shape(0)?.len() == 1 && node.shape(1)?.len() == 1).then(|| node.refuses(0, Aspect::Rank, what))
}

fn broadcast_batch(node: &Subject) -> Option<TargetFault> {
    let batch = |operand| {
        node.shape(operand)?.split_last_chunk::<2>().map(|(batch, _)| batch).filter(|batch| !batch.is_empty())
    };
    let (a, b) = (batch(0)?, batch(1)?);
    let differ = a.len() != b.len() || a.iter().zip(b).any(|(a, b)| a.compare(b) == Comparison::Different);
    let what =
        format!("does not broadcast batches in `batch_dot`, and they are {} and {}", show_shape(a), show_shape(b));
    differ.then(|| node.says(Level::Invalid, what))
}

fn deep_transpose(node: &Subject) -> Option<TargetFault> {
    let rank = Some(node.shape(0)?.len()).filter(|&rank| rank > MXNET_TRANSPOSE_RANK)?;
    let what = format!("transposes at most {MXNET_TRANSPOSE_RANK} axes, but {} has {rank}", node.name(0));
    Some(node.refuses(0, Aspect::Rank, what))
}

fn empty_broadcast(node: &Subject) -> Option<TargetFault> {
    let empty = |operand| Some((operand, node.shape(operand)?.iter().position(|dim| *dim == Dim::ZERO)?));
    let (operand, axis) = (0..2).find_map(empty).filter(|_| node.shape(0) != node.shape(1))?;
    let what =
        format!("reads a size of 0 as unknown and fails, and {} is {}", node.name(operand), node.fact(operand).ty);
    Some(node.refuses(operand, Aspect::Dim(axis), what))
}
