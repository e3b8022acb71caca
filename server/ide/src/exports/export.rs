//! What is kept of an analysed model to annotate its source. It holds nothing of the file, which is soon written again.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_analysis::{Analysis, Diagnostic, ItemView, Tracer, ValueView};
use tensorlint_formats::Severity;
use tensorlint_formats::origins::{Lineage, Origin, TracedCall};
use tensorlint_graph::{Code, ItemId, Part, Type};

use crate::snapshot::View;
use crate::{Snapshot, show};

/// The most results of one node that are kept.
const MOST_RESULTS: usize = 64;

#[derive(Default)]
pub struct Export {
    /// The nodes of the main graph, in order.
    pub(super) steps: Vec<Step>,
    /// The names of those nodes' results, and of the calls that they came from.
    pub(super) names: FxHashSet<String>,
    /// The errors and warnings that have an origin.
    pub(super) faults: Vec<Fault>,
}

pub(super) struct Step {
    pub origin: Option<Origin>,
    pub op: String,
    /// In the model's text, from 0.
    pub line: usize,
    pub operands: Vec<usize>,
    pub results: Vec<Value>,
}

pub(super) struct Value {
    pub name: &'static str,
    /// `None` unless it is a tensor of a known rank.
    pub ty: Option<String>,
    /// The types of a tuple's members.
    pub members: Vec<Option<String>>,
    pub range: Option<String>,
    /// Positions among the steps.
    pub readers: Vec<usize>,
    pub is_output: bool,
}

pub(super) struct Fault {
    pub code: Code,
    pub severity: Severity,
    pub origin: Origin,
    pub at: Place,
    pub trail: Vec<(Option<Origin>, Place)>,
}

/// A fault on a line of the module. Lines count from 0.
#[derive(Debug, PartialEq)]
pub struct LineFault {
    pub line: usize,
    pub code: Code,
    pub severity: Severity,
    /// Its node, and its message.
    pub at: Place,
    /// Each step, with its line in this module if it has one.
    pub trail: Vec<(Option<usize>, Place)>,
    /// How many more nodes from this line have a fault of this kind.
    pub others: usize,
}

/// A line of the model's text, from 0, and what is said of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub line: usize,
    pub message: String,
}

impl Value {
    /// The exporter names so the steps on the way to a call's result.
    pub fn is_halfway(&self) -> bool {
        self.name.starts_with("val_")
    }
}

impl Step {
    pub fn call(&self) -> Option<&TracedCall> {
        if let Lineage::Call(call) = &self.origin.as_ref()?.lineage { Some(call) } else { None }
    }

    /// The PyTorch op, such as `aten.add.Tensor`, or else the node's own.
    pub fn target(&self) -> &str {
        self.call().map_or(&self.op, |call| &call.target)
    }

    /// Whether it works on Python's numbers. PyTorch files those under whichever line first needed the size.
    pub fn is_about_sizes(&self) -> bool {
        ["operator.", "sym_", "_assert", "_local_scalar", "aten.item", "math."]
            .iter()
            .any(|it| self.target().contains(it))
            && !self.target().contains("getitem")
    }
}

impl Export {
    /// Of the first model of `analysis`.
    pub fn of(analysis: &Analysis) -> Export {
        let Some(view) = Snapshot::of(analysis).views().next() else { return Export::default() };
        let origins = analysis.document().origins();
        let tracer = Tracer { origins: &origins, source: view.source, inference: view.inference };
        let nodes: Vec<_> = view.inference.main().nodes().collect();
        let positions: FxHashMap<ItemId, usize> = nodes.iter().map(ItemView::id).zip(0..).collect();
        let steps: Vec<Step> = nodes.iter().map(|item| step(&view, &tracer, &positions, item)).collect();
        let results = steps.iter().flat_map(|step| &step.results).map(|value| value.name.to_owned());
        let names = results.chain(steps.iter().filter_map(|step| Some(step.call()?.name.clone()))).collect();
        let diagnostics = analysis.diagnostics();
        let serious = diagnostics.iter().filter(|it| it.source == 0 && it.severity <= Severity::Warning);
        Export { faults: serious.filter_map(|it| fault(&view, &tracer, it)).collect(), steps, names }
    }
}

fn step(view: &View<'_>, tracer: &Tracer<'_>, positions: &FxHashMap<ItemId, usize>, item: &ItemView<'_>) -> Step {
    let position = |item: ItemView<'_>| positions.get(&item.id()).copied();
    let type_name = |ty: &Type| ty.shape().map(|_| view.type_name(ty));
    let value = |value: &ValueView<'_>| Value {
        name: value.name().as_str(),
        ty: type_name(&value.fact().ty),
        members: value.fact().items().unwrap_or_default().iter().map(|item| type_name(&item.ty)).collect(),
        range: view.range(value).zip(value.dtype()).and_then(|(range, dtype)| range.in_words(dtype)),
        readers: value.users().into_iter().filter_map(position).collect(),
        is_output: value.is_output(),
    };
    Step {
        origin: tracer.recorded(item),
        op: item.node().map(|node| show::operator(node)).unwrap_or_default(),
        line: view.line_of(item.id().at(Part::Whole)).map_or(0, |line| line - 1),
        operands: item.reads().iter().filter_map(|value| position(value.definer()?)).collect(),
        results: item.outputs().iter().take(MOST_RESULTS).map(value).collect(),
    }
}

fn fault(view: &View<'_>, tracer: &Tracer<'_>, diagnostic: &Diagnostic) -> Option<Fault> {
    let place = |offset: usize, message: &str| Place {
        line: view.text().try_byte_to_line(offset).unwrap_or(0),
        message: message.to_owned(),
    };
    let steps = diagnostic.related.iter();
    Some(Fault {
        code: diagnostic.code,
        severity: diagnostic.severity,
        origin: tracer.of_diagnostic(diagnostic)?,
        at: place(diagnostic.range.start, &diagnostic.message),
        trail: steps.map(|step| (tracer.at(step.range.start), place(step.range.start, &step.message))).collect(),
    })
}
