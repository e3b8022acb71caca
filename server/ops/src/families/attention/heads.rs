//! What every attention op is made of: sequences split into heads, and scaled dot products between them.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Tensor};

use crate::numeric::gemm::{Matrix, product};
use crate::numeric::walk;
use crate::{Cx, Refusal, Run};

/// `[batch, heads, length, width]`
pub(super) type HeadShape = [Dim; 4];

/// The positive number of heads in an attribute.
pub(super) fn head_count(cx: &mut Cx, attribute: &str) -> Option<i64> {
    match cx.int(attribute) {
        Some(count @ 1..) => Some(count),
        Some(count) => cx.bad_attribute(attribute, format!("needs `{attribute}` of 1 or more, not {count}")),
        None => cx.bad_attribute(attribute, format!("needs `{attribute}` to split an input of rank 3 into heads")),
    }
}

/// `[batch, length, heads * width]` as heads.
pub(super) fn split_shape(cx: &mut Cx, shape: &[Dim], heads: i64) -> HeadShape {
    let width = cx.require_multiple(&shape[2], &heads.into(), "needs a hidden size that splits into its heads");
    [shape[0].clone(), heads.into(), shape[1].clone(), width]
}

/// An operand as heads: of rank 4 as it is, or of rank 3 split by the count in `attribute`.
pub(super) fn head_shape(cx: &mut Cx, operand: usize, attribute: &str) -> Option<HeadShape> {
    match cx.shape(operand) {
        None => Some(HeadShape::default()),
        Some([batch, heads, length, width]) => Some([batch, heads, length, width].map(Dim::clone)),
        Some(shape @ [_, _, _]) => head_count(cx, attribute).map(|heads| split_shape(cx, shape, heads)),
        Some(_) => cx.wrong_rank(operand, "3 or 4"),
    }
}

/// The keys or values `new` after the cache in `operand`, if there is one.
pub(super) fn cached_shape(cx: &mut Cx, operand: usize, new: &HeadShape) -> Option<HeadShape> {
    if !cx.has(operand) {
        return Some(new.clone());
    }
    let past = cx.shape_of_rank(operand, 4)?;
    Some(appended_shape(cx, &past, new))
}

/// The keys or values `new` after those in `past`, of rank 4.
pub(super) fn appended_shape(cx: &mut Cx, past: &[Dim], new: &HeadShape) -> HeadShape {
    [
        cx.require_equal(&new[0], &past[0], "needs a cache for the same batch"),
        cx.require_equal(&new[1], &past[1], "needs a cache with as many heads"),
        &past[2] + &new[2],
        cx.require_equal(&new[3], &past[3], "needs a cache with heads of the same size"),
    ]
}

/// Checks queries, keys and values against each other. Gives the shapes of the result and of the scores.
pub(super) fn attended_shapes(cx: &mut Cx, q: &HeadShape, k: &HeadShape, v: &HeadShape) -> (HeadShape, HeadShape) {
    let batch = cx.require_equal(&q[0], &k[0], "needs queries and keys for the same batch");
    cx.require_equal(&k[0], &v[0], "needs keys and values for the same batch");
    let shared = cx.require_equal(&k[1], &v[1], "needs as many value heads as key heads");
    if shared != q[1] && cx.require_at_most(&Dim::ONE, &shared, "needs at least one key head") {
        cx.require_multiple(&q[1], &shared, "needs equally many query heads for each key head");
    }
    let length = cx.require_equal(&k[2], &v[2], "needs a value for each key");
    cx.require_equal(&q[3], &k[3], "needs query and key heads of the same size");
    let scores = [batch.clone(), q[1].clone(), q[2].clone(), length];
    cx.multiply_adds(|| Dim::product(&scores) * (&q[3] + &v[3]));
    ([batch, q[1].clone(), q[2].clone(), v[3].clone()], scores)
}

/// Heads as `[batch, length, heads * width]`.
pub(super) fn merged_shape([batch, heads, length, width]: HeadShape) -> Vec<Dim> {
    vec![batch, length, heads * width]
}

/// Sequences of vectors, head by head.
#[derive(Clone)]
pub(super) struct Heads {
    pub values: Vec<f64>,
    /// `[batch, heads, length, width]`
    pub shape: [usize; 4],
}

impl Heads {
    /// From elements in the order `[batch, length, heads, width]`.
    pub fn split(values: &[f64], [batch, length, heads, width]: [usize; 4]) -> Heads {
        let values = walk::permute(values, &[batch, length, heads, width], &[0, 2, 1, 3]).into_owned();
        Heads { values, shape: [batch, heads, length, width] }
    }

    /// A tensor of rank 3 split into `heads`; or else one of rank 4 or less as it is, padded with leading axes.
    pub fn of(tensor: &Tensor, heads: Option<i64>) -> Heads {
        if let (&[batch, length, hidden], Some(heads)) = (tensor.shape(), heads) {
            return Heads::split(&tensor.to_f64(), [batch, length, heads as usize, hidden / heads as usize]);
        }
        let mut shape = [1; 4];
        shape.iter_mut().rev().zip(tensor.shape().iter().rev()).for_each(|(size, own)| *size = *own);
        Heads { values: tensor.to_f64().into_owned(), shape }
    }

    /// The `count` heads that start at column `start` of the rows of `packed`, of shape `[batch, length, columns]`.
    pub fn unpack(packed: &[f64], shape: &[usize], start: usize, count: usize, width: usize) -> Heads {
        let rows = packed.chunks(shape[2].max(1)).flat_map(|row| &row[start..][..count * width]);
        Heads::split(&rows.copied().collect::<Vec<_>>(), [shape[0], shape[1], count, width])
    }

