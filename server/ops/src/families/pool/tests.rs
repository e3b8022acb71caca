//! Each framework's pooling, against results measured on that framework.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Fact, Name, Node, Tensor};

use crate::Target::{MxNet, OnnxRuntime, OpenVino, PyTorch, Tvm};
use crate::{NoBodies, Outcome, Resolved, Settings, Site, Target, agreeing_pool, code, evaluate};

const LOW: f32 = f32::MIN;

fn pool(op: &str, [kernel, stride, pad]: [i64; 3], ceil_mode: i64) -> Node {
    let node = Node::new(op, &[Name::new("x")], &[Name::new("y")]).with("kernel_shape", vec![kernel]);
    node.with("strides", vec![stride]).with("pads", vec![pad, pad]).with("ceil_mode", ceil_mode)
}

fn resolved(node: &Node) -> Resolved {
    Resolved::at(Name::EMPTY, node.op, Some(21))
}

/// Pools the row `1..=size`.
fn outcome(node: &Node, size: usize, target: Option<Target>) -> Outcome {
    let row = Fact::from(Tensor::from_i64(DType::Float, &[1, 1, size], (1..=size as i64).collect()));
    let settings = Settings { target, ..Settings::INFER };
    evaluate(&Site { node, resolved: resolved(node), inputs: &[Some(&row)], scope: "", settings }, &mut NoBodies)
}

fn values(node: &Node, size: usize, target: Target) -> Option<Vec<f32>> {
    outcome(node, size, Some(target)).outputs[0].constant().map(|tensor| tensor.to_f32().into_owned())
}

#[test]
fn a_last_window_in_the_padding_is_kept_only_by_openvino_and_mxnet() {
    let node = pool("MaxPool", [2, 2, 1], 1);
    for target in [OnnxRuntime, PyTorch, Tvm] {
        assert_eq!(values(&node, 5, target), Some(vec![1.0, 3.0, 5.0]));
    }
    for target in [OpenVino, MxNet] {
        assert_eq!(values(&node, 5, target), Some(vec![1.0, 3.0, 5.0, LOW]));
        assert_eq!(outcome(&node, 5, Some(target)).witnesses[0].code, code::POOLING_WINDOW);
    }
    let average = pool("AveragePool", [2, 2, 1], 1);
    assert_eq!(values(&average, 5, OpenVino), Some(vec![1.0, 2.5, 4.5]));
    assert_eq!(values(&average, 5, MxNet), Some(vec![1.0, 2.5, 4.5, 0.0]));
}

#[test]
fn openvino_divides_by_the_whole_window() {
    let node = pool("AveragePool", [3, 2, 1], 1).with("count_include_pad", 1i64);
    assert_eq!(values(&node, 6, OnnxRuntime), Some(vec![1.0, 3.0, 5.0, 3.0]));
    assert_eq!(values(&node, 6, OpenVino), Some(vec![1.0, 3.0, 5.0, 2.0]));
}

#[test]
fn an_axis_shorter_than_the_window_splits_the_runtimes() {
    let node = pool("MaxPool", [3, 2, 0], 0);
    assert_eq!(values(&node, 2, OnnxRuntime), Some(vec![2.0]));
    assert_eq!(values(&node, 2, Tvm), Some(vec![]));
    assert!(outcome(&node, 2, Some(PyTorch)).has_error());
    let untargeted = outcome(&node, 2, None);
    assert!(!untargeted.has_error() && untargeted.faults[0].code == code::POOLING_WINDOW);
}

#[test]
fn the_agreeing_form_gives_onnx_runtimes_values_on_every_target() {
    let windows =
        (1..5).flat_map(|kernel| (1..4).flat_map(move |stride| (0..kernel).map(move |pad| [kernel, stride, pad])));
    for (window, size) in windows.flat_map(|window| (4..10).map(move |size| (window, size))) {
        for (op, length) in [("MaxPool", Dim::named("H")), ("MaxPool", size.into()), ("AveragePool", size.into())] {
            let node = pool(op, window, 1);
            let mut fixed = node.clone();
            for attribute in agreeing_pool(&node, resolved(&node), &[Dim::ONE, Dim::ONE, length]).unwrap() {
                fixed.attributes.retain(|old| old.name != attribute.name);
                fixed.attributes.push(attribute);
            }
            assert!(outcome(&fixed, size, None).faults.is_empty(), "{op} {window:?} over {size}");
            for target in Target::all() {
                assert_eq!(
                    values(&fixed, size, target),
                    values(&node, size, OnnxRuntime),
                    "{op} {window:?} over {size}"
                );
            }
        }
    }
}
