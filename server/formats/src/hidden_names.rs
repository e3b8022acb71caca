//! The values that a binary model names in parts which ONNX text cannot show.
//!
//! To the text they may look unused, or free to rename. They are not.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use ropey::Rope;
use rustc_hash::FxHashSet;
use tensorlint_graph::{Name, limits};

use crate::Context;
use crate::mapped::{Mapped, Stamp};
use crate::protobuf::schema::{
    Schema, annotation, attribute, entry, function, graph, model, node, training, value_info,
};

/// The fields of `TrainingInfoProto` that pair an initializer with the value that is to replace it.
const TRAINING_BINDINGS: [u32; 2] = [3, 4];
/// How many bytes at the start of a text are searched for the comment that names its sidecar.
const OPENING_BYTES: usize = 1 << 16;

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

    fn of_model(bytes: &[u8]) -> HiddenNames {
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

/// The contents of a message's fields that have one of `numbers`. Damage is for the model's reader to report.
fn fields<'a>(schema: &'static Schema, message: &'a [u8], numbers: &'a [u32]) -> impl Iterator<Item = &'a [u8]> {
    let wanted = schema.read(message).flatten().filter(|field| numbers.contains(&field.number));
    wanted.filter_map(|field| field.bytes().ok())
}

fn name_of(bytes: &[u8]) -> Name {
    Name::new(&String::from_utf8_lossy(bytes))
}

/// A document's hidden names. They are read when first asked for, and again once the binary model has changed.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Option<(Option<Stamp>, Arc<HiddenNames>)>>);

impl Cache {
    pub fn get(&self, context: &Context, text: &Rope) -> Arc<HiddenNames> {
        let Some(path) = &context.path else { return Arc::default() };
        let is_text =
            matches!(Context::of(path).extension().as_str(), "onnxtxt" | "onnxtext") && path.extension().is_some();
        let stamp = if is_text { None } else { Stamp::of(path).ok() };
        let cached = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, names)) = cached().as_ref().filter(|(then, _)| *then == stamp) {
            return names.clone();
        }
        let from_binary = if is_text { None } else { of_binary(path) };
        let names = Arc::new(from_binary.or_else(|| of_sidecar(path, text)).unwrap_or_default());
        *cached() = Some((stamp, names.clone()));
        names
    }
}

fn of_binary(path: &Path) -> Option<HiddenNames> {
    let file = Mapped::open(path).ok()?;
    crate::signatures::begins_like_a_model(&file.bytes).then(|| HiddenNames::of_model(&file.bytes))
}

fn of_sidecar(path: &Path, text: &Rope) -> Option<HiddenNames> {
    let opening = String::from(text.slice(..text.byte_to_char(text.len_bytes().min(OPENING_BYTES))));
    let sidecar = crate::convert::sidecar::read(&opening, path).ok()??;
    Some(HiddenNames::of_model(&sidecar.model.bytes))
}
