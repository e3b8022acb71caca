//! The field numbers of Core ML's messages, and reading those fields.

use tensorlint_graph::DType;

use crate::protobuf::Parsed;
use crate::protobuf::schema::{Schema, messages};

messages! {
    model "Model" {
        PIPELINE_CLASSIFIER = 200, PIPELINE_REGRESSOR = 201, PIPELINE = 202, NETWORK_REGRESSOR = 303,
        NETWORK_CLASSIFIER = 403, NEURAL_NETWORK = 500, ML_PROGRAM = 502
    }
    map_entry "MapEntry" { KEY = 1, VALUE = 2 }
    program "Program" { FUNCTIONS = 2 }
    function "Function" { INPUTS = 1, OPSET = 2, BLOCK_SPECIALIZATIONS = 3 }
    block "Block" { INPUTS = 1, OUTPUTS = 2, OPERATIONS = 3 }
    operation "Operation" { TYPE = 1, INPUTS = 2, OUTPUTS = 3, BLOCKS = 4, ATTRIBUTES = 5 }
    argument "Argument" { ARGUMENTS = 1 }
    binding "Binding" { NAME = 1, VALUE = 2 }
    named_type "NamedValueType" { NAME = 1, TYPE = 2 }
    value_type "ValueType" { TENSOR_TYPE = 1, STATE_TYPE = 5 }
    state_type "StateType" { WRAPPED_TYPE = 1 }
    tensor_type "TensorType" { DATA_TYPE = 1, RANK = 2, DIMENSIONS = 3 }
    dimension "Dimension" { CONSTANT = 1, UNKNOWN = 2 }
    constant_dimension "ConstantDimension" { SIZE = 1 }
    unknown_dimension "UnknownDimension" { VARIADIC = 1 }
    value "Value" { TYPE = 2, IMMEDIATE_VALUE = 3, BLOB_FILE_VALUE = 5 }
    immediate "ImmediateValue" { TENSOR = 1 }
    blob "BlobFileValue" { FILE_NAME = 1, OFFSET = 2 }
    tensor_value "TensorValue" { FLOATS = 1, INTS = 2, BOOLS = 3, STRINGS = 4, LONG_INTS = 5, DOUBLES = 6, BYTES = 7 }
    repeated "RepeatedValues" { VALUES = 1 }
}

/// Core ML's code of each dtype that ONNX has too.
#[rustfmt::skip]
pub(super) const DTYPES: &[(i64, DType)] = &[
    (1, DType::Bool), (2, DType::String), (10, DType::Float16), (11, DType::Float), (12, DType::Double),
    (21, DType::Int8), (22, DType::Int16), (23, DType::Int32), (24, DType::Int64), (25, DType::Int4),
    (31, DType::Uint8), (32, DType::Uint16), (33, DType::Uint32), (34, DType::Uint64), (35, DType::Uint4),
    (36, DType::Uint2),
];

/// Each message or string that `bytes` hold in the field `number`.
pub(super) fn all<'a>(schema: &'static Schema, bytes: &'a [u8], number: u32) -> Parsed<Vec<&'a [u8]>> {
    let mut found = Vec::new();
    for field in schema.read(bytes) {
        let field = field?;
        if field.number == number {
            found.push(field.bytes()?);
        }
    }
    Ok(found)
}

pub(super) fn one<'a>(schema: &'static Schema, bytes: &'a [u8], number: u32) -> Parsed<Option<&'a [u8]>> {
    Ok(all(schema, bytes, number)?.pop())
}

/// A string; empty if it is left out.
pub(super) fn text(schema: &'static Schema, bytes: &[u8], number: u32) -> Parsed<String> {
    Ok(String::from_utf8_lossy(one(schema, bytes, number)?.unwrap_or_default()).into_owned())
}

/// An integer; 0 if it is left out.
pub(super) fn integer(schema: &'static Schema, bytes: &[u8], number: u32) -> Parsed<i64> {
    let mut found = 0;
    for field in schema.read(bytes) {
        let field = field?;
        if field.number == number {
            found = field.integer()?;
        }
    }
    Ok(found)
}

/// The entries of a map from strings to messages, sorted by key, since writers give them in any order.
pub(super) fn map<'a>(schema: &'static Schema, bytes: &'a [u8], number: u32) -> Parsed<Vec<(String, &'a [u8])>> {
    let mut entries = Vec::new();
    for entry in all(schema, bytes, number)? {
        let value = one(&map_entry::SCHEMA, entry, map_entry::VALUE)?.unwrap_or_default();
        entries.push((text(&map_entry::SCHEMA, entry, map_entry::KEY)?, value));
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}
