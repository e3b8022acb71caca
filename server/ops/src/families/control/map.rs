//! SequenceMap.

use tensorlint_dims::Dim;
use tensorlint_graph::{Fact, Type};

use super::body::{self, Outside, UNROLLED, iterate};
use crate::families::sequence::{length, of_items, with_length};
use crate::{Cx, Inferred, Reach};

/// The body runs on one element of each sequence at a time; tensor operands are passed whole.
pub(super) fn sequence_map(cx: &mut Cx) -> Inferred {
    let layout = ["one for each operand", "one for each result"];
    body::require_signature(cx, "body", cx.input_count(), cx.output_count(), layout)?;
    let operands: Vec<&Fact> = (0..cx.input_count()).map(|operand| cx.fact(operand)).collect();
    let mut count = Dim::UNKNOWN;
    for sequence in operands.iter().filter(|fact| matches!(fact.ty, Type::Sequence(_))) {
        count = cx.require_equal(&count, &length(sequence), "needs sequences of equal length");
    }
    let outside = Outside::of(cx);
    let one_by_one = if cx.has_failed() { None } else { each_element(cx, &operands, &outside) };
    if cx.body_failed() {
        return None;
    }
    if let Some(results) = &one_by_one {
        results.iter().enumerate().try_for_each(|(result, fact)| cx.set(result, fact.clone()));
        if cx.settings().executing {
            return Some(());
        }
    }
    let inputs: Vec<Fact> = operands.iter().map(|fact| any_element(fact)).collect();
    let reach = match count.bounds() {
        bounds if bounds.at_least(1) => Reach::Always,
        bounds if bounds.at_most(0) => Reach::Never,
        _ => Reach::Maybe,
    };
    for (result, output) in iterate(cx, &inputs, reach)?.into_iter().enumerate().filter(|_| one_by_one.is_none()) {
        cx.set(result, with_length(Type::Sequence(Box::new(outside.fact(output).ty)), count.clone()));
    }
    Some(())
}

fn any_element(operand: &Fact) -> Fact {
    if let Type::Sequence(element) = &operand.ty { (**element).clone().into() } else { operand.clone() }
}

/// The results, if the first sequence's elements are known one by one and are few enough to follow.
fn each_element(cx: &mut Cx, operands: &[&Fact], outside: &Outside) -> Option<Vec<Fact>> {
    let count = operands.first()?.items()?.len();
    if count == 0 || (count > UNROLLED && !cx.settings().executing) {
        return None;
    }
    let mut results = vec![Vec::new(); cx.output_count()];
    for position in 0..count {
        let element = |fact: &&Fact| {
            fact.items().and_then(|items| items.get(position).cloned()).unwrap_or_else(|| any_element(fact))
        };
        let outputs = iterate(cx, &operands.iter().map(element).collect::<Vec<_>>(), Reach::Always)?;
        if cx.body_failed() {
            return None;
        }
        results.iter_mut().zip(outputs).for_each(|(items, output)| items.push(outside.fact(output)));
    }
    Some(results.into_iter().map(|items| of_items(None, items)).collect())
}
