//! Taking a node from one opset to another, so that it computes what it did.
//!
//! An op whose meaning differs between versions, or that can be written in terms of older ops, has a hook in its entry:
//! see [`crate::Op::converts`]. What the schemas show is done for every op, after its hook, in `spelling`.

pub(crate) mod attention;
pub(crate) mod elementwise;
pub(crate) mod layers;
pub(crate) mod movement;
pub(crate) mod resizing;
mod spelling;

use std::ops::{Deref, DerefMut};

use tensorlint_graph::{DType, Name, Node};

use crate::rewriting::{Builder, Hindrance, Original, Rewritten, Subject, Val};
use crate::schema::{self, Schema};
use crate::targets::rewrite::{holds, is_exact_when_wider};
use crate::{Resolved, code, conforms};

/// The nodes that compute at opset `to` what a node of the default domain computes at `from`.
pub fn convert_opset(original: Original<'_>, from: i64, to: i64) -> Result<Vec<Node>, Hindrance> {
    let builder = Builder::new(original, to);
    add_converted(&builder, original.node.clone(), from)?;
    builder.finish()
}

/// A node on its way between opsets.
pub(crate) struct Conversion<'a> {
    subject: Subject<'a>,
    pub from: i64,
    pub to: i64,
}

impl<'a> Deref for Conversion<'a> {
    type Target = Subject<'a>;

    fn deref(&self) -> &Subject<'a> {
        &self.subject
    }
}

impl DerefMut for Conversion<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.subject
    }
}

impl<'a> Conversion<'a> {
    /// Whether it starts below `opset`, and ends at or above it.
    pub fn rises_to(&self, opset: i64) -> bool {
        self.from < opset && opset <= self.to
    }

    /// Whether it starts at or above `opset`, and ends below it.
    pub fn falls_below(&self, opset: i64) -> bool {
        self.to < opset && opset <= self.from
    }

    /// Converts the node as it now is, and gives its results under new names, for the hook to go on from.
    pub fn converted(&self) -> Vec<Val<'a>> {
        self.builder.add(self.node.clone(), self.node.outputs.len(), self.from)
    }
}

/// Adds `node`, which is spelled as in opset `from`, to the builder in the builder's opset.
pub(crate) fn add_converted<'a>(builder: &'a Builder<'a>, node: Node, from: i64) -> Rewritten {
    let to = builder.opset;
    let old = schema::lookup("", &node.op, from).filter(|_| node.canonical_domain().is_empty());
    // A node that only the new version accepts was written for that one.
    let is_ready =
        |old: &Schema, new: &Schema| new.since == old.since || (!conforms(&node, old) && conforms(&node, new));
    let Some(old) = old.filter(|old| !schema::lookup("", old.name, to).is_some_and(|new| is_ready(old, new))) else {
        builder.push(node);
        return Ok(());
    };
    let resolved = Resolved::at(Name::EMPTY, node.op, Some(from));
    let mut conversion = Conversion { subject: Subject::new(builder, node.clone(), resolved), from, to };
    let Err(hindrance) = convert(&mut conversion, old) else { return Ok(()) };
    // An op that the opset lacks is not needed where its results are known.
    let mut subject = Subject::new(builder, node, resolved);
    let known = (0..subject.node.outputs.len()).map(|index| Ok(builder.constant(subject.result(index)?.tensor()?)));
    subject.replace(&known.collect::<Rewritten<Vec<_>>>().map_err(|_| hindrance)?)
}

fn convert(conversion: &mut Conversion<'_>, old: &'static Schema) -> Rewritten {
    let (builder, to) = (conversion.builder, conversion.to);
    let was_valid = !builder.evaluate(&conversion.node, conversion.from).has_error();
    if let Some(hook) = conversion.resolved.op.and_then(|op| op.converts) {
        hook(conversion)?;
    }
    if conversion.is_replaced {
        return Ok(());
    }
    let new = schema::lookup("", &conversion.node.op, to).filter(|new| !new.runtime_only && !new.deprecated);
    let new = new.ok_or_else(|| format!("has no equivalent at opset {to}"))?;
    spelling::respell(conversion, old, new)?;
    let faults = builder.evaluate(&conversion.node, to).faults;
    match faults.iter().find(|fault| was_valid && fault.level.is_error()) {
        Some(fault) if fault.code == code::UNSUPPORTED_DTYPE && compute_wider(conversion, new).is_some() => Ok(()),
        Some(fault) => Err(format!("would be invalid at opset {to}: {}", fault.message).into()),
        None => {
            builder.push(conversion.node.clone());
            Ok(())
        }
    }
}

/// Computes in a wider dtype that `new` takes, where that gives the same results.
fn compute_wider(conversion: &mut Conversion<'_>, new: &Schema) -> Option<()> {
    let constraint = |index: usize| Some(new.input(index)?.constraint);
    let is_refused = |&index: &usize| {
        let operand = conversion.optional(index).zip(constraint(index));
        operand.is_some_and(|(operand, constraint)| !new.constraints[constraint].allows(&operand.fact().ty))
    };
    let refused = (0..conversion.node.inputs.len()).find(is_refused)?;
    let (narrow, shared) = (conversion.optional(refused)?.dtype().ok()?, constraint(refused)?);
    let suits = |wide: &DType| {
        new.constraints[shared].tensors.contains(*wide)
            && holds(*wide, narrow)
            && is_exact_when_wider(new.name, wide.is_integer())
    };
    let wide = [DType::Int32, DType::Int64, DType::Float, DType::Double].into_iter().find(suits)?;
    for index in (0..conversion.node.inputs.len()).filter(|&index| constraint(index) == Some(shared)) {
        if let Some(operand) = conversion.optional(index) {
            conversion.set_input(index, operand.cast(wide));
        }
    }
    let mut results = conversion.builder.add(conversion.node.clone(), conversion.node.outputs.len(), conversion.to);
    for (index, result) in results.iter_mut().enumerate() {
        if new.output(index)?.constraint == shared {
            *result = result.cast(narrow);
        }
    }
    conversion.replace(&results).ok()
}
