//! Windows over an image as shifted copies of it, so that a filter or a pool is a few long loops.
//!
//! The padded image is dealt into one *phase* for each remainder of a row and a column by the strides. One element of
//! every window is then one unbroken stretch of one phase. The results come out in rows as wide as a phase's.

use crate::families::window::{Axis, Grid};

/// How many results are worked on at once. They stay in registers while each element of the window is taken in.
const LANES: usize = 4 * VECTOR;
const VECTOR: usize = 16;

/// A stretch of a row of the image, and where its elements go in the phases.
struct Stretch {
    from: usize,
    to: usize,
    length: usize,
}

pub(crate) struct Shifted {
    stretches: Vec<Stretch>,
    stride: usize,
    /// Where each element of the first window is in the phases.
    taps: Vec<usize>,
    /// The length of a row of a phase, and of a row of results.
    wide_row: usize,
    row: usize,
    /// How many results there are, in wide rows.
    wide_count: usize,
    length: usize,
}

/// The memory that [`Shifted::combine`] works in, kept from one image to the next.
pub(crate) struct Scratch<T> {
    phases: Vec<T>,
    results: Vec<T>,
}

/// The length of an axis in a phase.
fn phase_length(axis: &Axis) -> Option<usize> {
    ((axis.kernel - 1).checked_mul(axis.step.dilation as usize)? / axis.step.stride as usize).checked_add(axis.output)
}

impl Shifted {
    /// `None` for more than two axes, or if the phases would be far larger than the image.
    pub fn of(grid: &Grid) -> Option<Shifted> {
        let (down, across) = match grid.0[..] {
            [across] => (Axis::SINGLE, across),
            [down, across] => (down, across),
            _ => return None,
        };
        if grid.taps() == 0 || grid.windows() == 0 || grid.plane() == 0 {
            return None;
        }
        let (height, width) = (phase_length(&down)?, phase_length(&across)?);
        let (row_stride, stride) = (down.step.stride as usize, across.step.stride as usize);
        let phase = height.checked_mul(width)?;
        let length = phase.checked_mul(row_stride.checked_mul(stride)?)?;
        if length.max(grid.taps()) > 4 * grid.plane() + 4096 {
            return None;
        }
        let place = |row: usize, column: usize| {
            (row % row_stride * stride + column % stride) * phase + row / row_stride * width + column / stride
        };
        let mut stretches = Vec::new();
        for padded_row in 0..height * row_stride {
            let Some(row) = usize::try_from(padded_row as i64 - down.step.begin).ok().filter(|&it| it < down.input)
            else {
                continue;
            };
            for remainder in 0..stride {
                let first_source = remainder as i64 - across.step.begin;
                let inside = across.steps_within(first_source, width);
                if !inside.is_empty() {
                    let from = row * across.input + (first_source + (inside.start * stride) as i64) as usize;
                    stretches.push(Stretch {
                        from,
                        to: place(padded_row, remainder) + inside.start,
                        length: inside.len(),
                    });
                }
            }
        }
        let offsets = |axis: Axis| (0..axis.kernel).map(move |tap| tap * axis.step.dilation as usize);
        let taps = offsets(down).flat_map(|row| offsets(across).map(move |column| place(row, column))).collect();
        let wide_count = ((down.output - 1) * width + across.output).next_multiple_of(LANES);
        Some(Shifted {
            stretches,
            stride,
            taps,
            wide_row: width,
            row: across.output,
            wide_count,
            length: length + LANES,
        })
    }

    /// `padding` is what a window finds outside the image.
    pub fn scratch<T: Copy>(&self, padding: T) -> Scratch<T> {
        Scratch { phases: vec![padding; self.length], results: vec![padding; self.wide_count + self.wide_row] }
    }

    /// Fills `results` with what `take_in` makes of each window of `image`, from `start` on.
    /// `take_in` gets the result so far, an element, and that element's position in the window.
    #[inline(always)]
    pub fn combine<T: Copy>(
        &self,
        image: &[T],
        results: &mut [T],
        scratch: &mut Scratch<T>,
        start: T,
        take_in: impl Fn(T, T, usize) -> T,
    ) {
        for &Stretch { from, to, length } in &self.stretches {
            copy_strided(&image[from..], self.stride, &mut scratch.phases[to..to + length]);
        }
        let vectors = scratch.results[..self.wide_count].as_chunks_mut::<VECTOR>().0;
        for (index, block) in vectors.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            // As one array, the compiler would keep them in memory.
            let [mut a, mut b, mut c, mut d] = [[start; VECTOR]; 4];
            for (tap, offset) in self.taps.iter().enumerate() {
                let elements = scratch.phases[offset + index * LANES..][..LANES].as_chunks::<VECTOR>().0;
                a = each_lane(a, &elements[0], tap, &take_in);
                b = each_lane(b, &elements[1], tap, &take_in);
                c = each_lane(c, &elements[2], tap, &take_in);
                d = each_lane(d, &elements[3], tap, &take_in);
            }
            *block = [a, b, c, d];
        }
        for (row, wide) in results.chunks_exact_mut(self.row).zip(scratch.results.chunks(self.wide_row)) {
            row.copy_from_slice(&wide[..self.row]);
        }
    }
}

#[inline(always)]
fn each_lane<T: Copy>(
    mut so_far: [T; VECTOR],
    elements: &[T; VECTOR],
    tap: usize,
    take_in: &impl Fn(T, T, usize) -> T,
) -> [T; VECTOR] {
    for lane in 0..VECTOR {
        so_far[lane] = take_in(so_far[lane], elements[lane], tap);
    }
    so_far
}

/// Fills `to` with every `stride`th element of `from`.
#[inline(always)]
pub(crate) fn copy_strided<T: Copy>(from: &[T], stride: usize, to: &mut [T]) {
    match (stride, to) {
        (1, to) => to.copy_from_slice(&from[..to.len()]),
        // The usual stride, in a form that can be vectorised.
        (2, [most @ .., last]) => {
            *last = from[2 * most.len()];
            for (item, pair) in most.iter_mut().zip(from.as_chunks::<2>().0) {
                *item = pair[0];
            }
        }
        (_, to) => to.iter_mut().zip(from.iter().step_by(stride)).for_each(|(item, source)| *item = *source),
    }
}
