//! A cluster's size and its daemons' flags, as arguments of start-impala-cluster.py.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::catalog;
use super::roles::DaemonRole;
use crate::base::error::{Error, Result};
use crate::base::host::Env;
use crate::base::secret;
use crate::engine::process::quote;
use crate::impala::names::{START_CLUSTER_ARGS, TEST_START_CLUSTER_ARGS};
use crate::impala::settings::cluster::Cluster;

/// The launcher runs out of ports beyond this.
pub const MOST_IMPALADS: u16 = 10;
/// What create-load-data.sh and run-all-tests.sh pass on to the launcher.
const VARIABLES: [&str; 2] = [START_CLUSTER_ARGS, TEST_START_CLUSTER_ARGS];

/// A flag is one word, `--name` or `--name=value`. Of two with one name, the later counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClusterArgs {
    pub size: Option<u16>,
    pub flags: Vec<(DaemonRole, String)>,
    /// For each impalad, the flags that not all of them have.
    pub per_node: Vec<Vec<String>>,
    /// Other options of the launcher.
    pub options: Vec<String>,
}

impl ClusterArgs {
    pub fn from_settings(settings: &Cluster, root: &Path, env: &Env) -> Result<ClusterArgs> {
        let size = settings.size;
        if size.is_some_and(|size| !(1..=MOST_IMPALADS).contains(&size)) {
            let problem = format!("cluster.size must be from 1 to {MOST_IMPALADS}");
            return Err(Error::usage(problem));
        }
        let mut flags = Vec::from_iter(settings.catalog.into_iter().flat_map(catalog::flags));
        for (role, own) in [
            (DaemonRole::Impalad, &settings.impalad_flags),
            (DaemonRole::Catalogd, &settings.catalogd_flags),
            (DaemonRole::Statestored, &settings.statestored_flags),
        ] {
            for flag in own {
                if !flag.starts_with('-') || flag.contains(char::is_whitespace) {
                    let hint =
                        "write each as \"--name=value\"; Impala's scripts split them at blanks";
                    return Err(Error::usage(format!("`{flag}` is not one daemon flag")).hint(hint));
                }
                flags.push((role, flag.clone()));
            }
        }
        let args = ClusterArgs {
            size,
            flags,
            ..ClusterArgs::default()
        };

        let ours = args.flag_arguments().join(" ");
        catalog::check(
            &ours,
            settings.catalog,
            root,
            "the daemon flags in [cluster]",
        )?;
        for variable in VARIABLES.into_iter().filter(|_| !ours.is_empty()) {
            if let Some(theirs) = env.get(variable) {
                let source = format!("[cluster] and {variable}");
                catalog::check(&format!("{ours} {theirs}"), settings.catalog, root, &source)?;
            }
        }
        Ok(args)
    }

    /// Adds the flags in `text`, which is split as a shell would.
    pub fn add_typed(&mut self, role: DaemonRole, text: &str) -> Result<()> {
        secret::register_variable("", text);
        // shlex would drop the rest as a comment.
        let words =
            shlex::split(text).filter(|_| !text.split_whitespace().any(|it| it.starts_with('#')));
        let flags = words.map(|words| join_values(&words));
        let Some(flags) = flags.filter(|flags| flags.iter().all(|it| is_flag(it))) else {
            let error = Error::usage(format!(
                "`{text}` is not a list of flags for {}",
                role.program()
            ));
            return Err(error.hint("write them as in '--mem_limit=4g --v=2', and close each quote"));
        };
        self.flags
            .extend(flags.into_iter().map(|flag| (role, flag)));
        Ok(())
    }

    pub fn register_secrets(&self) {
        let flags = self.flags.iter().map(|(_, flag)| flag);
        let flags = flags
            .chain(self.per_node.iter().flatten())
            .map(String::as_str);
        let values = self
            .options
            .iter()
            .filter_map(|it| Some(it.split_once('=')?.1));
        flags
            .chain(values)
            .for_each(|it| secret::register_variable("", it));
    }

