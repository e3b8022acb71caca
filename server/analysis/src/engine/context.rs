//! What a scope is evaluated under.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rustc_hash::FxHashMap;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_formats::Severity;
use tensorlint_graph::{AttrValue, Dialect, Fact, Function, Header, ItemId, List, Name, Node, TextKind};
use tensorlint_ops::{Resolved, Settings, Target};

use super::memo::Memo;

/// What the user asks for beyond the model itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// Sizes for named dims.
    pub dims: BTreeMap<String, i64>,
    /// Types or values for the main graph's inputs, by name, in place of the declared ones.
    pub inputs: Arc<FxHashMap<Name, Fact>>,
    /// Drops every declared type but the inputs'.
    pub ignore_declared: bool,
    /// Takes no input's default for a constant, since a caller may give another value.
    pub ignore_defaults: bool,
    /// Frameworks to report divergences for. They never change an inferred type.
    pub targets: Vec<Target>,
    /// Severities by code, in place of the usual ones. `None` turns a code off.
    pub severities: BTreeMap<String, Option<Severity>>,
    pub settings: Settings,
}

impl Default for Options {
    fn default() -> Options {
        let (dims, inputs, targets, severities) = Default::default();
        Options {
            dims,
            inputs,
            ignore_declared: false,
            ignore_defaults: false,
            targets,
            severities,
            settings: Settings::INFER,
        }
    }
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

/// How long one update may go on.
#[derive(Clone, Debug)]
pub struct Control {
    /// Set from another thread to stop the update.
    pub cancel: Arc<AtomicBool>,
    /// What is left for kernels and loop iterations, in elements touched.
    pub work: u64,
    /// What is left for nodes in subgraphs and calls. Functions that call each other twice over would never end.
    pub nested_visits: u64,
    /// Drops each value's elements once all its users have run. The result can be read, but not updated again.
    pub releases_values: bool,
    /// In a very large graph, lets a faulty node's results keep their last facts, so that a half-typed statement does
    /// not undo all that follows it. See [`super::Inference::is_provisional`].
    pub holds_facts: bool,
    /// Counts the main graph's items as they are evaluated, for another thread to show.
    pub progress: Arc<AtomicUsize>,
}

impl Default for Control {
    fn default() -> Control {
        let (cancel, progress) = Default::default();
        Control {
            cancel,
            work: u64::MAX,
            nested_visits: 2_000_000,
            releases_values: false,
            holds_facts: false,
            progress,
        }
    }
}

impl Control {
    pub fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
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
#[derive(Clone)]
pub(super) struct Context {
    pub(super) common: Arc<Common>,
    pub(super) header: Arc<Header>,
    pub(super) settings: Settings,
    /// The attributes of the call that the scope is in; `None` where there is no call to resolve references against.
    pub(super) attributes: Option<Arc<[(Name, AttrValue)]>>,
    /// The inputs of the function that the call leaves out.
    pub(super) omitted: Vec<Name>,
    /// What the names of its symbols start with.
    pub(super) prefix: Arc<str>,
    /// Sets its opaque symbols apart from those of other scopes.
    pub(super) key: u64,
    pub(super) is_main: bool,
}

impl Default for Context {
    fn default() -> Context {
        let (common, header, omitted, prefix) = Default::default();
        Context { common, header, settings: Settings::INFER, attributes: None, omitted, prefix, key: 0, is_main: false }
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Context) -> bool {
        (Arc::ptr_eq(&self.common, &other.common) || self.common == other.common)
            && (&self.header.opsets, self.header.broken) == (&other.header.opsets, other.header.broken)
            && (self.settings, self.key, self.is_main) == (other.settings, other.key, other.is_main)
            && (&self.attributes, &self.omitted) == (&other.attributes, &other.omitted)
    }
}

/// A model's functions.
#[derive(Default)]
pub(super) struct Library {
    pub(super) functions: List<Function>,
    by_name: FxHashMap<[Name; 3], Arc<Function>>,
}

impl Library {
    pub(super) fn new(functions: &List<Function>) -> Library {
        let by_name = functions.iter().rev().map(|function| (Library::key(function), function.clone())).collect();
        Library { functions: functions.clone(), by_name }
    }

    pub(super) fn key(function: &Function) -> [Name; 3] {
        [function.domain, function.body.name, function.overload]
    }

    /// The function that `node` calls. A standard op that exists at this opset wins over a function of its name.
    pub(super) fn callee(&self, node: &Node, resolved: Resolved) -> Option<&Arc<Function>> {
        let function = self.by_name.get(&[node.canonical_domain(), node.op, node.overload])?;
        let in_force = resolved.schema.filter(|schema| resolved.opset.is_none_or(|opset| schema.since <= opset));
        in_force.is_none_or(|schema| schema.runtime_only).then_some(function)
    }
}

/// The state of one update, shared by all the scopes that it reaches.
pub(super) struct Pass<'a> {
    pub(super) control: &'a mut Control,
    pub(super) library: Arc<Library>,
    /// The bodies of the functions being called, outermost first.
    pub(super) calls: Vec<ItemId>,
    pub(super) depth: usize,
    /// How many items have been evaluated.
    pub(super) visits: usize,
    pub(super) memo: Memo,
    resolved: FxHashMap<(Name, Name, i64), Resolved>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(control: &'a mut Control, library: Arc<Library>) -> Pass<'a> {
        Pass {
            control,
            library,
            calls: Vec::new(),
            depth: 0,
            visits: 0,
            memo: Memo::default(),
            resolved: FxHashMap::default(),
        }
    }

    pub(super) fn resolve(&mut self, node: &Node, header: &Header) -> Resolved {
        let Some(opset) = header.opset(node.canonical_domain()) else { return Resolved::of(node, header) };
        *self.resolved.entry((node.domain, node.op, opset)).or_insert_with(|| Resolved::of(node, header))
    }
}
