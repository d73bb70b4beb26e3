//! Requirement files whose every line names one version.

use std::fmt;
use std::path::Path;

use itertools::Itertools;
use regex::regex;

use crate::base::error::{Error, Result};

const SDIST_ENDINGS: [&str; 3] = [".tar.bz2", ".tar.gz", ".zip"];

/// One `name == version` line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    /// In the normal form of PEP 503.
    pub project: String,
    /// As written: file names are matched against the text, so `0.02` is not `0.2`.
    pub version: String,
}

impl Requirement {
    /// What precedes the version in `file`, if that is the name of an sdist of this version.
    pub fn sdist_stem<'a>(&self, file: &'a str) -> Option<&'a str> {
        let base = SDIST_ENDINGS
            .iter()
            .find_map(|ending| file.strip_suffix(ending))?;
        base.strip_suffix(&self.version)?.strip_suffix('-')
    }

    /// Whether `file` is the name of an sdist of this project and version.
    pub fn names(&self, file: &str) -> bool {
        self.sdist_stem(file)
            .is_some_and(|stem| normalise(stem) == self.project)
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}=={}", self.project, self.version)
    }
}

/// A project's name as an index spells it in addresses.
pub fn normalise(name: &str) -> String {
    let mut words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.join("-").to_ascii_lowercase()
}

/// The requirements in `text`. Markers are ignored: pip applies them when it installs.
pub fn parse(text: &str, path: &Path) -> Result<Vec<Requirement>> {
    let pin = regex!(
        r"^([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:\[[^\]]*\])?\s*===?\s*([A-Za-z0-9][A-Za-z0-9._+!-]*)$"
    );
    let mut requirements = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let requirement = line.split(['#', ';']).next().unwrap_or_default();
        let requirement = requirement.trim_matches(is_blank);
        if requirement.is_empty() {
            continue;
        }
        let Some(parts) = pin.captures(requirement) else {
            let shown: String = requirement.chars().take(80).collect();
            let place = format!("{}:{}", path.display(), index + 1);
            return Err(Error::failed(format!("{place}: {shown:?} is not a pin"))
                .hint("write each requirement as `name == version`, in ASCII characters"));
        };
        requirements.push(Requirement {
            project: normalise(&parts[1]),
            version: parts[2].into(),
        });
    }
    Ok(requirements)
}

/// White space, and the invisible characters that pasted or joined text brings along.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || ['\u{feff}', '\u{200b}', '\u{1a}'].contains(&character)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn requirements(text: &str) -> Result<Vec<String>> {
        Ok(parse(text, Path::new("r.txt"))?
            .iter()
            .map(Requirement::to_string)
            .collect())
    }

    #[test]
    fn a_line_that_is_not_a_pin_is_named() {
        for line in [
            "six >= 1",
            "six",
            "-r other.txt",
            "six ＝＝ 1",
            "../x == 1",
            "a == 1/2",
        ] {
            let error = requirements(&format!("a==1\r\n\r\n{line}\r\n")).unwrap_err();
            assert!(error.to_string().contains("r.txt:3"), "{line}: {error}");
        }
    }

    #[test]
    fn a_version_matches_as_written() {
        let requirement = Requirement {
            project: "thrift-sasl".into(),
            version: "0.02".into(),
        };
        assert!(requirement.names("Thrift_SASL-0.02.zip"));
        for other in [
            "thrift_sasl-0.2.zip",
            "thrift_sasl-10.02.zip",
            "sasl-0.02.zip",
        ] {
            assert!(!requirement.names(other), "{other}");
        }
    }

    proptest! {
        #![proptest_config(crate::fetch::pypi::seeded())]

        #[test]
        fn layout_does_not_change_the_pins(
            lines in prop::collection::vec((
                "[a-z][a-z0-9]{0,8}",
                "[0-9][0-9a-z.-]{0,8}",
                "[ \t\u{a0}\u{3000}]{0,3}",
                "(; python_version == \"2[.]7\")?( ?#[ a-z=;依赖]{0,12})?",
                "(\n|\r\n|\r){1,3}",
            ), 0..12),
        ) {
            let (mut text, mut expected) = (String::new(), Vec::new());
            for (name, version, gap, rest, end) in &lines {
                text += &format!("{gap}{name}{gap}=={gap}{version}{gap}{rest}{end}");
                expected.push(format!("{name}=={version}"));
            }
            prop_assert_eq!(requirements(&text).unwrap(), expected);
        }

        #[test]
        fn no_text_yields_a_pin_that_could_leave_a_directory(text in "([a1./=#; \n]|==|\\PC){0,24}") {
            for requirement in requirements(&text).unwrap_or_default() {
                prop_assert!(!requirement.contains('/') && !requirement.starts_with('.'));
            }
        }
    }
}
