//! The sizes at which both models may be run.
//!
//! They meet all that the reference needs, and what the candidate declares. They need not meet what the candidate's
//! nodes need: a size that a converter has baked in is a difference.

use rustc_hash::FxHashMap;
use tensorlint_dims::{Condition, Dim, Requirements, Symbol, SymbolKind, Verdict};
use tensorlint_graph::{DType, Fact, Name, Type};

use super::Unknown;
use super::pair::{Pair, SharedInput};
use crate::drafting::Checked;
use crate::running::inputs::Sizes;

/// The sizes to aim for in one trial.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Extent {
    pub batch: i64,
    /// Of a sequence. The side of an image is a few times that.
    pub length: i64,
    /// How much longer each further free axis is than the one before.
    pub spread: i64,
}

/// Pixels to one unit of [`Extent::length`].
const PIXELS: i64 = 4;
/// A longer side of an image shows nothing new.
const LONGEST_SIDE: i64 = 100;

pub(super) struct SizeSpace {
    /// The type of each shared input, in the reference's dims.
    pub types: Vec<Type>,
    /// In the order in which the inputs name them.
    symbols: Vec<Symbol>,
    /// For each that must equal an earlier one, the earliest.
    leaders: FxHashMap<Symbol, Symbol>,
    /// What the candidate fixes, though the reference leaves it free.
    pub remarks: Vec<String>,
    requirements: Requirements,
    least: Sizes,
}

impl SizeSpace {
    /// `given` has the user's value, if any, for each shared input.
    pub fn of(pair: &Pair<'_>, given: &[Option<Fact>]) -> Result<SizeSpace, Unknown> {
        let types: Vec<Type> = pair.inputs.iter().map(shared_type).collect::<Result<_, _>>()?;
        let mut symbols: Vec<Symbol> = Vec::new();
        for symbol in types.iter().filter_map(Type::dims).flatten().flat_map(Dim::symbols) {
            if !symbols.contains(&symbol) {
                symbols.push(symbol);
            }
        }
        let requirements = pair.reference.inference.solved().requirements.clone();
        let mut space = SizeSpace {
            types,
            symbols,
            leaders: FxHashMap::default(),
            remarks: Vec::new(),
            requirements,
            least: Sizes::default(),
        };
        for ((input, ty), value) in pair.inputs.iter().zip(&space.types).zip(given) {
            let sizes = value.as_ref().and_then(Fact::shape).unwrap_or_default();
            for (dim, size) in ty.shape().unwrap_or_default().iter().zip(sizes) {
                if let Verdict::Conflicts(_) = space.requirements.add(&Condition::Equal(dim.clone(), size.clone())) {
                    return Err(Unknown::UnfitSize {
                        name: input.candidate,
                        dim: dim.to_string(),
                        size: size.to_string(),
                    });
                }
            }
        }
        for guard in guards(pair.reference) {
            space.require(&guard);
        }
        space.meet_the_candidate(pair)?;
        space.tie_sizes(pair.reference);
        space.least = space.nearest(&|_| 1).ok_or(Unknown::NoSizes)?;
        Ok(space)
    }

