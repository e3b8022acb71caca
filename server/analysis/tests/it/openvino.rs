//! OpenVINO IR files. The expected types and values are those that OpenVINO 2026.5 gives.

use std::path::{Path, PathBuf};

use tensorlint_analysis::{Analysis, Options};

use crate::support::{analyse_as, codes, described, repository};

fn sample(name: &str) -> (PathBuf, String) {
    let path = repository().join("tests/frameworks/samples/openvino").join(name);
    (path.clone(), std::fs::read_to_string(path).unwrap())
}

/// The result of one layer on vectors of int32 constants. The layer comes before them in the file.
fn folded(kind: &str, data: &str, operands: &[&[i32]]) -> (String, Vec<&'static str>) {
    let (mut ports, mut constants, mut edges, mut weights) = (String::new(), String::new(), String::new(), Vec::new());
    for (port, values) in operands.iter().enumerate() {
        let (id, count, offset) = (port + 1, values.len(), weights.len());
        ports += &format!(r#"<port id="{port}"/>"#);
        constants += &format!(
            r#"<layer id="{id}" name="c" type="Const" version="opset1">
               <data element_type="i32" shape="{count}" offset="{offset}" size="{}"/><output><port id="0"/></output></layer>"#,
            4 * count.max(1)
        );
        edges += &format!(r#"<edge from-layer="{id}" from-port="0" to-layer="0" to-port="{port}"/>"#);
        weights.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
    let text = format!(
        r#"<net version="11"><layers><layer id="0" name="y" type="{kind}" version="opset8"><data {data}/>
           <input>{ports}</input><output><port id="9"/></output></layer>{constants}</layers><edges>{edges}</edges></net>"#
    );
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{kind}.xml"));
    std::fs::write(path.with_extension("bin"), weights).unwrap();
    let analysis = analyse_as(&path, &text, "");
    (described(&analysis, "y:9"), codes(&analysis.diagnostics()))
}

#[test]
fn integers_are_floored_unless_pythondiv_is_off() {
    let operands: [&[i32]; 2] = [&[-7, 7], &[2]];
    assert_eq!(folded("Divide", "", &operands), ("int32[2] = -4, 3".into(), vec![]));
    assert_eq!(folded("Divide", r#"m_pythondiv="false""#, &operands).0, "int32[2] = -3, 3");
    assert_eq!(folded("Mod", "", &operands).0, "int32[2] = -1, 1");
    assert_eq!(folded("FloorMod", "", &operands).0, "int32[2] = 1, 1");
}

#[test]
fn ops_keep_openvinos_meaning() {
    assert_eq!(folded("Squeeze", "", &[&[1, 2], &[0]]), ("int32[2] = 1, 2".into(), vec![]));
    assert_eq!(folded("ReduceSum", "", &[&[1, 2], &[]]), ("int32[2] = 1, 2".into(), vec![]));
    let masks = r#"begin_mask="0,1" end_mask="0,1" new_axis_mask="1,0""#;
    assert_eq!(folded("StridedSlice", masks, &[&[1, 2, 3], &[0, 0], &[0, 0], &[1, -1]]).0, "int32[1,3] = 3, 2, 1");
    assert_eq!(folded("Gather", "", &[&[1, 2], &[2], &[0]]), ("int32[1]".into(), vec!["index-out-of-range"]));
    assert_eq!(folded("Add", r#"auto_broadcast="none""#, &[&[1, 2], &[1]]).1, ["shape-mismatch"]);
}

fn without_claims(analysis: &Analysis) -> Analysis {
    let options = Options { ignore_declared: true, ..analysis.options().clone() };
    Analysis::new(analysis.document().clone(), &options)
}

#[test]
fn a_loop_stacks_one_result_for_each_step() {
    let (path, text) = sample("loop.xml");
    let analysis = analyse_as(&path, &text, "--input x:0=float[2,T,6]");
    assert_eq!(analysis.diagnostics(), []);
    let analysis = without_claims(&analysis);
    assert_eq!(["steps:5", "steps:6"].map(|name| described(&analysis, name)), ["float[2,8]", "float[2,T,8]"]);
}

#[test]
fn absent_weights_are_one_warning() {
    let (path, text) = sample("loop.xml");
    let analysis = analyse_as(&path.with_file_name("alone.xml"), &text, "");
    assert_eq!(codes(&analysis.diagnostics()), ["missing-external-data"]);
}

#[test]
fn a_false_size_on_any_port_is_an_error_there() {
    let (path, text) = sample("pool-rounds-as-pytorch.xml");
    assert_eq!(analyse_as(&path, &text, "").diagnostics(), []);
    for (at, _) in text.match_indices("</dim>") {
        let found = analyse_as(&path, &format!("{}97{}", &text[..at - 1], &text[at..]), "").diagnostics();
        assert_eq!((codes(&found), found[0].range.start), (vec!["declaration-mismatch"], at - 1));
        assert!(found[0].message.contains("not 97"));
    }
}

#[test]
fn the_pool_is_fixed_together_with_its_ports() {
    let (path, text) = sample("pool-keeps-padding.xml");
    let analysis = analyse_as(&path, &text, "");
    assert_eq!(codes(&analysis.diagnostics()), ["pooling-window"]);
    let (fixed, _) = analysis.fix_all(true);
    let text = fixed.document().text().to_string();
    assert!(text.contains("ceil_torch") && text.contains("opset14") && !text.contains("<dim>4"));
    assert_eq!(["pool:1", "pool:2"].map(|name| described(&fixed, name)), ["float[1,3,3,3]", "int64[1,3,3,3]"]);
    assert_eq!(fixed.diagnostics(), []);
}

#[test]
fn a_faulty_file_gets_one_error_that_names_the_cause() {
    let (path, text) = sample("pool-rounds-as-pytorch.xml");
    for (from, to, cause) in [
        (r#"from-layer="0""#, r#"from-layer="5""#, "no layer 5 has an output port 0"),
        (r#"<edge from-layer="0""#, "<gone", "no edge leads to this port"),
        (r#"<layer id="1""#, r#"<layer id="0""#, "has the id 0 too"),
        (r#"shape="1,3"#, r#"shape="1,x"#, "expected a size"),
        ("</input>", "", "not well-formed XML"),
        (r#"version="11""#, r#"version="7""#, "version 7"),
        ("opset14", "opset8", "`ceil_torch` from opset 14"),
    ] {
        let found = analyse_as(&path, &text.replacen(from, to, 1), "").diagnostics();
        assert!(found.len() == 1 && found[0].message.contains(cause), "{cause}: {found:?}");
    }
}

#[test]
fn other_xml_holds_no_graph() {
    assert_eq!(analyse_as(Path::new("map.xml"), "<map><layers><layer/></layers></map>", "").models().count(), 0);
}
