//! Runs chosen Java tests through Maven, with the JVM options that the checkout's full run uses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;
use walkdir::{DirEntry, WalkDir};

use super::case::{Case, Outcome, Suite};
use super::selector::{parts, simple_name};
use super::transcript::RunnerEvent;
use crate::base::error::Result;
use crate::base::files::{self, read_text};
use crate::base::paths::name_of;
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    FRONTEND_DEPENDENCIES, FRONTEND_DIR, IMPALA_MVN_LOGS_DIR, JAVA_DIR, MVN_QUIET, RUN_ALL_TESTS,
    SET_JAVA_OPTIONS,
};

/// Where the `--add-opens` list is: the first on master, the second from 4.3 to 4.5.
const OPTION_SCRIPTS: [&str; 2] = [SET_JAVA_OPTIONS, RUN_ALL_TESTS];

/// Gives a case its suite, and Surefire's `Class#method`. A failure outside any method is reported
/// under the class's own name.
pub fn located(mut case: Case) -> Case {
    case.suite = case.suite.or_owner_of(simple_name(&case.class));
    let method = case.name.split(['[', '(']).next().unwrap_or_default();
    let is_class = method.is_empty() || method.contains('.') || method == "initializationError";
    case.selector = Some(if is_class {
        case.class.clone()
    } else if case.name.contains('[') {
        format!("{}#{method}[*]", case.class)
    } else {
        format!("{}#{method}", case.class)
    });
    case
}

/// The selectors in a name as it was typed: a path, `A,B`, `A#x+y` or, in a suite of one class, a method alone.
pub fn selectors(root: &Path, suite: Suite, typed: &str) -> Vec<String> {
    if typed.contains(['%', '!']) {
        return vec![typed.to_owned()];
    }
    let mut found = Vec::new();
    for name in typed.split(',').map(str::trim) {
        let (class, methods) = name.split_once('#').unwrap_or((name, ""));
        // A source's path gives the package, which tells two classes of one name apart.
        let class = match class.split_once("src/test/java/") {
            Some((_, qualified)) => qualified.replace('/', "."),
            None => class.rsplit('/').next().unwrap_or(class).to_owned(),
        };
        let class = class.trim_end_matches(".java");
        let is_method =
            |own: &str| class != own && !class.contains('.') && source(root, class).is_none();
        let (class, methods) = match (suite.row().owns, methods) {
            ([own], "") if is_method(own) => (*own, class),
            _ => (class, methods),
        };
        found.extend(methods.split('+').map(|method| match method {
            "" => class.to_owned(),
            _ => format!("{class}#{method}"),
        }));
    }
    found
}

/// Whether it may stand for several classes.
pub fn is_pattern(selector: &str) -> bool {
    parts(selector).0.contains(['*', '?', '%', '!'])
}

/// The directories of the Maven modules, the frontend's first.
pub fn modules(root: &Path) -> Vec<PathBuf> {
    let others = files::entries(&root.join(JAVA_DIR)).sorted();
    itertools::chain([root.join(FRONTEND_DIR)], others).collect()
}

/// The module and the file that hold a selector's class.
pub fn source(root: &Path, selector: &str) -> Option<(PathBuf, PathBuf)> {
    let class = parts(selector).0.split('$').next()?;
    let ending = format!("{}.java", class.replace('.', "/"));
    modules(root).into_iter().find_map(|module| {
        let files = WalkDir::new(module.join("src/test")).sort_by_file_name();
        let mut files = files.into_iter().flatten().map(DirEntry::into_path);
        Some((module, files.find(|file| file.ends_with(&ending))?))
    })
}

pub fn command(checkout: &Checkout, module: &Path, selectors: &[&str], goals: &[&str]) -> Command {
    // Surefire finds a method of a parameterised class only as `method[*]`.
    let either_way = |selector: &&str| match selector.split_once('#') {
        Some((_, method)) if !selector.contains(['[', '!']) => format!("{selector}+{method}[*]"),
        _ => (*selector).to_owned(),
    };
    let patterns: Vec<String> = selectors.iter().map(either_way).collect();
    let command = checkout.script(MVN_QUIET).arg("-fae").args(goals);
    command
        .arg_if(
            !patterns.is_empty(),
            format!("-Dtest={}", patterns.join(",")),
        )
        .dir(module)
}

/// Where mvn-quiet.sh appends all that Maven prints.
pub fn maven_log(checkout: &Checkout) -> Option<PathBuf> {
    Some(checkout.env.path(IMPALA_MVN_LOGS_DIR)?.join("mvn.log"))
}

pub fn event(line: &str) -> Option<RunnerEvent> {
    let class_runs =
        regex!(r"\[(?:INFO|WARNING|ERROR)\] (?:Running|Tests run: (\d+),.* in) ([\w.$]+)$");
    let jvm_died = regex!(
        r"\[ERROR\] .*(forked VM terminated|in starting fork|(timeout|error) in the fork|timeout or other error)"
    );
    if let Some(found) = class_runs.captures(line) {
        let class = located(Case::new(Suite::Fe, &found[2], "", Outcome::NotRun));
        return Some(match found.get(1).map(|count| count.as_str()) {
            None => RunnerEvent::Started(class),
            Some("0") => RunnerEvent::Passed,
            Some(_) => RunnerEvent::Ended(class),
        });
    }
    if line.ends_with("]  T E S T S") {
        Some(RunnerEvent::Opened(Suite::Fe))
    } else if line.ends_with("] BUILD SUCCESS") || line.ends_with("] BUILD FAILURE") {
        Some(RunnerEvent::Closed)
    } else if jvm_died.is_match(line) {
        Some(RunnerEvent::CutShort(Some(Suite::Fe)))
    } else {
        let is_error = line.contains("[ERROR] Failed to execute goal");
        (is_error && line.contains(": No tests ")).then_some(RunnerEvent::NoMatch)
    }
}

/// Adds the memory-measuring agent, which the build has fetched by now, and the opened modules.
pub fn with_jvm_options(command: &Command, checkout: &Checkout) -> Result<Command> {
    let mut scripts = String::new();
    for script in OPTION_SCRIPTS {
        scripts += &read_text(&checkout.root.join(script))?.unwrap_or_default();
    }
    let mut options: Vec<String> = checkout
        .env
        .words("JAVA_TOOL_OPTIONS")
        .map(Into::into)
        .collect();
    if scripts.contains("-javaagent:") {
        let mut jars = files::entries(&checkout.path(FRONTEND_DEPENDENCIES));
        let jamm = jars.find(|jar| name_of(jar).starts_with("jamm-"));
        options.extend(jamm.map(|jar| format!("-javaagent:{}", jar.display())));
    }
    if has_modules(checkout) {
        let words = scripts.split(|c: char| c.is_whitespace() || c == '"');
        let opens: BTreeSet<_> = words
            .filter(|word| word.starts_with("--add-opens="))
            .collect();
        options.extend(opens.into_iter().map(Into::into));
    }
    if options.is_empty() {
        return Ok(command.clone());
    }
    Ok(command.clone().env("JAVA_TOOL_OPTIONS", options.join(" ")))
}

/// JDK 8 refuses `--add-opens`, and has no module image.
fn has_modules(checkout: &Checkout) -> bool {
    checkout
        .env
        .path("JAVA_HOME")
        .is_some_and(|home| home.join("lib/modules").exists())
}
