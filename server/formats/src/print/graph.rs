//! Attributes, nodes, declarations, graphs, functions and models.

use tensorlint_graph::{AttrKind, AttrValue, Decl, Function, Graph, List, Model, Name, Node, Opset, TextKind, Type};

use super::{Printer, is_bare, is_type_word};

/// The longest signature that stays on one line.
const SIGNATURE_WIDTH: usize = 100;

impl Printer<'_> {
    pub(super) fn model(&mut self, model: &Model, more_fields: &[String]) {
        if model.kind != TextKind::Function {
            let mut fields = Vec::from_iter(model.header.ir_version.map(|version| format!("ir_version: {version}")));
            fields.extend(opset_field(&model.header.opsets));
            fields.extend_from_slice(more_fields);
            self.header(&fields);
            self.name(&model.graph.name);
            self.graph(&model.graph);
            self.push("\n");
        }
        for function in model.functions.iter() {
            self.push(if self.text.is_empty() { "" } else { "\n" });
            self.function(function);
            self.push("\n");
        }
    }

    fn header(&mut self, fields: &[String]) {
        if !fields.is_empty() {
            self.push("<");
            self.lines(fields, ",", |printer, field| printer.push(field));
            self.push(">\n");
        }
    }

    fn function(&mut self, function: &Function) {
        let mut fields = vec![format!("domain: {}", super::string(&function.domain))];
        if !function.overload.is_empty() {
            fields.push(format!("overload: {}", super::string(&function.overload)));
        }
        fields.extend(opset_field(&function.header.opsets));
        self.header(&fields);
        self.name(&function.body.name);
        if !function.attributes.is_empty() {
            self.push(" <");
            self.separated(&function.attributes, ", ", |printer, (name, default)| match default {
                Some(value) => printer.attribute(*name, value),
                None => printer.name(name),
            });
            self.push(">");
        }
        self.graph(&function.body);
    }

    /// All of a graph that follows its name.
    fn graph(&mut self, graph: &Graph) {
        let start = self.text.len();
        let few = graph.inputs.len() + graph.outputs.len() < SIGNATURE_WIDTH;
        if few {
            self.signature(graph, false);
        }
        if !few || self.text.len() - start > SIGNATURE_WIDTH {
            self.text.truncate(start);
            self.signature(graph, true);
        }
        if graph.locals.is_empty() {
            self.push(" {");
        } else {
            self.new_line();
            self.push("<");
            self.lines(graph.locals.iter(), ",", |printer, decl| printer.decl(decl));
            self.push(">");
            self.new_line();
            self.push("{");
        }
        self.lines(graph.nodes.iter(), "", |printer, node| printer.node(node));
        self.push("}");
    }

    fn signature(&mut self, graph: &Graph, tall: bool) {
        let mut list = |before: &str, decls: &List<Decl>| {
            self.push(before);
            if tall && !decls.is_empty() {
                self.lines(decls.iter(), ",", |printer, decl| printer.decl(decl));
            } else {
                self.separated(decls.iter(), ", ", |printer, decl| printer.decl(decl));
            }
            self.push(")");
        };
        list(" (", &graph.inputs);
        list(" => (", &graph.outputs);
    }

    pub(super) fn decl(&mut self, decl: &Decl) {
        match (&decl.data, &*decl.ty) {
            (Some(literal), _) => self.ty(&literal.ty()),
            (None, Type::Unknown) if is_type_word(&decl.name) => return self.string(&decl.name),
            (None, Type::Unknown) => return self.name(&decl.name),
            (None, ty) => self.ty(ty),
        }
        self.push(" ");
        self.name(&decl.name);
        if let Some(literal) = &decl.data {
            self.push(" = ");
            self.data(literal);
        }
    }

    pub(super) fn node(&mut self, node: &Node) {
        if !node.name.is_empty() {
            self.push("[");
            self.name(&node.name);
            self.push("] ");
        }
        self.separated(&node.outputs, ", ", |printer, name| printer.name(name));
        self.push(if node.outputs.is_empty() { "= " } else { " = " });
        if !node.domain.is_empty() {
            if node.domain.split('.').all(is_bare) {
                self.push(&node.domain)
            } else {
                self.string(&node.domain)
            }
            self.push(".");
        }
        self.name(&node.op);
        if !node.overload.is_empty() {
            self.push(":");
            self.name(&node.overload);
        }
        // Operands come before subgraphs, where they would otherwise be many lines from their operator.
        let tall = node.subgraphs().next().is_some();
        if !tall && !node.attributes.is_empty() {
            self.push(" <");
            self.separated(&node.attributes, ", ", |printer, each| printer.attribute(each.name, &each.value));
            self.push(">");
        }
        self.push(" (");
        self.separated(&node.inputs, ", ", |printer, name| printer.name(name));
        self.push(")");
        if tall {
            self.push(" <");
            self.lines(&node.attributes, ",", |printer, each| printer.attribute(each.name, &each.value));
            self.push(">");
        }
    }

    pub(super) fn attribute(&mut self, name: Name, value: &AttrValue) {
        self.name(&name);
        if let Some(kind) = annotation(value) {
            self.push(": ");
            self.push(kind.name());
        }
        self.push(" = ");
        self.attribute_value(value);
    }

    fn attribute_value(&mut self, value: &AttrValue) {
        match value {
            AttrValue::Float(value) => self.float(*value),
            AttrValue::Int(value) => self.show(value),
            AttrValue::String(text) => self.string(text),
            AttrValue::Tensor(literal) | AttrValue::SparseTensor(literal) => self.literal(literal),
            AttrValue::Graph(graph) => {
                self.push(&subgraph_name(&graph.name));
                self.graph(graph);
            }
            AttrValue::Floats(items) => self.list(items.iter().copied(), Self::float),
            AttrValue::Ints(items) => self.list(items.iter(), Self::show),
            AttrValue::Strings(items) => self.list(items.iter(), |printer, text| printer.string(text)),
            AttrValue::Type(ty) if **ty == Type::Unknown => self.push("undefined[]"),
            AttrValue::Type(ty) => self.ty(ty),
            AttrValue::Reference(name, _) => {
                self.push("@");
                self.name(name);
            }
            AttrValue::List(_, items) => self.list(items.iter(), Self::attribute_value),
            AttrValue::Unread(_) => self.push("[]"),
        }
    }

    fn list<T>(&mut self, items: impl Iterator<Item = T>, print: impl Fn(&mut Self, T)) {
        self.push("[");
        self.separated(items, ", ", print);
        self.push("]");
    }
}

