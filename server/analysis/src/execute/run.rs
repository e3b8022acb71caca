//! Running a graph for its outputs.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensorlint_formats::Severity;
use tensorlint_graph::{Fact, Name, Part, Value, limits};
use tensorlint_ops::Settings;

use super::inputs::{Fill, Maker, Sizes, admit, choose_sizes, open_inputs};
use super::non_finite::first_not_finite;
use crate::{Analysis, Control, Diagnostic, Finding, Inference, ItemView, Options, ScopeView, ValueView, code};

/// What to run a graph on.
#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    /// Which of the document's models.
    pub source: usize,
    /// Values by input name. The other inputs get their defaults, or seeded values.
    pub inputs: Vec<(Name, Fact)>,
    pub seed: u64,
}

/// A finished run.
#[derive(Clone, Debug)]
pub struct Ran {
    pub outputs: Vec<(Name, Fact)>,
    /// The inputs that were made up.
    pub seeded: Vec<(Name, Fact)>,
    pub non_finite: Option<NonFinite>,
}

/// The first node that gave NaN, or if none did, infinity.
#[derive(Clone, Debug)]
pub struct NonFinite {
    /// A sentence that names the node and gives the numbers.
    pub message: String,
    /// Where the node's operator is in the document.
    pub range: std::ops::Range<usize>,
}

/// Why a run gave no outputs.
#[derive(Clone, Debug)]
pub enum RunError {
    /// The graph has errors, or fails on these inputs.
    Faulty(Vec<Diagnostic>),
    /// The job cannot be done, for the reason given: a wrong input, absent weights, an op with no kernel.
    Refused(String),
    Cancelled,
}

/// Runs a model of an analysed document. `control` cancels it and counts its progress in items of the main graph.
pub fn run(analysis: &Analysis, request: &RunRequest, control: &Control) -> Result<Ran, RunError> {
    let (source, inference) =
        analysis.models().nth(request.source).ok_or(RunError::Refused("there is no graph to run".into()))?;
    errors_of(analysis, request.source)?;
    let mut sizes = Sizes::default();
    let mut open = open_inputs(inference);
    for (name, given) in &request.inputs {
        let Some(decl) = source.model().graph.inputs.iter().find(|decl| decl.name == *name) else {
            return Err(RunError::Refused(format!("a value is given for {}, which is not an input", name.quoted())));
        };
        let ty = open.iter().position(|(open, _)| open == name).map_or(&decl.ty, |index| open.remove(index).1);
        admit(*name, given, ty, &mut sizes).map_err(RunError::Refused)?;
    }
    let unmet =
        || RunError::Refused("found no input sizes that meet the graph's requirements; give some with --dim".into());
    choose_sizes(inference, &open, 2, &mut sizes).ok_or_else(unmet)?;

    // Made-up integers may be out of range as indices, or zero as divisors, through no fault of the graph.
    let has_integers = open.iter().any(|(_, ty)| ty.dtype().is_some_and(|dtype| dtype.is_integer()));
    let fills = [Fill::Random, Fill::Same(1.0), Fill::Same(0.0)];
    let mut first_failure = None;
    for &fill in &fills[..if has_integers { fills.len() } else { 1 }] {
        let mut maker = Maker { sizes: &sizes, fill, seed: request.seed, allowance: limits::ELEMENTS };
        let mut seeded = Vec::new();
        for (position, &(name, ty)) in open.iter().enumerate() {
            let refused =
                |why| RunError::Refused(format!("cannot make up a value for the input {}: {why}", name.quoted()));
            seeded.push((name, maker.make(name, position, ty).map_err(refused)?));
        }
        let inputs: FxHashMap<_, _> = request.inputs.iter().chain(&seeded).cloned().collect();
        let settings = Settings { seed: request.seed, ..Settings::EXECUTE };
        let options = Options { inputs: Arc::new(inputs), ignore_declared: true, settings, ..Options::default() };
        let mut executed = Analysis::pending(analysis.document().clone());
        let mut control = Control { releases_values: true, ..control.clone() };
        executed.update(analysis.document().clone(), &options, &mut control).map_err(|_| RunError::Cancelled)?;
        match conclude(&executed, request.source, seeded) {
            Err(failure @ RunError::Faulty(_)) => first_failure.get_or_insert(failure),
            finished => return finished,
        };
    }
    Err(first_failure.unwrap_or(RunError::Cancelled))
}

fn errors_of(analysis: &Analysis, source: usize) -> Result<(), RunError> {
    // The main graph has been sorted for the run, as ONNX Runtime would sort it.
    let is_error =
        |it: &Diagnostic| it.source == source && it.severity == Severity::Error && it.code != code::UNSORTED_NODES;
    let errors: Vec<_> = analysis.diagnostics().into_iter().filter(is_error).collect();
    if errors.is_empty() { Ok(()) } else { Err(RunError::Faulty(errors)) }
}

