//! Declared types: what they give an input, and how they check and complete what is inferred.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use tensorlint_dims::{Bounds, Comparison, Condition, Dim, Symbol, SymbolKind};
use tensorlint_graph::{Decl, Dialect, Fact, Name, Role, Type, Value};
use tensorlint_ops::{Aspect, Resolved};

use super::ItemFault;
use super::scope::{Item, NO_VALUE, Notes, Scope, Slot, ValueId};

/// The first thing in which an inferred type contradicts a declared one. A declared name or -1 contradicts nothing.
fn contradiction(inferred: &Type, declared: &Type) -> Option<Aspect> {
    if inferred.differs_in_kind(declared) {
        return Some(Aspect::DType);
    }
    let (inferred, declared) = (inferred.innermost()?.shape.as_ref()?, declared.innermost()?.shape.as_ref()?);
    if inferred.len() != declared.len() {
        return Some(Aspect::Rank);
    }
    let differs =
        |(a, b): (&Dim, &Dim)| b.as_i64().is_some_and(|size| size >= 0) && a.compare(b) == Comparison::Different;
    inferred.iter().zip(declared).position(differs).map(Aspect::Dim)
}

/// Fills what is unknown in `ty` from `declared`, each dim as `take` reads it.
fn complete(ty: &mut Type, declared: &Type, take: &dyn Fn(&Dim) -> Dim) {
    match (&mut *ty, declared) {
        (Type::Unknown, Type::Unknown) => {}
        (Type::Unknown, _) => {
            *ty = declared.without_shape();
            complete(ty, declared, take);
        }
        (Type::Tensor(tensor), Type::Tensor(declared)) | (Type::Sparse(tensor), Type::Sparse(declared)) => {
            tensor.dtype = tensor.dtype.or(declared.dtype);
            let Some(declared) = &declared.shape else { return };
            let shape = tensor.shape.get_or_insert_with(|| vec![Dim::UNKNOWN; declared.len()]);
            if shape.len() == declared.len() {
                shape
                    .iter_mut()
                    .zip(declared)
                    .filter(|(dim, _)| dim.is_unknown())
                    .for_each(|(dim, given)| *dim = take(given));
            }
        }
        (Type::Sequence(element), Type::Sequence(declared))
        | (Type::Optional(element), Type::Optional(declared))
        | (Type::Map(_, element), Type::Map(_, declared)) => complete(element, declared, take),
        _ => {}
    }
}

fn number(dim: &Dim) -> Dim {
    dim.as_i64().filter(|&size| size >= 0).map_or(Dim::UNKNOWN, Dim::from)
}

impl Scope {
    /// A declared dim, its names read as the main graph's inputs use them. Any other name is only an alias.
    pub(super) fn read_dim(&self, dim: &Dim) -> Dim {
        if dim.as_i64().is_some() {
            return number(dim);
        }
        let alias = |symbol: &Symbol| Symbol::data(symbol.name(), Bounds { lo: Some(0), hi: None }).into();
        dim.substitute(&|symbol| match self.context.common.dims.get(symbol) {
            None if symbol.kind() != SymbolKind::Named => None,
            None if symbol.is_placeholder() => Some(Dim::UNKNOWN),
            meaning => Some(meaning.cloned().unwrap_or_else(|| alias(symbol))),
        })
    }

    /// The first axis on which a framework's printed type contradicts `inferred` through its dim names. Unlike an ONNX
    /// exporter's, those that the inputs have are to be trusted.
    fn false_expression(&self, inferred: &Type, printed: &Type) -> Option<Aspect> {
        let is_input_dim = |symbol: &Symbol| symbol.kind() == SymbolKind::Named;
        let is_false = |(inferred, printed): (&Dim, &Dim)| {
            let printed = self.read_dim(printed);
            if [inferred, &printed].iter().any(|dim| dim.is_unknown() || dim.any_symbol(&mut |it| !is_input_dim(it))) {
                return false;
            }
            // Two names may stand for one size, and a framework may simplify for the sizes that it allows.
            let difference = inferred.clone() - printed.clone();
            let differs_at = |size: i64| difference.evaluate(&|_| Some(size)).is_some_and(|by| by != 0);
            inferred.compare(&printed) == Comparison::Different
                || (difference.symbols().len() == 1
                    && !difference.has_cases()
                    && (0..64).all(|step| differs_at(26_880 + step) && differs_at(26_880 * (step + 2))))
        };
        inferred.shape()?.iter().zip(printed.shape()?).position(is_false).map(Aspect::Dim)
    }

    /// The first initializer that defines `value`.
    fn initializer_of(&self, value: ValueId) -> Option<&Decl> {
        let definers = self.values[value].definers.iter().map(|&slot| &self.slots[slot]);
        let initializers = definers.filter_map(|slot| match &slot.item {
            Item::Decl(Role::Local, initializer) if initializer.data.is_some() => Some((slot.order, initializer)),
            _ => None,
        });
        initializers.min_by_key(|(order, _)| *order).map(|(_, initializer)| &**initializer)
    }

