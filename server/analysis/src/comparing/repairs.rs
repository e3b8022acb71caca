//! The single changes that might make a suspect node agree with the reference. Each is tried by running the model.

use tensorlint_graph::{AttrKind, AttrValue, Attribute, DType, Dialect, Edit, Name, Node, Tensor, brief};
use tensorlint_ops::{Trait, schema};

use super::attributes::{disagreements, quoted};
use super::trace::{Basis, Entry, MOST_SETTINGS, Making, Trace};
use crate::editing::{Fix, Plan, retarget};
use crate::engine::ItemView;
use crate::mending::division;

/// A Transpose of more axes has too many orders to try them all.
const MOST_PERMUTED: usize = 4;

pub(super) struct Repair {
    pub title: String,
    pub edits: Vec<Edit>,
    /// What is wrong with the node if this mends it. It goes on from "it ".
    pub cause: String,
    /// Whether the reference suggests it, so that it is tried before any guess.
    pub is_suggested: bool,
}

/// A node of the candidate, and the values of the reference that it may stand for.
pub(super) struct Suspect<'a> {
    pub item: ItemView<'a>,
    pub entry: &'a Entry,
    pub trace: &'a Trace,
    /// The likeliest first.
    pub models: Vec<&'a Entry>,
    pub reference: &'a Trace,
}

