//! Runs chosen Java tests through Maven, with the JVM options that the checkout's full run uses.

use std::collections::BTreeSet;
use std::path::Path;

use super::summary::Case;
use crate::base::error::Result;
use crate::base::files::read_text;
use crate::engine::process::Command;
use crate::impala::checkout::Checkout;

/// The one class that run-all-tests.sh runs as the JDBC suite.
pub const JDBC_CLASS: &str = "JdbcTest";
/// Where the `--add-opens` list is: the first on master, the second from 4.3 to 4.5.
const OPTION_SCRIPTS: [&str; 2] = [
    "bin/set-impala-java-tool-options.sh",
    "bin/run-all-tests.sh",
];

/// Surefire's `Class#method`. A failure outside any method is reported under the class's own name.
pub fn selector(case: &Case) -> String {
    let method = case.name.split(['[', '(']).next().unwrap_or_default();
    if method.is_empty() || method.contains('.') || method == "initializationError" {
        case.class.clone()
    } else if case.name.contains('[') {
        format!("{}#{method}[*]", case.class)
    } else {
        format!("{}#{method}", case.class)
    }
}

/// The name of the file that holds a selector's class.
pub fn source_name(selector: &str) -> String {
    let class = selector.split(['#', '$']).next().unwrap_or_default();
    format!("{}.java", class.rsplit('.').next().unwrap_or_default())
}

/// The tests in the packages `customcluster` and `customservice` do.
pub fn restarts_daemons(source: &Path) -> bool {
    let package = source
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default();
    package.to_string_lossy().starts_with("custom")
}

pub fn command(checkout: &Checkout, module: &Path, selectors: &[String]) -> Command {
    checkout
        .script("bin/mvn-quiet.sh")
        .args(["-fae", "test"])
        .arg_if(
            !selectors.is_empty(),
            format!("-Dtest={}", selectors.join(",")),
        )
        .dir(module)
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
        let jars = checkout
            .root
            .join("fe/target/dependency")
            .read_dir()
            .into_iter()
            .flatten();
        let jamm = jars
            .flatten()
            .find(|jar| jar.file_name().to_string_lossy().starts_with("jamm-"));
        options.extend(jamm.map(|jar| format!("-javaagent:{}", jar.path().display())));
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
