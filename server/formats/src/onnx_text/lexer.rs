//! Tokens of ONNX text, read at any offset of a string or a rope.
//!
//! The lexer records how far it has looked (its *reach*), which tells the incremental reader what an edit can affect.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2};
use ropey::Rope;

/// How many bytes of a rope are copied at least, when the lexer needs more.
const WINDOW: usize = 1024;
/// How far a string may run over lines that look like statements before it counts as unclosed.
const STRING_PATIENCE: usize = 16 * 1024;

/// What a token is. Two units with the same sequence of kinds have the same syntax tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Word,
    /// `inf`, `infinity` or `nan`: a number where a value may stand, else a name.
    NumberWord,
    Seq,
    Map,
    Optional,
    SparseTensor,
    Opaque,
    Integer,
    Float,
    String,
    /// The elements of a tensor with their braces.
    Data,
    Ellipsis,
    Arrow,
    Equals,
    Comma,
    Colon,
    Dot,
    At,
    Question,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    OpenAngle,
    CloseAngle,
    /// A quote with no partner, and the rest of its line.
    UnclosedString,
    /// Something like `.5`, `+1`, `0x10` or `1.0f`.
    BadNumber,
    Unknown,
    End,
}

impl Kind {
    /// A text that lexes as this kind.
    pub fn sample(self) -> &'static str {
        match self {
            Self::Word => "a",
            Self::NumberWord => "inf",
            Self::Seq => "seq",
            Self::Map => "map",
            Self::Optional => "optional",
            Self::SparseTensor => "sparse_tensor",
            Self::Opaque => "opaque",
            Self::Integer => "1",
            Self::Float | Self::BadNumber => "1.0",
            Self::String | Self::UnclosedString => "\"\"",
            Self::Data => "{}",
            Self::Ellipsis => "...",
            Self::Arrow => "=>",
            Self::Equals => "=",
            Self::Comma => ",",
            Self::Colon => ":",
            Self::Dot => ".",
            Self::At => "@",
            Self::Question => "?",
            Self::OpenParen => "(",
            Self::CloseParen => ")",
            Self::OpenBracket => "[",
            Self::CloseBracket => "]",
            Self::OpenBrace => "{",
            Self::CloseBrace => "}",
            Self::OpenAngle => "<",
            Self::CloseAngle => ">",
            Self::Unknown | Self::End => "",
        }
    }

    /// Whether this is `seq`, `map` or another word that starts a type with parentheses.
    pub fn is_constructor(self) -> bool {
        matches!(self, Self::Seq | Self::Map | Self::Optional | Self::SparseTensor | Self::Opaque)
    }

    /// Whether this is a bare name.
    pub fn is_word(self) -> bool {
        matches!(self, Self::Word | Self::NumberWord) || self.is_constructor()
    }

    /// Whether this is a name, bare or quoted.
    pub fn is_name(self) -> bool {
        self.is_word() || self == Self::String
    }
}

/// One token. A token that the splitter makes up to mend a statement is empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    /// Whether a `//` comment lies between the previous token and this one.
    pub after_slashes: bool,
    /// The token's column, if it is the first on its line.
    pub indent: Option<u16>,
    pub start: u32,
    pub end: u32,
    /// Where the token's text lies in the lexer's buffer.
    stored: u32,
}

impl Token {
    /// An empty token at `offset`.
    pub fn empty(kind: Kind, offset: usize) -> Self {
        Self { kind, after_slashes: false, indent: None, start: offset as u32, end: offset as u32, stored: 0 }
    }

    /// The token's bytes in the text.
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// How the elements of a tensor end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DataEnd {
    Closed,
    Unclosed,
    /// Closed, but with braces inside.
    Nested,
}

/// Reads tokens. From a rope it copies only the stretches that it is asked about.
pub(crate) struct Lexer<'t> {
    rope: Option<&'t Rope>,
    len: usize,
    /// Every stretch copied so far, so that earlier tokens keep their text.
    buffer: Cow<'t, str>,
    /// The last stretch: where it starts in the text, and in the buffer.
    stretch: (usize, usize),
    /// The end of the bytes examined; one past the text's length once its end has been seen.
    pub reach: usize,
}

impl<'t> Lexer<'t> {
    /// A lexer over a whole string.
    pub fn of_str(text: &'t str) -> Self {
        Self { rope: None, len: text.len(), buffer: Cow::Borrowed(text), stretch: (0, 0), reach: 0 }
    }

    /// A lexer over a rope.
    pub fn of_rope(rope: &'t Rope) -> Self {
        Self { rope: Some(rope), len: rope.len_bytes(), buffer: Cow::Owned(String::new()), stretch: (0, 0), reach: 0 }
    }

