//! Replacing what is known to be constant: an If by the branch that it takes, and a node by its results.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Decl, Edit, Fact, Literal, Model, Name, Node, Role, Tensor, Value, limits};
use tensorlint_ops::{NoBodies, Settings, Site, Trait, evaluate};

use super::Patient;
use super::error::{Obstacle, SurgeryError};
use crate::editing::{Definitions, inline, pruned, sole_body};
use crate::engine::{Inference, ItemView, ScopeView, ValueView};

pub(super) fn fold(patient: &Patient<'_>) -> Result<Model, SurgeryError> {
    let mut inference = patient.guaranteed().inference(0).clone();
    let apply = |inference: &Inference, edits: &[Edit]| {
        inference.model().apply(edits).ok_or(SurgeryError::WouldBreak(Obstacle::Inapplicable))
    };
    // Each round takes away one level of nested Ifs.
    loop {
        let edits = take_known_branches(&inference);
        if edits.is_empty() {
            break;
        }
        inference = inference.of_edited(&apply(&inference, &edits)?);
    }
    let mut folder = Folder { can_add_weights: patient.model().header.ir_version > Some(3), ..Folder::default() };
    for scope in inference.scopes().iter().filter(|scope| holds_for_every_run(scope)) {
        folder.fold(scope);
    }
    Ok(pruned(patient.model(), apply(&inference, &folder.edits)?, patient.hidden))
}

/// False for a function in one of its calls, and for a body that was followed trip by trip.
fn holds_for_every_run(scope: &ScopeView<'_>) -> bool {
    let is_in_a_loop = |node: &ItemView<'_>| !node.is("If");
    let is_for_every_trip =
        scope.trip().is_none() && scope.enclosing_nodes().filter(|it| is_in_a_loop(it)).all(|it| it.is("Loop"));
    scope.call().is_none() && is_for_every_trip
}

fn take_known_branches(inference: &Inference) -> Vec<Edit> {
    let (mut names, mut edits, mut replaced) = (Definitions::of(inference.model()), Vec::new(), FxHashSet::default());
    for scope in inference.scopes().iter().filter(|scope| holds_for_every_run(scope)) {
        if scope.enclosing_nodes().any(|outer| replaced.contains(&outer.id())) {
            continue;
        }
        for item in scope.nesting().iter().filter(|item| item.is("If") && sole_body(item).is_some()) {
            edits.extend(inline(item, &mut names).unwrap_or_default());
            replaced.insert(item.id());
        }
    }
    edits
}

#[derive(Default)]
struct Folder {
    can_add_weights: bool,
    /// The large results that have been computed from weights in the main graph.
    weights: FxHashMap<Name, Fact>,
    /// Values that are known, but must stay computed: see [`Folder::is_in_doubt`].
    doubtful: FxHashSet<Name>,
    edits: Vec<Edit>,
}

impl Folder {
    fn fold(&mut self, scope: &ScopeView<'_>) {
        for item in scope.nodes().filter(|item| !item.is("Constant") && !item.never_runs()) {
            let results = item.outputs();
            if self.is_in_doubt(&item) {
                self.doubtful.extend(results.iter().map(ValueView::name));
                continue;
            }
            let known: Option<Vec<&Tensor>> = results.iter().map(ValueView::constant).collect();
            // Before opset 9, a Constant holds only floats.
            let can_be_written =
                |tensor: &&Tensor| tensor.dtype().is_float() || scope.header().opset(Name::EMPTY) >= Some(9);
            if let Some(known) = known.filter(|known| !known.is_empty() && known.iter().all(can_be_written)) {
                let constant = |(result, tensor): (&ValueView<'_>, &Tensor)| {
                    Node::new("Constant", &[], &[result.name()]).with("value", tensor.clone())
                };
                let mut nodes: Vec<_> = results.iter().zip(known).map(constant).collect();
                if let Some(node) = item.node() {
                    (nodes[0].id, nodes[0].name) = (node.id, node.name.clone());
                    self.edits.extend(node.edits_to(&nodes));
                }
            } else if scope.is_main() && self.can_add_weights {
                self.fold_weights(&item);
            }
        }
    }

    /// Folding would hide a fault, fix what runtimes compute differently, or undo a quantization.
    fn is_in_doubt(&self, item: &ItemView<'_>) -> bool {
        let follows_one =
            !item.has(Trait::Measures) && item.reads().iter().any(|it| self.doubtful.contains(&it.name()));
        follows_one || item.has(Trait::Quantizes) || !item.witnesses().is_empty() || !item.faults().is_empty()
    }

    /// Computes a node of large constants, such as a Transpose of weights, if the model does not grow by that.
    fn fold_weights(&mut self, item: &ItemView<'_>) -> Option<()> {
        let (node, results) = (item.node()?, item.outputs());
        let bits = |fact: &Fact| Some(fact.count()? as u128 * u128::from(fact.dtype()?.bits()));
        let (mut operands, mut freed) = (Vec::new(), 0);
        for value in (0..node.inputs.len()).map(|index| item.input(index)) {
            let fact = value.as_ref().map(|value| self.weights.get(&value.name()).unwrap_or(value.fact()));
            match fact.map(|fact| &fact.value) {
                // Weights in other files stay there, since the model's own file may be too small for them.
                Some(Value::Stored(literal)) if literal.payload.external().is_some() => return None,
                Some(Value::Stored(_) | Value::Const(_)) | None => operands.push(fact),
                Some(_) => return None,
            }
            freed += fact.filter(|_| value.is_some_and(|it| it.use_count() == 1)).and_then(bits).unwrap_or(0);
        }
        let added: u128 = results.iter().map(|result| bits(result.fact())).sum::<Option<u128>>()?;
        let is_small = results.iter().all(|result| result.fact().count() <= Some(limits::FOLDED_ELEMENTS));
        let is_plain =
            node.subgraphs().next().is_none() && !item.op()?.is_random && !results.iter().any(ValueView::is_output);
        if !is_plain || (added > freed && !is_small) {
            return None;
        }
        let run =
            |site: Site<'_>| evaluate(&Site { inputs: &operands, settings: Settings::EXECUTE, ..site }, &mut NoBodies);
        let outcome =
            item.with_site(run).filter(|outcome| outcome.faults.is_empty() && outcome.witnesses.is_empty())?;
        let named = node.outputs.iter().zip(&outcome.outputs).filter(|(name, _)| !name.is_empty());
        let tensors: Vec<_> = named.map(|(&name, fact)| Some((name, fact.load()?.clone()))).collect::<Option<_>>()?;
        self.edits.push(Edit::Remove(node.id));
        for (name, tensor) in tensors {
            let decl =
                Decl { name, ty: tensor.ty().into(), data: Some(Literal::of(tensor.clone())), ..Decl::default() };
            self.edits.push(Edit::AddDecl { graph: item.scope().graph().id, role: Role::Local, decl });
            self.weights.insert(name, tensor.into());
        }
        let infos = results.iter().flat_map(ValueView::declarations);
        self.edits.extend(infos.map(|info| Edit::Remove(info.id())));
        Some(())
    }
}
