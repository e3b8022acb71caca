//! Searching for an input on which the models differ, and shrinking it.

use tensorlint_graph::{Fact, Model, Name};

use super::feeding::{Feed, Feeder, Padding, Purpose, Recipe, purposes};
use super::judge::{Difference, Judge, Judgement, Void};
use super::sizes::SizeSpace;
use super::trials::{self, Trial};
use super::tried::Tried;
use super::{Stop, Unknown};
use crate::running::inputs::Sizes;

/// The work, in elements touched, past which only essential trials are made. It takes a few seconds.
pub(super) const BUDGET: u64 = 4_000_000_000;
/// An error this many times the tolerance will show in any runtime, so the search need not go on.
const CLEAR_MARGIN: f64 = 10.0;
/// The sizes that a witness is shrunk to, if it can be.
const SMALL_SIZES: [i64; 14] = [1, 2, 3, 4, 5, 7, 9, 13, 17, 25, 33, 49, 65, 129];

/// One input, and how it was made.
#[derive(Clone)]
pub(super) struct Attempt {
    pub feed: Feed,
    pub sizes: Sizes,
    /// `None` if the user gave all of it.
    pub recipe: Option<Recipe>,
}

#[derive(Clone)]
pub(super) struct Witness {
    pub attempt: Attempt,
    pub difference: Difference,
}

pub(super) struct Search<'a> {
    pub judge: &'a Judge<'a>,
    pub candidate: &'a Model,
    pub space: &'a SizeSpace,
    /// For each shared input, the user's value if there is one.
    pub given: &'a [Option<Fact>],
    /// The user's values for inputs that have defaults.
    pub overrides: &'a Feed,
    pub purposes: Vec<Purpose>,
    pub tried: Tried,
    /// The first input that said anything.
    pub first: Option<Attempt>,
    /// The clearest so far.
    pub witness: Option<Witness>,
    /// Of the inputs on which the models agree, the one with the largest error.
    pub furthest: Option<(f64, Attempt)>,
}

