//! Internal to tensorlint, with no stable API: whole jobs, from settings to plain results.
//!
//! Nothing here prints or knows a protocol. The command line and the language server only translate, and so cannot
//! disagree. The JSON forms of the results are public.

pub mod check;
pub mod diff;
pub mod edit;
pub mod files;
pub mod format;
pub mod infer;
pub mod inputs;
pub mod operate;
pub mod precision;
pub mod report;
pub mod run;
pub mod run_files;
pub mod settings;
pub mod sources;
pub mod summary;
pub mod typed_inputs;
pub mod workspace;

mod error;
mod opened;

pub use error::JobError;
pub use opened::Opened;
