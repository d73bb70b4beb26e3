//! A project's page in a simple package index (PEP 503).

use percent_encoding::percent_decode_str;
use regex::regex;
use url::Url;

use super::requirements::Requirement;
use crate::base::xml::unescape;
use crate::fetch::checksum::Digest;

/// Pages of projects with many thousands of wheels reach a few MiB.
pub const MAX_PAGE_BYTES: u64 = 32 << 20;

/// A file that an index offers.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub file: String,
    pub url: Url,
    pub hash: Option<Digest>,
}

/// The first sdist, by name, that meets `requirement`.
///
/// `address` is where the page came from, after redirects.
pub fn pick(html: &str, address: &Url, requirement: &Requirement) -> Option<Link> {
    let mut base = address.clone();
    let mut links = Vec::new();
    for (tag, href) in tags(html) {
        if tag.eq_ignore_ascii_case("base") {
            base = address.join(&unescape(href)).unwrap_or(base);
        } else if !href.contains(".whl#") {
            // Wheels are most of a page, and parsing their addresses most of the work.
            links.extend(
                link(&base, href).filter(|link| requirement.sdist_stem(&link.file).is_some()),
            );
        }
    }
    // A page on the network must not make us read the files of this machine.
    links.retain(|link| match link.url.scheme() {
        "http" | "https" => true,
        scheme => scheme == "file" && address.scheme() == "file",
    });
    links
        .into_iter()
        .min_by(|a, b| (&a.file, &a.url).cmp(&(&b.file, &b.url)))
}

fn link(base: &Url, href: &str) -> Option<Link> {
    let mut url = base.join(&unescape(href)).ok()?;
    let hash = url.fragment().and_then(digest);
    url.set_fragment(None);
    let name = url.path_segments()?.next_back()?;
    let file = percent_decode_str(name).decode_utf8().ok()?.into_owned();
    let plain = |c: char| c.is_ascii_alphanumeric() || "._+!-".contains(c);
    (file.chars().all(plain) && !file.starts_with('.')).then_some(Link { file, url, hash })
}

fn digest(fragment: &str) -> Option<Digest> {
    fragment.to_ascii_lowercase().split('&').find_map(|part| {
        let (algorithm, hex) = part.split_once('=')?;
        Digest::parse(algorithm, hex)
    })
}

/// The name and the `href` of each `a` and `base` tag outside comments.
fn tags(html: &str) -> impl Iterator<Item = (&str, &str)> {
    let tag = regex!(r#"(?s)<!--.*?(?:-->|$)|<(?i-u:a|base)\s(?:"[^"]*"|'[^']*'|[^'">])*>"#);
    tag.find_iter(html)
        .filter(|tag| !tag.as_str().starts_with("<!"))
        .filter_map(|tag| {
            let inside = &html[tag.start() + 1..tag.end() - 1];
            let (name, attributes) = inside.split_once(char::is_whitespace)?;
            Some((name, href(attributes)?))
        })
}

fn href(mut attributes: &str) -> Option<&str> {
    loop {
        let (names, rest) = attributes.split_once('=')?;
        let rest = rest.trim_start();
        let (value, rest) = match rest.chars().next()? {
            quote @ ('"' | '\'') => rest[1..].split_once(quote)?,
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        if names
            .split_whitespace()
            .next_back()?
            .eq_ignore_ascii_case("href")
        {
            return Some(value);
        }
        attributes = rest;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn picked(html: &str) -> Option<Link> {
        let address = Url::parse("https://index.example/root/simple/a/").unwrap();
        pick(
            html,
            &address,
            &Requirement {
                project: "a".into(),
                version: "1.0".into(),
            },
        )
    }

    #[test]
    fn comments_and_local_files_are_not_offers() {
        assert_eq!(picked(r#"<!-- <a href="a-1.0.zip">a</a> -->"#), None);
        assert_eq!(picked(r#"<a href="file:///tmp/a-1.0.zip">a</a>"#), None);
        assert_eq!(picked(r#"<a href="..%2Fa-1.0.zip">a</a>"#), None);
    }

    #[test]
    fn a_base_tag_moves_relative_links() {
        let link = picked("<BASE href=/files/><a href=a-1.0.zip?x=1&amp;y=2&z>").unwrap();
        assert_eq!(
            link.url.as_str(),
            "https://index.example/files/a-1.0.zip?x=1&y=2&z"
        );
    }

    proptest! {
        #![proptest_config(crate::fetch::pypi::seeded())]

        #[test]
        fn markup_and_order_do_not_change_the_pick(
            files in Just(vec![
                "a-1.0.tar.gz", "a-1.0.zip", "a-1.0-py3-none-any.whl", "a-11.0.tar.bz2",
                "a-1.0.1.tar.gz",
            ]).prop_shuffle(),
            gap in "[ \t\r\n]{1,3}",
            quote in "[\"']?",
            before in "( data-requires-python=\"(>|&gt;)=3\"| data-yanked| data-href='x')?",
            dash in "-|&#45;|&#x2d;|%2D",
            digest in "[0-9a-f]{64}",
        ) {
            let html: String = files.iter().map(|file| {
                let href = format!("../../p/{}#sha256={digest}", file.replace('-', &dash));
                format!("<a{before}{gap}href={quote}{href}{quote}{gap}>{gap}{file}</a><br/>")
            }).collect();
            let link = picked(&html).unwrap();
            prop_assert_eq!(link.file, "a-1.0.tar.gz");
            prop_assert!(link.url.path().starts_with("/root/p/a"));
            prop_assert_eq!(link.hash, Digest::parse("sha256", &digest));
        }

        #[test]
        fn any_page_yields_a_plain_file_name_or_nothing(
            html in "(<a |href=|[\"'>=&;#/ ]|%2F|\\.\\.|a-1\\.0\\.zip|<!--|\\PC){0,30}",
        ) {
            if let Some(link) = picked(&html) {
                prop_assert!(link.file.ends_with("-1.0.zip") && !link.file.contains('/'));
            }
        }
    }
}
