//! The hints, hovers and faults of one version of a Python module.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::origins::RecordedFile;
use tensorlint_formats::origins::python::{Assignment, Outline};

use super::assigned::Held;
use super::export::{Export, LineFault};
use super::placed::{Executions, Placed};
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
        let mut placed = Placed::new(&self.export, &self.recorded, text, &outline);
        let mut unchanged = Vec::new();
        for assignment in &outline.assignments {
            let written: String = text[assignment.range.clone()].split_whitespace().collect();
            match placed.recorded_lines(assignment) {
                Some(lines) if *self.statements.entry(*lines.start()).or_insert_with(|| written.clone()) == written => {
                    unchanged.push((assignment, lines));
                }
                Some(lines) => placed.forget(&lines),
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