impl Suspect<'_> {
    pub fn repairs(&self) -> Vec<Repair> {
        let Some(node) = self.item.node().filter(|node| node.dialect() == Dialect::Onnx) else { return Vec::new() };
        let mut repairs = Vec::new();
        for model in &self.models {
            self.copy_attributes(node, model, &mut repairs);
            repairs.extend(self.copy_op(node, model));
        }
        self.copy_numbers(node, &mut repairs);
        self.change_casts(&mut repairs);
        repairs.extend(self.swap_operands(node));
        self.guess_attributes(node, &mut repairs);
        let mut distinct: Vec<Repair> = Vec::new();
        for repair in repairs {
            if distinct.iter().all(|earlier| earlier.edits != repair.edits) {
                distinct.push(repair);
            }
        }
        distinct
    }

    fn writing(&self, node: &Node, name: Name, value: AttrValue, is_suggested: bool) -> Option<Repair> {
        let (present, wanted) = (self.item.attribute(&name), quoted(name, &value));
        if present == Some(&value) {
            return None;
        }
        let cause = match present {
            Some(present) => format!("has {} where the reference needs {wanted}", quoted(name, present)),
            None => format!("lacks {wanted}"),
        };
        let edits = vec![Edit::SetAttribute(node.id, Attribute { name, value })];
        Some(Repair { title: format!("Write {wanted}"), edits, cause, is_suggested })
    }

    /// Each alone, and then all at once, as where `auto_pad` has taken the place of `pads`.
    fn copy_attributes(&self, node: &Node, model: &Entry, repairs: &mut Vec<Repair>) {
        let (Some(written), Some(resolved), Some(theirs)) = (self.item.node(), self.item.resolved(), &model.making)
        else {
            return;
        };
        let (own, rank) = (Making { node: written.clone(), resolved }, self.entry.tensor().map_or(0, Tensor::rank));
        let (mut edits, mut names) = (Vec::new(), Vec::new());
        for difference in disagreements(&own, theirs, rank) {
            match difference.wanted {
                Some(value) => {
                    repairs.extend(self.writing(node, difference.name, value.clone(), true));
                    edits.push(Edit::SetAttribute(node.id, Attribute { name: difference.name, value }));
                }
                None => edits.push(Edit::RemoveAttribute(node.id, difference.name)),
            }
            names.push(difference.name.quoted());
        }
        if !edits.is_empty() && node.op == theirs.node.op {
            let names = names.join(" and ");
            let cause = format!("has another {names} than the reference");
            repairs.push(Repair {
                title: format!("Take {names} from the reference"),
                edits,
                cause,
                is_suggested: true,
            });
        }
    }

    /// One activation in the place of another.
    fn copy_op(&self, node: &Node, model: &Entry) -> Option<Repair> {
        let theirs = &model.making.as_ref()?.node;
        let is_simple = |entry: &Entry| entry.has(Trait::Elementwise) && !entry.has(Trait::Converts);
        let are_alike = is_simple(self.entry) && is_simple(model) && node.inputs.len() == model.operands.len();
        if !are_alike || theirs.op == node.op || !theirs.canonical_domain().is_empty() {
            return None;
        }
        let dropped = node.attributes.iter().filter(|attribute| theirs.attribute(&attribute.name).is_none());
        let mut edits = vec![Edit::SetOp { node: node.id, domain: Name::EMPTY, op: theirs.op }];
        edits.extend(dropped.map(|attribute| Edit::RemoveAttribute(node.id, attribute.name)));
        edits.extend(theirs.attributes.iter().map(|attribute| Edit::SetAttribute(node.id, attribute.clone())));
        let cause = format!("should be a {}", theirs.op);
        Some(Repair { title: format!("Replace it with {}", theirs.op), edits, cause, is_suggested: true })
    }

    /// The reference's epsilons, scales and axes, as this node's float attributes or small constants.
    fn copy_numbers(&self, node: &Node, repairs: &mut Vec<Repair>) {
        let mut numbers: Vec<Tensor> = Vec::new();
        for model in &self.models {
            let operands = model.operands.iter().map(|&operand| &self.reference.entries[operand]);
            let constants = operands.filter(|it| it.basis == Basis::Constants).filter_map(Entry::tensor);
            numbers.extend(constants.filter(|tensor| tensor.len() <= MOST_SETTINGS).cloned());
            for attribute in model.making.iter().flat_map(|making| &making.node.attributes) {
                if let AttrValue::Float(number) = attribute.value {
                    numbers.push(Tensor::scalar(DType::Float, number.into()));
                }
            }
        }
        let floats =
            self.item.schema().into_iter().flat_map(|it| &it.attributes).filter(|it| it.kind == AttrKind::Float);
        for attribute in floats {
            for number in numbers.iter().filter(|number| number.len() == 1 && number.dtype().is_float()) {
                repairs.extend(self.writing(node, attribute.name.into(), AttrValue::Float(number.to_f32()[0]), true));
            }
        }
        for operand in 0..node.inputs.len() {
            let Some(value) = self.item.input(operand) else { continue };
            let Some(present) = value.constant().filter(|it| it.len() <= MOST_SETTINGS && value.is_written()) else {
                continue;
            };
            let alike = numbers
                .iter()
                .filter(|it| it.len() == present.len() && it.dtype().is_float() == present.dtype().is_float());
            for wanted in alike.filter(|it| it.strings().is_none() && present.strings().is_none()) {
                let wanted = match wanted.ints() {
                    Some(whole) => Tensor::from_i64(present.dtype(), present.shape(), whole.into_owned()),
                    None => Tensor::from_f64(present.dtype(), present.shape(), wanted.to_f64().into_owned()),
                };
                let (mut plan, name, shown) = (Plan::default(), value.quoted(), listed(&wanted));
                if wanted != *present && plan.set_constant(&self.item, operand, wanted).is_some() {
                    let cause = format!("reads {name}, which is {} where the reference needs {shown}", listed(present));
                    let title = format!("Give it {shown} for {name}");
                    repairs.push(Repair { title, edits: plan.finish(), cause, is_suggested: true });
                }
            }
        }
    }

    fn change_casts(&self, repairs: &mut Vec<Repair>) {
        if let Some(Fix::Graph { title, edits, .. }) = division::cast_operands(&self.item, None) {
            repairs.push(Repair {
                title,
                edits,
                cause: "divides integers, and loses the fraction".into(),
                is_suggested: true,
            });
        }
        let (Some(to), Some(from)) = (self.item.cast_target(), self.item.input(0).and_then(|it| it.dtype())) else {
            return;
        };
        let later =
            self.item.output(0).into_iter().flat_map(|result| result.users()).filter_map(|user| user.cast_target());
        let of_reference = self.models.iter().filter_map(|model| Some(model.tensor()?.dtype()));
        for dtype in later.chain([from]).chain(of_reference).filter(|&dtype| dtype != to) {
            if let Some(edits) = retarget(&self.item, dtype) {
                let cause = format!("casts to {to}, which does not keep the values that the reference has");
                repairs.push(Repair { title: format!("Cast to {dtype} instead"), edits, cause, is_suggested: true });
            }
        }
    }

    /// The last two, which for a Where are its alternatives.
    fn swap_operands(&self, node: &Node) -> Option<Repair> {
        let takes_two = node.inputs.len() == 2 + usize::from(self.item.has(Trait::Selects));
        let (first, second) = (node.inputs.len().checked_sub(2)?, node.inputs.len() - 1);
        let (a, b) = (self.item.input(first)?, self.item.input(second)?);
        if !takes_two || a.name() == b.name() || a.dtype() != b.dtype() || node.is("Add") || node.is("Mul") {
            return None;
        }
        let edits = vec![
            Edit::SetInput { node: node.id, index: first, name: b.name() },
            Edit::SetInput { node: node.id, index: second, name: a.name() },
        ];
        let names = format!("{} and {}", a.quoted(), b.quoted());
        Some(Repair {
            title: format!("Swap {names}"),
            edits,
            cause: format!("has {names} swapped"),
            is_suggested: true,
        })
    }

    /// Every other value of an attribute that has only a few.
    fn guess_attributes(&self, node: &Node, repairs: &mut Vec<Repair>) {
        let operand = self.entry.operands.first().and_then(|&operand| self.trace.entries[operand].tensor());
        let rank = operand.map_or(0, Tensor::rank);
        for attribute in self.item.schema().into_iter().flat_map(|schema| &schema.attributes) {
            let values: Vec<AttrValue> = match (attribute.kind, attribute.name, self.item.attribute(attribute.name)) {
                (AttrKind::String, name, _) => {
                    schema::allowed_values(&node.op, name).iter().map(|&it| it.into()).collect()
                }
                (AttrKind::Int, "axis", _) => (0..rank as i64).map(AttrValue::Int).collect(),
                (AttrKind::Int, _, Some(&AttrValue::Int(flag @ (0 | 1)))) => vec![AttrValue::Int(1 - flag)],
                (AttrKind::Ints, "perm", _) if rank <= MOST_PERMUTED => {
                    orders(rank).into_iter().map(AttrValue::from).collect()
                }
                _ => Vec::new(),
            };
            repairs
                .extend(values.into_iter().filter_map(|value| self.writing(node, attribute.name.into(), value, false)));
        }
    }
}

/// `0.125`, or `[1, 16]`.
fn listed(tensor: &Tensor) -> String {
    let numbers: Vec<String> = tensor.to_f64().iter().map(|&number| brief(number)).collect();
    if tensor.rank() == 0 { numbers.join("") } else { format!("[{}]", numbers.join(", ")) }
}

/// Every order of `rank` axes.
fn orders(rank: usize) -> Vec<Vec<i64>> {
    let mut orders = vec![Vec::new()];
    for _ in 0..rank {
        let mut longer = Vec::new();
        for order in &orders {
            let unused = (0..rank as i64).filter(|axis| !order.contains(axis));
            longer.extend(unused.map(|axis| [&order[..], &[axis]].concat()));
        }
        orders = longer;
    }
    orders
}
