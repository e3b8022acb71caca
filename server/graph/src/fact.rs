//! What inference knows of one value: its type, and perhaps its elements.

use std::sync::Arc;

use tensorlint_dims::Dim;

use crate::{DType, Literal, Tensor, Type, ValueRange, limits};

/// A float element that is exactly `numerator / denominator`, the denominator being positive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ratio {
    pub numerator: Dim,
    pub denominator: i64,
}

/// What is known of a value's elements.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Unknown,
    /// Every element.
    Const(Tensor),
    /// A constant that is too large to take part in inference, or whose elements are absent.
    Stored(Arc<Literal>),
    /// The elements of a small integer or bool tensor, in row-major order, of which some are not numbers.
    Sizes(Arc<[Dim]>),
    /// As `Sizes`, for a float tensor.
    Ratios(Arc<[Ratio]>),
    /// As `Ratios`, but each element is a dividend over a divisor, rounded: only its floor and ceiling are certain.
    Quotients(Arc<[(Dim, Dim)]>),
    /// An integer tensor of which only the least and the greatest element are known. Both occur, unless it is empty.
    Span { least: Dim, greatest: Dim },
    /// Only their range is known. Inference leaves this out; a pass of its own finds it.
    Within(Arc<ValueRange>),
    /// Each element of a sequence; the zero or one of an optional; the keys and the values of a map.
    Items(Arc<[Fact]>),
    /// A sequence of which only the number of elements is known.
    Length(Dim),
}

/// A value's type and elements, as far as they are known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fact {
    pub ty: Type,
    pub value: Value,
}

impl Fact {
    /// Nothing is known.
    pub const UNKNOWN: Fact = Fact { ty: Type::Unknown, value: Value::Unknown };

    /// A vector of sizes, such as a shape.
    pub fn sizes(dims: Vec<Dim>) -> Fact {
        Fact::of_sizes(DType::Int64, &[dims.len()], dims)
    }

    /// An integer tensor with these elements, which must fit `dtype`: a constant if all of them are numbers.
    pub fn of_sizes(dtype: DType, shape: &[usize], elements: Vec<Dim>) -> Fact {
        match elements.iter().map(Dim::as_i64).collect() {
            Some(numbers) => Tensor::from_i64(dtype, shape, numbers).into(),
            None => Fact {
                ty: Type::tensor(dtype, shape.iter().map(|&size| Dim::from(size)).collect::<Vec<_>>()),
                value: Value::Sizes(elements.into()),
            },
        }
    }

    /// The fact of an initializer or a Constant. Large data is not touched.
    pub fn of_literal(literal: &Arc<Literal>) -> Fact {
        let small = (literal.count() <= limits::FOLDED_ELEMENTS).then(|| literal.tensor().ok()).flatten();
        Fact {
            ty: literal.ty(),
            value: small.map_or_else(|| Value::Stored(literal.clone()), |t| Value::Const(t.clone())),
        }
    }

    pub fn dtype(&self) -> Option<DType> {
        self.ty.dtype()
    }

    pub fn shape(&self) -> Option<&[Dim]> {
        self.ty.shape()
    }

    /// The elements, if they are at hand.
    pub fn constant(&self) -> Option<&Tensor> {
        if let Value::Const(tensor) = &self.value { Some(tensor) } else { None }
    }

    /// The elements, decoding a large constant if need be.
    pub fn load(&self) -> Option<&Tensor> {
        if let Value::Stored(literal) = &self.value { literal.tensor().ok() } else { self.constant() }
    }

    /// Whether it is a constant, small or large.
    pub fn is_constant(&self) -> bool {
        matches!(self.value, Value::Const(_) | Value::Stored(_))
    }

    /// Whether no element is known, not even as a symbolic size.
    pub fn is_open(&self) -> bool {
        matches!(self.value, Value::Unknown | Value::Within(_))
    }

    /// The members of a sequence, optional or map, if they are known one by one.
    pub fn items(&self) -> Option<&[Fact]> {
        if let Value::Items(items) = &self.value { Some(items) } else { None }
    }

    /// The number of elements of a tensor whose dims are all numbers, saturating.
    pub fn count(&self) -> Option<usize> {
        let size = |dim: &Dim| usize::try_from(dim.as_i64()?).ok();
        self.shape()?.iter().try_fold(1usize, |count, dim| Some(count.saturating_mul(size(dim)?)))
    }

    /// The elements for a message, if there are at most `most` and something is known of them: `N, 12, ?`.
    pub fn excerpt(&self, most: usize) -> Option<String> {
        let show = |ratio: &Ratio| match ratio.denominator {
            _ if !ratio.numerator.is_printable() => "?".into(),
            1 => ratio.numerator.to_string(),
            denominator => format!("({})/{denominator}", ratio.numerator),
        };
        let elements: Vec<_> = match &self.value {
            _ if self.count()? > most => return None,
            Value::Const(tensor) => return Some(tensor.excerpt(most)),
            Value::Sizes(dims) => dims.iter().map(Dim::to_string).collect(),
            Value::Ratios(ratios) => ratios.iter().map(show).collect(),
            _ => return None,
        };
        elements.iter().any(|element| element != "?").then(|| elements.join(", "))
    }

    /// What is true of a value that is either this one or `other`.
    pub fn join(&self, other: &Fact) -> Fact {
        if self == other {
            return self.clone();
        }
        let value = match (self.items(), other.items()) {
            (Some(a), Some(b)) if a.len() == b.len() => Value::Items(a.iter().zip(b).map(|(a, b)| a.join(b)).collect()),
            _ if self.value == Value::Unknown || other.value == Value::Unknown => Value::Unknown,
            _ if [self, other].iter().any(|fact| matches!(fact.value, Value::Within(_))) => {
                self.range().zip(other.range()).map_or(Value::Unknown, |(a, b)| a.join(b).into())
            }
            _ => Value::Unknown,
        };
        Fact { ty: self.ty.join(&other.ty), value }
    }
}

impl From<Type> for Fact {
    fn from(ty: Type) -> Fact {
        Fact { ty, value: Value::Unknown }
    }
}

impl From<Tensor> for Fact {
    fn from(tensor: Tensor) -> Fact {
        Fact { ty: tensor.ty(), value: Value::Const(tensor) }
    }
}
