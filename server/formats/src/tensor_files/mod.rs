//! Files that hold the inputs and outputs of a run: ONNX's test data (`.pb`) and NumPy's archives (`.npz`).
//!
//! Each error is a whole message that names the file.

mod npy;
mod npz;
mod pb;

pub use npz::{read_npy, read_npz, stage_npz};
pub use pb::{read_pb, stage_pb};
