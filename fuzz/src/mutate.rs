//! Changes to a text that mostly keep its syntax, so that they get past the reader to the rules and kernels.

use std::ops::Range;

use fastrand::Rng;

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "0", "1", "1", "2", "3", "4", "5", "7", "16", "-1", "-1", "-2", "-3", "64", "65", "128", "1025", "65536",
    "2147483647", "-2147483648", "4294967296", "4611686018427387904", "9223372036854775807", "-9223372036854775808",
];
const FLOATS: &[&str] = &["0.0", "-0.0", "0.5", "-1.0", "1e-30", "1e30", "3e9", "inf", "-inf", "nan"];
const DIMS: &[&str] = &["N", "M", "?"];
const DTYPES: &[&str] =
    &["float", "double", "float16", "bfloat16", "int64", "int32", "int8", "uint8", "uint64", "int4", "bool", "string"];

/// A mutator for libFuzzer. One time in four it leaves the work to libFuzzer's own.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let changed = str::from_utf8(&data[..size]).ok().filter(|_| random.u8(..4) > 0).and_then(|text| {
        let (range, new) = change(text, &mut random)?;
        Some([&text[..range.start], &new, &text[range.end..]].concat())
    });
    match changed.filter(|text| text.len() <= max_size.min(data.len())) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

fn change(text: &str, random: &mut Rng) -> Option<(Range<usize>, String)> {
    let range_of = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    let is_gap = |character: char| !character.is_alphanumeric() && !"_-.".contains(character);
    let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    let word = *random.choice(&words)?;
    let is_number = word.parse::<f64>().is_ok();
    let new = match random.u8(..12) {
        0 => {
            let lines: Vec<_> = text.split_inclusive('\n').collect();
            let (line, other) = (*random.choice(&lines)?, *random.choice(&lines)?);
            return Some((range_of(line), if random.bool() { String::new() } else { [other, line].concat() }));
        }
        1 => format!("{word}, {word}"),
        2 => {
            let range = range_of(word);
            return Some((range.start..range.end + usize::from(text[range.end..].starts_with(',')), String::new()));
        }
        3 | 4 if is_number => (*random.choice(DIMS)?).into(),
        _ if is_number => (*random.choice(if word.contains('.') { FLOATS } else { NUMBERS })?).into(),
        3..=7 if DTYPES.contains(&word) => return Some((0..text.len(), text.replace(word, random.choice(DTYPES)?))),
        _ if DTYPES.contains(&word) => (*random.choice(DTYPES)?).into(),
        _ => (*random.choice(&words)?).into(),
    };
    Some((range_of(word), new))
}
