//! Maven's XML files, read so that their text can be edited in place.

use std::ops::Range;
use std::path::Path;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

use crate::base::error::Result;
use crate::base::files;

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

/// Where an element lies in a document.
pub struct Element {
    pub name: String,
    pub whole: Range<usize>,
    pub inside: Range<usize>,
    pub children: Vec<Element>,
}

impl Element {
    /// As deep as `settings/profiles/profile/repositories/repository/id`.
    const DEPTH: usize = 6;

    pub fn parse(document: &str) -> Result<Element, String> {
        let at = |position: u64, cause: &dyn std::fmt::Display| {
            let before = document.bytes().take(position as usize);
            format!(
                "line {}: {cause}",
                1 + before.filter(|&byte| byte == b'\n').count()
            )
        };
        let mut reader = Reader::from_str(document);
        let mut open: Vec<Element> = Vec::new();
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader
                .read_event()
                .map_err(|e| at(reader.error_position(), &e))?;
            let end = reader.buffer_position() as usize;
            let begin = |name: &str| Element {
                name: name.into(),
                whole: start..end,
                inside: end..end,
                children: Vec::new(),
            };
            let closed = match event {
                Event::Start(tag) => {
                    open.push(begin(tag.name().0));
                    None
                }
                Event::Empty(tag) => Some(begin(tag.name().0)),
                Event::End(_) => open.pop().map(|mut element| {
                    (element.inside.end, element.whole.end) = (start, end);
                    element
                }),
                Event::Eof => return Err(at(end as u64, &"the file ends before </settings>")),
                _ => None,
            };
            let Some(element) = closed.filter(|_| open.len() < Self::DEPTH) else {
                continue;
            };
            match open.last_mut() {
                Some(parent) => parent.children.push(element),
                None if element.name == "settings" => return Ok(element),
                None => return Err(format!("expected <settings>, found <{}>", element.name)),
            }
        }
    }

    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name == name)
    }

    /// What is in the child `list`, such as the servers in `<servers>`.
    pub fn entries(&self, list: &str) -> &[Element] {
        self.child(list).map_or(&[], |list| &list.children)
    }

    /// The text of the child `name`.
    pub fn field(&self, name: &str, document: &str) -> Option<String> {
        Some(self.child(name)?.text(document))
    }

    pub fn text(&self, document: &str) -> String {
        let mut raw = document[self.inside.clone()].to_string();
        while let Some((before, rest)) = raw.split_once("<!--") {
            raw = format!(
                "{before}{}",
                rest.split_once("-->").map_or("", |(_, after)| after)
            );
        }
        let raw = raw.trim();
        match raw
            .strip_prefix("<![CDATA[")
            .and_then(|raw| raw.strip_suffix("]]>"))
        {
            Some(literal) => literal.into(),
            None => unescape(raw).map_or_else(|_| raw.into(), Into::into),
        }
    }

    /// The edit that puts `xml` first inside this element.
    pub fn prepend(&self, xml: String) -> (Range<usize>, String) {
        if self.inside.end == self.whole.end {
            let slash = self.whole.end - "/>".len();
            (slash..self.whole.end, format!(">{xml}\n</{}>", self.name))
        } else {
            (self.inside.start..self.inside.start, xml)
        }
    }
}
