//! Products of matrices, and determinants.

use tensorlint_dims::Dim;
use tensorlint_graph::{Data, Shape, Tensor};

use crate::numeric::gemm::{self, Element, Matrix};
use crate::numeric::{walk, wrapped};
use crate::{Computed, Cx, Inferred, Op, Refusal, Run};

pub(super) const OPS: &[Op] = &[
    Op::new("MatMul", matmul).kernel(matmul_kernel),
    Op::new("Gemm", general).kernel(general_kernel),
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
        (Data::Int(x), Data::Int(y)) => {
            let sums = gemm::matmul((x, p), (y, q), count);
            wrapped(run, dtype, shape, &sums.into_iter().map(|sum| dtype.widen(sum)).collect::<Vec<_>>())
        }
        _ => return Err(Refusal::unsupported(format!("it is not defined on {dtype}"))),
    })
}

fn general(cx: &mut Cx) -> Inferred {
    cx.set_rank(0, 2);
    let (a, b) = (cx.shape_of_rank(0, 2)?, cx.shape_of_rank(1, 2)?);
    let (a_turned, b_turned) = (usize::from(cx.flag("transA")), usize::from(cx.flag("transB")));
    let inner = cx.require_equal(&a[1 - a_turned], &b[b_turned], INNER);
    let shape = vec![a[a_turned].clone(), b[1 - b_turned].clone()];
    cx.multiply_adds(|| Dim::product(&shape) * inner);
    cx.require_broadcasts_to(2, &shape);
    cx.set_shape(0, shape)
}

/// The product of Gemm's first two operands, each turned as its attribute says.
fn turned_product<T: Element>(run: &Run, items: [&[T]; 2], count: usize) -> Result<Vec<T>, Refusal> {
    let matrix = |operand: usize, turned| match *run.input(operand)?.shape() {
        [rows, columns] if run.flag(turned) => Ok(Matrix::new(items[operand], rows, columns).transposed()),
        [rows, columns] => Ok(Matrix::new(items[operand], rows, columns)),
        _ => Err(Refusal::unsupported("its operands are not matrices")),
    };
    let mut sums = vec![T::default(); count];
    gemm::gemm(matrix(0, "transA")?, matrix(1, "transB")?, &mut sums);
    Ok(sums)
}

fn general_kernel(run: &mut Run) -> Computed {
    let (a, b, shape) = (run.input(0)?, run.input(1)?, run.shape(0)?);
    let (dtype, count) = (a.dtype(), run.allow(&shape)?);
    let [alpha, beta] = ["alpha", "beta"].map(|name| run.float(name).map_or(1.0, f64::from));
    let zero = Tensor::scalar(dtype, 0.0);
    let c = run.optional(2).filter(|_| beta != 0.0).unwrap_or(&zero);
    let sums: Vec<f64> = match (a.data(), b.data(), c.data()) {
        (Data::F32(x), Data::F32(y), _) => turned_product(run, [x, y], count)?.into_iter().map(f64::from).collect(),
        (Data::Int(x), Data::Int(y), Data::Int(z)) if alpha.fract() == 0.0 && beta.fract() == 0.0 => {
            let sums = turned_product(run, [x, y], count)?;
            let scaled = |factor: f64, term: i64| (factor as i128).wrapping_mul(dtype.widen(term));
            let exact = walk::zip(&shape, (&sums, &shape), (z, c.shape()), |sum, z| {
                scaled(alpha, sum).wrapping_add(scaled(beta, z))
            });
            return Ok(vec![wrapped(run, dtype, &shape, &exact)]);
        }
        _ => turned_product(run, [&a.to_f64(), &b.to_f64()], count)?,
    };
    let results = walk::zip(&shape, (&sums, &shape), (&c.to_f64(), c.shape()), |sum, c| alpha * sum + beta * c);
    Ok(vec![Tensor::from_f64(dtype, &shape, results)])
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
