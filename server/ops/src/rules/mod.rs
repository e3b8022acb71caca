//! What rules and kernels are written with, and the steps that surround them.

mod call;
mod check;
mod computed;
mod cx;
mod frame;
mod marks;
mod moved;
mod ranges;
mod require;
mod run;
mod usage;
mod widened;

pub use call::Call;
pub use check::conforms;
pub use cx::{Cx, Given};
pub(crate) use frame::Frame;
pub(crate) use marks::Marks;
pub use run::Run;
