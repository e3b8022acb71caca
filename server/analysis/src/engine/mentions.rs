//! Every place that names a value.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Graph, Name, Node, Part, Place};

use super::view::{ItemView, ValueView};

impl ValueView<'_> {
    /// The places that name it, each with whether it defines it. Definitions come first.
    pub fn mentions(&self) -> Vec<(Place, bool)> {
        let (name, mut places) = (self.name(), Vec::new());
        let mut add = |item: &ItemView<'_>, is_definition: bool| match item.node() {
            Some(node) if is_definition => {
                places.extend(positions(&node.outputs, name).map(|index| (node.id.at(Part::Output(index)), true)));
            }
            Some(node) => of_operands(node, name, &mut places),
            None => places.push((item.id().at(Part::Name), is_definition)),
        };
        self.definers().iter().for_each(|item| add(item, true));
        // An output both reads and declares its value.
        let users = self.users().into_iter().filter(|item| item.node().is_some());
        users.chain(self.declarations()).for_each(|item| add(&item, false));
        let mut seen = FxHashSet::default();
        places.retain(|(place, _)| seen.insert(*place));
        places
    }
}

fn positions(names: &[Name], name: Name) -> impl Iterator<Item = usize> {
    (0..names.len()).filter(move |&index| names[index] == name)
}

/// Where `node` reads `name`, itself or in its subgraphs. The reader bounds their depth.
fn of_operands(node: &Node, name: Name, places: &mut Vec<(Place, bool)>) {
    places.extend(positions(&node.inputs, name).map(|index| (node.id.at(Part::Input(index)), false)));
    for graph in node.subgraphs().filter(|graph| !defines(graph, name)) {
        let decls = graph.outputs.iter().chain(graph.locals.iter()).filter(|decl| decl.name == name);
        places.extend(decls.map(|decl| (decl.id.at(Part::Name), false)));
        graph.nodes.iter().for_each(|node| of_operands(node, name, places));
    }
}

fn defines(graph: &Graph, name: Name) -> bool {
    let initializers = graph.locals.iter().filter(|decl| decl.data.is_some());
    graph.inputs.iter().chain(initializers).any(|decl| decl.name == name)
        || graph.nodes.iter().any(|node| node.outputs.contains(&name))
}
