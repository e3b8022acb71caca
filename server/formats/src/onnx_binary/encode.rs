//! From a [`Model`] to the `ModelProto` that `onnx.parser` makes of its text, with its fields in order.

use std::any::Any;

use tensorlint_dims::Dim;
use tensorlint_graph::{
    AttrValue, Attribute, DType, Decl, Function, Graph, Header, Literal, Model, Name, Node, Part, Place, Tensor,
    TensorType, Type,
};

use super::read::VALUE_FIELDS;
use super::tensor::{DATA_FIELDS, Stored, typed_field};
use crate::onnx_text::elements::Elements;
use crate::onnx_text::lexer::unquote;
use crate::protobuf::schema::{
    attribute, container_type, dimension, entry, function, graph, map_type, model, node, opaque_type, opset, shape,
    sparse, tensor, tensor_type, ty, value_info,
};
use crate::protobuf::{Message, Value as Field};

/// What to write for a tensor whose elements the model only refers to.
pub enum Weights {
    /// Its entries: it is external data in the binary too.
    External,
    /// These fields of a `TensorProto`.
    Dense(Message),
    /// This `SparseTensorProto`, its values parsed.
    Sparse(Message),
}

/// A tensor whose elements cannot be had.
#[derive(Debug, thiserror::Error)]
#[error("the weights of {} cannot be restored: {reason}", if name.is_empty() { "this tensor".into() } else { name.quoted() })]
pub struct MissingWeights {
    pub place: Place,
    name: Name,
    reason: String,
}

type Encoded<T> = Result<T, MissingWeights>;

/// Finds what a tensor's `external_data` entries stand for. The error says why it cannot.
pub type Resolve<'a> = &'a (dyn Fn(&Literal, &[(String, String)]) -> Result<Weights, String> + Sync);

pub fn encode(source: &Model, resolve: Resolve<'_>) -> Encoded<Message> {
    let (encoder, header) = (Encoder { resolve }, &source.header);
    let mut message = Message::default();
    for (number, value) in [(model::IR_VERSION, header.ir_version), (model::MODEL_VERSION, header.model_version)] {
        message.extend(number, value);
    }
    message.extend(model::PRODUCER_NAME, header.producer.as_deref());
    message.extend(model::PRODUCER_VERSION, header.producer_version.as_deref());
    message.extend(model::DOMAIN, header.model_domain.as_deref());
    message.extend(model::DOC_STRING, header.doc_string.as_deref());
    message.extend(model::METADATA_PROPS, entries(&header.metadata));
    message.extend(model::OPSET_IMPORT, opsets(header));
    message.push(model::GRAPH, encoder.graph(&source.graph)?);
    for function in source.functions.iter() {
        message.push(model::FUNCTIONS, encoder.function(function)?);
    }
    Ok(message.sorted())
}

struct Encoder<'a> {
    resolve: Resolve<'a>,
}

