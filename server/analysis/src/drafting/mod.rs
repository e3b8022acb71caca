//! What a check works with: the model that it is given, the drafts that it makes, and its own definition.

mod checked;
mod definition;
mod draft;

pub(crate) use checked::Checked;
pub(crate) use definition::{DeclarationWatcher, NodeWatcher};
pub use definition::{Definition, Group};
pub use draft::Elsewhere;
pub(crate) use draft::{Draft, Merging, on_trip};
