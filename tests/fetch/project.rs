//! A user with a tiny checkout, a cache and a mirror.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

use super::tarball::simple;
use crate::support::server::Server;
use crate::support::write;

pub const INSTALL: &[&str] = &["deps", "toolchain"];
/// Where a mirror has the native package `llvm-1` and the component `hadoop-3`.
pub const LLVM: &str = "/build/1/llvm-1-linux-one.tar.gz";
pub const HADOOP: &str = "/build/cdp/hadoop-3.tar.gz";

pub struct Project {
    pub home: TempDir,
    /// The checkout that commands run in.
    pub root: PathBuf,
    pub mirror: Server,
    pub env: Vec<(&'static str, String)>,
}

impl Project {
    /// Wants these native packages and components, none of which the mirror has yet.
    pub fn wanting(packages: &str, components: &str) -> Project {
        let mut project = Project {
            home: TempDir::new().unwrap(),
            root: PathBuf::new(),
            mirror: Server::start(),
            env: Vec::new(),
        };
        project.set("PACKAGES", packages);
        project.set("COMPONENTS", components);
        project.set("BUILDALL_PLATFORM", "linux-one");
        project.switch_to("first");
        project.configure(&[&project.mirror.url()], "");
        project
    }

    /// Wants `llvm-1` and `hadoop-3`, and the mirror has both.
    pub fn stocked() -> Project {
        let project = Project::wanting("llvm-1", "hadoop-3");
        project.mirror.put(LLVM, simple("llvm-1", b"llvm"));
        project.mirror.put(HADOOP, simple("hadoop-3", b"hadoop"));
        project
    }

    /// Goes on in another checkout, which is made if it is new.
    pub fn switch_to(&mut self, name: &str) {
        self.root = self.path(name);
        let script = include_str!("checkout/bin/bootstrap_toolchain.py");
        self.write_script("bin/bootstrap_toolchain.py", script);
        self.write_script(
            "bin/impala-config.sh",
            include_str!("checkout/bin/impala-config.sh"),
        );
        self.write_script("buildall.sh", "");
    }

    pub fn write_script(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        write(&path, text);
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn configure(&self, mirrors: &[&str], more: &str) {
        let text = format!("[mirrors]\norigin = false\ntoolchain = {mirrors:?}\n{more}");
        write(self.path(".config/buildall/config.toml"), text);
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.env.push((name, value.to_owned()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// A path in the toolchain directory.
    pub fn installed(&self, name: &str) -> PathBuf {
        self.root.join("toolchain").join(name)
    }

    pub fn llvm(&self) -> Vec<u8> {
        fs::read(self.installed("packages/llvm-1/data")).unwrap()
    }

    /// A path in the cache's entry whose name starts with `title`.
    pub fn cached(&self, title: &str, name: &str) -> PathBuf {
        let entries = fs::read_dir(self.path(".cache/buildall/downloads-v1")).unwrap();
        let mut entries = entries.map(Result::unwrap);
        let entry = entries.find(|it| it.file_name().to_string_lossy().starts_with(title));
        entry.unwrap().path().join(name)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_buildall"), args)
    }

    pub fn command_of(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.root).env_clear();
        command
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.home.path());
        command.envs(self.env.iter().cloned());
        command
    }

    /// Everything that a command printed; it must succeed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        self.fail(0, args)
    }

    /// Everything that a command printed; it must exit with `status`.
    #[track_caller]
    pub fn fail(&self, status: i32, args: &[&str]) -> String {
        printed(self.command(args).output().unwrap(), status)
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> serde_json::Value {
        let output = self.command(args).arg("--json").output().unwrap();
        let value = serde_json::from_slice(&output.stdout);
        printed(output, 0);
        value.unwrap()
    }
}

#[track_caller]
pub fn printed(output: Output, status: i32) -> String {
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

#[track_caller]
pub fn assert_says(text: &str, expected: &[&str]) {
    for part in expected {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
