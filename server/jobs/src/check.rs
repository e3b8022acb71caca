//! Checking one file, and fixing it.

use std::path::Path;

use tensorlint_analysis::{Analysis, Control, Options};
use tensorlint_formats::{Severity, is_standard_input};

use crate::inputs::read_real_inputs;
use crate::{JobError, Opened};

const MOST_PROBED_ROUNDS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixing {
    None,
    /// The fixes that leave results unchanged.
    Safe,
    All,
}

/// What to run the graph on.
#[derive(Clone, Copy, Debug)]
pub enum SpotChecks<'a> {
    Off,
    MadeUpInputs,
    /// The inputs in this file or folder.
    RealInputs(&'a Path),
}

pub struct Checked {
    /// The file as it is after the fixes.
    pub opened: Opened,
    /// The titles of the fixes that were applied.
    pub applied: Vec<String>,
    /// What the user should know about the files that were read and written.
    pub notes: Vec<String>,
}

/// `control` counts the nodes that the spot-checks have run.
pub fn check(
    path: &Path,
    options: &Options,
    fixing: Fixing,
    spot_checks: SpotChecks<'_>,
    control: &Control,
) -> Result<Checked, JobError> {
    if fixing != Fixing::None && is_standard_input(path) {
        return Err(JobError::NoFileToChange);
    }
    let mut checked = Checked { opened: Opened::with_options(path, options)?, applied: Vec::new(), notes: Vec::new() };
    let mut given = None;
    // A text that cannot be read has lost inputs, and its own diagnostics say why.
    if let SpotChecks::RealInputs(from) = spot_checks
        && !has_syntax_errors(&checked.opened.analysis)
    {
        let read = read_real_inputs(from, &checked.opened.analysis)?;
        (given, checked.notes) = (Some(read.inputs), read.notes);
    }
    let probe = |analysis: &mut Analysis| {
        if !matches!(spot_checks, SpotChecks::Off) {
            let given = given.as_deref().filter(|given| analysis.admit(given).is_ok());
            // Nothing sets the flag that cancels.
            let _ = analysis.probe_on(given, control);
        }
    };
    if fixing != Fixing::None && !checked.opened.file.is_read_only() {
        let (mut fixed, mut applied) = checked.opened.analysis.fix_all(fixing == Fixing::All);
        // What the spot-checks find has only unsafe fixes, and each may uncover more.
        for _ in 0..if fixing == Fixing::All { MOST_PROBED_ROUNDS } else { 0 } {
            probe(&mut fixed);
            let (further, titles) = fixed.fix_all(true);
            if titles.is_empty() {
                break;
            }
            fixed = further;
            applied.extend(titles);
        }
        if !applied.is_empty() {
            checked.notes.extend(checked.opened.file.save(fixed.document())?);
            // Positions refer to the file as it now is, and the view of a binary is laid out afresh.
            (checked.opened, checked.applied) = (Opened::with_options(path, options)?, applied);
        }
    }
    probe(&mut checked.opened.analysis);
    Ok(checked)
}

fn has_syntax_errors(analysis: &Analysis) -> bool {
    analysis.models().flat_map(|(source, _)| source.faults()).any(|fault| fault.severity == Severity::Error)
}
