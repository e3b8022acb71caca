//! The command line: one file for each command.

mod answer;
mod bindings;
mod check;
mod convert;
mod diff;
mod edit;
mod explain;
mod fmt;
mod graph;
mod infer;
mod precision;
mod progress;
mod report;
mod run;
mod summary;
mod terminal;
mod view;

use std::error::Error;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::terminal::{note, print, printable, warn};

/// Finds shape, dtype and value faults in tensor graphs.
#[derive(Parser)]
#[command(name = "tensorlint", version, after_help = EXIT_STATUS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 no errors, 1 the graph has errors, 2 the job could not be done.";

#[derive(Subcommand)]
enum Command {
    /// Report the faults in files and folders
    Check(check::Arguments),
    /// Print the type of every value
    Infer(infer::Arguments),
    /// Show a model on one screen: its inputs, outputs, ops, parameters and cost
    Summary(summary::Arguments),
    /// Run a graph on given or seeded inputs
    Run(run::Arguments),
    /// Say whether a converted model computes what its source does, and where it first does not
    Diff(diff::Arguments),
    /// Free the batch, change the opset, cut out a part and so on, and show that the results stay the same
    Edit(edit::Arguments),
    /// Say whether a model survives float16, and write a mixed-precision one that does
    Precision(precision::Arguments),
    /// Lay ONNX text out in the standard way
    Fmt(fmt::Arguments),
    /// Write a binary model as text, or a text as a binary model
    Convert(convert::Arguments),
    /// Print a binary model as text, with a short reference for each large tensor
    View(view::ViewArguments),
    /// Write an edited view, from standard input, back to its binary model
    Save(view::SaveArguments),
    /// Look after the version of a binary model that an editor has unsaved changes to
    Revision(view::RevisionArguments),
    /// Draw a graph, or the part around one value, in Graphviz's DOT language
    Graph(graph::Arguments),
    /// Describe a diagnostic code or an operator
    Explain(explain::Arguments),
    /// Serve an editor over the language server protocol
    Server {
        /// Use standard input and output, which is the only way
        #[arg(long)]
        stdio: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Clean = 0,
    /// The graph has errors.
    Faulty = 1,
    /// The job could not be done.
    Failed = 2,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> ExitCode {
        ExitCode::from(status as u8)
    }
}

/// A command's status, or why it could not do its job.
pub type Finished = Result<Status, Box<dyn Error>>;

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let is_server = matches!(command, Command::Server { .. });
    if is_server {
        crate::memory::use_small_pages();
    }
    crate::start_threads(!is_server);
    let finished = match command {
        Command::Check(arguments) => check::run(&arguments),
        Command::Infer(arguments) => infer::run(&arguments),
        Command::Summary(arguments) => summary::run(&arguments),
        Command::Edit(arguments) => edit::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Precision(arguments) => precision::run(&arguments),
        Command::Fmt(arguments) => fmt::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::View(arguments) => view::view(&arguments),
        Command::Save(arguments) => view::save(&arguments),
        Command::Revision(arguments) => view::revision(&arguments),
        Command::Graph(arguments) => graph::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Server { stdio: _ } => return crate::lsp::serve(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tensorlint", &mut script);
            print(|out| out.write_all(&script)).map(|()| Status::Clean)
        }
    };
    finished.unwrap_or_else(|error| fail(&*error)).into()
}

/// Says on standard error why a job could not be done.
fn fail(error: &dyn Error) -> Status {
    note(&format!("error: {error}"));
    Status::Failed
}

/// `count` and `noun`, in the plural if need be.
fn counted(count: usize, noun: &str) -> String {
    let ending = match (count, noun.ends_with('x')) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{count} {noun}{ending}")
}