impl<'a> Search<'a> {
    pub fn new(
        judge: &'a Judge<'a>,
        space: &'a SizeSpace,
        given: &'a [Option<Fact>],
        overrides: &'a Feed,
    ) -> Search<'a> {
        let (candidate, purposes) = (judge.pair.candidate.inference.model(), purposes(judge.pair, &space.types));
        Search {
            judge,
            candidate,
            space,
            given,
            overrides,
            purposes,
            tried: Tried::default(),
            first: None,
            witness: None,
            furthest: None,
        }
    }

    /// Tries inputs until one shows a clear difference, or `budget` more work is done.
    pub fn run(&mut self, budget: u64) -> Result<(), Stop> {
        let (runner, pair) = (&self.judge.runner, self.judge.pair);
        let start = runner.work.get();
        let Some(plain) = self.open()? else { return Ok(()) };
        if self.given.iter().all(Option::is_some) || self.is_settled() {
            return Ok(());
        }
        let (first_work, first_size) = (runner.work.get() - start, self.first.as_ref().map_or(1, Attempt::elements));
        let open: Vec<Purpose> =
            self.purposes.iter().zip(self.given).filter(|it| it.1.is_none()).map(|it| *it.0).collect();
        let rows = trials::changed_rows(pair.reference.model(), self.candidate, &open);
        let mut made: Vec<(Sizes, Recipe)> =
            Vec::from_iter(self.first.iter().map(|it| (it.sizes.clone(), plain.clone())));
        for Trial { extent, recipe, is_essential } in
            trials::further(&plain, &open, rows, pair.arithmetic.is_approximate())
        {
            let Some(sizes) = self.space.at(extent) else { continue };
            let Ok(attempt) = self.attempt(sizes.clone(), &recipe) else { continue };
            // What differs from an earlier trial only in its seed is worth a small budget, and no more.
            let kind = (sizes, Recipe { seed: 0, ..recipe });
            let is_new = !made.contains(&kind);
            let cost = first_work.saturating_mul((attempt.elements() / first_size.max(1)).max(1) as u64);
            let room = if is_new { budget } else { budget / 4 };
            if (is_essential && is_new) || (runner.work.get() - start).saturating_add(cost) <= room {
                made.push(kind);
                self.make(attempt)?;
            }
            if self.is_settled() {
                break;
            }
        }
        Ok(())
    }

    /// Finds the plainest recipe on which both models can be judged.
    fn open(&mut self) -> Result<Option<Recipe>, Stop> {
        for Trial { extent, recipe, .. } in trials::openings() {
            let sizes = self.space.at(extent).ok_or(Unknown::NoSizes)?;
            let void = self.make(self.attempt(sizes, &recipe)?)?;
            match void {
                None => return Ok(Some(recipe)),
                Some(Void::NotComputed(_)) => break,
                Some(_) if self.given.iter().all(Option::is_some) => break,
                Some(_) => {}
            }
        }
        // A model may run only at a size of 1 for a reason that inference does not see.
        let smallest = trials::openings().swap_remove(0).recipe;
        let sizes =
            self.space.nearest(&|_| 1).filter(|sizes| !sizes.is_empty() && self.given.iter().any(Option::is_none));
        let Some(sizes) = sizes else { return Ok(None) };
        Ok(self.make(self.attempt(sizes, &smallest)?)?.is_none().then_some(smallest))
    }

    fn is_settled(&self) -> bool {
        let clear = if self.judge.pair.arithmetic.is_approximate() { 1.0 } else { CLEAR_MARGIN };
        self.witness.as_ref().is_some_and(|witness| witness.difference.margin >= clear)
    }

    fn attempt(&self, sizes: Sizes, recipe: &Recipe) -> Result<Attempt, Unknown> {
        let pair = self.judge.pair;
        let (feeder, mut feed) = (Feeder { pair, sizes: &sizes, recipe }, self.overrides.clone());
        for (position, input) in pair.inputs.iter().enumerate() {
            match &self.given[position] {
                Some(value) => feed.add(input, value),
                None => feed.add(input, &feeder.make(position, &self.space.types[position], self.purposes[position])?),
            }
        }
        let is_made_up = self.given.iter().any(Option::is_none);
        Ok(Attempt { feed, sizes, recipe: is_made_up.then(|| recipe.clone()) })
    }

    fn judged(&self, attempt: &Attempt) -> Result<Judgement, Stop> {
        let is_padded = attempt.recipe.as_ref().is_some_and(|recipe| recipe.padding != Padding::None);
        Ok(self.judge.judge(self.candidate, &attempt.feed, is_padded && self.purposes.contains(&Purpose::Mask))?)
    }

    /// Judges one input. Gives why it says nothing, if so.
    pub fn make(&mut self, attempt: Attempt) -> Result<Option<Void>, Stop> {
        match self.judged(&attempt)? {
            Judgement::Void(void) => {
                self.tried.add_void(&void, &attempt);
                return Ok(Some(void));
            }
            Judgement::Agree(errors) => {
                self.tried.add(&attempt, &errors);
                let error = errors.iter().map(|output| output.error).fold(0.0, f64::max);
                if self.furthest.as_ref().is_none_or(|(earlier, _)| error > *earlier) {
                    self.furthest = Some((error, attempt.clone()));
                }
            }
            Judgement::Differ(difference) => {
                self.tried.add(&attempt, &difference.errors);
                if self.witness.as_ref().is_none_or(|earlier| difference.margin > earlier.difference.margin) {
                    self.witness = Some(Witness { attempt: attempt.clone(), difference });
                }
            }
        }
        self.first.get_or_insert(attempt);
        Ok(None)
    }

    /// Makes each size of `witness` as small as it can be while the difference stays as clear.
    pub fn shrink(&self, mut witness: Witness) -> Result<Witness, Stop> {
        let Some(recipe) = witness.attempt.recipe.clone() else { return Ok(witness) };
        let (runner, needed) = (&self.judge.runner, witness.difference.margin.min(CLEAR_MARGIN));
        let (limit, mut seen) = (runner.work.get().saturating_add(BUDGET), Vec::new());
        for symbol in self.space.free() {
            let present = witness.attempt.sizes.clone();
            for size in SMALL_SIZES.into_iter().take_while(|&size| Some(&size) < present.get(symbol)) {
                let wanted =
                    |other: &_| if other == symbol { size } else { present.get(other).copied().unwrap_or(size) };
                let Some(sizes) = self.space.nearest(&wanted).filter(|sizes| !seen.contains(sizes)) else { continue };
                seen.push(sizes.clone());
                let attempt = self.attempt(sizes, &recipe)?;
                if attempt.elements() >= witness.attempt.elements() || runner.work.get() > limit {
                    continue;
                }
                if let Judgement::Differ(difference) = self.judged(&attempt)?
                    && difference.margin >= needed
                {
                    witness = Witness { attempt, difference };
                    break;
                }
            }
        }
        Ok(witness)
    }
}

impl Attempt {
    fn elements(&self) -> usize {
        self.feed.reference.values().filter_map(Fact::count).sum()
    }

    /// The candidate's inputs, in its order.
    pub fn inputs(&self, candidate: &Model) -> Vec<(Name, Fact)> {
        let names = candidate.graph.inputs.iter().map(|decl| decl.name);
        names.filter_map(|name| Some((name, self.feed.candidate.get(&name)?.clone()))).collect()
    }
}
