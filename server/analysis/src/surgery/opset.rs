//! Taking a model to another opset of the default domain.

use tensorlint_graph::{Edit, Model, Name, Opset};
use tensorlint_ops::{Target, schema};

use super::Patient;
use super::error::SurgeryError;
use crate::analysis::Analysis;
use crate::diagnostics::unsupported_on_target;
use crate::editing::{pruned, with_opset};
use crate::engine::Options;
use crate::mending::opsets::ir_version_for;

/// Below this, a Constant cannot hold the integers that rewritten nodes need. No runtime goes far below it either.
const OLDEST: i64 = 9;

pub(super) fn convert(patient: &Patient<'_>, version: i64) -> Result<Model, SurgeryError> {
    let newest = schema::latest_opset("").unwrap_or(OLDEST);
    if !(OLDEST..=newest).contains(&version) {
        return Err(SurgeryError::NoSuchOpset { version, oldest: OLDEST, newest });
    }
    let (opset, guaranteed) = (Opset { domain: Name::EMPTY, version }, patient.guaranteed());
    let converted = with_opset(guaranteed.inference(0), opset, |header| header.opset(Name::EMPTY).is_some());
    let converted = converted.map_err(|hindered| SurgeryError::NotConverted { version, hindered })?;
    let model = pruned(patient.model(), converted, patient.hidden);
    let Some(version) = ir_version(patient.model(), &model, version) else { return Ok(model) };
    Ok(model.apply(&[Edit::SetIrVersion { header: model.header.id, version }]).unwrap_or(model))
}

/// One message for each thing that ONNX Runtime refuses in `after`, unless it refuses `before` anyway.
pub(super) fn newly_unsupported(before: &Analysis, after: &Analysis) -> Vec<String> {
    let refusals = |analysis: &Analysis| -> Vec<String> {
        let options = Options { targets: vec![Target::OnnxRuntime], ..Options::default() };
        let found = analysis.with_options(&options).diagnostics().into_iter();
        found.filter(|it| it.code == unsupported_on_target::DEFINITION.code).map(|it| it.message).collect()
    };
    let mut now = refusals(after);
    now.sort();
    now.dedup();
    if now.is_empty() || refusals(before).is_empty() { now } else { Vec::new() }
}

/// The IR version to write. A runtime of that opset's time refuses a later one, whatever the model holds.
fn ir_version(before: &Model, after: &Model, opset: i64) -> Option<i64> {
    // Up to version 3 every initializer is listed as an input. A later version would let callers replace them.
    let now = before.header.ir_version.filter(|&now| now > 3)?;
    let of_opset = ir_version_for(opset);
    if opset >= before.header.opset(Name::EMPTY)? {
        return Some(now.max(of_opset));
    }
    let of_functions = after.functions.iter().map(|function| {
        let has_defaults = function.attributes.iter().any(|(_, default)| default.is_some());
        match function.overload.is_empty() && function.body.locals.is_empty() {
            true if has_defaults => 9,
            true => 8,
            false => 10,
        }
    });
    Some(now.min(of_functions.fold(of_opset, i64::max)))
}
