//! What a tensor's `external_data` entries mean.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use tensorlint_graph::{DType, Literal, Name, Tensor, Unavailable, show_shape};

use super::folder;
use crate::mapped::{Digest, Mapped, Stamp};
use crate::onnx_binary::find_tensor;

/// A `checksum` entry of our own making. Any other is left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Checksum {
    /// Of the elements, laid out as raw data.
    Dense(Digest),
    /// Of a sparse tensor's values and indices.
    Sparse(Digest),
    /// Where the tensor is in its model. It spares `check` the hashing, and is never written to a file.
    Position(Digest),
}

impl Checksum {
    fn parse(text: &str) -> Option<Checksum> {
        match text.split_once(':')? {
            ("blake3", hex) => Digest::parse(hex).map(Checksum::Dense),
            ("sparse", hex) => Digest::parse(hex).map(Checksum::Sparse),
            ("offset", hex) => Digest::parse(hex).map(Checksum::Position),
            _ => None,
        }
    }
}

/// All kinds are equally long, so that columns are the same in every view of a model.
impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Checksum::Dense(digest) => write!(f, "blake3:{digest}"),
            Checksum::Sparse(digest) => write!(f, "sparse:{digest}"),
            Checksum::Position(offset) => write!(f, "offset:{offset}"),
        }
    }
}

/// Where a tensor's elements are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reference<'a> {
    pub location: &'a str,
    pub offset: Option<u64>,
    pub length: Option<u64>,
    pub checksum: Option<Checksum>,
}

impl<'a> Reference<'a> {
    /// Of a repeated key the last counts, as in onnx.
    pub fn parse(entries: &'a [(String, String)]) -> Result<Reference<'a>, String> {
        let mut reference = Reference::default();
        for (key, value) in entries {
            let complain =
                |_| format!("its {key} is {}, which is not a number of bytes", Name::new(value).quoted_whole());
            match key.as_str() {
                "location" => reference.location = value,
                "offset" => reference.offset = Some(value.trim().parse().map_err(complain)?),
                "length" => reference.length = Some(value.trim().parse().map_err(complain)?),
                "checksum" => reference.checksum = Checksum::parse(value),
                _ => {}
            }
        }
        if reference.location.is_empty() { Err("it names no location".into()) } else { Ok(reference) }
    }

    pub fn entries(&self) -> Vec<(String, String)> {
        let entries = [
            ("location", Some(self.location.to_owned())),
            ("offset", self.offset.map(|offset| offset.to_string())),
            ("length", self.length.map(|length| length.to_string())),
            ("checksum", self.checksum.map(|checksum| checksum.to_string())),
        ];
        entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
    }

    /// The checksum by which to look the tensor up, if the location is a model that holds it somewhere.
    pub fn within_model(&self) -> Option<Checksum> {
        self.checksum.filter(|_| self.offset.is_none())
    }

    /// The tensor that a reference [`Reference::within_model`] stands for. Its shape may be another of the same count.
    pub fn look_up(&self, folder: &Path, dtype: DType, shape: &[usize]) -> Result<Arc<Literal>, Unavailable> {
        let found = folder::find(folder, self.location).ok().zip(self.checksum);
        found.and_then(|(path, checksum)| find_tensor(&path, checksum, dtype, shape)).ok_or_else(|| {
            let shown = Name::new(self.location).quoted_whole();
            Unavailable::Absent(format!("{shown} holds no {dtype}{} with that checksum", show_shape(shape)))
        })
    }

    /// The raw data that any other reference stands for, verified and mapped.
    pub fn read(&self, folder: &Path, dtype: DType, shape: &[usize]) -> Result<Bytes, Unavailable> {
        let shown = Name::new(self.location).quoted_whole();
        let unreadable = |error: std::io::Error| Unavailable::Absent(format!("{shown} cannot be read ({error})"));
        let path = folder::find(folder, self.location)?;
        let stamp = Stamp::of(&path).map_err(unreadable)?;
        let range = self.range(dtype, shape, stamp.length).map_err(Unavailable::Invalid)?;
        let part = Mapped::open_part(&path, range).map_err(unreadable)?;
        stamp.verify(&path).map_err(|changed| Unavailable::Absent(changed.into()))?;
        self.verify(|| part.digest(&part.bytes)).map_err(Unavailable::Invalid)?;
        Ok(part.bytes)
    }

    /// The bytes that a tensor takes in a file of `available` bytes.
    pub fn range(&self, dtype: DType, shape: &[usize], available: u64) -> Result<Range<usize>, String> {
        if dtype == DType::String {
            return Err("strings cannot be stored as external data".into());
        }
        let needed = Tensor::count(shape).and_then(|count| dtype.raw_length(count));
        let needed = needed.ok_or("its size in bytes overflows")?;
        // ONNX Runtime takes a length of 0 as none.
        if let Some(length) = self.length.filter(|&length| length != 0 && length != needed as u64) {
            return Err(format!("its length is given as {length} bytes, but its type takes {needed}"));
        }
        let start = usize::try_from(self.offset.unwrap_or(0)).unwrap_or(usize::MAX);
        match start.checked_add(needed) {
            Some(end) if end as u64 <= available => Ok(start..end),
            _ => {
                let shown = Name::new(self.location).quoted_whole();
                Err(format!("it takes {needed} bytes from offset {start}, but {shown} has only {available}"))
            }
        }
    }

    /// Compares our checksum, if there is one, with the digest of the bytes that were found.
    pub fn verify(&self, found: impl FnOnce() -> Digest) -> Result<(), String> {
        match self.checksum {
            Some(Checksum::Dense(expected)) if expected != found() => {
                let shown = Name::new(self.location).quoted_whole();
                Err(format!("the weights in {shown} have changed or moved since this text was written"))
            }
            _ => Ok(()),
        }
    }
}
