//! What a check says, in places rather than offsets.

use std::ops::Range;
use std::path::PathBuf;

use ropey::Rope;
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Name, Place};
use tensorlint_ops::{Blame, Fault, Level, Reach};

use crate::editing::Fix;
use crate::engine::ItemView;
use crate::trail::{Lead, Note, Step};

/// How a draft stands to others, so that one fault gives one diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Merging {
    /// It is shown whatever else is.
    Never,
    /// Of all drafts with this code and key, only the first is shown.
    OncePer(Name),
    /// The node cannot work. It is dropped if its trails lead to another failure, or share their cause with one.
    Failure,
    /// A declaration contradicts the node. It is merged into any failure that its value leads to.
    Declaration,
    /// The node runs, but gives something suspect. It is merged into any failure whose trails lead to it.
    Cause,
}

/// A related location in another file.
#[derive(Clone, Debug, PartialEq)]
pub struct Elsewhere {
    pub path: PathBuf,
    /// That file's text or view, in which `range` counts bytes.
    pub text: Rope,
    pub range: Range<usize>,
    pub message: String,
}

type Completion<'a> = Box<dyn FnOnce(&mut Draft<'a>) + 'a>;

/// A diagnostic in the making.
pub(crate) struct Draft<'a> {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub place: Place,
    /// The node or declaration that it is about.
    pub item: Option<ItemView<'a>>,
    pub merging: Merging,
    /// Shown before the trails.
    pub related: Vec<Note>,
    pub elsewhere: Option<Elsewhere>,
    /// Where its trails start.
    pub leads: Vec<Lead<'a>>,
    /// The preferred one first.
    pub fixes: Vec<Fix>,
    /// Editors fade what it covers.
    pub is_unnecessary: bool,
    /// The node fails if it runs, but it may not run. Its severity is settled once its trails are known.
    pub is_conditional: bool,
    /// The drafts that are about the same fault. Filled in before it is completed.
    pub merged: Vec<Draft<'a>>,
    /// One for each lead, once they have been followed.
    pub trails: Vec<Vec<Step<'a>>>,
    completion: Option<Completion<'a>>,
}

impl<'a> Draft<'a> {
    pub fn new(code: Code, severity: Severity, place: Place, message: impl Into<String>) -> Draft<'a> {
        Draft {
            code,
            severity,
            message: message.into(),
            place,
            item: None,
            merging: Merging::Never,
            related: Vec::new(),
            elsewhere: None,
            leads: Vec::new(),
            fixes: Vec::new(),
            is_unnecessary: false,
            is_conditional: false,
            merged: Vec::new(),
            trails: Vec::new(),
            completion: None,
        }
    }

    /// A fault of the node `item`, with trails from what it blames. `None` if it is no fault in a branch that never runs.
    pub fn of_fault(item: &ItemView<'a>, fault: &Fault) -> Option<Draft<'a>> {
        let reach = item.scope().reach();
        let severity = match fault.level {
            Level::Invalid => Severity::Error,
            _ if reach == Reach::Never => return None,
            Level::Fails => Severity::Error,
            Level::Warning => Severity::Warning,
            Level::Info => Severity::Info,
        };
        let mut draft = Draft::new(fault.code, severity, fault.at.of(item.node()?), &fault.message).about(item);
        let lead = |blame: &Blame| Some(Lead { value: item.input(blame.operand)?, aspect: blame.aspect });
        draft.leads = fault.blames.iter().filter_map(lead).collect();
        draft.is_conditional = fault.level == Level::Fails && reach == Reach::Maybe;
        if fault.level == Level::Fails {
            draft.message.extend(item.scope().trip().map(on_trip));
        }
        if fault.level.is_error() {
            draft.merging = Merging::Failure;
        }
        Some(draft)
    }

    pub fn about(self, item: &ItemView<'a>) -> Draft<'a> {
        Draft { item: Some(item.clone()), ..self }
    }

    pub fn severity(self, severity: Severity) -> Draft<'a> {
        Draft { severity, ..self }
    }

    pub fn merging(self, merging: Merging) -> Draft<'a> {
        Draft { merging, ..self }
    }

    pub fn unnecessary(self) -> Draft<'a> {
        Draft { is_unnecessary: true, ..self }
    }

    /// Adds a related location.
    pub fn note(mut self, place: Place, message: impl Into<String>) -> Draft<'a> {
        self.related.push(Note { place, message: message.into() });
        self
    }

    /// Adds a trail.
    pub fn following(mut self, lead: Lead<'a>) -> Draft<'a> {
        self.leads.push(lead);
        self
    }

    /// Adds a fix, if there is one, that costs nothing to work out.
    pub fn fix(mut self, fix: impl Into<Option<Fix>>) -> Draft<'a> {
        self.fixes.extend(fix.into());
        self
    }

    /// Leaves work on wording and fixes until the draft is known to be shown.
    pub fn when_shown(self, completion: impl FnOnce(&mut Draft<'a>) + 'a) -> Draft<'a> {
        Draft { completion: Some(Box::new(completion)), ..self }
    }

    /// Does the work that was left by [`Draft::when_shown`].
    pub fn complete(&mut self) {
        if let Some(completion) = self.completion.take() {
            completion(self);
        }
    }

    /// Makes `fix`, if there is one, the preferred fix.
    pub fn prefer(&mut self, fix: impl Into<Option<Fix>>) {
        self.fixes.splice(0..0, fix.into());
    }

    /// Itself, and then the drafts that are about the same fault.
    pub fn with_merged(&self) -> impl Iterator<Item = &Draft<'a>> {
        [self].into_iter().chain(&self.merged)
    }

    /// Every step of its trails.
    pub fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.trails.iter().flatten()
    }

    /// What to call its node or declaration.
    pub fn label(&self) -> Option<Name> {
        let item = self.item.as_ref()?;
        match item.node() {
            Some(node) => Some(node.label()),
            None => Some(item.decl()?.1.name),
        }
    }
}

/// The end of a message about the trip with this number, counted from 0.
pub(crate) fn on_trip(number: i64) -> String {
    format!(", on trip {} of the Loop", number.saturating_add(1))
}
