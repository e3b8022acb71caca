use std::path::Path;

use super::{CLEAN, Folder, MISMATCH, TRUNCATING, run_in};

/// The folder is as the first release documented it. Never edit it: add another beside it.
#[test]
fn the_first_releases_configuration_and_comments_still_mean_the_same() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/config/version-1");
    assert_eq!(
        run_in(&folder, "check . --format json").listed(),
        [
            "comments.onnxtxt:9 error truncating-division",
            "legacy/settings.onnxtxt:5 info truncating-division",
            "settings.onnxtxt:3 error shape-mismatch",
            "settings.onnxtxt:4 error shape-mismatch",
            "settings.onnxtxt:5 error truncating-division",
            "settings.onnxtxt:7 error unsupported-on-target",
        ]
    );
}

#[test]
fn a_bad_configuration_is_refused_with_its_place_and_cause() {
    for (text, words) in [
        ("target = [\"tvm\"]", "tensorlint.toml:1:1: unknown key `target`"),
        ("targets = [\"tflite\"]", ":1:12: unknown target `tflite`"),
        ("[severity]\ndead-nod = \"off\"", ":2:1: unknown code `dead-nod`; did you mean `dead-node`?"),
        ("[severity]\ndead-node = \"loud\"", ":2:13: unknown severity `loud`"),
        ("[dims]\nN = -1", ":2:5: a size is 0 or more"),
        ("[inputs]\nX = \"flot[3]\"", "flot"),
        ("[[overrides]]\ntargets = []", "an override needs `paths`"),
        ("exclude = [\"a[\"]", ":1:12: "),
        ("version = 2\nnovelty = 1", "format version 2"),
        ("targets = [", ":1:"),
    ] {
        Folder::with(&[("tensorlint.toml", text), ("a.onnxtxt", CLEAN)]).run("check .").is_refused_with(words);
    }
}

#[test]
fn the_nearest_configuration_alone_counts() {
    let folder = Folder::with(&[
        ("tensorlint.toml", "severity.truncating-division = \"off\""),
        ("a/m.onnxtxt", TRUNCATING),
        ("b/m.onnxtxt", TRUNCATING),
        ("b/tensorlint.toml", "\u{feff}# Saved on Windows.\r\n"),
    ]);
    assert_eq!(folder.run("check . --format json").listed(), ["b/m.onnxtxt:3 warning truncating-division"]);
}

#[test]
fn an_excluded_file_is_checked_when_it_is_named() {
    let folder = Folder::with(&[("tensorlint.toml", "exclude = [\"old\"]"), ("x/old/m.onnxtxt", MISMATCH)]);
    assert_eq!([folder.run("check .").status, folder.run("check x/old/m.onnxtxt").status], [0, 1]);
}

#[test]
fn flags_win_over_the_configuration() {
    let model = "g (double[N] X, double[3] Z) => (double[3] Y) {\n  s = Add (X, Z)\n  Y = Erf (s)\n}\n";
    let folder = Folder::with(&[("tensorlint.toml", "targets = [\"onnxruntime\"]\ndims.N = 2"), ("m.onnxtxt", model)]);
    let statuses = ["--dim N=3", "--target pytorch", "--dim N=3 --target pytorch"]
        .map(|words| folder.run(&format!("check . {words}")).status);
    assert_eq!(statuses, [1, 1, 0]);
}

#[test]
fn what_is_ignored_is_not_fixed() {
    let model = TRUNCATING.replace("halved", "tensorlint: ignore[truncating-division]");
    let folder = Folder::with(&[("m.onnxtxt", &model)]);
    assert_eq!(folder.run("check . --fix --unsafe-fixes --deny-warnings").status, 0);
    assert!(folder.read("m.onnxtxt").ends_with(&model));
}
