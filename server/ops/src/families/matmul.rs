//! Products of matrices, and determinants.

use tensorlint_dims::Dim;
use tensorlint_graph::{Data, Shape, Tensor, parallel};

use crate::Trait::*;
use crate::numeric::gemm::{self, Element, Matrix};
use crate::numeric::{walk, wrapped};
use crate::{Computed, Cx, Inferred, Op, Refusal, Run, batching, code, opsets, ranges};

pub(super) const OPS: &[Op] = &[
    Op::new("MatMul", matmul)
        .batches(batching::computing::matmul)
        .range(ranges::weighted::matrix_product)
        .with(&[Arranges, MultipliesMatrices, HasLearnedWeights])
        .kernel(matmul_kernel),
    Op::new("Gemm", general)
        .converts(opsets::layers::gemm)
        .batches(batching::computing::gemm)
        .range(ranges::weighted::general_product)
        .with(&[Arranges, MultipliesMatrices, HasLearnedWeights])
        .kernel(general_kernel),
    Op::new("GroupedMatMul", grouped).with(&[MultipliesMatrices]).kernel(grouped_kernel),
    Op::new("Det", det).kernel(det_kernel),
];

const INNER: &str = "needs equal inner sizes";

/// The shape of NumPy's `matmul` of two operands. It counts the multiply-adds.
pub(crate) fn product_shape(cx: &mut Cx, left: usize, right: usize) -> Option<Shape> {
    let (a, b) = (cx.shape_of_rank_at_least(left, 1), cx.shape_of_rank_at_least(right, 1));
    let (a, b) = (a?, b?);
    let ((a_batch, a_matrix), (b_batch, b_matrix)) =
        (a.split_at(a.len().saturating_sub(2)), b.split_at(b.len().saturating_sub(2)));
    let ((a_inner, rows), (b_inner, columns)) = (a_matrix.split_last()?, b_matrix.split_first()?);
    let inner = cx.require_equal(a_inner, b_inner, INNER);
    let mut shape = cx.broadcast(a_batch, b_batch);
    shape.extend(rows.iter().chain(columns).cloned());
    cx.multiply_adds(|| Dim::product(&shape) * inner);
    Some(shape)
}

fn matmul(cx: &mut Cx) -> Inferred {
    let shape = product_shape(cx, 0, 1)?;
    cx.set_shape(0, shape)
}

