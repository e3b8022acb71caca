//! `tensorlint convert`.

use std::path::PathBuf;

use super::{Finished, Status, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// A binary model or ONNX text
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A name that ends in .onnx or .onnxtxt. Text gets a sidecar file beside it, with the weights
    #[arg(value_name = "OUT")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Finished {
    warn(&tensorlint_formats::convert::convert(&arguments.input, &arguments.output)?);
    Ok(Status::Clean)
}
