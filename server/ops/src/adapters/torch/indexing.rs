//! Reading and writing elements by index or by mask.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Type};

use super::arguments::{KEYWORD, axis, flag, float, members, text};
use super::base;
use super::movement::dims;
use super::pieces::{cut_axis, on_first, select, slice};
use super::promotion::{converted, require_dtype, require_held, require_indices, result_type};
use crate::adapters::toolkit::formula::{A, B, Formula, formula};
use crate::adapters::toolkit::steps::{
    self, concat, count_to, expand, flattened, gather, give, permute, reduce, reshaped, uncomputed, unsqueeze,
};
use crate::{At, Cx, Inferred, Op, code};

#[rustfmt::skip]
pub(super) const OPS: &[Op] = &[
    Op::adapter("index", |cx| on_first(cx, index)), Op::adapter("_unsafe_index", |cx| on_first(cx, index)),
    Op::adapter("index_select", |cx| on_first(cx, along_axis)), Op::adapter("embedding", embedding),
    Op::adapter("gather", gather_elements), Op::adapter("take_along_dim", take_along),
    Op::adapter("take", take), Op::adapter("isin", is_among), Op::adapter("bucketize", bucket),
    Op::adapter("nonzero", non_zero), Op::adapter("masked_select", masked_select),
    Op::adapter("index_put", index_put), Op::adapter("_unsafe_index_put", index_put),
    Op::adapter("index_add", |cx| write(cx, &along_axis, 3, float(cx, KEYWORD, "alpha", 1.0).filter(|&it| it == 1.0).map(|_| "add"))),
    Op::adapter("index_copy", |cx| write(cx, &along_axis, 3, Some("none"))),
    Op::adapter("index_fill", index_fill),
    Op::adapter("slice_scatter", |cx| write(cx, &|cx, x| slice(cx, x, 2), 1, Some("none"))),
    Op::adapter("select_scatter", |cx| write(cx, &|cx, x| select(cx, x, 2), 1, Some("none"))),
    Op::adapter("scatter", scatter), Op::adapter("scatter_add", scatter), Op::adapter("scatter_reduce", scatter),
    Op::adapter("masked_scatter", masked_scatter),
];

/// The positions of what is true in `mask`, as one row for each of its axes.
fn positions(cx: &mut Cx, mask: &Fact) -> Fact {
    cx.apply("NonZero", &[mask], &[])
}

/// Each indexed axis of `x`, with its indices. A mask stands for one vector of indices on each of its axes.
fn indexed_axes(cx: &mut Cx, dims: &[Dim]) -> Option<Vec<(usize, Fact)>> {
    let (mut axis, mut indexed) = (0, Vec::new());
    for member in members(cx, 1) {
        require_dtype(cx, member, "integers or bools as indices", |dtype| dtype.integer_range().is_some())?;
        let is_mask = cx.has(member) && matches!(cx.dtype(member)?, DType::Bool | DType::Uint8);
        let covered = if is_mask { cx.rank(member).filter(|&rank| rank > 0)? } else { 1 };
        let Some(own) = dims.get(axis..axis + covered) else {
            return cx.fail(code::RANK_MISMATCH, At::Input(0), format!("has more indices than axes: {}", cx.show(0)));
        };
        if is_mask {
            cx.require_shape(member, own, "needs a mask of the shape of the axes that it picks from");
            let rows = positions(cx, cx.fact(member));
            let row = |row: usize| Fact::of_sizes(DType::Int64, &[], vec![row.into()]);
            indexed.extend((0..covered).map(|at| (axis + at, gather(cx, &rows, 0, &row(at)))));
        } else if cx.has(member) {
            indexed.push((axis, converted(cx, member, Some(DType::Int64)).into_owned()));
        }
        axis += covered;
    }
    Some(indexed)
}

/// NumPy's advanced indexing: the indices broadcast, and their axes go first unless the indexed axes are adjacent.
fn index(cx: &mut Cx, x: &Fact) -> Option<Fact> {
    let indexed = indexed_axes(cx, x.shape()?)?;
    if let [(axis, indices)] = &indexed[..] {
        let member = members(cx, 1).pop().filter(|&member| cx.fact(member) == indices);
        return Some(gather(cx, x, *axis, member.map_or(indices, |member| cx.fact(member))));
    }
    let shape =
        indexed.iter().try_fold(Vec::new(), |shape, (_, indices)| Some(cx.broadcast(&shape, indices.shape()?)))?;
    let column = |(_, indices): &(usize, Fact)| {
        let spread = expand(cx, indices, shape.clone());
        unsqueeze(cx, &spread, -1)
    };
    let columns: Vec<_> = indexed.iter().map(column).collect();
    let tuples = concat(cx, &columns, -1);
    let mut order: Vec<usize> = indexed.iter().map(|(axis, _)| *axis).collect();
    let (first, last) = (*order.first()?, *order.last()?);
    let others: Vec<_> = (0..x.shape()?.len()).filter(|axis| !order.contains(axis)).collect();
    order.extend(&others);
    let front = permute(cx, x, &order);
    let taken = cx.apply("GatherND", &[&front, &tuples], &[]);
    let (new, before) = (shape.len(), if last - first + 1 == indexed.len() { first } else { 0 });
    let order: Vec<_> = (new..new + before).chain(0..new).chain(new + before..new + others.len()).collect();
    Some(permute(cx, &taken, &order))
}

