//! Reading what ONNX text cannot show from the binary model behind it: the file that it is a view of, or its sidecar.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use ropey::Rope;

use crate::Context;
use crate::mapped::{Mapped, Stamp};
use crate::protobuf::schema::Schema;

/// How many bytes at the start of a text are searched for the comment that names its sidecar.
const OPENING_BYTES: usize = 1 << 16;

/// Something that is read when it is first asked for, and again once the binary file has changed.
#[derive(Default)]
pub(crate) struct Cache<T>(Mutex<Option<(Option<Stamp>, Arc<T>)>>);

impl<T: Default> Cache<T> {
    pub fn get(&self, context: &Context, read: impl FnOnce(&Path) -> Option<T>) -> Arc<T> {
        let Some(path) = &context.path else { return Arc::default() };
        let stamp = if is_text(path) { None } else { Stamp::of(path).ok() };
        let cached = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, kept)) = cached().as_ref().filter(|(then, _)| *then == stamp) {
            return kept.clone();
        }
        let fresh = Arc::new(read(path).unwrap_or_default());
        *cached() = Some((stamp, fresh.clone()));
        fresh
    }
}

fn is_text(path: &Path) -> bool {
    matches!(Context::of(path).extension().as_str(), "onnxtxt" | "onnxtext") && path.extension().is_some()
}

/// Gives `read` the `ModelProto` behind the `text` of the file at `path`.
pub(crate) fn read_model<T>(path: &Path, text: &Rope, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    if !is_text(path)
        && let Ok(file) = Mapped::open(path)
        && crate::signatures::begins_like_a_model(&file.bytes)
    {
        return Some(read(&file.bytes));
    }
    let opening = String::from(text.slice(..text.byte_to_char(text.len_bytes().min(OPENING_BYTES))));
    let sidecar = crate::convert::sidecar::read(&opening, path).ok()??;
    Some(read(&sidecar.model.bytes))
}

/// The contents of a message's fields that have one of `numbers`. Damage is for the model's reader to report.
pub(crate) fn fields<'a>(
    schema: &'static Schema,
    message: &'a [u8],
    numbers: &'a [u32],
) -> impl Iterator<Item = &'a [u8]> {
    let wanted = schema.read(message).flatten().filter(|field| numbers.contains(&field.number));
    wanted.filter_map(|field| field.bytes().ok())
}
