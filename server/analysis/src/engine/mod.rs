//! Incremental inference.
//!
//! A [`Scope`](scope::Scope) holds what is known of one graph. Given a new version of that graph, it finds the changed
//! items by pointer, relinks them, and re-evaluates in graph order from there, stopping where a fact is unchanged.
//! Subgraphs and function calls are scopes of their own, kept on the node that runs them. After any edits, the result
//! equals that of a fresh analysis. All state is copy-on-write, so an [`Inference`] forks in microseconds.

mod bodies;
mod context;
mod declared;
mod deduced;
mod ids;
mod inference;
mod item_fault;
mod link;
mod meaning;
mod memo;
mod mentions;
mod scope;
mod store;
mod view;
mod visit;

pub(crate) use context::Watchers;
pub use context::{Control, Options};
pub use inference::{Inference, Solved};
pub use item_fault::ItemFault;
pub(crate) use scope::HELD_FROM_NODES;
pub use tensorlint_execute::Cancelled;
pub use view::{ItemView, ScopeView, ValueView};
