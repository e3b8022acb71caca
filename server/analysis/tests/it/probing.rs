//! What spot-checks cost, counted in nodes evaluated.

use std::sync::atomic::Ordering;

use tensorlint_analysis::{Analysis, Control, Options, Sample};
use tensorlint_formats::TextEdit;

use crate::support::{analyse, codes};

const HEADER: &str = "<ir_version: 10, opset_import: [\"\" : 21]>\n";

fn sample(analysis: &Analysis, name: &str) -> Option<Sample> {
    analysis.sample(0, &analysis.models().next()?.1.main().value(name.into())?)
}

fn chain(size: usize, length: usize) -> String {
    let nodes: String = (0..length).map(|at| format!("  v{} = Tanh (v{at})\n", at + 1)).collect();
    format!("{HEADER}g (float[{size}] v0) => (float[{size}] y) {{\n{nodes}  y = Relu (v{length})\n}}\n")
}

/// A long chain that was probed before its first `op` became Neg.
fn probed_then_negated(op: &str) -> Analysis {
    let text = chain(4, 500);
    let (mut analysis, at) = (analyse(&text, ""), text.find(op).unwrap());
    let mut document = analysis.document().clone();
    document.apply(&[TextEdit { range: at..at + op.len(), text: "Neg".into() }]);
    analysis.update(document, &Options::default(), &Control::default()).unwrap();
    analysis
}

#[test]
fn a_probe_after_an_edit_reruns_only_what_the_edit_reaches() {
    let mut edited = probed_then_negated("Relu");
    assert!(sample(&edited, "y").is_none());
    let control = Control::default();
    edited.probe(&control).unwrap();
    assert!(sample(&edited, "y").unwrap().first.to_f64().iter().all(|&y| y < 0.0));
    assert!((1..5).contains(&control.progress.load(Ordering::Relaxed)));
}

#[test]
fn a_cancelled_probe_reports_nothing() {
    let mut edited = probed_then_negated("Tanh");
    let control = Control::default();
    control.cancel.store(true, Ordering::Relaxed);
    assert!(edited.probe(&control).is_err());
    assert!(sample(&edited, "y").is_none());
}

#[test]
fn a_probe_that_is_cut_short_says_so() {
    assert_eq!(codes(&analyse(&chain(1 << 30, 1), "").diagnostics()), ["probe-incomplete"]);
}

#[test]
fn absent_weights_are_unknown_and_not_zero() {
    let weight = r#"float[4] w = ["location": "absent.bin"]"#;
    let analysis = analyse(&format!("{HEADER}g (float[4] x) => (float[4] y) <{weight}> {{ y = Div (x, w) }}"), "");
    assert_eq!(codes(&analysis.diagnostics()), ["missing-external-data"]);
    assert!(sample(&analysis, "x").is_some() && sample(&analysis, "y").is_none());
}

#[test]
fn equal_sizes_of_another_rank_or_dtype_keep_their_own_samples() {
    let nodes = "s = Shape (x)\n t = Squeeze (s)\n u = Cast <to = 13> (s)\n v = Shape (x)\n y = Neg (s)";
    let analysis = analyse(&format!("{HEADER}g (float[3] x) => (int64[1] y) {{ {nodes} }}"), "");
    let described = ["s", "t", "u", "v", "y"].map(|name| {
        let sample = sample(&analysis, name).unwrap();
        format!("{} {}", sample.ty, sample.first.excerpt(1))
    });
    assert_eq!(described, ["int64[1] 3", "int64 3", "uint64[1] 3", "int64[1] 3", "int64[1] -3"]);
}
