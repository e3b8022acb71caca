//! What a framework makes of a node's attributes and operands, where that is not what ONNX means by them.

use crate::Code;
use tensorlint_dims::Dim;
use tensorlint_graph::{Attribute, DType, Fact, Tensor};

use super::widths::Carrier;
use super::{Change, Precondition, Rewrite, Subject};
use crate::Target::{CoreMl, MxNet, OnnxRuntime, OpenVino, PyTorch, Tvm};
use crate::{agreeing_pool, agreeing_resize_sizes};

/// A node as a framework runs it. Its kernel also takes that framework's [`Semantics`].
#[derive(Default)]
pub(super) struct Translation {
    /// What the framework does, to follow its name.
    pub habit: String,
    /// In place of the node's own.
    pub attributes: Vec<Attribute>,
    /// In place of the node's own.
    pub operands: Vec<(usize, Fact)>,
    pub carrier: Option<Carrier>,
    /// A witness of ONNX's kernel at which the framework fails.
    pub fails_at: Option<Code>,
    /// It shows on everyday values, so a sample need not be proved to reach the node.
    pub is_everyday: bool,
    pub preconditions: Vec<Precondition>,
    pub rewrite: Option<Rewrite>,
}

impl Translation {
    pub fn new(habit: impl Into<String>) -> Translation {
        Translation { habit: habit.into(), ..Translation::default() }
    }

    pub fn everyday(habit: impl Into<String>) -> Translation {
        Translation { is_everyday: true, ..Translation::new(habit) }
    }

    fn with(self, attributes: impl IntoIterator<Item = Attribute>) -> Translation {
        Translation { attributes: attributes.into_iter().collect(), ..self }
    }

    pub fn rewritten(self, rewrite: impl Into<Option<Rewrite>>) -> Translation {
        Translation { rewrite: rewrite.into(), ..self }
    }
}

pub(super) fn of(node: &Subject) -> impl Iterator<Item = Translation> {
    let by_op = match (node.target, node.op()) {
        (_, "MaxPool" | "AveragePool") => Some(pool(node)),
        (_, "Resize") => resize(node),
        (CoreMl, "Reshape") => reshape(node),
        (CoreMl | MxNet | Tvm, "Slice") => slice(node),
        (MxNet, "Gather") => gather(node),
        (CoreMl | MxNet, "Mod") if node.flag("fmod") => {
            Some(Translation::new("gives a remainder the sign of its divisor").with([Attribute::new("fmod", 0i64)]))
        }
        (PyTorch, "HardSigmoid") => {
            let fixed = [Attribute::new("alpha", 1f32 / 6.0), Attribute::new("beta", 0.5f32)];
            Some(Translation::everyday("fixes the slope of a hard sigmoid at 1/6").with(fixed))
        }
        _ => elementwise(node),
    };
    by_op.into_iter().chain(defaults(node))
}

/// The ops whose kernels read the framework's [`Semantics`].
fn elementwise(node: &Subject) -> Option<Translation> {
    let semantics = node.target.profile().semantics;
    node.dtype(0).filter(|dtype| dtype.is_float())?;
    // Importers fold constants with other code than they run: OpenVINO always, and TVM for most ops.
    let is_run = !node.is_folded() || !matches!(node.target, OpenVino | Tvm);
    let is_compiled = is_run || node.target == Tvm;
    Some(match node.op() {
        "Round" if !semantics.rounds_ties_to_even => Translation::everyday("rounds halves away from zero"),
        "Clip" if !semantics.clip_maximum_wins => {
            Translation::everyday("lets the minimum of a Clip win over its maximum")
        }
        "Relu" if is_compiled && !semantics.relu_keeps_nan => Translation::new("drops NaN in Relu"),
        "Sign" if is_compiled && !semantics.sign_keeps_nan => Translation::new("drops NaN in Sign"),
        "Min" | "Max" if is_run && !semantics.pair_keeps_first_nan => Translation::new("drops NaN in a first operand"),
        "Min" | "Max" if node.target == OpenVino && node.input_count() == 2 => Translation {
            operands: vec![(0, node.fact(1).clone()), (1, node.fact(0).clone())],
            ..Translation::new("drops NaN in a second operand when it folds constants")
        },
        "ReduceMin" | "ReduceMax" if is_run && node.target == OpenVino && node.fact(0).count() == Some(0) => {
            Translation::everyday("gives a finite number for the maximum or minimum of an empty tensor")
        }
        "ReduceMin" | "ReduceMax" if is_run && matches!(node.target, OnnxRuntime | OpenVino | Tvm) => {
            Translation::new("can drop NaN in a reduction")
        }
        "Cast" if is_run && !semantics.nan_is_true && node.result().dtype()? == DType::Bool => {
            Translation::new("takes NaN to be false")
        }
        "Cast" if is_run && semantics.truncates_through_int64 && node.result().dtype()? == DType::Int32 => {
            Translation::new("wraps a float that no int32 holds")
        }
        _ => return None,
    })
}

