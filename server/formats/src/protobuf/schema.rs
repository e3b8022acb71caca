//! The field numbers of the ONNX messages that we look into.

/// A message's name and those of its fields, for error messages.
#[derive(Debug)]
pub struct Schema {
    pub name: &'static str,
    pub fields: &'static [(u32, &'static str)],
}

impl Schema {
    /// Such as `NodeProto.op_type`.
    pub fn describe(&self, number: u32) -> String {
        match self.fields.iter().find(|field| field.0 == number) {
            Some((_, name)) => format!("{}.{}", self.name, name.to_lowercase()),
            None => format!("field {number} of {}", self.name),
        }
    }

    /// Whether this is `other`.
    pub fn is(&self, other: &Schema) -> bool {
        std::ptr::eq(self, other)
    }

    /// The message that a field holds, and whether the field is repeated.
    pub fn child(&self, number: u32) -> Option<(&'static Schema, bool)> {
        CHILDREN.iter().find(|row| row.1 == number && self.is(row.0)).map(|row| (row.2, row.3))
    }
}

/// A message, one of its fields, the message in that field, and whether it is repeated.
static CHILDREN: &[(&Schema, u32, &Schema, bool)] = &[
    (&model::SCHEMA, model::GRAPH, &graph::SCHEMA, false),
    (&model::SCHEMA, model::OPSET_IMPORT, &opset::SCHEMA, true),
    (&model::SCHEMA, model::METADATA_PROPS, &entry::SCHEMA, true),
    (&model::SCHEMA, model::TRAINING_INFO, &training::SCHEMA, true),
    (&model::SCHEMA, model::FUNCTIONS, &function::SCHEMA, true),
    (&training::SCHEMA, training::INITIALIZATION, &graph::SCHEMA, false),
    (&training::SCHEMA, training::ALGORITHM, &graph::SCHEMA, false),
    (&function::SCHEMA, function::NODE, &node::SCHEMA, true),
    (&function::SCHEMA, function::OPSET_IMPORT, &opset::SCHEMA, true),
    (&function::SCHEMA, function::ATTRIBUTE_PROTO, &attribute::SCHEMA, true),
    (&function::SCHEMA, function::VALUE_INFO, &value_info::SCHEMA, true),
    (&graph::SCHEMA, graph::NODE, &node::SCHEMA, true),
    (&graph::SCHEMA, graph::INITIALIZER, &tensor::SCHEMA, true),
    (&graph::SCHEMA, graph::SPARSE_INITIALIZER, &sparse::SCHEMA, true),
    (&graph::SCHEMA, graph::INPUT, &value_info::SCHEMA, true),
    (&graph::SCHEMA, graph::OUTPUT, &value_info::SCHEMA, true),
    (&graph::SCHEMA, graph::VALUE_INFO, &value_info::SCHEMA, true),
    (&node::SCHEMA, node::ATTRIBUTE, &attribute::SCHEMA, true),
    (&attribute::SCHEMA, attribute::T, &tensor::SCHEMA, false),
    (&attribute::SCHEMA, attribute::G, &graph::SCHEMA, false),
    (&attribute::SCHEMA, attribute::TP, &ty::SCHEMA, false),
    (&attribute::SCHEMA, attribute::SPARSE_TENSOR, &sparse::SCHEMA, false),
    (&attribute::SCHEMA, attribute::TENSORS, &tensor::SCHEMA, true),
    (&attribute::SCHEMA, attribute::GRAPHS, &graph::SCHEMA, true),
    (&attribute::SCHEMA, attribute::SPARSE_TENSORS, &sparse::SCHEMA, true),
    (&sparse::SCHEMA, sparse::VALUES, &tensor::SCHEMA, false),
    (&sparse::SCHEMA, sparse::INDICES, &tensor::SCHEMA, false),
    (&value_info::SCHEMA, value_info::TYPE, &ty::SCHEMA, false),
    (&ty::SCHEMA, ty::TENSOR_TYPE, &tensor_type::SCHEMA, false),
    (&ty::SCHEMA, ty::SPARSE_TENSOR_TYPE, &tensor_type::SCHEMA, false),
    (&ty::SCHEMA, ty::SEQUENCE_TYPE, &container_type::SCHEMA, false),
    (&ty::SCHEMA, ty::OPTIONAL_TYPE, &container_type::SCHEMA, false),
    (&ty::SCHEMA, ty::MAP_TYPE, &map_type::SCHEMA, false),
    (&container_type::SCHEMA, container_type::ELEM_TYPE, &ty::SCHEMA, false),
    (&map_type::SCHEMA, map_type::VALUE_TYPE, &ty::SCHEMA, false),
    (&tensor_type::SCHEMA, tensor_type::SHAPE, &shape::SCHEMA, false),
    (&shape::SCHEMA, shape::DIM, &dimension::SCHEMA, true),
];