fn opset_field(opsets: &[Opset]) -> Option<String> {
    let entry = |opset: &Opset| format!("{} : {}", super::string(&opset.domain), opset.version);
    let entries: Vec<_> = opsets.iter().map(entry).collect();
    (!entries.is_empty()).then(|| format!("opset_import: [{}]", entries.join(", ")))
}

/// The attribute's type, where its value does not show it.
fn annotation(value: &AttrValue) -> Option<AttrKind> {
    match value {
        AttrValue::Floats(items) if items.is_empty() => value.kind(),
        AttrValue::Ints(items) if items.is_empty() => value.kind(),
        AttrValue::Strings(items) if items.is_empty() => value.kind(),
        AttrValue::List(kind, _) => Some(*kind),
        AttrValue::Reference(_, kind) => *kind,
        AttrValue::Unread(Some(kind @ (AttrKind::Graphs | AttrKind::SparseTensors | AttrKind::Types))) => Some(*kind),
        AttrValue::Unread(_) => Some(AttrKind::Tensors),
        _ => None,
    }
}

/// The nearest name that a subgraph can bear: an identifier that does not begin like a type or a number.
fn subgraph_name(name: &str) -> String {
    let plain: String = name.chars().map(|each| if each.is_ascii_alphanumeric() { each } else { '_' }).collect();
    let letters = plain.split(|each: char| !each.is_ascii_alphabetic()).next().unwrap_or_default();
    let numeric = ["inf", "infinity", "nan"].iter().any(|word| letters.eq_ignore_ascii_case(word));
    if is_bare(&plain) && !is_type_word(&plain) && !numeric { plain } else { format!("_{plain}") }
}
