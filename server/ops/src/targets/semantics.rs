//! The choices that frameworks make differently inside one kernel.

use crate::{Call, Target};

/// What the greatest or least of a lane is when the lane holds NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NanInLane {
    Kept,
    /// Every comparison with it fails, and the best so far stays.
    KeptIfFirst,
    /// Every comparison with it fails, and the next element takes over.
    KeptIfLast,
}

/// The parameters of the elementwise, cast and reduction kernels, on values that arrive at run time.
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
}

impl Semantics {
    const ONNX: Semantics = Semantics {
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

    const COMPARING: Semantics = Semantics {
        relu_keeps_nan: false,
        pair_keeps_first_nan: false,
        nan_in_lane: NanInLane::KeptIfLast,
        ..Semantics::ONNX
    };

    /// Those of the framework that `call` follows.
    pub(crate) fn of(call: &Call) -> Semantics {
        Semantics::of_target(call.target())
    }

    pub(super) fn of_target(target: Option<Target>) -> Semantics {
        let (onnx, comparing) = (Semantics::ONNX, Semantics::COMPARING);
        match target {
            None | Some(Target::CoreMl) => onnx,
            Some(Target::OnnxRuntime) => Semantics { nan_in_lane: NanInLane::KeptIfFirst, ..onnx },
            Some(Target::OpenVino) => Semantics { empty_extreme_is_infinite: false, nan_is_true: false, ..comparing },
            Some(Target::Tvm) => Semantics { sign_keeps_nan: false, truncates_through_int64: true, ..comparing },
            Some(Target::MxNet) => {
                Semantics { rounds_ties_to_even: false, sign_keeps_nan: false, clip_maximum_wins: false, ..onnx }
            }
            Some(Target::PyTorch) => Semantics { sign_keeps_nan: false, ..onnx },
        }
    }
}
