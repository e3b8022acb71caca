//! What a run gave, in words.

use serde::Serialize;
use tensorlint_analysis::{Analysis, RunResult};
use tensorlint_graph::{DType, Dialect, Fact, Name, Scalar, Tensor};

/// How many elements are shown in full.
const SHOWN: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunSummary {
    pub given: Vec<ValueSummary>,
    /// The inputs that were made up.
    pub seeded: Vec<ValueSummary>,
    pub outputs: Vec<ValueSummary>,
    /// The inner values that were asked for.
    pub values: Vec<ValueSummary>,
    /// The line on which NaN or infinity first appears, and a sentence that says so.
    pub non_finite: Option<(usize, String)>,
}

/// Its JSON form is public.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ValueSummary {
    pub name: String,
    /// As the model's own file spells it.
    #[serde(rename = "type")]
    pub ty: String,
    /// The elements if they are few, or else the first, their range and how many are not finite.
    pub summary: String,
}

impl RunSummary {
    /// Of a run of the model at position `source`. `given` are the inputs to list.
    pub fn of(analysis: &Analysis, source: usize, given: &[(Name, Fact)], result: &RunResult) -> RunSummary {
        let dialect = analysis.model(source).map_or(Dialect::Onnx, |(source, _)| source.model().dialect);
        let value = |(name, fact): &(Name, Fact)| ValueSummary {
            name: name.to_string(),
            ty: dialect.type_name(&fact.ty),
            summary: elements(fact),
        };
        let line = |offset| analysis.document().text().byte_to_line(offset) + 1;
        RunSummary {
            given: given.iter().map(value).collect(),
            seeded: result.seeded.iter().map(value).collect(),
            outputs: result.outputs.iter().map(value).collect(),
            values: result.values.iter().map(value).collect(),
            non_finite: result.non_finite.as_ref().map(|found| (line(found.range.start), found.message.clone())),
        }
    }

    /// A line for each value. A line number is written after `before_line`.
    pub fn lines(&self, before_line: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for (word, inputs) in [("given", &self.given), ("seeded", &self.seeded)] {
            lines.extend(inputs.iter().map(|it| format!("{word} {}: {} {}", it.name, it.ty, it.summary)));
        }
        for ValueSummary { name, ty, summary } in self.values.iter().chain(&self.outputs) {
            lines.push(format!("{name}: {ty} {summary}"));
        }
        if let Some((line, message)) = &self.non_finite {
            lines.push(format!("{before_line}{line}: {message}"));
        }
        lines
    }
}

pub(crate) fn elements(fact: &Fact) -> String {
    match (fact.load(), fact.items()) {
        (Some(tensor), _) if tensor.len() <= SHOWN || tensor.strings().is_some() || tensor.dtype().is_complex() => {
            format!("{{{}}}", tensor.excerpt(SHOWN))
        }
        (Some(tensor), _) => format!("{{{}}} {}", tensor.excerpt(3), statistics(tensor)),
        (None, Some([_])) => "with 1 item".into(),
        (None, Some(items)) => format!("with {} items", items.len()),
        (None, None) => String::new(),
    }
}

fn statistics(tensor: &Tensor) -> String {
    let found = tensor.statistics();
    let mut parts = Vec::new();
    if let Some((least, greatest)) = found.range {
        let mean = Scalar::Float(DType::Float.round(found.mean), DType::Float);
        parts.push(format!("min {least}, max {greatest}, mean {mean}"));
    }
    if found.nans > 0 {
        parts.push(format!("{} NaN", found.nans));
    }
    if found.infinities > 0 {
        parts.push(format!("{} infinite", found.infinities));
    }
    parts.join(", ")
}
