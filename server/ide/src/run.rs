//! Running a graph from the editor.

use tensorlint_analysis::{Control, RunError, RunRequest, Summary};

use crate::Snapshot;
use crate::markup::excerpt;

/// The most characters of a name or a summary.
const LONGEST: usize = 400;

/// What a run gave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunSummary {
    /// All of it, a line to each value.
    pub text: String,
    pub outputs: Vec<RunOutput>,
}

/// One output of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunOutput {
    pub name: String,
    pub ty: String,
    /// The elements if they are few, else the first and their range.
    pub elements: String,
}

impl Snapshot<'_> {
    /// Runs the model at `offset`, or the first, on seeded inputs. The error says why it could not run.
    pub fn run(self, offset: Option<usize>, seed: u64, control: &Control) -> Option<Result<RunSummary, String>> {
        let request = RunRequest { source: self.chosen_view(offset)?.index, seed, ..RunRequest::default() };
        let line = |offset| self.document.text().byte_to_line(offset) + 1;
        let ran = tensorlint_analysis::run(self.analysis, &request, control).map_err(|error| match error {
            RunError::Faulty(diagnostics) => diagnostics.first().map_or("the graph has errors".into(), |first| {
                format!("the graph fails on line {}: {}", line(first.range.start), first.message)
            }),
            RunError::Refused(reason) => reason,
            RunError::Cancelled => "the run was stopped".into(),
        });
        Some(ran.map(|ran| {
            let output = |(name, fact): &(tensorlint_graph::Name, tensorlint_graph::Fact)| {
                let (ty, summary) = (fact.ty.to_string(), Summary(fact).to_string());
                let elements = excerpt(summary.strip_prefix(&ty).unwrap_or(&summary).trim(), LONGEST);
                RunOutput { name: name.to_string(), ty, elements }
            };
            let outputs: Vec<_> = ran.outputs.iter().map(output).collect();
            let seeded =
                ran.seeded.iter().map(|(name, fact)| format!("seeded {}: {}\n", excerpt(name, LONGEST), fact.ty));
            let results =
                outputs.iter().map(|it| format!("{}: {} {}\n", excerpt(&it.name, LONGEST), it.ty, it.elements));
            let fault = ran.non_finite.iter().map(|it| format!("line {}: {}\n", line(it.range.start), it.message));
            RunSummary { text: seeded.chain(results).chain(fault).collect(), outputs }
        }))
    }
}