    /// A token's text.
    pub fn text(&self, token: &Token) -> &str {
        let start = token.stored as usize;
        self.buffer.get(start..start + token.range().len()).unwrap_or("")
    }

    /// How many bytes have been copied out of the rope.
    pub fn copied(&self) -> usize {
        if self.rope.is_some() { self.buffer.len() } else { 0 }
    }

    /// The first token at or after `offset`.
    #[inline]
    pub fn token(&mut self, offset: usize) -> Token {
        let mut token = Token::empty(Kind::End, offset);
        self.read_token(offset, &mut token);
        token
    }

    /// As [`Lexer::token`], but in place. Copying a token that was only just written takes longer than finding it.
    pub fn read_token(&mut self, offset: usize, token: &mut Token) {
        let offset = self.past_mark(offset);
        #[expect(clippy::redundant_closure, reason = "a function that is passed as it is may not be inlined")]
        let (found, stored) = self.scan(
            offset,
            #[inline(always)]
            |bytes| scan_token(bytes),
        );
        let (start, end) = (found.start + offset as u32, found.end + offset as u32);
        *token = Token { start, end, stored: stored as u32 + found.start, ..found };
    }

    /// Steps over a byte order mark at the start of the text, which some editors pass on.
    fn past_mark(&mut self, offset: usize) -> usize {
        if offset == 0 && self.scan(0, |bytes| (bytes.starts_with("\u{feff}".as_bytes()), 3)).0 { 3 } else { offset }
    }

    /// The tensor elements that start with the `{` at `offset`.
    pub fn data(&mut self, offset: usize) -> (Token, DataEnd) {
        let ((len, end), stored) = self.scan(offset, scan_data);
        (Token { end: (offset + len) as u32, stored: stored as u32, ..Token::empty(Kind::Data, offset) }, end)
    }

    /// At most `limit` bytes from `offset` to the end of its line.
    pub fn line(&mut self, offset: usize, limit: usize) -> String {
        let read = |bytes: &[u8]| {
            let len = bytes.iter().take(limit).take_while(|&&byte| byte != b'\n').count();
            (String::from_utf8_lossy(&bytes[..len]).into_owned(), len + 1)
        };
        self.scan(offset, read).0
    }

    /// The comments before the first token at or after `offset`, and whether each starts with `//`.
    pub fn comments(&mut self, offset: usize) -> Vec<(Range<usize>, bool)> {
        let offset = self.past_mark(offset);
        let find = |bytes: &[u8]| {
            let (mut found, mut at) = (Vec::new(), 0);
            loop {
                at = run_end(bytes, at, is_space);
                if !matches!(bytes[at..], [b'#', ..] | [b'/', b'/', ..]) {
                    return (found, at + 2);
                }
                let end = line_end(bytes, at);
                found.push((offset + at..offset + end - usize::from(bytes[end - 1] == b'\r'), bytes[at] == b'/'));
                at = end;
            }
        };
        self.scan(offset, find).0
    }

    /// Runs `read` on the text from `offset`, again with more of it until it has seen all that it wanted. `read`
    /// returns its answer and how many bytes it examined. Also returns where `offset` lies in the buffer.
    #[inline(always)]
    fn scan<T>(&mut self, offset: usize, read: impl Fn(&[u8]) -> (T, usize)) -> (T, usize) {
        let offset = offset.min(self.len);
        loop {
            let (base, origin) = self.stretch;
            if offset < base || offset - base > self.buffer.len() - origin {
                self.stretch = (offset, self.buffer.len());
                continue;
            }
            let stored = origin + offset - base;
            let bytes = &self.buffer.as_bytes()[stored..];
            let (answer, examined) = read(bytes);
            let end = offset + bytes.len();
            match self.rope {
                Some(rope) if examined > bytes.len() && end < self.len => {
                    let wanted = (end + WINDOW.max(bytes.len())).min(self.len);
                    self.copy(rope, end..wanted);
                }
                _ => {
                    self.reach = self.reach.max((offset + examined).min(self.len + 1));
                    return (answer, stored);
                }
            }
        }
    }

    fn copy(&mut self, rope: &Rope, range: Range<usize>) {
        let (chunks, mut at, ..) = rope.chunks_at_byte(range.start);
        let buffer = self.buffer.to_mut();
        for chunk in chunks {
            buffer.push_str(&chunk[range.start.saturating_sub(at)..]);
            at += chunk.len();
            if at >= range.end {
                break;
            }
        }
    }
}

/// Whether onnx's parser skips this byte.
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Whether this byte can be part of a bare name.
pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether this is `inf`, `infinity` or `nan`, in any case.
pub(crate) fn is_number_word(word: &[u8]) -> bool {
    [&b"inf"[..], b"nan", b"infinity"].iter().any(|known| word.eq_ignore_ascii_case(known))
}

