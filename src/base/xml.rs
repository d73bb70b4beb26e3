//! Small XML files as trees that know their places in the text, so that it can be edited in place.
//!
//! Maven 3 accepts undeclared prefixes and HTML's entities, which a conforming parser refuses. So
//! the tree is built from quick-xml's events.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::Event;
use regex::{Captures, regex};

use super::error::Result;
use super::files;

/// Deeper elements are left out, because dropping a tree recurses.
const DEPTH: usize = 64;

/// A part of a document, and the text to put in its place.
pub type Edit = (Range<usize>, String);

/// The text of a file, in the encoding that it declares. A missing file is `None`.
pub fn read(path: &Path) -> Result<Option<String>> {
    files::read_text_as(path, |bytes| {
        let declared = match Reader::from_reader(bytes).read_event() {
            Ok(Event::Decl(declaration)) => declaration.encoder(),
            _ => None,
        };
        declared.unwrap_or(encoding_rs::UTF_8)
    })
}

/// Resolves character references. A stray `&` or an unknown entity stays as it is.
pub fn unescape(text: &str) -> Cow<'_, str> {
    regex!("&#?[0-9A-Za-z]+;").replace_all(text, |found: &Captures| {
        quick_xml::escape::unescape(&found[0]).map_or_else(|_| found[0].into(), Cow::into_owned)
    })
}

/// The `edits` must not overlap.
pub fn edited(document: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let mut edited = document.to_owned();
    for (span, text) in edits.into_iter().rev() {
        edited.replace_range(span, &text);
    }
    edited
}

#[derive(Default)]
pub struct Element {
    pub name: String,
    pub whole: Range<usize>,
    pub inside: Range<usize>,
    pub children: Vec<Element>,
    text: String,
}

impl Element {
    /// The top element of `document`, which must be called `root`.
    pub fn parse(document: &str, root: &str) -> Result<Element, String> {
        let at = |position: usize, cause: &dyn std::fmt::Display| {
            let before = document.bytes().take(position);
            format!(
                "line {}: {cause}",
                1 + before.filter(|&byte| byte == b'\n').count()
            )
        };
        let mut reader = Reader::from_str(document);
        reader.config_mut().expand_empty_elements = true;
        let mut open: Vec<Element> = Vec::new();
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event();
            let event = event.map_err(|error| at(reader.error_position() as usize, &error))?;
            let end = reader.buffer_position() as usize;
            match (event, open.last_mut()) {
                (Event::Start(tag), None) if tag.name().0 != root => {
                    return Err(format!("expected <{root}>, found <{}>", tag.name().0));
                }
                (Event::Start(tag), _) => open.push(Element {
                    name: tag.name().0.into(),
                    whole: start..end,
                    inside: end..end,
                    ..Element::default()
                }),
                (Event::Text(_) | Event::GeneralRef(_), Some(element)) => {
                    element.text += &unescape(&document[start..end]);
                }
                (Event::CData(text), Some(element)) => element.text += &text.xml10_content(),
                (Event::End(_), Some(element)) => {
                    (element.inside.end, element.whole.end) = (start, end);
                    let element = open.pop().unwrap_or_default();
                    match &mut open[..] {
                        [] => return Ok(element),
                        [above @ .., parent] if above.len() < DEPTH => {
                            parent.children.push(element)
                        }
                        _ => {}
                    }
                }
                (Event::Eof, _) => return Err(at(end, &format!("the file ends before </{root}>"))),
                _ => {}
            }
        }
    }

    pub fn text(&self) -> &str {
        self.text.trim()
    }

    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The text of the child `name`.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.child(name).map(Element::text)
    }

    /// What is in the child `list`, such as the servers in `<servers>`.
    pub fn entries(&self, list: &str) -> &[Element] {
        self.child(list).map_or(&[], |list| &list.children)
    }

    /// The elements called `name` at any depth.
    pub fn find_all(&self, name: &str) -> Vec<&Element> {
        let found = self
            .children
            .iter()
            .flat_map(|child| match child.name == name {
                true => vec![child],
                false => child.find_all(name),
            });
        found.collect()
    }

    /// The edit that puts `xml` first inside this element.
    pub fn prepend(&self, xml: String) -> Edit {
        self.insert(self.inside.start, xml)
    }

    pub fn append(&self, xml: String) -> Edit {
        self.insert(self.inside.end, xml)
    }

    fn insert(&self, at: usize, xml: String) -> Edit {
        match self.inside.end == self.whole.end {
            true => (at - "/>".len()..at, format!(">{xml}\n</{}>", self.name)),
            false => (at..at, xml),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_maven_accepts_is_read() {
        let xml = "<a xsi:b='c'><d> 1&nbsp;&amp;<!-- 2 --><![CDATA[&lt;]]> </d><e/></a>";
        let root = Element::parse(xml, "a").unwrap();
        assert_eq!(root.field("d"), Some("1&nbsp;&&lt;"));
        let edit = root.child("e").unwrap().prepend("f".into());
        assert!(edited(xml, vec![edit]).ends_with("</d><e>f\n</e></a>"));
    }

    #[test]
    fn any_depth_is_read() {
        let xml = "<a>".repeat(50_000) + &"</a>".repeat(50_000);
        assert!(Element::parse(&xml, "a").is_ok());
    }
}
