//! Which nodes each execution of a statement left. A line in a layer runs once for each layer, and one in a loop once
//! for each trip.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::origins::python::Assignment;
use tensorlint_formats::origins::{Frame, Module, Origin};

use super::export::Export;

/// A node, seen from one frame of its stack trace.
#[derive(Clone, Copy)]
pub(super) struct Visit<'a> {
    /// Its position among the export's steps.
    pub step: usize,
    /// Its position among those that are not about sizes and have a trace.
    turn: usize,
    pub origin: &'a Origin,
    depth: usize,
    /// Whether each `forward` up to the statement's is that of one more module. A call to `super()` breaks that.
    has_a_module_for_each_frame: bool,
}

fn forwards(frames: &[Frame]) -> usize {
    frames.iter().filter(|frame| &*frame.function == "forward").count()
}

impl<'a> Visit<'a> {
    /// The calls that the statement made on the way to the node.
    pub fn deeper(&self) -> &'a [Frame] {
        &self.origin.frames[self.depth + 1..]
    }

    /// The modules up to the statement's own, and those that it called. Both are empty if that is not known.
    fn modules(&self) -> (&'a [Module], &'a [Module]) {
        let split = self.origin.modules.split_at_checked(forwards(&self.origin.frames[..=self.depth]));
        split.filter(|_| self.has_a_module_for_each_frame).unwrap_or_default()
    }

    pub fn callee(&self) -> Option<&'a Module> {
        self.modules().1.first()
    }

    /// What tells one call of the statement's function from others.
    pub fn call(&self) -> (&'a [Frame], Option<&'a str>) {
        (&self.origin.frames[..self.depth], self.modules().0.last().map(|module| module.path.as_str()))
    }
}

/// The visits to each recorded line of one file.
pub(super) struct Visits<'a>(FxHashMap<usize, Vec<Visit<'a>>>);

impl<'a> Visits<'a> {
    pub fn of(export: &'a Export, file: &str) -> Visits<'a> {
        let mut by_line = FxHashMap::<usize, Vec<Visit<'a>>>::default();
        let mut aligned = FxHashSet::default();
        let about_tensors = export.steps.iter().enumerate().filter(|(_, step)| !step.is_about_sizes());
        for (turn, (step, origin)) in
            about_tensors.filter_map(|(at, step)| Some((at, step.origin.as_ref()?))).enumerate()
        {
            for (depth, frame) in origin.frames.iter().enumerate().filter(|(_, frame)| *frame.file == *file) {
                by_line.entry(frame.line).or_default().push(Visit {
                    step,
                    turn,
                    origin,
                    depth,
                    has_a_module_for_each_frame: false,
                });
                if forwards(&origin.frames) == origin.modules.len() {
                    aligned.insert(&origin.frames[..depth]);
                }
            }
        }
        for visit in by_line.values_mut().flatten() {
            visit.has_a_module_for_each_frame = aligned.contains(&visit.origin.frames[..visit.depth]);
        }
        Visits(by_line)
    }

    /// In the order of the graph.
    pub fn to(&self, lines: impl Iterator<Item = usize>) -> Vec<Visit<'a>> {
        let mut visits: Vec<_> = lines.filter_map(|line| self.0.get(&line)).flatten().copied().collect();
        visits.sort_by_key(|visit| (visit.step, visit.depth));
        visits
    }

    /// The executions of `assignment`, which was on these `lines`. Each may yet be several that cannot be told apart.
    pub fn runs(&self, assignment: &Assignment, lines: RangeInclusive<usize>) -> Vec<Vec<Visit<'a>>> {
        let mut runs: Vec<Vec<Visit<'a>>> = Vec::new();
        for visit in self.to(lines) {
            let goes_on = |run: &&mut Vec<Visit<'_>>| {
                let (first, last) = (run[0], run[run.len() - 1]);
                // As in `for layer in self.layers: x = layer(x)`.
                let is_next_layer = assignment.is_in_a_loop
                    && assignment.module_calls == 1
                    && first.callee().zip(visit.callee()).is_some_and(|(one, other)| one != other);
                visit.turn == last.turn + 1 && visit.call() == last.call() && !is_next_layer
            };
            match runs.last_mut().filter(goes_on) {
                Some(run) => run.push(visit),
                None => runs.push(vec![visit]),
            }
        }
        runs
    }
}
