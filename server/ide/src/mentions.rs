//! Definitions and references: every place that names one value, dim or function.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_analysis::{ScopeView, ValueView};
use tensorlint_dims::{Dim, Symbol};
use tensorlint_graph::{Decl, Function, Name, Part, Place, Role};

use crate::Snapshot;
use crate::snapshot::View;
use crate::subject::{Subject, calls, declared_dims};

/// One place that names something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub range: Range<usize>,
    pub is_definition: bool,
}

/// Something that has a name in the file.
pub(crate) enum Named<'a> {
    Value(ValueView<'a>),
    Dim(Name),
    Function(&'a Arc<Function>),
}

/// The places that name something, each with whether it defines it. Definitions come first.
pub(crate) type Places = Vec<(Place, bool)>;

impl Snapshot<'_> {
    /// Where the thing named at `offset` is defined.
    pub fn definition(self, offset: usize) -> Option<Range<usize>> {
        let view = self.view_at(offset)?;
        view.source.locate(match view.named(offset)?.0 {
            Named::Value(value) => value.place()?,
            Named::Function(function) => function.body.id.at(Part::Name),
            dim => view.places(&dim).first()?.0,
        })
    }

    /// At most `most` places that name the thing at `offset`, in the order of the file.
    pub fn mentions(self, offset: usize, most: usize) -> Option<Vec<Mention>> {
        let view = self.view_at(offset)?;
        let places = view.places(&view.named(offset)?.0).into_iter().take(most);
        let located = |(place, is_definition)| Some(Mention { range: view.source.locate(place)?, is_definition });
        let mut mentions: Vec<_> = places.filter_map(located).collect();
        mentions.sort_by_key(|mention| mention.range.start);
        mentions.dedup_by_key(|mention| mention.range.clone());
        Some(mentions)
    }
}

impl Named<'_> {
    pub fn name(&self) -> Name {
        match self {
            Named::Value(value) => value.name(),
            Named::Dim(name) => *name,
            Named::Function(function) => function.body.name,
        }
    }
}

impl<'a> View<'a> {
    /// The thing whose name is at `offset`, and the range of that name.
    pub fn named(&self, offset: usize) -> Option<(Named<'a>, Range<usize>)> {
        let part = self.source.place_at(offset)?.part;
        let (subject, range) = self.subject(offset)?;
        let named = match (subject, part) {
            (Subject::Value(value), Part::Name | Part::Input(_) | Part::Output(_)) => Named::Value(value),
            (Subject::Dim(item, axis), _) => Named::Dim(declared_dims(item.decl()?.1).get(axis)?.name()?.into()),
            (Subject::Op(item), Part::Op) => Named::Function(self.callee(item.node()?)?),
            (Subject::Graph(scope), _) => Named::Function(scope.function()?),
            _ => return None,
        };
        Some((named, range))
    }

    pub fn places(&self, named: &Named<'a>) -> Places {
        let mut places = Vec::new();
        match named {
            Named::Value(value) => return value.mentions(),
            Named::Dim(name) => self.each_dim(|scope, role, decl, axis, written| {
                if written == name.as_str()
                    || Dim::named(written)
                        .named_expression()
                        .is_some_and(|it| it.symbols().contains(&Symbol::named(name)))
                {
                    places.push((decl.id.at(Part::Dim(axis)), scope.is_main() && role == Role::Input));
                }
            }),
            Named::Function(function) => {
                places.push((function.body.id.at(Part::Name), true));
                self.inference.model().walk(&mut |graph| {
                    let callers = graph.nodes.iter().filter(|node| calls(node, function));
                    places.extend(callers.map(|node| (node.id.at(Part::Op), false)));
                });
            }
        }
        places
    }

    /// Visits each dim that a declaration gives a name, the main graph's inputs first. Dim names are model-wide.
    pub fn each_dim(&self, mut visit: impl FnMut(&ScopeView<'a>, Role, &'a Decl, usize, &'a str)) {
        for scope in self.scopes() {
            for role in [Role::Input, Role::Output, Role::Local] {
                for decl in scope.graph().decls(role).iter() {
                    let named = declared_dims(decl).iter().enumerate().filter_map(|(at, dim)| Some((at, dim.name()?)));
                    named.for_each(|(axis, name)| visit(scope, role, decl, axis, name));
                }
            }
        }
    }
}
