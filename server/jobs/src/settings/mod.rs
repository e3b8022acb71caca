//! What the user asks for: in `tensorlint.toml`, and on top of that with flags or in the editor.

mod bindings;
mod config;
mod config_file;

pub use bindings::{Bindable, Bindings, UnknownBinding};
pub use config::{Config, ConfigError, FILE_NAME};
pub use config_file::{UnknownTarget, target};
