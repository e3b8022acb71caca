//! A tensor in one line.

use std::fmt;

use tensorlint_graph::{DType, Fact, Scalar, Tensor};

/// How many elements are shown in full.
const SHOWN: usize = 8;

/// Displays a value's type, then its elements if they are few, or else their range and how many are not finite.
pub struct Summary<'a>(pub &'a Fact);

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.ty.fmt(f)?;
        match (self.0.load(), self.0.items()) {
            (Some(tensor), _) if tensor.len() <= SHOWN || tensor.strings().is_some() || tensor.dtype().is_complex() => {
                write!(f, " {{{}}}", tensor.excerpt(SHOWN))
            }
            (Some(tensor), _) => write!(f, " {{{}}} {}", tensor.excerpt(3), statistics(tensor)),
            (None, Some(items)) => write!(f, " with {} item{}", items.len(), if items.len() == 1 { "" } else { "s" }),
            (None, None) => Ok(()),
        }
    }
}

fn statistics(tensor: &Tensor) -> String {
    let values = tensor.to_f64();
    let finite = || values.iter().enumerate().filter(|(_, value)| value.is_finite());
    let by_value = |a: &(usize, &f64), b: &(usize, &f64)| a.1.total_cmp(b.1);
    let element = |found: Option<(usize, _)>| tensor.get(found?.0);
    let mut parts = Vec::new();
    if let (Some(least), Some(greatest)) = (element(finite().min_by(by_value)), element(finite().max_by(by_value))) {
        let mean = finite().map(|(_, value)| value).sum::<f64>() / finite().count() as f64;
        parts.push(format!(
            "min {least}, max {greatest}, mean {}",
            Scalar::Float(DType::Float.round(mean), DType::Float)
        ));
    }
    for (is_counted, what) in [(f64::is_nan as fn(f64) -> bool, "NaN"), (f64::is_infinite, "infinite")] {
        let count = values.iter().filter(|&&value| is_counted(value)).count();
        parts.extend((count > 0).then(|| format!("{count} {what}")));
    }
    parts.join(", ")
}
