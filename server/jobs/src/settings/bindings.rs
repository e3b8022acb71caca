//! Sizes, input types and targets that are given with flags or in the editor's settings.

use std::collections::BTreeSet;
use std::sync::Arc;

use tensorlint_analysis::{Analysis, Options};
use tensorlint_dims::Dim;
use tensorlint_formats::Severity;
use tensorlint_graph::{Name, Type};
use tensorlint_ops::Target;

/// How many names an error lists.
const MOST_LISTED: usize = 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bindings {
    pub dims: Vec<(String, i64)>,
    pub inputs: Vec<(Name, Type)>,
    pub targets: Vec<Target>,
}

impl Bindings {
    pub fn on_top_of(&self, mut options: Options) -> Options {
        options.dims.extend(self.dims.iter().cloned());
        Arc::make_mut(&mut options.inputs).extend(self.inputs.iter().map(|(name, ty)| (*name, ty.clone().into())));
        if !self.targets.is_empty() {
            options.targets.clone_from(&self.targets);
            options.targets.sort();
            options.targets.dedup();
        }
        options
    }

    /// Whether it names any dim or input.
    pub fn has_names(&self) -> bool {
        !self.dims.is_empty() || !self.inputs.is_empty()
    }

    /// Refuses a binding that matches nothing, since a misspelt name would otherwise pass for a clean check.
    pub fn verify(&self, known: &Bindable) -> Result<(), UnknownBinding> {
        let dims = self.dims.iter().map(|(name, _)| ("dim", name.as_str(), &known.dims));
        let inputs = self.inputs.iter().map(|(name, _)| ("input", name.as_str(), &known.inputs));
        for (kind, name, names) in dims.chain(inputs) {
            if !known.is_partial && !names.contains(name) {
                return Err(UnknownBinding { kind, name: Name::new(name), known: names.clone() });
            }
        }
        Ok(())
    }
}

/// The names that can be bound in some models.
#[derive(Default)]
pub struct Bindable {
    dims: BTreeSet<String>,
    inputs: BTreeSet<String>,
    /// A syntax error may hide some.
    is_partial: bool,
}

impl Bindable {
    pub fn of(analysis: &Analysis) -> Bindable {
        let mut names = Bindable::default();
        for (source, _) in analysis.models() {
            let inputs = &source.model().graph.inputs;
            let given = analysis.options().inputs.values().map(|fact| &fact.ty);
            let dims = inputs.iter().map(|decl| &*decl.ty).chain(given).filter_map(Type::dims).flatten();
            names.dims.extend(dims.flat_map(Dim::symbols).map(|symbol| symbol.name().to_owned()));
            names.inputs.extend(inputs.iter().map(|decl| decl.name.to_string()));
            names.is_partial |= source.faults().iter().any(|fault| fault.severity == Severity::Error);
        }
        names
    }

    pub fn add(&mut self, other: Bindable) {
        self.dims.extend(other.dims);
        self.inputs.extend(other.inputs);
        self.is_partial |= other.is_partial;
    }
}

#[derive(Debug, thiserror::Error)]
#[error("--{kind} names {}, but no {kind} is called that; {}", .name.quoted_whole(), self.what_there_is())]
pub struct UnknownBinding {
    kind: &'static str,
    name: Name,
    known: BTreeSet<String>,
}

impl UnknownBinding {
    fn what_there_is(&self) -> String {
        if self.known.is_empty() {
            return format!("there is no named {}", self.kind);
        }
        let listed: Vec<_> = self.known.iter().take(MOST_LISTED).map(|name| Name::new(name).quoted_whole()).collect();
        let rest = if self.known.len() > MOST_LISTED { ", and more" } else { "" };
        format!("there are {}{rest}", listed.join(", "))
    }
}
