//! Interned names.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use crate::interner::{Interned, find_recent, intern};

/// The name of a value, operator, attribute or domain: one word to copy, compare and hash.
///
/// Names are interned for the life of the process, which costs a few dozen bytes for each distinct one.
/// The empty name stands for an operand that is left out.
#[derive(Clone, Copy, Default)]
pub struct Name(Option<&'static Interned>);

/// Parts an inline argument's text from its serial number. Unicode sets it aside for such use.
const INLINE: char = '\u{FFFF}';

impl Name {
    /// The name of an operand that is left out, and of the default domain.
    pub const EMPTY: Name = Name(None);

    /// Interns `text`.
    pub fn new(text: &str) -> Name {
        Name((!text.is_empty()).then(|| intern(text)))
    }

    /// The name that `bytes` spell, if it was met a moment ago. That spares checking that they are UTF-8.
    pub fn if_recent(bytes: &[u8]) -> Option<Name> {
        find_recent(bytes).map(|interned| Name(Some(interned)))
    }

    /// The name of an argument that another framework's file writes where it is used, such as `[2, 96]`. It is shown as
    /// that `text`; `serial` sets it apart from others that read the same.
    pub fn inline(text: &str, serial: usize) -> Name {
        Name::new(&format!("{text}{INLINE}{serial}"))
    }

    /// Whether it was made by [`Name::inline`].
    pub fn is_inline(self) -> bool {
        self.shown().len() < self.len()
    }

    /// The name as users see it.
    pub fn shown(self) -> &'static str {
        self.as_str()
            .trim_end_matches(|digit: char| digit.is_ascii_digit())
            .strip_suffix(INLINE)
            .unwrap_or(self.as_str())
    }

    /// The name as written, without quotes.
    #[inline]
    pub fn as_str(self) -> &'static str {
        self.0.map_or("", |name| &name.text)
    }

    /// Whether this is [`Name::EMPTY`].
    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }

    /// Tells it from every other name without a look at its text. It differs from run to run.
    #[inline]
    pub fn address(self) -> usize {
        self.0.map_or(0, |name| std::ptr::from_ref(name).addr())
    }

    /// As [`Name::address`], but names that were made one after another mostly have consecutive ones.
    #[inline]
    pub fn serial(self) -> usize {
        self.address() / size_of::<Interned>()
    }

    /// A hash of the text, computed once.
    #[inline]
    pub fn key(self) -> u64 {
        self.0.map_or(0, |name| name.hash)
    }

    /// The name for a message, cut short if it is very long and with control characters escaped.
    pub fn plain(self) -> String {
        const SHOWN: usize = 120;
        let mut shown = String::new();
        for (count, character) in self.shown().chars().enumerate() {
            if count == SHOWN {
                shown.push('…');
                break;
            } else if character.is_control() {
                shown.extend(character.escape_default());
            } else {
                shown.push(character);
            }
        }
        shown
    }

    /// The name of a value or a node in backquotes, without most of an exporter's path: see [`short_name`].
    pub fn quoted(self) -> String {
        format!("`{}`", short_name(&self.plain()))
    }

    /// [`Name::plain`] in backquotes, for a file's path or whatever the reader may have to type.
    pub fn quoted_whole(self) -> String {
        format!("`{}`", self.plain())
    }
}

/// `/encoder/layer.0/attention/self/Add_output_0` as `…/self/Add`. A name that is not so long stays as it is.
pub fn short_name(name: &str) -> Cow<'_, str> {
    const LONG: usize = 32;
    if name.len() <= LONG {
        return name.into();
    }
    let (separator, kept) = if name.contains('/') { ('/', 2) } else { ('.', 4) };
    let name = name.strip_suffix("_output_0").unwrap_or(name);
    match name.rmatch_indices(separator).nth(kept - 1) {
        Some((start, _)) if start > "…".len() => format!("…{}", &name[start..]).into(),
        _ => name.into(),
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Name) -> bool {
        self.address() == other.address()
    }
}

impl Eq for Name {}

impl Ord for Name {
    fn cmp(&self, other: &Name) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Name) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.key());
    }
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Name {
        Name::new(text)
    }
}

impl PartialEq<&str> for Name {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.shown())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
