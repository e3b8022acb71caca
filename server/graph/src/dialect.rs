//! The frameworks whose files are read, and how each spells a dtype.

use crate::{DType, Name, TensorType, Type, show_shape};

/// The framework whose file a model was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Onnx,
    Torch,
    CoreMl,
    Relax,
    MxNet,
    OpenVino,
}

const FOREIGN: [Dialect; 5] = [Dialect::Torch, Dialect::CoreMl, Dialect::Relax, Dialect::MxNet, Dialect::OpenVino];

/// Each dtype's spelling in the order of [`FOREIGN`]; empty where the framework lacks it.
const DTYPES: &[(DType, [&str; 5])] = &[
    (DType::Float, ["f32", "fp32", "float32", "float32", "f32"]),
    (DType::Float16, ["f16", "fp16", "float16", "float16", "f16"]),
    (DType::Bfloat16, ["bf16", "", "bfloat16", "bfloat16", "bf16"]),
    (DType::Double, ["f64", "fp64", "float64", "float64", "f64"]),
    (DType::Int8, ["i8", "int8", "int8", "int8", "i8"]),
    (DType::Int16, ["i16", "int16", "int16", "int16", "i16"]),
    (DType::Int32, ["i32", "int32", "int32", "int32", "i32"]),
    (DType::Int64, ["i64", "int64", "int64", "int64", "i64"]),
    (DType::Uint8, ["u8", "uint8", "uint8", "uint8", "u8"]),
    (DType::Uint16, ["u16", "uint16", "uint16", "uint16", "u16"]),
    (DType::Uint32, ["u32", "uint32", "uint32", "uint32", "u32"]),
    (DType::Uint64, ["u64", "uint64", "uint64", "uint64", "u64"]),
    (DType::Bool, ["b8", "bool", "bool", "bool", "boolean"]),
    (DType::String, ["str", "str", "", "", "string"]),
    (DType::Complex64, ["c64", "complex64", "", "", ""]),
    (DType::Complex128, ["c128", "complex128", "", "", ""]),
    (DType::Int4, ["", "int4", "int4", "", "i4"]),
    (DType::Uint4, ["", "uint4", "uint4", "", "u4"]),
    (DType::Uint2, ["", "uint2", "", "", "u2"]),
    (DType::Float8E4M3Fn, ["f8e4m3fn", "", "float8_e4m3fn", "", "f8e4m3"]),
    (DType::Float8E4M3Fnuz, ["f8e4m3fnuz", "", "float8_e4m3fnuz", "", ""]),
    (DType::Float8E5M2, ["f8e5m2", "", "float8_e5m2", "", "f8e5m2"]),
    (DType::Float8E5M2Fnuz, ["f8e5m2fnuz", "", "float8_e5m2fnuz", "", ""]),
    (DType::Float8E8M0, ["f8e8m0fnu", "", "float8_e8m0fnu", "", "f8e8m0"]),
    (DType::Float4E2M1, ["", "", "float4_e2m1fn", "", "f4e2m1"]),
];

impl Dialect {
    /// The framework's name in messages.
    pub fn title(self) -> &'static str {
        ["ONNX", "PyTorch", "Core ML", "TVM", "MXNet", "OpenVINO"][self as usize]
    }

    fn domain_text(self) -> &'static str {
        ["", "tensorlint.torch", "tensorlint.coreml", "tensorlint.relax", "tensorlint.mxnet", "tensorlint.openvino"]
            [self as usize]
    }

    /// The domain of its nodes, which users never see.
    pub fn domain(self) -> Name {
        Name::new(self.domain_text())
    }

    /// The dialect whose nodes have `domain`.
    pub fn of_domain(domain: Name) -> Dialect {
        FOREIGN.into_iter().find(|dialect| domain == dialect.domain_text()).unwrap_or_default()
    }

    /// How its files spell `dtype`; as ONNX does, if they cannot.
    pub fn dtype_name(self, dtype: DType) -> &'static str {
        let own = |column: usize| DTYPES.iter().find(|row| row.0 == dtype).map(|row| row.1[column]);
        (self as usize).checked_sub(1).and_then(own).filter(|name| !name.is_empty()).unwrap_or(dtype.name())
    }

    /// The dtype that its files spell so.
    pub fn dtype_named(self, name: &str) -> Option<DType> {
        let Some(column) = (self as usize).checked_sub(1) else { return DType::from_name(name) };
        DTYPES.iter().find(|row| !name.is_empty() && row.1[column] == name).map(|row| row.0)
    }

    /// `ty` as its files spell it. PyTorch's `f32[]` is a scalar and `f32` has unknown rank, and the others follow that.
    pub fn type_name(self, ty: &Type) -> String {
        let tensor_name = |tensor: &TensorType| {
            let dtype = tensor.dtype.map_or("?", |dtype| self.dtype_name(dtype));
            format!("{dtype}{}", tensor.shape.as_deref().map(show_shape).unwrap_or_default())
        };
        match ty {
            _ if self == Dialect::Onnx => ty.to_string(),
            Type::Tensor(tensor) => tensor_name(tensor),
            Type::Sparse(tensor) => format!("sparse_tensor({})", tensor_name(tensor)),
            Type::Sequence(element) => format!("seq({})", self.type_name(element)),
            Type::Optional(element) => format!("optional({})", self.type_name(element)),
            _ => ty.to_string(),
        }
    }
}
