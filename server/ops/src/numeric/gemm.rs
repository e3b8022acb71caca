//! Matrix products.

use std::borrow::Cow;

use super::walk;

/// A view of a row-major matrix, or of its transpose.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T> {
    items: &'a [T],
    rows: usize,
    columns: usize,
    /// The distance between rows, and between columns.
    strides: (usize, usize),
}

impl<'a, T> Matrix<'a, T> {
    /// The matrix at the start of `items`, which must hold it.
    pub(crate) fn new(items: &'a [T], rows: usize, columns: usize) -> Self {
        Matrix { items: &items[..rows * columns], rows, columns, strides: (columns, 1) }
    }

    /// The transpose, without a copy.
    pub(crate) fn transposed(self) -> Self {
        Matrix { rows: self.columns, columns: self.rows, strides: (self.strides.1, self.strides.0), ..self }
    }
}

/// An element type that matrices can be multiplied in.
pub(crate) trait Element: Copy + Default {
    /// As [`gemm`], for sizes that agree and are not zero.
    fn multiply_add(a: Matrix<Self>, b: Matrix<Self>, sum: &mut [Self]);
}

/// Adds `a` times `b` to the row-major matrix `sum`. Integers wrap.
pub(crate) fn gemm<T: Element>(a: Matrix<T>, b: Matrix<T>, sum: &mut [T]) {
    if !a.items.is_empty() && !b.items.is_empty() {
        T::multiply_add(a, b, sum);
    }
}

/// `a` times `b`, in row-major order.
pub(crate) fn product<T: Element>(a: Matrix<T>, b: Matrix<T>) -> Vec<T> {
    let mut product = vec![T::default(); a.rows * b.columns];
    gemm(a, b, &mut product);
    product
}

macro_rules! float_element {
    ($float:ty, $gemm:path) => {
        impl Element for $float {
            #[allow(unsafe_code)]
            fn multiply_add(a: Matrix<Self>, b: Matrix<Self>, sum: &mut [Self]) {
                assert!(a.columns == b.rows && Some(sum.len()) == a.rows.checked_mul(b.columns));
                let strides = |matrix: &Matrix<Self>| (matrix.strides.0 as isize, matrix.strides.1 as isize);
                let ((a_row, a_column), (b_row, b_column)) = (strides(&a), strides(&b));
                let (m, k, n) = (a.rows, a.columns, b.columns);
                let (a, b, c) = (a.items.as_ptr(), b.items.as_ptr(), sum.as_mut_ptr());
                // SAFETY: a `Matrix` holds every element that its strides reach, and `sum` was just measured.
                unsafe { $gemm(m, k, n, 1.0, a, a_row, a_column, b, b_row, b_column, 1.0, c, n as isize, 1) }
            }
        }
    };
}

float_element!(f32, matrixmultiply::sgemm);
float_element!(f64, matrixmultiply::dgemm);

impl Element for i64 {
    fn multiply_add(a: Matrix<i64>, b: Matrix<i64>, sum: &mut [i64]) {
        for (row, sums) in sum.chunks_exact_mut(b.columns).enumerate() {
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
    let mut product = vec![T::default(); count];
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
    let pairs = walk::sources(a_batch, &batch).into_iter().zip(walk::sources(b_batch, &batch));
    for (sum, (left, right)) in product.chunks_exact_mut(m * n).zip(pairs) {
        gemm(Matrix::new(&a.0[left * m * k..], m, k), Matrix::new(&b.0[right * k * n..], k, n), sum);
    }
    product
}
