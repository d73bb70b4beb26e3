//! Reads the test cases out of JUnit XML as GoogleTest, Surefire and pytest write it.

use std::io::{self, BufRead, Read};

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::case::{Case, Outcome, Suite};
use super::table::Tool;
use crate::base::error::{Error, Result};

/// Appends a report's cases to `cases`; those before a flaw in the XML are kept.
pub fn read(report: impl BufRead, suite: Suite, cases: &mut Vec<Case>) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(io::BufReader::new(Lossy::new(report)));
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut depth = 0_usize;
    let mut whole = false;
    let mut case: Option<Case> = None;
    let mut group = String::new();
    // Under `--setup-plan`, pytest writes an empty case for each test and counts none.
    let mut ran_none = false;
    // The text of the case's first failure, and whether the reader is inside that.
    let (mut details, mut wants_text) = (String::new(), false);
    loop {
        buffer.clear();
        let text = match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) => {
                depth += 1;
                match (tag.name().as_ref(), &mut case) {
                    ("testsuite", _) => {
                        group = attribute(&tag, "name");
                        ran_none = suite.tool() == Tool::Pytest && attribute(&tag, "tests") == "0";
                    }
                    ("testcase", _) => case = start_case(&tag, suite, &group),
                    ("failure" | "error", Some(case)) if case.outcome != Outcome::Failed => {
                        case.outcome = Outcome::Failed;
                        case.message = attribute(&tag, "message");
                        wants_text = true;
                    }
                    ("skipped", Some(case)) if case.outcome == Outcome::Passed => {
                        case.outcome = Outcome::Skipped;
                        case.message = attribute(&tag, "message");
                    }
                    _ => {}
                }
                continue;
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                whole = depth == 0;
                wants_text = false;
                if tag.name().as_ref() == "testcase" {
                    let case = case
                        .take()
                        .filter(|it| !ran_none || it.outcome != Outcome::Passed);
                    cases.extend(case.map(|case| finish(case, &details)));
                    details.clear();
                }
                continue;
            }
            Event::Text(text) if wants_text => text.xml10_content().into_owned(),
            Event::CData(text) if wants_text => text.xml10_content().into_owned(),
            Event::GeneralRef(name) if wants_text => {
                unescaped(&format!("&{};", name.xml10_content()))
            }
            Event::Eof if whole => return Ok(()),
            Event::Eof => return Err(Error::failed("it is cut short")),
            _ => continue,
        };
        details.push_str(&text);
    }
}

/// None for the tests that GoogleTest only lists: those that its filter left out, and all of them
/// under `--gtest_list_tests`.
fn start_case(tag: &BytesStart, suite: Suite, group: &str) -> Option<Case> {
    let [name, class, status, time] =
        ["name", "classname", "status", "time"].map(|name| attribute(tag, name));
    let not_run = status == "notrun";
    let is_listed = time.is_empty() && status.is_empty() && !attribute(tag, "line").is_empty();
    if is_listed || (not_run && !name.starts_with("DISABLED_")) {
        return None;
    }
    let outcome = if not_run || attribute(tag, "result") == "skipped" {
        Outcome::Skipped
    } else {
        Outcome::Passed
    };
    // GoogleTest reports a failure outside any test, as in SetUpTestSuite, with neither name.
    let is_nameless = name.is_empty() && class.is_empty();
    let class = if is_nameless { group } else { &class };
    // Surefire groups digits: "1,234.5".
    let seconds = time.replace(',', "").parse::<f64>().ok();
    Some(Case {
        seconds: seconds.filter(|it| (0.0..1e9).contains(it)).unwrap_or(0.0),
        ..Case::new(suite, class, &name, outcome)
    })
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let Ok(Some(found)) = tag.try_get_attribute(name) else {
        return String::new();
    };
    match found.normalized_value(XmlVersion::Implicit1_0) {
        Ok(value) => value.into_owned(),
        Err(_) => found.value.into_owned(),
    }
}

fn unescaped(text: &str) -> String {
    quick_xml::escape::unescape(text).map_or_else(|_| text.to_owned(), Into::into)
}

/// pytest's message can be as vague as "collection failure", or a whole traceback on one line. In
/// the details it marks the exception's own lines with `E`.
fn finish(mut case: Case, details: &str) -> Case {
    let marked = details.lines().filter_map(|line| line.strip_prefix("E   "));
    let exception = marked.collect::<Vec<_>>().join("\n");
    let message = std::mem::take(&mut case.message);
    let best = [exception.as_str(), &message, details]
        .into_iter()
        .find(|it| !it.is_empty());
    case.with_message(best.unwrap_or_default())
}

/// Replaces bytes that are not UTF-8, which failing tests do print, a line at a time.
struct Lossy<R> {
    source: R,
    line: io::Cursor<Vec<u8>>,
}

impl<R> Lossy<R> {
    fn new(source: R) -> Self {
        Self {
            source,
            line: io::Cursor::default(),
        }
    }
}

impl<R: BufRead> Read for Lossy<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            let mut raw = Vec::new();
            self.source.read_until(b'\n', &mut raw)?;
            self.line = io::Cursor::new(String::from_utf8_lossy(&raw).into_owned().into_bytes());
        }
        self.line.read(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcomes(xml: &[u8]) -> Vec<(String, Outcome, String)> {
        let mut cases = Vec::new();
        read(xml, Suite::Other, &mut cases).unwrap();
        cases
            .into_iter()
            .map(|case| (case.name, case.outcome, case.message))
            .collect()
    }

    #[test]
    fn googletest_lists_tests_that_it_did_not_run() {
        let found = outcomes(
            b"<testsuites><testsuite><testcase name='Filtered' status='notrun'/>\
              <testcase name='DISABLED_Old' status='notrun'/>\
              <testcase name='Bad' status='run'><failure message='a.cc:1&#x0A;\xff &lt; 2'/>\
              <failure message='second'/></testcase></testsuite></testsuites>",
        );
        assert_eq!(
            found,
            [
                ("DISABLED_Old".into(), Outcome::Skipped, String::new()),
                ("Bad".into(), Outcome::Failed, "a.cc:1\n\u{fffd} < 2".into()),
            ]
        );
    }

    #[test]
    fn the_text_stands_in_for_a_missing_message() {
        let found = outcomes(
            b"<testsuite><testcase name='a'><error type='NPE'>at &lt;init&gt;<![CDATA[ <x>]]></error>\
              <system-out>noise</system-out></testcase>\
              <testcase name='b'><flakyFailure message='once'/></testcase></testsuite>",
        );
        assert_eq!(
            found[0],
            ("a".into(), Outcome::Failed, "at <init> <x>".into())
        );
        assert_eq!(found[1].1, Outcome::Passed);
    }

    #[test]
    fn a_cut_report_is_an_error_and_keeps_its_first_cases() {
        let mut cases = Vec::new();
        let cut = b"<testsuite><testcase name='a' time='1,234.5'/><testcase name='b'>";
        assert!(read(&cut[..], Suite::Fe, &mut cases).is_err());
        assert_eq!((cases.len(), cases[0].seconds), (1, 1234.5));
        assert!(read(&b""[..], Suite::Fe, &mut cases).is_err());
    }
}