impl Encoder<'_> {
    fn function(&self, source: &Function) -> Encoded<Message> {
        let body = &source.body;
        let mut message = Message::default().with(function::NAME, body.name.as_str());
        message.extend(function::DOMAIN, unless_empty(&source.domain));
        message.extend(function::OVERLOAD, unless_empty(&source.overload));
        message.extend(function::DOC_STRING, source.header.doc_string.as_deref());
        message.extend(function::OPSET_IMPORT, opsets(&source.header));
        for (index, (name, default)) in source.attributes.iter().enumerate() {
            match default {
                Some(value) => message
                    .push(function::ATTRIBUTE_PROTO, self.attribute(body.id.at(Part::Attribute(index)), *name, value)?),
                None => message.push(function::ATTRIBUTE, name.as_str()),
            }
        }
        message.extend(function::INPUT, body.inputs.iter().map(|decl| decl.name.as_str()));
        message.extend(function::OUTPUT, body.outputs.iter().map(|decl| decl.name.as_str()));
        // The type of a function's input or output is a value info.
        let typed = body.inputs.iter().chain(body.outputs.iter()).filter(|decl| *decl.ty != Type::Unknown);
        message.extend(function::VALUE_INFO, typed.chain(body.locals.iter()).map(|decl| info(decl)));
        for node in body.nodes.iter() {
            message.push(function::NODE, self.node(node)?);
        }
        Ok(message.sorted())
    }

    fn graph(&self, source: &Graph) -> Encoded<Message> {
        let mut message = Message::default().with(graph::NAME, source.name.as_str());
        message.extend(graph::INPUT, source.inputs.iter().map(|decl| info(decl)));
        message.extend(graph::OUTPUT, source.outputs.iter().map(|decl| info(decl)));
        message
            .extend(graph::VALUE_INFO, source.locals.iter().filter(|decl| decl.data.is_none()).map(|decl| info(decl)));
        // With data, an input is both an input and an initializer.
        for decl in source.inputs.iter().chain(source.locals.iter()) {
            if let Some(literal) = &decl.data {
                let (tensor, is_sparse) = self.tensor(decl.id.at(Part::Data), decl.name, literal)?;
                message.push(if is_sparse { graph::SPARSE_INITIALIZER } else { graph::INITIALIZER }, tensor);
            }
        }
        for node in source.nodes.iter() {
            message.push(graph::NODE, self.node(node)?);
        }
        Ok(message.sorted())
    }

    fn node(&self, source: &Node) -> Encoded<Message> {
        let mut message = Message::default();
        message.extend(node::INPUT, source.inputs.iter().map(|name| name.as_str()));
        message.extend(node::OUTPUT, source.outputs.iter().map(|name| name.as_str()));
        message.extend(node::NAME, unless_empty(&source.name));
        message.push(node::OP_TYPE, source.op.as_str());
        for (index, Attribute { name, value }) in source.attributes.iter().enumerate() {
            message.push(node::ATTRIBUTE, self.attribute(source.id.at(Part::AttributeValue(index)), *name, value)?);
        }
        message.push(node::DOMAIN, source.domain.as_str());
        message.extend(node::OVERLOAD, unless_empty(&source.overload));
        Ok(message)
    }

    fn attribute(&self, place: Place, name: Name, value: &AttrValue) -> Encoded<Message> {
        let mut message = Message::default().with(attribute::NAME, name.as_str());
        if let AttrValue::Reference(referred, _) = value {
            message.push(attribute::REF_ATTR_NAME, referred.as_str());
        }
        if let Some(&(kind, number)) = VALUE_FIELDS.iter().find(|(kind, _)| Some(*kind) == value.kind()) {
            message.extend(number, self.values(place, value)?);
            message.push(attribute::TYPE, kind as i64);
        }
        Ok(message.sorted())
    }

    /// The contents of an attribute's field, which may be a repeated one.
    fn values(&self, place: Place, value: &AttrValue) -> Encoded<Vec<Field>> {
        let float = |number: &f32| Field::Fixed32(number.to_bits());
        Ok(match value {
            AttrValue::Float(number) => vec![float(number)],
            AttrValue::Int(number) => vec![(*number).into()],
            AttrValue::String(text) => vec![Field::from(&**text)],
            AttrValue::Tensor(literal) | AttrValue::SparseTensor(literal) => {
                vec![self.tensor(place, literal.name, literal)?.0.into()]
            }
            AttrValue::Graph(graph) => vec![self.graph(graph)?.into()],
            AttrValue::Type(ty) => vec![type_proto(ty).into()],
            AttrValue::Floats(numbers) => numbers.iter().map(float).collect(),
            AttrValue::Ints(numbers) => numbers.iter().map(|&number| number.into()).collect(),
            AttrValue::Strings(texts) => texts.iter().map(|text| Field::from(&**text)).collect(),
            AttrValue::List(_, items) => {
                items.iter().map(|item| self.values(place, item)).collect::<Encoded<Vec<_>>>()?.concat()
            }
            AttrValue::Reference(..) | AttrValue::Unread(_) => Vec::new(),
        })
    }

    /// The tensor, and whether it is a sparse one.
    fn tensor(&self, place: Place, name: Name, literal: &Literal) -> Encoded<(Message, bool)> {
        let mut message = Message::default();
        message.extend(tensor::DIMS, literal.shape.iter().map(|&size| size as i64));
        message.push(tensor::DATA_TYPE, literal.dtype.code());
        message.push(tensor::NAME, name.as_str());
        let weights = match literal.payload.external() {
            Some(entries) => (self.resolve)(literal, entries),
            None => held_weights(literal),
        };
        match weights.map_err(|reason| MissingWeights { place, name, reason })? {
            Weights::External => {
                message.extend(tensor::EXTERNAL_DATA, entries(literal.payload.external().unwrap_or_default()));
                message.push(tensor::DATA_LOCATION, 1);
            }
            Weights::Dense(data) => message.0.extend(data.0),
            Weights::Sparse(mut whole) => {
                let mut values = whole.get(sparse::VALUES).and_then(Field::as_message).cloned().unwrap_or_default();
                values.set(tensor::NAME, name.as_str());
                whole.set(sparse::VALUES, values);
                return Ok((whole, true));
            }
        }
        Ok((message.sorted(), false))
    }
}

