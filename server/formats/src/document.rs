//! A file's text and the models in it, kept in step through edits.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ropey::Rope;
use tensorlint_graph::Model;

use crate::backing::{self, Cache};
use crate::embedded::Program;
use crate::frameworks::torch;
use crate::hidden_names::HiddenNames;
use crate::markers::Markers;
use crate::onnx_binary::BinarySource;
use crate::onnx_text::{self, Effort, FormatError, Options, TextModel};
use crate::origins::{Origins, Recorded};
use crate::source::Unwritten;
use crate::table::{self, Reader};
use crate::unreadable::{self, Unreadable};
use crate::{Context, Source, TextEdit};

#[derive(Clone)]
enum Content {
    Text(TextModel),
    Program(Program),
    /// Read afresh after every edit.
    Whole(Vec<Arc<dyn Source>>),
    /// Its text is its view, made on demand. The first edit makes it ordinary text.
    Binary(Arc<BinarySource>),
}

/// One version of a file. Cloning is cheap, and the clone is unaffected by later edits.
#[derive(Clone)]
pub struct Document {
    rope: Rope,
    context: Arc<Context>,
    content: Content,
    markers: Markers,
    hidden_names: Arc<Cache<HiddenNames>>,
    origins: Arc<Cache<Recorded>>,
}

impl Document {
    /// Reads a text. Whatever is wrong with it is among its sources' faults.
    pub fn open(text: &str, context: &Context) -> Self {
        let rope = Rope::from_str(text);
        Self {
            content: read(text, &rope, context),
            rope,
            context: Arc::new(context.clone()),
            markers: Markers::of(text),
            hidden_names: Arc::default(),
            origins: Arc::default(),
        }
    }

    /// A document of a model that has no text, such as an edited one, for the same file as `self`.
    pub fn with_model(&self, model: Model) -> Self {
        let content = Content::Whole(vec![Arc::new(Unwritten(model))]);
        Self {
            rope: Rope::new(),
            context: self.context.clone(),
            content,
            markers: Markers::default(),
            hidden_names: Arc::default(),
            origins: Arc::default(),
        }
    }

    pub(crate) fn of_binary(source: Arc<BinarySource>, context: Context) -> Self {
        Self {
            rope: Rope::new(),
            context: Arc::new(context),
            content: Content::Binary(source),
            markers: Markers::default(),
            hidden_names: Arc::default(),
            origins: Arc::default(),
        }
    }

    /// Replaces the bytes in `range`, which is clamped to the text and to whole characters.
    pub fn edit(&mut self, range: Range<usize>, text: &str) {
        self.apply(&[TextEdit { range, text: text.into() }]);
    }

    /// Makes edits that are sorted and do not overlap, and whose ranges all refer to the present text.
    pub fn apply(&mut self, edits: &[TextEdit]) {
        if let Content::Binary(source) = &self.content {
            *self = source.document().clone();
        }
        // Past a few thousand edits, one fresh read costs less than following each.
        let mut is_stale = edits.len() > 4096;
        for edit in edits.iter().rev() {
            let character = |offset: usize| self.rope.byte_to_char(offset.min(self.rope.len_bytes()));
            let characters = character(edit.range.start)..character(edit.range.end.max(edit.range.start));
            let range = self.rope.char_to_byte(characters.start)..self.rope.char_to_byte(characters.end);
            self.rope.remove(characters.clone());
            self.rope.insert(characters.start, &edit.text);
            self.markers.edit(&self.rope, range.clone(), edit.text.len());
            match &mut self.content {
                Content::Text(model) if !is_stale && unreadable::recognise(&self.rope).is_none() => {
                    *model = model.edited(&self.rope, range, edit.text.len());
                }
                _ => is_stale = true,
            }
        }
        if is_stale {
            let text = String::from(&self.rope);
            self.content = match &self.content {
                Content::Program(program) if table::framework_of(&text).is_none() => {
                    Content::Program(program.with_text(&text))
                }
                _ => read(&text, &self.rope, &self.context),
            };
        }
    }