/// The noted items of a scope and of the scopes within it, in the order in which they run.
pub(super) fn noted_in_order<'a>(scope: &ScopeView<'a>, found: &mut Vec<ItemView<'a>>) {
    let mut items = scope.noted();
    items.extend(scope.nesting());
    items.sort_by_key(ItemView::order);
    items.dedup_by_key(|item| item.order());
    for item in items {
        item.bodies().for_each(|body| noted_in_order(&body, found));
        found.push(item);
    }
}

fn conclude(executed: &Analysis, index: usize, seeded: Vec<(Name, Fact)>) -> Result<Ran, RunError> {
    let (source, inference) = executed.models().nth(index).ok_or(RunError::Cancelled)?;
    let main = inference.main();
    let mut noted = Vec::new();
    noted_in_order(&main, &mut noted);
    let faults = || {
        noted
            .iter()
            .flat_map(ItemView::findings)
            .filter_map(|finding| if let Finding::Fault(fault) = finding { Some(fault) } else { None })
    };
    if let Some(fault) = faults().find(|fault| fault.level.is_error()) {
        errors_of(executed, index)?;
        return Err(RunError::Refused(fault.message.clone()));
    }
    let values: Vec<_> = main.graph().outputs.iter().filter_map(|decl| main.value(decl.name)).collect();
    if let Some(missing) = values.iter().find(|value| !is_computed(value.fact())) {
        let stops = [code::NO_KERNEL, code::UNKNOWN_OP, code::LIMIT_EXCEEDED, code::INTERNAL_ERROR];
        let stated = faults().find(|fault| stops.contains(&fault.code)).map(|fault| fault.message.clone());
        let why = absent_weight(inference).or(stated).unwrap_or_else(|| first_unknown(missing));
        return Err(RunError::Refused(format!("cannot compute {}: {why}", missing.name().quoted())));
    }

    let events = || {
        noted
            .iter()
            .flat_map(|item| item.events().iter().map(move |event| (item, event)))
            .filter(|(_, event)| event.code == code::NON_FINITE)
    };
    let first = events().find(|(_, event)| event.witness.ends_with("NaN")).or_else(|| events().next());
    let non_finite = first.and_then(|(item, event)| {
        let (node, what) = (item.node()?, if event.witness.ends_with("NaN") { "NaN" } else { "infinity" });
        let message = format!("{what} first appears at the {} {}: {}", node.op, node.label().quoted(), event.witness);
        Some(NonFinite { message, range: source.locate(node.id.at(Part::Op))? })
    });
    let copied = || {
        let value = values.iter().find(|value| value.fact().load().and_then(first_not_finite).is_some())?;
        let message =
            format!("{} holds NaN or infinity, which comes from an input or a constant", value.name().quoted());
        Some(NonFinite { message, range: source.locate(value.place()?)? })
    };
    let loaded = |value: &ValueView<'_>| {
        value.fact().load().map_or_else(|| value.fact().clone(), |tensor| tensor.clone().into())
    };
    Ok(Ran {
        outputs: values.iter().map(|value| (value.name(), loaded(value))).collect(),
        seeded,
        non_finite: non_finite.or_else(copied),
    })
}

fn is_computed(fact: &Fact) -> bool {
    fact.load().is_some() || fact.items().is_some_and(|items| items.iter().all(is_computed))
}

/// Why the first weight that is read but has no elements has none.
fn absent_weight(inference: &Inference) -> Option<String> {
    inference.scopes().iter().find_map(|scope| {
        let graph = scope.graph();
        let initializers =
            graph.inputs.iter().chain(graph.locals.iter()).filter_map(|decl| Some((decl.name, decl.data.as_ref()?)));
        let constants = graph.nodes.iter().filter_map(|node| match node.attribute("value")? {
            tensorlint_graph::AttrValue::Tensor(literal) => Some((node.output(0)?, literal)),
            _ => None,
        });
        let mut read = initializers
            .chain(constants)
            .filter(|(name, _)| scope.value(*name).is_some_and(|value| value.use_count() > 0));
        read.find_map(|(name, literal)| {
            Some(format!("the elements of {} are not at hand: {}", name.quoted(), literal.decode().err()?))
        })
    })
}

/// Names the node at which the way back from `value` first finds no value.
fn first_unknown(value: &ValueView<'_>) -> String {
    let is_missing = |value: &ValueView<'_>| {
        matches!(value.fact().value, Value::Unknown)
            && value.fact().count().is_none_or(|count| count <= limits::FOLDED_ELEMENTS)
    };
    let earlier = |item: &ItemView<'_>| {
        item.reads().into_iter().filter(is_missing).find_map(|value| {
            value.definer().filter(|definer| definer.order() < item.order()).map(|definer| definer.id())
        })
    };
    let scope = value.scope();
    let last = std::iter::successors(value.definer(), |item| scope.item(earlier(item)?)).last();
    match last.and_then(|item| item.node()) {
        Some(node) => format!("this case of {} is not supported, at {}", node.op.quoted(), node.label().quoted()),
        None => "it has no value".into(),
    }
}