    /// The fault for an input whose default is not of its type.
    pub(super) fn unfit_default(&self, input: &Decl, value: ValueId) -> Option<ItemFault> {
        let initializer = self.initializer_of(value)?;
        let aspect = contradiction(&initializer.data.as_ref()?.ty(), &input.ty)?;
        Some(ItemFault::Declared { name: input.name, declaration: initializer.id, aspect })
    }

    /// The fact of a graph input: what it is given, or else its default, or else its declared type.
    pub(super) fn input_fact(&self, decl: &Decl, value: ValueId) -> Fact {
        let given = self.arguments.get(&decl.name);
        if !self.context.is_main {
            // A body's declared shapes may describe only its first iteration, so they fill in nothing but a missing type.
            let mut fact = given.cloned().unwrap_or_default();
            if !self.context.common.ignore_declared {
                let declared =
                    if fact.ty == Type::Unknown { decl.ty.as_ref().clone() } else { decl.ty.without_shape() };
                complete(&mut fact.ty, &declared, &|_| Dim::UNKNOWN);
            }
            return fact;
        }
        if let Some(given) = given.filter(|given| given.value != Value::Unknown) {
            return given.clone();
        }
        let default = decl.data.as_ref().or_else(|| self.initializer_of(value)?.data.as_ref());
        // As in onnx's own inference, a default counts as a constant, unless the input is declared to take other sizes.
        let is_fixed = decl.ty.shape().is_none() || decl.ty.sizes().is_some();
        let is_taken = given.is_none()
            && is_fixed
            && !self.context.common.ignore_defaults
            && self.unfit_default(decl, value).is_none();
        if let Some(literal) = default.filter(|_| is_taken) {
            return Fact::of_literal(literal);
        }
        let mut ty = Type::Unknown;
        complete(&mut ty, given.map_or(&decl.ty, |given| &given.ty), &|dim| self.read_dim(dim));
        if let Type::Tensor(tensor) = &mut ty {
            for (axis, dim) in tensor.shape.iter_mut().flatten().enumerate().filter(|(_, dim)| dim.is_unknown()) {
                *dim = Symbol::unnamed(&decl.name, axis).into();
            }
        }
        ty.into()
    }

    /// Checks an item's results against their declarations, completes them from those, and names what is still unknown.
    pub(super) fn apply_declarations(&self, slot: &Slot, facts: &mut [Fact], notes: &mut Notes) {
        let has_error = notes.faults.iter().any(ItemFault::is_rule_error);
        for (fact, &value) in facts.iter_mut().zip(&slot.defines).filter(|(_, value)| **value != NO_VALUE) {
            let entry = &self.values[value];
            if !entry.declarers.is_empty() && !self.context.common.ignore_declared {
                // Exporters' dim names are often wrong, so they are trusted only where nothing else can be known.
                let is_printed = self.context.common.dialect != Dialect::Onnx;
                let has_no_rule = matches!(&slot.item, Item::Node(node)
                    if node.broken || (notes.bodies.is_empty() && Resolved::of(node, &self.context.header).op.is_none_or(|op| op.is_opaque)));
                let mut declarers: SmallVec<[_; 2]> =
                    entry.declarers.iter().map(|&declarer| &self.slots[declarer]).collect();
                declarers.sort_by_key(|declarer| declarer.order);
                for declarer in declarers {
                    let Item::Decl(_, decl) = &declarer.item else { continue };
                    let mut contradicted = contradiction(&fact.ty, &decl.ty);
                    if contradicted.is_none() && is_printed {
                        contradicted = self.false_expression(&fact.ty, &decl.ty);
                    }
                    match contradicted {
                        Some(_) if has_error => {}
                        Some(aspect) => {
                            notes.faults.push(ItemFault::Declared { name: entry.name, declaration: decl.id, aspect })
                        }
                        None => {
                            notes.conditions.extend(deductions(&fact.ty, &decl.ty));
                            complete(&mut fact.ty, &decl.ty, &|dim| {
                                if has_no_rule || is_printed { self.read_dim(dim) } else { number(dim) }
                            });
                        }
                    }
                }
            }
            self.name_unknown_dims(entry.name, fact);
        }
    }

    /// Gives each unknown dim an identity, so that later nodes can tell that it equals itself. It is made from the
    /// value's name: with a running counter, one new node would change every later fact.
    fn name_unknown_dims(&self, name: Name, fact: &mut Fact) {
        let Type::Tensor(tensor) = &mut fact.ty else { return };
        for (axis, dim) in tensor.shape.iter_mut().flatten().enumerate().filter(|(_, dim)| dim.is_unknown()) {
            *dim = Symbol::opaque(FxBuildHasher.hash_one((self.context.key, name, axis))).into();
        }
    }
}

/// What a declared size says of an input's `?` dim.
fn deductions(inferred: &Type, declared: &Type) -> Vec<Condition> {
    let pairs = inferred.shape().unwrap_or_default().iter().zip(declared.shape().unwrap_or_default());
    let is_open = |dim: &Dim| dim.as_symbol().is_some_and(|symbol| symbol.kind() == SymbolKind::Unnamed);
    let telling = pairs.filter(|(dim, size)| is_open(dim) && !number(size).is_unknown());
    telling.map(|(dim, size)| Condition::Equal(dim.clone(), size.clone())).collect()
}
