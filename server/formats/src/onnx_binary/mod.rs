//! Binary ONNX models, read from a mapped file without touching their weights.

pub(crate) mod encode;
mod lookup;
pub(crate) mod read;
pub(crate) mod recognize;
mod source;
pub(crate) mod tensor;
mod types;
mod view;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tensorlint_graph::{Model, Place, limits};

pub(crate) use lookup::find_tensor;
pub(crate) use source::BinarySource;
pub(crate) use view::View;

use crate::atomic::folder_of;
use crate::mapped::Mapped;
use crate::protobuf::SIZE_LIMIT;
use crate::protobuf::schema::{self, Schema};

/// A binary model and the bytes that it was read from.
pub(crate) struct Binary {
    /// Where the model is, or is taken to be: the folder of its external data, and the name in its view.
    pub path: PathBuf,
    pub file: Mapped,
    /// The `ModelProto`: all of the file, or part of a sidecar.
    pub bytes: Bytes,
    pub model: Model,
    header_fields: Vec<String>,
    malformed: Vec<(Place, &'static str)>,
}

impl Binary {
    /// Reads a file that is a model. An error goes on from "cannot read FILE: ".
    pub fn read(file: Mapped, path: &Path) -> Result<Binary, String> {
        Binary::read_part(file.bytes.clone(), file, path)
    }

    /// Reads the model that is `bytes` of `file`.
    pub fn read_part(bytes: Bytes, file: Mapped, path: &Path) -> Result<Binary, String> {
        if bytes.len() > SIZE_LIMIT {
            return Err("it is larger than 2 GiB, the limit of protobuf; larger weights go in external data".into());
        }
        let read =
            read::read_model(&bytes, &file, Some(folder_of(path))).map_err(|fault| recognize::explain(&bytes, &fault));
        file.verify()?;
        let read = read?;
        Ok(Binary {
            path: path.to_owned(),
            file,
            bytes,
            model: read.model,
            header_fields: read.header_fields,
            malformed: read.malformed,
        })
    }
}

/// The files that a `ModelProto` keeps tensors in, also from its parts that a [`Model`] has no place for.
pub(crate) fn external_locations(file: &Mapped, model: &[u8]) -> BTreeSet<String> {
    let mut locations = BTreeSet::new();
    collect_locations(file, &schema::model::SCHEMA, model, 0, &mut locations);
    locations
}

fn collect_locations(
    file: &Mapped,
    message: &'static Schema,
    bytes: &[u8],
    depth: usize,
    locations: &mut BTreeSet<String>,
) {
    // Each level of subgraphs is three messages deep.
    if depth > 4 * limits::NESTING || message.is(&schema::value_info::SCHEMA) {
        return;
    }
    for field in message.read(bytes).flatten() {
        let crate::protobuf::Wire::Bytes(inner) = field.wire else { continue };
        if message.is(&schema::tensor::SCHEMA) && field.number == schema::tensor::EXTERNAL_DATA {
            locations.extend(tensor::read_entry(inner).ok().filter(|entry| entry.0 == "location").map(|entry| entry.1));
        } else if let Some((child, _)) = message.child(field.number) {
            collect_locations(file, child, inner, depth + 1, locations);
            file.release(inner);
        }
    }
}
