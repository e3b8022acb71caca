//! What a kernel reads.

use std::borrow::Cow;
use std::ops::Deref;

use crate::Code;
use tensorlint_graph::{DType, Fact, Node, Scalar, Tensor};

use super::Call;
use crate::{Aspect, At, Fault, Level, Refusal, Witness};

/// A kernel's view of its node. Every operand that is given has a value, and the rule has accepted them.
pub struct Run<'a> {
    pub(super) call: Call<'a>,
    pub(super) inputs: &'a [Option<&'a Tensor>],
    pub(super) inferred: &'a [Fact],
    pub(super) witnesses: &'a mut Vec<Witness>,
    /// The node in the file, of which this may be only a step.
    pub(super) written: &'a Node,
}

impl<'a> Deref for Run<'a> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}

impl<'a> Run<'a> {
    pub fn input(&self, operand: usize) -> Result<&'a Tensor, Refusal> {
        self.optional(operand).ok_or_else(|| Refusal::unsupported(format!("operand {operand} is left out")))
    }

    pub fn optional(&self, operand: usize) -> Option<&'a Tensor> {
        self.inputs.get(operand).copied().flatten()
    }

    /// Every operand that is given.
    pub fn inputs(&self) -> impl Iterator<Item = &'a Tensor> + use<'a> {
        self.inputs.iter().copied().flatten()
    }

    /// A list of integers that older versions take as `attribute`, and newer ones as `operand`.
    pub fn list(&self, attribute: &str, operand: usize) -> Option<Cow<'a, [i64]>> {
        self.ints(attribute).map(Cow::Borrowed).or_else(|| self.optional(operand)?.ints())
    }

    /// The shape that the rule gave a result. Its count is within the limit on allocations.
    pub fn shape(&self, result: usize) -> Result<Vec<usize>, Refusal> {
        let sizes = self.inferred.get(result).and_then(|fact| fact.ty.sizes());
        sizes.ok_or_else(|| Refusal::unsupported(format!("the shape of result {result} is not known")))
    }

    /// The dtype that the schema or the rule gave a result.
    pub fn dtype(&self, result: usize) -> Result<DType, Refusal> {
        let dtype = self.inferred.get(result).and_then(Fact::dtype);
        dtype.ok_or_else(|| Refusal::unsupported(format!("the dtype of result {result} is not known")))
    }

    /// The count of `shape`, if a kernel may allocate so much. Call it for anything whose size is neither an operand's
    /// nor from [`Run::shape`].
    pub fn allow(&self, shape: &[usize]) -> Result<usize, Refusal> {
        // Scratch space may be larger than a result that is worth folding.
        let most = self.settings().most_elements.max(1 << 16);
        let count = Tensor::count(shape).filter(|&count| count <= most);
        count.ok_or_else(|| Refusal::unsupported(format!("it needs a tensor of more than {most} elements, the limit")))
    }

    /// The graph fails because of `operand`'s value. `what` follows the operator's name.
    pub fn fails(&self, code: Code, operand: usize, what: impl AsRef<str>) -> Refusal {
        let fault = Fault::new(Level::Fails, code, format!("{} {}", self.written.op, what.as_ref()));
        Refusal::Fails(fault.at(At::Input(operand)).blaming([Aspect::Value.of(operand)]))
    }

    /// Notes that the `result` at flat `position` has lost something. Only the first witness of each code is kept.
    pub fn note(&mut self, code: Code, position: usize, result: Scalar, wording: impl FnOnce() -> String) {
        if self.witnesses.iter().all(|witness| witness.code != code) {
            self.witnesses.push(Witness::new(code, position, result, wording()));
        }
    }

    /// Random numbers that depend on the run's seed and on this node alone.
    pub fn random(&self) -> fastrand::Rng {
        let own = self.float("seed").map(f32::to_bits).map(u64::from).or(self.int("seed").map(|seed| seed as u64));
        let key = self.written.label().bytes().fold(0u64, |key, byte| key.wrapping_mul(257) ^ u64::from(byte));
        fastrand::Rng::with_seed(own.unwrap_or(self.settings().seed ^ key))
    }
}
