use super::Folder;

#[test]
fn every_listed_code_has_a_page() {
    let folder = Folder::with(&[]);
    let list = folder.run("explain").out;
    assert!(list.contains("truncating-division") && list.contains("internal-error"));
    for code in list.lines().map(|line| line.split(' ').next().unwrap()) {
        assert!(folder.run(&format!("explain {code}")).out.starts_with(&format!("# {code}\n")));
    }
}

#[test]
fn an_operator_is_shown_as_it_is_at_an_opset() {
    let folder = Folder::with(&[]);
    assert!(folder.run("explain ReduceMean --opset 17").out.contains("(data)"));
    assert!(folder.run("explain ReduceMean --opset 18").out.contains("(data, axes?)"));
    assert!(folder.run("explain com.microsoft.FastGelu").out.starts_with("# FastGelu"));
    folder.run("explain Trilu --opset 9").is_refused_with("Trilu exists from opset");
}

#[test]
fn a_misspelt_topic_is_refused_with_the_right_one() {
    let folder = Folder::with(&[]);
    folder.run("explain matmul").is_refused_with("did you mean `MatMul`?");
    folder.run("explain shape-mismach").is_refused_with("did you mean `shape-mismatch`?");
}