    fn meet_the_candidate(&mut self, pair: &Pair<'_>) -> Result<(), Unknown> {
        let mut axes = Vec::new();
        let types = self.types.clone();
        for (input, ty) in pair.inputs.iter().zip(&types) {
            let dims = ty.shape().unwrap_or_default().iter().zip(input.candidate_type.shape().unwrap_or_default());
            axes.extend(dims.enumerate().map(|(axis, (shared, own))| (input, axis, shared, own)));
        }
        let mut meanings: FxHashMap<Symbol, Dim> = FxHashMap::default();
        for (_, _, shared, own) in &axes {
            if let Some(symbol) = own.as_symbol() {
                meanings.entry(symbol.clone()).or_insert_with(|| (*shared).clone());
            }
        }
        let translated = |dim: &Dim| dim.substitute(&|symbol| Some(meanings.get(symbol).cloned().unwrap_or_default()));
        for &(input, axis, shared, own) in &axes {
            let bounds = own.as_symbol().map(Symbol::bounds);
            let mut conditions = vec![Condition::Equal(shared.clone(), translated(own))];
            conditions.extend(bounds.and_then(|it| it.lo).map(|least| Condition::AtMost(least.into(), shared.clone())));
            conditions.extend(bounds.and_then(|it| it.hi).map(|most| Condition::AtMost(shared.clone(), most.into())));
            if conditions.iter().any(|condition| matches!(self.require(condition), Verdict::Conflicts(_))) {
                return Err(unlike(input));
            }
            let is_bound = pair.candidate.inference.options().has_bindings();
            if let Some(size) = own.as_i64().filter(|_| shared.as_i64().is_none() && !is_bound) {
                let name = input.candidate.quoted();
                self.remarks
                    .push(format!("the candidate fixes axis {axis} of {name} at {size}, and the reference does not"));
            }
        }
        for guard in guards(pair.candidate) {
            self.require(&guard.map(&translated));
        }
        Ok(())
    }

    /// Notes which sizes are equal. Two free ones that meet in a broadcast are meant to be, though a 1 would do too.
    fn tie_sizes(&mut self, reference: Checked<'_>) {
        for (condition, _) in reference.inference.conditions() {
            let (left, right) = condition.sides();
            let is_free_of = |own: &Dim, other: &Dim| {
                own.as_symbol().is_some_and(|it| other.as_i64().is_none() && !other.symbols().contains(it))
            };
            if matches!(condition, Condition::Broadcasts(..) | Condition::BroadcastsTo(..))
                && (is_free_of(left, right) || is_free_of(right, left))
            {
                self.require(&Condition::Equal(left.clone(), right.clone()));
            } else if matches!(condition, Condition::Equal(..)) {
                self.require(condition);
            }
        }
    }

    fn require(&mut self, condition: &Condition) -> Verdict {
        let verdict = self.requirements.add(condition);
        if let (Condition::Equal(left, right), Verdict::Accepted) = (condition, &verdict)
            && let [a, b] = &(left - right).symbols()[..]
            && (left - right).substitute(&|_| Some(a.clone().into())) == Dim::ZERO
        {
            let mut pair = [a, b].map(|symbol| self.leader(symbol).clone());
            pair.sort_by_key(|symbol| self.symbols.iter().position(|it| it == symbol).unwrap_or(usize::MAX));
            let [earlier, later] = pair;
            self.leaders.values_mut().filter(|it| **it == later).for_each(|it| *it = earlier.clone());
            if earlier != later {
                self.leaders.insert(later, earlier);
            }
        }
        verdict
    }

    fn leader<'s>(&'s self, symbol: &'s Symbol) -> &'s Symbol {
        self.leaders.get(symbol).unwrap_or(symbol)
    }

