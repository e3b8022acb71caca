//! The arithmetic of a convolution.

use std::ops::Range;

use rayon::prelude::*;
use tensorlint_graph::parallel;

use super::gemm::{Element, Matrix, column_bands};
use super::shifted::{Shifted, copy_strided};
use crate::families::window::Grid;

/// The unfolded input of one task has about this many elements, so that it stays in the cache.
const UNFOLDED_AT_ONCE: usize = 1 << 17;
/// With fewer windows than this in a task, the matrix product is slow.
const FEWEST_WINDOWS: usize = 128;
/// With fewer tasks than this, the filters are divided among more, in bands of at least [`FEWEST_FILTERS`].
const FEWEST_TASKS: usize = 2;
const FEWEST_FILTERS: usize = 64;

/// A convolution at known sizes, none of which is 0.
pub(crate) struct Convolution<'a, T> {
    pub grid: &'a Grid,
    pub samples: usize,
    pub groups: usize,
    /// In each group.
    pub channels: usize,
    pub filters: usize,
    pub weights: &'a [T],
    /// One for each filter of each group.
    pub biases: &'a [T],
}

/// Some windows of one group of one sample, and the rows of the result that some of its filters give for them.
struct Task<'a, T> {
    /// Counts the groups of all samples.
    part: usize,
    windows: Range<usize>,
    first_filter: usize,
    rows: Vec<&'a mut [T]>,
}

impl<T: Element> Convolution<'_, T> {
    /// The result for an input of shape `[samples, groups * channels, spatial..]`.
    pub fn apply(&self, input: &[T]) -> Vec<T> {
        let (plane, windows) = (self.grid.plane(), self.grid.windows());
        if let Some(shifted) = Shifted::of(self.grid).filter(|_| self.channels == 1 && self.filters <= 2) {
            return self.depthwise(input, &shifted);
        }
        let planes = |part: usize| &input[part * self.channels * plane..][..self.channels * plane];
        if self
            .grid
            .0
            .iter()
            .all(|axis| axis.kernel == 1 && axis.input == axis.output && axis.step.stride == 1 && axis.step.begin == 0)
        {
            return self
                .filter(|part, block, _| Matrix::new(planes(part), self.channels, windows).with_columns(block).into());
        }
        self.filter(|part, block, columns| {
            unfold(self.grid, planes(part), block, columns);
            None
        })
    }

    /// Each filter looks at one channel, so there is no matrix product to speak of.
    fn depthwise(&self, input: &[T], shifted: &Shifted) -> Vec<T> {
        let (plane, windows, taps) = (self.grid.plane(), self.grid.windows(), self.grid.taps());
        let all_filters = self.groups * self.filters;
        parallel::filled(
            self.samples * all_filters * windows,
            windows,
            #[inline(always)]
            |start, piece| {
                let mut scratch = shifted.scratch(T::default());
                for (index, results) in (start / windows..).zip(piece.chunks_exact_mut(windows)) {
                    let (image, filter) = (&input[index / self.filters * plane..][..plane], index % all_filters);
                    let (weights, bias) = (&self.weights[filter * taps..][..taps], self.biases[filter]);
                    shifted
                        .combine(image, results, &mut scratch, bias, |sum, element, tap| sum + element * weights[tap]);
                }
            },
        )
    }

    /// Multiplies the filters with a `[channels * taps, windows]` matrix for each block of windows.
    ///
    /// `columns(part, windows, room)` gives that matrix, or else fills `room` with it. `part` counts the groups of all samples.
    pub fn filter<'m>(
        &self,
        columns: impl Fn(usize, Range<usize>, &mut Vec<T>) -> Option<Matrix<'m, T>> + Sync,
    ) -> Vec<T>
    where
        T: 'm,
    {
        let (windows, depth) = (self.grid.windows(), self.channels * self.grid.taps());
        let mut result = parallel::blank(self.samples * self.groups * self.filters * windows);
        let work = |(unfolded, filtered): &mut (Vec<T>, Vec<T>), task: Task<'_, T>| {
            let (count, first) = (task.windows.len(), task.part % self.groups * self.filters + task.first_filter);
            let given = columns(task.part, task.windows, unfolded);
            let weights = Matrix::new(&self.weights[first * depth..], task.rows.len(), depth);
            filtered.resize(filtered.len().max(task.rows.len() * count), T::default());
            let filtered = &mut filtered[..task.rows.len() * count];
            T::multiply(weights, given.unwrap_or_else(|| Matrix::new(unfolded, depth, count)), filtered);
            parallel::vectorised(
                #[inline(always)]
                || {
                    for ((row, sums), &bias) in
                        task.rows.into_iter().zip(filtered.chunks(count)).zip(&self.biases[first..])
                    {
                        for (item, &sum) in row.iter_mut().zip(sums) {
                            *item = sum + bias;
                        }
                    }
                },
            );
        };
        let is_small = result.len().saturating_mul(depth) < 32 * parallel::PIECE;
        let tasks = self.tasks(&mut result);
        if is_small {
            let mut scratch = Default::default();
            tasks.into_iter().for_each(|task| work(&mut scratch, task));
        } else {
            tasks.into_par_iter().for_each_init(Default::default, work);
        }
        result
    }

    fn tasks<'r>(&self, result: &'r mut [T]) -> Vec<Task<'r, T>> {
        let (windows, depth) = (self.grid.windows(), self.channels * self.grid.taps());
        // A very deep filter gets fewer windows than is fast, to bound the memory.
        let fewest = FEWEST_WINDOWS.min(32 * UNFOLDED_AT_ONCE / depth).max(1);
        let blocks = (windows / (UNFOLDED_AT_ONCE / depth.max(self.filters)).max(fewest)).max(1);
        let width = if fewest < FEWEST_WINDOWS { fewest } else { windows.div_ceil(blocks).next_multiple_of(64) };
        let is_divided = self.samples * self.groups * windows.div_ceil(width) < FEWEST_TASKS;
        let height = if is_divided { self.filters.div_ceil(4).max(FEWEST_FILTERS) } else { self.filters };
        let mut tasks = Vec::new();
        for (part, planes) in result.chunks_mut(self.filters * windows).enumerate() {
            for (band, planes) in planes.chunks_mut(height * windows).enumerate() {
                for (block, rows) in column_bands(planes, windows, width).into_iter().enumerate() {
                    let block = block * width..windows.min((block + 1) * width);
                    tasks.push(Task { part, windows: block, first_filter: band * height, rows });
                }
            }
        }
        tasks
    }
}

