//! What the fuzz targets share. A panic anywhere is a finding, even one that the product would catch.

mod mutate;

pub use mutate::mutate_text;
use tensorlint_analysis::{Analysis, Control, Options, RunRequest};
use tensorlint_execute::Limits;
use tensorlint_formats::Document;
use tensorlint_ide::exports::Export;
use tensorlint_ide::{Drawn, Focus, HintOptions, Snapshot};

/// The work that one run may do, in elements touched, so that a merely large graph is no finding.
const WORK: u64 = 50_000;
/// Likewise, a graph is run only if no value is known to have more elements than this.
const MOST_ELEMENTS: usize = 5_000;

/// Random choices that follow from the input, so that a finding repeats.
pub fn choices(data: &[u8]) -> fastrand::Rng {
    fastrand::Rng::with_seed(data.iter().fold(0, |seed: u64, &byte| seed.wrapping_mul(257) ^ u64::from(byte)))
}

/// Some offset of `text` that lies between characters.
pub fn some_offset(text: &str, random: &mut fastrand::Rng) -> usize {
    (0..=random.usize(..=text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// Does with a document what the command line and an editor would.
pub fn analyse(text: &str, document: Document) {
    let mut random = choices(text.as_bytes());
    let mut analysis = Analysis::pending(document.clone());
    let control = Control::default();
    analysis.update(document, &Options::default(), &control).expect("nothing cancels it");
    let is_small = is_small(&analysis);
    if is_small && random.u8(..4) == 0 {
        analysis.probe(&control).expect("nothing cancels it");
    }
    let diagnostics = analysis.diagnostics();
    for diagnostic in &diagnostics {
        assert_ne!(diagnostic.code, "internal-error", "{}", diagnostic.message);
        assert!(text.get(diagnostic.range.clone()).is_some(), "{} is outside the text", diagnostic.code);
    }
    if let Some(diagnostic) = random.choice(&diagnostics).filter(|_| random.u8(..4) == 0) {
        analysis.fixes(diagnostic);
    }

    let (snapshot, offset) = (Snapshot::of(&analysis), some_offset(text, &mut random));
    match random.u8(..8) {
        0 => drop(snapshot.hover(offset)),
        1 => drop(snapshot.completions(offset)),
        2 => drop(snapshot.hints(0..text.len(), &HintOptions::default())),
        3 => drop(snapshot.picture(Focus::Offset(offset), Drawn::FlowOfData, 40, &diagnostics)),
        4 => drop(snapshot.tokens(0..text.len())),
        5 => drop(snapshot.rename(offset, "renamed")),
        6 => drop(snapshot.overview(None, &[], 40, &diagnostics)),
        _ => drop(Export::of(&analysis)),
    }

    let limits = Limits { work: WORK, nested_nodes: 5_000, ..Limits::default() };
    if is_small && let Err(error) = analysis.run(&RunRequest { limits, ..RunRequest::default() }, &control) {
        let said = format!("{error:?}");
        assert!(!said.contains("this is a bug in tensorlint"), "{said}");
    }
}

fn is_small(analysis: &Analysis) -> bool {
    analysis.models().flat_map(|(_, inference)| inference.scopes()).all(|scope| {
        let inputs = scope.graph().inputs.iter().filter_map(|decl| scope.value(decl.name));
        let mut values = inputs.chain(scope.nodes().flat_map(|node| node.outputs()));
        values.all(|value| {
            let sizes = value.fact().shape().unwrap_or_default().iter().map(|dim| dim.as_i64().unwrap_or(2).max(1));
            sizes.fold(1, i64::saturating_mul) <= MOST_ELEMENTS as i64
        })
    })
}
