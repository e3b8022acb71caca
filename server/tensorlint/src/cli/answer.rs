//! A command's answer in JSON, on standard output or in a file beside the text.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use serde::Serialize;

/// The formats of a command whose answer is no list of diagnostics.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum PlainFormat {
    #[default]
    Text,
    Json,
}

/// For the Python package, which wants both the text and the JSON of one run.
#[derive(clap::Args)]
pub struct JsonFile {
    /// Also write the answer as JSON to this file, which must be new
    #[arg(long, value_name = "FILE", hide = true)]
    json_file: Option<PathBuf>,
}

impl JsonFile {
    pub fn write(&self, answer: &impl Serialize) -> Result<(), String> {
        let Some(path) = &self.json_file else { return Ok(()) };
        let written = OpenOptions::new().write(true).create_new(true).open(path).and_then(|file| {
            let mut out = BufWriter::new(file);
            write_json(&mut out, answer)?;
            out.flush()
        });
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))
    }
}

pub fn write_json(out: &mut dyn Write, answer: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, answer)?;
    writeln!(out)
}
