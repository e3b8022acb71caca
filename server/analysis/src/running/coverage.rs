//! What a run left out, and why.

use std::fmt;

use tensorlint_graph::{AttrValue, Code, Dialect, code, limits};

use super::log::RunLog;
use crate::engine::{Inference, ScopeView};

/// The faults that leave a node's results unknown, though the graph is sound.
const STOPS: [Code; 4] = [code::NO_KERNEL, code::UNKNOWN_OP, code::LIMIT_EXCEEDED, code::INTERNAL_ERROR];

/// Why the spot-checks stopped early, where the model is not to blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortfall {
    Budget,
    NoSizes,
    LargeInput,
    WeightsAreInputs,
}

impl Shortfall {
    pub fn reason(self) -> &'static str {
        match self {
            Shortfall::Budget => "they used up their budget",
            Shortfall::NoSizes => "no small input sizes meet the graph's requirements",
            Shortfall::LargeInput => "an input is too large to make up",
            Shortfall::WeightsAreInputs => "its weights are inputs, and too large to make up",
        }
    }
}

/// The part of a model whose values the spot-checks did not compute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unchecked {
    /// How many nodes of the main graph, and of how many. It is 0 if only a further trial was cut short.
    pub nodes: usize,
    pub of: usize,
    pub reason: String,
    /// What the user can do about it, if anything.
    pub advice: Option<&'static str>,
}

impl fmt::Display for Unchecked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.nodes {
            0 => write!(formatter, "the spot-checks did not finish: {}", self.reason)?,
            nodes => write!(formatter, "the spot-checks left out {nodes} of {} nodes: {}", self.of, self.reason)?,
        }
        self.advice.map_or(Ok(()), |advice| write!(formatter, "; {advice}"))
    }
}

pub(super) fn unchecked(
    inference: &Inference,
    run: &RunLog,
    shortfall: Option<Shortfall>,
    most_elements: usize,
) -> Option<Unchecked> {
    const GIVE_INPUTS: &str = "give real inputs with --inputs, which has no budget";
    let of = inference.model().graph.nodes.len();
    let has_run = !matches!(shortfall, Some(Shortfall::NoSizes | Shortfall::WeightsAreInputs));
    let nodes = if has_run { run.silent_nodes } else { of };
    let failure = run.faults().find(|fault| fault.level.is_error());
    let (reason, advice) = if let Some(shortfall) = shortfall {
        (shortfall.reason().to_owned(), Some(GIVE_INPUTS))
    } else if nodes == 0 {
        return None;
    } else if let Some(absent) = first_absent_weight(inference) {
        (absent, Some("put the weights beside the model"))
    } else if is_too_large(inference, run, most_elements) {
        ("a tensor is too large for their budget".to_owned(), Some(GIVE_INPUTS))
    } else if let Some(failure) = failure {
        (format!("on made-up inputs, {}", failure.message), Some("give real ones with --inputs"))
    } else {
        (why_not_computed(inference, run), None)
    };
    Some(Unchecked { nodes, of, reason, advice })
}

/// Whether the first node that gave no value has a result that only the budget rules out.
fn is_too_large(inference: &Inference, run: &RunLog, most_elements: usize) -> bool {
    let results = run.first_silent.as_ref().and_then(|node| inference.item(node.id)).map(|item| item.outputs());
    let mut counts = results.iter().flatten().filter_map(|result| run.fact(result).count());
    counts.any(|count| count > most_elements && count <= limits::ELEMENTS)
}

/// Why some node of `run` gave no value, though none failed.
pub(crate) fn why_not_computed(inference: &Inference, run: &RunLog) -> String {
    if let Some(absent) = first_absent_weight(inference) {
        return absent;
    }
    let scopes = inference.scopes();
    let noted = scopes.iter().flat_map(ScopeView::noted);
    let unknown = noted.flat_map(|item| item.rule_faults()).find(|fault| fault.code == code::UNKNOWN_OP);
    match (run.faults().find(|fault| STOPS.contains(&fault.code)).or(unknown), &run.first_silent) {
        (Some(fault), _) => fault.message.clone(),
        (None, Some(node)) if node.dialect() != Dialect::Onnx && node.inputs.is_empty() => {
            format!("the file does not hold the elements of {}", node.label().quoted())
        }
        (None, Some(node)) => {
            format!("this case of {} is not supported, at {}", node.op.quoted(), node.label().quoted())
        }
        (None, None) => "it has no value".into(),
    }
}

fn first_absent_weight(inference: &Inference) -> Option<String> {
    inference.scopes().iter().find_map(absent_weight)
}

/// Why the first weight of `scope` that is read but has no elements has none.
fn absent_weight(scope: &ScopeView<'_>) -> Option<String> {
    let graph = scope.graph();
    let initializers =
        graph.inputs.iter().chain(graph.locals.iter()).filter_map(|it| Some((it.name, it.data.as_ref()?)));
    let constants = graph.nodes.iter().filter_map(|node| match node.attribute("value")? {
        AttrValue::Tensor(literal) => Some((node.output(0)?, literal)),
        _ => None,
    });
    for (name, literal) in initializers.chain(constants) {
        if scope.value(name).is_some_and(|value| value.use_count() > 0)
            && let Err(why) = literal.decode()
        {
            return Some(format!("the elements of {} are not at hand: {why}", name.quoted()));
        }
    }
    None
}
