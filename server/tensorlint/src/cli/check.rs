//! `tensorlint check`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use rayon::prelude::*;
use tensorlint_analysis::Control;
use tensorlint_formats::{Severity, table};
use tensorlint_jobs::check::{Checked, Fixing, SpotChecks, check};
use tensorlint_jobs::files::{self, Found};
use tensorlint_jobs::report::gaps;
use tensorlint_jobs::settings::{Bindable, Bindings};
use tensorlint_jobs::{JobError, Opened};

use super::answer::JsonFile;
use super::bindings::BindingFlags;
use super::progress::{Steps, with_progress};
use super::report::{self, Format, Reports};
use super::{Finished, Status, counted, fail, note, print, warn};

/// How many lines say what went unchecked.
const MOST_GAPS: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// Models, source files that hold ONNX text, other frameworks' graphs, or folders of them; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    json: JsonFile,
    /// Apply the fixes that leave results unchanged, and report what is left
    #[arg(long)]
    fix: bool,
    /// With --fix, also apply the fixes that change what the graph computes
    #[arg(long, requires = "fix")]
    unsafe_fixes: bool,
    /// Skip the spot-checks that run the graph on sample inputs
    #[arg(long)]
    no_kernels: bool,
    /// Spot-check the whole graph on real inputs: an .npz file, a lone .npy, or a folder with input_0.pb and so on
    #[arg(long, value_name = "DIR|FILE", conflicts_with = "no_kernels")]
    inputs: Option<PathBuf>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// For hooks, which name whatever files have changed: honour `exclude`, and allow a --dim or --input that none has
    #[arg(long)]
    changed_files: bool,
    #[command(flatten)]
    bindings: BindingFlags,
}

/// What is left of one file's check once its analysis is gone.
#[derive(Default)]
struct Outcome {
    reports: Reports,
    applied: Vec<String>,
    notes: Vec<String>,
    bindable: Bindable,
    has_graph: bool,
}

pub fn run(arguments: &Arguments) -> Finished {
    let found = files::find(&arguments.paths, table::may_hold_a_graph, arguments.changed_files)?;
    let bindings = arguments.bindings.to_bindings();
    if arguments.fix && bindings.has_names() && !arguments.changed_files {
        verify_before_writing(&found, &bindings)?;
    }
    let check_one = |file: &Found| {
        let outcome = catch_unwind(AssertUnwindSafe(|| check_file(arguments, &bindings, file, found.len() == 1)));
        outcome.unwrap_or_else(|_| Ok(Outcome { reports: Reports::of_panic(&file.path), ..Outcome::default() }))
    };
    let outcomes: Vec<_> = match &found[..] {
        [only] => vec![check_one(only)],
        all => all.par_iter().map(check_one).collect(),
    };

    let is_for_people = matches!(arguments.format, Format::Text | Format::Concise);
    let mut status = Status::Clean;
    let mut reports = Reports::default();
    let mut bindable = Bindable::default();
    let mut graphs = 0;
    for (file, outcome) in found.iter().zip(outcomes) {
        match outcome {
            Ok(outcome) => {
                for title in &outcome.applied {
                    note(&format!("fixed {}: {title}", file.path.display()));
                }
                warn(&outcome.notes);
                graphs += usize::from(outcome.has_graph);
                reports.add(outcome.reports);
                bindable.add(outcome.bindable);
            }
            Err(error) => {
                status = fail(&error);
                if let JobError::Load(error) = &error
                    && !is_for_people
                {
                    reports.add_unreadable(error);
                }
            }
        }
    }
    if status == Status::Clean && !arguments.fix && !arguments.changed_files {
        bindings.verify(&bindable)?;
    }
    arguments.json.write(&reports.answer())?;
    print(|out| reports.write(out, arguments.format))?;
    if is_for_people && (graphs > 0 || status == Status::Clean) {
        note(&summary(&reports, graphs, arguments.no_kernels));
        for gap in reports.unchecked.iter().take(MOST_GAPS) {
            note(&format!("{}: {}", gap.file, gap.message));
        }
        if reports.unchecked.len() > MOST_GAPS {
            note(&format!("So it is with {} more; --format json lists them all.", reports.unchecked.len() - MOST_GAPS));
        }
    }
    let least = if arguments.deny_warnings { Severity::Warning } else { Severity::Error };
    Ok(status.max(report::status(&reports.all, least)))
}

/// A misspelt binding must be refused before any file is changed.
fn verify_before_writing(found: &[Found], bindings: &Bindings) -> Result<(), JobError> {
    let mut bindable = Bindable::default();
    for file in found {
        if let Ok(opened) = Opened::with_options(&file.path, &bindings.on_top_of(file.config.options_for(&file.path))) {
            bindable.add(Bindable::of(&opened.analysis));
        }
    }
    Ok(bindings.verify(&bindable)?)
}

fn check_file(arguments: &Arguments, bindings: &Bindings, file: &Found, is_alone: bool) -> Result<Outcome, JobError> {
    let fixing = match (arguments.fix, arguments.unsafe_fixes) {
        (false, _) => Fixing::None,
        (true, false) => Fixing::Safe,
        (true, true) => Fixing::All,
    };
    let options = bindings.on_top_of(file.config.options_for(&file.path));
    let inputs = arguments.inputs.clone().or_else(|| file.config.real_inputs_for(&file.path));
    let spot_checks = match &inputs {
        _ if arguments.no_kernels => SpotChecks::Off,
        Some(inputs) => SpotChecks::RealInputs(inputs),
        None => SpotChecks::MadeUpInputs,
    };
    let work = |control: &Control| check(&file.path, &options, fixing, spot_checks, control);
    let Checked { opened, applied, notes } =
        if is_alone { with_progress(Steps::Named("nodes run"), work)? } else { work(&Control::default())? };
    let bindable = if bindings.has_names() { Bindable::of(&opened.analysis) } else { Bindable::default() };
    let mut reports = Reports::of(&opened, arguments.format);
    reports.unchecked = gaps(&opened, &reports.all);
    opened.file.verify()?;
    let has_graph = opened.analysis.models().next().is_some();
    if is_alone {
        opened.leak();
    }
    Ok(Outcome { reports, applied, notes, bindable, has_graph })
}

fn summary(reports: &Reports, files: usize, skips_values: bool) -> String {
    let (has_gaps, reports) = (!reports.unchecked.is_empty(), &reports.all);
    let count = |severity| reports.iter().filter(|report| report.severity == severity).count();
    let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
    let mut line = match (files, errors + warnings) {
        (0, 0) => "No graph found.".into(),
        (_, 0) if skips_values => format!(
            "No faults in the shapes and types of {}; --no-kernels left the values unchecked.",
            counted(files, "file")
        ),
        (_, 0) if has_gaps => {
            format!("0 errors and 0 warnings in {}, but some values went unchecked.", counted(files, "file"))
        }
        (_, 0) => format!("No faults in {}.", counted(files, "file")),
        _ => {
            format!("{} and {} in {}.", counted(errors, "error"), counted(warnings, "warning"), counted(files, "file"))
        }
    };
    let fixable = reports.iter().filter(|report| !report.fixes.is_empty());
    let safe = fixable.clone().filter(|report| report.fixes.iter().any(|fix| fix.safe)).count();
    let unsafe_only = fixable.count() - safe;
    if safe > 0 {
        line += &format!(" --fix applies {}.", counted(safe, "fix"));
    }
    if unsafe_only > 0 {
        line += &format!(" --fix --unsafe-fixes applies {} that may change results.", counted(unsafe_only, "fix"));
    }
    line
}
