//! Portable forms of a node, said without names: the analysis turns them into edits.

use tensorlint_graph::{Attribute, DType, Tensor};

/// One change to a node.
#[derive(Clone, Debug)]
pub enum Change {
    SetAttribute(Attribute),
    RemoveAttribute(&'static str),
    /// The operand becomes a new constant.
    SetOperand(usize, Tensor),
    LeaveOut(usize),
    /// These operands are cast to `dtype`, and these results are cast back to what they were.
    ComputeIn {
        dtype: DType,
        operands: Vec<usize>,
        results: Vec<usize>,
    },
}

/// A form of a node on which a framework and ONNX agree.
#[derive(Clone, Debug)]
pub struct Rewrite {
    pub title: String,
    /// Whether it gives exactly what ONNX specifies for the node as it is.
    pub safe: bool,
    pub changes: Vec<Change>,
}

impl Rewrite {
    pub(super) fn attributes(title: &str, safe: bool, attributes: Vec<Attribute>) -> Rewrite {
        Rewrite { title: title.into(), safe, changes: attributes.into_iter().map(Change::SetAttribute).collect() }
    }

    /// Another constant for an operand, with the same meaning in ONNX.
    pub(super) fn operand(title: &str, operand: usize, value: Tensor) -> Rewrite {
        Rewrite { title: title.into(), safe: true, changes: vec![Change::SetOperand(operand, value)] }
    }
}

impl super::Subject<'_> {
    /// Computing in `dtype` whatever shares a type with `operand`.
    pub(super) fn computed_in(&self, operand: usize, dtype: DType) -> Option<Rewrite> {
        let (from, shared) = (self.dtype(operand)?, self.schema.input(operand)?.constraint);
        let shares = |formal: Option<&crate::schema::Formal>| formal.is_some_and(|formal| formal.constraint == shared);
        let operands = (0..self.input_count()).filter(|&at| self.has(at) && shares(self.schema.input(at))).collect();
        let results = (0..self.output_count()).filter(|&at| self.wants(at) && shares(self.schema.output(at))).collect();
        let safe = holds(dtype, from) && is_exact_when_wider(self.op(), from.is_integer() && dtype.is_integer());
        let title = format!("Compute this {} in {dtype}", self.op());
        Some(Rewrite { title, safe, changes: vec![Change::ComputeIn { dtype, operands, results }] })
    }
}

/// Whether `wide` holds every value of `narrow`.
pub(crate) fn holds(wide: DType, narrow: DType) -> bool {
    match (wide.integer_range(), narrow.integer_range()) {
        (Some(wide), Some(narrow)) => wide.start() <= narrow.start() && narrow.end() <= wide.end(),
        (Some(_), None) => false,
        (None, _) => matches!(wide, DType::Float | DType::Double) && narrow.bits() > 0 && narrow.bits() < wide.bits(),
    }
}

/// Whether a wider type leaves the results as they are: the op only chooses among its elements, or it is integer
/// arithmetic, which wraps alike whether it narrows at each step or at the end.
pub(crate) fn is_exact_when_wider(op: &str, stays_integer: bool) -> bool {
    match op {
        "Where" | "Min" | "Max" | "Relu" | "Clip" | "Trilu" | "Pad" | "Tile" | "Expand" | "TopK" | "NonZero" => true,
        "ArgMin" | "ArgMax" | "Equal" | "Less" | "LessOrEqual" | "Greater" | "GreaterOrEqual" => true,
        "IsNaN" | "IsInf" | "ReduceMin" | "ReduceMax" => true,
        "Add" | "Sub" | "Mul" | "Div" | "Mod" | "Neg" | "Abs" => stays_integer,
        _ => false,
    }
}
