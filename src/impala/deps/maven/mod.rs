//! Maven's part of the downloads: settings for the mirrors, and resolving ahead of the build.
//!
//! To learn what the build needs, Maven rehearses it on a copy of the projects that has no Java
//! sources. `dependency:go-offline` would miss what plugins fetch as they run, and trip over
//! modules that depend on each other.

pub mod settings;

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use regex::Regex;
use walkdir::WalkDir;

use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::base::xml::{self, Element};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::names::{
    FRONTEND_DIR, IMPALA_FE_DIR, IMPALA_HOME, IMPALA_MAVEN_OPTIONS,
    IMPALA_TOOLCHAIN_KUDU_MAVEN_REPOSITORY, JAVA_DIR,
};
use crate::impala::workspace::Workspace;
use crate::tools::maven::unresolved;

/// The directory in which the build runs Maven.
pub fn project(workspace: &Workspace) -> PathBuf {
    workspace.checkout.root.join(JAVA_DIR)
}

/// The repository inside the toolchain's Kudu package, if the checkout uses one and lacks it.
pub fn missing_kudu_repository(workspace: &Workspace) -> Option<&Path> {
    let address = workspace
        .checkout
        .env
        .get(IMPALA_TOOLCHAIN_KUDU_MAVEN_REPOSITORY)?;
    address
        .strip_prefix("file://")
        .map(Path::new)
        .filter(|dir| !dir.is_dir())
}

/// Downloads the dependencies and plugins of the build, into Maven's local repository or
/// into `repository`.
pub fn resolve(workspace: &Workspace, repository: Option<&Path>, task: &Task) -> Result<()> {
    if let Some(kudu) = missing_kudu_repository(workspace) {
        // Maven would remember for a day that Kudu's artifacts do not exist.
        return Err(Error::failed(format!("{} is missing", kudu.display()))
            .hint("run `buildall deps toolchain` first"));
    }
    let targets = files::read_lossy(&project(workspace).join("CMakeLists.txt"));
    let mut goals = vec!["clean"];
    goals.extend(
        targets
            .contains("dependency:tree")
            .then_some("dependency:tree"),
    );
    // `install` itself would publish the empty jars.
    goals.extend([
        "verify",
        "org.apache.maven.plugins:maven-install-plugin:help",
    ]);
    rehearse(workspace, &goals, repository, task)
}

/// Runs `download` and, for just as long, lets Maven resolve beside it.
///
/// Maven starts when the Kudu package arrives, so a run that has the package pays nothing.
pub fn resolve_beside(
    workspace: &Workspace,
    task: &Task,
    download: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let awaited = missing_kudu_repository(workspace);
    let Some(kudu) = awaited.filter(|_| !workspace.settings.network.offline) else {
        return download();
    };
    let maven = |mut beside: Task| {
        beside.events = mpsc::channel().0;
        // Whatever goes wrong here, the build meets again and reports.
        let _ = rehearse(workspace, &["test-compile"], None, &beside);
    };
    let pause = Duration::from_millis(500);
    task.beside(pause, || kudu.is_dir(), maven, download)
}

/// `mvn` with the user's options and ours.
pub fn command(repository: Option<&Path>, task: &Task) -> Command {
    const LOCAL: &str = "-Dmaven.repo.local=";
    let options = task.env.words(IMPALA_MAVEN_OPTIONS);
    Command::new("mvn")
        .arg("-B")
        .args(options.filter(|option| repository.is_none() || !option.starts_with(LOCAL)))
        .args(repository.map(|dir| format!("{LOCAL}{}", dir.display())))
}

fn rehearse(
    workspace: &Workspace,
    goals: &[&str],
    repository: Option<&Path>,
    task: &Task,
) -> Result<()> {
    let stage = tempfile::Builder::new()
        .prefix("buildall-maven-")
        .tempdir()?;
    copy_projects(&workspace.checkout.root, stage.path())?;
    let skips = [
        "maven.clean.skip",
        "maven.main.skip",
        "skipTests",
        "maven.antrun.skip",
        "exec.skip",
    ];
    let mvn = command(repository, task)
        // -U: an artifact that was missing last time may be on the mirror by now.
        .args(["--fail-never", "-U"])
        .args(skips.map(|property| format!("-D{property}=true")))
        .args(goals)
        .dir(stage.path().join(JAVA_DIR))
        .env(IMPALA_HOME, stage.path().to_string_lossy())
        .env(
            IMPALA_FE_DIR,
            stage.path().join(FRONTEND_DIR).to_string_lossy(),
        );

    let is_unresolved = Regex::new(
        "(?i)could not (be )?(resolve|transfer|find artifact)|non-resolvable|in offline mode|no plugin found",
    )?;
    let (mut missing, mut other, mut modules) = (Vec::new(), Vec::new(), Vec::new());
    // As in `---< org.example:module >---`, above each module's part of the output.
    let heading = Regex::new(r"-< ([^ ]+) >-")?;
    let outcome = task.watch(&mvn, |line| match line.split_once("[ERROR] ") {
        Some((_, error)) if is_unresolved.is_match(error) => missing.push(error.to_string()),
        Some((_, error)) if error.starts_with("Failed to execute") => other.push(error.to_string()),
        _ => modules.extend(heading.captures(line).map(|it| it[1].to_owned())),
    });
    task.cancel.check()?;
    if !missing.is_empty() {
        return Err(Error::network("Maven could not get all that the build needs")
            .evidence(unresolved::digest(&missing, &modules)?)
            .hint("`buildall mirror test` tries the mirrors, and `buildall config set mirrors.maven URL` names another"));
    }
    for error in other {
        task.warn(format!(
            "the build may need more than Maven resolved: {error}"
        ));
    }
    outcome
}

/// Copies the parent project and the modules beside it, without sources and build output.
fn copy_projects(checkout: &Path, stage: &Path) -> Result<()> {
    let path = checkout.join(JAVA_DIR).join("pom.xml");
    let pom =
        xml::read(&path)?.ok_or_else(|| Error::failed(format!("{} is missing", path.display())))?;
    let project = Element::parse(&pom, "project").map_err(Error::failed);
    let project = project.context(path.display())?;
    let modules = project.find_all("module").into_iter();
    let beside = modules.filter_map(|it| it.text().strip_prefix("../")?.split('/').next());
    for module in beside.filter(|it| !it.starts_with('.')).chain([JAVA_DIR]) {
        let entries = WalkDir::new(checkout.join(module))
            .into_iter()
            .filter_entry(|entry| {
                let name = entry.file_name().to_string_lossy();
                !(name == "target" || name == "generated-sources" || name.ends_with(".java"))
            });
        for entry in entries {
            let entry = entry?;
            let copy = stage.join(entry.path().strip_prefix(checkout)?);
            if entry.path().is_dir() {
                fs_err::create_dir_all(copy)?;
            } else if entry.path().is_file() {
                fs_err::copy(entry.path(), copy)?;
            }
        }
    }
    Ok(())
}
