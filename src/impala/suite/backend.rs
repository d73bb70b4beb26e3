//! Runs one of the backend's GoogleTest programs as CTest would, with arguments of the user's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::summary::Case;
use crate::base::error::{Context, Error, Result};
use crate::base::host::Env;
use crate::engine::process::Command;
use crate::engine::task::Task;

const SANITIZERS: [&str; 3] = ["ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"];
const DUMP_CORE: &str = "disable_coredump=0:unmap_shadow_on_exit=1";

/// A selector is `program` or `program:filter`, with GoogleTest's filter syntax.
pub fn split(selector: &str) -> (&str, Option<&str>) {
    let (program, filter) = match selector.split_once(':') {
        Some((program, filter)) => (program, Some(filter)),
        None => (selector, None),
    };
    // Shells complete the path of its source.
    let program = program.rsplit('/').next().unwrap_or(program);
    (program.strip_suffix(".cc").unwrap_or(program), filter)
}

/// GoogleTest names a report after its program, adding `_1`, `_2`… rather than overwrite one.
pub fn selector(report: &Path, case: &Case) -> String {
    let stem = report.file_stem().unwrap_or_default().to_string_lossy();
    let program = match stem.rsplit_once('_') {
        Some((program, number)) if number.parse::<u32>().is_ok() => program,
        _ => &stem,
    };
    format!("{program}:{}", case.title())
}

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: serde_json::Value,
}

pub fn lookup(program: &str) -> Command {
    let escaped = program.replace('.', r"\.").replace('+', r"\+");
    Command::new("ctest").args(["--show-only=json-v1", "-R", &format!("^{escaped}$")])
}

/// CTest cannot pass arguments on, so this asks it for the command.
pub fn command(task: &Task, program: &str) -> Result<Command> {
    let listing: Listing = serde_json::from_str(&task.read(&lookup(program))?)
        .context("cannot read CTest's list of tests")?;
    let listed = listing
        .tests
        .into_iter()
        .find(|test| !test.command.is_empty());
    let listed = listed.ok_or_else(|| {
        Error::usage(format!("CTest knows no built test named {program}"))
            .hint("`buildall exec -- ctest -N` lists the names")
    })?;
    let mut command = with_suite_environment(Command::default().args(listed.command), &task.env);
    for Property { name, value } in listed.properties {
        match name.as_str() {
            "WORKING_DIRECTORY" => command.dir = value.as_str().map(PathBuf::from),
            "ENVIRONMENT" => {
                let settings = value.as_array().into_iter().flatten();
                for (name, value) in settings.filter_map(|it| it.as_str()?.split_once('=')) {
                    command = command.env(name, value);
                }
            }
            _ => {}
        }
    }
    Ok(command)
}

pub fn filter_option(filter: &str) -> String {
    format!("--gtest_filter={filter}")
}

/// A filter for those of a unified test's own cases that `filter` matches. Such a test is a script
/// that gives the whole backend's program a filter, which a second one would replace.
pub fn narrowed(task: &Task, script: &Command, filter: &str) -> Result<String> {
    // Without an empty output, the list would be written as a report.
    let list = script
        .clone()
        .args(["--gtest_list_tests", "--gtest_output="]);
    let own = listed_cases(&task.read(&list)?);
    let matching = listed_cases(&task.read(&list.arg(filter_option(filter)))?);
    let both: Vec<&str> = own.intersection(&matching).map(String::as_str).collect();
    Ok(if both.is_empty() {
        "-*".into()
    } else {
        both.join(":")
    })
}

/// GoogleTest lists `Suite.` and then its cases, indented. A comment may follow either.
fn listed_cases(listing: &str) -> BTreeSet<String> {
    let mut cases = BTreeSet::new();
    let mut suite = "";
    for line in listing.lines() {
        let name = line.split_whitespace().next().unwrap_or_default();
        if !line.starts_with("  ") {
            suite = name;
        } else if suite.ends_with('.') {
            cases.insert(format!("{suite}{name}"));
        }
    }
    cases
}

/// What bin/run-backend-tests.sh sets and bin/run-jvm-binary.sh, which wraps each test, does not.
fn with_suite_environment(command: Command, env: &Env) -> Command {
    let reports = env.get("IMPALA_BE_TEST_LOGS_DIR").unwrap_or(".");
    let command = command
        .env("GTEST_OUTPUT", format!("xml:{reports}/"))
        .env("HEAPCHECK", "");
    SANITIZERS
        .into_iter()
        .fold(command, |command, name| command.env(name, DUMP_CORE))
}
