//! `tensorlint precision`.

use std::path::PathBuf;

use serde::Serialize;
use tensorlint_analysis::RunError;
use tensorlint_analysis::precision::PrecisionError;
use tensorlint_graph::DType;
use tensorlint_jobs::precision::{self, Summary, Task};
use tensorlint_jobs::report::Report;
use tensorlint_jobs::settings::Config;
use tensorlint_jobs::{JobError, Opened};

use super::answer::JsonFile;
use super::bindings::BindingFlags;
use super::progress::{Steps, with_progress};
use super::report::{self, Format, Reports};
use super::{Finished, Status, print, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// An ONNX model in float32
    file: PathBuf,
    /// Typical inputs, as for `run`. Other inputs are seeded
    #[arg(long, value_name = "DIR|FILE")]
    inputs: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    to: Narrow,
    /// Write a model that keeps only the nodes that need it in float32
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// How far an output may move, as a share of its size [default: 0.01 for float16, 0.05 for bfloat16]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    tolerance: Option<f64>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    json: JsonFile,
    #[command(flatten)]
    bindings: BindingFlags,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Narrow {
    #[default]
    Float16,
    Bfloat16,
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share: &f64| share.is_finite() && *share > 0.0)
        .ok_or("expected a number above 0, such as 0.01")
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    summary: Summary,
    diagnostics: &'a [Report],
}

pub fn run(arguments: &Arguments) -> Finished {
    let opened = Opened::open(&arguments.file, &arguments.bindings.to_bindings(), false)?;
    let configured = Config::discover(&arguments.file)?.real_inputs_for(&arguments.file);
    let task = Task {
        to: match arguments.to {
            Narrow::Float16 => DType::Float16,
            Narrow::Bfloat16 => DType::Bfloat16,
        },
        tolerance: arguments.tolerance,
        inputs: arguments.inputs.as_deref().or(configured.as_deref()),
        output: arguments.output.as_deref(),
    };
    let done =
        match with_progress(Steps::Named("runs of the model"), |control| precision::of_file(&opened, &task, control)) {
            Err(JobError::Precision(PrecisionError::Run(RunError::Faulty(found)))) => {
                return Ok(report::show(&opened, &found));
            }
            done => done?,
        };
    warn(&done.notes);
    let reports = Reports::of_these(&opened, &done.precision.diagnostics, arguments.format);
    let lines = precision::lines(&done.precision, task.output);
    let answer = Answer { summary: Summary::of(&done.precision), diagnostics: &reports.all };
    arguments.json.write(&answer)?;
    print(|out| reports.write_with_verdict(out, arguments.format, &answer, &lines))?;
    opened.leak();
    Ok(Status::Clean)
}
