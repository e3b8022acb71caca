//! The functions and assignments of a Python module, as far as it takes to tell which node gives each name its value.

use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;
use tree_sitter::{Node, Parser};

/// Methods that keep a tensor's shape, and often leave no node.
const WRAPPERS: [&str; 13] =
    ["contiguous", "clone", "detach", "to", "type", "type_as", "float", "half", "double", "long", "int", "bool", "cpu"];
/// The attributes of a tensor that are no methods.
const TENSOR_ATTRIBUTES: [&str; 7] = ["shape", "dtype", "device", "ndim", "T", "mT", "data"];
/// What an index such as `x[0]` is called among the operations.
pub const INDEXING: &str = "[]";

/// Lines count from 1.
#[derive(Default)]
pub struct Outline {
    /// In the order of their first lines.
    pub functions: Vec<Function>,
    /// Those in functions, that have their lines to themselves.
    pub assignments: Vec<Assignment>,
}

pub struct Function {
    pub name: String,
    pub lines: RangeInclusive<usize>,
    parent: Option<usize>,
    /// How each name is used in it.
    uses: FxHashMap<String, Uses>,
}

#[derive(Default)]
struct Uses {
    count: usize,
    /// As in `outputs[0]` or `outputs.logits`.
    is_taken_apart: bool,
}

pub struct Assignment {
    pub range: Range<usize>,
    pub lines: RangeInclusive<usize>,
    pub function: usize,
    /// One for a plain assignment. `None` for what is no name.
    pub targets: Vec<Option<Target>>,
    pub is_unpacking: bool,
    /// Every operation on the right, by the name of its function or of PyTorch's op for its operator.
    pub operations: Vec<String>,
    /// The last of them, and while that only wraps a value, the one before. Empty if the value is no tensor.
    pub endings: Vec<String>,
    /// How many of the calls may be of modules.
    pub module_calls: usize,
    pub is_in_a_loop: bool,
    /// Whether its function may return without it.
    pub is_conditional: bool,
}

pub struct Target {
    pub name: String,
    pub range: Range<usize>,
}

/// What is around a syntax node.
#[derive(Clone, Copy, Default)]
struct Setting {
    function: Option<usize>,
    is_in_a_loop: bool,
    is_conditional: bool,
}

impl Outline {
    pub fn of(text: &str) -> Outline {
        let (mut parser, mut outline) = (Parser::new(), Outline::default());
        let tree =
            parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok().and_then(|()| parser.parse(text, None));
        let mut waiting = Vec::from_iter(tree.as_ref().map(|tree| (tree.root_node(), Setting::default())));
        while let Some((node, mut setting)) = waiting.pop() {
            outline.visit(text, node, &mut setting);
            let first = waiting.len();
            waiting.extend(node.named_children(&mut node.walk()).map(|child| (child, setting)));
            waiting[first..].reverse();
        }
        outline
    }

    /// The innermost function that holds a line.
    pub fn function_at(&self, line: usize) -> Option<usize> {
        let last = self.functions.partition_point(|function| *function.lines.start() <= line).checked_sub(1);
        std::iter::successors(last, |&index| self.functions[index].parent)
            .find(|&index| self.functions[index].lines.contains(&line))
    }

    pub fn is_read(&self, assignment: &Assignment, target: &Target) -> bool {
        target.name != "_" && self.functions[assignment.function].uses.get(&target.name).is_some_and(|it| it.count > 1)
    }

    /// Whether a name is used as a tuple or a record would be.
    pub fn is_taken_apart(&self, assignment: &Assignment, target: &Target) -> bool {
        self.functions[assignment.function].uses.get(&target.name).is_some_and(|uses| uses.is_taken_apart)
    }

    /// Changes `setting` to that of the node's children.
    fn visit(&mut self, text: &str, node: Node<'_>, setting: &mut Setting) {
        match (node.kind(), setting.function) {
            ("function_definition", parent) => {
                let name = field(node, "name").map_or("", |name| &text[name.byte_range()]).to_owned();
                *setting = Setting { function: Some(self.functions.len()), ..Setting::default() };
                self.functions.push(Function { name, lines: lines_of(node), parent, uses: FxHashMap::default() });
            }
            ("for_statement" | "while_statement", _) => (setting.is_in_a_loop, setting.is_conditional) = (true, true),
            ("if_statement" | "try_statement" | "match_statement", _) => setting.is_conditional = true,
            ("expression_statement", Some(_)) => self.assignments.extend(Assignment::of(text, node, *setting)),
            ("identifier", Some(function)) => self.uses(function, &text[node.byte_range()]).count += 1,
            (_, Some(function)) => {
                for whole in taken_apart(text, node).into_iter().filter(|whole| whole.kind() == "identifier") {
                    self.uses(function, &text[whole.byte_range()]).is_taken_apart = true;
                }
            }
            _ => {}
        }
    }

    fn uses(&mut self, function: usize, name: &str) -> &mut Uses {
        self.functions[function].uses.entry(name.to_owned()).or_default()
    }
}

fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

fn lines_of(node: Node<'_>) -> RangeInclusive<usize> {
    node.start_position().row + 1..=node.end_position().row + 1
}

/// What `node` treats as a tuple or a record, if anything.
fn taken_apart<'t>(text: &str, node: Node<'t>) -> Option<Node<'t>> {
    match node.kind() {
        "subscript" => {
            let index = field(node, "subscript").filter(|_| node.named_child_count() == 2)?;
            field(node, "value").filter(|_| matches!(index.kind(), "integer" | "string" | "unary_operator"))
        }
        "attribute" => {
            let is_called = text[node.end_byte()..].starts_with('(');
            let is_a_tensors = is_called || TENSOR_ATTRIBUTES.contains(&&text[field(node, "attribute")?.byte_range()]);
            field(node, "object").filter(|_| !is_a_tensors)
        }
        "assignment" => field(node, "right").filter(|_| field(node, "left").is_some_and(is_pattern)),
        "for_statement" | "for_in_clause" => field(node, "right"),
        "list_splat" => node.named_child(0),
        _ => None,
    }
}

fn is_pattern(node: Node<'_>) -> bool {
    matches!(node.kind(), "pattern_list" | "tuple_pattern" | "list_pattern")
}

impl Assignment {
    fn of(text: &str, statement: Node<'_>, setting: Setting) -> Option<Assignment> {
        let node = statement.named_child(0).filter(|it| matches!(it.kind(), "assignment" | "augmented_assignment"))?;
        let (left, right) = (field(node, "left")?, field(node, "right")?);
        let before = &text[node.start_byte() - node.start_position().column..node.start_byte()];
        let is_alone = before.trim().is_empty() && !text[node.end_byte()..].trim_start_matches(' ').starts_with(';');
        if !is_alone || statement.has_error() || field(node, "type").is_some() {
            return None;
        }
        let target = |node: Node<'_>| {
            let range = node.byte_range();
            (node.kind() == "identifier").then(|| Target { name: text[range.clone()].to_owned(), range })
        };
        let parts = left.named_children(&mut left.walk()).filter(|part| !part.is_extra()).collect::<Vec<_>>();
        let value = if node.kind() == "assignment" { right } else { node };
        let mut assignment = Assignment {
            range: node.byte_range(),
            lines: lines_of(node),
            function: setting.function?,
            targets: if is_pattern(left) { parts.into_iter().map(target).collect() } else { vec![target(left)] },
            is_unpacking: is_pattern(left),
            operations: Vec::new(),
            endings: endings(text, value),
            module_calls: 0,
            is_in_a_loop: setting.is_in_a_loop,
            is_conditional: setting.is_conditional,
        };
        let mut waiting = vec![value];
        while let Some(node) = waiting.pop() {
            assignment.operations.extend(operation(text, node).map(str::to_owned));
            let is_pytorchs = ["torch.", "F.", "nn."].iter().any(|start| text[node.start_byte()..].starts_with(start));
            assignment.module_calls += usize::from(node.kind() == "call" && !is_pytorchs);
            waiting.extend(node.named_children(&mut node.walk()));
        }
        Some(assignment)
    }
}

fn endings(text: &str, mut node: Node<'_>) -> Vec<String> {
    let mut endings = Vec::new();
    loop {
        let inner = match operation(text, node) {
            Some(name) => {
                endings.push(name.to_owned());
                field(node, "function").filter(|_| WRAPPERS.contains(&name)).and_then(|method| field(method, "object"))
            }
            None if node.kind() == "parenthesized_expression" => {
                node.named_children(&mut node.walk()).find(|child| !child.is_extra())
            }
            None => None,
        };
        match inner {
            Some(inner) => node = inner,
            None => return endings,
        }
    }
}

/// The name of what `node` does to tensors, if it may do anything. It is empty if there is no telling.
fn operation<'a>(text: &'a str, node: Node<'_>) -> Option<&'a str> {
    let written = |node: Node<'_>| &text[node.byte_range()];
    Some(match node.kind() {
        "call" => {
            let function = field(node, "function")?;
            field(function, "attribute").map_or("", written)
        }
        "subscript" => INDEXING,
        "attribute" => {
            Some(written(field(node, "attribute")?)).filter(|it| ["T", "mT", "values", "indices"].contains(it))?
        }
        "conditional_expression" => "",
        "unary_operator" if field(node, "argument")?.kind().ends_with("integer") => return None,
        "unary_operator" if written(node).starts_with('-') => "neg",
        "unary_operator" => "bitwise_not",
        "comparison_operator" => "compare",
        "binary_operator" | "augmented_assignment" => match written(field(node, "operator")?).trim_end_matches('=') {
            "+" => "add",
            "-" => "sub",
            "*" => "mul",
            "/" => "div",
            "@" => "matmul",
            "**" => "pow",
            "&" => "bitwise_and",
            "|" => "bitwise_or",
            _ => "",
        },
        _ => return None,
    })
}