/// What the arguments `dim, index` pick from `x`.
fn along_axis(cx: &mut Cx, x: &Fact) -> Option<Fact> {
    x.shape().filter(|dims| !dims.is_empty())?;
    let axis = cut_axis(cx, 1, 0)?;
    require_indices(cx, 2)?;
    match cx.rank(2)? {
        0 => {
            let one = flattened(cx, cx.fact(2));
            Some(gather(cx, x, axis, &one))
        }
        1 => Some(gather(cx, x, axis, cx.fact(2))),
        _ => cx.wrong_rank(2, "0 or 1"),
    }
}

fn embedding(cx: &mut Cx) -> Inferred {
    dims(cx);
    cx.shape_of_rank(0, 2)?;
    require_indices(cx, 1)?;
    give(cx, |cx| Some(gather(cx, cx.fact(0), 0, cx.fact(1))))
}

/// Whether the data and the indices have axes and elements, without which PyTorch checks nothing.
fn is_ordinary(cx: &Cx, indices: usize) -> bool {
    [0, indices].iter().all(|&operand| cx.rank(operand) > Some(0)) && cx.fact(indices).count() != Some(0)
}

fn gather_elements(cx: &mut Cx) -> Inferred {
    cx.set(0, Type::tensor(cx.dtype(0), cx.shape(2).map(<[Dim]>::to_vec)));
    let axis = is_ordinary(cx, 2).then(|| cut_axis(cx, 1, 0))?? as i64;
    require_indices(cx, 2)?;
    give(cx, |cx| Some(cx.apply("GatherElements", &[cx.fact(0), cx.fact(2)], &[("axis", axis.into())])))
}

/// As `gather`, but the other axes broadcast.
fn take_along(cx: &mut Cx) -> Inferred {
    let own = dims(cx)?;
    require_indices(cx, 1)?;
    if cx.argument(2, "dim").is_none() {
        let (x, indices) = (flattened(cx, cx.fact(0)), flattened(cx, cx.fact(1)));
        return give(cx, |cx| Some(gather(cx, &x, 0, &indices)));
    }
    let (axis, wanted) = (is_ordinary(cx, 1).then(|| cut_axis(cx, 2, 0))??, cx.shape_of_rank(1, own.len())?);
    let with = |dims: &[Dim], size: &Dim| [&dims[..axis], std::slice::from_ref(size), &dims[axis + 1..]].concat();
    let shape = cx.broadcast(&with(own, &Dim::ONE), &with(&wanted, &Dim::ONE));
    let x = expand(cx, cx.fact(0), with(&shape, &own[axis]));
    let indices = expand(cx, cx.fact(1), with(&shape, &wanted[axis]));
    give(cx, |cx| Some(cx.apply("GatherElements", &[&x, &indices], &[("axis", (axis as i64).into())])))
}

fn take(cx: &mut Cx) -> Inferred {
    require_indices(cx, 1)?;
    let all = flattened(cx, cx.fact(0));
    give(cx, |cx| Some(gather(cx, &all, 0, cx.fact(1))))
}

/// For each element of the first operand, to how many of the second's it stands in the relation `expression`.
fn count_related(cx: &mut Cx, expression: Formula) -> Option<Fact> {
    let (rank, dtype) = (cx.rank(0)?, result_type(cx, &[0, 1]));
    let [x, others] = [0, 1].map(|operand| converted(cx, operand, dtype));
    let (x, others) = (unsqueeze(cx, &x, -1), flattened(cx, &others));
    let related = formula(cx, expression, &[&x, &others])?;
    let related = cx.cast(&related, DType::Int64);
    Some(reduce(cx, "ReduceSum", &related, &[rank], false))
}

fn is_among(cx: &mut Cx) -> Inferred {
    let count = count_related(cx, A.equals(B))?;
    give(cx, |cx| {
        formula(cx, if flag(cx, KEYWORD, "invert", false)? { A.equals(0.0) } else { A.greater(0.0) }, &[&count])
    })
}

fn bucket(cx: &mut Cx) -> Inferred {
    let count = count_related(cx, if flag(cx, KEYWORD, "right", false)? { A.at_least(B) } else { A.greater(B) })?;
    let dtype = if flag(cx, KEYWORD, "out_int32", false)? { DType::Int32 } else { DType::Int64 };
    give(cx, |cx| Some(cx.cast(&count, dtype).into_owned()))
}

