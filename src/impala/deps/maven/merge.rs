//! The text of a Maven settings file: adding mirrors to it, and finding its passwords.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::Event;
use url::Url;

/// A directory of the toolchain: no mirror has its artifacts.
pub const KUDU_REPOSITORY: &str = "impala.toolchain.kudu.repo";

/// A `<mirror>` to add.
pub struct Mirror {
    pub id: &'static str,
    pub of: String,
    /// Without credentials.
    pub url: Url,
    /// The XML inside its `<server>`.
    pub login: Option<String>,
}

/// The user's settings with `mirrors` ahead of their own, which makes Maven prefer them.
///
/// Everything else keeps its text, so elements that only a later Maven knows survive.
pub fn merge(theirs: &str, mirrors: &[Mirror]) -> Result<String, String> {
    let root = Element::parse(theirs)?;
    let entries = |list: &str| root.child(list).map_or(&[][..], |list| &list.children);
    let field = |entry: &Element, name: &str| entry.child(name).map(|field| field.text(theirs));
    let mut edits = Vec::new();
    let (mut new_mirrors, mut new_servers, mut taken) = (String::new(), String::new(), Vec::new());
    for mirror in mirrors {
        let url = mirror.url.as_str().trim_end_matches('/');
        let (id, of) = (mirror.id, spare_kudu(&mirror.of));
        new_mirrors += &format!(
            "\n    <mirror><id>{id}</id><mirrorOf>{}</mirrorOf><url>{}</url></mirror>",
            escape(&of),
            escape(url)
        );
        // Without a login of ours, the server that they wrote for this very address applies.
        let their_server = entries("mirrors")
            .iter()
            .find(|entry| field(entry, "url").is_some_and(|to| to.trim_end_matches('/') == url))
            .and_then(|entry| field(entry, "id"))
            .and_then(|id| {
                entries("servers")
                    .iter()
                    .find(|s| field(s, "id").as_ref() == Some(&id))
            });
        let login: String = match (&mirror.login, their_server) {
            (Some(login), _) => login.clone(),
            (None, Some(server)) => (server.children.iter())
                .filter(|field| field.name != "id")
                .map(|field| &theirs[field.whole.clone()])
                .collect(),
            (None, None) => String::new(),
        };
        // Even an empty server matters: it keeps a login meant for the origin from the mirror.
        new_servers += &format!("\n    <server><id>{id}</id>{login}</server>");
        taken.push(id.to_string());
    }
    // Ids must be unique, so one of theirs that we have taken gets another.
    let clash = |entry: &Element| field(entry, "id").filter(|id| taken.contains(id));
    let rename = |entry: &Element, id: &str| {
        (entry.child("id")).map(|field| (field.inside.clone(), format!("{id}-of-the-user")))
    };
    let mut renamed = Vec::new();
    for entry in entries("mirrors") {
        // Maven would prefer a mirror of exactly `central` to a pattern of ours that covers it.
        let rival = field(entry, "mirrorOf").is_some_and(|of| {
            let covers = |ours: &Mirror| ours.of == of || ours.of.contains('*');
            mirrors.iter().any(|ours| ours.id == of && covers(ours))
        });
        if rival {
            edits.push((entry.whole.clone(), String::new()));
            continue;
        }
        if let Some(id) = clash(entry) {
            edits.extend(rename(entry, &id));
            renamed.push(id);
        }
        if let Some(of) = entry.child("mirrorOf").filter(|of| !of.inside.is_empty()) {
            edits.push((
                of.inside.clone(),
                escape(spare_kudu(&of.text(theirs))).into_owned(),
            ));
        }
    }
    for server in entries("servers") {
        match clash(server) {
            Some(id) if renamed.contains(&id) => edits.extend(rename(server, &id)),
            Some(_) => edits.push((server.whole.clone(), String::new())),
            None => {}
        }
    }
    let mut new_lists = String::new();
    for (name, entries) in [("mirrors", new_mirrors), ("servers", new_servers)] {
        match root.child(name) {
            Some(list) => edits.push(list.prepend(entries)),
            None => new_lists += &format!("\n  <{name}>{entries}\n  </{name}>"),
        }
    }
    edits.push(root.prepend(new_lists));
    // The result is UTF-8, whatever the original declared.
    let declaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
    edits.push((0..root.whole.start, declaration.into()));

    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let mut merged = theirs.to_string();
    for (span, text) in edits.into_iter().rev() {
        merged.replace_range(span, &text);
    }
    Ok(merged)
}

/// The passwords of the servers and proxies in `settings`, as written and as Maven reads them.
pub fn passwords(settings: &str) -> Vec<String> {
    let lists = Element::parse(settings)
        .map(|root| root.children)
        .unwrap_or_default();
    let fields = lists
        .iter()
        .flat_map(|list| &list.children)
        .flat_map(|entry| &entry.children);
    fields
        .filter(|field| field.name == "password" || field.name == "passphrase")
        .flat_map(|field| {
            [
                settings[field.inside.clone()].trim().into(),
                field.text(settings),
            ]
        })
        .collect()
}

fn spare_kudu(pattern: &str) -> String {
    let ids: Vec<_> = pattern.split(',').map(str::trim).collect();
    if ids.contains(&"*") && !pattern.contains(KUDU_REPOSITORY) {
        format!("{},!{KUDU_REPOSITORY}", ids.join(","))
    } else {
        ids.join(",")
    }
}

/// Where an element lies in a document.
struct Element {
    name: String,
    whole: Range<usize>,
    inside: Range<usize>,
    children: Vec<Element>,
}

impl Element {
    /// As deep as `settings/servers/server/id`.
    const DEPTH: usize = 4;

    fn parse(document: &str) -> Result<Element, String> {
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

    fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name == name)
    }

    fn text(&self, document: &str) -> String {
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
    fn prepend(&self, xml: String) -> (Range<usize>, String) {
        if self.inside.end == self.whole.end {
            let slash = self.whole.end - "/>".len();
            (slash..self.whole.end, format!(">{xml}\n</{}>", self.name))
        } else {
            (self.inside.start..self.inside.start, xml)
        }
    }
}
