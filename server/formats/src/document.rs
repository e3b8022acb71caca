//! A file's text and the models in it, kept in step through edits.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ropey::Rope;
use tensorlint_graph::Model;

use crate::backing::{self, Cache};
use crate::change::Change;
use crate::embedded::Program;
use crate::frameworks::torch;
use crate::hidden_names::HiddenNames;
use crate::markers::Markers;
use crate::onnx_binary::BinarySource;
use crate::onnx_text::{self, Effort, FormatError, Options, TextModel};
use crate::origins::{Origins, Recorded};
use crate::source::{Graphs, Unwritten, no_graphs};
use crate::table::{self, Framework, Reader};
use crate::unreadable::{self, Unreadable};
use crate::{Context, Source, TextEdit};

#[derive(Clone)]
enum Content {
    Text(TextModel),
    Program(Program),
    /// Another framework's file, with what has read it.
    Framework(&'static Framework, Arc<dyn Graphs>),
    /// Read afresh after every edit.
    Whole(Arc<dyn Graphs>),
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
        let rope = rope_of(text);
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
        let content = Content::Whole(Arc::new(vec![Unwritten(model)]));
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
        let mut last_change = None;
        for edit in edits.iter().rev() {
            let character = |offset: usize| self.rope.byte_to_char(offset.min(self.rope.len_bytes()));
            let characters = character(edit.range.start)..character(edit.range.end.max(edit.range.start));
            let range = self.rope.char_to_byte(characters.start)..self.rope.char_to_byte(characters.end);
            self.rope.remove(characters.clone());
            self.rope.insert(characters.start, &edit.text);
            self.markers.edit(&self.rope, range.clone(), edit.text.len());
            let change = *last_change.insert(Change::new(range.clone(), edit.text.len()));
            match &mut self.content {
                Content::Program(program) if !is_stale => match program.fixed(&self.rope, change) {
                    Some(fixed) => *program = fixed,
                    None => is_stale = true,
                },
                Content::Text(model) if !is_stale && unreadable::recognise(&self.rope).is_none() => {
                    *model = model.edited(&self.rope, range, edit.text.len());
                }
                _ => is_stale = true,
            }
        }
        if is_stale {
            self.content = self.read_again(last_change.filter(|_| edits.len() == 1));
        }
    }

    /// The content of the present text. `change` is all that has been done to that, if it is known.
    fn read_again(&self, change: Option<Change>) -> Content {
        let text = String::from(&self.rope);
        match (&self.content, change) {
            (Content::Program(program), _) if table::framework_of(&text).is_none() => {
                return Content::Program(program.with_text(&text));
            }
            (Content::Framework(framework, graphs), Some(change)) => {
                if table::framework_of(&text).is_some_and(|now| std::ptr::eq(now, *framework))
                    && let Some(edited) = graphs.edited(&text, change, &self.context)
                {
                    return Content::Framework(framework, edited);
                }
            }
            _ => {}
        }
        read(&text, &self.rope, &self.context)
    }

    /// The same text with only the model at position `source`, if it is a program that holds several.
    pub fn with_only(&self, source: usize) -> Option<Document> {
        let Content::Program(program) = &self.content else { return None };
        let content = Content::Program(program.with_only(source).filter(|_| program.models.len() > 1)?);
        Some(Document { content, markers: self.markers.within(self.source(source)?.extent()), ..self.clone() })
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
        let count = match &self.content {
            Content::Text(_) | Content::Binary(_) => 1,
            Content::Program(program) => program.models.len(),
            Content::Framework(_, graphs) | Content::Whole(graphs) => graphs.count(),
        };
        (0..count).filter_map(|index| self.source(index))
    }

    /// The one of [`Document::sources`] at `index`.
    pub fn source(&self, index: usize) -> Option<&dyn Source> {
        match &self.content {
            Content::Text(model) if index == 0 => Some(model),
            Content::Binary(source) if index == 0 => Some(&**source),
            Content::Text(_) | Content::Binary(_) => None,
            Content::Program(program) => Some(program.models.get(index)?),
            Content::Framework(_, graphs) | Content::Whole(graphs) => graphs.get(index),
        }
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

/// Builds the halves of a long text at once.
fn rope_of(text: &str) -> Rope {
    const LONG: usize = 4 << 20;
    match text.split_at_checked(text.len() / 2).filter(|_| text.len() > LONG) {
        Some((first, second)) => {
            let (mut rope, rest) = rayon::join(|| Rope::from_str(first), || Rope::from_str(second));
            rope.append(rest);
            rope
        }
        None => Rope::from_str(text),
    }
}

fn read(text: &str, rope: &Rope, context: &Context) -> Content {
    let extension = context.extension();
    let reader = table::reader_for(&extension);
    let is_named_onnx = matches!(reader, Some(Reader::OnnxText | Reader::OnnxBinary));
    // A file with no extension goes by its content.
    if (!is_named_onnx || context.path.as_deref().and_then(Path::extension).is_none())
        && let Some(framework) = table::framework_of(text)
    {
        return Content::Framework(framework, (framework.read)(text, context));
    } else if let Some(Reader::Program(language)) = reader {
        return Content::Program(Program::read(text, language, context.folder().map(Path::to_path_buf)));
    }
    // An editor says `onnx` of all that is meant as ONNX text, whatever its name.
    if matches!(extension.as_str(), "json" | "xml") || (context.language.is_some() && !is_named_onnx) {
        return Content::Whole(no_graphs());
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
        return Content::Whole(Arc::new(vec![Unreadable::new(fault, text.len())]));
    }
    let options = Options { folder: context.folder().map(Path::to_path_buf), ..Options::default() };
    Content::Text(TextModel::read(text, rope.clone(), Arc::new(options)))
}
