//! Making up inputs for both models. Each input gets values that suit what it is for.

use rustc_hash::FxHashMap;
use tensorlint_graph::{DType, Fact, Name, Tensor, Type, ValueRange, limits};
use tensorlint_ops::Trait;

use super::Unknown;
use super::pair::{Pair, SharedInput};
use crate::engine::{ItemView, ValueView};
use crate::running::inputs::{Fill, InputMaker, Sizes, at_sizes, standard_normal, table_rows};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Floats {
    /// From a normal distribution with this deviation.
    Normal(f64),
    /// From 0.05 to 0.95.
    Positive,
    /// Multiples of 0.5 from -3 to 3, so that there are zeros, equal elements and ties to round.
    Halves,
}

/// For the integers that are no ids, positions or masks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Integers {
    /// Between these two, and never 0.
    Between(i64, i64),
    Ones,
    /// Masks are then 0 where they would be 1, as a mask that says what to hide is.
    Zeros,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Padding {
    None,
    Right,
    Left,
}

/// How to fill the inputs in one trial.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Recipe {
    pub floats: Floats,
    pub integers: Integers,
    pub padding: Padding,
    /// Ids pick these rows, where their tables have them.
    pub rows: Vec<i64>,
    pub seed: u64,
}

/// What an input is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    Floats,
    /// They pick from a table with this many rows.
    Ids(i64),
    /// They count up along the last axis.
    Positions,
    Mask,
    Flags,
    /// Such as pixels.
    Bytes,
    Integers,
    /// The user has said between what its elements lie.
    Bounded(f64, f64),
    /// No tensor of real numbers.
    Other,
}

/// The inputs of one trial, under each model's names and in its dtypes.
#[derive(Clone, Default)]
pub(super) struct Feed {
    pub reference: FxHashMap<Name, Fact>,
    pub candidate: FxHashMap<Name, Fact>,
}

impl Feed {
    /// Both get the same numbers, so those are first made to fit both dtypes.
    pub fn add(&mut self, input: &SharedInput<'_>, value: &Fact) {
        let taken = converted(&converted(value, input.reference_type), input.candidate_type);
        self.reference.insert(input.reference, converted(&taken, input.reference_type));
        self.candidate.insert(input.candidate, taken);
    }
}

fn converted(value: &Fact, ty: &Type) -> Fact {
    match value.constant().zip(ty.dtype()) {
        Some((tensor, dtype)) if tensor.dtype() != dtype => {
            Tensor::from_f64(dtype, tensor.shape(), tensor.to_f64().into_owned()).into()
        }
        _ => value.clone(),
    }
}

/// One for each shared input. `types` are theirs.
pub(super) fn purposes(pair: &Pair<'_>, types: &[Type]) -> Vec<Purpose> {
    let mut purposes: Vec<_> = pair.inputs.iter().zip(types).map(|(input, ty)| purpose(pair, input, ty)).collect();
    // Integers that come with the ids, one for each, are a mask whatever they are called.
    let rank = |ty: &Type| ty.shape().map(<[_]>::len);
    let of_ids = purposes.iter().zip(types).filter(|(purpose, _)| matches!(purpose, Purpose::Ids(_)));
    let ranks_of_ids: Vec<_> = of_ids.map(|(_, ty)| rank(ty)).collect();
    for (purpose, ty) in purposes.iter_mut().zip(types) {
        let is_a_sequence = ty.shape().is_some_and(|dims| dims.len() > 1);
        if matches!(purpose, Purpose::Integers | Purpose::Flags) && is_a_sequence && ranks_of_ids.contains(&rank(ty)) {
            *purpose = Purpose::Mask;
        }
    }
    purposes
}

fn purpose(pair: &Pair<'_>, input: &SharedInput<'_>, ty: &Type) -> Purpose {
    let Some(dtype) = ty.dtype().filter(|&dtype| ValueRange::whole(dtype).is_some()) else { return Purpose::Other };
    let sides = [(pair.reference.inference, input.reference), (pair.candidate.inference, input.candidate)];
    let values: Vec<_> = sides.iter().filter_map(|(inference, name)| inference.main().value(*name)).collect();
    let is_called = |word: &str| sides.iter().any(|(_, name)| name.to_lowercase().contains(word));
    let bounds = sides.iter().find_map(|(inference, name)| inference.options().bounds.get(name));
    let rows = values.iter().find_map(table_rows).filter(|_| dtype.is_integer());
    match (bounds, rows) {
        _ if is_called("mask") => Purpose::Mask,
        (Some(&(least, greatest)), _) => Purpose::Bounded(least, greatest),
        _ if dtype.is_float() => Purpose::Floats,
        _ if dtype == DType::Bool => Purpose::Flags,
        _ if is_called("position") => Purpose::Positions,
        (_, Some(rows)) => Purpose::Ids(rows),
        _ if is_called("ids") || is_called("token") => Purpose::Ids(2),
        _ if values.iter().any(is_read_as_bools) => Purpose::Mask,
        _ if dtype.bits() <= 8 => Purpose::Bytes,
        _ => Purpose::Integers,
    }
}

