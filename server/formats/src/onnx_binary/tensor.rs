//! Reading `TensorProto` and `SparseTensorProto`: the type at once, the elements on demand.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use tensorlint_graph::{DType, Data, Literal, Name, Payload, Tensor, Unavailable, limits, show_shape, with_data};

use super::types::too_many_axes;
use crate::external::{Checksum, External};
use crate::mapped::{self, Digest};
use crate::protobuf::schema::{entry, sparse, tensor};
use crate::protobuf::{Field, Parsed, Wire};

/// The fields that hold a tensor's elements or say where they are.
pub const DATA_FIELDS: [u32; 10] = [
    tensor::SEGMENT,
    tensor::FLOAT_DATA,
    tensor::INT32_DATA,
    tensor::STRING_DATA,
    tensor::INT64_DATA,
    tensor::RAW_DATA,
    tensor::DOUBLE_DATA,
    tensor::UINT64_DATA,
    tensor::EXTERNAL_DATA,
    tensor::DATA_LOCATION,
];

/// The payload of a tensor whose elements are in the model itself.
pub struct Stored {
    /// The whole message.
    pub message: Bytes,
    /// Why the type in the message is not one, if so. The literal then has a stand-in.
    flaw: Option<Box<str>>,
    /// A sparse tensor's values and indices.
    parts: Option<[Arc<Literal>; 2]>,
    /// It is decoded while its model is read, after which the whole file is verified.
    is_eager: bool,
}

impl fmt::Debug for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stored({} bytes)", self.message.len())
    }
}

/// The key and value of a `StringStringEntryProto`.
pub fn read_entry(bytes: &[u8]) -> Parsed<(String, String)> {
    let mut read = (String::new(), String::new());
    for field in entry::SCHEMA.read(bytes) {
        let field = field?;
        match field.number {
            entry::KEY => read.0 = field.text()?.into_owned(),
            entry::VALUE => read.1 = field.text()?.into_owned(),
            _ => {}
        }
    }
    Ok(read)
}

fn read_dims(field: &Field<'_>, shape: &mut Vec<usize>, flaw: &mut Option<Box<str>>) -> Parsed<()> {
    field.integers(|size| {
        if size < 0 {
            *flaw = Some(format!("it has the negative dim {size}").into());
        }
        if shape.len() <= limits::RANK {
            shape.push(usize::try_from(size).unwrap_or(0));
        }
    })?;
    if shape.len() > limits::RANK { Err(too_many_axes()) } else { Ok(()) }
}

/// Reads a `TensorProto` of a model in `folder`.
pub fn read_tensor(message: Bytes, folder: Option<&Path>) -> Parsed<Arc<Literal>> {
    read_dense(message, folder, false)
}

/// The same while a whole model is read. Inference is sure to want a small tensor, and now every core can decode one
/// while its bytes are at hand.
pub(super) fn read_tensor_eagerly(message: Bytes, folder: Option<&Path>) -> Parsed<Arc<Literal>> {
    let is_short = message.len() <= 8 * limits::FOLDED_ELEMENTS;
    read_dense(message, folder, is_short)
}

fn read_dense(message: Bytes, folder: Option<&Path>, may_decode: bool) -> Parsed<Arc<Literal>> {
    let (mut name, mut code, mut shape, mut flaw) = (Name::EMPTY, 0, Vec::new(), None);
    let (mut entries, mut external, mut data_field) = (Vec::new(), false, None);
    for field in tensor::SCHEMA.read(&message) {
        let field = field?;
        match field.number {
            tensor::NAME => name = field.name()?,
            tensor::DATA_TYPE => code = field.integer()?,
            tensor::DIMS => read_dims(&field, &mut shape, &mut flaw)?,
            tensor::EXTERNAL_DATA => entries.push(read_entry(field.bytes()?)?),
            tensor::DATA_LOCATION => external = field.integer()? == 1,
            tensor::SEGMENT => {}
            number if DATA_FIELDS.contains(&number) => {
                let is_empty = matches!(field.wire, Wire::Bytes([])) && number != tensor::STRING_DATA;
                if !is_empty && *data_field.get_or_insert(number) != number {
                    flaw = Some("it holds elements in two fields at once".into());
                }
            }
            _ => {}
        }
    }
    let dtype = DType::from_code(code).unwrap_or_else(|| {
        flaw = Some(format!("its data type is {code}, which is none that we know").into());
        DType::Float
    });
    if external && flaw.is_none() {
        return Ok(Literal::new(name, dtype, shape, External::payload(entries, folder)));
    }
    let is_eager = may_decode && Tensor::count(&shape).is_some_and(|count| count <= limits::FOLDED_ELEMENTS);
    let literal = Literal::new(name, dtype, shape, Stored { message, flaw, parts: None, is_eager });
    if is_eager {
        let _ = literal.tensor();
    }
    Ok(literal)
}

