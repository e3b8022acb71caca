//! Saying what a file is when it is not the binary model that its name promises.

use crate::protobuf::Malformed;
use crate::protobuf::schema::model;
use crate::signatures::{begins_like_a_model, what_it_is};

/// Why `bytes`, which failed to read with `fault`, is not a model.
pub fn explain(bytes: &[u8], fault: &Malformed) -> String {
    let start = &bytes[..bytes.len().min(1024)];
    let text = String::from_utf8_lossy(start).trim_start_matches('\u{feff}').trim_start().to_lowercase();
    let is_text =
        start.starts_with(b"\xff\xfe") || start.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    if bytes.is_empty() {
        "it is empty".into()
    } else if let Some(what) = what_it_is(start) {
        format!("it is {what}")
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
