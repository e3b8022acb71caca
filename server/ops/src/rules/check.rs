//! The checks that every op shares, from its schema: existence, operands, attributes and type constraints.

use crate::Code;
use smallvec::{SmallVec, smallvec};
use tensorlint_graph::{AttrValue, DType, Node, Type};

use super::Cx;
use crate::schema::{self, Arity, Constraint, Formal, Schema};
use crate::{Aspect, At, Fault, Level, Resolved, code};

/// Whether `node`'s operands and attributes fit this version of its op.
pub fn conforms(node: &Node, schema: &Schema) -> bool {
    !schema.deprecated && operand_fault(node, schema).is_none() && attribute_faults(node, schema).is_empty()
}

fn invalid(code: Code, at: At, message: String) -> Fault {
    Fault::new(Level::Invalid, code, message).at(at)
}

fn operand_fault(node: &Node, schema: &Schema) -> Option<Fault> {
    let op = schema.name;
    let sides = [
        ("input", &node.inputs, &schema.inputs, schema.min_inputs, schema.max_inputs, At::Input as fn(usize) -> At),
        ("output", &node.outputs, &schema.outputs, schema.min_outputs, schema.max_outputs, At::Output),
    ];
    for (side, names, formals, least, most, at) in sides {
        let count = names.len();
        if count < least || count > most {
            let (bound, wanted) = if count < least { ("at least ", least) } else { ("at most ", most) };
            let (bound, plural) = (if least == most { "" } else { bound }, if wanted == 1 { "" } else { "s" });
            let listed = formals.iter().take(wanted).map(|formal| formal.name).collect::<Vec<_>>().join(", ");
            let listed = if listed.is_empty() { listed } else { format!(" ({listed})") };
            let message = format!("{op} takes {bound}{wanted} {side}{plural}{listed} at this opset, but has {count}");
            return Some(invalid(code::OPERAND_COUNT, if count > most { at(most) } else { At::Op }, message));
        }
        let required =
            |(name, formal): (&tensorlint_graph::Name, &Formal)| name.is_empty() && formal.arity == Arity::Single;
        if let Some(index) = names.iter().zip(formals).position(required) {
            let message = format!("{op} needs its {side} {}, which is left out", formals[index].name);
            return Some(invalid(code::OPERAND_COUNT, at(index), message));
        }
    }
    None
}

fn attribute_faults(node: &Node, schema: &Schema) -> Vec<Fault> {
    let op = schema.name;
    let mut faults = Vec::new();
    for (index, attribute) in node.attributes.iter().enumerate().take(256) {
        let (name, at) = (attribute.name, At::Attribute(attribute.name));
        let mut report = |code, message| faults.push(invalid(code, at, message));
        match (schema.attribute(&name), attribute.value.kind()) {
            _ if node.attributes[..index].iter().any(|earlier| earlier.name == name) => {
                report(code::INVALID_ATTRIBUTE, format!("{op} is given the attribute {} twice", name.quoted()));
            }
            // The checker skips names that start with two underscores, and a few ops take any attribute.
            (None, _) if name.starts_with("__") || schema.takes_any_attribute => {}
            (None, _) => report(code::UNKNOWN_ATTRIBUTE, unknown_attribute(schema, name)),
            (Some(formal), Some(kind)) if kind != formal.kind => {
                let (wanted, got) = (formal.kind.name(), kind.name());
                report(
                    code::INVALID_ATTRIBUTE,
                    format!("{op} needs its attribute `{name}` to be of type {wanted}, but it is written as {got}"),
                );
            }
            _ => {}
        }
    }
    // An attribute that is unknown is likely the missing one, misspelt.
    if faults.is_empty() {
        let missing =
            schema.attributes.iter().filter(|formal| formal.required && node.attribute(formal.name).is_none());
        faults.extend(missing.take(1).map(|formal| {
            let message = format!("{op} needs the attribute `{}`, of type {}", formal.name, formal.kind.name());
            invalid(code::MISSING_ATTRIBUTE, At::Op, message)
        }));
    }
    faults
}

