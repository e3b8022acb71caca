//! Checking one file, and fixing it.

use std::path::Path;

use tensorlint_analysis::{Control, Options};

use crate::{JobError, Opened};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixing {
    None,
    /// The fixes that leave results unchanged.
    Safe,
    All,
}

pub struct Checked {
    /// The file as it is after the fixes.
    pub opened: Opened,
    /// The titles of the fixes that were applied.
    pub applied: Vec<String>,
    /// What the user should know about the file that was written.
    pub notes: Vec<String>,
}

pub fn check(path: &Path, options: &Options, fixing: Fixing, spot_checks: bool) -> Result<Checked, JobError> {
    let mut checked = Checked { opened: Opened::with_options(path, options)?, applied: Vec::new(), notes: Vec::new() };
    if fixing != Fixing::None && !checked.opened.file.is_read_only() {
        let (fixed, applied) = checked.opened.analysis.fix_all(fixing == Fixing::All);
        if !applied.is_empty() {
            let notes = checked.opened.file.save(fixed.document())?;
            // Positions refer to the file as it now is, and the view of a binary is laid out afresh.
            checked = Checked { opened: Opened::with_options(path, options)?, applied, notes };
        }
    }
    if spot_checks {
        // Nothing else holds the flag that cancels.
        let _ = checked.opened.analysis.probe(&Control::default());
    }
    Ok(checked)
}
