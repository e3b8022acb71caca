//! The message about a first difference: both nodes, both values, and what differs.

use tensorlint_graph::{Dialect, Tensor, brief};
use tensorlint_ops::Trait;

use super::attributes::{disagreements, quoted};
use super::measure::{Measure, index_text, squeezed, worst_position};
use super::partners::Side;
use super::trace::{Basis, Entry, MOST_SETTINGS};

/// A value of the candidate, and the reference's that it should equal.
pub(super) struct Contrast<'a> {
    pub reference: &'a Side,
    pub candidate: &'a Side,
    pub wanted: &'a Entry,
    pub found: &'a Entry,
    pub dialects: [Dialect; 2],
}

/// `` Softmax `y` ``, or the name alone of an input or a weight.
pub(super) fn described(entry: &Entry) -> String {
    let Some(node) = &entry.node else { return entry.name.quoted() };
    let whole = format!("{} {}", node.op.plain(), entry.name.quoted());
    match entry.op_name().filter(|_| entry.is_step) {
        Some(step) => format!("the {step} within {whole}"),
        None => whole,
    }
}

impl Contrast<'_> {
    /// Goes on from the description of the candidate's value.
    pub fn values(&self) -> String {
        let other = format!("the reference's {}", described(self.wanted).trim_start_matches("the "));
        let Some((found, wanted)) = self.found.tensor().zip(self.wanted.tensor()) else {
            return format!("differs from {other}");
        };
        let [wanted_type, found_type] =
            [(0, wanted), (1, found)].map(|(side, it)| self.dialects[side].type_name(&it.ty()));
        let is_equal = found.len() == wanted.len() && Measure::Worst.error(found, wanted) == 0.0;
        if squeezed(found) != squeezed(wanted) || is_equal {
            return format!("gives {found_type} where {other} gives {wanted_type}");
        }
        let at = worst_position(found, wanted);
        let [found_there, wanted_there] =
            [found, wanted].map(|it| it.get(at).map(|it| it.to_string()).unwrap_or_default());
        let place = if found.rank() == 0 { String::new() } else { format!(" at {}", index_text(found.shape(), at)) };
        format!("gives {found_there}{place} where {other} gives {wanted_there}")
    }

    /// What differs between the two nodes, where that can be told. It goes on from "it ".
    pub fn cause(&self) -> Option<String> {
        self.lost_fraction()
            .or_else(|| self.other_op())
            .or_else(|| self.other_attribute())
            .or_else(|| self.other_constant())
    }

    fn lost_fraction(&self) -> Option<String> {
        let (found, wanted) = self.found.tensor().zip(self.wanted.tensor()).filter(|(a, b)| a.len() == b.len())?;
        let (whole, exact) = (found.to_f64(), wanted.to_f64());
        let is_cut =
            whole.iter().zip(exact.iter()).all(|(&whole, exact)| whole == exact.trunc() || whole == exact.floor());
        let dtype = self.dialects[1].dtype_name(found.dtype());
        (found.dtype().is_integer() && is_cut && whole != exact)
            .then(|| format!("computes in {dtype}, and loses the fraction"))
    }

    fn other_op(&self) -> Option<String> {
        // Two frameworks may have different names for one op.
        let is_onnx = |entry: &&Entry| entry.making.as_ref().is_some_and(|it| it.node.dialect() == Dialect::Onnx);
        let [found, wanted] = [self.found, self.wanted].map(|entry| Some(entry).filter(is_onnx)?.op_name());
        let (found, wanted) = (found?, wanted?);
        let [own, theirs] =
            [(self.candidate, self.found), (self.reference, self.wanted)].map(
                |(side, entry)| match entry.operands[..] {
                    [only] if side.is_paired(only) => side.entry(only).tensor(),
                    _ => None,
                },
            );
        let is_same_operand =
            own.zip(theirs).is_some_and(|(a, b)| a.len() == b.len() && Measure::Worst.error(a, b) < 1e-3);
        (found != wanted && is_same_operand).then(|| format!("applies {found} where the reference applies {wanted}"))
    }

    fn other_attribute(&self) -> Option<String> {
        let (own, theirs) = (self.found.making.as_ref()?, self.wanted.making.as_ref()?);
        if own.node.op != theirs.node.op || self.found.has(Trait::Arranges) {
            return None;
        }
        let all = disagreements(own, theirs, self.found.tensor().map_or(0, Tensor::rank));
        all.iter().find_map(|it| {
            let (found, wanted) = (quoted(it.name, it.found.as_ref()?), quoted(it.name, it.wanted.as_ref()?));
            Some(format!("has {found} where the reference has {wanted}"))
        })
    }

    fn other_constant(&self) -> Option<String> {
        let wanted = constants(self.reference, self.wanted);
        // What an op works out from its weights on the way has no name in the file.
        let is_written = |(entry, _): &(&Entry, &Tensor)| !entry.is_step || entry.node.is_none();
        for (entry, found) in constants(self.candidate, self.found).into_iter().filter(is_written) {
            let alike: Vec<&Tensor> = wanted.iter().map(|it| it.1).filter(|it| it.len() == found.len()).collect();
            let is_direct = |other: &Tensor| {
                self.wanted.operands.iter().any(|&it| self.reference.entry(it).tensor() == Some(other))
            };
            if alike.iter().any(|other| is_direct(other) && Measure::Worst.error(found, other) < 1e-6) {
                continue;
            }
            // On other data, as before a norm that the reference has folded, another constant is to be expected.
            let is_right =
                |&it: &usize| self.candidate.entry(it).basis == Basis::Constants || self.candidate.is_paired(it);
            let have_one_op = self.found.op_name() == self.wanted.op_name() && self.found.operands.iter().all(is_right);
            if let Some(how) = alike.iter().find_map(|other| how_changed(found, other, have_one_op && is_direct(other)))
            {
                return Some(format!("reads {}, {how}", entry.name.quoted()));
            }
        }
        None
    }
}

