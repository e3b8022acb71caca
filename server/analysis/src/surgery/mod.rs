//! Changes to a whole model that the user asks for. They are addressed by name, so the shell and the editors share them.

mod annotate;
mod error;
mod extract;
mod fork;
mod reach;
mod reshapes;
mod resize;
mod rows;

pub use error::SurgeryError;

use serde::{Deserialize, Serialize};
use tensorlint_dims::Symbol;
use tensorlint_graph::{Decl, Edit, Model, Name, Role};

use crate::analysis::Analysis;
use crate::engine::Options;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Operation {
    /// Gives a named dim a size.
    FixDim { name: String, size: i64 },
    /// Gives one axis of an input a size.
    FixAxis { input: String, axis: usize, size: i64 },
    /// Makes one axis of these inputs dynamic, under a new name.
    FreeAxis { inputs: Vec<String>, axis: usize, name: String },
    /// Makes a value of the main graph an output.
    Expose { value: String },
    /// Makes a new model of what a value of the main graph depends on.
    Extract { value: String },
    /// Declares the inferred type of every value.
    Annotate,
}

/// What an [`Operation`] comes to.
pub enum Change {
    /// Edits of the model as it is.
    Edits(Vec<Edit>),
    /// Its weights stay references, so it belongs in the same folder.
    NewModel(Model),
}

impl Analysis {
    /// Works out `operation` for the model at position `source`. Sizes that are bound for now have no part in it.
    pub fn operate(&self, source: usize, operation: &Operation) -> Result<Change, SurgeryError> {
        let (text, _) = self.models().nth(source).ok_or(SurgeryError::NoModel)?;
        let edits = match operation {
            Operation::FixDim { name, size } => resize::fix_dim(self, text.model(), Name::new(name), *size)?,
            Operation::FixAxis { input, axis, size } => {
                resize::fix_axis(self, text.model(), Name::new(input), *axis, *size)?
            }
            Operation::FreeAxis { inputs, axis, name } => {
                let inputs = inputs.iter().map(|input| Name::new(input)).collect();
                resize::free_axis(self, text.model(), inputs, *axis, Symbol::named(name))?
            }
            Operation::Expose { value } => {
                let decl = self.output_for(source, Name::new(value))?;
                vec![Edit::AddDecl { graph: text.model().graph.id, role: Role::Output, decl }]
            }
            Operation::Extract { value } => {
                let output = self.output_for(source, Name::new(value))?;
                return extract::extract(text.model(), output).map(Change::NewModel);
            }
            Operation::Annotate => self.annotation(source, &Options::default()),
        };
        Ok(Change::Edits(edits))
    }

    fn output_for(&self, source: usize, name: Name) -> Result<Decl, SurgeryError> {
        let inference = self.unbound().inference(source);
        match inference.main().value(name).map(|value| &value.fact().ty) {
            Some(ty) if ty.innermost().is_some_and(|tensor| tensor.dtype.is_some()) => {
                Ok(Decl { name, ty: inference.solved().shown(ty).into_owned(), ..Decl::default() })
            }
            _ => Err(SurgeryError::Untyped(name)),
        }
    }
}
