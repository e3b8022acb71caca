//! Binary ONNX models, read from a mapped file without touching their weights.

mod lookup;
pub(crate) mod read;
pub(crate) mod recognize;
pub(crate) mod tensor;
mod types;

pub(crate) use lookup::find_tensor;
