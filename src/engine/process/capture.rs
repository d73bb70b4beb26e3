//! Runs a command for what it prints.

use std::process::ExitStatus;

use super::child::{Child, Streams};
use super::command::Command;
use crate::base::cancel::Cancel;
use crate::base::error::Result;
use crate::base::host::Env;

impl Command {
    /// Runs to the end and returns what it printed, whatever its exit status.
    pub fn capture(&self, env: &Env) -> Result<Output> {
        self.capture_until(env, &Cancel::default())
    }

    pub fn capture_until(&self, env: &Env, cancel: &Cancel) -> Result<Output> {
        let ((out, out_writer), (err, err_writer)) = (std::io::pipe()?, std::io::pipe()?);
        let streams = Streams {
            stdin: None,
            stdout: out_writer.into(),
            stderr: err_writer.into(),
        };
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let status = Child::start(self, env, streams)?.wait(
            cancel,
            vec![
                (out, &mut |bytes| stdout.extend(bytes)),
                (err, &mut |bytes| stderr.extend(bytes)),
            ],
        )?;
        Ok(Output {
            status,
            stdout,
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        })
    }

    /// Its standard output without the final newline; it must succeed.
    pub fn read(&self, env: &Env) -> Result<String> {
        self.capture(env)?.checked(self)
    }
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout)
            .trim_end_matches('\n')
            .to_owned()
    }

    /// The text if `command` succeeded, else its failure with the end of its standard error.
    pub fn checked(self, command: &Command) -> Result<String> {
        if self.status.success() {
            return Ok(self.text());
        }
        Err(command
            .failure(self.status)
            .evidence(last_lines(&self.stderr, 10)))
    }
}

/// The last `count` lines of `text` that are not blank.
pub fn last_lines(text: &str, count: usize) -> Vec<&str> {
    let mut lines: Vec<&str> = text
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(count)
        .collect();
    lines.reverse();
    lines
}