/// The constant numbers that a node reads, and those that they were rearranged from.
fn constants<'a>(side: &'a Side, entry: &'a Entry) -> Vec<(&'a Entry, &'a Tensor)> {
    let mut found = Vec::new();
    for &operand in &entry.operands {
        let chain = std::iter::successors(Some(side.entry(operand)), |it| {
            Some(side.entry(*it.operands.first()?)).filter(|_| it.is_moved())
        });
        let numbers = chain.take(4).filter(|it| it.basis == Basis::Constants).filter_map(|it| Some((it, it.tensor()?)));
        found.extend(numbers.filter(|(_, tensor)| tensor.strings().is_none()));
    }
    found
}

/// `stands_for_it` says that one op reads both in the same way. Otherwise only a few changed elements are telling.
fn how_changed(found: &Tensor, wanted: &Tensor, stands_for_it: bool) -> Option<String> {
    let (own, theirs) = (found.to_f64(), wanted.to_f64());
    let changed = own.iter().zip(theirs.iter()).filter(|(a, b)| (*a - *b).abs() > 1e-6 * b.abs()).count();
    let at = worst_position(found, wanted);
    let numbers = format!("{} where the reference has {}", brief(*own.get(at)?), brief(theirs[at]));
    let sorted = |numbers: &[f64]| {
        let mut numbers = numbers.to_vec();
        numbers.sort_unstable_by(f64::total_cmp);
        numbers
    };
    match (changed, own.len()) {
        (0, _) => None,
        (_, 1) if stands_for_it => Some(format!("which is {numbers}")),
        (_, count) if changed * 2 < count || (stands_for_it && count <= MOST_SETTINGS) => {
            let verb = if changed == 1 { "differs" } else { "differ" };
            Some(format!(
                "in which {changed} of {count} elements {verb}: at {} is {numbers}",
                index_text(found.shape(), at)
            ))
        }
        _ if stands_for_it && sorted(&own) == sorted(&theirs) => {
            Some("which has the reference's elements in another order, as if transposed".into())
        }
        _ => stands_for_it
            .then(|| format!("which is not the reference's: at {} is {numbers}", index_text(found.shape(), at))),
    }
}
