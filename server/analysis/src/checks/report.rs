//! What a check says, in places rather than offsets.

use tensorlint_formats::Severity;
use tensorlint_graph::{Name, Part, Place};
use tensorlint_ops::{Fault, Level, Reach};

use crate::trail::{Lead, Note, Step};
use crate::{ItemView, Repair};

/// How a report stands to others, so that one fault gives one diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It is shown whatever else is.
    Alone,
    /// Of all reports with this code and key, only the first is shown.
    Once(Name),
    /// The node cannot work. It is dropped if its trails lead to another failure, or share their cause with one.
    Failure,
    /// A declaration contradicts the node. It is merged into any failure that its value leads to.
    Declaration,
    /// The node runs, but gives something suspect. It is merged into any failure whose trails lead to it.
    Cause,
}

type Detail<'a> = Box<dyn FnOnce(&mut Report<'a>) + 'a>;

/// A diagnostic in the making.
pub(crate) struct Report<'a> {
    pub code: &'static str,
    pub severity: Severity,
    pub message: String,
    pub place: Place,
    /// The node or declaration that it is about.
    pub item: Option<ItemView<'a>>,
    pub kind: Kind,
    /// Shown before the trails.
    pub related: Vec<Note>,
    /// Where its trails start.
    pub leads: Vec<Lead<'a>>,
    /// Candidates, the preferred one first.
    pub repairs: Vec<Repair>,
    pub is_unnecessary: bool,
    /// The node fails if it runs, but it may not run. Its severity is settled once its trails are known.
    pub is_conditional: bool,
    /// The reports that are about the same fault. Filled in before `detail` runs.
    pub merged: Vec<Report<'a>>,
    /// One for each lead, once they have been followed.
    pub trails: Vec<Vec<Step<'a>>>,
    detail: Option<Detail<'a>>,
}

impl<'a> Report<'a> {
    /// A report on a place that is in no node or declaration.
    pub fn at(place: Place, code: &'static str, severity: Severity, message: impl Into<String>) -> Report<'a> {
        Report {
            code,
            severity,
            message: message.into(),
            place,
            item: None,
            kind: Kind::Alone,
            related: Vec::new(),
            leads: Vec::new(),
            repairs: Vec::new(),
            is_unnecessary: false,
            is_conditional: false,
            merged: Vec::new(),
            trails: Vec::new(),
            detail: None,
        }
    }

    /// A report on a part of a node or declaration.
    pub fn on(
        item: &ItemView<'a>,
        part: Part,
        code: &'static str,
        severity: Severity,
        message: impl Into<String>,
    ) -> Report<'a> {
        Report { item: Some(item.clone()), ..Report::at(item.id().at(part), code, severity, message) }
    }

    /// A fault of the node `item`, with trails from what it blames. `None` if it is no fault in a branch that never runs.
    pub fn of_fault(item: &ItemView<'a>, fault: &Fault) -> Option<Report<'a>> {
        let (severity, is_conditional) = match (fault.level, item.scope().reach()) {
            (Level::Invalid, _) | (Level::Fails, Reach::Always) => (Severity::Error, false),
            (_, Reach::Never) => return None,
            (Level::Fails, Reach::Maybe) => (Severity::Error, true),
            (Level::Warning, _) => (Severity::Warning, false),
            (Level::Info, _) => (Severity::Info, false),
        };
        let mut report = Report::on(item, fault.at.of(item.node()?).part, fault.code, severity, &fault.message);
        let lead =
            |blame: &tensorlint_ops::Blame| Some(Lead { value: item.input(blame.operand)?, aspect: blame.aspect });
        report.leads = fault.blames.iter().filter_map(lead).collect();
        report.kind = if fault.level.is_error() { Kind::Failure } else { Kind::Alone };
        Some(Report { is_conditional, ..report })
    }

    pub fn kind(self, kind: Kind) -> Report<'a> {
        Report { kind, ..self }
    }

    /// Adds a related location.
    pub fn note(mut self, place: Place, message: impl Into<String>) -> Report<'a> {
        self.related.push(Note { place, message: message.into() });
        self
    }

    /// Adds a trail.
    pub fn following(mut self, lead: Lead<'a>) -> Report<'a> {
        self.leads.push(lead);
        self
    }

    /// Adds a candidate for a fix that costs nothing to work out.
    pub fn repair(mut self, repair: Repair) -> Report<'a> {
        self.repairs.push(repair);
        self
    }

    /// Leaves work on wording and repairs until the report is known to be shown.
    pub fn detail(self, detail: impl FnOnce(&mut Report<'a>) + 'a) -> Report<'a> {
        Report { detail: Some(Box::new(detail)), ..self }
    }

    pub(super) fn run_detail(&mut self) {
        if let Some(detail) = self.detail.take() {
            detail(self);
        }
    }

    /// What to call its node or declaration.
    pub fn label(&self) -> Option<Name> {
        let item = self.item.as_ref()?;
        item.node().map(|node| node.label()).or(item.decl().map(|(_, decl)| decl.name))
    }
}
