//! Makes one change, with no more privilege than it needs.

use std::io::Write;
use std::path::PathBuf;

use super::change::{Change, Edit, User, current_text};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::host::Env;
use crate::engine::process::Command;
use crate::fetch::cache::Artifact;

const PROXIES: [&str; 3] = ["http_proxy", "https_proxy", "no_proxy"];

pub struct Applier<'a> {
    pub env: &'a Env,
    pub is_root: bool,
    /// Gets a tarball into the cache, and says where it is.
    pub download: &'a dyn Fn(&Artifact) -> Result<PathBuf>,
}

impl Applier<'_> {
    pub fn apply(&self, change: &Change) -> Result<()> {
        match change {
            Change::Run(user, command) => self.run(*user, command.clone()),
            Change::Edit(user, edit) => self.edit(*user, edit),
            Change::Unpack(tarball) => {
                let archive = (self.download)(&tarball.artifact)?;
                let tar = Command::new("tar")
                    .args(["--no-same-owner", "-xzf"])
                    .arg(archive);
                self.run(User::Root, tar.arg("-C").arg(&tarball.into))
            }
        }
    }

    fn edit(
        &self,
        user: User,
        Edit {
            path,
            before,
            after,
        }: &Edit,
    ) -> Result<()> {
        if current_text(path)? != *before {
            return Err(Error::failed(format!(
                "{} has changed since it was read",
                path.display()
            )));
        }
        if user == User::Me {
            return match before {
                Some(_) => files::write_atomic(path, after),
                None => files::write_private(path, after),
            };
        }
        let mut staged = tempfile::NamedTempFile::new()?;
        staged.write_all(after.as_bytes())?;
        if before.is_none() {
            let install = Command::new("install").args(["-D", "-m", "644"]);
            return self.run(user, install.arg(staged.path()).arg(path));
        }
        let backup = PathBuf::from(format!("{}.before-buildall", path.display()));
        if !backup.exists() {
            self.run(user, Command::new("cp").arg("-p").arg(path).arg(backup))?;
        }
        // Not by rename: in a container /etc/hosts is a mount point.
        self.run(user, Command::new("cp").arg(staged.path()).arg(path))
    }

    fn run(&self, user: User, command: Command) -> Result<()> {
        // The postgres user may not be allowed into the working directory.
        let command = self.switch_to(user)?.args(command.argv).dir("/");
        let mut env = self.env.clone();
        let mut path = env
            .path("PATH")
            .unwrap_or("/usr/bin:/bin".into())
            .into_os_string();
        path.push(":/usr/sbin:/sbin");
        env.set("PATH", path);
        let status = command.interact(&env)?;
        if status.success() {
            Ok(())
        } else {
            Err(command.failure(status))
        }
    }

    /// The words before a command that make it run as `user`.
    fn switch_to(&self, user: User) -> Result<Command> {
        Ok(match (user, self.is_root) {
            (User::Me, _) | (User::Root, true) => Command::default(),
            (User::Postgres, true) => Command::new("runuser").args(["-u", "postgres", "--"]),
            _ if self.env.which("sudo").is_none() => {
                return Err(
                    Error::failed("this change needs root, and there is no sudo")
                        .hint("have an administrator run it, or install sudo"),
                );
            }
            (User::Postgres, false) => Command::new("sudo").args(["-u", "postgres", "--"]),
            (User::Root, false) => {
                let set: Vec<_> = PROXIES
                    .into_iter()
                    .filter(|name| self.env.get(name).is_some())
                    .collect();
                let keep = format!("--preserve-env={}", set.join(","));
                Command::new("sudo").arg_if(!set.is_empty(), keep).arg("--")
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::super::change::with_lines;
    use super::*;

    fn apply(change: &Change) -> Result<()> {
        let env = std::env::vars_os().collect();
        let download = |_: &Artifact| Err(Error::network("no downloads here"));
        Applier {
            env: &env,
            is_root: true,
            download: &download,
        }
        .apply(change)
    }

    fn addition(path: &Path, line: &str) -> Option<Change> {
        User::Root
            .edits(path, |text| with_lines(text, line))
            .unwrap()
    }

    #[test]
    fn an_edit_is_made_once_and_keeps_the_first_original() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("table");
        std::fs::write(&path, "one\r\ntwo").unwrap();
        apply(&addition(&path, "three").unwrap()).unwrap();
        apply(&addition(&path, "four").unwrap()).unwrap();
        assert_eq!(addition(&path, "three"), None);
        assert_eq!(std::fs::read(&path).unwrap(), b"one\r\ntwo\nthree\nfour\n");
        assert_eq!(
            std::fs::read(dir.path().join("table.before-buildall")).unwrap(),
            b"one\r\ntwo"
        );
    }

    #[test]
    fn a_file_that_changed_after_it_was_shown_is_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("table");
        let change = addition(&path, "ours").unwrap();
        std::fs::write(&path, "theirs\n").unwrap();
        assert!(apply(&change).unwrap_err().message.contains("has changed"));
        assert_eq!(std::fs::read(&path).unwrap(), b"theirs\n");
    }
}
