//! What the ops with subgraphs share: signatures, conditions, and keeping a body's symbols inside it.

use std::sync::Arc;

use crate::Code;
use tensorlint_dims::{Comparison, Dim, Symbol, SymbolKind};
use tensorlint_graph::{Fact, Name, Type, Value};

use crate::{Aspect, At, Cx, Fault, Inferred, Level, Reach, code};

/// The most iterations that inference follows one by one.
pub(super) const UNROLLED: usize = 32;

/// Reports that the node is invalid whether or not it runs. `what` follows the operator's name.
pub(super) fn invalid(cx: &mut Cx, code: Code, at: At, what: String) {
    if !cx.has_failed() {
        cx.report(Fault::new(Level::Invalid, code, format!("{} {what}", cx.title())).at(at));
    }
}

/// Requires that the subgraph takes `inputs` and gives `outputs`; `layout` says what they are.
///
/// If it does not, it is still evaluated once, so that its own nodes are checked.
pub(super) fn require_signature(
    cx: &mut Cx,
    attribute: &str,
    inputs: usize,
    outputs: usize,
    layout: [&str; 2],
) -> Inferred {
    let graph = cx.graph(attribute)?;
    let has_data = |name: Name| graph.locals.iter().any(|local| local.name == name && local.data.is_some());
    let rest_have_defaults = graph.inputs.iter().skip(inputs).all(|input| input.data.is_some() || has_data(input.name));
    let (verb, side, wanted, found, layout) = if graph.inputs.len() < inputs || !rest_have_defaults {
        ("take", "input", inputs, graph.inputs.len(), layout[0])
    } else if graph.outputs.len() != outputs {
        ("give", "output", outputs, graph.outputs.len(), layout[1])
    } else {
        return Some(());
    };
    let plural = if wanted == 1 { "" } else { "s" };
    let what = format!("needs its `{attribute}` to {verb} {wanted} {side}{plural} ({layout}), but it has {found}");
    invalid(cx, code::OPERAND_COUNT, At::attribute(attribute), what);
    look_inside(cx, attribute)
}

/// Evaluates a subgraph that cannot be called, and stops the rule.
pub(super) fn look_inside<T>(cx: &mut Cx, attribute: &str) -> Option<T> {
    let unknown = vec![Fact::UNKNOWN; cx.graph(attribute)?.inputs.len()];
    cx.body(attribute, &unknown, Reach::Never);
    None
}

/// One evaluation of `body`, unless the budget is used up.
pub(super) fn iterate(cx: &mut Cx, inputs: &[Fact], reach: Reach) -> Option<Vec<Fact>> {
    let graph = cx.graph("body")?;
    if !cx.spend(16 * (graph.nodes.len() as u64 + 1)) {
        return None;
    }
    cx.body("body", inputs, reach).filter(|outputs| outputs.len() == graph.outputs.len())
}

/// The name of a subgraph's output, in backquotes.
pub(super) fn output_name(cx: &Cx, attribute: &str, index: usize) -> String {
    let output = cx.graph(attribute).and_then(|graph| graph.outputs.get(index));
    output.map_or_else(|| "an output".into(), |output| output.name.quoted())
}

/// Whether two types cannot be those of one variable. An optional may stand for what it holds.
pub(super) fn clash(a: &Type, b: &Type) -> bool {
    fn held(ty: &Type) -> &Type {
        if let Type::Optional(held) = ty { held } else { ty }
    }
    held(a).differs_in_kind(held(b))
}

/// Whether two tensors are known to differ in rank or in a size.
pub(super) fn shapes_differ(a: &Type, b: &Type) -> bool {
    let (Some(a), Some(b)) = (a.shape(), b.shape()) else { return false };
    a.len() != b.len() || a.iter().zip(b).any(|(a, b)| a.compare(b) == Comparison::Different)
}

/// Requires that what the body is `given` fits the types that it declares for its inputs, with or without their shapes.
pub(super) fn require_declared_inputs(cx: &mut Cx, given: &[Fact], with_shapes: bool) {
    let Some(graph) = cx.graph("body") else { return };
    for (input, fact) in graph.inputs.iter().zip(given) {
        let numbers = input.ty.map_dims(|dim| dim.as_i64().filter(|&size| size >= 0).map_or(Dim::UNKNOWN, Dim::from));
        let code = if clash(&fact.ty, &input.ty) {
            code::DTYPE_MISMATCH
        } else if with_shapes && shapes_differ(&fact.ty, &numbers) {
            code::SHAPE_MISMATCH
        } else {
            continue;
        };
        let what = format!("gives its body {} for {}, which is declared {}", fact.ty, input.name.quoted(), input.ty);
        invalid(cx, code, At::attribute("body"), what);
    }
}

/// The value of a condition, if it is known.
pub(crate) fn truth(fact: &Fact) -> Option<bool> {
    let tensor = fact.load().filter(|tensor| tensor.len() == 1)?;
    Some(tensor.int(0)? != 0)
}

/// Requires that an operand, if it is given, holds exactly one element.
pub(super) fn require_single(cx: &mut Cx, operand: usize, role: &str) {
    for dim in cx.shape(operand).unwrap_or_default() {
        cx.require_equal(dim, &Dim::ONE, &format!("needs a {role} of one element"));
    }
}

