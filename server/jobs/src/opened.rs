//! One file, read and analysed under its settings.

use std::path::{Path, PathBuf};

use tensorlint_analysis::{Analysis, Options};
use tensorlint_formats::{File, Source};
use tensorlint_graph::Dialect;

use crate::JobError;
use crate::settings::{Bindable, Bindings, Config};

pub struct Opened {
    pub path: PathBuf,
    pub file: File,
    pub analysis: Analysis,
}

impl Opened {
    /// The file at `path`, under its `tensorlint.toml` and `bindings`. It must hold a graph that the bindings suit.
    pub fn open(path: &Path, bindings: &Bindings, ignore_declared: bool) -> Result<Opened, JobError> {
        let options = bindings.on_top_of(Config::discover(path)?.options_for(path));
        let opened = Opened::with_options(path, &Options { ignore_declared, ..options })?;
        opened.file.verify()?;
        if opened.analysis.models().next().is_none() {
            return Err(JobError::NoGraph(path.to_owned()));
        }
        if bindings.has_names() {
            bindings.verify(&Bindable::of(&opened.analysis))?;
        }
        Ok(opened)
    }

    pub fn with_options(path: &Path, options: &Options) -> Result<Opened, JobError> {
        let file = tensorlint_formats::load(path)?;
        let analysis = Analysis::new(file.document().clone(), options);
        Ok(Opened { path: path.to_owned(), file, analysis })
    }

    /// False for a program that holds ONNX text, and for another framework's file.
    pub fn is_one_onnx_model(&self) -> bool {
        let document = self.file.document();
        let is_whole = |source: &dyn Source| source.extent() == (0..document.text().len_bytes());
        self.file.is_binary()
            || document.sources().any(|source| is_whole(source) && source.model().dialect == Dialect::Onnx)
    }

    /// Leaves its memory to the end of the process. Freeing a huge graph takes a good part of the time that reading it did.
    pub fn leak(self) {
        std::mem::forget(self);
    }
}
