//! The types of values. Dtype, rank and each dim are separate facts: any may be unknown while the others are known.

use std::fmt;

use tensorlint_dims::Dim;

use crate::{DType, Name};

/// The dims of a tensor of known rank. Empty for a scalar.
pub type Shape = Vec<Dim>;

/// What is known of a tensor's type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TensorType {
    pub dtype: Option<DType>,
    /// `None` is unknown rank, which is not rank 0.
    pub shape: Option<Shape>,
}

/// What is known of a value's type.
///
/// In a declaration, a dim name is a `Symbol::named`, `?` is [`Dim::UNKNOWN`], and a negative number stands as written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    #[default]
    Unknown,
    Tensor(TensorType),
    Sparse(TensorType),
    /// Holds what is true of every element.
    Sequence(Box<Type>),
    Optional(Box<Type>),
    Map(Option<DType>, Box<Type>),
    /// A domain and a name.
    Opaque(Name, Name),
}

impl Type {
    /// A tensor type.
    pub fn tensor(dtype: impl Into<Option<DType>>, shape: impl Into<Option<Shape>>) -> Type {
        Type::Tensor(TensorType { dtype: dtype.into(), shape: shape.into() })
    }

    /// How many sequences, optionals and maps lie around its innermost type.
    pub fn depth(&self) -> usize {
        match self {
            Type::Sequence(inner) | Type::Optional(inner) | Type::Map(_, inner) => 1 + inner.depth(),
            _ => 0,
        }
    }

    /// The tensor type, if this is a dense tensor.
    pub fn as_tensor(&self) -> Option<&TensorType> {
        if let Type::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    /// A dense tensor's dtype.
    pub fn dtype(&self) -> Option<DType> {
        self.as_tensor()?.dtype
    }

    /// A dense tensor's dims.
    pub fn shape(&self) -> Option<&[Dim]> {
        self.as_tensor()?.shape.as_deref()
    }

    /// A dense tensor's dims, if all are numbers.
    pub fn sizes(&self) -> Option<Vec<usize>> {
        self.shape()?.iter().map(|dim| usize::try_from(dim.as_i64()?).ok()).collect()
    }

    /// What a sequence, optional or map holds.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::Sequence(element) | Type::Optional(element) | Type::Map(_, element) => Some(element),
            _ => None,
        }
    }

    /// The tensor type at the bottom of any sequences, optionals and maps.
    pub fn innermost(&self) -> Option<&TensorType> {
        match self {
            Type::Tensor(tensor) | Type::Sparse(tensor) => Some(tensor),
            _ => self.element()?.innermost(),
        }
    }

    /// As [`Type::innermost`], to change it.
    pub fn innermost_mut(&mut self) -> Option<&mut TensorType> {
        match self {
            Type::Tensor(tensor) | Type::Sparse(tensor) => Some(tensor),
            Type::Sequence(element) | Type::Optional(element) | Type::Map(_, element) => element.innermost_mut(),
            Type::Unknown | Type::Opaque(..) => None,
        }
    }

    /// The dims of the tensor, or of the tensors that it holds, if their rank is known.
    pub fn dims(&self) -> Option<&[Dim]> {
        self.innermost()?.shape.as_deref()
    }

    pub fn dims_mut(&mut self) -> Option<&mut [Dim]> {
        self.innermost_mut()?.shape.as_deref_mut()
    }

    /// This type with each of [`Type::dims`] changed.
    pub fn map_dims(&self, change: impl Fn(&Dim) -> Dim) -> Type {
        let mut ty = self.clone();
        for dim in ty.dims_mut().unwrap_or_default() {
            *dim = change(dim);
        }
        ty
    }

    /// What is true of a value that has either this type or `other`.
    pub fn join(&self, other: &Type) -> Type {
        match (self, other) {
            (Type::Tensor(a), Type::Tensor(b)) => Type::Tensor(a.join(b)),
            (Type::Sparse(a), Type::Sparse(b)) => Type::Sparse(a.join(b)),
            (Type::Sequence(a), Type::Sequence(b)) => Type::Sequence(Box::new(a.join(b))),
            (Type::Optional(a), Type::Optional(b)) => Type::Optional(Box::new(a.join(b))),
            (Type::Map(key, a), Type::Map(other, b)) => Type::Map(key.filter(|_| key == other), Box::new(a.join(b))),
            _ if self == other => self.clone(),
            _ => Type::Unknown,
        }
    }

    /// Whether the two are known to differ in kind or dtype. Shapes are not compared.
    pub fn differs_in_kind(&self, other: &Type) -> bool {
        let differ = |a: Option<DType>, b: Option<DType>| a.is_some() && b.is_some() && a != b;
        match (self, other) {
            (Type::Unknown, _) | (_, Type::Unknown) => false,
            (Type::Tensor(a) | Type::Sparse(a), Type::Tensor(b) | Type::Sparse(b)) => differ(a.dtype, b.dtype),
            (Type::Sequence(a), Type::Sequence(b)) | (Type::Optional(a), Type::Optional(b)) => a.differs_in_kind(b),
            (Type::Map(key, a), Type::Map(other, b)) => differ(*key, *other) || a.differs_in_kind(b),
            _ => self != other,
        }
    }

    /// This type with nothing known of its shape.
    pub fn without_shape(&self) -> Type {
        let mut bare = self.clone();
        if let Some(tensor) = bare.innermost_mut() {
            tensor.shape = None;
        }
        bare
    }
}

impl TensorType {
    fn join(&self, other: &TensorType) -> TensorType {
        let same = |(a, b): (&Dim, &Dim)| if a == b { a.clone() } else { Dim::UNKNOWN };
        let shape = match (&self.shape, &other.shape) {
            (Some(a), Some(b)) if a.len() == b.len() => Some(a.iter().zip(b).map(same).collect()),
            _ => None,
        };
        TensorType { dtype: self.dtype.filter(|_| self.dtype == other.dtype), shape }
    }
}

/// Dims for a message: `[N,3]`.
pub fn show_shape<T: fmt::Display>(dims: &[T]) -> String {
    format!("[{}]", dims.iter().map(T::to_string).collect::<Vec<_>>().join(","))
}

/// As in ONNX text (`float` is a scalar, `float[]` has unknown rank), but with dims as bare expressions and `?` for an
/// unknown dtype. For a message about any framework's file, use [`crate::Dialect::type_name`].
impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.dtype.map_or("?", DType::name))?;
        match &self.shape {
            Some(dims) if dims.is_empty() => Ok(()),
            dims => f.write_str(&show_shape(dims.as_deref().unwrap_or_default())),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Unknown => f.write_str("?"),
            Type::Tensor(tensor) => tensor.fmt(f),
            Type::Sparse(tensor) => write!(f, "sparse_tensor({tensor})"),
            Type::Sequence(element) => write!(f, "seq({element})"),
            Type::Optional(element) => write!(f, "optional({element})"),
            Type::Map(key, element) => write!(f, "map({}, {element})", key.map_or("?", DType::name)),
            Type::Opaque(domain, name) => write!(f, "opaque({domain}, {name})"),
        }
    }
}
