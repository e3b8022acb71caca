//! The frameworks whose behaviour rules and kernels can follow in place of ONNX's, each with its profile.
//!
//! What a framework refuses or translates differently at one op is in the tables of [`crate::targets`].

use crate::semantics::{NanInLane, Semantics, ShortAxis};

/// A framework that a graph is deployed to or converted for. Its profile is at the same position in `PROFILES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    OnnxRuntime,
    OpenVino,
    CoreMl,
    Tvm,
    MxNet,
    PyTorch,
}

pub struct Profile {
    target: Target,
    /// What `--target` takes.
    name: &'static str,
    /// The name in messages.
    title: &'static str,
    /// The release on which its behaviour was measured.
    version: &'static str,
    /// What that is a release of, if not of the framework itself.
    package: Option<&'static str>,
    /// Whether `targets/runtime_kernels.tsv` says which ops, types and opsets it loads.
    pub has_kernel_table: bool,
    /// The most axes of a value that is computed at run time.
    pub highest_rank: Option<usize>,
    pub refuses_scalar_inputs: bool,
    pub(crate) semantics: Semantics,
}

impl Profile {
    const fn new(target: Target, name: &'static str, title: &'static str, version: &'static str) -> Profile {
        Profile {
            target,
            name,
            title,
            version,
            package: None,
            has_kernel_table: false,
            highest_rank: None,
            refuses_scalar_inputs: false,
            semantics: Semantics::ONNX,
        }
    }
}

/// Only ONNX Runtime makes something of an axis that is shorter than a window.
const STRICT: Semantics = Semantics { short_axis: ShortAxis::Refused, same_padding_crops: false, ..Semantics::ONNX };

static PROFILES: &[Profile] = &[
    Profile {
        has_kernel_table: true,
        semantics: Semantics { nan_in_lane: NanInLane::KeptIfFirst, refuses_wide_pads: true, ..Semantics::ONNX },
        ..Profile::new(Target::OnnxRuntime, "onnxruntime", "ONNX Runtime", "1.32.0")
    },
    Profile {
        semantics: Semantics {
            empty_extreme_is_infinite: false,
            nan_is_true: false,
            short_axis: ShortAxis::Refused,
            same_padding_crops: false,
            max_pool_keeps_outer_window: true,
            average_counts_whole_window: true,
            empty_average_is_zero: false,
            ..Semantics::COMPARING
        },
        ..Profile::new(Target::OpenVino, "openvino", "OpenVINO", "2026.5.1")
    },
    Profile {
        package: Some("coremltools"),
        highest_rank: Some(5),
        refuses_scalar_inputs: true,
        semantics: STRICT,
        ..Profile::new(Target::CoreMl, "coreml", "Core ML", "9.0")
    },
    Profile {
        semantics: Semantics {
            sign_keeps_nan: false,
            truncates_through_int64: true,
            short_axis: ShortAxis::Floored,
            same_padding_crops: false,
            resize_keeps_scales: false,
            ..Semantics::COMPARING
        },
        ..Profile::new(Target::Tvm, "tvm", "TVM", "0.27.0.post1")
    },
    Profile {
        semantics: Semantics {
            rounds_ties_to_even: false,
            sign_keeps_nan: false,
            clip_maximum_wins: false,
            max_pool_keeps_outer_window: true,
            other_pools_keep_outer_window: true,
            refuses_wide_pads: true,
            ..STRICT
        },
        ..Profile::new(Target::MxNet, "mxnet", "MXNet", "1.9.1")
    },
    Profile {
        semantics: Semantics { sign_keeps_nan: false, refuses_wide_pads: true, ..STRICT },
        ..Profile::new(Target::PyTorch, "pytorch", "PyTorch", "2.13.0")
    },
];

impl Target {
    pub fn all() -> impl Iterator<Item = Target> {
        PROFILES.iter().map(|profile| profile.target)
    }

    pub fn from_name(name: &str) -> Option<Target> {
        Target::all().find(|target| target.name() == name)
    }

    pub fn profile(self) -> &'static Profile {
        &PROFILES[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.profile().name
    }

    pub fn title(self) -> &'static str {
        self.profile().title
    }

    pub fn version(self) -> &'static str {
        self.profile().version
    }

    /// The title with the release that was measured.
    pub fn release(self) -> String {
        let Profile { title, version, package, .. } = self.profile();
        match package {
            Some(package) => format!("{title} ({package} {version})"),
            None => format!("{title} {version}"),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_target_finds_its_own_profile() {
        for target in super::Target::all() {
            assert_eq!(target.profile().target, target);
        }
    }
}
