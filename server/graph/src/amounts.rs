//! Counts and sizes as people read them.

use tensorlint_dims::Dim;

/// `1234567` as `1,234,567`.
pub fn grouped(count: u128) -> String {
    let digits = count.to_string();
    let comma = |at: usize| (at > 0 && (digits.len() - at).is_multiple_of(3)).then_some(',');
    digits.char_indices().flat_map(|(at, digit)| comma(at).into_iter().chain([digit])).collect()
}

/// A count and its noun, which takes an `s` in the plural.
pub fn counted(count: u128, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A number in groups of digits, or an expression.
pub fn amount(dim: &Dim) -> String {
    dim.as_i64().and_then(|count| u128::try_from(count).ok()).map_or_else(|| dim.to_string(), grouped)
}

/// A size in the largest binary unit that it reaches.
pub fn bytes(count: u128) -> String {
    let units = ["KiB", "MiB", "GiB", "TiB"].into_iter().zip(1..);
    match units.filter(|(_, power)| count >> (10 * power) > 0).last() {
        Some((unit, power)) => format!("{:.1} {unit}", count as f64 / 1024f64.powi(power)),
        None => counted(count, "byte"),
    }
}
