//! Small operands on which to evaluate a node whose own are not known.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Tensor, Value};

use super::Subject;
use super::widths::is_elementwise;

/// The most elements in a sample, or in a result computed from samples.
pub(super) const MOST_ELEMENTS: usize = 1 << 16;
/// The sizes tried for a symbolic axis: two in a row show what depends on parity.
const TRIED_SIZES: [usize; 2] = [5, 6];

/// How likely a sample is to occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rarity {
    /// The operands are constants, or hold 1, which nearly any tensor can.
    Certain,
    /// Small numbers of either sign.
    Ordinary,
    /// NaN, infinity and very large numbers.
    Extreme,
}

/// Operands for one evaluation.
pub(super) struct Trial {
    pub inputs: Vec<Option<Fact>>,
    /// The operands that are made up.
    pub sampled: Vec<usize>,
    pub rarity: Rarity,
}

/// The trials of a node, the likeliest first.
pub(super) fn trials(node: &Subject) -> Vec<Trial> {
    let own: Vec<Option<Fact>> = node.site.inputs.iter().map(|fact| fact.cloned()).collect();
    if own.iter().flatten().all(|fact| fact.constant().is_some()) {
        return vec![Trial { inputs: own, sampled: Vec::new(), rarity: Rarity::Certain }];
    } else if is_elementwise(node.op()) {
        let rarities = [Rarity::Certain, Rarity::Ordinary, Rarity::Extreme];
        return rarities.into_iter().filter_map(|rarity| elementwise(node, &own, rarity)).collect();
    }
    let is_reduction = node.op().starts_with("Reduce");
    let trial = |(shape, changed): (Vec<usize>, Option<(usize, Tensor)>)| {
        let count = Tensor::count(&shape).filter(|&count| count <= MOST_ELEMENTS)?;
        let value = |at: usize| if is_reduction && at == count / 2 { f64::NAN } else { (at + 1) as f64 };
        let ramp = Tensor::from_f64(node.dtype(0)?, &shape, (0..count).map(value).collect());
        let mut inputs = own.clone();
        for (operand, tensor) in [(0, ramp)].into_iter().chain(changed) {
            *inputs.get_mut(operand)? = Some(tensor.into());
        }
        let rarity = if is_reduction && count > 0 { Rarity::Extreme } else { Rarity::Ordinary };
        Some(Trial { inputs, sampled: vec![0], rarity })
    };
    let shapes = TRIED_SIZES.into_iter().flat_map(|tried| small_shapes(node, tried).unwrap_or_default());
    let is_static = node.fact(0).count().is_some();
    let count = if is_static { small_shapes(node, 0).map_or(0, |shapes| shapes.len()) } else { usize::MAX };
    shapes.take(count).filter_map(trial).collect()
}

fn values(dtype: DType, rarity: Rarity) -> &'static [f64] {
    match rarity {
        _ if dtype == DType::Bool => &[1.0, 0.0],
        Rarity::Certain => &[1.0],
        Rarity::Ordinary if dtype.is_float() => &[2.5, -1.0, -7.0, 3.0, 0.0],
        Rarity::Ordinary if dtype == DType::Int8 => &[3.0, 2.0, -7.0, 100.0, -128.0],
        Rarity::Ordinary if dtype == DType::Uint8 => &[3.0, 2.0, 100.0, 200.0],
        Rarity::Ordinary if dtype.is_signed() => &[3.0, 2.0, 7.0, -7.0],
        Rarity::Ordinary => &[3.0, 2.0, 7.0],
        Rarity::Extreme if dtype.is_float() => &[f64::NAN, 3e9, 1.0],
        Rarity::Extreme if dtype == DType::Int64 => &[16_777_217.0, 1_099_511_627_777.0, -1.0, i64::MIN as f64],
        Rarity::Extreme if dtype == DType::Int32 => &[16_777_217.0, -1.0, i32::MIN as f64],
        Rarity::Extreme => &[],
    }
}

