//! Rotary position embeddings, in ONNX's form and in ONNX Runtime's.

use tensorlint_dims::{Condition, Dim};
use tensorlint_graph::{Tensor, Value};

use super::heads::{Heads, head_shape};
use crate::{Call, Computed, Cx, Inferred, Op, Refusal, Run, code, opsets};

pub(crate) const OPS: &[Op] = &[
    Op::new("RotaryEmbedding", rotary).converts(opsets::attention::rotary_embedding).kernel(rotary_kernel),
    Op::new("RotaryEmbedding", contrib_rotary).kernel(rotary_kernel).domain("com.microsoft"),
];

/// The number of leading elements of a head that turn, if not all do.
fn turned(call: &Call) -> Option<i64> {
    call.int("rotary_embedding_dim").filter(|&count| count > 0)
}

/// Requires that every position in `operand` is a row of a table of `rows`, where its greatest is known.
fn require_positions_within(cx: &mut Cx, operand: usize, rows: &Dim, why: &str) {
    let greatest = match &cx.fact(operand).value {
        Value::Span { greatest, .. } => greatest.clone(),
        _ => {
            cx.known_ints(operand).and_then(|positions| positions.iter().copied().max()).map_or(Dim::UNKNOWN, Dim::from)
        }
    };
    let condition = Condition::AtMost(&greatest + 1, rows.clone());
    cx.require(condition, code::INDEX_OUT_OF_RANGE, |cx| {
        format!("{why}, but {} reaches {greatest} in a table of {rows}", cx.name(operand))
    });
}

fn rotary(cx: &mut Cx) -> Inferred {
    cx.set_shape(0, cx.shape(0)?.to_vec());
    let [batch, _, length, width] = head_shape(cx, 0, "num_heads")?;
    let count = turned(cx).map_or(width.clone(), Dim::from);
    cx.require_at_most(&count, &width, "cannot turn more elements than a head has");
    let pairs = cx.require_multiple(&count, &2.into(), "turns elements in pairs");
    let cosines = cx.shape_of_rank(1, if cx.has(3) { 2 } else { 3 })?;
    cx.require_equal(cosines.last()?, &pairs, "needs an angle for each pair of elements that it turns");
    cx.require_shape(2, &cosines, "needs sines and cosines of one shape");
    if cx.has(3) {
        cx.require_shape(3, &[batch, length], "needs a position for each token of each sample");
        require_positions_within(cx, 3, &cosines[0], "needs angles for each position");
    } else {
        cx.require_equal(&cosines[0], &batch, "needs angles for each sample");
        cx.require_equal(&cosines[1], &length, "needs angles for each token");
    }
    Some(())
}

fn contrib_rotary(cx: &mut Cx) -> Inferred {
    let input = cx.shape(0)?;
    cx.set_shape(0, input.to_vec());
    let cosines = cx.shape_of_rank(2, 2)?;
    cx.require_shape(3, &cosines, "needs sines and cosines of one shape");
    if input.len() == 3 && !cx.flag("num_heads") {
        if !cx.require_at_most(&Dim::ONE, &cosines[1], "needs at least one angle") {
            return None;
        }
        cx.require_multiple(
            &input[2],
            &(&cosines[1] * 2),
            "needs a hidden size that splits into heads of two elements an angle",
        );
    } else {
        let width = head_shape(cx, 0, "num_heads")?[3].clone();
        let count = turned(cx).map_or(width.clone(), Dim::from);
        cx.require_at_most(&count, &width, "cannot turn more elements than a head has");
        cx.require_at_most(
            &count.floor_div(&2.into()),
            &cosines[1],
            "needs an angle for each pair of elements that it turns",
        );
    }
    // A single number is the position of the first token.
    match cx.shape(1)? {
        [] | [_] => crate::numeric::require_single(cx, 1, "first position"),
        _ => {
            let tokens = [input[0].clone(), input[input.len() - 2].clone()];
            cx.require_shape(1, &tokens, "needs a position for each token of each sample");
        }
    }
    require_positions_within(cx, 1, &cosines[0], "needs angles for each position");
    Some(())
}

/// Tables of angles, and how to apply them.
pub(super) struct Rotation<'a> {
    pub cosines: &'a Tensor,
    pub sines: &'a Tensor,
    /// How many pairs of elements turn.
    pub pairs: usize,
    /// Whether a pair is two neighbours, rather than one element from each half.
    pub interleaved: bool,
}

impl Rotation<'_> {
    /// Turns each vector by the row of the tables that `position` gives for its sample and token.
    /// `blamed` is the operand at fault if there is no such row.
    pub fn apply(
        &self,
        run: &Run,
        heads: &mut Heads,
        blamed: usize,
        position: impl Fn(usize, usize) -> i64,
    ) -> Result<(), Refusal> {
        let (cosines, sines) = (self.cosines.to_f64(), self.sines.to_f64());
        let (stride, mut outside) = (self.cosines.shape().last().copied().unwrap_or(0), None);
        let rows = cosines.len() / stride.max(1);
        heads.change_rows(|[sample, _, token], row| {
            let position = position(sample, token);
            let Some(start) = usize::try_from(position).ok().filter(|&row| row < rows).map(|row| row * stride) else {
                return outside = outside.or(Some(position));
            };
            for pair in 0..self.pairs {
                let (a, b) = if self.interleaved { (2 * pair, 2 * pair + 1) } else { (pair, pair + self.pairs) };
                let (cosine, sine) = (cosines[start + pair], sines[start + pair]);
                (row[a], row[b]) = (cosine * row[a] - sine * row[b], sine * row[a] + cosine * row[b]);
            }
        });
        outside.map_or(Ok(()), |position| {
            let what = format!("is given the position {position}, but has angles for {rows} positions");
            Err(run.fails(code::INDEX_OUT_OF_RANGE, blamed, what))
        })
    }
}

fn rotary_kernel(run: &mut Run) -> Computed {
    let (tables, listed) = if run.node().canonical_domain().is_empty() { (1, 3) } else { (2, 1) };
    let (x, cosines) = (run.input(0)?, run.input(tables)?);
    if x.is_empty() {
        return Ok(vec![x.clone()]);
    }
    let implied = || (x.shape()[2] / (2 * cosines.shape()[1]).max(1)) as i64;
    let mut heads = Heads::of(x, Some(run.int("num_heads").filter(|&count| count > 0).unwrap_or_else(implied)));
    let pairs = turned(run).map_or(heads.shape[3], |count| count as usize) / 2;
    let rotation = Rotation { cosines, sines: run.input(tables + 1)?, pairs, interleaved: run.flag("interleaved") };
    let (positions, length) = (run.optional(listed), heads.length());
    rotation.apply(run, &mut heads, listed, |sample, token| {
        match positions.and_then(|given| Some((given.rank(), given.ints()?))) {
            Some((2, positions)) => positions[sample * length + token],
            Some((_, first)) => first[0].saturating_add(token as i64),
            None => (sample * length + token) as i64,
        }
    })?;
    Ok(vec![heads.shaped(x.dtype(), x.shape())])
}
