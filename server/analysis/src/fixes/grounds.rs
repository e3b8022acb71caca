//! What a fix may rest on.
//!
//! The diagnostics come from the model as the user asked about it, perhaps with `--dim` or `--input`. A fix is written
//! into the model itself, so it is worked out from facts that hold without those, and for every caller of a function.

use std::sync::OnceLock;

use tensorlint_graph::{Edit, ItemId, Name, Type};
use tensorlint_ops::Level;

use super::functions::FunctionIndex;
use super::sizes;
use crate::{Analysis, Diagnostic, Finding, Inference, ItemView, Options, Repair, ScopeView};

/// Other analyses of one version of a document, each made when a fix first needs it.
#[derive(Default)]
pub(crate) struct Variants {
    unbound: OnceLock<Analysis>,
    unbound_diagnostics: OnceLock<Vec<Diagnostic>>,
    guaranteed: OnceLock<Analysis>,
    /// One entry for each model of the document.
    sampled: OnceLock<Vec<OnceLock<Vec<Analysis>>>>,
    functions: OnceLock<Vec<FunctionIndex>>,
}

impl Analysis {
    /// The analysis with no dim or input bound.
    pub fn unbound(&self) -> &Analysis {
        if !self.options().has_bindings() {
            return self;
        }
        self.variants().unbound.get_or_init(|| self.with_options(&self.options().without_bindings()))
    }

    /// The diagnostic that stands for the same fault when nothing is bound. `None` if it takes a binding to show it.
    pub(super) fn unbound_twin<'a>(&'a self, diagnostic: &'a Diagnostic) -> Option<&'a Diagnostic> {
        if !self.options().has_bindings() {
            return Some(diagnostic);
        }
        let all = self.variants().unbound_diagnostics.get_or_init(|| self.unbound().diagnostics());
        all.iter().find(|other| other.code == diagnostic.code && other.range == diagnostic.range)
    }

    /// The analysis that trusts only the inputs' declared types. Other declarations are often left from the sizes that
    /// the model was traced with, and a caller may replace an input's default.
    fn guaranteed(&self) -> &Analysis {
        self.variants().guaranteed.get_or_init(|| {
            let options = Options { ignore_declared: true, ignore_defaults: true, ..self.options().without_bindings() };
            self.with_options(&options)
        })
    }

    /// The analyses at a few sizes that the model at position `source` accepts. There are none if it is static.
    pub(super) fn sampled(&self, source: usize) -> &[Analysis] {
        let all = self.variants().sampled.get_or_init(|| self.models().map(|_| OnceLock::new()).collect());
        all[source].get_or_init(|| sizes::sample(self.unbound(), source))
    }

    pub(super) fn function_index(&self, source: usize) -> &FunctionIndex {
        let index_all = || self.models().map(|(_, inference)| FunctionIndex::of(inference)).collect();
        &self.variants().functions.get_or_init(index_all)[source]
    }
}

/// The facts of one model that a [`Repair::Later`] is worked out from.
#[derive(Clone, Copy)]
pub(crate) struct Grounds<'a> {
    pub analysis: &'a Analysis,
    pub source: usize,
}

impl<'a> Grounds<'a> {
    /// What holds of the model as it is written, if its declarations and defaults are right. Enough for an unsafe fix.
    pub fn declared(self) -> Facts<'a> {
        Facts { inference: self.analysis.unbound().inference(self.source) }
    }

    /// What holds for every input that the model admits. A safe fix needs this.
    pub fn guaranteed(self) -> Facts<'a> {
        Facts { inference: self.analysis.guaranteed().inference(self.source) }
    }
}

/// An inference, read for all the callers of a function at once.
#[derive(Clone, Copy)]
pub(crate) struct Facts<'a> {
    pub inference: &'a Inference,
}

impl<'a> Facts<'a> {
    /// The item in each call that the main graph leads to, or on its own if nothing calls it.
    ///
    /// `None` if those are not the whole story: some calls were not looked into, or a loop around the item was left at
    /// an iteration that fails.
    pub fn instances(self, id: ItemId) -> Option<Vec<ItemView<'a>>> {
        if let Some(item) = self.inference.main().item(id) {
            return Some(vec![item]);
        }
        let (mut called, mut uncalled) = (Vec::new(), Vec::new());
        for scope in self.inference.scopes() {
            if scope.nesting().iter().any(is_cut_short) {
                return None;
            }
            let Some(item) = scope.item(id) else { continue };
            if is_in_failing_loop(&scope) {
                return None;
            } else if scope.is_under_main() {
                called.push(item);
            } else {
                uncalled.push(item);
            }
        }
        Some(if called.is_empty() { uncalled } else { called })
    }

    /// What `build` makes of the node, if that is the same in every call.
    pub fn agreed<T: PartialEq>(self, id: ItemId, build: impl Fn(&ItemView<'a>) -> Option<T>) -> Option<T> {
        let instances = self.instances(id)?;
        let (first, others) = instances.split_first()?;
        let built = build(first)?;
        for other in others {
            if build(other)? != built {
                return None;
            }
        }
        Some(built)
    }

    /// What holds in every call of the type of the value `name`, as the item `id` sees it.
    pub fn type_at(self, id: ItemId, name: Name) -> Option<Type> {
        let mut joined: Option<Type> = None;
        for item in self.instances(id)? {
            let ty = &item.scope().value(name)?.fact().ty;
            joined = Some(joined.map_or_else(|| ty.clone(), |so_far| so_far.join(ty)));
        }
        joined
    }
}

/// Gives the title and the edits of a repair of one node.
type Builder = fn(&ItemView<'_>) -> Option<(String, Vec<Edit>)>;

impl Repair {
    /// A safe repair of a node, for one that is worked out from the node's operands. It is offered only if `build`
    /// gives the same for every input of the model, and in every call.
    pub(crate) fn proven(node: ItemId, build: Builder) -> Repair {
        Repair::later(move |grounds| {
            let (title, edits) = grounds.guaranteed().agreed(node, build)?;
            Some(Repair::safe(title, edits))
        })
    }

    /// Like [`Repair::proven`] for an unsafe repair, which may trust the model's declarations and defaults.
    pub(crate) fn likely(node: ItemId, build: Builder) -> Repair {
        Repair::later(move |grounds| {
            let (title, edits) = grounds.declared().agreed(node, build)?;
            Some(Repair::risky(title, edits))
        })
    }
}

fn is_cut_short(item: &ItemView<'_>) -> bool {
    let is_limit = |finding: &Finding| matches!(finding, Finding::Fault(it) if it.code == crate::code::LIMIT_EXCEEDED);
    item.findings().iter().any(is_limit)
}

fn is_in_failing_loop(scope: &ScopeView<'_>) -> bool {
    let mut inner = scope;
    while let Some(parent) = inner.parent() {
        if inner.function().is_none() && !parent.is("If") && has_failure(inner) {
            return true;
        }
        inner = parent.scope();
    }
    false
}

fn has_failure(scope: &ScopeView<'_>) -> bool {
    let is_failure = |finding: &Finding| matches!(finding, Finding::Fault(fault) if fault.level == Level::Fails);
    scope.noted().iter().any(|item| item.findings().iter().any(is_failure))
        || scope.nesting().iter().flat_map(ItemView::bodies).any(|body| has_failure(&body))
}
