//! Lowering models, functions, graphs and headers. Their lists come ready from the unit's holes.

use std::sync::Arc;

use tensorlint_graph::{Function, Graph, Header, ItemId, List, Model, Name, Opset, TextKind};
use tensorlint_graph::{closest, code};

use super::Lower;
use crate::onnx_text::fault::{self, excerpt};
use crate::onnx_text::syntax::{Field, Rule, Syntax};
use crate::onnx_text::units::{Item, Items};

const MODEL_KEYS: &[&str] = &[
    "ir_version",
    "opset_import",
    "producer_name",
    "producer_version",
    "domain",
    "model_version",
    "doc_string",
    "metadata_props",
];
const FUNCTION_KEYS: &[&str] = &["domain", "opset_import", "doc_string", "overload"];

impl Lower<'_, '_> {
    pub(super) fn model(&mut self, root: Option<Syntax<'_>>, id: ItemId, old: Option<&Item>) -> Model {
        let mut model = Model::default();
        if let Some(Items::Functions(functions)) = self.piece.holes.last().map(|hole| &hole.run.items) {
            model.functions = functions.clone();
        }
        match root {
            Some(root) if self.piece.is_function => {
                model.kind = TextKind::Function;
                model.functions.splice(0..0, [Arc::new(self.function(root, id))]);
            }
            Some(root) => {
                let header = self.header(root, id).header;
                if self.reader.options.gets_initializers {
                    // As with bare statements, operands may be defined elsewhere.
                    model.kind = TextKind::Nodes;
                } else if header.id == ItemId::NONE && self.reader.options.is_embedded {
                    model.kind = TextKind::Graph;
                }
                model.header = match old {
                    Some(Item::Model(old)) if *old.header == header => old.header.clone(),
                    _ => Arc::new(header),
                };
                model.graph = root.children().last().map(|graph| self.graph(graph)).unwrap_or_default();
            }
            None => {
                model.kind = TextKind::Nodes;
                model.graph = self.with_body(Graph::default(), self.piece.holes.first().map(|hole| hole.opener));
            }
        }
        model
    }

    pub(super) fn function(&mut self, root: Syntax<'_>, id: ItemId) -> Function {
        let mut function = self.header(root, id);
        let Some(definition) = root.children().last() else { return function };
        for parameter in definition.get(Field::Attributes).into_iter().flat_map(Syntax::children) {
            function.attributes.push(if parameter.rule() == Rule::Attribute {
                let attribute = self.attribute(parameter);
                (attribute.name, Some(attribute.value))
            } else {
                (self.name(Some(parameter)), None)
            });
        }
        function.body = self.graph(definition);
        function
    }

    /// The header, and for a function the entries that name it.
    fn header(&mut self, root: Syntax<'_>, id: ItemId) -> Function {
        let mut read = Function::default();
        let Some(syntax) = root.children().find(|child| child.rule() == Rule::Header) else { return read };
        let was_broken = self.piece.broken;
        read.header.id = id;
        for entry in syntax.children() {
            if let (Some(key), Some(value)) = (entry.get(Field::Key), entry.get(Field::Value)) {
                self.header_entry(key, value, &mut read);
            }
        }
        read.header.broken |= self.piece.header_broken || self.piece.broken && !was_broken;
        read
    }

