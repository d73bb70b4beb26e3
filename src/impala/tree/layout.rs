//! The directories, links and copies that buildall.sh makes between its calls.

use std::path::Path;

use fs_err::os::unix::fs::symlink;

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::paths::same_file;
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    BACKEND_CTEST_DIR, BACKEND_DIR, IMPALA_ALL_LOGS_DIRS, IMPALA_BE_TEST_LOGS_DIR,
};

pub fn create_log_dirs(checkout: &Checkout) -> Result<()> {
    for dir in checkout.env.words(IMPALA_ALL_LOGS_DIRS) {
        fs_err::create_dir_all(dir)?;
    }
    // ctest always logs to Testing/Temporary under the directory that it is run from.
    let be_logs = checkout.require(IMPALA_BE_TEST_LOGS_DIR)?;
    for dir in ["Testing", BACKEND_CTEST_DIR].map(|dir| checkout.path(dir)) {
        files::remove(&dir)?;
        fs_err::create_dir_all(&dir)?;
        symlink(be_logs, dir.join("Temporary"))?;
    }
    Ok(())
}

/// The next build overwrites the notes beside the objects, and gcov needs this build's.
pub fn save_coverage(checkout: &Checkout, dir: &str) -> Result<()> {
    let saved = checkout.path(dir);
    fs_err::create_dir_all(&saved)?;
    for entry in walkdir::WalkDir::new(checkout.path(BACKEND_DIR)) {
        let entry = entry?;
        if entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "gcno")
        {
            let copy = saved.join(entry.path().strip_prefix(&checkout.root)?);
            fs_err::create_dir_all(copy.parent().unwrap_or(&saved))?;
            fs_err::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

pub fn link(link: &Path, target: &Path) -> Result<()> {
    if same_file(link, target) {
        return Ok(());
    }
    if !target.exists() {
        return Err(Error::failed(format!("{} is missing", target.display()))
            .hint("`buildall deps toolchain` installs it"));
    }
    files::remove(link)?;
    Ok(symlink(target, link)?)
}

pub fn spread(from: &Path, prefix: &str, to: &Path, as_links: bool) -> Result<()> {
    fs_err::create_dir_all(to)?;
    for entry in fs_err::read_dir(from)? {
        let entry = entry?;
        let (source, destination) = (entry.path(), to.join(entry.file_name()));
        if !entry.file_name().to_string_lossy().starts_with(prefix) {
            continue;
        }
        if as_links {
            // As `ln -sf`: a package that is really there stays.
            if !destination
                .symlink_metadata()
                .is_ok_and(|found| found.is_dir())
            {
                link(&destination, &source)?;
            }
        } else if source.is_file()
            && std::fs::read(&destination).ok() != Some(fs_err::read(&source)?)
        {
            // Only if it differs, because a newer library relinks everything.
            // And as a new file, since a running service may have the old library mapped.
            files::remove(&destination)?;
            fs_err::copy(source, destination)?;
        }
    }
    Ok(())
}

/// A failed fetch must not leave a directory that the next run takes for a clone.
pub fn clone(into: &Path, commands: &[Command], task: &Task) -> Result<()> {
    let staging = into.with_added_extension("partial");
    files::remove(&staging)?;
    fs_err::create_dir_all(&staging)?;
    for command in commands {
        task.run(&command.clone().dir(&staging))?;
    }
    Ok(fs_err::rename(staging, into)?)
}
