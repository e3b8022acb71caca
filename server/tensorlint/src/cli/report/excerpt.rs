//! Making a line of a model short enough to show: long names are shortened, and what is far from a mark is left out.

use std::ops::Range;

use tensorlint_graph::short_name;

/// The most characters that are shown of a line, unless its marks alone take more.
const WIDTH: usize = 110;

/// A name, a number or a single other character, which is shown whole or not at all, unless it is wider than a line.
struct Piece {
    range: Range<usize>,
    shown: String,
    is_kept: bool,
}

fn pieces_of(line: &str) -> Vec<Piece> {
    let is_in_a_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '.' | '%');
    let (mut pieces, mut start) = (Vec::new(), 0);
    while let Some(first) = line[start..].chars().next() {
        let rest = &line[start..];
        let length = match first {
            '"' => rest[1..].find('"').map_or(1, |inner| inner + 2),
            _ if is_in_a_word(first) => rest.find(|it| !is_in_a_word(it)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let text = &rest[..length];
        let shown = match text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')) {
            Some(name) => format!("\"{}\"", short_name(name)),
            None => text.to_owned(),
        };
        let shown = match shown.char_indices().nth(WIDTH) {
            Some((end, _)) => format!("{}…", &shown[..end]),
            None => shown,
        };
        pieces.push(Piece { range: start..start + length, shown, is_kept: false });
        start += length;
    }
    pieces
}

/// Keeps the pieces that hold the start of a mark, and then the nearest others that fit.
fn choose(pieces: &mut [Piece], marks: &[Range<usize>]) {
    let marked: Vec<usize> = marks.iter().map(|mark| pieces.partition_point(|it| it.range.end <= mark.start)).collect();
    let distance = |index: usize| marked.iter().map(|&mark| mark.abs_diff(index)).min().unwrap_or(index);
    let mut order: Vec<usize> = (0..pieces.len()).collect();
    order.sort_by_key(|&index| distance(index));
    let mut width = 0;
    for index in order {
        width += pieces[index].shown.chars().count();
        if width > WIDTH && distance(index) > 0 {
            break;
        }
        pieces[index].is_kept = true;
    }
}

/// What to show of `line`, and where each of `marks` is in that.
pub fn shortened(line: &str, marks: &[Range<usize>]) -> (String, Vec<Range<usize>>) {
    let mut pieces = pieces_of(line);
    choose(&mut pieces, marks);
    let (mut shown, mut starts) = (String::new(), Vec::new());
    for (index, piece) in pieces.iter().enumerate() {
        starts.push(shown.len());
        if piece.is_kept {
            shown += &piece.shown;
        } else if index == 0 || pieces[index - 1].is_kept {
            shown.push('…');
        }
    }
    let place = |offset: usize, is_end: bool| {
        let index = pieces.partition_point(|piece| piece.range.end <= offset);
        match pieces.get(index) {
            None => shown.len(),
            Some(piece) if piece.is_kept && piece.shown == line[piece.range.clone()] => {
                starts[index] + (offset - piece.range.start)
            }
            Some(piece) if is_end && offset > piece.range.start => {
                starts.get(index + 1).copied().unwrap_or(shown.len())
            }
            Some(_) => starts[index],
        }
    };
    let places = marks.iter().map(|mark| place(mark.start, false)..place(mark.end, true)).collect();
    (shown, places)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_follows_its_shortened_name() {
        let line = r#""/encoder/layer.0/attention/self/Add_output_0" = Add (x, "/encoder/layer.0/attention/self/Mul_output_0")"#;
        let marks = [line.find("Add (").unwrap()..line.find(" (").unwrap(), line.rfind("\"/").unwrap()..line.len() - 1];
        let (shown, places) = shortened(line, &marks);
        assert_eq!(shown, r#""…/self/Add" = Add (x, "…/self/Mul")"#);
        assert_eq!([&shown[places[0].clone()], &shown[places[1].clone()]], ["Add", "\"…/self/Mul\""]);
    }

    #[test]
    fn a_long_line_is_cut_between_names() {
        let line = format!("{}marked{}", "before_it, ".repeat(40), ", after_it".repeat(40));
        let start = line.find("marked").unwrap();
        let (shown, places) = shortened(&line, std::slice::from_ref(&(start..start + 6)));
        assert!(shown.chars().count() <= WIDTH + 2 && shown.starts_with('…') && shown.ends_with('…'), "{shown}");
        assert!(shown.split([',', ' ', '…']).all(|word| ["", "before_it", "marked", "after_it"].contains(&word)));
        assert_eq!(&shown[places[0].clone()], "marked");
    }
}
