//! The Python lines that a model's nodes were exported from.
//!
//! | Module | Job |
//! |---|---|
//! | `traces` | Reads the ways in which PyTorch writes a stack trace |
//! | `onnx` | Finds them in a binary model |
//! | `placing` | Finds the recorded lines in a file that has been edited since |
//! | `python` | Outlines such a file |

mod onnx;
mod placing;
pub mod python;
pub(crate) mod traces;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ropey::Rope;
use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::{Dialect, Name, Node, Part};

pub use self::placing::{RecordedFile, common_ending};
use crate::frameworks::torch::archive;
use crate::{Document, Source, backing};

/// How far above a printed node its comment is looked for.
const MOST_LINES_BACK: usize = 2000;
/// What follows `torch/` in the paths of PyTorch's own files, besides names that start with an underscore.
const PYTORCH_FOLDERS: [&str; 9] = ["nn", "fx", "export", "onnx", "jit", "utils", "amp", "autograd", "functional.py"];

/// One call in a stack trace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// As on the machine that exported the model. It is the model's own text, and is never opened.
    pub file: Arc<str>,
    pub line: usize,
    pub function: Arc<str>,
    /// The line without its indent. The TorchScript exporter does not record it.
    pub code: Option<Arc<str>>,
}

impl Frame {
    pub fn file_name(&self) -> &str {
        parts(&self.file).next_back().unwrap_or_default()
    }

    pub fn is_pytorchs(&self) -> bool {
        let mut pairs = parts(&self.file).zip(parts(&self.file).skip(1));
        self.file.starts_with('<') && !self.file.starts_with("<ipython")
            || pairs
                .any(|(folder, next)| folder == "torch" && (next.starts_with('_') || PYTORCH_FOLDERS.contains(&next)))
    }

    pub fn is_the_users(&self) -> bool {
        !self.is_pytorchs() && !parts(&self.file).any(|part| matches!(part, "site-packages" | "dist-packages"))
    }
}

/// The folders and the name in a path of any system.
fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !part.is_empty())
}

/// How a node relates to the call of PyTorch that it came from.
#[derive(Clone, Debug, PartialEq)]
pub enum Lineage {
    /// It is that call, in a graph that nothing has optimized.
    Same,
    /// It is a part of this call, or all that is left of several.
    Call(Arc<TracedCall>),
    /// Only its line is known.
    Unknown,
}

/// A call as it was before the exporter translated and optimized the graph.
#[derive(Debug, PartialEq)]
pub struct TracedCall {
    pub name: String,
    /// Such as `aten.add.Tensor`.
    pub target: String,
    pub operands: Vec<String>,
    /// Whether the optimizer has merged other calls into this one.
    pub is_rewritten: bool,
}

/// Where one node came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    /// The outermost first. Never empty.
    pub frames: Arc<[Frame]>,
    /// The path of each module that it is in, from the empty one of the whole model on.
    pub modules: Arc<[Module]>,
    pub lineage: Lineage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// Such as `blocks.0.attention`.
    pub path: String,
    /// Without its package. It may be empty.
    pub class: String,
}

impl Origin {
    /// The frame to show: the innermost that is the user's, or else the innermost that is not PyTorch's.
    pub fn frame(&self) -> Option<&Frame> {
        traces::preferred(&self.frames)
    }

    /// The path of the innermost module, unless that is the whole model.
    pub fn module(&self) -> Option<&str> {
        self.modules.last().map(|module| module.path.as_str()).filter(|path| !path.is_empty())
    }
}

/// The origins that a binary file holds.
#[derive(Default)]
pub struct Recorded {
    /// By a node's label and by its first result. `None` where nodes of different origins share one.
    by_label: FxHashMap<Name, Option<Origin>>,
    by_result: FxHashMap<Name, Option<Origin>>,
}

impl Recorded {
    pub(crate) fn add(&mut self, label: Name, result: Name, origin: &Origin) {
        for (map, name) in [(&mut self.by_label, label), (&mut self.by_result, result)] {
            if !name.is_empty() {
                let kept = map.entry(name).or_insert_with(|| Some(origin.clone()));
                kept.take_if(|kept| kept != origin);
            }
        }
    }

