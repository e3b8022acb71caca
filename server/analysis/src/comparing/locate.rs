//! Finding the first difference: the earliest value of the candidate that has no partner, on the way to what is wrong.
//!
//! Many values lack a partner in a sound conversion too, where the two models take different steps to one result. So a
//! value is cleared if something that is computed from it has a partner again. Of the rest, the first to count is one
//! that the reference evidently means to have as well: it has a *counterpart* there, which is close to it, or is the same
//! op on the same operands.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use tensorlint_graph::Tensor;
use tensorlint_ops::Trait;

use super::measure::{Measure, mean_size, squeezed};
use super::partners::{Likeness, RELATED, Side};
use super::trace::{Basis, Entry, MOST_SETTINGS};

/// How many of the earliest unexplained values of each model are compared with each other.
const MOST_COMPARED: usize = 200;
/// How many of the unexplained values before the one that shows the difference are named before it.
const MOST_BEFORE: usize = 3;
const MOST_LAYOUTS: usize = 4;
const MOST_SUSPECTS: usize = 24;
/// A fault in the convolution itself leaves the value after it further off than this.
const MOST_ERROR_OF_A_NORM: f64 = 0.05;

/// Positions in the traces.
pub(super) struct Location {
    /// In the candidate, the likeliest first.
    pub suspects: Vec<usize>,
    /// The value of the candidate in which the difference can be shown, and the reference's that it should equal.
    pub shown: usize,
    pub counterpart: Option<usize>,
    /// The reference's earliest unexplained values.
    pub missing: Vec<usize>,
}

/// `target` is the candidate's wrong output or its failing node, and `wanted` the reference's output.
pub(super) fn locate(reference: &Side, candidate: &Side, target: usize, wanted: Option<usize>) -> Location {
    let all_outputs: Vec<usize> = reference.trace.outputs.iter().flatten().copied().collect();
    let mut missing = unexplained(reference, &wanted.map_or(all_outputs, |wanted| vec![wanted]));
    missing.truncate(MOST_COMPARED);
    let wrong = unexplained(candidate, &[target]);
    let with_counterpart = |&position: &usize| Some((position, counterpart(reference, candidate, position, &missing)?));
    let (telling, others): (Vec<usize>, Vec<usize>) =
        wrong.iter().take(MOST_COMPARED).partition(|&&it| is_telling(candidate.entry(it)));
    let evident = telling
        .iter()
        .find_map(with_counterpart)
        .or_else(|| others.iter().filter(|_| telling.is_empty()).find_map(with_counterpart));
    let norm = evident.and_then(|pair| folded_norm(reference, candidate, pair, &telling));
    let evident = norm.or(evident);
    let (shown, counterpart) = match evident {
        Some((shown, counterpart)) => (shown, Some(counterpart)),
        None if candidate.trace.failure.is_some() => (target, counterpart(reference, candidate, target, &missing)),
        None => (target, wanted),
    };
    // With nothing evident, the first telling value is still a better start than the end of the graph.
    let anchor = evident.map(|(shown, _)| shown).or(telling.first().copied()).unwrap_or(target);
    let mut suspects = suspects_of(candidate, anchor, &wrong);
    if let Some(&earlier) = telling.first().filter(|first| !suspects.contains(first)) {
        suspects.insert(suspects.len().min(MOST_BEFORE), earlier);
    }
    suspects.sort_by_key(|&suspect| norm.is_none_or(|(norm, _)| suspect != norm));
    Location { suspects, shown, counterpart, missing }
}

/// The reference may have folded a norm into its convolution. The candidate's convolution is then rightly far from that,
/// and the norm after it is the value that comes close.
fn folded_norm(
    reference: &Side,
    candidate: &Side,
    (shown, counterpart): (usize, usize),
    wrong: &[usize],
) -> Option<(usize, usize)> {
    let close_to = |position: usize| candidate.partners[position].filter(|it| it.likeness == Likeness::Close);
    if !candidate.entry(shown).has(Trait::Convolves) || close_to(shown).is_some() {
        return None;
    }
    let next = wrong.iter().copied().find(|&position| position > shown && !candidate.entry(position).is_step)?;
    let partner = close_to(next).filter(|it| it.error < MOST_ERROR_OF_A_NORM)?.entry;
    // The reference may add its bias in a node of its own.
    (partner == counterpart || reference.entry(partner).operands.contains(&counterpart)).then_some((next, partner))
}

