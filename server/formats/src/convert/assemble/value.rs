//! Types, tensors and attributes.

use tensorlint_graph::{AttrKind, DType, Name};

use super::{Assembled, Fault, Kind, Parser, Referred, Resolved, push_entries, sorted};
use crate::onnx_binary::read::VALUE_FIELDS;
use crate::onnx_binary::tensor::typed_field;
use crate::print::is_type_word;
use crate::protobuf::schema::{
    attribute, container_type, dimension, map_type, opaque_type, shape, sparse, tensor, tensor_type, ty,
};
use crate::protobuf::{Message, Value};

/// Each kind of single value, and the kind of a list of them.
const LISTS: [(AttrKind, AttrKind); 7] = [
    (AttrKind::Float, AttrKind::Floats),
    (AttrKind::Int, AttrKind::Ints),
    (AttrKind::String, AttrKind::Strings),
    (AttrKind::Tensor, AttrKind::Tensors),
    (AttrKind::Graph, AttrKind::Graphs),
    (AttrKind::SparseTensor, AttrKind::SparseTensors),
    (AttrKind::Type, AttrKind::Types),
];

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Assembled<Message> {
        let kind = self.token.kind;
        if !kind.is_constructor() {
            return Ok(Message::default().with(ty::TENSOR_TYPE, self.tensor_type()?));
        }
        self.advance();
        self.expect(Kind::OpenParen)?;
        let (number, inner) = self.nested(|parser| match kind {
            Kind::SparseTensor => Ok((ty::SPARSE_TENSOR_TYPE, parser.tensor_type()?)),
            Kind::Opaque => Ok((ty::OPAQUE_TYPE, parser.opaque_type()?)),
            Kind::Map => {
                let key = parser.dtype(map_type::KEY_TYPE)?;
                parser.expect(Kind::Comma)?;
                Ok((ty::MAP_TYPE, parser.element_type(key, map_type::VALUE_TYPE)?))
            }
            _ => {
                let number = if kind == Kind::Seq { ty::SEQUENCE_TYPE } else { ty::OPTIONAL_TYPE };
                Ok((number, parser.element_type(Message::default(), container_type::ELEM_TYPE)?))
            }
        })?;
        self.expect(Kind::CloseParen)?;
        Ok(Message::default().with(number, inner))
    }

    fn element_type(&mut self, owner: Message, number: u32) -> Assembled<Message> {
        Ok(if self.at(Kind::CloseParen) { owner } else { owner.with(number, self.ty()?) })
    }

    /// A message with the dtype in the field `number`, or an empty one for `undefined`.
    fn dtype(&mut self, number: u32) -> Assembled<Message> {
        let read = match DType::from_name(self.spelling()) {
            Some(dtype) => Message::default().with(number, dtype.code()),
            None if self.spelling() == "undefined" => Message::default(),
            None => return self.expected("a type"),
        };
        self.advance();
        Ok(read)
    }

    fn opaque_type(&mut self) -> Assembled<Message> {
        let read = Message::default();
        if self.at(Kind::CloseParen) {
            return Ok(read);
        }
        let first = self.dotted_name()?.join(".");
        Ok(match (self.eat(Kind::Comma), self.at(Kind::CloseParen)) {
            (false, _) => read.with(opaque_type::NAME, &*first),
            (true, true) => read.with(opaque_type::DOMAIN, &*first),
            _ => read.with(opaque_type::DOMAIN, &*first).with(opaque_type::NAME, &*self.dotted_name()?.join(".")),
        })
    }

    fn tensor_type(&mut self) -> Assembled<Message> {
        let (read, mut dims) = (self.dtype(tensor_type::ELEM_TYPE)?, Message::default());
        // onnx's printer writes a scalar's external data right after its dtype.
        if self.at(Kind::OpenBracket) && self.after(self.after(self.token)).kind != Kind::Colon {
            self.advance();
            if self.eat(Kind::CloseBracket) {
                return Ok(read);
            }
            self.list(Kind::CloseBracket, &mut |parser| {
                let dim = match parser.optional_name() {
                    Some(name) => Message::default().with(dimension::DIM_PARAM, &*name),
                    None if parser.eat(Kind::Question) => Message::default(),
                    None => Message::default().with(dimension::DIM_VALUE, parser.integer::<i64>()?),
                };
                dims.push(shape::DIM, dim);
                Ok(())
            })?;
        }
        Ok(read.with(tensor_type::SHAPE, dims))
    }

    /// The tensor whose data comes next, and whether it is a sparse one.
    pub(super) fn tensor(&mut self, ty: Option<&Message>, name: &str) -> Assembled<(Message, bool)> {
        let Some((dtype, sizes)) = ty.and_then(dtype_and_sizes) else {
            return self.fault("a tensor needs a type with a dtype and with a number for each dim");
        };
        let mut read = Message(sizes.iter().map(|&size| (tensor::DIMS, Value::Varint(size as u64))).collect());
        read.push(tensor::DATA_TYPE, dtype.code());
        read.push(tensor::NAME, name);
        if self.eat(Kind::OpenBrace) {
            self.elements(dtype, &mut read)?;
        } else if self.at(Kind::OpenBracket) {
            let (offset, entries) = (self.token.start, self.entries()?);
            let resolved = (self.resolve)(Referred { dtype, shape: &sizes, entries: &entries }).map_err(|reason| {
                let owner = if name.is_empty() { "this tensor".into() } else { Name::new(name).quoted() };
                Fault {
                    offset,
                    message: format!("the weights of {owner} cannot be restored: {reason}"),
                    is_syntax: false,
                }
            })?;
            match resolved {
                Resolved::External => {
                    push_entries(&mut read, tensor::EXTERNAL_DATA, &entries);
                    read.push(tensor::DATA_LOCATION, 1);
                }
                Resolved::Dense(data) => read.0.extend(data.0),
                Resolved::Sparse(mut whole) => {
                    let mut values = whole.get(sparse::VALUES).and_then(Value::as_message).cloned().unwrap_or_default();
                    values.set(tensor::NAME, name);
                    whole.set(sparse::VALUES, values);
                    return Ok((whole, true));
                }
            }
        }
        Ok((sorted(read), false))
    }

    fn elements(&mut self, dtype: DType, read: &mut Message) -> Assembled<()> {
        let (number, mut packed) = (typed_field(dtype), Vec::new());
        self.list(Kind::CloseBrace, &mut |parser| {
            match number {
                tensor::STRING_DATA => read.push(number, &*parser.string()?),
                tensor::FLOAT_DATA => packed.extend(parser.float::<f32>()?.to_le_bytes()),
                tensor::DOUBLE_DATA => packed.extend(parser.float::<f64>()?.to_le_bytes()),
                tensor::INT64_DATA => Value::pack(parser.integer::<i64>()? as u64, &mut packed),
                tensor::UINT64_DATA => Value::pack(parser.integer()?, &mut packed),
                _ => Value::pack(i64::from(parser.integer::<i32>()?) as u64, &mut packed),
            }
            Ok(())
        })?;
        if !packed.is_empty() {
            read.push(number, packed);
        }
        Ok(())
    }

    pub(super) fn attribute(&mut self) -> Assembled<Message> {
        let mut read = Message::default().with(attribute::NAME, &*self.name()?);
        let mut kind = None;
        if self.eat(Kind::Colon) {
            let Some(written) = AttrKind::from_name(self.spelling()) else { return self.expected("an attribute type") };
            kind = Some(written);
            self.advance();
        }
        self.expect(Kind::Equals)?;
        let mut values = Vec::new();
        if self.eat(Kind::At) {
            read.push(attribute::REF_ATTR_NAME, &*self.name()?);
        } else if self.eat(Kind::OpenBracket) {
            let mut element = kind.map(|kind| LISTS.iter().find(|row| row.1 == kind).map_or(kind, |row| row.0));
            self.list(Kind::CloseBracket, &mut |parser| parser.value(&mut element).map(|value| values.push(value)))?;
            let Some(row) = LISTS.iter().find(|row| Some(row.0) == element) else {
                return self.fault("an empty list needs a type, as in `axes: ints = []`");
            };
            kind = Some(row.1);
        } else {
            values.push(self.value(&mut kind)?);
        }
        if let Some(&(kind, number)) = VALUE_FIELDS.iter().find(|row| Some(row.0) == kind) {
            read.0.extend(values.into_iter().map(|value| (number, value)));
            read.push(attribute::TYPE, kind as i64);
        }
        Ok(sorted(read))
    }

    /// One value, which must be of `kind` if that is known, and otherwise sets it.
    fn value(&mut self, kind: &mut Option<AttrKind>) -> Assembled<Value> {
        let start = self.token;
        let opens_graph =
            matches!(self.after(start).kind, Kind::OpenParen | Kind::Arrow) && !start.kind.is_constructor();
        let (found, value) = match start.kind {
            Kind::OpenParen => (AttrKind::Graph, self.graph()?.into()),
            _ if start.kind.is_name() && opens_graph => (AttrKind::Graph, self.graph()?.into()),
            Kind::Integer if *kind != Some(AttrKind::Float) => (AttrKind::Int, self.integer::<i64>()?.into()),
            Kind::Integer | Kind::Float | Kind::NumberWord => {
                (AttrKind::Float, Value::Fixed32(self.float::<f32>()?.to_bits()))
            }
            Kind::String => (AttrKind::String, Value::from(&*self.string()?)),
            _ if is_type_word(self.spelling()) => self.type_or_tensor()?,
            _ => return self.expected("a value"),
        };
        let wanted = *kind.get_or_insert(found);
        if wanted != found {
            self.token = start;
            return self.expected(&format!("a value of type {}", wanted.name()));
        }
        Ok(value)
    }

    fn type_or_tensor(&mut self) -> Assembled<(AttrKind, Value)> {
        let (ty, name) = (self.ty()?, self.optional_name());
        if !self.eat(Kind::Equals) && name.is_none() && !self.at(Kind::OpenBrace) && !self.at(Kind::OpenBracket) {
            return Ok((AttrKind::Type, ty.into()));
        }
        let (tensor, is_sparse) = self.tensor(Some(&ty), &name.unwrap_or_default())?;
        Ok((if is_sparse { AttrKind::SparseTensor } else { AttrKind::Tensor }, tensor.into()))
    }
}

fn dtype_and_sizes(ty: &Message) -> Option<(DType, Vec<usize>)> {
    let integer = |value: &Value| if let Value::Varint(value) = value { i64::try_from(*value).ok() } else { None };
    let dense = ty.get(ty::TENSOR_TYPE)?.as_message()?;
    let size = |dim: &Value| usize::try_from(integer(dim.as_message()?.get(dimension::DIM_VALUE)?)?).ok();
    let sizes = dense.get(tensor_type::SHAPE)?.as_message()?.all(shape::DIM).map(size).collect::<Option<_>>()?;
    Some((DType::from_code(integer(dense.get(tensor_type::ELEM_TYPE)?)?)?, sizes))
}
