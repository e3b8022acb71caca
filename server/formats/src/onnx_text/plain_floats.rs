//! Counting weights as printers write them, which is nearly all of a text that has its weights.

use rayon::prelude::*;

use super::lexer::is_space;

/// About how many bytes one thread takes at a time.
const PIECE: usize = 1 << 18;
/// A number with no more digits before its point, and no positive exponent, cannot overflow a float.
const MOST_DIGITS: usize = 30;

/// How many numbers stand between the braces of `text`, if all are plain and plainly separated. `None` says nothing.
pub(super) fn count_plain_floats(text: &str) -> Option<usize> {
    let mut rest = text.as_bytes().strip_prefix(b"{")?.strip_suffix(b"}")?;
    let mut pieces = Vec::new();
    while let Some(comma) = rest.get(PIECE..).and_then(|tail| memchr::memchr(b',', tail)) {
        pieces.push(&rest[..PIECE + comma]);
        rest = &rest[PIECE + comma + 1..];
    }
    let earlier = if pieces.is_empty() { 0 } else { pieces.into_par_iter().map(count).sum::<Option<usize>>()? };
    Some(earlier + count(rest)?)
}

/// `bytes` must be one or more of `-12.5e-3`, with commas between.
fn count(bytes: &[u8]) -> Option<usize> {
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
    let past = |mut at: usize, belongs: fn(u8) -> bool| {
        while belongs(byte(at)) {
            at += 1;
        }
        at
    };
    let is_digit = |byte: u8| byte.is_ascii_digit();
    let (mut at, mut found) = (0, 1);
    loop {
        at = past(at, is_space);
        let first = at + usize::from(byte(at) == b'-');
        at = past(first, is_digit);
        if at == first || at - first > MOST_DIGITS {
            return None;
        } else if byte(at) == b'.' {
            at = past(at + 1, is_digit);
        }
        if byte(at) == b'e' && byte(at + 1) == b'-' && is_digit(byte(at + 2)) {
            at = past(at + 2, is_digit);
        }
        at = past(at, is_space);
        if byte(at) != b',' {
            return (at == bytes.len()).then_some(found);
        }
        (at, found) = (at + 1, found + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_lists_are_counted() {
        assert_eq!(count_plain_floats("{1, -0.25 ,\n3.e-07}"), Some(3));
        assert_eq!(count_plain_floats(&format!("{{{}1}}", "-0.125,".repeat(100_000))), Some(100_001));
        for text in ["{}", "{1,}", "{,1}", "{1 2}", "{1e39}", "{.5}", "{1e-}", "{1.0f}", "{inf}", "{1 # one\n}", "{1"] {
            assert_eq!(count_plain_floats(text), None, "{text}");
        }
    }
}
