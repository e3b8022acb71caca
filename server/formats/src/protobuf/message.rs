//! A message to build, compare and write. Its byte strings are shared with the file that they came from.

use std::hash::{Hash, Hasher};
use std::io;

use bytes::Bytes;

use super::schema::Schema;
use super::{Parsed, Wire};

/// A field's contents. A message that was read is `Bytes` until someone looks into it.
#[derive(Clone, Debug, Eq)]
pub enum Value {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Bytes(Bytes),
    Group(Bytes),
    Message(Message),
}

/// Field numbers and their values, in the order of writing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Message(pub Vec<(u32, Value)>);

type Sink<'a> = dyn FnMut(&[u8]) -> io::Result<()> + 'a;

impl Message {
    /// Splits `bytes` into fields, one level deep.
    pub fn parse(schema: &'static Schema, bytes: &Bytes) -> Parsed<Message> {
        let value = |wire| match wire {
            Wire::Varint(value) => Value::Varint(value),
            Wire::Fixed64(bits) => Value::Fixed64(bits),
            Wire::Fixed32(bits) => Value::Fixed32(bits),
            Wire::Bytes(part) => Value::Bytes(bytes.slice_ref(part)),
            Wire::Group(part) => Value::Group(bytes.slice_ref(part)),
        };
        let fields = schema.read(bytes).map(|field| field.map(|field| (field.number, value(field.wire))));
        fields.collect::<Parsed<_>>().map(Message)
    }

    pub fn push(&mut self, number: u32, value: impl Into<Value>) {
        self.0.push((number, value.into()));
    }

    pub fn with(mut self, number: u32, value: impl Into<Value>) -> Message {
        self.push(number, value);
        self
    }

    /// Adds each of `values` to a field. An `Option` adds one or none.
    pub fn extend<T: Into<Value>>(&mut self, number: u32, values: impl IntoIterator<Item = T>) {
        self.0.extend(values.into_iter().map(|value| (number, value.into())));
    }

    pub fn sorted(mut self) -> Message {
        self.sort();
        self
    }

    /// Gives a singular field this value alone.
    pub fn set(&mut self, number: u32, value: impl Into<Value>) {
        self.0.retain(|field| field.0 != number);
        self.push(number, value);
        self.sort();
    }

    /// Puts the fields in the order in which protobuf libraries write them.
    pub fn sort(&mut self) {
        self.0.sort_by_key(|field| field.0);
    }

    /// The values of a repeated field.
    pub fn all(&self, number: u32) -> impl DoubleEndedIterator<Item = &Value> + Clone {
        self.0.iter().filter(move |field| field.0 == number).map(|field| &field.1)
    }

    /// The value of a singular field.
    pub fn get(&self, number: u32) -> Option<&Value> {
        self.all(number).next_back()
    }

    /// The number of bytes that [`Message::write`] writes.
    pub fn size(&self) -> usize {
        let field = |(number, value): &(u32, Value)| {
            let delimited = |length: usize| varint_size(length as u64) + length;
            varint_size(u64::from(*number) << 3)
                + match value {
                    Value::Varint(value) => varint_size(*value),
                    Value::Fixed64(_) => 8,
                    Value::Fixed32(_) => 4,
                    Value::Bytes(bytes) => delimited(bytes.len()),
                    Value::Group(bytes) => bytes.len(),
                    Value::Message(message) => delimited(message.size()),
                }
        };
        self.0.iter().map(field).sum()
    }

    /// Hands the encoding to `sink` in pieces, byte strings without a copy.
    pub fn write(&self, sink: &mut Sink<'_>) -> io::Result<()> {
        let mut head = Vec::new();
        for (number, value) in &self.0 {
            let (wire_type, varint) = match value {
                Value::Varint(value) => (0, Some(*value)),
                Value::Fixed64(_) => (1, None),
                Value::Bytes(bytes) => (2, Some(bytes.len() as u64)),
                Value::Message(message) => (2, Some(message.size() as u64)),
                Value::Group(_) => (3, None),
                Value::Fixed32(_) => (5, None),
            };
            head.clear();
            Value::pack(u64::from(*number) << 3 | wire_type, &mut head);
            varint.into_iter().for_each(|value| Value::pack(value, &mut head));
            sink(&head)?;
            match value {
                Value::Varint(_) => {}
                Value::Fixed64(bits) => sink(&bits.to_le_bytes())?,
                Value::Fixed32(bits) => sink(&bits.to_le_bytes())?,
                Value::Bytes(bytes) | Value::Group(bytes) => sink(bytes)?,
                Value::Message(message) => message.write(sink)?,
            }
        }
        Ok(())
    }
}

fn varint_size(value: u64) -> usize {
    (64 - (value | 1).leading_zeros() as usize).div_ceil(7)
}

impl Value {
    /// Appends a varint, as for a packed field.
    pub fn pack(mut value: u64, bytes: &mut Vec<u8>) {
        while value >= 0x80 {
            bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        bytes.push(value as u8);
    }

    pub fn as_bytes(&self) -> Option<&Bytes> {
        if let Value::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub fn as_message(&self) -> Option<&Message> {
        if let Value::Message(message) = self { Some(message) } else { None }
    }
}

/// Weights that are one and the same slice are not read to compare them.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Varint(a), Value::Varint(b)) | (Value::Fixed64(a), Value::Fixed64(b)) => a == b,
            (Value::Fixed32(a), Value::Fixed32(b)) => a == b,
            (Value::Bytes(a), Value::Bytes(b)) | (Value::Group(a), Value::Group(b)) => {
                std::ptr::eq::<[u8]>(&**a, &**b) || a == b
            }
            (Value::Message(a), Value::Message(b)) => a == b,
            _ => false,
        }
    }
}

/// Long byte strings count by their length alone, so that weights are not read to hash them.
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::Varint(value) | Value::Fixed64(value) => value.hash(state),
            Value::Fixed32(bits) => bits.hash(state),
            Value::Bytes(bytes) | Value::Group(bytes) if bytes.len() > 4096 => bytes.len().hash(state),
            Value::Bytes(bytes) | Value::Group(bytes) => bytes.hash(state),
            Value::Message(message) => message.hash(state),
        }
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Value {
        Value::Varint(value as u64)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Bytes(Bytes::copy_from_slice(text.as_bytes()))
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Value {
        Value::Bytes(bytes.into())
    }
}

impl From<Bytes> for Value {
    fn from(bytes: Bytes) -> Value {
        Value::Bytes(bytes)
    }
}

impl From<Message> for Value {
    fn from(message: Message) -> Value {
        Value::Message(message)
    }
}
