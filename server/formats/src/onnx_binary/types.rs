//! Reading `TypeProto`.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Name, TensorType, Type, limits};

use crate::protobuf::schema::{container_type, dimension, map_type, opaque_type, shape, tensor_type, ty};
use crate::protobuf::{Malformed, Parsed};

pub fn too_deep(what: &str) -> Malformed {
    format!("its {what} nest more than {} deep, which is the limit", limits::NESTING).into()
}

pub fn too_many_axes() -> Malformed {
    format!("one of its tensors has more than {} axes, which is the limit", limits::RANK).into()
}

pub fn read_type(bytes: &[u8], depth: usize) -> Parsed<Type> {
    if depth >= limits::NESTING {
        return Err(too_deep("types"));
    }
    let mut read = Type::Unknown;
    for field in ty::SCHEMA.read(bytes) {
        let field = field?;
        read = match field.number {
            ty::TENSOR_TYPE => Type::Tensor(read_tensor_type(field.bytes()?)?),
            ty::SPARSE_TENSOR_TYPE => Type::Sparse(read_tensor_type(field.bytes()?)?),
            ty::SEQUENCE_TYPE => Type::Sequence(read_element(field.bytes()?, depth)?),
            ty::OPTIONAL_TYPE => Type::Optional(read_element(field.bytes()?, depth)?),
            ty::MAP_TYPE => read_map(field.bytes()?, depth)?,
            ty::OPAQUE_TYPE => read_opaque(field.bytes()?)?,
            _ => continue,
        };
    }
    Ok(read)
}

fn read_tensor_type(bytes: &[u8]) -> Parsed<TensorType> {
    let mut read = TensorType::default();
    for field in tensor_type::SCHEMA.read(bytes) {
        let field = field?;
        match field.number {
            tensor_type::ELEM_TYPE => read.dtype = DType::from_code(field.integer()?),
            tensor_type::SHAPE => read.shape = Some(read_shape(field.bytes()?)?),
            _ => {}
        }
    }
    Ok(read)
}

fn read_shape(bytes: &[u8]) -> Parsed<Vec<Dim>> {
    let mut dims = Vec::new();
    for field in shape::SCHEMA.read(bytes) {
        let field = field?;
        if field.number != shape::DIM {
            continue;
        } else if dims.len() == limits::RANK {
            return Err(too_many_axes());
        }
        let mut dim = Dim::UNKNOWN;
        for field in dimension::SCHEMA.read(field.bytes()?) {
            let field = field?;
            dim = match field.number {
                dimension::DIM_VALUE => field.integer()?.into(),
                dimension::DIM_PARAM if field.bytes()?.is_empty() => Dim::UNKNOWN,
                dimension::DIM_PARAM => Dim::named(&field.text()?),
                _ => continue,
            };
        }
        dims.push(dim);
    }
    Ok(dims)
}

fn read_element(bytes: &[u8], depth: usize) -> Parsed<Box<Type>> {
    let mut element = Type::Unknown;
    for field in container_type::SCHEMA.read(bytes) {
        let field = field?;
        if field.number == container_type::ELEM_TYPE {
            element = read_type(field.bytes()?, depth + 1)?;
        }
    }
    Ok(Box::new(element))
}

fn read_map(bytes: &[u8], depth: usize) -> Parsed<Type> {
    let (mut key, mut value) = (None, Type::Unknown);
    for field in map_type::SCHEMA.read(bytes) {
        let field = field?;
        match field.number {
            map_type::KEY_TYPE => key = DType::from_code(field.integer()?),
            map_type::VALUE_TYPE => value = read_type(field.bytes()?, depth + 1)?,
            _ => {}
        }
    }
    Ok(Type::Map(key, Box::new(value)))
}

fn read_opaque(bytes: &[u8]) -> Parsed<Type> {
    let (mut domain, mut name) = (Name::EMPTY, Name::EMPTY);
    for field in opaque_type::SCHEMA.read(bytes) {
        let field = field?;
        match field.number {
            opaque_type::DOMAIN => domain = field.name()?,
            opaque_type::NAME => name = field.name()?,
            _ => {}
        }
    }
    Ok(Type::Opaque(domain, name))
}
