//! A mirror's Maven repositories, made from a local repository that holds one build's needs.

use std::path::Path;

use walkdir::WalkDir;

use crate::base::error::Result;
use crate::base::files;
use crate::engine::task::Task;
use crate::fetch::checksum;
use crate::impala::deps::maven::{self, settings};
use crate::impala::settings::mirrors::MirrorKind;
use crate::impala::workspace::Workspace;
use crate::mirror::directory::MirrorDir;

pub fn sync(workspace: &Workspace, mirror: &MirrorDir, task: &Task) -> Result<()> {
    if !maven::project(workspace).join("pom.xml").is_file() {
        return Ok(());
    }
    // Not the user's repository, which holds their other projects too. It stays for next time.
    let repository = workspace.checkout.state_dir().join("sync/maven");
    let resolved = maven::resolve(workspace, Some(&repository), task)
        .and_then(|()| resolve_test_runner(&repository, task));
    if repository.is_dir() {
        copy(
            &repository,
            settings::cdp_path(workspace),
            |_| true,
            mirror,
            task,
        )?;
    }
    resolved
}

/// The CDP artifacts in the user's own repository. Public mirrors have the others.
pub fn sync_installed(workspace: &Workspace, mirror: &MirrorDir, task: &Task) -> Result<()> {
    let theirs = settings::of_user(workspace)?;
    let repository = settings::local_repository(&theirs, workspace);
    match settings::cdp_path(workspace).filter(|_| repository.is_dir()) {
        None => Ok(()),
        cdp_path => copy(
            &repository,
            cdp_path,
            |id| id == settings::CDP_REPOSITORY,
            mirror,
            task,
        ),
    }
}

/// Surefire fetches its JUnit runner only when there are tests to run.
fn resolve_test_runner(repository: &Path, task: &Task) -> Result<()> {
    let plugin = repository.join("org/apache/maven/plugins/maven-surefire-plugin");
    if !plugin.is_dir() || !repository.join("junit/junit").is_dir() {
        return Ok(());
    }
    for version in fs_err::read_dir(plugin)? {
        let version = version?.file_name().to_string_lossy().into_owned();
        if !version.starts_with(|first: char| first.is_ascii_digit()) {
            continue;
        }
        // An extension is resolved, with its dependencies, without the help of any plugin.
        let project = tempfile::tempdir()?;
        let pom = format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>buildall</groupId>\
             <artifactId>test-runner</artifactId><version>1</version><packaging>pom</packaging>\
             <build><extensions><extension><groupId>org.apache.maven.surefire</groupId>\
             <artifactId>surefire-junit4</artifactId><version>{version}</version>\
             </extension></extensions></build></project>"
        );
        fs_err::write(project.path().join("pom.xml"), pom)?;
        let mvn = maven::command(Some(repository), task)
            .arg("validate")
            .dir(project.path());
        if let Err(error) = task.run(&mvn) {
            crate::impala::deps::tolerate(
                error,
                "the mirror will not do for running Java tests",
                task,
            )?;
        }
    }
    Ok(())
}

/// Copies the artifacts that came from the repositories whose id `is_wanted`.
fn copy(
    repository: &Path,
    cdp_path: Option<&str>,
    is_wanted: fn(&str) -> bool,
    mirror: &MirrorDir,
    task: &Task,
) -> Result<()> {
    for entry in WalkDir::new(repository) {
        let entry = entry?;
        let dir = entry.path().parent().unwrap_or(repository);
        let name = entry.file_name().to_string_lossy();
        for Download { file, name, from } in downloads(entry.path(), &name)? {
            let source = dir.join(file);
            if from == "local"
                || from == settings::KUDU_REPOSITORY
                || !is_wanted(&from)
                || !source.is_file()
            {
                continue;
            }
            let path = dir
                .strip_prefix(repository)?
                .join(name)
                .display()
                .to_string();
            let (kind, path) = match cdp_path.filter(|_| from == settings::CDP_REPOSITORY) {
                Some(cdp) => (MirrorKind::Toolchain, format!("{cdp}/{path}")),
                None => (MirrorKind::Maven, path),
            };
            let (sha256, sha1) = checksum::sha256_and_sha1(&source, &task.cancel)?;
            mirror.put(kind, &path, &source, &sha256, task)?;
            mirror.write(kind, &format!("{path}.sha1"), &sha1)?;
        }
    }
    Ok(())
}

/// A file of the local repository, its name in a remote one, and that repository's id.
struct Download {
    file: String,
    name: String,
    from: String,
}

/// The downloads that one of Maven's bookkeeping files tells of.
fn downloads(path: &Path, name: &str) -> Result<Vec<Download>> {
    if let Some(from) = name
        .strip_prefix("maven-metadata-")
        .and_then(|id| id.strip_suffix(".xml"))
    {
        // A remote repository has one list of versions; Central's is the one to keep.
        let shadowed =
            from != "central" && path.with_file_name("maven-metadata-central.xml").exists();
        let download = Download {
            file: name.into(),
            name: "maven-metadata.xml".into(),
            from: from.into(),
        };
        return Ok(Vec::from_iter((!shadowed).then_some(download)));
    }
    if name != "_remote.repositories" {
        return Ok(Vec::new());
    }
    // Lines such as `junit-4.13.2.jar>central=`.
    let text = files::read_text(path)?.unwrap_or_default();
    let downloads = text.lines().filter_map(|line| {
        let (file, from) = line.strip_suffix('=')?.split_once('>')?;
        Some(Download {
            file: file.into(),
            name: file.into(),
            from: from.into(),
        })
    });
    Ok(downloads.collect())
}
