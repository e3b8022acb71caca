//! Guessing what a misspelt name was meant to be.

/// The longest name that is compared.
const LONGEST: usize = 200;

/// The candidate that `word` is most likely a misspelling of; of equally likely ones, the first.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (lower, most) = (word.to_lowercase(), (word.len() / 3).min(2));
    let near =
        |candidate: &&str| *candidate != word && word.len() <= LONGEST && candidate.len().abs_diff(word.len()) <= most;
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let (a, b) = differing_parts(lower.as_bytes(), candidate.as_bytes());
        // Each slip brings in at most one byte that the other lacks, which rules most candidates out at little cost.
        let present = |bytes: &[u8]| bytes.iter().fold(0_u128, |set, byte| set | 1 << (byte % 128));
        let is_far = lower.is_ascii() && (present(a) & !present(b)).count_ones() as usize > most;
        match (str::from_utf8(a), str::from_utf8(b)) {
            _ if is_far => usize::MAX,
            (Ok(a), Ok(b)) => strsim::osa_distance(a, b),
            _ => strsim::osa_distance(&lower, &candidate),
        }
    };
    let scored = candidates.into_iter().filter(near).map(|it| (distance(it), it));
    scored.filter(|&(distance, _)| distance <= most).min_by_key(|&(distance, _)| distance).map(|(_, it)| it)
}

/// `a` and `b` without the start and the end that they share. An exporter's names differ in little else.
fn differing_parts<'a>(a: &'a [u8], b: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..], &b[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    (&a[..a.len() - end], &b[..b.len() - end])
}
