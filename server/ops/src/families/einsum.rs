//! Einstein summation, computed as one matrix product for each operand.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Name, Tensor, with_data};

use super::matmul::product;
use crate::Trait::*;
use crate::numeric::walk;
use crate::{Computed, Cx, Inferred, Op, Refusal, Run, batching, ranges};

pub(super) const OPS: &[Op] = &[Op::new("Einsum", einsum)
    .batches(batching::computing::einsum)
    .range(ranges::weighted::einsum)
    .with(&[Arranges, MultipliesMatrices, CheckedOnlyWhenRun])
    .kernel(einsum_kernel)];

/// A letter's code; or, below [`LETTERS`], an axis of the ellipsis, counted from its end.
type Label = u8;

const LETTERS: Label = b'A';

/// The letters of one operand, and how many of them precede its ellipsis.
struct Term {
    letters: Vec<Label>,
    ellipsis: Option<usize>,
}

impl Term {
    fn parse(text: &str) -> Result<Term, String> {
        let letters = text.replacen("...", "", 1);
        match letters.chars().find(|letter| !letter.is_ascii_alphabetic()) {
            Some(stray) => Err(format!("takes only letters and one `...` in a term, not {stray:?}")),
            None => Ok(Term { letters: letters.into_bytes(), ellipsis: text.find("...") }),
        }
    }

    /// A label for each axis, given how many the ellipsis stands for.
    fn labels(&self, spare: usize) -> Vec<Label> {
        let Some(at) = self.ellipsis else { return self.letters.clone() };
        let hidden = (0..spare.min(LETTERS.into()) as Label).rev();
        self.letters[..at].iter().copied().chain(hidden).chain(self.letters[at..].iter().copied()).collect()
    }
}

struct Equation {
    inputs: Vec<Term>,
    output: Term,
}

impl Equation {
    fn parse(text: &str) -> Result<Equation, String> {
        let text = text.replace(' ', "");
        let (left, right) = text.split_once("->").map_or((&*text, None), |(left, right)| (left, Some(right)));
        let inputs = left.split(',').map(Term::parse).collect::<Result<Vec<_>, _>>()?;
        let mut uses = [0usize; 128];
        inputs.iter().flat_map(|term| &term.letters).for_each(|&letter| uses[usize::from(letter)] += 1);
        let Some(right) = right else {
            let letters = (0..128).filter(|&letter| uses[usize::from(letter)] == 1).collect();
            let ellipsis = inputs.iter().any(|term| term.ellipsis.is_some()).then_some(0);
            return Ok(Equation { inputs, output: Term { letters, ellipsis } });
        };
        let output = Term::parse(right)?;
        for &letter in &output.letters {
            if std::mem::take(&mut uses[usize::from(letter)]) == 0 {
                let fault =
                    if left.contains(char::from(letter)) { "twice in its result" } else { "only in its result" };
                return Err(format!("has the index `{}` {fault}", char::from(letter)));
            }
        }
        Ok(Equation { inputs, output })
    }
}

fn einsum(cx: &mut Cx) -> Inferred {
    let text = cx.string("equation")?;
    let equation = match Equation::parse(text) {
        Ok(equation) => equation,
        Err(what) => return cx.bad_attribute("equation", what),
    };
    if equation.inputs.len() != cx.input_count() {
        let (terms, operands) = (equation.inputs.len(), cx.input_count());
        let what =
            format!("needs a term for each operand, but {} has {terms} for {operands}", Name::new(text).quoted());
        return cx.bad_attribute("equation", what);
    }
    let mut sizes: Vec<Option<Dim>> = vec![None; 128];
    let mut widest = Some(0);
    for (operand, term) in equation.inputs.iter().enumerate() {
        let count = term.letters.len();
        let shape = match (term.ellipsis, cx.rank(operand)) {
            (Some(_), None) => {
                widest = None;
                vec![Dim::UNKNOWN; count].into()
            }
            (Some(_), Some(_)) => cx.shape_of_rank_at_least(operand, count)?.into(),
            (None, _) => cx.shape_of_rank(operand, count)?,
        };
        widest = widest.map(|widest| widest.max(shape.len() - count));
        let labels = term.labels(shape.len() - count);
        for (axis, (&label, dim)) in labels.iter().zip(shape.iter()).enumerate() {
            let why = || match label {
                LETTERS.. => format!("needs one size for the index `{}`", char::from(label)),
                _ => "needs the axes of its ellipses to broadcast".into(),
            };
            let is_fixed = |dim: &Dim| dim.as_i64().is_some_and(|size| size != 1);
            if let Some(first) = labels[..axis].iter().position(|&earlier| earlier == label) {
                cx.require_equal(&shape[first], dim, &why());
                continue;
            }
            sizes[usize::from(label)] = Some(match sizes[usize::from(label)].take() {
                None => dim.clone(),
                Some(size) if is_fixed(&size) && is_fixed(dim) => cx.require_equal(&size, dim, &why()),
                Some(size) => cx.broadcast(&[size], std::slice::from_ref(dim)).pop()?,
            });
        }
    }
    let labels = equation.output.labels(if equation.output.ellipsis.is_some() { widest? } else { 0 });
    cx.multiply_adds(|| Dim::product(sizes.iter().flatten()));
    cx.set_shape(0, labels.iter().map(|&label| sizes[usize::from(label)].clone().unwrap_or_default()).collect())
}

