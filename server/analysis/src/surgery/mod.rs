//! Changes to a whole model that the user asks for. They are addressed by name, so the shell and the editors share them.
//!
//! | Operation | Modules |
//! |---|---|
//! | Sizes | `resize`, with `batch` for a batch of 1 and `reshapes` for other sizes; `fork`, `reach` |
//! | Names, outputs and parts | `rename`, `extract`, `annotate` |
//! | Opsets and constants | `opset`, `fold` |
//! | Showing that the result is right | `proof`, `rows` |

mod annotate;
mod batch;
mod error;
mod extract;
mod fold;
mod fork;
mod opset;
mod proof;
mod reach;
mod rename;
mod reshapes;
mod resize;
mod rows;

use serde::{Deserialize, Serialize};
use tensorlint_formats::HiddenNames;
use tensorlint_graph::{Dialect, Edit, Fact, Model, Name};

pub use self::error::SurgeryError;
pub use self::proof::Proof;
pub use self::rename::{RenameError, rename_dim, rename_value};
use crate::analysis::Analysis;
use crate::engine::{Control, Options};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Operation {
    /// Gives a named dim a size.
    FixDim { name: String, size: i64 },
    /// Gives one axis of an input a size.
    FixAxis { input: String, axis: usize, size: i64 },
    /// Makes an axis of each of these inputs dynamic, all under one name.
    FreeAxes { axes: Vec<(String, usize)>, name: String },
    /// Gives each value of the main graph, or dim, the name beside it.
    Rename { names: Vec<(String, String)> },
    /// Makes values of the main graph outputs.
    Expose { values: Vec<String> },
    /// Makes a new model of what these values of the main graph depend on, with those of `from` as inputs.
    Extract { values: Vec<String>, from: Vec<String> },
    /// Takes the model to an opset of the default domain.
    Opset { version: i64 },
    /// Replaces what is known to be constant.
    Fold,
    /// Declares the inferred type of every value.
    Annotate,
}

impl Operation {
    /// Whether an editor runs the model for it. The others leave every node as it is, or are checked by inference.
    pub fn runs_the_model(&self) -> bool {
        matches!(self, Operation::FreeAxes { .. } | Operation::Opset { .. } | Operation::Fold)
    }
}

/// What an [`Operation`] comes to in an editor.
pub enum Change {
    /// Edits of the model as it is.
    Edits(Vec<Edit>),
    /// Its weights stay references, so it belongs in the same folder.
    NewModel(Model),
}

/// A model after some operations.
pub struct Operated {
    pub model: Model,
    /// One for each operation.
    pub proofs: Vec<Proof>,
    /// What ONNX Runtime refuses in the model, though it did not in the original. It has gaps at some opsets.
    pub newly_unsupported: Vec<String>,
}

/// One model under the knife.
struct Patient<'a> {
    /// Of that model alone, with no size bound and no diagnostic turned off.
    analysis: Analysis,
    hidden: &'a HiddenNames,
    /// The user's values for some inputs. The others are made up.
    inputs: &'a [(Name, Fact)],
    /// Whether to run the model even where inference shows that a change is right.
    always_runs: bool,
    control: &'a Control,
}

impl Analysis {
    /// Works out `operation` for the model at position `source`. Sizes that are bound for now have no part in it.
    pub fn operate(&self, source: usize, operation: &Operation) -> Result<Change, SurgeryError> {
        let (text, _) = self.model(source).ok_or(SurgeryError::NoModel)?;
        let (hidden, control) = (self.document().hidden_names(), Control::default());
        let analysis = self.of_model_alone(text.model().clone());
        let patient = Patient { analysis, hidden: &hidden, inputs: &[], always_runs: false, control: &control };
        let (model, _) = patient.undergo(operation)?;
        Ok(match operation {
            Operation::Extract { .. } => Change::NewModel(model),
            _ => Change::Edits(text.model().edits_to(&model)),
        })
    }

    /// Makes `operations` in turn on the first model. After each, the model is run and compared with what it was.
    pub fn operate_and_prove(
        &self,
        operations: &[Operation],
        inputs: &[(Name, Fact)],
        control: &Control,
    ) -> Result<Operated, SurgeryError> {
        let (text, _) = self.models().next().ok_or(SurgeryError::NoModel)?;
        if text.model().dialect != Dialect::Onnx {
            return Err(SurgeryError::NotOnnx);
        }
        let hidden = self.document().hidden_names();
        let analysis = self.of_model_alone(text.model().clone());
        let (mut patient, mut proofs) =
            (Patient { analysis, hidden: &hidden, inputs, always_runs: true, control }, Vec::new());
        for operation in operations {
            let (model, proof) = patient.undergo(operation)?;
            let changed = patient.analysis.of_model_alone(model);
            reach::refuse_new_errors(&patient.analysis, &changed).map_err(SurgeryError::WouldBreak)?;
            patient.analysis = changed;
            proofs.push(proof);
        }
        let mut newly_unsupported = Vec::new();
        if operations.iter().any(|operation| matches!(operation, Operation::Opset { .. })) {
            newly_unsupported = opset::newly_unsupported(&self.of_model_alone(text.model().clone()), &patient.analysis);
        }
        Ok(Operated { model: patient.model().clone(), proofs, newly_unsupported })
    }

    fn of_model_alone(&self, model: Model) -> Analysis {
        let options = Options { bounds: self.options().bounds.clone(), ..Options::default() };
        let document = self.document().with_model(model);
        // Starting from the facts at hand saves inferring them again, if they are of this one model.
        if self.models().count() == 1 { self.fork(document, &options) } else { Analysis::new(document, &options) }
    }
}

impl Patient<'_> {
    fn model(&self) -> &Model {
        self.analysis.as_written(0).model()
    }

    /// The facts that hold whatever the declarations say, and whatever a caller gives in place of a default.
    fn guaranteed(&self) -> Analysis {
        self.analysis.with_options(&Options {
            ignore_declared: true,
            ignore_defaults: true,
            ..self.analysis.options().clone()
        })
    }

    fn edited(&self, edits: &[Edit]) -> Result<Model, SurgeryError> {
        self.model().apply(edits).ok_or(SurgeryError::WouldBreak(error::Obstacle::Inapplicable))
    }

    fn undergo(&self, operation: &Operation) -> Result<(Model, Proof), SurgeryError> {
        let names = |texts: &[String]| texts.iter().map(|text| Name::new(text)).collect::<Vec<_>>();
        let model = match operation {
            Operation::FreeAxes { axes, name } => return resize::free_axes(self, axes, name),
            Operation::FixDim { name, size } => resize::fix_dim(self, Name::new(name), *size)?,
            Operation::FixAxis { input, axis, size } => resize::fix_axis(self, Name::new(input), *axis, *size)?,
            Operation::Rename { names } => rename::rename_all(self, names)?,
            Operation::Expose { values } => extract::expose(self, &names(values))?,
            Operation::Extract { values, from } => extract::extract(self, &names(values), &names(from))?,
            Operation::Opset { version } => opset::convert(self, *version)?,
            Operation::Fold => fold::fold(self)?,
            Operation::Annotate => self.edited(&self.analysis.annotation(0, &Options::default()))?,
        };
        let proof = match operation {
            _ if operation.runs_the_model() => proof::by_search(self, &model),
            _ if !self.always_runs => Ok(Proof::None),
            Operation::Rename { .. } => proof::by_one_run(self, &model, proof::Pairing::ByPosition),
            _ => proof::by_one_run(self, &model, proof::Pairing::ByName),
        };
        Ok((model, proof.map_err(SurgeryError::Unproved)?))
    }
}
