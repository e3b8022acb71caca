//! Reading the fields of one message, borrowing their contents.

use std::borrow::Cow;
use std::fmt;

use tensorlint_graph::Name;

use super::schema::Schema;

/// Why bytes are not the message that they should be, or are more than we will read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed(pub Box<str>);

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<String> for Malformed {
    fn from(reason: String) -> Malformed {
        Malformed(reason.into())
    }
}

impl From<Malformed> for String {
    fn from(malformed: Malformed) -> String {
        malformed.0.into()
    }
}

pub type Parsed<T> = Result<T, Malformed>;

/// A field's contents, by wire type.
#[derive(Clone, Copy, Debug)]
pub enum Wire<'a> {
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    /// All that follows the opening tag, the closing tag included.
    Group(&'a [u8]),
    Fixed32(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub number: u32,
    pub wire: Wire<'a>,
    schema: &'static Schema,
}

/// The fields of a message, in the order of the file. It ends after an error.
pub struct Fields<'a> {
    rest: &'a [u8],
    schema: &'static Schema,
}

impl Schema {
    /// Reads `bytes` as this message.
    pub fn read<'a>(&'static self, bytes: &'a [u8]) -> Fields<'a> {
        Fields { rest: bytes, schema: self }
    }
}

#[inline]
fn varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for (index, &byte) in rest.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *rest = &rest[index + 1..];
            return Some(value);
        }
    }
    None
}

impl<'a> Fields<'a> {
    #[inline]
    fn tag(&mut self) -> Parsed<(u32, u64)> {
        match varint(&mut self.rest).and_then(|tag| u32::try_from(tag).ok()) {
            Some(tag) if tag >= 8 => Ok((tag >> 3, u64::from(tag & 7))),
            _ => Err(format!("a {} holds bytes that begin no field", self.schema.name).into()),
        }
    }

    #[inline]
    fn take(&mut self, number: u32, length: u64) -> Parsed<&'a [u8]> {
        let taken = usize::try_from(length).ok().and_then(|length| self.rest.split_off(..length));
        taken.ok_or_else(|| self.fault(number, &format!("claims {length} bytes, but only {} follow", self.rest.len())))
    }

    #[inline(always)]
    fn contents(&mut self, number: u32, wire_type: u64) -> Parsed<Wire<'a>> {
        let fixed = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        Ok(match wire_type {
            0 | 2 => {
                let value = varint(&mut self.rest).ok_or_else(|| self.fault(number, "is cut short"))?;
                if wire_type == 0 { Wire::Varint(value) } else { Wire::Bytes(self.take(number, value)?) }
            }
            1 => Wire::Fixed64(fixed(self.take(number, 8)?)),
            5 => Wire::Fixed32(fixed(self.take(number, 4)?) as u32),
            _ => return Err(self.fault(number, &format!("has the invalid wire type {wire_type}"))),
        })
    }

    /// ONNX has no groups, but an unknown field may be one.
    #[cold]
    fn group(&mut self) -> Parsed<Wire<'a>> {
        let (start, mut depth) = (self.rest, 1usize);
        while depth > 0 {
            match self.tag()? {
                (_, 3) => depth += 1,
                (_, 4) => depth -= 1,
                (number, wire_type) => _ = self.contents(number, wire_type)?,
            }
        }
        Ok(Wire::Group(&start[..start.len() - self.rest.len()]))
    }

    #[cold]
    fn fault(&self, number: u32, fault: &str) -> Malformed {
        format!("{} {fault}", self.schema.describe(number)).into()
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Parsed<Field<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Parsed<Field<'a>>> {
        if self.rest.is_empty() {
            return None;
        }
        let field = self.tag().and_then(|(number, wire_type)| {
            let wire = if wire_type == 3 { self.group()? } else { self.contents(number, wire_type)? };
            Ok(Field { number, wire, schema: self.schema })
        });
        if field.is_err() {
            self.rest = &[];
        }
        Some(field)
    }
}

impl<'a> Field<'a> {
    #[cold]
    fn expected(&self, what: &str) -> Malformed {
        format!("{} does not hold {what}", self.schema.describe(self.number)).into()
    }

    /// A string's or a message's bytes.
    #[inline]
    pub fn bytes(&self) -> Parsed<&'a [u8]> {
        if let Wire::Bytes(bytes) = self.wire { Ok(bytes) } else { Err(self.expected("a string or a message")) }
    }

    /// A string, with what is not UTF-8 replaced.
    #[inline]
    pub fn text(&self) -> Parsed<Cow<'a, str>> {
        Ok(encoding_rs::UTF_8.decode_without_bom_handling(self.bytes()?).0)
    }

    #[inline]
    pub fn name(&self) -> Parsed<Name> {
        match Name::if_recent(self.bytes()?) {
            Some(name) => Ok(name),
            None => Ok(Name::new(&self.text()?)),
        }
    }

    #[inline]
    pub fn integer(&self) -> Parsed<i64> {
        if let Wire::Varint(value) = self.wire { Ok(value as i64) } else { Err(self.expected("an integer")) }
    }

    pub fn float(&self) -> Parsed<f32> {
        if let Wire::Fixed32(bits) = self.wire { Ok(f32::from_bits(bits)) } else { Err(self.expected("a float")) }
    }

    /// Visits the integers of a repeated field, packed or not.
    pub fn integers(&self, mut visit: impl FnMut(i64)) -> Parsed<()> {
        let Wire::Bytes(mut rest) = self.wire else { return self.integer().map(visit) };
        while !rest.is_empty() {
            visit(varint(&mut rest).ok_or_else(|| self.expected("whole integers"))? as i64);
        }
        Ok(())
    }

    /// The little-endian bytes of a repeated field of numbers `width` bytes wide, packed or not.
    pub fn fixed(&self, width: usize) -> Parsed<Cow<'a, [u8]>> {
        match self.wire {
            Wire::Bytes(bytes) if bytes.len() % width == 0 => Ok(bytes.into()),
            Wire::Fixed32(bits) if width == 4 => Ok(bits.to_le_bytes().to_vec().into()),
            Wire::Fixed64(bits) if width == 8 => Ok(bits.to_le_bytes().to_vec().into()),
            _ => Err(self.expected("floating-point numbers")),
        }
    }
}
