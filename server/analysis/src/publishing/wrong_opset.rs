//! Several nodes that are invalid only at the imported opset have one cause: the import.

use std::collections::BTreeMap;

use tensorlint_formats::Severity;
use tensorlint_graph::{Name, Opset, Part, code};
use tensorlint_ops::conforms;
use tensorlint_ops::schema::{self, Schema};

use crate::drafting::Draft;
use crate::editing::upgrading;
use crate::trail::Note;

/// A draft about a node that is valid at another opset.
struct Misfit {
    draft: usize,
    imported: i64,
    /// The nearest opset at which it is valid.
    fitting: i64,
}

/// Words the first of each such group for all of it. Gives pairs of a draft and the one that it is merged into.
pub(super) fn gather(drafts: &mut [Draft<'_>]) -> Vec<(usize, usize)> {
    let mut groups: BTreeMap<(&str, bool), Vec<Misfit>> = BTreeMap::new();
    for (index, draft) in drafts.iter().enumerate() {
        if let Some((domain, misfit)) = misfit(index, draft) {
            groups.entry((domain.as_str(), misfit.fitting > misfit.imported)).or_default().push(misfit);
        }
    }
    let mut merges = Vec::new();
    for ((domain, is_too_old), misfits) in groups {
        let first = &misfits[0];
        if misfits.iter().all(|other| drafts[other.draft].place.item == drafts[first.draft].place.item) {
            continue;
        }
        merges.extend(misfits[1..].iter().map(|other| (other.draft, first.draft)));
        let versions = misfits.iter().map(|misfit| misfit.fitting);
        let version = if is_too_old { versions.max() } else { versions.min() }.unwrap_or(first.fitting);
        blame_import(&mut drafts[first.draft], Opset { domain: Name::new(domain), version }, is_too_old);
    }
    merges
}

fn blame_import(draft: &mut Draft<'_>, fitting: Opset, is_too_old: bool) {
    let (how, bound) = if is_too_old { ("old", "later") } else { ("new", "earlier") };
    draft.message += &format!(
        "; the import is too {how} for several nodes, which are written for opset {} or {bound}",
        fitting.version
    );
    if let Some(header) = draft.item.as_ref().map(|item| item.scope().header()) {
        let position = header.opsets.iter().position(|opset| opset.domain == fitting.domain);
        let place = header.id.at(position.map_or(Part::Whole, Part::Opset));
        draft.related.push(Note { place, message: "the opset is imported here".into() });
    }
    if is_too_old {
        draft.fixes.push(upgrading(fitting));
    }
}

fn misfit(index: usize, draft: &Draft<'_>) -> Option<(Name, Misfit)> {
    let item = draft.item.as_ref().filter(|_| draft.severity == Severity::Error)?;
    let is_about_form = matches!(
        draft.code,
        code::OP_NOT_IN_OPSET | code::UNKNOWN_ATTRIBUTE | code::MISSING_ATTRIBUTE | code::OPERAND_COUNT
    );
    if !is_about_form && draft.code != code::UNSUPPORTED_DTYPE {
        return None;
    }
    let (node, resolved) = (item.node()?, item.resolved()?);
    let (own, imported) = (resolved.schema?, resolved.opset?);
    let takes_operands = |schema: &Schema| {
        (0..node.inputs.len()).all(|operand| match item.input(operand).zip(schema.input(operand)) {
            Some((value, formal)) => schema.constraints[formal.constraint].allows(&value.fact().ty),
            None => true,
        })
    };
    let fits = |schema: &Schema| !schema.runtime_only && conforms(node, schema) && takes_operands(schema);
    if own.since <= imported && fits(own) {
        return None;
    }
    let versions = schema::versions(&node.canonical_domain(), &node.op);
    let later = versions.iter().find(|schema| schema.since > imported && fits(schema)).map(|schema| schema.since);
    let earlier = || versions.windows(2).rfind(|pair| pair[1].since <= imported && fits(&pair[0]));
    let fitting = later.or_else(|| Some(earlier()?[1].since - 1))?;
    Some((node.canonical_domain(), Misfit { draft: index, imported, fitting }))
}
