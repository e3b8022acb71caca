//! The language server, driven over real standard input and output.

mod client;
mod comparing;
mod completion;
mod diagnostics;
mod documents;
mod frameworks;
mod hovers;
mod huge;
mod navigation;
mod picture;
mod refactoring;
mod settings;
mod spot_checks;
mod structure;
mod traffic;
mod transport;

const HEADER: &str = "<ir_version: 10, opset_import: [\"\" : 21]>\n";

/// A graph under a header of one line.
fn model(graph: &str) -> String {
    format!("{HEADER}{graph}")
}

/// A model with no diagnostics.
fn clean() -> String {
    model("g (float[N,4] x) => (float[N,4] y) {\n  h = Relu(x)\n  y = Softmax<axis = 1>(h)\n}\n")
}

/// [`clean`] with one error.
fn faulty() -> String {
    clean().replace("axis = 1", "axis = 7")
}
