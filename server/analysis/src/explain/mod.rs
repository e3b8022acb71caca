//! Every diagnostic code of the product, with its page.
//!
//! The pages are the Markdown files beside this one. Each starts with `## CODE (SEVERITY)` and a line of summary, goes on
//! in prose, and ends with a fenced `bad` example and a `good` one. The word `bad` may be followed by `--target NAME` and
//! `--dim N=4`, and by `shown` if no test can run it. An example with no header gets the usual one.

use std::sync::LazyLock;

use tensorlint_formats::Severity;

/// Each group's title and pages.
const GROUPS: &[(&str, &str)] = &[
    ("Shapes", include_str!("shapes.md")),
    ("Dtypes and values", include_str!("values.md")),
    ("Operators", include_str!("operators.md")),
    ("Graph structure", include_str!("structure.md")),
    ("Targets", include_str!("targets.md")),
    ("Files", include_str!("files.md")),
];

const HEADER: &str = "<ir_version: 10, opset_import: [\"\" : 21]>\n";

/// One diagnostic code.
#[derive(Clone, Debug)]
pub struct Code {
    pub name: &'static str,
    /// The usual one. Some codes are more or less severe by what can be proved.
    pub severity: Severity,
    /// One line.
    pub summary: &'static str,
    /// Markdown.
    pub explanation: &'static str,
    pub group: &'static str,
    /// A model that gets this diagnostic.
    pub bad: Option<String>,
    /// The same model, mended.
    pub good: Option<String>,
    /// The words after `bad`.
    pub arguments: &'static str,
}

static CODES: LazyLock<Vec<Code>> = LazyLock::new(|| {
    let pages = |&(group, text): &(&'static str, &'static str)| {
        text.trim_start_matches("## ").split("\n## ").filter_map(move |page| parse(group, page))
    };
    GROUPS.iter().flat_map(pages).collect()
});

fn parse(group: &'static str, page: &'static str) -> Option<Code> {
    let (title, rest) = page.split_once('\n')?;
    let (name, severity) = title.strip_suffix(')')?.split_once(" (")?;
    let severities = [Severity::Error, Severity::Warning, Severity::Info, Severity::Hint];
    let severity = severities.into_iter().find(|&it| severity_name(it) == severity)?;
    let (summary, rest) = rest.trim_start().split_once('\n')?;
    let fenced = |opening: &str| rest.split_once(opening)?.1.split_once("```")?.0.split_once('\n');
    let model = |(_, text): (&str, &str)| if text.starts_with('<') { text.into() } else { format!("{HEADER}{text}") };
    Some(Code {
        name,
        severity,
        summary,
        explanation: rest.split("```bad").next()?.trim(),
        group,
        bad: fenced("```bad").map(model),
        good: fenced("```good").map(model),
        arguments: fenced("```bad").map_or("", |(arguments, _)| arguments.trim()),
    })
}

fn severity_name(severity: Severity) -> &'static str {
    ["error", "warning", "info", "hint"][severity as usize]
}

/// Every code, by group.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    CODES.iter()
}

/// The code of that name.
pub fn find(name: &str) -> Option<&'static Code> {
    codes().find(|code| code.name == name)
}

/// A code's page, in Markdown.
pub fn page(name: &str) -> Option<String> {
    let code = find(name)?;
    let severity = severity_name(code.severity);
    let mut page = format!("# {name}\n\n{}\n\nUsual severity: {severity}.\n\n{}\n", code.summary, code.explanation);
    if let Some(bad) = &code.bad {
        let flags = code.arguments.trim_end_matches("shown").trim();
        let with = if flags.is_empty() { String::new() } else { format!("With `{flags}`:\n\n") };
        page += &format!("\n## Reported\n\n{with}```onnx\n{bad}```\n");
    }
    if let Some(good) = &code.good {
        page += &format!("\n## Mended\n\n```onnx\n{good}```\n");
    }
    Some(page)
}

/// The tables of all codes, in Markdown, each linking to `CODE.md`.
pub fn index() -> String {
    let mut index = String::from("# Diagnostic codes\n\n`tensorlint explain CODE` prints a code's page.\n");
    for (group, _) in GROUPS {
        index += &format!("\n## {group}\n\n| Code | Usual severity | Meaning |\n|---|---|---|\n");
        for Code { name, severity, summary, .. } in codes().filter(|code| code.group == *group) {
            index += &format!("| [{name}]({name}.md) | {} | {summary} |\n", severity_name(*severity));
        }
    }
    index
}
