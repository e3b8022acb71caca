//! Running graphs node by node.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{Dialect, Fact, Function, Graph, Header, ItemId, Model, Name, Node, Value, limits};
use tensorlint_ops::{CallArguments, Fault, Functions, Host, Level, Outcome, Reach, Resolved, Settings, Site, code};

use crate::observer::{NodeRun, Observer, ScopeKey};
use crate::schedule::{Schedule, reads};
use crate::values::Values;
use crate::{Cancelled, Finished, Request, precision};

/// What entering a body costs beside its nodes, counted in nodes.
const ENTRY_COST: u64 = 16;

static UNKNOWN: Fact = Fact::UNKNOWN;

/// The state of one run.
pub(crate) struct Runner<'a> {
    model: &'a Model,
    request: &'a Request,
    observer: &'a mut dyn Observer,
    functions: Functions,
    /// By the id of each graph that has run.
    schedules: FxHashMap<ItemId, Rc<Schedule>>,
    /// The size of each dim that another framework's file names in its inputs' types.
    sizes: FxHashMap<Symbol, Dim>,
    work_left: u64,
    nested_nodes_left: u64,
}

/// One graph while it runs.
struct Scope<'a> {
    key: ScopeKey,
    /// Sets the symbols that its nodes make apart from those of other scopes.
    prefix: String,
    reach: Reach,
    depth: usize,
    trip: Option<i64>,
    header: &'a Header,
    call: Option<CallArguments>,
    values: Values,
    /// The graph around a subgraph. A function sees nothing outside itself.
    outer: Option<&'a Scope<'a>>,
}

impl Scope<'_> {
    fn value(&self, name: Name) -> &Fact {
        match (self.values.get(name), self.outer) {
            (Some(fact), _) => fact,
            (None, Some(outer)) => outer.value(name),
            (None, None) => &UNKNOWN,
        }
    }
}

/// The outputs of a graph or a node that has run.
struct Results {
    outputs: SmallVec<[Fact; 1]>,
    has_failed: bool,
}

impl<'a> Runner<'a> {
    pub fn new(model: &'a Model, request: &'a Request, observer: &'a mut dyn Observer) -> Runner<'a> {
        let mut sizes = FxHashMap::default();
        for input in model.graph.inputs.iter().filter(|_| model.dialect != Dialect::Onnx) {
            let given = request.inputs.get(&input.name).and_then(Fact::shape).unwrap_or_default();
            for (printed, size) in input.ty.shape().unwrap_or_default().iter().zip(given) {
                sizes.extend(printed.as_symbol().map(|symbol| (symbol.clone(), size.clone())));
            }
        }
        Runner {
            model,
            request,
            observer,
            functions: Functions::new(&model.functions),
            schedules: FxHashMap::default(),
            sizes,
            work_left: request.limits.work,
            nested_nodes_left: request.limits.nested_nodes,
        }
    }

    pub fn run_main(mut self) -> Result<Finished, Cancelled> {
        let (model, values) = (self.model, self.request.inputs.clone().into_iter().collect());
        let header = &model.header;
        let scope = Scope {
            key: ScopeKey::MAIN,
            prefix: String::new(),
            reach: Reach::Always,
            depth: 0,
            trip: None,
            header,
            call: None,
            values,
            outer: None,
        };
        let results = self.run_graph(&model.graph, scope);
        if self.is_cancelled() {
            return Err(Cancelled);
        }
        Ok(Finished { outputs: results.outputs.into_vec(), work_left: self.work_left })
    }

    fn settings(&self) -> Settings {
        if self.request.only_ranges {
            return Settings::RANGES;
        }
        let Request { seed, keeps_steps, .. } = *self.request;
        Settings { most_elements: self.request.limits.elements, seed, keeps_steps, ..Settings::EXECUTE }
    }

    fn is_cancelled(&self) -> bool {
        self.request.limits.cancel.load(Ordering::Relaxed)
    }

    /// Runs `graph` in `scope`, which holds the values that its inputs are given.
    fn run_graph(&mut self, graph: &Graph, mut scope: Scope<'_>) -> Results {
        for decl in graph.locals.iter().chain(graph.inputs.iter()) {
            if let Some(literal) = &decl.data {
                scope.values.give(decl.name, || Fact::of_literal(literal));
            }
        }
        for decl in graph.inputs.iter() {
            scope.values.give(decl.name, || decl.ty.without_shape().into());
        }
        for (name, fact) in scope.values.given() {
            self.observer.value(scope.key, name, fact);
        }

        let schedule = self.schedules.entry(graph.id).or_insert_with(|| Rc::new(Schedule::new(graph))).clone();
        let mut has_failed = false;
        for (position, node) in graph.nodes.iter().enumerate() {
            if self.is_cancelled() {
                break;
            }
            // A body may run many times, so its own weights are decoded only once, and kept.
            if scope.depth == 0 && !self.request.keeps_weights && !self.request.only_ranges {
                decode_weights(&mut scope.values, node);
            }
            let results = self.run_node(node, &scope);
            has_failed |= results.has_failed;
            for (&name, fact) in node.outputs.iter().zip(results.outputs).filter(|(name, _)| !name.is_empty()) {
                self.observer.value(scope.key, name, &fact);
                scope.values.set(name, fact);
            }
            for &name in schedule.releases_after(position) {
                scope.values.release(name);
            }
        }
        Results { outputs: graph.outputs.iter().map(|decl| scope.value(decl.name).clone()).collect(), has_failed }
    }

    fn run_node(&mut self, written: &Arc<Node>, scope: &Scope<'_>) -> Results {
        if written.broken {
            return Results { outputs: smallvec![Fact::UNKNOWN; written.outputs.len()], has_failed: false };
        }
        let node = self.bind(written, scope);
        let mut operands = SmallVec::<[_; 4]>::new();
        for &name in &node.inputs {
            operands.push((!name.is_empty()).then(|| scope.value(name)));
        }
        let resolved = Resolved::of(&node, scope.header);
        let Scope { key, reach, trip, .. } = *scope;
        let run = NodeRun { scope: key, reach, trip, node: written, resolved, operands: &operands };
        let site = Site { node: &node, resolved, inputs: &operands, scope: &scope.prefix, settings: self.settings() };
        let callee = self.functions.callee(&node, resolved).cloned();

        let mut bodies =
            Bodies { runner: self, scope, node: node.id, is_loop: node.is("Loop"), has_failed: false, refusal: None };
        let mut outcome = if let Some(function) = callee {
            bodies.call(&node, &function, &operands)
        } else if node.subgraphs().next().is_some() {
            Outcome::guarded(&node, || tensorlint_ops::evaluate(&site, &mut bodies))
        } else if let Some(outcome) = bodies.runner.observer.recall(&run) {
            outcome
        } else if let Some(dtype) = bodies.runner.observer.dtype_for(&run) {
            Outcome::guarded(&node, || precision::evaluate_in(dtype, &site, &mut bodies))
        } else {
            Outcome::guarded(&node, || tensorlint_ops::evaluate(&site, &mut bodies))
        };
        let has_failed = bodies.has_failed || outcome.faults.iter().any(|fault| fault.level == Level::Fails);
        outcome.faults.extend(bodies.refusal);
        self.observer.amend(&run, &mut outcome.outputs);
        self.observer.node(&run, &outcome);
        Results { outputs: outcome.outputs, has_failed }
    }

    /// `node` with what the call around it, and the sizes of this run, put in.
    fn bind<'n>(&self, node: &'n Node, scope: &Scope<'_>) -> Cow<'n, Node> {
        if let Some(bound) = node.with_sizes(|dim| dim.substitute(&|symbol| self.sizes.get(symbol).cloned())) {
            return Cow::Owned(bound);
        }
        match &scope.call {
            Some(call) => call.bind(node),
            None => Cow::Borrowed(node),
        }
    }
}

/// Gives the weights that `node` reads their elements, which then go when the value is released.
fn decode_weights(values: &mut Values, node: &Node) {
    for name in reads(node) {
        if let Some(fact) = values.get_mut(name)
            && let Value::Stored(literal) = &fact.value
            && let Ok(tensor) = literal.decode()
        {
            fact.value = Value::Const(tensor);
        }
    }
}

/// The subgraphs of one node, or the function that it calls.
struct Bodies<'a, 'r, 's> {
    runner: &'a mut Runner<'r>,
    scope: &'a Scope<'s>,
    node: ItemId,
    is_loop: bool,
    /// Whether a node failed in the body that ran last.
    has_failed: bool,
    refusal: Option<Fault>,
}

