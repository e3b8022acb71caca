//! Completion: operators at this opset, their attributes and those attributes' values, values in scope, types and dims.

mod ops;
mod values;

use std::ops::Range;

use tensorlint_formats::print;
use tensorlint_graph::{DType, Dialect};

use crate::Snapshot;
use crate::cursor::{Context, Spot};
use crate::signature::Callee;
use crate::structure::Nesting;

/// What can be written at the cursor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completions {
    /// What a candidate replaces.
    pub range: Range<usize>,
    /// The likeliest first.
    pub candidates: Vec<Candidate>,
    /// Whether some were left out, so that the editor must ask again as more is typed.
    pub is_cut: bool,
}

/// What a [`Candidate`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CandidateKind {
    Op,
    Domain,
    Attribute,
    /// A value that an attribute takes.
    Choice,
    Value,
    Type,
    Dim,
    /// A whole model.
    Skeleton,
}

/// One thing that can be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub label: String,
    pub kind: CandidateKind,
    /// What to write.
    pub text: String,
    /// What to write if the editor has snippets, in their syntax.
    pub snippet: Option<String>,
    /// What to match the typed text against, if not the label.
    pub filter: Option<String>,
    /// A type or signature.
    pub detail: Option<String>,
    pub summary: Option<&'static str>,
}

impl Candidate {
    fn new(kind: CandidateKind, label: &str, text: impl Into<String>) -> Candidate {
        Candidate {
            label: label.into(),
            kind,
            text: text.into(),
            snippet: None,
            filter: None,
            detail: None,
            summary: None,
        }
    }

    /// A name, in quotes if it needs them.
    fn named(kind: CandidateKind, name: &str) -> Candidate {
        Candidate::new(kind, &crate::markup::excerpt(name, 200), print::name(name))
    }
}

impl Snapshot<'_> {
    /// What can be written at `offset`.
    pub fn completions(self, offset: usize) -> Option<Completions> {
        if let Some(completions) = self.skeleton() {
            return Some(completions);
        }
        let view = self.view_at(offset).filter(|view| view.source.model().dialect == Dialect::Onnx)?;
        let context = Context::at(view.source, view.text(), offset)?;
        let nesting = Nesting::at(view.source, offset);
        let callee = |operator| Callee::of(view.source, nesting.header, operator);
        let mut is_cut = false;
        let mut candidates = match &context.spot {
            Spot::Operator { domain, has_operands } => {
                ops::operators(view.source, nesting.header, domain, *has_operands)
            }
            Spot::AttributeName { operator, given, has_value } => {
                ops::attributes(&callee(*operator)?, given, *has_value)
            }
            Spot::AttributeValue { operator, attribute } => ops::choices(&callee(*operator)?, attribute),
            Spot::Reference => nesting
                .function?
                .attributes
                .iter()
                .map(|it| Candidate::named(CandidateKind::Attribute, &it.0))
                .collect(),
            Spot::Operand { .. } | Spot::Declared => {
                let found = values::in_scope(&view, &nesting, &context.typed, context.spot == Spot::Declared);
                is_cut = found.1;
                found.0
            }
            Spot::Type => types(),
            Spot::Dim => values::dims(view.source, &nesting, offset),
            Spot::HeaderKey => header_keys(nesting.function.is_some()),
        };
        candidates.retain_mut(|candidate| {
            // Editors match against all that the candidate replaces, an opening quote included.
            candidate.filter = context.is_quoted.then(|| format!("\"{}\"", candidate.label));
            // A host language's escapes would need escaping again in a snippet.
            candidate.snippet.take_if(|snippet| view.source.escape(offset, snippet).as_ref() != Some(snippet));
            view.source.escape(offset, &candidate.text).map(|text| candidate.text = text).is_some()
        });
        Some(Completions { range: context.range, candidates, is_cut })
    }

    /// A whole model, for a file of ONNX text that is empty but for the start of a word.
    fn skeleton(self) -> Option<Completions> {
        let text = Some(self.document.text()).filter(|text| text.len_bytes() <= 32)?;
        let typed = String::from(text);
        if !self.document.context().is_named_onnx() || !SKELETON_LABEL.starts_with(typed.trim()) {
            return None;
        }
        let candidate = Candidate {
            snippet: Some(skeleton(|position, default| format!("${{{position}:{default}}}"))),
            summary: Some("A small model to start from."),
            ..Candidate::new(CandidateKind::Skeleton, SKELETON_LABEL, skeleton(|_, default| default.into()))
        };
        let start = typed.trim_end_matches(char::is_alphabetic).len();
        Some(Completions { range: start..typed.len(), candidates: vec![candidate], is_cut: false })
    }
}

const SKELETON_LABEL: &str = "model";

/// `blank` writes a part that the user will want to change, given its number and its first text.
fn skeleton(blank: fn(usize, &str) -> String) -> String {
    let [name, input, output, op] =
        [(1, "main"), (2, "float[N,3]"), (3, "float[N,3]"), (4, "Relu")].map(|it| blank(it.0, it.1));
    format!("<ir_version: 10, opset_import: [\"\" : 21]>\n{name} ({input} X) => ({output} Y) {{\n  Y = {op} (X)\n}}\n")
}

fn types() -> Vec<Candidate> {
    let dtypes = DType::all().map(|dtype| Candidate::new(CandidateKind::Type, dtype.name(), dtype.name()));
    let containers = [("seq", "$1"), ("optional", "$1"), ("map", "${1:int64}, $2"), ("sparse_tensor", "$1")];
    let containers = containers.into_iter().map(|(word, inside)| Candidate {
        snippet: Some(format!("{word}({inside})")),
        ..Candidate::new(CandidateKind::Type, word, word)
    });
    dtypes.chain(containers).collect()
}

fn header_keys(is_function: bool) -> Vec<Candidate> {
    let own: &[&str] = match is_function {
        true => &["overload"],
        false => &["ir_version", "producer_name", "producer_version", "model_version", "metadata_props"],
    };
    let keys = ["opset_import"].iter().chain(own).chain(&["domain", "doc_string"]);
    keys.map(|key| Candidate::new(CandidateKind::Attribute, key, format!("{key}: "))).collect()
}
