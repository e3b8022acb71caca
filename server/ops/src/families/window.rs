//! A window that slides over the spatial axes: what convolutions, pools and Col2Im share.

use std::ops::Range;

use tensorlint_dims::{Condition, Dim};

use crate::{Call, Cx, code};

/// The largest stride, dilation, pad or kernel size, so that no product of two overflows.
const LARGEST: i64 = 1 << 30;

/// How the padding is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Padding {
    /// As each [`Step`] says.
    Explicit,
    /// Enough for one window per stride, an odd element going at the end.
    SameUpper,
    /// The same, an odd element going at the beginning.
    SameLower,
}

/// How a window moves along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub stride: i64,
    pub dilation: i64,
    pub begin: i64,
    pub end: i64,
}

impl Step {
    /// The distance from the first to the last element of a window of `kernel` elements, both included.
    pub fn span(&self, kernel: &Dim) -> Dim {
        (kernel - 1) * self.dilation + 1
    }
}

/// How a window moves along every spatial axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Sliding {
    pub padding: Padding,
    pub steps: Vec<Step>,
    /// Whether "same" padding may be negative, and so skip elements, as in ONNX Runtime.
    pub same_crops: bool,
}

impl Sliding {
    /// From the attributes of an ONNX op over `axes` spatial axes.
    pub fn of(call: &Call, axes: usize) -> Sliding {
        let auto_pad = call.string("auto_pad").unwrap_or("");
        let padding = match auto_pad {
            "SAME_UPPER" => Padding::SameUpper,
            "SAME_LOWER" => Padding::SameLower,
            _ => Padding::Explicit,
        };
        let at = |name, index: usize| call.ints(name).and_then(|values| values.get(index).copied());
        let pad = |index| at("pads", index).filter(|_| matches!(auto_pad, "" | "NOTSET")).unwrap_or(0);
        let step = |axis| Step {
            stride: at("strides", axis).unwrap_or(1),
            dilation: at("dilations", axis).unwrap_or(1),
            begin: pad(axis),
            end: pad(axes + axis),
        };
        let same_crops = call.semantics().same_padding_crops;
        Sliding { padding, steps: (0..axes).map(step).collect(), same_crops }
    }

    /// As [`Sliding::of`], reporting attributes of the wrong length or range.
    pub fn checked(cx: &mut Cx, axes: usize, least_pad: i64) -> Option<Sliding> {
        check_list(cx, "kernel_shape", axes, 1, 1)?;
        check_list(cx, "strides", axes, 1, 1)?;
        check_list(cx, "dilations", axes, 1, 1)?;
        check_list(cx, "pads", axes, 2, least_pad)?;
        Some(Sliding::of(cx, axes))
    }

    /// The pads before and after an axis of `size`, for a window that spans `span`.
    pub fn pads(&self, axis: usize, size: i64, span: i64) -> (i64, i64) {
        let step = self.steps[axis];
        let total = span - 1 - (size - 1).rem_euclid(step.stride);
        let total = if self.same_crops { total } else { total.max(0) };
        let begin = match self.padding {
            Padding::Explicit => return (step.begin, step.end),
            Padding::SameUpper => total / 2,
            Padding::SameLower => (total + 1) / 2,
        };
        (begin, total - begin)
    }

    /// The windows of `kernel` over `input` that give `output`, all three being spatial sizes.
    pub fn grid(&self, input: &[usize], kernel: &[usize], output: &[usize]) -> Grid {
        let axis = |(axis, step): (usize, &Step)| {
            let span = (kernel[axis] as i64 - 1) * step.dilation + 1;
            let (begin, end) = self.pads(axis, input[axis] as i64, span);
            Axis { input: input[axis], kernel: kernel[axis], output: output[axis], step: Step { begin, end, ..*step } }
        };
        Grid(self.steps.iter().enumerate().map(axis).collect())
    }
}

/// Checks that a list attribute, unless absent or empty, has `each` values for each of `axes`, none under `least`.
pub(crate) fn check_list(cx: &mut Cx, name: &str, axes: usize, each: usize, least: i64) -> Option<()> {
    let Some(values) = cx.ints(name).filter(|values| !values.is_empty()) else { return Some(()) };
    if values.len() != axes * each {
        let (wanted, got, each) = (axes * each, values.len(), if each == 1 { "one" } else { "two" });
        let what = format!("needs {wanted} values in `{name}`, {each} for each spatial axis, but has {got}");
        return cx.bad_attribute(name, what);
    }
    match values.iter().find(|value| !(least.max(-LARGEST)..=LARGEST).contains(*value)) {
        Some(value) if *value < least => {
            cx.bad_attribute(name, format!("needs `{name}` of {least} or more, not {value}"))
        }
        Some(value) => cx.bad_attribute(name, format!("has {value} in `{name}`, past the limit of {LARGEST}")),
        None => Some(()),
    }
}

