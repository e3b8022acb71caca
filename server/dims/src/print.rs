//! Dims as Python expressions, arranged as a person would write them.

use std::fmt;

use crate::Dim;
use crate::atom::{Atom, Function};
use crate::polynomial::{Term, content, from_atom, isolate};

impl fmt::Display for Dim {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_i64(), self.as_polynomial()) {
            (Some(value), _) => fmt::Display::fmt(&value, out),
            (_, Some(polynomial)) if self.is_printable() => {
                out.pad(polynomial.text.get_or_init(|| sum(self).text.into()))
            }
            _ => out.pad("?"),
        }
    }
}

/// Unlike `Display`, this tells unnamed and opaque symbols apart.
impl fmt::Debug for Dim {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&sum(self).text)
    }
}

/// How tightly a piece of text holds together, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Sum,
    Division,
    Product,
    Word,
}

struct Piece {
    text: String,
    binding: Binding,
}

impl Piece {
    fn word(text: String) -> Self {
        Self { text, binding: Binding::Word }
    }

    /// The text, in brackets unless it binds at least as tightly as `needed`.
    fn within(self, needed: Binding) -> String {
        if self.binding >= needed { self.text } else { format!("({})", self.text) }
    }
}

fn sum(dim: &Dim) -> Piece {
    let (coefficient, factors) = factorized(dim);
    if factors.len() > 1 && coefficient > 0 {
        return product(coefficient.unsigned_abs(), factors.iter().map(expanded).collect());
    }
    expanded(dim)
}

/// A coefficient and factors whose product is `dim`, so that `N*T+N*P` can be written `N*(P+T)`.
fn factorized(dim: &Dim) -> (i64, Vec<Dim>) {
    let (coefficient, rest) = primitive(dim);
    let is_sum_of_products = rest.all_terms().is_some_and(|terms| terms.len() > 1 && terms[0].factors.len() > 1);
    let split = |atom: &Atom| {
        let (_, factor) = primitive(&isolate(&rest, atom).0);
        let cofactor =
            rest.exact_div(&factor).filter(|cofactor| factor.as_i64().is_none() && cofactor.as_i64().is_none())?;
        Some([factor, cofactor])
    };
    let Some(pair) = rest.atoms().filter(|_| is_sum_of_products).find_map(split) else {
        return (coefficient, vec![rest]);
    };
    // A factor of a sum without a common divisor has none either, so no coefficient is lost.
    let mut factors: Vec<Dim> = pair.iter().flat_map(|factor| factorized(factor).1).collect();
    let length = |factor: &Dim| (factor.weight(), factor.parts().map(|(_, constant)| constant != 0));
    factors.sort_by(|left, right| length(left).cmp(&length(right)).then_with(|| left.structural_order(right)));
    (coefficient, factors)
}

/// The greatest constant that divides `dim`, with the sign of its leading term, and the quotient.
fn primitive(dim: &Dim) -> (i64, Dim) {
    let terms = dim.all_terms().unwrap_or_default();
    let common = content(&terms) * terms.first().map_or(1, |term| term.coefficient.signum());
    dim.exact_div(&common.into()).map_or_else(|| (1, dim.clone()), |quotient| (common, quotient))
}

fn expanded(dim: &Dim) -> Piece {
    let (mut addends, rest) = remainders(dim);
    let Some((terms, mut constant)) = rest.parts() else { return Piece::word("?".into()) };
    for (index, term) in terms.iter().enumerate() {
        // `(H-1)//2` reads better than `(H+1)//2-1`.
        let folded = (terms.len() == 1 && constant < 0).then(|| with_constant_inside(term, constant)).flatten();
        if folded.is_some() {
            constant = 0;
        }
        let factors = folded.map_or_else(|| term.factors.iter().map(atom).collect(), |piece| vec![piece]);
        addends.insert(index, (term.coefficient, factors));
    }
    if constant != 0 || addends.is_empty() {
        addends.push((constant, Vec::new()));
    }
    if let Some(positive) = addends.iter().position(|(coefficient, _)| *coefficient > 0) {
        addends[..=positive].rotate_right(1);
    }
    let alone = addends.len() == 1;
    let mut text = String::new();
    for (coefficient, factors) in addends {
        let piece = product(coefficient.unsigned_abs(), factors);
        match (coefficient < 0, text.is_empty()) {
            (false, true) if alone => return piece,
            (false, true) => text = piece.text,
            // Python reads `-H//2` as `(-H)//2`.
            (true, true) => text = format!("-{}", piece.within(Binding::Product)),
            (negative, false) => text.extend([if negative { "-" } else { "+" }, &piece.text]),
        }
    }
    Piece { text, binding: Binding::Sum }
}

fn with_constant_inside(term: &Term, constant: i64) -> Option<Piece> {
    let (dividend, divisor) = term.lone_atom().filter(|_| term.coefficient == 1)?.as_constant_quotient()?;
    let shifted = dividend + constant.checked_mul(divisor)?;
    (!shifted.is_unknown()).then(|| division(&shifted, "//", &divisor.into()))
}

/// Takes each multiple of `x - c*(x//c)` out of `dim`, as a coefficient and the factor `x%c`.
fn remainders(dim: &Dim) -> (Vec<(i64, Vec<Piece>)>, Dim) {
    let (mut found, mut rest) = (Vec::new(), dim.clone());
    for term in dim.terms() {
        let Some(quotient) = term.lone_atom() else { continue };
        let Some((dividend, divisor)) = quotient.as_constant_quotient() else { continue };
        let multiple = -(term.coefficient / divisor);
        let without = &rest - (dividend - from_atom(quotient.clone()) * divisor) * multiple;
        if !without.is_unknown() && without.terms().len() + dividend.terms().len() < rest.terms().len() {
            found.push((multiple, vec![division(dividend, "%", &divisor.into())]));
            rest = without;
        }
    }
    (found, rest)
}

fn product(coefficient: u64, mut factors: Vec<Piece>) -> Piece {
    if coefficient != 1 || factors.is_empty() {
        factors.insert(0, Piece::word(coefficient.to_string()));
    }
    if factors.len() == 1 {
        return factors.swap_remove(0);
    }
    let texts: Vec<String> = factors.into_iter().map(|factor| factor.within(Binding::Product)).collect();
    Piece { text: texts.join("*"), binding: Binding::Product }
}

fn division(dividend: &Dim, operator: &str, divisor: &Dim) -> Piece {
    let text = format!("{}{operator}{}", sum(dividend).within(Binding::Product), sum(divisor).within(Binding::Word));
    Piece { text, binding: Binding::Division }
}

fn atom(atom: &Atom) -> Piece {
    let call = match atom {
        Atom::Symbol(symbol) => return Piece::word(format!("{symbol:?}")),
        Atom::Call(call) => call,
    };
    match (call.function, call.arguments.as_slice()) {
        (Function::Quotient, [dividend, divisor]) => division(dividend, "//", divisor),
        (Function::Remainder, [dividend, divisor]) => division(dividend, "%", divisor),
        (function, arguments) => {
            let texts: Vec<String> = arguments.iter().map(|argument| sum(argument).text).collect();
            Piece::word(format!("{}({})", if function == Function::Min { "min" } else { "max" }, texts.join(",")))
        }
    }
}
