//! Core ML's types and constants, as MIL text.

use std::fmt;

use tensorlint_graph::{DType, Dialect, Scalar, Tensor, limits};

use super::Specification;
use super::schema::*;
use crate::external::folder;
use crate::mapped::Mapped;
use crate::protobuf::Parsed;

/// The most elements of a constant that are written out, where it could be referred to.
const MOST_WRITTEN: usize = 64;
/// In a weights file, each tensor has a header: this mark, its dtype, its size in bytes, and where its bytes are.
const BLOB_MARK: [u8; 4] = 0xdead_beef_u32.to_le_bytes();
const BLOB_START_AT: usize = 16;

#[derive(Clone, Default)]
pub(super) struct ValueType {
    dtype: Option<DType>,
    /// `None` if the rank is not known, and for a dim that is not.
    dims: Option<Vec<Option<usize>>>,
    /// False for a list or a dictionary.
    is_tensor: bool,
}

impl ValueType {
    pub fn read(bytes: &[u8]) -> Parsed<ValueType> {
        let held = match one(&value_type::SCHEMA, bytes, value_type::STATE_TYPE)? {
            Some(state) => one(&state_type::SCHEMA, state, state_type::WRAPPED_TYPE)?.unwrap_or_default(),
            None => bytes,
        };
        let Some(tensor) = one(&value_type::SCHEMA, held, value_type::TENSOR_TYPE)? else {
            return Ok(ValueType::default());
        };
        let code = integer(&tensor_type::SCHEMA, tensor, tensor_type::DATA_TYPE)?;
        let mut has_rank = integer(&tensor_type::SCHEMA, tensor, tensor_type::RANK)? >= 0;
        let mut dims = Vec::new();
        for dim in all(&tensor_type::SCHEMA, tensor, tensor_type::DIMENSIONS)?.into_iter().take(limits::RANK + 1) {
            if let Some(constant) = one(&dimension::SCHEMA, dim, dimension::CONSTANT)? {
                dims.push(integer(&constant_dimension::SCHEMA, constant, constant_dimension::SIZE)?.try_into().ok());
            } else {
                let unknown = one(&dimension::SCHEMA, dim, dimension::UNKNOWN)?.unwrap_or_default();
                has_rank &= integer(&unknown_dimension::SCHEMA, unknown, unknown_dimension::VARIADIC)? == 0;
                dims.push(None);
            }
        }
        let dtype = DTYPES.iter().find(|row| row.0 == code).map(|row| row.1);
        Ok(ValueType { dtype, dims: has_rank.then_some(dims), is_tensor: true })
    }

    fn shape(&self) -> Option<Vec<usize>> {
        self.dims.as_ref()?.iter().copied().collect()
    }

    /// Whether a literal of this type is read back as this type, with no declaration beside it.
    pub fn is_evident(&self) -> bool {
        let is_small = self.shape().and_then(|shape| Tensor::count(&shape)).is_some_and(|it| (1..=10).contains(&it));
        is_small && matches!(self.dtype, Some(DType::Int32 | DType::Bool | DType::String))
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_tensor {
            return out.write_str("List[?](List)");
        }
        let dtype = self.dtype.map_or("unknown", |dtype| Dialect::CoreMl.dtype_name(dtype));
        let Some(dims) = &self.dims else { return write!(out, "(*?, {dtype})(Tensor)") };
        let sizes: String = dims.iter().map(|dim| dim.map_or("?, ".into(), |size| format!("{size}, "))).collect();
        write!(out, "({sizes}{dtype})({})", if dims.is_empty() { "Scalar" } else { "Tensor" })
    }
}

/// The type of a constant, and its elements or a reference to them. Elements that cannot be shown are `...`.
pub(super) fn constant(specification: &Specification, bytes: &[u8]) -> Parsed<(ValueType, String)> {
    let ty = ValueType::read(one(&value::SCHEMA, bytes, value::TYPE)?.unwrap_or_default())?;
    let elements = match (ty.dtype.zip(ty.shape()), one(&value::SCHEMA, bytes, value::BLOB_FILE_VALUE)?) {
        (None, _) => None,
        (Some(_), Some(blob)) => Some(in_weights_file(specification, blob)?),
        (Some((dtype, shape)), None) => {
            let held = one(&value::SCHEMA, bytes, value::IMMEDIATE_VALUE)?.unwrap_or_default();
            let tensor = one(&immediate::SCHEMA, held, immediate::TENSOR)?.unwrap_or_default();
            in_place(specification, tensor, dtype, &shape)?
        }
    };
    Ok((ty, elements.unwrap_or_else(|| "...".into())))
}

