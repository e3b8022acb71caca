//! Text for people, built as Markdown and as plain text at once. What comes from a file stays text in both.

/// The most characters of one piece. Names and types can be as long as a file.
const LONGEST: usize = 400;

/// A hover's contents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Markup {
    pub markdown: String,
    pub plain: String,
}

/// `text` on one line, cut to `most` characters.
pub fn excerpt(text: &str, most: usize) -> String {
    let mut shown = String::new();
    for (count, character) in text.chars().enumerate() {
        if count == most {
            shown.push('…');
            break;
        } else if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A run of at least `least` backquotes that `text` does not hold.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

impl Markup {
    fn push(&mut self, markdown: &str, plain: &str) -> &mut Markup {
        self.markdown.push_str(markdown);
        self.plain.push_str(plain);
        self
    }

    /// Starts a paragraph.
    pub(crate) fn paragraph(&mut self) -> &mut Markup {
        if self.markdown.is_empty() { self } else { self.push("\n\n", "\n\n") }
    }

    /// Starts an item of a list.
    pub(crate) fn item(&mut self) -> &mut Markup {
        self.push("\n- ", "\n- ")
    }

    /// Words, in which nothing is markup.
    pub(crate) fn text(&mut self, text: &str) -> &mut Markup {
        let (plain, mut escaped) = (excerpt(text, LONGEST), String::new());
        for (at, character) in plain.char_indices() {
            // Renderers make links of bare addresses.
            let starts_link = plain[at..].starts_with("://") || (character == '.' && plain[..at].ends_with("www"));
            if starts_link || "\\`*_[]<>&#|~$@".contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        self.push(&escaped, &plain)
    }

    /// A sentence of ours that has names in backquotes.
    pub(crate) fn sentence(&mut self, text: &str) -> &mut Markup {
        for (index, piece) in text.split('`').enumerate().filter(|(_, piece)| !piece.is_empty()) {
            if index % 2 == 0 {
                self.text(piece)
            } else {
                self.code(piece)
            };
        }
        self
    }

    /// A name, type or number within a line.
    pub(crate) fn code(&mut self, text: &str) -> &mut Markup {
        let plain = excerpt(if text.is_empty() { "\"\"" } else { text }, LONGEST);
        let (fence, gap) = (fence(&plain, 1), if plain.contains('`') { " " } else { "" });
        // Two spans that touched would run their fences together.
        let apart = if self.markdown.ends_with('`') { " " } else { "" };
        self.push(&format!("{apart}{fence}{gap}{plain}{gap}{fence}"), &plain)
    }

    /// A line of ONNX text, as a paragraph.
    pub(crate) fn block(&mut self, text: &str) -> &mut Markup {
        let plain = excerpt(text, 2 * LONGEST);
        let fence = fence(&plain, 3);
        self.paragraph().push(&format!("{fence}onnx\n{plain}\n{fence}"), &plain)
    }

    /// A link to an address of our own making.
    pub(crate) fn link(&mut self, title: &'static str, url: &str) -> &mut Markup {
        self.push(&format!("[{title}]({url})"), &format!("{title}: {url}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_breaks_out_of_its_span() {
        let mut markup = Markup::default();
        markup.code("a` [x](y) ``b").text(" <b>*www.c.d* http://e").block("```\n# f");
        let expected = "``` a` [x](y) ``b ``` \\<b\\>\\*www\\.c.d\\* http\\://e\n\n````onnx\n```\\n# f\n````";
        assert_eq!(markup.markdown, expected);
    }
}
