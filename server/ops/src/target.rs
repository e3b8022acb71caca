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

    /// The release on which its behaviour was measured. For Core ML it is that of coremltools.
    pub fn version(self) -> &'static str {
        ["1.32.0", "2026.5.1", "9.0", "0.27.0.post1", "1.9.1", "2.13.0"][self as usize]
    }

    /// The name with the release that was measured.
    pub fn release(self) -> String {
        match self {
            Target::CoreMl => format!("Core ML (coremltools {})", self.version()),
            _ => format!("{} {}", self.title(), self.version()),
        }
    }

    pub fn from_name(name: &str) -> Option<Target> {
        Target::ALL.into_iter().find(|target| target.name() == name)
    }
}
