//! An export's shapes and faults, on the lines of the Python module that it came from.
//!
//! | Module | Job |
//! |---|---|
//! | `export` | What is kept of an analysed model |
//! | `runs` | Which nodes each execution of a statement left |
//! | `assigned` | Which of their values is the one that it assigned |
//! | `placed` | Both, for one version of the module |
//! | `annotations` | The hints and hovers that say so |

mod annotations;
mod assigned;
mod export;
mod placed;
mod runs;

pub use annotations::{Annotations, Annotator, NamedTensor};
pub use export::{Export, LineFault};
