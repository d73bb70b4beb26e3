//! ccache for one run of make: sharing compiles between trees and machines, and counting the hits.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::compile_commands;
use crate::base::error::Result;
use crate::base::files;
use crate::base::host::Env;
use crate::base::paths::physical;
use crate::engine::process::Command;

const PREFIX_SCRIPT: &str = include_str!("ccache-prefix.sh");
/// With these flags, gdb or gcov finds a file beside each object by the path that is compiled in.
const NEED_ABSOLUTE_PATHS: [&str; 4] = [
    "-gsplit-dwarf",
    "--coverage",
    "-ftest-coverage",
    "-fprofile-arcs",
];
const HITS: [&str; 2] = ["direct_cache_hit", "preprocessed_cache_hit"];
const MISS: &str = "cache_miss";

pub struct Ccache {
    program: PathBuf,
    /// Each setting that this version has, and whether it is still free for us to set.
    is_free: BTreeMap<String, bool>,
    /// What make is to run with.
    pub variables: BTreeMap<String, String>,
    tally: Tally,
}

enum Tally {
    /// A log of this build's compiles alone.
    Log(PathBuf),
    /// The cache's own counters when the build began. They count other builds too.
    Counters(Option<(u64, u64)>),
}

impl Ccache {
    /// `None` if there is no ccache, or one older than 3.7. Our files go into `state_dir`.
    pub fn find(env: &Env, state_dir: &Path) -> Option<Ccache> {
        let program = env.which("ccache")?;
        let config = Command::new(&program).arg("--show-config").read(env).ok()?;
        // A line is `(origin) name = value`. Scripts export an empty prefix to mean none.
        let setting = |line: &str| {
            let (left, value) = line.split_once(" =")?;
            let (origin, name) = left.rsplit_once(' ')?;
            let is_unused = name == "prefix_command" && value.trim().is_empty();
            Some((name.to_owned(), origin == "(default)" || is_unused))
        };
        let mut ccache = Ccache {
            is_free: config.lines().filter_map(setting).collect(),
            variables: BTreeMap::new(),
            tally: Tally::Counters(None),
            program,
        };
        let log = state_dir.join("ccache-stats.log");
        ccache.tally = match files::remove(&log) {
            Ok(()) if ccache.set("stats_log", "CCACHE_STATSLOG", log.display()) => Tally::Log(log),
            _ => Tally::Counters(ccache.counters(env)),
        };
        Some(ccache)
    }

    /// Lets the tree at `root` take what another tree has compiled. That needs two settings at
    /// once: with the directory left out of the hash and no prefix, a debugger would show the
    /// other tree's sources. So if the user has set either, nothing is changed.
    pub fn share_between_trees(&mut self, root: &Path, state_dir: &Path) -> Result<()> {
        let compiles = files::read_lossy(&root.join(compile_commands::FILE));
        if NEED_ABSOLUTE_PATHS.iter().any(|it| compiles.contains(it)) {
            return Ok(());
        }
        let script = state_dir.join("ccache-prefix");
        let path = script.display().to_string();
        // ccache splits these settings at blanks and colons.
        if !self.is_free("hash_dir") || !self.is_free("prefix_command") || path.contains([' ', ':'])
        {
            return Ok(());
        }
        if files::read_lossy(&script) != PREFIX_SCRIPT {
            files::write_atomic(&script, PREFIX_SCRIPT)?;
        }
        fs_err::set_permissions(&script, PermissionsExt::from_mode(0o755))?;
        self.set("base_dir", "CCACHE_BASEDIR", root.display());
        self.set("hash_dir", "CCACHE_NOHASHDIR", "true");
        self.set("prefix_command", "CCACHE_PREFIX", &path);
        // Keeps these objects apart from any that were compiled without the prefix.
        self.set("extra_files_to_hash", "CCACHE_EXTRAFILES", &path);
        let tree = physical(root).display().to_string();
        self.variables.insert("BUILDALL_SOURCE_TREE".into(), tree);
        Ok(())
    }

    /// False if this ccache is too old for remote storage, which came in 4.4 under another name.
    pub fn use_remote(&mut self, storage: &str) -> bool {
        let names = [
            ("remote_storage", "CCACHE_REMOTE_STORAGE"),
            ("secondary_storage", "CCACHE_SECONDARY_STORAGE"),
        ];
        let known = names.iter().find(|it| self.is_free.contains_key(it.0));
        known
            .map(|(name, variable)| self.set(name, variable, storage))
            .is_some()
    }

    /// A line on what has been compiled, if anything has.
    pub fn summary(&self, env: &Env) -> Option<String> {
        let (hits, misses) = match &self.tally {
            Tally::Log(log) => {
                let log = files::read_lossy(log);
                let count = |name: &str| log.lines().filter(|line| *line == name).count() as u64;
                (HITS.map(count).iter().sum(), count(MISS))
            }
            Tally::Counters(before) => {
                let (before, now) = ((*before)?, self.counters(env)?);
                (now.0.checked_sub(before.0)?, now.1.checked_sub(before.1)?)
            }
        };
        let total = hits + misses;
        let rate = (hits * 100).checked_div(total)?;
        Some(format!(
            "ccache: {hits} of {total} compilations were hits ({rate}%)"
        ))
    }

    fn is_free(&self, name: &str) -> bool {
        self.is_free.get(name) == Some(&true)
    }

    /// Does nothing if the user has set `name`, in a variable or in ccache's own files.
    fn set(&mut self, name: &str, variable: &str, value: impl ToString) -> bool {
        if self.is_free(name) {
            self.variables.insert(variable.into(), value.to_string());
        }
        self.is_free(name)
    }

    fn counters(&self, env: &Env) -> Option<(u64, u64)> {
        let stats = Command::new(&self.program).arg("--print-stats");
        let stats = stats.read(env).ok()?;
        let counter = |wanted: &str| {
            let mut rows = stats.lines().filter_map(|line| line.split_once('\t'));
            rows.find(|row| row.0 == wanted)?.1.parse::<u64>().ok()
        };
        Some((counter(HITS[0])? + counter(HITS[1])?, counter(MISS)?))
    }
}
