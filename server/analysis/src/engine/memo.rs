//! Not doing the same work twice. A large model repeats a few layers, so it has few distinct facts and evaluations.
//!
//! Equal small facts become one shared fact. A node is then known by its operator, its attributes and the addresses of
//! its operands' facts, and gets the results of an earlier node that is the same in these. Nothing that can depend on
//! a value's name is kept: no fault, witness or body, and no symbol that a node makes up.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;
use tensorlint_dims::{Dim, Symbol, SymbolKind};
use tensorlint_graph::{AttrValue, Data, Decl, Fact, Name, Node, Tensor, Type, Value};

use super::visit::Evaluation;

/// The most elements in a fact or attribute that is worth comparing.
const SMALL: usize = 16;
/// The most facts, and the most evaluations, that are kept at once. Larger tables would not stay in the cache.
const CAPACITY: usize = 1 << 13;

/// All that the evaluation of a node depends on, within one update.
pub(super) struct NodeKey<'a> {
    pub(super) node: &'a Arc<Node>,
    pub(super) opset: i64,
    pub(super) operands: SmallVec<[Option<&'a Arc<Fact>>; 4]>,
    /// The declaration of each result.
    pub(super) declarations: SmallVec<[Option<&'a Arc<Decl>>; 1]>,
}

/// A [`NodeKey`] and what evaluating that node gave. It holds on to the operands, so that no other fact can take their addresses.
struct Remembered {
    node: Arc<Node>,
    opset: i64,
    operands: SmallVec<[Option<Arc<Fact>>; 4]>,
    declarations: SmallVec<[Option<Arc<Decl>>; 1]>,
    evaluation: Evaluation,
}

/// Each table keeps the latest entry for a hash.
#[derive(Default)]
pub(super) struct Memo {
    facts: FxHashMap<u64, Arc<Fact>>,
    evaluations: FxHashMap<u64, Remembered>,
}

impl Memo {
    /// `fact`, or an earlier one that cannot be told from it.
    pub(super) fn share(&mut self, fact: Fact) -> Arc<Fact> {
        let Some(hash) = hash_fact(&fact) else { return Arc::new(fact) };
        let is_same = |known: &Fact| *known == fact && dims(known).zip(dims(&fact)).all(|(a, b)| a.has_notes_of(b));
        if let Some(known) = self.facts.get(&hash).filter(|known| is_same(known)) {
            return known.clone();
        }
        let fact = Arc::new(fact);
        keep(&mut self.facts, hash, fact.clone());
        fact
    }

    /// The earlier evaluation for `key`, whose hash is `hash`.
    pub(super) fn recall(&self, hash: u64, key: &NodeKey<'_>) -> Option<&Evaluation> {
        let known = self.evaluations.get(&hash)?;
        let (a, b) = (&known.node, key.node);
        let operands = key.operands.iter().map(|fact| fact.map(Arc::as_ptr));
        let declared = key.declarations.iter().map(|decl| decl.map(|decl| &decl.ty));
        let is_same = (a.op, a.domain, a.overload, known.opset) == (b.op, b.domain, b.overload, key.opset)
            && known.operands.iter().map(|fact| fact.as_ref().map(Arc::as_ptr)).eq(operands)
            && known.declarations.iter().map(|decl| decl.as_ref().map(|decl| &decl.ty)).eq(declared)
            && a.outputs.iter().map(|name| name.is_empty()).eq(b.outputs.iter().map(|name| name.is_empty()))
            && a.attributes == b.attributes;
        is_same.then_some(&known.evaluation)
    }

    /// Keeps `evaluation` under `key`, unless it may depend on names.
    pub(super) fn remember(&mut self, hash: u64, key: &NodeKey<'_>, evaluation: &Evaluation) {
        let is_made_up = |symbol: &Symbol| matches!(symbol.kind(), SymbolKind::Data | SymbolKind::Opaque);
        let is_given = |dim: &Dim| !dim.any_symbol(&mut |symbol| is_made_up(symbol));
        let has_plain_notes = evaluation.notes.as_ref().is_none_or(|notes| {
            let mut sides = notes.conditions.iter().map(|condition| condition.sides());
            (notes.faults.is_empty() && notes.witnesses.is_empty() && notes.bodies.is_empty())
                && notes.deductions.is_empty()
                && sides.all(|(left, right)| is_given(left) && is_given(right))
        });
        if has_plain_notes && evaluation.facts.iter().all(|fact| hash_fact(fact).is_some() && dims(fact).all(is_given))
        {
            let remembered = Remembered {
                node: key.node.clone(),
                opset: key.opset,
                operands: key.operands.iter().map(|fact| fact.cloned()).collect(),
                declarations: key.declarations.iter().map(|decl| decl.cloned()).collect(),
                evaluation: evaluation.clone(),
            };
            keep(&mut self.evaluations, hash, remembered);
        }
    }
}

/// Whether it is a layer's own weights, so that no node that reads it is worth remembering.
pub(super) fn is_one_of_a_kind(fact: &Fact) -> bool {
    matches!(fact.value, Value::Stored(_)) || fact.constant().is_some_and(|tensor| tensor.len() > SMALL)
}

fn keep<T>(table: &mut FxHashMap<u64, T>, hash: u64, entry: T) {
    if table.len() == CAPACITY {
        table.clear();
    }
    table.insert(hash, entry);
}

impl NodeKey<'_> {
    /// `None` if an attribute is too large to compare, or means something else from one call to the next.
    pub(super) fn hash(&self) -> Option<u64> {
        let mut state = FxHasher::default();
        self.node.op.hash(&mut state);
        self.operands.iter().for_each(|fact| fact.map(Arc::as_ptr).hash(&mut state));
        // Operands and attributes all but decide a result's declared type, so a symbolic dim is not worth hashing.
        for dim in self.declarations.iter().flatten().filter_map(|decl| decl.ty.shape()).flatten() {
            dim.as_i64().hash(&mut state);
        }
        for attribute in &self.node.attributes {
            Name::hash(&attribute.name, &mut state);
            match &attribute.value {
                AttrValue::Int(value) => value.hash(&mut state),
                AttrValue::Float(value) => value.to_bits().hash(&mut state),
                AttrValue::String(value) => value.hash(&mut state),
                AttrValue::Ints(values) if values.len() <= SMALL => values.hash(&mut state),
                AttrValue::Tensor(literal) if literal.count() <= SMALL => {
                    hash_tensor(literal.tensor().ok()?, &mut state)?;
                }
                _ => return None,
            }
        }
        Some(state.finish())
    }
}

/// `None` unless it is a tensor with few or no known elements.
fn hash_fact(fact: &Fact) -> Option<u64> {
    let mut state = FxHasher::default();
    let Type::Tensor(ty) = &fact.ty else { return None };
    ty.hash(&mut state);
    match &fact.value {
        Value::Unknown => {}
        Value::Const(tensor) if tensor.len() <= SMALL => hash_tensor(tensor, &mut state)?,
        Value::Sizes(sizes) if sizes.len() <= SMALL => sizes.hash(&mut state),
        _ => return None,
    }
    Some(state.finish())
}

fn hash_tensor(tensor: &Tensor, state: &mut FxHasher) -> Option<()> {
    (tensor.dtype(), tensor.shape()).hash(state);
    match tensor.data() {
        Data::F32(values) => values.iter().for_each(|value| value.to_bits().hash(state)),
        _ => tensor.ints()?.hash(state),
    }
    Some(())
}

/// Every dim in a fact that [`hash_fact`] takes.
fn dims(fact: &Fact) -> impl Iterator<Item = &Dim> {
    let elements = if let Value::Sizes(sizes) = &fact.value { &sizes[..] } else { &[] };
    fact.shape().unwrap_or_default().iter().chain(elements)
}
