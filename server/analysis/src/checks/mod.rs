//! Turning what the engine noted into diagnostics: one file for each, with its wording and its repairs.
//!
//! Nothing here may walk the whole graph, since it runs at every keystroke. A check that needs more than one node to
//! decide has the engine *watch* its candidates, by a cheap test on one item, and then looks around from those.
//!
//! To write a check, add its test to [`watches_node`], its function to [`ON_ITEM`], and its page to `explain/`:
//!
//! ```text
//! pub(super) fn check<'a>(_: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
//!     let x = item.input(0).filter(|_| item.is("Erf"))?;
//!     let report = Report::on(item, Part::Op, code::SOME_CODE, Severity::Warning, "a headline that stands alone")
//!         .following(Lead::new(&x, Aspect::DType)) // a trail
//!         .detail(move |report| report.repairs.extend(work_out_a_repair(&x))); // only run if it is shown
//!     reports.push(report);
//!     Some(())
//! }
//! ```
//!
//! [`Report::of_fault`] makes a report from a rule's fault, and [`Kind`] says how it merges with others. A repair is a
//! list of graph edits (`fixes::Plan` helps to build one). It need not be sure to work: each is tried on a fork before
//! it is offered. One that holds an inferred size or dtype is worked out later, from `fixes::Grounds`, so that it does
//! not rest on a binding or on one caller. Reports made off the keystroke path become diagnostics through [`publish`].

mod arrange;
mod attributes;
mod branches;
mod casts;
mod declarations;
mod directives;
pub(crate) mod division;
mod dtypes;
mod faults;
mod frameworks;
mod frozen;
mod functions;
mod habits;
mod half_literals;
mod header;
mod layouts;
mod lengths;
mod merge;
mod names;
mod operators;
mod order;
mod publish;
mod quotients;
mod redeclare;
mod report;
mod requirements;
mod results;
mod spelling;
mod squeezes;
mod syntax;
mod unused;
mod values;

use rustc_hash::FxHashMap;
use tensorlint_formats::{Document, Problem, Source};
use tensorlint_graph::{Decl, Role};
use tensorlint_ops::{Outcome, Site, Target};

pub(crate) use self::publish::publish;
pub(crate) use self::report::{Kind, Report};
pub use self::spelling::closest;
pub(crate) use self::values::witnessed::add_probed;
use crate::{Inference, ItemView, ScopeView, targets};

/// The most reports gathered for one model.
pub(crate) const MOST_REPORTS: usize = 5_000;
/// The most reports gathered of one thing that is said once a file.
const MOST_REPEATS: usize = 4;

/// One model and what is known of it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub document: &'a Document,
    /// Its position among the document's models.
    pub index: usize,
    pub source: &'a dyn Source,
    pub inference: &'a Inference,
    /// The same, unless the main graph's nodes had to be sorted for `inference`.
    pub as_written: &'a Inference,
}

/// A check of one noted item. Its result means nothing, and is there so that `?` can end it.
type ItemCheck = for<'a> fn(Subject<'a>, &ItemView<'a>, &mut Vec<Report<'a>>) -> Option<()>;
/// A check of one graph as it is written. It is not run again for each call of a function.
type GraphCheck = for<'a> fn(Subject<'a>, &ScopeView<'a>, &mut Vec<Report<'a>>) -> Option<()>;

const ON_ITEM: &[ItemCheck] = &[
    faults::check,
    names::check,
    declarations::check,
    division::check,
    casts::check,
    half_literals::check,
    values::infinite_factor::check,
    values::epsilon::check,
    values::witnessed::check,
    header::check_decl,
    functions::check_node,
    targets::check,
    frameworks::check,
];
const ON_GRAPH: &[GraphCheck] = &[
    order::check,
    names::check_labels,
    names::check_subgraph,
    header::check,
    functions::check,
    unused::check,
    targets::check_model,
];

/// Whether a node that has just been evaluated should be among [`crate::ScopeView::noted`]. The answer serves
/// for every node that differs only in its names.
pub(crate) fn watches_node(site: &Site<'_>, outcome: &Outcome, wanted: &[Target]) -> bool {
    division::watches(site, outcome)
        || casts::watches(site, outcome)
        || half_literals::watches_node(site.node)
        || values::infinite_factor::watches(site)
        || values::epsilon::watches(site)
        || functions::watches_node(site.node)
        || frameworks::watches(site, outcome)
        || targets::watches(site, outcome, wanted)
}

/// Whether a declaration should be among [`crate::ScopeView::noted`].
pub(crate) fn watches_decl(role: Role, decl: &Decl, is_main: bool) -> bool {
    half_literals::watches_decl(decl) || header::watches_decl(role, decl, is_main)
}

/// What is wrong with the text of a model.
pub(crate) fn problems(subject: Subject<'_>) -> Vec<Problem> {
    let mut problems = subject.source.problems();
    problems.extend(directives::Directives::of(subject).problems);
    problems
}

/// Everything that the checks have to say of a model, before it is merged. No trail is followed yet.
pub(crate) fn reports<'a>(subject: Subject<'a>, problems: &[Problem]) -> Vec<Report<'a>> {
    let (mut reports, mut fresh, mut repeats) = (Vec::new(), Vec::new(), FxHashMap::default());
    let scopes = subject.inference.scopes();
    for item in scopes.iter().flat_map(ScopeView::noted) {
        for check in ON_ITEM {
            check(subject, &item, &mut fresh);
        }
        reports.extend(fresh.drain(..).filter(|report| {
            let Kind::Once(key) = report.kind else { return true };
            let count = repeats.entry((report.code, key)).or_insert(0);
            *count += 1;
            *count <= MOST_REPEATS
        }));
        if reports.len() >= MOST_REPORTS {
            break;
        }
    }
    requirements::check(subject, &mut reports);
    for scope in scopes.iter().filter(|scope| scope.call().is_none()) {
        for check in ON_GRAPH {
            check(subject, scope, &mut reports);
        }
    }
    targets::join_with_warnings(&mut reports);
    syntax::drop_consequences(subject, problems, &mut reports);
    reports
}
