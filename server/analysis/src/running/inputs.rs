//! Making up inputs.

use std::f64::consts::TAU;

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{AttrValue, DType, Data, Fact, Name, Tensor, Type, Value, ValueRange};
use tensorlint_ops::Trait;

use crate::engine::{Inference, ValueView};

/// The size that each symbol stands for in one run.
pub(crate) type Sizes = FxHashMap<Symbol, i64>;

/// How to fill inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fill {
    /// Floats from 0.05 to 0.95 and integers 0 or 1, which most ops and tables accept.
    Random,
    /// The same, but ids pick any row of their table, and a mask hides nothing.
    Tame,
    /// Floats from a normal distribution with this deviation, such ids and masks, and 1 for any other integer.
    Normal(f64),
    /// Every element is this number.
    Same(f64),
    /// Each input is filled with one number, which differs from the previous input's by this step.
    Stepped(f64),
    /// Each input's elements count up from 1.
    Counting,
}

/// Each input of the main graph that has no value yet, with its inferred type.
pub(crate) fn open_inputs(inference: &Inference) -> Vec<(Name, &Type)> {
    let main = inference.main();
    let facts = main.graph().inputs.iter().filter_map(|decl| Some((decl.name, main.value(decl.name)?.fact())));
    facts.filter(|(_, fact)| fact.value == Value::Unknown).map(|(name, fact)| (name, &fact.ty)).collect()
}

/// Completes `sizes` for the symbols in `types`, close to `near`, so that the graph's requirements hold.
pub(crate) fn choose_sizes(inference: &Inference, types: &[(Name, &Type)], near: i64, sizes: &mut Sizes) -> Option<()> {
    let dims = types.iter().filter_map(|(_, ty)| ty.dims()).flatten();
    let mut symbols: Vec<_> = dims.flat_map(Dim::symbols).filter(|symbol| !sizes.contains_key(symbol)).collect();
    symbols.sort();
    symbols.dedup();
    if symbols.is_empty() {
        return Some(());
    }
    let mut requirements = inference.solved().requirements.clone();
    let mut fixed: Vec<_> = sizes.iter().collect();
    fixed.sort();
    for (symbol, &size) in fixed {
        requirements.add(&tensorlint_dims::Condition::Equal(symbol.clone().into(), size.into()));
    }
    sizes.extend(requirements.sample(&symbols, near)?);
    Some(())
}

/// `ty` with the symbols that have `sizes` replaced.
pub(crate) fn at_sizes(ty: &Type, sizes: &Sizes) -> Type {
    ty.map_dims(|dim| dim.substitute(&|symbol| sizes.get(symbol).map(|&size| size.into())))
}

/// The type of each dynamic input at sizes close to `near` that the graph's requirements allow.
pub(crate) fn sample_types(inference: &Inference, near: i64) -> Option<Vec<(Name, Type)>> {
    let (inputs, mut sizes) = (open_inputs(inference), Sizes::default());
    choose_sizes(inference, &inputs, near, &mut sizes)?;
    let mut sampled = Vec::new();
    for (name, declared) in inputs {
        let ty = at_sizes(declared, &sizes);
        if ty != *declared {
            sampled.push((name, ty));
        }
    }
    Some(sampled)
}

/// Makes up values for inputs.
pub(crate) struct InputMaker<'a> {
    pub(crate) inference: &'a Inference,
    pub(crate) sizes: &'a Sizes,
    pub(crate) fill: Fill,
    pub(crate) seed: u64,
    /// How many more elements may be made.
    pub(crate) allowance: usize,
}