/// What is true of a value that is either `a` or `b`. An empty sequence says nothing against the other's elements.
pub(crate) fn either(a: &Fact, b: &Fact) -> Fact {
    let mut joined = a.join(b);
    match (a.items(), b.items()) {
        (Some([]), Some([])) => {}
        (Some([]), _) if !a.ty.differs_in_kind(&b.ty) && b.ty != Type::Unknown => joined.ty = b.ty.clone(),
        (_, Some([])) if !a.ty.differs_in_kind(&b.ty) && a.ty != Type::Unknown => joined.ty = a.ty.clone(),
        _ => {}
    }
    joined
}

/// Whether a tensor's dims, or those of all of a sequence's elements, are known.
pub(super) fn is_resolved(fact: &Fact) -> bool {
    match fact.items() {
        Some(items) => items.iter().all(is_resolved),
        None => fact.shape().is_some_and(|shape| shape.iter().all(Dim::is_printable)),
    }
}

/// The symbols that mean the same in every iteration of a body.
///
/// A size that the body makes has one symbol but a new value each time, so it must not describe a result.
pub(crate) struct Outside(Vec<Symbol>);

impl Outside {
    /// The model's own dims, and whatever the node's operands mention.
    pub(crate) fn of(cx: &Cx) -> Outside {
        let mut symbols = Vec::new();
        for fact in (0..cx.input_count()).map(|operand| cx.fact(operand)) {
            let shape = fact.ty.innermost().and_then(|tensor| tensor.shape.as_deref()).unwrap_or_default();
            let elements = match &fact.value {
                Value::Sizes(sizes) => sizes,
                Value::Length(length) => std::slice::from_ref(length),
                _ => &[],
            };
            symbols.extend(shape.iter().chain(elements).flat_map(Dim::symbols));
        }
        symbols.sort();
        Outside(symbols)
    }

    /// `dim`, if it is the same in every iteration.
    pub(super) fn dim(&self, dim: &Dim) -> Dim {
        let is_of_the_model = |symbol: &Symbol| matches!(symbol.kind(), SymbolKind::Named | SymbolKind::Unnamed);
        let is_inner = dim.any_symbol(&mut |symbol| !is_of_the_model(symbol) && self.0.binary_search(symbol).is_err());
        if is_inner { Dim::UNKNOWN } else { dim.clone() }
    }

    /// `fact` without whatever depends on the body's own symbols.
    pub(crate) fn fact(&self, mut fact: Fact) -> Fact {
        let shape = fact.ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut());
        shape.into_iter().flatten().for_each(|dim| *dim = self.dim(dim));
        fact.value = match fact.value {
            Value::Sizes(sizes) => Value::Sizes(sizes.iter().map(|size| self.dim(size)).collect()),
            Value::Items(items) if items.iter().any(|item| item.constant().is_none()) => {
                Value::Items(items.iter().map(|item| self.fact(item.clone())).collect::<Arc<[_]>>())
            }
            Value::Length(length) if !self.dim(&length).is_unknown() => Value::Length(length),
            known @ (Value::Const(_) | Value::Stored(_) | Value::Items(_) | Value::Within(_)) => known,
            _ => Value::Unknown,
        };
        fact
    }
}

/// The results that a body gives in each iteration, gathered to be stacked along a new axis.
pub(super) struct Stacks {
    parts: Vec<Vec<Fact>>,
    elements: usize,
    /// False once an iteration may not run.
    pub(super) is_sure: bool,
}

impl Stacks {
    pub(super) fn new(count: usize) -> Stacks {
        Stacks { parts: vec![Vec::new(); count], elements: 0, is_sure: true }
    }

    /// Adds one iteration's results, which start at output `first` of the body and must keep their shapes.
    pub(super) fn push(&mut self, cx: &mut Cx, results: Vec<Fact>, first: usize) -> Inferred {
        for (index, (parts, result)) in self.parts.iter_mut().zip(results).enumerate() {
            if parts.first().is_some_and(|part| shapes_differ(&part.ty, &result.ty)) {
                let (name, was, trip) = (output_name(cx, "body", first + index), &parts[0].ty, parts.len() + 1);
                let what = format!(
                    "stacks {name} from each trip, but it is {was} on the first and {} on trip {trip}",
                    result.ty
                );
                if self.is_sure {
                    let shaped = (0..cx.input_count()).filter(|&operand| cx.rank(operand).is_some_and(|rank| rank > 0));
                    let blames: Vec<_> = shaped.map(|operand| Aspect::Rank.of(operand)).collect();
                    let fault = Fault::new(Level::Fails, code::SHAPE_MISMATCH, format!("{} {what}", cx.title()));
                    cx.report(fault.blaming(blames));
                    return None;
                }
                cx.warn(code::SHAPE_MISMATCH, At::Op, format!("{what}; it fails if it makes that trip"));
                return None;
            }
            self.elements = self.elements.saturating_add(result.constant().map_or(0, |tensor| tensor.len()).max(64));
            parts.push(result);
        }
        let most = cx.settings().most_elements.max(1 << 16);
        if self.elements > most {
            let message =
                format!("{} is not computed: its results have more than {most} elements, the limit", cx.title());
            if cx.settings().executing {
                cx.report(Fault::new(Level::Info, code::NO_KERNEL, message));
            }
            return None;
        }
        Some(())
    }

    /// For each result, its value in each iteration.
    pub(super) fn into_parts(self) -> Vec<Vec<Fact>> {
        self.parts
    }
}
