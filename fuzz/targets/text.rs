//! The reader of ONNX text, alone and in Python and C++ strings: reading, editing and formatting.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tensorlint_formats::{Context, Document, Source, TextFault, format, print};
use tensorlint_fuzz::{choices, some_offset};
use tensorlint_graph::Part;

/// What a reader has made of a text, apart from ids.
fn reading(document: &Document) -> Vec<(String, Vec<TextFault>)> {
    document.sources().map(|source| (print::model(source.model()), source.faults())).collect()
}

fn look_around(source: &dyn Source, text: &str, offset: usize) {
    for fault in source.faults() {
        let edits = fault.fixes.iter().flat_map(|fix| &fix.edits);
        for range in edits.map(|edit| &edit.range).chain([&fault.range]) {
            assert!(text.get(range.clone()).is_some(), "{fault:?} is outside the text");
        }
    }
    for id in source.items_in(0..text.len()) {
        assert!(source.locate(id.at(Part::Whole)).is_some_and(|range| text.get(range).is_some()));
    }
    source.place_at(offset).and_then(|place| source.locate(place));
    source.tokens(0..text.len());
}

fuzz_target!(|text: &str| {
    if text.contains("def ") {
        tensorlint_formats::origins::python::Outline::of(text);
    }
    let context = Context::of(match text.as_bytes() {
        [b'i', b'm', ..] => "absent/m.py",
        [b'#', b'i', ..] => "absent/m.cpp",
        _ => "absent/m.onnxtxt",
    });
    let mut random = choices(text.as_bytes());
    let document = Document::open(text, &context);
    let mut cut = [some_offset(text, &mut random), some_offset(text, &mut random)];
    cut.sort_unstable();
    let [start, end] = cut;
    document.sources().for_each(|source| look_around(source, text, start));

    let mut retyped = Document::open(&[&text[..start], &text[end..]].concat(), &context);
    retyped.edit(start..start, &text[start..end]);
    assert_eq!(reading(&retyped), reading(&document), "after typing {start}..{end}");

    if let Ok(edits) = format(&document) {
        let mut formatted = document.clone();
        formatted.apply(&edits);
        assert_eq!(reading(&formatted)[0].0, reading(&document)[0].0, "formatting has changed the model");
        assert_eq!(format(&formatted).ok(), Some(Vec::new()), "formatting has not settled");
    }
});
