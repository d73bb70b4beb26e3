//! /etc/hosts: the host name must lead to 127.0.0.1, where HDFS's data nodes listen.

use crate::base::error::Result;
use crate::impala::doctor::change::{User, with_lines};
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::subject::Subject;

const LOOPBACK: &str = "127.0.0.1";
/// Where Debian's and Ubuntu's installers put the host name.
const INSTALLERS: &str = "127.0.1.1";

pub fn check(subject: &Subject) -> Result<Finding> {
    if !subject.script.mentions("/etc/hosts") {
        return Ok(subject.not_needed());
    }
    let hostname = subject.machine.hostname();
    let for_tests: Vec<&str> = subject.script.code().filter_map(literal_entry).collect();
    let before = subject.machine.read("/etc/hosts");
    let finding = if with_hostname(&before, &hostname) != before {
        Finding::problem(format!(
            "/etc/hosts does not give {LOOPBACK} for {hostname}, so WebHDFS will fail"
        ))
    } else if with_entries(&before, &for_tests) != before {
        Finding::warning("/etc/hosts lacks names that the TLS and IPv6 tests use")
    } else {
        return Ok(Finding::ok(format!("{hostname} is {LOOPBACK}")));
    };
    let mend = |text: &str| with_entries(&with_hostname(text, &hostname), &for_tests);
    Ok(finding.changes(User::Root.edits(&subject.machine.path("/etc/hosts"), mend)?))
}

/// The entry in a line such as `add "/etc/hosts" "::1 ip6.impala.test"`.
fn literal_entry(line: &str) -> Option<&str> {
    let entry = line.split_once("\"/etc/hosts\" \"")?.1.strip_suffix('"')?;
    (!entry.contains('$')).then_some(entry)
}

fn maps(line: &str, address: &str, name: &str) -> bool {
    let mut words = line
        .split('#')
        .next()
        .unwrap_or_default()
        .split_whitespace();
    words.next() == Some(address) && words.any(|word| word.eq_ignore_ascii_case(name))
}

fn with_hostname(text: &str, hostname: &str) -> String {
    let short = hostname.split('.').next().unwrap_or(hostname);
    let moved: String = text
        .split_inclusive('\n')
        .map(|line| {
            match [hostname, short]
                .iter()
                .any(|name| maps(line, INSTALLERS, name))
            {
                true => line.replacen(INSTALLERS, LOOPBACK, 1),
                false => line.to_owned(),
            }
        })
        .collect();
    // Kerberos takes the first name on the line, and wants the full one.
    let names = if short == hostname {
        hostname.to_owned()
    } else {
        format!("{hostname} {short}")
    };
    with_entries(&moved, &[&format!("{LOOPBACK} {names}")])
}

fn with_entries(text: &str, entries: &[&str]) -> String {
    entries.iter().fold(text.to_owned(), |text, entry| {
        let mut words = entry.split_whitespace();
        let address = words.next().unwrap_or_default();
        match words.all(|name| text.lines().any(|line| maps(line, address, name))) {
            true => text,
            false => with_lines(&text, entry),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_names_own_line_moves() {
        let before = "127.0.1.1\tbox # mine\n127.0.1.10 box2\n127.0.1.1 other\n";
        let after = "127.0.0.1\tbox # mine\n127.0.1.10 box2\n127.0.1.1 other\n";
        assert_eq!(with_hostname(before, "box"), after);
        assert_eq!(with_hostname(after, "box"), after);
    }

    #[test]
    fn a_commented_entry_does_not_count() {
        let after = with_hostname("# 127.0.0.1 box.lan box", "box.lan");
        assert_eq!(after, "# 127.0.0.1 box.lan box\n127.0.0.1 box.lan box\n");
    }
}
