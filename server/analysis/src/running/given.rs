//! Holding the inputs that a user gives to what the model declares.

use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{Dialect, Fact, Name, Type};

use super::inputs::{Sizes, open_inputs};
use crate::engine::Inference;

#[derive(Clone, Debug, thiserror::Error)]
pub enum UnfitInput {
    #[error("a value is given for {}, which is not an input", .0.quoted_whole())]
    NotAnInput(Name),
    #[error("the input {} is {declared}, but the value given is {given}", .name.quoted_whole())]
    Type { name: Name, declared: String, given: String },
    #[error("no value is given for the input {}", .0.quoted_whole())]
    Missing(Name),
}

/// What given inputs settle, and what they leave open.
pub(crate) struct Fitted<'a> {
    pub sizes: Sizes,
    /// The inputs that have neither a given value nor a default.
    pub open: Vec<(Name, &'a Type)>,
}

pub(crate) fn fit_inputs<'a>(inference: &'a Inference, given: &[(Name, Fact)]) -> Result<Fitted<'a>, UnfitInput> {
    let (model, mut sizes, mut open) = (inference.model(), Sizes::default(), open_inputs(inference));
    for (name, given) in given {
        let decl = model.graph.inputs.iter().find(|decl| decl.name == *name).ok_or(UnfitInput::NotAnInput(*name))?;
        let Some(index) = open.iter().position(|(open, _)| open == name) else {
            admit(model.dialect, *name, &given.ty, &decl.ty.map_dims(without_placeholder), &mut sizes)?;
            continue;
        };
        let deduced = open.remove(index).1;
        let declared = inference.unrefined().value(*name).map_or(deduced, |value| &value.fact().ty);
        admit(model.dialect, *name, &given.ty, declared, &mut sizes)?;
        // What is deduced of an open dim may rest on a stale declaration, so it only guides the made-up inputs.
        let _ = admit(model.dialect, *name, &given.ty, deduced, &mut sizes);
    }
    Ok(Fitted { sizes, open })
}

fn without_placeholder(dim: &Dim) -> Dim {
    if dim.as_symbol().is_some_and(Symbol::is_placeholder) { Dim::UNKNOWN } else { dim.clone() }
}

/// Checks the type of a value that is given for an input, and notes the sizes that it gives to named dims.
fn admit(dialect: Dialect, name: Name, given: &Type, declared: &Type, sizes: &mut Sizes) -> Result<(), UnfitInput> {
    let unfit = |remark: &str| {
        Err(UnfitInput::Type { name, declared: dialect.type_name(declared), given: dialect.type_name(given) + remark })
    };
    if given.differs_in_kind(declared) {
        return unfit("");
    }
    let (Some(dims), Some(actual)) = (declared.shape(), given.shape()) else { return Ok(()) };
    if dims.len() != actual.len() {
        return unfit("");
    }
    for (dim, size) in dims.iter().zip(actual) {
        let Some(size) = size.as_i64() else { continue };
        if let Some(symbol) = dim.as_symbol() {
            let earlier = *sizes.entry(symbol.clone()).or_insert(size);
            if earlier != size {
                return unfit(&format!(", and another axis makes {dim} {earlier}"));
            }
        } else if dim.as_i64().is_some_and(|fixed| fixed != size) {
            return unfit("");
        }
    }
    Ok(())
}
