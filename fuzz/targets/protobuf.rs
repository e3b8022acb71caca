//! The readers of binary files: ONNX and Core ML models with their views, and tensors in `.pb`, `.npy` and `.npz` files.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use tempfile::TempDir;
use tensorlint_formats::{convert, external, load, tensor_files};
use tensorlint_graph::{Part, Type};

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().expect("a temporary folder"));

fuzz_target!(|data: &[u8]| {
    let path = FOLDER.path().join("m.onnx");
    std::fs::write(&path, data).expect("a writable folder");
    if data.starts_with(b"PK") {
        let _ = tensor_files::read_npz(&path, &|names, position| Some((names[position], None)));
        return;
    }
    if data.starts_with(b"\x93NUMPY") {
        let _ = tensor_files::read_npy(&path, None);
        return;
    }
    let core_ml = FOLDER.path().join("m.mlmodel");
    std::fs::write(&core_ml, data).expect("a writable folder");
    if let Ok(file) = load(&core_ml) {
        file.document().sources().for_each(|source| drop(external::faults(source.model())));
    }
    let Ok(file) = load(&path) else {
        let _ = tensor_files::read_pb(&path, &Type::Unknown);
        let _ = tensor_files::read_pb(&path, &Type::Sequence(Box::default()));
        return;
    };
    file.document().origins().files();
    for source in file.document().sources() {
        let graph = &source.model().graph;
        source.faults();
        external::faults(source.model());
        for literal in graph.locals.iter().filter_map(|decl| decl.data.as_ref()).filter(|it| it.count() <= 1 << 16) {
            let _ = literal.decode();
        }
        for node in graph.nodes.iter() {
            assert!(source.locate(node.id.at(Part::Whole)).is_some(), "the view has lost a node");
        }
    }
    // Saving waits for the disk, so only some inputs are saved.
    if tensorlint_fuzz::choices(data).u8(..16) == 0 {
        let (text, copy) = (convert::view(&path).expect("a view").text, FOLDER.path().join("copy.onnx"));
        convert::save(&path, &text, None, Some(&copy)).expect("an unchanged view is saved");
    }
});
