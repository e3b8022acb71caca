//! Reading `ModelProto` straight to a [`Model`].
//!
//! Each list of the model has one item for each entry of its repeated field, in order, which saving relies on.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use tensorlint_graph::{
    AttrKind, AttrValue, Attribute, Decl, Function, Graph, Header, ItemId, List, Literal, Model, Name, Node, Opset,
    Part, Place, Type, limits, prefetch,
};

use super::tensor::{read_entry, read_sparse, read_tensor_eagerly};
use super::types::{read_type, too_deep};
use super::view::SHOWN_ELEMENTS;
use crate::mapped::Mapped;
use crate::print;
use crate::protobuf::schema::{attribute, function, graph, model, node, opset, value_info};
use crate::protobuf::{Parsed, Wire};
use crate::repeats::{LONGEST_TENSOR, Repeats};

/// Fewer nodes or declarations than this are not worth waking other threads for.
const PARALLEL_ITEMS: usize = 4096;

/// In bytes.
const LOOK_AHEAD: usize = 2048;

/// A model, and the header fields that [`Header`] has no place for, as text.
pub struct Read {
    pub model: Model,
    pub header_fields: Vec<String>,
    /// The attributes whose fields do not go together, and how. The model has the likeliest reading of each.
    pub malformed: Vec<(Place, &'static str)>,
}

/// Reads the model that is `bytes` of `mapped`, and whose external data is in `folder`.
pub fn read_model(bytes: &Bytes, mapped: &Mapped, folder: Option<&Path>) -> Parsed<Read> {
    let mut header = Header { id: ItemId(1), ..Header::default() };
    let (mut graphs, mut functions, mut metadata) = (Vec::new(), Vec::new(), Vec::new());
    let mut shown = BTreeMap::new();
    for field in model::SCHEMA.read(bytes) {
        let field = field?;
        let mut show = |key: &str| -> Parsed<()> {
            let text = field.text()?;
            shown.insert(field.number, (!text.is_empty()).then(|| format!("{key}: {}", print::string(&text))));
            Ok(())
        };
        match field.number {
            model::IR_VERSION => header.ir_version = Some(field.integer()?),
            model::OPSET_IMPORT => header.opsets.push(read_opset(field.bytes()?)?),
            model::GRAPH => graphs.push(field.bytes()?),
            model::FUNCTIONS => functions.push(field.bytes()?),
            model::PRODUCER_NAME => {
                header.producer = Some(field.text()?.into());
                show("producer_name")?;
            }
            model::PRODUCER_VERSION => show("producer_version")?,
            model::DOMAIN => show("domain")?,
            model::DOC_STRING => show("doc_string")?,
            model::MODEL_VERSION => {
                let version = field.integer()?;
                shown.insert(field.number, (version != 0).then(|| format!("model_version: {version}")));
            }
            model::METADATA_PROPS => {
                let (key, value) = read_entry(field.bytes()?)?;
                metadata.push(format!("\n    {}: {}", print::string(&key), print::string(&value)));
            }
            _ => {}
        }
    }
    if graphs.is_empty() {
        return Err("it holds no graph".to_owned().into());
    }
    let mut header_fields: Vec<_> = shown.into_values().flatten().collect();
    if !metadata.is_empty() {
        header_fields.push(format!("metadata_props: [{}\n  ]", metadata.join(",")));
    }
    let file = File { bytes, mapped, folder, needs_types: header.ir_version > Some(1), is_in_function: false };
    let mut reader = Reader { file, next_id: 2, nodes: 0, depth: 0, malformed: Vec::new() };
    let graph = reader.graph(&graphs)?;
    reader.file.is_in_function = true;
    let functions = functions.into_iter().map(|bytes| reader.function(bytes)).collect::<Parsed<Vec<_>>>()?;
    let model = Model { header: Arc::new(header), graph, functions: functions.into(), ..Model::default() };
    Ok(Read { model, header_fields, malformed: reader.malformed })
}

fn read_opset(bytes: &[u8]) -> Parsed<Opset> {
    let mut read = Opset { domain: Name::EMPTY, version: 0 };
    for field in opset::SCHEMA.read(bytes) {
        let field = field?;
        match field.number {
            opset::DOMAIN => read.domain = field.name()?,
            opset::VERSION => read.version = field.integer()?,
            _ => {}
        }
    }
    Ok(read)
}

/// Reads what needs ids, in order, so that they are the same on every run.
struct Reader<'a> {
    file: File<'a>,
    next_id: usize,
    nodes: usize,
    depth: usize,
    malformed: Vec<(Place, &'static str)>,
}

/// Reads what any thread can.
#[derive(Clone, Copy)]
struct File<'a> {
    bytes: &'a Bytes,
    mapped: &'a Mapped,
    folder: Option<&'a Path>,
    /// The first IR version had no `type` in an attribute.
    needs_types: bool,
    is_in_function: bool,
}

