//! The elements and attributes of an XML file, with their places in it.

use std::ops::Range;

use roxmltree::{Document, Node};

use crate::frameworks::pieces::Spanned;

pub(super) struct Xml<'t> {
    document: Document<'t>,
    /// The length of the white space before it, which OpenVINO allows and XML does not.
    start: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Element<'t> {
    node: Node<'t, 't>,
    start: usize,
}

pub(super) struct Attribute<'t> {
    pub name: &'t str,
    pub value: &'t str,
    /// From its name to its closing quote.
    pub whole: Range<usize>,
    /// What is between the quotes.
    pub range: Range<usize>,
}

impl<'t> Xml<'t> {
    pub fn parse(text: &'t str) -> Result<Xml<'t>, Spanned<String>> {
        let trimmed = text.trim_start_matches('\u{feff}').trim_start();
        let start = text.len() - trimmed.len();
        let document = Document::parse(trimmed).map_err(|error| {
            let is_cut_short =
                matches!(error, roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream);
            let line = trimmed.split('\n').nth(error.pos().row as usize - 1).filter(|_| !is_cut_short);
            let line = line.or(trimmed.trim_end().lines().last()).unwrap_or(trimmed);
            Spanned::new(format!("this is not well-formed XML: {error}"), range_of(text, line.trim()))
        })?;
        Ok(Xml { document, start })
    }

    pub fn root(&self) -> Element<'_> {
        Element { node: self.document.root_element(), start: self.start }
    }
}

impl<'t> Element<'t> {
    fn in_file(self, range: Range<usize>) -> Range<usize> {
        self.start + range.start..self.start + range.end
    }

    pub fn name(self) -> &'t str {
        self.node.tag_name().name()
    }

    pub fn whole(self) -> Range<usize> {
        self.in_file(self.node.range())
    }

    /// Its opening tag.
    pub fn tag(self) -> Range<usize> {
        let whole = self.node.range();
        self.in_file(whole.start..self.node.first_child().map_or(whole.end, |child| child.range().start))
    }

    /// Its text, trimmed.
    pub fn text(self) -> Range<usize> {
        let source = self.node.document().input_text();
        let runs = self.node.children().filter(Node::is_text).map(|run| source[run.range()].trim());
        let end = self.tag().end;
        runs.rev().find(|run| !run.is_empty()).map_or(end..end, |run| self.in_file(range_of(source, run)))
    }

    /// How many elements it is inside, and itself.
    pub fn depth(self) -> usize {
        self.node.ancestors().count()
    }

    pub fn attributes(self) -> impl Iterator<Item = Attribute<'t>> {
        let source = self.node.document().input_text();
        self.node.attributes().map(move |attribute| {
            let whole = attribute.range();
            let quote = whole.start + source[whole.clone()].find(['"', '\'']).unwrap_or(0);
            let range = self.in_file(quote + 1..whole.end - 1);
            Attribute { name: attribute.name(), value: attribute.value(), whole: self.in_file(whole), range }
        })
    }

    pub fn attribute(self, name: &str) -> Option<Attribute<'t>> {
        self.attributes().find(|attribute| attribute.name == name)
    }

    pub fn value(self, name: &str) -> Option<&'t str> {
        self.node.attribute(name).map(str::trim)
    }

    pub fn number(self, name: &str) -> Option<i64> {
        self.value(name)?.parse().ok()
    }

    /// The elements called `name` in it.
    pub fn children(self, name: &'static str) -> impl Iterator<Item = Element<'t>> {
        self.node.children().filter(move |child| child.has_tag_name(name)).map(move |node| Element { node, ..self })
    }

    pub fn child(self, name: &str) -> Option<Element<'t>> {
        self.node.children().find(|child| child.has_tag_name(name)).map(|node| Element { node, ..self })
    }

    /// The elements called `name` in the child called `list`.
    pub fn listed(self, list: &str, name: &'static str) -> impl Iterator<Item = Element<'t>> + use<'t> {
        self.child(list).into_iter().flat_map(move |list| list.children(name))
    }
}

/// Where `part`, a slice of `text`, is in it.
pub(super) fn range_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