fn run_end(bytes: &[u8], from: usize, belongs: impl Fn(u8) -> bool) -> usize {
    from + bytes.get(from..).unwrap_or_default().iter().take_while(|&&byte| belongs(byte)).count()
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |found| from + found)
}

/// The first token of `bytes`, and how many bytes were examined.
#[inline(always)]
pub(crate) fn scan_token(bytes: &[u8]) -> (Token, usize) {
    let (mut start, mut line_start, mut after_slashes) = (0, None, false);
    loop {
        match bytes[start..] {
            [b'\n', ..] => {
                start += 1;
                line_start = Some(start);
            }
            [byte, ..] if is_space(byte) => start += 1,
            [b'#', ..] => start = line_end(bytes, start),
            [b'/', b'/', ..] => {
                after_slashes = true;
                start = line_end(bytes, start);
            }
            _ => break,
        }
    }
    let rest = &bytes[start..];
    let mut examined = 0;
    let (kind, len) = match *rest {
        [] => (Kind::End, 0),
        [b'"', ..] => {
            let string = scan_string(rest);
            examined = string.2;
            (string.0, string.1)
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => scan_word(rest),
        [b'0'..=b'9' | b'-' | b'+', ..] | [b'.', b'0'..=b'9', ..] => scan_number(rest),
        [b'.', b'.', b'.', ..] => (Kind::Ellipsis, 3),
        // An escaped quote closes no string, so if it opened one, each of many could search to the end of the file.
        [b'\\', b'"' | b'\\', ..] => (Kind::Unknown, 2),
        [b'=', b'>', ..] => (Kind::Arrow, 2),
        [b'=', ..] => (Kind::Equals, 1),
        [b',', ..] => (Kind::Comma, 1),
        [b':', ..] => (Kind::Colon, 1),
        [b'.', ..] => (Kind::Dot, 1),
        [b'@', ..] => (Kind::At, 1),
        [b'?', ..] => (Kind::Question, 1),
        [b'(', ..] => (Kind::OpenParen, 1),
        [b')', ..] => (Kind::CloseParen, 1),
        [b'[', ..] => (Kind::OpenBracket, 1),
        [b']', ..] => (Kind::CloseBracket, 1),
        [b'{', ..] => (Kind::OpenBrace, 1),
        [b'}', ..] => (Kind::CloseBrace, 1),
        [b'<', ..] => (Kind::OpenAngle, 1),
        [b'>', ..] => (Kind::CloseAngle, 1),
        _ => (Kind::Unknown, run_end(rest, 1, |byte| byte & 0xC0 == 0x80)),
    };
    let indent = line_start.map(|line| u16::try_from(start - line).unwrap_or(u16::MAX));
    let token = Token { kind, after_slashes, indent, start: start as u32, end: (start + len) as u32, stored: 0 };
    (token, start + examined.max(len + 2))
}

fn scan_word(bytes: &[u8]) -> (Kind, usize) {
    let len = run_end(bytes, 1, is_word_byte);
    let kind = match &bytes[..len] {
        b"seq" => Kind::Seq,
        b"map" => Kind::Map,
        b"optional" => Kind::Optional,
        b"sparse_tensor" => Kind::SparseTensor,
        b"opaque" => Kind::Opaque,
        word if is_number_word(word) => Kind::NumberWord,
        _ => Kind::Word,
    };
    (kind, len)
}

/// The number that starts `bytes`, or whatever stands in its place.
pub(crate) fn scan_number(bytes: &[u8]) -> (Kind, usize) {
    let digits = |from| run_end(bytes, from, |byte| byte.is_ascii_digit());
    let sign = usize::from(matches!(bytes.first(), Some(b'-' | b'+')));
    let mut end = digits(sign);
    let mut kind = if end > sign { Kind::Integer } else { Kind::BadNumber };
    let whole = end;
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    if end > sign && matches!(bytes.get(end), Some(b'e' | b'E')) {
        let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'-' | b'+')));
        end = digits(exponent);
        if end == exponent {
            kind = Kind::BadNumber;
        }
    }
    if kind == Kind::Integer && end > whole {
        kind = Kind::Float;
    }
    let tail = run_end(bytes, end, |byte| is_word_byte(byte) || byte == b'.');
    if tail > end {
        kind = if end == sign && is_number_word(&bytes[end..tail]) { Kind::Float } else { Kind::BadNumber };
    }
    (if bytes.first() == Some(&b'+') { Kind::BadNumber } else { kind }, tail)
}