fn is_read_as_bools(value: &ValueView<'_>) -> bool {
    let gives_bools = |user: &ItemView<'_>| user.output(0).and_then(|it| it.dtype()) == Some(DType::Bool);
    value.users().iter().any(|user| user.has(Trait::Converts) && gives_bools(user))
}

/// Makes up the value of one input.
pub(super) struct Feeder<'a> {
    pub pair: &'a Pair<'a>,
    pub sizes: &'a Sizes,
    pub recipe: &'a Recipe,
}

impl Feeder<'_> {
    pub fn make(&self, position: usize, ty: &Type, purpose: Purpose) -> Result<Fact, Unknown> {
        let name = self.pair.inputs[position].reference;
        let lacking = |why| Unknown::NoInput { name, why };
        let (Some(dtype), Some(shape), false) =
            (ty.dtype(), at_sizes(ty, self.sizes).sizes(), purpose == Purpose::Other)
        else {
            let (inference, seed) = (self.pair.reference.inference, self.recipe.seed);
            let mut maker =
                InputMaker { inference, sizes: self.sizes, fill: Fill::Random, seed, allowance: limits::ELEMENTS };
            return maker.make(name, position, ty).map_err(lacking);
        };
        let most = limits::ELEMENTS / self.pair.inputs.len();
        let count = Tensor::count(&shape).filter(|&count| count <= most);
        let count = count.ok_or(lacking("it has more elements than the limit"))?;
        let mut random = fastrand::Rng::with_seed(self.recipe.seed.wrapping_mul(1009).wrapping_add(position as u64));
        let width = shape.last().copied().unwrap_or(1).max(1);
        let range = ValueRange::finite(dtype).unwrap_or(ValueRange::ANYTHING);
        let elements =
            (0..count).map(|index| self.element(purpose, dtype, [index / width, index % width, width], &mut random));
        let elements = elements.map(|element| element.clamp(range.least, range.greatest));
        Ok(Tensor::from_f64(dtype, &shape, elements.collect()).into())
    }

    fn element(
        &self,
        purpose: Purpose,
        dtype: DType,
        [row, column, width]: [usize; 3],
        random: &mut fastrand::Rng,
    ) -> f64 {
        let recipe = self.recipe;
        match purpose {
            Purpose::Floats | Purpose::Other => self.float(random),
            Purpose::Ids(rows) => {
                let aimed = recipe.rows.get(column).copied().filter(|&aimed| aimed < rows);
                aimed.unwrap_or_else(|| random.i64(0..rows)) as f64
            }
            Purpose::Positions => column as f64,
            Purpose::Mask => {
                // Each row is padded by another amount, and none is hidden whole.
                let padded = (2 * row + 1) * (width / 4).max(1) % width;
                let is_kept = match recipe.padding {
                    Padding::None => true,
                    Padding::Right => column < width - padded,
                    Padding::Left => column >= padded,
                };
                f64::from(is_kept != (recipe.integers == Integers::Zeros))
            }
            Purpose::Flags => f64::from(random.bool()),
            Purpose::Bytes if recipe.integers == Integers::Ones => 1.0,
            Purpose::Bytes if dtype.is_signed() => random.i8(..).into(),
            Purpose::Bytes => random.u8(..).into(),
            Purpose::Integers => match recipe.integers {
                Integers::Between(least, greatest) => {
                    Some(random.i64(least..=greatest)).filter(|&it| it != 0).unwrap_or(1) as f64
                }
                Integers::Ones => 1.0,
                Integers::Zeros => 0.0,
            },
            Purpose::Bounded(least, greatest) if (greatest - least).is_finite() => {
                let drawn = (greatest - least + f64::from(!dtype.is_float())) * random.f64();
                least + if dtype.is_float() { drawn } else { drawn.floor() }
            }
            Purpose::Bounded(least, _) if least.is_finite() => least + self.float(random).abs(),
            Purpose::Bounded(_, greatest) if greatest.is_finite() => greatest - self.float(random).abs(),
            Purpose::Bounded(..) => self.float(random),
        }
    }

    fn float(&self, random: &mut fastrand::Rng) -> f64 {
        match self.recipe.floats {
            Floats::Normal(deviation) => deviation * standard_normal(random),
            Floats::Positive => 0.05 + 0.9 * random.f64(),
            Floats::Halves => f64::from(random.i8(-6..=6)) / 2.0,
        }
    }
}
