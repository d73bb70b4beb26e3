//! The two flags that choose the catalog's mode, which must agree.

use std::path::Path;

use regex::Regex;

use super::roles::DaemonRole;
use crate::base::error::{Error, Result};
use crate::impala::names::{CATALOG_SERVER_CC, EXEC_ENV_CC};
use crate::impala::settings::cluster::Catalog;
use crate::services::script;

const LOCAL: &str = "use_local_catalog";
const TOPIC: &str = "catalog_topic_mode";

pub fn flags(catalog: Catalog) -> [(DaemonRole, String); 2] {
    let (local, topic) = pair(catalog);
    [
        (DaemonRole::Impalad, format!("--{LOCAL}={local}")),
        (DaemonRole::Catalogd, format!("--{TOPIC}={topic}")),
    ]
}

fn pair(catalog: Catalog) -> (bool, &'static str) {
    match catalog {
        Catalog::Local => (true, "minimal"),
        Catalog::Mixed => (true, "mixed"),
        Catalog::Legacy => (false, "full"),
    }
}

/// Coordinators that expect one kind of topic never get ready on the other.
pub fn check(flags: &str, catalog: Option<Catalog>, root: &Path, source: &str) -> Result<()> {
    if !flags.contains(LOCAL) && !flags.contains(TOPIC) {
        return Ok(());
    }
    let local = last_match(flags, &format!(r"-(no)?{LOCAL}\b(=\w+)?"))?.map(|flag| {
        let value = flag.split_once('=').map_or("true", |(_, value)| value);
        !flag.starts_with("-no") && ["true", "t", "yes", "y", "1"].contains(&&*value.to_lowercase())
    });
    let topic =
        last_match(flags, &format!(r"-{TOPIC}[= ]\w+"))?.map(|flag| &flag[TOPIC.len() + 2..]);

    let default_local = default_of(root, EXEC_ENV_CC, LOCAL)?;
    let default_topic = default_of(root, CATALOG_SERVER_CC, TOPIC)?;
    let local = local.or(default_local.map(|value| value == "true"));
    let (Some(local), Some(topic)) = (local, topic.or(default_topic.as_deref())) else {
        return Ok(());
    };
    let agrees = match catalog {
        Some(Catalog::Mixed) => topic == "mixed",
        Some(catalog) => (local, topic) == pair(catalog),
        None => matches!(
            (local, topic),
            (true, "minimal") | (false, "full") | (_, "mixed")
        ),
    };
    if agrees {
        return Ok(());
    }
    let problem = match catalog {
        Some(_) => "which is not what cluster.catalog says",
        None => "which do not work together",
    };
    Err(Error::usage(format!(
        "{source} come to {LOCAL}={local} with {TOPIC}={topic}, {problem}"
    ))
    .hint("remove both flags, and run `buildall config set cluster.catalog local` (or mixed, or legacy)"))
}

fn last_match<'a>(text: &'a str, pattern: &str) -> Result<Option<&'a str>> {
    let found = Regex::new(pattern)?.find_iter(text).last();
    Ok(found.map(|found| found.as_str()))
}

/// A flag's default in this checkout's source; it differs between versions.
fn default_of(root: &Path, file: &str, flag: &str) -> Result<Option<String>> {
    let definition = Regex::new(&format!(r#"DEFINE_(?:bool|string)\w*\({flag},\s*"?(\w+)"#))?;
    let code = script::code(root, file);
    Ok(definition.captures(&code).map(|found| found[1].to_owned()))
}
