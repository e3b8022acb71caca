//! Pairing the values of two traces by what they hold. Names do not survive a conversion.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use tensorlint_graph::{DType, Tensor, ValueRange};

use super::measure::{Measure, mean_size, squeezed};
use super::trace::{Basis, Entry, MOST_SETTINGS, Trace};

/// How many values of the same count are looked at on each side of the one with the closest mean size.
const NEIGHBOURS: usize = 96;
/// How many elements are compared before all are.
const GLANCE: usize = 48;
/// How many of those that look closest are compared in full.
const SHORTLIST: usize = 3;
/// Values that are further apart than this, by the L2 distance, have nothing to do with each other.
pub(super) const RELATED: f64 = 0.5;
/// One model may compute what the other holds as a constant. Larger constants are weights, which need no partners.
const LARGEST_FOLDED: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Up to rounding, and to axes of size 1.
    Equal,
    /// The same elements in another shape or order.
    Rearranged,
    /// Not equal, but far closer than chance would have it.
    Close,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Partner {
    /// Its position in the other trace.
    pub entry: usize,
    pub likeness: Likeness,
    pub error: f64,
}

/// A trace with each of its values' partner in the other.
pub(super) struct Side {
    pub trace: Trace,
    pub partners: Vec<Option<Partner>>,
}

impl Side {
    pub fn entry(&self, position: usize) -> &Entry {
        &self.trace.entries[position]
    }

    pub fn likeness(&self, position: usize) -> Option<Likeness> {
        self.partners[position].map(|partner| partner.likeness)
    }

    /// Whether the other model has the same elements.
    pub fn is_paired(&self, position: usize) -> bool {
        matches!(self.likeness(position), Some(Likeness::Equal | Likeness::Rearranged))
    }
}

/// Pairs both ways. `tolerances` has one for each entry of `reference`.
pub(super) fn pair_up(reference: Trace, candidate: Trace, measure: Measure, tolerances: &[f64]) -> [Side; 2] {
    let (wanted, found) = (Pool::of(&reference), Pool::of(&candidate));
    let of_reference = wanted.partners_in(&found, measure, &|own, _| tolerances[own]);
    let of_candidate = found.partners_in(&wanted, measure, &|_, other| tolerances[other]);
    [Side { trace: reference, partners: of_reference }, Side { trace: candidate, partners: of_candidate }]
}

struct Member<'a> {
    entry: usize,
    tensor: &'a Tensor,
    mean_size: f64,
    glance: Tensor,
    sorted: OnceCell<Tensor>,
}

/// The values of a trace that can have partners, by their counts and then in the order of their mean sizes.
struct Pool<'a> {
    groups: FxHashMap<usize, Vec<Member<'a>>>,
    entries: usize,
}

