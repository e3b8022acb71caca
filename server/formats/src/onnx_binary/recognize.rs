//! Saying what a file is when it is not the binary model that its name promises.

use crate::protobuf::Malformed;
use crate::protobuf::schema::model;

/// Where a format's signature is, the signature, and what to tell the user.
const SIGNATURES: [(usize, &[u8], &str); 9] = [
    (0, b"version https://git-lfs", "it is a Git LFS pointer, not the model itself; fetch that with `git lfs pull`"),
    (0, b"\x1f\x8b", "it is compressed with gzip; unpack it first"),
    (0, b"PK\x03\x04", "it is a zip archive, such as a PyTorch checkpoint, not an ONNX model"),
    (0, b"\x89HDF", "it is an HDF5 file, such as a Keras model, not an ONNX model"),
    (0, b"GGUF", "it is a GGUF model, not an ONNX model"),
    (4, b"ORTM", "it is in ONNX Runtime's .ort format, not an ONNX model"),
    (4, b"TFL3", "it is a TensorFlow Lite model, not an ONNX model"),
    (8, b"{\"", "it is a safetensors file, not an ONNX model"),
    (0, b"tensorlint sidecar", "it is the sidecar of a converted text, not a model; use the text"),
];

/// Why `bytes`, which failed to read with `fault`, is not a model.
pub fn explain(bytes: &[u8], fault: &Malformed) -> String {
    let start = &bytes[..bytes.len().min(1024)];
    let signed =
        |(at, signature, _): &&(usize, &[u8], &str)| start.get(*at..).is_some_and(|rest| rest.starts_with(signature));
    let text = String::from_utf8_lossy(start).trim_start_matches('\u{feff}').trim_start().to_lowercase();
    let is_text =
        start.starts_with(b"\xff\xfe") || start.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    if bytes.is_empty() {
        "it is empty".into()
    } else if let Some((_, _, what)) = SIGNATURES.iter().find(signed) {
        (*what).into()
    } else if text.starts_with("<!doctype html") || text.starts_with("<html") {
        "it is a web page, not a model; the download probably failed".into()
    } else if is_text && (text.starts_with("ir_version:") || text.starts_with('{')) {
        "it is protobuf's text or JSON format, not a binary model; `onnx.load` with `format=` reads those".into()
    } else if is_text {
        "it is text, not a binary model; ONNX text goes in a file named *.onnxtxt".into()
    } else if fault.0.ends_with("which is the limit") {
        fault.to_string()
    } else if !begins_like_a_model(bytes) {
        format!("it is not an ONNX model: {fault}")
    } else if model::SCHEMA.read(bytes).any(|field| field.is_err()) && !fault.0.contains("wire type") {
        format!("it is truncated, as after an interrupted download or copy: {fault}")
    } else {
        format!("it is damaged, or not an ONNX model: {fault}")
    }
}

/// Every writer begins a model with `ir_version`, whose tag is a control character that no text begins with.
pub fn begins_like_a_model(bytes: &[u8]) -> bool {
    bytes.first() == Some(&((model::IR_VERSION as u8) << 3))
}
