//! The hints, hovers and faults of one version of a Python module.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::Severity;
use tensorlint_formats::origins::python::{Assignment, Outline};
use tensorlint_formats::origins::{Frame, Origin, RecordedFile};
use tensorlint_graph::Code;

use super::assigned::{Held, Run, kind, members_of};
use super::export::{Export, Place};
use super::runs::Visits;
use crate::markup::excerpt;
use crate::{Markup, show};

/// A name that takes more types than this, or longer ones, gets only their number as its hint.
const MOST_TYPES: usize = 6;
const LONGEST_HINT: usize = 240;
/// How many of a name's values its hover lists.
const MOST_LISTED: usize = 8;

/// Annotates one module from one export, through the user's edits.
pub struct Annotator {
    export: Arc<Export>,
    recorded: RecordedFile,
    /// The text that each statement had when it was first seen, by its first line. An export records only one line of it.
    statements: FxHashMap<usize, String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Annotations {
    pub tensors: Vec<NamedTensor>,
    pub faults: Vec<LineFault>,
}

/// A name where it is assigned.
#[derive(Debug, PartialEq)]
pub struct NamedTensor {
    pub range: Range<usize>,
    pub hint: String,
    /// Where the node of its first value is in the model's text, from 0.
    pub model_line: usize,
    name: String,
    values: Vec<Described>,
}

#[derive(Debug, PartialEq)]
struct Described {
    ty: String,
    range: Option<String>,
    module: Option<String>,
    op: String,
    name: &'static str,
}

/// Lines count from 0.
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

/// One version of the module beside the export.
struct Placed<'a> {
    export: &'a Export,
    recorded: &'a RecordedFile,
    outline: &'a Outline,
    visits: Visits<'a>,
    /// The present number of each recorded line, and the other way round.
    now: BTreeMap<usize, usize>,
    then: BTreeMap<usize, usize>,
}

/// For each execution of a statement, what each of its targets held.
type Executions<'a> = Vec<Vec<Option<Held<'a>>>>;

impl Annotator {
    pub fn new(export: Arc<Export>, recorded: RecordedFile) -> Annotator {
        Annotator { export, recorded, statements: FxHashMap::default() }
    }

    /// Goes on with a fuller analysis of the same export.
    pub fn refine(&mut self, export: Arc<Export>) {
        self.export = export;
    }

    pub fn annotate(&mut self, text: &str) -> Annotations {
        let outline = Outline::of(text);
        let now = self.recorded.place(text, &outline);
        let then = now.iter().map(|(&then, &now)| (now, then)).collect();
        let visits = Visits::of(&self.export, &self.recorded.path);
        let mut placed =
            Placed { export: &self.export, recorded: &self.recorded, outline: &outline, visits, now, then };
        let mut unchanged = Vec::new();
        for assignment in &outline.assignments {
            let written: String = text[assignment.range.clone()].split_whitespace().collect();
            match placed.recorded_lines(assignment) {
                Some(lines) if *self.statements.entry(*lines.start()).or_insert_with(|| written.clone()) == written => {
                    unchanged.push((assignment, lines));
                }
                Some(lines) => placed.now.retain(|then, _| !lines.contains(then)),
                None => {}
            }
        }
        let mut tensors = Vec::new();
        for (assignment, lines) in unchanged {
            tensors.extend(named_tensors(assignment, &placed.executions(assignment, lines).unwrap_or_default()));
        }
        for (assignment, executions) in placed.untraced_splits() {
            tensors.extend(named_tensors(assignment, &executions));
        }
        tensors.sort_by_key(|tensor| tensor.range.start);
        Annotations { tensors, faults: placed.faults() }
    }
}

impl<'a> Placed<'a> {
    /// The lines that a statement was on. `None` if the export has none of them, or one of them has changed.
    fn recorded_lines(&self, assignment: &Assignment) -> Option<RangeInclusive<usize>> {
        let (&now, &then) = self.then.range(assignment.lines.clone()).next()?;
        let first = (then + assignment.lines.start()).checked_sub(now)?;
        let lines = first..=first + (assignment.lines.end() - assignment.lines.start());
        let is_in_place = |line: &usize| self.now.get(line).is_some_and(|moved| moved + then == line + now);
        self.recorded.lines.range(lines.clone()).all(|(line, _)| is_in_place(line)).then_some(lines)
    }

    /// `None` unless all are accounted for, since a list with a shape missing is wrong too.
    fn executions(&self, assignment: &Assignment, lines: RangeInclusive<usize>) -> Option<Executions<'a>> {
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
    fn untraced_splits(&self) -> Vec<(&'a Assignment, Executions<'a>)> {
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

    fn faults(&self) -> Vec<LineFault> {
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

fn named_tensors(assignment: &Assignment, executions: &Executions<'_>) -> Vec<NamedTensor> {
    let mut tensors = Vec::new();
    for (position, target) in assignment.targets.iter().enumerate() {
        let all: Option<Vec<Held<'_>>> = executions.iter().map(|held| held[position]).collect();
        let (Some(target), Some(all @ [first, ..])) = (target, all.as_deref()) else { continue };
        let mut seen = FxHashSet::default();
        let types: Vec<&str> = all.iter().map(|held| held.ty).filter(|ty| seen.insert(*ty)).collect();
        let listed = Some(types.join(" | ")).filter(|it| types.len() <= MOST_TYPES && it.len() <= LONGEST_HINT);
        let described = |held: &Held<'_>| Described {
            ty: held.ty.to_owned(),
            range: held.value.range.clone(),
            module: held.origin.module().map(str::to_owned),
            op: held.step.op.clone(),
            name: held.value.name,
        };
        tensors.push(NamedTensor {
            range: target.range.clone(),
            hint: format!(": {}", excerpt(&listed.unwrap_or(show::counted(types.len() as u128, "type")), LONGEST_HINT)),
            model_line: first.step.line,
            name: target.name.clone(),
            values: all.iter().map(described).collect(),
        });
    }
    tensors
}

impl NamedTensor {
    /// `url` is that of the export, whose name is `file`.
    pub fn hover(&self, file: &str, url: &str) -> Markup {
        let mut markup = Markup::default();
        let first = &self.values[0];
        markup.block(&format!("{} {}", self.hint.trim_start_matches(": "), self.name));
        if let [only] = &self.values[..] {
            if let Some(words) = &only.range {
                markup.paragraph().text(&format!("Range: {words}."));
            }
        } else {
            markup.paragraph().text(&format!("This line ran {} times:", self.values.len()));
            for value in self.values.iter().take(MOST_LISTED) {
                markup.item().code(&value.ty);
                if let Some(words) = &value.range {
                    markup.text(&format!(", {words}"));
                }
                if let Some(module) = &value.module {
                    markup.text(", in ").code(module);
                }
            }
            if self.values.len() > MOST_LISTED {
                markup.item().text("…");
            }
        }
        markup.paragraph().text("In ").code(file).text(" it is ").code(&first.op).text(" ").code(first.name).text(". ");
        markup.link(
            "Go to the node",
            &format!("{}#L{}", url.replace('(', "%28").replace(')', "%29"), self.model_line + 1),
        );
        markup
    }
}
