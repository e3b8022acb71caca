//! The page of each diagnostic code: it exists, its examples do what it says, and `docs/diagnostics` is current.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tensorlint_analysis::explain;

use crate::support::{analyse, codes, repository};

#[test]
fn each_bad_example_gets_its_code_alone_and_each_good_one_nothing() {
    let mut report = String::new();
    for code in explain::codes().filter(|code| !code.arguments.ends_with("shown")) {
        let (Some(bad), Some(good)) = (&code.bad, &code.good) else { continue };
        let [bad, good] = [bad, good].map(|text| analyse(text, code.arguments).diagnostics());
        if codes(&bad) != [code.name] || bad[0].severity != code.severity || !good.is_empty() {
            let said: Vec<_> = bad.iter().chain(&good).map(|it| (it.severity, &it.message)).collect();
            report += &format!("{}: {:?}, then {:?}: {said:?}\n", code.name, codes(&bad), codes(&good));
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn every_code_in_the_source_has_one_page() {
    let tables = ["ops/src/code.rs", "analysis/src/code.rs", "formats/src/onnx_text/problem.rs"];
    for table in tables.map(|path| fs::read_to_string(repository().join("server").join(path)).unwrap()) {
        let names: Vec<_> =
            table.lines().filter_map(|line| line.split_once(": &str = \"")?.1.strip_suffix("\";")).collect();
        assert!(!names.is_empty());
        for name in names {
            assert_eq!(explain::codes().filter(|code| code.name == name).count(), 1, "{name}");
        }
    }
}

fn files(folder: &Path) -> BTreeMap<String, String> {
    let read =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap());
    fs::read_dir(folder).into_iter().flatten().flatten().map(read).collect()
}

#[test]
fn the_generated_pages_are_current() {
    let folder = repository().join("docs/diagnostics");
    let pages = explain::codes().map(|code| (format!("{}.md", code.name), explain::page(code.name).unwrap()));
    let wanted: BTreeMap<_, _> = pages.chain([("README.md".into(), explain::index())]).collect();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        files(&folder).keys().for_each(|name| fs::remove_file(folder.join(name)).unwrap());
        fs::create_dir_all(&folder).unwrap();
        wanted.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    }
    assert!(files(&folder) == wanted, "run `UPDATE_DOCS=1 cargo test -p tensorlint-analysis pages`");
}