    /// The sizes that can be chosen, without those that must equal an earlier one.
    pub fn free(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| !self.leaders.contains_key(symbol))
    }

    /// Sizes that will do, each as close as can be to what `wanted` gives.
    pub fn nearest(&self, wanted: &dyn Fn(&Symbol) -> i64) -> Option<Sizes> {
        Some(self.requirements.sample_each(&self.symbols, &|symbol| wanted(self.leader(symbol)))?.into_iter().collect())
    }

    pub fn at(&self, extent: Extent) -> Option<Sizes> {
        let (mut wanted, mut length) = (Sizes::default(), extent.length);
        for symbol in self.free() {
            if self.is_batch(symbol) {
                wanted.insert(symbol.clone(), extent.batch);
            } else {
                wanted.insert(symbol.clone(), self.stretched(symbol, length));
                length += extent.spread;
            }
        }
        let sizes = self.nearest(&|symbol| wanted.get(symbol).copied().unwrap_or(extent.length));
        // The search is bounded, and tied sizes are easier to find if all start alike.
        if sizes.is_none() && extent.spread > 0 { self.at(Extent { spread: 0, ..extent }) } else { sizes }
    }

    /// The size for `length` units along an axis whose elements are pixels, or samples of sound. It is odd if that is.
    fn stretched(&self, symbol: &Symbol, length: i64) -> i64 {
        let is_side = |ty: &Type| match ty.shape() {
            Some([_, _, .., rows, columns]) | Some([_, rows, columns, _]) if ty.dtype() != Some(DType::Int64) => {
                [rows, columns].iter().all(|side| side.as_i64().is_none())
                    && [rows, columns].iter().any(|side| side.symbols().contains(symbol))
            }
            _ => false,
        };
        let least = self.least.get(symbol).copied().unwrap_or(1);
        if least > LONGEST_SIDE {
            return least.saturating_add((least / PIXELS).saturating_mul(length)) | (length & 1);
        } else if self.types.iter().any(is_side) {
            return (length * PIXELS).min(LONGEST_SIDE) + length % PIXELS;
        }
        length
    }

    fn is_batch(&self, symbol: &Symbol) -> bool {
        self.types.iter().any(|ty| matches!(ty.shape(), Some([first, _, ..]) if first.as_symbol() == Some(symbol)))
    }

    /// What to call a free size. The candidate's name for it is the one in the file that the user is looking at.
    pub fn title(&self, pair: &Pair<'_>, symbol: &Symbol) -> String {
        for (input, ty) in pair.inputs.iter().zip(&self.types) {
            let Some(axis) = ty.shape().unwrap_or_default().iter().position(|it| it.as_symbol() == Some(symbol)) else {
                continue;
            };
            let own = input.candidate_type.shape().and_then(|dims| dims.get(axis)?.as_symbol());
            return match own.into_iter().chain([symbol]).find(|it| it.kind() == SymbolKind::Named) {
                Some(named) => Dim::from(named.clone()).to_string(),
                None => format!("axis {axis} of {}", input.candidate.quoted()),
            };
        }
        Dim::from(symbol.clone()).to_string()
    }
}

/// The reference's type, with what it leaves open taken from the candidate's.
fn shared_type(input: &SharedInput<'_>) -> Result<Type, Unknown> {
    let (wanted, taken) = (input.reference_type, input.candidate_type);
    if *wanted == Type::Unknown {
        return Ok(taken.clone());
    } else if wanted.as_tensor().is_none() {
        return if wanted.differs_in_kind(taken) { Err(unlike(input)) } else { Ok(wanted.clone()) };
    }
    let is_text = |ty: &Type| ty.dtype().map(|dtype| dtype == DType::String);
    let rank = |ty: &Type| ty.shape().map(<[Dim]>::len);
    if (taken.as_tensor().is_none() && *taken != Type::Unknown)
        || is_text(wanted).zip(is_text(taken)).is_some_and(|(a, b)| a != b)
        || rank(wanted).zip(rank(taken)).is_some_and(|(a, b)| a != b)
    {
        return Err(unlike(input));
    }
    let mut shape = wanted.shape().or(taken.shape()).map(<[Dim]>::to_vec);
    for (axis, dim) in shape.iter_mut().flatten().enumerate().filter(|(_, dim)| dim.is_unknown()) {
        *dim = Symbol::unnamed(&input.reference, axis).into();
    }
    Ok(Type::tensor(wanted.dtype().or(taken.dtype()), shape))
}

fn unlike(input: &SharedInput<'_>) -> Unknown {
    let describe = |name: Name, ty: &Type| format!("{}, a {ty}", name.quoted_whole());
    Unknown::UnlikeInputs {
        reference: describe(input.reference, input.reference_type),
        candidate: describe(input.candidate, input.candidate_type),
    }
}

/// With the sizes that the user has bound put in.
fn guards(side: Checked<'_>) -> Vec<Condition> {
    let bound = |symbol: &Symbol| side.inference.options().dims.get(symbol.name()).map(|&size| Dim::from(size));
    side.source.guards().iter().map(|guard| guard.map(&|dim| dim.substitute(&bound))).collect()
}
