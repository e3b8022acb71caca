//! Candidates that come from schemas and function definitions.

use tensorlint_formats::{Source, print};
use tensorlint_graph::{AttrKind, DType, Header, Name};
use tensorlint_ops::schema::{self, Arity};

use super::{Candidate, CandidateKind};
use crate::show;
use crate::signature::{self, Callee, Signature};

/// `text` as it must stand in a snippet.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('$', "\\$").replace('}', "\\}")
}

/// The snippet for an attribute's value, with the tab stop `stop`.
fn blank(kind: Option<AttrKind>, stop: usize) -> String {
    match kind {
        Some(AttrKind::Ints | AttrKind::Floats | AttrKind::Strings) => format!("[${stop}]"),
        Some(AttrKind::String) => format!("\"${stop}\""),
        Some(AttrKind::Graph) => format!("${{{stop}:body}} () => () {{\\}}"),
        _ => format!("${stop}"),
    }
}

/// A call with a tab stop for each attribute and operand that it must have.
fn call(name: &str, callee: &Callee<'_>) -> String {
    let (attributes, operands): (Vec<_>, Vec<_>) = match callee {
        Callee::Schema(schema) => (
            schema.attributes.iter().filter(|it| it.required).map(|it| (it.name, Some(it.kind))).collect(),
            schema.inputs.iter().take_while(|it| it.arity != Arity::Optional).map(|it| it.name).collect(),
        ),
        Callee::Function(function) => (
            function.attributes.iter().filter(|it| it.1.is_none()).map(|it| (it.0.as_str(), None)).collect(),
            function.body.inputs.iter().map(|decl| decl.name.as_str()).collect(),
        ),
    };
    let spelled = |name: &str| escaped(&print::name(name));
    let settings =
        attributes.iter().zip(1..).map(|((name, kind), stop)| format!("{} = {}", spelled(name), blank(*kind, stop)));
    let settings = settings.collect::<Vec<_>>().join(", ");
    let operands =
        operands.iter().zip(attributes.len() + 1..).map(|(name, stop)| format!("${{{stop}:{}}}", spelled(name)));
    let settings = if settings.is_empty() { settings } else { format!("<{settings}>") };
    format!("{}{settings}({})", spelled(name), operands.collect::<Vec<_>>().join(", "))
}

/// The model's functions and the operators in force in `written`, and the next word of each domain that starts so.
pub(super) fn operators(source: &dyn Source, header: &Header, written: &str, has_operands: bool) -> Vec<Candidate> {
    let domain = if written == "ai.onnx" { "" } else { written };
    let functions = &source.model().functions;
    let opset = header.opset(Name::new(domain)).or_else(|| schema::latest_opset(domain)).unwrap_or(0);
    let own = functions.iter().filter(|function| function.domain == domain);
    let own = own.map(|it| (it.body.name.as_str(), Signature::of_function(it), Callee::Function(it)));
    let schemas = schema::names(domain).filter_map(|op| schema::lookup(domain, op, opset));
    let schemas = schemas.filter(|schema| !(schema.deprecated || (schema.runtime_only && domain.is_empty())));
    let callees = own.chain(schemas.map(|schema| (schema.name, Signature::of_schema(schema), Callee::Schema(schema))));
    let mut candidates: Vec<_> = callees
        .map(|(name, signature, callee)| Candidate {
            snippet: (!has_operands).then(|| call(name, &callee)),
            summary: signature.summary,
            detail: Some(signature.label),
            ..Candidate::named(CandidateKind::Op, name)
        })
        .collect();

    let imported = header.opsets.iter().map(|opset| opset.domain).chain(functions.iter().map(|it| it.domain));
    let prefix = if written.is_empty() { String::new() } else { format!("{written}.") };
    let mut rests: Vec<_> = imported.filter_map(|domain| domain.as_str().strip_prefix(&prefix)).collect();
    rests.sort_unstable();
    rests.dedup();
    let rests = rests.into_iter().filter(|rest| rest.split('.').all(print::is_bare));
    candidates.extend(rests.map(|rest| Candidate::new(CandidateKind::Domain, rest, format!("{rest}."))));
    candidates
}

/// The attributes that are not given yet, the required ones first.
pub(super) fn attributes(callee: &Callee<'_>, given: &[String], has_value: bool) -> Vec<Candidate> {
    let mut declared: Vec<_> = match callee {
        Callee::Schema(schema) => schema
            .attributes
            .iter()
            .map(|it| (!it.required, it.name, Some(it.kind), Some(signature::attribute(it))))
            .collect(),
        Callee::Function(function) => {
            function.attributes.iter().map(|(name, default)| (default.is_some(), name.as_str(), None, None)).collect()
        }
    };
    declared.retain(|(_, name, ..)| !given.iter().any(|given| given == name));
    declared.sort_by_key(|(is_optional, ..)| *is_optional);
    let candidate = |(_, name, kind, detail)| {
        let bare = Candidate { detail, ..Candidate::named(CandidateKind::Attribute, name) };
        if has_value {
            return bare;
        }
        let snippet = Some(format!("{} = {}", escaped(&bare.text), blank(kind, 1)));
        Candidate { snippet, text: format!("{} = ", bare.text), ..bare }
    };
    declared.into_iter().map(candidate).collect()
}

/// The values that an attribute takes.
pub(super) fn choices(callee: &Callee<'_>, attribute: &str) -> Vec<Candidate> {
    let Callee::Schema(schema) = callee else { return Vec::new() };
    let Some(declared) = schema.attribute(attribute) else { return Vec::new() };
    let words = schema::allowed_values(schema.name, attribute);
    match declared.kind {
        _ if !words.is_empty() => {
            words.iter().map(|word| Candidate::new(CandidateKind::Choice, word, print::string(word))).collect()
        }
        AttrKind::Int if show::names_dtype(schema.name, attribute) => {
            let result = schema.outputs.first().and_then(|output| schema.constraints.get(output.constraint));
            let is_result = !matches!(attribute, "stash_type" | "precision" | "softmax_precision");
            let allowed = |dtype: &DType| {
                !is_result || result.is_none_or(|result| result.tensors.is_empty() || result.tensors.contains(*dtype))
            };
            let candidate = |dtype: DType| Candidate {
                detail: Some(dtype.code().to_string()),
                ..Candidate::new(CandidateKind::Choice, dtype.name(), dtype.code().to_string())
            };
            DType::all().filter(allowed).map(candidate).collect()
        }
        AttrKind::Tensor | AttrKind::Type => super::types(),
        _ => {
            let default = declared.default.iter().map(|value| signature::default(attribute, value));
            let candidate = |text: String| Candidate::new(CandidateKind::Choice, &text, text.clone());
            default.map(|text| Candidate { detail: Some("the default".into()), ..candidate(text) }).collect()
        }
    }
}