/// Reads a `SparseTensorProto` as a literal that decodes to the dense tensor.
pub fn read_sparse(message: Bytes, folder: Option<&Path>) -> Parsed<Arc<Literal>> {
    let (mut values, mut indices, mut shape, mut flaw) = (Bytes::new(), Bytes::new(), Vec::new(), None);
    for field in sparse::SCHEMA.read(&message) {
        let field = field?;
        match field.number {
            sparse::VALUES => values = message.slice_ref(field.bytes()?),
            sparse::INDICES => indices = message.slice_ref(field.bytes()?),
            sparse::DIMS => read_dims(&field, &mut shape, &mut flaw)?,
            _ => {}
        }
    }
    let (values, indices) = (read_tensor(values, folder)?, read_tensor(indices, folder)?);
    Ok(Literal::new(
        values.name,
        values.dtype,
        shape,
        Stored { message, flaw, parts: Some([values, indices]), is_eager: false },
    ))
}

/// The field that holds elements of `dtype` when they are not raw data.
pub fn typed_field(dtype: DType) -> u32 {
    match dtype {
        DType::Float | DType::Complex64 => tensor::FLOAT_DATA,
        DType::Double | DType::Complex128 => tensor::DOUBLE_DATA,
        DType::Int64 => tensor::INT64_DATA,
        DType::Uint32 | DType::Uint64 => tensor::UINT64_DATA,
        DType::String => tensor::STRING_DATA,
        _ => tensor::INT32_DATA,
    }
}

impl Stored {
    /// The payload of `literal`, if it is one of these.
    pub fn of(literal: &Literal) -> Option<&Stored> {
        let payload: &dyn Any = &*literal.payload;
        payload.downcast_ref()
    }

    pub fn is_sparse(&self) -> bool {
        self.parts.is_some()
    }

    /// The elements laid out as raw data, borrowed from the message wherever they are stored that way.
    pub fn raw(&self, dtype: DType, shape: &[usize]) -> Result<Cow<'_, [u8]>, String> {
        if let Some(flaw) = &self.flaw {
            return Err(flaw.to_string());
        }
        let needed = Tensor::count(shape).and_then(|count| dtype.raw_length(count));
        let needed = needed.filter(|_| !self.is_sparse()).ok_or("its size in bytes overflows")?;
        let (mut raw, mut typed) = (None, Cow::Borrowed(&[][..]));
        for field in tensor::SCHEMA.read(&self.message) {
            let field = field?;
            match field.number {
                tensor::RAW_DATA => raw = Some(field.bytes()?),
                number if number != typed_field(dtype) => {}
                tensor::FLOAT_DATA | tensor::DOUBLE_DATA => {
                    let more = field.fixed(if field.number == tensor::FLOAT_DATA { 4 } else { 8 })?;
                    if typed.is_empty() { typed = more } else { typed.to_mut().extend_from_slice(&more) }
                }
                _ => {
                    let (width, typed) = (dtype.bits().div_ceil(8) as usize, typed.to_mut());
                    field.integers(|value| typed.extend_from_slice(&value.to_le_bytes()[..width]))?;
                }
            }
        }
        if dtype.bits() == 6 {
            typed = pack_six_bits(&typed).into();
        }
        match raw.filter(|raw| !raw.is_empty()).map_or(typed, Cow::Borrowed) {
            bytes if bytes.len() == needed => Ok(bytes),
            bytes => Err(format!("it holds {} bytes, but {dtype}{} takes {needed}", bytes.len(), show_shape(shape))),
        }
    }

    fn strings(&self, shape: &[usize]) -> Result<Tensor, String> {
        let mut strings = Vec::new();
        for field in tensor::SCHEMA.read(&self.message) {
            let field = field?;
            if field.number == tensor::STRING_DATA {
                strings.push(field.text()?.into());
            }
        }
        if Tensor::count(shape) != Some(strings.len()) {
            return Err(format!("it holds {} strings, which do not fill {}", strings.len(), show_shape(shape)));
        }
        Ok(Tensor::new(DType::String, shape, Data::Str(strings)))
    }

    /// Why the message does not hold a tensor of its type. Large weights are not read to find out.
    pub fn fault(&self, dtype: DType, shape: &[usize]) -> Option<String> {
        if let Some(flaw) = &self.flaw {
            return Some(flaw.to_string());
        }
        let is_raw = |field: Parsed<Field<'_>>| field.is_ok_and(|field| field.number == tensor::RAW_DATA);
        let small = self.message.len() <= 1 << 16;
        match &self.parts {
            Some(parts) if small => match sparse_positions(parts, shape) {
                Err(Unavailable::Invalid(reason)) => Some(reason),
                _ => None,
            },
            Some(_) => None,
            None if dtype == DType::String => self.strings(shape).err(),
            None if small || tensor::SCHEMA.read(&self.message).any(is_raw) => self.raw(dtype, shape).err(),
            None => None,
        }
    }

    /// What identifies the elements, whatever the tensor is called and in whichever field they are.
    pub fn checksum(&self, dtype: DType, shape: &[usize], digest: &dyn Fn(&[u8]) -> Digest) -> Checksum {
        if let Some(parts) = &self.parts {
            let describe = |part: &Arc<Literal>| match Stored::of(part) {
                Some(stored) => stored.checksum(part.dtype, &part.shape, digest).to_string(),
                None => part.payload.external().into_iter().flatten().map(|entry| entry.1.clone() + ",").collect(),
            };
            let description = parts.iter().map(describe).collect::<String>() + &show_shape(shape);
            return Checksum::Sparse(Digest::of(description.as_bytes()));
        }
        Checksum::Dense(digest(self.raw(dtype, shape).as_deref().unwrap_or(&self.message)))
    }
}

