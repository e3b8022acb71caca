//! The protobuf wire format, without generated code.
//!
//! Generated readers copy every weight and drop unknown fields. This one borrows from the mapped file, and a
//! [`Message`] writes back whatever it did not look into.

mod message;
pub mod schema;
mod wire;

pub use message::{Message, Value};
pub use wire::{Field, Malformed, Parsed, Wire};

/// The largest message that protobuf libraries read.
pub const SIZE_LIMIT: usize = i32::MAX as usize;
