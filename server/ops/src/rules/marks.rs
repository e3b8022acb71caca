//! Marking operands' sizes, so that a traced rule's results tell where they came from.

use tensorlint_dims::Dim;
use tensorlint_graph::{Fact, Ratio, Value};

use crate::{Aspect, Blame};

/// The most elements of one operand that are marked one by one.
const MARKED_ELEMENTS: usize = 12;

/// What each bit of a [`Dim::origin`] stands for. Sources past the 32nd go unmarked, which shortens a trail.
#[derive(Default)]
pub(crate) struct Marks(Vec<Blame>);

impl Marks {
    /// The marks for `inputs`, and copies of them that carry those marks.
    pub(crate) fn of(inputs: &[Option<&Fact>]) -> (Marks, Vec<Option<Fact>>) {
        let mut marks = Marks::default();
        let mut marked: Vec<_> = inputs.iter().map(|fact| fact.cloned()).collect();
        // Elements first: where there are many operands, they are pieces of a shape, and their own dims say nothing.
        for (operand, fact) in marked.iter_mut().enumerate() {
            let Some(fact) = fact else { continue };
            match fact.count().filter(|_| fact.value != Value::Unknown) {
                Some(count @ ..=MARKED_ELEMENTS) => {
                    marks.0.extend((0..count).map(|at| Aspect::Element(at).of(operand)))
                }
                _ if fact.value != Value::Unknown => marks.0.push(Aspect::Value.of(operand)),
                _ => {}
            }
            let mark = |at: usize, dim: &Dim| dim.clone().with_origin(marks.element(operand, at));
            fact.value = match &fact.value {
                Value::Sizes(dims) => Value::Sizes(dims.iter().enumerate().map(|(at, dim)| mark(at, dim)).collect()),
                Value::Ratios(ratios) => {
                    let marked =
                        |(at, ratio): (usize, &Ratio)| Ratio { numerator: mark(at, &ratio.numerator), ..*ratio };
                    Value::Ratios(ratios.iter().enumerate().map(marked).collect())
                }
                Value::Span { least, greatest } => Value::Span { least: mark(0, least), greatest: mark(0, greatest) },
                other => other.clone(),
            };
        }
        for (operand, fact) in marked.iter_mut().enumerate() {
            let dims = fact.as_mut().and_then(|fact| fact.ty.innermost_mut()?.shape.as_mut());
            for (axis, dim) in dims.into_iter().flatten().enumerate() {
                marks.0.push(Aspect::Dim(axis).of(operand));
                *dim = dim.clone().with_origin(marks.bit(Aspect::Dim(axis).of(operand)));
            }
        }
        (marks, marked)
    }

    fn bit(&self, blame: Blame) -> u32 {
        self.0.iter().take(32).position(|&marked| marked == blame).map_or(0, |bit| 1 << bit)
    }

    /// The origin of one element of an operand.
    pub(crate) fn element(&self, operand: usize, at: usize) -> u32 {
        self.bit(Aspect::Element(at).of(operand)) | self.bit(Aspect::Value.of(operand))
    }

    pub(crate) fn sources(&self, dim: &Dim) -> Vec<Blame> {
        let marked = self.0.iter().take(32).enumerate();
        marked.filter(|(bit, _)| dim.origin() >> bit & 1 == 1).map(|(_, &blame)| blame).collect()
    }
}
