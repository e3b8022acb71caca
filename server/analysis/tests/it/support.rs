//! Analysing a text under command-line words.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorlint_analysis::{Analysis, Control, Diagnostic, Options};
use tensorlint_formats::{Context, Document, parse_type};
use tensorlint_ops::Target;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The analysis of `text` under `--dim`, `--input` and `--target`.
pub fn analyse(text: &str, arguments: &str) -> Analysis {
    analyse_as(&repository().join("tests/fixtures/model.onnxtxt"), text, arguments)
}

/// As [`analyse`], for a text that is the file at `path`.
pub fn analyse_as(path: &Path, text: &str, arguments: &str) -> Analysis {
    let mut options = Options::default();
    for pair in arguments.split_whitespace().collect::<Vec<_>>().chunks(2) {
        match (pair[0], pair[1].split_once('=')) {
            ("--dim", Some((name, size))) => drop(options.dims.insert(name.into(), size.parse().unwrap())),
            ("--input", Some((name, ty))) => {
                Arc::make_mut(&mut options.inputs).insert(name.into(), parse_type(ty).unwrap().into());
            }
            ("--target", None) => options.targets.push(Target::from_name(pair[1]).unwrap()),
            _ => panic!("unknown arguments {pair:?}"),
        }
    }
    let document = Document::open(text, &Context::of(path));
    let mut analysis = Analysis::new(document, &options);
    assert!(analysis.probe(&Control::default()).is_ok());
    analysis
}

pub fn codes(diagnostics: &[Diagnostic]) -> Vec<&'static str> {
    diagnostics.iter().map(|diagnostic| diagnostic.code.name()).collect()
}

/// The type of a value of the first model, followed by its elements if they are known.
pub fn described(analysis: &Analysis, name: &str) -> String {
    let fact = analysis.models().next().unwrap().1.main().value(name.into()).unwrap().fact();
    format!("{}{}", fact.ty, fact.excerpt(8).map_or(String::new(), |elements| format!(" = {elements}")))
}

/// The analysis of another framework's file.
pub fn analyse_text(text: &str) -> Analysis {
    Analysis::new(Document::open(text, &Context::of("graph.txt")), &Options::default())
}

/// The text of a file in `tests/frameworks/samples`.
pub fn sample(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/frameworks/samples").join(name)).unwrap()
}

pub fn analyse_sample(name: &str) -> Analysis {
    analyse_text(&sample(name))
}

/// Checks that the file which `write` makes of each case has no report, and gives `y` the type beside it.
pub fn assert_types(write: impl Fn(&str) -> String, cases: &[(&str, &str)]) {
    for (case, wanted) in cases {
        let analysis = analyse_text(&write(case));
        assert_eq!(codes(&analysis.diagnostics()), [""; 0], "{case}");
        let y = analysis.models().next().unwrap().1.main().value("y".into()).unwrap();
        assert_eq!(y.fact().ty.to_string(), *wanted, "{case}");
    }
}

/// Checks that another framework's file has one report, which `says` this.
pub fn only_report(text: &str, says: &str) {
    let messages: Vec<_> = analyse_text(text).diagnostics().into_iter().map(|found| found.message).collect();
    assert!(matches!(&messages[..], [only] if only.contains(says)), "{messages:?} of\n{text}");
}
