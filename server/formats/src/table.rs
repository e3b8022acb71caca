//! The formats that tensorlint reads: how each is told from a file's name and its first bytes, and what reads it.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::context::Context;
use crate::core_ml;
use crate::embedded::Language;
use crate::encoding;
use crate::frameworks::{mil, mxnet, openvino, relax, torch};
use crate::signatures::begins_like_a_model;
use crate::source::Graphs;

/// How much of a file's start tells its format.
const HEAD: usize = 1 << 16;

/// Another framework's format, which is known by a file's content whatever its name.
pub(crate) struct Framework {
    recognises: fn(&str) -> bool,
    pub read: fn(&str, &Context) -> Arc<dyn Graphs>,
}

#[derive(Clone, Copy)]
pub(crate) enum Reader {
    OnnxBinary,
    OnnxText,
    /// A program with ONNX text in its strings.
    Program(Language),
    /// A binary file or a package that is read through a text, which cannot be edited.
    Viewed {
        /// The text, or why there is none.
        view: fn(&Path) -> Result<String, String>,
        /// Whether one that is found in a folder is worth reading.
        is_readable: fn(&Path) -> bool,
    },
    Framework(&'static Framework),
}

struct Format {
    /// The extensions under which a folder is searched for it.
    extensions: &'static [&'static str],
    reader: Reader,
}

const fn framework(extensions: &'static [&'static str], framework: &'static Framework) -> Format {
    Format { extensions, reader: Reader::Framework(framework) }
}

static FORMATS: &[Format] = &[
    Format { extensions: &["onnx"], reader: Reader::OnnxBinary },
    Format { extensions: &["onnxtxt", "onnxtext"], reader: Reader::OnnxText },
    Format { extensions: &["py", "pyi", "pyw"], reader: Reader::Program(Language::Python) },
    Format {
        extensions: &["cc", "cpp", "cxx", "c++", "cu", "h", "hh", "hpp", "hxx"],
        reader: Reader::Program(Language::Cpp),
    },
    Format {
        extensions: &["mlpackage", "mlmodel"],
        reader: Reader::Viewed { view: core_ml::view, is_readable: core_ml::holds_a_program },
    },
    Format {
        extensions: &["mlmodelc"],
        reader: Reader::Viewed { view: core_ml::refuse_compiled, is_readable: |_| false },
    },
    Format {
        extensions: &["pt2"],
        reader: Reader::Viewed { view: torch::archive::view, is_readable: torch::archive::holds_a_program },
    },
    framework(&["json"], &Framework { recognises: mxnet::recognises, read: mxnet::read }),
    framework(&["xml"], &Framework { recognises: openvino::recognises, read: openvino::read }),
    framework(&["py", "txt"], &Framework { recognises: relax::recognises, read: relax::read }),
    framework(&["mil", "txt"], &Framework { recognises: mil::recognises, read: mil::read }),
    framework(&["py", "txt"], &Framework { recognises: torch::recognises, read: torch::read }),
];

/// The reader of the first format that has this extension.
pub(crate) fn reader_for(extension: &str) -> Option<Reader> {
    FORMATS.iter().find(|format| format.extensions.contains(&extension)).map(|format| format.reader)
}

fn reader_for_path(path: &Path) -> Option<Reader> {
    reader_for(&path.extension()?.to_string_lossy().to_lowercase())
}

/// The framework whose file starts as `text` does.
pub(crate) fn framework_of(text: &str) -> Option<&'static Framework> {
    let end = (0..=text.len().min(HEAD)).rev().find(|&end| text.is_char_boundary(end))?;
    FORMATS.iter().find_map(|format| match format.reader {
        Reader::Framework(framework) if (framework.recognises)(&text[..end]) => Some(framework),
        _ => None,
    })
}

/// Whether a file is a binary model: by its extension or, unless that says it is ONNX text, by its first byte.
pub(crate) fn is_binary_model(path: &Path, head: &[u8]) -> bool {
    match reader_for_path(path) {
        Some(Reader::OnnxBinary) => true,
        Some(Reader::OnnxText) => false,
        _ => begins_like_a_model(head),
    }
}

/// The text through which the file at `path` is read, if it is of a format that has such a text.
pub(crate) fn read_only_view(path: &Path) -> Option<Result<String, String>> {
    let Reader::Viewed { view, .. } = reader_for_path(path)? else { return None };
    Some(view(path))
}

/// Whether `path` is a folder that stands for one model.
pub fn is_package(path: &Path) -> bool {
    matches!(reader_for_path(path), Some(Reader::Viewed { .. })) && path.is_dir()
}

pub fn is_named_as_onnx_text(path: &Path) -> bool {
    matches!(reader_for_path(path), Some(Reader::OnnxText))
}

/// Whether a file that is found in a folder is worth reading. An extension such as `.json` says too little alone.
pub fn may_hold_a_graph(path: &Path) -> bool {
    match reader_for_path(path) {
        Some(Reader::Framework(_)) => {
            let mut head = Vec::new();
            let read = std::fs::File::open(path).and_then(|file| file.take(HEAD as u64).read_to_end(&mut head));
            read.is_ok() && framework_of(&encoding::decode(&head).0).is_some()
        }
        Some(Reader::Viewed { is_readable, .. }) => is_readable(path),
        other => other.is_some(),
    }
}
