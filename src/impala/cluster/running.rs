//! Reads a running cluster's size and arguments back from its processes, whoever started them.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::args::{ClusterArgs, MOST_IMPALADS, flag_name, is_flag, join_values};
use super::roles::{DaemonRole, IMPALA};
use crate::impala::names::{IMPALA_CLUSTER_LOGS_DIR, KUDU_MASTER_HOSTS, START_IMPALA};
use crate::services::daemons::{self, Daemon};
use crate::services::table::ServiceTable;
use crate::services::{logs, script};

/// Flags that the launcher will add again, because it computes them for each node or they are its
/// defaults. One that is missing here is kept as if the user had given it, which does no harm.
static ADDED_BY_LAUNCHER: LazyLock<Regex> = LazyLock::new(|| {
    let flags = [
        r"\w+_port=\d+|log_filename=.*|is_coordinator=false",
        r"logbufsecs=5|v=1|max_log_files=10|log_rotation_match_pid=true",
        r"kudu_client_rpc_timeout_ms=0|disconnected_session_timeout=21600",
        r"num_(abfs|adls|cos|gcs|obs|oss|ozone|s3|s3_file_oper|sfs)_io_threads=1",
        r"geospatial_library=HIVE_ESRI|allow_tuple_caching=true",
        r"jni_frontend_class=org/apache/impala/service/JniFrontend",
        r"-tcmalloc_aggressive_memory_decommit=true",
    ];
    Regex::new(&format!("^-({})$", flags.join("|"))).expect("the pattern is valid")
});

/// Flags that show an option of the launcher which does more than add them.
const SIGNS_OF_OPTIONS: [(&str, &str); 7] = [
    ("-enable_catalogd_ha=true", "--enable_catalogd_ha"),
    ("-enable_statestored_ha=true", "--enable_statestored_ha"),
    ("-admission_service_host=", "--enable_admission_service"),
    ("-is_executor=false", "--use_exclusive_coordinators"),
    ("-beeswax_port=", "--enable_beeswax"),
    ("-external_fe_port=", "--enable_external_fe_support"),
    ("-use_calcite_planner=true", "--use_calcite_planner=true"),
];

/// The launcher gives each node a cache directory of its own.
static NODE_DIRECTORY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(/impala-\w+cache-(debugdump-)?|/data_cache_traces_)\d+")
        .expect("the pattern is valid")
});

const DEFAULT_COORDINATORS: usize = 3;

/// The times of a file and of a process's start may each be 10 ms off, and a launcher can start
/// two impalads in less than that.
const CLOCK_ERROR: Duration = Duration::from_millis(50);

pub struct RunningCluster<'a> {
    table: &'a ServiceTable,
    pub daemons: Vec<Daemon>,
    launcher: String,
}

