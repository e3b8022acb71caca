//! Seeded damage to a binary model: whatever still reads must still go to text and back unchanged.

use std::fs;

use tensorlint_formats::{convert, load};
use tensorlint_graph::Part;

use super::binary_of;

const FORMS: &str = include_str!("../../../../../tests/binary/forms.onnxtxt");
const WITH_HIDDEN_FIELDS: &[u8] = include_bytes!("../../../../../tests/binary/version-1/model.onnx");

#[test]
fn a_damaged_model_is_refused_or_else_survives_its_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = binary_of(FORMS, folder.path());
    let (samples, copy) = ([fs::read(&path).unwrap(), WITH_HIDDEN_FIELDS.to_vec()], folder.path().join("copy.onnx"));
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap());
    let mut read = 0;
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = samples[random.usize(..2)].clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = if random.bool() { random.u8(..) } else { bytes[at] ^ 1 << random.u8(..8) };
        }
        fs::write(&path, &bytes).unwrap();
        let Ok(file) = load(&path) else { continue };
        read += 1;
        let source = file.document().sources().next().unwrap();
        for node in source.model().graph.nodes.iter() {
            assert!(source.locate(node.id.at(Part::Whole)).is_some(), "seed {seed}:\n{}", file.document().text());
        }
        let text = convert::view(&path).unwrap().text;
        convert::save(&path, &text, None, Some(&copy)).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        assert_eq!(convert::view(&copy).unwrap().text.replace("copy.onnx", "m.onnx"), text, "seed {seed}");
        assert!(fs::metadata(&copy).unwrap().len() + 4 >= bytes.len() as u64, "seed {seed} lost bytes");
    }
    assert!(read > rounds / 5, "only {read} damaged models were readable");
}

#[test]
fn no_truncated_model_is_taken_for_one_with_fewer_nodes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.onnx");
    for length in 0..WITH_HIDDEN_FIELDS.len() {
        fs::write(&path, &WITH_HIDDEN_FIELDS[..length]).unwrap();
        if let Ok(file) = load(&path) {
            assert_eq!(super::model_of(file.document()).graph.nodes.len(), 3, "at {length} bytes");
        }
    }
}
