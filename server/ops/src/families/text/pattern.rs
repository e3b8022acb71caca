//! RegexFullMatch. Its patterns are RE2's, which differ a little from those of the `regex` crate.

use regex::Regex;
use tensorlint_graph::{DType, Tensor};

use super::strings;
use crate::{Computed, Cx, Inferred, Refusal, Run};

pub(super) fn full_match(cx: &mut Cx) -> Inferred {
    let pattern = cx.string("pattern").unwrap_or_default();
    // Any other complaint may be about a difference between the two syntaxes.
    if pattern.contains("(?") && compile(pattern).is_err_and(|error| error.to_string().contains("error: look-around")) {
        cx.bad_attribute::<()>("pattern", "takes an RE2 pattern, which cannot look ahead or behind");
    }
    cx.set_shape(0, cx.shape(0)?.to_vec())
}

pub(super) fn full_match_kernel(run: &mut Run) -> Computed {
    let regex = compile(run.string("pattern").unwrap_or_default());
    let regex = regex.map_err(|_| Refusal::unsupported("its pattern is not supported"))?;
    let x = run.input(0)?;
    let matches = strings(x)?.iter().map(|text| regex.is_match(text).into()).collect();
    Ok(vec![Tensor::from_i64(DType::Bool, x.shape(), matches)])
}

/// In RE2 the Perl classes are ASCII, `\Q..\E` quotes, and a class has no set operations.
fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    let (mut translated, mut letters, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        match letter {
            '\\' => match letters.next() {
                Some('d') => translated.push_str("[0-9]"),
                Some('D') => translated.push_str("[^0-9]"),
                Some('w') => translated.push_str("[0-9A-Za-z_]"),
                Some('W') => translated.push_str("[^0-9A-Za-z_]"),
                Some('s') => translated.push_str(r"[\t\n\f\r ]"),
                Some('S') => translated.push_str(r"[^\t\n\f\r ]"),
                Some(edge @ ('b' | 'B')) => translated.push_str(&format!(r"(?-u:\{edge})")),
                Some(plain @ ('<' | '>')) => translated.push(plain),
                Some('Q') => {
                    let (quoted, after) = letters.as_str().split_once(r"\E").unwrap_or((letters.as_str(), ""));
                    translated.push_str(&regex::escape(quoted));
                    letters = after.chars();
                }
                other => translated.extend(['\\'].into_iter().chain(other)),
            },
            '[' if !in_class => {
                // A `]` that comes first is a member.
                let opening = ["^]", "^", "]"].into_iter().find(|start| rest.starts_with(start)).unwrap_or_default();
                translated.extend(["[", opening]);
                (letters, in_class) = (rest[opening.len()..].chars(), true);
            }
            '[' if rest.starts_with(':') && rest.contains(":]") => {
                let (name, after) = rest.split_once(":]").unwrap_or_default();
                translated.extend(["[", name, ":]"]);
                letters = after.chars();
            }
            '[' | '&' | '~' if in_class => translated.extend(['\\', letter]),
            _ => {
                in_class &= letter != ']';
                translated.push(letter);
            }
        }
    }
    Regex::new(&format!(r"\A(?:{translated})\z"))
}

#[cfg(test)]
mod tests {
    use super::compile;

    #[test]
    fn patterns_mean_what_they_do_in_re2() {
        let cases = [
            (r"\w+", "abc_1", true),
            (r"\w+", "é", false),
            (r"[\d.]+", "1.5", true),
            (r"a|ab", "ab", true),
            (r"\Qa.b\E+", "a.bb", true),
            (r"\Qa.b\E", "axb", false),
            (r"[a&&b[]+", "&[", true),
            (r"[[:alpha:]]]", "a]", true),
        ];
        for (pattern, text, matches) in cases {
            assert_eq!(compile(pattern).unwrap().is_match(text), matches, "{pattern} on {text}");
        }
    }
}
