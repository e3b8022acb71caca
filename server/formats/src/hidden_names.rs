//! The values that a binary model names in parts which ONNX text cannot show.
//!
//! To the text they may look unused, or free to rename. They are not.

use rustc_hash::FxHashSet;
use tensorlint_graph::{Name, limits};

use crate::backing::fields;
use crate::protobuf::schema::{annotation, attribute, entry, function, graph, model, node, training, value_info};

/// The fields of `TrainingInfoProto` that pair an initializer with the value that is to replace it.
const TRAINING_BINDINGS: [u32; 2] = [3, 4];

/// Names of values, whichever graph they belong to.
#[derive(Debug, Default)]
pub struct HiddenNames {
    /// Named by a quantization annotation. Saving makes those follow a rename.
    annotated: FxHashSet<Name>,
    /// Read by `training_info`, or by a graph in a list of graphs.
    read: FxHashSet<Name>,
}

impl HiddenNames {
    pub fn is_empty(&self) -> bool {
        self.annotated.is_empty() && self.read.is_empty()
    }

    /// Whether the value must stay in the model.
    pub fn contains(&self, name: Name) -> bool {
        self.annotated.contains(&name) || self.read.contains(&name)
    }

    /// Whether the value must also keep its name.
    pub fn is_read(&self, name: Name) -> bool {
        self.read.contains(&name)
    }

    pub(crate) fn of_model(bytes: &[u8]) -> HiddenNames {
        let mut names = HiddenNames::default();
        for graph in fields(&model::SCHEMA, bytes, &[model::GRAPH]) {
            names.add_graph(graph, false, 0);
        }
        for function in fields(&model::SCHEMA, bytes, &[model::FUNCTIONS]) {
            for node in fields(&function::SCHEMA, function, &[function::NODE]) {
                names.add_node(node, false, 0);
            }
        }
        for info in fields(&model::SCHEMA, bytes, &[model::TRAINING_INFO]) {
            for graph in fields(&training::SCHEMA, info, &[training::INITIALIZATION, training::ALGORITHM]) {
                names.add_graph(graph, true, 0);
            }
            for binding in fields(&training::SCHEMA, info, &TRAINING_BINDINGS) {
                names.read.extend(fields(&entry::SCHEMA, binding, &[entry::KEY, entry::VALUE]).map(name_of));
            }
        }
        names
    }

    fn add_graph(&mut self, bytes: &[u8], is_hidden: bool, depth: usize) {
        if depth > limits::NESTING {
            return;
        }
        for node in fields(&graph::SCHEMA, bytes, &[graph::NODE]) {
            self.add_node(node, is_hidden, depth);
        }
        for noted in fields(&graph::SCHEMA, bytes, &[graph::QUANTIZATION_ANNOTATION]) {
            self.annotated.extend(fields(&annotation::SCHEMA, noted, &[annotation::TENSOR_NAME]).map(name_of));
            for parameter in fields(&annotation::SCHEMA, noted, &[annotation::QUANT_PARAMETER_TENSOR_NAMES]) {
                self.annotated.extend(fields(&entry::SCHEMA, parameter, &[entry::VALUE]).map(name_of));
            }
        }
        if is_hidden {
            for output in fields(&graph::SCHEMA, bytes, &[graph::OUTPUT]) {
                self.read.extend(fields(&value_info::SCHEMA, output, &[value_info::NAME]).map(name_of));
            }
        }
    }

    fn add_node(&mut self, bytes: &[u8], is_hidden: bool, depth: usize) {
        if is_hidden {
            self.read.extend(fields(&node::SCHEMA, bytes, &[node::INPUT]).map(name_of));
        }
        for attribute in fields(&node::SCHEMA, bytes, &[node::ATTRIBUTE]) {
            for graph in fields(&attribute::SCHEMA, attribute, &[attribute::G]) {
                self.add_graph(graph, is_hidden, depth + 1);
            }
            for graph in fields(&attribute::SCHEMA, attribute, &[attribute::GRAPHS]) {
                self.add_graph(graph, true, depth + 1);
            }
        }
    }
}

fn name_of(bytes: &[u8]) -> Name {
    Name::new(&String::from_utf8_lossy(bytes))
}