impl Bodies<'_, '_, '_> {
    fn call(&mut self, node: &Node, function: &Function, operands: &[Option<&Fact>]) -> Outcome {
        let arguments = function.body.inputs.iter().zip(operands);
        let values = arguments.filter_map(|(input, operand)| Some((input.name, (*operand)?.clone()))).collect();
        let key = self.scope.key.enter(self.node, function.body.id);
        let scope = Scope {
            key,
            prefix: key.to_string(),
            reach: self.scope.reach,
            depth: self.scope.depth + 1,
            trip: self.scope.trip,
            header: &function.header,
            call: Some(CallArguments::of(node, function)),
            values,
            outer: None,
        };
        let mut outputs = self.enter(&function.body, scope);
        outputs.resize(node.outputs.len(), Fact::UNKNOWN);
        Outcome { outputs: outputs.into(), ..Outcome::default() }
    }

    fn enter(&mut self, graph: &Graph, scope: Scope<'_>) -> Vec<Fact> {
        let cost = ENTRY_COST + graph.nodes.len() as u64;
        let reason = if scope.depth > limits::NESTING {
            format!("subgraphs and calls nest more than {} deep here, the limit", limits::NESTING)
        } else if self.runner.nested_nodes_left < cost {
            "subgraphs and calls expand to more nodes than the limit on one run allows".to_owned()
        } else {
            self.runner.nested_nodes_left -= cost;
            let results = self.runner.run_graph(graph, scope);
            self.has_failed = results.has_failed;
            return results.outputs.into_vec();
        };
        self.refusal = Some(Fault::new(Level::Info, code::LIMIT_EXCEEDED, reason));
        vec![Fact::UNKNOWN; graph.outputs.len()]
    }
}

impl Host for Bodies<'_, '_, '_> {
    fn body(&mut self, _: Name, graph: &Arc<Graph>, inputs: &[Fact], reach: Reach) -> Vec<Fact> {
        let outer = self.scope;
        let key = outer.key.enter(self.node, graph.id);
        let scope = Scope {
            key,
            prefix: key.to_string(),
            reach: outer.reach.max(reach),
            depth: outer.depth + 1,
            trip: if self.is_loop {
                inputs.first().and_then(|it| it.constant()?.ints()?.first().copied())
            } else {
                outer.trip
            },
            header: outer.header,
            call: outer.call.as_ref().map(|call| call.within(graph)),
            values: graph.inputs.iter().map(|decl| decl.name).zip(inputs.iter().cloned()).collect(),
            outer: Some(outer),
        };
        self.enter(graph, scope)
    }

    fn body_failed(&self) -> bool {
        self.has_failed
    }

    fn spend(&mut self, work: u64) -> bool {
        let left = self.runner.work_left.checked_sub(work);
        self.runner.work_left = left.unwrap_or(0);
        left.is_some() && self.refusal.is_none() && !self.runner.is_cancelled()
    }
}
