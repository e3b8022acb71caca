//! Files that are often given in the place of a model, known by their first bytes.

use crate::protobuf::schema::model;

const PICKLE: &str = "a Python pickle, which is never loaded; export the model that it holds to ONNX";

/// Where a signature is, the signature in lower case, and what such a file is.
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"version https://git-lfs", "a Git LFS pointer, not the model itself; fetch that with `git lfs pull`"),
    (0, b"\x1f", "compressed with gzip; unpack it first"),
    (
        0,
        b"pk\x03\x04",
        "a zip archive, such as TorchScript or a PyTorch checkpoint, not an ONNX model; export the model with \
         `torch.onnx.export`, or with `torch.export.save` to a name that ends in .pt2",
    ),
    (0, b"\x80\x02", PICKLE),
    (0, b"\x80\x03", PICKLE),
    (0, b"\x80\x04", PICKLE),
    (0, b"\x80\x05", PICKLE),
    (0, b"\x89hdf", "an HDF5 file, such as a Keras model, not an ONNX model; convert it with tf2onnx"),
    (0, b"gguf\x03", "a GGUF model, not an ONNX model"),
    (0, b"gguf\x02", "a GGUF model, not an ONNX model"),
    (0, b"tensorlint sidecar", "the sidecar of a converted text, not a model; use the text"),
    (0, b"<!doctype html", "a web page, not a model; download the raw file"),
    (0, b"<html", "a web page, not a model; download the raw file"),
];

/// The same for signatures that follow a length, and so count only in a file that is not text.
const BINARY_SIGNATURES: &[(usize, &[u8], &str)] = &[
    (4, b"ortm", "in ONNX Runtime's .ort format, not an ONNX model; check the .onnx file that it was made from"),
    (4, b"tfl3", "a TensorFlow Lite model, not an ONNX model; convert it with tf2onnx"),
    (8, b"{\"", "a safetensors file, not an ONNX model; it holds weights and no graph, so export the model first"),
];

/// What a file that starts with `head` is, in words that can follow "it is".
pub(crate) fn what_it_is(head: &[u8]) -> Option<&'static str> {
    let is_at = |bytes: &[u8], at: usize, signature: &[u8]| {
        bytes.get(at..at + signature.len()).is_some_and(|found| found.eq_ignore_ascii_case(signature))
    };
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    let found = SIGNATURES.iter().find(|(at, signature, _)| is_at(text, *at, signature));
    let in_binary =
        || BINARY_SIGNATURES.iter().find(|(at, signature, _)| is_at(head, *at, signature) && head[..*at].contains(&0));
    found.or_else(in_binary).map(|(_, _, what)| *what)
}

/// Every writer begins a model with `ir_version`, whose tag is a control character that no text begins with.
pub(crate) fn begins_like_a_model(head: &[u8]) -> bool {
    head.first() == Some(&((model::IR_VERSION as u8) << 3))
}

/// How a sidecar starts, before its version.
pub(crate) const SIDECAR_MAGIC: &str = "tensorlint sidecar ";