/// A stretch of a row of the unfolded matrix. Its first `lead` elements are padding, and so are those after `length` more.
struct Stretch {
    to: Range<usize>,
    lead: usize,
    length: usize,
    from: usize,
}

/// Makes `columns` a `[planes * taps, windows]` matrix of what each window holds.
fn unfold<T: Element>(grid: &Grid, planes: &[T], windows: Range<usize>, columns: &mut Vec<T>) {
    let (plane, each) = (grid.plane(), grid.taps() * windows.len());
    let (stretches, stride) = (stretches(grid, windows), grid.0[grid.0.len() - 1].step.stride as usize);
    columns.resize(columns.len().max(planes.len() / plane * each), T::default());
    parallel::vectorised(
        #[inline(always)]
        || {
            for (image, rows) in planes.chunks_exact(plane).zip(columns.chunks_exact_mut(each)) {
                for Stretch { to, lead, length, from } in &stretches {
                    let (before, rest) = rows[to.clone()].split_at_mut(*lead);
                    let (inside, after) = rest.split_at_mut(*length);
                    copy_strided(&image[*from..], stride, inside);
                    for padding in [before, after] {
                        // Most are one element or none, which is not worth a call.
                        match padding {
                            [] => {}
                            [only] => *only = T::default(),
                            more => more.fill(T::default()),
                        }
                    }
                }
            }
        },
    );
}

/// How to unfold one plane: a stretch for each element of a window, in each row of windows.
fn stretches(grid: &Grid, windows: Range<usize>) -> Vec<Stretch> {
    let (outer, last) = (Grid(grid.0[..grid.0.len() - 1].to_vec()), grid.0[grid.0.len() - 1]);
    let rows = windows.start / last.output..windows.end.div_ceil(last.output);
    let mut stretches = Vec::new();
    for (outer_tap, sources) in outer.sources(rows.clone()).chunks(rows.len()).enumerate() {
        for tap in 0..last.kernel {
            let mut to = (outer_tap * last.kernel + tap) * windows.len();
            for (row, &source_row) in rows.clone().zip(sources) {
                let first = windows.start.saturating_sub(row * last.output);
                let count = last.output.min(windows.end - row * last.output) - first;
                let inside = last.steps_within(last.source(first, tap), count);
                stretches.push(if source_row == Grid::PADDING || inside.is_empty() {
                    Stretch { to: to..to + count, lead: count, length: 0, from: 0 }
                } else {
                    let from = source_row * last.input + last.source(first + inside.start, tap) as usize;
                    Stretch { to: to..to + count, lead: inside.start, length: inside.len(), from }
                });
                to += count;
            }
        }
    }
    stretches
}