/// An attribute that is left out, and whose default differs.
fn defaults(node: &Subject) -> Option<Translation> {
    let (ours, theirs, habit) = match (node.target, node.op()) {
        (MxNet, "LeakyRelu") if node.omits("alpha") => {
            (Attribute::new("alpha", 0.01f32), Attribute::new("alpha", 0.25f32), "has a default slope of 0.25")
        }
        (PyTorch, "MaxPool" | "AveragePool") if node.omits("strides") => {
            let kernel = node.ints("kernel_shape")?;
            let [ours, theirs] =
                [vec![1; kernel.len()], kernel.to_vec()].map(|strides| Attribute::new("strides", strides));
            (ours, theirs, "strides by the kernel's size by default")
        }
        (PyTorch | MxNet, "AveragePool") if node.omits("count_include_pad") && node.version() >= 7 => {
            let [ours, theirs] = [0i64, 1].map(|counts| Attribute::new("count_include_pad", counts));
            (ours, theirs, "counts the padding in an average by default")
        }
        _ => return None,
    };
    let rewrite = Rewrite::attributes(&format!("Write ONNX's default `{}`", ours.name), true, vec![ours]);
    Some(Translation::everyday(habit).with([theirs]).rewritten(rewrite))
}

/// The pools' own rules and kernels follow the framework.
fn pool(node: &Subject) -> Translation {
    let habit = match (node.target, node.op()) {
        (OpenVino, "MaxPool") | (MxNet, _) if node.flag("ceil_mode") => "keeps a last window that holds only padding",
        (OpenVino, _) if node.flag("ceil_mode") => "divides a last window by its full size",
        _ => "places pooling windows in its own way",
    };
    let agreeing = node.shape(0).and_then(|input| agreeing_pool(node.node(), node.site.resolved, input));
    let rewrite =
        agreeing.map(|attributes| Rewrite::attributes("Replace `ceil_mode` by explicit pads", true, attributes));
    Translation::everyday(habit).rewritten(rewrite)
}

fn resize(node: &Subject) -> Option<Translation> {
    const COORDINATES: &str = "coordinate_transformation_mode";
    let modes = (node.string("mode")?, node.string(COORDINATES)?, node.string("nearest_mode")?);
    let (habit, attributes) = match (node.target, modes) {
        (PyTorch, ("nearest", "asymmetric", "floor") | ("nearest", "half_pixel", "round_prefer_ceil")) => return None,
        (PyTorch, ("nearest", ..)) => (
            "takes the nearest element from the left",
            vec![Attribute::new(COORDINATES, "asymmetric"), Attribute::new("nearest_mode", "floor")],
        ),
        (MxNet, ("linear", coordinates, _)) if coordinates != "align_corners" => {
            ("aligns the corners in a linear resize", vec![Attribute::new(COORDINATES, "align_corners")])
        }
        (Tvm, ("linear", ..)) if node.constant(2).is_some_and(|scales| !scales.is_empty()) => {
            let rewrite = agreeing_resize_sizes(node.node(), node.site.resolved, node.result()).map(|sizes| Rewrite {
                title: "Resize to sizes in place of scales".into(),
                safe: false,
                changes: vec![Change::LeaveOut(2), Change::SetOperand(3, sizes)],
            });
            return Some(Translation::everyday("works a scale out again from the rounded length").rewritten(rewrite));
        }
        _ => return None,
    };
    let rewrite = Rewrite::attributes(&format!("Resize as {} does", node.target.title()), false, attributes.clone());
    Some(Translation::everyday(habit).with(attributes).rewritten(rewrite))
}

