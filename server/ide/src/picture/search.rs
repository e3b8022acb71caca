//! Finding a node or a declaration by a piece of its name or of its op.

use std::ops::Range;

use tensorlint_graph::{ItemId, Name, Part};

use super::LONGEST_LABEL;
use crate::markup::excerpt;
use crate::{Snapshot, show};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// A node's operator. It is empty for a declaration.
    pub title: String,
    pub name: String,
    pub range: Range<usize>,
}

impl Snapshot<'_> {
    /// The first `limit` items of the model at `offset` that have each of the `words`, in any case, and how many do.
    pub fn search(self, offset: Option<usize>, words: &str, limit: usize) -> Option<(Vec<Match>, usize)> {
        let view = offset.and_then(|offset| self.view_at(offset)).or_else(|| self.views().next())?;
        let (origins, words) = (self.document.origins(), words.to_lowercase());
        let (mut matches, mut count) = (Vec::new(), 0);
        let mut consider = |id: ItemId, part: Part, title: String, name: Name, more: &str| {
            let said = format!("{title} {name} {more}").to_lowercase();
            if !name.is_inline() && words.split_whitespace().all(|word| said.contains(word)) {
                count += 1;
                let range = (count <= limit).then(|| view.locate(id, part)).flatten();
                matches.extend(range.map(|range| Match { title, name: excerpt(&name, LONGEST_LABEL), range }));
            }
        };
        view.source.model().walk(&mut |graph| {
            for node in graph.nodes.iter() {
                let origin = origins.of(view.source, node);
                let module = origin.as_ref().and_then(|origin| origin.module());
                let more: Vec<&str> = node.outputs.iter().map(|name| name.as_str()).chain(module).collect();
                consider(node.id, Part::Op, show::operator(node), node.label(), &more.join(" "));
            }
            for decl in graph.inputs.iter().chain(graph.locals.iter().filter(|decl| decl.data.is_some())) {
                consider(decl.id, Part::Name, String::new(), decl.name, "");
            }
        });
        Some((matches, count))
    }
}
