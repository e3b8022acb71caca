//! Finding the lines that an export recorded in a file that may have been edited since.
//!
//! A line is known by its text. Where several have that text, the choice keeps the lines in order, and as many as it can
//! at their old distance from each other.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::python::Outline;
use super::{Frame, parts};

/// The most lines with one text that are considered, the nearest to where it was.
const MOST_ALIKE: usize = 12;
/// How many earlier candidates each may follow. That is as many changed lines in a row as can be passed over.
const LOOK_BACK: usize = 400;
/// What a line that is found gains, and what it costs if its distance from the one before has changed.
const FOUND: i64 = 4;
const SHIFTED: i64 = 1;

/// The lines of one Python file that a model's nodes came from.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordedFile {
    /// As on the machine that exported the model.
    pub path: Arc<str>,
    pub lines: BTreeMap<usize, Frame>,
}

/// In how many parts, from the file's name backwards, two paths agree.
pub fn common_ending(a: &str, b: &str) -> usize {
    parts(a).rev().zip(parts(b).rev()).take_while(|(a, b)| a == b).count()
}

/// A recorded line, and one that has its text now.
#[derive(Clone, Copy)]
struct Candidate {
    then: usize,
    now: usize,
}

impl Candidate {
    fn shift(self) -> i64 {
        self.now as i64 - self.then as i64
    }
}

impl RecordedFile {
    pub fn lacks_code(&self) -> bool {
        self.lines.values().all(|frame| frame.code.is_none())
    }

    /// With the text of each line taken from `text`, which must be the file as it was exported.
    pub fn with_code_from(&self, text: &str) -> RecordedFile {
        let mut filled = self.clone();
        for (index, line) in text.lines().enumerate() {
            if let Some(frame) = filled.lines.get_mut(&(index + 1)) {
                frame.code = Some(line.trim().into());
            }
        }
        filled
    }

    /// The present number of each recorded line that is still there. Empty if `text` is evidently another file's.
    pub fn place(&self, text: &str, outline: &Outline) -> BTreeMap<usize, usize> {
        let chain = best_chain(&self.candidates(text, outline));
        let is_supported = |index: usize| {
            let own = chain[index];
            let mut neighbours = [index.wrapping_sub(1), index + 1].into_iter().filter_map(|it| chain.get(it));
            let is_with = |other: &Candidate| {
                other.shift() == own.shift() || outline.function_at(other.now) == outline.function_at(own.now)
            };
            // A line that has been changed may have a double in another class.
            own.shift() == 0 || self.lines.len() == 1 || neighbours.any(is_with)
        };
        let supported = (0..chain.len()).filter(|&index| is_supported(index));
        let placed: BTreeMap<usize, usize> = supported.map(|index| (chain[index].then, chain[index].now)).collect();
        if 2 * placed.len() < self.lines.len() { BTreeMap::new() } else { placed }
    }

    fn candidates(&self, text: &str, outline: &Outline) -> Vec<Candidate> {
        let mut by_code: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            by_code.entry(line.trim()).or_default().push(index + 1);
        }
        let mut candidates = Vec::new();
        for (&then, frame) in &self.lines {
            let Some(alike) = frame.code.as_deref().and_then(|code| by_code.get(code)) else { continue };
            let start = alike.partition_point(|&now| now < then).saturating_sub(MOST_ALIKE / 2);
            let is_in_its_function = |now: usize| {
                let name = outline.function_at(now).map(|index| outline.functions[index].name.as_str());
                frame.function.starts_with('<') || name == Some(&frame.function)
            };
            let near = alike[start..].iter().take(MOST_ALIKE).filter(|&&now| is_in_its_function(now));
            candidates.extend(near.map(|&now| Candidate { then, now }));
        }
        candidates
    }
}

/// The run of candidates, ascending both then and now, with the best score.
fn best_chain(candidates: &[Candidate]) -> Vec<Candidate> {
    let cost = |shift: i64, earlier: i64| if shift == earlier { 0 } else { SHIFTED };
    // For each candidate: the best score of a chain that ends with it, and the one before it there.
    let mut best: Vec<(i64, Option<usize>)> = Vec::new();
    for (index, own) in candidates.iter().enumerate() {
        let mut found = (FOUND - cost(own.shift(), 0), None);
        for before in index.saturating_sub(LOOK_BACK)..index {
            let other = candidates[before];
            let score = best[before].0 + FOUND - cost(own.shift(), other.shift());
            if other.then < own.then && other.now < own.now && score > found.0 {
                found = (score, Some(before));
            }
        }
        best.push(found);
    }
    let last = (0..best.len()).rev().max_by_key(|&index| best[index].0);
    let mut chain: Vec<_> = std::iter::successors(last, |&index| best[index].1).map(|it| candidates[it]).collect();
    chain.reverse();
    chain
}
