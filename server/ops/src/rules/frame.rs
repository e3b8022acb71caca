//! The steps of evaluating a node: schema, rule, kernel.

use smallvec::{SmallVec, smallvec};
use tensorlint_dims::Dim;
use tensorlint_graph::{AttrValue, Fact, Node, Tensor, Value, limits};

use super::{Call, Cx, Marks, Run};
use crate::{At, Computed, Fault, Host, Level, Op, Outcome, Refusal, Resolved, Settings, Site, code};

/// The node in the file, which stays the same while its rule applies other ops.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub(super) site: &'a Site<'a>,
    pub(super) marks: Option<&'a Marks>,
    depth: usize,
}

impl<'a> Frame<'a> {
    pub(crate) fn new(site: &'a Site<'a>, marks: Option<&'a Marks>) -> Frame<'a> {
        Frame { site, marks, depth: 0 }
    }

    /// Whether the op at hand is a step of another.
    pub(super) fn is_nested(&self) -> bool {
        self.depth > 1
    }

    pub(crate) fn evaluate(self, outcome: &mut Outcome, host: &mut dyn Host) -> SmallVec<[Fact; 1]> {
        self.step(self.site.node, self.site.resolved, self.site.inputs, self.site.settings, outcome, host)
    }

    pub(super) fn step(
        self,
        node: &Node,
        resolved: Resolved,
        inputs: &[Option<&Fact>],
        settings: Settings,
        outcome: &mut Outcome,
        host: &mut dyn Host,
    ) -> SmallVec<[Fact; 1]> {
        let call =
            Call { node, schema: resolved.schema, opset: resolved.opset, settings, dialect: self.site.node.dialect() };
        let outputs = smallvec![Fact::UNKNOWN; node.outputs.len()];
        let mut cx = Cx { call, inputs, outputs, frame: Frame { depth: self.depth + 1, ..self }, outcome, host };
        let well_formed = cx.check_schema(resolved);
        let is_read = |value: &AttrValue| !matches!(value, AttrValue::Reference(..) | AttrValue::Unread(None));
        if let Some(op) = resolved.op.filter(|_| well_formed && node.attributes.iter().all(|a| is_read(&a.value))) {
            match cx.widened_operands(op) {
                Some(widened) => cx.run_widened(op, &widened),
                None => _ = (op.rule)(&mut cx),
            }
            cx.check_results();
            cx.compute(op);
            if settings.finds_ranges {
                cx.bound_results(op);
            }
        }
        cx.outputs
    }
}

impl Cx<'_> {
    /// What no result may be, whatever the op.
    fn check_results(&mut self) {
        for result in 0..self.outputs.len() {
            if self.outputs[result].ty.depth() > limits::NESTING {
                self.outputs[result] = Fact::UNKNOWN;
                let what = format!("makes a type that nests more than {} deep, the limit", limits::NESTING);
                self.fail::<()>(code::LIMIT_EXCEEDED, At::Output(result), what);
            }
            let Some(shape) = self.outputs[result].shape() else { continue };
            if shape.len() > limits::RANK {
                self.outputs[result] = self.outputs[result].ty.without_shape().into();
                let what = format!("makes a tensor of more than {} axes, the limit", limits::RANK);
                self.fail::<()>(code::LIMIT_EXCEEDED, At::Output(result), what);
            } else if shape.iter().any(|dim| dim.as_i64().is_some_and(|size| size < 0)) {
                let shape = shape.to_vec();
                let checked = shape.iter().map(|dim| self.require_size(dim)).collect();
                self.set_shape(result, checked);
            }
        }
        // A node that fails has no values.
        if self.has_failed() {
            self.outputs.iter_mut().for_each(|output| output.value = Value::Unknown);
        }
    }

    fn compute(&mut self, op: &Op) {
        let settings = self.settings();
        let wanted = |result: &usize| self.wants(*result) && self.outputs[*result].value == Value::Unknown;
        let mut missing = (0..self.outputs.len()).filter(wanted).peekable();
        if missing.peek().is_none() || self.has_failed() || (op.is_random && !settings.executing) {
            return;
        }
        let largest = missing.filter_map(|result| self.outputs[result].count()).max().unwrap_or(0);
        let all_known = self.inputs.iter().flatten().all(|fact| match fact.value {
            Value::Const(_) => true,
            Value::Stored(_) => settings.executing,
            _ => false,
        });
        if largest > settings.most_elements {
            if all_known && settings.executing {
                self.cannot_compute(&format!(
                    "its result has more than {} elements, the limit",
                    settings.most_elements
                ));
            }
        } else if all_known && !(self.is_tracing() && !self.frame.is_nested() && self.explain_elements(op)) {
            self.run_kernel(op, largest);
        } else if !all_known {
            self.move_elements(op);
        }
        if let Some(flow) = op.flow.filter(|_| self.output(0).value == Value::Unknown && !self.has_failed()) {
            flow(self);
        }
    }

