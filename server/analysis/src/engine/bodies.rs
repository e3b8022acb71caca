//! Evaluating a node's subgraphs, and the function that it calls.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use tensorlint_graph::{AttrValue, Fact, Function, Graph, Name, Node, limits};
use tensorlint_ops::{At, CallArguments, Fault, Host, Level, Outcome, Reach, code};

use super::context::{Context, Pass};
use super::item_fault::ItemFault;
use super::scope::{Body, Scope, Slot, Surroundings};

/// What entering a body costs beside its nodes, counted in nodes.
const ENTRY_COST: u64 = 16;
/// The cost of a new scope within a body, which takes memory. Only such scopes can multiply, so only they cost more.
const NEW_SCOPE_COST: u64 = 128;

/// The bodies of one node while it is evaluated.
pub(super) struct Bodies<'a, 'p> {
    scope: &'a Scope,
    slot: &'a Slot,
    node: &'a Node,
    pass: &'a mut Pass<'p>,
    bodies: Vec<Body>,
    refusal: Option<Fault>,
}

impl<'a, 'p> Bodies<'a, 'p> {
    pub(super) fn new(scope: &'a Scope, slot: &'a Slot, node: &'a Node, pass: &'a mut Pass<'p>) -> Self {
        Bodies { scope, slot, node, pass, bodies: Vec::new(), refusal: None }
    }

    /// Evaluates the subgraphs that the rule did not, so that they too have hovers and are checked.
    pub(super) fn finish(mut self, faults: &mut Vec<Fault>) -> Vec<Body> {
        for attribute in self.node.attributes.iter() {
            if let AttrValue::Graph(graph) = &attribute.value
                && self.bodies.iter().all(|body| body.attribute != attribute.name)
            {
                self.body(attribute.name, graph, &[], Reach::Never);
            }
        }
        faults.extend(self.refusal);
        self.bodies
    }

    /// Evaluates a call of `function`.
    pub(super) fn call(&mut self, function: &Arc<Function>, inputs: &[Option<&Fact>]) -> Outcome {
        let (node, graph) = (self.node, &function.body);
        let mut outcome = Outcome { faults: call_fault(node, function).into_iter().collect(), ..Outcome::default() };
        if self.pass.calls.contains(&graph.id) {
            let message = format!("the function {} calls itself, which ONNX does not allow", node.op.quoted());
            outcome.faults.push(Fault::new(Level::Invalid, code::RECURSIVE_FUNCTION, message));
        } else {
            let context = Context {
                header: Arc::new(function.header.clone()),
                call: Some(Arc::new(CallArguments::of(node, function))),
                ..self.context_of(Name::EMPTY)
            };
            let passed = |index: usize| inputs.get(index).copied().flatten().cloned();
            let arguments: Vec<_> = (0..graph.inputs.len()).map(passed).collect();
            self.pass.calls.push(graph.id);
            let body = Body {
                attribute: Name::EMPTY,
                function: Some(function.clone()),
                reach: Reach::Always,
                scope: Arc::default(),
            };
            outcome.outputs = self.enter(body, graph, context, arguments).into();
            self.pass.calls.pop();
        }
        outcome.outputs.resize(node.outputs.len(), Fact::UNKNOWN);
        outcome
    }

    fn context_of(&self, attribute: Name) -> Context {
        let outer = &self.scope.context;
        let label = self.node.outputs.iter().copied().find(|name| !name.is_empty()).unwrap_or(self.node.op);
        // A branch is named by its attribute's first word: `then` or `else`.
        let branch = attribute.strip_suffix("_branch").map_or(String::new(), |branch| format!("{branch}/"));
        let prefix = format!("{}{label}/{branch}", outer.prefix).into();
        Context { prefix, key: FxBuildHasher.hash_one((outer.key, label, attribute)), is_main: false, ..outer.clone() }
    }

