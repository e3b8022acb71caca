//! Making up inputs.

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{DType, Data, Fact, Name, Tensor, Type, Value};

use crate::engine::Inference;

/// The size that each symbol stands for in one run.
pub(crate) type Sizes = FxHashMap<Symbol, i64>;

/// How to fill inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fill {
    /// Floats from 0.05 to 0.95 and integers 0 or 1, which most ops and tables accept.
    Random,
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
    pub(crate) sizes: &'a Sizes,
    pub(crate) fill: Fill,
    pub(crate) seed: u64,
    /// How many more elements may be made.
    pub(crate) allowance: usize,
}

impl InputMaker<'_> {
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
        let (least, greatest) = match dtype.integer_range() {
            Some(range) => (*range.start() as f64, *range.end() as f64),
            None => dtype.largest().map_or((f64::MIN, f64::MAX), |largest| (-largest, largest)),
        };
        let element = |index: usize| match self.fill {
            Fill::Random if dtype.integer_range().is_some() => f64::from(random.bool()),
            Fill::Random => 0.05 + 0.9 * random.f64(),
            Fill::Same(value) => value.clamp(least, greatest),
            Fill::Stepped(step) => (4.0 + step * (position % 4) as f64).clamp(least, greatest),
            Fill::Counting => (1.0 + index as f64).min(greatest),
        };
        Ok(Tensor::from_f64(dtype, &shape, (0..count).map(element).collect()))
    }
}
