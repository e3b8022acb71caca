//! Walks over an expression: listing its symbols, replacing them, and evaluating it.

use crate::atom::{Atom, Call, Function};
use crate::division::floor_div;
use crate::polynomial::from_atom;
use crate::{Dim, Symbol};

impl Dim {
    /// The symbols that the dim mentions, sorted, each once.
    pub fn symbols(&self) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        self.any_symbol(&mut |symbol| {
            symbols.push(symbol.clone());
            false
        });
        symbols.sort();
        symbols.dedup();
        symbols
    }

    /// Whether the dim mentions a symbol that passes `test`.
    pub fn any_symbol(&self, test: &mut dyn FnMut(&Symbol) -> bool) -> bool {
        self.atoms().any(|atom| match atom {
            Atom::Symbol(symbol) => test(symbol),
            Atom::Call(call) => call.arguments.iter().any(|argument| argument.any_symbol(test)),
        })
    }

    /// Whether an atom at any depth passes `test`.
    pub(crate) fn any_atom(&self, test: &dyn Fn(&Atom) -> bool) -> bool {
        let inside = |call: &Call| call.arguments.iter().any(|argument| argument.any_atom(test));
        self.atoms().any(|atom| test(atom) || atom.as_call().is_some_and(inside))
    }

    /// Whether the dim holds a minimum, a maximum or a broadcast.
    pub fn has_cases(&self) -> bool {
        self.any_atom(&|atom| atom.as_call().is_some_and(|call| call.function.is_choice()))
    }

    /// Whether the dim can be written in names that the user knows. If not, it prints as `?`.
    pub fn is_printable(&self) -> bool {
        !self.is_unknown() && !self.any_symbol(&mut |symbol| !symbol.is_printable())
    }

    /// Replaces each symbol for which `replacement` gives a dim, and simplifies. The origin is kept.
    pub fn substitute(&self, replacement: &dyn Fn(&Symbol) -> Option<Dim>) -> Dim {
        self.rewrite(&|atom| match atom {
            Atom::Symbol(symbol) => replacement(symbol),
            Atom::Call(_) => None,
        })
    }

    /// Replaces atoms at any depth, outermost first.
    pub(crate) fn rewrite(&self, replacement: &dyn Fn(&Atom) -> Option<Dim>) -> Dim {
        self.rewritten(replacement).map_or_else(|| self.clone(), |dim| dim.with_origin(self.origin()))
    }

    /// `None` if nothing was replaced.
    fn rewritten(&self, replacement: &dyn Fn(&Atom) -> Option<Dim>) -> Option<Dim> {
        let polynomial = self.as_polynomial()?;
        let changes: Vec<Option<Dim>> = self
            .atoms()
            .map(|atom| replacement(atom).or_else(|| rewritten_call(atom.as_call()?, replacement)))
            .collect();
        if changes.iter().all(Option::is_none) {
            return None;
        }
        let mut changes = changes.into_iter();
        Some(polynomial.terms.iter().fold(Dim::from(polynomial.constant), |sum, term| {
            let factors =
                term.factors.iter().map(|atom| changes.next().flatten().unwrap_or_else(|| from_atom(atom.clone())));
            sum + factors.fold(Dim::from(term.coefficient), |product, factor| product * factor)
        }))
    }

    /// The value at the given sizes; `None` if one is missing, on overflow, or on division by 0.
    pub fn evaluate(&self, size_of: &dyn Fn(&Symbol) -> Option<i64>) -> Option<i64> {
        let (terms, constant) = self.parts()?;
        terms.iter().try_fold(constant, |sum, term| {
            let product = term.factors.iter().try_fold(term.coefficient, |product, atom| match atom {
                Atom::Symbol(symbol) => product.checked_mul(size_of(symbol)?),
                Atom::Call(call) => product.checked_mul(evaluate_call(call, size_of)?),
            });
            sum.checked_add(product?)
        })
    }
}

fn rewritten_call(call: &Call, replacement: &dyn Fn(&Atom) -> Option<Dim>) -> Option<Dim> {
    let arguments: Vec<Dim> = call.arguments.iter().map(|argument| argument.rewrite(replacement)).collect();
    if arguments == call.arguments {
        return None;
    }
    let apply = match call.function {
        Function::Quotient => Dim::floor_div,
        Function::Remainder => Dim::floor_mod,
        Function::Min => Dim::min,
        Function::Max => Dim::max,
        Function::Broadcast => Dim::broadcast,
    };
    arguments.into_iter().reduce(|left, right| apply(&left, &right))
}

fn evaluate_call(call: &Call, size_of: &dyn Fn(&Symbol) -> Option<i64>) -> Option<i64> {
    let (first, others) = call.arguments.split_first()?;
    others.iter().try_fold(first.evaluate(size_of)?, |left, argument| {
        let right = argument.evaluate(size_of)?;
        match call.function {
            Function::Quotient => floor_div(left, right),
            Function::Remainder => left.checked_sub(floor_div(left, right)?.checked_mul(right)?),
            Function::Min => Some(left.min(right)),
            Function::Max => Some(left.max(right)),
            Function::Broadcast => Some(if left == 1 { right } else { left }),
        }
    })
}

impl Dim {
    /// The arguments of each min, max and broadcast in it, at any depth.
    pub fn alternatives(&self) -> Vec<Dim> {
        let mut found = Vec::new();
        for call in self.atoms().filter_map(|atom| atom.as_call()) {
            for argument in &call.arguments {
                if call.function.is_choice() {
                    found.push(argument.clone());
                }
                found.extend(argument.alternatives());
            }
        }
        found
    }
}
