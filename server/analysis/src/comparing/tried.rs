//! What a search has tried, so that "same" can say how much it means.

use tensorlint_graph::brief;

use super::OutputError;
use super::feeding::{Floats, Integers, Padding, Purpose, Recipe};
use super::judge::Void;
use super::pair::Pair;
use super::search::Attempt;
use super::sizes::SizeSpace;
use crate::running::inputs::Sizes;

#[derive(Default)]
pub(super) struct Tried {
    made: Vec<(Sizes, Option<Recipe>)>,
    /// The worst that each output was.
    pub errors: Vec<OutputError>,
    /// The inputs that said nothing, the first of each kind.
    pub voids: Vec<(Void, Attempt)>,
}

impl Tried {
    pub fn count(&self) -> usize {
        self.made.len()
    }

    pub fn add(&mut self, attempt: &Attempt, errors: &[OutputError]) {
        self.made.push((attempt.sizes.clone(), attempt.recipe.clone()));
        for (position, output) in errors.iter().enumerate() {
            match self.errors.get_mut(position) {
                Some(worst) if output.error > worst.error => *worst = output.clone(),
                Some(_) => {}
                None => self.errors.push(output.clone()),
            }
        }
    }

    pub fn add_void(&mut self, void: &Void, attempt: &Attempt) {
        if self.voids.iter().all(|(earlier, _)| std::mem::discriminant(earlier) != std::mem::discriminant(void)) {
            self.voids.push((void.clone(), attempt.clone()));
        }
    }

    /// Takes in what another search of the same pair has tried.
    pub fn absorb(&mut self, other: Tried) {
        let mut errors = other.errors;
        for (own, theirs) in self.errors.iter().zip(&mut errors).filter(|(own, theirs)| own.error > theirs.error) {
            *theirs = own.clone();
        }
        if !errors.is_empty() {
            self.errors = errors;
        }
        self.made.extend(other.made);
        self.voids.extend(other.voids);
    }

    /// A phrase for each way in which the inputs varied.
    pub fn phrases(&self, pair: &Pair<'_>, space: &SizeSpace, purposes: &[Purpose]) -> Vec<String> {
        let mut phrases = Vec::new();
        if self.made.iter().any(|(_, recipe)| recipe.is_none()) {
            phrases.push("the given inputs".to_owned());
        }
        for symbol in space.free() {
            let sizes = self.made.iter().filter(|it| it.1.is_some()).filter_map(|(sizes, _)| sizes.get(symbol));
            let phrase =
                span(sizes.map(|&size| size as f64)).map(|span| format!("{} {span}", space.title(pair, symbol)));
            phrases.extend(phrase.filter(|phrase| !phrases.contains(phrase)));
        }
        let recipes = || self.made.iter().filter_map(|(_, recipe)| recipe.as_ref());
        if purposes.contains(&Purpose::Floats) {
            let size_of = |recipe: &Recipe| if let Floats::Normal(deviation) = recipe.floats { deviation } else { 1.0 };
            phrases.extend(span(recipes().map(size_of)).map(|span| format!("floats of a size {span}")));
            if recipes().any(|recipe| recipe.floats == Floats::Halves) {
                phrases.push("zeros and ties".to_owned());
            }
        }
        if purposes.contains(&Purpose::Integers) {
            let ends = recipes().flat_map(|recipe| match recipe.integers {
                Integers::Between(least, greatest) => [least as f64, greatest as f64],
                Integers::Ones => [1.0; 2],
                Integers::Zeros => [0.0; 2],
            });
            phrases.extend(span(ends).map(|span| format!("integers {span}")));
        }
        if purposes.iter().any(|purpose| matches!(purpose, Purpose::Ids(_))) && recipes().next().is_some() {
            phrases.push("drawn ids".to_owned());
        }
        if purposes.contains(&Purpose::Mask) && recipes().next().is_some() {
            let has = |padding| recipes().any(|recipe| recipe.padding == padding);
            phrases.push(match (has(Padding::Right), has(Padding::Left)) {
                (true, true) => "masks with padding on either side".to_owned(),
                (true, false) => "masks with padding on the right".to_owned(),
                (false, true) => "masks with padding on the left".to_owned(),
                (false, false) => "masks with no padding".to_owned(),
            });
        }
        phrases
    }
}

/// `of 4`, or `from 1 to 70`.
fn span(numbers: impl Iterator<Item = f64>) -> Option<String> {
    let (least, greatest) = numbers.map(|it| (it, it)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    Some(if least == greatest {
        format!("of {}", brief(least))
    } else {
        format!("from {} to {}", brief(least), brief(greatest))
    })
}
