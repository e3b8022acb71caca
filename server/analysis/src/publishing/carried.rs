//! Diagnostics for one keystroke in a very large graph that has many.
//!
//! Drawing them all up again would take a hundred times as long as the rest of the keystroke. So those of the last
//! version are moved along with the text, and only the items that have been evaluated since are checked.

use super::{Diagnostic, Directives, Floods, gather, publish, syntax};
use crate::analysis::Analysis;
use crate::diagnostics::too_many_diagnostics;
use crate::engine::HELD_FROM_NODES;

/// With fewer than this, all are drawn up again.
const MANY: usize = 20;

impl Analysis {
    /// A stand-in for [`Analysis::diagnostics`], made from the `shown` ones of an `earlier` version whose items have the
    /// same ids. `moved` says where an offset of that version is now. They offer no fixes, and the earlier ones
    /// lose their trails, which would be most of the message to the editor.
    ///
    /// `None` if the exact ones cost little.
    pub fn carry_over(
        &self,
        earlier: &Analysis,
        shown: &[Diagnostic],
        moved: &dyn Fn(usize) -> usize,
    ) -> Option<Vec<Diagnostic>> {
        let checked = self.checked_models().next().filter(|_| shown.len() >= MANY && self.models().count() == 1)?;
        let (now, before) = (checked.inference.main(), earlier.model(0)?.1.main());
        if now.graph().nodes.len() < HELD_FROM_NODES {
            return None;
        }
        let carry = |diagnostic: &Diagnostic| Diagnostic {
            range: moved(diagnostic.range.start)..moved(diagnostic.range.end),
            related: Vec::new(),
            fixes: Vec::new(),
            ..diagnostic.clone()
        };
        let stands = |diagnostic: &&Diagnostic| match diagnostic.item.map(|id| before.item(id)) {
            Some(Some(old)) => now.item(old.id()).is_some_and(|item| item.is_unchanged(&old)),
            Some(None) => true,
            None => false,
        };
        let mut all: Vec<_> = shown.iter().filter(stands).map(carry).collect();

        let directives = Directives::of(checked.document);
        let text_faults = gather::text_faults(checked, &directives);
        let mut drafts = gather::of_items(checked, now.noted_since(&before).into_iter());
        syntax::drop_consequences(checked, &text_faults, &mut drafts);
        let mut fresh = publish(checked, &directives, text_faults, drafts, Floods::Joined);
        let cut = shown.iter().find(|it| it.code == too_many_diagnostics::CODE).map(carry);
        if let Some(cut) = &cut {
            // What lies past the last one that is shown would go again when typing pauses.
            fresh.retain(|it| it.code != cut.code && (it.item.is_none() || it.range.start <= cut.range.start));
        }
        all.extend(fresh.into_iter().map(|it| Diagnostic { fixes: Vec::new(), ..it }));
        all.sort_by_key(|diagnostic| diagnostic.range.start);
        all.extend(cut);
        Some(all)
    }
}
