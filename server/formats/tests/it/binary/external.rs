//! External data, and the references of a view.

use std::fs;

use tensorlint_formats::external::Checker;
use tensorlint_formats::{Document, convert, load};
use tensorlint_graph::Tensor;

use super::{binary_of, model_of, open_in};

fn first_weight(document: &Document) -> Option<Tensor> {
    model_of(document).graph.locals.get(0)?.data.as_ref()?.decode().ok()
}

#[test]
fn findings_follow_edits_and_files() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"g () => (y) <int8[2] w = ["location": "w.bin", "offset": "1"]> { y = Abs(w) }"#;
    let (mut document, mut checker) = (open_in(text, folder.path()), Checker::default());
    let mut codes =
        |document: &Document| checker.faults(model_of(document)).iter().map(|found| found.1).collect::<Vec<_>>();
    assert_eq!(codes(&document), ["missing-external-data"]);
    fs::write(folder.path().join("w.bin"), [9, 1, 255]).unwrap();
    assert!(codes(&document).is_empty());
    assert_eq!(first_weight(&document).unwrap().ints().as_deref(), Some(&[1, -1][..]));
    let offset = text.find("\"1\"").unwrap() + 1;
    document.edit(offset..offset + 1, "2");
    assert_eq!(codes(&document), ["invalid-external-data"]);
}

#[test]
fn a_views_references_give_the_weights_until_they_change() {
    let folder = tempfile::tempdir().unwrap();
    let filled = |value: &str| format!("g () => (w) <int8[100] w = {{{}}}> {{}}", [value; 100].join(","));
    let path = binary_of(&filled("7"), folder.path());
    let view = convert::view(&path).unwrap().text;
    assert!(!view.contains("7, 7"));
    assert_eq!(first_weight(&open_in(&view, folder.path())).unwrap().ints().as_deref(), Some(&[7; 100][..]));

    let mut edited = load(&path).unwrap().document().clone();
    edited.edit(0..0, "# now ordinary text\n");
    assert_eq!(first_weight(&edited).unwrap().ints().as_deref(), Some(&[7; 100][..]));

    binary_of(&filled("-7"), folder.path());
    assert_eq!(first_weight(&open_in(&view, folder.path())), None);
}
