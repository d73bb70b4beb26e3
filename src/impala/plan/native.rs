//! The parts of the deps stage that download nothing of ours: a toolchain built from source, Hadoop's
//! libraries for aarch64, and the patches to Apache Hive. Each version does these in its own way, so
//! its buildall.sh is read for which.

use std::path::PathBuf;

use super::{Action, Facts, Step};
use crate::base::error::Result;
use crate::engine::event::Stage;
use crate::engine::process::Command;
use crate::impala::tree::Job;

const ARM_LIBRARIES: &str = "hadoopAarch64NativeLibs";

/// Builds the toolchain in `NATIVE_TOOLCHAIN_HOME`, cloning it first if it is not there.
pub fn own_toolchain(facts: &Facts) -> Result<Option<Step>> {
    let checkout = facts.checkout;
    let builds = checkout.is_true("SKIP_TOOLCHAIN_BOOTSTRAP")
        && checkout.buildall_sh.contains("IMPALA_TOOLCHAIN_REPO");
    let Some(home) = checkout.var("NATIVE_TOOLCHAIN_HOME").filter(|_| builds) else {
        return Ok(None);
    };
    let home = checkout.path(home);
    let mut step = Step::new(
        "native-toolchain",
        Stage::Deps,
        "NATIVE_TOOLCHAIN_HOME is set",
    );
    if !facts.deps.has_native_toolchain {
        let repository = checkout.require("IMPALA_TOOLCHAIN_REPO")?;
        let branch = checkout.require("IMPALA_TOOLCHAIN_BRANCH")?;
        let commit = checkout.require("IMPALA_TOOLCHAIN_COMMIT_HASH")?;
        let git = |args: &[&str]| Command::new("git").args(args);
        step = step.does(Job::Clone {
            into: home.clone(),
            commands: vec![
                git(&["init"]),
                git(&["remote", "add", "toolchain", repository]),
                git(&["fetch", "toolchain", branch]),
                git(&["checkout", commit, "-b", branch]),
            ],
        });
    }
    Ok(Some(
        step.does(Command::new(home.join("buildall.sh")).dir(home)),
    ))
}

/// What follows the installation of the archives, in order.
pub fn adjustments(facts: &Facts) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    if facts.checkout.arch == "aarch64" {
        let step = Step::new("arm-libraries", Stage::Deps, "Hadoop's own are for x86_64");
        steps.extend(
            Some(step.does_all(arm_libraries(facts)?)).filter(|step| !step.actions.is_empty()),
        );
    }
    for (variable, script) in hive_patches(&facts.checkout.buildall_sh) {
        if facts.checkout.is_true(variable) {
            let id = script
                .trim_start_matches("testdata/bin/")
                .trim_end_matches(".sh")
                .replace('_', "-");
            let step = Step::new(id, Stage::Deps, format!("{variable} is true"));
            steps.push(step.does(facts.checkout.script(script)));
        }
    }
    Ok(steps)
}

fn arm_libraries(facts: &Facts) -> Result<Vec<Action>> {
    let checkout = facts.checkout;
    let path = |name| checkout.require(name).map(PathBuf::from);
    let mentions = |text| checkout.buildall_sh.contains(text);
    let packages = path("IMPALA_TOOLCHAIN_PACKAGES_HOME")?;
    let copy = |from, prefix| -> Result<Action> {
        let to = path("HADOOP_HOME")?.join("lib/native");
        Ok(Job::Spread {
            from,
            prefix,
            to,
            as_links: false,
        }
        .into())
    };

    if mentions("hadoop-client-") {
        let version = checkout.require("IMPALA_HADOOP_CLIENT_VERSION")?;
        let target = packages.join(format!("hadoop-client-{version}/lib"));
        if !mentions("ARM_HADOOP_LIB_DIR") {
            return Ok(vec![copy(target, "")?]);
        }
        return Ok(vec![
            Job::Link {
                link: path("HADOOP_HOME")?.join("lib"),
                target,
            }
            .into(),
        ]);
    }

    // Before there was a hosted toolchain for aarch64, a local build of it was linked into place.
    let links_toolchain = mentions("${NATIVE_TOOLCHAIN_HOME}/build/*");
    let mut words = checkout.buildall_sh.split_whitespace();
    let url = words.find(|word| word.starts_with("https://") && word.ends_with(ARM_LIBRARIES));
    let Some(url) =
        url.filter(|_| !links_toolchain || checkout.is_true("SKIP_TOOLCHAIN_BOOTSTRAP"))
    else {
        return Ok(Vec::new());
    };
    let mut actions = Vec::new();
    if links_toolchain {
        let from = path("NATIVE_TOOLCHAIN_HOME")?.join("build");
        actions.push(
            Job::Spread {
                from,
                prefix: "",
                to: packages,
                as_links: true,
            }
            .into(),
        );
    }
    let clone = checkout.path("..").join(ARM_LIBRARIES);
    if !facts.deps.has_arm_libraries {
        actions.push(Command::new("git").args(["clone", url]).arg(&clone).into());
    }
    actions.push(copy(clone, "lib")?);
    Ok(actions)
}

/// Each patch script that buildall.sh calls, with the variable in the `if` above the call.
fn hive_patches(buildall_sh: &str) -> impl Iterator<Item = (&str, &str)> {
    fn word_from<'a>(line: &'a str, start: &str) -> Option<&'a str> {
        line[line.find(start)?..].split(['"', '}', ' ']).next()
    }
    buildall_sh
        .lines()
        .zip(buildall_sh.lines().skip(1))
        .filter_map(|(condition, call)| {
            Some((
                word_from(condition, "USE_APACHE_HIVE")?,
                word_from(call, "testdata/bin/patch_hive")?,
            ))
        })
}
