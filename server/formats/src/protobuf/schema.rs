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
}

macro_rules! messages {
    ($($module:ident $name:literal { $($field:ident = $number:literal),* })*) => {$(
        pub mod $module {
            $(pub const $field: u32 = $number;)*
            pub static SCHEMA: super::Schema = super::Schema { name: $name, fields: &[$(($field, stringify!($field))),*] };
        }
    )*};
}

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
    node "NodeProto" { INPUT = 1, OUTPUT = 2, NAME = 3, OP_TYPE = 4, ATTRIBUTE = 5, DOMAIN = 7, OVERLOAD = 8 }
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