impl InputMaker<'_> {
    /// A value for each of `inputs`. The error names one for which there is none, and says why.
    pub(crate) fn make_all(&mut self, inputs: &[(Name, &Type)]) -> Result<Vec<(Name, Fact)>, (Name, &'static str)> {
        let mut made = Vec::new();
        for (position, &(name, ty)) in inputs.iter().enumerate() {
            made.push((name, self.make(name, position, ty).map_err(|why| (name, why))?));
        }
        Ok(made)
    }

    /// A value of type `ty` for the input `name`, the `position`th one. The error says why there is none.
    pub(crate) fn make(&mut self, name: Name, position: usize, ty: &Type) -> Result<Fact, &'static str> {
        let items = |ty: &Type, items: Vec<Fact>| Fact { ty: ty.clone(), value: Value::Items(items.into()) };
        match ty {
            Type::Tensor(_) => self.tensor(name, position, ty).map(Fact::from),
            Type::Optional(element) => Ok(items(ty, vec![self.make(name, position, element)?])),
            Type::Sequence(element) if element.as_tensor().is_some() => {
                let member = self.make(name, position, element)?;
                Ok(items(&Type::Sequence(Box::new(member.ty.clone())), vec![member; 2]))
            }
            Type::Unknown => Err("it has no type"),
            _ => Err("it is not a tensor"),
        }
    }

    fn tensor(&mut self, name: Name, position: usize, ty: &Type) -> Result<Tensor, &'static str> {
        let dtype = ty.dtype().ok_or("its dtype is not known")?;
        let mut shape = Vec::new();
        for dim in ty.shape().ok_or("its rank is not known")? {
            let size = if dim.is_unknown() { Some(2) } else { dim.evaluate(&|symbol| self.sizes.get(symbol).copied()) };
            shape.push(size.and_then(|size| usize::try_from(size).ok()).ok_or("its sizes are not known")?);
        }
        let count = Tensor::count(&shape).unwrap_or(usize::MAX);
        if count > self.allowance {
            return Err("it has more elements than the limit");
        }
        self.allowance -= count;
        // Seeded by name, so that adding an input does not change the others.
        let mut random = fastrand::Rng::with_seed(
            name.bytes().fold(self.seed, |seed, byte| seed.wrapping_mul(257) ^ u64::from(byte)),
        );
        if dtype == DType::String {
            return Ok(Tensor::new(
                dtype,
                &shape,
                Data::Str((0..count).map(|_| random.u8(1..10).to_string().into()).collect()),
            ));
        }
        let limits = ValueRange::finite(dtype).unwrap_or(ValueRange::ANYTHING);
        let bounds = self.inference.options().bounds.get(&name).copied();
        let (least, greatest) = bounds.map_or((limits.least, limits.greatest), |(least, greatest)| {
            (least.clamp(limits.least, limits.greatest), greatest.clamp(limits.least, limits.greatest))
        });
        let is_whole = dtype.integer_range().is_some();
        let is_likely = matches!(self.fill, Fill::Tame | Fill::Normal(_));
        let rows = self.inference.main().value(name).filter(|_| is_whole && is_likely).and_then(|it| table_rows(&it));
        // A mask of bools hides where it is true as often as where it is false.
        let is_mask = is_likely && dtype != DType::Bool && name.to_lowercase().contains("mask");
        let is_spread = bounds.is_some_and(|(least, greatest)| (greatest - least).is_finite()) && !is_mask;
        let element = |index: usize| match (self.fill, rows) {
            (Fill::Random | Fill::Tame | Fill::Normal(_), _) if is_spread => {
                let drawn = (greatest - least + f64::from(is_whole)) * random.f64();
                least + if is_whole { drawn.floor() } else { drawn }
            }
            _ if is_mask => 1.0,
            (_, Some(rows)) => random.i64(0..rows) as f64,
            (Fill::Normal(_), _) if dtype.is_integer() && dtype.bits() <= 8 => random.i8(0..).into(),
            (Fill::Normal(_), _) if dtype.is_integer() => 1.0,
            (Fill::Random | Fill::Tame | Fill::Normal(_), _) if is_whole => f64::from(random.bool()),
            (Fill::Random | Fill::Tame, _) => 0.05 + 0.9 * random.f64(),
            (Fill::Normal(deviation), _) => deviation * standard_normal(&mut random),
            (Fill::Same(value), _) => value,
            (Fill::Stepped(step), _) => 4.0 + step * (position % 4) as f64,
            (Fill::Counting, _) => 1.0 + index as f64,
        };
        let elements = (0..count).map(element).map(|element| element.clamp(least, greatest));
        Ok(Tensor::from_f64(dtype, &shape, elements.collect()))
    }
}

pub(crate) fn standard_normal(random: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
}

/// The rows of the shortest table that `ids` are looked up in, as they are or rearranged.
pub(crate) fn table_rows(ids: &ValueView<'_>) -> Option<i64> {
    const MOST_STEPS: usize = 32;
    let (mut waiting, mut fewest) = (vec![ids.clone()], None::<i64>);
    for _ in 0..MOST_STEPS {
        let Some(value) = waiting.pop() else { break };
        for user in value.users().into_iter().take(MOST_STEPS) {
            if user.has(Trait::Gathers) && user.has_operand(1, &value) {
                let is_by_row = user.attribute("axis").is_none_or(|axis| *axis == AttrValue::Int(0));
                let rows = user.operand(0).filter(|_| is_by_row).and_then(|table| table.shape()?.first()?.as_i64());
                let rows = rows.filter(|&rows| rows > 0 && user.acts_as("Gather"))?;
                fewest = Some(fewest.map_or(rows, |fewest| fewest.min(rows)));
            } else if (user.carries_first_operand() || user.has(Trait::Converts)) && user.has_operand(0, &value) {
                waiting.extend(user.output(0));
            }
        }
    }
    fewest
}