impl<'a> Pool<'a> {
    fn of(trace: &'a Trace) -> Pool<'a> {
        let mut groups: FxHashMap<usize, Vec<Member<'a>>> = FxHashMap::default();
        for (position, entry) in trace.entries.iter().enumerate() {
            let is_weight =
                entry.basis == Basis::Constants && entry.tensor().is_none_or(|it| it.len() > LARGEST_FOLDED);
            if let Some(tensor) = entry.tensor().filter(|it| !is_weight && ValueRange::whole(it.dtype()).is_some()) {
                groups.entry(tensor.len()).or_default().push(Member::of(position, tensor));
            }
        }
        groups.values_mut().for_each(|group| group.sort_by(|a, b| a.mean_size.total_cmp(&b.mean_size)));
        Pool { groups, entries: trace.entries.len() }
    }

    fn partners_in(
        &self,
        others: &Pool<'_>,
        measure: Measure,
        tolerance: &dyn Fn(usize, usize) -> f64,
    ) -> Vec<Option<Partner>> {
        let mut partners = vec![None; self.entries];
        for (count, group) in &self.groups {
            let Some(others) = others.groups.get(count) else { continue };
            for member in group {
                let middle = others.partition_point(|other| other.mean_size < member.mean_size);
                let near = &others[middle.saturating_sub(NEIGHBOURS)..others.len().min(middle + NEIGHBOURS)];
                partners[member.entry] = member.partner_among(near, measure, &|other| tolerance(member.entry, other));
            }
        }
        partners
    }
}

impl<'a> Member<'a> {
    fn of(entry: usize, tensor: &'a Tensor) -> Member<'a> {
        let count = tensor.len();
        // A stride that divides the count would see only one channel.
        let spread = |at: usize| (at as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(31) as usize % count;
        let positions: Vec<usize> =
            if count <= GLANCE { (0..count).collect() } else { (0..GLANCE).map(spread).collect() };
        let glance = tensor.pick(&[positions.len()], &positions);
        let glance = Tensor::from_f64(DType::Double, glance.shape(), glance.to_f64().into_owned());
        Member { entry, tensor, mean_size: mean_size(tensor), glance, sorted: OnceCell::new() }
    }

    fn sorted(&self) -> &Tensor {
        self.sorted.get_or_init(|| {
            let mut elements = self.tensor.to_f32().into_owned();
            elements.sort_unstable_by(f32::total_cmp);
            Tensor::from_f32(DType::Float, &[elements.len()], elements)
        })
    }

    fn partner_among(
        &self,
        others: &[Member<'_>],
        measure: Measure,
        tolerance: &dyn Fn(usize) -> f64,
    ) -> Option<Partner> {
        let look = |other: &Member<'_>| {
            let is_reshaped = squeezed(self.tensor) != squeezed(other.tensor);
            // Ties go to the same shape.
            (Measure::Worst.error(&self.glance, &other.glance), is_reshaped)
        };
        let mut looks: Vec<_> = others.iter().map(|other| (look(other), other)).collect();
        looks.sort_by(|((a, a_is_reshaped), _), ((b, b_is_reshaped), _)| {
            a.total_cmp(b).then(a_is_reshaped.cmp(b_is_reshaped))
        });
        let mut found: Vec<Partner> = Vec::new();
        for &((_, is_reshaped), other) in looks.iter().filter(|((error, _), _)| *error < 2.0).take(SHORTLIST) {
            let error = measure.error(self.tensor, other.tensor);
            let likeness = match error <= tolerance(other.entry) {
                true if is_reshaped => Likeness::Rearranged,
                true => Likeness::Equal,
                false if self.is_close_to(other) => Likeness::Close,
                false => continue,
            };
            found.push(Partner { entry: other.entry, likeness, error });
            if likeness == Likeness::Equal && error == 0.0 {
                break;
            }
        }
        if found.iter().all(|partner| partner.likeness == Likeness::Close) {
            found.extend(self.rearranged_among(others, measure, tolerance));
        }
        found.into_iter().min_by(|a, b| a.likeness.cmp(&b.likeness).then(a.error.total_cmp(&b.error)))
    }

    fn is_close_to(&self, other: &Member<'_>) -> bool {
        self.tensor.len() > MOST_SETTINGS && Measure::Overall.error(self.tensor, other.tensor) < RELATED
    }

    fn rearranged_among(
        &self,
        others: &[Member<'_>],
        measure: Measure,
        tolerance: &dyn Fn(usize) -> f64,
    ) -> Option<Partner> {
        // Sorted, any two values from one distribution are close, so only a tight tolerance will do.
        let allowed = |other: &Member<'_>| tolerance(other.entry).min(1e-3);
        let gap = |other: &Member<'_>| (self.mean_size - other.mean_size).abs();
        let mut alike: Vec<_> =
            others.iter().filter(|other| gap(other) <= 4.0 * allowed(other) * self.mean_size).collect();
        alike.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
        alike.into_iter().take(SHORTLIST).find_map(|other| {
            let error = measure.error(self.sorted(), other.sorted());
            (error <= allowed(other)).then_some(Partner { entry: other.entry, likeness: Likeness::Rearranged, error })
        })
    }
}
