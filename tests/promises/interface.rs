//! A release's commands, flags, settings, variables, step ids, exit statuses and JSON keys.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use super::user::User;
use crate::support::data::{read, warehouse};
use crate::support::postgres::Postgres;
use crate::support::stub::Stub;
use crate::support::write;

/// One fact to a line.
type Facts = BTreeSet<String>;

/// In order, each with `--json`. New commands go last, as a release's facts have their numbers.
const SESSION: [&str; 43] = [
    "--resume",
    "-nocelan",
    "deps --offline",
    "deps list",
    "deps key",
    "deps --mirror ../origin",
    "deps lock --mirror ../origin",
    "deps toolchain --refresh llvm",
    "deps python",
    "mirror list",
    "mirror test --mirror ../origin",
    "mirror sync ../mirror --only toolchain,python",
    "cache info",
    "cache verify",
    "-noclean -notests -v",
    "build impalad",
    "plan -format -testdata",
    "-noclean --timeout test=1h",
    "--resume",
    "report run",
    "report tests",
    "test --failed --no-build",
    "report compile",
    "config",
    "cluster start",
    "cluster stop",
    "snapshot save ../saved",
    "snapshot inspect ../saved",
    "snapshot load ../saved",
    "snapshot load ../missing",
    "doctor --sysroot ../nothing",
    "cache prune --max-size 0",
    "cluster start nothing",
    "checkpoint save one",
    "checkpoint list",
    "checkpoint restore one",
    "checkpoint delete one",
    "checkpoint restore one",
    "mirror sync --from-installed ../repacked",
    "plan mirror publish ../mirror http://127.0.0.1:1/published",
    "cache import ../mirror",
    "config set network.retries 1",
    "config unset network.retries",
];

const VARIABLES: [(&str, &str); 6] = [
    ("BUILDALL_MIRROR", "tuna"),
    ("BUILDALL_PLATFORM", "linux-two"),
    ("BUILDALL_CACHE_DIR", "/var/cache/downloads"),
    ("BUILDALL_OFFLINE", "1"),
    ("BUILDALL_LOCKED", "yes"),
    ("BUILDALL_KILL_OTHERS", "true"),
];

fn flags(user: &User, command: &str, facts: &mut Facts) {
    let help = user.buildall(&format!("{command} -h")).succeeds().stdout;
    let is_shared = |section: &&str| !command.is_empty() && section.starts_with("Options of every");
    let flag = Regex::new(r"(?m)^ {2,6}(?:(-\w),? )?(--[\w-]+)?").unwrap();
    for section in help.split("\n\n").filter(|section| !is_shared(section)) {
        for found in flag.captures_iter(section) {
            let names = found.iter().skip(1).flatten();
            facts.extend(names.map(|name| format!("flag:{command} {}", name.as_str())));
        }
        let rows = section
            .strip_prefix("Commands:")
            .unwrap_or_default()
            .lines();
        let names = rows.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        for name in names.filter(|name| !["", "help"].contains(name)) {
            flags(user, &format!("{command} {name}"), facts);
        }
    }
}

fn keys(value: &Value, path: &str, facts: &mut Facts) {
    match value {
        Value::Array(items) => items
            .iter()
            .for_each(|it| keys(it, &format!("{path}[]"), facts)),
        Value::Object(fields) => {
            for (key, value) in fields {
                facts.insert(format!("{path}.{key}"));
                keys(value, &format!("{path}.{key}"), facts);
            }
        }
        _ => {}
    }
}

fn step_ids(steps: &Value, of: &str, facts: &mut Facts) {
    let steps = steps.as_array().into_iter().flatten();
    facts.extend(steps.map(|step| format!("step: {of}: {} {}", step["stage"], step["id"])));
}

fn session(mut user: User, facts: &mut Facts) {
    let server = Postgres::start();
    user.stock_origin();
    user.break_a_test();
    for (number, command) in SESSION.iter().enumerate() {
        if command.starts_with("snapshot save") {
            user.load_data(&server);
        }
        let outcome = user.buildall(&format!("{command} --json")).run();
        // What the doctor finds depends on the machine.
        if !command.starts_with("doctor") {
            facts.insert(format!(
                "exit: {number:02} {command}: {}",
                outcome.status.unwrap()
            ));
        }
        for value in serde_json::Deserializer::from_str(&outcome.stdout).into_iter::<Value>() {
            let value = value.unwrap();
            match value["event"].as_str() {
                Some(event) => {
                    keys(&value, &format!("key: event {event}: "), facts);
                    step_ids(&value["steps"], command, facts);
                }
                None => keys(&value, &format!("key: {command}: "), facts),
            }
        }
    }
}

/// With the built-in table of services, which these commands only read.
fn services(binary: &Path, facts: &mut Facts) {
    let stub = Stub::new();
    write(stub.path("warehouse.tar.gz"), warehouse("0"));
    let all = "-format -testdata -release_and_debug -package -udf_devel_package \
               -start_impala_cluster -snapshot_file ../warehouse.tar.gz \
               -metastore_snapshot_file ../warehouse.tar.gz";
    let json = |args: &str| stub.program(binary).args(args.split(' ')).succeeds().json();
    for launcher in ["run-all", "services"] {
        write(
            stub.file("buildall.toml"),
            format!("cluster.launcher = '{launcher}'"),
        );
        step_ids(
            &json(&format!("plan --json {all}"))["steps"],
            launcher,
            facts,
        );
    }
    keys(
        &json("cluster status ranger --json"),
        "key: cluster status: ",
        facts,
    );
}

fn settings(user: &User, file: &Path, facts: &mut Facts) {
    let mut add = |origin: &str, rows: Value| {
        let rows = rows["settings"].as_array().unwrap().iter();
        let given = rows.filter(|row| row["origin"].as_str().unwrap().contains(origin));
        facts.extend(
            given.map(|row| format!("setting: {origin}: {} = {}", row["key"], row["value"])),
        );
    };
    let config = || user.buildall("config --json");
    for (name, value) in VARIABLES {
        add(name, config().env(name, value).succeeds().json());
    }
    write(user.stub.file("buildall.toml"), read(file));
    add("buildall.toml", config().succeeds().json());
}

/// All but the settings, for which each release has a file of its own.
fn commands(binary: &Path) -> Facts {
    let mut facts = Facts::new();
    flags(&User::of(binary), "", &mut facts);
    session(User::of(binary), &mut facts);
    services(binary, &mut facts);
    facts
}

#[test]
fn all_that_a_release_offered_is_still_offered() {
    let with_settings = |mut facts: Facts, release: &Path, binary: &Path| {
        settings(
            &User::of(binary),
            &release.join("settings.toml"),
            &mut facts,
        );
        facts
    };
    let record = |release: &Path, binary: &Path| {
        let facts = with_settings(commands(binary), release, binary);
        let lines = facts.into_iter().map(|line| line + "\n");
        write(release.join("interface.txt"), lines.collect::<String>());
    };
    let today = Path::new(env!("CARGO_BIN_EXE_buildall"));
    let offered = commands(today);
    for release in super::releases(record) {
        let now = with_settings(offered.clone(), &release, today);
        let then = read(release.join("interface.txt"));
        let lost: Vec<&str> = then.lines().filter(|line| !now.contains(*line)).collect();
        assert!(then.lines().count() > 300);
        assert!(lost.is_empty(), "lost since {release:?}: {lost:#?}");
    }
}
