//! How large and how small each node's floats are in a run, to tell whether a narrower type would hold them.

use rustc_hash::FxHashMap;
use tensorlint_execute::{NodeRun, Observer, Request};
use tensorlint_graph::{DType, Fact, ItemId, Model, Tensor};
use tensorlint_ops::Outcome;

use crate::engine::Cancelled;

/// A number counts as large from this share of a dtype's limit on, since other inputs will give larger ones.
const HEADROOM: f64 = 0.5;

/// Of the finite elements of one float tensor.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Magnitude {
    /// 0 if none is below 0.
    pub least: f64,
    /// 0 if none is above 0.
    pub greatest: f64,
    /// The share of those that are not 0 which the narrow type cannot tell from 0.
    pub vanishing: f64,
    /// The nearest to 0 of those.
    pub tiniest: f64,
}

impl Magnitude {
    fn of(tensor: &Tensor, narrow: DType) -> Magnitude {
        let statistics = tensor.statistics();
        let (least, greatest) = statistics.finite_bounds().unwrap_or_default();
        let (floor, items) = (narrow.decode(1) as f32, tensor.to_f32());
        let tiny = || items.iter().map(|item| item.abs()).filter(|&size| size > 0.0 && size < floor);
        let count = tiny().count();
        Magnitude {
            least: least.min(0.0),
            greatest: greatest.max(0.0),
            vanishing: count as f64 / (tensor.len() - statistics.zeros).max(1) as f64,
            tiniest: if count > 0 { tiny().fold(floor, f32::min).into() } else { 0.0 },
        }
    }

    fn include(&mut self, other: Magnitude) {
        (self.least, self.greatest) = (self.least.min(other.least), self.greatest.max(other.greatest));
        if other.vanishing > self.vanishing {
            (self.vanishing, self.tiniest) = (other.vanishing, other.tiniest);
        }
    }

    /// The element that is furthest from 0.
    pub fn furthest(self) -> f64 {
        if self.greatest >= -self.least { self.greatest } else { self.least }
    }

    pub fn overflows(self, narrow: DType) -> bool {
        narrow.round(self.furthest()).is_infinite()
    }

    /// Whether its negative elements, and whether its positive ones, come near the limit of `narrow` or pass it.
    pub fn large_sides(self, narrow: DType) -> (bool, bool) {
        let limit = HEADROOM * narrow.largest().unwrap_or(f64::MAX);
        (self.least < -limit, self.greatest > limit)
    }

    pub fn is_large(self, narrow: DType) -> bool {
        self.large_sides(narrow) != (false, false)
    }
}

/// For each node that ran, over all its calls and trips.
pub(crate) struct Magnitudes {
    narrow: DType,
    operands: FxHashMap<ItemId, Vec<Magnitude>>,
    results: FxHashMap<ItemId, Vec<Magnitude>>,
}

impl Magnitudes {
    /// Runs `model`, and measures its floats against `narrow`.
    pub fn measure(model: &Model, request: &Request, narrow: DType) -> Result<Magnitudes, Cancelled> {
        let mut magnitudes = Magnitudes { narrow, operands: FxHashMap::default(), results: FxHashMap::default() };
        tensorlint_execute::run(model, request, &mut magnitudes)?;
        Ok(magnitudes)
    }

    pub fn has_run(&self, node: ItemId) -> bool {
        self.results.contains_key(&node)
    }

    pub fn operands(&self, node: ItemId) -> &[Magnitude] {
        self.operands.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn results(&self, node: ItemId) -> &[Magnitude] {
        self.results.get(&node).map_or(&[], Vec::as_slice)
    }
}

impl Observer for Magnitudes {
    fn node(&mut self, run: &NodeRun<'_>, outcome: &Outcome) {
        let narrow = self.narrow;
        let include = |known: &mut Vec<Magnitude>, facts: Vec<Option<&Fact>>| {
            known.resize(facts.len(), Magnitude::default());
            for (known, fact) in known.iter_mut().zip(facts) {
                if let Some(tensor) = fact.and_then(Fact::load).filter(|tensor| tensor.dtype().is_float()) {
                    known.include(Magnitude::of(tensor, narrow));
                }
            }
        };
        include(self.operands.entry(run.node.id).or_default(), run.operands.to_vec());
        include(self.results.entry(run.node.id).or_default(), outcome.outputs.iter().map(Some).collect());
    }
}