    pub fn length(&self) -> usize {
        self.shape[2]
    }

    /// One head of one sample. An axis of size 1 broadcasts.
    pub fn head(&self, sample: usize, head: usize) -> &[f64] {
        let [batch, heads, length, width] = self.shape;
        &self.values[(sample % batch * heads + head % heads) * length * width..][..length * width]
    }

    /// One vector. An axis of size 1 broadcasts.
    pub fn row(&self, [sample, head, position]: [usize; 3]) -> &[f64] {
        &self.head(sample, head)[position % self.length() * self.shape[3]..][..self.shape[3]]
    }

    /// Calls `change` on each vector, with its sample, head and position.
    pub fn change_rows(&mut self, mut change: impl FnMut([usize; 3], &mut [f64])) {
        let [_, heads, length, width] = self.shape;
        for (at, row) in self.values.chunks_mut(width.max(1)).enumerate() {
            change([at / length / heads, at / length % heads, at % length], row);
        }
    }

    /// These positions after those of `past`.
    pub fn after(self, past: Option<Heads>) -> Heads {
        let Some(past) = past else { return self };
        let [batch, heads, length, width] = self.shape;
        let count = if self.values.is_empty() && past.values.is_empty() { 0 } else { batch * heads };
        let both = (0..count).flat_map(|at| [past.head(at / heads, at % heads), self.head(at / heads, at % heads)]);
        Heads { values: both.collect::<Vec<_>>().concat(), shape: [batch, heads, past.length() + length, width] }
    }

    pub fn tensor(self, dtype: DType) -> Tensor {
        Tensor::from_f64(dtype, &self.shape, self.values)
    }

    /// As a tensor of `shape`, which is of rank 3 if the heads are to be merged.
    pub fn shaped(self, dtype: DType, shape: &[usize]) -> Tensor {
        let order = if shape.len() == 3 { [0, 2, 1, 3] } else { [0, 1, 2, 3] };
        Tensor::from_f64(dtype, shape, walk::permute(&self.values, &self.shape, &order).into_owned())
    }
}

/// The dot product of each query with each key, as `[batch, heads, queries, keys]`. `scale` defaults to `width^-0.5`.
pub(super) fn scores(run: &Run, q: &Heads, k: &Heads, scale: Option<f32>) -> Result<Heads, Refusal> {
    let shape = [q.shape[0], q.shape[1], q.length(), k.length()];
    let (mut values, width) = (Vec::with_capacity(run.allow(&shape)?), q.shape[3]);
    let scale = scale.map_or((width as f64).sqrt().recip(), f64::from);
    for (sample, head) in pairs(&shape) {
        let keys = Matrix::new(k.head(sample, head / (q.shape[1] / k.shape[1])), k.length(), width);
        let products = product(Matrix::new(q.head(sample, head), q.length(), width), keys.transposed());
        values.extend(products.into_iter().map(|score| score * scale));
    }
    Ok(Heads { values, shape })
}

/// Each sample and head of a tensor of heads, unless it is empty.
fn pairs(shape: &[usize; 4]) -> impl Iterator<Item = (usize, usize)> + use<> {
    let (count, heads) = (if shape.contains(&0) { 0 } else { shape[0] * shape[1] }, shape[1]);
    (0..count).map(move |at| (at / heads, at % heads))
}

/// Squeezes scores into `-cap..cap`, if there is a cap.
pub(super) fn soft_cap(scores: &mut Heads, cap: Option<f32>) {
    if let Some(cap) = cap.filter(|&cap| cap > 0.0).map(f64::from) {
        scores.values.iter_mut().for_each(|score| *score = cap * (*score / cap).tanh());
    }
}

/// Turns scores into weights. `sink` is the score of a further key with no value. A row that is all masked gives zeros.
pub(super) fn softmax(row: &mut [f64], sink: Option<f64>) {
    let sink = sink.unwrap_or(f64::NEG_INFINITY);
    if row.iter().all(|&score| score == f64::NEG_INFINITY) {
        return row.fill(0.0);
    }
    let greatest = row.iter().copied().fold(sink, f64::max);
    row.iter_mut().for_each(|score| *score = (*score - greatest).exp());
    let total = row.iter().sum::<f64>() + (sink - greatest).exp();
    row.iter_mut().for_each(|weight| *weight /= total);
}

/// Masks every key outside `first..=last`.
pub(super) fn keep_between(row: &mut [f64], first: i64, last: i64) {
    let hidden = row.iter_mut().zip(0..).filter(|(_, key)| !(first..=last).contains(key));
    hidden.for_each(|(score, _)| *score = f64::NEG_INFINITY);
}

/// The values summed by `weights`.
pub(super) fn weigh(run: &Run, weights: &Heads, v: &Heads) -> Result<Heads, Refusal> {
    let [batch, heads, queries, keys] = weights.shape;
    let shape = [batch, heads, queries, v.shape[3]];
    let mut values = Vec::with_capacity(run.allow(&shape)?);
    for (sample, head) in pairs(&shape) {
        let own = Matrix::new(v.head(sample, head / (heads / v.shape[1])), keys, shape[3]);
        values.extend(product(Matrix::new(weights.head(sample, head), queries, keys), own));
    }
    Ok(Heads { values, shape })
}
