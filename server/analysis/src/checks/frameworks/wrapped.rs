//! A negative size in MIL text that is a constant, because the converter had already folded the arithmetic that wrapped.

use tensorlint_graph::Dialect;
use tensorlint_ops::{Aspect, Fault};

use crate::trail::Lead;
use crate::{ItemView, code};

/// The lead to an earlier constant that wrapped to the very number which `fault` refuses as a size.
pub(crate) fn wrapped_constant<'a>(item: &ItemView<'a>, fault: &Fault, leads: &[Lead<'a>]) -> Option<Lead<'a>> {
    let is_const = |item: &ItemView<'_>| item.node().is_some_and(|node| node.op == "const");
    let is_negative = fault.code == code::NEGATIVE_SIZE && item.node()?.dialect() == Dialect::CoreMl;
    let size =
        leads.first().filter(|lead| is_negative && lead.value.definer().is_some_and(|it| is_const(&it)))?.size()?;
    let wrapped = |earlier: &ItemView<'a>| {
        let event = earlier.events().iter().find(|event| event.code == code::LOSSY_CAST)?;
        Some(Lead::new(&earlier.output(0)?, Aspect::Element(event.position)))
    };
    let earlier = item.scope().noted().into_iter().filter(|it| it.order() < item.order() && is_const(it));
    earlier.filter_map(|it| wrapped(&it)).find(|lead| lead.size().as_ref() == Some(&size))
}
