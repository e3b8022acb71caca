//! The hover on a value: its type, size and elements, what makes it and what reads it.

use tensorlint_analysis::ValueView;
use tensorlint_analysis::comparing::{Likeness, Pairing};
use tensorlint_formats::print;
use tensorlint_graph::{Dialect, Fact, Literal, Tensor, Type, Value, brief};

use super::cite;
use crate::snapshot::View;
use crate::{Markup, show};

/// How many elements are listed.
const SHOWN: usize = 16;
/// The most elements that are decoded for one hover.
const MOST_DECODED: usize = 1 << 24;
const MOST_USERS: usize = 5;

pub(super) fn describe(view: &View<'_>, value: &ValueView<'_>) -> Markup {
    let mut written = Markup::default();
    let markup = &mut written;
    if let Some(setting) = show::setting(value) {
        markup.code(setting).text(" is a setting of the call, and no tensor.");
        return written;
    }
    let (definer, fact) = (value.definer(), value.fact());
    let ty = view.shown(&fact.ty);
    let name = crate::markup::excerpt(value.name().shown(), 200);
    let name = if view.dialect() == Dialect::Onnx { print::name(&name).to_string() } else { name };
    markup.block(&format!("{} {name}", view.type_name(&ty)));

    match (&ty, show::footprint(&ty)) {
        (Type::Unknown, _) if definer.is_none() => markup.paragraph().text("Nothing here defines it."),
        (Type::Unknown, _) => markup.paragraph().text("Its type is not known."),
        (Type::Tensor(tensor), None) if tensor.shape.is_none() => markup.paragraph().text("Its rank is not known."),
        (_, Some(size)) if size.contains('*') => markup.paragraph().text("Size: ").code(&size),
        (_, Some(size)) => markup.paragraph().text(&format!("Size: {size}")),
        _ => markup,
    };
    let default = definer.as_ref().and_then(|definer| definer.decl()?.1.data.as_ref());
    match (&fact.value, default) {
        (Value::Unknown, Some(default)) => elements(view, "Default", &Fact::of_literal(default), markup),
        _ => elements(view, "Value", fact, markup),
    }
    if let Some(words) = view.range(value).zip(value.dtype()).and_then(|(range, dtype)| range.in_words(dtype)) {
        markup.paragraph().text(&format!("Range: {words}."));
    }
    if let Some(sample) = view.sample(value) {
        let is_long = sample.count > SHOWN;
        markup
            .paragraph()
            .text("Sample: ")
            .code(&format!("{{{}}}", sample.first.excerpt(if is_long { SHOWN / 2 } else { SHOWN })));
        let is_real = view.has_real_samples();
        if let Some(words) = sample
            .statistics
            .as_ref()
            .filter(|_| is_long || is_real)
            .and_then(|it| show::statistics(it, sample.first.dtype()))
        {
            markup.text(&format!(" ({words})"));
        }
        markup.text(", a ").code(&view.type_name(&sample.ty));
        markup.text(if is_real { " from your inputs." } else { " from made-up inputs." });
    }
    if let Some(pairing) = view.pairing(value) {
        beside_its_partner(pairing, markup);
    }

    if let Some(definer) = definer.filter(|_| !value.name().is_inline()) {
        cite(view, &definer, markup.paragraph().text(if definer.node().is_some() { "Made by " } else { "It is " }));
        markup.text(".");
    }
    if let Some(call) = value.scope().function().and(value.scope().parent()) {
        cite(view, call, markup.paragraph().text("As in the call to "));
        markup.text(".");
    }
    let users = value.users();
    markup.paragraph().text(if users.is_empty() { "Never used" } else { "Used by " });
    for (index, user) in users.iter().take(MOST_USERS).enumerate() {
        cite(view, user, markup.text(if index == 0 { "" } else { ", " }));
    }
    match users.len().saturating_sub(MOST_USERS) {
        0 => markup.text("."),
        more => markup.text(&format!(" and {} more.", show::grouped(more as u128))),
    };
    written
}

fn beside_its_partner(pairing: Option<&Pairing>, markup: &mut Markup) {
    let Some(pairing) = pairing else {
        markup.paragraph().text("No value of the reference holds the same.");
        return;
    };
    let (opening, ending) = match pairing.likeness {
        Likeness::Equal => ("Equals", String::new()),
        Likeness::Rearranged => ("Holds the elements of", " in another layout".into()),
        Likeness::Close if pairing.error.is_finite() => ("Differs from", format!(" by {}", brief(pairing.error))),
        Likeness::Close => ("Differs from", String::new()),
    };
    let partner = crate::markup::excerpt(pairing.partner.shown(), 200);
    markup.paragraph().text(&format!("{opening} the reference's ")).code(&partner).text(&ending);
    match &pairing.worst {
        Some((index, found, wanted)) => markup.text(&format!(": at {index} it is {found}, and there {wanted}.")),
        None => markup.text("."),
    };
    markup.item().text("Here: ").code(&pairing.found);
    markup.item().text("There: ").code(&pairing.wanted);
}

fn elements(view: &View<'_>, title: &str, fact: &Fact, markup: &mut Markup) {
    match &fact.value {
        Value::Const(tensor) => listed(title, tensor, markup),
        Value::Stored(literal) => stored(title, literal, markup),
        Value::Span { least, greatest } => {
            markup.paragraph().text("Values from ").code(&least.to_string()).text(" to ").code(&greatest.to_string());
        }
        Value::Items(items) if matches!(fact.ty, Type::Sequence(_)) => {
            markup.paragraph().text(&format!("Holds {}.", show::counted(items.len() as u128, "item")));
            for item in items.iter().take(MOST_USERS) {
                markup.item().code(&view.type_name(&item.ty));
            }
        }
        _ => {
            if let Some(shown) = show::elements(fact, SHOWN) {
                markup.paragraph().text(&format!("{title}: ")).code(&shown);
            }
        }
    }
}

fn listed(title: &str, tensor: &Tensor, markup: &mut Markup) {
    let is_long = tensor.len() > SHOWN;
    let shown = tensor.excerpt(if is_long { SHOWN / 2 } else { SHOWN });
    markup.paragraph().text(&format!("{title}: ")).code(&format!("{{{shown}}}"));
    let is_numeric = tensor.strings().is_none() && !tensor.dtype().is_complex();
    if let Some(statistics) =
        (is_long && is_numeric).then(|| show::statistics(&tensor.statistics(), tensor.dtype())).flatten()
    {
        markup.text(&format!(" ({statistics})"));
    }
}

fn stored(title: &str, literal: &Literal, markup: &mut Markup) {
    if literal.count() > MOST_DECODED {
        return;
    }
    match literal.decode() {
        Ok(tensor) => listed(title, &tensor, markup),
        Err(reason) => drop(markup.paragraph().sentence(&format!("Its elements cannot be read: {reason}."))),
    }
}