/// The elements of a tensor that the model holds itself, in the form in which it has them.
pub fn held_weights(literal: &Literal) -> Result<Weights, String> {
    let payload: &dyn Any = &*literal.payload;
    if let Some(elements) = payload.downcast_ref::<Elements>() {
        return Ok(Weights::Dense(typed_data(literal.dtype, elements)));
    }
    let Some(stored) = Stored::of(literal) else {
        return Ok(Weights::Dense(raw_data(&literal.decode().map_err(|reason| reason.to_string())?)));
    };
    if stored.is_sparse() {
        let mut whole = Message::parse(&sparse::SCHEMA, &stored.message)?;
        let values = whole.get(sparse::VALUES).and_then(Field::as_bytes).cloned().unwrap_or_default();
        whole.set(sparse::VALUES, Message::parse(&tensor::SCHEMA, &values)?);
        return Ok(Weights::Sparse(whole));
    }
    let mut data = Message::parse(&tensor::SCHEMA, &stored.message)?;
    data.0.retain(|field| DATA_FIELDS.contains(&field.0));
    Ok(Weights::Dense(data))
}

/// The fields of a `TensorProto` that hold the elements of `source`.
pub fn raw_data(source: &Tensor) -> Message {
    let mut message = Message::default();
    message.extend(tensor::STRING_DATA, source.strings().into_iter().flatten().map(|text| &**text));
    message.extend(tensor::RAW_DATA, source.to_raw());
    message
}

/// The same for elements that are written as text. The reader has checked that each fits its field.
fn typed_data(dtype: DType, elements: &Elements) -> Message {
    let number = typed_field(dtype);
    let mut message = Message::default();
    let mut packed = Vec::new();
    elements.each(|written| match number {
        tensor::STRING_DATA => message.push(number, &*unquote(written)),
        tensor::FLOAT_DATA => packed.extend(written.parse::<f32>().unwrap_or_default().to_le_bytes()),
        tensor::DOUBLE_DATA => packed.extend(written.parse::<f64>().unwrap_or_default().to_le_bytes()),
        _ => Field::pack(written.parse::<i128>().unwrap_or_default() as u64, &mut packed),
    });
    if !packed.is_empty() {
        message.push(number, packed);
    }
    message
}

fn info(decl: &Decl) -> Message {
    with_type(Message::default().with(value_info::NAME, decl.name.as_str()), value_info::TYPE, &decl.ty)
}

fn with_type(owner: Message, number: u32, source: &Type) -> Message {
    if *source == Type::Unknown { owner } else { owner.with(number, type_proto(source)) }
}

fn type_proto(source: &Type) -> Message {
    let mut inner = Message::default();
    let (number, inner) = match source {
        Type::Unknown => return inner,
        Type::Tensor(tensor) => (ty::TENSOR_TYPE, tensor_type_proto(tensor)),
        Type::Sparse(tensor) => (ty::SPARSE_TENSOR_TYPE, tensor_type_proto(tensor)),
        Type::Sequence(element) => (ty::SEQUENCE_TYPE, with_type(inner, container_type::ELEM_TYPE, element)),
        Type::Optional(element) => (ty::OPTIONAL_TYPE, with_type(inner, container_type::ELEM_TYPE, element)),
        Type::Map(key, value) => {
            inner.extend(map_type::KEY_TYPE, key.map(DType::code));
            (ty::MAP_TYPE, with_type(inner, map_type::VALUE_TYPE, value))
        }
        Type::Opaque(domain, name) => {
            inner.extend(opaque_type::DOMAIN, unless_empty(domain));
            inner.extend(opaque_type::NAME, unless_empty(name));
            (ty::OPAQUE_TYPE, inner)
        }
    };
    Message::default().with(number, inner)
}

fn tensor_type_proto(source: &TensorType) -> Message {
    let mut message = Message::default();
    message.extend(tensor_type::ELEM_TYPE, source.dtype.map(DType::code));
    if let Some(dims) = &source.shape {
        let mut shape = Message::default();
        shape.extend(shape::DIM, dims.iter().map(dim_proto));
        message.push(tensor_type::SHAPE, shape);
    }
    message
}

fn dim_proto(dim: &Dim) -> Message {
    match (dim.as_i64(), dim.name()) {
        (Some(size), _) => Message::default().with(dimension::DIM_VALUE, size),
        (_, Some(name)) => Message::default().with(dimension::DIM_PARAM, name),
        _ if dim.is_printable() => Message::default().with(dimension::DIM_PARAM, &*dim.to_string()),
        _ => Message::default(),
    }
}

fn opsets(header: &Header) -> impl Iterator<Item = Message> {
    header
        .opsets
        .iter()
        .map(|it| Message::default().with(opset::DOMAIN, it.domain.as_str()).with(opset::VERSION, it.version))
}

fn entries(pairs: &[(String, String)]) -> impl Iterator<Item = Message> {
    pairs.iter().map(|(key, value)| Message::default().with(entry::KEY, &**key).with(entry::VALUE, &**value))
}

fn unless_empty(name: &str) -> Option<&str> {
    if name.is_empty() { None } else { Some(name) }
}
