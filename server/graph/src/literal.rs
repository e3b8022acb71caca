//! Tensors as a file holds them: typed at once, decoded on demand.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use tensorlint_dims::Dim;

use crate::{DType, Name, Tensor, Type, limits};

/// Why a literal's elements cannot be had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// They are in a file that is not there, or were never given. Absent weights are unknown, not zero.
    Absent(String),
    /// They are malformed, or more than we will decode.
    Invalid(String),
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Unavailable::Absent(reason) | Unavailable::Invalid(reason)) = self;
        f.write_str(reason)
    }
}

/// Where a literal's elements are. Each reader has its own kinds, and may downcast to them.
pub trait Payload: Any + Send + Sync + fmt::Debug {
    /// The elements. The count of `shape` is within [`limits::ELEMENTS`], but the payload may hold fewer or more.
    fn decode(&self, dtype: DType, shape: &[usize]) -> Result<Tensor, Unavailable>;

    /// The `external_data` entries, if the elements are in another file.
    fn external(&self) -> Option<&[(String, String)]> {
        None
    }
}

impl Payload for Tensor {
    fn decode(&self, _: DType, _: &[usize]) -> Result<Tensor, Unavailable> {
        Ok(self.clone())
    }
}

/// A payload that has no elements to give.
impl Payload for Unavailable {
    fn decode(&self, _: DType, _: &[usize]) -> Result<Tensor, Unavailable> {
        Err(self.clone())
    }
}

/// An initializer's data or a tensor attribute.
#[derive(Debug)]
pub struct Literal {
    /// The name that a tensor attribute may carry; usually empty.
    pub name: Name,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub payload: Box<dyn Payload>,
    decoded: OnceLock<Result<Tensor, Unavailable>>,
}

impl Literal {
    pub fn new(name: Name, dtype: DType, shape: Vec<usize>, payload: impl Payload) -> Arc<Literal> {
        Arc::new(Literal { name, dtype, shape, payload: Box::new(payload), decoded: OnceLock::new() })
    }

    /// A literal that holds `tensor`.
    pub fn of(tensor: Tensor) -> Arc<Literal> {
        Literal::new(Name::EMPTY, tensor.dtype(), tensor.shape().to_vec(), tensor)
    }

    /// The number of elements that the shape calls for, saturating.
    pub fn count(&self) -> usize {
        Tensor::count(&self.shape).unwrap_or(usize::MAX)
    }

    pub fn ty(&self) -> Type {
        Type::tensor(self.dtype, self.shape.iter().map(|&size| Dim::from(size)).collect::<Vec<_>>())
    }

    /// The elements, decoded once and kept for as long as the literal lives.
    pub fn tensor(&self) -> Result<&Tensor, &Unavailable> {
        self.decoded.get_or_init(|| self.decode()).as_ref()
    }

    /// Whether [`Literal::tensor`] has already given the elements.
    pub fn is_decoded(&self) -> bool {
        matches!(self.decoded.get(), Some(Ok(_)))
    }

    /// The elements, not kept: for one look at a large weight.
    pub fn decode(&self) -> Result<Tensor, Unavailable> {
        if let Some(decoded) = self.decoded.get() {
            return decoded.clone();
        }
        if self.count() > limits::ELEMENTS {
            return Err(Unavailable::Invalid(format!("it has more than {} elements, the limit", limits::ELEMENTS)));
        }
        self.payload.decode(self.dtype, &self.shape)
    }
}

/// Small literals are compared by their elements. Large ones are equal only to themselves, so as not to decode them.
impl PartialEq for Literal {
    fn eq(&self, other: &Literal) -> bool {
        let small = self.count() <= limits::FOLDED_ELEMENTS;
        let alike = || self.dtype == other.dtype && self.shape == other.shape && self.tensor() == other.tensor();
        std::ptr::eq(self, other) || (small && alike())
    }
}
