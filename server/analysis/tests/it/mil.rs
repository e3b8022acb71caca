//! Core ML's MIL text. The expected types are those that coremltools 9.0 gives.

use crate::support::{analyse_sample, analyse_text, assert_types, codes, only_report, sample};

/// A function of these operations, which returns `y`.
fn function(operations: &str) -> String {
    let inputs = "%x: (is0, 4, 7, 9, fp16)(Tensor),\n  %m: (4, 6, fp32)(Tensor),\n  %i: (6,int32)(Tensor)";
    format!("\nmain[CoreML7]({inputs}) {{\n  block0() {{\n{operations}\n  }} -> (%y)\n}}\n")
}

/// A call whose printed type says nothing but its dtype.
fn untold(call: &str) -> String {
    let (dtype, call) = call.split_once(' ').unwrap();
    function(&format!("%y: (*is9, {dtype})(Tensor) = {call}"))
}

#[test]
fn ops_have_coremltools_types() {
    #[rustfmt::skip]
    let cases = [
        ("fp16 mul(x=%x, y=0.5)", "float16[is0,4,7,9]"),
        ("int32 real_div(x=%i, y=2)", "int32[6]"),
        ("int32 shape(x=%x)", "int32[4]"),
        ("fp32 reshape(x=%m, shape=[0, -1, 0])", "float[1,4,6]"),
        ("fp32 squeeze(x=%m, axes=(0,))", "float[4,6]"),
        ("fp32 transpose(x=%m, perm=[np.int32(-1), 0])", "float[6,4]"),
        ("fp32 concat(values=(%m, %m), axis=1, interleave=False)", "float[4,12]"),
        ("fp32 concat(values=(%m), axis=1)", "float[4,6]"),
        ("fp32 slice_by_index(x=%m, begin=[1, 1], end=[0, 0], end_mask=[False, True], squeeze_mask=[True, False])", "float[5]"),
        ("fp32 linear(x=%m, weight=%layers.0/weight, bias=[0.5, 1.0, -inf])", "float[4,3]"),
        (r#"fp16 pad(x=%x, pad=[1, 2], mode="reflect")"#, "float16[is0,4,7,12]"),
        (r#"fp16 max_pool(x=%x, kernel_sizes=[2, 2], strides=[2, 2], pad_type="custom", pad=[1, 1, 0, 0], ceil_mode=True)"#, "float16[is0,4,4,5]"),
        (r#"fp16 avg_pool(x=%x, kernel_sizes=[1, 1], strides=[4, 3], pad_type="valid", ceil_mode=True)"#, "float16[is0,4,3,4]"),
        ("fp16 upsample_bilinear(x=%x, scale_factor_height=1.5, scale_factor_width=2.0)", "float16[is0,4,10,18]"),
    ];
    assert_types(untold, &cases);
}

#[test]
fn only_what_a_missing_weight_hides_is_taken_from_the_printed_type() {
    let conv = |dims: &str| function(&format!("%y: ({dims}, fp16)(Tensor) = conv(x=%x, weight=%w, bias=[0.0, 0.0])"));
    assert_types(conv, &[("is0, 2, 5, 3", "float16[is0,2,5,3]")]);
    only_report(&conv("is0, 3, 5, 3"), "2, not 3");
    only_report(&function("%y: (8, 4, 5, fp32)(Tensor) = add(x=%m, y=%w)"), "6, not 5");
}

#[test]
fn a_converted_network_is_sound_until_a_dim_is_falsified() {
    let text = sample("mil/small_unet.mil");
    assert_eq!(codes(&analyse_text(&text).diagnostics()), [""; 0]);
    only_report(&text.replacen("64, fp16)(Tensor) = leaky_relu", "63, fp16)(Tensor) = leaky_relu", 1), "64, not 63");
}

#[test]
fn a_size_that_wrapped_in_int8_leads_to_the_cast_or_the_constant() {
    for (name, cause) in [("mil/size_through_int8.mil", "cast"), ("mil/int8_constant_in_version_4.mil", "const")] {
        let (text, found) = (sample(name), analyse_sample(name).diagnostics());
        assert_eq!(codes(&found), ["negative-size"]);
        let note = found[0].related.iter().find(|note| note.message.contains("128 becomes -128")).unwrap();
        let line = text[..note.range.start].rsplit('\n').next().unwrap();
        assert_eq!(&text[note.range.clone()], cause);
        assert!(line.contains("int8)*") || line.contains("i8)*"), "{line}");
    }
}

#[test]
fn what_coremltools_refuses_is_one_error_in_the_files_words() {
    for (call, says) in [
        ("fp32 add(x=%m, y=%i)", "`m` is fp32 and `i` is int32"),
        ("int32 floor(x=%i)", "floor needs floats"),
        ("fp32 matmul(x=%m, y=%m)", "axis 1 of `m` is 6 and axis 0 of `m` is 4"),
        ("fp32 pad(x=%m, pad=[-1, 0])", "cannot pad by -1"),
        ("fp32 relu(x=%m", "not closed"),
    ] {
        only_report(&untold(call), says);
    }
}

#[test]
fn the_body_of_a_loop_is_checked() {
    let text = function(
        "%y: (4, 6, fp32)(Tensor) = while_loop(loop_vars=(%m), name=\"loop\")
         cond_block(%v: (4, 6, fp32)(Tensor)) {
         } -> (%stop)
         body_block(%v: (4, 6, fp32)(Tensor)) {
           %next: (4, 6, fp32)(Tensor) = relu(x=%v)
         } -> (%next)",
    );
    assert_eq!(codes(&analyse_text(&text).diagnostics()), [""; 0]);
    only_report(&text.replace("%next: (4, 6", "%next: (4, 5"), "6, not 5");
}

#[test]
fn slices_and_ranges_follow_core_ml_and_not_onnx_runtime() {
    for name in ["mil/slice_backwards.mil", "mil/range_of_floats.mil"] {
        assert_eq!(analyse_sample(name).diagnostics(), [], "{name}");
    }
}

/// On an axis of 2, an end of -3 stops at 0 and leaves one element, whether or not the size is known.
#[test]
fn a_backward_slice_of_an_open_axis_stops_before_the_first_element() {
    let call = "fp16 slice_by_index(x=%x, begin=[-1, 0, 0, 0], end=[-3, 4, 7, 9], stride=[-1, 1, 1, 1])";
    let analysis = analyse_text(&untold(call));
    let result = analysis.models().next().unwrap().1.main().value("y".into()).unwrap();
    let length = &result.fact().shape().unwrap()[0];
    assert_eq!(length.evaluate(&|_| Some(2)), Some(1));
}
