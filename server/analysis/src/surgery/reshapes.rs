//! Making the constant targets of Reshape nodes follow a change in the size of their operands.

use rustc_hash::FxHashMap;
use tensorlint_dims::Dim;
use tensorlint_execute::{Limits, NodeRun, Observer, Request, ScopeKey};
use tensorlint_graph::{Attribute, Edit, ItemId, Literal, Name, Node, Role, Tensor, show_shape};
use tensorlint_ops::{NoBodies, Outcome, Settings, Site, evaluate};

use super::error::Obstacle;
use super::fork::{Fork, own_scopes};
use crate::editing::carrier;
use crate::engine::{ItemView, ScopeView};
use crate::mending::reshape_targets::can_copy;

/// A Reshape with a constant target, as it was before the change.
struct Reshape {
    /// Which of [`own_scopes`] it is in.
    scope: usize,
    result: Name,
    from: Vec<Dim>,
    to: Vec<Dim>,
    target: Vec<i64>,
    /// Whether a 0 in the target copies the operand's dim.
    copies: bool,
}

/// Lets each Reshape follow. The new size reaches one only once those above it have followed, so after one pass that
/// foresees the plain cases it goes in rounds.
///
/// `old_size` is that of the axis which has become dynamic, if one has. Gives the result of the first Reshape whose new
/// target is a guess.
pub(super) fn follow(fork: &mut Fork, old_size: Option<i64>) -> Result<Option<Name>, Obstacle> {
    let mut waiting = Vec::new();
    for (index, scope) in own_scopes(fork.before()).iter().enumerate() {
        waiting.extend(scope.nodes().filter(|item| item.is("Reshape")).filter_map(|item| Reshape::of(index, &item)));
    }
    let mut guessed = follow_at_once(fork, &waiting, old_size)?;
    loop {
        let scopes = own_scopes(fork.after());
        let mut changes = Vec::new();
        for reshape in std::mem::take(&mut waiting) {
            let Some(item) = scopes.get(reshape.scope).and_then(|it| it.value(reshape.result)?.definer()) else {
                continue;
            };
            let now = item.input(0).and_then(|operand| operand.shape());
            let Some(now) = now.filter(|&now| now.len() == reshape.from.len() && now != reshape.from) else {
                waiting.push(reshape);
                continue;
            };
            // A target that was computed from the size has followed by itself.
            if target_of(&item).as_ref() != Some(&reshape.target) {
                continue;
            }
            let (target, is_guess) = reshape.following(now, old_size).ok_or_else(|| reshape.obstacle())?;
            if is_guess {
                guessed.get_or_insert(reshape.result);
            }
            if target != reshape.target {
                changes.push((item, target));
            }
        }
        let edits = set_targets(changes, &scopes);
        if edits.is_empty() {
            return Ok(guessed);
        }
        fork.apply(&edits)?;
    }
}

/// Evaluates the main graph once, with each new target in force as soon as it is found.
fn follow_at_once(fork: &mut Fork, reshapes: &[Reshape], old_size: Option<i64>) -> Result<Option<Name>, Obstacle> {
    let main = fork.after().main();
    let inputs = main.graph().inputs.iter().filter_map(|decl| Some((decl.name, main.value(decl.name)?.fact().clone())));
    let request = Request { inputs: inputs.collect(), only_ranges: true, ..Request::default() };
    let request = Request { limits: Limits { work: 0, ..request.limits }, ..request };
    let reshapes = reshapes.iter().filter(|it| it.scope == 0).map(|it| (it.result, it)).collect();
    let mut foresight = Foresight { reshapes, old_size, changes: Vec::new(), guessed: None };
    // Nothing else holds the flag that cancels.
    let _ = tensorlint_execute::run(fork.after().model(), &request, &mut foresight);
    let changes = foresight.changes.into_iter().filter_map(|(id, target)| Some((main.item(id)?, target)));
    let edits = set_targets(changes.collect(), &own_scopes(fork.after()));
    if !edits.is_empty() {
        fork.apply(&edits)?;
    }
    Ok(foresight.guessed)
}

struct Foresight<'r> {
    reshapes: FxHashMap<Name, &'r Reshape>,
    old_size: Option<i64>,
    changes: Vec<(ItemId, Vec<i64>)>,
    guessed: Option<Name>,
}

impl Observer for Foresight<'_> {
    fn recall(&mut self, run: &NodeRun<'_>) -> Option<Outcome> {
        let reshape = self.reshapes.get(&run.node.output(0)?).filter(|_| run.scope == ScopeKey::MAIN)?;
        let &[Some(operand), Some(old_target)] = run.operands else { return None };
        // A run does not name the dims that it does not know, as inference does.
        let now = operand.shape().filter(|now| now.iter().chain(&reshape.from).all(Dim::is_printable))?;
        if now.len() != reshape.from.len() || now == reshape.from || *old_target.constant()?.ints()? != reshape.target {
            return None;
        }
        let (target, is_guess) = reshape.following(now, self.old_size).filter(|it| it.0 != reshape.target)?;
        if is_guess {
            self.guessed.get_or_insert(reshape.result);
        }
        let inputs = [Some(operand), Some(&Tensor::int64s(&target).into())];
        self.changes.push((run.node.id, target));
        let site =
            Site { node: run.node, resolved: run.resolved, inputs: &inputs, scope: "", settings: Settings::INFER };
        Some(evaluate(&site, &mut NoBodies))
    }
}