/// Requires that an axis of `size` is at least `least` long, so that one window fits in it and its padding.
pub(crate) fn require_window_fits(cx: &mut Cx, size: &Dim, least: &Dim) -> bool {
    cx.require(Condition::AtMost(least.clone(), size.clone()), code::SHAPE_MISMATCH, |cx| {
        let actual = cx.spell(size).unwrap_or_else(|| format!("it is {size}"));
        format!("needs a size of at least {least} for its window to fit, but {actual}")
    })
}

/// One spatial axis at known sizes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub input: usize,
    pub kernel: usize,
    pub output: usize,
    pub step: Step,
}

impl Axis {
    /// An axis of one element, which lets a line be taken for an image.
    pub const SINGLE: Axis =
        Axis { input: 1, kernel: 1, output: 1, step: Step { stride: 1, dilation: 1, begin: 0, end: 0 } };

    /// Which of `count` steps of the stride from `first` lie in the input.
    pub fn steps_within(&self, first: i64, count: usize) -> Range<usize> {
        let first_from = |bound: i64| {
            ((bound.saturating_sub(first).max(0) as u64).div_ceil(self.step.stride as u64) as usize).min(count)
        };
        first_from(0)..first_from(self.input as i64)
    }

    /// Where element `tap` of window `window` lies in the input. It may lie outside.
    pub fn source(&self, window: usize, tap: usize) -> i64 {
        window as i64 * self.step.stride + tap as i64 * self.step.dilation - self.step.begin
    }

    /// The elements of a window that lie within `bounds`.
    pub fn taps_within(&self, window: usize, bounds: Range<i64>) -> Range<usize> {
        let first_from = |bound: i64| {
            let distance = (bound - self.source(window, 0)).max(0) as u64;
            (distance.div_ceil(self.step.dilation as u64) as usize).min(self.kernel)
        };
        first_from(bounds.start)..first_from(bounds.end)
    }
}

/// Every window over one plane, at known sizes.
#[derive(Clone, Debug)]
pub(crate) struct Grid(pub Vec<Axis>);

impl Grid {
    /// What [`Grid::sources`] gives for an element in the padding.
    pub const PADDING: usize = usize::MAX;

    /// The number of elements in an input plane.
    pub fn plane(&self) -> usize {
        self.0.iter().fold(1, |count, axis| count.saturating_mul(axis.input))
    }

    /// The number of elements in a window.
    pub fn taps(&self) -> usize {
        self.0.iter().fold(1, |count, axis| count.saturating_mul(axis.kernel))
    }

    pub fn windows(&self) -> usize {
        self.0.iter().fold(1, |count, axis| count.saturating_mul(axis.output))
    }

    /// The position of a window along each axis.
    pub fn locate(&self, mut window: usize, position: &mut [usize]) {
        for (axis, position) in self.0.iter().zip(position).rev() {
            (*position, window) = (window % axis.output, window / axis.output);
        }
    }

    /// A `[taps, windows]` table of flat positions in the input plane.
    pub fn sources(&self, windows: Range<usize>) -> Vec<usize> {
        let count = windows.len();
        let mut table = vec![0; count];
        let mut inner = self.windows();
        for axis in &self.0 {
            inner /= axis.output.max(1);
            let starts: Vec<i64> = windows.clone().map(|window| axis.source(window / inner % axis.output, 0)).collect();
            let mut extended = Vec::with_capacity(table.len() * axis.kernel);
            for (row, tap) in table.chunks(count.max(1)).flat_map(|row| (0..axis.kernel).map(move |tap| (row, tap))) {
                extended.extend(row.iter().zip(&starts).map(|(&outer, start)| {
                    match usize::try_from(start + tap as i64 * axis.step.dilation) {
                        Ok(at) if at < axis.input && outer != Grid::PADDING => outer * axis.input + at,
                        _ => Grid::PADDING,
                    }
                }));
            }
            table = extended;
        }
        table
    }

    /// The windows in runs short enough that `rows` values for each of a run's windows stay in the cache.
    pub fn blocks(&self, rows: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (windows, length) = (self.windows(), ((1 << 19) / rows.max(1)).clamp(1, 4096));
        (0..windows).step_by(length).map(move |start| start..windows.min(start + length))
    }
}
