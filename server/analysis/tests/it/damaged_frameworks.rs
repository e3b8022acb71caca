//! Every sample of another framework's file, damaged in many ways: whatever is said of it is said without a panic, and
//! points into the text. `DAMAGE_ROUNDS` sets how many random changes each file gets.

use std::path::PathBuf;
use std::sync::Arc;

use tensorlint_analysis::{Analysis, Control, Diagnostic, Options};
use tensorlint_formats::{Context, Document, Severity};
use tensorlint_graph::{Dialect, ItemId, Part, code};

use crate::support::repository;

fn samples() -> Vec<(PathBuf, String)> {
    let listed = |folder: PathBuf| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = listed(repository().join("tests/frameworks/samples")).filter(|path| path.is_dir()).flat_map(listed);
    let graphs = paths.filter(|path| path.extension().is_some_and(|it| it != "bin" && it != "md"));
    let mut samples: Vec<_> = graphs.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect();
    samples.sort();
    samples
}

fn dialect(document: &Document) -> Dialect {
    document.sources().next().map(|source| source.model().dialect).unwrap_or_default()
}

/// The diagnostics of `document`, after checking what must hold of any file.
fn survive(document: Document) -> Vec<Diagnostic> {
    let text = document.text().to_string();
    let mut analysis = Analysis::new(document, &Options::default());
    assert!(analysis.probe(&Control::default()).is_ok());
    let found = analysis.diagnostics();
    for diagnostic in &found {
        assert_ne!(diagnostic.code, code::INTERNAL_ERROR, "{}\n{text}", diagnostic.message);
        assert!(!diagnostic.message.contains('\u{FFFF}'), "{}\n{text}", diagnostic.message);
        let fixes = analysis.fixes(diagnostic);
        let edited = fixes.iter().flat_map(|fix| &fix.edits).map(|edit| &edit.range);
        for range in diagnostic.related.iter().map(|step| &step.range).chain([&diagnostic.range]).chain(edited) {
            assert!(text.get(range.clone()).is_some(), "{range:?} of {}\n{text}", diagnostic.message);
        }
    }
    found
}

/// The runs of letters and digits in `text`.
fn words(text: &str) -> Vec<std::ops::Range<usize>> {
    let offset = |word: &str| word.as_ptr() as usize - text.as_ptr() as usize;
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|word| !word.is_empty());
    words.map(|word| offset(word)..offset(word) + word.len()).collect()
}

#[test]
fn there_are_samples_of_each_framework() {
    let found: Vec<_> =
        samples().iter().map(|(path, text)| dialect(&Document::open(text, &Context::of(path)))).collect();
    assert!(!found.contains(&Dialect::Onnx));
    for wanted in [Dialect::Torch, Dialect::CoreMl, Dialect::Relax, Dialect::MxNet, Dialect::OpenVino] {
        assert!(found.contains(&wanted), "{wanted:?}");
    }
}

#[test]
fn a_file_that_breaks_off_inside_its_graph_is_an_error() {
    for (path, text) in samples() {
        let whole = Document::open(&text, &Context::of(&path));
        let source = whole.sources().next().unwrap();
        let starts = source.model().graph.nodes.iter().filter_map(|node| source.locate(node.id.at(Part::Op)));
        let last = starts.map(|range| range.start).max().unwrap();
        for end in (0..text.len()).step_by(text.len() / 40 + 1).filter(|&end| text.is_char_boundary(end)) {
            let document = Document::open(&text[..end], &Context::of(&path));
            let is_inside = end <= last && dialect(&document) != Dialect::Onnx;
            let has_error = survive(document).iter().any(|it| it.severity == Severity::Error);
            assert!(has_error || !is_inside, "{}", &text[..end]);
        }
    }
}

