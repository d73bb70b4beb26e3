//! Reads the test cases out of JUnit XML as GoogleTest, Surefire and pytest write it.

use std::io::{self, BufRead, Read};

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use crate::base::error::{Error, Result};
use crate::base::xml::unescape;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Passed,
    Skipped,
    Failed,
}

#[derive(Debug)]
pub struct TestCase {
    pub class: String,
    pub name: String,
    pub status: Status,
    pub seconds: f64,
    pub message: String,
    /// Its suite says that it has no tests, as pytest's does under `--setup-plan`.
    pub is_uncounted: bool,
}

/// Gives `each` the report's cases as they end, so it gets those before a flaw in the XML.
pub fn read(report: impl BufRead, mut each: impl FnMut(TestCase)) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(io::BufReader::new(Lossy::new(report)));
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut depth = 0_usize;
    let mut whole = false;
    let mut case: Option<TestCase> = None;
    let (mut suite, mut is_uncounted) = (String::new(), false);
    // The text of the case's first failure, and whether the reader is inside that.
    let (mut details, mut wants_text) = (String::new(), false);
    loop {
        buffer.clear();
        let text = match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) => {
                depth += 1;
                match (tag.name().as_ref(), &mut case) {
                    ("testsuite", _) => {
                        suite = attribute(&tag, "name");
                        is_uncounted = attribute(&tag, "tests") == "0";
                    }
                    ("testcase", _) => case = start_case(&tag, &suite, is_uncounted),
                    ("failure" | "error", Some(case)) if case.status != Status::Failed => {
                        case.status = Status::Failed;
                        case.message = attribute(&tag, "message");
                        wants_text = true;
                    }
                    ("skipped", Some(case)) if case.status == Status::Passed => {
                        case.status = Status::Skipped;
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
                    if let Some(case) = case.take() {
                        each(finish(case, &details));
                    }
                    details.clear();
                }
                continue;
            }
            Event::Text(text) if wants_text => text.xml10_content().into_owned(),
            Event::CData(text) if wants_text => text.xml10_content().into_owned(),
            Event::GeneralRef(name) if wants_text => {
                unescape(&format!("&{};", name.xml10_content())).into_owned()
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
fn start_case(tag: &BytesStart, suite: &str, is_uncounted: bool) -> Option<TestCase> {
    let [name, class, status, time] =
        ["name", "classname", "status", "time"].map(|name| attribute(tag, name));
    let not_run = status == "notrun";
    let is_listed = time.is_empty() && status.is_empty() && !attribute(tag, "line").is_empty();
    if is_listed || (not_run && !name.starts_with("DISABLED_")) {
        return None;
    }
    let status = if not_run || attribute(tag, "result") == "skipped" {
        Status::Skipped
    } else {
        Status::Passed
    };
    // GoogleTest reports a failure outside any test, as in SetUpTestSuite, with neither name.
    let is_nameless = name.is_empty() && class.is_empty();
    let class = if is_nameless { suite } else { &class };
    // Surefire groups digits: "1,234.5".
    let seconds = time.replace(',', "").parse::<f64>().ok();
    Some(TestCase {
        seconds: seconds.filter(|it| (0.0..1e9).contains(it)).unwrap_or(0.0),
        class: class.into(),
        name,
        status,
        message: String::new(),
        is_uncounted,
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

/// pytest's message can be as vague as "collection failure", or a whole traceback on one line. In
/// the details it marks the exception's own lines with `E`.
fn finish(mut case: TestCase, details: &str) -> TestCase {
    let marked = details.lines().filter_map(|line| line.strip_prefix("E   "));
    let exception = marked.collect::<Vec<_>>().join("\n");
    let message = std::mem::take(&mut case.message);
    let best = [exception.as_str(), &message, details]
        .into_iter()
        .find(|it| !it.is_empty());
    case.message = best.unwrap_or_default().into();
    case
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

    fn outcomes(xml: &[u8]) -> Vec<(String, Status, String)> {
        let mut cases = Vec::new();
        read(xml, |case| cases.push(case)).unwrap();
        cases
            .into_iter()
            .map(|case| (case.name, case.status, case.message))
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
                ("DISABLED_Old".into(), Status::Skipped, String::new()),
                ("Bad".into(), Status::Failed, "a.cc:1\n\u{fffd} < 2".into()),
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
            ("a".into(), Status::Failed, "at <init> <x>".into())
        );
        assert_eq!(found[1].1, Status::Passed);
    }

    #[test]
    fn a_cut_report_is_an_error_and_keeps_its_first_cases() {
        let mut cases = Vec::new();
        let cut = b"<testsuite><testcase name='a' time='1,234.5'/><testcase name='b'>";
        assert!(read(&cut[..], |case| cases.push(case)).is_err());
        assert_eq!((cases.len(), cases[0].seconds), (1, 1234.5));
        assert!(read(&b""[..], |case| cases.push(case)).is_err());
    }
}