    fn enter(
        &mut self,
        mut body: Body,
        graph: &Arc<Graph>,
        mut context: Context,
        arguments: Vec<Option<Fact>>,
    ) -> Vec<Fact> {
        let same = |other: &&Body| other.attribute == body.attribute;
        let is_multiplying = self.pass.depth > 0 && !self.bodies.iter().any(|other| same(&other));
        let cost = if is_multiplying { NEW_SCOPE_COST } else { ENTRY_COST } + graph.nodes.len() as u64;
        let refusal = if self.pass.depth >= limits::NESTING {
            Some(format!("subgraphs and calls nest more than {} deep here, the limit", limits::NESTING))
        } else if self.pass.nested_visits_left < cost {
            Some("subgraphs and calls expand to more nodes than the limit on one analysis allows".into())
        } else {
            None
        };
        if let Some(refusal) = refusal {
            let message = format!("{refusal}; this one is not looked into");
            self.refusal = Some(Fault::new(Level::Info, code::LIMIT_EXCEEDED, message));
            return vec![Fact::UNKNOWN; graph.outputs.len()];
        }
        self.pass.nested_visits_left -= cost;

        if let Some(index) = self.bodies.iter().position(|other| same(&other)) {
            body.scope = self.bodies.remove(index).scope;
        } else if let Some(earlier) = self.slot.notes.iter().flat_map(|notes| &notes.bodies).find(same) {
            body.scope = earlier.scope.clone();
        }
        let names = graph.inputs.iter().map(|decl| decl.name);
        let (scope, order, is_call) = (self.scope, self.slot.order, body.function.is_some());
        if !is_call {
            context.call = context.call.map(|call| Arc::new(call.within(graph)));
        }
        // A function sees nothing outside itself.
        let outer = |name| if is_call { None } else { scope.fact_at(scope.value_of.get(name)?, order).cloned() };
        let arguments = Arc::new(names.zip(arguments).filter_map(|(name, fact)| Some((name, fact?))).collect());
        self.pass.depth += 1;
        // If this is cancelled, so is the visit that asked, and what it gives is dropped.
        let _ =
            Arc::make_mut(&mut body.scope).update(graph, Surroundings { context, arguments, outer: &outer }, self.pass);
        self.pass.depth -= 1;
        let outputs = body.scope.outputs();
        self.bodies.push(body);
        outputs
    }
}

impl Host for Bodies<'_, '_> {
    fn body(&mut self, name: Name, graph: &Arc<Graph>, inputs: &[Fact], reach: Reach) -> Vec<Fact> {
        let body = Body { attribute: name, function: None, reach, scope: Arc::default() };
        self.enter(body, graph, self.context_of(name), inputs.iter().cloned().map(Some).collect())
    }

    fn body_failed(&self) -> bool {
        self.bodies.last().is_some_and(|body| fails(&body.scope))
    }

    fn spend(&mut self, _: u64) -> bool {
        self.refusal.is_none() && !self.pass.control.is_cancelled()
    }
}

/// Whether a node of `scope` fails, or one in a body that it always runs.
fn fails(scope: &Scope) -> bool {
    let is_failure = |fault: &ItemFault| matches!(fault, ItemFault::Rule(fault) if fault.level == Level::Fails);
    let notes = |slot| scope.slots[slot].notes.as_ref();
    let mut bodies = scope.nesting.iter().filter_map(notes).flat_map(|notes| &notes.bodies);
    scope.noted.iter().filter_map(notes).flat_map(|notes| &notes.faults).any(is_failure)
        || bodies.any(|body| body.reach == Reach::Always && fails(&body.scope))
}

/// What is wrong with the way `node` calls `function`.
fn call_fault(node: &Node, function: &Function) -> Option<Fault> {
    let (name, body) = (node.op.quoted(), &function.body);
    let sides = [
        ("inputs", node.inputs.len(), body.inputs.len(), At::Input as fn(usize) -> At),
        ("outputs", node.outputs.len(), body.outputs.len(), At::Output),
    ];
    // A call may leave out inputs, but each output needs a place, if only an empty name.
    let is_wrong =
        |&(side, count, most, _): &(&str, usize, usize, _)| count > most || (side == "outputs" && count < most);
    let (side, count, most, at) = sides.into_iter().find(is_wrong)?;
    let message = format!("the function {name} has {most} {side}, but this call has {count}");
    Some(Fault::new(Level::Invalid, code::OPERAND_COUNT, message).at(at(most)))
}
