//! Which axis of a Reshape's result a dim of its operand ends up in.
//!
//! A constant target holds the sizes that a model was traced with. To let one of them vary, the right element of the
//! target must be freed: any other gives a tensor of the right size with the samples mixed.

use tensorlint_dims::{Dim, Symbol};

/// Sizes for the other dynamic dims. Being primes, they divide nothing by chance.
const STAND_INS: [i64; 6] = [1009, 1013, 1019, 1021, 1031, 1033];

/// An axis of a Reshape's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Carrier {
    pub axis: usize,
    /// The sizes alone would allow another reading.
    pub is_guess: bool,
}

/// The axis of `to` that grows when `from[axis]` does. Both shapes are as they were traced, with the dim that is to
/// vary at `size`. `from[axis]` is that dim, or is computed from it.
pub(crate) fn carrier(from: &[Dim], axis: usize, size: i64, to: &[Dim]) -> Option<Carrier> {
    let mut symbols: Vec<Symbol> = from.iter().chain(to).flat_map(Dim::symbols).collect();
    symbols.sort();
    symbols.dedup();
    let stand_in = |symbol: &Symbol| STAND_INS.get(symbols.binary_search(symbol).ok()?).copied();
    let (before_from, before_to) = (running_products(from, &stand_in)?, running_products(to, &stand_in)?);
    let (start, end) = (before_from[axis], before_from[axis + 1]);
    let (length, size) = (end / start, i128::from(size));
    let length_of = |at: usize| before_to[at + 1] / before_to[at];

    // The axes of the result that hold the whole of the operand's axis. There can be several only if its length is 1.
    let holding: Vec<usize> =
        (0..to.len()).filter(|&at| start % before_to[at] == 0 && before_to[at + 1] % end == 0).collect();
    let unchanged = holding.iter().copied().filter(|&at| length_of(at) == length).min_by_key(|at| at.abs_diff(axis));
    // An axis such as `batch * heads` may be taken apart again, with the dim as its first or its last factor.
    let is_factor = |&at: &usize| length_of(at) == size && (before_to[at] == start || before_to[at + 1] == end);
    let factor = (0..to.len()).find(is_factor);

    if length != size
        && let Some(axis) = factor
        && (size == 1 || holding.is_empty())
    {
        return Some(Carrier { axis, is_guess: true });
    }
    if let Some(axis) = unchanged {
        return Some(Carrier { axis, is_guess: false });
    }
    holding.first().map(|&axis| Carrier { axis, is_guess: holding.len() > 1 })
}

/// The product of the first 0, 1, 2 and so on of `dims`. `None` if one is unknown or empty.
fn running_products(dims: &[Dim], stand_in: &dyn Fn(&Symbol) -> Option<i64>) -> Option<Vec<i128>> {
    let mut products = vec![1i128];
    for dim in dims {
        let size = dim.evaluate(stand_in).filter(|&size| size > 0)?;
        products.push(products.last()?.checked_mul(size.into())?);
    }
    Some(products)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(from: &[i64], axis: usize, size: i64, to: &[i64]) -> Option<(usize, bool)> {
        let dims = |sizes: &[i64]| sizes.iter().map(|&size| Dim::from(size)).collect::<Vec<_>>();
        carrier(&dims(from), axis, size, &dims(to)).map(|found| (found.axis, found.is_guess))
    }

    #[test]
    fn a_dim_that_stays_whole_is_followed() {
        assert_eq!(of(&[1, 512, 1, 1], 0, 1, &[1, 512]), Some((0, false)));
        assert_eq!(of(&[5, 1, 128], 1, 1, &[5, 1, 8, 16]), Some((1, false)));
        assert_eq!(of(&[1, 8, 5, 16], 0, 1, &[8, 5, 16]), Some((0, false)));
        assert_eq!(of(&[5, 2, 128], 1, 2, &[5, 16, 16]), Some((1, false)));
    }

    #[test]
    fn a_dim_of_1_between_two_axes_could_join_either() {
        assert_eq!(of(&[5, 1, 128], 1, 1, &[5, 8, 16]), Some((0, true)));
    }

    #[test]
    fn a_product_that_is_taken_apart_is_a_guess() {
        assert_eq!(of(&[8, 5, 16], 0, 1, &[1, 8, 5, 16]), Some((0, true)));
        assert_eq!(of(&[6, 4], 0, 2, &[3, 2, 4]), Some((1, true)));
    }

    #[test]
    fn a_dim_that_is_itself_split_has_no_carrier() {
        assert_eq!(of(&[1, 56, 96], 1, 56, &[1, 8, 7, 96]), None);
    }
}