#[test]
fn random_damage_is_survived_and_an_edit_gives_what_a_fresh_read_does() {
    #[rustfmt::skip]
    const PIECES: [&str; 24] = [
        "", "0", "1", "-1", "2", "65", "-9223372036854775808", "9223372036854775807", "4294967296", "99999999999999999999",
        "1e999", "0.5", "None", "True", "[]", "(", ")", "[", "\"", "<", "}", ",", "\n", "é\u{0}",
    ];
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(50, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(rounds);
    for (path, text) in samples() {
        let (whole, words) = (Document::open(&text, &Context::of(&path)), words(&text));
        let numbers: Vec<_> = words.iter().filter(|word| text[(*word).clone()].parse::<u64>().is_ok()).collect();
        let before = Analysis::new(whole.clone(), &Options::default());
        for _ in 0..rounds {
            let word = random.choice(&words).unwrap();
            let (range, piece) = match random.u8(0..5) {
                0 => (word.clone(), *random.choice(&PIECES).unwrap()),
                1 => (word.clone(), &text[random.choice(&words).unwrap().clone()]),
                2 => {
                    (word.start..words.iter().map(|it| it.end).find(|&end| end > word.end + 30).unwrap_or(word.end), "")
                }
                _ => ((*random.choice(&numbers).unwrap()).clone(), PIECES[random.usize(1..15)]),
            };
            let (mut edited, mut after) = (whole.clone(), before.clone());
            edited.edit(range, piece);
            let fresh = Document::open(&edited.text().to_string(), &Context::of(&path));
            assert!(after.update(edited, &Options::default(), &Control::default()).is_ok());
            assert!(after.probe(&Control::default()).is_ok());
            let said = |found: Vec<Diagnostic>| found.into_iter().map(|it| (it.range, it.message)).collect::<Vec<_>>();
            assert_eq!(said(after.diagnostics()), said(survive(fresh)), "{}", after.document().text());
        }
    }
}

/// All that can be asked of a document's reading, with places told by their ranges, since ids may differ.
fn reading(document: &Document) -> Vec<String> {
    let mut said = Vec::new();
    for source in document.sources() {
        let whole = |id: ItemId| source.locate(id.at(Part::Whole));
        said.push(format!("{:?} {:?} {:?}", source.extent(), source.faults(), source.guards()));
        said.push(format!("{:?}", Vec::from_iter(source.items_in(source.extent()).into_iter().map(whole))));
        for offset in (0..document.text().len_bytes()).step_by(13) {
            said.extend(source.place_at(offset).map(|place| format!("{:?} {:?}", place.part, source.locate(place))));
        }
        source.model().walk(&mut |graph| {
            for decl in graph.inputs.iter().chain(graph.outputs.iter()).chain(graph.locals.iter()) {
                said.push(format!("{} {} {:?}", decl.name, decl.ty, whole(decl.id)));
            }
            for node in graph.nodes.iter() {
                let names = Vec::from_iter(node.inputs.iter().chain(&node.outputs).map(|name| name.shown()));
                let attributes = Vec::from_iter(node.attributes.iter().map(tensorlint_formats::print::attribute));
                said.push(format!("{} {names:?} {attributes:?} {} {:?}", node.op, node.broken, whole(node.id)));
            }
        });
    }
    said
}

fn shares_a_node(a: &Document, b: &Document) -> bool {
    let nodes =
        |it: &Document| Vec::from_iter(it.sources().flat_map(|it| it.model().graph.nodes.iter().map(Arc::as_ptr)));
    nodes(a).iter().any(|node| nodes(b).contains(node))
}

#[test]
fn typing_reads_only_what_it_changes_and_gives_what_a_fresh_read_does() {
    const KEYS: [&str; 14] = ["", "", "1", "0", "7", " ", " ", "\n", "_", "x", "\"", "(", ",", "#"];
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let (mut random, mut partial_reads) = (fastrand::Rng::with_seed(rounds), Vec::new());
    for (path, text) in samples() {
        let mut document = Document::open(&text, &Context::of(&path));
        for _ in 0..rounds {
            let before = document.text().to_string();
            let (start, letter) = before.char_indices().nth(random.usize(..before.chars().count())).unwrap();
            let line = before[start..].split_inclusive('\n').nth(1).unwrap_or_default();
            let (start, removed, typed) = match (random.u8(0..8), before[start..].find('\n')) {
                (0, Some(rest)) => (start + rest + 1, line, ""),
                (1, Some(rest)) => (start + rest + 1, "", line),
                _ => {
                    let end = start + letter.len_utf8() * random.usize(..2);
                    (start, &before[start..end], *random.choice(&KEYS).unwrap())
                }
            };
            let mut steps = vec![(removed, typed)];
            while let Some((old, new)) = steps.pop() {
                let earlier = document.clone();
                document.edit(start..start + old.len(), new);
                let now = document.text().to_string();
                let fresh = Document::open(&now, &Context::of(&path));
                assert_eq!(reading(&document), reading(&fresh), "{old:?} to {new:?} at {start} of\n{now}");
                partial_reads.extend(shares_a_node(&earlier, &document).then(|| dialect(&document)));
                // Damage is undone, so that most edits are made to a file that can be read.
                if now != before
                    && (fresh.sources().any(|it| !it.faults().is_empty()) || !shares_a_node(&earlier, &document))
                {
                    steps.push((new, old));
                }
            }
        }
    }
    for wanted in [Dialect::Torch, Dialect::MxNet, Dialect::OpenVino] {
        assert!(partial_reads.iter().filter(|it| **it == wanted).count() >= rounds as usize / 4, "{wanted:?}");
    }
}

#[test]
fn endless_nesting_is_survived() {
    for (path, text) in samples() {
        let words = words(&text);
        for (word, (open, close)) in
            words.iter().step_by(words.len() / 6 + 1).zip([("[", "]"), ("(", ")"), ("<a>", "</a>")].iter().cycle())
        {
            let nested = format!("{}1{}", open.repeat(3_000), close.repeat(3_000));
            survive(Document::open(
                &format!("{}{nested}{}", &text[..word.start], &text[word.end..]),
                &Context::of(&path),
            ));
        }
    }
}

#[test]
fn ordinary_files_are_left_alone() {
    let module = "import torch\n\nclass Net(torch.nn.Module):\n    def forward(self, x):\n        return torch.ops.aten.relu(x)\n";
    for (name, text) in [("net.py", module), ("a.json", r#"{"nodes": [{"id": 1}]}"#), ("a.xml", "<net><host/></net>")] {
        assert_eq!(Document::open(text, &Context::of(name)).sources().count(), 0, "{name}");
    }
    let notes = Context { path: Some("notes.txt".into()), language: Some("plaintext".into()) };
    assert_eq!(Document::open("ExportedProgram is a class", &notes).sources().count(), 0);
}
