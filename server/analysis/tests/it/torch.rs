//! Printed `torch.export` programs. The expected types are those that PyTorch 2.13 gives.

use std::path::Path;

use tensorlint_analysis::{Analysis, Diagnostic, Options};
use tensorlint_formats::{Context, Document, parse_type};
use tensorlint_graph::Dialect;

use crate::support::{analyse_as, analyse_sample, analyse_text, codes, repository, sample};

const INPUTS: &str =
    r#"x: "f32[s0, 4, 7, 9]", m: "f32[4, 6]", h: "f16[6]", i: "i32[6]", u: "u8[6]", z: "f64[]", k: "i64[3]""#;

fn analyse(text: &str, options: &Options) -> Analysis {
    Analysis::new(Document::open(text, &Context::of("program.txt")), options)
}

/// A program of these statements, in which `@` stands for `torch.ops.aten.`. It returns `y`.
fn program(statements: &str) -> Analysis {
    let body = statements.replace('@', "torch.ops.aten.").replace(" / ", "\n        ");
    let text = format!(
        "ExportedProgram:\n    def forward(self, {INPUTS}):\n        {body}\n        return (y,)\n\
         Range constraints: {{s0: VR[2, 64]}}\n"
    );
    analyse(&text, &Options::default())
}

fn network() -> String {
    std::fs::read_to_string(repository().join("tests/frameworks/samples/torch/small_network.export.txt")).unwrap()
}

fn shown(analysis: &Analysis, name: &str) -> String {
    let main = analysis.models().next().unwrap().1.main();
    let fact = main.value(name.into()).unwrap().fact();
    format!(
        "{}{}",
        Dialect::Torch.type_name(&fact.ty),
        fact.excerpt(8).map(|elements| format!(" {elements}")).unwrap_or_default()
    )
}

fn only(analysis: &Analysis) -> Diagnostic {
    let mut found = analysis.diagnostics();
    assert_eq!(found.len(), 1, "{found:?}");
    found.remove(0)
}

#[test]
fn ops_have_the_semantics_of_pytorch() {
    for (statements, expected) in [
        ("y = @div.Tensor(i, 2)", "f32[6]"),
        ("a = @arange.start(3, 6) / y = @div.Tensor(a, 2)", "f32[3] 1.5, 2, 2.5"),
        ("a = @arange.start(-3, 0) / y = @floor_divide.default(a, 2)", "i64[3] -2, -1, -1"),
        ("a = @arange.start(-3, 0) / y = @div.Tensor_mode(a, 2, rounding_mode = 'trunc')", "i64[3] -1, -1, 0"),
        ("y = @add.Tensor(h, z)", "f16[6]"),
        ("y = @add.Tensor(i, z)", "f64[6]"),
        ("y = @mul.Tensor(i, 0.5)", "f32[6]"),
        ("a = @to.dtype(i, torch.int8) / y = @add.Tensor(a, u)", "i16[6]"),
        ("y = @sum.default(u)", "i64[]"),
        ("y = @add_.Tensor(h, z)", "f16[6]"),
        ("y = @max_pool2d.default(x, [2, 2], [], [1, 1], [1, 1], True)", "f32[s0,4,4,5]"),
        ("y = @upsample_nearest2d.vec(x, None, [1.5, 2.0])", "f32[s0,4,10,18]"),
        ("y = @squeeze.dim(m, 1)", "f32[4,6]"),
        ("y = @slice.Tensor(x, 0, 1, 100)", "f32[s0-1,4,7,9]"),
        ("y = @index.Tensor(x, [None, k, None, k])", "f32[3,s0,7]"),
        ("a = @chunk.default(m, 4, 1) / y = a[2]", "f32[4,2]"),
        ("a = @sym_size.int(x, 0) / b = a * 7 / c = b // 7 / y = @view.default(x, [c, -1])", "f32[s0,252]"),
        // A write to a slice reaches the tensor that it is a slice of.
        (
            "a = @ones.default([2]) / b = @select.int(a, 0, 1) / c = @fill_.Scalar(b, 3) / y = @neg.default(a)",
            "f32[2] -1, -3",
        ),
        // A write to another kind of view is not followed, so nothing may be concluded from the zeros.
        (
            "a = @zeros.default([2, 2]) / b = @diagonal.default(a) / c = @fill_.Scalar(b, 3) / y = @neg.default(a)",
            "f32[2,2]",
        ),
    ] {
        let analysis = program(statements);
        assert_eq!((shown(&analysis, "y"), analysis.diagnostics()), (expected.into(), Vec::new()), "{statements}");
    }
}