    fn header_entry(&mut self, key: Syntax<'_>, value: Syntax<'_>, read: &mut Function) {
        let (keys, owner) = if self.piece.is_function { (FUNCTION_KEYS, "function") } else { (MODEL_KEYS, "model") };
        let Some(&word) = keys.iter().find(|&&known| known == self.text(key)) else {
            let message =
                format!("a {owner}'s header has no entry {}; it takes {}", excerpt(self.text(key)), keys.join(", "));
            let fault = fault::error(code::SYNTAX_ERROR, self.range(key), message);
            read.header.broken = true;
            return self.error(match closest(self.text(key), keys.iter().copied()) {
                Some(meant) => fault.write(false, meant),
                None => fault,
            });
        };
        let (rule, wanted) = match word {
            "ir_version" | "model_version" => (Rule::Integer, "a whole number"),
            "opset_import" => (Rule::Dictionary, "a list such as `[\"\" : 21]`"),
            "metadata_props" => (Rule::Dictionary, "a list such as `[\"key\" : \"value\"]`"),
            _ => (Rule::String, "a string"),
        };
        if value.rule() != rule {
            read.header.broken = true;
            return self.syntax_error(value, format!("`{word}` takes {wanted}"));
        }
        match word {
            "ir_version" => read.header.ir_version = Some(self.integer(value)),
            "model_version" => read.header.model_version = Some(self.integer(value)),
            "metadata_props" => {
                read.header.metadata = [&*read.header.metadata, &self.string_pairs(value)].concat().into()
            }
            "opset_import" => value.children().for_each(|pair| self.opset(pair, &mut read.header)),
            "producer_name" => read.header.producer = Some(self.string(value).into()),
            "producer_version" => read.header.producer_version = Some(self.string(value).into()),
            "doc_string" => read.header.doc_string = Some(self.string(value).into()),
            "domain" if self.piece.is_function => read.domain = self.name(Some(value)),
            "domain" => read.header.model_domain = Some(self.string(value).into()),
            "overload" => read.overload = self.name(Some(value)),
            _ => {}
        }
    }

    fn opset(&mut self, pair: Syntax<'_>, header: &mut Header) {
        let Some(version) = pair.get(Field::Value) else { return };
        if version.rule() == Rule::Integer {
            header.opsets.push(Opset { domain: self.name(pair.get(Field::Key)), version: self.integer(version) });
        } else {
            header.broken = true;
            self.syntax_error(version, "an opset's version is a whole number, without quotes");
        }
    }

    pub(super) fn graph(&mut self, syntax: Syntax<'_>) -> Arc<Graph> {
        let decls = |field| {
            let hole = self.hole_after(syntax.get(field).map(Syntax::first));
            match hole.map(|index| &self.piece.holes[index].run.items) {
                Some(Items::Decls(list)) => list.clone(),
                _ => List::default(),
            }
        };
        let graph = Graph {
            name: syntax.get(Field::Name).map_or(Name::EMPTY, |name| self.name(Some(name))),
            inputs: decls(Field::Inputs),
            outputs: decls(Field::Outputs),
            locals: decls(Field::Declarations),
            ..Graph::default()
        };
        self.with_body(graph, syntax.get(Field::Body).map(Syntax::first))
    }

    /// The index of the hole that the token `opener` opens.
    fn hole_after(&self, opener: Option<usize>) -> Option<usize> {
        self.piece.holes.binary_search_by_key(&opener?, |hole| hole.opener).ok()
    }

    /// Completes a graph with the nodes after the token `opener`, keeping its id and, if it is unchanged, its `Arc`.
    fn with_body(&mut self, mut graph: Graph, opener: Option<usize>) -> Arc<Graph> {
        let Some(hole) = self.hole_after(opener).map(|index| &mut self.piece.holes[index]) else {
            return Arc::new(graph);
        };
        if let Items::Nodes(nodes) = &hole.run.items {
            graph.nodes = nodes.clone();
        }
        graph.id = hole.graph.as_ref().map_or_else(|| self.reader.fresh_id(), |old| old.id);
        let unchanged = |old: &Arc<Graph>| {
            let decls = old.inputs.is(&graph.inputs) && old.outputs.is(&graph.outputs) && old.locals.is(&graph.locals);
            decls && old.name == graph.name && old.nodes.is(&graph.nodes)
        };
        let kept = hole.graph.take().filter(unchanged);
        hole.graph.insert(kept.unwrap_or_else(|| Arc::new(graph))).clone()
    }
}