    pub fn is_empty(&self) -> bool {
        self.size.is_none() && self.flags.is_empty()
    }

    /// Whether it has the size and the flags that `other` asks for.
    pub fn includes(&self, other: &ClusterArgs) -> bool {
        other.size.is_none_or(|_| other.size == self.size)
            && other.flags.iter().all(|flag| self.flags.contains(flag))
    }

    pub fn has_flag(&self, name: &str) -> bool {
        self.flags.iter().any(|(_, flag)| flag_name(flag) == name)
    }

    /// The part that concerns some of the daemons. The size concerns the impalads.
    pub fn part(mut self, concerns: impl Fn(DaemonRole) -> bool) -> ClusterArgs {
        self.flags.retain(|(role, _)| concerns(*role));
        if !concerns(DaemonRole::Impalad) {
            (self.size, self.per_node) = (None, Vec::new());
        }
        self
    }

    /// Drops the role's flags that have the name of `flag`.
    pub fn forget(&mut self, role: DaemonRole, flag: &str) {
        let differs = |other: &String| flag_name(other) != flag_name(flag);
        self.flags
            .retain(|(own, other)| *own != role || differs(other));
        for node in self
            .per_node
            .iter_mut()
            .filter(|_| role == DaemonRole::Impalad)
        {
            node.retain(differs);
        }
    }

    /// Where both say something, `top` counts.
    pub fn overlaid(mut self, top: ClusterArgs) -> ClusterArgs {
        for (role, flag) in &top.flags {
            self.forget(*role, flag);
        }
        self.size = top.size.or(self.size);
        self.flags.extend(top.flags);
        self.options.extend(top.options);
        self.per_node.extend(top.per_node);
        self
    }

    pub fn for_launcher(&self) -> Vec<String> {
        let mut arguments = Vec::from_iter(self.size.map(|size| format!("--cluster_size={size}")));
        arguments.extend(self.options.clone());
        arguments.extend(self.flag_arguments());
        if self.per_node.iter().any(|flags| !flags.is_empty()) {
            let line =
                |flags: &Vec<String>| Vec::from_iter(flags.iter().map(|it| quote(it))).join(" ");
            let lines = Vec::from_iter(self.per_node.iter().map(line));
            arguments.push(format!("--per_impalad_args={}", lines.join(";")));
        }
        arguments
    }

    /// The launcher splits each of these again, as a shell would.
    fn flag_arguments(&self) -> Vec<String> {
        let argument =
            |(role, flag): &(DaemonRole, String)| format!("{}={}", role.args_option(), quote(flag));
        self.flags.iter().map(argument).collect()
    }

    /// The variables that carry the flags into data load and tests. The user's own come last and win.
    pub fn environment(&self, env: &Env) -> Vec<(String, String)> {
        let ours = self.flag_arguments();
        let variable = |name: &str| {
            let theirs = env
                .words(name)
                .filter(|word| !ours.iter().any(|it| it == word));
            let words: Vec<&str> = ours.iter().map(String::as_str).chain(theirs).collect();
            (name.to_owned(), words.join(" "))
        };
        let variables = VARIABLES.into_iter().filter(|_| !ours.is_empty());
        variables.map(variable).collect()
    }
}

pub fn flag_name(flag: &str) -> &str {
    let name = flag.split_once('=').map_or(flag, |(name, _)| name);
    name.trim_start_matches('-')
}

/// Makes `-name value` into `-name=value`.
pub fn join_values(words: &[String]) -> Vec<String> {
    let mut flags: Vec<String> = Vec::new();
    for word in words {
        match flags
            .last_mut()
            .filter(|last| !is_flag(word) && !last.contains('='))
        {
            Some(flag) => *flag += &format!("={word}"),
            None => flags.push(word.clone()),
        }
    }
    flags
}

/// A negative number is a value.
pub fn is_flag(word: &str) -> bool {
    word.starts_with('-') && flag_name(word).starts_with(char::is_alphabetic)
}
