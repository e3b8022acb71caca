//! The user's own Python line for a place in an exported model.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use serde::Serialize;
use tensorlint_analysis::{Analysis, Diagnostic, Tracer};
use tensorlint_formats::origins::{Origin, Origins, RecordedFile};

use crate::workspace::{LocalFile, Workspace, project_of};

/// Its JSON form is public.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SourceLine {
    /// The project's file if the line was found in it, and else the path that the model records.
    pub file: String,
    pub line: usize,
    pub is_found: bool,
    pub function: String,
    pub code: Option<String>,
    /// The path of the innermost module, unless that is the whole model.
    pub module: Option<String>,
    /// How many blanks the line starts with, if it was found.
    #[serde(skip)]
    pub indent: usize,
}

impl SourceLine {
    /// `net.py:27`
    pub fn briefly(&self) -> String {
        format!("{}:{}", self.file.rsplit(['/', '\\']).next().unwrap_or_default(), self.line)
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)?;
        self.module.iter().try_for_each(|module| write!(formatter, " in {module}"))
    }
}

/// Finds the lines for one analysis. It looks for Python files only once a node turns out to have a stack trace.
pub struct SourceFinder<'a> {
    analysis: &'a Analysis,
    origins: OnceLock<Origins<'a>>,
    workspace: &'a dyn Fn() -> Arc<Workspace>,
    recorded: OnceLock<Vec<RecordedFile>>,
    found: HashMap<Arc<str>, Option<LocalFile>>,
    /// Paths are given from this folder, if they are in it.
    base: Option<PathBuf>,
}

/// For a command: the project around a model, listed once in the life of the process.
pub fn project_around(model: &Path) -> Arc<Workspace> {
    static LISTED: LazyLock<Mutex<HashMap<PathBuf, Arc<Workspace>>>> = LazyLock::new(Mutex::default);
    let root = project_of(model, std::env::current_dir().ok().as_deref());
    let mut listed = LISTED.lock().unwrap_or_else(PoisonError::into_inner);
    listed.entry(root.clone()).or_insert_with(|| Arc::new(Workspace::list(&[root]))).clone()
}

impl<'a> SourceFinder<'a> {
    pub fn new(analysis: &'a Analysis, workspace: &'a dyn Fn() -> Arc<Workspace>, base: Option<PathBuf>) -> Self {
        let (origins, recorded, found) = Default::default();
        SourceFinder { analysis, origins, workspace, recorded, found, base }
    }

    fn origins(&self) -> &Origins<'a> {
        self.origins.get_or_init(|| self.analysis.document().origins())
    }

    /// For the item at `offset` of the text, in the document's model at position `model`.
    pub fn at(&mut self, model: usize, offset: usize) -> Option<SourceLine> {
        let origin = self.tracer(model)?.at(offset)?;
        self.line_of(&origin)
    }

    pub fn of_diagnostic(&mut self, diagnostic: &Diagnostic) -> Option<SourceLine> {
        let origin = self.tracer(diagnostic.source)?.of_diagnostic(diagnostic)?;
        self.line_of(&origin)
    }

    fn tracer(&self, model: usize) -> Option<Tracer<'_>> {
        let origins = Some(self.origins()).filter(|origins| !origins.is_empty())?;
        let (source, inference) = self.analysis.model(model)?;
        Some(Tracer { origins, source, inference })
    }

    pub fn line_of(&mut self, origin: &Origin) -> Option<SourceLine> {
        let frame = origin.frame()?;
        let mut source = SourceLine {
            file: frame.file.to_string(),
            line: frame.line,
            is_found: false,
            function: frame.function.to_string(),
            code: frame.code.as_deref().map(str::to_owned),
            module: origin.module().map(str::to_owned),
            indent: 0,
        };
        if !self.found.contains_key(&frame.file) {
            self.found.insert(frame.file.clone(), self.find(&frame.file));
        }
        if let Some(local) = &self.found[&frame.file]
            && let Some(&line) = local.lines.get(&frame.line)
        {
            let written = local.text.lines().nth(line - 1).unwrap_or_default();
            let path = self.base.as_ref().and_then(|base| local.path.strip_prefix(base).ok()).unwrap_or(&local.path);
            (source.file, source.line, source.is_found) = (path.display().to_string(), line, true);
            source.code = Some(written.trim().to_owned());
            source.indent = written.chars().take_while(|letter| letter.is_whitespace()).count();
        }
        Some(source)
    }

    fn find(&self, path: &str) -> Option<LocalFile> {
        let recorded = self.recorded.get_or_init(|| self.origins().files()).iter().find(|it| *it.path == *path)?;
        (self.workspace)().find(recorded, self.analysis.document().context().path.as_deref()?)
    }
}
