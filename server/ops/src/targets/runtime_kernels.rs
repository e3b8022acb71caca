//! Which types ONNX Runtime's CPU provider can load each op at.
//!
//! `runtime_kernels.tsv` is generated. Its rows hold, separated by tabs, with sets of dtypes as hexadecimal bit masks:
//!
//! - `release`, the package's version, and the last opset and IR version that it loads;
//! - `kernel`, a domain, an op, the first and last op version served, and `variable=dtypes` for each type variable;
//! - `expansion`, a domain, an op that is a function, a first and last opset, and `refused=dtypes`: those of its first
//!   input at which a trial failed to load.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use tensorlint_graph::{AttrValue, DType, DTypeSet};

use super::rewrite::holds;
use super::{Subject, TargetFault};
use crate::schema::Formal;
use crate::{Aspect, Level};

const TABLE: &str = include_str!("runtime_kernels.tsv");

/// The newest models that ONNX Runtime loads.
#[derive(Clone, Copy, Debug)]
pub struct RuntimeRelease {
    /// Of the default domain.
    pub opset: i64,
    pub ir_version: i64,
}

/// The limits of the release that was measured.
pub fn runtime_release() -> RuntimeRelease {
    let row = TABLE.lines().find_map(|line| line.strip_prefix("release\t")).unwrap_or_default();
    let number = |column| row.split('\t').nth(column).and_then(|text| text.parse().ok()).unwrap_or(i64::MAX);
    RuntimeRelease { opset: number(1), ir_version: number(2) }
}

struct Row {
    is_kernel: bool,
    versions: RangeInclusive<i64>,
    types: Vec<(&'static str, DTypeSet)>,
}

type Key = (&'static str, &'static str);

fn parse(line: &'static str) -> Option<(Key, Row)> {
    let mut fields = line.split('\t');
    let (is_kernel, key) = (fields.next()? == "kernel", (fields.next()?, fields.next()?));
    let versions = fields.next()?.parse().ok()?..=fields.next()?.parse().ok()?;
    let variable = |field: &'static str| {
        let (name, mask) = field.split_once('=')?;
        Some((name, DTypeSet::from_bits(u32::from_str_radix(mask, 16).ok()?)))
    };
    Some((key, Row { is_kernel, versions, types: fields.map(variable).collect::<Option<_>>()? }))
}

fn rows(key: Key) -> &'static [Row] {
    static ROWS: LazyLock<FxHashMap<Key, Vec<Row>>> = LazyLock::new(|| {
        let mut rows: FxHashMap<_, Vec<_>> = FxHashMap::default();
        TABLE.lines().filter_map(parse).for_each(|(key, row)| rows.entry(key).or_default().push(row));
        rows
    });
    ROWS.get(&key).map_or(&[], Vec::as_slice)
}

/// A tensor operand or result whose dtype is known.
struct Binding {
    operand: Option<usize>,
    formal: &'static Formal,
    variable: &'static str,
    dtype: DType,
}

impl Binding {
    fn fits(&self, kernel: &Row, dtype: DType) -> bool {
        let applies = |name: &str| name == self.variable || name == self.formal.name;
        kernel.types.iter().all(|(name, allowed)| !applies(name) || allowed.contains(dtype))
    }
}

fn bindings(subject: &Subject) -> Vec<Binding> {
    let schema = subject.schema;
    let bind = |operand, formal: Option<&'static Formal>, dtype| {
        let formal = formal?;
        Some(Binding { operand, formal, variable: schema.constraints[formal.constraint].name, dtype: dtype? })
    };
    let inputs = (0..subject.input_count()).filter_map(|at| bind(Some(at), schema.input(at), subject.dtype(at)));
    let results = subject.outputs.iter().enumerate().filter(|(at, _)| subject.wants(*at));
    inputs.chain(results.filter_map(|(at, fact)| bind(None, schema.output(at), fact.dtype()))).collect()
}

