//! Laying a file of ONNX text out in the standard way.

use std::path::Path;

use tensorlint_formats::FormatError;

use crate::JobError;

/// Gives `None` if the file is laid out so already, and else what the user should know about writing it.
pub fn format(path: &Path, writes: bool) -> Result<Option<Vec<String>>, JobError> {
    let file = tensorlint_formats::load(path)?;
    let edits = tensorlint_formats::format(file.document()).map_err(|cause| {
        let line = match &cause {
            FormatError::Syntax(fault) => Some(file.document().text().byte_to_line(fault.range.start) + 1),
            FormatError::NotOnnxText => None,
        };
        JobError::Format { path: path.to_owned(), line, cause }
    })?;
    if edits.is_empty() {
        return Ok(None);
    } else if !writes {
        return Ok(Some(Vec::new()));
    }
    let mut document = file.document().clone();
    document.apply(&edits);
    Ok(Some(file.save_layout(&document)?))
}
