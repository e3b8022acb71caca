//! The classical machine-learning ops of `ai.onnx.ml`.
//!
//! Their specification leaves much open, above all for binary classifiers. There they follow ONNX Runtime, for which
//! converters write these models.

mod encoders;
mod features;
mod forest;
mod linear;
mod maps;
mod scores;
mod svm;
mod trees;

use tensorlint_dims::Dim;
use tensorlint_graph::Tensor;

use super::keys::listed;
use crate::{At, Call, Cx, Inferred, Op, Refusal, code};

const fn ml(name: &'static str, rule: fn(&mut Cx) -> Inferred) -> Op {
    Op::new(name, rule).domain("ai.onnx.ml")
}

pub(super) const OPS: &[Op] = &[
    ml("ArrayFeatureExtractor", features::extractor).kernel(features::extractor_kernel),
    ml("Binarizer", features::same_shape).kernel(features::binarizer_kernel),
    ml("FeatureVectorizer", features::vectorizer).kernel(features::vectorizer_kernel),
    ml("Imputer", features::imputer).kernel(features::imputer_kernel),
    ml("Normalizer", features::normalizer).kernel(features::normalizer_kernel),
    ml("Scaler", features::scaler).kernel(features::scaler_kernel),
    ml("CategoryMapper", encoders::translate).kernel(encoders::translate_kernel),
    ml("LabelEncoder", encoders::translate).kernel(encoders::translate_kernel),
    ml("OneHotEncoder", encoders::one_hot).kernel(encoders::one_hot_kernel),
    ml("CastMap", maps::cast_map).computed_by_rule(),
    ml("DictVectorizer", maps::dict_vectorizer).computed_by_rule(),
    ml("ZipMap", maps::zip_map).computed_by_rule(),
    ml("LinearClassifier", linear::classifier).kernel(linear::classifier_kernel),
    ml("LinearRegressor", linear::regressor).kernel(linear::regressor_kernel),
    ml("SVMClassifier", svm::classifier).kernel(svm::classifier_kernel),
    ml("SVMRegressor", svm::regressor).kernel(svm::regressor_kernel),
    ml("TreeEnsemble", trees::ensemble).kernel(trees::regressor_kernel),
    ml("TreeEnsembleClassifier", trees::classifier).kernel(trees::classifier_kernel),
    ml("TreeEnsembleRegressor", trees::regressor).kernel(trees::regressor_kernel),
];

const LABELS: &[&str] = &["classlabels_strings", "classlabels_ints", "classlabels_int64s"];

/// The rows and the features of the first operand. A vector is one row.
fn rows_and_features(cx: &mut Cx) -> Option<(Dim, Dim)> {
    match cx.shape(0) {
        None => Some((Dim::UNKNOWN, Dim::UNKNOWN)),
        Some([features]) => Some((Dim::ONE, features.clone())),
        Some([rows, features]) => Some((rows.clone(), features.clone())),
        Some(_) => cx.wrong_rank(0, "1 or 2"),
    }
}

/// The rows of a vector or a matrix whose elements are `values`.
fn rows<'a>(x: &Tensor, values: &'a [f64]) -> impl Iterator<Item = &'a [f64]> + use<'a> {
    let (count, width) = match *x.shape() {
        [width] => (1, width),
        [count, ..] => (count, x.len().checked_div(count).unwrap_or(0)),
        [] => (1, 1),
    };
    (0..count).map(move |row| &values[row * width..(row + 1) * width])
}

/// The first of these attributes that is given and not empty.
fn one_of(call: &Call, names: &[&str]) -> Option<Tensor> {
    names.iter().filter_map(|name| listed(call, name)).find(|list| !list.is_empty())
}

/// As [`one_of`], reporting if there is none.
fn require_one_of(cx: &mut Cx, names: &[&str]) -> Option<Tensor> {
    let found = one_of(cx, names);
    // A tensor whose data is absent is given, but unknown.
    if found.is_some() || names.iter().any(|name| cx.literal(name).is_some()) {
        return found;
    }
    let schema = crate::schema::lookup("ai.onnx.ml", cx.op(), cx.version())?;
    let offered: Vec<_> =
        names.iter().filter(|name| schema.attribute(name).is_some()).map(|name| format!("`{name}`")).collect();
    cx.fail(code::MISSING_ATTRIBUTE, At::Op, format!("needs entries in {}", offered.join(" or ")))
}

/// Requires that a list attribute has `wanted` entries, one for each `unit`.
fn require_entries(cx: &mut Cx, name: &str, wanted: usize, unit: &str) -> Inferred {
    let found = cx.floats(name).map(<[f32]>::len).or(cx.ints(name).map(<[i64]>::len)).unwrap_or(0);
    if found == wanted {
        return Some(());
    }
    cx.bad_attribute(name, format!("needs {wanted} entries in `{name}`, one for each {unit}, but it has {found}"))
}

/// For a kernel, on what its rule has already refused.
fn malformed() -> Refusal {
    Refusal::unsupported("its attributes do not agree")
}

fn dot(x: &[f64], weights: &[f32]) -> f64 {
    x.iter().zip(weights).map(|(x, &weight)| x * f64::from(weight)).sum()
}