fn unknown_attribute(schema: &Schema, name: tensorlint_graph::Name) -> String {
    let versions = schema::versions(schema.domain, schema.name);
    let lead = format!("{} has no attribute {}", schema.name, name.quoted());
    let having = |version: &Schema| version.attribute(&name).is_some();
    let (Some(first), Some(last)) = (versions.iter().position(having), versions.iter().rposition(having)) else {
        return lead;
    };
    let opsets = match versions.get(last + 1) {
        Some(next) => format!("at opsets {} to {}", versions[first].since, next.since - 1),
        None => format!("from opset {}", versions[first].since),
    };
    let moved = schema.inputs.iter().any(|formal| name == formal.name);
    format!("{lead} at this opset: it exists {opsets}{}", if moved { ", and is an input here" } else { "" })
}

/// The types that a constraint allows, for a message.
fn allowed(constraint: &Constraint) -> String {
    const INTEGERS: [DType; 8] = [
        DType::Int8,
        DType::Int16,
        DType::Int32,
        DType::Int64,
        DType::Uint8,
        DType::Uint16,
        DType::Uint32,
        DType::Uint64,
    ];
    let (mut names, mut rest): (Vec<_>, Vec<_>) = (Vec::new(), constraint.tensors.iter().collect());
    for (name, group) in
        [("floats", &[DType::Float16, DType::Bfloat16, DType::Float, DType::Double][..]), ("integers", &INTEGERS)]
    {
        if group.iter().all(|dtype| rest.contains(dtype)) {
            names.push(name);
            rest.retain(|dtype| !group.contains(dtype));
        }
    }
    names.extend(rest.into_iter().map(DType::name));
    if names.is_empty() {
        names.extend(&constraint.others);
    }
    match names.split_last() {
        Some((last, [])) => last.to_string(),
        Some((_, rest)) if rest.len() > 12 => format!("{} and others", rest[..12].join(", ")),
        Some((last, rest)) => format!("{} or {last}", rest.join(", ")),
        None => "no type".into(),
    }
}

/// A type without its shape, for a message.
fn kind(ty: &Type) -> String {
    ty.without_shape().to_string().replace("[]", "")
}

