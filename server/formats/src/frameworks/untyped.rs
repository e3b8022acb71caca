//! Attributes in the forms that write every value as a string.

use tensorlint_graph::AttrValue;

/// The value that `text` spells: a number, a truth value as 0 or 1, a list of integers, or else the text itself.
/// In a list, Python's `None` is the least integer.
pub(super) fn attribute_value(text: &str) -> AttrValue {
    let integer = |text: &str| text.strip_suffix('L').unwrap_or(text).parse::<i64>().ok();
    let text = text.trim();
    let truth = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word));
    if let Some(value) = integer(text).or(truth.map(|truth| truth as i64)) {
        return value.into();
    } else if let Ok(value) = text.parse::<f32>() {
        return value.into();
    }
    let entries = text.trim_start_matches(['(', '[']).trim_end_matches([')', ']']).split(',').map(str::trim);
    let entry = |entry: &str| if entry == "None" { Some(i64::MIN) } else { integer(entry) };
    let list: Option<Vec<i64>> = entries.filter(|entry| !entry.is_empty()).map(entry).collect();
    list.map_or_else(|| text.into(), AttrValue::from)
}
