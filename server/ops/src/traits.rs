//! What kind of op an op is. Checks, trails and fixes ask this, and hold no lists of op names.

/// One fact about an op, given in its entry with [`crate::Op::with`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    // How the result's shape comes about.
    /// Each element of the result is computed from the operands' elements at the same position.
    Elementwise,
    /// Its operands are broadcast to each other.
    Broadcasts,
    /// Its attributes or operands choose which size lands on which axis.
    Arranges,
    /// It is meant to leave axes out of its result, or at 1, whatever their sizes.
    Reduces,
    /// It picks elements by index, so an axis of its first operand gives way to the indices'.
    Gathers,
    /// It slides weights over its first operand.
    Convolves,
    /// It multiplies matrices, and so has a count of multiply-adds.
    MultipliesMatrices,
    /// Its first two operands must have one rank.
    NeedsEqualRanks,
    /// onnx's own inference does not compare its operands' sizes, so a mismatch shows only when it runs.
    CheckedOnlyWhenRun,

    // What it does with elements.
    /// Its result is its first operand.
    Copies,
    /// It gives the elements of its first operand in another dtype.
    Converts,
    /// Its result is written in an attribute.
    Literal,
    /// It reads only the shape of its operand.
    Measures,
    /// Its integer results are sizes or positions.
    Counts,
    /// Its results count up, as the positions of tokens do.
    Enumerates,
    /// It is `+`, `-`, `*`, `/` or a power.
    Arithmetic,
    /// It divides by its last operand.
    Divides,
    /// It adds or subtracts.
    Shifts,
    /// A fraction that an operand has lost goes on mattering in its result.
    KeepsFractions,
    /// It rounds to a whole number.
    Rounds,
    /// It sums or multiplies many elements, which PyTorch does in int64 for any integer.
    Accumulates,
    Compares,
    /// It picks one of its operands for each element.
    Selects,
    /// It takes only whole numbers, though the ONNX op that it comes to may take others.
    NeedsWholeNumbers,
    /// Its first two operands and its result have one dtype. ONNX's own ops say that in their schemas.
    SharesDtype,
    /// It keeps integers whole, and yet is what its framework makes of PyTorch's `/`, which does not.
    StandsForTrueDivision,
    /// It works on the bits of integers.
    Bitwise,
    /// Some of its operands are quantization scales.
    Quantizes,
    /// Its constant operands are learned, so neither NaN nor infinity can be meant in them.
    HasLearnedWeights,

    // The range of its results, and what it asks of its operands.
    /// Its results lie in a fixed range, whatever the operands.
    Bounded,
    /// Its results have one sign, and a few samples of the operand cover their range.
    OneSided,
    /// A few samples of each sign and size stand for all its operands.
    Regular,
    /// It repeats, so a large operand must be exact to the last digit.
    Periodic,
    /// It grows so fast that overflow is expected of it, as in `1 / (1 + exp(-x))`.
    Exponential,
    /// Only the order of magnitude of its operand matters.
    Logarithmic,
    /// It gives NaN only for NaN, and infinity only for infinity, so its results need no search for either.
    StaysFinite,
    /// It never gives 0, short of underflow.
    NeverZero,
    /// It goes wrong at or below an operand of 0, so an epsilon is often added before it.
    NeedsPositive,
    /// It works only for operands from -1 to 1.
    NeedsUnitRange,
    /// It is given NaN on purpose, and makes something finite of it. It does the same for infinity.
    AbsorbsNan,
    /// It is given infinity on purpose, and makes something finite of it.
    AbsorbsInfinity,
    /// An operand that is very negative, as a mask makes it, counts for the same however far it goes.
    IgnoresMasked,
}

/// A set of traits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits(u64);

impl Traits {
    pub const NONE: Traits = Traits(0);

    pub const fn with(mut self, traits: &[Trait]) -> Traits {
        let mut index = 0;
        while index < traits.len() {
            self.0 |= 1 << traits[index] as u32;
            index += 1;
        }
        self
    }

    pub fn contains(self, wanted: Trait) -> bool {
        self.0 & (1 << wanted as u32) != 0
    }
}
