//! An export's shapes and faults, on the lines of the Python module that it came from.
//!
//! | Module | Job |
//! |---|---|
//! | `export` | What is kept of an analysed model |
//! | `runs` | Which nodes each execution of a statement left |
//! | `assigned` | Which of their values is the one that it assigned |
//! | `annotations` | The hints, hovers and faults of one version of the module |

mod annotations;
mod assigned;
mod export;
mod runs;

pub use annotations::{Annotations, Annotator, LineFault, NamedTensor};
pub use export::Export;
