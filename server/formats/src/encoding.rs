//! From a text file's bytes to its text and back, so that a file is saved the way it was found.
//!
//! A byte order mark decides the encoding, and without one it is UTF-8. Line endings are part of the text.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    form: &'static encoding_rs::Encoding,
    has_mark: bool,
    /// Some bytes were no characters, and are U+FFFD in the text.
    has_errors: bool,
}

/// The text lacks some of the file's bytes, so writing it would lose them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not valid {0}, so some of its characters would be lost; save it as UTF-8 first")]
pub struct Undecodable(&'static str);

/// The text of a file, and how it was stored. UTF-8 is not copied.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, Encoding) {
    let (text, form, has_errors) = UTF_8.decode(bytes);
    (text, Encoding { form, has_mark: encoding_rs::Encoding::for_bom(bytes).is_some(), has_errors })
}

impl Encoding {
    /// Fails unless the text holds all that the bytes did.
    pub fn require_whole(self) -> Result<(), Undecodable> {
        if self.has_errors { Err(Undecodable(self.form.name())) } else { Ok(()) }
    }

    /// The bytes of `text` in this encoding.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, Undecodable> {
        self.require_whole()?;
        let marked = if self.has_mark { format!("\u{feff}{text}") } else { text.to_owned() };
        // encoding_rs reads UTF-16, but does not write it.
        Ok(if self.form == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.form == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into_bytes()
        })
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
            b"\xFF\xFEa\0b\0\xE9\0\r\0\n\0",
            b"\xFE\xFF\0a\0b\0\xE9\0\r\0\n",
        ] {
            let (text, encoding) = decode(bytes);
            assert_eq!(text, "abé\r\n");
            assert_eq!(encoding.encode(&text).unwrap(), bytes);
        }
    }

    #[test]
    fn what_does_not_decode_is_read_but_not_written() {
        for (bytes, name) in [(&b"a\xE9"[..], "UTF-8"), (b"\xFF\xFEa\0b", "UTF-16LE")] {
            let (text, encoding) = decode(bytes);
            assert_eq!(text, "a\u{fffd}");
            assert_eq!(encoding.encode(&text), Err(Undecodable(name)));
        }
    }
}