#[test]
fn what_pytorch_refuses_is_an_error_in_the_files_own_words() {
    for (statements, code, words) in [
        ("y = @matmul.default(m, h)", "dtype-mismatch", "`m` is f32 and `h` is f16"),
        ("y = @mul_.Tensor(i, 0.5)", "dtype-mismatch", "gives f32, which cannot be written in place"),
        ("y = @mean.default(i)", "unsupported-dtype", "needs floats, but `i` is i32[6]"),
        ("y = @linear.default(x, m)", "shape-mismatch", "axis 3 of `x` is 9 and axis 1 of `m` is 6"),
        ("y = @expand.default(m, [4, 1])", "shape-mismatch", "from [4,6] to [4,1]"),
        ("y = @split_with_sizes.default(m, [2, 3], 1)", "shape-mismatch", "they make 5"),
        ("y = @softmax.int(m, 2)", "invalid-axis", "no axis 2"),
        ("y = @select.int(m, 0, 4)", "index-out-of-range", "index 4"),
        ("a = @chunk.default(m, 4, 1) / y = a[3]", "index-out-of-range", "which has 3"),
        ("y = @max_pool2d.default(x, [3, 3], [], [2, 2])", "invalid-operand", "at most half its kernel"),
        ("y: \"f32[4, 6] = @relu.default(m)", "syntax-error", "a string is not closed"),
    ] {
        let found = only(&program(statements));
        assert!(found.code == code && found.message.contains(words), "{statements}: {found:?}");
    }
}

#[test]
fn a_printed_type_is_a_claim() {
    for (truth, claim, words) in [
        ("[s0, 8, 8, 8]", "[s0, 8, 9, 8]", "axis 2 is 8, not 9"),
        ("[s0, 8, 8, 8]", "[7, 8, 8, 8]", "axis 0 is s0, not 7"),
        ("[s0, 8, 8, 8]", "[s0, s0, 8, 8]", "axis 1 is 8, not s0"),
        ("[128*s0, 10]", "[64*s0, 10]", "axis 0 is 128*s0, not 64*s0"),
        ("f16[", "bf16[", "printed as bf16[128*s0,10]"),
    ] {
        let found = only(&analyse(&network().replacen(truth, claim, 1), &Options::default()));
        assert!(found.code == "declaration-mismatch" && found.message.contains(words), "{found:?}");
    }
}

#[test]
fn printed_types_follow_an_input_that_is_given_anew() {
    let inputs = [("x".into(), parse_type("float[5,3,16,16]").unwrap().into())].into_iter().collect();
    let analysis = analyse(&network(), &Options { inputs: std::sync::Arc::new(inputs), ..Options::default() });
    assert_eq!((shown(&analysis, "to"), analysis.diagnostics()), ("f16[640,10]".into(), Vec::new()));
}

