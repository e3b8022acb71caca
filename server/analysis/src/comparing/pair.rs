//! Two models side by side: which inputs go together, and how closely their results can be expected to agree.

use tensorlint_graph::{DType, Dialect, Name, Type, Value};
use tensorlint_ops::Trait;

use super::{Role, Unknown};
use crate::drafting::Checked;
use crate::engine::{Inference, ItemView, ValueView};
use crate::running::inputs::open_inputs;

/// An input that both models take, at the same position.
pub(super) struct SharedInput<'a> {
    pub reference: Name,
    pub candidate: Name,
    pub reference_type: &'a Type,
    /// As it is declared. What the candidate's nodes ask of it may be the very fault.
    pub candidate_type: &'a Type,
}

/// The coarsest arithmetic in either model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arithmetic {
    Float64,
    Float32,
    Float16,
    Bfloat16,
    Quantized,
}

impl Arithmetic {
    /// Whether the models are expected to differ by more than the rounding of float32.
    pub fn is_approximate(self) -> bool {
        self > Arithmetic::Float32
    }

    /// An error up to this is never a difference.
    pub fn tolerance(self) -> f64 {
        match self {
            Arithmetic::Float64 => 1e-9,
            Arithmetic::Float32 => 2e-5,
            Arithmetic::Float16 => 0.01,
            Arithmetic::Bfloat16 => 0.05,
            Arithmetic::Quantized => 0.25,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Arithmetic::Float64 => "float64",
            Arithmetic::Float32 => "float32",
            Arithmetic::Float16 => "float16",
            Arithmetic::Bfloat16 => "bfloat16",
            Arithmetic::Quantized => "quantized",
        }
    }
}

pub(super) struct Pair<'a> {
    pub reference: Checked<'a>,
    pub candidate: Checked<'a>,
    pub inputs: Vec<SharedInput<'a>>,
    pub arithmetic: Arithmetic,
}

impl<'a> Pair<'a> {
    /// `given` names the inputs, of either model, for which the user has values.
    pub fn new(reference: Checked<'a>, candidate: Checked<'a>, given: &[Name]) -> Result<Pair<'a>, Unknown> {
        let (wanted, taken) = (open_inputs(reference.inference), open_inputs(candidate.inference));
        require_weights(Role::Reference, reference.model().dialect, &wanted, given)?;
        require_weights(Role::Candidate, candidate.model().dialect, &taken, given)?;
        if wanted.len() != taken.len() {
            return Err(Unknown::InputCount { reference: wanted.len(), candidate: taken.len() });
        }
        let declared = candidate.inference.unrefined();
        let mut inputs = Vec::new();
        for (&(reference, reference_type), &(candidate, deduced)) in wanted.iter().zip(&taken) {
            let candidate_type = declared.value(candidate).map_or(deduced, |value| &value.fact().ty);
            inputs.push(SharedInput { reference, candidate, reference_type, candidate_type });
        }
        let arithmetic = arithmetic_of(reference.inference).max(arithmetic_of(candidate.inference));
        Ok(Pair { reference, candidate, inputs, arithmetic })
    }

    /// Core ML has no int64 and no scalar outputs, so its converter changes those on purpose.
    pub fn changes_types_on_purpose(&self) -> bool {
        [self.reference, self.candidate].iter().any(|side| side.model().dialect == Dialect::CoreMl)
    }

    /// A remark for each list whose names suggest another pairing than the one by position.
    pub fn remarks_on_order(&self) -> Vec<String> {
        let outputs = |side: Checked<'_>| side.model().graph.outputs.iter().map(|decl| decl.name).collect::<Vec<_>>();
        let inputs = self.inputs.iter().map(|input| (input.reference, input.candidate)).unzip();
        let lists = [("inputs", inputs), ("outputs", (outputs(self.reference), outputs(self.candidate)))];
        let mut remarks = Vec::new();
        for (what, (wanted, found)) in lists {
            if wanted != found && wanted.len() == found.len() && wanted.iter().all(|name| found.contains(name)) {
                remarks.push(format!("the {what} have the same names in another order, and are paired by position"));
            }
        }
        remarks
    }
}

/// A printed program lists its weights among its inputs. On made-up ones it would say nothing of the real model.
fn require_weights(role: Role, dialect: Dialect, inputs: &[(Name, &Type)], given: &[Name]) -> Result<(), Unknown> {
    let is_weight = |name: &Name| match dialect {
        Dialect::Torch | Dialect::Relax => name.starts_with("p_"),
        Dialect::MxNet => name.ends_with("weight") || name.ends_with("_gamma"),
        _ => false,
    };
    let lacking = inputs.iter().map(|(name, _)| *name).find(|name| is_weight(name) && !given.contains(name));
    lacking.map_or(Ok(()), |weight| Err(Unknown::NoWeights { role, weight }))
}

fn arithmetic_of(inference: &Inference) -> Arithmetic {
    let scopes = inference.scopes();
    let nodes = scopes.iter().filter(|scope| scope.is_under_main()).flat_map(|scope| scope.nodes());
    nodes.filter_map(|node| arithmetic_of_node(&node)).max().unwrap_or(Arithmetic::Float64)
}

/// A float32 value that only passes through a narrower type is no such arithmetic, but a fault to find.
fn arithmetic_of_node(node: &ItemView<'_>) -> Option<Arithmetic> {
    if node.has(Trait::Quantizes) {
        return Some(Arithmetic::Quantized);
    }
    let gives_floats = node.output(0).and_then(|result| result.dtype()).is_some_and(DType::is_float);
    let of_operand = |operand: &ValueView<'_>| {
        let is_weight = matches!(operand.fact().value, Value::Stored(_));
        let counts = !node.has(Trait::Converts) || operand.fact().is_constant();
        match operand.dtype()? {
            DType::Float => Some(Arithmetic::Float32),
            DType::Float16 if counts => Some(Arithmetic::Float16),
            DType::Bfloat16 if counts => Some(Arithmetic::Bfloat16),
            DType::Bool | DType::String => None,
            dtype if dtype.bits() <= 8 && is_weight && gives_floats => Some(Arithmetic::Quantized),
            _ => None,
        }
    };
    node.reads().iter().filter_map(of_operand).max()
}
