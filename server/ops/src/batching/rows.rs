//! Where a value has the batch, and putting it somewhere else.

use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{Fact, Type};

use super::batch_dim;
use crate::rewriting::{Rewritten, Val};

/// Sizes for a model's other dynamic dims. Being primes, they divide nothing by chance.
const STAND_INS: [i64; 8] = [1009, 1013, 1019, 1021, 1031, 1033, 1039, 1049];

/// Where a value has the batch. An axis of `n` for one sample is `outer` by the batch by `n / outer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub axis: usize,
    pub outer: i64,
    /// We chose it, and another would do. Otherwise it is where the model's author has the batch.
    pub is_guess: bool,
}

impl Placement {
    /// The batch of an input.
    pub fn of_input(axis: usize) -> Placement {
        Placement { axis, outer: 1, is_guess: false }
    }

    pub(super) fn guessed(axis: usize, outer: i64) -> Placement {
        Placement { axis, outer, is_guess: true }
    }

    pub(super) fn at(self, axis: usize) -> Placement {
        Placement { axis, ..self }
    }
}

/// The product of the first 0, 1, 2 and so on of `dims`, with a stand-in for each symbol.
pub(super) fn running_products(dims: &[Dim]) -> Rewritten<Vec<i64>> {
    let stand_in = |symbol: &Symbol| {
        let hash = symbol
            .name()
            .bytes()
            .fold(symbol.axis().unwrap_or(0), |hash, byte| hash.wrapping_mul(31) ^ usize::from(byte));
        Some(STAND_INS[hash % STAND_INS.len()])
    };
    let mut products = vec![1i64];
    for dim in dims {
        let size = dim.evaluate(&stand_in).filter(|&size| size > 0);
        let product = size.and_then(|size| products[products.len() - 1].checked_mul(size));
        products.push(product.ok_or("has a size that is not known, or is 0")?);
    }
    Ok(products)
}

/// A value, with its dims for one sample.
#[derive(Clone)]
pub(super) struct Rows<'a> {
    pub value: Val<'a>,
    pub dims: Vec<Dim>,
    /// `None` if all samples share it.
    pub placement: Option<Placement>,
}

impl<'a> Rows<'a> {
    /// What is known of it for the whole batch.
    pub fn fact(&self) -> Fact {
        let mut dims = self.dims.clone();
        if let Some(placement) = self.placement {
            dims[placement.axis] = &dims[placement.axis] * &batch_dim();
        }
        Type::tensor(self.value.dtype().ok(), dims).into()
    }

    /// Whether one axis is the batch and nothing else, as the model's author has it.
    pub fn has_own_axis(&self) -> bool {
        self.placement.is_some_and(|placement| !placement.is_guess && self.dims[placement.axis] == Dim::ONE)
    }

    pub fn batch_size(&self) -> Option<Val<'a>> {
        let axis = self.placement?.axis;
        let whole = self.value.size(axis as i64);
        Some(match self.dims[axis].as_i64().filter(|&size| size > 0)? {
            1 => whole,
            size => whole / size as f64,
        })
    }

    /// How many elements of one sample come before the batch, if the tensor is read as a flat list of factors.
    pub fn lead(&self, placement: Placement) -> Rewritten<i64> {
        Ok(running_products(&self.dims[..placement.axis])?[placement.axis].saturating_mul(placement.outer))
    }

    /// With axes of 1 in front, up to `rank`.
    pub fn of_rank(self, rank: usize) -> Rows<'a> {
        let added = rank.saturating_sub(self.dims.len());
        Rows {
            value: self.value.unsqueeze(&(0..added as i64).collect::<Vec<_>>()),
            dims: [vec![Dim::ONE; added], self.dims].concat(),
            placement: self.placement.map(|placement| placement.at(placement.axis + added)),
        }
    }

    /// The same samples with the batch at `wanted`.
    pub fn placed(self, wanted: Placement, batch: Rewritten<Val<'a>>) -> Rewritten<Rows<'a>> {
        let is_alone = |axis: usize| self.dims.get(axis) == Some(&Dim::ONE);
        let value = match self.placement {
            _ if wanted.axis >= self.dims.len() => return Err("has an operand with no axis for the batch".into()),
            Some(now) if (now.axis, now.outer) == (wanted.axis, wanted.outer) => return Ok(self),
            Some(now) if is_alone(now.axis) && is_alone(wanted.axis) => self.value.swap_axes(now.axis, wanted.axis)?,
            None if wanted.outer == 1 => {
                let op = if is_alone(wanted.axis) { "Expand" } else { "Tile" };
                self.value.apply(op, &[ones_but_for(wanted.axis, self.dims.len(), batch?)])
            }
            _ => self.rearranged(wanted, batch)?,
        };
        Ok(Rows { value, placement: Some(wanted), ..self })
    }

    /// By way of the flat form `[lead, batch, rest]`.
    fn rearranged(&self, wanted: Placement, batch: Rewritten<Val<'a>>) -> Rewritten<Val<'a>> {
        let sizes: Option<Vec<i64>> = self.dims.iter().map(Dim::as_i64).collect();
        let mut sizes = sizes.ok_or("needs the batch on another axis, which takes fixed sizes")?;
        let (count, lead) = (running_products(&self.dims)?[sizes.len()], self.lead(wanted)?);
        let mut value = self.value;
        match self.placement.map(|now| self.lead(now)).transpose()? {
            None => value = value.reshape(&[lead, 1, count / lead]).apply("Expand", &[ones_but_for(1, 3, batch?)]),
            Some(old_lead) if old_lead == lead => {}
            Some(old_lead) => {
                if old_lead > 1 {
                    value = value.reshape(&[old_lead, -1, count / old_lead]).transpose(&[1, 0, 2]);
                }
                if lead > 1 {
                    value = value.reshape(&[-1, lead, count / lead]).transpose(&[1, 0, 2]);
                }
            }
        }
        sizes[wanted.axis] = -1;
        Ok(value.reshape(&sizes))
    }

    /// Of a value that has the batch alone on `wanted.axis`: the same with that axis broadcast to `length` for each sample.
    pub fn stretched(mut self, wanted: Placement, length: &Dim) -> Rewritten<Rows<'a>> {
        let (axis, builder) = (wanted.axis as i64, self.value.builder);
        let length = length.as_i64().ok_or("broadcasts the batch along an axis that has no fixed size")?;
        if length != 1 {
            let mut repeats = vec![1; self.dims.len() + 2];
            (repeats[wanted.axis], repeats[wanted.axis + 2]) = (wanted.outer, length / wanted.outer);
            let spread = self.value.unsqueeze(&[axis, axis + 2]).apply("Expand", &[builder.ints(&repeats)]);
            let shape = self.value.shape();
            let target = shape.slice(0, 0, axis).concat(0, &[builder.ints(&[-1]), shape.slice(0, axis + 1, i64::MAX)]);
            self.value = spread.apply("Reshape", &[target]);
        }
        self.dims[wanted.axis] = length.into();
        builder.set_fact(self.value.name, self.fact());
        Ok(Rows { placement: Some(wanted), ..self })
    }
}

/// A vector of `length` ones, with `size` at `position`.
pub(super) fn ones_but_for(position: usize, length: usize, size: Val<'_>) -> Val<'_> {
    let ones = |count: usize| (count > 0).then(|| size.builder.ints(&vec![1; count]));
    let parts: Vec<_> = [ones(position), Some(size), ones(length - position - 1)].into_iter().flatten().collect();
    parts[0].concat(0, &parts[1..])
}
