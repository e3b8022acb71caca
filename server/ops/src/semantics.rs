//! The choices that frameworks make differently inside one kernel.

/// What the greatest or least of a lane is when the lane holds NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NanInLane {
    Kept,
    /// Every comparison with it fails, and the best so far stays.
    KeptIfFirst,
    /// Every comparison with it fails, and the next element takes over.
    KeptIfLast,
}

/// What a pool makes of an axis that is shorter than its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShortAxis {
    Refused,
    /// The usual formula, which may give 0: TVM.
    Floored,
    /// The formula with its division rounded towards zero, which gives 0 or 1: ONNX Runtime.
    Truncated,
}

/// The parameters of the rules and kernels. Those about elements are for values that arrive at run time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Semantics {
    /// Otherwise away from zero.
    pub rounds_ties_to_even: bool,
    /// Otherwise it gives 0.
    pub relu_keeps_nan: bool,
    /// Otherwise it gives 0.
    pub sign_keeps_nan: bool,
    /// Otherwise Min and Max give their second operand when the first is NaN.
    pub pair_keeps_first_nan: bool,
    pub nan_in_lane: NanInLane,
    /// Otherwise it is the farthest finite value.
    pub empty_extreme_is_infinite: bool,
    /// Otherwise a minimum above the maximum is what small values become.
    pub clip_maximum_wins: bool,
    /// Whether a float that is out of an integer's range wraps from 64 bits.
    pub truncates_through_int64: bool,
    pub nan_is_true: bool,
    pub short_axis: ShortAxis,
    /// Whether `auto_pad` may pad by less than nothing.
    pub same_padding_crops: bool,
    /// Whether `ceil_mode` keeps a last window that starts in the padding.
    pub max_pool_keeps_outer_window: bool,
    pub other_pools_keep_outer_window: bool,
    /// Whether `count_include_pad` also counts what a window covers beyond the padding.
    pub average_counts_whole_window: bool,
    /// Otherwise the average of a window of padding alone is NaN.
    pub empty_average_is_zero: bool,
    /// Whether a pool's pad must be smaller than its kernel.
    pub refuses_wide_pads: bool,
    /// Otherwise it keeps only the lengths, and works the scales out from them again.
    pub resize_keeps_scales: bool,
}

impl Semantics {
    /// Where the specification is silent, what ONNX Runtime does.
    pub const ONNX: Semantics = Semantics {
        short_axis: ShortAxis::Truncated,
        same_padding_crops: true,
        max_pool_keeps_outer_window: false,
        other_pools_keep_outer_window: false,
        average_counts_whole_window: false,
        empty_average_is_zero: true,
        refuses_wide_pads: false,
        resize_keeps_scales: true,
        rounds_ties_to_even: true,
        relu_keeps_nan: true,
        sign_keeps_nan: true,
        pair_keeps_first_nan: true,
        nan_in_lane: NanInLane::Kept,
        empty_extreme_is_infinite: true,
        clip_maximum_wins: true,
        truncates_through_int64: false,
        nan_is_true: true,
    };

    /// Of a framework whose Relu, Min and Max are plain comparisons.
    pub const COMPARING: Semantics = Semantics {
        relu_keeps_nan: false,
        pair_keeps_first_nan: false,
        nan_in_lane: NanInLane::KeptIfLast,
        ..Semantics::ONNX
    };
}
