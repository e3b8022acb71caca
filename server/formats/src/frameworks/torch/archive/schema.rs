//! The parts of an archive's JSON that are read. PyTorch defines them in `torch/_export/serde/schema.py`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use tensorlint_graph::DType;

pub(super) const MAJOR_VERSION: i64 = 8;

#[derive(Deserialize)]
pub(super) struct Program<'a> {
    #[serde(borrow)]
    pub graph_module: Module<'a>,
    pub schema_version: Version,
    #[serde(default)]
    pub range_constraints: BTreeMap<String, SizeRange>,
    /// Python expressions over the inputs' sizes, which must hold for the graph to stand for the model.
    #[serde(default)]
    pub guards_code: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Version {
    pub major: i64,
}

#[derive(Deserialize)]
pub(super) struct SizeRange {
    pub min_val: Option<i64>,
    pub max_val: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct Module<'a> {
    #[serde(borrow)]
    pub graph: Graph<'a>,
    #[serde(borrow)]
    pub signature: Signature<'a>,
}

/// A raw value is one of several kinds, to which later versions add. It is parsed when it is needed, so that an unknown
/// kind costs only itself.
#[derive(Deserialize)]
pub(super) struct Signature<'a> {
    /// Each a [`Held`], or a kind that has no stored tensor.
    #[serde(borrow)]
    pub input_specs: Vec<&'a RawValue>,
    /// Each a [`Returned`], or a kind that the caller does not get.
    #[serde(borrow)]
    pub output_specs: Vec<&'a RawValue>,
}

/// An input that the module holds, and the key under which it is stored.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Held {
    Parameter { arg: Named, parameter_name: String },
    Buffer { arg: Named, buffer_name: String },
    TensorConstant { arg: Named, tensor_constant_name: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Returned<'a> {
    UserOutput {
        #[serde(borrow)]
        arg: &'a RawValue,
    },
    LossOutput {
        arg: Named,
    },
}

#[derive(Deserialize)]
pub(super) struct Graph<'a> {
    /// Each an [`Argument`].
    #[serde(borrow)]
    pub inputs: Vec<&'a RawValue>,
    #[serde(borrow)]
    pub outputs: Vec<&'a RawValue>,
    #[serde(borrow)]
    pub nodes: Vec<Node<'a>>,
    pub tensor_values: BTreeMap<String, TensorMeta>,
    #[serde(default)]
    pub sym_int_values: BTreeMap<String, Size>,
}

#[derive(Deserialize)]
pub(super) struct Node<'a> {
    pub target: String,
    #[serde(borrow)]
    pub inputs: Vec<Operand<'a>>,
    #[serde(borrow)]
    pub outputs: Vec<&'a RawValue>,
    #[serde(default)]
    pub metadata: Metadata,
    pub name: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Metadata {
    pub stack_trace: Option<String>,
    pub nn_module_stack: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Operand<'a> {
    pub name: String,
    #[serde(borrow)]
    pub arg: &'a RawValue,
    kind: Option<u8>,
}

impl Operand<'_> {
    pub fn is_by_keyword(&self) -> bool {
        self.kind == Some(2)
    }
}

#[derive(Deserialize)]
pub(super) enum Argument<'a> {
    #[serde(rename = "as_none")]
    None(serde::de::IgnoredAny),
    #[serde(rename = "as_tensor")]
    Tensor(Named),
    #[serde(rename = "as_tensors")]
    Tensors(Vec<Named>),
    #[serde(rename = "as_sym_int")]
    SymInt(Box<Argument<'a>>),
    #[serde(rename = "as_sym_float")]
    SymFloat(Box<Argument<'a>>),
    #[serde(rename = "as_sym_bool")]
    SymBool(Box<Argument<'a>>),
    /// Within those three, a number that the graph computes.
    #[serde(rename = "as_name")]
    Computed(String),
    #[serde(rename = "as_optional_tensor")]
    Optional(Box<Argument<'a>>),
    #[serde(rename = "as_optional_tensors", alias = "as_sym_ints", alias = "as_sym_floats", alias = "as_sym_bools")]
    List(#[serde(borrow)] Vec<&'a RawValue>),
    #[serde(rename = "as_int")]
    Int(i64),
    #[serde(rename = "as_ints")]
    Ints(Vec<i64>),
    /// A number, or a string for what JSON cannot spell.
    #[serde(rename = "as_float")]
    Float(#[serde(borrow)] &'a RawValue),
    #[serde(rename = "as_floats")]
    Floats(#[serde(borrow)] Vec<&'a RawValue>),
    #[serde(rename = "as_bool")]
    Bool(bool),
    #[serde(rename = "as_bools")]
    Bools(Vec<bool>),
    #[serde(rename = "as_string", alias = "as_operator")]
    Text(String),
    #[serde(rename = "as_scalar_type")]
    DType(i64),
    #[serde(rename = "as_memory_format")]
    MemoryFormat(usize),
    #[serde(rename = "as_layout")]
    Layout(i64),
    #[serde(rename = "as_device")]
    Device {
        #[serde(rename = "type")]
        kind: String,
    },
    #[serde(rename = "as_graph")]
    Graph {
        name: String,
        /// A [`Graph`].
        #[serde(borrow)]
        graph: &'a RawValue,
    },
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub name: String,
}

#[derive(Deserialize)]
pub(super) enum Size {
    #[serde(rename = "as_int")]
    Number(i64),
    #[serde(rename = "as_expr")]
    Expression { expr_str: String },
}

#[derive(Deserialize)]
pub(super) struct TensorMeta {
    pub dtype: i64,
    pub sizes: Vec<Size>,
    pub strides: Vec<Size>,
    pub storage_offset: Size,
    pub layout: i64,
}

/// The layout of every tensor that is not sparse.
pub(super) const STRIDED: i64 = 7;

pub(super) const MEMORY_FORMATS: [&str; 5] =
    ["unknown_format", "contiguous_format", "channels_last", "channels_last_3d", "preserve_format"];

/// Where the stored tensors of one kind are, by their keys.
#[derive(Default, Deserialize)]
pub(super) struct Listing {
    pub config: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
pub(super) struct Listed {
    pub path_name: String,
    pub use_pickle: bool,
    pub tensor_meta: Option<TensorMeta>,
}

pub(super) fn dtype(code: i64) -> Option<DType> {
    Some(match code {
        1 => DType::Uint8,
        2 => DType::Int8,
        3 => DType::Int16,
        4 => DType::Int32,
        5 => DType::Int64,
        6 => DType::Float16,
        7 => DType::Float,
        8 => DType::Double,
        10 => DType::Complex64,
        11 => DType::Complex128,
        12 => DType::Bool,
        13 => DType::Bfloat16,
        28 => DType::Uint16,
        29 => DType::Float8E4M3Fn,
        30 => DType::Float8E5M2,
        31 => DType::Float8E4M3Fnuz,
        32 => DType::Float8E5M2Fnuz,
        33 => DType::Float8E8M0,
        34 => DType::Uint32,
        35 => DType::Uint64,
        _ => return None,
    })
}

/// `None` for a kind that this release does not know.
pub(super) fn one_of<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}
