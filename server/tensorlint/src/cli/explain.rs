//! `tensorlint explain`: the page of a diagnostic code, or what an operator takes and gives.

use tensorlint_analysis::diagnostics;
use tensorlint_graph::{Name, closest};
use tensorlint_ide::Signature;
use tensorlint_ops::find_op;
use tensorlint_ops::schema::{self, Schema};

use super::{Finished, Status, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// A diagnostic code, or an operator such as Conv or com.microsoft.Attention [default: list the codes]
    #[arg(value_name = "CODE|OP")]
    topic: Option<String>,
    /// Show the operator as it is at this opset [default: the newest]
    #[arg(long, value_name = "N", requires = "topic")]
    opset: Option<i64>,
}

pub fn run(arguments: &Arguments) -> Finished {
    let page = match arguments.topic.as_deref() {
        None => list_of_codes(),
        Some(topic) => match diagnostics::find(topic) {
            Some(definition) => definition.markdown(),
            None => operator_page(versions(topic).ok_or_else(|| unknown(topic))?, arguments.opset)?,
        },
    };
    print(|out| out.write_all(page.as_bytes()))?;
    Ok(Status::Clean)
}

fn list_of_codes() -> String {
    let width = diagnostics::ALL.iter().map(|it| it.code.name().len()).max().unwrap_or(0);
    diagnostics::ALL.iter().map(|it| format!("{:width$}  {}\n", it.code, it.summary())).collect()
}

/// Each version of the operator `topic`. Without a domain, it is the first that has one of that name.
fn versions(topic: &str) -> Option<&'static [Schema]> {
    let (domains, name) = match topic.rsplit_once('.') {
        Some(("ai.onnx", name)) => (vec![""], name),
        Some((domain, name)) => (vec![domain], name),
        None => (schema::domains().collect(), topic),
    };
    domains.into_iter().map(|domain| schema::versions(domain, name)).find(|versions| !versions.is_empty())
}

fn unknown(topic: &str) -> String {
    let known = diagnostics::ALL.iter().map(|it| it.code.name()).chain(schema::domains().flat_map(schema::names));
    let hint = match closest(topic, known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`tensorlint explain` lists the codes".into(),
    };
    format!("{} is no diagnostic code and no operator; {hint}", Name::new(topic).quoted_whole())
}

fn operator_page(versions: &'static [Schema], opset: Option<i64>) -> Result<String, String> {
    let in_force = versions.iter().rfind(|schema| opset.is_none_or(|opset| schema.since <= opset));
    let schema = in_force.ok_or_else(|| format!("{} exists from opset {}", versions[0].name, versions[0].since))?;
    let signature = Signature::of_schema(schema);
    let mut page = format!("# {}\n\n", schema.name);
    page.extend(signature.summary.map(|summary| format!("{summary}\n\n")));
    page += &format!("    {}\n\n", signature.label);
    let mut accepted = String::new();
    for parameter in &signature.parameters {
        let name = signature.label[parameter.range.clone()].split(['?', '…', ':']).next().unwrap_or_default();
        accepted.extend(parameter.accepts.as_ref().map(|accepts| format!("- `{name}` takes {accepts}\n")));
    }
    if !accepted.is_empty() {
        page += &format!("{accepted}\n");
    }
    let state = match schema {
        Schema { deprecated: true, .. } => "It was withdrawn in opset",
        Schema { runtime_only: true, .. } => "This is ONNX Runtime's own version, from opset",
        _ => "This is the version from opset",
    };
    let all: Vec<_> = versions.iter().map(|schema| schema.since.to_string()).collect();
    page += &format!("{state} {}. All versions: {}.\n", schema.since, all.join(", "));
    page += match find_op(schema.domain.into(), schema.name.into()) {
        Some(op) if op.is_runnable() => "tensorlint checks it, infers its shapes and runs it.\n",
        Some(_) => "tensorlint checks it and infers its shapes, but does not run it.\n",
        None => "tensorlint checks its operands and attributes, but infers no shape for it.\n",
    };
    page.extend(schema.url().map(|url| format!("Specification: {url}\n")));
    Ok(page)
}
