//! Internal to tensorlint, with no stable API: editor features as plain data.
//!
//! Features that need types are methods of a [`Snapshot`]; those that need only the text are functions of a
//! [`Document`](tensorlint_formats::Document). Positions are byte offsets, and nothing here knows a protocol.
//! What an editor asks for at every move of the cursor costs what it shows, not what the file holds.

mod completion;
mod cursor;
mod diff;
pub mod exports;
mod folding;
mod hints;
mod hover;
mod interface;
mod markup;
mod mentions;
mod outline;
mod picture;
mod refactor;
mod rename;
mod short_names;
mod show;
mod signature;
mod snapshot;
mod structure;
mod subject;
mod tokens;

pub use completion::{Candidate, CandidateKind, Completions};
pub use diff::difference;
pub use folding::{Fold, Opening, folds, opening};
pub use hints::{Hint, HintKind, HintOptions};
pub use interface::{Interface, NamedDim};
pub use markup::{Markup, excerpt};
pub use mentions::Mention;
pub use outline::{Entry, EntryKind, outline};
pub use picture::{Drawn, Edge, Focus, Match, Picture, Vertex, VertexKind};
pub use refactor::{Action, Refactoring};
pub use short_names::ShortName;
pub use signature::{Parameter, Signature, signature_at};
pub use snapshot::Snapshot;
pub use structure::selections;
pub use tokens::{SemanticToken, TokenClass};