/// The string that starts `bytes`: its kind, its length and the bytes examined.
///
/// Strings may hold line breaks, so a quote that is left open would pair with the next string's opening quote and
/// turn the rest of the file inside out. A string that spans lines therefore counts only if what follows it could
/// follow a string, and if it does not start with many lines that look like statements.
fn scan_string(bytes: &[u8]) -> (Kind, usize, usize) {
    let unclosed = |examined| (Kind::UnclosedString, line_end(bytes, 0), examined);
    let (mut at, mut spans_lines) = (1, false);
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'\n', rest)) {
        at += found;
        match bytes[at] {
            b'\\' => at += 2,
            b'"' => return (Kind::String, at + 1, at + 1),
            _ => {
                spans_lines = true;
                break;
            }
        }
    }
    let first_break = at;
    let mut patient = false;
    while spans_lines && at < bytes.len() {
        let limit = if patient { bytes.len() } else { bytes.len().min(first_break + STRING_PATIENCE) };
        match bytes.get(at..limit).and_then(|rest| memchr2(b'"', b'\\', rest)) {
            Some(found) if bytes[at + found] == b'\\' => at += found + 2,
            Some(found) => {
                let end = at + found + 1;
                let next = run_end(bytes, end, is_space);
                let fits = bytes.get(next).is_none_or(|byte| b",:=<>()[]{}#.".contains(byte))
                    || bytes[next..].starts_with(b"//");
                return if fits { (Kind::String, end, next + 2) } else { unclosed(next + 2) };
            }
            None if limit == bytes.len() => break,
            None if looks_like_statements(&bytes[first_break..limit]) => return unclosed(limit + 1),
            None => patient = true,
        }
    }
    unclosed(bytes.len() + 1)
}

fn looks_like_statements(bytes: &[u8]) -> bool {
    let lines = bytes.split(|&byte| byte == b'\n');
    let is_statement = |line: &&[u8]| line.contains(&b'=') && line.contains(&b'(');
    lines.clone().filter(is_statement).count() * 2 > lines.count()
}

/// The length of the elements that start `bytes`, how they end, and the bytes examined.
fn scan_data(bytes: &[u8]) -> ((usize, DataEnd), usize) {
    const PLAIN: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'.' | b',' | b' ' | b'\t'..=b'\r');
            byte += 1;
        }
        table
    };
    let (mut at, mut depth, mut end, mut examined) = (1, 1_usize, DataEnd::Closed, 0);
    loop {
        let plain = at;
        at = run_end(bytes, past_plain_numbers(bytes, at), |byte| PLAIN[usize::from(byte)]);
        examined = examined.max(at + 2);
        match bytes[at..] {
            [b'}', ..] if depth == 1 => return ((at + 1, end), examined),
            [b'}', ..] => (depth, at) = (depth - 1, at + 1),
            [b'{', ..] => (depth, at, end) = (depth + 1, at + 1, DataEnd::Nested),
            [b'#', ..] | [b'/', b'/', ..] => at = line_end(bytes, at),
            [b'"', ..] => {
                let (kind, len, seen) = scan_string(&bytes[at..]);
                examined = examined.max(at + seen);
                if kind != Kind::String {
                    return ((at, DataEnd::Unclosed), examined);
                }
                at += len;
            }
            // The words before one of these start the next declaration or statement.
            [b'[' | b'=' | b'(', ..] => {
                let last = |byte| memchr::memrchr(byte, &bytes[plain..at]).map(|found| plain + found);
                let cut = last(b',').max(last(b'\n')).or_else(|| memchr::memrchr(b'\n', &bytes[..at]));
                return ((cut.unwrap_or(at), DataEnd::Unclosed), examined);
            }
            _ => return ((at, DataEnd::Unclosed), examined),
        }
    }
}

/// Steps over whole blocks that hold only numbers and commas. The test of a block needs no branch, and is vectorised.
fn past_plain_numbers(bytes: &[u8], from: usize) -> usize {
    const BLOCK: usize = 32;
    let is_plain = |byte: u8| matches!(byte, b'0'..=b'9' | b','..=b'.' | b' ' | b'e');
    let (blocks, _) = bytes.get(from..).unwrap_or_default().as_chunks::<BLOCK>();
    let plain = blocks.iter().take_while(|block| block.iter().fold(true, |all, &byte| all & is_plain(byte)));
    from + BLOCK * plain.count()
}

/// The text that a name or string token stands for. A backslash just keeps the next character.
pub fn unquote(text: &str) -> Cow<'_, str> {
    let Some(inner) = text.strip_prefix('"') else { return Cow::Borrowed(text) };
    let inner = inner.strip_suffix('"').unwrap_or(inner);
    if memchr(b'\\', inner.as_bytes()).is_none() {
        return Cow::Borrowed(inner);
    }
    let mut characters = inner.chars();
    let mut plain = String::with_capacity(inner.len());
    while let Some(character) = characters.next() {
        plain.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    Cow::Owned(plain)
}