/// A tensor with a label for each axis.
struct Labelled {
    tensor: Tensor,
    labels: Vec<Label>,
}

impl Labelled {
    /// The elements along `groups` of labels, an axis for each group. A repeated label reads a diagonal, and one that
    /// the tensor lacks repeats its elements.
    fn arranged(&self, run: &Run, groups: &[&[Label]], sizes: &[usize]) -> Result<Tensor, Refusal> {
        let size = |label: &Label| sizes[usize::from(*label)];
        let (own, strides) = (self.tensor.shape(), walk::strides(self.tensor.shape()));
        let stride = |label: &Label| {
            let axes = (0..own.len()).filter(|&axis| self.labels[axis] == *label && own[axis] != 1);
            axes.map(|axis| strides[axis]).fold(0, usize::saturating_add)
        };
        let (shape, strides): (Vec<_>, Vec<_>) =
            groups.concat().iter().map(|label| (size(label), stride(label))).unzip();
        run.allow(&shape)?;
        let data = with_data!(self.tensor.data(), |items, wrap| wrap(walk::strided(items, &shape, &strides)));
        let merged = groups.iter().map(|group| group.iter().map(size).fold(1, usize::saturating_mul));
        Ok(Tensor::new(self.tensor.dtype(), &merged.collect::<Vec<_>>(), data))
    }

    /// The product with `other`, summed over the labels that are not `kept`.
    fn contract(&self, run: &mut Run, other: &Labelled, kept: &[bool], sizes: &[usize]) -> Result<Labelled, Refusal> {
        let those = |test: &dyn Fn(bool, bool, bool) -> bool| -> Vec<Label> {
            let fits = |label: &Label| {
                test(self.labels.contains(label), other.labels.contains(label), kept[usize::from(*label)])
            };
            (0..128).filter(fits).collect()
        };
        let (batch, summed) = (those(&|a, b, kept| a && b && kept), those(&|a, b, kept| (a || b) && !kept));
        let (rows, columns) = (those(&|a, b, kept| a && !b && kept), those(&|a, b, kept| !a && b && kept));
        let a = self.arranged(run, &[&batch, &rows, &summed], sizes)?;
        let b = other.arranged(run, &[&batch, &summed, &columns], sizes)?;
        let labels = [batch, rows, columns].concat();
        let shape: Vec<_> = labels.iter().map(|&label| sizes[usize::from(label)]).collect();
        Ok(Labelled { tensor: product(run, &a, &b, &shape)?, labels })
    }
}

fn einsum_kernel(run: &mut Run) -> Computed {
    let equation = Equation::parse(run.string("equation").unwrap_or_default()).map_err(Refusal::Unsupported)?;
    let (dtype, shape) = (run.dtype(0)?, run.shape(0)?);
    let working = if dtype.is_float() && dtype.bits() < 32 { DType::Float } else { dtype };
    let wanted = equation.output.labels(shape.len().saturating_sub(equation.output.letters.len()));
    let (mut sizes, mut last_use, mut operands) = ([1; 128], [0; 128], Vec::new());
    for (operand, (term, tensor)) in equation.inputs.iter().zip(run.inputs()).enumerate() {
        let labels = term.labels(tensor.rank().saturating_sub(term.letters.len()));
        for (&label, &size) in labels.iter().zip(tensor.shape()) {
            last_use[usize::from(label)] = operand;
            sizes[usize::from(label)] = if size == 1 { sizes[usize::from(label)] } else { size };
        }
        operands.push(Labelled { tensor: tensor.clone(), labels });
    }
    wanted.iter().for_each(|&label| last_use[usize::from(label)] = usize::MAX);
    let mut result = Labelled { tensor: Tensor::scalar(working, 1.0), labels: Vec::new() };
    for (operand, next) in operands.iter().enumerate() {
        result = result.contract(run, next, &last_use.map(|last| last > operand), &sizes)?;
    }
    let result = result.arranged(run, &[&wanted], &sizes)?.reshaped(&shape);
    Ok(vec![if working == dtype { result } else { Tensor::from_f32(dtype, &shape, result.to_f32().into_owned()) }])
}
