//! The forms in which a run's values are kept.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tensorlint_graph::{Data, Fact, Statistics, Tensor, Type, ValueRange};

const FIRST_ELEMENTS: usize = 16;
const MOST_SIZES: usize = 8;

/// What a value held in a run.
#[derive(Clone, Debug)]
pub struct Sample {
    pub ty: Type,
    pub count: usize,
    /// Its first elements, as a vector.
    pub first: Tensor,
    /// `None` for strings and complex numbers.
    pub statistics: Option<Statistics>,
}

impl Sample {
    pub(super) fn of(tensor: &Tensor) -> Sample {
        let positions: Vec<usize> = (0..tensor.len().min(FIRST_ELEMENTS)).collect();
        Sample {
            ty: tensor.ty(),
            count: tensor.len(),
            first: tensor.pick(&[positions.len()], &positions),
            statistics: ValueRange::whole(tensor.dtype()).map(|_| tensor.statistics()),
        }
    }
}

/// A value's fact. Nearly every one is a tensor, which needs no type beside it.
pub(super) enum Kept {
    Tensor(Tensor),
    Other(Box<Fact>),
}

impl Kept {
    pub fn of(fact: &Fact) -> Kept {
        match fact.constant() {
            Some(tensor) if tensor.has_type(&fact.ty) => Kept::Tensor(tensor.clone()),
            _ => Kept::Other(Box::new(fact.clone())),
        }
    }

    pub fn fact(&self) -> Fact {
        match self {
            Kept::Tensor(tensor) => tensor.clone().into(),
            Kept::Other(fact) => fact.as_ref().clone(),
        }
    }

    pub fn is(&self, other: &Fact) -> bool {
        match self {
            Kept::Tensor(tensor) => other.constant() == Some(tensor) && tensor.has_type(&other.ty),
            Kept::Other(fact) => **fact == *other,
        }
    }
}

/// Short vectors of sizes, which each layer of an export works out again. It has the latest one with each hash.
#[derive(Default)]
pub(super) struct KeptSizes(FxHashMap<u8, Tensor>);

impl KeptSizes {
    /// `kept`, or an earlier one that is equal to it.
    pub fn shared(&mut self, kept: Kept) -> Kept {
        let Kept::Tensor(tensor) = &kept else { return kept };
        let Data::I64(sizes) = tensor.data() else { return kept };
        if sizes.len() > MOST_SIZES {
            return kept;
        }
        let hash = FxBuildHasher.hash_one((tensor.rank(), sizes)) as u8;
        let known = self.0.entry(hash).or_insert_with(|| tensor.clone());
        if known != tensor {
            *known = tensor.clone();
        }
        Kept::Tensor(known.clone())
    }
}
