//! The parts of the deps stage that download nothing of ours: a toolchain built from source, Hadoop's
//! libraries for aarch64, and the patches to Apache Hive. Each version does these in its own way, so
//! its buildall.sh is read for which.

use std::path::PathBuf;

use super::Step;
use crate::base::error::Result;
use crate::engine::process::Command;
use crate::impala::names::{
    ARM_HADOOP_LIB_DIR, BUILDALL_SH, HADOOP_HOME, IMPALA_HADOOP_CLIENT_VERSION,
    IMPALA_TOOLCHAIN_BRANCH, IMPALA_TOOLCHAIN_COMMIT_HASH, IMPALA_TOOLCHAIN_PACKAGES_HOME,
    IMPALA_TOOLCHAIN_REPO, NATIVE_TOOLCHAIN_HOME, PATCH_HIVE_PREFIX, SKIP_TOOLCHAIN_BOOTSTRAP,
    USE_APACHE_HIVE,
};
use crate::impala::stage::Stage;
use crate::impala::tree::TreeAction;
use crate::impala::workspace::Workspace;
use crate::tools::git;

const ARM_LIBRARIES: &str = "hadoopAarch64NativeLibs";

/// Builds the toolchain in `NATIVE_TOOLCHAIN_HOME`, cloning it first if it is not there.
pub fn own_toolchain(workspace: &Workspace) -> Result<Option<Step>> {
    let checkout = &workspace.checkout;
    let builds = checkout.is_true(SKIP_TOOLCHAIN_BOOTSTRAP)
        && checkout.buildall_sh.contains(IMPALA_TOOLCHAIN_REPO);
    let Some(home) = checkout.var(NATIVE_TOOLCHAIN_HOME).filter(|_| builds) else {
        return Ok(None);
    };
    let home = checkout.path(home);
    let mut step = Step::new(
        "native-toolchain",
        Stage::Deps,
        "NATIVE_TOOLCHAIN_HOME is set",
    );
    if !home.is_dir() {
        let repository = checkout.require(IMPALA_TOOLCHAIN_REPO)?;
        let branch = checkout.require(IMPALA_TOOLCHAIN_BRANCH)?;
        let commit = checkout.require(IMPALA_TOOLCHAIN_COMMIT_HASH)?;
        step = step.needs_network().does(TreeAction::Clone {
            into: home.clone(),
            commands: git::clone_branch("toolchain", repository, branch, commit),
        });
    }
    Ok(Some(
        step.does(Command::new(home.join(BUILDALL_SH)).dir(home)),
    ))
}

/// The scripts that patch the installed Apache Hive.
pub fn hive_patches<'a>(workspace: &'a Workspace) -> impl Iterator<Item = Step> + 'a {
    let checkout = &workspace.checkout;
    let called = patch_scripts(&checkout.buildall_sh).filter(|(it, _)| checkout.is_true(it));
    called.map(|(variable, script)| {
        let name = script.rsplit('/').next().unwrap_or(script);
        let name = name.trim_end_matches(".sh").replace('_', "-");
        let step = Step::new(name, Stage::Deps, format!("{variable} is true"));
        step.may_recur().does(checkout.script(script))
    })
}

/// Replaces the installed Hadoop's native libraries on aarch64.
pub fn arm_libraries(workspace: &Workspace) -> Result<Option<Step>> {
    if workspace.checkout.arch != "aarch64" {
        return Ok(None);
    }
    let mut step = Step::new("arm-libraries", Stage::Deps, "Hadoop's own are for x86_64");
    let checkout = &workspace.checkout;
    let path = |name| checkout.require(name).map(PathBuf::from);
    let mentions = |text| checkout.buildall_sh.contains(text);
    let packages = path(IMPALA_TOOLCHAIN_PACKAGES_HOME)?;
    let copy = |from, prefix| -> Result<TreeAction> {
        let to = path(HADOOP_HOME)?.join("lib/native");
        Ok(TreeAction::Spread {
            from,
            prefix,
            to,
            as_links: false,
        })
    };

    if mentions("hadoop-client-") {
        let version = checkout.require(IMPALA_HADOOP_CLIENT_VERSION)?;
        let target = packages.join(format!("hadoop-client-{version}/lib"));
        if !mentions(ARM_HADOOP_LIB_DIR) {
            return Ok(Some(step.does(copy(target, "")?)));
        }
        let link = path(HADOOP_HOME)?.join("lib");
        return Ok(Some(step.does(TreeAction::Link { link, target })));
    }

    // Before there was a hosted toolchain for aarch64, a local build of it was linked into place.
    let links_toolchain = mentions("${NATIVE_TOOLCHAIN_HOME}/build/*");
    let mut words = checkout.buildall_sh.split_whitespace();
    let url = words.find(|word| word.starts_with("https://") && word.ends_with(ARM_LIBRARIES));
    let Some(url) = url.filter(|_| !links_toolchain || checkout.is_true(SKIP_TOOLCHAIN_BOOTSTRAP))
    else {
        return Ok(None);
    };
    if links_toolchain {
        let from = path(NATIVE_TOOLCHAIN_HOME)?.join("build");
        step = step.does(TreeAction::Spread {
            from,
            prefix: "",
            to: packages,
            as_links: true,
        });
    }
    let clone = checkout.path("..").join(ARM_LIBRARIES);
    if !clone.is_dir() {
        step = step.needs_network().does(git::clone(url, &clone));
    }
    Ok(Some(step.does(copy(clone, "lib")?)))
}

/// Each patch script that buildall.sh calls, with the variable in the `if` above the call.
fn patch_scripts(buildall_sh: &str) -> impl Iterator<Item = (&str, &str)> {
    fn word_from<'a>(line: &'a str, start: &str) -> Option<&'a str> {
        line[line.find(start)?..].split(['"', '}', ' ']).next()
    }
    buildall_sh
        .lines()
        .zip(buildall_sh.lines().skip(1))
        .filter_map(|(condition, call)| {
            Some((
                word_from(condition, USE_APACHE_HIVE)?,
                word_from(call, PATCH_HIVE_PREFIX)?,
            ))
        })
}
