//! Running models, and watching them run.

use tensorlint_execute::{NoObserver, NodeRun, Observer, Request, ScopeKey, run};
use tensorlint_formats::{Context, Document};
use tensorlint_graph::{DType, Fact, Model, Name, Tensor};

fn model(text: &str) -> Model {
    let text = format!("<ir_version: 10, opset_import: [\"\" : 21, \"local\" : 1]>\n{text}");
    Document::open(&text, &Context::default()).sources().next().unwrap().model().clone()
}

fn on(x: &[f64]) -> Request {
    let x = Tensor::from_f64(DType::Float, &[x.len()], x.to_vec());
    Request { inputs: [("x".into(), x.into())].into_iter().collect(), ..Request::default() }
}

fn numbers(fact: &Fact) -> Vec<f64> {
    fact.constant().unwrap().to_f64().into_owned()
}

#[derive(Default)]
struct Values(Vec<(Name, Vec<f64>)>);

impl Observer for Values {
    fn value(&mut self, _: ScopeKey, name: Name, fact: &Fact) {
        self.0.push((name, numbers(fact)));
    }
}

#[test]
fn the_observer_sees_each_iteration_and_each_call() {
    let model = model(
        "g (float[1] x) => (float[1] y) <int64 n = {3}> {
           y = Loop (n, , x) <body = b (int64 i, bool go, float[1] s) => (bool more, float[1] t) {
             more = Identity (go)
             t = local.Scale <by = 2.0> (s)
           }>
         }
         <domain: \"local\", opset_import: [\"\" : 21]>
         Scale <by> (a) => (scaled) { c = Constant <value_float: float = @by> ()  scaled = Mul (a, c) }",
    );
    let mut seen = Values::default();
    let finished = run(&model, &on(&[1.5]), &mut seen).unwrap();
    assert_eq!(numbers(&finished.outputs[0]), [12.0]);
    let scaled: Vec<f64> = seen.0.iter().filter(|(name, _)| *name == "scaled").map(|(_, value)| value[0]).collect();
    assert_eq!(scaled, [3.0, 6.0, 12.0]);
}

struct InHalf(&'static str);

impl Observer for InHalf {
    fn dtype_for(&mut self, run: &NodeRun<'_>) -> Option<DType> {
        if run.node.op == self.0 { Some(DType::Float16) } else { None }
    }
}

#[test]
fn a_node_can_be_made_to_compute_in_float16() {
    let model = model("g (float[2] x) => (float[2] y) { square = Mul (x, x)  y = Neg (square) }");
    let output = |observer: &mut dyn Observer| run(&model, &on(&[3.0, 300.0]), observer).unwrap().outputs.remove(0);
    assert_eq!(numbers(&output(&mut NoObserver)), [-9.0, -90_000.0]);
    let halved = output(&mut InHalf("Mul"));
    assert_eq!((halved.dtype(), numbers(&halved)), (Some(DType::Float), vec![-9.0, f64::NEG_INFINITY]));
}

#[test]
fn a_weight_is_not_kept_after_the_run() {
    let elements = vec!["1"; 2000].join(", ");
    let model =
        model(&format!("g (float[1] x) => (float[2000] y) <float[2000] w = {{{elements}}}> {{ y = Add (x, w) }}"));
    let finished = run(&model, &on(&[1.0]), &mut NoObserver).unwrap();
    assert_eq!(numbers(&finished.outputs[0]), [2.0; 2000]);
    assert!(!model.graph.locals.get(0).unwrap().data.as_ref().unwrap().is_decoded());
}
