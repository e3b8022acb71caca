//! All that makes up one diagnostic: its code, its usual severity, its page, its checks and its fixes.

use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Decl, Part, Place, Role};
use tensorlint_ops::{Fault, Outcome, Site, Target, Witness};

use super::checked::Checked;
use super::draft::Draft;
use crate::engine::{ItemView, ScopeView};

/// The header that an example gets if it has none.
const HEADER: &str = "<ir_version: 10, opset_import: [\"\" : 21]>\n";

/// The part of the manual that a diagnostic is listed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Shapes,
    Values,
    Operators,
    Structure,
    Targets,
    Files,
}

impl Group {
    pub fn title(self) -> &'static str {
        match self {
            Group::Shapes => "Shapes",
            Group::Values => "Dtypes and values",
            Group::Operators => "Operators",
            Group::Structure => "Graph structure",
            Group::Targets => "Targets and references",
            Group::Files => "Files",
        }
    }
}

type ItemCheck = for<'a> fn(Checked<'a>, &ItemView<'a>, &mut Vec<Draft<'a>>);
type GraphCheck = for<'a> fn(Checked<'a>, &ScopeView<'a>, &mut Vec<Draft<'a>>);
type FaultHook = for<'a> fn(Checked<'a>, &mut Draft<'a>, &ItemView<'a>, &Fault);
pub(crate) type NodeWatcher = fn(&Site<'_>, &Outcome, &[Target]) -> bool;
pub(crate) type DeclarationWatcher = fn(Role, &Decl, bool) -> bool;

pub struct Definition {
    pub code: Code,
    /// The usual one. Some codes are more or less severe by what can be proved.
    pub severity: Severity,
    pub group: Group,
    /// Markdown: a line of summary, prose, and then a fenced `bad` example and a `good` one. The word `bad` may be
    /// followed by `--target NAME` and `--dim N=4`.
    pub(crate) page: &'static str,
    /// Picks nodes for `check_item` that have no fault or witness of their own.
    pub(crate) watches_node: Option<NodeWatcher>,
    /// The same for declarations. The last argument says whether it is in the main graph.
    pub(crate) watches_declaration: Option<DeclarationWatcher>,
    /// Looks at each item that has a fault or a witness, or that any check watches.
    pub(crate) check_item: Option<ItemCheck>,
    /// Looks at each graph as it is written. It is not run again for each call of a function.
    pub(crate) check_graph: Option<GraphCheck>,
    /// Says how the draft of a rule's fault with this code merges, and where its trails start.
    pub(crate) prepare_fault: Option<FaultHook>,
    /// Adds fixes and explanations to such a draft, once it is known to be shown.
    pub(crate) fix_fault: Option<FaultHook>,
    /// The same in another framework's file, where a fix is text in that file's own syntax.
    pub(crate) fix_framework_fault: Option<FaultHook>,
    /// The message for a kernel's witness with this code. It gives `None` if what was lost is not missed.
    pub(crate) word_witness: Option<fn(&ItemView<'_>, &Witness) -> Option<String>>,
}

impl Definition {
    pub(crate) const fn new(code: Code, severity: Severity, group: Group, page: &'static str) -> Definition {
        Definition {
            code,
            severity,
            group,
            page,
            watches_node: None,
            watches_declaration: None,
            check_item: None,
            check_graph: None,
            prepare_fault: None,
            fix_fault: None,
            fix_framework_fault: None,
            word_witness: None,
        }
    }

    /// A draft about a place that is in no node or declaration.
    pub(crate) fn at<'a>(&self, place: Place, message: impl Into<String>) -> Draft<'a> {
        Draft::new(self.code, self.severity, place, message)
    }

    /// A draft about a part of a node or declaration.
    pub(crate) fn on<'a>(&self, item: &ItemView<'a>, part: Part, message: impl Into<String>) -> Draft<'a> {
        self.at(item.id().at(part), message).about(item)
    }

    /// One line.
    pub fn summary(&self) -> &'static str {
        self.page.lines().next().unwrap_or_default()
    }

    /// Markdown.
    pub fn explanation(&self) -> &'static str {
        self.page[self.summary().len()..].split("```bad").next().unwrap_or_default().trim()
    }

    /// A model that gets this diagnostic.
    pub fn bad_example(&self) -> Option<String> {
        Some(with_header(self.fenced("```bad")?.1))
    }

    /// The same model, mended.
    pub fn good_example(&self) -> Option<String> {
        Some(with_header(self.fenced("```good")?.1))
    }

    /// The command-line flags under which the bad example gets this diagnostic.
    pub fn example_flags(&self) -> &'static str {
        self.fenced("```bad").map_or("", |(flags, _)| flags.trim())
    }

    /// The rest of the line that starts with `opening`, and the lines from there to the closing fence.
    fn fenced(&self, opening: &str) -> Option<(&'static str, &'static str)> {
        self.page.split_once(opening)?.1.split_once("```")?.0.split_once('\n')
    }

    /// The whole page, in Markdown.
    pub fn markdown(&self) -> String {
        let (code, summary, severity) = (self.code, self.summary(), self.severity.name());
        let mut page = format!("# {code}\n\n{summary}\n\nUsual severity: {severity}.\n\n{}\n", self.explanation());
        if let Some(bad) = self.bad_example() {
            let flags = self.example_flags();
            let with = if flags.is_empty() { String::new() } else { format!("With `{flags}`:\n\n") };
            page += &format!("\n## Reported\n\n{with}```onnx\n{bad}```\n");
        }
        if let Some(good) = self.good_example() {
            page += &format!("\n## Mended\n\n```onnx\n{good}```\n");
        }
        page
    }
}

fn with_header(example: &str) -> String {
    if example.starts_with('<') { example.into() } else { format!("{HEADER}{example}") }
}