fn matmul_kernel(run: &mut Run) -> Computed {
    let (a, b, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    Ok(vec![product(run, a, b, &shape)?])
}

/// NumPy's `matmul` of two tensors of one dtype, whose result has `shape`.
pub(crate) fn product(run: &mut Run, a: &Tensor, b: &Tensor, shape: &[usize]) -> Result<Tensor, Refusal> {
    let (dtype, count, p, q) = (a.dtype(), run.allow(shape)?, a.shape(), b.shape());
    Ok(match (a.data(), b.data()) {
        (Data::F32(x), Data::F32(y)) => Tensor::from_f32(dtype, shape, gemm::matmul((x, p), (y, q), count)),
        (Data::F64(x), Data::F64(y)) => Tensor::from_f64(dtype, shape, gemm::matmul((x, p), (y, q), count)),
        _ => {
            let (Some(x), Some(y)) = (a.ints(), b.ints()) else {
                return Err(Refusal::unsupported(format!("it is not defined on {}", run.dtype_name(dtype))));
            };
            let sums = gemm::matmul((&x, p), (&y, q), count);
            wrapped(run, dtype, shape, &sums.into_iter().map(|sum| dtype.widen(sum)).collect::<Vec<_>>())
        }
    })
}

fn general(cx: &mut Cx) -> Inferred {
    let mut a = if cx.version() < 29 {
        cx.set_rank(0, 2);
        cx.shape_of_rank(0, 2)?.into_owned()
    } else {
        cx.shape_of_rank_at_least(0, 1)?.to_vec()
    };
    let (b, b_turned) = (cx.shape_of_rank(1, 2)?, usize::from(cx.flag("transB")));
    if let ([.., rows, columns], true) = (&mut a[..], cx.flag("transA")) {
        std::mem::swap(rows, columns);
    }
    let inner = cx.require_equal(&a.pop()?, &b[b_turned], INNER);
    a.push(b[1 - b_turned].clone());
    cx.multiply_adds(|| Dim::product(&a) * inner);
    cx.require_broadcasts_to(2, &a);
    cx.set_shape(0, a)
}

/// The product of Gemm's first two operands, each turned as its attribute says.
fn turned_product<T: Element>(run: &Run, [a, b]: [&[T]; 2], count: usize) -> Result<Vec<T>, Refusal> {
    let (a_shape, &[rows, columns]) = (run.input(0)?.shape(), run.input(1)?.shape()) else {
        return Err(Refusal::unsupported("its second operand is no matrix"));
    };
    let mut sums = parallel::blank(count);
    if count == 0 || a.is_empty() {
        return Ok(sums);
    }
    let b = Matrix::new(b, rows, columns);
    let (b, inner, width) = if run.flag("transB") { (b.transposed(), columns, rows) } else { (b, rows, columns) };
    match *a_shape {
        [.., _, height] if run.flag("transA") => {
            for (a, sums) in a.chunks_exact(inner * height).zip(sums.chunks_exact_mut(height * width)) {
                gemm::gemm(Matrix::new(a, inner, height).transposed(), b, sums);
            }
        }
        _ => gemm::gemm(Matrix::new(a, a.len() / inner, inner), b, &mut sums),
    }
    Ok(sums)
}

fn general_kernel(run: &mut Run) -> Computed {
    let (a, b, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    let (dtype, count) = (a.dtype(), run.allow(&shape)?);
    let [alpha, beta] = ["alpha", "beta"].map(|name| run.float(name).map_or(1.0, f64::from));
    let zero = Tensor::scalar(dtype, 0.0);
    let c = run.optional(2).filter(|_| beta != 0.0).unwrap_or(&zero);
    if alpha.fract() == 0.0
        && beta.fract() == 0.0
        && let (Some(x), Some(y), Some(z)) = (a.ints(), b.ints(), c.ints())
    {
        let sums = turned_product(run, [&x, &y], count)?;
        let scaled = |factor: f64, term: i64| (factor as i128).wrapping_mul(dtype.widen(term));
        let add = |sum, z| scaled(alpha, sum).wrapping_add(scaled(beta, z));
        let exact = walk::zip(&shape, (&sums, &shape), (&z, c.shape()), add);
        return Ok(vec![wrapped(run, dtype, &shape, &exact)]);
    }
    if let (Data::F32(x), Data::F32(y)) = (a.data(), b.data()) {
        let add = |sum: f32, c: f32| (alpha * f64::from(sum) + beta * f64::from(c)) as f32;
        let results = walk::zip(&shape, (&turned_product(run, [x, y], count)?, &shape), (&c.to_f32(), c.shape()), add);
        return Ok(vec![Tensor::from_f32(dtype, &shape, results)]);
    }
    let sums = turned_product(run, [&a.to_f64(), &b.to_f64()], count)?;
    let results = walk::zip(&shape, (&sums, &shape), (&c.to_f64(), c.shape()), |sum, c| alpha * sum + beta * c);
    Ok(vec![Tensor::from_f64(dtype, &shape, results)])
}

/// `[M, K], [G, K, N], [M, S] -> [M, S, N]`
fn grouped(cx: &mut Cx) -> Inferred {
    cx.set_rank(0, 3);
    let (x, weights, chosen) = (cx.shape_of_rank(0, 2)?, cx.shape_of_rank(1, 3)?, cx.shape_of_rank(2, 2)?);
    let turned = usize::from(cx.flag("transB"));
    let inner = cx.require_equal(&x[1], &weights[1 + turned], INNER);
    let rows = cx.require_equal(&x[0], &chosen[0], "needs a row of group indices for each row of its input");
    let width = &weights[2 - turned];
    cx.require_shape(3, &[weights[0].clone(), width.clone()], "needs a row of biases for each group");
    let shape = vec![rows, chosen[1].clone(), width.clone()];
    cx.multiply_adds(|| Dim::product(&shape) * inner);
    cx.set_shape(0, shape)
}

fn grouped_kernel(run: &mut Run) -> Computed {
    let (x, weights, chosen, shape) = (run.input(0)?, run.input(1)?, run.input(2)?, run.shape(0)?);
    let (groups, inner, selections, width) = (weights.shape()[0], x.shape()[1], shape[1], shape[2]);
    let (rows, matrices, biases) = (x.to_f64(), weights.to_f64(), run.optional(3).map(Tensor::to_f64));
    let mut sums = vec![0.0; run.allow(&shape)?];
    for (at, &index) in chosen.ints().unwrap_or_default().iter().enumerate() {
        let Some(group) = usize::try_from(index).ok().filter(|&group| group < groups) else {
            return Err(run.fails(
                code::INDEX_OUT_OF_RANGE,
                2,
                format!("has {groups} groups, but selects group {index}"),
            ));
        };
        let (sums, matrix) = (&mut sums[at * width..][..width], &matrices[group * (inner * width)..]);
        let matrix = match run.flag("transB") {
            true => Matrix::new(matrix, width, inner).transposed(),
            false => Matrix::new(matrix, inner, width),
        };
        gemm::gemm(Matrix::new(&rows[at / selections * inner..], 1, inner), matrix, sums);
        if let Some(biases) = &biases {
            sums.iter_mut().zip(&biases[group * width..]).for_each(|(sum, bias)| *sum += bias);
        }
    }
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, sums)])
}

/// `[.., M, M] -> [..]`
fn det(cx: &mut Cx) -> Inferred {
    let x = cx.shape_of_rank_at_least(0, 2)?;
    let (leading, matrix) = x.split_at(x.len() - 2);
    let side = cx.require_equal(&matrix[0], &matrix[1], "needs square matrices");
    cx.multiply_adds(|| Dim::product(x) * side);
    cx.set_shape(0, leading.to_vec())
}

fn det_kernel(run: &mut Run) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let side = x.shape().last().copied().unwrap_or(0);
    let mut items = x.to_f64().into_owned();
    let results = (0..run.allow(&shape)?).map(|at| determinant(&mut items[at * side * side..][..side * side], side));
    Ok(vec![Tensor::from_f64(x.dtype(), &shape, results.collect())])
}

/// Gaussian elimination with partial pivoting.
fn determinant(matrix: &mut [f64], side: usize) -> f64 {
    let mut product = 1.0;
    for step in 0..side {
        let magnitude = |row: &usize| matrix[row * side + step].abs();
        let best = (step..side).max_by(|a, b| magnitude(a).total_cmp(&magnitude(b))).unwrap_or(step);
        if best != step {
            (step..side).for_each(|column| matrix.swap(step * side + column, best * side + column));
            product = -product;
        }
        let (above, below) = matrix.split_at_mut((step + 1) * side);
        let pivot = &above[step * side + step..];
        if pivot[0] == 0.0 {
            return 0.0;
        }
        product *= pivot[0];
        for row in below.chunks_exact_mut(side) {
            let factor = row[step] / pivot[0];
            row[step..].iter_mut().zip(pivot).for_each(|(item, pivot)| *item -= factor * pivot);
        }
    }
    product
}
