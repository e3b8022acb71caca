//! What a rule reads and writes.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;
use tensorlint_dims::{Bounds, Dim, Symbol, SymbolKind};
use tensorlint_graph::{AttrValue, DType, Fact, Graph, Name, Node, Shape, Tensor, TensorType, Type, Value, limits};

use super::{Call, Frame};
use crate::{Applied, Host, Inferred, Outcome, Reach, Resolved, Witness};

/// The opset at which a rule applies other ops. It is fixed, so that a new version of an op changes no adapter.
const STEP_OPSET: i64 = 29;

static UNKNOWN: Fact = Fact::UNKNOWN;

/// An optional operand or attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum Given<T> {
    Absent,
    /// It is there, but its value is not known.
    Unknown,
    Known(T),
}

impl<T> Given<T> {
    /// The value, or `default` if it is absent; `None` if it is unknown.
    pub fn or(self, default: T) -> Option<T> {
        match self {
            Given::Absent => Some(default),
            Given::Unknown => None,
            Given::Known(value) => Some(value),
        }
    }
}

/// A rule's view of its node. When the rule starts, the schema has been checked, and each result has the dtype that the
/// schema implies and an unknown rank. Setters ignore a result that the node does not have.
pub struct Cx<'a> {
    pub(super) call: Call<'a>,
    pub(super) inputs: &'a [Option<&'a Fact>],
    pub(super) outputs: SmallVec<[Fact; 1]>,
    pub(super) frame: Frame<'a>,
    pub(super) outcome: &'a mut Outcome,
    pub(super) host: &'a mut dyn Host,
}

impl<'a> Deref for Cx<'a> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}

/// Reading operands.
impl<'a> Cx<'a> {
    /// What is known of an operand: nothing, if it is left out.
    pub fn fact(&self, operand: usize) -> &'a Fact {
        self.inputs.get(operand).copied().flatten().unwrap_or(&UNKNOWN)
    }

    /// An operand's fact, if it is given.
    pub fn optional(&self, operand: usize) -> Option<&'a Fact> {
        self.has(operand).then(|| self.fact(operand))
    }

    /// A copy of an operand to pass on as a result.
    pub fn whole(&self, operand: usize) -> Fact {
        let fact = self.fact(operand);
        match self.sizes(operand).filter(|_| self.is_tracing() && fact.constant().is_some()) {
            Some(elements) => Fact { ty: fact.ty.clone(), value: Value::Sizes(elements.into()) },
            None => fact.clone(),
        }
    }

    pub fn dtype(&self, operand: usize) -> Option<DType> {
        self.fact(operand).dtype()
    }

    /// An operand's dims, if its rank is known. Any of them may be [`Dim::UNKNOWN`].
    pub fn shape(&self, operand: usize) -> Option<&'a [Dim]> {
        self.fact(operand).shape()
    }

    pub fn rank(&self, operand: usize) -> Option<usize> {
        self.shape(operand).map(<[Dim]>::len)
    }

    /// An operand's elements, if they are all known.
    pub fn constant(&self, operand: usize) -> Option<&'a Tensor> {
        let fact = self.fact(operand);
        if self.settings().executing { fact.load() } else { fact.constant() }
    }

    /// An integer operand's elements, if they are all numbers.
    pub fn known_ints(&self, operand: usize) -> Option<Cow<'a, [i64]>> {
        match &self.fact(operand).value {
            Value::Sizes(dims) => dims.iter().map(Dim::as_i64).collect(),
            _ => self.constant(operand)?.ints(),
        }
    }

    /// The elements of a small integer or bool operand as sizes, if at least their number is known.
    pub fn sizes(&self, operand: usize) -> Option<Vec<Dim>> {
        let fact = self.fact(operand);
        let count = fact.count().filter(|&count| count <= limits::FOLDED_ELEMENTS)?;
        let dims: Vec<Dim> = match &fact.value {
            Value::Sizes(dims) => return Some(dims.to_vec()),
            Value::Const(tensor) => {
                let size = |&stored: &i64| i64::try_from(tensor.dtype().widen(stored)).map_or(Dim::UNKNOWN, Dim::from);
                tensor.ints()?.iter().map(size).collect()
            }
            _ if fact.dtype().is_some_and(|dtype| dtype.integer_range().is_none()) => return None,
            _ => vec![Dim::UNKNOWN; count],
        };
        Some(dims.into_iter().enumerate().map(|(at, dim)| dim.with_origin(self.origin_of(operand, at))).collect())
    }

    /// The one element of an integer operand as a size; unknown if it has not exactly one.
    pub fn size(&self, operand: usize) -> Dim {
        self.sizes(operand).filter(|sizes| sizes.len() == 1).and_then(|mut sizes| sizes.pop()).unwrap_or_default()
    }

    /// The origin to give a size that is computed from element `at` of a constant operand, such as a float scale.
    pub fn origin_of(&self, operand: usize, at: usize) -> u32 {
        self.frame.marks.zip(self.outer_operand(operand)).map_or(0, |(marks, outer)| marks.element(outer, at))
    }

    /// A list of integers that older versions take as `attribute`, and newer ones as `operand`.
    pub fn list(&self, attribute: &str, operand: usize) -> Given<Vec<i64>> {
        match self.attribute(attribute) {
            Some(AttrValue::Ints(values)) => Given::Known(values.to_vec()),
            Some(AttrValue::Int(value)) if !self.has(operand) => Given::Known(vec![*value]),
            _ if !self.has(operand) => Given::Absent,
            _ if self.fact(operand).count() == Some(0) => Given::Known(Vec::new()),
            _ => self.known_ints(operand).map_or(Given::Unknown, |values| Given::Known(values.into_owned())),
        }
    }

    /// Whether the op at hand is the node in the file, and no step of another op.
    pub fn is_in_the_file(&self) -> bool {
        !self.frame.is_nested()
    }

    /// Whether the rule is being run again to explain itself.
    pub fn is_tracing(&self) -> bool {
        self.frame.marks.is_some()
    }
}

