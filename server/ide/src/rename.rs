//! Renaming a value, a dim or a function everywhere, unless that would change what the model means.

use std::ops::Range;

use tensorlint_analysis::ValueView;
use tensorlint_dims::{Dim, Symbol};
use tensorlint_formats::TextEdit;
use tensorlint_graph::{Dialect, Edit, Function, Graph, Name, Part, Role};
use tensorlint_ops::schema;

use crate::Snapshot;
use crate::mentions::Named;
use crate::snapshot::View;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RenameError {
    #[error("a name cannot be empty")]
    Empty,
    #[error("{} already names a value here", .0.quoted())]
    ValueTaken(Name),
    #[error("{} already names a dim, and the two would become one", .0.quoted())]
    DimTaken(Name),
    #[error("{} already names an operator of this domain", .0.quoted())]
    OpTaken(Name),
    #[error("{} is also read by the model's training_info or by a list of graphs, which the text cannot show", .0.quoted())]
    Hidden(Name),
    #[error("this change cannot be written in this file's syntax")]
    Unwritable,
}

impl Snapshot<'_> {
    /// The range and the present name of what can be renamed at `offset`.
    pub fn renamable(self, offset: usize) -> Option<(Range<usize>, String)> {
        let (named, range) = self.view_at(offset).filter(is_onnx)?.named(offset)?;
        Some((range, named.name().to_string()))
    }

    /// The edits that rename the thing at `offset`, or why not. The name gets quotes where it needs them.
    pub fn rename(self, offset: usize, typed: &str) -> Option<Result<Vec<TextEdit>, RenameError>> {
        let view = self.view_at(offset).filter(is_onnx)?;
        let named = view.named(offset)?.0;
        let is_quoted = typed.len() > 1 && typed.starts_with('"') && typed.ends_with('"');
        let new = if is_quoted { Name::new(&tensorlint_formats::unquote(typed)) } else { Name::new(typed) };
        let edits = match &named {
            _ if new.is_empty() => Err(RenameError::Empty),
            _ if new == named.name() => Ok(Vec::new()),
            Named::Value(value) if is_taken(value, new) => Err(RenameError::ValueTaken(new)),
            Named::Value(value) if self.document.hidden_names().is_read(value.name()) => {
                Err(RenameError::Hidden(value.name()))
            }
            Named::Value(_) => Ok(view.places(&named).into_iter().map(|(place, _)| Edit::Rename(place, new)).collect()),
            Named::Dim(old) => of_dim(&view, *old, new),
            Named::Function(function) => of_function(&view, &named, function, new),
        };
        Some(edits.and_then(|edits| view.source.spell(&edits).ok_or(RenameError::Unwritable)))
    }
}

/// Another framework's file also names its values where the graph does not, as in a signature.
fn is_onnx(view: &View<'_>) -> bool {
    view.source.model().dialect == Dialect::Onnx
}

/// Whether `name` is in use in the value's graph, one around it or one inside it. ONNX lets no name shadow another.
pub(crate) fn is_taken(value: &ValueView<'_>, name: Name) -> bool {
    let mut scope = value.scope();
    let mut is_found = false;
    scope.graph().walk(&mut |graph| is_found |= mentions(graph, name));
    while let Some(parent) = scope.parent().filter(|_| scope.function().is_none()) {
        scope = parent.scope();
        is_found |= mentions(scope.graph(), name);
    }
    is_found
}

fn mentions(graph: &Graph, name: Name) -> bool {
    [Role::Input, Role::Output, Role::Local].iter().any(|&role| graph.decls(role).iter().any(|decl| decl.name == name))
        || graph.nodes.iter().any(|node| node.inputs.contains(&name) || node.outputs.contains(&name))
}

fn of_dim(view: &View<'_>, old: Name, new: Name) -> Result<Vec<Edit>, RenameError> {
    let (symbol, mut edits, mut is_taken) = (Symbol::named(&old), Vec::new(), false);
    view.each_dim(|_, _, decl, axis, written| {
        is_taken |= written == new.as_str();
        let renamed = (written == old.as_str()).then_some(new).or_else(|| {
            let expression =
                Dim::named(written).named_expression().filter(|expression| expression.symbols().contains(&symbol))?;
            Some(Name::new(&expression.substitute(&|found| (*found == symbol).then(|| Dim::named(&new))).to_string()))
        });
        edits.extend(renamed.map(|name| Edit::Rename(decl.id.at(Part::Dim(axis)), name)));
    });
    if is_taken { Err(RenameError::DimTaken(new)) } else { Ok(edits) }
}

fn of_function<'a>(
    view: &View<'a>,
    named: &Named<'a>,
    function: &Function,
    new: Name,
) -> Result<Vec<Edit>, RenameError> {
    let mut functions = view.inference.model().functions.iter();
    if functions.any(|it| (it.domain, it.body.name, it.overload) == (function.domain, new, function.overload))
        || !schema::versions(&function.domain, &new).is_empty()
    {
        return Err(RenameError::OpTaken(new));
    }
    let edit = |(place, is_definition): (tensorlint_graph::Place, bool)| match is_definition {
        true => Edit::Rename(place, new),
        false => Edit::SetOp { node: place.item, domain: function.domain, op: new },
    };
    Ok(view.places(named).into_iter().map(edit).collect())
}
