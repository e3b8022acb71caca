//! What an item does and what a value is, said in the same way for every framework.

use tensorlint_dims::Dim;
use tensorlint_execute::ScopeKey;
use tensorlint_graph::{AttrValue, Code, DType, Dialect, Name, Part, Role, Tensor};
use tensorlint_ops::schema::Schema;
use tensorlint_ops::{Applied, Fault, NoBodies, Op, Reach, Settings, Site, Trait, Witness, evaluate};

use super::item_fault::ItemFault;
use super::view::{ItemView, ScopeView, ValueView};

impl<'a> ScopeView<'a> {
    /// The nodes that hold or call this graph, from the innermost outwards.
    pub fn enclosing_nodes(&self) -> impl Iterator<Item = &ItemView<'a>> {
        std::iter::successors(self.parent(), |parent| parent.scope().parent())
    }

    /// The main graph or the uncalled function that this graph is in.
    pub fn outermost(&self) -> &ScopeView<'a> {
        self.enclosing_nodes().last().map_or(self, ItemView::scope)
    }

    /// What a run calls this scope.
    pub(crate) fn run_key(&self) -> ScopeKey {
        match self.parent() {
            Some(parent) => parent.scope().run_key().enter(parent.id(), self.graph().id),
            None => ScopeKey::MAIN,
        }
    }

    pub fn is_same_graph(&self, other: &ScopeView<'_>) -> bool {
        self.graph().id == other.graph().id
    }
}

impl<'a> ItemView<'a> {
    pub fn dialect(&self) -> Dialect {
        self.scope().dialect()
    }

    /// A node's operator as the file spells it. It is empty for a declaration.
    pub fn op_name(&self) -> Name {
        self.node().map_or(Name::EMPTY, |node| node.op)
    }

    /// A node's schema at the imported opset.
    pub fn schema(&self) -> Option<&'static Schema> {
        self.resolved()?.schema
    }

    /// A node's attribute as it is written.
    pub fn attribute(&self, name: &str) -> Option<&'a AttrValue> {
        self.node()?.attribute(name)
    }

    /// Whether it is in a branch that is known not to be taken.
    pub fn never_runs(&self) -> bool {
        self.scope().reach() == Reach::Never
    }

    /// Where it reads `name`. For a value that only a subgraph reads, that is the op.
    pub fn part_reading(&self, name: Name) -> Part {
        match self.node() {
            Some(node) => node.inputs.iter().position(|&input| input == name).map_or(Part::Op, Part::Input),
            None => Part::Name,
        }
    }

    fn principal(&self) -> Option<&'a Applied> {
        self.notes()?.principal.as_ref()
    }

    /// The entry of a node's op or, for another framework's, that of the one ONNX op which it comes to.
    pub fn op(&self) -> Option<&'static Op> {
        match self.principal() {
            Some(principal) => Some(principal.op),
            None => self.resolved()?.op,
        }
    }

    /// Whether a node's op has a trait, of its own or inherited.
    pub fn has(&self, wanted: Trait) -> bool {
        let own = self.resolved().and_then(|resolved| resolved.op);
        own.is_some_and(|op| op.has(wanted)) || self.principal().is_some_and(|step| step.op.has(wanted))
    }

    /// Whether a node is the ONNX op `name`, or another framework's op that comes to it.
    pub fn acts_as(&self, name: &str) -> bool {
        match self.principal() {
            Some(principal) => principal.op.name == name,
            None => self.is(name),
        }
    }

    /// Whether another framework's op asks for what its ONNX op loses, as a division that is told to truncate does.
    pub fn means_its_loss(&self) -> bool {
        self.principal().is_some_and(|principal| principal.is_loss_meant)
    }

    /// The value that is operand `index` of [`ItemView::op`].
    pub fn operand(&self, index: usize) -> Option<ValueView<'a>> {
        match self.principal() {
            Some(principal) => self.input((*principal.operands.get(index)?)?),
            None => self.input(index),
        }
    }

    /// Whether `value` is operand `index` of [`ItemView::op`].
    pub fn has_operand(&self, index: usize, value: &ValueView<'_>) -> bool {
        self.operand(index).is_some_and(|operand| operand.name() == value.name())
    }

    /// Whether a node's first result holds elements of its first operand, and nothing else.
    pub fn carries_first_operand(&self) -> bool {
        self.op().is_some_and(Op::carries_first_operand)
    }

    /// The multiply-adds of a node's matrix products and convolutions: `None` if it has none, and unknown if its shapes are.
    pub fn multiply_adds(&self) -> Option<Dim> {
        let settings = Settings { counts_multiply_adds: true, ..Settings::INFER };
        let own = self.resolved()?.op?;
        if self.dialect() == Dialect::Onnx && !own.has(Trait::MultipliesMatrices) {
            return None;
        }
        let outcome = self.with_site(|site| evaluate(&Site { settings, ..site }, &mut NoBodies))?;
        if !own.has(Trait::MultipliesMatrices)
            && !outcome.applied.iter().any(|step| step.op.has(Trait::MultipliesMatrices))
        {
            return None;
        }
        Some(outcome.multiply_adds.filter(Dim::is_printable).unwrap_or(Dim::UNKNOWN))
    }

    /// Whether a node divides by `value`, or raises it to a negative power.
    pub fn divides_by(&self, value: &ValueView<'_>) -> bool {
        if self.acts_as("Pow") {
            let exponent = self.operand(1).and_then(|it| it.fact().range());
            return self.has_operand(0, value) && exponent.is_some_and(|exponent| exponent.greatest < 0.0);
        }
        if self.has(Trait::Divides) {
            return self.has_operand(usize::from(self.acts_as("Div")), value);
        }
        // Another framework's op of several steps, such as a reciprocal square root.
        let is_of_steps = self.dialect() != Dialect::Onnx && self.principal().is_none();
        let steps = || self.with_site(|site| evaluate(&site, &mut NoBodies).applied).unwrap_or_default();
        is_of_steps && steps().iter().any(|step| step.op.has(Trait::Divides))
    }

    /// The dtype that an ONNX Cast gives.
    pub fn cast_target(&self) -> Option<DType> {
        match self.node()?.attribute("to")? {
            AttrValue::Int(code) if self.is("Cast") => DType::from_code(*code),
            _ => None,
        }
    }

    /// The faults that a node's schema check, rule and kernel raise.
    pub fn rule_faults(&self) -> impl Iterator<Item = &'a Fault> + use<'a> {
        self.faults().iter().filter_map(|fault| if let ItemFault::Rule(fault) = fault { Some(fault) } else { None })
    }

    /// The first element at which the node's kernel lost something in the way that `code` names.
    pub fn witness(&self, code: Code) -> Option<&'a Witness> {
        self.witnesses().iter().find(|witness| witness.code == code)
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.decl().is_some_and(|(own, _)| own == role)
    }
}