/// A string that ends neither its quotes nor its line.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace(|it: char| it.is_control() || matches!(it, '"' | '\\'), "?"))
}

fn reference(location: &str, offset: u64) -> String {
    format!("external(location={}, offset={offset})", quoted(location))
}

fn in_weights_file(specification: &Specification, blob: &[u8]) -> Parsed<String> {
    let name = text(&blob::SCHEMA, blob, blob::FILE_NAME)?;
    let own_folder = specification.location.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
    let location = format!("{own_folder}{}", name.strip_prefix("@model_path/").unwrap_or(&name));
    let start = usize::try_from(integer(&blob::SCHEMA, blob, blob::OFFSET)?).unwrap_or(usize::MAX);
    // The check of external data reports a file that is missing or out of bounds.
    let Ok(path) = folder::find(&specification.base, &location) else { return Ok(reference(&location, 0)) };
    let header = Mapped::open_part(&path, start..start.saturating_add(BLOB_START_AT + 8));
    let header = header.map_err(|error| format!("{location} cannot be read: {error}"))?.bytes;
    match header.split_at_checked(BLOB_START_AT).and_then(|(head, rest)| Some((head, rest.try_into().ok()?))) {
        Some((head, offset)) if head.starts_with(&BLOB_MARK) => Ok(reference(&location, u64::from_le_bytes(offset))),
        _ => {
            let why = what_it_holds(&path);
            Err(format!("{location} has no tensor at offset {start}: it is {why}").into())
        }
    }
}

fn what_it_holds(path: &std::path::Path) -> &'static str {
    let start = Mapped::open_part(path, 0..256).ok();
    start.and_then(|start| crate::signatures::what_it_is(&start.bytes)).unwrap_or("truncated, or of another model")
}

/// The elements that a `TensorValue` holds itself.
fn in_place(specification: &Specification, tensor: &[u8], dtype: DType, shape: &[usize]) -> Parsed<Option<String>> {
    let Some(count) = Tensor::count(shape).filter(|_| shape.len() <= limits::RANK) else { return Ok(None) };
    let Some(kind) = tensor_value::SCHEMA.read(tensor).next().transpose()? else { return Ok(None) };
    let list = kind.bytes()?;
    let mut elements = Vec::new();
    match kind.number {
        tensor_value::STRINGS => {
            let strings = all(&repeated::SCHEMA, list, repeated::VALUES)?;
            elements.extend(strings.iter().map(|string| quoted(&String::from_utf8_lossy(string))));
        }
        tensor_value::INTS | tensor_value::LONG_INTS | tensor_value::BOOLS => {
            for field in repeated::SCHEMA.read(list) {
                field?.integers(|value| elements.push(spelled(dtype, Scalar::Int(value.into()))))?;
            }
        }
        _ => {
            let raw = one(&repeated::SCHEMA, list, repeated::VALUES)?.unwrap_or_default();
            if dtype.raw_length(count) != Some(raw.len()) {
                return Ok(None);
            }
            if let Some(range) = specification.file.range_of(raw).filter(|_| count > MOST_WRITTEN) {
                return Ok(Some(reference(&specification.location, range.start as u64)));
            }
            let Some(tensor) = Tensor::from_raw(dtype, shape, raw) else { return Ok(None) };
            elements.extend((0..count).filter_map(|at| Some(spelled(dtype, tensor.get(at)?))));
        }
    }
    // Nested lists cannot give the shape of an empty tensor of several axes.
    let is_whole = elements.len() == count && (count > 0 || shape.len() == 1);
    Ok(is_whole.then(|| nested(&elements, shape)))
}

fn spelled(dtype: DType, element: Scalar) -> String {
    match element {
        Scalar::Int(value) if dtype == DType::Bool => if value == 0 { "False" } else { "True" }.into(),
        Scalar::Float(value, _) if dtype == DType::Double => format!("{value:?}").to_lowercase(),
        Scalar::Float(value, _) => format!("{:?}", value as f32).to_lowercase(),
        other => other.to_string(),
    }
}

fn nested(elements: &[String], shape: &[usize]) -> String {
    let Some((_, inner)) = shape.split_first() else { return elements.concat() };
    let rows = elements.chunks(Tensor::count(inner).unwrap_or(1).max(1));
    format!("[{}]", rows.map(|row| nested(row, inner)).collect::<Vec<_>>().join(", "))
}
