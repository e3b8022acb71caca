//! `tensorlint diff`.

use std::path::PathBuf;

use serde::Serialize;
use tensorlint_analysis::comparing::Verdict;
use tensorlint_jobs::diff::{self, Summary, Task};
use tensorlint_jobs::report::Report;

use super::answer::JsonFile;
use super::bindings::SizeFlags;
use super::precision::share;
use super::progress::{Steps, with_progress};
use super::report::{Format, Reports};
use super::{Finished, Status, print, warn};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 the same, 1 they differ, 2 unknown.")]
pub struct Arguments {
    /// The model that is taken to be right
    reference: PathBuf,
    /// Its conversion. Inputs and outputs correspond by position
    candidate: PathBuf,
    /// Compare on these inputs, as for `run`. Only those that it lacks are searched for
    #[arg(long, value_name = "DIR|FILE")]
    inputs: Option<PathBuf>,
    /// Where to write the input that shows a difference: an .npz file, or a folder for input_0.pb and so on
    #[arg(long, value_name = "DIR|FILE.npz")]
    witness: Option<PathBuf>,
    /// The largest error of an output, as a share of its size [default: from the models' rounding and dtypes]
    #[arg(long, value_name = "SHARE", value_parser = tolerance)]
    tolerance: Option<f64>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    json: JsonFile,
    #[command(flatten)]
    sizes: SizeFlags,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    if text.parse() == Ok(0.0) {
        Ok(0.0)
    } else {
        share(text).map_err(|_| "expected a number, 0 or more, such as 1e-4")
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    diagnostics: &'a [Report],
}

pub fn run(arguments: &Arguments) -> Finished {
    let task = Task {
        reference: &arguments.reference,
        candidate: &arguments.candidate,
        bindings: &arguments.sizes.to_bindings(),
        inputs: arguments.inputs.as_deref(),
        witness: arguments.witness.as_deref(),
        tolerance: arguments.tolerance,
    };
    let done = match with_progress(Steps::Named("runs of the models"), |control| diff::diff(&task, control)) {
        Ok(done) => done,
        Err(error) => {
            // Programs read no standard error.
            if arguments.format == Format::Json {
                write(&Summary::unknown(error.to_string()), &Reports::default(), arguments)?;
            }
            return Err(error.into());
        }
    };
    warn(&done.notes);
    let reports = Reports::of_these(&done.candidate, &done.candidate.analysis.differences(), arguments.format);
    write(&Summary::of(&done.comparison), &reports, arguments)?;
    done.candidate.leak();
    Ok(match done.comparison.verdict {
        Verdict::Same => Status::Clean,
        Verdict::Differs { .. } => Status::Faulty,
        Verdict::Unknown(_) => Status::Failed,
    })
}

fn write(summary: &Summary, reports: &Reports, arguments: &Arguments) -> Result<(), Box<dyn std::error::Error>> {
    let answer = Answer { summary, diagnostics: &reports.all };
    arguments.json.write(&answer)?;
    print(|out| reports.write_with_verdict(out, arguments.format, &answer, &summary.lines()))
}