/// Writing results. Each setter returns `Some(())`, so that it can end a rule.
impl Cx<'_> {
    /// What has been set of a result so far.
    pub fn output(&self, result: usize) -> &Fact {
        self.outputs.get(result).unwrap_or(&UNKNOWN)
    }

    pub fn set(&mut self, result: usize, fact: impl Into<Fact>) -> Inferred {
        if let Some(output) = self.outputs.get_mut(result) {
            *output = fact.into();
        }
        Some(())
    }

    /// Makes a result a tensor of this shape, keeping its dtype.
    pub fn set_shape(&mut self, result: usize, shape: Shape) -> Inferred {
        self.set(result, Type::tensor(self.output(result).dtype(), shape))
    }

    /// Makes a result a tensor of this rank, with no dim known.
    pub fn set_rank(&mut self, result: usize, rank: usize) -> Inferred {
        self.set_shape(result, vec![Dim::UNKNOWN; rank.min(limits::RANK + 1)])
    }

    /// Makes a result a tensor of this dtype, keeping its shape.
    pub fn set_dtype(&mut self, result: usize, dtype: impl Into<Option<DType>>) -> Inferred {
        self.set(result, Type::tensor(dtype, self.output(result).shape().map(<[Dim]>::to_vec)))
    }

    /// Gives a result its elements, keeping its type.
    pub fn set_value(&mut self, result: usize, value: Value) -> Inferred {
        self.outputs.get_mut(result).map(|output| output.value = value)
    }

    /// Gives an integer result its elements, which must fit its dtype. Its shape must be set, and hold as many.
    pub fn set_sizes(&mut self, result: usize, elements: Vec<Dim>) -> Inferred {
        let ty = &self.output(result).ty;
        let (dtype, shape) = (ty.dtype()?, ty.sizes().filter(|shape| Tensor::count(shape) == Some(elements.len()))?);
        if self.is_tracing() && !self.frame.is_nested() {
            return self.set_value(result, Value::Sizes(elements.into()));
        }
        self.set_value(result, Fact::of_sizes(dtype, &shape, elements).value)
    }

    /// A size that depends on the data, named after the result and axis that it first appears on.
    pub fn data_size(&self, result: usize, axis: usize, bounds: Bounds) -> Dim {
        let node = self.frame.site.node;
        let name = node.output(result).unwrap_or_else(|| node.label());
        // Two such sizes made for one outer node would share a name without being equal.
        if self.frame.is_nested() {
            return Dim::UNKNOWN;
        }
        Symbol::data(&format!("{}{name}.{axis}", self.frame.site.scope), bounds).into()
    }

    /// Says what type an operand must have. A graph input takes from it whatever its own type leaves open, as MXNet's
    /// weights do. This checks nothing.
    pub fn deduce(&mut self, operand: usize, ty: TensorType) {
        let is_open = |dim: &Dim| dim.as_symbol().is_some_and(|symbol| symbol.kind() == SymbolKind::Unnamed);
        let lacks_dims = ty.shape.is_some() && self.shape(operand).is_none_or(|dims| dims.iter().any(is_open));
        if self.has(operand) && (lacks_dims || (ty.dtype.is_some() && self.dtype(operand).is_none())) {
            self.outcome.deductions.extend(self.outer_operand(operand).map(|operand| (operand, ty)));
        }
    }

    /// Notes what the node gives for any input, which may be a fault. Only the first witness of each code is kept.
    pub fn note(&mut self, witness: Witness) {
        if self.outcome.witnesses.iter().all(|earlier| earlier.code != witness.code) {
            self.outcome.witnesses.push(witness);
        }
    }

    /// Says how many multiply-adds the node does, for hovers and for the budget of a run.
    pub fn multiply_adds(&mut self, count: impl FnOnce() -> Dim) {
        if self.settings().counts_multiply_adds {
            self.outcome.multiply_adds = Some(self.outcome.multiply_adds.take().unwrap_or(Dim::from(0i64)) + count());
        }
    }
}

