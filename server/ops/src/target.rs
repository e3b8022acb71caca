//! The frameworks whose behaviour rules and kernels can follow in place of ONNX's.

/// A framework that a graph is deployed to or converted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    OnnxRuntime,
    OpenVino,
    CoreMl,
    Tvm,
    MxNet,
    PyTorch,
}

impl Target {
    pub const ALL: [Target; 6] =
        [Target::OnnxRuntime, Target::OpenVino, Target::CoreMl, Target::Tvm, Target::MxNet, Target::PyTorch];

    /// The name that `--target` takes.
    pub fn name(self) -> &'static str {
        ["onnxruntime", "openvino", "coreml", "tvm", "mxnet", "pytorch"][self as usize]
    }

    /// The name in messages.
    pub fn title(self) -> &'static str {
        ["ONNX Runtime", "OpenVINO", "Core ML", "TVM", "MXNet", "PyTorch"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Target> {
        Target::ALL.into_iter().find(|target| target.name() == name)
    }
}