impl<'a> ValueView<'a> {
    pub fn dtype(&self) -> Option<DType> {
        self.fact().dtype()
    }

    pub fn shape(&self) -> Option<&'a [Dim]> {
        self.fact().shape()
    }

    /// The elements, if they are few and all known.
    pub fn constant(&self) -> Option<&'a Tensor> {
        self.fact().constant()
    }

    /// The name in backquotes, for a message.
    pub fn quoted(&self) -> String {
        self.name().quoted()
    }

    /// The type for a message, as the file spells it.
    pub fn type_name(&self) -> String {
        self.scope().dialect().type_name(&self.fact().ty)
    }

    /// The dtype for a message, as the file spells it.
    pub fn dtype_name(&self) -> Option<&'static str> {
        Some(self.scope().dialect().dtype_name(self.dtype()?))
    }

    /// Whether its graph gives it as an output.
    pub fn is_output(&self) -> bool {
        self.declarations().iter().any(|declaration| declaration.has_role(Role::Output))
    }

    /// The first dtype that it is declared with.
    pub fn declared_dtype(&self) -> Option<DType> {
        self.declarations().iter().find_map(|declaration| declaration.decl()?.1.ty.dtype())
    }

    /// Whether it is written out as a small initializer or Constant, rather than computed or given by a caller.
    pub fn is_written(&self) -> bool {
        let Some(definer) = self.definer() else { return false };
        let is_literal = match definer.node() {
            Some(node) => node.is("Constant") && !node.has_references(),
            None => definer.has_role(Role::Local),
        };
        is_literal && self.constant().is_some()
    }

    /// Whether `user` is its one reader, and in the same graph.
    pub fn is_only_read_by(&self, user: &ItemView<'_>) -> bool {
        self.use_count() == 1 && self.scope().is_same_graph(user.scope())
    }

    /// Whether it is written out for `user` alone.
    pub fn is_own_constant_of(&self, user: &ItemView<'_>) -> bool {
        self.is_written() && self.is_only_read_by(user)
    }
}
