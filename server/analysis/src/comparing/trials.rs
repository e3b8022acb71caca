//! The inputs that are tried, and the order in which they are: the plainest first.

use tensorlint_graph::{Literal, Model, Tensor};

use super::feeding::{Floats, Integers, Padding, Purpose, Recipe};
use super::sizes::Extent;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Trial {
    pub extent: Extent,
    pub recipe: Recipe,
    /// It is tried whatever that costs.
    pub is_essential: bool,
}

const USUAL: Extent = Extent { batch: 2, length: 8, spread: 0 };
const ODD: Extent = Extent { batch: 3, length: 7, spread: 2 };
const SMALLEST: Extent = Extent { batch: 1, length: 1, spread: 0 };
const LONGER: Extent = Extent { batch: 1, length: 70, spread: 1 };
const LONGEST: [i64; 3] = [131, 260, 515];
/// How many trials at drawn sizes come last.
const DRAWN: u64 = 24;
/// The most changed rows of tables that ids are aimed at.
const MOST_ROWS: usize = 6;

/// The recipes to start from. The first on which the reference gives numbers is the plain one.
pub(super) fn openings() -> Vec<Trial> {
    let mut trials = Vec::new();
    for integers in [Integers::Between(1, 9), Integers::Ones, Integers::Zeros] {
        for floats in [Floats::Normal(1.0), Floats::Positive] {
            let recipe = Recipe { floats, integers, padding: Padding::None, rows: Vec::new(), seed: 0 };
            trials.push(Trial { extent: USUAL, recipe, is_essential: true });
        }
    }
    trials
}

/// What follows the `plain` recipe. `is_gentle` leaves out the magnitudes that no narrow type is meant to hold.
pub(super) fn further(plain: &Recipe, purposes: &[Purpose], changed_rows: Vec<i64>, is_gentle: bool) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |is_essential: bool, extent: Extent, recipe: Recipe| {
        let seed = trials.len() as u64 + 1;
        trials.push(Trial { extent, recipe: Recipe { seed, ..recipe }, is_essential });
    };
    add(true, ODD, plain.clone());
    add(true, SMALLEST, plain.clone());
    if purposes.contains(&Purpose::Mask) {
        add(true, USUAL, Recipe { padding: Padding::Right, ..plain.clone() });
        add(true, USUAL, Recipe { padding: Padding::Left, ..plain.clone() });
    }
    if purposes.contains(&Purpose::Integers) {
        let ranges = [(-9, 9), (-40, -1), (-40, 40), (-300, 300), (-40_000, 40_000)];
        for (least, greatest) in ranges.into_iter().take(if is_gentle { 3 } else { 5 }) {
            add(greatest < 1000, ODD, Recipe { integers: Integers::Between(least, greatest), ..plain.clone() });
        }
        add(false, USUAL, Recipe { integers: Integers::Zeros, ..plain.clone() });
    }
    if purposes.contains(&Purpose::Floats) && !is_gentle {
        for (deviation, is_essential) in [(1e-3, true), (100.0, true), (0.03, false), (10.0, false), (500.0, false)] {
            add(is_essential, USUAL, Recipe { floats: Floats::Normal(deviation), ..plain.clone() });
        }
        add(false, USUAL, Recipe { floats: Floats::Positive, ..plain.clone() });
        add(false, USUAL, Recipe { floats: Floats::Halves, ..plain.clone() });
    }
    add(true, LONGER, plain.clone());
    if let Some(&last) = changed_rows.iter().max() {
        add(true, USUAL, Recipe { rows: changed_rows, ..plain.clone() });
        // The table may be one of positions.
        add(false, Extent { length: last.min(4096) + 2, ..LONGER }, plain.clone());
    }
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..DRAWN {
        let extent = Extent { batch: random.i64(1..=5), length: random.i64(2..=17), spread: random.i64(0..=3) };
        let padding = random.choice([Padding::None, Padding::Right]).unwrap_or(Padding::None);
        let integers = match plain.integers {
            Integers::Between(..) if random.bool() => Integers::Between(-40, 40),
            usual => usual,
        };
        add(false, extent, Recipe { padding, integers, ..plain.clone() });
    }
    for length in LONGEST {
        add(false, Extent { length, ..LONGER }, plain.clone());
    }
    trials
}

/// The rows in which a table of the candidate departs from an otherwise equal one of the reference. Drawn ids would
/// hardly ever hit them.
pub(super) fn changed_rows(reference: &Model, candidate: &Model, purposes: &[Purpose]) -> Vec<i64> {
    if !purposes.iter().any(|purpose| matches!(purpose, Purpose::Ids(_))) {
        return Vec::new();
    }
    let (wanted, mut rows) = (tables(reference), Vec::new());
    for table in tables(candidate) {
        // An edited model shares its weights with the original.
        if wanted.iter().any(|&other| std::ptr::eq(other, table)) {
            continue;
        }
        let alike = wanted.iter().filter(|other| other.shape == table.shape && other.dtype == table.dtype);
        for (found, other) in alike.filter_map(|other| table.tensor().ok().zip(other.tensor().ok())) {
            rows.extend(rows_that_differ(found, other).into_iter().take(MOST_ROWS - rows.len()));
        }
    }
    rows
}

fn tables(model: &Model) -> Vec<&Literal> {
    let literals = model.graph.locals.iter().filter_map(|decl| decl.data.as_deref());
    literals.filter(|literal| literal.shape.len() == 2 && literal.dtype.is_float()).collect()
}

/// None unless most rows are equal.
fn rows_that_differ(found: &Tensor, wanted: &Tensor) -> Vec<i64> {
    let (rows, width) = (found.shape()[0], found.shape()[1].max(1));
    let (found, wanted) = (found.to_f32(), wanted.to_f32());
    let pairs = found.chunks(width).zip(wanted.chunks(width)).zip(0..);
    let most = (rows / 2).min(64);
    let differing: Vec<i64> = pairs.filter(|((a, b), _)| a != b).map(|(_, row)| row).take(most + 1).collect();
    if differing.len() > most { Vec::new() } else { differing }
}