impl Payload for Stored {
    fn decode(&self, dtype: DType, shape: &[usize]) -> Result<Tensor, Unavailable> {
        let decoded = match (&self.flaw, &self.parts) {
            (Some(flaw), _) => Err(Unavailable::Invalid(flaw.to_string())),
            (_, Some(parts)) => densify(parts, shape),
            _ if dtype == DType::String => self.strings(shape).map_err(Unavailable::Invalid),
            _ => Tensor::from_raw(dtype, shape, &self.raw(dtype, shape).map_err(Unavailable::Invalid)?)
                .ok_or_else(|| Unavailable::Invalid("its data does not fit its type".into())),
        };
        if !self.is_eager {
            mapped::verify_source_of(&self.message).map_err(|changed| Unavailable::Absent(changed.into()))?;
        }
        decoded
    }
}

/// Six-bit elements stand one to an entry of `int32_data`, but four to three bytes of raw data.
fn pack_six_bits(codes: &[u8]) -> Vec<u8> {
    let pack = |four: &[u8]| {
        let word = four.iter().rev().fold(0u32, |word, &code| word << 6 | u32::from(code & 0x3f));
        word.to_le_bytes().into_iter().take((four.len() * 6).div_ceil(8))
    };
    codes.chunks(4).flat_map(pack).collect()
}

/// A sparse tensor's values, and the flat position of each. Indices are flat already, or one row to a value.
fn sparse_positions(
    [values, indices]: &[Arc<Literal>; 2],
    shape: &[usize],
) -> Result<(Tensor, Vec<usize>), Unavailable> {
    let values = values.decode()?;
    if values.is_empty() {
        return Ok((values, Vec::new()));
    }
    let (indices, flat) = (indices.decode()?, [Tensor::count(shape).unwrap_or(usize::MAX)]);
    let sizes = if indices.rank() == 1 { &flat } else { shape };
    let position = |row: &[i64]| {
        row.iter().zip(sizes).try_fold(0usize, |position, (&index, &size)| {
            position.checked_mul(size)?.checked_add(usize::try_from(index).ok().filter(|&index| index < size)?)
        })
    };
    let rows = indices.ints().filter(|indices| indices.len() == values.len() * sizes.len());
    let positions = rows.and_then(|rows| rows.chunks(sizes.len().max(1)).map(position).collect());
    let misfit = || Unavailable::Invalid(format!("its indices do not fit its values and {}", show_shape(shape)));
    Ok((values, positions.ok_or_else(misfit)?))
}

fn densify(parts: &[Arc<Literal>; 2], shape: &[usize]) -> Result<Tensor, Unavailable> {
    let (values, positions) = sparse_positions(parts, shape)?;
    let count = Tensor::count(shape).unwrap_or(0);
    let data = with_data!(values.data(), |items, wrap| wrap(scatter(items, &positions, count)));
    Ok(Tensor::new(values.dtype(), shape, data))
}

fn scatter<T: Clone + Default>(items: &[T], positions: &[usize], count: usize) -> Vec<T> {
    let mut dense = vec![T::default(); count];
    positions.iter().zip(items).for_each(|(&position, item)| dense[position] = item.clone());
    dense
}