impl RunningCluster<'_> {
    pub fn find(table: &ServiceTable) -> RunningCluster<'_> {
        let mut daemons = daemons::running(table);
        daemons.retain(|daemon| daemon.service == IMPALA);
        let launcher = script::code(&table.root, START_IMPALA);
        RunningCluster {
            table,
            daemons,
            launcher,
        }
    }

    pub fn of(&self, role: DaemonRole) -> impl Iterator<Item = &Daemon> {
        self.daemons
            .iter()
            .filter(move |it| it.name == role.program())
    }

    /// Those of a cluster of `size` that have died, or were never started.
    pub fn missing(&self, size: Option<u16>) -> impl Iterator<Item = DaemonRole> {
        DaemonRole::ESSENTIAL.into_iter().filter(move |&role| {
            let wanted = size.filter(|_| role == DaemonRole::Impalad).unwrap_or(1);
            self.of(role).count() < wanted.into()
        })
    }

    pub fn args(&self) -> ClusterArgs {
        let mut args = ClusterArgs {
            size: self.size(),
            options: self.options(),
            ..ClusterArgs::default()
        };
        for role in DaemonRole::ALL {
            let each: Vec<_> = self
                .of(role)
                .map(|it| (node(it), self.users_flags(it)))
                .collect();
            let is_shared = |flag: &&String| each.iter().all(|(_, flags)| flags.contains(flag));
            let first = each.iter().take(1).flat_map(|(_, flags)| flags);
            args.flags
                .extend(first.filter(is_shared).map(|flag| (role, flag.clone())));
            for (node, flags) in each.iter().filter(|_| role == DaemonRole::Impalad) {
                args.per_node
                    .resize(args.per_node.len().max(node + 1), Vec::new());
                args.per_node[*node] = flags.iter().filter(|it| !is_shared(it)).cloned().collect();
            }
        }
        args
    }

    /// An impalad that has crashed still counts: its output is no older than its siblings.
    fn size(&self) -> Option<u16> {
        let impalads: Vec<&Daemon> = self.of(DaemonRole::Impalad).collect();
        let oldest = impalads.iter().filter_map(|it| it.started()).min();
        let since = oldest.or_else(|| self.daemons.iter().filter_map(Daemon::started).min())?;
        let dir = self.daemons.first()?.stdout.parent()?;
        let was_started = |node: &usize| {
            let output = dir.join(format!("{}-out.log", log_name(*node)));
            logs::written_since(&output, since - CLOCK_ERROR).is_some()
        };
        let started = (0..MOST_IMPALADS.into()).filter(was_started);
        let last = started.chain(impalads.iter().map(|it| node(it))).max()?;
        (last + 1).max(impalads.len()).try_into().ok()
    }

    fn options(&self) -> Vec<String> {
        let words = || self.daemons.iter().flat_map(|daemon| &daemon.argv);
        let signs = SIGNS_OF_OPTIONS.iter();
        let signs = signs.filter(|(sign, _)| words().any(|word| word.starts_with(sign)));
        let mut options: Vec<String> = signs.map(|(_, option)| option.to_string()).collect();

        let only_executes = |it: &&Daemon| it.argv.iter().any(|it| it == "-is_coordinator=false");
        let executor = self
            .of(DaemonRole::Impalad)
            .filter(only_executes)
            .map(node)
            .min();
        let all = self
            .of(DaemonRole::Impalad)
            .count()
            .max(DEFAULT_COORDINATORS);
        let coordinators = Some(executor.unwrap_or(all)).filter(|it| *it != DEFAULT_COORDINATORS);
        options.extend(coordinators.map(|count| format!("--num_coordinators={count}")));

        if let Some(daemon) = self.daemons.first() {
            let build_type = daemon.argv.first().and_then(|path| path.rsplit('/').nth(2));
            let build_type = build_type.filter(|it| ["debug", "release"].contains(it));
            options.extend(build_type.map(|it| format!("--build_type={it}")));
            options.extend(jvm_args(daemon).map(|it| format!("--jvm_args={it}")));
        }
        options.retain(|option| self.launcher_has(option));
        options
    }

    fn launcher_has(&self, option: &str) -> bool {
        self.launcher.contains(&format!("--{}", flag_name(option)))
    }

    /// The launcher's own flag comes before the user's of the same name.
    fn users_flags(&self, daemon: &Daemon) -> Vec<String> {
        let flags = join_values(daemon.argv.get(1..).unwrap_or_default());
        let mut kept = Vec::new();
        for (at, flag) in flags.iter().enumerate() {
            let is_first = flags[..at]
                .iter()
                .all(|it| flag_name(it) != flag_name(flag));
            let is_launchers = is_first && self.is_added_by_launcher(daemon, flag);
            if is_flag(flag) && !is_launchers && !flags[at + 1..].contains(flag) {
                kept.push(NODE_DIRECTORY.replace_all(flag, "${1}#ID").into_owned());
            }
        }
        kept
    }

    fn is_added_by_launcher(&self, daemon: &Daemon, flag: &str) -> bool {
        let env = &self.table.env;
        let value = flag.split_once('=').map(|(_, value)| value);
        let is_sign =
            |(sign, option): &(&str, &str)| flag.starts_with(sign) && self.launcher_has(option);
        let is_known = match flag.split('=').next() {
            // It shares the machine's memory among the impalads.
            Some("-mem_limit") => daemon.name == DaemonRole::Impalad.program(),
            Some("-log_dir") => value == env.get(IMPALA_CLUSTER_LOGS_DIR),
            Some("-kudu_master_hosts") => value == env.get(KUDU_MASTER_HOSTS).or(Some("127.0.0.1")),
            _ => ADDED_BY_LAUNCHER.is_match(flag) || SIGNS_OF_OPTIONS.iter().any(is_sign),
        };
        is_known && self.launcher.contains(&format!("-{}", flag_name(flag)))
    }
}

/// The launcher names the logs `impalad`, `impalad_node1` and so on.
fn log_name(node: usize) -> String {
    match node {
        0 => DaemonRole::Impalad.program().into(),
        _ => format!("{}_node{node}", DaemonRole::Impalad.program()),
    }
}

fn node(daemon: &Daemon) -> usize {
    let mut nodes = 0..MOST_IMPALADS.into();
    nodes
        .find(|node| daemon.log_name() == log_name(*node))
        .unwrap_or(0)
}

/// The launcher puts its debug port before them.
fn jvm_args(daemon: &Daemon) -> Option<String> {
    let options = daemon.process.variable("JAVA_TOOL_OPTIONS")?;
    let own = match options.split_once(' ') {
        Some((first, rest)) if first.starts_with("-agentlib:jdwp=") => rest,
        _ => &options,
    };
    Some(own.trim().to_owned()).filter(|it| !it.is_empty())
}