macro_rules! messages {
    ($($module:ident $name:literal { $($field:ident = $number:literal),* })*) => {$(
        pub mod $module {
            $(pub const $field: u32 = $number;)*
            pub static SCHEMA: $crate::protobuf::schema::Schema =
                $crate::protobuf::schema::Schema { name: $name, fields: &[$(($field, stringify!($field))),*] };
        }
    )*};
}
pub(crate) use messages;

messages! {
    model "ModelProto" {
        IR_VERSION = 1, PRODUCER_NAME = 2, PRODUCER_VERSION = 3, DOMAIN = 4, MODEL_VERSION = 5, DOC_STRING = 6,
        GRAPH = 7, OPSET_IMPORT = 8, METADATA_PROPS = 14, TRAINING_INFO = 20, FUNCTIONS = 25
    }
    opset "OperatorSetIdProto" { DOMAIN = 1, VERSION = 2 }
    entry "StringStringEntryProto" { KEY = 1, VALUE = 2 }
    training "TrainingInfoProto" { INITIALIZATION = 1, ALGORITHM = 2 }
    function "FunctionProto" {
        NAME = 1, INPUT = 4, OUTPUT = 5, ATTRIBUTE = 6, NODE = 7, DOC_STRING = 8, OPSET_IMPORT = 9, DOMAIN = 10,
        ATTRIBUTE_PROTO = 11, VALUE_INFO = 12, OVERLOAD = 13
    }
    graph "GraphProto" {
        NODE = 1, NAME = 2, INITIALIZER = 5, INPUT = 11, OUTPUT = 12, VALUE_INFO = 13, QUANTIZATION_ANNOTATION = 14,
        SPARSE_INITIALIZER = 15
    }
    annotation "TensorAnnotation" { TENSOR_NAME = 1, QUANT_PARAMETER_TENSOR_NAMES = 2 }
    node "NodeProto" { INPUT = 1, OUTPUT = 2, NAME = 3, OP_TYPE = 4, ATTRIBUTE = 5, DOC_STRING = 6, DOMAIN = 7, OVERLOAD = 8, METADATA_PROPS = 9 }
    attribute "AttributeProto" {
        NAME = 1, F = 2, I = 3, S = 4, T = 5, G = 6, FLOATS = 7, INTS = 8, STRINGS = 9, TENSORS = 10, GRAPHS = 11,
        TP = 14, TYPE_PROTOS = 15, TYPE = 20, REF_ATTR_NAME = 21, SPARSE_TENSOR = 22, SPARSE_TENSORS = 23
    }
    value_info "ValueInfoProto" { NAME = 1, TYPE = 2 }
    ty "TypeProto" {
        TENSOR_TYPE = 1, SEQUENCE_TYPE = 4, MAP_TYPE = 5, OPAQUE_TYPE = 7, SPARSE_TENSOR_TYPE = 8, OPTIONAL_TYPE = 9
    }
    tensor_type "TypeProto.Tensor" { ELEM_TYPE = 1, SHAPE = 2 }
    container_type "TypeProto.Sequence" { ELEM_TYPE = 1 }
    map_type "TypeProto.Map" { KEY_TYPE = 1, VALUE_TYPE = 2 }
    opaque_type "TypeProto.Opaque" { DOMAIN = 1, NAME = 2 }
    shape "TensorShapeProto" { DIM = 1 }
    dimension "TensorShapeProto.Dimension" { DIM_VALUE = 1, DIM_PARAM = 2 }
    tensor "TensorProto" {
        DIMS = 1, DATA_TYPE = 2, SEGMENT = 3, FLOAT_DATA = 4, INT32_DATA = 5, STRING_DATA = 6, INT64_DATA = 7, NAME = 8,
        RAW_DATA = 9, DOUBLE_DATA = 10, UINT64_DATA = 11, EXTERNAL_DATA = 13, DATA_LOCATION = 14
    }
    sparse "SparseTensorProto" { VALUES = 1, INDICES = 2, DIMS = 3 }
    container "SequenceProto or OptionalProto" {
        NAME = 1, ELEM_TYPE = 2, TENSOR_VALUES = 3, SPARSE_TENSOR_VALUES = 4, SEQUENCE_VALUES = 5, MAP_VALUES = 6,
        OPTIONAL_VALUES = 7
    }
    map "MapProto" { NAME = 1, KEY_TYPE = 2, KEYS = 3, STRING_KEYS = 4, VALUES = 5 }
}
