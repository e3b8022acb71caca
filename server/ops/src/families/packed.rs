//! Pack and Unpack: small codes as a stream of bits in wider words.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Tensor};

use super::cast::set_dtype_from;
use super::lanes::from_start;
use crate::numeric::{require_scalar, walk};
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run, code};

pub(super) const OPS: &[Op] =
    &[Op::new("Pack", pack).kernel(pack_kernel), Op::new("Unpack", unpack).kernel(unpack_kernel)];

/// `group` codes are the digits of one number in base `radix`, which takes `width` bits.
struct Layout {
    radix: u64,
    group: usize,
    width: u32,
}

impl Layout {
    fn read(call: &Call) -> Result<Layout, (&'static str, &'static str)> {
        let (radix, group) = match (call.int("bits"), call.int("radix"), call.int("group_size")) {
            (Some(bits @ 1..=8), None, None) => (1 << bits, 1),
            (Some(_), None, None) => return Err(("bits", "needs `bits` from 1 to 8")),
            (None, Some(radix @ 2..=256), Some(group @ 1..=62)) => (radix, group as u32),
            (None, Some(2..=256), Some(_)) => return Err(("group_size", "needs a `group_size` from 1 to 62")),
            (None, Some(_), Some(_)) => return Err(("radix", "needs a `radix` from 2 to 256")),
            _ => return Err(("bits", "needs either `bits`, or both `radix` and `group_size`")),
        };
        let numbers = radix.checked_pow(group).ok_or(("group_size", "needs each group to fit in int64"))?;
        Ok(Layout { radix: radix as u64, group: group as usize, width: (numbers - 1).ilog2() + 1 })
    }

    fn checked(cx: &mut Cx) -> Option<Layout> {
        Layout::read(cx).map_or_else(|(attribute, what)| cx.bad_attribute(attribute, what), Some)
    }

    /// How many words of `word` hold `count` codes.
    fn words(&self, count: &Dim, word: DType) -> Dim {
        (count.ceil_div(&self.group.into()) * Dim::from(i64::from(self.width))).ceil_div(&i64::from(word.bits()).into())
    }
}

fn pack(cx: &mut Cx) -> Inferred {
    let (word, layout) = (set_dtype_from(cx, "output_type")?, Layout::checked(cx)?);
    let mut shape = cx.shape_of_rank_at_least(0, 1)?.to_vec();
    let axis = cx.axis_attribute("axis", shape.len())?;
    shape[axis] = layout.words(&shape[axis], word);
    cx.set_shape(0, shape)
}

fn unpack(cx: &mut Cx) -> Inferred {
    require_scalar(cx, 1, "count");
    let layout = Layout::checked(cx)?;
    let mut shape = cx.shape_of_rank_at_least(0, 1)?.to_vec();
    let (axis, count) = (cx.axis_attribute("axis", shape.len())?, cx.require_size(&cx.size(1)));
    if let Some(word) = cx.dtype(0) {
        cx.require_equal(
            &shape[axis],
            &layout.words(&count, word),
            "needs exactly the words that hold its count of codes",
        );
    }
    shape[axis] = count;
    cx.set_shape(0, shape)
}

/// The result whose lanes along the axis are each `convert` of the operand's, cut to length.
fn convert_lanes(run: &Run, convert: &dyn Fn(&Layout, &[i64]) -> Vec<i64>) -> Computed {
    let (x, shape) = (run.input(0)?, run.shape(0)?);
    let layout = Layout::read(run).map_err(|(_, what)| Refusal::unsupported(what))?;
    let axis = from_start(run.int("axis").unwrap_or(-1), x.rank());
    let (from, to, inner) = (x.shape()[axis], shape[axis], walk::strides(&shape)[axis]);
    let mut results = vec![0; run.allow(&shape)?];
    if !results.is_empty() {
        let codes = x.ints().unwrap_or_default();
        let blocks = codes.chunks_exact(from * inner).zip(results.chunks_exact_mut(to * inner));
        for (block, results) in blocks {
            for start in 0..inner {
                let lane = convert(&layout, &block[start..].iter().step_by(inner).copied().collect::<Vec<_>>());
                results[start..].iter_mut().step_by(inner).zip(lane).for_each(|(result, item)| *result = item);
            }
        }
    }
    Ok(vec![Tensor::from_i64(run.dtype(0)?, &shape, results)])
}

/// A stream of fields `from` bits wide, least significant first, cut into fields `to` bits wide and padded with zeros.
fn recut(fields: impl Iterator<Item = u64>, from: u32, to: u32) -> Vec<u64> {
    let (mut cut, mut pending, mut filled) = (Vec::new(), 0u128, 0);
    for field in fields {
        (pending, filled) = (pending | u128::from(field) << filled, filled + from);
        while filled >= to {
            cut.push(pending as u64 & ((1 << to) - 1));
            (pending, filled) = (pending >> to, filled - to);
        }
    }
    cut.extend((filled > 0).then_some(pending as u64));
    cut
}

fn pack_kernel(run: &mut Run) -> Computed {
    let (word, radix) = (run.dtype(0)?.bits(), Layout::read(run).map_or(0, |layout| layout.radix));
    if let Some(code) = run.input(0)?.ints().unwrap_or_default().iter().find(|&&code| code as u64 >= radix) {
        return Err(run.fails(code::INVALID_OPERAND, 0, format!("needs codes below {radix}, but one is {code}")));
    }
    convert_lanes(run, &|layout, codes| {
        let number = |digits: &[i64]| digits.iter().rev().fold(0, |number, &digit| number * radix + digit as u64);
        recut(codes.chunks(layout.group).map(number), layout.width, word).into_iter().map(|word| word as i64).collect()
    })
}

fn unpack_kernel(run: &mut Run) -> Computed {
    let word = run.input(0)?.dtype().bits();
    convert_lanes(run, &|layout, words| {
        let radix = layout.radix;
        let digits =
            |number: u64| (0..layout.group as u32).map(move |place| (number / radix.pow(place) % radix) as i64);
        recut(words.iter().map(|&word| word as u64), word, layout.width).into_iter().flat_map(digits).collect()
    })
}
