//! Matrix products.

use std::borrow::Cow;
use std::ops::{Add, Mul, Range};

use rayon::prelude::*;
use tensorlint_graph::parallel;

use super::walk;

/// A product is cut into bands of about this many multiply-adds, which threads take one at a time.
const BAND_WORK: usize = 1 << 22;
/// Each band reads all of one operand, so a thin one would be slow.
const THINNEST_BAND: usize = 128;

/// A view of a matrix, or of its transpose.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T> {
    items: &'a [T],
    rows: usize,
    columns: usize,
    /// The distance between rows, and between columns.
    strides: (usize, usize),
}

impl<'a, T> Matrix<'a, T> {
    /// The row-major matrix at the start of `items`, which must hold it.
    pub(crate) fn new(items: &'a [T], rows: usize, columns: usize) -> Self {
        Matrix { items: &items[..rows * columns], rows, columns, strides: (columns, 1) }
    }

    /// The transpose, without a copy.
    pub(crate) fn transposed(self) -> Self {
        Matrix { rows: self.columns, columns: self.rows, strides: (self.strides.1, self.strides.0), ..self }
    }

    /// Some of its rows, of which there must be at least one.
    pub(crate) fn with_rows(self, rows: Range<usize>) -> Self {
        assert!(rows.start < rows.end && rows.end <= self.rows);
        Matrix { items: &self.items[rows.start * self.strides.0..], rows: rows.len(), ..self }
    }

    pub(crate) fn with_columns(self, columns: Range<usize>) -> Self {
        self.transposed().with_rows(columns).transposed()
    }
}

/// An element type that matrices can be multiplied in.
pub(crate) trait Element: Copy + Default + Send + Sync + Add<Output = Self> + Mul<Output = Self> {
    /// Writes `a` times `b` to the row-major matrix `product`, on this thread. The sizes agree, and are not zero.
    fn multiply(a: Matrix<Self>, b: Matrix<Self>, product: &mut [Self]);
}

/// Writes `a` times `b` to the row-major matrix `product`, which holds zeros. Integers wrap.
pub(crate) fn gemm<T: Element>(a: Matrix<T>, b: Matrix<T>, product: &mut [T]) {
    if a.items.is_empty() || b.items.is_empty() {
        return;
    }
    let band = |across: usize| (BAND_WORK / (a.columns * across)).max(THINNEST_BAND).next_multiple_of(THINNEST_BAND);
    let (height, width) = (band(b.columns), band(a.rows));
    if a.rows > height {
        product.par_chunks_mut(height * b.columns).enumerate().for_each(|(index, rows)| {
            T::multiply(a.with_rows(index * height..a.rows.min((index + 1) * height)), b, rows);
        });
    } else if b.columns > width {
        column_bands(product, b.columns, width).into_par_iter().enumerate().for_each(|(index, rows)| {
            let columns = index * width..b.columns.min((index + 1) * width);
            let mut part = vec![T::default(); a.rows * columns.len()];
            T::multiply(a, b.with_columns(columns.clone()), &mut part);
            rows.into_iter().zip(part.chunks(columns.len())).for_each(|(row, done)| row.copy_from_slice(done));
        });
    } else {
        T::multiply(a, b, product);
    }
}

/// A row-major matrix of `columns` columns, cut into bands of `width`. Each band is a list of its rows.
pub(crate) fn column_bands<T>(matrix: &mut [T], columns: usize, width: usize) -> Vec<Vec<&mut [T]>> {
    let mut bands: Vec<Vec<&mut [T]>> = (0..columns.div_ceil(width)).map(|_| Vec::new()).collect();
    for row in matrix.chunks_mut(columns) {
        bands.iter_mut().zip(row.chunks_mut(width)).for_each(|(band, part)| band.push(part));
    }
    bands
}

/// `a` times `b`, in row-major order.
pub(crate) fn product<T: Element>(a: Matrix<T>, b: Matrix<T>) -> Vec<T> {
    let mut product = parallel::blank(a.rows * b.columns);
    gemm(a, b, &mut product);
    product
}

#[expect(unsafe_code)]
fn multiply_floats<T: Element + From<f32> + 'static>(a: Matrix<T>, b: Matrix<T>, product: &mut [T]) {
    assert!(a.columns == b.rows && Some(product.len()) == a.rows.checked_mul(b.columns));
    let [(a_row, a_column), (b_row, b_column)] = [a, b].map(|it| (it.strides.0 as isize, it.strides.1 as isize));
    let (m, k, n) = (a.rows, a.columns, b.columns);
    let (a, b, c) = (a.items.as_ptr(), b.items.as_ptr(), product.as_mut_ptr());
    let (zero, one, alone) = (T::default(), T::from(1.0), gemm::Parallelism::None);
    // SAFETY: a `Matrix` holds every element that its strides reach, and `product` was just measured.
    unsafe {
        gemm::gemm(
            m, n, k, c, 1, n as isize, false, a, a_column, a_row, b, b_column, b_row, zero, one, false, false, false,
            alone,
        );
    }
}

impl Element for f32 {
    fn multiply(a: Matrix<f32>, b: Matrix<f32>, product: &mut [f32]) {
        multiply_floats(a, b, product);
    }
}

impl Element for f64 {
    fn multiply(a: Matrix<f64>, b: Matrix<f64>, product: &mut [f64]) {
        multiply_floats(a, b, product);
    }
}

impl Element for i64 {
    fn multiply(a: Matrix<i64>, b: Matrix<i64>, product: &mut [i64]) {
        product.fill(0);
        for (row, sums) in product.chunks_exact_mut(b.columns).enumerate() {
            for inner in 0..a.columns {
                let left = a.items[row * a.strides.0 + inner * a.strides.1];
                for (sum, right) in sums.iter_mut().zip(b.items[inner * b.strides.0..].iter().step_by(b.strides.1)) {
                    *sum = sum.wrapping_add(left.wrapping_mul(*right));
                }
            }
        }
    }
}

/// NumPy's `matmul` of elements in shapes that fit. The result has `count` elements.
pub(crate) fn matmul<T: Element>(a: (&[T], &[usize]), b: (&[T], &[usize]), count: usize) -> Vec<T> {
    let mut product = parallel::blank(count);
    if count == 0 || a.0.is_empty() {
        return product;
    }
    let a_shape: Cow<[usize]> = if let [k] = *a.1 { vec![1, k].into() } else { a.1.into() };
    let b_shape: Cow<[usize]> = if let [k] = *b.1 { vec![k, 1].into() } else { b.1.into() };
    let ([a_batch @ .., m, k], [b_batch @ .., _, n]) = (&*a_shape, &*b_shape) else { return product };
    let (m, k, n) = (*m, *k, *n);
    if b.0.len() == k * n {
        gemm(Matrix::new(a.0, a.0.len() / k, k), Matrix::new(b.0, k, n), &mut product);
        return product;
    }
    let batch = walk::broadcast_shape(a_batch, b_batch);
    let (lefts, rights) = (walk::sources(a_batch, &batch), walk::sources(b_batch, &batch));
    let multiply = |(index, matrix): (usize, &mut [T])| {
        gemm(Matrix::new(&a.0[lefts[index] * m * k..], m, k), Matrix::new(&b.0[rights[index] * k * n..], k, n), matrix);
    };
    if count.saturating_mul(k) > BAND_WORK {
        product.par_chunks_exact_mut(m * n).enumerate().for_each(multiply);
    } else {
        product.chunks_exact_mut(m * n).enumerate().for_each(multiply);
    }
    product
}