/// Whether two models would hardly agree on it by chance, as they may on a mask or a size.
fn is_telling(entry: &Entry) -> bool {
    let is_varied = |tensor: &Tensor| {
        let mut seen = Vec::new();
        for element in (0..tensor.len()).step_by(1 + tensor.len() / 4096).filter_map(|at| tensor.get(at)) {
            if element.is_nan() || !seen.contains(&element) {
                seen.push(element);
            }
            if seen.len() > 2 {
                return true;
            }
        }
        false
    };
    entry.basis == Basis::Data && entry.tensor().is_some_and(|tensor| tensor.dtype().is_float() && is_varied(tensor))
}

fn is_size(entry: &Entry) -> bool {
    entry.basis < Basis::Data && entry.tensor().is_some_and(|it| it.len() <= MOST_SETTINGS && !it.dtype().is_float())
}

/// The computed values that lead to `ends`, have no partner and are not cleared, in the order of the run.
fn unexplained(side: &Side, ends: &[usize]) -> Vec<usize> {
    let count = side.trace.entries.len();
    let (mut is_cleared, mut leads_there) = (vec![false; count], vec![false; count]);
    ends.iter().for_each(|&end| leads_there[end] = true);
    let mut found = Vec::new();
    for position in (0..count).rev() {
        let (entry, is_end) = (side.entry(position), ends.contains(&position));
        let is_paired = side.is_paired(position) && !is_end;
        let clears = (is_cleared[position] || (is_paired && is_telling(entry))) && !entry.has(Trait::Measures);
        let passes = leads_there[position] && (!is_paired || entry.is_moved() || !is_telling(entry));
        for &operand in &entry.operands {
            // A part that is right says nothing of a whole that is evidently off.
            let is_whole = entry.is_moved() && side.likeness(operand) == Some(Likeness::Close);
            is_cleared[operand] |= clears && !is_whole;
            leads_there[operand] |= passes;
        }
        let is_computed = entry.basis > Basis::Constants && entry.node.is_some() && entry.tensor().is_some();
        if is_end || (leads_there[position] && !is_paired && !is_cleared[position] && is_computed && !is_size(entry)) {
            found.push(position);
        }
    }
    found.reverse();
    found
}

/// The one of `missing` that the candidate's value at `position` stands for.
pub(super) fn counterpart(reference: &Side, candidate: &Side, position: usize, missing: &[usize]) -> Option<usize> {
    let (own, own_sources) = (candidate.entry(position), sources(candidate, position));
    let rank = |&other: &usize| {
        let theirs = reference.entry(other);
        let tensors = own.tensor().zip(theirs.tensor());
        let have_one_shape = tensors.is_some_and(|(own, theirs)| squeezed(own) == squeezed(theirs));
        let is_alike =
            are_alike([(candidate, own), (reference, theirs)]) && are_equal(&own_sources, &sources(reference, other));
        let is_close =
            candidate.partners[position].is_some_and(|it| it.entry == other && it.likeness == Likeness::Close);
        let is_near = || tensors.is_some_and(|(own, theirs)| Measure::Overall.error(own, theirs) < RELATED);
        match (is_alike, have_one_shape) {
            (true, true) if is_close || is_near() => Some(0),
            _ if is_close => Some(1),
            (true, true) => Some(2),
            (true, false) => Some(3),
            _ => None,
        }
    };
    missing.iter().filter_map(|other| Some((rank(other)?, *other))).min().map(|(_, other)| other)
}

fn are_alike(both: [(&Side, &Entry); 2]) -> bool {
    let [a, b] = both.map(|(_, entry)| entry);
    (a.op_name().is_some() && a.op_name() == b.op_name())
        || (a.has(Trait::MultipliesMatrices) && b.has(Trait::MultipliesMatrices))
        || both.iter().all(|(side, entry)| is_activation(side, entry))
}

