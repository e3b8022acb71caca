//! The page of each diagnostic code: it exists, its examples do what it says, and `docs/diagnostics` is current.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tensorlint_analysis::diagnostics;

use crate::support::{analyse, codes, repository};

#[test]
fn each_bad_example_gets_its_code_alone_and_each_good_one_nothing() {
    let mut report = String::new();
    for definition in diagnostics::ALL {
        let (Some(bad), Some(good)) = (definition.bad_example(), definition.good_example()) else { continue };
        let [bad, good] = [bad, good].map(|text| analyse(&text, definition.example_flags()).diagnostics());
        if codes(&bad) != [definition.code.name()] || bad[0].severity != definition.severity || !good.is_empty() {
            let said: Vec<_> = bad.iter().chain(&good).map(|it| (it.severity, &it.message)).collect();
            report += &format!("{}: {:?}, then {:?}: {said:?}\n", definition.code, codes(&bad), codes(&good));
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn every_code_in_the_source_has_one_page() {
    let table = fs::read_to_string(repository().join("server/graph/src/code.rs")).unwrap();
    let names: Vec<_> =
        table.lines().filter_map(|line| line.split_once("Code::new(\"")?.1.strip_suffix("\");")).collect();
    assert!(!names.is_empty());
    for name in names {
        assert_eq!(diagnostics::ALL.iter().filter(|definition| definition.code == name).count(), 1, "{name}");
    }
    let files = fs::read_dir(repository().join("server/analysis/src/diagnostics")).unwrap();
    assert_eq!(files.count(), diagnostics::ALL.len() + 1, "a diagnostic's file is not in the list of mod.rs");
}

fn files(folder: &Path) -> BTreeMap<String, String> {
    let read =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap());
    fs::read_dir(folder).into_iter().flatten().flatten().map(read).collect()
}

#[test]
fn the_generated_pages_are_current() {
    let folder = repository().join("docs/diagnostics");
    let pages = diagnostics::ALL.iter().map(|definition| (format!("{}.md", definition.code), definition.markdown()));
    let wanted: BTreeMap<_, _> = pages.chain([("README.md".into(), diagnostics::index())]).collect();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        files(&folder).keys().for_each(|name| fs::remove_file(folder.join(name)).unwrap());
        fs::create_dir_all(&folder).unwrap();
        wanted.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    }
    assert!(files(&folder) == wanted, "run `UPDATE_DOCS=1 cargo test -p tensorlint-analysis pages`");
}