    /// Computes small integer results in the way that keeps each element's origin. False if the op has no such way.
    fn explain_elements(&mut self, op: &Op) -> bool {
        self.move_elements(op);
        self.output(0).value != Value::Unknown
    }

    /// Says, when executing, why a rule that computes its own results leaves them without values.
    pub(crate) fn leave_uncomputed(&mut self, reason: &str) {
        if self.settings().executing {
            self.cannot_compute(reason);
        }
    }

    fn cannot_compute(&mut self, reason: &str) {
        self.report(Fault::new(Level::Info, code::NO_KERNEL, format!("{} is not computed: {reason}", self.title())));
    }

    /// Runs the kernel on `inputs`, as if the rule had inferred `inferred`.
    pub(super) fn call_kernel(&mut self, op: &Op, inputs: &[Option<&Tensor>], inferred: &[Fact]) -> Computed {
        let kernel = op.kernel.ok_or_else(|| Refusal::unsupported("it has no kernel"))?;
        kernel(&mut Run {
            call: self.call,
            inputs,
            inferred,
            witnesses: &mut self.outcome.witnesses,
            written: self.frame.site.node,
        })
    }

    fn run_kernel(&mut self, op: &Op, largest: usize) {
        if op.kernel.is_none() && op.is_runnable() {
            return;
        }
        let read = self.inputs.iter().flatten().filter_map(|fact| fact.count()).fold(0, usize::saturating_add);
        let multiply_adds = self.outcome.multiply_adds.as_ref().and_then(Dim::as_i64).unwrap_or(0) as u64;
        if self.settings().executing && !self.spend((read as u64).saturating_add(largest as u64 + multiply_adds / 16)) {
            return;
        }
        let load = |fact: &Option<_>| fact.map_or(Some(None), |fact: &Fact| fact.load().map(Some));
        let Some(inputs) = self.inputs.iter().map(load).collect::<Option<SmallVec<[_; 4]>>>() else { return };
        let inferred = std::mem::take(&mut self.outputs);
        let computed = self.call_kernel(op, &inputs, &inferred);
        self.outputs = inferred;
        match computed {
            Ok(tensors) => tensors.into_iter().enumerate().for_each(|(result, tensor)| self.accept(result, tensor)),
            Err(Refusal::Fails(fault)) => self.report(fault),
            Err(Refusal::Unsupported(reason)) if self.settings().executing => self.cannot_compute(&reason),
            Err(Refusal::Unsupported(_)) => {}
        }
    }

    /// Takes a kernel's result, which must not contradict the rule.
    fn accept(&mut self, result: usize, tensor: Tensor) {
        if !self.wants(result) {
            return;
        }
        let inferred = &self.outputs[result];
        let fits = |(dim, &size): (&Dim, &usize)| dim.as_i64().is_none_or(|inferred| inferred == size as i64);
        let same_shape = |dims: &[Dim]| dims.len() == tensor.rank() && dims.iter().zip(tensor.shape()).all(fits);
        if inferred.dtype().is_some_and(|dtype| dtype != tensor.dtype()) || !inferred.shape().is_none_or(same_shape) {
            let message = format!(
                "this is a bug in tensorlint: {} was inferred to give {}, but its kernel gave {}",
                self.title(),
                inferred.ty,
                tensor.ty()
            );
            self.outputs[result] = Fact::UNKNOWN;
            self.report(Fault::new(Level::Warning, code::INTERNAL_ERROR, message).at(At::Output(result)));
        } else if tensor.len() > self.settings().most_elements {
            self.outputs[result] = tensor.ty().into();
        } else if self.is_tracing() && inferred.ty.sizes().is_some() {
            self.outputs[result].value = Value::Const(tensor);
        } else {
            self.outputs[result] = tensor.into();
        }
    }
}