fn non_zero(cx: &mut Cx) -> Inferred {
    cx.set(0, Type::tensor(DType::Int64, vec![Dim::UNKNOWN, cx.rank(0).map_or(Dim::UNKNOWN, Dim::from)]));
    let rows = (cx.rank(0)? > 0).then(|| positions(cx, cx.fact(0)))?;
    give(cx, |cx| Some(permute(cx, &rows, &[1, 0])))
}

fn masked_select(cx: &mut Cx) -> Inferred {
    cx.set(0, Type::tensor(cx.dtype(0), vec![Dim::UNKNOWN]));
    require_dtype(cx, 1, "a mask of bools", |dtype| dtype == DType::Bool)?;
    let shape = cx.broadcast(cx.shape(0)?, cx.shape(1)?);
    let [x, mask] = [0, 1].map(|operand| expand(cx, cx.fact(operand), shape.clone()));
    let mask = flattened(cx, &mask);
    give(cx, |cx| Some(cx.apply("Compress", &[&x, &mask], &[])))
}

fn masked_scatter(cx: &mut Cx) -> Inferred {
    let shape = cx.broadcast(cx.shape(0)?, cx.shape(1)?);
    give(cx, |cx| Some(uncomputed(cx, cx.dtype(0), shape)))
}

fn index_put(cx: &mut Cx) -> Inferred {
    write(cx, &index, 2, flag(cx, 3, "accumulate", false).map(|adds| if adds { "add" } else { "none" }))
}

/// The first operand, with what `take` reads from it replaced by the operand `source`. With no `reduction` that ONNX
/// has, only the type is inferred.
fn write(
    cx: &mut Cx,
    take: &dyn Fn(&mut Cx, &Fact) -> Option<Fact>,
    source: usize,
    reduction: Option<&str>,
) -> Inferred {
    cx.set(0, cx.fact(0).ty.clone());
    let region = take(cx, cx.fact(0))?.shape()?.to_vec();
    // PyTorch drops leading axes of size 1 from what it writes.
    if cx.rank(source)? <= region.len() {
        cx.require_broadcasts_to(source, &region);
    }
    let shape = cx.shape(0).filter(|_| cx.constant(0).is_some() && !cx.has_failed())?;
    let numbered = count_to(cx, Dim::product(shape));
    let numbered = reshaped(cx, &numbered, shape.to_vec());
    let (targets, updates) = (take(cx, &numbered)?, converted(cx, source, cx.dtype(0)));
    let updates = expand(cx, &updates, region);
    let [x, targets, updates] = [cx.fact(0), &targets, &updates].map(|fact| flattened(cx, fact));
    let written = cx.apply("ScatterElements", &[&x, &targets, &updates], &[("reduction", reduction?.into())]);
    give(cx, |cx| Some(reshaped(cx, &written, shape.to_vec())))
}

fn index_fill(cx: &mut Cx) -> Inferred {
    require_held(cx, 3, cx.dtype(0));
    write(cx, &along_axis, 3, Some("none"))
}

/// The source may be a number, or larger than the indices.
fn scatter(cx: &mut Cx) -> Inferred {
    cx.set(0, cx.fact(0).ty.clone());
    let (rank, region) = (cx.rank(0).filter(|_| is_ordinary(cx, 2))?, cx.shape(2)?);
    let axis = axis(cx, 1, "dim", 0, rank)? as i64;
    require_indices(cx, 2)?;
    require_held(cx, 3, cx.dtype(0));
    let mut updates = converted(cx, 3, cx.dtype(0)).into_owned();
    if cx.rank(3)? > 0 {
        for (axis, (wanted, given)) in region.iter().zip(&*cx.shape_of_rank(3, region.len())?).enumerate() {
            cx.require_at_most(wanted, given, "needs indices no larger than its source");
            updates = steps::slice(cx, &updates, axis, [Dim::ZERO, wanted.clone(), Dim::ONE]);
        }
    }
    let updates = match updates.constant() {
        Some(_) => expand(cx, &updates, region.to_vec()),
        None => Type::tensor(cx.dtype(0), region.to_vec()).into(),
    };
    let reduction = match text(cx, 4, "reduce", if base(cx) == "scatter_add" { "add" } else { "none" })? {
        "sum" | "add" => "add",
        "prod" | "multiply" => "mul",
        "amax" => "max",
        "amin" => "min",
        "none" => "none",
        _ => return None,
    };
    if !flag(cx, KEYWORD, "include_self", true)? {
        return None;
    }
    let attributes = [("axis", axis.into()), ("reduction", reduction.into())];
    give(cx, |cx| Some(cx.apply("ScatterElements", &[cx.fact(0), cx.fact(2), &updates], &attributes)))
}
