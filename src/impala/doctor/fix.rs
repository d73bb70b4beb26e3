//! Examines, shows, asks and mends, until nothing new is left to try.
//!
//! It takes several rounds because one fix uncovers the next: PostgreSQL's role cannot be looked
//! for until PostgreSQL is installed and running.

use super::change::Change;
use super::finding::Finding;
use crate::base::error::{Error, Kind, Result};

/// The outside world of the loop.
pub trait Session {
    fn examine(&mut self) -> Result<Vec<Finding>>;
    /// Shows the findings' changes; an error declines them.
    fn approve(&mut self, findings: &[Finding]) -> Result<()>;
    fn apply(&mut self, change: &Change) -> Result<()>;
}

pub struct Outcome {
    /// As of the last examination.
    pub findings: Vec<Finding>,
    pub made: usize,
    pub failures: Vec<Error>,
}

pub fn converge(session: &mut impl Session) -> Result<Outcome> {
    let mut made: Vec<Change> = Vec::new();
    let mut failed: Vec<(Change, Error)> = Vec::new();
    loop {
        let findings = session.examine()?;
        let round = next_round(&findings, &made, &failed);
        if round.is_empty() {
            let failures = failed.into_iter().map(|(_, error)| error).collect();
            return Ok(Outcome {
                findings,
                made: made.len(),
                failures,
            });
        }
        session.approve(&round)?;
        for finding in round {
            for change in finding.changes {
                match session.apply(&change) {
                    Ok(()) => made.push(change),
                    Err(error) if error.kind == Kind::Interrupted => return Err(error),
                    Err(error) => {
                        failed.push((change, error.context(finding.check)));
                        break;
                    }
                }
            }
        }
    }
}

/// The findings that have changes to try, each with only those. No change stands twice.
pub fn next_round(
    findings: &[Finding],
    made: &[Change],
    failed: &[(Change, Error)],
) -> Vec<Finding> {
    let mut planned = made.to_vec();
    let mut round = Vec::new();
    for finding in findings {
        // What follows a failed change depends on it.
        let reachable = finding
            .changes
            .iter()
            .take_while(|change| !has(failed, change));
        let new: Vec<_> = reachable
            .filter(|change| !planned.contains(change))
            .cloned()
            .collect();
        if !new.is_empty() {
            planned.extend(new.iter().cloned());
            round.push(Finding {
                changes: new,
                ..finding.clone()
            });
        }
    }
    round
}

fn has(failed: &[(Change, Error)], change: &Change) -> bool {
    failed.iter().any(|(each, _)| each == change)
}

#[cfg(test)]
mod tests {
    use super::super::change::User;
    use super::*;

    /// A machine on which a role can be made only once the server is installed.
    #[derive(Default)]
    struct Scripted {
        log: Vec<String>,
        broken: &'static str,
        declines: bool,
    }

    impl Session for Scripted {
        fn examine(&mut self) -> Result<Vec<Finding>> {
            let lacks =
                |word: &str| self.broken == word || !self.log.iter().any(|line| line == word);
            let finding = |words: &[&str]| {
                Finding::problem("").changes(words.iter().map(|word| User::Me.runs([word])))
            };
            let mut findings = Vec::new();
            if lacks("server") {
                findings.push(finding(&["update", "server", "start"]));
            } else if lacks("role") {
                findings.push(finding(&["role"]));
            }
            findings.extend(lacks("jdk").then(|| finding(&["update", "jdk"])));
            Ok(findings)
        }

        fn approve(&mut self, _: &[Finding]) -> Result<()> {
            self.log.push("ask".into());
            if self.declines {
                Err(Error::usage("no"))
            } else {
                Ok(())
            }
        }

        fn apply(&mut self, change: &Change) -> Result<()> {
            self.log.push(change.to_string());
            if change.to_string() == self.broken {
                Err(Error::failed("broken"))
            } else {
                Ok(())
            }
        }
    }

    #[test]
    fn every_change_is_approved_first_and_a_second_run_makes_none() {
        let mut machine = Scripted::default();
        assert_eq!(converge(&mut machine).unwrap().made, 5);
        assert_eq!(converge(&mut machine).unwrap().made, 0);
        assert_eq!(
            machine.log,
            ["ask", "update", "server", "start", "jdk", "ask", "role"]
        );
    }

    #[test]
    fn a_failure_stops_only_what_depends_on_it_and_is_not_retried() {
        let mut machine = Scripted {
            broken: "server",
            ..Scripted::default()
        };
        let outcome = converge(&mut machine).unwrap();
        assert_eq!(machine.log, ["ask", "update", "server", "jdk"]);
        assert_eq!((outcome.failures.len(), outcome.findings.len()), (1, 1));
    }

    #[test]
    fn declining_changes_nothing() {
        let mut machine = Scripted {
            declines: true,
            ..Scripted::default()
        };
        assert!(converge(&mut machine).is_err());
        assert_eq!(machine.log, ["ask"]);
    }
}
