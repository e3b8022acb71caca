//! `TensorProto`, `SequenceProto`, `OptionalProto` and `MapProto` as files of their own.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use tensorlint_graph::{DType, Data, Fact, Literal, Name, Tensor, Type, Value, limits};

use crate::atomic::{self, Staged};
use crate::mapped::Mapped;
use crate::onnx_binary::tensor::{read_sparse, read_tensor};
use crate::protobuf::schema::{container, map, tensor};
use crate::protobuf::{Message, SIZE_LIMIT};

/// Reads a value and the name that it carries, which may be empty.
///
/// The bytes do not say which message they are, so `declared` does; [`Type::Unknown`] stands for a tensor.
pub fn read_pb(path: &Path, declared: &Type) -> Result<(Name, Fact), String> {
    let failed = |reason: String| format!("cannot read {}: {reason}", path.display());
    let file = Mapped::open(path).map_err(|error| failed(error.to_string()))?;
    Decoder { folder: atomic::folder_of(path) }.value(file.bytes, field_for(declared), declared, 0).map_err(failed)
}

/// Stages a value whose elements are all known, as a file derived from `sources`.
pub fn stage_pb(path: &Path, name: &str, value: &Fact, sources: &[PathBuf]) -> Result<Staged, String> {
    let failed = |reason: String| format!("cannot write {}: {reason}", path.display());
    let message = encode(name, value).map_err(failed)?;
    if message.size() > SIZE_LIMIT {
        return Err(failed("it would be larger than 2 GiB, the limit of protobuf".into()));
    }
    let staged = Staged::derived(path, sources, &mut |out| message.write(&mut |piece| out.write_all(piece)));
    staged.map_err(|error| failed(error.to_string()))
}

/// The field in which a sequence or an optional holds a member of this type. `elem_type` is 2 less.
fn field_for(ty: &Type) -> u32 {
    match ty {
        Type::Sparse(_) => container::SPARSE_TENSOR_VALUES,
        Type::Sequence(_) => container::SEQUENCE_VALUES,
        Type::Map(..) => container::MAP_VALUES,
        Type::Optional(_) => container::OPTIONAL_VALUES,
        _ => container::TENSOR_VALUES,
    }
}

struct Decoder<'a> {
    folder: &'a Path,
}