    /// The text.
    pub fn text(&self) -> &Rope {
        if let Content::Binary(source) = &self.content { source.document().text() } else { &self.rope }
    }

    /// Whether it is a binary model, whose text is only a view.
    pub fn is_binary(&self) -> bool {
        matches!(self.content, Content::Binary(_))
    }

    /// The offsets at which the text says `tensorlint:`, ascending.
    pub fn directives(&self) -> &[usize] {
        &self.markers.0
    }

    /// The values that are named where the text does not show it, in the binary model that it stands for.
    pub fn hidden_names(&self) -> Arc<HiddenNames> {
        self.hidden_names.get(&self.context, |path| backing::read_model(path, &self.rope, HiddenNames::of_model))
    }

    /// The Python lines that its nodes were exported from.
    pub fn origins(&self) -> Origins<'_> {
        Origins::new(self, self.origins.get(&self.context, |path| Recorded::read(path, &self.rope)))
    }

    /// Where the text comes from.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The models in the file, in its order. An ordinary Python, JSON or XML file has none.
    pub fn sources(&self) -> impl Iterator<Item = &dyn Source> {
        let sources: Vec<&dyn Source> = match &self.content {
            Content::Text(model) => vec![model],
            Content::Program(program) => program.models.iter().map(|model| model as &dyn Source).collect(),
            Content::Binary(source) => vec![&**source],
            Content::Whole(sources) => sources.iter().map(|source| &**source).collect(),
        };
        sources.into_iter()
    }

    /// How much reading the last edit took, if the file is ONNX text.
    pub fn effort(&self) -> Option<Effort> {
        if let Content::Text(model) = &self.content { Some(model.effort) } else { None }
    }
}

/// The edits that lay a file of ONNX text out in the standard way. They change only white space.
pub fn format(document: &Document) -> Result<Vec<TextEdit>, FormatError> {
    match &document.content {
        Content::Text(model) => onnx_text::format(model),
        _ => {
            let mut faults = document.sources().flat_map(Source::faults);
            let unreadable = faults.find(|fault| fault.code == tensorlint_graph::code::UNREADABLE_FILE);
            Err(unreadable.map_or(FormatError::NotOnnxText, |fault| FormatError::Syntax(Box::new(fault))))
        }
    }
}

fn read(text: &str, rope: &Rope, context: &Context) -> Content {
    let extension = context.extension();
    let reader = table::reader_for(&extension);
    let is_named_onnx = matches!(reader, Some(Reader::OnnxText | Reader::OnnxBinary));
    // A file with no extension goes by its content.
    if (!is_named_onnx || context.path.as_deref().and_then(Path::extension).is_none())
        && let Some(read_graphs) = table::framework_of(text)
    {
        return Content::Whole(read_graphs(text, context));
    } else if let Some(Reader::Program(language)) = reader {
        return Content::Program(Program::read(text, language, context.folder().map(Path::to_path_buf)));
    }
    // An editor says `onnx` of all that is meant as ONNX text, whatever its name.
    if matches!(extension.as_str(), "json" | "xml") || (context.language.is_some() && !is_named_onnx) {
        return Content::Whole(Vec::new());
    }
    let mut fault = unreadable::recognise(rope);
    if fault.is_none() && !context.is_named_onnx() {
        fault = unreadable::unless_evident(text, rope);
    }
    // A log may run on for long before it comes to its program.
    if fault.is_some() && !context.is_named_onnx() && torch::recognises(text) {
        return Content::Whole(torch::read(text, context));
    }
    if let Some(fault) = fault {
        return Content::Whole(vec![Arc::new(Unreadable::new(fault, text.len()))]);
    }
    let options = Options { folder: context.folder().map(Path::to_path_buf), ..Options::default() };
    Content::Text(TextModel::read(text, rope.clone(), Arc::new(options)))
}