fn reshape(node: &Subject) -> Option<Translation> {
    let (input, target) = (node.shape(0)?, node.constant(1)?.ints()?);
    if !target.contains(&0) || input.len() == target.len() || node.flag("allowzero") {
        return None;
    }
    let from_end = |(axis, &size): (usize, &i64)| match (axis + input.len()).checked_sub(target.len()) {
        _ if size != 0 => Dim::from(size),
        copied => copied.map_or(Dim::ONE, |axis| input[axis].clone()),
    };
    let operands = vec![(1, Fact::sizes(target.iter().enumerate().map(from_end).collect()))];
    let translation = Translation::everyday("counts from the last axis when a 0 in a Reshape copies one");
    Some(Translation { operands, ..translation }.rewritten(spelled_out(node)))
}

/// A Reshape target with no 0 in it.
pub(super) fn spelled_out(node: &Subject) -> Option<Rewrite> {
    let sizes: Vec<i64> = node.result().shape()?.iter().map(|dim| dim.as_i64().unwrap_or(-1)).collect();
    let is_spelled = node.has(1) && !sizes.contains(&0) && sizes.iter().filter(|&&size| size == -1).count() <= 1;
    is_spelled.then(|| Rewrite::operand("Spell out the copied sizes", 1, Tensor::int64s(&sizes)))
}

fn slice(node: &Subject) -> Option<Translation> {
    /// Exporters write "to the front" as any such number.
    const FAR: i64 = 1_000_000_000;
    let mut cuts = node.cuts().filter(|_| !node.is_folded())?;
    let mut habit = None;
    for cut in cuts.iter_mut().filter(|cut| cut.step < 0) {
        let front = -cut.size.unwrap_or(FAR);
        if cut.start < front {
            (cut.start, cut.end, habit) = (0, 0, Some("takes nothing backwards from before the first element"));
        } else if cut.end < front && node.target == CoreMl {
            (cut.end, habit) = (0, Some("stops a backward slice short of the first element"));
        }
    }
    let (starts, ends): (Vec<_>, Vec<_>) = cuts.iter().map(|cut| (cut.start, cut.end)).unzip();
    let like = |operand, bounds: Vec<i64>| {
        Some((operand, Tensor::from_i64(node.dtype(operand)?, &[cuts.len()], bounds).into()))
    };
    Some(Translation {
        operands: vec![like(1, starts)?, like(2, ends)?],
        preconditions: vec![Precondition::IsData],
        ..Translation::everyday(habit?)
    })
}

fn gather(node: &Subject) -> Option<Translation> {
    let given = node.constant(1)?;
    let indices = given.ints().filter(|indices| indices.iter().any(|&index| index < 0))?;
    let clipped = Tensor::from_i64(given.dtype(), given.shape(), indices.iter().map(|&index| index.max(0)).collect());
    let translation = Translation::everyday("clips a negative index to 0").rewritten(counted_from_front(node));
    Some(Translation { operands: vec![(1, clipped.into())], preconditions: vec![Precondition::IsData], ..translation })
}

/// Constant indices with none of them negative.
pub(super) fn counted_from_front(node: &Subject) -> Option<Rewrite> {
    let (given, size) = (node.constant(1)?, node.along_axis()?.1.as_i64()?);
    let written = given.ints()?;
    let indices = written.iter().map(|&index| if index < 0 { index.saturating_add(size) } else { index });
    let indices = Tensor::from_i64(given.dtype(), given.shape(), indices.collect());
    Some(Rewrite::operand("Count the indices from the front", 1, indices))
}
