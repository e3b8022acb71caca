//! TVM Relax script. The expected types are those that TVM 0.27 gives.

use tensorlint_formats::{Context, Document};

use crate::support::{analyse_sample, analyse_text, assert_types, codes, only_report, sample};

/// A function of these statements, parted by `;`, which returns `y`.
fn script(statements: &str) -> String {
    let inputs =
        r#"x: R.Tensor(("n", 4, 7, 9), "float32"), m: R.Tensor((4, 6), "float32"), i: R.Tensor((6,), "int32")"#;
    let body = statements.replace("; ", "\n        ");
    format!("@I.ir_module\nclass Module:\n    @R.function\n    def main({inputs}):\n        {body}\n        return y\n")
}

#[test]
fn ops_have_tvms_types() {
    #[rustfmt::skip]
    let cases = [
        ("y = R.reshape(x, (0, -1))", "float[n,252]"),
        ("y = R.reshape(x, R.shape([n * 2, 126]))", "float[2*n,126]"),
        ("y = R.squeeze(R.expand_dims(m, [0, -1]), axis=[0, 1])", "float[4,6,1]"),
        ("y = R.split(x, 4, axis=3)[3]", "float[n,4,7,0]"),
        ("a, y = R.split(m, [5], axis=1)", "float[4,1]"),
        ("y = R.concat((m, m * m), axis=-1)", "float[4,12]"),
        ("a = m; a = R.permute_dims(a); y = a", "float[6,4]"),
        ("y = R.less(i, m)", "bool[4,6]"),
        ("y = R.topk(m, k=2)[1]", "int32[4,2]"),
        ("y = R.argmax(m)", "int64"),
        ("y = R.arange(n + 2)", "int64[n+2]"),
        ("y = R.nn.max_pool2d(x, 2, 2, 1, ceil_mode=True)", "float[n,4,4,5]"),
        (r#"y = R.nn.avg_pool2d(x, (2, 3), layout="NHWC")"#, "float[n,3,5,9]"),
        (r#"y = R.nn.conv2d(x, R.ones((6, 2, 3, 3), "float32"), padding=[1, 0, 2, 0], groups=2)"#, "float[n,6,8,7]"),
        (r#"y = R.nn.conv2d_transpose(x, R.ones((4, 3, 2, 2), "float32"), strides=2, groups=2)"#, "float[n,6,14,18]"),
        ("y = R.image.resize2d(x, R.shape([3, 20]))", "float[n,4,3,20]"),
        (r#"y = R.call_tir(cls.f, (m,), out_ty=R.Tensor((n, 2), dtype="int8"))"#, "int8[n,2]"),
    ];
    assert_types(script, &cases);
}

#[test]
fn a_converted_network_is_typed_without_its_printed_types() {
    let text = sample("relax/small_unet.relax.py");
    assert_eq!(codes(&analyse_text(&text).diagnostics()), [""; 0]);
    let bare = |line: &str| match line.split_once(": R.").zip(line.split_once(" = ")) {
        Some(((name, _), (_, value))) => format!("{name} = {value}\n"),
        None => format!("{line}\n"),
    };
    let bare: String = text.lines().map(bare).collect();
    assert_eq!(codes(&analyse_text(&bare).diagnostics()), [""; 0]);
    only_report(&bare.replace("-> R.Tuple(R.Tensor((s77, 2, 64,", "-> R.Tuple(R.Tensor((s77, 2, 63,"), "64, not 63");
}

#[test]
fn what_tvm_refuses_is_one_error_in_the_files_words() {
    for (statements, says) in [
        ("y = R.add(m, i)", "`m` is float32 and `i` is int32"),
        ("y = R.matmul(m, m)", "axis 1 of `m` is 6 and axis 0 of `m` is 4"),
        ("y = R.sqrt(i)", "R.sqrt needs floats"),
        ("y = R.matmul(m)", "needs its argument `x2`"),
        ("y = R.abs(z)", "`z`"),
        (r#"y: R.Tensor((4, 7), dtype="float32") = R.nn.relu(m)"#, "6, not 7"),
        (r#"y: R.Tensor((4, 7), dtype="float32") = R.add(m, metadata["ir.GenericConst"][0])"#, "6, not 7"),
        (r#"y: R.Tuple(R.Tensor((4, 6)), R.Tensor((5,))) = m, i"#, "6, not 5"),
    ] {
        only_report(&script(statements), says);
    }
}

#[test]
fn an_unclosed_bracket_costs_one_statement() {
    let text = script(r#"a: R.Tensor((4, 6), dtype="float32") = R.abs(m; y = R.matmul(a, a)"#);
    assert_eq!(codes(&analyse_text(&text).diagnostics()), ["syntax-error", "shape-mismatch"]);
}

#[test]
fn analysis_goes_on_from_the_printed_type_of_an_unknown_op() {
    let text = script(r#"a: R.Tensor((3, 5), dtype="float32") = R.vision.new(m); y = R.matmul(a, m)"#);
    assert_eq!(codes(&analyse_text(&text).diagnostics()), ["unknown-op", "shape-mismatch"]);
}

#[test]
fn an_integer_division_warns_and_its_fix_carries_floats_to_the_result() {
    let analysis = analyse_sample("relax/integer_division.relax.py");
    let [found] = &analysis.diagnostics()[..] else { panic!("{:?}", analysis.diagnostics()) };
    assert!(found.message.contains("PyTorch's `/` gives floats"), "{}", found.message);
    let (fixed, _) = analysis.fix_all(true);
    let text = fixed.document().text().to_string();
    assert!(text.contains(r#"R.divide(R.astype(x, dtype="float32"), R.const(2.0, "float32"))"#), "{text}");
    assert_eq!((text.matches("int64").count(), fixed.diagnostics().len()), (1, 0), "{text}");
}

#[test]
fn a_division_in_a_cycle_has_no_fix() {
    let analysis = analyse_text(&script(
        r#"q: R.Tensor((6,), "int32") = R.divide(y, R.const(2)); y: R.Tensor((6,), "int32") = R.add(q, i)"#,
    ));
    let found = analysis.diagnostics();
    let division = found.iter().find(|it| it.code == tensorlint_graph::code::TRUNCATING_DIVISION).unwrap();
    assert!(analysis.fixes(division).is_empty());
}

#[test]
fn a_division_that_is_meant_to_truncate_is_left_alone() {
    for statements in [
        "y = R.divide(m, m)",
        "y = R.floor_divide(i, R.const(2))",
        "y = R.trunc(R.divide(i, R.const(2)))",
        "y = R.divide(R.const(6), R.const(2))",
        "y = R.take(m, R.divide(i, R.const(2)), axis=0)",
        r#"y = R.divide(R.shape_to_tensor(R.shape_of(x)), R.const(2, "int64"))"#,
    ] {
        assert_eq!(codes(&analyse_text(&script(statements)).diagnostics()), [""; 0], "{statements}");
    }
    only_report(&script("y = R.divide(R.const([3, 4, 5]), R.const(2))"), "it gives 1, 2, 2, not 1.5, 2, 2.5");
}

#[test]
fn a_python_program_that_uses_relax_is_not_a_script() {
    let program =
        "from tvm.script import relax as R\n\ndef test():\n    @R.function\n    def f(x):\n        return g(x)\n";
    assert_eq!(Document::open(program, &Context::of("test.py")).sources().count(), 0);
}

#[test]
fn a_call_is_held_to_the_parameters_of_its_function() {
    let text = sample("relax/call_passes_wrong_width.relax.py");
    only_report(&text, "16");
    assert_eq!(analyse_text(&text.replace("gate(wide)", "gate(x)")).diagnostics(), []);
}

#[test]
fn both_branches_of_an_if_are_checked_and_give_the_result_its_type() {
    let branches = |otherwise: &str| {
        script(&format!(
            "c = R.greater(R.sum(i), R.const(0, \"int32\")); if c:;     y = R.exp(m); else:;     y = {otherwise}"
        ))
    };
    assert_types(branches, &[("R.negative(m)", "float[4,6]"), ("R.concat((m, m))", "float[?,6]")]);
    only_report(&branches("R.matmul(m, m)"), "inner sizes");
}

#[test]
fn a_slice_follows_pythons_bounds() {
    assert_eq!(analyse_sample("relax/slice_before_start.relax.py").diagnostics(), []);
}