impl Decoder<'_> {
    fn value(&self, bytes: Bytes, field: u32, declared: &Type, depth: usize) -> Result<(Name, Fact), String> {
        if depth >= limits::NESTING {
            return Err(format!("its values nest more than {} deep, which is the limit", limits::NESTING));
        }
        let decode = |literal: &Literal| Ok((literal.name, literal.decode().map_err(|why| why.to_string())?.into()));
        let element = declared.element().unwrap_or(&Type::Unknown);
        match field {
            container::TENSOR_VALUES => decode(&*read_tensor(bytes, Some(self.folder))?),
            container::SPARSE_TENSOR_VALUES => decode(&*read_sparse(bytes, Some(self.folder))?),
            container::MAP_VALUES => self.map(&bytes, element, depth),
            _ => {
                let (name, members) = self.members(&bytes, element, depth)?;
                let joined = members.iter().map(|member| member.ty.clone()).reduce(|a, b| a.join(&b));
                let wrap = if field == container::OPTIONAL_VALUES { Type::Optional } else { Type::Sequence };
                let ty = wrap(Box::new(joined.unwrap_or_else(|| element.clone())));
                Ok((name, Fact { ty, value: Value::Items(members.into()) }))
            }
        }
    }

    fn members(&self, bytes: &Bytes, element: &Type, depth: usize) -> Result<(Name, Vec<Fact>), String> {
        let (mut name, mut members) = (Name::EMPTY, Vec::new());
        for field in container::SCHEMA.read(bytes) {
            let field = field?;
            match field.number {
                container::NAME => name = field.name()?,
                container::TENSOR_VALUES..=container::OPTIONAL_VALUES => {
                    members.push(self.value(bytes.slice_ref(field.bytes()?), field.number, element, depth + 1)?.1);
                }
                container::ELEM_TYPE => {}
                _ => return Err("it holds a tensor, where the graph declares a sequence or an optional".into()),
            }
        }
        Ok((name, members))
    }

    /// A map's fact holds a vector of keys and a vector of values.
    fn map(&self, bytes: &Bytes, element: &Type, depth: usize) -> Result<(Name, Fact), String> {
        let (mut name, mut key_type, mut values) = (Name::EMPTY, DType::Int64, Vec::new());
        let (mut integers, mut strings) = (Vec::new(), Vec::new());
        for field in map::SCHEMA.read(bytes) {
            let field = field?;
            match field.number {
                map::NAME => name = field.name()?,
                map::KEY_TYPE => key_type = DType::from_code(field.integer()?).unwrap_or(key_type),
                map::KEYS => field.integers(|key| integers.push(key))?,
                map::STRING_KEYS => strings.push(field.text()?.into()),
                map::VALUES => values = self.members(&bytes.slice_ref(field.bytes()?), element, depth)?.1,
                _ => {}
            }
        }
        let keys = match key_type {
            DType::String => Tensor::new(key_type, &[strings.len()], Data::Str(strings)),
            _ => Tensor::from_i64(key_type, &[integers.len()], integers),
        };
        let dtype = values.first().map_or(element.dtype(), Fact::dtype).unwrap_or(DType::Float);
        let values = stack(dtype, &values).filter(|values| values.len() == keys.len());
        let values = values.ok_or("its map does not hold one number or string for each key")?;
        let ty = Type::Map(Some(key_type), Box::new(Type::tensor(dtype, Vec::new())));
        Ok((name, Fact { ty, value: Value::Items([keys.into(), values.into()].into()) }))
    }
}

/// Tensors of one element each, as a vector.
fn stack(dtype: DType, members: &[Fact]) -> Option<Tensor> {
    let mut stacked = Data::zeros(dtype, 0);
    for member in members {
        let member = member.constant().filter(|each| each.len() == 1 && each.dtype() == dtype)?;
        stacked.append(member.data(), 0..1)?;
    }
    Some(Tensor::new(dtype, &[members.len()], stacked))
}

fn encode(name: &str, value: &Fact) -> Result<Message, String> {
    if let Some(tensor) = value.load() {
        return Ok(encode_tensor(name, tensor));
    }
    let unknown = || "its elements are not known".to_owned();
    let members = value.items().ok_or_else(unknown)?;
    let mut message = Message::default().with(container::NAME, name);
    if let (Type::Map(..), [keys, values]) = (&value.ty, members) {
        let (keys, values) = keys.load().zip(values.load()).ok_or_else(unknown)?;
        message.push(map::KEY_TYPE, keys.dtype().code());
        keys.ints().unwrap_or_default().iter().for_each(|&key| message.push(map::KEYS, key));
        keys.strings().into_iter().flatten().for_each(|key| message.push(map::STRING_KEYS, &**key));
        let scalars = (0..values.len()).map(|at| values.pick(&[], &[at]).into()).collect();
        let sequence = Fact { ty: Type::Sequence(Box::default()), value: Value::Items(scalars) };
        return Ok(message.with(map::VALUES, encode("", &sequence)?));
    }
    let element = members.first().map(|member| &member.ty).or(value.ty.element()).unwrap_or(&Type::Unknown);
    message.push(container::ELEM_TYPE, i64::from(field_for(element) - 2));
    for member in members {
        message.push(field_for(element), encode("", member)?);
    }
    Ok(message)
}

fn encode_tensor(name: &str, value: &Tensor) -> Message {
    let mut message = crate::onnx_binary::encode::raw_data(value);
    message.extend(tensor::DIMS, value.shape().iter().map(|&size| size as i64));
    message.push(tensor::DATA_TYPE, value.dtype().code());
    if !name.is_empty() {
        message.push(tensor::NAME, name);
    }
    message.sorted()
}
