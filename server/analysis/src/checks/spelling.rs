//! Guessing what a misspelt name was meant to be.

/// The longest name that is compared.
const LONGEST: usize = 200;

/// The candidate that `word` is most likely a misspelling of; of equally likely ones, the first.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (lower, most) = (word.to_lowercase(), (word.len() / 3).min(2));
    let near =
        |candidate: &&str| *candidate != word && word.len() <= LONGEST && candidate.len().abs_diff(word.len()) <= most;
    let scored = candidates.into_iter().filter(near).map(|it| (strsim::osa_distance(&lower, &it.to_lowercase()), it));
    scored.filter(|&(distance, _)| distance <= most).min_by_key(|&(distance, _)| distance).map(|(_, it)| it)
}
