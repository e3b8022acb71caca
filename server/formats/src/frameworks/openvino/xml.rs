//! XML as a tree of elements that know where they are.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesStart, Event};
use tensorlint_graph::{Name, limits};

use crate::frameworks::builder::Spanned;

/// Each subgraph takes three levels, and the ports of the innermost take a few more.
const DEEPEST: usize = 3 * limits::NESTING + 8;

pub(super) struct Attribute<'t> {
    pub name: &'t str,
    pub value: Cow<'t, str>,
    /// From its name to its closing quote.
    pub whole: Range<usize>,
    /// What is between the quotes.
    pub range: Range<usize>,
}

pub(super) struct Element<'t> {
    pub name: &'t str,
    pub whole: Range<usize>,
    /// Its opening tag.
    pub tag: Range<usize>,
    pub attributes: Vec<Attribute<'t>>,
    pub children: Vec<Element<'t>>,
    /// Its last run of text, trimmed.
    pub text: Range<usize>,
}

impl<'t> Element<'t> {
    pub fn attribute(&self, name: &str) -> Option<&Attribute<'t>> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.attribute(name).map(|attribute| attribute.value.trim())
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.value(name)?.parse().ok()
    }

    pub fn child(&self, name: &str) -> Option<&Element<'t>> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The elements called `name` in the child called `list`.
    pub fn listed(&self, list: &str, name: &'static str) -> impl Iterator<Item = &Element<'t>> + use<'_, 't> {
        self.child(list).into_iter().flat_map(|list| &list.children).filter(move |child| child.name == name)
    }
}

/// The root element, or the first fault. No entity is expanded but XML's own five.
pub(super) fn parse(text: &str) -> Result<Element<'_>, Spanned<String>> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut reader = Reader::from_str(&text[start..]);
    let mut open: Vec<Element<'_>> = Vec::new();
    loop {
        let from = start + reader.buffer_position() as usize;
        let event = reader.read_event();
        let range = boundary(text, from)..boundary(text, start + reader.buffer_position() as usize);
        let fault = |message: String| Spanned::new(message, first_line(text, range.clone()));
        let closed = match event.map_err(|error| fault(format!("this is not well-formed XML: {error}")))? {
            Event::Start(_) if open.len() >= DEEPEST => {
                return Err(fault(format!("subgraphs nest more than {} deep, the limit", limits::NESTING)));
            }
            Event::Start(tag) => {
                open.push(element(text, range.clone(), &tag).map_err(fault)?);
                None
            }
            Event::Empty(tag) => Some(element(text, range.clone(), &tag).map_err(fault)?),
            Event::End(_) => open.pop().map(|element| Element { whole: element.tag.start..range.end, ..element }),
            Event::Text(_) => {
                let trimmed = text[range.clone()].trim();
                if let Some(element) = open.last_mut().filter(|_| !trimmed.is_empty()) {
                    element.text = range_of(text, trimmed);
                }
                None
            }
            Event::Eof => {
                let Some(last) = open.pop() else { return Err(fault("expected the element `net`".into())) };
                return Err(Spanned::new(
                    format!("the element {} is never closed", Name::new(last.name).quoted()),
                    last.tag,
                ));
            }
            _ => None,
        };
        match (closed, open.last_mut()) {
            (Some(element), Some(parent)) => parent.children.push(element),
            (Some(root), None) => return Ok(root),
            (None, _) => {}
        }
    }
}

fn element<'t>(text: &'t str, tag: Range<usize>, start: &BytesStart<'_>) -> Result<Element<'t>, String> {
    // The same characters as `start` has, but borrowed for as long as the text.
    let inside = text.get(tag.start + 1..tag.start + 1 + start.len()).ok_or("expected a tag")?;
    let name = inside.get(..start.name().0.len()).unwrap_or_default();
    let mut attributes = Vec::new();
    // The check for repeated attributes takes quadratic time.
    for attribute in Attributes::new(inside, name.len()).with_checks(false) {
        let attribute = attribute.map_err(|_| "expected attributes of the form `name=\"value\"` in this tag")?;
        let Cow::Borrowed(written) = attribute.value else { continue };
        let (name, range) = (attribute.key.0, range_of(text, written));
        let value = quick_xml::escape::unescape(written).unwrap_or(written.into());
        attributes.push(Attribute { name, value, whole: range_of(text, name).start..range.end + 1, range });
    }
    Ok(Element { name, whole: tag.clone(), text: tag.end..tag.end, tag, attributes, children: Vec::new() })
}

/// Where `part`, a slice of `text`, is in it.
pub(super) fn range_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// A tag that is left open runs on for many lines, of which the first is at fault.
fn first_line(text: &str, range: Range<usize>) -> Range<usize> {
    range.start..text[range.clone()].find(['\r', '\n']).map_or(range.end, |length| range.start + length)
}

/// The start of the character at `offset`.
fn boundary(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len())).rfind(|&offset| text.is_char_boundary(offset)).unwrap_or(0)
}

/// The name of the first element of a text that starts as XML.
pub(super) fn root_name(head: &str) -> Option<String> {
    let mut reader = Reader::from_str(head.trim_start_matches('\u{feff}').trim_start());
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => return Some(tag.name().0.into()),
            Event::Decl(_) | Event::Comment(_) | Event::PI(_) | Event::DocType(_) => {}
            Event::Text(text) if text.trim().is_empty() => {}
            _ => return None,
        }
    }
}
