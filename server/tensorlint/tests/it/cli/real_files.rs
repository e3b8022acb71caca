//! Files that cannot be read, and the files that a pre-commit hook is given.

use super::{CLEAN, Folder, MISMATCH};

#[test]
fn a_named_file_that_cannot_be_read_says_what_it_is_in_every_format() {
    let folder = Folder::with(&[("fine.onnxtxt", CLEAN), ("m.mlmodelc/model.mil", "")]);
    std::fs::write(folder.path("m.pt"), b"PK\x03\x04\0\0\x08\x08\0\0\0\0\xff").unwrap();
    std::fs::write(folder.path("m.ort"), b"\x14\0\0\0ORTM\0\0\x0a\0\xff").unwrap();
    for (name, what) in [("m.pt", "TorchScript"), ("m.ort", "ONNX Runtime"), ("m.mlmodelc", "compiled Core ML")] {
        folder.run(&format!("check fine.onnxtxt {name}")).is_refused_with(what);
        for format in ["json", "sarif", "github"] {
            let ran = folder.run(&format!("check fine.onnxtxt {name} --format {format}"));
            assert_eq!(ran.status, 2);
            assert!([name, what, "unreadable-file"].iter().all(|piece| ran.out.contains(piece)), "{}", ran.out);
        }
    }
}

#[test]
fn changed_files_honour_exclude_and_need_not_have_a_given_dim() {
    let folder =
        Folder::with(&[("tensorlint.toml", "exclude = [\"old\"]"), ("old/m.onnxtxt", MISMATCH), ("m.onnxtxt", CLEAN)]);
    assert_eq!(folder.run("check old/m.onnxtxt").status, 1);
    assert_eq!(folder.run("check --changed-files old/m.onnxtxt m.onnxtxt --dim batch=1").status, 0);
    assert_eq!(folder.run("check --changed-files old/m.onnxtxt").status, 0);
    folder.run("check m.onnxtxt --dim batch=1").is_refused_with("batch");
}