/// Each unknown value gets an axis of its own, so that broadcasting tries every combination.
fn elementwise(node: &Subject, own: &[Option<Fact>], rarity: Rarity) -> Option<Trial> {
    let rank = own.iter().flatten().filter_map(Fact::constant).map(Tensor::rank).max().unwrap_or(0);
    let (mut inputs, mut sampled, mut names) = (own.to_vec(), Vec::new(), Vec::new());
    for (operand, input) in inputs.iter_mut().enumerate() {
        let Some(fact) = input.as_mut().filter(|fact| fact.constant().is_none()) else { continue };
        // Of sizes, only that they can be 1 is safe to say; of large constants, nothing.
        let is_size = matches!(fact.value, Value::Sizes(_) | Value::Ratios(_) | Value::Span { .. });
        if matches!(fact.value, Value::Stored(_)) || (is_size && rarity != Rarity::Certain) || names.len() > 2 {
            return None;
        }
        let name = node.node().input(operand)?;
        if !names.contains(&name) {
            names.push(name);
            sampled.push(operand);
        }
        let values = values(fact.dtype()?, rarity);
        let mut shape = vec![1; rank + 1 + names.iter().position(|&other| other == name)?];
        shape[0] = values.len();
        *fact = Tensor::from_f64(fact.dtype()?, &shape, values.to_vec()).into();
    }
    Some(Trial { inputs, sampled, rarity })
}

type SmallShape = (Vec<usize>, Option<(usize, Tensor)>);

/// Shapes for the first operand at which the node does what it does at its own, each with any operand that must change
/// to fit. `tried` stands for a symbolic size.
fn small_shapes(node: &Subject, tried: usize) -> Option<Vec<SmallShape>> {
    let input = node.shape(0)?;
    let size = |dim: &Dim| dim.as_i64().and_then(|size| usize::try_from(size).ok()).unwrap_or(tried);
    let mut shape = vec![1; input.len()];
    match node.op() {
        "ReduceMin" | "ReduceMax" => shape = input.iter().map(|dim| size(dim).min(3)).collect(),
        "Gather" => {
            let ((axis, dim), indices) = (node.along_axis()?, node.constant(1)?.ints()?);
            let reach = indices.iter().map(|index| index.unsigned_abs() as usize).max()?;
            shape[axis] = if dim.as_i64().is_some() { size(dim) } else { reach.saturating_add(tried) };
        }
        // Only averages differ in value at one shape, and only at their edges: whole strides between can go.
        "AveragePool" => {
            for (axis, &kernel) in node.ints("kernel_shape")?.iter().enumerate() {
                let stride = node
                    .ints("strides")
                    .and_then(|strides| strides.get(axis))
                    .map_or(1, |&stride| stride.max(1) as usize);
                let (whole, enough) =
                    (size(input.get(axis + 2)?), (kernel as usize).saturating_mul(2).saturating_add(4));
                shape[axis + 2] = whole - whole.saturating_sub(enough) / stride * stride;
            }
        }
        "Resize" if node.omits("axes") => return resized_axes(node, &size),
        _ => return None,
    }
    Some(vec![(shape, None)])
}

/// A Resize of each changing axis on its own.
fn resized_axes(node: &Subject, size: &dyn Fn(&Dim) -> usize) -> Option<Vec<SmallShape>> {
    let (input, output) = (node.shape(0)?, node.result().shape()?);
    let scales = node.constant(2).filter(|scales| scales.len() == input.len());
    let alone = |axis: usize| {
        let (mut shape, mut given) = (vec![1; input.len()], vec![1.0; input.len()]);
        shape[axis] = size(&input[axis]);
        let (operand, dtype) = if scales.is_some() { (2, DType::Float) } else { (3, DType::Int64) };
        given[axis] = match scales {
            Some(scales) => scales.to_f64()[axis],
            None => output[axis].evaluate(&|_| Some(shape[axis] as i64))? as f64,
        };
        Some((shape, Some((operand, Tensor::from_f64(dtype, &[input.len()], given)))))
    };
    Some(
        (0..input.len())
            .filter(|&axis| output.get(axis).is_some_and(|dim| *dim != input[axis]))
            .filter_map(alone)
            .collect(),
    )
}
