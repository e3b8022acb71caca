//! What a scope is evaluated under.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Decl, Dialect, Fact, Header, ItemId, Name, Role, TextKind};
use tensorlint_ops::{CallArguments, Functions, Outcome, Site, Target};

use super::memo::Memo;

/// What the user asks for beyond the model itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// Sizes for named dims.
    pub dims: BTreeMap<String, i64>,
    /// Types or values for the main graph's inputs, by name, in place of the declared ones.
    pub inputs: Arc<FxHashMap<Name, Fact>>,
    /// The least and the greatest element of each of these inputs. Only ranges and made-up inputs heed them.
    pub bounds: BTreeMap<Name, (f64, f64)>,
    /// Drops every declared type but the inputs'.
    pub ignore_declared: bool,
    /// Takes no input's default for a constant, since a caller may give another value.
    pub ignore_defaults: bool,
    /// Frameworks to report divergences for. They never change an inferred type.
    pub targets: Vec<Target>,
    /// Severities by code, in place of the usual ones. `None` turns a code off.
    pub severities: BTreeMap<Code, Option<Severity>>,
}

impl Options {
    /// Whether any dim or input is bound.
    pub fn has_bindings(&self) -> bool {
        !self.dims.is_empty() || !self.inputs.is_empty()
    }

    pub fn without_bindings(&self) -> Options {
        Options { dims: BTreeMap::new(), inputs: Arc::default(), ..self.clone() }
    }
}

/// How a job is stopped and followed from another thread.
#[derive(Clone, Debug, Default)]
pub struct Control {
    /// Set from another thread to stop the job.
    pub cancel: Arc<AtomicBool>,
    /// In a very large graph, lets a faulty node's results keep their last facts, so that a half-typed statement does
    /// not undo all that follows it. See [`super::Inference::is_provisional`].
    pub holds_facts: bool,
    /// Whether someone is typing, for whom a core should stay free.
    pub spares_a_core: bool,
    /// Counts the nodes of the main graph that a run has computed.
    pub progress: Arc<AtomicUsize>,
}

impl Control {
    pub fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }
}

/// Tests that pick the items which a check wants to look at, though nothing is wrong with them on their own.
#[derive(Clone, Copy)]
pub(crate) struct Watchers {
    /// Its answer serves for every node that differs only in its names.
    pub node: fn(&Site<'_>, &Outcome, &[Target]) -> bool,
    /// The last argument says whether the declaration is in the main graph.
    pub declaration: fn(Role, &Decl, bool) -> bool,
}

impl Default for Watchers {
    fn default() -> Watchers {
        Watchers { node: |_, _, _| false, declaration: |_, _, _| false }
    }
}

/// What every scope of a model shares. When it changes, everything is evaluated again.
#[derive(Default, PartialEq)]
pub(super) struct Common {
    pub(super) dialect: Dialect,
    pub(super) kind: TextKind,
    pub(super) ignore_declared: bool,
    pub(super) ignore_defaults: bool,
    pub(super) targets: Vec<Target>,
    /// What each dim name of the main graph's inputs stands for: itself, or the size that the user gave.
    pub(super) dims: FxHashMap<Symbol, Dim>,
    /// The domain, name and overload of each function.
    pub(super) functions: Vec<[Name; 3]>,
}

/// What one scope is evaluated under. When it changes, the whole scope is evaluated again.
#[derive(Clone, Default)]
pub(super) struct Context {
    pub(super) common: Arc<Common>,
    pub(super) header: Arc<Header>,
    /// What the call that the scope is in gives it. `None` if it is in no call.
    pub(super) call: Option<Arc<CallArguments>>,
    /// What the names of its symbols start with.
    pub(super) prefix: Arc<str>,
    /// Sets its opaque symbols apart from those of other scopes.
    pub(super) key: u64,
    pub(super) is_main: bool,
}

impl PartialEq for Context {
    fn eq(&self, other: &Context) -> bool {
        (Arc::ptr_eq(&self.common, &other.common) || self.common == other.common)
            && (&self.header.opsets, self.header.broken) == (&other.header.opsets, other.header.broken)
            && (self.key, self.is_main) == (other.key, other.is_main)
            && self.call == other.call
    }
}

/// How many nodes in subgraphs and calls one update evaluates. Functions that call each other twice over would never end.
const MOST_NESTED_VISITS: u64 = 2_000_000;

/// The state of one update, shared by all the scopes that it reaches.
pub(super) struct Pass<'a> {
    pub(super) control: &'a Control,
    pub(super) watchers: Watchers,
    pub(super) nested_visits_left: u64,
    pub(super) functions: Arc<Functions>,
    /// The bodies of the functions being called, outermost first.
    pub(super) calls: Vec<ItemId>,
    pub(super) depth: usize,
    /// How many items have been evaluated.
    pub(super) visits: usize,
    pub(super) memo: Memo,
}

impl<'a> Pass<'a> {
    pub(super) fn new(control: &'a Control, watchers: Watchers, functions: Arc<Functions>) -> Pass<'a> {
        Pass {
            control,
            watchers,
            nested_visits_left: MOST_NESTED_VISITS,
            functions,
            calls: Vec::new(),
            depth: 0,
            visits: 0,
            memo: Memo::default(),
        }
    }
}
