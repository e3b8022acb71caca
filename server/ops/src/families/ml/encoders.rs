//! Ops that look each element up in a table: LabelEncoder, CategoryMapper and OneHotEncoder.

use tensorlint_graph::{DType, Tensor};

use super::features::same_shape;
use super::{malformed, one_of, require_one_of};
use crate::families::keys::{listed, positions};
use crate::{Aspect, At, Call, Computed, Cx, Fault, Inferred, Level, Run, code};

const KEYS: &[&str] = &["keys_strings", "keys_int64s", "keys_floats", "keys_tensor"];
const VALUES: &[&str] = &["values_strings", "values_int64s", "values_floats", "values_tensor"];
const CATEGORIES: &[&str] = &["cats_strings", "cats_int64s"];

/// Whether the op goes from strings to integers or back, whichever its input calls for.
fn is_two_way(call: &Call) -> bool {
    call.op() == "CategoryMapper" || call.version() == 1
}

/// The keys and the values for an input of `dtype`.
fn table(call: &Call, dtype: DType) -> Option<(Tensor, Tensor)> {
    if !is_two_way(call) {
        return one_of(call, KEYS).zip(one_of(call, VALUES));
    }
    let strings = one_of(call, &["cats_strings", "classes_strings"])?;
    let numbers =
        listed(call, "cats_int64s").unwrap_or_else(|| Tensor::int64s(&Vec::from_iter(0..strings.len() as i64)));
    Some(if dtype == DType::String { (strings, numbers) } else { (numbers, strings) })
}

fn report_key_type(cx: &mut Cx, keys: DType) {
    let message = format!("{} has keys of type {keys}, but {}", cx.title(), cx.show(0));
    cx.report(
        Fault::new(Level::Invalid, code::DTYPE_MISMATCH, message).at(At::Input(0)).blaming([Aspect::DType.of(0)]),
    );
}

pub(super) fn translate(cx: &mut Cx) -> Inferred {
    same_shape(cx);
    if is_two_way(cx) {
        cx.set_dtype(0, if cx.dtype(0)? == DType::String { DType::Int64 } else { DType::String });
    } else {
        let dtype = cx.literal("values_tensor").map(|literal| literal.dtype);
        let dtype = dtype.or_else(|| Some(require_one_of(cx, VALUES)?.dtype()));
        cx.set_dtype(0, dtype);
        if let Some(default) = cx.literal("default_tensor")
            && (dtype.is_some_and(|dtype| dtype != default.dtype) || default.shape != [1])
        {
            let what = format!("needs one element of the type of its values as `default_tensor`, not {}", default.ty());
            return cx.bad_attribute("default_tensor", what);
        }
        require_one_of(cx, KEYS)?;
    }
    let (keys, values) = table(cx, cx.dtype(0)?)?;
    if cx.dtype(0)? != keys.dtype() && !cx.has_failed() {
        report_key_type(cx, keys.dtype());
    } else if keys.len() != values.len() {
        let what = format!("needs a value for each key, but has {} keys and {} values", keys.len(), values.len());
        return cx.fail(code::INVALID_ATTRIBUTE, At::Op, what);
    }
    Some(())
}

pub(super) fn translate_kernel(run: &mut Run) -> Computed {
    let x = run.input(0)?;
    let (keys, values) = table(run, x.dtype()).ok_or_else(malformed)?;
    let dtype = values.dtype();
    let default = one_of(run, &["default_tensor"]).or_else(|| match dtype {
        DType::String => listed(run, "default_string"),
        _ if dtype.is_float() => Some(Tensor::scalar(dtype, run.float("default_float")?.into())),
        _ => Some(Tensor::from_i64(dtype, &[], vec![run.int("default_int64")?])),
    });
    let mut choices = values.data().clone();
    default.filter(|it| it.dtype() == dtype).and_then(|it| choices.append(it.data(), 0..1)).ok_or_else(malformed)?;
    let chosen: Vec<usize> = positions(x, &keys).into_iter().map(|found| found.unwrap_or(values.len())).collect();
    Ok(vec![Tensor::new(dtype, &[values.len() + 1], choices).pick(x.shape(), &chosen)])
}

/// `[..] -> [.., categories]`
pub(super) fn one_hot(cx: &mut Cx) -> Inferred {
    let categories = require_one_of(cx, CATEGORIES)?;
    if cx.dtype(0).is_some_and(|dtype| (dtype == DType::String) != (categories.dtype() == DType::String)) {
        // ONNX Runtime takes this, and finds no element in any category.
        let what = format!("has categories of type {}, but {}", categories.dtype(), cx.show(0));
        cx.warn(code::DTYPE_MISMATCH, At::Input(0), what);
    }
    cx.set_shape(0, [cx.shape(0)?, &[categories.len().into()]].concat())
}

pub(super) fn one_hot_kernel(run: &mut Run) -> Computed {
    let (x, shape, categories) = (run.input(0)?, run.shape(0)?, one_of(run, CATEGORIES).ok_or_else(malformed)?);
    let truncated = x.dtype().is_float().then(|| Tensor::from_f64(DType::Int64, x.shape(), x.to_f64().into()));
    let mut marks = vec![0.0; run.allow(&shape)?];
    for (at, found) in positions(truncated.as_ref().unwrap_or(x), &categories).into_iter().enumerate() {
        match (found, x.get(at)) {
            (Some(category), _) => marks[at * categories.len() + category] = 1.0,
            (None, Some(element)) if !run.flag("zeros") => {
                return Err(run.fails(
                    code::INVALID_OPERAND,
                    0,
                    format!("has no category for {element}, and `zeros` is 0"),
                ));
            }
            _ => {}
        }
    }
    Ok(vec![Tensor::from_f32(DType::Float, &shape, marks)])
}
