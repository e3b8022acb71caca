//! What a model costs: parameters, memory, and the multiply-adds of its matrix products and convolutions.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{AttrValue, DType, Graph, Literal, Name, Node};

use crate::engine::{Inference, ItemView, ScopeView, ValueView};

/// The peak is looked for with each dynamic dim at 1 or at this size.
const LARGE: i64 = 4096;
/// With more dynamic dims than this, only that many are made large one at a time.
const MOST_VARIED: usize = 6;

/// The multiply-adds of a node: `None` for an op that has none, and unknown if its shapes are.
pub fn multiply_adds(item: &ItemView<'_>) -> Option<Dim> {
    let Some(body) = item.bodies().find(|body| body.function().is_some()) else { return item.multiply_adds() };
    match total(&body) {
        Total { uncounted: 1.., .. } => Some(Dim::UNKNOWN),
        Total { counted, .. } if counted == Dim::ZERO => None,
        Total { counted, .. } => Some(counted),
    }
}

/// An amount for a whole graph.
pub struct Total {
    pub counted: Dim,
    /// How many nodes or values are left out: their shapes are unknown, or they are in a body that runs any number of times.
    pub uncounted: usize,
}

/// The multiply-adds of a graph.
pub fn total(scope: &ScopeView<'_>) -> Total {
    let mut sum = Total { counted: Dim::ZERO, uncounted: 0 };
    for item in scope.nodes() {
        match multiply_adds(&item).map(|count| sum.counted.clone() + count) {
            Some(counted) if counted.is_printable() => sum.counted = counted,
            Some(_) => sum.uncounted += 1,
            None => {
                let mut nested = item.bodies().filter(|body| body.function().is_none()).map(|body| total(&body));
                sum.uncounted += usize::from(nested.any(|body| body.uncounted > 0 || body.counted != Dim::ZERO));
            }
        }
    }
    sum
}

/// How many elements of each dtype the weights of a graph and its subgraphs have.
#[derive(Default)]
pub struct Parameters {
    pub by_dtype: BTreeMap<DType, u128>,
}

impl Parameters {
    pub fn of(graph: &Graph) -> Parameters {
        let mut parameters = Parameters::default();
        graph.walk(&mut |graph| {
            let initializers = graph.inputs.iter().chain(graph.locals.iter()).filter_map(|decl| decl.data.as_deref());
            for literal in initializers.chain(graph.nodes.iter().filter_map(|node| weight_of(node))) {
                *parameters.by_dtype.entry(literal.dtype).or_default() += literal.count() as u128;
            }
        });
        parameters
    }

    pub fn count(&self) -> u128 {
        self.by_dtype.values().sum()
    }

    pub fn bytes(&self) -> u128 {
        self.by_dtype.iter().map(|(dtype, count)| count * u128::from(dtype.bits())).sum::<u128>().div_ceil(8)
    }
}

/// Some exporters keep weights in Constant nodes, among scalars and shapes that are no parameters.
pub fn weight_of(node: &Node) -> Option<&Literal> {
    let AttrValue::Tensor(literal) = node.attribute("value").filter(|_| node.is("Constant"))? else { return None };
    Some(&**literal).filter(|literal| literal.dtype.is_float() && literal.count() > 1)
}

/// The most bytes that the main graph's inputs and what is computed from them take at once, if its nodes run in order
/// and each value goes after its last use. Which node that is at may depend on the sizes, so it may be a `max`.
pub fn peak_memory(inference: &Inference) -> Total {
    let (levels, uncounted) = memory_at_each_node(inference);
    let mut symbols: Vec<Symbol> = levels.iter().flat_map(Dim::symbols).collect();
    symbols.sort();
    symbols.dedup();
    let highest =
        |size_of: &dyn Fn(&Symbol) -> i64| levels.iter().max_by_key(|it| it.evaluate(&|symbol| Some(size_of(symbol))));
    let mut peaks = vec![highest(&|_| LARGE), highest(&|_| 1)];
    for large in symbols.iter().take(MOST_VARIED) {
        peaks.push(highest(&|symbol| if symbol == large { LARGE } else { 1 }));
    }
    Total {
        counted: peaks.into_iter().flatten().cloned().reduce(|a, b| Dim::max(&a, &b)).unwrap_or(Dim::ZERO),
        uncounted,
    }
}

/// Also gives how many values have no known size.
fn memory_at_each_node(inference: &Inference) -> (Vec<Dim>, usize) {
    let main = inference.main();
    let bytes_of = |value: &ValueView<'_>| {
        let ty = inference.solved().shown(&value.fact().ty);
        Some(Dim::product(ty.shape()?) * i64::from(ty.dtype()?.bits().div_ceil(8))).filter(Dim::is_printable)
    };
    // The size of each value that is in memory, and how many reads of it are still to come.
    let mut alive: FxHashMap<Name, (Dim, usize)> = FxHashMap::default();
    let (mut level, mut levels, mut uncounted) = (Dim::ZERO, Vec::new(), 0);
    let inputs = main.graph().inputs.iter().filter_map(|decl| main.item(decl.id));
    for item in inputs.chain(main.nodes()) {
        let (reads, mut results) = (item.reads(), item.outputs());
        let follows_from_inputs = item.node().is_none() || reads.iter().any(|value| alive.contains_key(&value.name()));
        results.retain(|value| follows_from_inputs && !value.fact().is_constant());
        for result in &results {
            let bytes = bytes_of(result);
            uncounted += usize::from(bytes.is_none());
            let bytes = bytes.unwrap_or(Dim::ZERO);
            level = &level + &bytes;
            alive.insert(result.name(), (bytes, result.use_count() + 1));
        }
        levels.push(level.clone());
        for value in reads.iter().chain(&results) {
            if let Some((bytes, reads_left)) = alive.get_mut(&value.name()) {
                *reads_left = reads_left.saturating_sub(1);
                if *reads_left == 0 {
                    level = &level - &std::mem::replace(bytes, Dim::ZERO);
                }
            }
        }
    }
    (levels, uncounted)
}
