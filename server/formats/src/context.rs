//! Where a text comes from.

use std::path::{Path, PathBuf};

/// Where a text comes from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    /// Its extension picks the reader, and its folder holds the external data.
    pub path: Option<PathBuf>,
    /// The editor's language id. `onnx` overrides the extension.
    pub language: Option<String>,
}

impl Context {
    /// The context of the file at `path`.
    pub fn of(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    /// The path's extension in lower case; for want of one, that of the language.
    pub fn extension(&self) -> String {
        let of_path = self.path.as_deref().and_then(Path::extension).map(|text| text.to_string_lossy().to_lowercase());
        match (self.language.as_deref(), of_path) {
            (Some("onnx"), _) => "onnxtxt".into(),
            (Some("python"), _) => "py".into(),
            (Some("c" | "cpp" | "cuda" | "cuda-cpp"), _) => "cpp".into(),
            (_, Some(extension)) => extension,
            (language, None) => language.unwrap_or("onnxtxt").into(),
        }
    }

    /// Whether the file's extension or the editor says that it is ONNX.
    pub fn is_named_onnx(&self) -> bool {
        let has_extension = self.path.as_deref().is_none_or(|path| path.extension().is_some());
        matches!(self.extension().as_str(), "onnxtxt" | "onnxtext" | "onnx")
            && (has_extension || self.language.is_some())
    }

    /// The folder in which external data is found.
    pub fn folder(&self) -> Option<&Path> {
        let parent = self.path.as_deref()?.parent()?;
        Some(if parent.as_os_str().is_empty() { Path::new(".") } else { parent })
    }
}
