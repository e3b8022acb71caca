//! One version of a Python module beside its export: what each statement held, and where each fault goes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;
use tensorlint_formats::origins::python::{Assignment, Outline};
use tensorlint_formats::origins::{Frame, Origin, RecordedFile};

use super::assigned::{Held, Run, kind, members_of};
use super::export::{Export, LineFault};
use super::runs::Visits;

/// One version of the module beside the export.
pub(super) struct Placed<'a> {
    export: &'a Export,
    recorded: &'a RecordedFile,
    outline: &'a Outline,
    visits: Visits<'a>,
    /// The present number of each recorded line, and the other way round.
    now: BTreeMap<usize, usize>,
    then: BTreeMap<usize, usize>,
}

/// For each execution of a statement, what each of its targets held.
pub(super) type Executions<'a> = Vec<Vec<Option<Held<'a>>>>;

impl<'a> Placed<'a> {
    pub fn new(export: &'a Export, recorded: &'a RecordedFile, text: &str, outline: &'a Outline) -> Placed<'a> {
        let now = recorded.place(text, outline);
        let then = now.iter().map(|(&then, &now)| (now, then)).collect();
        Placed { export, recorded, outline, visits: Visits::of(export, &recorded.path), now, then }
    }

    /// Shows nothing more on these recorded lines.
    pub fn forget(&mut self, lines: &RangeInclusive<usize>) {
        self.now.retain(|then, _| !lines.contains(then));
    }

    /// The lines that a statement was on. `None` if the export has none of them, or one of them has changed.
    pub fn recorded_lines(&self, assignment: &Assignment) -> Option<RangeInclusive<usize>> {
        let (&now, &then) = self.then.range(assignment.lines.clone()).next()?;
        let first = (then + assignment.lines.start()).checked_sub(now)?;
        let lines = first..=first + (assignment.lines.end() - assignment.lines.start());
        let is_in_place = |line: &usize| self.now.get(line).is_some_and(|moved| moved + then == line + now);
        self.recorded.lines.range(lines.clone()).all(|(line, _)| is_in_place(line)).then_some(lines)
    }

    /// `None` unless all are accounted for, since a list with a shape missing is wrong too.
    pub fn executions(&self, assignment: &Assignment, lines: RangeInclusive<usize>) -> Option<Executions<'a>> {
        let runs = self.visits.runs(assignment, lines);
        let function = self.then.range(self.outline.functions[assignment.function].lines.clone());
        let calls: FxHashSet<_> = runs.iter().map(|run| run[0].call()).collect();
        let is_in_every_call = || self.visits.to(function.map(|it| *it.1)).iter().all(|it| calls.contains(&it.call()));
        if assignment.endings.is_empty() || !(assignment.is_conditional || is_in_every_call()) {
            return None;
        }
        let execution = |visits: &Vec<_>| self.targets(&Run { export: self.export, assignment, visits });
        runs.iter().map(execution).collect()
    }

    fn targets(&self, run: &Run<'a, '_>) -> Option<Vec<Option<Held<'a>>>> {
        let (assignment, outline) = (run.assignment, self.outline);
        if let Some(members) = assignment.is_unpacking.then(|| run.members()).flatten() {
            return Some(members);
        }
        // If only one of the names is read, the one tensor that later nodes read is that one's.
        let is_read = |position: &usize| {
            assignment.targets[*position]
                .as_ref()
                .is_none_or(|it| !assignment.is_unpacking || outline.is_read(assignment, it))
        };
        let [position] = (0..assignment.targets.len()).filter(is_read).collect::<Vec<_>>()[..] else { return None };
        let held = run.result()?;
        let is_the_ops_own = assignment.endings.iter().any(|ending| kind(ending) == kind(held.step.target()))
            && !held.value.name.starts_with("getitem")
            && held.step.results.len() == 1;
        if !is_the_ops_own && outline.is_taken_apart(assignment, assignment.targets[position].as_ref()?) {
            return None;
        }
        Some((0..assignment.targets.len()).map(|index| (index == position).then_some(held)).collect())
    }

    /// The optimizer makes a Split anew, with no trace. It is that of the one statement that splits between its
    /// operand's line and its first reader's.
    pub fn untraced_splits(&self) -> Vec<(&'a Assignment, Executions<'a>)> {
        let mut found = BTreeMap::<usize, (&Assignment, Executions<'a>)>::new();
        let steps = &self.export.steps;
        for step in steps.iter().filter(|step| step.origin.is_none() && step.op == "Split") {
            let before = step.operands.first().and_then(|&operand| steps[operand].origin.as_ref());
            let reader = step.results.iter().flat_map(|value| &value.readers).min();
            let Some((before, after)) = before.zip(reader.and_then(|&reader| steps[reader].origin.as_ref())) else {
                continue;
            };
            let Some(lines) = self.lines_between(before, after) else { continue };
            let splits = |it: &&Assignment| it.operations.iter().any(|name| kind(name) == "split");
            let between = self.outline.assignments.iter().filter(|it| lines.contains(it.lines.start()));
            if let [only] = between.filter(splits).collect::<Vec<_>>()[..]
                && only.targets.len() == step.results.len()
                && only.endings.first().is_some_and(|ending| kind(ending) == "split")
            {
                found.entry(only.range.start).or_insert((only, Vec::new())).1.push(members_of(step, after));
            }
        }
        found.into_values().collect()
    }

    /// The present lines from one node's to another's, in the innermost call that both are in. They must be as many as
    /// they were.
    fn lines_between(&self, first: &Origin, second: &Origin) -> Option<RangeInclusive<usize>> {
        let (first, second) = first.frames.iter().zip(second.frames.iter()).find(|(first, second)| first != second)?;
        let (start, end) = (self.line_of(first)?, self.line_of(second)?);
        let is_one_function = self.outline.function_at(start) == self.outline.function_at(end);
        (is_one_function && end + first.line == start + second.line).then_some(start..=end)
    }

    fn line_of(&self, frame: &Frame) -> Option<usize> {
        self.now.get(&frame.line).copied().filter(|_| frame.file == self.recorded.path)
    }

    /// The line, from 0, that a node is shown on: its innermost in this file, unless the user has one further in.
    fn line_for(&self, origin: &Origin) -> Option<usize> {
        let is_ours = |frame: &&Frame| frame.file == self.recorded.path || frame.is_the_users();
        Some(self.line_of(origin.frames.iter().rfind(is_ours)?)? - 1)
    }

    pub fn faults(&self) -> Vec<LineFault> {
        let mut faults: Vec<LineFault> = Vec::new();
        for fault in &self.export.faults {
            let Some(line) = self.line_for(&fault.origin) else { continue };
            if let Some(first) = faults.iter_mut().find(|other| (other.line, other.code) == (line, fault.code)) {
                first.others += 1;
                continue;
            }
            let steps = fault.trail.iter();
            let trail = steps.map(|(origin, place)| (origin.as_ref().and_then(|it| self.line_for(it)), place.clone()));
            let (code, severity, at) = (fault.code, fault.severity, fault.at.clone());
            faults.push(LineFault { line, code, severity, at, trail: trail.collect(), others: 0 });
        }
        faults
    }
}