/// An elementwise op of one value. Any other operands are settings, as Clip's are.
fn is_activation(side: &Side, entry: &Entry) -> bool {
    let is_setting = |&operand: &usize| side.entry(operand).basis == Basis::Constants;
    let is_unary =
        entry.operands.len() == 1 || (!entry.has(Trait::Broadcasts) && entry.operands.iter().skip(1).all(is_setting));
    entry.has(Trait::Elementwise) && !entry.has(Trait::Converts) && is_unary
}

/// The count and the mean size of each paired value that the one at `position` is computed from. Only data counts.
fn sources(side: &Side, position: usize) -> Vec<(usize, f64)> {
    let (mut waiting, mut seen, mut found) = (side.entry(position).operands.clone(), FxHashSet::default(), Vec::new());
    while let Some(next) = waiting.pop().filter(|_| seen.len() < MOST_COMPARED) {
        let entry = side.entry(next);
        if entry.basis < Basis::Data || !seen.insert(next) {
            continue;
        }
        match entry.tensor() {
            Some(tensor) if side.is_paired(next) && (is_telling(entry) || entry.node.is_none()) => {
                found.push((tensor.len(), mean_size(tensor)));
            }
            _ => waiting.extend(&entry.operands),
        }
    }
    found
}

fn are_equal(a: &[(usize, f64)], b: &[(usize, f64)]) -> bool {
    let is_among = |&(count, size): &(usize, f64), others: &[(usize, f64)]| {
        others.iter().any(|&(other_count, other_size)| count == other_count && (size - other_size).abs() <= 0.01 * size)
    };
    a.iter().all(|source| is_among(source, b)) && b.iter().all(|source| is_among(source, a))
}

/// `anchor` and what leads to it since the last values that are surely right, the likeliest first.
fn suspects_of(side: &Side, anchor: usize, wrong: &[usize]) -> Vec<usize> {
    let (mut waiting, mut seen) = (VecDeque::from([anchor]), FxHashSet::from_iter([anchor]));
    let (mut earlier, mut others) = (Vec::new(), Vec::new());
    while let Some(position) = waiting.pop_front().filter(|_| seen.len() < MOST_COMPARED) {
        for &operand in &side.entry(position).operands {
            let entry = side.entry(operand);
            let is_equal = side.likeness(operand) == Some(Likeness::Equal);
            let is_sure = is_equal && is_telling(entry) && !entry.is_moved() && !changes_nothing(side, operand);
            if is_sure || (entry.node.is_none() && entry.basis > Basis::Constants) || !seen.insert(operand) {
                continue;
            }
            if wrong.binary_search(&operand).is_ok() {
                earlier.push(operand);
            } else if let Some(rank) = rank_of_explained(side, operand) {
                others.push((rank, operand));
            }
            if !entry.has(Trait::Measures) {
                waiting.push_back(operand);
            }
        }
    }
    earlier.sort_unstable();
    others.sort_by_key(|(rank, _)| *rank);
    // Of the nearest changes of layout, the earliest is the likeliest.
    let layouts = others.iter().take_while(|(rank, _)| *rank == 0).take(MOST_LAYOUTS).count();
    others[..layouts].sort_unstable();
    let later = earlier.split_off(earlier.len().min(MOST_BEFORE));
    let rest = later.into_iter().rev().chain(others.into_iter().map(|(_, position)| position));
    earlier.into_iter().chain([anchor]).chain(rest).take(MOST_SUSPECTS).collect()
}

/// Whether a value is no more than its operand, as a mean over an axis of size 1 is. Its partner then proves nothing.
fn changes_nothing(side: &Side, position: usize) -> bool {
    let partner = |position: usize| side.partners[position].map(|partner| partner.entry);
    side.entry(position)
        .operands
        .iter()
        .any(|&operand| side.is_paired(operand) && partner(operand) == partner(position))
}

/// How unlikely it is that a value is at fault though it is not among the unexplained.
fn rank_of_explained(side: &Side, position: usize) -> Option<u8> {
    let entry = side.entry(position);
    Some(match side.likeness(position) {
        _ if entry.is_step && entry.node.is_none() => return None,
        Some(Likeness::Rearranged) if entry.is_moved() && entry.basis == Basis::Data => 0,
        None | Some(Likeness::Close) if entry.basis == Basis::Sizes => 1,
        None | Some(Likeness::Close) => 2,
        _ if entry.basis == Basis::Data => 3,
        _ => 4,
    })
}
