//! Runs the models in `tests/fixtures` against the expectations in their comments: see the README there.

use std::path::{Path, PathBuf};

use tensorlint_analysis::{Analysis, Diagnostic};
use tensorlint_dims::Dim;
use tensorlint_formats::Severity;

use crate::support::{analyse, codes, repository};

const DIRECTIVES: [&str; 9] = ["args", "type", "says", "fix", "fixed", "becomes", "gives", "seen", "tensorlint"];

fn models(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { models(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "onnxtxt")).collect()
}

fn directives<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    text.lines().filter_map(|line| line.strip_prefix("# ")?.strip_prefix(name)?.strip_prefix(": ")).collect()
}

/// What is wrong with the type of the value that `wanted`, such as `Y float[N,?]`, names.
fn type_miss(analysis: &Analysis, wanted: &str) -> Option<String> {
    let (name, written) = wanted.split_once(' ').unwrap();
    let (dtype, dims) = written.trim_end_matches(']').split_once('[').unwrap_or((written, ""));
    let dims: Vec<_> = dims.split(',').filter(|dim| !dim.is_empty()).collect();
    let value = analysis.models().next().unwrap().1.main().value(name.into());
    let ty = value.map(|value| value.fact().ty.clone()).unwrap_or_default();
    let fits = |(dim, wanted): (&Dim, &&str)| *wanted == "?" || Dim::parse(wanted).as_ref() == Some(dim);
    let is_right = ty.dtype().is_some_and(|it| it.name() == dtype)
        && ty.shape().is_some_and(|shape| shape.len() == dims.len() && shape.iter().zip(&dims).all(fits));
    (!is_right).then(|| format!("want {wanted}, got {ty}"))
}

fn mark_misses(text: &str, found: &[Diagnostic]) -> Vec<String> {
    let line_of = |offset: usize| text[..offset].matches('\n').count() + 1;
    let mut misses = Vec::new();
    let mut unexpected: Vec<_> = found.iter().collect();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim_start().starts_with('#')) {
        for mark in line.split("  # ").skip(1) {
            let is_it = |it: &&Diagnostic| {
                line_of(it.range.start) == number && format!("{:?}: {}", it.severity, it.code).to_lowercase() == mark
            };
            let is_met = match mark.split(':').next().unwrap() {
                "related" => found.iter().flat_map(|it| &it.related).any(|step| line_of(step.range.start) == number),
                "error" | "warning" | "info" | "hint" => {
                    unexpected.iter().position(is_it).map(|at| unexpected.remove(at)).is_some()
                }
                "tensorlint" => true,
                _ => false,
            };
            misses.extend((!is_met).then(|| format!("line {number} has no `{mark}`")));
        }
    }
    let show =
        |it: &&Diagnostic| format!("line {}: {:?} {}: {}", line_of(it.range.start), it.severity, it.code, it.message);
    misses.extend(unexpected.iter().map(show));
    misses
        .extend(found.iter().filter(|it| it.related.len() > 12).map(|it| format!("{} has too long a trail", it.code)));
    misses
}

fn misses(text: &str) -> Vec<String> {
    let arguments = directives(text, "args").join(" ");
    let analysis = analyse(text, &arguments);
    let found = analysis.diagnostics();
    let mut misses = mark_misses(text, &found);
    for (word, _) in text.lines().filter_map(|line| line.strip_prefix("# ")?.split_once(": ")) {
        if word.chars().all(|letter| letter.is_ascii_lowercase()) && !DIRECTIVES.contains(&word) {
            misses.push(format!("`{word}` is no directive"));
        }
    }
    misses.extend(directives(text, "type").iter().filter_map(|wanted| type_miss(&analysis, wanted)));
    let said: Vec<_> =
        found.iter().flat_map(|it| it.related.iter().map(|step| &step.message).chain([&it.message])).collect();
    let unsaid =
        directives(text, "says").into_iter().filter(|words| said.iter().all(|message| !message.contains(words)));
    misses.extend(unsaid.map(|words| format!("nothing says {words:?} in {said:?}")));
    let preferred: Vec<_> =
        found.iter().filter_map(|it| analysis.fixes(it).into_iter().next()).map(|fix| fix.title).collect();
    let is_offered =
        |title: &str| if title == "none" { preferred.is_empty() } else { preferred.iter().any(|it| it == title) };
    let unoffered = directives(text, "fix").into_iter().filter(|title| !is_offered(title));
    misses.extend(unoffered.map(|title| format!("want the fix {title:?}, got {preferred:?}")));

    let fixed = analysis.fix_all(true).0.document().text().to_string();
    let afresh = analyse(&fixed, &arguments);
    let left = afresh.diagnostics();
    if left.iter().any(|it| !afresh.fixes(it).is_empty()) {
        misses.push(format!("the fixes do not settle: {:?} is left in\n{fixed}", codes(&left)));
    }
    for wanted in directives(text, "fixed") {
        misses.extend(type_miss(&afresh, wanted).map(|miss| format!("after the fixes, {miss}")));
        let faults = left.iter().filter(|it| it.severity <= Severity::Warning);
        misses.extend(faults.map(|it| format!("after the fixes, {}: {} in\n{fixed}", it.code, it.message)));
    }
    let holds = |piece: &str| fixed.lines().any(|line| !line.starts_with('#') && line.contains(piece));
    let absent = directives(text, "becomes").into_iter().filter(|piece| !holds(piece));
    misses.extend(absent.map(|piece| format!("after the fixes there is no {piece:?} in\n{fixed}")));
    misses
}

#[test]
fn every_fixture_gets_exactly_what_its_comments_say() {
    let paths = models(&repository().join("tests/fixtures"));
    assert!(paths.len() > 100);
    let mut report = String::new();
    for path in paths {
        for miss in misses(&std::fs::read_to_string(&path).unwrap()) {
            report += &format!("{}: {miss}\n", path.file_name().unwrap().display());
        }
    }
    assert!(report.is_empty(), "{report}");
}
