//! From checks to diagnostics: gathering drafts, merging those of one fault, and publishing the rest.

mod branches;
mod carried;
mod comparison;
mod diagnostic;
mod directives;
mod gather;
mod merge;
mod overridable;
mod publish;
mod spot_checks;
mod syntax;
mod tally;
mod wrong_opset;

pub(crate) use comparison::of_comparison;
pub use diagnostic::{Diagnostic, Related};
pub(crate) use directives::Directives;
pub(crate) use gather::{drafts, text_faults};
pub(crate) use merge::Floods;
pub(crate) use publish::publish;
pub(crate) use spot_checks::add_spot_checks;
pub(crate) use tally::Tally;
