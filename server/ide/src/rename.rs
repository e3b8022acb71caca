//! Renaming a value, a dim or a function everywhere, unless that would change what the model means.

use std::ops::Range;

use tensorlint_analysis::surgery::{RenameError, rename_dim, rename_value};
use tensorlint_formats::TextEdit;
use tensorlint_graph::{Dialect, Edit, Function, Name};
use tensorlint_ops::schema;

use crate::Snapshot;
use crate::mentions::Named;
use crate::snapshot::View;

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
            Named::Value(value) => rename_value(value, new, &self.document.hidden_names()),
            Named::Dim(old) => rename_dim(view.inference.model(), *old, new),
            Named::Function(function) => of_function(&view, &named, function, new),
        };
        Some(edits.and_then(|edits| view.source.spell(&edits).ok_or(RenameError::Unwritable)))
    }
}

/// Another framework's file also names its values where the graph does not, as in a signature.
fn is_onnx(view: &View<'_>) -> bool {
    view.source.model().dialect == Dialect::Onnx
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
