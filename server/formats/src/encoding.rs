//! From a text file's bytes to its text and back, so that a file is saved the way it was found.
//!
//! Line endings are part of the text. The byte order mark is not.

use std::borrow::Cow;

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    form: Form,
    has_mark: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Form {
    #[default]
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    /// Any bytes that are not UTF-8, each read as one character, which keeps them all as they are.
    Latin1,
}

/// Why bytes are no text, or a text has no bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodingError {
    #[error("the file is UTF-32; save it as UTF-8")]
    Utf32,
    #[error("the file starts as UTF-16 but is damaged or cut short")]
    DamagedUtf16,
    #[error("the file is not UTF-8, so it cannot hold `{0}`; save it as UTF-8")]
    NotInLatin1(char),
}

/// The text of a file, and how it was stored. UTF-8 is not copied.
pub fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, Encoding), EncodingError> {
    let (big_endian, has_mark) = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => return Err(EncodingError::Utf32),
        [0xFF, 0xFE, ..] => (false, true),
        [0xFE, 0xFF, ..] => (true, true),
        [b'\t'..=b'~', 0, b'\t'..=b'~', 0, ..] => (false, false),
        [0, b'\t'..=b'~', 0, b'\t'..=b'~', ..] => (true, false),
        _ => return Ok(decode_bytes(bytes)),
    };
    let (pairs, odd) = bytes.as_chunks::<2>();
    let unit = |&pair: &[u8; 2]| if big_endian { u16::from_be_bytes(pair) } else { u16::from_le_bytes(pair) };
    match char::decode_utf16(pairs.iter().skip(usize::from(has_mark)).map(unit)).collect::<Result<String, _>>() {
        Ok(text) if odd.is_empty() => Ok((text.into(), Encoding { form: Form::Utf16 { big_endian }, has_mark })),
        _ => Err(EncodingError::DamagedUtf16),
    }
}

fn decode_bytes(bytes: &[u8]) -> (Cow<'_, str>, Encoding) {
    let body = bytes.strip_prefix(UTF8_MARK).unwrap_or(bytes);
    let has_mark = body.len() < bytes.len();
    match std::str::from_utf8(body) {
        Ok(text) => (text.into(), Encoding { form: Form::Utf8, has_mark }),
        Err(_) => (body.iter().copied().map(char::from).collect(), Encoding { form: Form::Latin1, has_mark }),
    }
}

impl Encoding {
    /// The bytes of `text` in this encoding.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, EncodingError> {
        let mark = if self.has_mark { UTF8_MARK } else { &[] };
        match self.form {
            Form::Utf8 => Ok([mark, text.as_bytes()].concat()),
            Form::Utf16 { big_endian } => {
                let units = self.has_mark.then_some(0xFEFF).into_iter().chain(text.encode_utf16());
                Ok(units.flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
            }
            Form::Latin1 => {
                let bytes = text.chars().map(|next| u8::try_from(next).map_err(|_| EncodingError::NotInLatin1(next)));
                mark.iter().copied().map(Ok).chain(bytes).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_written_as_it_was_found() {
        for bytes in [
            &b"ab\xC3\xA9\r\n"[..],
            b"\xEF\xBB\xBFab\xC3\xA9\r\n",
            b"ab\xE9\r\n",
            b"\xFF\xFEa\0b\0\xE9\0\r\0\n\0",
            b"\xFE\xFF\0a\0b\0\xE9\0\r\0\n",
            b"a\0b\0\xE9\0\r\0\n\0",
        ] {
            let (text, encoding) = decode(bytes).unwrap();
            assert_eq!(text, "abé\r\n");
            assert_eq!(encoding.encode(&text).unwrap(), bytes);
        }
    }

    #[test]
    fn what_would_lose_text_is_refused() {
        assert_eq!(decode(b"\xFF\xFEa\0b"), Err(EncodingError::DamagedUtf16));
        assert_eq!(decode(b"\xFF\xFE\0\0a\0\0\0"), Err(EncodingError::Utf32));
        assert_eq!(decode(b"\xE9").unwrap().1.encode("λ"), Err(EncodingError::NotInLatin1('λ')));
    }
}