fn target_of(item: &ItemView<'_>) -> Option<Vec<i64>> {
    Some(item.input(1)?.fact().constant()?.ints()?.to_vec())
}

impl Reshape {
    fn of(scope: usize, item: &ItemView<'_>) -> Option<Reshape> {
        let result = item.output(0)?;
        Some(Reshape {
            scope,
            result: result.name(),
            from: item.input(0)?.shape()?.to_vec(),
            to: result.shape()?.to_vec(),
            target: target_of(item)?,
            copies: can_copy(item),
        })
    }

    fn obstacle(&self) -> Obstacle {
        Obstacle::Reshape { result: self.result, from: show_shape(&self.from), to: show_shape(&self.to) }
    }

    /// The target for an operand whose dims have become `now`, and whether it is a guess. `None` if no constant will do.
    fn following(&self, now: &[Dim], old_size: Option<i64>) -> Option<(Vec<i64>, bool)> {
        match old_size {
            Some(old_size) => self.made_dynamic(now, old_size),
            None => Some((self.made_static(now).unwrap_or_else(|| self.target.clone()), false)),
        }
    }

    fn made_dynamic(&self, now: &[Dim], old_size: i64) -> Option<(Vec<i64>, bool)> {
        let mut target = Some(self.target.clone()).filter(|target| target.len() == self.to.len())?;
        let (mut moved, mut is_guess) = (Vec::new(), false);
        for axis in (0..now.len()).filter(|&axis| now[axis] != self.from[axis]) {
            let found = carrier(&self.from, axis, old_size, &self.to)?;
            let is_copy = self.copies && found.axis == axis && self.to[axis] == self.from[axis];
            moved.push((found.axis, is_copy));
            is_guess |= found.is_guess;
        }
        // The one -1 is free to move if the size that it stood for is a number, and stays one.
        if let Some(rest) =
            target.iter().position(|&size| size == -1).filter(|rest| moved.iter().all(|it| it.0 != *rest))
        {
            target[rest] = self.to[rest].as_i64().filter(|&size| size > 0).unwrap_or(-1);
        }
        moved.sort_by_key(|&(_, is_copy)| is_copy);
        for (carrier, is_copy) in moved {
            target[carrier] = match target[carrier] {
                -1 => -1,
                0 if is_copy => 0,
                _ if !target.contains(&-1) => -1,
                _ if is_copy => 0,
                _ => return None,
            };
        }
        Some((target, is_guess))
    }

    /// The target with its -1 spelled out, if that is now a number.
    fn made_static(&self, now: &[Dim]) -> Option<Vec<i64>> {
        let size =
            |(axis, &size): (usize, &i64)| if size == 0 && self.copies { now.get(axis)?.as_i64() } else { Some(size) };
        let mut target: Vec<_> = self.target.iter().enumerate().map(size).collect::<Option<_>>()?;
        let known = target.iter().filter(|&&size| size != -1).try_fold(1i64, |count, &size| count.checked_mul(size))?;
        let count = Dim::product(now).as_i64().filter(|&count| count > 0 && known > 0 && count % known == 0)?;
        target.iter_mut().filter(|size| **size == -1).for_each(|size| *size = count / known);
        Some(target)
    }
}

/// Changes each target where it is written, if no other node needs the old one; else gives its node a new Constant.
fn set_targets(changes: Vec<(ItemView<'_>, Vec<i64>)>, scopes: &[ScopeView<'_>]) -> Vec<Edit> {
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    for (item, target) in &changes {
        let Some((value, definer)) = item.input(1).and_then(|value| value.definer().map(|it| (value, it))) else {
            continue;
        };
        groups.entry(definer.id()).or_default().push((item, target, value, definer));
    }
    let mut edits = Vec::new();
    for group in groups.values() {
        let (_, first, value, definer) = &group[0];
        let is_private = group.len() == value.use_count()
            && group.iter().all(|it| it.0.scope().graph().id == value.scope().graph().id);
        let in_place = match (definer.node(), definer.decl()) {
            (Some(node), _) if node.is("Constant") && node.attribute("value").is_some() => {
                Some(Edit::SetAttribute(node.id, Attribute::new("value", Tensor::int64s(first))))
            }
            (Some(node), _) if node.is("Constant") && node.attribute("value_ints").is_some() => {
                Some(Edit::SetAttribute(node.id, Attribute::new("value_ints", first.to_vec())))
            }
            (_, Some((Role::Local, decl))) => Some(Edit::SetData(decl.id, Literal::of(Tensor::int64s(first)))),
            _ => None,
        }
        .filter(|_| is_private);
        for (item, target, ..) in group.iter().filter(|(_, target, ..)| in_place.is_none() || target != first) {
            let stem = format!("{}_shape", item.output(0).map(|result| result.name()).unwrap_or_default());
            let names = [stem.clone()].into_iter().chain((2..).map(|count| format!("{stem}{count}")));
            let is_free = |name: &Name| scopes.iter().all(|scope| scope.value(*name).is_none());
            let name = names.map(|name| Name::new(&name)).find(is_free).unwrap_or_default();
            edits.push(Edit::InsertBefore(
                item.id(),
                Node::new("Constant", &[], &[name]).with("value", Tensor::int64s(target)),
            ));
            edits.push(Edit::SetInput { node: item.id(), index: 1, name });
        }
        edits.extend(in_place);
    }
    edits
}
