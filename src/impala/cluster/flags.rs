//! The size and the flags of Impala's daemons, with the two catalog flags kept in step.

use std::path::Path;

use regex::Regex;

use crate::base::error::{Error, Result};
use crate::base::host::Env;
use crate::engine::process::quote;
use crate::impala::settings::cluster::{Catalog, Cluster};
use crate::services::script;

/// start-impala-cluster.py runs out of ports beyond this.
const MOST_IMPALADS: u16 = 10;
/// What create-load-data.sh and run-all-tests.sh pass on to start-impala-cluster.py.
const VARIABLES: [&str; 2] = ["START_CLUSTER_ARGS", "TEST_START_CLUSTER_ARGS"];
const LOCAL: &str = "use_local_catalog";
const TOPIC: &str = "catalog_topic_mode";

/// Arguments for start-impala-cluster.py.
#[derive(Clone, Debug, Default)]
pub struct DaemonFlags {
    size: Option<u16>,
    arguments: Vec<String>,
}

impl DaemonFlags {
    pub fn new(settings: &Cluster, root: &Path, env: &Env) -> Result<DaemonFlags> {
        if settings
            .size
            .is_some_and(|size| !(1..=MOST_IMPALADS).contains(&size))
        {
            return Err(Error::usage(format!(
                "cluster.size must be from 1 to {MOST_IMPALADS}"
            )));
        }
        let mut arguments = Vec::new();
        if let Some((local, topic)) = settings.catalog.map(pair) {
            arguments.push(format!("--impalad_args=--{LOCAL}={local}"));
            arguments.push(format!("--catalogd_args=--{TOPIC}={topic}"));
        }
        for (option, flags) in [
            ("impalad", &settings.impalad_flags),
            ("catalogd", &settings.catalogd_flags),
            ("state_store", &settings.statestored_flags),
        ] {
            for flag in flags {
                if !flag.starts_with('-') || flag.contains(char::is_whitespace) {
                    return Err(
                        Error::usage(format!("`{flag}` is not one daemon flag")).hint(
                            "write each as \"--name=value\"; Impala's scripts split them at blanks",
                        ),
                    );
                }
                // The script splits each of these again, as a shell would.
                arguments.push(format!("--{option}_args={}", quote(flag)));
            }
        }

        let ours = arguments.join(" ");
        check_catalog(
            &ours,
            settings.catalog,
            root,
            "the daemon flags in [cluster]",
        )?;
        for variable in VARIABLES.into_iter().filter(|_| !ours.is_empty()) {
            if let Some(theirs) = env.get(variable) {
                let source = format!("[cluster] and {variable}");
                check_catalog(&format!("{ours} {theirs}"), settings.catalog, root, &source)?;
            }
        }
        Ok(DaemonFlags {
            size: settings.size,
            arguments,
        })
    }

    pub fn for_start(&self) -> Vec<String> {
        let size = self.size.map(|size| format!("--cluster_size={size}"));
        size.into_iter().chain(self.arguments.clone()).collect()
    }

    /// The variables that carry the flags into data load and tests. The user's own come last and win.
    pub fn environment(&self, env: &Env) -> Vec<(String, String)> {
        let variables = VARIABLES.into_iter().filter(|_| !self.arguments.is_empty());
        variables
            .map(|name| {
                let ours = self.arguments.iter().map(String::as_str);
                let theirs = env
                    .words(name)
                    .filter(|word| !self.arguments.iter().any(|a| a == word));
                let words: Vec<&str> = ours.chain(theirs).collect();
                (name.to_owned(), words.join(" "))
            })
            .collect()
    }
}

fn pair(catalog: Catalog) -> (bool, &'static str) {
    match catalog {
        Catalog::Local => (true, "minimal"),
        Catalog::Mixed => (true, "mixed"),
        Catalog::Legacy => (false, "full"),
    }
}

/// Coordinators that expect one kind of topic never get ready on the other.
fn check_catalog(flags: &str, catalog: Option<Catalog>, root: &Path, source: &str) -> Result<()> {
    if !flags.contains(LOCAL) && !flags.contains(TOPIC) {
        return Ok(());
    }
    let local = last_match(flags, &format!(r"-(no)?{LOCAL}\b(=\w+)?"))?.map(|flag| {
        let value = flag.split_once('=').map_or("true", |(_, value)| value);
        !flag.starts_with("-no") && ["true", "t", "yes", "y", "1"].contains(&&*value.to_lowercase())
    });
    let topic =
        last_match(flags, &format!(r"-{TOPIC}[= ]\w+"))?.map(|flag| &flag[TOPIC.len() + 2..]);

    let default_local = default_of(root, "be/src/runtime/exec-env.cc", LOCAL)?;
    let default_topic = default_of(root, "be/src/catalog/catalog-server.cc", TOPIC)?;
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
    .hint("remove both flags, and set cluster.catalog to \"local\", \"mixed\" or \"legacy\""))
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
