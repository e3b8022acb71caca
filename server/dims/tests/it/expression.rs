//! Random expression trees, which can be built as dims or computed directly.

use proptest::prelude::*;
use tensorlint_dims::{Dim, Symbol};

pub const NAMES: [&str; 3] = ["a", "b", "c d"];

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    FloorDiv,
    CeilDiv,
    TruncDiv,
    Mod,
    Min,
    Max,
    Broadcast,
}

#[derive(Clone, Debug)]
pub enum Expression {
    Number(i64),
    Name(usize),
    Apply(Operator, Box<Expression>, Box<Expression>),
}

/// Expressions over the first `names` of [`NAMES`], mostly with a small constant on the right, as in real graphs.
pub fn expressions(names: usize, broadcasts: bool) -> BoxedStrategy<Expression> {
    use Operator::*;
    let mut operators = vec![Add, Add, Sub, Sub, Mul, FloorDiv, FloorDiv, CeilDiv, TruncDiv, Mod, Min, Max];
    operators.extend(broadcasts.then_some(Broadcast));
    let leaf = prop_oneof![1 => (-4..9i64).prop_map(Expression::Number), 3 => (0..names).prop_map(Expression::Name)];
    let tree = leaf.prop_recursive(5, 24, 2, move |inner| {
        let right = prop_oneof![inner.clone(), (1..6i64).prop_map(Expression::Number)];
        (prop::sample::select(operators.clone()), inner, right)
            .prop_map(|(operator, left, right)| Expression::Apply(operator, left.into(), right.into()))
    });
    tree.boxed()
}

impl Expression {
    /// The same tree with some of its numbers near the ends of `i64`.
    pub fn with_extremes(&self) -> Expression {
        match self {
            Self::Number(value) => Self::Number(match value {
                -4 => i64::MIN,
                -3 => i64::MIN + 1,
                4 => 1 << 32,
                5 => i64::MAX,
                _ => *value,
            }),
            Self::Name(_) => self.clone(),
            Self::Apply(operator, left, right) => {
                Self::Apply(*operator, left.with_extremes().into(), right.with_extremes().into())
            }
        }
    }

    pub fn dim(&self) -> Dim {
        let (operator, left, right) = match self {
            Self::Number(value) => return Dim::from(*value),
            Self::Name(index) => return Dim::named(NAMES[*index]),
            Self::Apply(operator, left, right) => (operator, left.dim(), right.dim()),
        };
        match operator {
            Operator::Add => left + right,
            Operator::Sub => left - right,
            Operator::Mul => left * right,
            Operator::FloorDiv => left.floor_div(&right),
            Operator::CeilDiv => left.ceil_div(&right),
            Operator::TruncDiv => left.trunc_div(&right),
            Operator::Mod => left.floor_mod(&right),
            Operator::Min => left.min(&right),
            Operator::Max => left.max(&right),
            Operator::Broadcast => left.broadcast(&right),
        }
    }

    /// `None` where a graph would fail: division by 0, or sizes that do not broadcast.
    pub fn value(&self, sizes: &[i64]) -> Option<i64> {
        let (operator, left, right) = match self {
            Self::Number(value) => return Some(*value),
            Self::Name(index) => return Some(sizes[*index]),
            Self::Apply(operator, left, right) => (operator, left.value(sizes)?, right.value(sizes)?),
        };
        let ratio = (right != 0).then(|| left as f64 / right as f64);
        let value = match operator {
            Operator::Add => left + right,
            Operator::Sub => left - right,
            Operator::Mul => left * right,
            Operator::FloorDiv => ratio?.floor() as i64,
            Operator::CeilDiv => ratio?.ceil() as i64,
            Operator::TruncDiv => ratio?.trunc() as i64,
            Operator::Mod => left - right * ratio?.floor() as i64,
            Operator::Min => left.min(right),
            Operator::Max => left.max(right),
            Operator::Broadcast if left == 1 => right,
            Operator::Broadcast => (right == 1 || left == right).then_some(left)?,
        };
        (value.abs() < 1 << 24).then_some(value)
    }
}

pub fn size_of(symbol: &Symbol, sizes: &[i64]) -> Option<i64> {
    Some(sizes[NAMES.iter().position(|name| *name == symbol.name())?])
}

pub fn config() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(2000);
    ProptestConfig {
        cases,
        failure_persistence: None,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    }
}