impl Cx<'_> {
    /// Checks the node and gives its results the dtypes that follow. False if the rule cannot make sense of the node.
    pub(super) fn check_schema(&mut self, resolved: Resolved) -> bool {
        let Some(schema) = resolved.schema else { return true };
        let mut well_formed = true;
        if !self.frame.is_nested() {
            self.check_version(schema, resolved.opset);
            let node = self.node();
            let mut faults = attribute_faults(node, schema);
            if faults.iter().all(|fault| fault.code != code::UNKNOWN_ATTRIBUTE) {
                faults.extend(operand_fault(node, schema));
            }
            well_formed = faults.is_empty() && self.check_choices(schema);
            faults.extend(super::usage::fault(node, schema).filter(|_| well_formed));
            faults.into_iter().for_each(|fault| self.report(fault));
        }
        self.bind_types(schema);
        well_formed
    }

    fn check_version(&mut self, schema: &Schema, opset: Option<i64>) {
        let (op, Some(opset)) = (schema.name, opset) else { return };
        if schema.since > opset {
            let message = format!("{op} exists from opset {}, but opset {opset} is imported", schema.since);
            self.report(invalid(code::OP_NOT_IN_OPSET, At::Op, message));
        } else if schema.deprecated && op == "GroupNormalization" {
            let message =
                format!("onnx's checker rejects {op} before opset 21, though ONNX Runtime runs it at opset {opset}");
            self.report(Fault::new(Level::Warning, code::NONSTANDARD_OP, message));
        } else if schema.deprecated {
            let message = format!("{op} was withdrawn in opset {}, and opset {opset} is imported", schema.since);
            self.report(invalid(code::OP_NOT_IN_OPSET, At::Op, message));
        } else if schema.runtime_only && schema.domain.is_empty() {
            let standard = schema::versions("", op).iter().find(|version| !version.runtime_only);
            self.report(match standard {
                Some(standard) => Fault::new(
                    Level::Warning,
                    code::NONSTANDARD_OP,
                    format!("{op} joined ONNX in opset {}; at opset {opset} only ONNX Runtime runs it", standard.since),
                ),
                None => Fault::new(
                    Level::Info,
                    code::NONSTANDARD_OP,
                    format!("{op} is no ONNX op; only ONNX Runtime runs it"),
                ),
            });
        }
    }

    fn check_choices(&mut self, schema: &Schema) -> bool {
        for attribute in &self.node().attributes {
            let AttrValue::String(value) = &attribute.value else { continue };
            let choices = schema::allowed_values(schema.name, &attribute.name);
            // Most attributes take an empty word for their default.
            let needs_a_word = ["reduction", "activation", "activation_type", "approximate", "direction"];
            let is_default = value.is_empty() && !needs_a_word.contains(&attribute.name.as_str());
            if !choices.is_empty() && !is_default && !choices.contains(&&**value) {
                let written = tensorlint_graph::Name::new(value).quoted();
                let what = format!("does not know the {} {written}; it takes {}", attribute.name, choices.join(", "));
                if !self.goes_unchecked(schema.name, &attribute.name) {
                    return self.bad_attribute::<()>(&attribute.name, what).is_some();
                }
                self.disapprove(code::INVALID_ATTRIBUTE, At::Attribute(attribute.name), what);
            }
        }
        true
    }

    /// Whether onnx and ONNX Runtime take any word for this attribute.
    fn goes_unchecked(&self, op: &str, attribute: &str) -> bool {
        match (op, attribute) {
            ("NegativeLogLikelihoodLoss" | "SoftmaxCrossEntropyLoss", "reduction") => true,
            ("CastLike", "round_mode") | ("RoiAlign", "coordinate_transformation_mode") => true,
            ("Resize", "nearest_mode") => self.string("mode") != Some("nearest"),
            _ => false,
        }
    }

    /// Binds each type variable to the first operand that it allows, and checks the other operands against it.
    fn bind_types(&mut self, schema: &Schema) {
        let mut bound: SmallVec<[Option<usize>; 4]> = smallvec![None; schema.constraints.len()];
        let mut fault = None;
        for (operand, fact) in self.inputs.iter().enumerate() {
            let (Some(fact), Some(formal)) = (fact, schema.input(operand)) else { continue };
            let is_known = fact.ty.innermost().is_some_and(|tensor| tensor.dtype.is_some());
            let (constraint, binding) = (&schema.constraints[formal.constraint], &mut bound[formal.constraint]);
            if !constraint.allows(&fact.ty) {
                let (op, name, got) = (schema.name, self.name(operand), kind(&fact.ty));
                let role = if schema.max_inputs == 1 { String::new() } else { format!(" as its {}", formal.role()) };
                let message = format!("{op} takes {}{role}, but {name} is {got}", allowed(constraint));
                fault.get_or_insert(
                    invalid(code::UNSUPPORTED_DTYPE, At::Input(operand), message).blaming([Aspect::DType.of(operand)]),
                );
                if self.frame.is_nested() {
                    binding.get_or_insert(operand);
                }
            } else if is_known && (formal.arity != Arity::Variadic || formal.homogeneous) {
                let first = *binding.get_or_insert(operand);
                if self.fact(first).ty.differs_in_kind(&fact.ty) {
                    fault.get_or_insert_with(|| self.mismatch(first, operand));
                    // The best guess at what was meant.
                    if fact.dtype().is_some_and(DType::is_float) && !self.dtype(first).is_some_and(DType::is_float) {
                        *binding = Some(operand);
                    }
                }
            }
        }
        for result in 0..self.outputs.len() {
            let Some(formal) = schema.output(result).filter(|f| f.arity != Arity::Variadic || f.homogeneous) else {
                continue;
            };
            let constraint = &schema.constraints[formal.constraint];
            // If no operand is allowed, the result most likely has the type of the one that was refused.
            let shares = |operand: &usize| {
                self.has(*operand) && schema.input(*operand).is_some_and(|f| f.constraint == formal.constraint)
            };
            let only = constraint.tensors.only().filter(|_| constraint.others.is_empty());
            self.outputs[result].ty = match bound[formal.constraint].or_else(|| (0..self.input_count()).find(shares)) {
                _ if only.is_some() => Type::tensor(only, None),
                Some(operand) if self.dtype(operand).is_some() => Type::tensor(self.dtype(operand), None),
                _ if constraint.others.is_empty() => Type::tensor(None, None),
                Some(operand) => self.fact(operand).ty.without_shape(),
                None => Type::Unknown,
            };
        }
        if let Some(fault) = fault.filter(|_| !self.frame.is_nested()) {
            self.report(fault);
        }
    }

    fn mismatch(&self, first: usize, second: usize) -> Fault {
        let describe = |operand| format!("{} is {}", self.name(operand), kind(&self.fact(operand).ty));
        let message =
            format!("{} needs operands of one type, but {} and {}", self.title(), describe(first), describe(second));
        invalid(code::DTYPE_MISMATCH, At::Input(second), message)
            .blaming([Aspect::DType.of(second), Aspect::DType.of(first)])
    }
}
