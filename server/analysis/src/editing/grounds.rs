//! What a fix may rest on.
//!
//! The diagnostics come from the model as the user asked about it, perhaps with `--dim` or `--input`. A fix is written
//! into the model itself, so it is worked out from facts that hold without those, and for every caller of a function.

use tensorlint_graph::{ItemId, Model, Name, Type, code};
use tensorlint_ops::Level;

use crate::engine::{Inference, ItemView, ScopeView};

/// What a fix that is worked out later may ask about its model. Each inference is made when it is first needed.
pub(crate) trait Grounds {
    /// The model as it is written.
    fn model(&self) -> &Model;

    /// What holds with no dim or input bound, if the declarations and defaults are right. Enough for an unsafe fix.
    fn declared(&self) -> Facts<'_>;

    /// What holds for every input that the model admits. A safe fix needs this.
    fn guaranteed(&self) -> Facts<'_>;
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

fn is_cut_short(item: &ItemView<'_>) -> bool {
    item.rule_faults().any(|fault| fault.code == code::LIMIT_EXCEEDED)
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
    scope.noted().iter().flat_map(ItemView::rule_faults).any(|fault| fault.level == Level::Fails)
        || scope.nesting().iter().flat_map(ItemView::bodies).any(|body| has_failure(&body))
}
