use super::{CLEAN, Folder, HEADER, MISMATCH, TRUNCATING, UNSORTED};

#[test]
fn the_status_tells_faults_from_failures() {
    let folder = Folder::with(&[("a.onnxtxt", CLEAN), ("b.onnxtxt", TRUNCATING), ("c.onnxtxt", MISMATCH)]);
    let statuses = ["a.onnxtxt", "b.onnxtxt", "b.onnxtxt --deny-warnings", "c.onnxtxt", "absent.onnxtxt"]
        .map(|words| folder.run(&format!("check {words}")).status);
    assert_eq!(statuses, [0, 0, 1, 1, 2]);
}

#[test]
fn a_file_that_cannot_be_read_does_not_hide_the_others() {
    let ran = Folder::with(&[("c.onnxtxt", MISMATCH)]).run("check absent.onnxtxt c.onnxtxt --format json");
    ran.is_refused_with("absent.onnxtxt");
    assert_eq!(ran.listed(), ["absent.onnxtxt:1 error unreadable-file", "c.onnxtxt:4 error shape-mismatch"]);
}

#[test]
fn a_folder_is_listed_in_order_and_once_without_hidden_folders_or_environments() {
    let folder = Folder::with(&[
        ("z.onnxtxt", MISMATCH),
        ("deep/er/a.onnxtxt", TRUNCATING),
        (".hidden/a.onnxtxt", MISMATCH),
        ("env/a.onnxtxt", MISMATCH),
        ("env/pyvenv.cfg", ""),
        ("script.py", "print('no graph here')\n"),
        ("pom.xml", "<project></project>\n"),
    ]);
    let ran = folder.run("check . z.onnxtxt --format json");
    assert_eq!(ran.listed(), ["deep/er/a.onnxtxt:3 warning truncating-division", "z.onnxtxt:4 error shape-mismatch"]);
    assert_eq!(ran.status, 1);
}

#[test]
fn fix_applies_unsafe_fixes_only_when_asked_and_keeps_comments() {
    let folder = Folder::with(&[("a.onnxtxt", UNSORTED), ("b.onnxtxt", TRUNCATING)]);
    assert_eq!(folder.run("check . --fix --format json").listed(), ["b.onnxtxt:3 warning truncating-division"]);
    assert!(folder.read("a.onnxtxt").ends_with("  a = Relu (X)\n  Y = Neg (a)  # last\n}\n"));
    assert_eq!(folder.read("b.onnxtxt"), format!("{HEADER}{TRUNCATING}"));

    let ran = folder.run("check . --fix --unsafe-fixes --format json");
    assert!(ran.listed().is_empty() && ran.err.contains("fixed b.onnxtxt: Cast the operands"), "{}", ran.err);
    assert!(folder.read("b.onnxtxt").contains("# halved"));
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn fix_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with(&[("a.onnxtxt", UNSORTED)]);
    let (real, link) = (folder.0.path().join("a.onnxtxt"), folder.0.path().join("link.onnxtxt"));
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&real, &link).unwrap();
    assert_eq!(folder.run("check link.onnxtxt --fix").status, 0);
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(folder.run("check a.onnxtxt").status, 0);
}

#[test]
fn bindings_change_the_verdict() {
    let folder = Folder::with(&[("a.onnxtxt", "g (float[N] X, float[M] Z) => (float[?] Y) {\n  Y = Add (X, Z)\n}\n")]);
    let statuses = ["--dim N=3 --dim M=3", "--dim N=3 --dim M=4", "--input X=float[3] --input Z=float[4]"]
        .map(|words| folder.run(&format!("check a.onnxtxt {words}")).status);
    assert_eq!(statuses, [0, 1, 1]);
}

#[test]
fn a_bad_binding_is_refused_before_any_file_is_changed() {
    let folder = Folder::with(&[("a.onnxtxt", UNSORTED)]);
    folder.run("check a.onnxtxt --fix --dim M=3").is_refused_with("no dim is called that; there are `N`");
    folder.run("check a.onnxtxt --fix --input x=float[3]").is_refused_with("there are `X`");
    folder.run("check a.onnxtxt --fix --dim N=-1").is_refused_with("0 or more");
    folder.run("check a.onnxtxt --fix --target tflite").is_refused_with("the targets are onnxruntime");
    assert_eq!(folder.read("a.onnxtxt"), format!("{HEADER}{UNSORTED}"));
}

#[test]
fn infer_prints_every_value_even_of_a_faulty_graph() {
    let ran = Folder::with(&[("c.onnxtxt", MISMATCH)]).run("infer c.onnxtxt --format json");
    assert_eq!(ran.json()["values"]["t"], serde_json::json!({"type": "float[3,2]", "dtype": "float", "shape": [3, 2]}));
    assert!(ran.status == 1 && ran.err.contains("shape-mismatch"));
}
