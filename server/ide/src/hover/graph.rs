//! The hover on a graph's name: its size, its cost and what it asks of its inputs.

use tensorlint_analysis::ScopeView;
use tensorlint_analysis::cost::{self, Parameters};
use tensorlint_dims::Dim;
use tensorlint_formats::print;
use tensorlint_graph::{Decl, Graph, List};

use crate::snapshot::View;
use crate::{Markup, show};

/// How many inputs and outputs are listed.
const MOST_LISTED: usize = 8;

pub(super) fn describe(view: &View<'_>, scope: &ScopeView<'_>) -> Option<Markup> {
    let mut markup = Markup::default();
    let graph = scope.graph();
    let listed = |decls: &List<Decl>| {
        let typed = |decl: &Decl| {
            let ty = view.type_name(scope.value(decl.name).map_or(&decl.ty, |value| &value.fact().ty));
            format!("{ty} {}", print::name(&decl.name))
        };
        let shown = decls.iter().take(MOST_LISTED).map(|decl| typed(decl));
        shown.chain((decls.len() > MOST_LISTED).then(|| "…".into())).collect::<Vec<_>>().join(", ")
    };
    markup.block(&format!("{} ({}) => ({})", print::name(&graph.name), listed(&graph.inputs), listed(&graph.outputs)));

    let (mut nodes, parameters) = (0, Parameters::of(graph));
    graph.walk(&mut |graph: &Graph| nodes += show::node_count(graph) as u128);
    let (nodes, size) = (show::counted(nodes, "node"), show::bytes(parameters.bytes()));
    markup.paragraph().text(&format!("{nodes}, {} ({size}).", show::counted(parameters.count(), "parameter")));

    let total = cost::total(scope);
    if total.counted != Dim::ZERO {
        markup.paragraph().text("Multiply-adds: ").code(&show::amount(&total.counted));
        if total.uncounted > 0 {
            markup.text(&format!(", leaving out {} of unknown cost", show::counted(total.uncounted as u128, "node")));
        }
    }
    if scope.is_main() {
        super::dim::requirements(view, |_| true, &mut markup);
    }
    Some(markup)
}
