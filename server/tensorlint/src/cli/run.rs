//! `tensorlint run`.

use std::path::PathBuf;

use tensorlint_analysis::RunError;
use tensorlint_jobs::run::RunSummary;
use tensorlint_jobs::run_files::{self, Task};
use tensorlint_jobs::{JobError, Opened};

use super::bindings::BindingFlags;
use super::progress::{Steps, with_progress};
use super::{Finished, Status, print, printable, report, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// A model, or - for standard input
    file: PathBuf,
    /// An .npz file with an array for each input, a lone .npy, or a folder with input_0.pb and so on. Other inputs are seeded
    #[arg(long, value_name = "DIR|FILE")]
    inputs: Option<PathBuf>,
    /// Where to write the outputs: a folder, for output_0.pb and so on, or an .npz file
    #[arg(long, value_name = "DIR|FILE.npz")]
    outputs: Option<PathBuf>,
    /// Also print the inner values with this name or glob, such as '*Softmax*', and write them with the outputs
    #[arg(long, value_name = "PATTERN")]
    values: Vec<String>,
    /// The seed for made-up inputs and random ops
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    bindings: BindingFlags,
}

pub fn run(arguments: &Arguments) -> Finished {
    let opened = Opened::open(&arguments.file, &arguments.bindings.to_bindings(), false)?;
    let nodes = opened.analysis.models().next().map_or(0, |(source, _)| source.model().graph.nodes.len());
    let (from, to) = (arguments.inputs.as_deref(), arguments.outputs.as_deref());
    let task = Task { from, to, values: &arguments.values, seed: arguments.seed };
    let stopped = match with_progress(Steps::Of(nodes), |control| run_files::run(&opened, &task, control)) {
        Ok((result, notes)) => {
            warn(&notes);
            let lines = RunSummary::of(&opened.analysis, 0, &[], &result).lines(&format!("{}:", opened.path.display()));
            print(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line))))?;
            result.stopped.map(JobError::Run)
        }
        Err(error) => Some(error),
    };
    match stopped {
        Some(JobError::Run(RunError::Faulty(diagnostics))) => Ok(report::show(&opened, &diagnostics)),
        Some(error) => Err(error.into()),
        None => {
            opened.leak();
            Ok(Status::Clean)
        }
    }
}
