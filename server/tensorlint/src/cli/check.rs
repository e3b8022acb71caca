//! `tensorlint check`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use rayon::prelude::*;
use tensorlint_analysis::{Analysis, Control};
use tensorlint_formats::Severity;

use super::bindings::{Bindable, Bindings};
use super::files::{self, Found};
use super::report::{self, Format, Report};
use super::{Finished, Status, counted, fail, note, print, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// Models, source files that hold ONNX text, other frameworks' graphs, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Apply the fixes that leave results unchanged, and report what is left
    #[arg(long)]
    fix: bool,
    /// With --fix, also apply the fixes that change what the graph computes
    #[arg(long, requires = "fix")]
    unsafe_fixes: bool,
    /// Skip the spot-checks that run the graph on sample inputs
    #[arg(long)]
    no_kernels: bool,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    bindings: Bindings,
}

/// What came of one file.
#[derive(Default)]
struct Checked {
    reports: Vec<Report>,
    /// The titles of the fixes that were applied.
    applied: Vec<String>,
    /// What the user should know about the file that was written.
    notes: Vec<String>,
    bindable: Bindable,
    has_graph: bool,
}

pub fn run(arguments: &Arguments) -> Finished {
    let found = files::find(&arguments.paths, files::GRAPH_ENDINGS)?;
    if arguments.fix && !arguments.bindings.is_empty() {
        // A misspelt binding must be refused before any file is changed.
        let mut bindable = Bindable::default();
        found
            .iter()
            .filter_map(|file| analyse(arguments, file).ok())
            .for_each(|analysis| bindable.add(Bindable::of(&analysis)));
        arguments.bindings.verify(&bindable)?;
    }
    let is_alone = found.len() == 1;
    let guarded = |file: &Found| {
        let checked = catch_unwind(AssertUnwindSafe(|| check(arguments, file, is_alone)));
        checked.unwrap_or_else(|_| Ok(Checked { reports: vec![Report::of_panic(&file.path)], ..Checked::default() }))
    };
    let results: Vec<_> =
        if is_alone { found.iter().map(guarded).collect() } else { found.par_iter().map(guarded).collect() };

    let (mut status, mut all, mut graphs) = (Status::Clean, Checked::default(), 0);
    for (file, result) in found.iter().zip(results) {
        match result {
            Ok(checked) => {
                checked.applied.iter().for_each(|title| note(&format!("fixed {}: {title}", file.path.display())));
                warn(&checked.notes);
                graphs += usize::from(checked.has_graph);
                all.reports.extend(checked.reports);
                all.bindable.add(checked.bindable);
            }
            Err(message) => status = fail(&message),
        }
    }
    if status == Status::Clean && !arguments.fix {
        arguments.bindings.verify(&all.bindable)?;
    }
    print(|out| report::write(out, arguments.format, &all.reports))?;
    if arguments.format == Format::Text && (graphs > 0 || status == Status::Clean) {
        note(&summary(&all.reports, graphs));
    }
    let least = if arguments.deny_warnings { Severity::Warning } else { Severity::Error };
    Ok(status.max(report::status(&all.reports, least)))
}

fn analyse(arguments: &Arguments, file: &Found) -> Result<Analysis, String> {
    let loaded = tensorlint_formats::load(&file.path)?;
    Ok(Analysis::new(loaded.document().clone(), &arguments.bindings.options(&file.config, &file.path)))
}

fn check(arguments: &Arguments, file: &Found, is_alone: bool) -> Result<Checked, String> {
    let options = arguments.bindings.options(&file.config, &file.path);
    let mut loaded = tensorlint_formats::load(&file.path)?;
    let mut analysis = Analysis::new(loaded.document().clone(), &options);
    let (mut applied, mut notes) = (Vec::new(), Vec::new());
    if arguments.fix {
        (analysis, applied) = analysis.fix_all(arguments.unsafe_fixes);
    }
    if !applied.is_empty() {
        notes = loaded.save(analysis.document())?;
        // Positions refer to the file as it now is, and the view of a binary is laid out afresh.
        loaded = tensorlint_formats::load(&file.path)?;
        analysis = Analysis::new(loaded.document().clone(), &options);
    }
    if !arguments.no_kernels {
        // Nothing else holds the flag that cancels.
        let _ = analysis.probe(&Control::default());
    }
    let bindable = if arguments.bindings.is_empty() { Bindable::default() } else { Bindable::of(&analysis) };
    let reports = report::of(&file.path, &analysis, arguments.format);
    loaded.verify()?;
    let has_graph = analysis.models().next().is_some();
    if is_alone {
        // Freeing a huge graph takes a good part of the time that reading it did, and the process is about to end.
        std::mem::forget((analysis, loaded));
    }
    Ok(Checked { reports, applied, notes, bindable, has_graph })
}

fn summary(reports: &[Report], files: usize) -> String {
    let count = |severity| reports.iter().filter(|report| report.severity == severity).count();
    let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
    let mut line = match (files, errors + warnings) {
        (0, 0) => "No graph found.".into(),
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