#[test]
fn analysis_goes_on_from_the_printed_type_of_an_unknown_op() {
    let analysis = program(r#"a: "f32[s0, 5]" = torch.ops.my.op.default(x) / y = @matmul.default(a, m)"#);
    assert_eq!(codes(&analysis.diagnostics()), ["unknown-op", "shape-mismatch"]);
}

#[test]
fn a_trail_leads_through_pieces_and_permutations_to_the_weight() {
    let text = network()
        .replace("f32[10, 4]", "f32[10, 5]")
        .replace("[mul, -1]", "[mul, 4]")
        .replace("linear.default(reshape", "linear.default(permute");
    let found = only(&analyse(
        &text.replace("linear: \"f32[128*s0, 10]\"", "linear").replace("to: \"f16[128*s0, 10]\"", "to"),
        &Options::default(),
    ));
    let steps: Vec<_> = found.related.iter().map(|step| step.message.as_str()).collect();
    for words in [
        "aten.permute.default puts 4 on axis 3",
        "aten.chunk.default makes axis 1 4",
        "`p_conv_weight` is f32[8,3,3,3]",
    ] {
        assert!(steps.iter().any(|step| step.contains(words)), "{words} in {steps:?}");
    }
}

#[test]
fn a_size_that_goes_through_int8_is_reported() {
    let path = repository().join("tests/frameworks/samples/torch/size_through_int8.export.txt");
    let found = only(&analyse(&std::fs::read_to_string(path).unwrap(), &Options::default()));
    assert!(found.code == "lossy-cast" && found.message.contains("128 becomes -128"), "{found:?}");
}

#[test]
fn float16_is_computed_in_float32_within_an_op() {
    let ramp = "a = @arange.start_step(0, 900, 300, dtype = torch.float16)";
    for (statements, expected) in [
        (format!("{ramp} / s = @std.default(a) / y = @div.Tensor(a, s)"), "f16[3] 0, 1, 2"),
        (format!("{ramp} / b = @div.Tensor(a, 307200.0) / y = @mul.Tensor(b, 1024)"), "f16[3] 0, 1, 2"),
        ("a = @full.default([1], 8192.0) / b = @log2.default(a) / y = @to.dtype(b, torch.int64)".into(), "i64[1] 13"),
    ] {
        let analysis = program(&statements);
        assert_eq!((shown(&analysis, "y").as_str(), codes(&analysis.diagnostics())), (expected, vec![]));
    }
}

#[test]
fn a_number_that_float16_cannot_hold_is_refused_where_pytorch_raises() {
    for call in ["masked_fill.Scalar(h, b, -1e9)", "clamp.default(h, -1e9)", "index_fill.int_Scalar(h, 0, k, -1e9)"] {
        let found = only(&program(&format!("b = @gt.Scalar(h, 0) / y = @{call}")));
        assert!(found.message.contains("f16 cannot hold"), "{call}: {}", found.message);
    }
    assert!(only(&analyse_sample("torch/masked_fill_too_large.export.txt")).message.contains("cannot hold"));
}

#[test]
fn a_program_is_found_among_log_lines_and_colour_codes() {
    let plain = sample("torch/size_through_int8.export.txt");
    let coloured = plain.replace("\"i8[1]\"", "\"\x1b[31mi8\x1b[0m\x1b[34m[1]\x1b[0m\"").replace(";  ", ";  \x1b[2m");
    for text in [format!("Loading...\n{plain}done in 3 s\n"), coloured, sample("torch/size_through_int8.log")] {
        let found = only(&analyse_text(&text));
        assert_eq!(found.code.name(), "lossy-cast");
        assert!(text[found.range].starts_with("torch.ops.aten.to.dtype"), "{text}");
    }
    assert_eq!(shown(&analyse_sample("torch/printed_among_log_lines.txt"), "linear"), "f32[2,5]");
    let dynamo = analyse_sample("torch/dynamo.log");
    assert!(dynamo.models().count() > 0 && codes(&dynamo.diagnostics()).iter().all(|code| *code == "unknown-op"));
}

#[test]
fn a_printed_graph_is_checked_with_the_types_that_it_is_given() {
    let text = "graph():\n    %x : [num_users=1] = placeholder[target=x]\n    %y : [num_users=1] = \
        call_function[target=torch.ops.aten.view.default](args = (%x, [-1, 4]), kwargs = {})\n    return (y,)\n";
    let under = |ty: &str| analyse_as(Path::new("graph.txt"), text, &format!("--input x={ty}"));
    assert_eq!(shown(&under("float[2,6]"), "y"), "f32[3,4]");
    assert_eq!(codes(&under("float[2,5]").diagnostics())[0], "shape-mismatch");
}