    /// An edit may rename either, and mostly leaves the label.
    fn of(&self, node: &Node) -> Option<&Origin> {
        let by_result = || self.by_result.get(node.outputs.iter().find(|name| !name.is_empty())?)?.as_ref();
        self.by_label.get(&Name::new(&node.name)).and_then(Option::as_ref).or_else(by_result)
    }

    pub(crate) fn read(path: &Path, text: &Rope) -> Option<Recorded> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pt2")) {
            return archive::origins(path);
        }
        backing::read_model(path, text, onnx::read)
    }
}

/// The origins of a document's nodes.
pub struct Origins<'a> {
    document: &'a Document,
    recorded: Arc<Recorded>,
    /// Whether they are the comments of a printed program.
    are_printed: bool,
}

impl<'a> Origins<'a> {
    pub(crate) fn new(document: &'a Document, recorded: Arc<Recorded>) -> Origins<'a> {
        let is_a_program = document.sources().next().is_some_and(|it| it.model().dialect == Dialect::Torch);
        Origins { document, are_printed: is_a_program && recorded.by_result.is_empty(), recorded }
    }

    /// Whether no node can have one.
    pub fn is_empty(&self) -> bool {
        self.recorded.by_result.is_empty() && !self.are_printed
    }

    pub fn of(&self, source: &dyn Source, node: &Node) -> Option<Origin> {
        if self.are_printed {
            return self.printed(source, node);
        }
        self.recorded.of(node).cloned()
    }

    /// A printed program has a comment above each run of nodes.
    fn printed(&self, source: &dyn Source, node: &Node) -> Option<Origin> {
        let text = self.document.text();
        let line = text.try_byte_to_line(source.locate(node.id.at(Part::Whole))?.start).ok()?;
        for line in text.lines_at(line).reversed().take(MOST_LINES_BACK) {
            let line = String::from(line.slice(..line.len_chars().min(traces::LONGEST_LINE)));
            if line.contains("# File: ") {
                return of_comment(&line);
            } else if line.contains("# No stacktrace") || line.contains("def forward(") {
                break;
            }
        }
        None
    }

    /// Each Python file that a node came from, but PyTorch's own.
    pub fn files(&self) -> Vec<RecordedFile> {
        let mut printed = Vec::new();
        if self.are_printed {
            let (text, mut seen) = (String::from(self.document.text()), FxHashSet::default());
            let comments = text.lines().filter(|line| line.contains("# File: ") && seen.insert(*line));
            printed.extend(comments.filter_map(of_comment));
        }
        files_of(printed.iter().chain(self.recorded.by_result.values().flatten()))
    }
}

fn of_comment(line: &str) -> Option<Origin> {
    let frame = traces::of_comment(&String::from_iter(line.chars().take(traces::LONGEST_LINE)))?;
    Some(Origin { frames: Arc::from([frame]), modules: Arc::default(), lineage: Lineage::Unknown })
}

fn files_of<'a>(origins: impl Iterator<Item = &'a Origin>) -> Vec<RecordedFile> {
    let (mut files, mut seen) = (BTreeMap::<Arc<str>, BTreeMap<usize, Frame>>::new(), FxHashSet::default());
    for origin in origins.filter(|origin| seen.insert(origin.frames.as_ptr())) {
        for frame in origin.frames.iter().filter(|frame| !frame.is_pytorchs()) {
            files.entry(frame.file.clone()).or_default().entry(frame.line).or_insert_with(|| frame.clone());
        }
    }
    files.into_iter().map(|(path, lines)| RecordedFile { path, lines }).collect()
}

/// As [`Origins::files`] for the file at `path`. Of a binary model, it reads little but the stack traces.
pub fn files_in(path: &Path) -> Vec<RecordedFile> {
    match Recorded::read(path, &Rope::new()) {
        Some(recorded) => files_of(recorded.by_result.values().flatten()),
        None => crate::load(path).map(|file| file.document().origins().files()).unwrap_or_default(),
    }
}