/// What the [`Reader`] has still to do about an attribute.
enum Pending<'a> {
    /// Read its graph from this message.
    Graph(&'a [u8]),
    /// Note what is wrong with it.
    Flaw(&'static str),
}

/// A node or a declaration that has its id, and is still to be read.
type Message<'a> = (ItemId, &'a [u8]);

/// A node, and the attributes of it that are pending, by index.
type ReadNode<'a> = (Arc<Node>, Vec<(usize, Pending<'a>)>);

impl<'a> Reader<'a> {
    fn id(&mut self) -> Parsed<ItemId> {
        self.next_id += 1;
        if self.next_id > 3 * limits::NODES {
            return Err(
                format!("it has more than {} nodes and declarations, which is the limit", 3 * limits::NODES).into()
            );
        }
        Ok(ItemId(self.next_id as u32 - 1))
    }

    /// A message that is written in several pieces is their concatenation.
    fn graph(&mut self, pieces: &[&'a [u8]]) -> Parsed<Arc<Graph>> {
        if self.depth >= limits::NESTING {
            return Err(too_deep("graphs"));
        }
        self.depth += 1;
        let (id, mut name, mut nodes) = (self.id()?, Name::EMPTY, Vec::new());
        let [mut inputs, mut outputs, mut dense, mut sparse, mut infos] = [const { Vec::new() }; 5];
        for field in pieces.iter().flat_map(|piece| graph::SCHEMA.read(piece)) {
            let field = field?;
            match field.number {
                graph::NODE => nodes.push((self.node_id()?, field.bytes()?)),
                graph::NAME => name = field.name()?,
                graph::INPUT => inputs.push((self.id()?, field.bytes()?)),
                graph::OUTPUT => outputs.push((self.id()?, field.bytes()?)),
                graph::VALUE_INFO => infos.push((self.id()?, field.bytes()?)),
                graph::INITIALIZER => dense.push((self.id()?, field.bytes()?)),
                graph::SPARSE_INITIALIZER => sparse.push((self.id()?, field.bytes()?)),
                _ => {}
            }
            if let Wire::Bytes(passed) = field.wire {
                // Only a field tells where the next begins, so each would otherwise wait for memory in turn.
                prefetch(passed.as_ptr().wrapping_add(LOOK_AHEAD), passed.len().min(LOOK_AHEAD));
                self.file.mapped.release(passed);
            }
        }
        let file = self.file;
        let declared = |messages| file.decls(messages, value_info);
        let (inputs, outputs) = (declared(&inputs)?.into_iter().collect(), declared(&outputs)?.into_iter().collect());
        let dense = file.decls(&dense, |id, bytes, _| Ok(initializer(id, file.tensor(bytes)?)))?;
        let sparse = file.decls(&sparse, |id, bytes, _| Ok(initializer(id, file.sparse(bytes)?)))?;
        let locals = dense.into_iter().chain(sparse).chain(declared(&infos)?).collect();
        let nodes = self.nodes(nodes)?;
        self.depth -= 1;
        Ok(Arc::new(Graph { id, name, inputs, outputs, locals, nodes }))
    }

    fn function(&mut self, bytes: &'a [u8]) -> Parsed<Function> {
        let mut read = Function { header: Header { id: self.id()?, ..Header::default() }, ..Function::default() };
        let (id, mut name, mut nodes, mut defaults) = (self.id()?, Name::EMPTY, Vec::new(), Vec::new());
        let [mut inputs, mut outputs, mut infos] = [const { Vec::new() }; 3];
        let mut repeats = Repeats::default();
        for field in function::SCHEMA.read(bytes) {
            let field = field?;
            match field.number {
                function::NAME => name = field.name()?,
                function::DOMAIN => read.domain = field.name()?,
                function::OVERLOAD => read.overload = field.name()?,
                function::OPSET_IMPORT => read.header.opsets.push(read_opset(field.bytes()?)?),
                function::INPUT => inputs.push(Decl { id: self.id()?, name: field.name()?, ..Decl::default() }),
                function::OUTPUT => outputs.push(Decl { id: self.id()?, name: field.name()?, ..Decl::default() }),
                function::VALUE_INFO => infos.push(value_info(self.id()?, field.bytes()?, &mut repeats)?),
                function::NODE => nodes.push((self.node_id()?, field.bytes()?)),
                function::ATTRIBUTE => read.attributes.push((field.name()?, None)),
                function::ATTRIBUTE_PROTO => {
                    defaults.push(match self.file.attribute(field.bytes()?, &mut repeats)? {
                        (default, Some(Pending::Graph(graph))) => {
                            (default.name, Some(AttrValue::Graph(self.graph(&[graph])?)))
                        }
                        (default, _) => (default.name, Some(default.value)),
                    })
                }
                _ => {}
            }
        }
        read.attributes.extend(defaults);
        let (inputs, outputs, locals) = (inputs.into(), outputs.into(), infos.into());
        read.body = Arc::new(Graph { id, name, inputs, outputs, locals, nodes: self.nodes(nodes)? });
        Ok(read)
    }

    fn node_id(&mut self) -> Parsed<ItemId> {
        self.nodes += 1;
        if self.nodes > limits::NODES {
            return Err(format!("it has more than {} nodes, which is the limit", limits::NODES).into());
        }
        self.id()
    }

    fn nodes(&mut self, messages: Vec<Message<'a>>) -> Parsed<List<Node>> {
        let file = self.file;
        let read = file.each(&messages, |id, bytes, repeats| file.node(id, bytes, repeats));
        let finish = |read: Parsed<ReadNode<'a>>| {
            let (mut node, pending) = read?;
            for (index, pending) in pending {
                match pending {
                    Pending::Graph(bytes) => {
                        Arc::make_mut(&mut node).attributes[index].value = AttrValue::Graph(self.graph(&[bytes])?);
                    }
                    Pending::Flaw(flaw) => self.malformed.push((node.id.at(Part::Attribute(index)), flaw)),
                }
            }
            Ok(node)
        };
        read.into_iter().map(finish).collect()
    }
}