/// Evaluating subgraphs and other ops.
impl Cx<'_> {
    /// The outputs of the subgraph in `attribute`: see [`Host::body`].
    pub fn body(&mut self, attribute: &str, inputs: &[Fact], reach: Reach) -> Option<Vec<Fact>> {
        let graph: &Arc<Graph> = self.call.graph(attribute)?;
        Some(self.host.body(attribute.into(), graph, inputs, reach))
    }

    /// See [`Host::body_failed`]. A rule that iterates stops there, since the next evaluation would hide the fault.
    pub fn body_failed(&self) -> bool {
        self.host.body_failed()
    }

    /// See [`Host::spend`]. A rule that iterates must stop when this is false.
    pub fn spend(&mut self, work: u64) -> bool {
        self.host.spend(work)
    }

    /// The first result of the ONNX op `op`, on `inputs`: see [`Cx::apply_node`].
    pub fn apply(&mut self, op: &str, inputs: &[&Fact], attributes: &[(&str, AttrValue)]) -> Fact {
        let node =
            attributes.iter().fold(Node::new(op, &[], &[]), |node, (name, value)| node.with(name, value.clone()));
        let inputs: SmallVec<[_; 4]> = inputs.iter().copied().map(Some).collect();
        self.apply_node(node, None, &inputs, 1).pop().unwrap_or_default()
    }

    /// Evaluates another op as a step of this one: rule, requirements and, on constants, kernel. An op written this
    /// way needs no kernel of its own. `node` gives the operator and attributes, at `opset` or else the usual one.
    ///
    /// Type constraints are not checked. Faults are reported as this node's, and name an operand that is passed
    /// straight from [`Cx::fact`].
    pub fn apply_node(
        &mut self,
        mut node: Node,
        opset: Option<i64>,
        inputs: &[Option<&Fact>],
        results: usize,
    ) -> Vec<Fact> {
        let placeholder = Name::new("_");
        node.inputs = inputs.iter().map(|input| input.map_or(Name::EMPTY, |_| placeholder)).collect();
        node.outputs = std::iter::repeat_n(placeholder, results).collect();
        let resolved = Resolved::at(node.canonical_domain(), node.op, opset.or(Some(STEP_OPSET)));
        if let Some(op) = resolved.op.filter(|_| !self.frame.is_nested()) {
            let operands = inputs.iter().enumerate().map(|(at, input)| self.own_operand(at, (*input)?)).collect();
            self.outcome.applied.push(Applied { op, operands, is_loss_meant: false });
        }
        let results = self.frame.step(&node, resolved, inputs, self.call.settings, self.outcome, self.host).into_vec();
        if self.call.settings.keeps_steps && !self.frame.is_nested() {
            let operands = inputs.iter().flatten().map(|&fact| fact.clone()).collect();
            self.outcome.steps.push(crate::Step { node, resolved, operands, results: results.clone() });
        }
        results
    }

    /// Which of the node's operands `fact` is, which is given at `position` to one of its steps. A copy of an operand
    /// counts only at its own position, since unknown values of one type are all equal.
    fn own_operand(&self, position: usize, fact: &Fact) -> Option<usize> {
        let itself = self.inputs.iter().position(|own| own.is_some_and(|own| std::ptr::eq(own, fact)));
        if itself.is_none() && self.fact(position) == fact { Some(position) } else { itself }
    }

    /// Takes `steps` without noting what they lose: they are the rule's own, and the file does not ask for them.
    pub fn quietly<T>(&mut self, steps: impl FnOnce(&mut Self) -> T) -> T {
        let (noted, applied) = (self.outcome.witnesses.len(), self.outcome.applied.len());
        let result = steps(self);
        self.outcome.witnesses.truncate(noted);
        self.outcome.applied[applied..].iter_mut().for_each(|step| step.is_loss_meant = true);
        result
    }

    /// Makes the following [`Cx::apply`] steps follow a framework's behaviour.
    pub fn follow(&mut self, target: crate::Target) {
        self.call.settings.target = Some(target);
    }

    /// The position of `operand` among the operands of the node in the file, if it is one of them.
    pub(super) fn outer_operand(&self, operand: usize) -> Option<usize> {
        if !self.frame.is_nested() {
            return Some(operand);
        }
        let fact = self.fact(operand);
        self.frame.site.inputs.iter().position(|outer| outer.is_some_and(|outer| std::ptr::eq(outer, fact)))
    }
}
