//! The hover on a graph's name: its size, its cost and what it asks of its inputs.

use tensorlint_analysis::ScopeView;
use tensorlint_dims::Dim;
use tensorlint_formats::print;
use tensorlint_graph::{AttrValue, Decl, Graph, List};

use crate::snapshot::View;
use crate::{Markup, cost, show};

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

    let (mut nodes, mut parameters, mut bits) = (0, 0u128, 0u128);
    graph.walk(&mut |graph: &Graph| {
        nodes += show::node_count(graph) as u128;
        let initializers = graph.inputs.iter().chain(graph.locals.iter()).filter_map(|decl| decl.data.as_ref());
        let constants = graph.nodes.iter().filter(|node| node.is("Constant")).filter_map(|node| {
            // Some exporters keep weights in Constant nodes, among scalars and shapes that are no parameters.
            let Some(AttrValue::Tensor(literal)) = node.attribute("value") else { return None };
            (literal.dtype.is_float() && literal.count() > 1).then_some(literal)
        });
        for literal in initializers.chain(constants) {
            parameters += literal.count() as u128;
            bits += literal.count() as u128 * u128::from(literal.dtype.bits());
        }
    });
    let (nodes, size) = (show::counted(nodes, "node"), show::bytes(bits.div_ceil(8)));
    markup.paragraph().text(&format!("{nodes}, {} ({size}).", show::counted(parameters, "parameter")));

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