fn value_info(id: ItemId, bytes: &[u8], repeats: &mut Repeats) -> Parsed<Decl> {
    let (mut name, mut ty) = (Name::EMPTY, None);
    for field in value_info::SCHEMA.read(bytes) {
        let field = field?;
        match field.number {
            value_info::NAME => name = field.name()?,
            value_info::TYPE => ty = Some(shared_type(field.bytes()?, repeats)?),
            _ => {}
        }
    }
    Ok(Decl { id, name, ty: ty.unwrap_or_default(), data: None })
}

fn shared_type(bytes: &[u8], repeats: &mut Repeats) -> Parsed<Arc<Type>> {
    if let Some(known) = repeats.types.get(bytes) {
        return Ok(known);
    }
    let ty = Arc::new(read_type(bytes, 0)?);
    repeats.types.remember(bytes, &ty);
    Ok(ty)
}

fn initializer(id: ItemId, literal: Arc<Literal>) -> Decl {
    Decl { id, name: literal.name, ty: Arc::new(literal.ty()), data: Some(literal) }
}

impl<'a> File<'a> {
    /// What `read` makes of each message, on every core if there are many.
    fn each<T: Send>(
        &self,
        messages: &[Message<'a>],
        read: impl Fn(ItemId, &'a [u8], &mut Repeats) -> T + Sync,
    ) -> Vec<T> {
        let read_one = |repeats: &mut Repeats, &(id, bytes): &Message<'a>| {
            let item = read(id, bytes, repeats);
            self.mapped.release(bytes);
            item
        };
        if messages.len() < PARALLEL_ITEMS {
            let mut repeats = Repeats::default();
            messages.iter().map(|message| read_one(&mut repeats, message)).collect()
        } else {
            messages.par_iter().with_min_len(PARALLEL_ITEMS / 4).map_init(Repeats::default, read_one).collect()
        }
    }

    fn decls(
        &self,
        messages: &[Message<'a>],
        read: impl Fn(ItemId, &'a [u8], &mut Repeats) -> Parsed<Decl> + Sync,
    ) -> Parsed<Vec<Arc<Decl>>> {
        self.each(messages, |id, bytes, repeats| read(id, bytes, repeats).map(Arc::new)).into_iter().collect()
    }

    fn tensor(&self, bytes: &[u8]) -> Parsed<Arc<Literal>> {
        read_tensor_eagerly(self.bytes.slice_ref(bytes), self.folder)
    }

    fn shared_tensor(&self, bytes: &[u8], repeats: &mut Repeats) -> Parsed<Arc<Literal>> {
        if bytes.len() > LONGEST_TENSOR {
            return self.tensor(bytes);
        } else if let Some(known) = repeats.tensors.get(bytes) {
            return Ok(known);
        }
        let literal = self.tensor(bytes)?;
        // A view refers to any other tensor by its position in the file.
        if literal.is_decoded() && literal.count() <= SHOWN_ELEMENTS {
            repeats.tensors.remember(bytes, &literal);
        }
        Ok(literal)
    }

    fn sparse(&self, bytes: &[u8]) -> Parsed<Arc<Literal>> {
        read_sparse(self.bytes.slice_ref(bytes), self.folder)
    }

    fn node(&self, id: ItemId, bytes: &'a [u8], repeats: &mut Repeats) -> Parsed<ReadNode<'a>> {
        let (mut read, mut pending) = (Node { id, ..Node::default() }, Vec::new());
        for field in node::SCHEMA.read(bytes) {
            let field = field?;
            match field.number {
                node::INPUT => read.inputs.push(field.name()?),
                node::OUTPUT => read.outputs.push(field.name()?),
                node::NAME => read.name = field.text()?.into(),
                node::OP_TYPE => read.op = field.name()?,
                node::DOMAIN => read.domain = field.name()?,
                node::OVERLOAD => read.overload = field.name()?,
                node::ATTRIBUTE => {
                    let (attribute, left) = self.attribute(field.bytes()?, repeats)?;
                    pending.extend(left.map(|left| (read.attributes.len(), left)));
                    // Most nodes have one attribute at most, and a vector's first growth is to four.
                    if read.attributes.is_empty() {
                        read.attributes.reserve_exact(1);
                    }
                    read.attributes.push(attribute);
                }
                _ => {}
            }
        }
        Ok((Arc::new(read), pending))
    }

    fn attribute(&self, bytes: &'a [u8], repeats: &mut Repeats) -> Parsed<(Attribute, Option<Pending<'a>>)> {
        let (mut name, mut reference, mut declared, mut held) = (Name::EMPTY, Name::EMPTY, None, None);
        let mut holds_two_kinds = false;
        let (mut float, mut integer, mut string) = (0.0, 0, "".into());
        let [mut tensor, mut sparse, mut graph, mut ty] = [&bytes[..0]; 4];
        let (mut floats, mut integers, mut strings) = (Vec::new(), Vec::new(), Vec::new());
        for field in attribute::SCHEMA.read(bytes) {
            let field = field?;
            match field.number {
                attribute::NAME => name = field.name()?,
                attribute::REF_ATTR_NAME => reference = field.name()?,
                attribute::TYPE => declared = AttrKind::from_code(field.integer()?),
                attribute::F => float = field.float()?,
                attribute::I => integer = field.integer()?,
                attribute::S => string = field.text()?,
                attribute::T => tensor = field.bytes()?,
                attribute::SPARSE_TENSOR => sparse = field.bytes()?,
                attribute::G => graph = field.bytes()?,
                attribute::TP => ty = field.bytes()?,
                attribute::FLOATS => {
                    floats.extend(field.fixed(4)?.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)))
                }
                attribute::INTS => field.integers(|value| integers.push(value))?,
                attribute::STRINGS => strings.push(field.text()?.into()),
                _ => {}
            }
            if let Some(&(kind, _)) = VALUE_FIELDS.iter().find(|row| row.1 == field.number) {
                holds_two_kinds |= *held.get_or_insert(kind) != kind;
            }
        }
        // A proto3 writer leaves out a value that is 0 or empty.
        let value = match held.filter(|_| !holds_two_kinds).or(declared) {
            // Outside a function, runtimes pass over a reference that stands beside a value.
            _ if !reference.is_empty() && (self.is_in_function || held.is_none()) => {
                AttrValue::Reference(reference, declared)
            }
            Some(AttrKind::Float) => AttrValue::Float(float),
            Some(AttrKind::Int) => AttrValue::Int(integer),
            Some(AttrKind::String) => AttrValue::String(string.into()),
            Some(AttrKind::Tensor) => AttrValue::Tensor(self.shared_tensor(tensor, repeats)?),
            Some(AttrKind::SparseTensor) => AttrValue::SparseTensor(self.sparse(sparse)?),
            Some(AttrKind::Type) => AttrValue::Type(Arc::<Type>::new(read_type(ty, 0)?)),
            Some(AttrKind::Floats) => AttrValue::Floats(floats.into()),
            Some(AttrKind::Ints) => AttrValue::Ints(integers.into()),
            Some(AttrKind::Strings) => AttrValue::Strings(strings.into()),
            kind => AttrValue::Unread(kind),
        };
        let pending = if declared.is_none() && self.needs_types && reference.is_empty() {
            Some(Pending::Flaw("it does not say its type"))
        } else if holds_two_kinds || held.zip(declared).is_some_and(|(held, declared)| held != declared) {
            Some(Pending::Flaw("it holds a value of another type than it says"))
        } else if matches!(value, AttrValue::Unread(Some(AttrKind::Graph))) {
            Some(Pending::Graph(graph))
        } else {
            None
        };
        Ok((Attribute { name, value }, pending))
    }
}

/// The field of `AttributeProto` that holds each kind of value.
pub const VALUE_FIELDS: [(AttrKind, u32); 14] = [
    (AttrKind::Float, attribute::F),
    (AttrKind::Int, attribute::I),
    (AttrKind::String, attribute::S),
    (AttrKind::Tensor, attribute::T),
    (AttrKind::Graph, attribute::G),
    (AttrKind::Floats, attribute::FLOATS),
    (AttrKind::Ints, attribute::INTS),
    (AttrKind::Strings, attribute::STRINGS),
    (AttrKind::Tensors, attribute::TENSORS),
    (AttrKind::Graphs, attribute::GRAPHS),
    (AttrKind::SparseTensor, attribute::SPARSE_TENSOR),
    (AttrKind::SparseTensors, attribute::SPARSE_TENSORS),
    (AttrKind::Type, attribute::TP),
    (AttrKind::Types, attribute::TYPE_PROTOS),
];
