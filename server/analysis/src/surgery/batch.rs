//! Following a batch of 1 through a model, and letting each node that it reaches work on any number of samples.

use rustc_hash::FxHashMap;
use tensorlint_graph::{Model, Name};
use tensorlint_ops::{Batch, Placement, batch_node};

use crate::editing::{Hindered, Rewrites, rewritten};
use crate::engine::{Inference, ItemView, ScopeView};

/// Where each value of one scope has the batch. Those that all samples share are not in it.
type Placements = FxHashMap<Name, Placement>;

/// The model for a batch on these axes of its inputs. Its declarations are still those for one sample.
pub(super) fn batched(inference: &Inference, axes: &[(Name, usize)]) -> Result<Model, Hindered> {
    rewritten(inference, |inference, rewrites| {
        let mut placements = axes.iter().map(|&(input, axis)| (input, Placement::of_input(axis))).collect();
        Follower { rewrites, source: axes.first().copied() }.follow(&inference.main(), &mut placements)
    })
}

struct Follower<'a> {
    rewrites: &'a mut Rewrites,
    /// An input and its axis, from which nodes of the main graph read the size of the batch.
    source: Option<(Name, usize)>,
}

impl Follower<'_> {
    fn follow(&mut self, scope: &ScopeView<'_>, placements: &mut Placements) -> Result<(), Hindered> {
        for item in scope.nodes() {
            let reads_the_batch = item.reads().iter().any(|value| placements.contains_key(&value.name()));
            if let Some(body) = item.bodies().find(|body| body.function().is_some()) {
                self.follow_call(&item, &body, placements)?;
            } else if !reads_the_batch {
                self.rewrites.keep(&item);
                // A body may call a function that is changed for another call.
                item.bodies().try_for_each(|body| self.follow(&body, &mut Placements::default()))?;
            } else {
                // An If that the size of 1 has decided is in the way no longer once its branch has taken its place.
                self.rewrites.inline_body_of(&item);
                self.rewrite(&item, placements)?;
            }
        }
        Ok(())
    }

    fn follow_call(
        &mut self,
        call: &ItemView<'_>,
        body: &ScopeView<'_>,
        outer: &mut Placements,
    ) -> Result<(), Hindered> {
        let graph = body.graph();
        let given = graph.inputs.iter().enumerate();
        let mut inner =
            given.filter_map(|(index, it)| Some((it.name, *outer.get(&call.input(index)?.name())?))).collect();
        self.follow(body, &mut inner)?;
        for (index, output) in graph.outputs.iter().enumerate() {
            let Some((result, placement)) = call.output(index).zip(inner.get(&output.name)) else { continue };
            // Only a node of the main graph can put the batch first in an output of the model.
            if call.scope().is_main()
                && result.is_output()
                && placement.is_guess
                && (placement.axis, placement.outer) != (0, 1)
            {
                self.rewrites.inline_body_of(call);
            }
            outer.insert(result.name(), *placement);
        }
        Ok(())
    }

    fn rewrite(&mut self, item: &ItemView<'_>, placements: &mut Placements) -> Result<(), Hindered> {
        let (Some(node), Some(resolved), scope) = (item.node(), item.resolved(), item.scope()) else { return Ok(()) };
        let operands: Vec<_> = node.inputs.iter().map(|name| placements.get(name).copied()).collect();
        let is_output = |index: usize| scope.is_main() && item.output(index).is_some_and(|result| result.is_output());
        let batch = Batch {
            operands: &operands,
            is_output: &(0..node.outputs.len()).map(is_output).collect::<Vec<_>>(),
            source: self.source.filter(|_| scope.is_main()),
            opset: scope.header().opset(Name::EMPTY).unwrap_or(i64::MAX),
        };
        let results = self
            .rewrites
            .rewrite(item, |original| batch_node(original, resolved, &batch).map(|it| (it.nodes, it.results)))?;
        let named = node.outputs.iter().zip(results.unwrap_or_default()).filter(|(name, _)| !name.is_empty());
        placements.extend(named.filter_map(|(&name, placement)| Some((name, placement?))));
        Ok(())
    }
}
