//! Standard output and standard error, on which a file's text must stay text.

use std::error::Error;
use std::io::{self, BufWriter, Write};

/// Writes to standard output. A reader that stops early, such as `head`, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Box<dyn Error>> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}").into())
        }
        _ => Ok(()),
    }
}

/// Writes one line to standard error, made [`printable`].
pub fn note(message: &str) {
    note_rendered(&printable(message));
}

/// Writes lines that are already safe to standard error. If even that is closed, there is nobody to tell.
pub fn note_rendered(lines: &str) {
    let _ = writeln!(io::stderr(), "{lines}");
}

/// Shows the notes of a write that succeeded.
pub fn warn(notes: &[String]) {
    for text in notes {
        note(&format!("warning: {text}"));
    }
}

/// `text` as one line that can neither drive a terminal nor give a command to a CI runner.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    // GitHub's runner obeys a line that starts with two colons.
    if text.trim_start().starts_with("::") {
        line.push('\\');
    }
    for character in text.chars() {
        if is_invisible_command(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    if line.contains("##") {
        // GitHub's and Azure's runners obey these anywhere in a line.
        line = line.replace("##[", "##\\[").replace("##vso[", "##vso\\[");
    }
    line
}

/// Like [`printable`] for an excerpt of a file: line breaks and tabs stay, and so does every byte offset.
pub fn printable_excerpt(text: &str) -> String {
    let mut excerpt = String::with_capacity(text.len());
    for character in text.chars() {
        if is_invisible_command(character) && !matches!(character, '\n' | '\t') {
            excerpt.push_str(&"?".repeat(character.len_utf8()));
        } else {
            excerpt.push(character);
        }
    }
    excerpt.replace("##[", "##?").replace("##vso[", "##vso?")
}

/// A control character, a line separator, or a mark that reverses the text after it.
fn is_invisible_command(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