/// The refusal of a node that no kernel serves, directly, after casts from float16, or through its function body.
pub(super) fn missing_kernel(subject: &Subject) -> Option<TargetFault> {
    let (schema, op, opset) = (subject.schema, subject.op(), subject.site.resolved.opset?);
    // ONNX Runtime writes its other domains itself, for the processor that it optimises for.
    if !matches!(schema.domain, "" | "com.microsoft") && !schema.domain.starts_with("ai.onnx") {
        return None;
    }
    // The first three are optimised away before kernels are chosen. A model that is too new has one report of its own.
    if matches!(op, "Constant" | "Identity" | "Dropout")
        || (schema.domain.is_empty() && opset > runtime_release().opset)
    {
        return None;
    }
    let (rows, bindings) = (rows((schema.domain, schema.name)), bindings(subject));
    let kernels = || rows.iter().filter(|row| row.is_kernel && row.versions.contains(&schema.since));
    let serves_as = |seen: &dyn Fn(&Binding) -> DType| {
        kernels().any(|kernel| bindings.iter().all(|binding| binding.fits(kernel, seen(binding))))
    };
    if serves_as(&|b| b.dtype) || serves_as(&|b| if b.dtype == DType::Float16 { DType::Float } else { b.dtype }) {
        return None;
    }
    if let Some(expansion) = rows.iter().find(|row| !row.is_kernel && row.versions.contains(&opset)) {
        // A function's body may depend on its modes, and the trials were made at their defaults.
        let has_other_mode = subject.node().attributes.iter().any(|attribute| {
            let default = schema.attribute(&attribute.name).and_then(|formal| formal.default.as_ref());
            matches!(attribute.value, AttrValue::String(_)) && default != Some(&attribute.value)
        });
        let (refused, dtype) = (expansion.types.first()?.1, subject.dtype(0)?);
        if has_other_mode || !refused.contains(dtype) {
            return None;
        } else if dtype.is_float() && !refused.contains(DType::Float) {
            let what = format!("has no CPU kernel for {op} on {dtype}, the type of {}", subject.name(0));
            return Some(subject.refuses(0, Aspect::DType, what).rewritten(subject.computed_in(0, DType::Float)));
        }
    }
    let unserved = |binding: &&Binding| kernels().all(|kernel| !binding.fits(kernel, binding.dtype));
    let Some(culprit) = bindings
        .iter()
        .filter(|b| b.dtype != DType::Float16)
        .find(unserved)
        .or(bindings.first())
        .filter(|_| kernels().next().is_some())
    else {
        return Some(subject.says(Level::Invalid, format!("has no CPU kernel for {op} at opset {opset}")));
    };
    let serves = |dtype: &DType| serves_as(&|b| if b.variable == culprit.variable { *dtype } else { b.dtype });
    let allowed = schema.constraints[culprit.formal.constraint].tensors;
    let served: Vec<DType> = allowed.iter().filter(serves).collect();
    let others = match served.iter().map(|dtype| dtype.name()).collect::<Vec<_>>() {
        names if names.is_empty() || names.len() > 8 => String::new(),
        names => format!("; it has kernels for {}", names.join(", ")),
    };
    let Some(operand) = culprit.operand else {
        return Some(subject.says(Level::Invalid, format!("has no CPU kernel for {op} that gives {}", culprit.dtype)));
    };
    let (dtype, name) = (culprit.dtype, subject.name(operand));
    let what = format!("has no CPU kernel for {op} on {dtype}, the type of {name}{others}");
    let preferred =
        [DType::Int32, DType::Int64, DType::Float, DType::Double].into_iter().filter(|to| served.contains(to));
    let nearest = preferred
        .min_by_key(|&to| (!holds(to, dtype), to.is_float() != dtype.is_float(), !holds(to, dtype) && to.bits() < 64));
    Some(
        subject
            .refuses(operand, Aspect::DType, what)
            .rewritten(nearest.and_then(|to| subject.computed_in(operand, to))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_of_the_release_that_messages_name() {
        assert!(TABLE.contains(&format!("release\t{}\t", crate::Target::OnnxRuntime.version())));
    }

    #[test]
    fn every_row_parses() {
        assert_eq!(TABLE.lines().filter_map(parse).count(), TABLE.lines().count() - 2);
    }
}
